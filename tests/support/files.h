#pragma once

#include "core/io/read_dataset.h"
#include "tests/support/samples.h"

namespace taskscape::test {

using Members = std::vector<std::pair<std::string, std::string>>;

template <typename T>
[[nodiscard]] std::string rawBytes(const std::vector<T>& values, bool bigEndian = false)
{
    std::string bytes(reinterpret_cast<const char*>(values.data()), sizeof(T) * values.size());
    for (auto value = bytes.begin(); bigEndian && value != bytes.end(); value += sizeof(T))
        std::reverse(value, value + sizeof(T));
    return bytes;
}

[[nodiscard]] std::string npy(const std::string& type, const std::string& shape, const std::string& bytes,
                              bool fortran = false);
[[nodiscard]] std::string idx(const std::vector<std::uint32_t>& shape, const std::string& bytes);
/// Grey, with each pixel given by its row and column.
[[nodiscard]] std::string png(int height, int width, const std::function<int(int y, int x)>& level);

/// Makes its folder, and compresses it if the name ends in ".gz". Each returns the path.
std::filesystem::path saveFile(const std::filesystem::path& path, const std::string& bytes);
std::filesystem::path saveZip(const std::filesystem::path& path, const Members& members, bool deflated = false);

/// A file under tests/samples, which the usual libraries wrote.
[[nodiscard]] std::filesystem::path sampleFile(const std::string& name);
/// All of its rows.
[[nodiscard]] Matrix getRows(const Dataset& dataset);
[[nodiscard]] QString joined(const std::vector<std::string>& texts);
[[nodiscard]] bool readsParquet();

} // namespace taskscape::test
