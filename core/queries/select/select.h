#pragma once

#include "core/queries/query.h"

namespace taskscape {

struct SelectOptions {
    /// Its name; by default the result's target, or else its last task. All other tasks are the pool.
    std::string target = {};
    /// 0 selects 1,000 rows, or half of the pool if that is fewer.
    Index count = 0;
    /// Whether to select and measure other counts too.
    bool computesCurve = true;
};

/// A row of the pool.
struct PoolRow {
    /// An index into the queried result's tasks.
    std::int32_t task = 0;
    std::int32_t fileRow = 0;
    /// The class in its dataset, and the class of the target's dataset that it stands for. Either may be `noLabel`.
    std::int32_t label = noLabel;
    std::int32_t targetLabel = noLabel;
};

struct SelectResult {
    /// A class of a source that stands for a class of the target with another name.
    struct FlowMatch {
        Index task = 0;
        std::int32_t label = 0;
        std::int32_t targetLabel = 0;
    };
    /// The squared OTDD to the target from the selection of `count` rows.
    struct CurvePoint {
        Index count = 0;
        double distance = missing;
    };
    Index target = 0;
    /// By task, and then in the file's order.
    std::vector<PoolRow> selected = {};
    /// For each task of the queried result, its rows in the pool.
    std::vector<Index> poolSizes = {};
    /// False if a task has no labels.
    bool matchesLabels = false;
    std::vector<FlowMatch> flowMatches = {};
    /// The target's classes that no row of the pool stands for.
    Indices unmatchedClasses = {};
    /// The selected rows that equal a row of the target.
    Index copyCount = 0;
    /// Of the selection, and of as many random rows of the pool.
    double distance = missing;
    double randomDistance = missing;
    /// By ascending count; it includes the selection.
    std::vector<CurvePoint> curve = {};
};

/// Selects from every row of the pool, whatever sample the result holds. Throws InputError or Cancelled.
[[nodiscard]] SelectResult selectRows(const Result& result, const SelectOptions& options,
                                      const ExecutionContext& context = {});

[[nodiscard]] Report makeReport(const Result& result, const SelectResult& selection);
[[nodiscard]] Figure makeFigure(const Result& result, const SelectResult& selection);
[[nodiscard]] QueryInfo defineSelectQuery();

} // namespace taskscape
