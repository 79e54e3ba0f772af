#pragma once

#include "core/analysis/options.h"
#include "core/store/hdf5.h"

namespace taskscape {

// What result files and libraries both hold. docs/files.md describes the layouts.

inline constexpr Index formatVersion = 4;

void writeStamp(Hdf5File& file, const std::string& format);
/// Opens a file with that stamp. Throws InputError if it is something else, or from a later release.
[[nodiscard]] std::shared_ptr<const Hdf5File> openStamped(const std::filesystem::path& path, const std::string& format);

void writeOptions(Hdf5File& file, const Options& options);
[[nodiscard]] Options readOptions(const Hdf5File& file);

/// Those under `prefix`. Up to format version 3 there were only notes, which get this severity.
[[nodiscard]] Diagnostics readDiagnostics(const Hdf5File& file, const std::string& prefix, Severity noteSeverity);

void writeTaskInfo(Hdf5File& file, const std::string& group, const TaskInfo& info);
[[nodiscard]] TaskInfo readTaskInfo(const Hdf5File& file, const std::string& group);

/// A matrix that must have this many rows and, if given, columns.
[[nodiscard]] Matrix readShaped(const Hdf5File& file, const std::string& path, Index rows,
                                std::optional<Index> columns = {});
/// Whole numbers from 0 to below `bound`.
[[nodiscard]] Indices readIndices(const Hdf5File& file, const std::string& path, Index bound);
[[nodiscard]] Index readIndex(const Hdf5File& file, const std::string& path,
                              Index bound = std::numeric_limits<std::int32_t>::max());

} // namespace taskscape
