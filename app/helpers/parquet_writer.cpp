#include "app/helpers/parquet_writer.h"

#include "app/helpers/parquet_columns.h"
#include "app/helpers/parquet_shard.h"

#include <arrow/compute/cast.h>
#include <arrow/extension/fixed_shape_tensor.h>
#include <arrow/io/file.h>
#include <arrow/util/bitmap_builders.h>
#include <arrow/util/io_util.h>
#include <parquet/arrow/writer.h>

#include <map>
#include <numeric>
#include <ranges>

namespace taskscape {
namespace {

/// Receives the columns of one row group.
class RowGroupReceiver {
public:
    RowGroupReceiver(std::int64_t rowCount, const std::function<void(void*, std::size_t)>& readInput)
        : m_rowCount(rowCount), m_readInput(readInput)
    {
    }

    std::shared_ptr<arrow::Array> receiveColumn(const nlohmann::json& column)
    {
        const auto flags = receiveBuffer();
        m_validity = flags->size() == 0 ? nullptr : packBits(*flags);
        if (column["kind"] == "numbers")
            return receiveNumbers(column["type"], column["shape"]);
        if (column["kind"] == "tags")
            return splitTags(*receiveStrings<arrow::StringArray>());
        if (column["kind"] == "files") {
            // Hugging Face's datasets library stores an image as this struct.
            const arrow::ArrayVector fields{receiveStrings<arrow::BinaryArray>(), receiveStrings<arrow::StringArray>()};
            return getOrThrow(arrow::StructArray::Make(fields, std::vector<std::string>{"bytes", "path"}, m_validity));
        }
        const auto texts = receiveStrings<arrow::StringArray>();
        const std::string serialisedType = column["arrowType"];
        const auto type = serialisedType.empty() ? nullptr : deserialiseType(serialisedType);
        return type && arrow::compute::CanCast(*texts->type(), *type) ? getOrThrow(arrow::compute::Cast(*texts, type))
                                                                      : texts;
    }

private:
    static std::shared_ptr<arrow::Buffer> packBits(const arrow::Buffer& flags)
    {
        return getOrThrow(arrow::internal::BytesToBits({flags.data(), static_cast<std::size_t>(flags.size())}));
    }

    static std::shared_ptr<arrow::Array> splitTags(const arrow::StringArray& cells)
    {
        const auto tags = std::make_shared<arrow::StringBuilder>();
        arrow::ListBuilder lists(arrow::default_memory_pool(), tags);
        for (std::int64_t row = 0; row < cells.length(); ++row) {
            throwIfFailed(lists.Append(cells.IsValid(row)));
            for (const auto tag : std::views::split(cells.GetView(row), '|'))
                throwIfFailed(tags->Append(std::string_view(tag)));
        }
        return getOrThrow(lists.Finish());
    }

    [[nodiscard]] std::shared_ptr<arrow::Buffer> receiveBuffer() const
    {
        std::int64_t size = 0;
        m_readInput(&size, sizeof size);
        std::shared_ptr<arrow::Buffer> buffer = getOrThrow(arrow::AllocateBuffer(size));
        m_readInput(buffer->mutable_data(), size);
        return buffer;
    }

    template <typename StringArray>
    [[nodiscard]] std::shared_ptr<StringArray> receiveStrings() const
    {
        const auto offsets = receiveBuffer();
        return std::make_shared<StringArray>(m_rowCount, offsets, receiveBuffer(), m_validity);
    }

