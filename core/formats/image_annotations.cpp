#include "core/formats/image_annotations.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/image_formats.h"
#include "core/formats/key_words.h"
#include "core/formats/original_cells.h"
#include "core/formats/saved_schema.h"

#include <unordered_map>

namespace taskscape {
namespace {

struct AnnotationTable {
    /// With one code for each row of the table.
    std::vector<AnnotationColumn> columns = {};
    bool hasHeader = true;
    /// The reader's, which apply if the table is used.
    Diagnostics warnings = {};
};

/// Empty, with a warning, if the file cannot be read.
AnnotationTable readAnnotationTable(const Member& member, const ReadOptions& options, Annotations& annotations,
                                    const ReadContext& reading)
try {
    const Contents contents =
        openContents(member.open(), {options, reading.progress, reading.depth + 1, reading.isVerbatim});
    if (!contents.table)
        throw InputError("{} is not a table.", member.name);
    const Table& table = *contents.table;
    // A project of version 1 has the hash of these columns as text.
    const bool keepsNumbers = reading.options.bitDepth != legacyBitDepth;
    AnnotationTable result{{}, table.hasHeader};
    for (const TableColumn& column : table.columns) {
        if (column.type == ColumnType::Vector || column.type == ColumnType::Unsupported)
            annotations.diagnostics.push_back(
                makeWarning("unused-columns",
                            fmt::format("The column {} of {} is not used: it has no single value for an image.",
                                        column.name, member.name),
                            {{column.name}}));
        else if (reading.isVerbatim && column.type == ColumnType::Number &&
                 (inferOriginalType(column).isText() || (column.toNumbers().array().abs() >= 0x1p53).any()))
            result.columns.push_back({column.name, getOriginalTexts(column)});
        else
            result.columns.push_back(
                {column.name, column.toLabels(), keepsNumbers && column.type == ColumnType::Number});
    }
    for (Diagnostic diagnostic : contents.diagnostics) {
        diagnostic.message = fmt::format("{}: {}", member.name, diagnostic.message);
        if (diagnostic.severity == Severity::Warning)
            result.warnings.push_back(std::move(diagnostic));
    }
    return result;
} catch (const InputError& error) {
    annotations.diagnostics.push_back(makeWarning("unreadable-annotations", "Not used: " + error.getMessage()));
    annotations.usedFiles.insert(&member);
    return {};
}

/// Copies every column but `keyColumn`. `rows` has each image's row, or `noLabel`.
void copyAnnotationRows(Annotations& annotations, const AnnotationTable& table, Index keyColumn, const Indices& rows)
{
    for (Index column = 0; column < std::ssize(table.columns); ++column) {
        if (column == keyColumn)
            continue;
        const AnnotationColumn& source = table.columns[column];
        AnnotationColumn& target = annotations.findOrAddColumn(
            !table.hasHeader && column == keyColumn + 1 ? "label" : source.name, std::ssize(rows));
        const auto firstCode = static_cast<std::int32_t>(target.cells.names.size());
        target.isNumeric = source.isNumeric && (target.isNumeric || firstCode == 0);
        target.cells.names.append_range(source.cells.names);
        for (std::size_t image = 0; image < rows.size(); ++image) {
            if (rows[image] != noLabel && source.cells.codes[rows[image]] != noLabel)
                target.cells.codes[image] = firstCode + source.cells.codes[rows[image]];
        }
    }
    annotations.diagnostics.append_range(table.warnings);
}

std::string getCellText(const Labels& cells, Index row)
{
    return cells.codes[row] == noLabel ? "" : cells.names[cells.codes[row]];
}

void reportRepeatedRows(Annotations& annotations, const std::string& source, const std::vector<std::string>& paths)
{
    if (!paths.empty())
        annotations.diagnostics.push_back(
            makeWarning("duplicate-annotations",
                        fmt::format("Ignored {} of {}, since another row names the same image: {}.",
                                    counted(std::ssize(paths), "row", "rows"), source, listed(paths, 3)),
                        {.rowCount = std::ssize(paths)}));
}

std::string getImageStem(std::string_view path)
{
    path = path.substr(path.find_last_of("/\\") + 1);
    return std::string(isImageName(path) ? path.substr(0, path.rfind('.')) : path);
}

/// Finds the row of a column that names an image: by its path, by the end of its path, or by a unique stem.
class ImageNameIndex {
public:
    explicit ImageNameIndex(const Labels& column)
    {
        for (std::int32_t row = 0; row < std::ssize(column.codes); ++row) {
            if (column.codes[row] == noLabel)
                continue;
            const std::string& name = column.names[column.codes[row]];
            m_rows[name] = row;
            if (const auto [entry, isNew] = m_rows.try_emplace(getImageStem(name), row); !isNew && entry->second != row)
                entry->second = noLabel;
        }
    }

