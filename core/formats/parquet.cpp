#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/prefault.h"
#include "core/base/text.h"
#include "core/formats/image_codecs.h"
#include "core/formats/image_files.h"
#include "core/formats/parquet_metadata.h"
#include "core/formats/parquet_strings.h"
#include "core/formats/saved_schema.h"
#include "core/formats/shards.h"
#include "core/store/helper_program.h"

#include <unistd.h>

#include <future>
#include <map>
#include <mutex>
#include <ranges>
#include <set>

namespace taskscape {
namespace {

/// A column as taskscape-parquet sent it.
struct ReceivedColumn {
    std::vector<std::string> path;
    std::string kind;
    NestedColumn nested;
    std::vector<StringChunk> chunks = {};
    /// The shape of each row, if the column has Arrow's tensor type.
    std::vector<Index> tensorShape = {};
};

std::filesystem::path findParquetHelper(const std::string& source)
{
    std::filesystem::path path = besideThisProgram("taskscape-parquet");
    if (std::error_code ignored; !exists(path, ignored))
        throw InputError("{} is a Parquet or Arrow file, and taskscape-parquet is not installed. Install that package; "
                         "in a checkout, run scripts/build; in Python, give pandas.read_parquet(path); or save the "
                         "table as CSV.",
                         source);
    return path;
}

/// Keeps one idle taskscape-parquet, since loading Arrow takes longer than reading a small file. It exits with this
/// process.
class IdleHelper {
public:
    /// The idle one if it still answers, or else a new one.
    static std::unique_ptr<HelperProgram> acquire(const std::string& source, const Progress& progress)
    {
        if (auto program = exchange(nullptr); program && isAlive(*program, progress))
            return program;
        return std::make_unique<HelperProgram>(findParquetHelper(source), std::vector<std::string>());
    }

    /// Returns the previous one.
    static std::unique_ptr<HelperProgram> exchange(std::unique_ptr<HelperProgram> program)
    {
        static std::atomic<HelperProgram*> idle = nullptr;
        static const auto owner = getpid();
        // A forked process must neither use nor stop the helper of its parent.
        return getpid() == owner ? std::unique_ptr<HelperProgram>(idle.exchange(program.release())) : nullptr;
    }

private:
    static bool isAlive(const HelperProgram& program, const Progress& progress)
    try {
        std::array<char, sizeof(std::uint64_t) + std::string_view("{}").size()> message{};
        program.write(message.data(), sizeof(std::uint64_t), progress);
        return program.read(message.data(), message.size(), progress);
    } catch (const std::runtime_error&) {
        return false;
    }
};

/// One request to taskscape-parquet. app/helpers/parquet.cpp has the protocol.
class ParquetHelper {
public:
    ParquetHelper(const std::vector<Member>& shards, bool isVerbatim, const std::string& source,
                  const Progress& progress)
        : m_source(source), m_progress(progress), m_program(IdleHelper::acquire(source, progress))
    {
        nlohmann::json request{{"threads", threadCount()}, {"isVerbatim", isVerbatim}};
        std::vector<Blob> archivedShards;
        for (const Member& shard : shards) {
            const Input input = shard.open();
            const std::string path = input.path.empty() ? "" : absolute(input.path).string();
            m_shardSources.push_back(input.source);
            m_packedBytes += static_cast<double>(input.packedSize);
            if (path.empty())
                request["shards"].push_back(
                    {{"size", archivedShards.emplace_back(input.whole(progress)).bytes.size()}});
            else
                request["shards"].push_back({{"path", std::vector(path.begin(), path.end())}});
        }
        const std::string text = request.dump();
        const std::uint64_t size = text.size();
        m_program->write(&size, sizeof size, progress);
        m_program->write(text.data(), size, progress);
        for (const Blob& shard : archivedShards)
            m_program->write(shard.bytes.data(), shard.bytes.size(), progress);
    }

    /// Call it once every field has been received.
    void releaseForReuse() { IdleHelper::exchange(std::move(m_program)); }

    /// The size of all shards on disk.
    [[nodiscard]] double getPackedBytes() const { return m_packedBytes; }

    nlohmann::json receiveHeader()
    {
        const std::vector<char> text = receiveValues<char>(receiveValues<Index>(1).front());
        nlohmann::json header = nlohmann::json::parse(text);
        if (header.contains("error"))
            throw InputError("{} cannot be read as Parquet or Arrow: {}. Download or save it again.",
                             header["shard"] < 0 ? m_source : m_shardSources.at(header["shard"]),
                             trimmed(header["error"].get<std::string>(), ". \n"));
        return header;
    }

