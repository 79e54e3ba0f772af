#pragma once

#include "core/analysis/options.h"
#include "core/encode/named_encoders.h"

namespace taskscape {

struct EncoderChoice {
    NamedEncoder encoder;
    /// Whether its weights are on this machine, or it has none.
    bool isAvailableOffline = false;
    /// The estimated wall time to encode the sampled rows on the CPU, with none of them cached.
    double seconds = 0;
};

/// The named encoders that take what `datasets` hold; all of them if there is no dataset. It makes no request.
[[nodiscard]] std::vector<EncoderChoice> listEncoderChoices(const std::vector<NamedDataset>& datasets,
                                                            const Options& options);

} // namespace taskscape
