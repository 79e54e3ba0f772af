#pragma once

#include "core/base/diagnostic.h"

#include <map>

namespace taskscape {

/// In lower case and without the dot; empty if the file name has none.
[[nodiscard]] std::string getExtension(std::string_view path);

/// Whether the extension is that of a PNG, JPEG, TIFF, WebP, AVIF, BMP, GIF or Netpbm file. With `isLegacy` it is false
/// for AVIF, PAM and PFM, which are not read under `legacyBitDepth`.
[[nodiscard]] bool isImageName(std::string_view path, bool isLegacy = false);

// Each gives the name of an image format that has no decoder here, such as "HEIC", or else an empty string.
[[nodiscard]] std::string_view findUnsupportedFormatByName(std::string_view path);
/// `start` is at least the first `imageSignatureBytes` of the file, or all of it.
[[nodiscard]] std::string_view findUnsupportedFormatByContent(std::string_view start);
inline constexpr std::size_t imageSignatureBytes = 132;

/// Paths by the name of their format.
using UnsupportedImages = std::map<std::string_view, std::vector<std::string>>;

/// Appends one warning, unless `images` is empty.
void reportUnsupportedImages(Diagnostics& diagnostics, const UnsupportedImages& images);
/// For a source that has no other images. Throws InputError.
[[noreturn]] void throwUnsupportedImages(const std::string& source, const UnsupportedImages& images);

} // namespace taskscape
