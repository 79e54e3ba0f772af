#pragma once

#include "core/data/dataset.h"

namespace taskscape {

/// What a result keeps of a task.
struct TaskInfo {
    std::string name;
    std::string source;
    /// Of the whole dataset's decoded content, in hexadecimal.
    std::string inputHash;
    Index totalRows = 0;
    /// The dataset's row that each of the task's rows is.
    Indices sourceRows;
    std::vector<std::string> classNames;
    std::vector<Index> classCounts;
    /// How it was read and brought into the common space.
    Diagnostics diagnostics;

    [[nodiscard]] Index rows() const { return std::ssize(sourceRows); }
    [[nodiscard]] Index classCount() const { return std::ssize(classNames); }
    /// The messages of its diagnostics that are not warnings, which a result lists apart.
    [[nodiscard]] std::vector<std::string> getNotes() const;
};

/// A sample of a dataset in the common space, with its rows sorted by class.
class Task {
public:
    /// `weights` are positive, or empty for uniform.
    Task(TaskInfo info, FeaturesPtr features, std::vector<double> weights = {});

    [[nodiscard]] const TaskInfo& info() const { return m_info; }
    [[nodiscard]] const FeaturesPtr& features() const { return m_features; }
    [[nodiscard]] const std::vector<double>& weights() const { return m_weights; }
    [[nodiscard]] Index rows() const { return m_features->rows(); }
    [[nodiscard]] Index classCount() const { return m_info.classCount(); }
    /// Each row's class.
    [[nodiscard]] const Indices& labels() const { return m_labels; }
    [[nodiscard]] Index getFirstRow(Index label) const;
    /// Of everything that a distance depends on, so not of any name.
    [[nodiscard]] const Hash& hash() const { return m_hash; }

private:
    TaskInfo m_info;
    FeaturesPtr m_features;
    std::vector<double> m_weights;
    Indices m_labels;
    Hash m_hash;
};

using TaskPtr = std::shared_ptr<const Task>;
using TaskPair = std::pair<Index, Index>;
using Tasks = std::vector<TaskPtr>;

} // namespace taskscape
