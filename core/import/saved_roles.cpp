#include "core/import/saved_roles.h"

#include <map>

namespace taskscape {
namespace {

bool selectsLabel(const ReadOptions& options)
{
    return !options.labels.empty() || !options.labelColumn.empty() || options.role.contains("=label");
}

} // namespace

std::optional<SavedSchema> findSavedSchema(const Contents& contents, const std::filesystem::path& path)
{
    std::error_code ignored;
    if (!contents.savedSchema.empty())
        return parseSavedSchema(contents.savedSchema);
    const std::filesystem::path file = getSchemaPath(is_directory(path, ignored) ? path / imageMetadataName : path);
    if (!is_regular_file(file, ignored))
        return std::nullopt;
    auto schema = parseSavedSchema(Input::ofFile(file).whole({}).bytes);
    return schema && contents.table && matchSavedColumns(*contents.table, *schema).empty() ? std::nullopt : schema;
}

void applySavedOptions(ReadOptions& options, const SavedSchema& schema, const Contents& contents)
{
    if (options.features.empty() && options.shape.empty() && options.exclude.empty() && options.role.empty())
        options.shape = schema.shape;
    if (options.features.empty() && std::ranges::contains(contents.arrays, schema.featureArray, &StoredArray::key))
        options.features = schema.featureArray;
    if (selectsLabel(options))
        return;
    if (options.labelKind.empty())
        options.labelKind = schema.labelKind;
    if (options.minusOne.empty())
        options.minusOne = "class";
    const auto isLabel = [](const SavedSchema::Entry& entry) { return entry.role == ColumnRole::Label; };
    const auto labelCount = std::ranges::count_if(schema.columns, isLabel);
    if (labelCount == 0)
        options.labels = "none";
    else if (labelCount == 1 && !contents.table && !contents.hasColumns)
        options.labels = std::ranges::find_if(schema.columns, isLabel)->name;
}

std::vector<SavedSchema::Entry> matchSavedColumns(const Table& table, const SavedSchema& schema)
{
    // Columns of one name are matched in order.
    std::multimap<std::string_view, const SavedSchema::Entry*> unmatched;
    for (const SavedSchema::Entry& entry : schema.columns)
        unmatched.emplace(entry.name, &entry);
    std::vector<SavedSchema::Entry> entries;
    for (const TableColumn& column : table.columns) {
        const auto found = unmatched.lower_bound(column.name);
        if (found == unmatched.end() || found->first != column.name)
            return {};
        entries.push_back(*found->second);
        unmatched.erase(found);
    }
    return entries;
}

void applySavedRoles(InputTable& input, const SavedSchema& schema, const ReadOptions& requested)
{
    const bool selectsFeatures = !requested.features.empty() || !requested.textColumns.empty();
    for (Index index = 0; const SavedSchema::Entry& entry : matchSavedColumns(input.table, schema)) {
        if (!(entry.role == ColumnRole::Label ? selectsLabel(requested) : selectsFeatures))
            input.savedRoles[index] = entry.role;
        ++index;
    }
}

} // namespace taskscape
