#pragma once

#include "core/analysis/options.h"
#include "core/data/feature_space.h"

namespace taskscape {

class Encoder;
class StageCache;

/// The name of the encoder that a run on these datasets uses, or empty for none: that of the options, or for "auto"
/// the default for text or for large images. With `frozen`, it is the encoder of that space, at its revision.
[[nodiscard]] std::string chooseEncoder(const std::vector<NamedDataset>& datasets, const Options& options,
                                        const std::optional<FeatureSpace>& frozen = {});

/// Opens that encoder, and downloads it if necessary. Null if there is none. Throws InputError or Cancelled.
[[nodiscard]] std::shared_ptr<const Encoder> openEncoder(const std::vector<NamedDataset>& datasets,
                                                         const Options& options,
                                                         const std::optional<FeatureSpace>& frozen,
                                                         const StageCache* cache, const Progress& progress);

/// The space of that run, without opening the encoder. Its width is known only for the named encoders.
[[nodiscard]] FeatureSpace predictSpace(const std::vector<NamedDataset>& datasets, const Options& options);

} // namespace taskscape
