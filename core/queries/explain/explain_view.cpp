#include "core/figure/excerpt.h"
#include "core/figure/views.h"
#include "core/queries/explain/explain.h"
#include "core/queries/explain/histograms.h"
#include "core/queries/explain/wte_error_view.h"
#include "core/queries/panel_text.h"

namespace taskscape {
namespace {

using Matches = std::vector<Explanation::Match>;

/// Evenly spread, from the lowest cost to the highest.
Matches spreadMatches(const Matches& matches, Index maxCount)
{
    const Index count = std::min(maxCount, std::ssize(matches));
    Matches spread(count);
    for (Index k = 0; k < count; ++k)
        spread[k] = matches[k * (std::ssize(matches) - 1) / std::max<Index>(count - 1, 1)];
    return spread;
}

class ExplanationPanels {
public:
    ExplanationPanels(const Result& result, const Explanation& explanation)
        : m_result(result), m_pair(explanation.pair), m_explanation(explanation),
          m_a(*result.inputs.tasks[m_pair.first]), m_b(*result.inputs.tasks[m_pair.second]), m_pictures(result),
          m_names(result), m_matches(explanation.matches)
    {
        const Highlight selected(selectionFrom(result, explanation.options.selection));
        if (std::erase_if(m_matches, [&](const auto& match) { return !selected.has(getItems(match)); }) ==
            explanation.matches.size())
            m_matches = explanation.matches;
    }

    [[nodiscard]] std::vector<Panel> makePanels() const
    {
        std::vector panels{makePartsPanel(), makeFlowPanel()};
        if (m_pictures.areImages()) {
            panels.push_back(makeMatchedImagesPanel());
            if (m_pictures.arePixels())
                panels.append_range(std::array{makePathPanel(), makePixelCostPanel()});
            return panels;
        }
        const std::optional<TableValues> values = TableValues::load(m_result, m_pair);
        const std::optional<DistinctiveWords>& words = m_explanation.words;
        panels.push_back(words ? makeWordPanel(m_result, m_pair, *words) : makeMatchedRowsPanel(values));
        if (!m_explanation.columns.empty())
            panels.push_back(makeColumnsPanel());
        if (values)
            panels.append_range(makeHistogramPanels(*values));
        if (words)
            panels.push_back(makeMatchedTextsPanel(values));
        return panels;
    }

private:
    [[nodiscard]] Selection getItems(const Explanation::Match& match) const
    {
        return {{m_pair.first, m_a.labels()[match.first], match.first},
                {m_pair.second, m_b.labels()[match.second], match.second}};
    }

    [[nodiscard]] Panel makePartsPanel() const
    {
        constexpr std::size_t maxBars = 12;
        const auto bar = [](std::string name, double cost, double features, Selection items) {
            return Bars::Bar{std::move(name), cost, shortNumber(cost), std::move(items), missing, missing, features};
        };
        const Vector masses = m_explanation.flow.colwise().sum();
        Vector features = Vector::Zero(m_b.classCount());
        for (const Explanation::Match& match : m_explanation.matches)
            features[m_b.labels()[match.second]] += match.mass * match.featureCost;
        Bars bars{"Mean cost"};
        for (Index label = 0; label < m_b.classCount(); ++label)
            bars.bars.push_back(bar(m_b.info().classNames[label],
                                    m_explanation.flowCost.col(label).sum() / masses[label],
                                    features[label] / masses[label], {{m_pair.second, label}}));
        std::ranges::stable_sort(bars.bars, std::greater(), &Bars::Bar::value);
        bars.bars.resize(std::min(bars.bars.size(), maxBars));
        bars.bars.insert(bars.bars.begin(), bar("all", m_explanation.featurePart + m_explanation.labelPart,
                                                m_explanation.featurePart, {}));
        return {"Cost of reaching " + m_names.formatTitle({m_pair.second}) +
                    formatTruncation(maxBars, m_b.classCount()),
                "solid: features; faint: labels", std::move(bars), 0.85};
    }

