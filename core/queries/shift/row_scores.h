#pragma once

#include "core/queries/shift/pooled_sample.h"

namespace taskscape {

/// Numbers that summarise each pooled row. They are fitted without knowing a row's task, so that permutation tests of
/// them are exact.
struct RowScores {
    /// The coordinates on the leading principal axes of the unit-free features, and the squared distance from their
    /// span.
    Matrix coordinates;
    Vector residuals;
    /// One a row: the first few coordinates, and the distances to some random rows. A change of the joint distribution
    /// changes the distribution of some of them.
    Matrix projections;
    /// One a row: the Mahalanobis distance within the axes, and the residual if there is any.
    Matrix outlierScores;

    /// Between two sets of rows, taking their residuals to be orthogonal.
    [[nodiscard]] Matrix computeDistances(const Indices& left, const Indices& right) const;
};

[[nodiscard]] RowScores computeRowScores(const PooledSample& sample, const Progress& progress);

inline constexpr auto imagePropertyNames = std::to_array<std::string_view>(
    {"brightness", "contrast", "edge strength", "sharpness", "flat area", "edge direction", "border detail",
     "horizontal position", "vertical position", "spread", "saturation"});

/// A row for each of `imagePropertyNames`, or for a grey image all but the last, and a column for each image.
[[nodiscard]] Matrix computeImageProperties(const Features& images, const ImageShape& shape, const Progress& progress);

} // namespace taskscape
