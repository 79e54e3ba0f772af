#pragma once

#include "tests/support/files.h"

namespace taskscape::test {

/// A 4 × 4 grey PNG of one level.
[[nodiscard]] std::string makeUniformPng(int level);

/// Writes each member as a file under `directory`, and returns `directory`.
std::filesystem::path saveDirectory(const std::filesystem::path& directory, const Members& members);
/// Compressed if the name ends in ".gz". Returns `path`.
std::filesystem::path saveTar(const std::filesystem::path& path, const Members& members);

/// Of each row, as stored.
[[nodiscard]] Indices getFirstPixels(const Dataset& dataset);
/// The class name of each row, with bars between them.
[[nodiscard]] QString formatRowLabels(const Dataset& dataset);
/// The message of the dataset's diagnostic with this code, or "no diagnostic".
[[nodiscard]] QString findDiagnosticMessage(const Dataset& dataset, std::string_view code);

/// All rows of each dataset, in the feature space that they have in common.
[[nodiscard]] std::vector<Matrix> computeCommonPixels(const std::vector<DatasetPtr>& datasets);

} // namespace taskscape::test