    [[nodiscard]] Panel makeFlowPanel() const
    {
        const Matrix percentages =
            100 * (m_explanation.flow.array().colwise() / m_explanation.flow.rowwise().sum().array());
        Heatmap heatmap{"Fraction of the row (%)", percentages,
                        classSide(m_result, {static_cast<std::int32_t>(m_pair.first)}),
                        classSide(m_result, {static_cast<std::int32_t>(m_pair.second)})};
        heatmap.colourIn();
        heatmap.decimals = 0;
        return {"Class-to-class flow", "where each class's samples go", std::move(heatmap), 1.12};
    }

    [[nodiscard]] bool isFiltered() const { return m_matches.size() < m_explanation.matches.size(); }

    [[nodiscard]] const char* describeMatchOrder() const
    {
        return isFiltered() ? "of the selection, from lowest to highest cost" : "from lowest to highest cost";
    }

    /// `values` is empty if the features are not a table's columns.
    [[nodiscard]] Panel makeMatchedRowsPanel(const std::optional<TableValues>& values) const
    {
        const auto describeRow = [](const Task& task, Index row) {
            const TaskInfo& info = task.info();
            return fmt::format("row {}{}", info.sourceRows[row],
                               task.classCount() > 1 ? " (" + info.classNames[task.labels()[row]] + ")" : "");
        };
        Bars bars{"Cost"};
        for (const Explanation::Match& match : spreadMatches(m_matches, 5)) {
            const std::string rows = describeRow(m_a, match.first) + " → " + describeRow(m_b, match.second);
            bars.bars.push_back({values ? values->describeDifference(match.first, match.second, 2) + ", " + rows : rows,
                                 match.cost(), shortNumber(match.cost(), 3), getItems(match), missing, missing,
                                 match.featureCost});
        }
        return {"Matched samples", describeMatchOrder(), std::move(bars), 1.35};
    }

    /// A row for each task, with the class as each image's caption.
    [[nodiscard]] Gallery makeMatchGallery(const Matches& matches) const
    {
        Gallery gallery{{{m_a.info().name}, {m_b.info().name}}};
        for (std::size_t side = 0; side < 2; ++side) {
            Selection samples;
            for (const Explanation::Match& match : matches)
                samples.push_back(getItems(match)[side]);
            gallery.rows[side].tiles = m_pictures.makeTiles(samples);
            for (std::size_t index = 0; index < matches.size(); ++index) {
                Gallery::Tile& tile = gallery.rows[side].tiles[index];
                if (!tile.text)
                    tile.caption = m_result.tasks[samples[index].task].classNames[samples[index].label.value()];
                tile.description += fmt::format("\nFeatures: {}\nLabels: {}", shortNumber(matches[index].featureCost),
                                                shortNumber(matches[index].labelCost));
                tile.items = getItems(matches[index]);
            }
        }
        return gallery;
    }

    [[nodiscard]] Panel makeMatchedImagesPanel() const
    {
        const Matches matches = spreadMatches(m_matches, 7);
        Gallery gallery = makeMatchGallery(matches);
        for (std::size_t index = 0; index < matches.size(); ++index)
            gallery.rows[1].tiles[index].caption += '\n' + shortNumber(matches[index].cost(), 3);
        // Without the panels of pixels, it has a row of the figure to itself.
        return {"Matched samples", describeMatchOrder(), std::move(gallery), m_pictures.arePixels() ? 1.35 : 2.6};
    }

    [[nodiscard]] Panel makeMatchedTextsPanel(const std::optional<TableValues>& values) const
    {
        const Matches matches = spreadMatches(m_matches, 5);
        Gallery gallery = makeMatchGallery(matches);
        for (std::size_t index = 0; index < matches.size(); ++index) {
            const Explanation::Match& match = matches[index];
            std::string& caption = gallery.rows[1].tiles[index].caption;
            caption += "\ncost " + shortNumber(match.cost(), 3);
            if (values)
                caption += '\n' + values->describeDifference(match.first, match.second, 2);
        }
        return {"Matched samples", describeMatchOrder(), std::move(gallery), 3.2};
    }

