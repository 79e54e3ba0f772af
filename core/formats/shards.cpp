#include "core/formats/shards.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/key_words.h"
#include "core/formats/table_choice.h"

#include <curl/curl.h>
#include <nlohmann/json.hpp>

#include <map>
#include <set>

namespace taskscape {
namespace {

/// What the path of a shard says about it.
struct ShardPath {
    /// Shards of one table have the same name, such as "cola/train".
    std::string tableName;
    /// The keys and values of Hive's directories, such as "site=2020".
    std::vector<std::pair<std::string, std::string>> partitions;
};

bool isArrowShardName(const Member& member)
{
    const std::string name = lowerCase(member.fileName());
    // metadata.parquet annotates images, and Spark writes unfinished shards in _temporary.
    return name != "metadata.parquet" && !member.name.contains("_temporary/") &&
           std::ranges::any_of(std::array{".parquet", ".parq", ".pq", ".arrow", ".feather"},
                               [&](const char* extension) { return name.ends_with(extension); });
}

bool isJsonShardName(const Member& member)
{
    // Spark and Hugging Face name shards of JSON Lines ".json", and may compress them.
    const std::string name = lowerCase(member.fileName());
    return name.contains(".jsonl") || name.contains(".ndjson") ||
           (name.contains(".json") && (name.starts_with("part-") || name.contains("-of-")));
}

std::string decodePercentEscapes(const std::string& text)
{
    int size = 0;
    const std::unique_ptr<char, decltype(&curl_free)> decoded(
        curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size), curl_free);
    return decoded ? std::string(decoded.get(), size) : text;
}

/// The file name without its extensions and its shard number: "train" for "train-00000-of-00002-3fa9.parquet".
/// Empty for the names that writers make up, such as "part-0" or a UUID.
std::string getShardStem(std::string_view fileName)
{
    constexpr std::size_t minUuidDigits = 32;
    std::string stem(
        fileName.substr(0, std::min({fileName.find("-of-"), fileName.find(".json"), fileName.rfind('.')})));
    const bool isUuid = stem.size() >= minUuidDigits && stem.find_first_not_of("0123456789abcdef-_") >= minUuidDigits;
    for (const char* codec : {".snappy", ".gzip", ".gz", ".zstd"})
        stem.resize(stem.size() - (stem.ends_with(codec) ? std::string_view(codec).size() : 0));
    if (isUuid || stem.starts_with("part-"))
        return {};
    std::erase_if(stem, [](char letter) { return letter >= '0' && letter <= '9'; });
    stem = std::string(trimmed(stem, "-_. "));
    return stem == "data" || stem == "part" ? "" : stem;
}

ShardPath parseShardPath(const Member& member)
{
    ShardPath path;
    std::vector<std::string> names = splitText(member.name, "/");
    names.pop_back();
    const std::size_t partitionCount = std::erase_if(names, [&](const std::string& directory) {
        const std::size_t equals = directory.find('=');
        if (equals == 0 || equals == std::string::npos)
            return false;
        path.partitions.emplace_back(decodePercentEscapes(directory.substr(0, equals)),
                                     decodePercentEscapes(directory.substr(equals + 1)));
        return true;
    });
    for (const auto& [key, value] : path.partitions) {
        if (lowerCase(key) == "split" && !splitOfWord(lowerCase(value)).empty())
            names.push_back(value);
    }
    if (std::string stem = getShardStem(member.fileName());
        !stem.empty() && (partitionCount == 0 || !splitOfKey(stem).empty()))
        names.push_back(std::move(stem));
    path.tableName = names.empty() ? "data" : fmt::format("{}", fmt::join(names, "/"));
    return path;
}

/// Removes the shards that the state.json beside them does not list, and returns their number. Hugging Face's
/// `save_to_disk` writes that file, and later operations leave caches in the same directory.
Index removeUnlistedShards(std::vector<Member>& shards, const Collection& collection, const Progress& progress)
{
    Index removedCount = 0;
    for (const Member& member : collection.members) {
        if (member.fileName() != "state.json")
            continue;
        const auto state = nlohmann::json::parse(member.open().whole(progress).bytes, nullptr, false);
        if (!state.contains("_data_files"))
            continue;
        const auto getDirectory = [](const Member& file) { return file.name.substr(0, file.name.rfind('/') + 1); };
        std::set<std::string> listedNames;
        for (const nlohmann::json& file : state["_data_files"]) {
            if (!file.contains("filename") || !file["filename"].is_string())
                continue;
            const std::string name = getDirectory(member) + file["filename"].get<std::string>();
            if (!std::ranges::contains(shards, name, &Member::name))
                throw InputError("{} lacks {}, which {} lists. Download or save the dataset again.", collection.source,
                                 name, member.name);
            listedNames.insert(name);
        }
        removedCount += static_cast<Index>(std::erase_if(shards, [&](const Member& shard) {
            return getDirectory(shard) == getDirectory(member) && !listedNames.contains(shard.name);
        }));
    }
    return removedCount;
}

/// Appends a column for each partition key that the files themselves do not have.
void addPartitionColumns(Table& table, const std::vector<Member>& shards, const std::vector<Index>& shardRowCounts)
{
    std::vector<ShardPath> paths(shards.size());
    std::ranges::transform(shards, paths.begin(), parseShardPath);
    const auto makeColumn = [&](const std::string& key) {
        TextEncoder encoder;
        for (std::size_t shard = 0; shard < paths.size(); ++shard) {
            const auto& partitions = paths[shard].partitions;
            const auto entry = std::ranges::find_if(partitions, [&](const auto& pair) { return pair.first == key; });
            if (entry == partitions.end() || entry->second.empty() || entry->second == "__HIVE_DEFAULT_PARTITION__")
                encoder.append(Labels{Indices(shardRowCounts[shard], noLabel), {}});
            else if (shardRowCounts[shard] > 0)
                encoder.append(Labels{Indices(shardRowCounts[shard], 0), {entry->second}});
        }
        return TableColumn{.name = key,
                           .type = ColumnType::Text,
                           .texts = std::move(encoder).finish(),
                           .declaredRole = ColumnRole::Categorical};
    };
    for (const ShardPath& path : paths) {
        for (const auto& partition : path.partitions) {
            if (!std::ranges::contains(table.columns, partition.first, &TableColumn::name))
                table.columns.push_back(makeColumn(partition.first));
        }
    }
}

/// Groups `files` into tables by their paths, and reads the one that the options choose.
std::optional<Contents> readChosenTable(std::vector<Member> files, ShardReader& readShards, const std::string& source,
                                        const ReadContext& reading)
{
    std::ranges::sort(files, naturalLess, &Member::name);
    std::map<std::string, std::vector<Member>> tables;
    for (const Member& file : files)
        tables[parseShardPath(file).tableName].push_back(file);
    std::vector<std::string> names;
    names.reserve(tables.size());
    for (const auto& entry : tables)
        names.push_back(entry.first);
    // The option may name a single file instead.
    if (names.empty() || (!reading.options.member.empty() && findTableNames(names, reading.options.member).empty()))
        return std::nullopt;

    const TableChoice choice = chooseTable(names, reading.options, source, "tables");
    const std::vector<Member>& shards = tables[names[choice.index]];
    auto [contents, shardRowCounts] = readShards(shards, source, reading.progress);
    addPartitionColumns(*contents.table, shards, shardRowCounts);
    choice.addTo(contents);
    contents.diagnostics.push_back(
        makeInfo("shards", shards.size() == 1 ? shards.front().name : counted(std::ssize(shards), "shard", "shards")));
    return std::move(contents);
}

} // namespace

std::optional<Contents> openParquetShards(const Collection& collection, const ReadContext& reading)
{
    std::vector<Member> files;
    std::ranges::copy_if(collection.members, std::back_inserter(files), isArrowShardName);
    const Index unlistedCount = files.empty() ? 0 : removeUnlistedShards(files, collection, reading.progress);
    auto contents = readChosenTable(std::move(files), reading.isVerbatim ? readVerbatimArrowShards : readArrowShards,
                                    collection.source, reading);
    if (contents && unlistedCount > 0)
        contents->diagnostics.push_back(
            makeInfo("unlisted-files",
                     fmt::format("{} not listed in state.json skipped", counted(unlistedCount, "file", "files"))));
    return contents;
}

std::optional<Contents> openJsonShards(const Collection& collection, const ReadContext& reading)
{
    if (collection.members.size() < 2 || !std::ranges::all_of(collection.members, isJsonShardName))
        return std::nullopt;
    return readChosenTable(collection.members, readJsonShards, collection.source, reading);
}

} // namespace taskscape
