// Decodes Parquet or Arrow files, which are shards of one table, and writes their columns to standard output.
// It is a separate program so that a crash on a damaged file is an ordinary error, and nothing else loads Arrow.
//
// A header is a 64-bit size and that much JSON. Standard input has one, with "threads" and "shards". A shard has a
// "path" (a list of bytes, since it may not be UTF-8), or else a "size", and then its contents follow in order.
// With "isVerbatim", times and decimals are sent as text, with their "arrowType". A request with an "output" writes a
// file instead, as parquet_writer.h describes.
// It serves one request after another until its input closes. A size of 0 asks whether it is alive, and gets an empty
// header.
//
// The first output header has "fields" (their count), "bytes" (an estimate) and "shards", each with its "rows", the
// fields that it "lacks", and its "pandas" and "huggingface" metadata. A header follows for each field, in any order,
// with its "index" and "columns". Any header may instead have an "error" and the index of its "shard".
//
// After a field's header comes the payload of each of its columns, which have a "path", a "kind" and perhaps a "role".
// For each count in "lists" it has that many 32-bit list lengths, -1 for a null. The "count" values follow:
//   numbers        of NumPy's "type"; a null is NaN, and a time is in seconds
//   text, binary   for each of the "parts": "strings" 32-bit sizes, -1 for a null; their "bytes"; and "codes" 32-bit
//                  indices into the strings, if those are a dictionary
//   unsupported    nothing; the header has the "problem"

#include "app/helpers/binary_streams.h"
#include "app/helpers/parquet_columns.h"
#include "app/helpers/parquet_shard.h"
#include "app/helpers/parquet_writer.h"

#include <arrow/io/file.h>
#include <arrow/io/memory.h>

#include <atomic>
#include <cstdio>
#include <deque>
#include <map>
#include <mutex>
#include <ranges>
#include <thread>

#ifdef __linux__
#include <fcntl.h>
#include <unistd.h>
#endif

