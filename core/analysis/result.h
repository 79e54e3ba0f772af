#pragma once

#include "core/analysis/options.h"
#include "core/analysis/pair_selection.h"
#include "core/analysis/task_set.h"
#include "core/distance/sliced.h"
#include "core/distance/wte_embedding.h"
#include "core/numerics/correlation.h"
#include "core/training/loss_curve.h"

#include <map>

namespace taskscape {

/// The values are stored in result files.
enum class Cell : std::uint8_t { NotAsked = 0, Pending = 1, Done = 2, NotConverged = 3, Estimated = 4 };

/// The label distance matrix is quadratic in the class count and its MDS cubic, so it is not kept for more classes.
inline constexpr Index maxLabelMatrixClasses = 2500;

/// The key in `TaskMatrix::details` of each estimated cell's bound on |estimate / exact - 1|.
inline constexpr const char* errorBoundDetail = "error_bound";

using Traces = std::map<std::string, Matrix>;

/// One method's matrix over the tasks, from the row's to the column's. A cell with no value is `missing`.
struct TaskMatrix {
    Method method = Method::Otdd;
    Matrix values;
    MatrixOf<std::uint8_t> cells;
    /// How each cell was reached, such as "iterations".
    std::map<std::string, Matrix> details = {};
    /// Tables that show how a learned cell came about.
    std::map<TaskPair, std::shared_ptr<const Traces>> traces = {};

    /// Both set the mirrored cell too, unless the method is directed.
    void set(TaskPair pair, double value, Cell cell = Cell::Done);
    void setDetail(const std::string& name, TaskPair pair, double value);
    /// Sets a cell of an estimate to its exact value, with an error bound of 0.
    void setExact(TaskPair pair, double value);
    [[nodiscard]] Cell cell(Index row, Index column) const { return static_cast<Cell>(cells(row, column)); }
    /// Whether the value can be ranked and correlated.
    [[nodiscard]] bool isUsable(Index row, Index column) const
    {
        return cell(row, column) == Cell::Done || cell(row, column) == Cell::Estimated;
    }
    /// `missing` where it cannot.
    [[nodiscard]] Matrix usableValues() const
    {
        return Matrix::NullaryExpr(values.rows(), values.cols(),
                                   [this](Index a, Index b) { return isUsable(a, b) ? values(a, b) : missing; });
    }
    /// Those as distances: not negative, 0 on the diagonal, and lower for nearer. Squares stay squares.
    [[nodiscard]] Matrix remoteness() const;
};

/// Over the classes of all tasks: by task, then class in natural order.
struct LabelResult {
    /// `missing` where no method needed a distance, and empty when there are too many classes to keep a table.
    Matrix squared;
    /// The label vectors, one a row; no rows without WTE.
    Matrix vectors;
    Vector spectrum;
    /// Of the vectors against the table, or of the landmarks' if there are any; `missing` with neither.
    double stress = missing;
    Index landmarks = 0;
    /// Whether the vectors come from a `GaussianEmbedding` rather than from exact distances.
    bool isProjected = false;
};

/// Two methods over the pairs that both have.
struct Comparison {
    std::vector<TaskPair> pairs;
    Vector x;
    Vector y;
    std::optional<LineFit> fit;
};

/// The numbers of a run, which depend only on its data and options.
struct DistanceResult {
    Options options;
    std::vector<TaskInfo> tasks;
    PairSelection selection;
    /// A description of the common feature space.
    std::string space;
    /// In the order of `Method`.
    std::vector<TaskMatrix> matrices;
    std::shared_ptr<const LabelResult> labels = std::make_shared<const LabelResult>();
    std::vector<LossCurve> curves;
    /// What a reader of the numbers should know.
    Diagnostics diagnostics;

