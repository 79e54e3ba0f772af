#pragma once

#include "core/data/features.h"

namespace taskscape {

/// The sets of identical rows in a matrix.
struct DistinctRows {
    /// Each row's set, numbered in order of first appearance.
    Indices sets;
    /// For each set: whether its values are so rare that two independent rows would hardly have them both, so that
    /// identical rows are copies. In a table of a few categories, they are coincidences.
    std::vector<bool> isDistinctive;

    [[nodiscard]] Index getSetCount() const { return std::ssize(isDistinctive); }
};

/// Rows are compared in single precision, since copies are often saved in it.
[[nodiscard]] DistinctRows findDistinctRows(const Features& features);

} // namespace taskscape
