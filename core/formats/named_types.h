#pragma once

#include "core/store/array.h"

namespace taskscape {

/// The type in which elements of a dtype of PyTorch or ml_dtypes, such as "uint16" or "bfloat16", are stored.
/// An 8-bit float is stored as uint8, and needs `decodeNamedType`.
[[nodiscard]] ElementType getNamedType(std::string_view name);

/// Decodes an array of `getNamedType(name)` to float32 if `name` is an 8-bit float. Any other is returned unchanged.
[[nodiscard]] StoredArray decodeNamedType(const StoredArray& array, std::string_view name, const std::string& source);

} // namespace taskscape
