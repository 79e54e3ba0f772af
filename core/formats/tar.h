#pragma once

#include "core/formats/collection.h"

namespace taskscape {

/// Whether these first bytes are a tar header.
[[nodiscard]] bool isTarHeader(std::string_view start);

/// The regular files of a tar archive, which may be compressed. A compressed archive is held in memory. Of any other
/// only the headers are read, and each member calls `openArchive` when it is opened.
[[nodiscard]] Collection listTar(const std::function<Input()>& openArchive, const Progress& progress);

/// The paths of at most `maxCount` regular files at the start of the archive, without decompressing the remainder.
[[nodiscard]] std::vector<std::string> listFirstTarPaths(const Input& archive, Index maxCount,
                                                         const Progress& progress);

} // namespace taskscape
