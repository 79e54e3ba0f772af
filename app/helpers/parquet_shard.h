#pragma once

#include <arrow/api.h>
#include <arrow/io/interfaces.h>
#include <parquet/arrow/reader.h>

namespace taskscape {

inline void throwIfFailed(const arrow::Status& status)
{
    if (!status.ok())
        throw std::runtime_error(status.message());
}

template <typename T>
T getOrThrow(arrow::Result<T> result)
{
    throwIfFailed(result.status());
    return result.MoveValueUnsafe();
}

/// One Parquet or Arrow IPC file, whose top-level fields can be read concurrently. Failures throw std::exception.
class ArrowShard {
public:
    explicit ArrowShard(const std::shared_ptr<arrow::io::RandomAccessFile>& file);

    [[nodiscard]] const arrow::Schema& getSchema() const { return *m_schema; }
    [[nodiscard]] std::int64_t rowCount() const;
    /// A lower bound on the memory that the decoded values take, from the metadata.
    [[nodiscard]] double estimateDecodedBytes() const;
    /// The chunks of one top-level field, which have `rowCount` rows in all.
    [[nodiscard]] arrow::ArrayVector readField(int index) const;

private:
    void openParquet(const std::shared_ptr<arrow::io::RandomAccessFile>& file);

    /// With the types that the writer declared, which `readField` may replace by dictionaries.
    std::shared_ptr<arrow::Schema> m_schema;
    /// Exactly one of these two is set.
    std::unique_ptr<parquet::arrow::FileReader> m_parquet;
    std::shared_ptr<arrow::Table> m_table;
};

} // namespace taskscape
