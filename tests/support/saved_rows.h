#pragma once

#include "core/persistence/save_tasks.h"
#include "tests/support/files.h"

namespace taskscape::test {

/// The file as one task, named by its stem.
[[nodiscard]] LoadedTask loadTask(const std::filesystem::path& path, const ReadOptions& options = {});

/// ".npz", ".csv", ".tsv" and, if its program is built, ".parquet".
[[nodiscard]] std::vector<std::string> getSaveExtensions();

/// Reads `saved` with no options, and describes the first difference between its features and labels and those of
/// `task`, in their common feature space. Empty if there is none. The rows of a directory may be in any order.
[[nodiscard]] QString findSavedDifference(const LoadedTask& task, const std::filesystem::path& saved);

} // namespace taskscape::test
