#pragma once

#include "core/queries/shift/shift.h"

namespace taskscape {

inline constexpr std::string_view textColumnName = "text";

/// The rows of two tasks that a shift test uses, those of the reference first, in groups that are exchangeable if
/// nothing has shifted.
struct PooledSample {
    /// A table's columns as they were read, with missing values and category codes; otherwise the tasks' features.
    /// Encoded text beside other columns is appended as a vector of its principal components, named `textColumnName`.
    Features values = {};
    /// One for each column of `values`; empty for images and for an encoder's features.
    std::vector<Column> columns = {};
    bool hasTextComponents = false;
    std::optional<ImageShape> image = {};
    /// Each row's index in its task, and its group. The reference's groups come first.
    Indices taskRows = {};
    Indices groups = {};
    std::array<Index, 2> rowCounts = {};
    std::array<Index, 2> groupCounts = {};
    /// The rows that were left out as copies of others.
    std::array<Index, 2> copyCounts = {};
    /// The number of its task's rows that each row stands for.
    std::vector<double> multiplicities = {};
    /// A random subset of the rows, from which quantiles and axes are estimated.
    Indices pilotRows = {};
    std::vector<ShiftResult::UntestedColumn> untestedColumns = {};

    /// NaN where a value is missing. Values that differ only by the precision in which they were saved are equal.
    [[nodiscard]] Vector getColumn(Index column) const;
};

[[nodiscard]] PooledSample poolTasks(const Result& result, TaskPair pair, const std::string& groupAttribute,
                                     const Progress& progress);

} // namespace taskscape
