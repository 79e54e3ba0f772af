#include "core/queries/shift/shift.h"

#include "core/base/parallel.h"
#include "core/figure/original_samples.h"
#include "core/numerics/quantile.h"
#include "core/numerics/rank_correlation.h"
#include "core/queries/shift/class_shift.h"
#include "core/queries/shift/max_test.h"

#include <boost/math/distributions/normal.hpp>

namespace taskscape {
namespace {

using ColumnShift = ShiftResult::ColumnShift;

/// A column with the scores of its two hypotheses, which are `missing` if they are not tested.
struct ScoredColumn {
    ColumnShift column;
    double valueScore = missing;
    double missingRateScore = missing;
};

/// The tests that permute all groups of the pooled sample.
class MarginalTests {
public:
    MarginalTests(const PooledSample& sample, const Result& result, Index permutationCount, const Progress& progress)
        : m_sample(sample),
          m_permutations(sample.groups, sample.groupCounts[0], permutationCount, result.options.seed(), progress)
    {
    }

    void addColumns(const Progress& progress)
    {
        const Matrix properties =
            m_sample.image ? computeImageProperties(m_sample.values, *m_sample.image, progress) : Matrix();
        m_columns.resize(m_sample.image ? properties.rows() : m_sample.columns.size());
        parallelChunks(std::ssize(m_columns), std::ssize(m_columns) / 64 + 1, [&](Index first, Index count) {
            for (Index index = first; index < first + count; ++index) {
                if (m_sample.image)
                    m_columns[index] = testNumbers({std::string(imagePropertyNames.at(index)), "image property"},
                                                   properties.row(index));
                else if (const Column& column = m_sample.columns[index]; !column.isExcluded)
                    m_columns[index] =
                        column.isCategorical
                            ? testCategories(column, m_sample.getColumn(index))
                            : testNumbers(column.vectorName.empty() ? ColumnShift{column.name, "numeric"}
                                                                    : ColumnShift{column.vectorName, "vector"},
                                          m_sample.getColumn(index));
                progress.advance(1 / static_cast<double>(m_columns.size()));
            }
        });
    }

    void addRowScores(const RowScores& scores, const Progress& progress)
    {
        std::vector<Statistics> statistics(scores.projections.rows());
        parallelFor(std::ssize(statistics), [&](Index index) {
            progress.throwIfCancelled();
            statistics[index] = compareNumbers(scores.projections.row(index), Cuts::Fine);
            m_largestProjection.addHypothesis(statistics[index]);
        });
        for (std::size_t index = 1; index < statistics.size(); ++index)
            statistics[0] += statistics[index];
        m_projectionSum.addHypothesis(statistics[0]);
        for (const auto& score : scores.outlierScores.rowwise())
            m_outliers.addHypothesis(compareNumbers(score, Cuts::UpperTail));
    }

    /// Sets the p-values, and returns the fraction of the level that each column is sure to have.
    double adjustPValues(ShiftResult& shift, double levelFraction) const
    {
        const TestFamily family({&m_columnTest, &m_largestProjection, &m_projectionSum, &m_outliers}, levelFraction);
        shift.columnsP = family.getPValue(m_columnTest);
        shift.jointP = std::min(family.getPValue(m_largestProjection), family.getPValue(m_projectionSum));
        shift.outliersP = family.getPValue(m_outliers);
        const auto getPValue = [&](double score) {
            return std::isnan(score) ? missing : family.getPValue(m_columnTest, score);
        };
        for (auto [column, valueScore, missingRateScore] : m_columns) {
            column.valueP = getPValue(valueScore);
            column.missingRateP = getPValue(missingRateScore);
            if (!column.kind.empty())
                shift.columns.push_back(std::move(column));
        }
        return family.getHypothesisFraction(m_columnTest);
    }

private:
    [[nodiscard]] Statistics compareNumbers(const Vector& values, Cuts quantiles) const
    {
        return compareBins(m_permutations.countRows(binNumbers(values, m_sample.pilotRows, quantiles)), true)
            .statistics;
    }

