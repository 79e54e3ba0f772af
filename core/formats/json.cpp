#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/json_columns.h"
#include "core/formats/json_layouts.h"
#include "core/formats/json_text.h"
#include "core/formats/shards.h"
#include "core/formats/text_lines.h"
#include "core/store/compression.h"

#include <atomic>

namespace taskscape {
namespace {

/// Parses the chunks in parallel, with one row for each of their values. Nothing if any has a syntax error.
std::optional<JsonTableBuilder> parseJsonChunks(const std::vector<std::string_view>& chunks, bool isSequence,
                                                const std::string& source, const Progress& progress)
{
    // Each thread takes a run of chunks, so that its parser's buffers and its columns are reused.
    const Index runLength = divideUp(std::ssize(chunks), Index{2} * threadCount());
    std::vector builders(divideUp(std::ssize(chunks), runLength), JsonTableBuilder(source));
    std::atomic<bool> isValid = true;
    parallelChunks(std::ssize(chunks), runLength, [&](Index first, Index count) {
        JsonParser parser;
        JsonTableBuilder builder(source);
        for (Index index = first; index < first + count && isValid; ++index) {
            progress.throwIfCancelled();
            const auto root = parser.parseValues(chunks[index], isSequence);
            if (!root) {
                isValid = false;
                return;
            }
            for (const simdjson::dom::array records = root->get_array().value_unsafe(); const auto record : records)
                builder.setRecord(builder.rowCount(), record);
        }
        builders[first / runLength] = std::move(builder);
    });
    if (!isValid)
        return std::nullopt;
    for (std::size_t index = 1; index < builders.size(); ++index)
        builders.front().appendRows(std::move(builders[index]));
    return std::move(builders.front());
}

/// The text of a JSON file.
struct JsonFile {
    std::string source;
    Blob blob;
    /// Without the whitespace around it.
    std::string_view text;
    bool isSequence = false;

    /// `isJsonLines` says that a single object on one line is a record, which its text alone cannot.
    JsonFile(const Input& input, bool isJsonLines, const Progress& progress)
        : source(input.source), blob(wholeText(input, progress)), text(trimmed(blob.bytes, jsonWhitespace)),
          isSequence(isJsonSequence(text) || (isJsonLines && text.starts_with('{') && !text.contains('\n')))
    {
        requireMemory(3 * static_cast<double>(text.size()), source, "Save fewer rows, or save them as Parquet.");
    }

    [[nodiscard]] bool hasRecords() const { return isSequence || (text.starts_with('[') && text.ends_with(']')); }
    [[noreturn]] void throwSyntaxError() const { throwJsonSyntaxError(blob.bytes, isSequence, source); }
};

JsonTableBuilder readJsonRecords(const JsonFile& file, const Progress& progress)
{
    const std::string_view values = file.isSequence ? file.text : file.text.substr(1, file.text.size() - 2);
    const std::vector<std::string_view> chunks = splitJsonValues(values, file.isSequence);
    auto builder = parseJsonChunks(chunks, file.isSequence, file.source, progress);
    // A cut in an array may have fallen within a record.
    if (!builder && !file.isSequence && chunks.size() > 1)
        builder = parseJsonChunks({values}, false, file.source, progress);
    if (!builder)
        file.throwSyntaxError();
    return std::move(*builder);
}

Contents readJsonDocument(const JsonFile& file, const ReadContext& reading)
{
    JsonParser parser;
    const auto root = parser.parseDocument(file.text);
    if (!root || !root->is_object())
        file.throwSyntaxError();
    return readJsonObjectTable(root->get_object().value_unsafe(), file.source, reading);
}

Contents requireJsonValues(Contents contents, const std::string& source)
{
    if (contents.table->columns.empty() && contents.arrays.empty())
        throw InputError("{} is JSON with no values in it. A table needs a record for each sample.", source);
    return contents;
}

} // namespace

std::optional<Contents> openJson(const Input& input, std::string_view start, const ReadContext& reading)
{
    if (!isJsonInput(input, start))
        return std::nullopt;
    const std::string name = lowerCase(std::filesystem::path(input.source).filename().string());
    const JsonFile file(input, name.contains(".jsonl") || name.contains(".ndjson"), reading.progress);
    return requireJsonValues(file.hasRecords() ? readJsonRecords(file, reading.progress).finish()
                                               : readJsonDocument(file, reading),
                             input.source);
}

ShardedTable readJsonShards(const std::vector<Member>& shards, const std::string& source, const Progress& progress)
{
    JsonTableBuilder builder(source);
    std::vector<Index> shardRowCounts;
    for (const Member& shard : shards) {
        const JsonFile file(unwrapped(shard.open()), true, progress);
        if (!file.text.empty() && !file.hasRecords())
            throw InputError(
                "{} is neither JSON Lines nor an array of records, as a shard must be. Correct or remove it.",
                file.source);
        JsonTableBuilder rows = file.text.empty() ? JsonTableBuilder(source) : readJsonRecords(file, progress);
        shardRowCounts.push_back(rows.rowCount());
        builder.appendRows(std::move(rows));
    }
    return {requireJsonValues(std::move(builder).finish(), source), std::move(shardRowCounts)};
}

} // namespace taskscape
