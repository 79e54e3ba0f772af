#pragma once

#include "core/embedding/sample_embedding.h"
#include "core/explore/sample_table.h"

#include <mutex>

namespace taskscape {

class Encoder;

/// Maps between the rows of a SampleTable and the sampled rows of a result, which a selection's items refer to.
/// A task of the result matches the table's task with the same dataset, or else with the same name and source.
class SampleIndex {
public:
    /// `result` may be null. An item's task is then an index into the table's tasks.
    SampleIndex(SampleTablePtr table, ResultPtr result);

    [[nodiscard]] const SampleTable& getTable() const { return *m_table; }
    /// The result's sampled rows; empty unless it has them, in one space.
    [[nodiscard]] const Tasks& getSampledTasks() const { return m_sampledTasks; }
    [[nodiscard]] const ResultPtr& getResult() const { return m_result; }

    [[nodiscard]] std::optional<Index> findRow(TaskRow sample) const;
    [[nodiscard]] std::optional<TaskRow> findSample(Index row) const;

    /// A task or a class stands for all of its rows, also those outside the sample.
    [[nodiscard]] RowMask getRowMask(const Selection& selection) const;
    /// An item for each of the rows that is in the sample.
    [[nodiscard]] Selection makeSelection(const RowMask& rows) const;
    /// "mnist/7, usps/7", "412 samples"
    [[nodiscard]] std::string describeItems(const Selection& selection) const;

    /// The `count` sampled rows nearest to `row` in the result's feature space, without `row` itself. A row outside the
    /// sample is transformed into that space, through its encoder; if it does not fit, the result is empty.
    /// Throws InputError if that encoder cannot be loaded.
    [[nodiscard]] std::vector<RowNeighbour> findNeighbours(Index row, Index count, const Progress& progress = {}) const;
    /// The table's rows that are nearest to the mean of a class; for a task, those of its classes in turn.
    [[nodiscard]] Indices findTypicalRows(const Item& item, Index count, const Progress& progress = {}) const;

private:
    [[nodiscard]] std::optional<Index> findTableTask(Index task) const;
    /// The result's encoder, which is loaded by the first call. Null if there is none.
    [[nodiscard]] std::shared_ptr<const Encoder> loadEncoder(const Progress& progress) const;

    SampleTablePtr m_table;
    ResultPtr m_result;
    Tasks m_sampledTasks;
    /// For each of the result's tasks, the table's task and the table's row of each sample; -1 if there is none.
    Indices m_tableTasks;
    std::vector<Indices> m_rowsBySample;
    /// By the table's row, with a task of -1 outside the sample. Empty without a result.
    std::vector<TaskRow> m_samplesByRow;
    mutable std::mutex m_encoderMutex;
    mutable std::shared_ptr<const Encoder> m_encoder;
};

using SampleIndexPtr = std::shared_ptr<const SampleIndex>;

} // namespace taskscape
