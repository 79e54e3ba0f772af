#pragma once

#include "core/encode/encoder_model.h"

#include <nlohmann/json.hpp>

namespace taskscape {

/// What an image processor of Transformers does before the network.
struct ImagePreprocessor {
    ImageShape shape;
    ModelResize resize;
    /// For each channel, the network's input is pixel * factor + offset, with pixels in [0, 1].
    Eigen::Array3f factors;
    Eigen::Array3f offsets;

    /// From preprocessor_config.json. Without it, images are stretched to 224 × 224 with ImageNet's normalisation.
    /// `options` may change the size and the resizing. Throws InputError.
    ImagePreprocessor(const nlohmann::json& config, const EncoderOptions& options);

    /// One image of `batch`, which has the size of `shape`, as the network's input, with one row for each pixel.
    [[nodiscard]] MatrixOf<float> normalise(const EncoderBatch& batch, Index row) const;
    [[nodiscard]] Hash hash() const { return computeHash(shape.height, shape.width); }
};

} // namespace taskscape
