#include "core/figure/colours.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace taskscape {
namespace {

constexpr std::array<Colour, 10> viridis{0x440154, 0x482878, 0x3E4989, 0x31688E, 0x26828E,
                                         0x1F9E89, 0x35B779, 0x6ECE58, 0xB5DE2B, 0xFDE725};
constexpr std::array<Colour, 7> blueToRed{0x2166AC, 0x67A9CF, 0xD1E5F0, 0xF7F7F7, 0xFDDBC7, 0xEF8A62, 0xB2182B};
constexpr std::array<Colour, 10> cividis{0x00224E, 0x123570, 0x3B496C, 0x575D6D, 0x707173,
                                         0x8A8678, 0xA59C74, 0xC3B369, 0xE1CC55, 0xFEE838};
constexpr std::array<Colour, 10> magma{0x000004, 0x180F3D, 0x440F76, 0x721F81, 0x9E2F7F,
                                       0xCD4071, 0xF1605D, 0xFD9668, 0xFECA8D, 0xFCFDBF};
constexpr std::array<Colour, 2> greys{0x141414, 0xF5F5F5};
/// Okabe and Ito's, then Tol's.
constexpr std::array<Colour, 10> categories{0x0072B2, 0xE69F00, 0x009E73, 0xD55E00, 0xCC79A7,
                                            0x56B4E9, 0x332288, 0x999933, 0x882255, 0x555555};
constexpr Colour opaque = 0xFF000000;

} // namespace

ColourMap findColourMap(std::string_view name)
{
    return std::ranges::find_if(namedColourMaps, [&](const auto& entry) { return entry.first == name; })->second;
}

Colour colourAt(ColourMap map, double fraction)
{
    const auto stops = std::array<std::span<const Colour>, 5>{viridis, blueToRed, cividis, magma, greys}.at(
        static_cast<std::size_t>(map));
    const double place = (fraction > 0 ? std::min(fraction, 1.0) : 0) * static_cast<double>(stops.size() - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
    Colour colour = opaque;
    for (const int shift : {0, 8, 16}) {
        const double level = std::lerp(stops[below] >> shift & 0xFF, stops[below + 1] >> shift & 0xFF,
                                       place - static_cast<double>(below));
        colour |= static_cast<Colour>(std::lround(level)) << shift;
    }
    return colour;
}

Colour taskColour(Index task)
{
    return opaque | categories.at(task % std::ssize(categories));
}

} // namespace taskscape