namespace taskscape {
namespace {

using Json = nlohmann::json;

/// A top-level field of the whole table.
struct MergedField {
    std::shared_ptr<arrow::Field> field;
    /// Its index in each shard, or -1.
    std::vector<int> indices;
};

void readInput(void* buffer, std::size_t size)
{
    if (size > 0 && std::fread(buffer, size, 1, stdin) != 1)
        std::_Exit(1);
}

void writeOutput(const void* bytes, std::size_t size)
{
    if (size > 0 && std::fwrite(bytes, size, 1, stdout) != 1)
        std::_Exit(1);
}

/// Lends a large buffer's pages to the pipe where the system can, which saves copying them.
void writeBuffer(const std::shared_ptr<arrow::Buffer>& buffer)
{
    std::int64_t offset = 0;
#ifdef __linux__
    constexpr std::int64_t minLentBytes = 64 << 10;
    // A lent buffer must not be reused until it has left the pipe, which is once as much again has entered it.
    static const std::int64_t pipeCapacity = fcntl(STDOUT_FILENO, F_GETPIPE_SZ);
    static std::deque<std::shared_ptr<arrow::Buffer>> lentBuffers;
    static std::int64_t lentBytes = 0;
    if (pipeCapacity > 0 && buffer->size() >= minLentBytes && std::fflush(stdout) == 0) {
        for (ssize_t count = 1; offset < buffer->size() && count > 0; offset += std::max<ssize_t>(count, 0)) {
            const iovec rest{const_cast<std::uint8_t*>(buffer->data() + offset),
                             static_cast<std::size_t>(buffer->size() - offset)};
            count = vmsplice(STDOUT_FILENO, &rest, 1, 0);
        }
        lentBuffers.push_back(buffer);
        for (lentBytes += buffer->size(); lentBytes - lentBuffers.front()->size() > pipeCapacity;
             lentBuffers.pop_front())
            lentBytes -= lentBuffers.front()->size();
    }
#endif
    writeOutput(buffer->data() + offset, buffer->size() - offset);
}

/// Any thread may call it.
void writeMessage(const Json& header, const std::vector<EncodedColumn>& columns = {})
{
    const std::string text = header.dump(-1, ' ', false, Json::error_handler_t::replace);
    const std::uint64_t size = text.size();
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    writeOutput(&size, sizeof size);
    writeOutput(text.data(), size);
    for (const EncodedColumn& column : columns) {
        for (const auto& buffer : column.payload)
            writeBuffer(buffer);
    }
    if (std::fflush(stdout) != 0 || header.contains("error"))
        std::_Exit(1);
}

/// Runs `work`, or reports its failure and exits. `shard` is -1 if the work concerns all of them.
void runOrReport(std::ptrdiff_t shard, const std::function<void()>& work)
{
    try {
        work();
    } catch (const std::exception& error) {
        writeMessage({{"error", error.what()}, {"shard", shard}});
    }
}

std::shared_ptr<arrow::io::RandomAccessFile> openShardFile(const Json& shard, std::size_t shardCount)
{
    // Each mapped file holds a descriptor, of which a process may have as few as 256.
    constexpr std::size_t maxMappedFiles = 200;
    if (shard.contains("size")) {
        const std::shared_ptr<arrow::Buffer> bytes =
            getOrThrow(arrow::AllocateBuffer(shard["size"].get<std::int64_t>()));
        readInput(bytes->mutable_data(), bytes->size());
        return std::make_shared<arrow::io::BufferReader>(bytes);
    }
    const auto bytes = shard["path"].get<std::vector<char>>();
    const std::string path(bytes.begin(), bytes.end());
    if (shardCount <= maxMappedFiles)
        return getOrThrow(arrow::io::MemoryMappedFile::Open(path, arrow::io::FileMode::READ));
    const auto file = getOrThrow(arrow::io::ReadableFile::Open(path));
    return std::make_shared<arrow::io::BufferReader>(getOrThrow(file->Read(getOrThrow(file->GetSize()))));
}

/// Matches fields by name, and those of a repeated name in order.
std::vector<MergedField> mergeFields(const std::vector<ArrowShard>& shards)
{
    std::vector<MergedField> fields;
    std::map<std::pair<std::string, int>, std::size_t> fieldIndices;
    for (std::size_t shard = 0; shard < shards.size(); ++shard) {
        std::map<std::string, int> occurrences;
        for (int index = 0; const auto& field : shards[shard].getSchema().fields()) {
            const auto [entry, isNew] =
                fieldIndices.try_emplace({field->name(), occurrences[field->name()]++}, fields.size());
            if (isNew)
                fields.push_back({field, std::vector(shards.size(), -1)});
            fields[entry->second].indices[shard] = index++;
        }
    }
    return fields;
}

void writeSummary(const std::vector<ArrowShard>& shards, const std::vector<MergedField>& fields)
{
    Json summaries = Json::array();
    double byteCount = 0;
    for (const ArrowShard& shard : shards) {
        Json summary{{"rows", shard.rowCount()}, {"lacks", Json::array()}};
        for (const MergedField& merged : fields) {
            if (merged.indices[summaries.size()] < 0)
                summary["lacks"].push_back(merged.field->name());
        }
        const auto& metadata = shard.getSchema().metadata();
        for (const char* key : {"pandas", "huggingface", "taskscape_schema"})
            summary[key] = metadata ? metadata->Get(key).ValueOr("") : "";
        summaries.push_back(std::move(summary));
        byteCount += shard.estimateDecodedBytes();
    }
    writeMessage({{"fields", fields.size()}, {"bytes", byteCount}, {"shards", std::move(summaries)}});
}

void writeField(const std::vector<ArrowShard>& shards, const MergedField& merged, std::size_t index, bool isVerbatim)
{
    arrow::ArrayVector chunks;
    for (std::ptrdiff_t shard = 0; shard < std::ssize(shards); ++shard) {
        if (merged.indices[shard] < 0)
            chunks.push_back(std::make_shared<arrow::NullArray>(shards[shard].rowCount()));
        else
            runOrReport(shard, [&] { chunks.append_range(shards[shard].readField(merged.indices[shard])); });
    }
    const auto columns = encodeField(merged.field->name(), *merged.field->type(), std::move(chunks), isVerbatim);
    Json headers = Json::array();
    for (const EncodedColumn& column : columns)
        headers.push_back(column.header);
    writeMessage({{"index", index}, {"columns", std::move(headers)}}, columns);
}

void serveRequest()
{
    std::uint64_t size = 0;
    readInput(&size, sizeof size);
    if (size == 0)
        return writeMessage(Json::object());
    std::string text(size, '\0');
    readInput(text.data(), size);
    const Json request = Json::parse(text);
    if (request.contains("output"))
        return writeMessage(writeParquetFile(request, readInput));

    std::vector<ArrowShard> shards;
    for (const Json& shard : request["shards"])
        runOrReport(std::ssize(shards), [&] { shards.emplace_back(openShardFile(shard, request["shards"].size())); });
    const std::vector<MergedField> fields = mergeFields(shards);
    writeSummary(shards, fields);

    // Text goes first, so that the receiver hashes it while the numbers are decoded.
    std::vector<std::size_t> order(std::from_range, std::views::iota(0UZ, fields.size()));
    std::ranges::stable_partition(
        order, [&](std::size_t index) { return !arrow::is_primitive(fields[index].field->type()->id()); });
    std::atomic<std::size_t> next = 0;
    const auto writeFields = [&] {
        for (std::size_t position = next++; position < order.size(); position = next++)
            runOrReport(-1,
                        [&] { writeField(shards, fields[order[position]], order[position], request["isVerbatim"]); });
    };
    std::vector<std::jthread> workers;
    while (workers.size() + 1 < std::min(request["threads"].get<std::size_t>(), fields.size()))
        workers.emplace_back(writeFields);
    writeFields();
}

} // namespace
} // namespace taskscape

int main()
try {
    taskscape::makeStandardStreamsBinary();
    for (;;)
        taskscape::runOrReport(-1, taskscape::serveRequest);
} catch (const std::exception&) {
    // Not even the error could be written.
    return 1;
}
