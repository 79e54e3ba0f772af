#include "core/queries/shift/permutations.h"

#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/option_reference.h"
#include "core/base/parallel.h"
#include "core/kernels/bit_planes.h"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>

namespace taskscape {
namespace {

/// SplitMix64, scaled by a multiplication. `Random` would take most of the test's time.
Index drawBelow(std::uint64_t& state, Index bound)
{
    std::uint64_t bits = state += 0x9E37'79B9'7F4A'7C15;
    bits = (bits ^ bits >> 30) * 0xBF58'476D'1CE4'E5B9;
    bits = (bits ^ bits >> 27) * 0x94D0'49BB'1331'11EB;
    return static_cast<Index>((bits >> 32) * static_cast<std::uint64_t>(bound) >> 32);
}

} // namespace

Permutations::Permutations(Indices groups, Index referenceGroupCount, Index permutationCount, std::uint64_t seed,
                           const Progress& progress)
    : m_groups(std::move(groups)), m_size(permutationCount + 1),
      m_wordCount(roundUp(divideUp(m_size, 64), bitPlaneWordMultiple)), m_currentCounts(Statistics::Zero(m_size))
{
    const Index groupCount = std::ranges::max(m_groups) + 1;
    const Index byteCount = 8 * m_wordCount;
    requireMemory(static_cast<double>(groupCount * byteCount), "The permutation test",
                  "Use fewer rows (" + citeOption("samples") + ") or fewer permutations.");
    // Only the smaller sample is drawn.
    const bool drawsCurrent = 2 * referenceGroupCount > groupCount;
    const Index drawnCount = drawsCurrent ? groupCount - referenceGroupCount : referenceGroupCount;
    m_bits.resize(groupCount * m_wordCount);
    // A chunk fills one word of every group, in a buffer that stays in the cache.
    parallelFor(m_wordCount, [&](Index word) {
        std::uint64_t state = computeHash(seed, word).low;
        Indices order = firstIndices(groupCount);
        std::vector<std::array<std::uint8_t, 8>> words(groupCount);
        for (int bit = 0; bit < 64; ++bit) {
            progress.throwIfCancelled();
            const bool isIdentity = word == 0 && bit == 0;
            for (Index k = 0; k < drawnCount; ++k) {
                if (!isIdentity)
                    std::swap(order[k], order[k + drawBelow(state, groupCount - k)]);
                words[isIdentity && drawsCurrent ? referenceGroupCount + k : order[k]][bit / 8] |= 1 << bit % 8;
            }
        }
        for (Index group = 0; group < groupCount; ++group)
            m_bits[group * m_wordCount + word] =
                std::bit_cast<std::uint64_t>(words[group]) ^ (drawsCurrent ? 0 : UINT64_MAX);
    });
    addGroups(m_groups, m_currentCounts.data());
}

void Permutations::addGroups(std::span<const std::int32_t> groups, float* counts) const
{
    constexpr std::size_t byteCapacity = 255;
    const Index wordCount = m_wordCount;
    std::vector<std::uint64_t> byteSums(8 * wordCount);
    for (std::size_t start = 0; start < groups.size(); start += byteCapacity) {
        const std::size_t end = std::min(groups.size(), start + byteCapacity);
        std::ranges::fill(byteSums, 0);
        for (std::size_t first = start; first < end; first += maxBitPlaneRowCount)
            addBitPlanes({m_bits.data(), std::ssize(m_bits) / wordCount, wordCount, wordCount},
                         groups.subspan(first, std::min(maxBitPlaneRowCount, end - first)), byteSums.data());
        const auto* sums = reinterpret_cast<const std::uint8_t*>(byteSums.data());
        std::transform(counts, counts + m_size, sums, counts,
                       [](float count, std::uint8_t sum) { return count + static_cast<float>(sum); });
    }
}

MatrixOf<float> Permutations::countRows(const Binning& binning) const
{
    std::vector<Indices> members(binning.binCount);
    for (std::size_t row = 0; row < m_groups.size(); ++row)
        members[binning.bins[row]].push_back(m_groups[row]);
    // The largest bin follows from the others, so a sparse column costs only its nonzeros.
    const Index largest = std::ranges::max_element(members, {}, &Indices::size) - members.begin();
    MatrixOf<float> counts = MatrixOf<float>::Zero(binning.binCount, m_size + 1);
    counts.row(largest).head(m_size) = m_currentCounts;
    for (Index bin = 0; bin < binning.binCount; ++bin) {
        counts(bin, m_size) = static_cast<float>(members[bin].size());
        if (bin == largest)
            continue;
        addGroups(members[bin], counts.row(bin).data());
        counts.row(largest).head(m_size) -= counts.row(bin).head(m_size);
    }
    return counts;
}

Binning binNumbers(const Vector& values, const Indices& pilotRows, Cuts quantiles)
{
    std::vector<double> sorted;
    for (const auto row : pilotRows) {
        if (!std::isnan(values[row]))
            sorted.push_back(values[row]);
    }
    hwy::Sorter()(sorted.data(), sorted.size(), hwy::SortAscending());
    const Index count = std::ssize(sorted);
    // A value at or above a cut is in the next bin. A run of ties is cut on both sides.
    std::vector<double> cuts;
    const auto addCut = [&](Index rank) {
        const auto [low, high] = std::ranges::equal_range(sorted, sorted[rank]);
        if (low != sorted.begin())
            cuts.push_back(*low);
        if (high - low > 1 && high != sorted.end())
            cuts.push_back(*high);
    };
    constexpr Index minTailCount = 3;
    static const std::array<std::vector<double>, 3> tailFractions{
        {{0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5},
         {0.1, 0.3, 0.5},
         {0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1}}};
    for (const double fraction : tailFractions.at(std::to_underlying(quantiles))) {
        const Index rank = std::max(minTailCount, static_cast<Index>(fraction * static_cast<double>(count)));
        if (2 * rank > count)
            break;
        addCut(count - rank);
        if (quantiles != Cuts::UpperTail)
            addCut(rank);
    }
    std::ranges::sort(cuts);
    cuts.erase(std::ranges::unique(cuts).begin(), cuts.end());

    Binning binning{Indices(values.size()), std::ssize(cuts) + 2, true};
    // Padded to a power of two, for a search without branches.
    cuts.resize(std::bit_ceil(cuts.size() + 1), HUGE_VAL);
    for (Index row = 0; row < values.size(); ++row) {
        std::size_t bin = 0;
        for (std::size_t step = cuts.size() / 2; step > 0; step /= 2)
            bin += step * static_cast<std::size_t>(cuts[bin + step - 1] <= values[row]);
        binning.bins[row] = static_cast<std::int32_t>(std::isnan(values[row]) ? binning.binCount - 1 : bin);
    }
    return binning;
}

BinComparison compareBins(const Eigen::Ref<const MatrixOf<float>>& counts, bool isOrdered)
{
    const Index size = counts.cols() - 1;
    Statistics totals = Statistics::Zero(size + 1);
    for (Index bin = 0; bin < counts.rows(); ++bin)
        totals += counts.row(bin).array().transpose();
    const float total = totals[size];
    const Statistics scales = total / (totals.head(size) * (total - totals.head(size))).max(1);

    BinComparison comparison{Statistics::Zero(size)};
    Statistics selected = Statistics::Zero(size + 1);
    float cutCount = 0;
    for (Index bin = 0; bin < counts.rows(); ++bin) {
        if (!isOrdered)
            selected.setZero();
        selected += counts.row(bin).array().transpose();
        if (counts(bin, size) == 0 || selected[size] == total)
            continue;
        const float fraction = selected[size] / total;
        const auto deviations = selected.head(size) - fraction * totals.head(size);
        const double difference = std::abs(selected[0] - fraction * totals[0]) * scales[0];
        if (isOrdered) {
            comparison.statistics +=
                (deviations.square() * scales * (1 / (fraction * (1 - fraction)))).square().square();
            comparison.effect = std::max(comparison.effect, difference);
            ++cutCount;
        } else {
            comparison.statistics += deviations.square() * scales / fraction;
            comparison.effect += difference / 2;
        }
    }
    if (isOrdered)
        comparison.statistics = (comparison.statistics / std::max(cutCount, 1.0F)).sqrt().sqrt();
    comparison.effect = std::min(comparison.effect, 1.0);
    return comparison;
}

BinComparison compareOneBin(const Eigen::RowVectorXf& counts, const Eigen::RowVectorXf& totals)
{
    MatrixOf<float> pair(2, counts.cols());
    pair << counts, totals - counts;
    return compareBins(pair, false);
}

} // namespace taskscape
