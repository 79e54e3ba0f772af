#include "core/data/row_priorities.h"

#include "core/base/parallel.h"
#include "core/data/sparse_rows.h"

#include <bit>

namespace taskscape {
namespace {

/// The finaliser of SplitMix64.
std::uint64_t mixBits(std::uint64_t bits)
{
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
}

Index getFileRow(const Dataset& dataset, Index row)
{
    return dataset.kept.empty() ? row : dataset.kept[row];
}

/// Hashes rows so that equal values give equal hashes in any storage type: as bytes if they are 8-bit levels in
/// [0, 255], [0, 1] or [-1, 1], and otherwise as float32.
class RowHasher {
public:
    explicit RowHasher(const SampledColumns& input)
        : m_columns(input.columns), m_bytes(m_columns.empty() ? input.dataset->width() : m_columns.size()),
          m_floats(m_bytes.size())
    {
        if (input.dataset->minimum >= -1 && input.dataset->maximum <= 1) {
            m_shift = input.dataset->minimum < 0 ? 1 : 0;
            m_factor = 255 / (1 + m_shift);
        }
    }

    template <typename T>
    std::uint64_t hashRow(const T* row)
    {
        if (std::is_integral_v<T> && m_factor == 1 && m_columns.empty())
            return hashBytes(row, m_bytes.size()).low;
        if (m_columns.empty())
            return hashValues([row](std::size_t column) -> double { return row[column]; });
        return hashValues([&](std::size_t k) -> double { return m_columns[k] < 0 ? 0 : row[m_columns[k]]; });
    }

private:
    template <typename GetValue>
    std::uint64_t hashValues(const GetValue& getValue)
    {
        // Covers the rounding of a level to float32, or to six decimal places.
        constexpr double levelTolerance = 1e-3;
        const std::span bytes(m_bytes);
        const double shift = m_shift;
        const double factor = m_factor;
        std::size_t column = 0;
        for (; column < bytes.size(); ++column) {
            const double level = (getValue(column) + shift) * factor + levelTolerance;
            if (!(level >= 0 && level < 256 && level - static_cast<std::uint8_t>(level) < 2 * levelTolerance))
                break;
            bytes[column] = static_cast<std::uint8_t>(level);
        }
        if (column == bytes.size())
            return hashBytes(bytes.data(), bytes.size()).low;
        constexpr float maxFloat = std::numeric_limits<float>::max();
        for (column = 0; column < m_floats.size(); ++column) {
            const double value = getValue(column);
            // Adding 0 turns -0 into 0. Every kind of missing value becomes maxFloat.
            m_floats[column] = std::abs(value) < maxFloat ? static_cast<float>(value) + 0.0F : maxFloat;
        }
        return hashBytes(m_floats.data(), sizeof(float) * m_floats.size()).low;
    }

