#pragma once

#include "core/data/image.h"

namespace taskscape {

/// Resizes `image` and writes its centre, of shape `to`, to `out`. Neither shape is planar, and their channel counts
/// are equal. T is std::uint8_t, for which the result has the bits of `resize.library`, or float or double.
template <typename T>
void resizeForModel(const T* image, const ImageShape& from, const ModelResize& resize, const ImageShape& to, T* out);

} // namespace taskscape
