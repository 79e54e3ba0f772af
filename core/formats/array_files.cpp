#include "core/base/text.h"
#include "core/formats/collection.h"
#include "core/formats/saved_schema.h"
#include "core/formats/sparse_formats.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

bool isNpy(const Member& member)
{
    return lowerCase(member.name).ends_with(".npy");
}

bool isOneArray(const Member& member)
{
    return isNpy(member) || member.name.contains("-ubyte");
}

/// The layout of the Cora and CiteSeer graphs: "adj" is the adjacency matrix, and "attr" has the nodes' features.
void renameGraphArrays(std::vector<StoredArray>& arrays)
{
    const auto findMatrix = [&](const std::string& name) {
        return std::ranges::find_if(
            arrays, [&](const StoredArray& array) { return array.key == name || array.key == name + "_matrix"; });
    };
    if (findMatrix("adj") != arrays.end() && findMatrix("attr") != arrays.end())
        findMatrix("attr")->key = "node_features";
}

} // namespace

// An .npz file, or a folder such as MNIST's.
std::optional<Contents> openArrayFiles(const Collection& collection, const ReadContext& reading)
{
    if (std::ranges::none_of(collection.members, isOneArray))
        return std::nullopt;
    Contents contents;
    for (const Member& member : collection.members) {
        // torchvision keeps each file both ways.
        if (!isOneArray(member) || std::ranges::any_of(contents.arrays, [&](const StoredArray& array) {
                return array.key + ".gz" == member.name;
            }))
            continue;
        const std::string key = isNpy(member) ? member.name.substr(0, member.name.size() - 4) : member.name;
        Contents own = openContents(member.open(), makeMemberReading(reading, collection.source));
        if (own.table && collection.members.size() == 1)
            return own;
        for (StoredArray& array : own.arrays) {
            array.key = array.key == "array" ? key : fmt::format("{}/{}", key, array.key);
            contents.arrays.push_back(std::move(array));
        }
    }
    if (const auto found = std::ranges::find(contents.arrays, savedSchemaKey, &StoredArray::key);
        found != contents.arrays.end() && found->type.isText() && found->shape.empty()) {
        contents.savedSchema = found->read().texts.at(0);
        contents.arrays.erase(found);
        if (const auto schema = parseSavedSchema(contents.savedSchema); schema && schema->featureArray.empty())
            return asTableIfFlat(std::move(contents));
    }
    joinSparseParts(contents.arrays, collection.source);
    renameGraphArrays(contents.arrays);
    return contents;
}

} // namespace taskscape
