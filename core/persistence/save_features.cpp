#include "core/persistence/save_features.h"

#include "core/base/text.h"
#include "core/data/feature_space.h"
#include "core/data/sparse_rows.h"
#include "core/formats/original_cells.h"

namespace taskscape {
namespace {

bool hasFeatureColumns(const SavePart& part)
{
    return part.input && !part.input->array;
}

bool hasImages(const SavePart& part)
{
    return part.task.dataset->image.has_value();
}

bool isReoriented(const SavePart& part)
{
    return part.task.orientation != Orientation{};
}

std::vector<NamedDataset> getPartDatasets(const std::vector<SavePart>& parts)
{
    return parts | std::views::transform(&SavePart::task) | std::ranges::to<std::vector>();
}

Features requireReadable(FetchedRows fetched, const Dataset& dataset)
{
    if (!fetched.unreadable.empty())
        throw InputError("{}: {}. Remove that row, or replace the file.", dataset.source, fetched.problem);
    return std::move(fetched.features);
}

ElementType getFeatureType(const SavePart& part)
{
    const Features& features = *part.task.dataset->features;
    if (features.scale != 1 && features.valueBytes() == 1)
        return numpyType("u1");
    // Image files have no one type.
    const bool isTyped = part.input && part.input->arrayType.isNumber() && part.input->arrayShape.back() > 0;
    const std::string stored = isTyped ? formatNumpyType(part.input->arrayType) : "";
    // Reading divides uint8 by 255, and these values are not divided.
    if (stored.empty() || stored == "u1")
        return numpyType(features.valueBytes() == 1 ? "i2" : features.valueBytes() == 4 ? "f4" : "f8");
    return numpyType(stored);
}

/// For each entry of the reoriented image, the entry of `from` that it is.
Indices getReorientedEntries(const ImageShape& from, const ImageShape& to, const Orientation& orientation)
{
    Indices entries(to.size());
    for (Index y = 0; y < to.height; ++y) {
        for (Index x = 0; x < to.width; ++x) {
            Index row = orientation.flipped ? to.height - 1 - y : y;
            Index column = orientation.mirrored ? to.width - 1 - x : x;
            if (orientation.transposed)
                std::swap(row, column);
            for (Index channel = 0; channel < to.channels; ++channel)
                entries[to.offset(y, x, channel)] = static_cast<std::int32_t>(from.offset(row, column, channel));
        }
    }
    return entries;
}

void selectEntries(SourceColumn& column, const Indices& entries)
{
    column.readArray = [read = column.readArray, entries](const Indices& rows, const Progress& progress) {
        return read(rows, progress).selectColumns(entries);
    };
}

/// The part's stored values. With `needsImage`, flat rows get the shape in which they are drawn.
SourceColumn makeStoredColumn(const SavePart& part, bool needsImage)
{
    const DatasetPtr dataset = part.task.dataset;
    SourceColumn column{.name = {},
                        .role = ColumnRole::Vector,
                        .type = getFeatureType(part),
                        .readArray =
                            [dataset](const Indices& rows, const Progress& progress) {
                                return requireReadable(dataset->fetch(rows, progress), *dataset);
                            },
                        .usesFileRows = false,
                        .image = needsImage || isReoriented(part) ? shapeAsPicture(*dataset) : dataset->image,
                        .isSparse = dataset->features->sparse() != nullptr,
                        .hasMissingValues = dataset->hasGaps,
                        .isFeatureArray = true};
    if (part.input && !part.input->arrayShape.empty())
        column.rowShape.assign(part.input->arrayShape.begin() + 1, part.input->arrayShape.end());
    if (column.getRowSize() != dataset->width())
        column.rowShape = column.image ? getImageAxes(*column.image) : std::vector{dataset->width()};
    if (!column.image) {
        column.entryNames = dataset->columns | std::views::transform(&Column::name) | std::ranges::to<std::vector>();
    } else if (isReoriented(part)) {
        const ImageShape from = *column.image;
        if (part.task.orientation.transposed)
            std::swap(column.image->height, column.image->width);
        column.rowShape = getImageAxes(*column.image);
        selectEntries(column, getReorientedEntries(from, *column.image, part.task.orientation));
    }
    return column;
}

/// Converts the images to the size, the channels and the pixel range at which a run compares them.
void useCommonImages(std::vector<SourceColumn>& columns, const std::vector<SavePart>& parts, Diagnostics& warnings)
{
    const FeatureSpace space = chooseSpace(getPartDatasets(parts), {});
    const auto readPart = [space](const NamedDataset& task, const Indices& rows, const Progress& progress) {
        Diagnostics ignored;
        return requireReadable(intoSpace(task, rows, space, ignored, progress), *task.dataset);
    };
    const bool areBytes = std::ranges::all_of(parts, [&](const SavePart& part) {
        const Features probe = readPart(part.task, {0}, {});
        return probe.bytes() && probe.scale == 1.0 / 255 && probe.offset == 0;
    });
    for (auto [column, part] : std::views::zip(columns, parts)) {
        column.type = numpyType(areBytes ? "u1" : "f8");
        column.image = space.image;
        column.rowShape = getImageAxes(*space.image);
        column.entryNames.clear();
        column.isSparse = false;
        column.readArray = [readPart, task = part.task, areBytes](const Indices& rows, const Progress& progress) {
            const Features pixels = readPart(task, rows, progress);
            return areBytes ? pixels : Features{pixels.values()};
        };
    }
    warnings.push_back(makeWarning("saved-images-converted",
                                   fmt::format("The sources' images differ in shape or type, so all are saved as {}{}. "
                                               "An image directory keeps each as it is.",
                                               space.image->text(), areBytes ? "" : " with pixels in [0, 1]")));
}

/// Puts the entries of arrays in one order, as the columns of tables are matched by name.
void alignEntries(std::vector<SourceColumn>& columns, const std::vector<SavePart>& parts)
{
    const SharedColumns shared = matchColumns(getPartDatasets(parts), ColumnMatch::Names, false);
    const std::vector<Index> rowShape =
        columns.front().getRowSize() == shared.count ? columns.front().rowShape : std::vector{shared.count};
    for (auto [column, part] : std::views::zip(columns, parts)) {
        if (const Indices entries = locateColumns(shared, *part.task.dataset);
            entries != firstIndices(column.getRowSize()))
            selectEntries(column, entries);
        column.rowShape = rowShape;
        column.entryNames = shared.names;
    }
}

} // namespace

std::vector<Index> getImageAxes(const ImageShape& image)
{
    if (image.channels == 1)
        return {image.height, image.width};
    return image.planar ? std::vector{image.channels, image.height, image.width}
                        : std::vector{image.height, image.width, image.channels};
}

void checkFeaturesFit(const std::vector<SavePart>& parts, SaveFormat format)
{
    for (const SavePart& part : parts) {
        const Dataset& dataset = *part.task.dataset;
        if (format == SaveFormat::ImageDirectory && !shapeAsPicture(dataset))
            throw InputError("{} holds {}, not images, so it cannot be saved as an image directory. Give a path that "
                             "ends in .npz, .csv, .tsv or .parquet.",
                             part.task.name, dataset.shapeText());
        if (isReoriented(part) && !shapeAsPicture(dataset))
            throw InputError("{} has no images to transpose or flip. Give its shape with {}.", part.task.name,
                             citeOption("shape"));
        if (format != SaveFormat::Npz && isTooLargeToDensify(*dataset.features))
            throw InputError("{} has sparse rows of {} features, which only .npz holds sparse. Save it as .npz.",
                             part.task.name, withCommas(dataset.width()));
    }
    if (format == SaveFormat::ImageDirectory || std::ranges::all_of(parts, hasFeatureColumns))
        return;
    if (std::ranges::none_of(parts, hasImages) && std::ranges::any_of(parts, hasFeatureColumns))
        throw InputError("{} is a table and {} is an array, so they have no common columns. Save each by itself.",
                         std::ranges::find_if(parts, hasFeatureColumns)->task.name,
                         std::ranges::find_if_not(parts, hasFeatureColumns)->task.name);
    if (parts.size() > 1)
        std::ignore = chooseSpace(getPartDatasets(parts), {});
}

std::vector<SourceColumn> makeFeatureColumns(const std::vector<SavePart>& parts, SaveFormat format,
                                             SourceReader& reader, Diagnostics& warnings)
{
    const bool isDirectory = format == SaveFormat::ImageDirectory;
    if (!isDirectory && std::ranges::all_of(parts, hasFeatureColumns) && std::ranges::none_of(parts, isReoriented))
        return {};
    const auto findFiles = [&](const SavePart& part) {
        return isReoriented(part) ? nullptr : reader.findFeatureFiles(part);
    };
    const bool copiesFiles =
        isDirectory || (format == SaveFormat::Parquet &&
                        std::ranges::all_of(parts, [&](const SavePart& part) { return findFiles(part) != nullptr; }));
    const bool needsImages =
        isDirectory || std::ranges::any_of(parts, hasImages) || std::ranges::any_of(parts, isReoriented);
    std::vector<SourceColumn> columns;
    for (const SavePart& part : parts) {
        if (auto files = copiesFiles ? findFiles(part) : nullptr) {
            columns.push_back(
                {.name = {}, .role = ColumnRole::Image, .files = std::move(files), .isFeatureArray = true});
            continue;
        }
        columns.push_back(makeStoredColumn(part, needsImages));
        if (const Dataset& dataset = *part.task.dataset; dataset.imageOrigin.fileShape)
            warnings.push_back(makeWarning(
                "saved-images-resized",
                fmt::format("The images of {} are saved resized to {}. An image directory or a Parquet file keeps "
                            "the original files of images that are not transposed or flipped.",
                            part.task.name, dataset.shapeText())));
    }
    if (copiesFiles || parts.size() == 1)
        return columns;
    const auto isLikeFirst = [&](Index index) {
        return columns[index].image && columns[index].image == columns.front().image &&
               formatNumpyType(columns[index].type) == formatNumpyType(columns.front().type) &&
               defaultPixelRange(*parts[index].task.dataset) == defaultPixelRange(*parts.front().task.dataset);
    };
    if (!needsImages)
        alignEntries(columns, parts);
    else if (std::ranges::all_of(firstIndices(std::ssize(parts)), isLikeFirst))
        std::ranges::for_each(columns, [&](SourceColumn& column) { column.rowShape = columns.front().rowShape; });
    else if (std::ranges::any_of(parts, hasImages))
        useCommonImages(columns, parts, warnings);
    else
        throw InputError("The tasks' images differ in shape or type. Give their shapes with {}.", citeOption("shape"));
    return columns;
}

} // namespace taskscape