    /// The index of the next field that is ready, and its columns. Any thread may call it.
    std::pair<Index, std::vector<ReceivedColumn>> receiveField()
    {
        const std::scoped_lock lock(m_mutex);
        // After a failure the stream is in the middle of a message.
        if (m_failure)
            std::rethrow_exception(m_failure);
        try {
            const nlohmann::json header = receiveHeader();
            std::vector<ReceivedColumn> columns;
            for (const nlohmann::json& column : header["columns"])
                columns.push_back(receiveColumn(column));
            return {header["index"].get<Index>(), std::move(columns)};
        } catch (...) {
            m_failure = std::current_exception();
            throw;
        }
    }

private:
    void receiveBytes(void* buffer, std::size_t size)
    {
        prefaultPages(buffer, size);
        if (!m_program->read(buffer, size, m_progress))
            throw InputError("{} cannot be read: Apache Arrow stopped, as it does on a damaged file or one that does "
                             "not fit in memory.",
                             m_source);
    }

    void requireBytes(double byteCount) const { requireMemory(byteCount, m_source, "Save fewer rows or shards."); }

    template <typename T>
    std::vector<T> receiveValues(Index count)
    {
        requireBytes(static_cast<double>(count) * sizeof(T));
        std::vector<T> values;
        values.reserve(count);
        prefaultPages(values.data(), sizeof(T) * count);
        values.resize(count);
        receiveBytes(values.data(), sizeof(T) * count);
        return values;
    }

    StringChunk receiveStrings(const nlohmann::json& header)
    {
        StringChunk chunk{receiveValues<std::int32_t>(header["strings"])};
        const auto bytes = std::make_shared<const std::vector<char>>(receiveValues<char>(header["bytes"]));
        chunk.bytes = {{bytes->data(), bytes->size()}, bytes};
        chunk.codes = receiveValues<std::int32_t>(header["codes"]);
        if (std::ranges::any_of(chunk.codes,
                                [&](auto code) { return code < noLabel || code >= std::ssize(chunk.sizes); }))
            throw InputError("{} is damaged: a dictionary index is out of range. Download or save it again.", m_source);
        return chunk;
    }

    ReceivedColumn receiveColumn(const nlohmann::json& header)
    {
        static const std::map<std::string, ColumnRole> roles{{"categorical", ColumnRole::Categorical},
                                                             {"identifier", ColumnRole::Identifier},
                                                             {"time", ColumnRole::Time}};
        ReceivedColumn received{header["path"], header["kind"], {}};
        NestedColumn& nested = received.nested;
        nested.column.name = fmt::format("{}", fmt::join(received.path, "."));
        nested.column.storedType = header.value("storedType", "");
        nested.column.arrowType = header.value("arrowType", "");
        if (header.contains("role"))
            nested.column.declaredRole = roles.at(header["role"]);
        for (const Index count : header["lists"])
            nested.listLengths.push_back(receiveValues<std::int32_t>(count));
        if (received.kind == "numbers") {
            const StoredArray values{{}, {header["count"].get<Index>()}, numpyType(header["type"].get<std::string>())};
            requireBytes(values.byteCount());
            nested.numbers = decodeArray(values, std::bind_front(&ParquetHelper::receiveBytes, this)).numbers;
            nested.isInteger = header["isInteger"];
            received.tensorShape = header.value("tensorShape", std::vector<Index>());
        } else if (received.kind == "unsupported") {
            nested.column = makeUnsupportedColumn(nested.column.name, header["problem"]);
        } else {
            for (const nlohmann::json& part : header["parts"])
                received.chunks.push_back(receiveStrings(part));
        }
        return received;
    }

