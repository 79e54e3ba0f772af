#include "core/figure/page.h"

#include "core/base/errors.h"
#include "core/base/text.h"

namespace taskscape {

const std::vector<Venue>& venues()
{
    static const std::vector<Venue> all{
        {"neurips", "NeurIPS, 5.5 in", {139.7, 0, 8, "Times New Roman"}},
        {"icml", "ICML, one column", {82.55, 0, 8, "Times New Roman"}},
        {"icml-wide", "ICML, two columns", {171.45, 0, 8, "Times New Roman"}},
        {"nature", "Nature, one column", {89, 0, 7}},
        {"nature-wide", "Nature, two columns", {183, 0, 7}},
        {"elsevier", "Elsevier, one column", {90, 0, 7}},
        {"elsevier-middle", "Elsevier, 1.5 columns", {140, 0, 7}},
        {"elsevier-wide", "Elsevier, two columns", {190, 0, 7}},
    };
    return all;
}

const std::vector<OptionInfo>& getPageOptions()
{
    using enum OptionType;
    static const std::vector<OptionInfo> options = [] {
        std::vector<std::string> keys(venues().size());
        std::ranges::transform(venues(), keys.begin(), &Venue::key);
        return std::vector<OptionInfo>{
            {"venue", "Venue", "Sets the width, the font and the font size.", Choice, keys},
            {"width", "Width (mm)", "From 20 to 600. Overrides the venue's width.", Number},
            {"height", "Height (mm)", "From 20 to 600. By default, the height that the panels need.", Number},
            {"font", "Font", "The font family."},
            {"points", "Font size (pt)", "From 4 to 24. Markers and margins scale with it.", Number},
            {"columns", "Grid columns", "The number of panels in a row.", Integer, {}, false, {}, 1, 12},
            {"letters",
             "Panel letters",
             "Starts the titles with (a), (b) and so on.",
             Choice,
             {"yes", "no"},
             false,
             "no"},
            {"colour-bar",
             "Colour bar",
             "Whether the heatmaps have one colour scale and one colour bar.",
             Choice,
             {"shared", "separate"}},
            {"name-prefix",
             "Shared name prefix",
             "Whether names are drawn with the prefix that they share.",
             Choice,
             {"hidden", "shown"},
             false,
             "hidden"},
            {"notes",
             "Omission notes",
             "The footnotes that list what did not fit in a panel.",
             Choice,
             {"shown", "hidden"},
             false,
             "shown"}};
    }();
    return options;
}

Page parsePage(const ViewParameters& choices)
{
    Page page;
    if (const auto chosen = choices.find("venue"); chosen != choices.end()) {
        const auto venue = std::ranges::find(venues(), lowerCase(chosen->second), &Venue::key);
        std::vector<std::string> keys(venues().size());
        std::ranges::transform(venues(), keys.begin(), &Venue::key);
        if (venue == venues().end())
            throw InputError("There is no venue \"{}\". Use one of {}.", chosen->second, listed(keys));
        page = venue->page;
    }
    for (const auto& entry : choices) {
        const auto number = [&](double least, double most) {
            const double value = parseNumber<double>(entry.second).value_or(missing);
            return value >= least && value <= most
                       ? value
                       : throw InputError("A figure's {} cannot be \"{}\". Give a number from {} to {}.", entry.first,
                                          entry.second, least, most);
        };
        if (entry.first == "width" || entry.first == "height")
            (entry.first == "width" ? page.width : page.height) = number(20, 600);
        else if (entry.first == "points")
            page.points = number(4, 24);
        else if (entry.first == "font" && entry.second.find_first_of("\"'<>&\\;{}\n") != std::string::npos)
            throw InputError("\"{}\" is not the name of a font.", entry.second);
        else if (entry.first == "font")
            page.font = entry.second;
        else if (entry.first == "columns")
            number(1, 12);
        else if (entry.first == "colour-bar" || entry.first == "name-prefix" || entry.first == "notes")
            std::ignore = findOption(getPageOptions(), entry.first).parseChoice(entry.second);
        else if (entry.first != "venue" && entry.first != "letters")
            throw InputError(
                "A figure has no setting \"{}\". Use venue, width, height, points, font, columns, letters, "
                "colour-bar, name-prefix or notes.",
                entry.first);
    }
    return page;
}

} // namespace taskscape
