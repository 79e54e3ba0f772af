#pragma once

#include "core/analysis/result.h"

#include <filesystem>

namespace taskscape {

/// The bytes of an HDF5 file. `withWteVectors` adds those, if the result has them.
[[nodiscard]] std::string resultFileBytes(const Result& result, bool withWteVectors = false);

/// Throws InputError if a result cannot be saved there, or would replace a dataset or a library's file.
void checkResultDestination(const std::filesystem::path& path);

[[nodiscard]] bool isResultFile(const std::filesystem::path& path);
/// Throws InputError if it is not a result, is damaged, or is from a later release.
[[nodiscard]] ResultPtr readResultFile(const std::filesystem::path& path);

} // namespace taskscape