    const Indices& m_columns;
    std::vector<std::uint8_t> m_bytes;
    std::vector<float> m_floats;
    double m_shift = 0;
    double m_factor = 1;
};

std::vector<std::uint64_t> hashAllRows(const SampledColumns& input)
{
    const Dataset& dataset = *input.dataset;
    std::vector<std::uint64_t> hashes(dataset.rows());
    const Features& features = *dataset.features;
    if (isTooLargeToDensify(features)) {
        const Features selected = input.columns.empty() ? Features() : features.selectColumns(input.columns);
        for (Index row = 0; row < dataset.rows(); ++row)
            hashes[row] = (input.columns.empty() ? features : selected).rowHash(getFileRow(dataset, row)).low;
        return hashes;
    }
    parallelChunks(dataset.rows(), divideUp(256 << 10, dataset.width()), [&](Index first, Index count) {
        RowHasher hasher(input);
        // Sparse rows are hashed in their dense form, so that both get the same sample.
        const Features sparseChunk = features.sparse() ? dataset.fetch(indicesFrom(first, count)).features : Features();
        visitDense(
            [&](const auto& matrix) {
                for (Index row = first; row < first + count; ++row)
                    hashes[row] =
                        hasher.hashRow(&matrix(features.sparse() ? row - first : getFileRow(dataset, row), 0));
            },
            (features.sparse() ? sparseChunk : features).stored);
    });
    return hashes;
}

struct RankedRows {
    RowPriorities priorities;
    /// The rows sorted by content, so that equal indices into it are equal rows in every shuffled copy.
    Indices canonicalOrder;
    /// Of the rows and their partition into classes, in any order.
    std::uint64_t contentHash = 0;
    /// Of `getClassSequence`.
    Hash sequenceHash;
    /// See `computeRowDifferences`. Empty unless another input has the same `sequenceHash`.
    MatrixOf<float> differences = {};
};

struct RowKey {
    std::uint64_t hash = 0;
    /// Separates values that differ only beyond float32, and weights.
    std::uint64_t tieBreak = 0;
    std::int32_t classRank = 0;
    std::int32_t row = 0;
};

/// Of the row's stored values and its weight.
std::uint64_t hashExactRow(const Dataset& dataset, Index row)
{
    return mixBits(dataset.features->rowHash(getFileRow(dataset, row)).low ^
                   (dataset.weights.empty() ? 0 : std::bit_cast<std::uint64_t>(dataset.weights[row])));
}

/// Each class's rank by its hash. Equal hashes are ordered by the exact content of the classes.
Indices rankClasses(const Dataset& dataset, const Indices& classes, const std::vector<std::uint64_t>& classHashes)
{
    Indices order = firstIndices(std::ssize(classHashes));
    std::vector<std::uint64_t> exactHashes(classHashes.size());
    const auto getKey = [&](auto code) { return std::pair(classHashes[code], exactHashes[code]); };
    std::ranges::stable_sort(order, {}, getKey);
    if (std::ranges::adjacent_find(order, {}, getKey) != order.end()) {
        for (Index row = 0; row < dataset.rows(); ++row)
            exactHashes[classes[row]] += hashExactRow(dataset, row);
        std::ranges::stable_sort(order, {}, getKey);
    }
    Indices ranks(order.size());
    for (std::int32_t rank = 0; rank < std::ssize(order); ++rank)
        ranks[order[rank]] = rank;
    return ranks;
}

/// Sorts rows of equal hash by class and exact content.
void sortTiedRows(std::span<RowKey> keys, const Dataset& dataset)
{
    for (RowKey& key : keys)
        key.tieBreak = hashExactRow(dataset, key.row);
    std::ranges::sort(keys, {}, [](const RowKey& key) { return std::tuple(key.classRank, key.tieBreak, key.row); });
}

RankedRows rankRows(const SampledColumns& input, std::uint64_t seed)
{
    const Dataset& dataset = *input.dataset;
    const std::vector<std::uint64_t> hashes = hashAllRows(input);
    const Indices classes = getClassSequence(dataset);
    RankedRows ranked{RowPriorities(hashes.size()), Indices(hashes.size()), 0, computeHash(classes)};

    std::vector<std::uint64_t> classHashes(std::ranges::max(classes) + 1);
    for (std::size_t row = 0; row < hashes.size(); ++row)
        classHashes[classes[row]] += hashes[row];
    for (const std::uint64_t classHash : classHashes)
        ranked.contentHash += mixBits(classHash);
    const Indices classRanks = rankClasses(dataset, classes, classHashes);

    // One radix pass on the top byte, so that the buckets sort in parallel.
    constexpr Index bucketCount = 256;
    std::vector<Index> offsets(bucketCount + 1);
    for (const std::uint64_t hash : hashes)
        ++offsets[(hash >> 56) + 1];
    std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
    std::vector<RowKey> keys(hashes.size());
    std::vector<Index> ends = offsets;
    for (std::int32_t row = 0; row < std::ssize(hashes); ++row)
        keys[ends[hashes[row] >> 56]++] = {hashes[row], 0, classRanks[classes[row]], row};

    const std::uint64_t salt = computeHash("row priorities", seed).low;
    parallelFor(bucketCount, [&](Index bucket) {
        std::ranges::sort(keys.begin() + offsets[bucket], keys.begin() + ends[bucket], {}, &RowKey::hash);
        for (Index first = offsets[bucket], last = first; first < ends[bucket]; first = last) {
            while (last < ends[bucket] && keys[last].hash == keys[first].hash)
                ++last;
            if (last - first > 1)
                sortTiedRows(std::span(keys).subspan(first, last - first), dataset);
            // Each repeat of a row gets an independent priority; otherwise all would be drawn or none.
            std::uint64_t occurrence = 0;
            for (Index index = first; index < last; ++index) {
                occurrence = index > first && keys[index].classRank == keys[index - 1].classRank ? occurrence + 1 : 0;
                const std::uint64_t randomBits = mixBits(mixBits(keys[index].hash ^ salt) + occurrence);
                // The canonical index in the low 31 bits makes the priorities distinct.
                ranked.priorities[keys[index].row] = randomBits << 31 | static_cast<std::uint64_t>(index);
                ranked.canonicalOrder[index] = keys[index].row;
            }
        }
    });
    return ranked;
}

/// For a few rows, the unit vector from the row to the next one of its class, or zeros. Missing values count as equal.
MatrixOf<float> computeRowDifferences(const SampledColumns& input)
{
    constexpr Index probeCount = 32;
    const Dataset& dataset = *input.dataset;
    const Indices classes = getClassSequence(dataset);
    const Indices firstRows = spreadIndices(dataset.rows(), probeCount);
    Indices secondRows = firstRows;
    for (auto& row : secondRows) {
        if (const auto next = std::find(classes.begin() + row + 1, classes.end(), classes[row]); next != classes.end())
            row = static_cast<std::int32_t>(next - classes.begin());
    }
    const auto readRows = [&](const Indices& rows) {
        const Features features = dataset.fetch(rows).features;
        return input.columns.empty() ? features.values() : features.selectColumns(input.columns).values();
    };
    Matrix differences = readRows(secondRows) - readRows(firstRows);
    for (auto row : differences.rowwise()) {
        std::ranges::replace_if(row, isMissingValue, 0);
        row /= std::max(row.norm(), std::numeric_limits<double>::min());
    }
    return differences.cast<float>();
}

/// Whether row i of one input is a version of row i of the other, up to noise and a change of units.
bool haveCorrespondingRows(const RankedRows& a, const RankedRows& b)
{
    // Independent rows pass one probe with a probability of at most 1/2, so 7/8 of 32 probes with about 1e-5.
    constexpr float minCosine = 0.5F;
    if (a.sequenceHash != b.sequenceHash || a.differences.cols() != b.differences.cols())
        return false;
    Index matchCount = 0;
    Index mismatchCount = 0;
    for (Index probe = 0; probe < a.differences.rows() && 8 * mismatchCount <= a.differences.rows(); ++probe) {
        if (a.differences.row(probe).dot(b.differences.row(probe)) > minCosine)
            ++matchCount;
        else if (!a.differences.row(probe).isZero() || !b.differences.row(probe).isZero())
            ++mismatchCount;
    }
    return 2 * matchCount >= a.differences.rows() && 8 * mismatchCount <= a.differences.rows();
}

/// Copies the priorities of `source` to its shuffled copies, then to the inputs whose rows correspond to any of those.
void propagatePriorities(std::vector<RankedRows>& inputs, Index source, const Indices& order,
                         std::vector<bool>& isVisited)
{
    const RankedRows& from = inputs[source];
    Indices copies;
    for (const auto index : order) {
        RankedRows& copy = inputs[index];
        if (isVisited[index] || copy.contentHash != from.contentHash ||
            copy.priorities.size() != from.priorities.size())
            continue;
        isVisited[index] = true;
        copies.push_back(index);
        for (std::size_t rank = 0; index != source && rank < copy.priorities.size(); ++rank)
            copy.priorities[copy.canonicalOrder[rank]] = from.priorities[from.canonicalOrder[rank]];
    }
    for (const auto copy : copies) {
        for (const auto index : order) {
            if (!isVisited[index] && haveCorrespondingRows(inputs[copy], inputs[index])) {
                inputs[index].priorities = inputs[copy].priorities;
                propagatePriorities(inputs, index, order, isVisited);
            }
        }
    }
}

} // namespace

Indices getClassSequence(const Dataset& dataset)
{
    return dataset.isLabelled() ? numberedByFirstAppearance(dataset.labels.codes) : Indices(dataset.rows(), 0);
}

std::vector<RowPriorities> computeRowPriorities(const std::vector<SampledColumns>& inputs, std::uint64_t seed,
                                                bool pairsRows)
{
    std::vector<RankedRows> ranked(inputs.size());
    parallelFor(std::ssize(inputs), [&](Index index) { ranked[index] = rankRows(inputs[index], seed); });
    if (pairsRows) {
        parallelFor(std::ssize(inputs), [&](Index index) {
            if (std::ranges::count(ranked, ranked[index].sequenceHash, &RankedRows::sequenceHash) > 1)
                ranked[index].differences = computeRowDifferences(inputs[index]);
        });
        // In the order of their content, so that the order of the inputs changes no sample.
        Indices order = firstIndices(std::ssize(inputs));
        std::ranges::stable_sort(
            order, {}, [&](auto index) { return std::pair(ranked[index].contentHash, ranked[index].sequenceHash); });
        std::vector<bool> isVisited(inputs.size());
        for (const auto index : order) {
            if (!isVisited[index])
                propagatePriorities(ranked, index, order, isVisited);
        }
    }
    std::vector<RowPriorities> priorities(inputs.size());
    for (std::size_t index = 0; index < inputs.size(); ++index)
        priorities[index] = std::move(ranked[index].priorities);
    return priorities;
}

} // namespace taskscape
