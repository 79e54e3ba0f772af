#pragma once

#include "core/base/view.h"

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

namespace taskscape {

/// An array as NumPy stores it, in C order.
struct NumpyArray {
    std::string key;
    /// NumPy's name for the element type, such as "<f4".
    std::string type;
    std::vector<Index> shape;
    std::string_view bytes;
    std::shared_ptr<const void> owner;

    /// Takes ownership of a contiguous container.
    template <typename Values>
    [[nodiscard]] static NumpyArray fromValues(std::string key, std::string type, std::vector<Index> shape,
                                               Values values)
    {
        const auto owned = std::make_shared<const Values>(std::move(values));
        return {std::move(key),
                std::move(type),
                std::move(shape),
                {reinterpret_cast<const char*>(owned->data()), sizeof(*owned->data()) * owned->size()},
                owned};
    }
    /// From UTF-8.
    [[nodiscard]] static NumpyArray fromTexts(std::string key, const std::vector<std::string>& texts);
};

/// Saves the arrays as `numpy.savez` does. The file is replaced only once it is complete. Throws InputError.
void saveNpz(const std::filesystem::path& path, const std::vector<NumpyArray>& arrays);

} // namespace taskscape
