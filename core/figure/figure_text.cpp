#include "core/figure/figure_text.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

/// A value that did not converge is left out, as it is from rankings.
double cellValue(const Heatmap& heatmap, Index row, Index column)
{
    return heatmap.cell(row, column) == Cell::NotConverged ? missing : heatmap.values(row, column);
}

ResultTable matrixTable(const Heatmap& heatmap)
{
    ResultTable table{"matrix", {{{}, heatmap.quantity}}};
    for (const std::string& name : heatmap.columns.names)
        table.headings.push_back({name, name});
    for (Index row = 0; row < heatmap.values.rows(); ++row) {
        std::vector<Datum>& line = table.rows.emplace_back(1, heatmap.rows.names[row]);
        for (Index column = 0; column < heatmap.values.cols(); ++column)
            line.emplace_back(cellValue(heatmap, row, column));
    }
    return table;
}

ResultTable cellsTable(const std::vector<const Heatmap*>& heatmaps)
{
    ResultTable table{"cells", {{{}, "row"}, {{}, "column"}}};
    std::map<std::pair<std::string_view, std::string_view>, std::size_t> lines;
    for (const Heatmap* heatmap : heatmaps) {
        for (Index row = 0; row < heatmap->values.rows(); ++row) {
            for (Index column = 0; column < heatmap->values.cols(); ++column) {
                const std::string& a = heatmap->rows.names[row];
                const std::string& b = heatmap->columns.names[column];
                const auto [line, isNew] = lines.try_emplace({a, b}, table.rows.size());
                if (isNew)
                    table.rows.emplace_back(std::vector<Datum>{a, b}).resize(2 + heatmaps.size(), missing);
                table.rows[line->second][table.headings.size()] = cellValue(*heatmap, row, column);
            }
        }
        table.headings.push_back({{}, heatmap->quantity});
    }
    return table;
}

ResultTable marksTable(const Figure& figure)
{
    ResultTable table{"marks",
                      {{{}, "panel"}, {{}, "name"}, {{}, "x quantity"}, {{}, "x"}, {{}, "y quantity"}, {{}, "y"}}};
    const std::string none;
    for (const Panel& panel : figure.panels) {
        if (const auto* scatter = std::get_if<Scatter>(&panel.content)) {
            for (const Mark& mark : scatter->marks)
                table.rows.push_back({panel.title, mark.name, scatter->xTitle, mark.x, scatter->yTitle, mark.y});
        } else if (const auto* bars = std::get_if<Bars>(&panel.content)) {
            for (const Bars::Bar& bar : bars->bars)
                table.rows.push_back({panel.title, bar.name, bars->quantity, bar.value, none, missing});
        } else if (const auto* gallery = std::get_if<Gallery>(&panel.content)) {
            for (const Gallery::Row& row : gallery->rows) {
                for (const Gallery::Tile& tile : row.tiles)
                    table.rows.push_back({panel.title, tile.description, none, missing, none, missing});
            }
        }
    }
    return table;
}

std::vector<const Heatmap*> makeHeatmaps(const Figure& figure)
{
    std::vector<const Heatmap*> heatmaps;
    for (const Panel& panel : figure.panels) {
        if (const auto* heatmap = std::get_if<Heatmap>(&panel.content))
            heatmaps.push_back(heatmap);
    }
    return heatmaps;
}

/// Its own tables if it has any; otherwise a matrix for each heatmap, or else a row for each mark.
std::vector<ResultTable> makeTables(const Figure& figure)
{
    std::vector<ResultTable> tables = figure.report.tables;
    if (tables.empty())
        std::ranges::transform(makeHeatmaps(figure), std::back_inserter(tables),
                               [](const Heatmap* heatmap) { return matrixTable(*heatmap); });
    return tables.empty() ? std::vector{marksTable(figure)} : tables;
}

} // namespace

Index countLargestPanelValues(const Figure& figure)
{
    Index count = 0;
    for (const Panel& panel : figure.panels) {
        if (const auto* heatmap = std::get_if<Heatmap>(&panel.content))
            count = std::max(count, heatmap->values.size());
        else if (const auto* scatter = std::get_if<Scatter>(&panel.content))
            count = std::max(count, std::ssize(scatter->marks));
        else if (const auto* bars = std::get_if<Bars>(&panel.content))
            count = std::max(count, std::ssize(bars->bars));
    }
    return count;
}

ResultTable selectionTable(const Result& result, const Selection& selection)
{
    ResultTable table{"selection", {{{}, "task"}, {{}, "class"}, {{}, "row"}}};
    const Highlight chosen(selection);
    for (Index task = 0; task < result.taskCount(); ++task) {
        const TaskInfo& info = result.tasks[task];
        for (Index label = 0, row = 0; label < info.classCount(); ++label) {
            for (const Index end = row + info.classCounts[label]; row < end; ++row) {
                if (chosen.has({{task, label, row}}))
                    table.rows.push_back({info.name, info.classNames[label], Index{info.sourceRows[row]}});
            }
        }
    }
    return table;
}

std::string figureCsv(const Figure& figure)
{
    const std::vector<const Heatmap*> heatmaps = makeHeatmaps(figure);
    if (figure.isAnswer && !figure.report.tables.empty())
        return formatCsv(figure.report.tables.front());
    return formatCsv(heatmaps.empty()       ? marksTable(figure)
                     : heatmaps.size() == 1 ? matrixTable(*heatmaps.front())
                                            : cellsTable(heatmaps));
}

std::string figureLatex(const Figure& figure)
{
    std::string text;
    for (const ResultTable& table : getPrintedTables(makeTables(figure)))
        text += formatLatex(table) + '\n';
    return text;
}

} // namespace taskscape
