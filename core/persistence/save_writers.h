#pragma once

#include "core/persistence/save_plan.h"

namespace taskscape {

// Each writes the rows of `plan` at `path`, which does not exist, one batch at a time. An error of the file system is
// thrown as std::system_error, or as `throwWriteError` does.

/// Returns the schema, for which the format has no room.
[[nodiscard]] SavedSchema writeDelimited(const SavePlan& plan, const std::filesystem::path& path, char separator,
                                         const Progress& progress);
void writeNpz(const SavePlan& plan, const std::filesystem::path& path, const Progress& progress);
void writeParquet(const SavePlan& plan, const std::filesystem::path& path, const Progress& progress);
/// Appends a warning to `plan` if PNG cannot hold the pixels exactly.
void writeImageDirectory(SavePlan& plan, const std::filesystem::path& path, const Progress& progress);

/// The program that writes Parquet. Throws InputError if it is not installed.
[[nodiscard]] std::filesystem::path findParquetWriter();

/// The last part of the file's name, with an extension that fits `bytes` if it has no image extension.
[[nodiscard]] std::string getImageFileName(const Member& file, std::string_view bytes, std::int32_t fileRow);

} // namespace taskscape
