#pragma once

#include "core/data/labels.h"
#include "core/store/input.h"

namespace taskscape {

/// Consecutive rows of a column of text or binary data.
struct StringChunk {
    /// -1 for a null.
    std::vector<std::int32_t> sizes;
    Blob bytes = {};
    /// If there are any, the strings are a dictionary and these are the rows.
    Indices codes = {};

    /// Calls `visit` with each string, which is empty for a null.
    void forEachString(const auto& visit) const
    {
        for (std::size_t offset = 0; const auto size : sizes)
            visit(bytes.bytes.substr(std::exchange(offset, offset + std::max(size, 0)), std::max(size, 0)));
    }
};

/// The rows of all chunks as one dictionary. An empty string is a missing value, as it is in a CSV file.
[[nodiscard]] Labels encodeStringChunks(std::vector<StringChunk> chunks);

} // namespace taskscape
