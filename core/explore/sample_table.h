#pragma once

#include "core/explore/task_audit.h"

namespace taskscape {

/// One flag for each row of a SampleTable.
using RowMask = std::vector<std::uint8_t>;

/// A value as its input has it: text, a number in its original unit, or neither if it is missing.
struct SampleValue {
    const std::string* text = nullptr;
    double number = missing;
    bool isSinglePrecision = false;

    [[nodiscard]] bool isMissing() const { return !text && !std::isfinite(number); }
};

/// Where one task keeps the values of a field. All are null or negative if the task lacks the field.
struct FieldSource {
    const TableColumn* input = nullptr;
    /// By the file's rows.
    const Labels* attribute = nullptr;
    /// The first of `featureCount` columns of the dataset's features.
    Index feature = -1;
    Index featureCount = 0;

    [[nodiscard]] bool exists() const { return input || attribute || feature >= 0; }
};

/// The columns of one name in all inputs; text columns are matched by their order instead. A vector or an image is one
/// field of many entries.
struct SampleField {
    ColumnSchema schema;
    /// By task; empty for the task, row and class fields.
    std::vector<FieldSource> sources = {};
    Index entryCount = 1;
    /// Its first column in the table. An image has none.
    Index firstColumn = 0;
    std::string unit = {};
    /// Whether it holds text or categories in any task.
    bool isCategorical = false;
    /// Whether its numbers are seconds since 1970.
    bool isTimestamp = false;
    /// The roles that it can be given; empty if the role is fixed.
    std::vector<ColumnRole> allowedRoles = {};
};

/// One column's values for some rows.
struct ColumnValues {
    /// NaN if missing. For a categorical column, indices into `categories`.
    std::vector<double> numbers;
    /// In order of first appearance.
    std::vector<std::string> categories;
    bool isCategorical = false;

    /// Puts the categories in natural order, and renumbers the values to match.
    void sortCategories(const Progress& progress = {});
};

/// All rows of all tasks, one task after another, with the values of their inputs. It copies no value, is immutable,
/// and takes time in proportion to tasks × columns to construct.
class SampleTable {
public:
    /// The indices of the first three fields and columns.
    static constexpr Index taskColumn = 0;
    static constexpr Index rowColumn = 1;
    static constexpr Index classColumn = 2;
    static constexpr Index firstInputField = 3;

    /// The columns of `audit`, if there is one, come first among those of the task that it applies to.
    explicit SampleTable(std::vector<LoadedTask> tasks = {}, TaskAuditPtr audit = {});

    [[nodiscard]] const TaskAuditPtr& getAudit() const { return m_audit; }
    [[nodiscard]] const std::vector<LoadedTask>& getTasks() const { return m_tasks; }
    [[nodiscard]] const Dataset& getDataset(Index task) const { return *m_tasks[task].dataset; }
    [[nodiscard]] Index taskCount() const { return std::ssize(m_tasks); }
    [[nodiscard]] Index rowCount() const { return m_offsets.back(); }
    [[nodiscard]] Index getFirstRow(Index task) const { return m_offsets[task]; }
    [[nodiscard]] Index getTask(Index row) const;
    [[nodiscard]] Index getFileRow(Index row) const;
    [[nodiscard]] std::optional<Index> findRow(Index task, Index fileRow) const;
    /// Whether the task's rows can be drawn as images.
    [[nodiscard]] bool hasImages(Index task) const { return m_hasImages[task]; }
    [[nodiscard]] bool hasImages() const { return std::ranges::contains(m_hasImages, true); }
    [[nodiscard]] bool hasText() const;
    /// The row's text columns, joined. Null if its task has none.
    [[nodiscard]] const std::string* findText(Index row) const;
    /// "mnist/7 row 1041"
    [[nodiscard]] std::string formatRowName(Index row) const;

    [[nodiscard]] const std::vector<SampleField>& getFields() const { return m_fields; }
    [[nodiscard]] Index columnCount() const { return std::ssize(m_columnFields); }
    [[nodiscard]] const SampleField& getField(Index column) const { return m_fields[m_columnFields[column]]; }
    [[nodiscard]] std::string getColumnName(Index column) const;
    /// Whether the column holds the same values as the class column.
    [[nodiscard]] bool repeatsClass(Index column) const;

    /// Whether `getValue` needs the row from `Dataset::fetch` for this cell, because it is still on disk.
    [[nodiscard]] bool needsFetch(Index row, Index column) const;
    /// `fetched` is required if `needsFetch`, and has the row at `fetchedIndex`.
    [[nodiscard]] SampleValue getValue(Index row, Index column, const Features* fetched = nullptr,
                                       Index fetchedIndex = 0) const;
    /// Empty if `value` is missing.
    [[nodiscard]] std::string formatValue(const SampleValue& value, Index column) const;
    /// The values of ascending `rows`. It may read from disk.
    [[nodiscard]] ColumnValues readColumn(Index column, const Indices& rows, const Progress& progress = {}) const;

private:
    void addAuditFields();
    void addFields(Index task, std::map<std::string, Index>& fieldByKey);
    void nameTextFields();

    std::vector<LoadedTask> m_tasks;
    TaskAuditPtr m_audit;
    std::vector<Index> m_offsets{0};
    std::vector<bool> m_hasImages;
    std::vector<SampleField> m_fields;
    Indices m_columnFields;
    bool m_isLabelRepeated = true;
};

using SampleTablePtr = std::shared_ptr<const SampleTable>;

} // namespace taskscape
