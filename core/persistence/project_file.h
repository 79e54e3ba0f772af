#pragma once

#include "core/persistence/project.h"

namespace taskscape {

// docs/projects.md describes the file.
inline constexpr std::string_view projectExtension = ".taskscape";

/// Indented JSON, with the sources relative to the folder of `path`.
[[nodiscard]] std::string projectText(const Project& project, const std::filesystem::path& path);

/// Throws InputError if it cannot be written, or would replace something that is no project.
void checkProjectDestination(const std::filesystem::path& path);

[[nodiscard]] bool isProjectFile(const std::filesystem::path& path);
/// Throws InputError that names the mistake, or says that it is from a later release.
[[nodiscard]] Project readProjectFile(const std::filesystem::path& path);
/// The same from its text, with its paths relative to `directory`.
[[nodiscard]] Project parseProject(std::string_view text, const std::string& source,
                                   const std::filesystem::path& directory);

} // namespace taskscape
