#pragma once

#include "core/base/matrix.h"

// Comparing a Json, Qt Test asks whether it converts to this, which must then be a complete type.
#include <QFloat16>
#include <nlohmann/json.hpp>

namespace taskscape::test {

using Json = nlohmann::json;

/// From a list of rows, in which null is `missing`.
[[nodiscard]] inline Matrix matrixFrom(const Json& rows)
{
    return Matrix::NullaryExpr(std::ssize(rows), std::ssize(rows.at(0)), [&](Index row, Index column) {
        const Json& value = rows.at(row).at(column);
        return value.is_null() ? missing : value.get<double>();
    });
}

} // namespace taskscape::test
