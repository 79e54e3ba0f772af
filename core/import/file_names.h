#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <vector>

namespace taskscape {

[[nodiscard]] bool isNamedAsLabels(const std::filesystem::path& path);

/// The existing file beside `features` whose name differs only in saying labels where it says images, or y for X.
[[nodiscard]] std::optional<std::filesystem::path> labelsFileFor(const std::filesystem::path& features);

/// The file's name without extensions and the words that only say what kind of array it holds.
[[nodiscard]] std::string plainName(const std::filesystem::path& path);

/// Leaves out each file that holds the labels of another in the list, so that "folder/*" means what it seems to.
[[nodiscard]] std::vector<std::filesystem::path> withoutLabelFiles(std::vector<std::filesystem::path> paths);

/// The name, or else the first of "name (2)", "name (3)" and so on that is free.
[[nodiscard]] std::string unusedName(const std::string& name, const std::function<bool(const std::string&)>& isUsed);

/// Short names that differ from each other and from `taken`. A name that says too little gets its folder's.
[[nodiscard]] std::vector<std::string> taskNamesFor(const std::vector<std::filesystem::path>& paths,
                                                    std::vector<std::string> taken = {});

} // namespace taskscape
