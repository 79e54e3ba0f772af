#include "core/figure/original_samples.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/data/image_sizes.h"

namespace taskscape {
namespace {

bool hasDatasets(const Result& result)
{
    return !result.inputs.tasks.empty() && std::ssize(result.inputs.datasets) == result.taskCount();
}

/// `shape` is that of the original, as it is displayed.
FeatureSpace makeThumbnailSpace(const Dataset& dataset, const ImageShape& shape, Index maxSize)
{
    const Index fullSize = std::max(shape.height, shape.width);
    const Index size = std::min(maxSize, fullSize);
    FeatureSpace space;
    space.image = {divideUp(shape.height * size, fullSize), divideUp(shape.width * size, fullSize), 3};
    space.width = space.image->size();
    space.sharedRange = PixelRange{dataset.minimum, dataset.maximum};
    // Only with this does a merged task go back to its files.
    if (dataset.fetchOriginals)
        space.modelResize = {.height = space.image->height, .width = space.image->width};
    return space;
}

/// Empty if the row cannot be read.
Picture loadOriginalImage(const NamedDataset& named, const Indices& row, Index maxSize)
{
    const Dataset& dataset = *named.dataset;
    const Matrix size = fetchImageSizes(dataset, row, named.getOrientation(), dataset.image.value());
    if (size.minCoeff() == 0)
        return {};
    const FeatureSpace space = makeThumbnailSpace(dataset, {std::lround(size(0, 0)), std::lround(size(0, 1))}, maxSize);
    Diagnostics alreadyReported;
    const FetchedRows fetched = intoSpace(named, row, space, alreadyReported);
    if (!fetched.unreadable.empty())
        return {};
    const ImageShape shape = space.image.value();
    const Matrix values = fetched.features.values();
    Picture picture{shape.height, shape.width, std::vector<Colour>(shape.height * shape.width, 0xFF)};
    for (Index index = 0; index < values.size(); ++index) {
        Colour& pixel = picture.pixels[index / 3];
        pixel = pixel << 8 | static_cast<Colour>(std::lround(255 * std::fmin(std::fmax(values(index), 0), 1)));
    }
    return picture;
}

} // namespace

bool hasOriginalTexts(const Result& result)
{
    return hasDatasets(result) && (!result.inputs.space || result.inputs.space->encodesText()) &&
           std::ranges::all_of(result.inputs.datasets,
                               [](const NamedDataset& named) { return named.dataset->texts != nullptr; });
}

const std::string& getOriginalText(const Result& result, Index task, Index row)
{
    return (*result.inputs.datasets[task].dataset->texts)[result.tasks[task].sourceRows[row]];
}

bool hasOriginalImages(const Result& result)
{
    return hasDatasets(result) && (!result.inputs.space || !result.inputs.space->finalImage()) &&
           std::ranges::all_of(result.inputs.datasets,
                               [](const NamedDataset& named) { return named.dataset->image.has_value(); });
}

std::vector<Picture> loadOriginalImages(const NamedDataset& named, const Indices& rows, Index maxSize)
{
    std::vector<Picture> pictures(rows.size());
    parallelFor(std::ssize(rows), [&](Index index) {
        try {
            pictures[index] = loadOriginalImage(named, indicesFrom(rows[index], 1), maxSize);
        } catch (const InputError&) {
            // The file was moved or damaged after the run.
            pictures[index] = {};
        }
    });
    return pictures;
}

} // namespace taskscape
