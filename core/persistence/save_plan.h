#pragma once

#include "core/formats/saved_schema.h"
#include "core/persistence/save_features.h"

namespace taskscape {

/// One column or array of the output.
struct SavedColumn {
    std::string name;
    ColumnRole role = ColumnRole::Ignored;
    /// It holds the values of all parts.
    ElementType type = {};
    /// By part.
    std::vector<SourceColumn> sources = {};

    /// The first source that exists, whose row shape all have.
    [[nodiscard]] const SourceColumn& getFirstSource() const
    {
        return *std::ranges::find_if(sources, &SourceColumn::exists);
    }
    [[nodiscard]] bool hasMissingValues() const;
    [[nodiscard]] SavedSchema::Entry makeSchemaEntry() const;
};

/// Consecutive rows of one part.
struct RowBatch {
    Index part = 0;
    Indices partRows;
    Indices fileRows;

    [[nodiscard]] Index rowCount() const { return std::ssize(partRows); }
    [[nodiscard]] const Indices& getRows(const SourceColumn& source) const
    {
        return source.usesFileRows ? fileRows : partRows;
    }
};

/// What a save writes. It holds no feature values beyond those of the loaded tasks.
struct SavePlan {
    std::vector<SavePart> parts;
    /// The feature array is the first, if there is one, and `sourceRowName` the last.
    std::vector<SavedColumn> columns = {};
    Index rowCount = 0;
    /// Without columns, which each format names in its own way.
    SavedSchema schema = {};
    Diagnostics warnings = {};

    /// All rows in order, in batches of a few million cells if a row has `rowSize`.
    [[nodiscard]] std::vector<RowBatch> makeBatches(Index rowSize) const;
    /// The number of cells in a row, with an image file counted as a large array.
    [[nodiscard]] Index countRowCells() const;
};

/// Throws InputError if the sources have changed, or have arrays of one name and different shapes.
[[nodiscard]] SavePlan makeSavePlan(std::vector<SavePart> parts, SaveFormat format, const Progress& progress);

/// Makes names distinct with the suffixes "_2", "_3" and so on, also where letter case is ignored.
class UniqueNames {
public:
    /// `stem`, the first suffix that makes it unused, and `extension`.
    std::string add(const std::string& stem, const std::string& extension = {});

private:
    /// For each case-folded name, the last suffix that was tried.
    std::map<std::string, Index> m_lastSuffixes;
};

/// A name of at most 100 bytes that is one visible path component on Linux, macOS and Windows.
[[nodiscard]] std::string makeSafeFileName(std::string_view name);

} // namespace taskscape
