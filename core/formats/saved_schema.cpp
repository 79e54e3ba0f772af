#include "core/formats/saved_schema.h"

#include <nlohmann/json.hpp>

namespace taskscape {
namespace {

constexpr int savedSchemaVersion = 1;

} // namespace

bool isSourceColumnName(std::string_view name)
{
    return std::ranges::any_of(std::array{sourceRowName, sourceTaskName}, [&](std::string_view prefix) {
        return name.starts_with(prefix) && name.find_first_not_of("_0123456789", prefix.size()) == std::string::npos;
    });
}

std::string formatSavedSchema(const SavedSchema& schema)
{
    nlohmann::ordered_json json{{"version", savedSchemaVersion},
                                {"feature-array", schema.featureArray},
                                {"label-kind", schema.labelKind},
                                {"shape", schema.shape}};
    for (const SavedSchema::Entry& entry : schema.columns) {
        auto& column = json["columns"].emplace_back();
        column = {{"name", entry.name}, {"role", toString(entry.role)}};
        if (entry.type)
            column["type"] = entry.type == ColumnType::Number ? "number" : "text";
    }
    return json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n";
}

std::optional<SavedSchema> parseSavedSchema(std::string_view text)
try {
    if (text.empty())
        return std::nullopt;
    const auto json = nlohmann::json::parse(text);
    if (json.at("version") != savedSchemaVersion)
        return std::nullopt;
    SavedSchema schema{{}, json.at("feature-array"), json.at("label-kind"), json.at("shape")};
    for (const nlohmann::json& column : json.at("columns")) {
        const auto role = parseEnum<ColumnRole>(roleNames, column.at("role").get<std::string>());
        if (!role)
            return std::nullopt;
        SavedSchema::Entry& entry = schema.columns.emplace_back(column.at("name").get<std::string>(), *role);
        if (column.contains("type"))
            entry.type = column["type"] == "number" ? ColumnType::Number : ColumnType::Text;
    }
    return schema;
} catch (const nlohmann::json::exception&) {
    return std::nullopt;
}

std::filesystem::path getSchemaPath(const std::filesystem::path& table)
{
    return std::filesystem::path(table).concat(".schema.json");
}

} // namespace taskscape
