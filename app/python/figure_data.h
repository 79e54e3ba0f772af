#pragma once

#include "app/python/conversions.h"
#include "core/figure/figure.h"

namespace taskscape {

/// The figure as dictionaries, lists, numbers and bytes, which taskscape/_plot.py draws. Colours are 0xAARRGGBB, and
/// an array is its shape and its bytes in C order.
[[nodiscard]] py::dict toPython(const Figure& figure);

} // namespace taskscape
