#pragma once

#include "core/formats/collection.h"

namespace taskscape {

/// The directories above each image that may name its split, its class or an attribute.
using DirectoryLister = std::function<std::vector<std::string>(const Member& image)>;

/// All of them, outermost first.
[[nodiscard]] std::vector<std::string> listParentDirectories(const Member& member);

/// Fewer images than this beside other files are taken for plots, and make no dataset.
inline constexpr Index minImageCount = 4;

enum class SidecarUse {
    /// Reading a file for each image takes time, and in a directory they are mostly bounding boxes or captions.
    IfClassFilesExist,
    Always,
};

/// The images of the requested split as an array, with a column for each directory level and each annotation. Every
/// file that is not used is counted in a diagnostic. Empty if the collection has too few images. Throws InputError if
/// the split does not exist, or if the images are all in unsupported formats.
[[nodiscard]] std::optional<Contents>
readImageCollection(const Collection& collection, const ReadContext& reading, SidecarUse sidecarUse,
                    const DirectoryLister& listDirectories = listParentDirectories);

/// The one of `splits` that `options` request, where "" stands for data outside any split. Throws InputError.
[[nodiscard]] std::string chooseImageSplit(const std::vector<std::string>& splits, const ReadOptions& options,
                                           const std::string& source);

} // namespace taskscape
