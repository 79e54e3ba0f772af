#pragma once

#include "core/persistence/project.h"

namespace taskscape {

/// Throws InputError unless saveTasks could write `tasks` at `path`: its directory is writable, its format can hold
/// their rows, it neither is, contains nor lies inside one of their inputs, and it is not a non-empty directory.
void checkSaveDestination(const std::vector<LoadedTask>& tasks, const std::filesystem::path& path);

/// Atomically writes every row of `tasks`, with its original values, its current label and its row number in its
/// source. The extension of `path` selects .npz, .csv, .tsv or .parquet; any other path becomes an image directory with
/// one subdirectory per class. Returns a warning for each thing that the format could not hold unchanged. Throws
/// InputError.
Diagnostics saveTasks(const std::vector<LoadedTask>& tasks, const std::filesystem::path& path,
                      const Progress& progress = {});

} // namespace taskscape
