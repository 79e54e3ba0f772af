#pragma once

#include "core/analysis/result.h"
#include "core/figure/selection.h"

namespace taskscape {

/// Two tasks or two classes, and the value between them.
struct RankedPair {
    Item first;
    Item second;
    double value = 0;
};

/// Each list starts at its extreme, and ties are in the order of the items. Pairs without a value are left out.
struct RankedLists {
    std::vector<RankedPair> closest;
    std::vector<RankedPair> farthest;
    /// The closest pairs whose second item is the focus or one of its classes.
    std::vector<RankedPair> neighbours;
    /// The number of pairs that have a value.
    Index pairCount = 0;
};

/// Lists of at most `count` pairs of tasks. For a score, the closest have the highest values.
[[nodiscard]] RankedLists rankTaskPairs(const TaskMatrix& matrix, Index focusTask, Index count);

/// Whether classes are ranked by their label vectors, because there is no label distance matrix.
[[nodiscard]] bool ranksByLabelVectors(const Result& result);

/// Lists of at most `count` pairs of classes, by squared label distance. `focus` is a task or a class. One pass over
/// the pairs, in memory that is linear in the class count.
[[nodiscard]] RankedLists rankClassPairs(const Result& result, const Item& focus, Index count, bool isAcrossTasks,
                                         const Progress& progress = {});

} // namespace taskscape
