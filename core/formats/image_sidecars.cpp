#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/image_annotations.h"
#include "core/formats/image_formats.h"
#include "core/formats/key_words.h"

#include <nlohmann/json.hpp>

#include <set>
#include <unordered_map>
#include <unordered_set>

namespace taskscape {
namespace {

/// "a/1.seg" for "a/1.seg.png"
std::string_view removeLastExtension(std::string_view path)
{
    return path.substr(0, path.rfind('.'));
}

/// "a/1" for "a/1.seg.png", which is WebDataset's sample key.
std::string_view removeAllExtensions(std::string_view path)
{
    return path.substr(0, path.find('.', path.rfind('/') + 1));
}

bool isSidecarName(std::string_view path)
{
    return std::ranges::contains(std::array{"cls", "json", "txt"}, getExtension(path));
}

/// The files that share a key.
struct ImageSample {
    std::string_view key;
    MemberList images = {};
    MemberList sidecars = {};
};

/// In the order of the images, and then the samples that have none. A dot within a name, as in "cat.1.jpg" beside
/// "cat.1.txt", is part of the key. An image without a sidecar is a sample of its own.
std::vector<ImageSample> groupSamples(const ImageSelection& selection)
{
    std::unordered_set<std::string_view> imageStems;
    for (const Member* image : selection.images)
        imageStems.insert(removeLastExtension(image->name));
    std::vector<std::pair<std::string_view, const Member*>> sidecars;
    std::unordered_map<std::string_view, Index> sampleIndices;
    for (const Member* file : selection.otherFiles) {
        if (!isSidecarName(file->name))
            continue;
        // The second extension of "1.jpg.json" is not part of the key either.
        std::string_view stem = removeLastExtension(file->name);
        stem = isImageName(stem) ? removeLastExtension(stem) : stem;
        sidecars.emplace_back(imageStems.contains(stem) ? stem : removeAllExtensions(stem), file);
        sampleIndices.emplace(sidecars.back().first, -1);
    }
    std::vector<ImageSample> samples;
    const auto findOrAddSample = [&](auto entry) -> ImageSample& {
        if (entry->second < 0) {
            entry->second = std::ssize(samples);
            samples.push_back({entry->first});
        }
        return samples[entry->second];
    };
    for (const Member* image : selection.images) {
        auto entry = sampleIndices.find(removeLastExtension(image->name));
        entry = entry == sampleIndices.end() ? sampleIndices.find(removeAllExtensions(image->name)) : entry;
        (entry == sampleIndices.end() ? samples.emplace_back() : findOrAddSample(entry)).images.push_back(image);
    }
    for (const auto& [key, file] : sidecars)
        findOrAddSample(sampleIndices.find(key)).sidecars.push_back(file);
    return samples;
}

/// "seg" for "1.seg.png"; empty for "1.png".
std::string_view getFieldName(const ImageSample& sample, const Member& file)
{
    const std::string_view stem = removeLastExtension(file.name);
    return isImageName(stem) ? "" : stem.substr(std::min(sample.key.size() + 1, stem.size()));
}

/// The input rather than a mask or a depth map: by its field name, and then a JPEG before a lossless format.
const Member* chooseSampleImage(const ImageSample& sample)
{
    return std::ranges::min(sample.images, {}, [&](const Member* image) {
        const std::string_view field = getFieldName(sample, *image);
        return std::pair(!field.empty() && roleOfKey(field) != Role::Features,
                         !getExtension(image->name).starts_with("jp"));
    });
}

struct SidecarCell {
    std::string column;
    /// Empty for a value that cannot be a cell, such as a list of objects.
    std::optional<std::string> text;
    bool isNumber = false;
};

struct SidecarRow {
    std::vector<SidecarCell> cells;
    std::vector<std::string> unreadableFiles;
};

std::string formatJsonScalar(const nlohmann::json& value)
{
    return value.is_string()         ? value.get<std::string>()
           : value.is_number_float() ? fmt::format("{}", value.get<double>())
                                     : value.dump();
}

/// The fields of nested objects are named with dots. A list of scalars becomes tags between bars.
void appendJsonCells(std::vector<SidecarCell>& cells, const std::string& column, const nlohmann::json& value, int depth)
{
    constexpr int maxDepth = 3;
    if (value.is_object() && depth < maxDepth) {
        for (const auto& [key, field] : value.items())
            appendJsonCells(cells, column.empty() ? key : fmt::format("{}.{}", column, key), field, depth + 1);
        return;
    }
    if (value.is_null())
        return;
    SidecarCell& cell = cells.emplace_back(column.empty() ? "json" : column, std::nullopt, value.is_number());
    if (value.is_primitive()) {
        cell.text = formatJsonScalar(value);
    } else if (value.is_array() && std::ranges::all_of(value, &nlohmann::json::is_primitive)) {
        std::vector<std::string> tags(value.size());
        std::ranges::transform(value, tags.begin(), formatJsonScalar);
        cell.text = fmt::format("{}", fmt::join(tags, "|"));
    }
}

SidecarRow readSidecars(const ImageSample& sample, const Progress& progress)
{
    SidecarRow row;
    std::optional<std::string> classText;
    for (const Member* file : sample.sidecars) {
        progress.throwIfCancelled();
        Blob content;
        try {
            content = file->open().whole(progress);
        } catch (const InputError&) {
            row.unreadableFiles.push_back(file->name);
            continue;
        }
        const std::string field(getFieldName(sample, *file));
        const std::string extension = getExtension(file->name);
        const std::string_view text = trimmed(content.bytes, " \t\r\n");
        if (extension == "cls" && field.empty()) {
            classText = text;
        } else if (extension != "json") {
            row.cells.push_back({field.empty() ? extension : field, std::string(text)});
        } else if (const auto json = nlohmann::json::parse(text, nullptr, false); json.is_discarded()) {
            row.unreadableFiles.push_back(file->name);
        } else {
            appendJsonCells(row.cells, field, json, 0);
        }
    }
    // The format defines .cls as the class, so a JSON field that is also named as one is qualified.
    if (classText) {
        for (SidecarCell& cell : row.cells) {
            if (labelRank(cell.column) > 1)
                cell.column.insert(0, "json.");
        }
        row.cells.push_back({"label", std::move(classText)});
    }
    return row;
}

/// `samples` each have one image.
void readSidecarColumns(Annotations& annotations, const std::vector<ImageSample>& samples, const Progress& progress)
{
    // Bounds the memory that parsed rows take, and that of JSON objects whose keys are data.
    constexpr Index batchSize = 8192;
    constexpr std::size_t maxColumnCount = 256;
    std::vector<std::string> unreadableFiles;
    std::set<std::string> unusedColumns;
    for (Index first = 0; first < std::ssize(samples); first += batchSize) {
        std::vector<SidecarRow> rows(std::min(batchSize, std::ssize(samples) - first));
        parallelChunks(std::ssize(rows), 64, [&](Index start, Index count) {
            for (Index k = start; k < start + count; ++k)
                rows[k] = readSidecars(samples[first + k], progress);
        });
        for (Index k = 0; k < std::ssize(rows); ++k) {
            unreadableFiles.append_range(rows[k].unreadableFiles);
            for (SidecarCell& cell : rows[k].cells) {
                if (!cell.text || (annotations.columns.size() >= maxColumnCount && cell.column != "label" &&
                                   !std::ranges::contains(annotations.columns, cell.column, &AnnotationColumn::name))) {
                    unusedColumns.insert(std::move(cell.column));
                } else if (!cell.text->empty()) {
                    AnnotationColumn& column = annotations.findOrAddColumn(cell.column, std::ssize(samples));
                    column.isNumeric = cell.isNumber && (column.isNumeric || column.cells.names.empty());
                    column.cells.codes[first + k] = static_cast<std::int32_t>(column.cells.names.size());
                    column.cells.names.push_back(std::move(*cell.text));
                }
            }
        }
    }
    if (!unreadableFiles.empty())
        annotations.diagnostics.push_back(
            makeWarning("unreadable-annotations",
                        fmt::format("Not used: {} damaged: {}.",
                                    counted(std::ssize(unreadableFiles), "annotation file is", "annotation files are"),
                                    listed(unreadableFiles, 3)),
                        {.rowCount = std::ssize(unreadableFiles)}));
    if (const std::vector<std::string> names(unusedColumns.begin(), unusedColumns.end()); !names.empty())
        annotations.diagnostics.push_back(
            makeInfo("unused-annotation-fields", "JSON fields not used: " + listed(names, 6), {.columns = names}));
}

} // namespace

bool hasSidecars(const ImageSelection& selection)
{
    if (std::ranges::none_of(selection.otherFiles, isSidecarName, &Member::name))
        return false;
    Index count = 0;
    for (const ImageSample& sample : groupSamples(selection))
        count += sample.sidecars.empty() ? 0 : std::ssize(sample.images);
    return 2 * count > std::ssize(selection.images);
}

void addSidecarColumns(Annotations& annotations, ImageSelection& selection, const Progress& progress)
{
    std::vector<ImageSample> samples = groupSamples(selection);
    std::vector<std::string> unannotated;
    std::vector<std::string> orphans;
    std::vector<std::string> extraImages;
    selection.images.clear();
    for (const ImageSample& sample : samples) {
        // A file that is alone under its key, such as dataset_info.json, describes no sample.
        if (sample.images.empty() && sample.sidecars.size() == 1 &&
            getExtension(sample.sidecars.front()->name) != "cls")
            continue;
        annotations.usedFiles.insert(sample.sidecars.begin(), sample.sidecars.end());
        if (sample.images.empty()) {
            orphans.emplace_back(sample.key);
            continue;
        }
        selection.images.push_back(chooseSampleImage(sample));
        if (sample.sidecars.empty())
            unannotated.push_back(selection.images.back()->name);
        for (const Member* image : sample.images) {
            if (image != selection.images.back())
                extraImages.push_back(image->name);
        }
    }
    samples.resize(selection.images.size());
    readSidecarColumns(annotations, samples, progress);
    const std::string source = "the .cls, .json and .txt files";
    annotations.diagnostics.push_back(makeInfo("annotations", "columns from the WebDataset samples"));
    annotations.reportUnmatched(source, unannotated, orphans);
    if (!extraImages.empty())
        annotations.diagnostics.push_back(
            makeWarning("unused-sample-images",
                        fmt::format("One image of each sample is used, which excludes {}: {}.",
                                    counted(std::ssize(extraImages), "image", "images"), listed(extraImages, 3))));
}

} // namespace taskscape
