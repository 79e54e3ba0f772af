#pragma once

#include "core/data/image.h"
#include "core/training/learn_options.h"

#include <optional>

namespace taskscape {

/// The protocol that a network is trained for: Liu et al.'s (2022) transfer, or Gao and Chaudhari's (2021)
/// trajectories.
enum class Protocol { Transfer, Trajectory };

struct Schedule {
    Index batch = 1;
    /// The learning rate of each step.
    std::vector<double> rates = {};
    bool augments = false;

    [[nodiscard]] double countRows() const { return static_cast<double>(batch * std::ssize(rates)); }
};

/// The settings of a trajectory from a source to a target.
struct TrajectoryPlan {
    /// Of each task; a multiple of `blockSize`.
    Index rowCount = 0;
    Index blockSize = 0;
    Index checkpointCount = 0;
    Index maxIterations = 0;
    Schedule schedule;
};

/// The size of what a network is trained on.
struct TrainingSetSize {
    Index rowCount = 0;
    Index classCount = 0;
    Index taskCount = 1;
};

/// Every choice that the options leave to the budget. docs/transfer.md lists them.
class TrainingConfig {
public:
    /// Throws InputError if the model needs images and there are none.
    TrainingConfig(LearnOptions options, std::optional<ImageShape> image);

    [[nodiscard]] const LearnOptions& getOptions() const { return m_options; }
    /// The short budget differs from the quick one only in the transfer protocol on images.
    [[nodiscard]] Budget getBudget(Protocol protocol) const;
    [[nodiscard]] bool isQuick() const { return getBudget(Protocol::Transfer) == Budget::Quick; }
    [[nodiscard]] bool isPaper() const { return m_options.budget == Budget::Paper; }
    [[nodiscard]] Model getModel(Protocol protocol) const;
    [[nodiscard]] Index getRepeatCount() const;
    [[nodiscard]] Schedule makeTrainingSchedule(Protocol protocol, TrainingSetSize size) const;
    [[nodiscard]] Schedule makeFineTuningSchedule(Index rowCount) const;
    /// `rowCount` is that of the smaller task.
    [[nodiscard]] TrajectoryPlan planTrajectory(Index rowCount) const;
    /// Each is the name of a pretrained network, or empty for none.
    [[nodiscard]] std::string getCouplingNetwork() const;
    [[nodiscard]] std::string getProbeNetwork() const;

private:
    LearnOptions m_options;
    std::optional<ImageShape> m_image;
};

} // namespace taskscape