    std::string m_source;
    std::vector<std::string> m_shardSources;
    double m_packedBytes = 0;
    Progress m_progress;
    std::unique_ptr<HelperProgram> m_program;
    std::mutex m_mutex;
    std::exception_ptr m_failure;
};

ColumnOrArray makeImageColumn(const ReceivedColumn& received, const Progress& progress)
{
    constexpr Index maxProbedCells = 16;
    std::vector<Member> files;
    Index probedCount = 0;
    bool hasImage = false;
    for (const StringChunk& chunk : received.chunks) {
        chunk.forEachString([&](std::string_view bytes) {
            if (!hasImage && !bytes.empty() && probedCount++ < maxProbedCells)
                hasImage = decodeImage(bytes, {}).has_value();
            files.push_back({fmt::format("the image of row {}", files.size()), bytes.size(),
                             [image = Blob{bytes, chunk.bytes.owner}] { return Input::ofBlob({}, image); }});
        });
    }
    const std::string& name = received.nested.column.name;
    if (!hasImage)
        return makeUnsupportedColumn(name,
                                     probedCount == 0 ? "has no embedded data" : "has binary data that is no image");
    if (!received.nested.listLengths.empty())
        return makeUnsupportedColumn(name, "has a list of images in each row");
    return imageArray(name, std::move(files), progress);
}

ColumnOrArray decodeColumn(ReceivedColumn received, const ArrowMetadata& metadata, const std::string& source,
                           const Progress& progress)
{
    if (received.kind == "binary")
        return makeImageColumn(received, progress);
    NestedColumn& nested = received.nested;
    if (received.kind == "text") {
        nested.column.type = ColumnType::Text;
        nested.column.texts = encodeStringChunks(std::move(received.chunks));
    }
    metadata.applyTo(nested, received.path);
    // A tensor is stored as one flat list in each row.
    if (std::vector<Index>& shape = received.tensorShape; shape.size() > 1 && nested.listLengths.size() == 1) {
        Index listCount = 0;
        for (auto& length : nested.listLengths.front()) {
            length = length > 0 ? static_cast<std::int32_t>(shape.front()) : length;
            listCount += std::max(length, 0);
        }
        for (const Index extent : shape | std::views::drop(1))
            nested.listLengths.emplace_back(std::exchange(listCount, listCount * extent), extent);
    }
    return resolveLists(std::move(nested), source);
}

ShardedTable requestArrowTable(const std::vector<Member>& shards, bool isVerbatim, const std::string& source,
                               const Progress& progress)
{
    ParquetHelper helper(shards, isVerbatim, source, progress);
    const nlohmann::json summary = helper.receiveHeader();
    refuseBomb(summary["bytes"], helper.getPackedBytes(), source);
    requireMemory(summary["bytes"], source, "Save fewer rows or shards.");

    ShardedTable table;
    ArrowMetadata metadata;
    std::set<std::string> incompleteNames;
    Index rowCount = 0;
    Index incompleteRowCount = 0;
    for (const nlohmann::json& shard : summary["shards"]) {
        const Index shardRowCount = table.shardRowCounts.emplace_back(shard["rows"].get<Index>());
        rowCount += shardRowCount;
        metadata.addShard(shard["pandas"], shard["huggingface"]);
        if (shardRowCount > 0 && !shard["lacks"].empty()) {
            incompleteNames.insert_range(shard["lacks"].get<std::vector<std::string>>());
            incompleteRowCount += shardRowCount;
        }
    }
    if (rowCount <= 0 || rowCount > std::numeric_limits<std::int32_t>::max())
        throw InputError("{} has {} rows. Give a table of 1 to 2,147,483,647 rows.", source, withCommas(rowCount));

    std::vector<std::vector<ColumnOrArray>> fields(summary["fields"].get<std::size_t>());
    std::atomic<std::size_t> claimedCount = 0;
    const auto decodeFields = [&] {
        const ThreadBudget singleThread(1);
        while (claimedCount++ < fields.size()) {
            auto [index, columns] = helper.receiveField();
            for (ReceivedColumn& column : columns)
                fields.at(index).push_back(decodeColumn(std::move(column), metadata, source, progress));
        }
    };
    // Not parallelFor: OpenMP's idle threads spin, on the cores that the helper needs.
    std::vector<std::future<void>> workers(std::min<std::size_t>(threadCount(), fields.size()));
    std::ranges::generate(workers, [&] { return std::async(std::launch::async, decodeFields); });
    for (std::future<void>& worker : workers)
        worker.get();
    // An idle helper keeps the memory that it used.
    constexpr double maxIdleBytes = 256e6;
    if (summary["bytes"] <= maxIdleBytes)
        helper.releaseForReuse();
    table.contents =
        makeTableContents(rowCount, fields | std::views::join | std::views::as_rvalue | std::ranges::to<std::vector>());
    table.contents.savedSchema = summary["shards"].front().value(savedSchemaKey, "");
    if (const std::vector names(incompleteNames.begin(), incompleteNames.end()); !names.empty())
        table.contents.diagnostics.push_back(makeWarning(
            "shard-columns-differ",
            fmt::format("Shards with {} lack one or more of these columns, whose values are missing there: {}.",
                        counted(incompleteRowCount, "row", "rows"), listed(names)),
            {names, incompleteRowCount}));
    return table;
}

} // namespace

ShardedTable readArrowShards(const std::vector<Member>& shards, const std::string& source, const Progress& progress)
{
    return requestArrowTable(shards, false, source, progress);
}

ShardedTable readVerbatimArrowShards(const std::vector<Member>& shards, const std::string& source,
                                     const Progress& progress)
{
    return requestArrowTable(shards, true, source, progress);
}

std::optional<Contents> openParquet(const Input& input, std::string_view start, const ReadContext& reading)
{
    // Arrow's file and stream formats are what Feather and Hugging Face's cache use. A stream starts with a
    // continuation mark, the size of its schema, and the offset of that schema's root.
    const bool isStream = start.size() > 12 && start.starts_with("\xFF\xFF\xFF\xFF") && start[4] % 8 == 0 &&
                          start[7] == 0 && start[8] != 0 && start.substr(9, 3) == std::string(3, '\0');
    const bool isParquet = start.starts_with("PAR1") && start.size() > 4 && start[4] < ' ';
    if (!isParquet && !isStream && !start.starts_with(std::string_view("ARROW1\0", 7)))
        return std::nullopt;
    return requestArrowTable({{{}, 0, [&] { return input; }}}, reading.isVerbatim, input.source, reading.progress)
        .contents;
}

} // namespace taskscape
