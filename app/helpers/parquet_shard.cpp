#include "app/helpers/parquet_shard.h"

#include <arrow/ipc/reader.h>
#include <parquet/arrow/schema.h>

#include <algorithm>

namespace taskscape {
namespace {

/// Whether every data page of a column of strings holds dictionary indices. A writer falls back to plain pages when
/// there are many distinct values, and reading those as a dictionary would hash each one.
bool isDictionaryEncodedText(const parquet::FileMetaData& metadata, int column)
{
    if (!metadata.schema()->Column(column)->logical_type()->is_string())
        return false;
    const auto isPlainDataPage = [](const parquet::PageEncodingStats& pages) {
        return pages.page_type != parquet::PageType::DICTIONARY_PAGE &&
               pages.encoding != parquet::Encoding::RLE_DICTIONARY &&
               pages.encoding != parquet::Encoding::PLAIN_DICTIONARY;
    };
    for (int group = 0; group < metadata.num_row_groups(); ++group) {
        const auto chunk = metadata.RowGroup(group)->ColumnChunk(column);
        if (chunk->encoding_stats().empty() || std::ranges::any_of(chunk->encoding_stats(), isPlainDataPage))
            return false;
    }
    return true;
}

std::int64_t countLeafValues(const parquet::FileMetaData& metadata, const parquet::arrow::SchemaField& field)
{
    std::int64_t count = 0;
    for (int group = 0; field.is_leaf() && group < metadata.num_row_groups(); ++group)
        count += metadata.RowGroup(group)->ColumnChunk(field.column_index)->num_values();
    for (const auto& child : field.children)
        count += countLeafValues(metadata, child);
    return count;
}

} // namespace

ArrowShard::ArrowShard(const std::shared_ptr<arrow::io::RandomAccessFile>& file)
{
    const std::string magic =
        getOrThrow(file->ReadAt(0, std::min<std::int64_t>(4, getOrThrow(file->GetSize()))))->ToString();
    if (magic != "ARRO" && magic != "\xFF\xFF\xFF\xFF") {
        openParquet(file);
        return;
    }
    throwIfFailed(file->Seek(0));
    m_table = getOrThrow(magic == "ARRO" ? getOrThrow(arrow::ipc::RecordBatchFileReader::Open(file))->ToTable()
                                         : getOrThrow(arrow::ipc::RecordBatchStreamReader::Open(file))->ToTable());
    m_schema = m_table->schema();
    throwIfFailed(m_table->Validate());
}

void ArrowShard::openParquet(const std::shared_ptr<arrow::io::RandomAccessFile>& file)
{
    parquet::ReaderProperties fileProperties;
    fileProperties.set_page_checksum_verification(true);
    parquet::arrow::FileReaderBuilder builder;
    throwIfFailed(builder.Open(file, fileProperties));
    const auto metadata = builder.raw_reader()->metadata();

    parquet::ArrowReaderProperties properties(false);
    // It would hold the whole compressed file beside the table, which pays only over a network.
    properties.set_pre_buffer(false);
    // Nanoseconds overflow outside the years 1677 to 2262.
    properties.set_coerce_int96_timestamp_unit(arrow::TimeUnit::MICRO);
    throwIfFailed(
        parquet::arrow::FromParquetSchema(metadata->schema(), properties, metadata->key_value_metadata(), &m_schema));
    for (int column = 0; column < metadata->num_columns(); ++column) {
        // Arrow cannot read a nested column whose row groups have different dictionaries.
        const bool isTopLevel = metadata->schema()->GetColumnRoot(column)->is_primitive();
        properties.set_read_dictionary(column, isTopLevel && isDictionaryEncodedText(*metadata, column));
    }
    m_parquet = getOrThrow(builder.properties(properties)->Build());
}

std::int64_t ArrowShard::rowCount() const
{
    return m_table ? m_table->num_rows() : m_parquet->parquet_reader()->metadata()->num_rows();
}

double ArrowShard::estimateDecodedBytes() const
{
    if (m_table)
        return static_cast<double>(rowCount()) * m_table->num_columns();
    const auto metadata = m_parquet->parquet_reader()->metadata();
    double encodedBytes = 0;
    for (int group = 0; group < metadata->num_row_groups(); ++group)
        encodedBytes += static_cast<double>(metadata->RowGroup(group)->total_byte_size());
    double valueCount = 0;
    for (const auto& field : m_parquet->manifest().schema_fields)
        valueCount += static_cast<double>(countLeafValues(*metadata, field));
    return std::max(encodedBytes, valueCount);
}

arrow::ArrayVector ArrowShard::readField(int index) const
{
    if (m_table) {
        throwIfFailed(m_table->column(index)->ValidateFull());
        return m_table->column(index)->chunks();
    }
    // A batch of this many values keeps its definition and repetition levels in the processor's cache.
    constexpr std::int64_t batchValueCount = 64 << 10;
    const auto metadata = m_parquet->parquet_reader()->metadata();
    const auto& field = m_parquet->manifest().schema_fields[index];
    const std::int64_t valuesPerRow = countLeafValues(*metadata, field) / std::max<std::int64_t>(rowCount(), 1);
    std::int64_t batchRowCount = std::max<std::int64_t>(batchValueCount / std::max<std::int64_t>(valuesPerRow, 1), 1);
    // Each batch would repeat the dictionary.
    if (field.field->type()->id() == arrow::Type::DICTIONARY)
        batchRowCount = rowCount();

    arrow::ArrayVector chunks;
    std::unique_ptr<parquet::arrow::ColumnReader> reader;
    throwIfFailed(m_parquet->GetColumn(index, &reader));
    std::int64_t readRowCount = 0;
    // A batch ends with its row group, so that it has one dictionary.
    for (int group = 0; group < metadata->num_row_groups(); ++group) {
        for (std::int64_t remaining = metadata->RowGroup(group)->num_rows(); remaining > 0;
             remaining -= batchRowCount) {
            std::shared_ptr<arrow::ChunkedArray> batch;
            throwIfFailed(reader->NextBatch(std::min(remaining, batchRowCount), &batch));
            if (!batch || batch->length() != std::min(remaining, batchRowCount))
                throw std::runtime_error("the column \"" + field.field->name() + "\" ends before its last row");
            throwIfFailed(batch->Validate());
            chunks.append_range(batch->chunks());
            readRowCount += batch->length();
        }
    }
    if (readRowCount != rowCount())
        throw std::runtime_error("its row count differs from that of its row groups");
    return chunks;
}

} // namespace taskscape
