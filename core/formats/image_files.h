#pragma once

#include "core/formats/collection.h"

namespace taskscape {

/// Image files as an array of features. Each is decoded only if its row is used, straight into the common size.
/// Its `describe` follows `imageOrigin.bitDepth`, which must be set in the dataset before that call.
[[nodiscard]] StoredArray imageArray(std::string key, std::vector<Member> files, const Progress& progress);

/// The files of an `imageArray`; null for any other array. Its `describe` consumes them.
[[nodiscard]] std::shared_ptr<const std::vector<Member>> findImageFiles(const StoredArray& array);

} // namespace taskscape
