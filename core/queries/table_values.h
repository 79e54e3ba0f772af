#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// Whether each feature of the common space encodes one table column, as it does without PCA and without an encoder
/// of whole rows. Text counts as one column, but only beside others.
[[nodiscard]] bool hasColumnFeatures(const Result& result);
/// The index in `space.tableEncoding.columns` of the column that `feature` encodes. Requires `hasColumnFeatures`.
[[nodiscard]] Index getFeatureColumn(const FeatureSpace& space, Index feature);

/// The sampled rows of two tables as their files hold them: not imputed, scaled or one-hot encoded.
class TableValues {
public:
    /// Nothing unless the result has column features and its datasets. `result` must outlive the values.
    [[nodiscard]] static std::optional<TableValues> load(const Result& result, TaskPair pair);

    /// The columns that all tables share.
    [[nodiscard]] const std::vector<Column>& getColumns() const
    {
        return m_result->inputs.space->tableEncoding.columns;
    }
    /// One value for each row of the pair's first task (`member` 0) or its second (1). See `Column::isCategorical`.
    [[nodiscard]] Vector getValues(std::size_t member, Index column) const { return m_rows.at(member).column(column); }
    /// "9.4", "Oslo" or "missing"
    [[nodiscard]] std::string formatValue(Index column, double value) const;
    /// "alcohol 9.4 → 12.1, city Oslo → Rome": the columns in which two rows are farthest apart in the common space.
    /// Text is not among them.
    [[nodiscard]] std::string describeDifference(Index firstRow, Index secondRow, Index maxColumnCount) const;

private:
    TableValues(const Result& result, TaskPair pair);

    const Result* m_result;
    TaskPair m_pair;
    std::array<Features, 2> m_rows;
};

} // namespace taskscape
