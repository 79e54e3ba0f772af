#pragma once

#include "core/base/view.h"

#include <array>
#include <string_view>

namespace taskscape {

/// 0xAARRGGBB
using Colour = std::uint32_t;

enum class ColourMap {
    /// Viridis (van der Walt and Smith), whose lightness rises evenly.
    Sequential,
    /// Blue through white to red, for signed values.
    Diverging,
    /// Cividis (Nuñez, Anderton and Renslow), which looks the same with red-green colour blindness.
    Cividis,
    Magma,
    Grey,
};

/// The names of the sequential colour maps, the default first.
inline constexpr std::array<std::pair<std::string_view, ColourMap>, 4> namedColourMaps{
    {{"viridis", ColourMap::Sequential},
     {"cividis", ColourMap::Cividis},
     {"magma", ColourMap::Magma},
     {"grey", ColourMap::Grey}}};
/// `name` must be in `namedColourMaps`.
[[nodiscard]] ColourMap findColourMap(std::string_view name);

/// `fraction` is clamped to [0, 1].
[[nodiscard]] Colour colourAt(ColourMap map, double fraction);
/// For a cell with no value.
inline constexpr Colour missingColour = 0xFFE4E6EA;

/// Colours that stay distinct with the common kinds of colour blindness. They repeat; marker shapes do so later.
[[nodiscard]] Colour taskColour(Index task);

} // namespace taskscape