    [[nodiscard]] Index taskCount() const { return std::ssize(tasks); }
    [[nodiscard]] std::vector<std::string> getTaskNames() const;
    [[nodiscard]] const TaskMatrix* find(Method method) const;
    [[nodiscard]] TaskMatrix& at(Method method);
    /// The matrix that rankings and maps use by default: the most exact one.
    [[nodiscard]] const TaskMatrix& leading() const;
    [[nodiscard]] std::optional<Index> getTarget() const { return selection.getSingleTarget(); }
    [[nodiscard]] Indices getSourceTasks() const { return selection.getSources(taskCount()); }
    [[nodiscard]] Indices getTargetTasks() const { return selection.getTargets(taskCount()); }
    [[nodiscard]] std::vector<TaskPair> getPairs() const { return selection.getPairs(taskCount()); }
    [[nodiscard]] bool isTrained() const;
    /// A matrix whose selected cells are pending.
    [[nodiscard]] TaskMatrix makePendingMatrix(Method method) const;
    /// The offset of each task's classes among all classes, and then their total.
    [[nodiscard]] std::vector<Index> getClassOffsets() const;
    /// "task/class"
    [[nodiscard]] std::vector<std::string> getLabelNames() const;
};

/// How a run went. None of it changes a number.
struct RunReport {
    /// For "load", "labels", each method's key and "total".
    std::map<std::string, double> seconds;
    /// For each method: the seconds that one processor, or the device, would take with nothing cached or shared.
    std::map<std::string, double> costs;
    /// The stages that took some of their work from the cache.
    std::vector<std::string> cached;
    std::string version = TASKSCAPE_VERSION;
    std::string isa;
    /// The number of cells that each MPI rank computed; empty without MPI.
    std::vector<Index> pairsByRank;
    bool finished = false;

    /// "4.2 s", or "3 ms (cached)"
    [[nodiscard]] std::string formatStageTime(const std::string& stage) const;
};

/// Approximate values to show until the exact ones are computed.
struct ResultPreview {
    LabelResult labels;
    std::map<Method, Matrix> values;
};

struct Result : DistanceResult {
    RunReport report;
    /// Empty in a result that was read from a file.
    TaskSet inputs;
    /// Null without WTE, and in a result that was read from a file.
    std::shared_ptr<const WteEmbedding> embedding;
    /// The WTE vectors of a result file that holds them, by task; otherwise null.
    std::shared_ptr<const std::vector<Matrix>> storedWteVectors;

    /// Null unless the result is unfinished. It is never saved.
    std::shared_ptr<const ResultPreview> preview;

    [[nodiscard]] bool hasWteVectors() const { return embedding || storedWteVectors; }
    /// One row for each point of the reference. Requires `hasWteVectors`.
    [[nodiscard]] Matrix getWteVector(Index task) const;
};

/// The index of the task with this name, in any letter case, or read from this file.
/// Throws InputError, listing the names, if there is none.
[[nodiscard]] Index findTask(const std::vector<std::string>& names, const std::vector<std::string>& sources,
                             const std::string& name);
[[nodiscard]] Index findTask(const DistanceResult& result, const std::string& name);
[[nodiscard]] Index findTask(const std::vector<NamedDataset>& datasets, const std::string& name);

using ResultPtr = std::shared_ptr<const Result>;

/// The key of a method's group, in HDF5 and JSON: "otdd", "proxy_a".
[[nodiscard]] std::string getGroupKey(Method method);
/// The method's title within a sentence: "forward transfer", "LEEP".
[[nodiscard]] std::string getMethodNoun(Method method);
/// The key of the values in that group: "squared" or "distance".
[[nodiscard]] std::string getValuesKey(Method method);

/// The other tasks, from the nearest to `target`. Those with no usable value are left out.
[[nodiscard]] std::vector<Index> ranking(const TaskMatrix& matrix, Index target);
/// Of its remoteness, with the two directions averaged. Empty unless the matrix has every pair.
[[nodiscard]] Matrix squaredTaskDistances(const TaskMatrix& matrix);
[[nodiscard]] Comparison compareMatrices(const TaskMatrix& x, const TaskMatrix& y);

} // namespace taskscape
