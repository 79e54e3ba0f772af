#include "core/figure/figure_spec.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/figure/views.h"

#include <filesystem>

namespace taskscape {
namespace {

std::string getChoice(const std::vector<OptionInfo>& options, const ViewParameters& values, const std::string& name)
{
    const OptionInfo& option = findOption(options, name);
    return values.contains(name) ? option.choices[option.parseChoice(values.at(name))] : option.defaultValue;
}

/// From the edits "`axis`-min" and "`axis`-max".
AxisLimits parseLimits(const ViewParameters& edits, const std::string& axis)
{
    const auto parse = [&](const std::string& name) {
        return edits.contains(name) ? findOption(getPanelOptions(), name).parseValue<double>(edits.at(name)) : missing;
    };
    const AxisLimits limits{parse(axis + "-min"), parse(axis + "-max")};
    if (limits.min >= limits.max)
        throw InputError("{0}-min, {1}, must be below {0}-max, {2}.", axis, limits.min, limits.max);
    return limits;
}

void applyVisibility(const ViewParameters& edits, const std::string& name, Visibility& visibility)
{
    if (const std::string choice = getChoice(getPanelOptions(), edits, name); !choice.empty())
        visibility = choice == "shown" ? Visibility::Shown : Visibility::Hidden;
}

void applyColourLimits(Heatmap& heatmap, const AxisLimits& limits)
{
    const std::pair range(std::isnan(limits.min) ? heatmap.low : limits.min,
                          std::isnan(limits.max) ? heatmap.high : limits.max);
    if (range.first >= range.second)
        throw InputError("The colour minimum, {}, must be below the colour maximum, {}.", shortNumber(range.first),
                         shortNumber(range.second));
    heatmap.colourIn(range);
}

void applyHeatmapEdits(Heatmap& heatmap, const ViewParameters& edits)
{
    applyVisibility(edits, "cell-values", heatmap.cellValues);
    const std::string map = getChoice(getPanelOptions(), edits, "colour-map");
    if (!map.empty() && heatmap.map != ColourMap::Diverging)
        heatmap.map = findColourMap(map);
    if (edits.contains("diagonal")) {
        const Indices wasMasked = heatmap.maskedColumns;
        applyVisibility(edits, "diagonal", heatmap.diagonal);
        heatmap.maskDiagonal();
        if (heatmap.maskedColumns != wasMasked && heatmap.map != ColourMap::Diverging) {
            // A scale that is shared with another panel may only grow.
            const auto [minimum, maximum] = heatmap.computeValueRange();
            heatmap.low = heatmap.sharesColourBar ? std::min(heatmap.low, minimum) : minimum;
            heatmap.high = heatmap.sharesColourBar ? std::max(heatmap.high, maximum) : maximum;
        }
    }
    if (!map.empty() || edits.contains("diagonal"))
        heatmap.colourIn(std::pair(heatmap.low, heatmap.high));
    if (const AxisLimits limits = parseLimits(edits, "colour"); limits.isSet())
        applyColourLimits(heatmap, limits);
}

Panel applyEdits(Panel panel, const ViewParameters& edits)
{
    const auto replaceText = [&](const char* key, std::string& text) {
        text = edits.contains(key) ? edits.at(key) : text;
    };
    replaceText("title", panel.title);
    replaceText("subtitle", panel.subtitle);
    if (edits.contains("relative-width"))
        panel.aspect *= findOption(getPanelOptions(), "relative-width").parseValue<double>(edits.at("relative-width"));
    if (auto* scatter = std::get_if<Scatter>(&panel.content)) {
        replaceText("x-title", scatter->xTitle);
        replaceText("y-title", scatter->yTitle);
        applyVisibility(edits, "point-labels", scatter->pointLabels);
        for (auto [axis, limits] : {std::pair("x", &scatter->xLimits), std::pair("y", &scatter->yLimits)}) {
            if (const AxisLimits edited = parseLimits(edits, axis); edited.isSet())
                *limits = edited;
        }
    } else if (auto* heatmap = std::get_if<Heatmap>(&panel.content)) {
        replaceText("y-title", heatmap->quantity);
        applyHeatmapEdits(*heatmap, edits);
    } else if (auto* bars = std::get_if<Bars>(&panel.content)) {
        replaceText("x-title", bars->quantity);
        if (const AxisLimits edited = parseLimits(edits, "x"); edited.isSet())
            bars->limits = edited;
    }
    return panel;
}

/// Signed and unsigned heatmaps get a scale each. A colour limit of any one panel, in `limits`, applies to its scale.
void shareColourBars(std::vector<Panel>& panels, const std::vector<AxisLimits>& limits)
{
    for (const bool isDiverging : {false, true}) {
        std::vector<Heatmap*> heatmaps;
        AxisLimits shared;
        for (std::size_t index = 0; index < panels.size(); ++index) {
            auto* heatmap = std::get_if<Heatmap>(&panels[index].content);
            if (heatmap && (heatmap->map == ColourMap::Diverging) == isDiverging) {
                heatmaps.push_back(heatmap);
                shared = {std::fmin(shared.min, limits[index].min), std::fmax(shared.max, limits[index].max)};
            }
        }
        shareColourScale(heatmaps);
        for (std::size_t index = 0; shared.isSet() && index < heatmaps.size(); ++index)
            applyColourLimits(*heatmaps[index], shared);
    }
}

} // namespace

const std::vector<OptionInfo>& getPanelOptions()
{
    using enum OptionType;
    static const std::vector<OptionInfo> options{
        {"panel", {}, {}, Hidden},
        {"title", "Title", "Leave it empty for no title."},
        {"subtitle", "Subtitle", "Leave it empty for no subtitle."},
        {"x-title", "X axis title", "The title of the horizontal axis."},
        {"y-title", "Y axis title", "The title of the vertical axis, or of a heatmap's colour bar."},
        {"x-min", "X minimum", "The left end of the horizontal axis.", Number},
        {"x-max", "X maximum", "The right end of the horizontal axis.", Number},
        {"y-min", "Y minimum", "The lower end of the vertical axis.", Number},
        {"y-max", "Y maximum", "The upper end of the vertical axis.", Number},
        {"point-labels",
         "Point labels",
         "Auto labels the points unless there are too many.",
         Choice,
         {"shown", "hidden"}},
        {"diagonal",
         "Diagonal",
         "Auto masks a diagonal of zeros, and leaves it out of the colour range.",
         Choice,
         {"masked", "shown"}},
        {"cell-values",
         "Cell values",
         "Auto writes them where they are legible. Shown allows a smaller font.",
         Choice,
         {"shown", "hidden"}},
        {"colour-map",
         "Colour map",
         "A heatmap of signed values keeps its diverging map.",
         Choice,
         {"viridis", "cividis", "magma", "grey"}},
        {"colour-min", "Colour minimum", "The value that gets the first colour.", Number},
        {"colour-max", "Colour maximum", "The value that gets the last colour.", Number},
        {"relative-width",
         "Relative width",
         "Multiplies the panel's default width, by 0.25 to 4.",
         Number,
         {},
         false,
         "1",
         0.25,
         4}};
    return options;
}

ViewParameters listPanelEdits(const Panel& panel)
{
    ViewParameters edits{{"title", panel.title}, {"subtitle", panel.subtitle}, {"relative-width", ""}};
    const auto addNames = [&](std::initializer_list<const char*> names) {
        for (const char* name : names)
            edits.emplace(name, "");
    };
    if (const auto* scatter = std::get_if<Scatter>(&panel.content)) {
        edits.insert({{"x-title", scatter->xTitle}, {"y-title", scatter->yTitle}});
        addNames({"x-min", "x-max", "y-min", "y-max", "point-labels"});
    } else if (const auto* heatmap = std::get_if<Heatmap>(&panel.content)) {
        edits.emplace("y-title", heatmap->quantity);
        addNames({"diagonal", "cell-values", "colour-map", "colour-min", "colour-max"});
    } else if (const auto* bars = std::get_if<Bars>(&panel.content)) {
        edits.emplace("x-title", bars->quantity);
        addNames({"x-min", "x-max"});
    }
    return edits;
}

void checkPanelEdits(const ViewParameters& edits)
{
    for (const auto& [name, value] : edits) {
        if (const OptionInfo& option = findOption(getPanelOptions(), name); option.type == OptionType::Choice)
            std::ignore = option.parseChoice(value);
        else if (option.type == OptionType::Number)
            std::ignore = option.parseValue<double>(value);
    }
    for (const char* axis : {"x", "y", "colour"})
        std::ignore = parseLimits(edits, axis);
}

std::string FigureSpec::getName() const
{
    return std::filesystem::path(file).stem().string();
}

std::string FigureSpec::getFormat() const
{
    return lowerCase(trimmed(std::filesystem::path(file).extension().string(), "."));
}

Figure composeFigure(const FigureSpec& spec, const std::function<FigurePtr(const ViewSpec&)>& build)
{
    std::map<std::pair<std::string, ViewParameters>, FigurePtr> built;
    std::vector<Panel> panels;
    std::vector<AxisLimits> colourLimits;
    for (const ViewSpec& view : spec.views) {
        FigurePtr& own = built[{view.view, view.choices}];
        own = own ? own : build(view);
        const auto only = view.edits.find("panel");
        for (std::size_t k = 0; k < own->panels.size(); ++k) {
            if ((only == view.edits.end() || only->second == std::to_string(k)) &&
                !std::holds_alternative<Notice>(own->panels[k].content)) {
                panels.push_back(applyEdits(own->panels[k], view.edits));
                colourLimits.push_back(parseLimits(view.edits, "colour"));
            }
        }
    }
    const std::string colourBar = getChoice(getPageOptions(), spec.page, "colour-bar");
    if (colourBar == "shared")
        shareColourBars(panels, colourLimits);
    for (Panel& panel : panels) {
        panel.keepsNamePrefix = getChoice(getPageOptions(), spec.page, "name-prefix") == "shown";
        panel.showsNotes = getChoice(getPageOptions(), spec.page, "notes") == "shown";
        if (auto* heatmap = std::get_if<Heatmap>(&panel.content); heatmap && colourBar == "separate")
            heatmap->sharesColourBar = false;
    }
    Figure figure;
    if (!built.empty()) {
        // The words and tables of one view do not speak for several.
        const Figure& first = *built.begin()->second;
        figure = built.size() == 1 ? Figure{{}, {}, first.columns, first.report, first.provenance, first.isAnswer}
                                   : Figure{.name = {}, .panels = {}, .provenance = first.provenance};
    }
    figure.name = spec.getName();
    figure.panels = std::move(panels);
    if (spec.page.contains("columns"))
        figure.columns = parseNumber<Index>(spec.page.at("columns")).value_or(0);
    for (std::size_t k = 0;
         spec.page.contains("letters") && spec.page.at("letters") == "yes" && k < figure.panels.size(); ++k)
        figure.panels[k].title = fmt::format("({}) {}", static_cast<char>('a' + k % 26), figure.panels[k].title);
    return figure;
}

} // namespace taskscape
