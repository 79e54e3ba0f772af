#include "core/queries/distinct_rows.h"

#include "core/base/parallel.h"

#include <bit>
#include <map>
#include <unordered_map>

namespace taskscape {
namespace {

/// With fewer distinctive sets than this, or than half of the rows, the table is one of categories, however rare some
/// are.
constexpr Index minDistinctiveCount = 20;
/// More columns could only make a row rarer.
constexpr Index maxExaminedColumnCount = 8192;

/// Equal for all NaNs, and for both zeros.
std::uint32_t getValueKey(double value)
{
    return std::isnan(value) ? UINT32_MAX : std::bit_cast<std::uint32_t>(static_cast<float>(value) + 0.0F);
}

/// The column and the value's key of each non-zero entry of a row.
std::vector<std::uint64_t> listEntryKeys(const SparseMatrix& matrix, Index row)
{
    std::vector<std::uint64_t> keys;
    for (Index entry = matrix.starts[row]; entry < matrix.starts[row + 1]; ++entry) {
        if (const std::uint32_t key = getValueKey(matrix.values[entry]); key != 0)
            keys.push_back(static_cast<std::uint64_t>(matrix.indices[entry]) << 32U | key);
    }
    return keys;
}

std::vector<Hash> hashRows(const Features& features)
{
    std::vector<Hash> hashes(features.rows());
    parallelChunks(features.rows(), 256, [&](Index first, Index count) {
        std::vector<std::uint32_t> keys(features.width());
        for (Index row = first; row < first + count; ++row) {
            if (features.bytes()) {
                hashes[row] = features.rowHash(row);
                continue;
            }
            if (features.sparse()) {
                const std::vector<std::uint64_t> entries = listEntryKeys(*features.sparse(), row);
                hashes[row] = computeHash(entries);
                continue;
            }
            const Matrix values = features.values(row, 1);
            std::transform(values.data(), values.data() + values.size(), keys.begin(), getValueKey);
            hashes[row] = hashBytes(keys.data(), keys.size() * sizeof(keys[0]));
        }
    });
    return hashes;
}

} // namespace

DistinctRows findDistinctRows(const Features& features)
{
    const Index rowCount = features.rows();
    DistinctRows distinct;
    Indices firstRows;
    std::vector<double> sizes;
    std::map<Hash, std::int32_t> setByHash;
    for (const Hash& hash : hashRows(features)) {
        const auto [entry, isNew] = setByHash.try_emplace(hash, static_cast<std::int32_t>(sizes.size()));
        if (isNew) {
            firstRows.push_back(static_cast<std::int32_t>(distinct.sets.size()));
            sizes.push_back(0);
        }
        ++sizes[entry->second];
        distinct.sets.push_back(entry->second);
    }
    distinct.isDistinctive.assign(sizes.size(), true);
    if (std::ssize(sizes) == rowCount)
        return distinct;

    // The number of rows with a set's values that chance would give if the columns were independent. The set's own
    // copies count as one row, so that it takes two columns of many values, or many of few, to make a row rare.
    constexpr double maxExpectedCount = 0.05;
    const auto total = static_cast<double>(rowCount);
    Eigen::ArrayXd expectedCounts = Eigen::ArrayXd::Constant(std::ssize(sizes), total);
    if (const SparseMatrix* matrix = features.sparse()) {
        // A sample of the columns would miss most of a row's entries.
        std::unordered_map<std::uint64_t, double> counts;
        for (std::size_t set = 0; set < sizes.size(); ++set) {
            for (const std::uint64_t key : listEntryKeys(*matrix, firstRows[set]))
                counts[key] += sizes[set];
        }
        for (Index set = 0; set < expectedCounts.size(); ++set) {
            for (const std::uint64_t key : listEntryKeys(*matrix, firstRows[set]))
                expectedCounts[set] *= (counts[key] - sizes[set] + 1) / total;
        }
    }
    for (const auto column : spreadIndices(features.width(), features.sparse() ? 0 : maxExaminedColumnCount)) {
        if (expectedCounts.maxCoeff() < maxExpectedCount)
            break;
        const Vector values = features.column(column);
        std::unordered_map<std::uint32_t, double> counts;
        for (std::size_t set = 0; set < sizes.size(); ++set)
            counts[getValueKey(values[firstRows[set]])] += sizes[set];
        for (Index set = 0; set < expectedCounts.size(); ++set)
            expectedCounts[set] *= (counts[getValueKey(values[firstRows[set]])] - sizes[set] + 1) / total;
    }
    const bool hasDistinctiveRows =
        (expectedCounts < maxExpectedCount).count() >= std::min(minDistinctiveCount, rowCount / 2);
    for (Index set = 0; set < expectedCounts.size(); ++set)
        distinct.isDistinctive[set] = hasDistinctiveRows && expectedCounts[set] < maxExpectedCount;
    return distinct;
}

} // namespace taskscape
