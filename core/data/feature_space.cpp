#include "core/data/feature_space.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"

#include <array>
#include <cmath>

namespace taskscape {
namespace {

std::optional<Index> squareSide(Index area)
{
    const Index side = std::lround(std::sqrt(static_cast<double>(area)));
    return side > 1 && side * side == area ? std::optional(side) : std::nullopt;
}

/// How much neighbouring pixels differ if the rows are read in this shape. The right shape gives the least.
double roughness(const Features& features, const ImageShape& shape)
{
    double total = 0;
    const Matrix images = features.values(0, std::min<Index>(features.rows(), 32));
    for (const auto& image : images.rowwise()) {
        for (Index channel = 0; channel < shape.channels; ++channel) {
            for (Index y = 1; y < shape.height; ++y) {
                for (Index x = 1; x < shape.width; ++x) {
                    const double value = image[shape.offset(y, x, channel)];
                    total += std::abs(value - image[shape.offset(y - 1, x, channel)]) +
                             std::abs(value - image[shape.offset(y, x - 1, channel)]);
                }
            }
        }
    }
    return total;
}

/// Flat colour images come either way: CIFAR's a channel at a time, a flattened array's a pixel at a time.
ImageShape withLikelierLayout(const Features& features, ImageShape shape)
{
    ImageShape planar = shape;
    planar.planar = true;
    shape.planar = false;
    return shape.channels > 1 && roughness(features, planar) < roughness(features, shape) ? planar : shape;
}

/// Their own shape, or that of a square if their width is one.
std::optional<ImageShape> shapeAsImage(const Dataset& dataset)
{
    const Index width = dataset.width();
    if (dataset.image)
        return dataset.image;
    if (const auto side = squareSide(width))
        return ImageShape{*side, *side};
    if (const auto side = squareSide(width / 3); side && width % 3 == 0)
        return withLikelierLayout(*dataset.features, {*side, *side, 3});
    return std::nullopt;
}

ImageShape shapeBeside(const Dataset& dataset, const ImageShape& others)
{
    if (!dataset.image && dataset.width() == others.size())
        return withLikelierLayout(*dataset.features, others);
    if (const auto shape = shapeAsImage(dataset))
        return *shape;
    throw InputError("{} is a table of {}, which cannot be read as images like the other tasks' ({}, {} values). "
                     "Give its shape with {}, or compare it with tables of its own width.",
                     dataset.source, counted(dataset.width(), "feature", "features"), others.text(),
                     withCommas(others.size()), citeOption("shape"));
}

bool holdsBytes(const Dataset& dataset)
{
    if (dataset.minimum < 0 || dataset.maximum > 255 || std::ranges::any_of(dataset.columns, &Column::isCategorical))
        return false;
    const auto isFraction = [](double value) { return std::abs(value - std::floor(value)) > 0; };
    if (const SparseMatrix* matrix = dataset.features->sparse())
        return std::ranges::none_of(matrix->values, isFraction);
    return visitDense(
        [&](const auto& matrix) { return std::none_of(matrix.data(), matrix.data() + matrix.size(), isFraction); },
        dataset.features->stored);
}

std::optional<double> sharedByteScale(const std::vector<NamedDataset>& datasets)
{
    double scale = 1;
    for (const NamedDataset& named : datasets) {
        // Floats that are all 0 or 1 beside bytes up to 255 are already scaled.
        if (!holdsBytes(*named.dataset) || (named.dataset->maximum > 1) != (datasets.front().dataset->maximum > 1))
            return std::nullopt;
        scale = std::min(scale, named.dataset->features->scale);
    }
    return scale;
}

FetchedRows intoTable(const NamedDataset& named, const Indices& rows, const FeatureSpace& space,
                      Diagnostics& diagnostics, const Progress& progress)
{
    const Dataset& dataset = *named.dataset;
    if (named.orientation != Orientation{})
        throw InputError("{} is a table, so it has no images to transpose or flip. Leave that option out, or give its "
                         "shape with {}.",
                         dataset.source, citeOption("shape"));
    FetchedRows fetched = dataset.fetch(rows, progress);
    fetched.features = encodeColumns(
        alignColumns(std::move(fetched.features), dataset, space.columns, space.tableEncoding, diagnostics),
        space.tableEncoding);
    double& scale = fetched.features.scale;
    if (space.pixels == Pixels::Stored) {
        scale = 1;
    } else if (space.byteScale && scale != *space.byteScale && holdsBytes(dataset)) {
        scale = *space.byteScale;
        diagnostics.push_back(makeInfo("byte-scale", scale == 1
                                                         ? "uint8 kept as stored, like the other tasks' whole numbers"
                                                         : "divided by 255, like the other tasks' uint8"));
    }
    return fetched;
}

} // namespace

std::string FeatureSpace::text() const
{
    constexpr std::array descriptions{"pixels in [0, 1]", "standardised pixels", "values as stored",
                                      "values as stored"};
    std::vector parts{
        image ? fmt::format("{} images, {}", image->text(), descriptions.at(static_cast<std::size_t>(pixels)))
        : !encodesText() ? counted(width, "feature", "features")
        : width > 0      ? counted(width, "feature", "features") + " and text"
                         : "text"};
    if (encoding) {
        constexpr std::size_t shortRevisionLength = 12;
        parts.push_back(fmt::format(
            "{} from {}{}{}", encoding->width > 0 ? counted(encoding->width, "feature", "features") : "features",
            encoding->title, encoding->revision.empty() ? "" : "@", encoding->revision.substr(0, shortRevisionLength)));
    }
    parts.append_range(transform.steps);
    return fmt::format("{}", fmt::join(parts, ", "));
}

std::optional<ImageShape> shapeAsPicture(const Dataset& dataset)
{
    constexpr Index minFlatSide = 8;
    if (dataset.features->sparse() || dataset.texts)
        return dataset.image;
    const auto shape = shapeAsImage(dataset);
    return shape && (dataset.image ||
                     (shape->width >= minFlatSide && defaultPixelRange(dataset) && dataset.minimum >= -1))
               ? shape
               : std::nullopt;
}

FeatureSpace chooseSpace(const std::vector<NamedDataset>& datasets, const SpaceOptions& options)
{
    const auto pictured =
        std::ranges::find_if(datasets, [](const auto& named) { return named.dataset->image.has_value(); });
    const auto hasText = [](const NamedDataset& named) { return named.dataset->texts != nullptr; };
    if (const auto textual = std::ranges::find_if(datasets, hasText); textual != datasets.end()) {
        for (const NamedDataset& named : datasets) {
            if (!hasText(named) && (named.dataset->image || textual->dataset->width() == 1))
                throw InputError("{} holds text, but {} holds {}, so they have no common feature space. If a column of "
                                 "the latter is text, say so with {}; if it holds embeddings, embed the text first.",
                                 textual->dataset->source, named.dataset->source,
                                 named.dataset->image ? "images" : named.dataset->shapeText(),
                                 citeOption("role", "COLUMN=text"));
        }
    }
    FeatureSpace space;
    space.pixels = options.pixels;
    space.keepsStoredOrientation = options.keepsStoredOrientation;
    space.missing = options.missing;
    space.hasTables = std::ranges::any_of(datasets, [](const auto& named) { return named.dataset->schema.isTable; });
    space.schema = datasets.front().dataset->schema;
    if (pictured == datasets.end()) {
        const bool imputes = options.missing == MissingPolicy::Auto;
        space.columns = matchColumns(datasets, options.columns, !imputes);
        space.tableEncoding = fitTableEncoding(datasets, space.columns, imputes);
        space.width =
            space.tableEncoding.columns.empty() ? space.columns.count : std::ssize(space.tableEncoding.features);
        space.byteScale = sharedByteScale(datasets);
        return space;
    }

    const ImageShape known = *pictured->dataset->image;
    ImageShape common;
    for (const NamedDataset& named : datasets) {
        const Dataset& dataset = *named.dataset;
        const ImageShape shape = Redraw{{}, named.getOrientation(!options.keepsStoredOrientation), options.crop}.seen(
            shapeBeside(dataset, known));
        if (std::pair(shape.height * shape.width, shape.height) >
            std::pair(common.height * common.width, common.height))
            common = {shape.height, shape.width, common.channels};
        if (shape.channels >= 3 && !options.grey)
            common.channels = 3;
    }
    if (options.imageSize > 0)
        common.height = common.width = options.imageSize;
    space.image = common;
    space.sharedRange = sharedPixelRange(datasets);
    space.width = common.size();
    space.crop = options.crop;
    return space;
}

FetchedRows intoSpace(const NamedDataset& named, const Indices& rows, const FeatureSpace& space,
                      Diagnostics& diagnostics, const Progress& progress)
{
    if (!space.image)
        return intoTable(named, rows, space, diagnostics, progress);

    const Dataset& dataset = *named.dataset;
    const ImageShape shape = shapeBeside(dataset, *space.image);
    const Redraw redraw{*space.image, named.getOrientation(!space.keepsStoredOrientation), space.crop,
                        space.modelResize};
    const bool usesOriginals = space.modelResize && dataset.fetchOriginals;
    const bool isRedrawn = usesOriginals || (dataset.deferred && dataset.deferred->redraws);
    FetchedRows fetched = usesOriginals ? dataset.fetchOriginals(dataset.fileRows(rows), redraw, progress)
                          : isRedrawn   ? dataset.deferred->fetch(dataset.fileRows(rows), redraw, progress)
                                        : dataset.fetch(rows, progress);
    Features& features = fetched.features;
    features = toDense(std::move(features));
    if (!dataset.image)
        diagnostics.push_back(makeInfo(
            "rows-as-images", fmt::format("rows of {} values read as {} images", dataset.width(), shape.text())));
    if (space.pixels == Pixels::Stored) {
        features.scale = 1;
    } else if (space.pixels != Pixels::Raw) {
        const PixelRange range = getPixelRange(named, space.sharedRange);
        features = toUnitRange(std::move(features), range);
        if (range != PixelRange{} && (range != PixelRange{0, 255} || dataset.features->valueBytes() > 1))
            diagnostics.push_back(makeInfo("pixel-range", fmt::format("pixels taken from {} to [0, 1]", range.text())));
    }
    for (const auto& [isDone, what] : {std::pair{redraw.orientation.transposed, "images transposed"},
                                       {named.orientation.mirrored, "left and right swapped"},
                                       {named.orientation.flipped, "top and bottom swapped"},
                                       {space.crop > 0, "cropped to the centre"},
                                       {shape.channels % 2 == 0, "alpha channel dropped"}}) {
        if (isDone)
            diagnostics.push_back(makeInfo("image-transform", what));
    }
    if (!dataset.imageOrigin.fileShape && !space.modelResize && redraw.seen(shape).text() != space.image->text())
        diagnostics.push_back(makeInfo(
            "images-resized", fmt::format("redrawn from {} to {}, bilinearly", shape.text(), space.image->text())));
    if (!isRedrawn && redraw.changes(shape))
        features = redrawImages(features, shape, redraw);
    return fetched;
}

void fitStandardisation(FeatureSpace& space, const std::vector<const Features*>& parts)
{
    if (!space.image || space.pixels != Pixels::Standard)
        return;
    if (space.image->channels == 1) {
        space.channelMeans = {0.1307};
        space.channelDeviations = {0.3081};
        return;
    }
    Eigen::Array3d sums = Eigen::Array3d::Zero();
    Eigen::Array3d squares = Eigen::Array3d::Zero();
    double count = 0;
    for (const Features* part : parts) {
        for (Index row = 0; row < part->rows(); ++row) {
            const Matrix image = part->values(row, 1);
            const auto pixels = Eigen::Array3Xd::Map(image.data(), 3, image.size() / 3);
            sums += pixels.rowwise().sum();
            squares += pixels.square().rowwise().sum();
            count += static_cast<double>(pixels.cols());
        }
    }
    for (Index channel = 0; channel < 3; ++channel) {
        const double mean = sums[channel] / count;
        const double variance = squares[channel] / count - mean * mean;
        space.channelMeans.push_back(mean);
        space.channelDeviations.push_back(variance > 1e-12 ? std::sqrt(variance) : 1);
    }
}

void standardise(Features& features, const FeatureSpace& space)
{
    const Index channels = std::ssize(space.channelMeans);
    if (channels == 1) {
        features.scale /= space.channelDeviations[0];
        features.offset = (features.offset - space.channelMeans[0]) / space.channelDeviations[0];
    } else if (channels > 1) {
        const RowVector means =
            RowVector::Map(space.channelMeans.data(), channels).replicate(1, space.width / channels);
        const RowVector deviations =
            RowVector::Map(space.channelDeviations.data(), channels).replicate(1, space.width / channels);
        MatrixOf<float> standardised = largeMatrix<float>(features.rows(), space.width);
        features.centreRows(0, means, 1, makeView(standardised));
        standardised.array().rowwise() /= deviations.cast<float>().array();
        features = {std::move(standardised)};
    }
}

} // namespace taskscape
