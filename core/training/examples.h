#pragma once

#include "core/base/random.h"
#include "core/data/task.h"
#include "core/training/message.h"

namespace taskscape {

/// Labelled rows for a network.
struct Examples {
    Features features;
    Indices labels;

    [[nodiscard]] Index size() const { return features.rows(); }
    [[nodiscard]] Examples subset(const Indices& rows) const { return {features.selectRows(rows), pick(labels, rows)}; }
    /// At most this many, with the classes in proportion. The rows must be sorted by class.
    [[nodiscard]] Examples thinned(Index most) const { return subset(spreadIndices(size(), most)); }
};

/// A task as the lab uses it.
struct ExperimentTask {
    std::string name;
    std::vector<std::string> classNames;
    Examples train;
    Examples test;
    /// The task's row that each training row is.
    Indices trainRows;

    [[nodiscard]] Index classCount() const { return std::ssize(classNames); }
};

/// A fifth of each class, ascending. They are chosen by their values, so that a row which two tasks share is nearly
/// always on the same side in both.
[[nodiscard]] Indices heldOutRows(const Task& task, std::uint64_t seed);

/// `count` rows in random order, from the classes in turn while each lasts.
[[nodiscard]] Indices balancedRows(const Indices& labels, Index count, Random& random);

/// As the learner takes them.
[[nodiscard]] Message rowsMessage(const Features& features, const std::optional<ImageShape>& image);
[[nodiscard]] Message labelledRows(const Examples& examples, const std::optional<ImageShape>& image, Index outputs);

/// A block of floats or doubles, with its first axis as the rows.
[[nodiscard]] Matrix makeMatrix(const Message::Block& block);

} // namespace taskscape
