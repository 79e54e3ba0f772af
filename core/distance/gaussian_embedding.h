#pragma once

#include "core/distance/label_distances.h"
#include "core/numerics/pca.h"

namespace taskscape {

/// The principal axes that a `GaussianEmbedding` uses. More hardly improve the agreement of WTE with OTDD.
inline constexpr Index maxGaussianAxisCount = 48;

/// A map from a class to a vector, such that squared distances approximate the label distances. It needs no table of
/// distances, so its cost is linear in the class count. A Gaussian's vector has four parts:
///
///  - the mean, which is exact;
///  - the square root of the covariance on the leading principal axes;
///  - a part of the remaining variance that classes share as far as their leading covariances have one shape;
///  - the rest of that variance, along the root of a random projection of the covariance beyond the axes, plus a
///    random direction for sampling noise. Both depend continuously on the class's rows, so they cancel between
///    classes that share rows.
struct GaussianEmbedding {
    /// Of the variance beyond the axes, all but the fraction sqrt(n / (n + h * tailDimension)) is sampling noise, for a
    /// class of n rows with the fraction h of its variance on the axes.
    double tailDimension = 0;
    /// The distance, mostly on the axes, beyond which two rows add independent terms to the random direction.
    double bandwidth = 1;
};

/// Fits to the exact distances between a few classes of `tasks`. Only `LabelDistance::Gaussian` has anything to fit.
[[nodiscard]] GaussianEmbedding fitGaussianEmbedding(const Tasks& tasks, const PrincipalComponents& axes,
                                                     const LabelOptions& options, const TransportOptions& transport,
                                                     const Progress& progress);

struct EmbeddedClasses {
    /// One row for each class.
    Matrix vectors;
    /// Equal for classes with the same rows in any order, whose vectors differ only by rounding.
    std::vector<Hash> hashes;
};

/// `coordinates` has the task's rows on `axes`. `options.distance` must not be `LabelDistance::Exact`.
[[nodiscard]] EmbeddedClasses embedClasses(const Task& task, const FeaturesPtr& coordinates,
                                           const PrincipalComponents& axes, const GaussianEmbedding& embedding,
                                           const LabelOptions& options, const Progress& progress);

} // namespace taskscape
