#pragma once

#include "core/base/view.h"

namespace taskscape {

/// The arrays of the force kernels are read and written up to the next multiple of this.
inline constexpr Index forcePadding = 16;

/// UMAP's similarity of two points at distance d is 1 / (1 + a d^(2b)).
struct ForceParameters {
    float a = 1;
    float b = 1;
    float learningRate = 1;
};

/// One clipped gradient step of each point (x[k], y[k]) towards (otherX[k], otherY[k]).
void attractPoints(float* x, float* y, const float* otherX, const float* otherY, Index count,
                   const ForceParameters& parameters);

/// One clipped gradient step of each point (x[k], y[k]) away from (otherX[k], otherY[k]).
void repelPoints(float* x, float* y, const float* otherX, const float* otherY, Index count,
                 const ForceParameters& parameters);

} // namespace taskscape
