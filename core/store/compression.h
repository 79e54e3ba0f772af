#pragma once

#include "core/store/input.h"

#include <span>

struct archive;

namespace taskscape {

/// The input without its gzip, bzip2, xz, LZMA, LZ4 or Zstandard compression, or joblib's zlib, if it has any.
[[nodiscard]] Input unwrapped(const Input& input);

/// A zip member's raw deflate stream, which must have this CRC-32.
[[nodiscard]] Stream inflated(Stream packed, std::uint32_t checksum, const std::string& source);

/// Whether the zlib stream is sound and fills `out` exactly.
[[nodiscard]] bool inflateBlock(std::span<std::uint8_t> packed, std::span<std::uint8_t> out);

/// Has libarchive read the stream, once `configure` has chosen its formats. Throws InputError.
[[nodiscard]] std::shared_ptr<archive> openWithLibarchive(Stream stream, int (*configure)(archive*),
                                                          const std::string& source);
/// Throws what the stream threw, or else an InputError with libarchive's reason.
[[noreturn]] void failInLibarchive(const std::shared_ptr<archive>& reader, const std::string& source);

} // namespace taskscape
