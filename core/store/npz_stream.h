#pragma once

#include "core/base/view.h"

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

namespace taskscape {

/// An array for an .npz file, whose elements are produced while the file is written.
struct StreamedArray {
    std::string key;
    /// NumPy's name for the element type, such as "<f4".
    std::string type;
    std::vector<Index> shape;
    std::uint64_t byteCount = 0;
    /// The next elements in C order, which stay valid until the next call. It is called until `byteCount` is reached.
    std::function<std::string_view()> readNext = {};
    bool isCompressed = false;
};

/// Saves the arrays in order, and replaces the file only once it is complete. Rethrows what a `readNext` throws, and
/// otherwise throws as `throwWriteError` does.
void saveNpzStream(const std::filesystem::path& path, const std::vector<StreamedArray>& arrays);

} // namespace taskscape
