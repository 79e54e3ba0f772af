#pragma once

#include "core/base/view.h"

#include <array>
#include <span>

namespace taskscape {

inline constexpr Index treeFanOut = 8;
inline constexpr Index maxTreeFeatureCount = 64;
/// A leaf's points are padded to a multiple of this.
inline constexpr Index leafPadding = 16;
/// Coordinates in double are padded with zeros to a multiple of this.
inline constexpr Index featurePadding = 4;

/// One feature of each child of a tree node. With t = y - centre, the child's points y have |t| <= halfWidth, and their
/// prices are at least a constant plus the sum over features of 2 slope t + (curvature - 1) t^2.
struct alignas(64) ChildIntervals {
    std::array<double, treeFanOut> centre{};
    std::array<double, treeFanOut> halfWidth{};
    std::array<double, treeFanOut> slope{};
    /// Positive.
    std::array<double, treeFanOut> curvature{};
    std::array<double, treeFanOut> inverseCurvature{};
};

/// The relative rounding error that `computeChildBounds` may have in any of its terms.
inline constexpr double treeBoundError = 0x1p-45;

/// For each child, the minimum over its box of |query - y|^2 plus the price model, without the model's constant.
/// The terms that depend on `query` are reduced by their rounding error.
void computeChildBounds(const double* query, const ChildIntervals* intervals, Index featureCount, double* bounds);

/// The points y of a leaf, each with a price p in the unit of a squared distance.
struct Leaf {
    Index pointCount = 0;
    /// A padded row for each point.
    const double* points = nullptr;
    /// Padded vectors, as in `ChildIntervals`.
    const double* centre = nullptr;
    const double* slope = nullptr;
    /// With t = (y - centre) * inverseRadius in [-1, 1]^d: a padded row of t for each feature, and then a row of lower
    /// bounds on |t|^2 + (p - offset - 2 slope . (y - centre)) * inverseRadius^2.
    const float* filter = nullptr;
    double inverseRadius = 1;
};

/// Finds a superset of the points with |query - y|^2 + p - offset < threshold, by a test in float that is widened by
/// its rounding error. Writes their indices and their squared distances in double, and returns their count.
/// `query` is padded, and `indices` needs the leaf's padded size.
[[nodiscard]] Index filterLeaf(const double* query, Index featureCount, const Leaf& leaf, double threshold,
                               std::int32_t* indices, double* squaredDistances);

/// Between `query` and the rows `indices` of `points`, all padded. It rounds as `filterLeaf` does.
void computeSquaredDistances(const double* query, Index featureCount, const double* points,
                             std::span<const std::int32_t> indices, double* squaredDistances);

} // namespace taskscape
