#pragma once

#include "core/queries/distinctive_words.h"
#include "core/queries/query.h"

namespace taskscape {

struct ShiftOptions {
    /// The names of the reference and of the task to test; by default the first two.
    std::string reference = {};
    std::string current = {};
    double significanceLevel = 0.05;
    Index permutationCount = 1999;
    /// An attribute, such as a patient, whose rows are not independent.
    std::string groupAttribute = {};
};

/// Every p-value is adjusted for all that was tested, so each is compared with the same level. One that is `missing`
/// was not tested. In a pair, index 0 is the reference and index 1 the current task.
struct ShiftResult {
    struct ColumnShift {
        std::string name;
        /// "numeric", "categorical", "vector", "text" or "image property"
        std::string kind;
        double valueP = missing;
        double missingRateP = missing;
        /// From 0 to 1: the Kolmogorov-Smirnov or the total variation distance between the values that are not missing.
        double valueEffect = missing;
        /// The means; for a categorical column, the frequencies of `category`, which changed most.
        std::array<double, 2> means = {missing, missing};
        std::string category = {};
        /// The difference of the means, in standard deviations of the reference.
        double meanShift = missing;
        std::array<double, 2> missingRates = {0, 0};
        /// The current values that lie beyond the reference's range by more than ten times that range.
        Index extremeCount = 0;

        [[nodiscard]] double getPValue() const { return std::fmin(valueP, missingRateP); }
        [[nodiscard]] double getEffect() const
        {
            return std::fmax(valueEffect, std::abs(missingRates[1] - missingRates[0]));
        }
    };
    struct UntestedColumn {
        std::string name;
        std::string reason;
    };
    struct ClassShift {
        std::string name;
        /// Its index in each task, if it is there.
        std::array<std::optional<Index>, 2> indices = {};
        std::array<double, 2> fractions = {0, 0};
        double proportionP = missing;
        /// The energy distance between its two samples, as a fraction of the mean distance between its rows.
        double change = missing;
        double contentP = missing;
    };
    /// A current row, and the nearest row of its class in the reference.
    struct Outlier {
        Index row = 0;
        Index nearestRow = 0;
        /// Their distance, in units of the median such distance in that class within the reference.
        double ratio = 0;
    };

    ShiftOptions options;
    TaskPair pair;
    /// The rows that were tested, the independent groups among them, and the copies that were left out.
    std::array<Index, 2> rowCounts = {};
    std::array<Index, 2> groupCounts = {};
    std::array<Index, 2> copyCounts = {};

    /// From the most significant.
    std::vector<ColumnShift> columns = {};
    std::vector<UntestedColumn> untestedColumns = {};
    /// Empty without labels.
    std::vector<ClassShift> classes = {};
    double columnsP = missing;
    double jointP = missing;
    double outliersP = missing;
    double proportionsP = missing;
    double contentP = missing;
    /// The fraction of each task's rows that lie beyond 99% of the reference's in an outlier score.
    std::array<double, 2> outlierFractions = {missing, missing};
    /// The farthest few, with those of the classes that shifted first.
    std::vector<Outlier> outliers = {};
    /// The shift of one normal column's mean, in standard deviations, that is found at least four times in five.
    /// `missing` if there are too few groups to be sure of finding any.
    double detectableShift = missing;
    /// For text. They describe a shift, and so are empty unless one was found.
    std::optional<DistinctiveWords> words = {};

    [[nodiscard]] double getPValue() const;
    [[nodiscard]] bool isSignificant(double p) const { return p <= options.significanceLevel; }
    [[nodiscard]] bool isShifted() const { return isSignificant(getPValue()); }
    [[nodiscard]] bool isConclusive() const { return isShifted() || !std::isnan(detectableShift); }
};

/// Tests whether the current task is drawn from the distribution of the reference. The family-wise error rate over all
/// reported tests is at most `options.significanceLevel`. No test depends on a column's unit.
[[nodiscard]] ShiftResult testShift(const Result& result, const ShiftOptions& options,
                                    const ExecutionContext& context = {});

[[nodiscard]] Report makeReport(const Result& result, const ShiftResult& shift);
[[nodiscard]] Figure makeFigure(const Result& result, const ShiftResult& shift);
[[nodiscard]] QueryInfo defineShiftQuery();

} // namespace taskscape
