#pragma once

#include "core/base/view.h"

#include <array>
#include <string>
#include <string_view>

namespace taskscape {

enum class Budget { Quick, Short, Paper };
enum class Model { Auto, Small, Mlp, Linear, Cnn, Wrn, ResNet18, ResNet34, ResNet50 };
inline constexpr std::array<std::string_view, 9> modelKeys{"auto", "small",    "mlp",      "linear",  "cnn",
                                                           "wrn",  "resnet18", "resnet34", "resnet50"};

/// How the target's fraction of a mixed sample follows the time along a coupled trajectory.
enum class Mixing { Deterministic, Beta };

/// The budget chooses each value that is 0 or empty, or -1 where 0 is valid.
struct LearnOptions {
    Budget budget = Budget::Quick;
    Model model = Model::Auto;
    Index repeats = 0;
    Index epochs = -1;
    Index transferEpochs = -1;

    Index pathRows = 0;
    Index block = 0;
    Index checkpoints = 0;
    Index couplingIterations = 0;
    Mixing mixing = Mixing::Deterministic;
    /// Whether a class that both tasks name has one output.
    bool sharesLabels = false;
    /// "pixels", or a pretrained network.
    std::string couplingStart = {};
    /// "pooled", or a pretrained network.
    std::string probe = {};
    std::string device = "auto";
};

} // namespace taskscape