    /// Also gives the bins' frequencies among each task's values, a task to a column.
    ScoredColumn testBins(ColumnShift column, const Binning& binning, Matrix& frequencies)
    {
        const MatrixOf<float> counts = m_permutations.countRows(binning);
        const Index missingBin = binning.binCount - 1;
        Matrix observed(binning.binCount, 2);
        observed << (counts.rightCols(1) - counts.leftCols(1)).cast<double>(), counts.leftCols(1).cast<double>();
        const RowVector presentCounts = observed.topRows(missingBin).colwise().sum();
        frequencies = observed.topRows(missingBin).array().rowwise() / presentCounts.array();
        for (Index side = 0; side < 2; ++side)
            column.missingRates.at(side) = observed(missingBin, side) / observed.col(side).sum();

        ScoredColumn scored{std::move(column)};
        if (observed.row(missingBin).sum() > 0)
            scored.missingRateScore =
                m_columnTest.addHypothesis(compareOneBin(counts.row(missingBin), counts.colwise().sum()).statistics);
        if (presentCounts.minCoeff() > 0) {
            const BinComparison comparison = compareBins(counts.topRows(missingBin), binning.isOrdered);
            scored.valueScore = m_columnTest.addHypothesis(comparison.statistics);
            scored.column.valueEffect = comparison.effect;
        }
        return scored;
    }

    ScoredColumn testNumbers(ColumnShift column, const Vector& values)
    {
        std::array<Spread, 2> spreads{computeSpread({values.begin(), values.begin() + m_sample.rowCounts[0]}),
                                      computeSpread({values.begin() + m_sample.rowCounts[0], values.end()})};
        column.means = {spreads[0].mean, spreads[1].mean};
        column.meanShift = spreads[0].deviation > 1e-12 * std::abs(spreads[0].mean)
                               ? (spreads[1].mean - spreads[0].mean) / spreads[0].deviation
                               : missing;
        const auto reference = values.head(m_sample.rowCounts[0]);
        const double minimum = reference.minCoeff<Eigen::PropagateNumbers>();
        const double maximum = reference.maxCoeff<Eigen::PropagateNumbers>();
        constexpr double extremeFactor = 10;
        if (maximum > minimum && column.kind == "numeric")
            column.extremeCount =
                ((values.array() - (minimum + maximum) / 2).abs() > (extremeFactor + 0.5) * (maximum - minimum))
                    .count();
        Matrix frequencies;
        return testBins(std::move(column), binNumbers(values, m_sample.pilotRows), frequencies);
    }

    ScoredColumn testCategories(const Column& column, const Vector& codes)
    {
        // The code 0 is a missing value.
        Binning binning{Indices(codes.size()), std::ssize(column.categories) + 1};
        for (Index row = 0; row < codes.size(); ++row)
            binning.bins[row] =
                static_cast<std::int32_t>((static_cast<Index>(codes[row]) + binning.binCount - 1) % binning.binCount);
        Matrix frequencies;
        ScoredColumn scored = testBins({column.name, "categorical"}, binning, frequencies);
        if (!std::isnan(scored.valueScore)) {
            Index category = 0;
            (frequencies.col(1) - frequencies.col(0)).cwiseAbs().maxCoeff(&category);
            scored.column.category = column.categories[category];
            scored.column.means = {frequencies(category, 0), frequencies(category, 1)};
        }
        return scored;
    }

