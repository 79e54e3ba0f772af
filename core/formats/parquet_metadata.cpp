#include "core/formats/parquet_metadata.h"

namespace taskscape {
namespace {

/// Null if `object` is no object or lacks the key.
const nlohmann::json& getJsonMember(const nlohmann::json& object, std::string_view key)
{
    static const nlohmann::json null;
    return object.contains(key) ? object[key] : null;
}

/// The description of the elements, if this one describes a Sequence or a List.
const nlohmann::json* getElementFeature(const nlohmann::json* feature)
{
    if (feature->is_array() && feature->size() == 1)
        return getElementFeature(&feature->front());
    const bool isList = feature->contains("feature") && getJsonMember(*feature, "_type").is_string();
    return isList ? getElementFeature(&feature->at("feature")) : feature;
}

/// Empty unless the feature is a ClassLabel.
std::vector<std::string> getClassLabelNames(const nlohmann::json& features, const std::vector<std::string>& path)
{
    const nlohmann::json* feature = &features;
    for (const std::string& name : path)
        feature = getElementFeature(&getJsonMember(*feature, name));
    const nlohmann::json& names = getJsonMember(*feature, "names");
    if (!names.is_array() || !std::ranges::all_of(names, &nlohmann::json::is_string))
        return {};
    return {names.begin(), names.end()};
}

} // namespace

void ArrowMetadata::addShard(const std::string& pandas, const std::string& huggingFace)
{
    const auto frame = nlohmann::json::parse(pandas, nullptr, false);
    // A RangeIndex is an object here, and has no column.
    for (const nlohmann::json& index : getJsonMember(frame, "index_columns")) {
        if (index.is_string())
            m_indexNames.insert(index.get<std::string>());
    }
    const auto dataset = nlohmann::json::parse(huggingFace, nullptr, false);
    const nlohmann::json& features = getJsonMember(getJsonMember(dataset, "info"), "features");
    if (features.is_object() && !std::ranges::contains(m_features, features))
        m_features.push_back(features);
}

void ArrowMetadata::applyTo(NestedColumn& nested, const std::vector<std::string>& path) const
{
    TableColumn& column = nested.column;
    if (m_indexNames.contains(path.front()))
        column.declaredRole = ColumnRole::Identifier;

    std::set<std::vector<std::string>> distinctNames;
    for (const nlohmann::json& features : m_features)
        distinctNames.insert(getClassLabelNames(features, path));
    distinctNames.erase(std::vector<std::string>());
    if (distinctNames.empty() || column.type != ColumnType::Number || !nested.isInteger)
        return;
    if (distinctNames.size() > 1) {
        column = makeUnsupportedColumn(column.name, "has different class names in different shards");
        return;
    }
    const std::vector<std::string>& names = *distinctNames.begin();
    const Vector values = nested.numbers.column(0);
    if ((values.array() >= static_cast<double>(names.size())).any())
        return;
    // The library writes -1 for a row that has no label.
    Indices codes(values.size());
    std::ranges::transform(values, codes.begin(),
                           [](double value) { return value >= 0 ? static_cast<std::int32_t>(value) : noLabel; });
    TextEncoder encoder;
    encoder.append({std::move(codes), names});
    column.type = ColumnType::Text;
    column.valueNames = names;
    column.texts = std::move(encoder).finish();

    // Among several ClassLabels, as in CIFAR-100, the file does not say which is the target.
    const auto isClassLabel = [&](const auto& item) {
        return !getClassLabelNames(m_features.front(), {item.key()}).empty();
    };
    const auto items = m_features.front().items();
    if (path.size() == 1 && std::count_if(items.begin(), items.end(), isClassLabel) == 1)
        column.declaredRole = ColumnRole::Label;
    else if (nested.listLengths.empty())
        column.declaredRole = ColumnRole::Categorical;
}

} // namespace taskscape
