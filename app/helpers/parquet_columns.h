#pragma once

#include <arrow/api.h>
#include <nlohmann/json.hpp>

namespace taskscape {

/// One leaf of a field's type, as it is written to the output. parquet.cpp has the layout.
struct EncodedColumn {
    nlohmann::json header;
    arrow::BufferVector payload = {};
};

/// Flattens the structs and lists of one top-level field. The chunks may differ in type, as shards do; a chunk of the
/// null type stands for rows that lack the field. `declaredType` is the field's type in the schema.
[[nodiscard]] std::vector<EncodedColumn> encodeField(const std::string& name, const arrow::DataType& declaredType,
                                                     arrow::ArrayVector chunks, bool isVerbatim);

/// From the "arrowType" of a column's header.
[[nodiscard]] std::shared_ptr<arrow::DataType> deserialiseType(const std::string& text);

} // namespace taskscape