    const PooledSample& m_sample;
    Permutations m_permutations;
    std::vector<ScoredColumn> m_columns;
    MaxTest m_columnTest;
    MaxTest m_largestProjection;
    MaxTest m_projectionSum;
    MaxTest m_outliers;
};

/// Orders the columns from the most significant, and keeps only that entry of a vector column.
void sortColumns(std::vector<ColumnShift>& columns)
{
    std::ranges::stable_sort(
        columns, {}, [](const ColumnShift& column) { return std::pair(column.getPValue(), -column.getEffect()); });
    std::set<std::string> vectorNames;
    std::erase_if(columns, [&](const ColumnShift& column) {
        return column.kind == "vector" && !vectorNames.insert(column.name).second;
    });
}

/// The means of a principal component of the text would tell a reader nothing.
void markTextColumn(std::vector<ColumnShift>& columns)
{
    for (ColumnShift& column : columns) {
        if (column.kind == "vector" && column.name == textColumnName)
            column = {.name = column.name, .kind = "text", .valueP = column.valueP, .valueEffect = column.valueEffect};
    }
}

/// Each task's rows, with one for each group, since the rows of a group are not independent.
std::array<Indices, 2> selectGroupRepresentatives(const PooledSample& sample)
{
    std::array<Indices, 2> rows;
    for (Index row = 0; row < std::ssize(sample.groups); ++row) {
        if (row == 0 || sample.groups[row] != sample.groups[row - 1])
            rows.at(row < sample.rowCounts[0] ? 0 : 1).push_back(sample.taskRows[row]);
    }
    return rows;
}

std::array<double, 2> measureOutlierFractions(const PooledSample& sample, const RowScores& scores)
{
    Eigen::Array<bool, 1, Eigen::Dynamic> isOutlier =
        Eigen::Array<bool, 1, Eigen::Dynamic>::Constant(scores.outlierScores.cols(), false);
    for (const auto& score : scores.outlierScores.rowwise())
        isOutlier = isOutlier || score.array() > quantile(score.head(sample.rowCounts[0]), 0.99);
    return {isOutlier.head(sample.rowCounts[0]).cast<double>().mean(),
            isOutlier.tail(sample.rowCounts[1]).cast<double>().mean()};
}

/// For a column whose own p-value must fall below `level`, with each group as one observation.
double computeDetectableShift(std::array<Index, 2> groupCounts, double level)
{
    constexpr double power = 0.8;
    // The statistic's efficiency for a normal shift relative to the t-test's, by simulation.
    constexpr double efficiency = 0.75;
    const boost::math::normal normal;
    const double z = -boost::math::quantile(normal, level / 2) + boost::math::quantile(normal, power);
    const auto n = static_cast<double>(groupCounts[0]);
    const auto m = static_cast<double>(groupCounts[1]);
    // Ranks cannot show more than a complete separation, which chance gives twice in (n + m choose n) permutations.
    const double evidence = std::lgamma(n + m + 1) - std::lgamma(n + 1) - std::lgamma(m + 1) - std::numbers::ln2;
    const double requiredFraction = -std::log(level) / evidence;
    return evidence <= 0 || requiredFraction >= 1
               ? missing
               : z * std::sqrt((1 / n + 1 / m) / (efficiency * (1 - requiredFraction)));
}

} // namespace

double ShiftResult::getPValue() const
{
    return std::ranges::fold_left(std::array{columnsP, jointP, outliersP, proportionsP, contentP}, 1.0,
                                  [](double a, double b) { return std::fmin(a, b); });
}

ShiftResult testShift(const Result& result, const ShiftOptions& options, const ExecutionContext& context)
{
    requireRows(result);
    if (const double minLevel = 1 / (classLevelFraction * static_cast<double>(options.permutationCount + 1));
        options.significanceLevel < minLevel || options.significanceLevel >= 1)
        throw InputError("The level {} must be below 1, and at least 4 / (permutations + 1) = {:.2g}, or no shift "
                         "could ever be found.",
                         options.significanceLevel, minLevel);
    const Progress& progress = context.progress;
    progress.setStage("Permuting");
    ShiftResult shift{options, selectPair(result, options.reference, options.current)};
    const PooledSample sample = poolTasks(result, shift.pair, options.groupAttribute, progress.silent());
    shift.rowCounts = sample.rowCounts;
    shift.groupCounts = sample.groupCounts;
    shift.copyCounts = sample.copyCounts;
    shift.untestedColumns = sample.untestedColumns;
    const RowScores scores = computeRowScores(sample, progress.silent());
    progress.advance(0.3);

    MarginalTests tests(sample, result, options.permutationCount, progress.silent());
    tests.addColumns(progress.part(0.4));
    tests.addRowScores(scores, progress.silent());
    const bool hasLabels = hasComparableLabels(result, shift.pair);
    const double columnFraction = tests.adjustPValues(shift, hasLabels ? 1 - 2 * classLevelFraction : 1);
    sortColumns(shift.columns);
    if (sample.hasTextComponents)
        markTextColumn(shift.columns);
    shift.outlierFractions = measureOutlierFractions(sample, scores);
    shift.detectableShift = computeDetectableShift(sample.groupCounts, options.significanceLevel * columnFraction);
    if (hasLabels)
        testClasses(shift, result, sample, scores, progress.part(0.3));
    findWorstRows(shift, result, sample, scores, progress.silent());
    if (hasOriginalTexts(result))
        shift.words = shift.isShifted() ? findDistinctiveWords(result, shift.pair, selectGroupRepresentatives(sample),
                                                               options.significanceLevel, progress)
                                        : DistinctiveWords();
    progress.finish();
    return shift;
}

} // namespace taskscape
