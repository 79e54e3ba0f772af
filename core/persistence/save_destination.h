#pragma once

#include "core/persistence/project.h"

namespace taskscape {

enum class SaveFormat { Npz, Csv, Tsv, Parquet, ImageDirectory };

/// By the extension, in any letter case.
[[nodiscard]] SaveFormat getSaveFormat(const std::filesystem::path& path);

/// Throws InputError if `path` is, contains or lies inside a file or directory that `tasks` were read from, also by way
/// of a symbolic or a hard link.
void checkInputsAreSpared(const std::vector<LoadedTask>& tasks, const std::filesystem::path& path,
                          const Progress& progress = {});

} // namespace taskscape
