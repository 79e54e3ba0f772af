#include "core/figure/excerpt.h"
#include "core/figure/views.h"
#include "core/queries/resample.h"
#include "core/queries/shift/permutations.h"
#include "core/queries/shift/shift.h"
#include "core/queries/table_values.h"

#include <ranges>

namespace taskscape {
namespace {

std::string formatPercent(double fraction)
{
    return shortNumber(100 * fraction, fraction < 0.1 ? 2 : 3) + "%";
}

/// "age (mean 41 → 48, +0.6 standard deviations)"
std::string describeColumn(const ShiftResult& shift, const ShiftResult::ColumnShift& column)
{
    std::vector<std::string> changes;
    const auto [before, after] = column.means;
    if (shift.isSignificant(column.valueP) && column.kind == "categorical")
        changes.push_back(fmt::format("{}: {} → {}", column.category, formatPercent(before), formatPercent(after)));
    // A mean that moves by less than the distributions differ does not describe their difference.
    else if (shift.isSignificant(column.valueP) && std::abs(column.meanShift) < column.valueEffect / 2)
        changes.emplace_back("in spread or shape");
    else if (shift.isSignificant(column.valueP) && column.kind != "vector" && column.kind != "text")
        changes.push_back(fmt::format("mean {} → {}{}", shortNumber(before, 3), shortNumber(after, 3),
                                      std::isnan(column.meanShift)
                                          ? ""
                                          : fmt::format(", {}{} standard deviations", column.meanShift > 0 ? "+" : "",
                                                        shortNumber(column.meanShift, 2))));
    if (shift.isSignificant(column.missingRateP))
        changes.push_back(fmt::format("missing rate {} → {}", formatPercent(column.missingRates[0]),
                                      formatPercent(column.missingRates[1])));
    return changes.empty() ? column.name : fmt::format("{} ({})", column.name, fmt::join(changes, "; "));
}

std::string describeClasses(const ShiftResult& shift, double ShiftResult::ClassShift::* pValue)
{
    std::vector<std::string> names;
    for (const ShiftResult::ClassShift& each : shift.classes) {
        if (shift.isSignificant(each.*pValue))
            names.push_back(each.name);
    }
    return names.empty() ? "overall, though no single class is significant"
                         : fmt::format("in {} {}", names.size() == 1 ? "class" : "classes", listed(names, 10));
}

/// The name of the target's column if the classes are its bins; otherwise empty.
std::vector<std::string> findRegressionTarget(const Result& result, const ShiftResult& shift)
{
    const Target target =
        result.inputs.datasets.empty() ? Target() : result.inputs.datasets[shift.pair.first].dataset->schema.target;
    return target.kind == LabelKind::Regression ? target.columns : std::vector<std::string>();
}

/// What no test can show, but a reader should know.
std::vector<std::string> listCaveats(const Result& result, const ShiftResult& shift)
{
    std::vector<std::string> sentences;
    std::vector<std::string> extreme;
    for (const ShiftResult::ColumnShift& column : shift.columns) {
        if (column.extremeCount > 0 && !shift.isSignificant(column.valueP))
            extreme.push_back(fmt::format("{} in {}", withCommas(column.extremeCount), column.name));
    }
    if (!extreme.empty())
        sentences.push_back(
            fmt::format("Check the values far outside the reference's range, which are too few to be significant: {}.",
                        listed(extreme, 6)));
    for (const Index task : {shift.pair.first, shift.pair.second}) {
        for (const Diagnostic& diagnostic : result.tasks[task].diagnostics) {
            if (diagnostic.code == "column-units")
                sentences.push_back(diagnostic.message);
            else if (diagnostic.code == "unlabelled-rows")
                sentences.push_back(fmt::format("The features of {} without a label in {} were not tested.",
                                                counted(diagnostic.values.rowCount, "row", "rows"),
                                                result.tasks[task].name));
        }
    }
    std::vector<std::string> samples;
    for (const Index task : {shift.pair.first, shift.pair.second}) {
        if (const TaskInfo& info = result.tasks[task]; info.rows() < info.totalRows)
            samples.push_back(
                fmt::format("{} of the {} rows of {}", withCommas(info.rows()), withCommas(info.totalRows), info.name));
    }
    if (!samples.empty())
        sentences.push_back(fmt::format("The features were tested on {}.", fmt::join(samples, ", and ")));
    if (!result.inputs.tasks[shift.pair.first]->weights().empty() ||
        !result.inputs.tasks[shift.pair.second]->weights().empty())
        sentences.emplace_back("The tests ignore the sample weights.");
    if (result.taskCount() > 2)
        sentences.push_back(fmt::format("Of the {} tasks, only {} was tested, against {}.", result.taskCount(),
                                        result.tasks[shift.pair.second].name, result.tasks[shift.pair.first].name));
    return sentences;
}

std::vector<std::string> listFindings(const Result& result, const ShiftResult& shift)
{
    constexpr std::size_t maxDescribedCount = 4;
    constexpr std::size_t maxNamedCount = 12;
    std::vector<std::string> sentences{fmt::format("The data has shifted ({}).", formatPValue(shift.getPValue()))};
    std::vector<std::string> moved;
    for (const ShiftResult::ColumnShift& column : shift.columns) {
        if (shift.isSignificant(column.getPValue()))
            moved.push_back(moved.size() < maxDescribedCount ? describeColumn(shift, column) : column.name);
    }
    const bool areImages = !shift.columns.empty() && shift.columns.front().kind == "image property";
    if (!moved.empty())
        sentences.push_back(areImages ? fmt::format("The images differ in {}.", listed(moved, maxNamedCount))
                                      : fmt::format("{} of {} moved: {}.", withCommas(std::ssize(moved)),
                                                    counted(std::ssize(shift.columns), "column", "columns"),
                                                    listed(moved, maxNamedCount)));
    if (shift.isSignificant(shift.jointP) && (moved.empty() || areImages))
        sentences.emplace_back(shift.columns.empty() || areImages
                                   ? "The joint distribution of the features differs."
                                   : "The joint distribution differs, though no single column does.");
    if (shift.words)
        sentences.push_back(summariseWords(result, shift.pair, *shift.words));
    const auto [outliersBefore, outliersAfter] = shift.outlierFractions;
    if (shift.isSignificant(shift.outliersP) &&
        (outliersAfter > 2 * outliersBefore || sentences.size() == (shift.words ? 2U : 1U)))
        sentences.push_back(outliersAfter > outliersBefore
                                ? fmt::format("The fraction of outliers rose from {} to {}.",
                                              formatPercent(outliersBefore), formatPercent(outliersAfter))
                                : "There are fewer outliers than in the reference.");
    if (shift.classes.empty())
        return sentences;
    if (const std::vector<std::string> targets = findRegressionTarget(result, shift); !targets.empty())
        sentences.push_back(
            fmt::format("The target {} {}.", listed(targets),
                        shift.isSignificant(shift.proportionsP) ? "moved" : "shows no significant change"));
    else if (std::ranges::none_of(shift.classes,
                                  [](const auto& each) { return each.fractions[0] > 0 && each.fractions[1] > 0; }))
        sentences.push_back(
            fmt::format("The tasks have no class name in common; if their classes are the same, map them with {}.",
                        citeOption("rename")));
    else
        sentences.push_back(shift.isSignificant(shift.proportionsP)
                                ? fmt::format("Label shift: the proportions changed, {}.",
                                              describeClasses(shift, &ShiftResult::ClassShift::proportionP))
                                : "The label proportions show no significant change.");
    if (shift.isSignificant(shift.contentP))
        sentences.push_back(
            fmt::format("Class-conditional shift: {}.", describeClasses(shift, &ShiftResult::ClassShift::contentP)));
    return sentences;
}

std::string summariseShift(const Result& result, const ShiftResult& shift)
{
    const std::string sizes =
        fmt::format("{} and {} {}", withCommas(shift.groupCounts[0]), withCommas(shift.groupCounts[1]),
                    shift.groupCounts == shift.rowCounts ? "rows" : "groups of rows");
    std::vector<std::string> sentences;
    if (shift.isShifted())
        sentences = listFindings(result, shift);
    else if (!shift.isConclusive())
        sentences = {fmt::format(
            "Cannot tell: {} are too few. Even a complete change of one column could be missed at the level {}.", sizes,
            shift.options.significanceLevel)};
    else
        sentences = {fmt::format("No shift was found ({}, at the level {}). With {}, a shift of {} standard deviations "
                                 "in one {} would be found at least four times in five.",
                                 formatPValue(shift.getPValue()), shift.options.significanceLevel, sizes,
                                 shortNumber(shift.detectableShift, 2),
                                 result.inputs.space->image && !shift.columns.empty() ? "image property"
                                 : shift.columns.empty()                              ? "principal component"
                                                                                      : "column")};
    sentences.append_range(listCaveats(result, shift));
    for (const auto& [task, count] :
         {std::pair(shift.pair.first, shift.copyCounts[0]), {shift.pair.second, shift.copyCounts[1]}}) {
        if (count > 0)
            sentences.push_back(fmt::format("{} of {} counted once.", counted(count, "repeated row", "repeated rows"),
                                            result.tasks[task].name + (count == 1 ? " was" : " were")));
    }
    std::vector<std::string> untested;
    untested.reserve(shift.untestedColumns.size());
    for (const auto& [name, reason] : shift.untestedColumns)
        untested.push_back(fmt::format("{} ({})", name, reason));
    if (!untested.empty())
        sentences.push_back(fmt::format("Not tested: {}.", listed(untested)));
    return fmt::format("{}", fmt::join(sentences, " "));
}

const std::string& getClassName(const Result& result, Index task, Index row)
{
    return result.tasks[task].classNames[result.inputs.tasks[task]->labels()[row]];
}

ResultTable makeColumnTable(const ShiftResult& shift)
{
    const bool hasMissing =
        std::ranges::any_of(shift.columns, [](const auto& column) { return !std::isnan(column.missingRateP); });
    const bool hasCategory =
        std::ranges::any_of(shift.columns, [](const auto& column) { return !column.category.empty(); });
    ResultTable table{.key = "columns",
                      .headings = {{"column", "Column"},
                                   {"kind", {}},
                                   {"p", "p"},
                                   {"shifted", "Shifted"},
                                   {"effect", "Effect"},
                                   {"before", "Mean before"},
                                   {"after", "Mean after"},
                                   {"mean_shift", "In deviations"},
                                   {"category", hasCategory ? "Of category" : ""},
                                   {"value_p", {}},
                                   {"missing_p", {}},
                                   {"extreme_values", {}},
                                   {"missing_before", hasMissing ? "Missing before" : ""},
                                   {"missing_after", hasMissing ? "Missing after" : ""}},
                      .maxPrintedRows = 20};
    for (const ShiftResult::ColumnShift& column : shift.columns)
        table.rows.push_back({column.name, column.kind, column.getPValue(), shift.isSignificant(column.getPValue()),
                              column.getEffect(), column.means[0], column.means[1], column.meanShift, column.category,
                              column.valueP, column.missingRateP, column.extremeCount, column.missingRates[0],
                              column.missingRates[1]});
    return table;
}

/// The bars of what is not significant are faint.
Bars::Bar makeTestBar(const ShiftResult& shift, const std::string& name, double value, double p, Selection items = {})
{
    return {name,
            value,
            fmt::format("{:.2f}, {}", value, formatPValue(p)),
            std::move(items),
            missing,
            missing,
            shift.isSignificant(p) ? missing : 0};
}

Bars keepLargestBars(Bars bars)
{
    constexpr std::size_t maxBarCount = 15;
    std::ranges::stable_sort(bars.bars, std::greater(),
                             [](const Bars::Bar& bar) { return std::pair(std::isnan(bar.paleFrom), bar.value); });
    bars.bars.resize(std::min(bars.bars.size(), maxBarCount));
    return bars;
}

std::vector<Panel> makeClassPanels(const Result& result, const ShiftResult& shift)
{
    Scatter proportions{fmt::format("Fraction of {} (%)", result.tasks[shift.pair.first].name),
                        fmt::format("Fraction of {} (%)", result.tasks[shift.pair.second].name)};
    proportions.guide = LineFit{1, 0};
    proportions.legend = {"not significant", "changed"};
    proportions.showsOrigin = true;
    Bars content{"Energy distance"};
    for (const ShiftResult::ClassShift& each : shift.classes) {
        Selection items{{shift.pair.first, each.indices[0]}, {shift.pair.second, each.indices[1]}};
        std::erase_if(items, [](const Item& item) { return !item.label; });
        const bool hasMoved = shift.isSignificant(each.proportionP);
        proportions.marks.push_back({100 * each.fractions[0], 100 * each.fractions[1],
                                     hasMoved || shift.classes.size() <= 12 ? each.name : "",
                                     each.name + ", " + formatPValue(each.proportionP), items, hasMoved ? 1 : 0});
        if (!std::isnan(each.change))
            content.bars.push_back(makeTestBar(shift, each.name, each.change, each.contentP, items));
    }
    std::vector<Panel> panels{{"Label shift", formatPValue(shift.proportionsP), std::move(proportions)}};
    if (!content.bars.empty())
        panels.push_back({"Class-conditional shift", "faint: not significant", keepLargestBars(std::move(content))});
    return panels;
}

/// For features that are neither images nor text. A table's row is described by the columns in which it differs most.
Panel makeWorstRowsPanel(const Result& result, const ShiftResult& shift)
{
    constexpr Index maxBarCount = 5;
    const auto [reference, current] = shift.pair;
    const std::optional<TableValues> values = TableValues::load(result, shift.pair);
    Bars bars{"Times the median distance"};
    for (const ShiftResult::Outlier& outlier : shift.outliers | std::views::take(maxBarCount)) {
        const std::string row =
            fmt::format("row {}{}", result.tasks[current].sourceRows[outlier.row],
                        shift.classes.empty() ? "" : " (" + getClassName(result, current, outlier.row) + ")");
        bars.bars.push_back(
            {values ? row + ": " + values->describeDifference(outlier.nearestRow, outlier.row, 2) : row,
             outlier.ratio,
             fmt::format("{:.1f}×", outlier.ratio),
             {sampleItem(result, current, outlier.row), sampleItem(result, reference, outlier.nearestRow)}});
    }
    return {"Worst samples", "from the nearest reference row, in median distances", std::move(bars)};
}

/// For images and text.
Panel makeWorstSamplesPanel(const Result& result, const ShiftResult& shift, const Pictures& pictures, bool isAloneInRow)
{
    const auto [reference, current] = shift.pair;
    const Index tileCount = pictures.areTexts() ? 5 : isAloneInRow ? 14 : 7;
    std::array<Selection, 2> samples;
    for (const ShiftResult::Outlier& outlier : shift.outliers | std::views::take(tileCount)) {
        samples[0].push_back(sampleItem(result, current, outlier.row));
        samples[1].push_back(sampleItem(result, reference, outlier.nearestRow));
    }
    Gallery gallery{{{"in " + result.tasks[current].name, pictures.makeTiles(samples[0])},
                     {"nearest in " + result.tasks[reference].name, pictures.makeTiles(samples[1])}}};
    const std::optional<TableValues> values =
        pictures.areTexts() ? TableValues::load(result, shift.pair) : std::nullopt;
    for (std::size_t index = 0; index < samples[0].size(); ++index) {
        const ShiftResult::Outlier& outlier = shift.outliers[index];
        if (!pictures.areTexts() && !shift.classes.empty())
            gallery.rows[0].tiles[index].caption = getClassName(result, current, outlier.row);
        std::string& caption = gallery.rows[1].tiles[index].caption;
        caption += fmt::format("{}{:.1f}×", caption.empty() ? "" : "\n", outlier.ratio);
        if (values)
            caption += '\n' + values->describeDifference(outlier.nearestRow, outlier.row, 2);
    }
    const double aspect = pictures.areTexts() ? (isAloneInRow ? 2.2 : 1.6) : static_cast<double>(tileCount) / 7;
    return {"Worst samples", "farthest from the reference, in median distances", std::move(gallery), aspect};
}

void appendWorstTexts(ResultTable& table, const Result& result, const ShiftResult& shift)
{
    constexpr Index printedTextWidth = 60;
    table.headings.push_back({"excerpt", "Text"});
    table.headings.push_back({"text", {}});
    table.headings.push_back({"nearest_text", {}});
    for (std::size_t index = 0; index < shift.outliers.size(); ++index) {
        const ShiftResult::Outlier& outlier = shift.outliers[index];
        const std::string& text = getOriginalText(result, shift.pair.second, outlier.row);
        table.rows[index].emplace_back(makeExcerpt(markIfEmpty(text), printedTextWidth));
        table.rows[index].emplace_back(makeExcerpt(text, maxExportedTextWidth));
        table.rows[index].emplace_back(
            makeExcerpt(getOriginalText(result, shift.pair.first, outlier.nearestRow), maxExportedTextWidth));
    }
}

} // namespace

Report makeReport(const Result& result, const ShiftResult& shift)
{
    const TaskInfo& before = result.tasks[shift.pair.first];
    const TaskInfo& after = result.tasks[shift.pair.second];
    ResultTable classes{.key = "classes",
                        .headings = {{"class", "Class"},
                                     {"before", "Fraction before"},
                                     {"after", "Fraction after"},
                                     {"proportion_p", "p, label shift"},
                                     {"change", "Energy distance"},
                                     {"content_p", "p, class-conditional"}},
                        .maxPrintedRows = 30};
    for (const ShiftResult::ClassShift& each : shift.classes)
        classes.rows.push_back(
            {each.name, each.fractions[0], each.fractions[1], each.proportionP, each.change, each.contentP});
    ResultTable worst{.key = "worst",
                      .headings = {{"row", "Worst row"},
                                   {"class", shift.classes.empty() ? "" : "Class"},
                                   {"nearest_row", "Nearest before"},
                                   {"ratio", "Times the median distance"}},
                      .maxPrintedRows = shift.isShifted() ? 5U : 0U};
    for (const ShiftResult::Outlier& outlier : shift.outliers)
        worst.rows.push_back({Index{after.sourceRows[outlier.row]},
                              getClassName(result, shift.pair.second, outlier.row),
                              Index{before.sourceRows[outlier.nearestRow]}, outlier.ratio});
    if (shift.words)
        appendWorstTexts(worst, result, shift);
    ResultTable untested{"untested", {{"column", "Column"}, {"reason", "Reason"}}, {}, true};
    for (const auto& [name, reason] : shift.untestedColumns)
        untested.rows.push_back({name, reason});
    Report report{summariseShift(result, shift),
                  {{"before", before.name},
                   {"after", after.name},
                   {"shifted", shift.isShifted()},
                   {"conclusive", shift.isConclusive()},
                   {"p", shift.getPValue()},
                   {"columns_p", shift.columnsP},
                   {"joint_p", shift.jointP},
                   {"outliers_p", shift.outliersP},
                   {"proportions_p", shift.proportionsP},
                   {"content_p", shift.contentP},
                   {"outliers_before", shift.outlierFractions[0]},
                   {"outliers_after", shift.outlierFractions[1]},
                   {"detectable_shift", shift.detectableShift},
                   {"rows_before", shift.rowCounts[0]},
                   {"rows_after", shift.rowCounts[1]},
                   {"groups_before", shift.groupCounts[0]},
                   {"groups_after", shift.groupCounts[1]},
                   {"repeated_before", shift.copyCounts[0]},
                   {"repeated_after", shift.copyCounts[1]},
                   {"level", shift.options.significanceLevel},
                   {"permutations", shift.options.permutationCount}},
                  {std::move(classes), makeColumnTable(shift), std::move(worst), std::move(untested)}};
    if (shift.words)
        report.tables.push_back(makeWordTable(result, shift.pair, *shift.words));
    return report;
}

Figure makeFigure(const Result& result, const ShiftResult& shift)
{
    Figure figure{"shift", {}, 2};
    Bars effects{"Effect size"};
    for (const ShiftResult::ColumnShift& column : shift.columns)
        effects.bars.push_back(makeTestBar(shift, column.name, column.getEffect(), column.getPValue()));
    const Pictures pictures(result);
    if (!effects.bars.empty())
        figure.panels.push_back({result.inputs.space->image ? "Image properties" : "Columns",
                                 "KS or total variation distance; faint: not significant",
                                 keepLargestBars(std::move(effects))});
    if (shift.words && shift.isShifted())
        figure.panels.push_back(makeWordPanel(result, shift.pair, *shift.words));
    if (!shift.classes.empty())
        figure.panels.append_range(makeClassPanels(result, shift));

    if (shift.outliers.empty())
        return figure;
    const bool isAloneInRow = figure.panels.size() % 2 == 0;
    figure.panels.push_back(pictures.areImages() || pictures.areTexts()
                                ? makeWorstSamplesPanel(result, shift, pictures, isAloneInRow)
                                : makeWorstRowsPanel(result, shift));
    return figure;
}

QueryInfo defineShiftQuery()
{
    using Binder = OptionBinder<ShiftOptions>;
    QueryInfo info{{"shift", "Has My Data Shifted?",
                    "Tests every column, the labels, the joint distribution and the outliers at one family-wise level, "
                    "and names what moved."}};
    info.isSlow = true;
    info.follow = [](const Result& result, const Selection& selection) {
        return selection.empty() || selection.front().label ? ViewParameters()
                                                            : pairChoices(result, selection, "before", "after");
    };
    const OptionTable<ShiftOptions> table{
        Binder::bindText({"before", "Before", "The reference; by default the first task.", OptionType::Task},
                         &ShiftOptions::reference),
        Binder::bindText({"after", "After", "The task to test; by default the second.", OptionType::Task},
                         &ShiftOptions::current),
        Binder::bindNumber({"level", "Significance level", "The probability that unchanged data is called shifted."}, 0,
                           1, &ShiftOptions::significanceLevel),
        Binder::bindNumber({"permutations", "Permutations",
                            "The number of random permutations. More permutations allow a smaller p-value."},
                           99, maxPermutationCount, &ShiftOptions::permutationCount),
        bindGroupAttribute<ShiftOptions>(&ShiftOptions::groupAttribute),
    };
    return defineQuery(info, table, testShift);
}

} // namespace taskscape
