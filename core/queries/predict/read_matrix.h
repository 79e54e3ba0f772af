#pragma once

#include "core/queries/predict/agreement.h"

#include <filesystem>

namespace taskscape {

/// From a table: either a matrix, with the sources down its first column and the targets along its header; or rows of
/// source, target and value, whose repeats are averaged. `valueColumn` chooses among several. Throws InputError.
[[nodiscard]] NamedMatrix readMatrix(const std::filesystem::path& path, const std::string& valueColumn = {});

} // namespace taskscape
