#include "core/queries/explain/histograms.h"

#include "core/numerics/quantile.h"
#include "core/queries/panel_text.h"

namespace taskscape {
namespace {

/// One task's values of a column.
struct WeightedColumn {
    Index task = 0;
    Vector values;
    /// Each row's percentage of the task's mass.
    Vector percentages;
};

using ColumnPair = std::array<WeightedColumn, 2>;

struct HistogramBins {
    double start = 0;
    double width = 1;
    Index count = 1;
    /// Whether the first or the last bin also counts values beyond it.
    bool isClamped = false;

    [[nodiscard]] Index findBin(double value) const
    {
        return static_cast<Index>(std::clamp((value - start) / width, 0.0, static_cast<double>(count - 1)));
    }
};

/// `values` is not empty, and has no missing value.
HistogramBins chooseHistogramBins(const std::vector<double>& values)
{
    // A few outliers would otherwise leave all other values in one bin.
    constexpr double tailFraction = 0.005;
    const double binCount = std::clamp(std::round(std::sqrt(static_cast<double>(values.size()) / 2)), 6.0, 24.0);
    const auto [minimum, maximum] = std::ranges::minmax(values);
    double low = quantile(values, tailFraction);
    double high = quantile(values, 1 - tailFraction);
    if (low == high || maximum - minimum < 1.5 * (high - low))
        std::tie(low, high) = std::pair(minimum, maximum);
    const bool isClamped = low > minimum || high < maximum;
    // Bins of whole numbers each cover the same count of them.
    if (low == high || std::ranges::all_of(values, [](double value) { return value == std::round(value); })) {
        const double width = std::ceil((high - low + 1) / binCount);
        return {low - 0.5, width, static_cast<Index>(std::ceil((high - low + 1) / width)), isClamped};
    }
    return {low, (high - low) / binCount, static_cast<Index>(binCount), isClamped};
}

Panel makeNumericHistogram(const CompactNames& names, const std::string& title, const ColumnPair& columns)
{
    std::vector<double> pooled;
    for (const WeightedColumn& column : columns)
        std::ranges::remove_copy_if(column.values, std::back_inserter(pooled), isMissingValue);
    if (pooled.empty())
        return {title, {}, Notice{"Every sampled value is missing."}};
    const HistogramBins bins = chooseHistogramBins(pooled);
    Scatter scatter{title, "Samples (%)"};
    std::vector<double> missingPercentages;
    for (const WeightedColumn& column : columns) {
        Vector heights = Vector::Zero(bins.count);
        double& missingPercentage = missingPercentages.emplace_back();
        for (Index row = 0; row < column.values.size(); ++row)
            (isMissingValue(column.values[row]) ? missingPercentage : heights[bins.findBin(column.values[row])]) +=
                column.percentages[row];
        // The outline has two corners at each edge of a bin.
        const std::string name = names.formatTitle({column.task});
        for (Index corner = 0; corner < 2 * (bins.count + 1); ++corner) {
            const Index edge = corner / 2;
            const Index bin = edge - 1 + corner % 2;
            if (corner > 0)
                scatter.links.push_back({std::ssize(scatter.marks) - 1, std::ssize(scatter.marks), true});
            scatter.marks.push_back({bins.start + static_cast<double>(edge) * bins.width,
                                     bin >= 0 && bin < bins.count ? heights[bin] : 0,
                                     {},
                                     name,
                                     {},
                                     column.task,
                                     0});
        }
        scatter.legend.resize(column.task);
        scatter.legend.push_back(name);
    }
    std::vector<std::string> notes;
    if (missingPercentages[0] + missingPercentages[1] > 0)
        notes.push_back(fmt::format("missing: {:.3g}% and {:.3g}%", missingPercentages[0], missingPercentages[1]));
    if (bins.isClamped)
        notes.emplace_back("end bins include outliers");
    return {title, notes.empty() ? "in its original unit" : fmt::format("{}", fmt::join(notes, "; ")),
            std::move(scatter)};
}

Panel makeCategoricalHistogram(const CompactNames& names, const TableValues& values, Index columnIndex,
                               const ColumnPair& columns)
{
    constexpr Index maxCategoryCount = 6;
    const Column& info = values.getColumns()[columnIndex];
    // By code, of which 0 stands for a missing value.
    Matrix percentages = Matrix::Zero(std::ssize(info.categories) + 1, 2);
    for (Index member = 0; const WeightedColumn& column : columns) {
        for (Index row = 0; row < column.values.size(); ++row)
            percentages(static_cast<Index>(column.values[row]), member) += column.percentages[row];
        ++member;
    }
    Indices codes = firstIndices(percentages.rows());
    std::erase_if(codes, [&](auto code) { return percentages.row(code).sum() == 0; });
    std::ranges::stable_sort(codes, std::greater(),
                             [&](auto code) { return std::abs(percentages(code, 0) - percentages(code, 1)); });
    const Index namedCount = std::ssize(codes) > maxCategoryCount ? maxCategoryCount - 1 : std::ssize(codes);

    Bars bars{"Samples (%)"};
    const auto addBars = [&](const std::string& category, const RowVector& heights) {
        for (Index member = 0; const WeightedColumn& column : columns) {
            const double height = heights[member++];
            bars.bars.push_back({category,
                                 height,
                                 fmt::format("{:.3g}% of {}", height, names.formatTitle({column.task})),
                                 {{column.task}}});
        }
    };
    for (const auto code : codes | std::views::take(namedCount))
        addBars(values.formatValue(columnIndex, code), percentages.row(code));
    if (const Indices others(codes.begin() + namedCount, codes.end()); !others.empty())
        addBars(withCommas(std::ssize(others)) + " others", percentages(others, Eigen::all).colwise().sum());
    return {info.name, "categories, from the largest difference", std::move(bars)};
}

} // namespace

Panel makeHistogramPanel(const Result& result, TaskPair pair, const TableValues& values, Index column)
{
    const auto loadColumn = [&](std::size_t member, Index task) {
        return WeightedColumn{task, values.getValues(member, column),
                              100 * labelledPoints(*result.inputs.tasks[task]).normalisedWeights()};
    };
    ColumnPair columns{loadColumn(0, pair.first), loadColumn(1, pair.second)};
    // In the order of the tasks, as the legend is.
    std::ranges::sort(columns, {}, &WeightedColumn::task);
    const Column& info = values.getColumns()[column];
    const CompactNames names(result);
    return info.isCategorical ? makeCategoricalHistogram(names, values, column, columns)
                              : makeNumericHistogram(names, info.name, columns);
}

} // namespace taskscape