    /// `noLabel` for an image that no row names.
    [[nodiscard]] Indices findRows(const MemberList& images) const
    {
        Indices rows;
        for (const Member* image : images) {
            const std::string& path = image->name;
            auto entry = m_rows.find(path);
            for (std::size_t slash = 0;
                 entry == m_rows.end() && (slash = path.find('/', slash + 1)) != std::string::npos;)
                entry = m_rows.find(path.substr(slash + 1));
            entry = entry == m_rows.end() ? m_rows.find(getImageStem(path)) : entry;
            rows.push_back(entry == m_rows.end() ? noLabel : entry->second);
        }
        return rows;
    }

private:
    std::unordered_map<std::string, std::int32_t> m_rows;
};

/// Returns false if `keyColumn` does not name most of the images.
bool joinByImageName(Annotations& annotations, const AnnotationTable& table, Index keyColumn,
                     const ImageSelection& selection, const std::string& source)
{
    const Labels& keys = table.columns[keyColumn].cells;
    const ImageNameIndex index(keys);
    const Indices rows = index.findRows(selection.images);
    if (2 * std::ranges::count(rows, noLabel) >= std::ssize(rows))
        return false;
    copyAnnotationRows(annotations, table, keyColumn, rows);

    std::vector<std::string> unannotated;
    for (std::size_t image = 0; image < rows.size(); ++image) {
        if (rows[image] == noLabel)
            unannotated.push_back(selection.images[image]->name);
    }
    std::unordered_set<std::int32_t> matchedRows(rows.begin(), rows.end());
    for (const std::int32_t row : index.findRows(selection.otherSplitImages))
        matchedRows.insert(row);
    std::unordered_set<std::int32_t> matchedKeys;
    for (const std::int32_t row : matchedRows) {
        if (row != noLabel)
            matchedKeys.insert(keys.codes[row]);
    }
    std::vector<std::string> orphans;
    std::vector<std::string> repeats;
    for (std::int32_t row = 0; row < std::ssize(keys.codes); ++row) {
        if (!matchedRows.contains(row))
            (matchedKeys.contains(keys.codes[row]) ? repeats : orphans).push_back(getCellText(keys, row));
    }
    annotations.reportUnmatched(source, unannotated, orphans);
    reportRepeatedRows(annotations, source, repeats);
    return true;
}

/// The path within the collection, for a `relativePath` in `metadataFile`.
std::string resolveImagePath(const Member& metadataFile, std::string relativePath)
{
    std::ranges::replace(relativePath, '\\', '/');
    const std::string path =
        metadataFile.name.substr(0, metadataFile.name.size() - metadataFile.fileName().size()) + relativePath;
    return path.contains("./") || path.contains("//") ? std::filesystem::path(path).lexically_normal().generic_string()
                                                      : path;
}

/// The index of "file_name", or else of the first name that ends in "_file_name".
std::optional<Index> findFileNameColumn(const AnnotationTable& table)
{
    auto found = std::ranges::find(table.columns, "file_name", &AnnotationColumn::name);
    if (found == table.columns.end())
        found =
            std::ranges::find_if(table.columns, [](const auto& column) { return column.name.ends_with("_file_name"); });
    return found == table.columns.end() ? std::nullopt : std::optional(found - table.columns.begin());
}

} // namespace

AnnotationColumn& Annotations::findOrAddColumn(const std::string& name, Index imageCount)
{
    const auto found = std::ranges::find(columns, name, &AnnotationColumn::name);
    return found != columns.end() ? *found : columns.emplace_back(name, Labels{Indices(imageCount, noLabel), {}});
}

void Annotations::reportUnmatched(const std::string& source, const std::vector<std::string>& imagesWithoutAnnotation,
                                  const std::vector<std::string>& annotationsWithoutImage)
{
    if (const Index count = std::ssize(imagesWithoutAnnotation); count > 0)
        diagnostics.push_back(
            makeWarning("images-without-annotation",
                        fmt::format("{} no annotation in {}: {}.", counted(count, "image has", "images have"), source,
                                    listed(imagesWithoutAnnotation, 3)),
                        {.rowCount = count}));
    if (const Index count = std::ssize(annotationsWithoutImage); count > 0)
        diagnostics.push_back(
            makeWarning("annotations-without-image",
                        fmt::format("{} in {} {} no image: {}.", counted(count, "annotation", "annotations"), source,
                                    count == 1 ? "has" : "have", listed(annotationsWithoutImage, 3)),
                        {.rowCount = count}));
}

bool isMetadataFile(const Member& member)
{
    return std::ranges::contains(std::array{"metadata.jsonl", "metadata.csv", "metadata.parquet"}, member.fileName());
}

bool addMetadataColumns(Annotations& annotations, const ImageSelection& selection, const ReadContext& reading)
{
    if (std::ranges::none_of(selection.otherFiles, [](const Member* file) { return isMetadataFile(*file); }))
        return false;
    std::unordered_map<std::string_view, std::int32_t> imageIndices;
    for (std::int32_t image = 0; image < std::ssize(selection.images); ++image)
        imageIndices[selection.images[image]->name] = image;
    for (const Member* image : selection.otherSplitImages)
        imageIndices[image->name] = noLabel;

    std::vector<bool> isAnnotated(selection.images.size());
    std::vector<std::string> sources;
    std::vector<std::string> orphans;
    std::vector<std::string> repeats;
    for (const Member* file : selection.otherFiles) {
        if (file->name == getSchemaPath(imageMetadataName))
            annotations.usedFiles.insert(file);
        const AnnotationTable table = isMetadataFile(*file)
                                          ? readAnnotationTable(*file, {.header = "yes"}, annotations, reading)
                                          : AnnotationTable{};
        const auto keyColumn = findFileNameColumn(table);
        if (!keyColumn)
            continue;
        const Labels& keys = table.columns[*keyColumn].cells;
        Indices rows(selection.images.size(), noLabel);
        for (std::int32_t row = 0; row < std::ssize(keys.codes); ++row) {
            std::string path = resolveImagePath(*file, getCellText(keys, row));
            const auto found = imageIndices.find(path);
            if (found == imageIndices.end()) {
                orphans.push_back(std::move(path));
            } else if (found->second != noLabel && isAnnotated[found->second]) {
                repeats.push_back(std::move(path));
            } else if (found->second != noLabel) {
                isAnnotated[found->second] = true;
                rows[found->second] = row;
            }
        }
        // Without any match the paths follow another convention, which `addTableColumns` may recognise.
        if (sources.empty() && std::ranges::count(rows, noLabel) == std::ssize(rows)) {
            orphans.clear();
            continue;
        }
        copyAnnotationRows(annotations, table, *keyColumn, rows);
        annotations.usedFiles.insert(file);
        sources.push_back(file->name);
    }
    if (sources.empty())
        return false;
    std::vector<std::string> unannotated;
    for (std::size_t image = 0; image < isAnnotated.size(); ++image) {
        if (!isAnnotated[image])
            unannotated.push_back(selection.images[image]->name);
    }
    const std::string source = listed(sources, 2);
    annotations.diagnostics.push_back(makeInfo("annotations", "columns from " + source));
    annotations.reportUnmatched(source, unannotated, orphans);
    reportRepeatedRows(annotations, source, repeats);
    return true;
}

void addTableColumns(Annotations& annotations, const ImageSelection& selection, const ReadContext& reading)
{
    constexpr Index maxKeyColumn = 2;
    for (const Member* file : selection.otherFiles) {
        const std::string name = lowerCase(file->fileName());
        const bool isTable = name.ends_with(".csv") || name.ends_with(".tsv") ||
                             (name.ends_with(".txt") && (name.contains("annot") || name.contains("label"))) ||
                             (isMetadataFile(*file) && reading.options.bitDepth != legacyBitDepth);
        if (!isTable || file->size == 0 || annotations.usedFiles.contains(file) ||
            (!selection.split.empty() && !splitOfKey(file->name).empty() && splitOfKey(file->name) != selection.split))
            continue;
        const AnnotationTable table = readAnnotationTable(*file, {}, annotations, reading);
        for (Index key = 0; table.columns.size() > 1 && key <= maxKeyColumn && key < std::ssize(table.columns); ++key) {
            if (joinByImageName(annotations, table, key, selection, file->name)) {
                annotations.diagnostics.push_back(makeInfo("annotations", "columns from " + file->name));
                annotations.usedFiles.insert(file);
                return;
            }
        }
        if (isMetadataFile(*file) && annotations.usedFiles.insert(file).second)
            annotations.diagnostics.push_back(makeWarning(
                "unreadable-annotations",
                fmt::format(
                    "Not used: {} has no column file_name with the paths of the images, relative to its own directory.",
                    file->name)));
    }
}

} // namespace taskscape
