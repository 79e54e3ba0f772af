#include "core/formats/json_layouts.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/json_columns.h"
#include "core/formats/key_words.h"
#include "core/formats/table_choice.h"

#include <set>
#include <unordered_map>

namespace taskscape {
namespace {

using JsonArray = simdjson::dom::array;
using JsonElement = simdjson::dom::element;
using JsonObject = simdjson::dom::object;

/// Nothing if the value is absent or has another type.
template <typename T>
std::optional<T> getJsonAs(simdjson::simdjson_result<JsonElement> element)
{
    T value{};
    return element.get(value) == simdjson::SUCCESS ? std::optional(value) : std::nullopt;
}

/// The library's own `size` saturates at 2^24.
Index countJsonElements(JsonArray array)
{
    Index count = 0;
    for (auto element = array.begin(); element != array.end(); ++element)
        ++count;
    return count;
}

void declareColumnRole(Contents& contents, std::string_view name, ColumnRole role)
{
    for (TableColumn& column : contents.table->columns) {
        if (column.name == name)
            column.declaredRole = role;
    }
}

void reportUnusedKeys(Contents& contents, const std::vector<std::string>& keys)
{
    if (!keys.empty())
        contents.diagnostics.push_back(makeWarning(
            "unused-keys", fmt::format("These keys are not part of the table, and are not used: {}.", listed(keys)),
            {keys}));
}

std::vector<std::string> getKeysBesides(JsonObject object, const std::set<std::string_view>& usedKeys)
{
    std::vector<std::string> keys;
    for (const auto member : object) {
        if (!usedKeys.contains(member.key))
            keys.emplace_back(member.key);
    }
    return keys;
}

/// Adds the row keys as an identifier column, under a name that no other column has.
void addIndexColumn(Contents& contents, const std::vector<std::string>& keys)
{
    TextEncoder encoder;
    for (const std::string& key : keys)
        encoder.append(key);
    std::string name = "index";
    while (std::ranges::contains(contents.table->columns, name, &TableColumn::name))
        name.insert(0, "_");
    contents.table->columns.push_back({.name = name,
                                       .type = ColumnType::Text,
                                       .texts = std::move(encoder).finish(),
                                       .declaredRole = ColumnRole::Identifier});
}

std::string formatJsonKey(JsonElement key)
{
    return key.is_string() ? std::string(key.get_string().value_unsafe()) : simdjson::minify(key);
}

/// pandas' orient "split": {"columns": [...], "index": [...], "data": [[...], ...]}.
std::optional<Contents> readSplitLayout(JsonObject root, const std::string& source)
{
    const auto columns = getJsonAs<JsonArray>(root["columns"]);
    const auto rows = getJsonAs<JsonArray>(root["data"]);
    if (!columns || !rows || !rows->at(0).is_array())
        return std::nullopt;
    std::vector<std::string> names;
    for (const JsonElement column : *columns) {
        const auto name = getJsonAs<std::string_view>(column["name"]);
        names.push_back(name ? std::string(*name) : formatJsonKey(column));
    }
    JsonTableBuilder builder(source);
    for (Index row = 0; const JsonElement record : *rows) {
        JsonArray cells;
        if (record.get(cells) != simdjson::SUCCESS || cells.size() != names.size())
            throw InputError("{}: row {} of \"data\" is not a list of {}, one for each of \"columns\". Correct it.",
                             source, row, counted(std::ssize(names), "value", "values"));
        for (auto name = names.begin(); const JsonElement cell : cells)
            builder.setCell(row, *name++, cell);
        ++row;
    }
    Contents contents = std::move(builder).finish();
    std::set<std::string_view> usedKeys{"columns", "data"};
    if (const auto index = getJsonAs<JsonArray>(root["index"]);
        index && countJsonElements(*index) == contents.table->rowCount) {
        std::vector<std::string> keys;
        for (const JsonElement key : *index)
            keys.push_back(formatJsonKey(key));
        addIndexColumn(contents, keys);
        usedKeys.insert("index");
    }
    reportUnusedKeys(contents, getKeysBesides(root, usedKeys));
    return contents;
}

/// pandas' orient "table": {"schema": {"fields": [...], "primaryKey": [...]}, "data": [{...}, ...]}.
std::optional<Contents> readSchemaLayout(JsonObject root, const std::string& source)
{
    const auto fields = getJsonAs<JsonArray>(root["schema"]["fields"]);
    const auto rows = getJsonAs<JsonArray>(root["data"]);
    if (!fields || !rows)
        return std::nullopt;
    JsonTableBuilder builder(source);
    for (const JsonElement record : *rows)
        builder.setRecord(builder.rowCount(), record);
    Contents contents = std::move(builder).finish();
    for (const JsonElement field : *fields) {
        const std::string_view name = getJsonAs<std::string_view>(field["name"]).value_or("");
        const std::string_view type = getJsonAs<std::string_view>(field["type"]).value_or("");
        if (type == "datetime" || type == "date" || type == "time")
            declareColumnRole(contents, name, ColumnRole::Time);
        else if (field["constraints"]["enum"].is_array())
            declareColumnRole(contents, name, ColumnRole::Categorical);
    }
    if (const auto primaryKey = getJsonAs<JsonArray>(root["schema"]["primaryKey"])) {
        for (const JsonElement name : *primaryKey)
            declareColumnRole(contents, formatJsonKey(name), ColumnRole::Identifier);
    }
    reportUnusedKeys(contents, getKeysBesides(root, {"schema", "data"}));
    return contents;
}

/// Whether the outer keys of an object of objects are its rows, as in the orient "index", or else its columns.
bool areOuterKeysRows(JsonObject root)
{
    const auto hasIntegerKeys = [](JsonObject object) {
        auto member = object.begin();
        while (member != object.end() && parseNumber<std::int64_t>(member.key()))
            ++member;
        return member == object.end();
    };
    const JsonObject first = root.begin().value().get_object().value_unsafe();
    if (hasIntegerKeys(root) != hasIntegerKeys(first))
        return hasIntegerKeys(root);
    // A column has one type, whereas a row mixes numbers with text or lists.
    const auto getTypeClass = [](JsonElement value) {
        return value.is_number() ? simdjson::dom::element_type::DOUBLE : value.type();
    };
    std::set<simdjson::dom::element_type> innerTypes;
    std::set<simdjson::dom::element_type> outerTypes;
    for (const auto member : first)
        innerTypes.insert(getTypeClass(member.value));
    for (const auto member : root) {
        if (JsonElement value; member.value[first.begin().key()].get(value) == simdjson::SUCCESS)
            outerTypes.insert(getTypeClass(value));
    }
    innerTypes.erase(simdjson::dom::element_type::NULL_VALUE);
    outerTypes.erase(simdjson::dom::element_type::NULL_VALUE);
    return (innerTypes.size() > 1) != (outerTypes.size() > 1) ? innerTypes.size() > 1 : root.size() > first.size();
}

/// Sets the cells of {column: {row: value}}, and returns the row keys.
std::vector<std::string> setKeyedColumns(JsonTableBuilder& builder, JsonObject root, const Progress& progress)
{
    std::vector<std::string> keys;
    std::unordered_map<std::string_view, Index> rowIndices;
    std::vector<std::pair<Index, JsonElement>> cells;
    for (const auto [name, column] : root) {
        progress.throwIfCancelled();
        cells.clear();
        for (const JsonObject values = column.get_object().value_unsafe(); const auto [key, value] : values) {
            // Columns usually have the same keys in the same order.
            Index row = std::ssize(cells);
            if (row >= std::ssize(keys) || keys[row] != key)
                row = rowIndices.try_emplace(key, std::ssize(keys)).first->second;
            if (row == std::ssize(keys))
                keys.emplace_back(key);
            cells.emplace_back(row, value);
        }
        if (const auto getRow = &std::pair<Index, JsonElement>::first; !std::ranges::is_sorted(cells, {}, getRow))
            std::ranges::stable_sort(cells, {}, getRow);
        for (const auto& [row, value] : cells)
            builder.setCell(row, name, value);
    }
    return keys;
}

/// pandas' orients "columns", {column: {row: value}}, and "index", {row: {column: value}}.
std::optional<Contents> readKeyedLayout(JsonObject root, const std::string& source, const Progress& progress)
{
    if (root.size() == 0)
        return std::nullopt;
    for (const auto member : root) {
        if (!member.value.is_object())
            return std::nullopt;
    }
    // Objects that wrap a table, such as {"response": {"items": [...]}}, share no key.
    const JsonObject first = root.begin().value().get_object().value_unsafe();
    std::size_t sharingCount = 0;
    for (const auto member : root)
        sharingCount += first.size() > 0 && member.value[first.begin().key()].error() == simdjson::SUCCESS ? 1 : 0;
    if (sharingCount < 2 && (first.size() == 0 || !parseNumber<std::int64_t>(first.begin().key())))
        return std::nullopt;

    JsonTableBuilder builder(source);
    std::vector<std::string> keys;
    const bool isByRows = areOuterKeysRows(root);
    if (isByRows) {
        for (const auto [key, record] : root) {
            builder.setRecord(std::ssize(keys), record);
            keys.emplace_back(key);
        }
    } else {
        keys = setKeyedColumns(builder, root, progress);
    }
    Contents contents = std::move(builder).finish();
    addIndexColumn(contents, keys);
    contents.diagnostics.push_back(
        makeInfo("json-orient", isByRows ? "one object for each row" : "one object for each column"));
    return contents;
}

/// A value below the root that is no object.
struct JsonLeaf {
    /// The keys that lead to it, with dots between them.
    std::string name;
    JsonElement value;
    /// 0 unless it is an array.
    Index length = 0;
    bool hasRecords = false;
};

void collectJsonLeaves(JsonObject object, const std::string& prefix, std::vector<JsonLeaf>& leaves)
{
    for (const auto [key, value] : object) {
        const std::string name = prefix + std::string(key);
        if (JsonObject inner; value.get(inner) == simdjson::SUCCESS)
            collectJsonLeaves(inner, name + '.', leaves);
        else if (JsonArray array; value.get(array) == simdjson::SUCCESS)
            leaves.push_back({name, value, countJsonElements(array), array.at(0).is_object()});
        else
            leaves.push_back({name, value});
    }
}

/// {"data": [{...}, ...]} and {"x": [...], "y": [...]}: an array of records, or else the longest array, sets the row
/// count, and each other array of that length is a column.
Contents readArrayLayout(JsonObject root, const std::string& source, const ReadOptions& options)
{
    std::vector<JsonLeaf> leaves;
    collectJsonLeaves(root, {}, leaves);
    std::vector<std::string> recordNames;
    Index rowCount = 0;
    for (const JsonLeaf& leaf : leaves) {
        if (leaf.hasRecords)
            recordNames.push_back(leaf.name);
        rowCount = std::max(rowCount, leaf.length);
    }
    if (rowCount == 0)
        throw InputError("{} is JSON that holds no table. Give an array of records, JSON Lines, or an object with an "
                         "array for each column.",
                         source);
    TableChoice choice;
    const JsonLeaf* records = nullptr;
    if (!recordNames.empty()) {
        choice = chooseTable(recordNames, options, source, "arrays of records");
        records = &*std::ranges::find(leaves, recordNames[choice.index], &JsonLeaf::name);
        rowCount = records->length;
    }

    JsonTableBuilder builder(source);
    std::vector<std::string> unusedKeys;
    for (const JsonLeaf& leaf : leaves) {
        if (leaf.hasRecords && &leaf != records)
            continue;
        if (leaf.length != rowCount) {
            unusedKeys.push_back(leaf.name);
            continue;
        }
        const JsonArray elements = leaf.value.get_array().value_unsafe();
        for (Index row = 0; const JsonElement element : elements)
            leaf.hasRecords ? builder.setRecord(row++, element) : builder.setCell(row++, leaf.name, element);
    }
    Contents contents = std::move(builder).finish();
    choice.addTo(contents);
    reportUnusedKeys(contents, unusedKeys);
    return contents;
}

} // namespace

Contents readJsonObjectTable(JsonObject root, const std::string& source, const ReadContext& reading)
{
    // {"train": {...}, "test": {...}} has a table in each split.
    std::vector<std::string> splitNames;
    for (const auto [key, value] : root) {
        if (value.is_object() && !splitOfWord(lowerCase(key)).empty() && key.size() > 2)
            splitNames.emplace_back(key);
    }
    if (!splitNames.empty() && 2 * splitNames.size() >= root.size()) {
        const TableChoice choice = chooseTable(splitNames, reading.options, source, "splits");
        const JsonObject inner = root[splitNames[choice.index]].get_object().value_unsafe();
        Contents contents = readJsonObjectTable(inner, source, {{}, reading.progress});
        choice.addTo(contents);
        reportUnusedKeys(contents, getKeysBesides(root, {splitNames.begin(), splitNames.end()}));
        return contents;
    }
    if (auto contents = readSplitLayout(root, source))
        return std::move(*contents);
    if (auto contents = readSchemaLayout(root, source))
        return std::move(*contents);
    if (auto contents = readKeyedLayout(root, source, reading.progress))
        return std::move(*contents);
    return readArrayLayout(root, source, reading.options);
}

} // namespace taskscape
