#include "app/python/figure_data.h"

#include "core/figure/excerpt.h"
#include "core/figure/name_prefix.h"

namespace taskscape {
namespace {

using py::literals::operator""_a;

template <typename T>
py::tuple packArray(const T* values, Index rowCount, Index columnCount)
{
    return py::make_tuple(rowCount, columnCount,
                          py::bytes(reinterpret_cast<const char*>(values), sizeof(T) * rowCount * columnCount));
}

py::tuple packPicture(const Picture& picture)
{
    return packArray(picture.pixels.data(), picture.height, picture.width);
}

py::object packLine(const std::optional<LineFit>& line)
{
    return line ? py::object(py::make_tuple(line->intercept, line->slope)) : py::none();
}

py::dict convertAxis(const HeatmapSide& axis)
{
    return py::dict("names"_a = getTexts(axis.shortNames), "bands"_a = toList(axis.bands, [](const auto& band) {
                                                               return py::make_tuple(band.first, band.count,
                                                                                     getText(band.name));
                                                           }));
}

py::dict convertContent(const Notice& notice)
{
    return py::dict("kind"_a = "notice", "text"_a = getText(notice.text));
}

py::dict convertContent(const Heatmap& heatmap)
{
    // Beyond this, a cell is too small for its text.
    constexpr Index maxAnnotatedSize = 16;
    constexpr Index levelCount = 256;
    const Matrix& values = heatmap.values;
    std::vector<std::string> texts;
    for (Index k = 0; std::max(values.rows(), values.cols()) <= maxAnnotatedSize && k < values.size(); ++k)
        texts.push_back(heatmap.cellText(k / values.cols(), k % values.cols(), 3));
    std::vector<Colour> levels(levelCount);
    for (Index level = 0; level < levelCount; ++level)
        levels[level] = colourAt(heatmap.map, static_cast<double>(level) / (levelCount - 1));
    return py::dict("kind"_a = "heatmap", "quantity"_a = getText(heatmap.quantity),
                    "values"_a = packArray(values.data(), values.rows(), values.cols()), "texts"_a = getTexts(texts),
                    "rows"_a = convertAxis(heatmap.rows), "columns"_a = convertAxis(heatmap.columns),
                    "levels"_a = packArray(levels.data(), 1, levelCount), "missing_colour"_a = missingColour,
                    "low"_a = heatmap.low, "high"_a = heatmap.high, "is_clamped_below"_a = heatmap.isClampedBelow,
                    "is_clamped_above"_a = heatmap.isClampedAbove,
                    "masked_columns"_a = toList(heatmap.maskedColumns, std::identity()));
}

py::dict convertContent(const Scatter& scatter)
{
    const auto convertMark = [](const Mark& mark) {
        return py::dict("x"_a = mark.x, "y"_a = mark.y, "name"_a = getText(mark.shortName), "series"_a = mark.style(),
                        "colour"_a = taskColour(mark.style()), "size"_a = mark.size, "error"_a = mark.error,
                        "picture"_a = packPicture(mark.picture));
    };
    py::list legend;
    for (Index series = 0; series < std::ssize(scatter.legend); ++series)
        legend.append(py::make_tuple(getText(scatter.legend[series]), taskColour(series)));
    return py::dict(
        "kind"_a = "scatter", "x_title"_a = getText(scatter.xTitle), "y_title"_a = getText(scatter.yTitle),
        "marks"_a = toList(scatter.marks, convertMark), "is_map"_a = scatter.isMap, "fit"_a = packLine(scatter.fit),
        "guide"_a = packLine(scatter.guide), "legend"_a = legend,
        "links"_a =
            toList(scatter.links, [](const auto& link) { return py::make_tuple(link.from, link.to, link.isStrong); }),
        "band"_a = packArray(scatter.band.data(), scatter.band.rows(), scatter.band.cols()),
        "rings"_a = toList(scatter.rings, std::identity()), "shows_origin"_a = scatter.showsOrigin,
        "x_names"_a = getTexts(scatter.xNames));
}

py::dict convertContent(const Bars& bars)
{
    const auto convertBar = [](const Bars::Bar& bar) {
        return py::dict("name"_a = getText(bar.name), "value"_a = bar.value, "text"_a = getText(bar.text),
                        "low"_a = bar.low, "high"_a = bar.high, "pale_from"_a = bar.paleFrom,
                        "colour"_a =
                            bar.items.empty() ? py::object(py::none()) : py::int_(taskColour(bar.items.front().task)));
    };
    return py::dict("kind"_a = "bars", "quantity"_a = getText(bars.quantity), "bars"_a = toList(bars.bars, convertBar),
                    "threshold"_a = bars.threshold);
}

py::dict convertContent(const Gallery& gallery)
{
    const auto convertTile = [](const Gallery::Tile& tile) {
        const std::string excerpt = tile.text ? '\n' + makeWrappedExcerpt(*tile.text, 19, 6) : "";
        return py::make_tuple(packPicture(tile.picture), getText(tile.caption + excerpt));
    };
    const auto convertRow = [&](const Gallery::Row& row) {
        return py::make_tuple(getText(row.title), toList(row.tiles, convertTile));
    };
    return py::dict("kind"_a = "gallery", "rows"_a = toList(gallery.rows, convertRow), "wraps"_a = gallery.wraps);
}

/// Drops the prefix that each list of names shares, and states it in the subtitle.
void dropNamePrefixes(Panel& panel)
{
    std::array<std::vector<std::string*>, 2> lists;
    const auto append = [](std::vector<std::string*>& list, auto& entries, auto getName) {
        for (auto& entry : entries)
            list.push_back(&std::invoke(getName, entry));
    };
    if (auto* heatmap = std::get_if<Heatmap>(&panel.content)) {
        for (HeatmapSide* side : {&heatmap->rows, &heatmap->columns}) {
            append(lists[0], side->shortNames, std::identity());
            append(lists[1], side->bands, &HeatmapSide::Band::name);
        }
    } else if (auto* scatter = std::get_if<Scatter>(&panel.content)) {
        append(lists[0], scatter->marks, &Mark::shortName);
        append(lists[1], scatter->legend, std::identity());
    } else if (auto* bars = std::get_if<Bars>(&panel.content)) {
        append(lists[0], bars->bars, &Bars::Bar::name);
    }
    for (const std::vector<std::string*>& list : lists) {
        std::vector<std::string> names(list.size());
        std::ranges::transform(list, names.begin(), [](const std::string* name) { return *name; });
        const NamePrefix prefix = findSharedPrefix(names);
        for (std::string* name : list)
            *name = prefix.shorten(*name);
        if (!prefix.text.empty())
            panel.subtitle += (panel.subtitle.empty() ? "" : ". ") + prefix.describe();
    }
}

py::dict convertPanel(Panel panel)
{
    dropNamePrefixes(panel);
    py::dict converted = std::visit([](const auto& content) { return convertContent(content); }, panel.content);
    converted["title"] = getText(panel.title);
    converted["subtitle"] = getText(panel.subtitle);
    converted["aspect"] = panel.aspect;
    return converted;
}

} // namespace

py::dict toPython(const Figure& figure)
{
    return py::dict("panels"_a = toList(figure.panels, convertPanel), "column_count"_a = figure.panelsInRow());
}

} // namespace taskscape
