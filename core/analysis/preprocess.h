#pragma once

#include "core/data/feature_space.h"

namespace taskscape {

enum class Scaling {
    /// Standardises the table columns that have a unit of their own, and leaves all other features.
    Auto,
    None,
    Standard,
    Range,
};

struct PreprocessOptions {
    Scaling scaling = Scaling::Auto;
    bool unitLength = false;
    /// 0 means no PCA.
    Index components = 0;
    /// The total variance of encoded text over that of the other columns, if there are both.
    double textWeight = 1;
};

/// Fits the space's standardisation and transform to the rows of all parts together, and applies them.
void fitAndApply(FeatureSpace& space, const PreprocessOptions& options, const std::vector<Features*>& parts,
                 const Progress& progress = {});

/// Applies what was fitted before.
void applyFitted(const FeatureSpace& space, Features& features);

} // namespace taskscape
