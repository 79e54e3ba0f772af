#pragma once

#include "core/formats/contents.h"

namespace taskscape {

struct Member {
    /// Its path within the collection, with slashes. It is only ever a name: nothing is unpacked to disk.
    std::string name;
    std::uint64_t size = 0;
    /// Any thread may call it, also after the collection has gone.
    std::function<Input()> open;

    /// The last part of the name.
    [[nodiscard]] std::string_view fileName() const { return std::string_view(name).substr(name.rfind('/') + 1); }
};

/// The files of a folder or an archive.
struct Collection {
    std::string source;
    /// Without the hidden ones. An archive's links are left out too.
    std::vector<Member> members = {};
    Index hidden = 0;

    /// Counts it instead, if it is hidden.
    void add(Member member);
};

[[nodiscard]] Collection listDirectory(const std::filesystem::path& directory, const Progress& progress);
[[nodiscard]] Collection listZip(const Input& input, const Progress& progress);

/// Recognises which kind of dataset the files make. Throws InputError if they make none, or several.
[[nodiscard]] Contents readContents(Collection collection, const ReadContext& reading);

/// The context for reading a member of the archive `source`. Throws InputError if archives are nested too deeply.
[[nodiscard]] ReadContext makeMemberReading(const ReadContext& outer, const std::string& source);

// One for each kind. Each returns nothing if the files are not of its own.
using CollectionReader = std::optional<Contents>(const Collection& collection, const ReadContext& reading);
CollectionReader openTorchArchive, openCifarBatches, openWebDataset, openImagesWithMetadata, openImageDirectory,
    openArrayFiles;
/// These read the option `member` themselves, as the name of a sheet or of a table.
CollectionReader openWorkbook, openParquetShards, openJsonShards;

/// CIFAR's binary files, which only their names and sizes tell.
[[nodiscard]] std::optional<Contents> openCifarRecords(const Input& input, const ReadContext& reading);
/// If the arrays are one of CIFAR's pickled batches, with its rows as images and the class names from beside it.
[[nodiscard]] Contents withCifarImages(Contents contents, const Input& input, const ReadContext& reading);

} // namespace taskscape