    [[nodiscard]] std::shared_ptr<arrow::Array> receiveNumbers(const std::string& numpyType,
                                                               const std::vector<std::int64_t>& shape) const
    {
        static const std::map<std::string, std::shared_ptr<arrow::DataType>> types{
            {"b1", arrow::boolean()}, {"i1", arrow::int8()},    {"i2", arrow::int16()},   {"i4", arrow::int32()},
            {"i8", arrow::int64()},   {"u1", arrow::uint8()},   {"u2", arrow::uint16()},  {"u4", arrow::uint32()},
            {"u8", arrow::uint64()},  {"f2", arrow::float16()}, {"f4", arrow::float32()}, {"f8", arrow::float64()}};
        const auto& type = types.at(numpyType);
        const std::int64_t rowSize = std::reduce(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies());
        const auto bytes = receiveBuffer();
        // Parquet's reader rejects a null list of a fixed size, so the rows of a missing array are NaN instead.
        auto values = arrow::MakeArray(arrow::ArrayData::Make(
            type, m_rowCount * rowSize,
            {shape.empty() ? m_validity : nullptr, numpyType == "b1" ? packBits(*bytes) : bytes}));
        if (shape.empty())
            return values;
        const auto lists =
            getOrThrow(arrow::FixedSizeListArray::FromArrays(values, static_cast<std::int32_t>(rowSize)));
        return shape.size() == 1
                   ? lists
                   : arrow::ExtensionType::WrapArray(arrow::extension::fixed_shape_tensor(type, shape), lists);
    }

    std::int64_t m_rowCount;
    const std::function<void(void*, std::size_t)>& m_readInput;
    /// Of the current column.
    std::shared_ptr<arrow::Buffer> m_validity;
};

arrow::Result<std::unique_ptr<parquet::arrow::FileWriter>>
openWriter(const arrow::Schema& schema, const std::shared_ptr<arrow::io::OutputStream>& file)
{
    // Floats rarely repeat often enough to repay a dictionary.
    parquet::WriterProperties::Builder properties;
    properties.compression(parquet::Compression::SNAPPY)->disable_dictionary();
    for (const auto& field : schema.fields()) {
        if (arrow::is_integer(field->type()->id()) || arrow::is_string(field->type()->id()))
            properties.enable_dictionary(field->name());
    }
    return parquet::arrow::FileWriter::Open(schema, arrow::default_memory_pool(), file, properties.build(),
                                            parquet::ArrowWriterProperties::Builder().store_schema()->build());
}

arrow::Status writeRowGroups(const nlohmann::json& request, const std::function<void(void*, std::size_t)>& readInput)
{
    const auto path = request["output"].get<std::vector<char>>();
    ARROW_ASSIGN_OR_RAISE(const auto file, arrow::io::FileOutputStream::Open(std::string(path.begin(), path.end())));
    const auto metadata =
        arrow::key_value_metadata(request["metadata"].get<std::unordered_map<std::string, std::string>>());
    std::unique_ptr<parquet::arrow::FileWriter> writer;
    for (std::int64_t rowCount = 0; readInput(&rowCount, sizeof rowCount), rowCount > 0;) {
        RowGroupReceiver receiver(rowCount, readInput);
        arrow::ArrayVector columns;
        arrow::FieldVector fields;
        for (const nlohmann::json& column : request["columns"])
            fields.push_back(
                arrow::field(column["name"], columns.emplace_back(receiver.receiveColumn(column))->type()));
        const auto table = arrow::Table::Make(arrow::schema(fields, metadata), columns);
        if (!writer) {
            ARROW_ASSIGN_OR_RAISE(writer, openWriter(*table->schema(), file));
        }
        ARROW_RETURN_NOT_OK(writer->WriteTable(*table, rowCount));
    }
    ARROW_RETURN_NOT_OK(writer ? writer->Close() : arrow::Status::Invalid("there are no rows"));
    return file->Close();
}

} // namespace

nlohmann::json writeParquetFile(const nlohmann::json& request, const std::function<void(void*, std::size_t)>& readInput)
{
    const arrow::Status status = writeRowGroups(request, readInput);
    if (status.ok())
        return nlohmann::json::object();
    return {{"error", status.message()}, {"errno", arrow::internal::ErrnoFromStatus(status)}};
}

} // namespace taskscape
