#pragma once

#include "core/formats/collection.h"
#include "core/persistence/save_parts.h"

namespace taskscape {

/// The values that one part has for a saved column. Exactly one of `cells`, `readArray` and `files` is set, or none if
/// the part lacks the column.
struct SourceColumn {
    std::string name;
    ColumnRole role = ColumnRole::Ignored;
    /// Utf8 for text.
    ElementType type = {};
    /// One value for each row.
    std::shared_ptr<const TableColumn> cells = {};
    /// The stored values of ascending rows, each of `rowShape`.
    std::function<Features(const Indices&, const Progress&)> readArray = {};
    std::shared_ptr<const std::vector<Member>> files = {};
    /// Whether those three are indexed by the rows of the source, rather than by those of the part.
    bool usesFileRows = true;
    std::vector<Index> rowShape = {};
    std::optional<ImageShape> image = {};
    /// The names of an array's entries, if it has any.
    std::vector<std::string> entryNames = {};
    bool isSparse = false;
    bool hasMissingValues = false;
    /// Whether it is the feature array, rather than a table's column or an array beside the features.
    bool isFeatureArray = false;
    /// The type of `cells` in the task, after text was parsed.
    ColumnType parsedType = ColumnType::Number;

    [[nodiscard]] bool exists() const { return cells || readArray || files; }
    [[nodiscard]] Index getRowSize() const;
    /// Whether `cells` has integers that a double cannot hold.
    [[nodiscard]] bool hasInexactIntegers() const;
};

/// Whether `type` holds each of `numbers` exactly.
[[nodiscard]] bool fitsType(const Vector& numbers, const ElementType& type);

/// For a column of one value or one vector in each row.
[[nodiscard]] SourceColumn makeSourceColumn(std::shared_ptr<const TableColumn> cells, ColumnRole role);

/// Reads each source once more, for what loading does not keep: spellings, exact times, unused arrays and image files.
class SourceReader {
public:
    SourceReader(Diagnostics& warnings, Progress progress) : m_warnings(warnings), m_progress(std::move(progress)) {}

    /// All but the feature array, in the source's order. Throws InputError if the source has changed.
    [[nodiscard]] std::vector<SourceColumn> readColumns(const SavePart& part);
    /// Null unless the features are image files.
    [[nodiscard]] std::shared_ptr<const std::vector<Member>> findFeatureFiles(const SavePart& part);

private:
    [[nodiscard]] const InputPtr& getVerbatimInput(const InputPtr& input);
    void reportOmission(const InputTable& input, const std::string& name, const std::string& problem);

    Diagnostics& m_warnings;
    Progress m_progress;
    std::map<InputPtr, InputPtr> m_verbatimInputs;
};

/// Replaces the label columns among `columns` by one with the part's current labels. A regression target and several
/// label columns stay while the labels follow from them; with `needsScalar`, only the former does.
void applyCurrentLabels(std::vector<SourceColumn>& columns, const SavePart& part, bool needsScalar);

} // namespace taskscape
