#include "core/formats/original_cells.h"
#include "core/persistence/save_cells.h"
#include "core/persistence/save_writers.h"
#include "core/store/helper_program.h"

#include <nlohmann/json.hpp>

namespace taskscape {
namespace {

/// Strings in Arrow's layout.
struct StringBuffers {
    std::vector<std::int32_t> offsets{0};
    std::string bytes = {};

    void append(std::string_view text, const std::string& columnName)
    {
        bytes += text;
        if (!std::in_range<std::int32_t>(bytes.size()))
            throw InputError(
                "The column {} has more than 2 GB in {} rows, too much for Parquet. Choose another format.", columnName,
                offsets.size());
        offsets.push_back(static_cast<std::int32_t>(bytes.size()));
    }
};

nlohmann::json describeColumn(const SavedColumn& column)
{
    const SourceColumn& first = column.getFirstSource();
    if (first.files)
        return {{"name", column.name}, {"kind", "files"}};
    if (!column.type.isText())
        return {{"name", column.name},
                {"kind", "numbers"},
                {"type", formatNumpyType(column.type)},
                {"shape", first.rowShape}};
    const bool areAlike = std::ranges::all_of(column.sources, [&](const SourceColumn& source) {
        return !source.cells ||
               (source.cells->arrowType == first.cells->arrowType && source.cells->type == first.cells->type);
    });
    return {{"name", column.name},
            {"kind", areAlike && first.cells->type == ColumnType::TagList ? "tags" : "text"},
            {"arrowType", areAlike ? first.cells->arrowType : ""}};
}

/// One request to taskscape-parquet. app/helpers/parquet_writer.h has the protocol.
class ParquetSender {
public:
    explicit ParquetSender(Progress progress) : m_program(findParquetWriter(), {}), m_progress(std::move(progress)) {}

    void sendSize(std::uint64_t size) const { m_program.write(&size, sizeof size, m_progress); }

    template <typename Values>
    void sendBuffer(const Values& values) const
    {
        sendSize(sizeof(values[0]) * values.size());
        m_program.write(values.data(), sizeof(values[0]) * values.size(), m_progress);
    }

    void sendColumn(const SavedColumn& column, const RowBatch& batch) const
    {
        const SourceColumn& source = column.sources[batch.part];
        const SourceColumn& first = column.getFirstSource();
        std::string validity;
        if (!source.exists()) {
            validity.resize(batch.rowCount());
        } else if (source.cells && source.hasMissingValues) {
            for (const auto row : batch.getRows(source))
                validity += static_cast<char>(!isMissingCell(source, row));
        }
        sendBuffer(validity);
        if (first.readArray)
            return sendBuffer(encodeElements(readArrayRows(column, batch, m_progress), column.type, column.name));
        if (first.cells && !column.type.isText())
            return sendBuffer(encodeNumberCells(column, column.type, batch));
        std::vector<StringBuffers> strings(first.files ? 2 : 1);
        for (std::string buffer; const auto row : batch.getRows(source)) {
            const Blob file = source.files ? (*source.files)[row].open().whole(m_progress) : Blob();
            strings.front().append(first.files ? file.bytes : getCellText(source, row, buffer), column.name);
            if (first.files)
                strings.back().append(source.files ? getImageFileName((*source.files)[row], file.bytes, row) : "",
                                      column.name);
        }
        for (const StringBuffers& buffers : strings) {
            sendBuffer(buffers.offsets);
            sendBuffer(buffers.bytes);
        }
    }

    void receiveOutcome(const std::filesystem::path& path) const
    {
        std::uint64_t size = 0;
        std::string text;
        if (m_program.read(&size, sizeof size, m_progress))
            text.resize(size);
        if (text.empty() || !m_program.read(text.data(), size, m_progress))
            throw std::runtime_error(fmt::format("Cannot write {}: Apache Arrow stopped.", path.filename().string()));
        const auto reply = nlohmann::json::parse(text);
        if (const int code = reply.value("errno", 0); code != 0)
            throw std::system_error(code, std::generic_category());
        if (reply.contains("error"))
            throw InputError("Cannot write {}: {}.", path.filename().string(), reply["error"].get<std::string>());
    }

private:
    HelperProgram m_program;
    Progress m_progress;
};

} // namespace

std::filesystem::path findParquetWriter()
{
    std::filesystem::path path = besideThisProgram("taskscape-parquet");
    if (std::error_code ignored; !exists(path, ignored))
        throw InputError("Saving as Parquet needs taskscape-parquet, which is not installed. Install that package, or "
                         "save as .csv or .npz.");
    return path;
}

void writeParquet(const SavePlan& plan, const std::filesystem::path& path, const Progress& progress)
{
    const std::string output = absolute(path).string();
    nlohmann::json request{{"output", std::vector(output.begin(), output.end())}};
    SavedSchema schema = plan.schema;
    for (const SavedColumn& column : plan.columns) {
        request["columns"].push_back(describeColumn(column));
        schema.columns.push_back(column.makeSchemaEntry());
        if (const SourceColumn& first = column.getFirstSource(); first.isFeatureArray) {
            schema.featureArray = column.name;
            schema.columns.back().role =
                first.getRowSize() == 1 && first.rowShape.empty() ? ColumnRole::Numeric : ColumnRole::Vector;
        }
    }
    request["metadata"][savedSchemaKey] = formatSavedSchema(schema);

    const ParquetSender sender(progress.silent());
    sender.sendBuffer(request.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    for (const RowBatch& batch : plan.makeBatches(plan.countRowCells())) {
        sender.sendSize(batch.rowCount());
        for (const SavedColumn& column : plan.columns)
            sender.sendColumn(column, batch);
        progress.advance(static_cast<double>(batch.rowCount()) / static_cast<double>(plan.rowCount));
    }
    sender.sendSize(0);
    sender.receiveOutcome(path);
}

} // namespace taskscape
