#pragma once

// The columns that the other files of a directory or an archive give its images.

#include "core/formats/collection.h"

#include <unordered_set>

namespace taskscape {

using MemberList = std::vector<const Member*>;

struct AnnotationColumn {
    std::string name;
    /// One code for each image. The names may be repeated or unused.
    Labels cells = {};
    /// Whether the source types every cell as a number.
    bool isNumeric = false;
};

struct Annotations {
    std::vector<AnnotationColumn> columns = {};
    /// The files that were read or are reported in `diagnostics`.
    std::unordered_set<const Member*> usedFiles = {};
    Diagnostics diagnostics = {};

    /// A new column has `imageCount` missing cells.
    AnnotationColumn& findOrAddColumn(const std::string& name, Index imageCount);
    /// Appends a warning for each list that is not empty. `source` names the annotation files.
    void reportUnmatched(const std::string& source, const std::vector<std::string>& imagesWithoutAnnotation,
                         const std::vector<std::string>& annotationsWithoutImage);
};

/// The images that are read, and what else their collection holds.
struct ImageSelection {
    MemberList images;
    /// Empty if there are no splits.
    std::string split = {};
    MemberList otherSplitImages = {};
    /// Every other file, outside the directories of the other splits.
    MemberList otherFiles = {};
};

/// Whether it is metadata.jsonl, metadata.csv or metadata.parquet.
[[nodiscard]] bool isMetadataFile(const Member& member);

/// Hugging Face's imagefolder layout: each metadata file has a column file_name, with paths relative to its own
/// directory. Returns whether one of them names an image.
bool addMetadataColumns(Annotations& annotations, const ImageSelection& selection, const ReadContext& reading);

/// From the first table that names most of the images, such as labels.csv or Tiny ImageNet's val_annotations.txt.
void addTableColumns(Annotations& annotations, const ImageSelection& selection, const ReadContext& reading);

/// WebDataset's layout: the .cls, .json and .txt files whose path equals an image's, up to the extension. If a sample
/// has several images, all but one are removed from `selection`, with a warning.
void addSidecarColumns(Annotations& annotations, ImageSelection& selection, const Progress& progress);

/// Whether most of the images have such a file.
[[nodiscard]] bool hasSidecars(const ImageSelection& selection);

} // namespace taskscape
