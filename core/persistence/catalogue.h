#pragma once

#include "core/persistence/project.h"
#include "core/store/download.h"

namespace taskscape {

/// A dataset of the papers, at its official home.
struct CatalogueEntry {
    std::string name;
    /// What it is, who made it, and on what terms.
    std::string about;
    std::vector<Download> files;
    /// The file to read.
    std::string main;
    ReadOptions reading = {};
    /// The members to take out of the first file, which is a zip archive.
    std::vector<std::string> members = {};
};

[[nodiscard]] const std::vector<CatalogueEntry>& catalogue();
/// Throws InputError, listing the names, if there is none.
[[nodiscard]] const CatalogueEntry& catalogueEntry(std::string_view name);

/// TASKSCAPE_DATA_DIR, or taskscape/datasets in the user's data folder.
[[nodiscard]] std::filesystem::path dataDirectory();
/// Where the dataset is, or would be, in the data folder.
[[nodiscard]] Source catalogueSource(std::string_view name);

/// Gets what is not yet in the data folder: from the entry's addresses, or from NAME/FILE under TASKSCAPE_MIRROR.
void fetch(const CatalogueEntry& entry, const Progress& progress = {});

/// The same for each of the project's sources that is from the catalogue and is not there.
void fetchMissing(Project project, const Progress& progress = {});

} // namespace taskscape
