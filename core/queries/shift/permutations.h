#pragma once

#include "core/base/matrix.h"
#include "core/base/progress.h"

#include <span>

namespace taskscape {

inline constexpr Index maxPermutationCount = 100'000;

/// One value for each permutation. Index 0 is the data as it is.
using Statistics = Eigen::ArrayXf;

/// Each row's bin. The last bin holds the rows that have no value.
struct Binning {
    Indices bins;
    Index binCount = 0;
    /// Whether the bins are intervals of a number rather than categories.
    bool isOrdered = false;
};

/// Random reassignments of groups of rows to the reference and the current sample, which keep each sample's number of
/// groups. They are stored as one bit for each group and permutation.
class Permutations {
public:
    /// `groups` has each row's group, numbered from 0. The first `referenceGroupCount` groups are the reference's.
    Permutations(Indices groups, Index referenceGroupCount, Index permutationCount, std::uint64_t seed,
                 const Progress& progress);

    /// A row for each bin: the number of its rows that each permutation puts in the current sample, and then its size.
    [[nodiscard]] MatrixOf<float> countRows(const Binning& binning) const;

private:
    /// Adds the bits of these groups to `counts`.
    void addGroups(std::span<const std::int32_t> groups, float* counts) const;

    Indices m_groups;
    /// With the identity.
    Index m_size;
    /// Permutation p is bit p / (8 m_wordCount) of byte p % (8 m_wordCount) of a group's words.
    Index m_wordCount;
    std::vector<std::uint64_t> m_bits;
    /// The size of the current sample in each permutation.
    Statistics m_currentCounts;
};

/// The quantiles at which numbers are cut.
enum class Cuts {
    /// 31 of them, which are denser in the tails.
    Fine,
    /// 5 of them, for statistics that are summed over many scores.
    Coarse,
    /// 8 of them, in the highest tenth.
    UpperTail,
};

/// NaN is a missing value. The quantiles are those of `pilotRows`.
[[nodiscard]] Binning binNumbers(const Vector& values, const Indices& pilotRows, Cuts quantiles = Cuts::Fine);

/// A comparison of the two samples' distributions over some bins.
struct BinComparison {
    Statistics statistics;
    /// The Kolmogorov-Smirnov distance at the bins' edges, or the total variation distance between categories.
    double effect = 0;
};

/// `counts` is some rows of `countRows`. For ordered bins, the statistic is the fourth-power mean of the chi-squared
/// statistic of each cut, which responds both to a small shift of all rows and to a few rows in a tail. For categories
/// it is Pearson's chi-squared.
[[nodiscard]] BinComparison compareBins(const Eigen::Ref<const MatrixOf<float>>& counts, bool isOrdered);
/// The same for one row of `countRows` against all others. `totals` is the sum of all rows.
[[nodiscard]] BinComparison compareOneBin(const Eigen::RowVectorXf& counts, const Eigen::RowVectorXf& totals);

} // namespace taskscape
