#pragma once

#include "core/training/examples.h"
#include "core/training/learner.h"

namespace taskscape {

/// A network that was trained elsewhere.
struct Pretrained {
    /// For a reader.
    std::string title;
    Hash hash;
    /// The part of a request that names it.
    Message request;
    /// How its publisher resizes images for it, if that is known.
    std::optional<ModelResize> resize = {};

    /// Whether it is a TorchScript program, rather than a ResNet's weights.
    [[nodiscard]] bool isProgram() const { return request.has("program"); }
};

[[nodiscard]] bool isPublishedResNet(const std::string& name);

/// One of timm's ResNets, which is downloaded once, or a file of a ResNet's weights or of TorchScript. It takes images
/// at `side` x `side`. A program is refused unless it `mayRun`. Throws InputError.
[[nodiscard]] Pretrained loadPretrained(const std::string& name, Index side, bool mayRun, const Progress& progress);

/// Its pooled features of these rows, whose pixels are in [0, 1].
[[nodiscard]] Features encode(Learner& learner, const Pretrained& network, const Features& rows,
                              const std::optional<ImageShape>& image, const Progress& progress);

} // namespace taskscape