    /// The feature cost by pixel, summed over the channels.
    [[nodiscard]] Panel makePixelCostPanel() const
    {
        const ImageShape shape = m_result.inputs.space->finalImage()
                                     .or_else([&] { return shapeAsPicture(*m_result.inputs.datasets.front().dataset); })
                                     .value();
        const RowVector featureCosts = computeFeatureCosts(m_result, m_pair, m_matches);
        Matrix costs = Matrix::Zero(shape.height, shape.width);
        for (Index y = 0; y < shape.height; ++y) {
            for (Index x = 0; x < shape.width; ++x) {
                for (Index channel = 0; channel < shape.channels; ++channel)
                    costs(y, x) += featureCosts[shape.offset(y, x, channel)];
            }
        }
        // Every pixel stands for the pair of tasks.
        const auto makeAxis = [](char name, Index size, Index task) {
            HeatmapSide axis{Selection(size, {task}), std::vector<std::string>(size), {}};
            for (Index index = 0; index < size; ++index)
                axis.names.push_back(fmt::format("{} = {}", name, index));
            return axis;
        };
        Heatmap heatmap{"Part of OTDD²", std::move(costs), makeAxis('y', shape.height, m_pair.first),
                        makeAxis('x', shape.width, m_pair.second), ColourMap::Magma};
        heatmap.colourIn();
        return {"Feature cost by pixel", isFiltered() ? "over the selection's matches" : "over all matches",
                std::move(heatmap), 1.35};
    }

    /// Optimal transport moves each sample along the straight line to its match.
    [[nodiscard]] Panel makePathPanel() const
    {
        constexpr int steps = 8;
        Gallery gallery;
        for (const Explanation::Match& match : spreadMatches(m_matches, 4)) {
            Gallery::Row& row = gallery.rows.emplace_back();
            for (int step = 0; step <= steps; ++step) {
                const double fraction = static_cast<double>(step) / steps;
                row.tiles.push_back({m_pictures.of((1 - fraction) * m_a.features()->values(match.first, 1) +
                                                   fraction * m_b.features()->values(match.second, 1)),
                                     {},
                                     fmt::format("{:.0f}% of the way", 100 * fraction),
                                     getItems(match)});
            }
        }
        return {"Along the path", fmt::format("from {} to {}", m_a.info().name, m_b.info().name), std::move(gallery),
                1.97};
    }

    [[nodiscard]] Panel makeColumnsPanel() const
    {
        constexpr std::size_t maxBarCount = 12;
        Bars bars{"Part of OTDD²"};
        for (const auto& [name, cost, marginalCost] : m_explanation.columns) {
            if (bars.bars.size() < maxBarCount)
                bars.bars.push_back({name, cost, shortNumber(cost), {}, missing, missing, marginalCost});
        }
        return {"Feature cost by column" + formatTruncation(maxBarCount, std::ssize(m_explanation.columns)),
                "solid: due to its own distribution", std::move(bars), 1.32};
    }

    /// For the columns whose own distributions differ most. A vector or a text has no histogram.
    [[nodiscard]] std::vector<Panel> makeHistogramPanels(const TableValues& values) const
    {
        std::vector<Explanation::ColumnCost> costs = m_explanation.columns;
        std::ranges::stable_sort(costs, std::greater(), &Explanation::ColumnCost::marginalCost);
        const std::vector<Column>& columns = values.getColumns();
        std::vector<Panel> panels;
        for (const Explanation::ColumnCost& cost : costs) {
            if (std::ssize(panels) == m_explanation.options.histogramCount)
                break;
            const auto column = std::ranges::find(columns, cost.name, &Column::name);
            if (column != columns.end() && column->vectorName.empty() && !column->isText)
                panels.push_back(makeHistogramPanel(m_result, m_pair, values, column - columns.begin()));
        }
        return panels;
    }

