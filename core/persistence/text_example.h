#pragma once

#include "core/persistence/project.h"

namespace taskscape {

/// Generates five tasks of short texts from seeded templates, as CSV files in `outputDirectory`: reviews of
/// restaurants, hotels, films and electronics by sentiment, and support tickets by topic. Every call writes the same
/// bytes.
[[nodiscard]] std::vector<TaskSpec> writeTextExample(const std::filesystem::path& outputDirectory);

} // namespace taskscape
