#include "core/formats/image_folder.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/image_annotations.h"
#include "core/formats/image_files.h"
#include "core/formats/image_formats.h"
#include "core/formats/key_words.h"
#include "core/formats/missing_split.h"
#include "core/formats/saved_schema.h"

#include <map>
#include <ranges>
#include <set>

namespace taskscape {
namespace {

/// The directories above each image, outermost first.
using DirectoryPaths = std::vector<std::vector<std::string>>;

std::string getDirectorySplit(const std::string& directory)
{
    return directory.size() > 2 ? splitOfWord(lowerCase(directory)) : "";
}

/// A level holds splits only if nothing else is on it: "train" is also a class of vehicle.
std::optional<std::size_t> findSplitLevel(const DirectoryPaths& paths)
{
    std::vector<bool> holdsOnlySplits;
    for (const auto& path : paths) {
        holdsOnlySplits.resize(std::max(holdsOnlySplits.size(), path.size()), true);
        for (std::size_t level = 0; level < path.size(); ++level)
            holdsOnlySplits[level] = holdsOnlySplits[level] && !getDirectorySplit(path[level]).empty();
    }
    const auto found = std::ranges::find(holdsOnlySplits, true);
    return found == holdsOnlySplits.end() ? std::nullopt : std::optional<std::size_t>(found - holdsOnlySplits.begin());
}

/// `images` are in natural order.
ImageSelection selectSplit(const MemberList& images, const MemberList& otherFiles,
                           std::optional<std::size_t> splitLevel, const DirectoryLister& listDirectories,
                           const ReadOptions& options, const std::string& source)
{
    const auto getSplit = [&](const Member* member) -> std::string {
        if (!splitLevel)
            return {};
        const std::vector<std::string> path = listDirectories(*member);
        return *splitLevel < path.size() ? getDirectorySplit(path[*splitLevel]) : "";
    };
    std::map<std::string, MemberList> splits;
    for (const Member* image : images)
        splits[getSplit(image)].push_back(image);
    ImageSelection selection{
        {}, chooseImageSplit(std::views::keys(splits) | std::ranges::to<std::vector>(), options, source)};
    for (const auto& [split, members] : splits)
        (split == selection.split ? selection.images : selection.otherSplitImages).append_range(members);
    // An image outside every split is not used under any option.
    if (!selection.split.empty() && splits.contains(""))
        selection.otherFiles = splits[""];
    std::ranges::copy_if(otherFiles, std::back_inserter(selection.otherFiles), [&](const Member* file) {
        const std::string split = getSplit(file);
        return split.empty() || split == selection.split;
    });
    return selection;
}

/// `noLabel` for an image whose path is not so deep.
Labels getDirectoriesAtLevel(const DirectoryPaths& paths, std::size_t level)
{
    Indices codes;
    std::vector<std::string> names;
    for (const auto& path : paths) {
        if (level < path.size() && (names.empty() || names.back() != path[level]))
            names.push_back(path[level]);
        codes.push_back(level < path.size() ? static_cast<std::int32_t>(names.size()) - 1 : noLabel);
    }
    return Labels::fromCodes(std::move(codes), names);
}

/// The first level that varies holds the classes, as in torchvision; unless the next one repeats under each of its
/// directories, as in domain/class. The other levels are attributes, as all are if the images are `isLabelled`.
void addDirectoryColumns(Contents& contents, const DirectoryPaths& paths, const std::string& prefix, bool isLabelled)
{
    std::vector<Labels> levels;
    std::optional<Labels> single;
    for (std::size_t level = 0;; ++level) {
        Labels directories = getDirectoriesAtLevel(paths, level);
        if (directories.names.empty())
            break;
        if (directories.names.size() > 1)
            levels.push_back(std::move(directories));
        else if (roleOfKey(directories.names.front()) != Role::Features)
            single = std::move(directories);
    }
    if (levels.empty() && single && !isLabelled && !paths.front().empty() &&
        (prefix.empty() || paths.front().size() == 1) && single->names.front() == paths.front().back())
        levels.push_back(std::move(*single));
    std::size_t classLevel = 0;
    if (levels.size() > 1) {
        std::set<std::pair<std::int32_t, std::int32_t>> pairs;
        for (std::size_t row = 0; row < paths.size(); ++row)
            pairs.emplace(levels[0].codes[row], levels[1].codes[row]);
        if (levels[1].names.size() > levels[0].names.size() &&
            4 * pairs.size() > 3 * levels[0].names.size() * levels[1].names.size())
            classLevel = 1;
    }
    for (std::size_t level = 0; level < levels.size(); ++level) {
        contents.arrays.push_back(
            heldLabels(prefix + (level == classLevel && !isLabelled ? "label" : fmt::format("folder{}", level + 1)),
                       levels[level]));
    }
}

StoredArray toAnnotationArray(AnnotationColumn column, const std::string& prefix)
{
    if (!column.isNumeric)
        return heldLabels(prefix + column.name, std::move(column.cells));
    const Labels& cells = column.cells;
    const Index rowCount = std::ssize(cells.codes);
    Matrix numbers = Matrix::NullaryExpr(rowCount, 1, [&](Index row, Index) {
        return cells.codes[row] == noLabel ? missing
                                           : parseNumber<double>(cells.names[cells.codes[row]]).value_or(missing);
    });
    return heldArray(prefix + column.name, {rowCount}, {{std::move(numbers)}});
}

/// DICOM files are often named by a number, with no extension.
bool lacksExtension(const Member* file)
{
    return std::ranges::all_of(getExtension(file->name), [](char letter) { return letter >= '0' && letter <= '9'; });
}

std::string_view readUnsupportedFormat(const Member* file)
try {
    return findUnsupportedFormatByContent(file->open().start(imageSignatureBytes));
} catch (const InputError&) {
    return {};
}

/// Removes them from `files`.
UnsupportedImages extractUnsupportedImages(MemberList& files, const Progress& progress)
{
    const auto unnamed = files | std::views::filter(lacksExtension) | std::ranges::to<MemberList>();
    // Opening every file is only worthwhile if a few of them are images.
    const bool readsSignatures =
        std::ranges::any_of(pick(unnamed, spreadIndices(std::ssize(unnamed), 16)),
                            [](const Member* file) { return !readUnsupportedFormat(file).empty(); });
    UnsupportedImages images;
    std::erase_if(files, [&](const Member* file) {
        progress.throwIfCancelled();
        const std::string_view format = readsSignatures && lacksExtension(file)
                                            ? readUnsupportedFormat(file)
                                            : findUnsupportedFormatByName(file->name);
        if (!format.empty())
            images[format].push_back(file->name);
        return !format.empty();
    });
    return images;
}

void reportUnusedFiles(Diagnostics& diagnostics, MemberList files, const Collection& collection,
                       const Progress& progress)
{
    reportUnsupportedImages(diagnostics, extractUnsupportedImages(files, progress));
    std::map<std::string, std::vector<std::string>> byExtension;
    for (const Member* file : files)
        byExtension[lacksExtension(file) ? "without extension" : "." + getExtension(file->name)].push_back(file->name);
    std::vector<std::string> groups;
    groups.reserve(byExtension.size());
    for (const auto& [extension, paths] : byExtension)
        groups.push_back(paths.size() == 1 ? paths.front()
                                           : fmt::format("{} {}", withCommas(std::ssize(paths)), extension));
    if (!files.empty())
        diagnostics.push_back(makeInfo(
            "unused-files", fmt::format("{} not used ({})", counted(std::ssize(files), "other file", "other files"),
                                        listed(groups, 6))));
    if (collection.hidden > 0)
        diagnostics.push_back(makeInfo(
            "hidden-files",
            fmt::format("{} skipped", counted(collection.hidden, "hidden file or folder", "hidden files or folders"))));
}

bool isImageDataset(Index imageCount, const Collection& collection)
{
    return imageCount >= minImageCount || (imageCount > 0 && imageCount == std::ssize(collection.members));
}

} // namespace

std::vector<std::string> listParentDirectories(const Member& member)
{
    return splitText(std::string_view(member.name).substr(0, member.name.size() - member.fileName().size()), "/");
}

std::string chooseImageSplit(const std::vector<std::string>& splits, const ReadOptions& options,
                             const std::string& source)
{
    if (splits.size() == 1 && (options.split.empty() || splits.front().empty()))
        return splits.front();
    std::string requested = options.split.empty() ? "train" : splitOfWord(lowerCase(options.split));
    if (requested.empty() || !std::ranges::contains(splits, requested))
        throw MissingSplitError("{} has no split \"{}\". Choose one of {} with {}.", source,
                                options.split.empty() ? requested : options.split, listed(splits), citeOption("split"));
    return requested;
}

std::optional<Contents> readImageCollection(const Collection& collection, const ReadContext& reading,
                                            SidecarUse sidecarUse, const DirectoryLister& listDirectories)
{
    const bool isLegacy = reading.options.bitDepth == legacyBitDepth;
    MemberList images;
    MemberList otherFiles;
    for (const Member& member : collection.members)
        (isImageName(member.name, isLegacy) ? images : otherFiles).push_back(&member);
    const bool hasMetadata = !isLegacy && std::ranges::any_of(collection.members, isMetadataFile);
    const bool readsSidecars =
        !isLegacy && (sidecarUse == SidecarUse::Always ||
                      std::ranges::any_of(otherFiles, [](const Member* file) { return file->name.ends_with(".cls"); }));
    if (!isImageDataset(std::ssize(images), collection) &&
        !(readsSidecars && hasSidecars({images, {}, {}, otherFiles}))) {
        const Index fileCount = std::ssize(otherFiles);
        const UnsupportedImages unsupported = extractUnsupportedImages(otherFiles, reading.progress);
        if (!isLegacy && isImageDataset(fileCount - std::ssize(otherFiles), collection))
            throwUnsupportedImages(collection.source, unsupported);
        return std::nullopt;
    }
    images = pick(images, naturalOrder(images | std::views::transform(&Member::name) | std::ranges::to<std::vector>()));
    const auto listPaths = [&](const MemberList& members) {
        return members | std::views::transform([&](const Member* member) { return listDirectories(*member); }) |
               std::ranges::to<DirectoryPaths>();
    };
    DirectoryPaths paths = listPaths(images);
    const auto splitLevel = findSplitLevel(paths);
    ImageSelection selection =
        selectSplit(images, otherFiles, splitLevel, listDirectories, reading.options, collection.source);

    Annotations annotations;
    if (readsSidecars && hasSidecars(selection))
        addSidecarColumns(annotations, selection, reading.progress);
    // As in Hugging Face's imagefolder, directories do not name the classes of images that have metadata.
    const bool usesMetadata = hasMetadata && addMetadataColumns(annotations, selection, reading);
    if (!usesMetadata)
        addTableColumns(annotations, selection, reading);
    const bool isLabelled =
        usesMetadata || std::ranges::any_of(annotations.columns,
                                            [](const AnnotationColumn& column) { return labelRank(column.name) > 1; });

    // The directories of saved rows only repeat their labels.
    const bool isSaved =
        usesMetadata && std::ranges::contains(annotations.columns, sourceRowName, &AnnotationColumn::name);

    const std::string prefix = selection.split.empty() ? "" : selection.split + "/";
    auto files = selection.images | std::views::transform([](const Member* image) { return *image; }) |
                 std::ranges::to<std::vector>();
    Contents contents{{imageArray(prefix + "images", std::move(files), reading.progress)},
                      {},
                      true,
                      std::move(annotations.diagnostics)};
    for (AnnotationColumn& column : annotations.columns)
        contents.arrays.push_back(toAnnotationArray(std::move(column), prefix));
    if (selection.images != images)
        paths = listPaths(selection.images);
    if (splitLevel && !selection.split.empty()) {
        for (auto& path : paths)
            path.erase(path.begin() + static_cast<Index>(*splitLevel));
    }
    if (!isSaved)
        addDirectoryColumns(contents, paths, prefix, isLabelled);
    if (!selection.otherSplitImages.empty() || (!selection.split.empty() && !reading.options.split.empty()))
        contents.split = selection.split;
    std::erase_if(selection.otherFiles, [&](const Member* file) { return annotations.usedFiles.contains(file); });
    reportUnusedFiles(contents.diagnostics, std::move(selection.otherFiles), collection, reading.progress);
    return contents;
}

std::optional<Contents> openImageDirectory(const Collection& collection, const ReadContext& reading)
{
    return readImageCollection(collection, reading, SidecarUse::IfClassFilesExist);
}

std::optional<Contents> openImagesWithMetadata(const Collection& collection, const ReadContext& reading)
{
    const bool hasMetadata =
        reading.options.bitDepth != legacyBitDepth && std::ranges::any_of(collection.members, isMetadataFile);
    return hasMetadata ? openImageDirectory(collection, reading) : std::nullopt;
}

} // namespace taskscape