    const Result& m_result;
    TaskPair m_pair;
    const Explanation& m_explanation;
    const Task& m_a;
    const Task& m_b;
    Pictures m_pictures;
    CompactNames m_names;
    /// Those of the selection, if it has any.
    Matches m_matches;
};

/// The largest flows first; those with under 1% of both the mass and the cost are only in the matches.
ResultTable makeFlowTable(const Task& a, const Task& b, const Explanation& explanation)
{
    ResultTable table{"flow",
                      {{"from", a.info().name}, {"to", b.info().name}, {"mass", "Mass"}, {"cost", "Part of OTDD²"}}};
    const double minMass = std::min(0.01, explanation.flow.maxCoeff() / 4);
    const double maxOmittedCost = std::min(0.01 * explanation.flowCost.sum(), 0.9 * explanation.flowCost.maxCoeff());
    for (Index from = 0; from < a.classCount(); ++from) {
        for (Index to = 0; to < b.classCount(); ++to) {
            if (explanation.flow(from, to) >= minMass || explanation.flowCost(from, to) > maxOmittedCost)
                table.rows.push_back({a.info().classNames[from], b.info().classNames[to], explanation.flow(from, to),
                                      explanation.flowCost(from, to)});
        }
    }
    std::ranges::stable_sort(table.rows, std::greater(),
                             [](const std::vector<Datum>& row) { return std::get<double>(row[2]); });
    return table;
}

ResultTable makeMatchTable(const Task& a, const Task& b, const Explanation& explanation)
{
    ResultTable table{"matches",
                      {{"first_row", "Row"},
                       {"first_class", "Class"},
                       {"second_row", "Matched row"},
                       {"second_class", "Its class"},
                       {"mass", "Mass"},
                       {"feature_cost", "Feature cost"},
                       {"label_cost", "Label cost"}},
                      {},
                      true};
    for (const Explanation::Match& match : explanation.matches)
        table.rows.push_back({Index{a.info().sourceRows[match.first]}, a.info().classNames[a.labels()[match.first]],
                              Index{b.info().sourceRows[match.second]}, b.info().classNames[b.labels()[match.second]],
                              match.mass, match.featureCost, match.labelCost});
    return table;
}

void appendMatchedTexts(ResultTable& table, const Result& result, TaskPair pair, const Matches& matches, Index maxWidth)
{
    table.headings.push_back({"first_text", result.tasks[pair.first].name});
    table.headings.push_back({"second_text", result.tasks[pair.second].name});
    for (std::size_t index = 0; index < matches.size(); ++index) {
        table.rows[index].emplace_back(
            makeExcerpt(getOriginalText(result, pair.first, matches[index].first), maxWidth));
        table.rows[index].emplace_back(
            makeExcerpt(getOriginalText(result, pair.second, matches[index].second), maxWidth));
    }
}

ResultTable makeExampleTable(const Result& result, const Explanation& explanation)
{
    constexpr Index printedTextWidth = 54;
    const Matches matches = spreadMatches(explanation.matches, 5);
    ResultTable table{"examples", {{"cost", "Cost"}}};
    for (const Explanation::Match& match : matches)
        table.rows.emplace_back(1, match.cost());
    appendMatchedTexts(table, result, explanation.pair, matches, printedTextWidth);
    return table;
}

std::string summariseExplanation(const Result& result, const Explanation& explanation)
{
    const double total = explanation.featurePart + explanation.labelPart;
    if (total == 0)
        return "They hold the same samples in the same classes, so OTDD is 0.";
    Index from = 0;
    Index to = 0;
    const double maxFlowCost = explanation.flowCost.maxCoeff(&from, &to);
    const double massPercent = 100 * explanation.flow(from, to);
    std::string text =
        explanation.flow.size() == 1 && explanation.labelPart == 0
            ? fmt::format("OTDD² is {}, all from moving the features.", shortNumber(total))
            : fmt::format(
                  "OTDD² is {}: {:.0f}% from moving the features and {:.0f}% from the classes being unlike. "
                  "The flow that costs most in all is {} to {}, with {:.0f}% of the cost for {}% of the samples.",
                  shortNumber(total), 100 * explanation.featurePart / total, 100 * explanation.labelPart / total,
                  formatName(result, {explanation.pair.first, from}), formatName(result, {explanation.pair.second, to}),
                  100 * maxFlowCost / total,
                  massPercent < 1 ? shortNumber(massPercent, 1) : fmt::format("{:.0f}", massPercent));
    if (explanation.columns.size() > 1 && explanation.featurePart > 0) {
        const Explanation::ColumnCost& column =
            *std::ranges::max_element(explanation.columns, {}, &Explanation::ColumnCost::marginalCost);
        text += fmt::format(" The column whose own distribution differs most is {}, with {:.0f}% of the feature part.",
                            column.name, 100 * column.cost / explanation.featurePart);
    }
    if (explanation.words)
        text += ' ' + summariseWords(result, explanation.pair, *explanation.words);
    return text;
}

ViewParameters followExplained(const Result& result, const Selection& selection)
{
    // A click on a matched sample must not replace the samples around it.
    if (std::ranges::any_of(selection, [](const Item& item) { return item.row.has_value(); }))
        return {};
    ViewParameters choices = pairChoices(result, selection, "first", "second");
    if (!choices.empty())
        choices["pair"] = "chosen";
    choices["selection"] = selectionText(result, selection);
    return choices;
}

} // namespace

Report makeReport(const Result& result, const Explanation& explanation)
{
    const Task& a = *result.inputs.tasks[explanation.pair.first];
    const Task& b = *result.inputs.tasks[explanation.pair.second];
    ResultTable columns{.key = "columns",
                        .headings = {{"column", "Column"},
                                     {"cost", "Part of OTDD²"},
                                     {"fraction", "Fraction of the feature part"},
                                     {"marginal_cost", "From its own distribution"}},
                        .maxPrintedRows = 15};
    for (const auto& [name, cost, marginalCost] : explanation.columns)
        columns.rows.push_back({name, cost, cost / explanation.featurePart, marginalCost});
    ResultTable matches = makeMatchTable(a, b, explanation);
    if (explanation.words)
        appendMatchedTexts(matches, result, explanation.pair, explanation.matches, maxExportedTextWidth);
    Report report{summariseExplanation(result, explanation),
                  {{"first", a.info().name},
                   {"second", b.info().name},
                   {"otdd_squared", explanation.featurePart + explanation.labelPart},
                   {"feature_part", explanation.featurePart},
                   {"label_part", explanation.labelPart}},
                  {makeFlowTable(a, b, explanation), std::move(matches), std::move(columns)}};
    if (explanation.words) {
        report.tables.push_back(makeWordTable(result, explanation.pair, *explanation.words));
        report.tables.push_back(makeExampleTable(result, explanation));
    }
    appendWteError(report, result, explanation.pair, explanation.wteError);
    return report;
}

Figure makeFigure(const Result& result, const Explanation& explanation)
{
    return {"explain", ExplanationPanels(result, explanation).makePanels(), hasOriginalImages(result) ? 2 : 3};
}

OptionTable<ExplainOptions> makePairOptionTable()
{
    using Binder = OptionBinder<ExplainOptions>;
    return {
        Binder::bindChoice(
            {.name = "pair",
             .title = "Pair",
             .help = "Which two tasks to explain: the chosen or selected ones, or the closest or the farthest pair.",
             .isMain = true},
            {"chosen", "closest", "farthest"}, &ExplainOptions::pair),
        Binder::bindText({"first", "From", "The first task of the pair; by default the first input.", OptionType::Task},
                         &ExplainOptions::first),
        Binder::bindText(
            {"second", "To", "The second task of the pair; by default the second input.", OptionType::Task},
            &ExplainOptions::second),
    };
}

QueryInfo defineExplainQuery()
{
    using Binder = OptionBinder<ExplainOptions>;
    QueryInfo info{{"explain", "Why Are These Two Apart?",
                    "Splits a pair's exact OTDD into features and labels, columns, classes and matched samples. With "
                    "the method both, it also splits WTE's error."}};
    info.follow = followExplained;
    info.followsItself = info.usesCache = true;
    OptionTable<ExplainOptions> table = makePairOptionTable();
    table.push_back(Binder::bindNumber(
        {"histograms", "Histograms", "For tables, the number of columns whose distributions are drawn."}, 0, 20,
        &ExplainOptions::histogramCount));
    table.push_back(Binder::bindText({"selection", {}, {}, OptionType::Hidden}, &ExplainOptions::selection));
    return defineQuery(info, table, explainPair);
}

} // namespace taskscape
