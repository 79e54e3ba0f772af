#include "core/figure/figure.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <fmt/format.h>

namespace taskscape {

HeatmapSide HeatmapSide::reordered(const Indices& order) const
{
    HeatmapSide side{pick(items, order), pick(shortNames, order), pick(names, order)};
    for (Index place = 0; !bands.empty() && place < std::ssize(order); ++place) {
        if (place == 0 || side.items[place].task != side.items[place - 1].task)
            side.bands.push_back(
                {place, 0, std::prev(std::ranges::upper_bound(bands, Index{order[place]}, {}, &Band::first))->name});
        ++side.bands.back().count;
    }
    return side;
}

void Heatmap::maskDiagonal()
{
    // Distances computed from dot products leave rounding errors of this relative size on the diagonal.
    constexpr double zeroTolerance = 1e-9;
    maskedColumns.clear();
    if (diagonal == Visibility::Shown || values.size() <= 1 || std::ssize(rows.items) != values.rows())
        return;
    const double tolerance = zeroTolerance * values.cwiseAbs().maxCoeff<Eigen::PropagateNumbers>();
    const bool hasSameItems = rows.items == columns.items;
    Indices found(rows.items.size(), -1);
    for (Index row = 0; row < values.rows(); ++row) {
        const Index column =
            hasSameItems ? row : std::ranges::find(columns.items, rows.items[row]) - columns.items.begin();
        if (column == std::ssize(columns.items))
            continue;
        if (diagonal == Visibility::Auto && std::abs(values(row, column)) > tolerance)
            return;
        found[row] = static_cast<std::int32_t>(column);
    }
    if (std::ranges::max(found) >= 0)
        maskedColumns = std::move(found);
}

std::pair<double, double> Heatmap::computeValueRange() const
{
    double minimum = HUGE_VAL;
    double maximum = -HUGE_VAL;
    Index count = 0;
    for (Index row = 0; row < values.rows(); ++row) {
        for (Index column = 0; column < values.cols(); ++column) {
            if (const double value = values(row, column); std::isfinite(value) && !isMasked(row, column)) {
                minimum = std::min(minimum, value);
                maximum = std::max(maximum, value);
                ++count;
            }
        }
    }
    if (map == ColourMap::Diverging) {
        const double magnitude = std::max({-minimum, maximum, 0.0});
        return {-magnitude, magnitude};
    }
    // One pair of tasks would otherwise take both ends of the colour map, however small its differences.
    if (count <= 2 || minimum == maximum)
        return {std::min(minimum, 0.0), std::max(maximum, 0.0)};
    return {minimum, maximum};
}

void Heatmap::colourIn(std::optional<std::pair<double, double>> range)
{
    maskDiagonal();
    std::tie(low, high) = range ? *range : computeValueRange();
    if (!range && maskedColumns.empty())
        low = std::min(low, 0.0);
    if (!(high > low)) {
        high = low + 1;
        low -= map == ColourMap::Diverging ? 1 : 0;
    }
    Index belowCount = (values.array() < low).count();
    Index aboveCount = (values.array() > high).count();
    std::array<Colour, 256> levels{};
    for (std::size_t level = 0; level < levels.size(); ++level)
        levels.at(level) = colourAt(map, static_cast<double>(level) / 255);
    colours = values.unaryExpr([&](double value) {
        return std::isnan(value) ? missingColour
                                 : levels.at(std::lround(255 * std::clamp((value - low) / (high - low), 0.0, 1.0)));
    });
    for (Index row = 0; row < std::ssize(maskedColumns); ++row) {
        if (const Index column = maskedColumns[row]; column >= 0) {
            colours(row, column) = missingColour;
            belowCount -= values(row, column) < low ? 1 : 0;
            aboveCount -= values(row, column) > high ? 1 : 0;
        }
    }
    isClampedBelow = belowCount > 0;
    isClampedAbove = aboveCount > 0;
}

Cell Heatmap::cell(Index row, Index column) const
{
    return cells.size() > 0                  ? static_cast<Cell>(cells(row, column))
           : std::isnan(values(row, column)) ? Cell::NotAsked
                                             : Cell::Done;
}

std::string Heatmap::cellText(Index row, Index column, int digits) const
{
    const double value = values(row, column);
    std::string number = decimals && (digits < 6 || decimals == 0) ? fmt::format("{:.{}f}", value, *decimals)
                                                                   : shortNumber(value, digits);
    if (number.find_first_not_of("-0.") == std::string::npos && number.starts_with('-'))
        number.erase(0, 1);
    switch (cell(row, column)) {
    case Cell::NotAsked:
        return {};
    case Cell::Pending:
        return "…";
    case Cell::NotConverged:
        return std::isnan(value) ? "?" : number + "?";
    case Cell::Estimated:
        return "≈" + number;
    default:
        return number;
    }
}

std::string Heatmap::wholeText(Index row, Index column) const
{
    const double deviation = deviations.size() > 0 ? deviations(row, column) : missing;
    return std::isnan(deviation) ? cellText(row, column, 6)
                                 : fmt::format("{:.4f} ± {:.4f}", values(row, column), deviation);
}

std::string Heatmap::describe(Index row, Index column) const
{
    constexpr std::array remarks{"not computed", "", "", " (not converged)", " (an estimate)"};
    return fmt::format("{} {} {}\n{}: {}{}", rows.names[row], isDirected ? "→" : "×", columns.names[column], quantity,
                       wholeText(row, column), remarks.at(static_cast<std::size_t>(cell(row, column))));
}

void Figure::requirePlot() const
{
    if (!hasPlot())
        throw InputError("{}", std::get<Notice>(panels.at(0).content).text);
}

bool Figure::hasPlot() const
{
    return std::ranges::any_of(panels,
                               [](const Panel& panel) { return !std::holds_alternative<Notice>(panel.content); });
}

} // namespace taskscape
