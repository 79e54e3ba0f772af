#pragma once

#include "core/figure/selection.h"

namespace taskscape {

/// What a result says about a selection.
struct SelectionDetails {
    struct Neighbour {
        Item item;
        std::string name;
        double distance = 0;
    };
    /// "Task", "Pair of classes", "12 samples"
    std::string kind;
    std::string name;
    /// Each quantity's title, and its value as text.
    std::vector<std::pair<std::string, std::string>> values = {};
    /// Of one task or one class, from the nearest, by `neighbourQuantity`.
    std::vector<Neighbour> neighbours = {};
    std::string neighbourQuantity = {};
};

/// `selection` is not empty, and exists in `result`.
[[nodiscard]] SelectionDetails getSelectionDetails(const Result& result, const Selection& selection);

/// The two tasks of a pair or a block whose sides are in different tasks.
[[nodiscard]] std::optional<TaskPair> findSelectedPair(const Selection& selection);

} // namespace taskscape
