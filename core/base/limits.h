#pragma once

#include <cstdint>
#include <string_view>

namespace taskscape {

// docs/limits.md states these.

/// An array larger than this stays in its file, and only the rows that are used are read.
inline constexpr double maxWholeArrayBytes = 512e6;
/// The same for one that is in memory already.
inline constexpr double maxCopiedArrayBytes = 64e6;
/// Of folders, of archives in archives, and of lists, dictionaries and structures in a file.
inline constexpr int maxNesting = 32;
inline constexpr double maxImagePixels = 250e6;
inline constexpr std::int64_t maxColumns = 5'000'000;

/// Throws InputError, which starts with `what` and ends with `remedy`, if the bytes do not fit in memory.
void requireMemory(double bytes, std::string_view what, std::string_view remedy);

/// Throws InputError if highly compressed data would take more than half of the usable memory once decompressed.
/// It only rejects early: whatever is then loaded in full still needs `requireMemory`.
void refuseBomb(double unpackedBytes, double packedBytes, std::string_view source);

} // namespace taskscape
