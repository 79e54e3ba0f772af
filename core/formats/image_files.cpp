#include "core/formats/image_files.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/image_sizes.h"
#include "core/data/pixel_range.h"
#include "core/formats/image_codecs.h"
#include "core/formats/image_formats.h"
#include "core/numerics/quantile.h"

#include <map>
#include <mutex>

namespace taskscape {
namespace {

/// Up to this many bytes of files are kept in memory, and all of them are hashed and have their headers read.
constexpr double maxCachedImageBytes = 256e6;
/// The number of files that represent a larger set.
constexpr Index probedImageCount = 256;
/// Images of a larger median size are presented at `defaultImageSize`.
constexpr Index maxPreservedImageSize = 128;
constexpr Index defaultImageSize = 64;

struct ProbedImage {
    Index row = 0;
    /// Upright.
    ImageShape shape = {};
    SampleFormat format = {};
};

/// For samples whose file does not state it. Floats that stay near 1 are in [0, 1].
double inferSampleWhiteLevel(SampleType type, double maximum)
{
    return type == SampleType::Real && maximum < 2 ? 1 : inferWhiteLevel(maximum);
}

class ImageFiles {
public:
    /// Reads the headers, and adds what they show to `dataset`, apart from its pixels.
    ImageFiles(std::vector<Member> files, Dataset& dataset, const Progress& progress)
        : m_files(std::move(files)), m_cache(m_files.size()), m_isLegacy(dataset.imageOrigin.isLegacy())
    {
        const std::vector<ProbedImage> images = probeFiles(dataset, progress);
        chooseShape(images, dataset);
        chooseSampleFormat(images, dataset.imageOrigin, progress);
    }

    [[nodiscard]] Index getFileCount() const { return std::ssize(m_files); }
    [[nodiscard]] Hash getFingerprint() const { return m_fingerprint; }
    [[nodiscard]] bool isFullyHashed() const { return m_isFullyHashed; }

    [[nodiscard]] FetchedRows fetchRows(const Indices& rows, const Redraw& redraw, const Progress& progress) const
    {
        if (isSizeRequest(redraw))
            return {{readSizes(rows, redraw.orientation, progress)}};
        return m_format.type == SampleType::Byte ? decodeRows<std::uint8_t>(rows, redraw, progress)
                                                 : decodeRows<float>(rows, redraw, progress);
    }

private:
    /// Empty if the file cannot be read.
    [[nodiscard]] Blob readFile(Index row, const Progress& progress) const
    {
        progress.throwIfCancelled();
        try {
            return m_cache[row].owner ? m_cache[row] : m_files[row].open().whole(progress);
        } catch (const InputError&) {
            return {};
        }
    }

    [[nodiscard]] Matrix readSizes(const Indices& rows, const Orientation& orientation, const Progress& progress) const
    {
        Matrix sizes = Matrix::Zero(std::ssize(rows), 2);
        parallelFor(std::ssize(rows), [&](Index index) {
            if (const auto header = decodeImage(readFile(rows[index], progress).bytes, {.isLegacy = m_isLegacy})) {
                const ImageShape shape = Redraw{{}, header->orientation.then(orientation)}.seen(header->shape);
                sizes.row(index) << static_cast<double>(shape.height), static_cast<double>(shape.width);
            }
        });
        return sizes;
    }

    [[nodiscard]] std::string describeFailure(Index row, const Progress& progress) const
    {
        const std::string_view format = findUnsupportedFormatByContent(readFile(row, progress).bytes);
        return format.empty() ? fmt::format("{} is damaged, is no image, or is larger than {} million pixels",
                                            m_files[row].name, maxImagePixels / 1e6)
                              : fmt::format("{} is in the unsupported format {}", m_files[row].name, format);
    }

    /// Returns at least one image, or throws InputError.
    std::vector<ProbedImage> probeFiles(Dataset& dataset, const Progress& progress)
    {
        std::vector<std::uint64_t> sizes(m_files.size());
        std::ranges::transform(m_files, sizes.begin(), &Member::size);
        const bool cachesAll = std::accumulate(sizes.begin(), sizes.end(), 0.0) <= maxCachedImageBytes;
        const Indices rows = spreadIndices(getFileCount(), cachesAll ? getFileCount() : probedImageCount);
        std::vector<Hash> hashes(rows.size());
        std::vector<std::optional<DecodedImage>> headers(rows.size());
        std::vector<std::string_view> unsupportedFormats(rows.size());
        parallelChunks(std::ssize(rows), 32, [&](Index first, Index count) {
            for (Index k = first; k < first + count; ++k) {
                Blob file = readFile(rows[k], progress);
                hashes[k] = computeHash(file.bytes);
                headers[k] = decodeImage(file.bytes, {.isLegacy = m_isLegacy});
                if (!headers[k])
                    unsupportedFormats[k] = findUnsupportedFormatByContent(file.bytes);
                if (cachesAll)
                    m_cache[k] = std::move(file);
            }
        });
        m_fingerprint = computeHash(sizes, hashes);
        m_isFullyHashed = cachesAll;

        std::vector<ProbedImage> images;
        std::vector<std::string> withUnusedPlanes;
        UnsupportedImages unsupported;
        for (Index k = 0; k < std::ssize(rows); ++k) {
            const auto& header = headers[k];
            if (header)
                images.push_back({rows[k], Redraw{{}, header->orientation}.seen(header->shape), header->format});
            if (header && header->hasUnusedPlanes)
                withUnusedPlanes.push_back(m_files[rows[k]].name);
            if (!unsupportedFormats[k].empty())
                unsupported[unsupportedFormats[k]].push_back(m_files[rows[k]].name);
        }
        if (images.empty() && !unsupported.empty())
            throwUnsupportedImages(dataset.source, unsupported);
        if (images.empty())
            throw InputError("{}: no image can be read; {}. Replace or delete it.", dataset.source,
                             describeFailure(0, progress));
        reportUnsupportedImages(dataset.diagnostics, unsupported);
        if (!withUnusedPlanes.empty())
            dataset.diagnostics.push_back(
                makeWarning("unused-image-planes",
                            fmt::format("Only the first page and at most three bands are used of {}. To use all, save "
                                        "the images as an array.",
                                        listed(withUnusedPlanes, 2)),
                            {.rowCount = std::ssize(withUnusedPlanes)}));
        return images;
    }

    void chooseShape(const std::vector<ProbedImage>& images, Dataset& dataset) const
    {
        ImageShape maxShape;
        std::vector<Index> sizes;
        for (const ProbedImage& image : images) {
            const ImageShape& shape = image.shape;
            maxShape = {std::max(maxShape.height, shape.height), std::max(maxShape.width, shape.width),
                        std::max(maxShape.channels, shape.channels)};
            sizes.push_back(std::lround(std::sqrt(shape.height * shape.width)));
        }
        const bool isUniform = std::ranges::all_of(images, [&](const ProbedImage& image) {
            return image.shape.height == maxShape.height && image.shape.width == maxShape.width;
        });
        const Index median = quantile(sizes, 0.5);
        if (isUniform && median <= maxPreservedImageSize) {
            dataset.image = maxShape;
            return;
        }
        const Index size = median > maxPreservedImageSize ? defaultImageSize : median;
        dataset.image = {size, size, maxShape.channels};
        if (!m_isLegacy)
            dataset.imageOrigin.fileShape = maxShape;
        dataset.diagnostics.push_back(
            makeInfo("images-resized",
                     fmt::format("images of {} decoded at the common size",
                                 isUniform ? fmt::format("{} × {}", maxShape.height, maxShape.width) : "mixed sizes")));
    }

    /// Of evenly spread images among `images`, at their original size. Keeps the small ones in `m_decoded`.
    [[nodiscard]] PixelStatistics measurePixels(const std::vector<ProbedImage>& images, const Progress& progress)
    {
        constexpr Index sampleBudget = 8'000'000;
        const Indices indices =
            spreadIndices(std::ssize(images), std::clamp<Index>(sampleBudget / images.front().shape.size(), 16, 1024));
        std::vector<PixelStatistics> parts(indices.size());
        std::mutex decodedMutex;
        parallelFor(std::ssize(indices), [&](Index k) {
            const Index row = images[indices[k]].row;
            auto image = decodeImage(readFile(row, progress).bytes, {1});
            if (!image)
                return;
            parts[k] = computePixelStatistics(image->samples);
            if (image->shape.size() * std::ssize(indices) <= sampleBudget) {
                const std::scoped_lock lock(decodedMutex);
                m_decoded.emplace(row, std::move(*image));
            }
        });
        return std::ranges::fold_left(parts, PixelStatistics{}, mergePixelStatistics);
    }

    /// Files of one sample format keep their stored values. Files of several are each scaled to [0, 1].
    void chooseSampleFormat(const std::vector<ProbedImage>& images, ImageOrigin& origin, const Progress& progress)
    {
        m_format = images.front().format;
        const bool isMixed =
            std::ranges::any_of(images, [&](const ProbedImage& image) { return image.format != m_format; });
        std::map<SampleType, std::vector<ProbedImage>> withoutWhiteLevel;
        for (const ProbedImage& image : images) {
            if (!image.format.whiteLevel)
                withoutWhiteLevel[image.format.type].push_back(image);
        }
        for (const auto& [type, group] : withoutWhiteLevel) {
            const PixelStatistics statistics = measurePixels(group, progress);
            const double inferred = inferSampleWhiteLevel(type, statistics.maximum);
            m_inferredWhiteLevels[type] = inferred == 1 ? 1 : getRequestedWhiteLevel(origin).value_or(inferred);
            if (!isMixed && statistics.maximumCount > 0)
                origin.statistics = statistics;
        }
        if (isMixed)
            m_format = {SampleType::Real, 1};
        origin.has16BitStorage = m_format.type == SampleType::Integer16;
        if (m_format.type != SampleType::Byte)
            origin.whiteLevel = m_format.whiteLevel;
    }

    /// `samples` are measured only if no probed file has this format.
    [[nodiscard]] double getWhiteLevel(const SampleFormat& format, std::span<const float> samples = {}) const
    {
        if (format.whiteLevel)
            return *format.whiteLevel;
        const auto found = m_inferredWhiteLevels.find(format.type);
        return found != m_inferredWhiteLevels.end()
                   ? found->second
                   : inferSampleWhiteLevel(format.type, computePixelStatistics(samples).maximum);
    }

    void convertToCommonFormat(DecodedImage& image) const
    {
        if (image.format == m_format)
            return;
        const double factor = getWhiteLevel(m_format) / getWhiteLevel(image.format, image.samples);
        if (image.format.type == SampleType::Byte)
            image.samples.assign(image.pixels.begin(), image.pixels.end());
        for (float& sample : image.samples)
            sample = static_cast<float>(sample * factor);
        if (m_format.type == SampleType::Byte) {
            image.pixels.resize(image.samples.size());
            std::ranges::transform(image.samples, image.pixels.begin(), [](float sample) {
                return static_cast<std::uint8_t>(std::min(255.0F, std::max(0.0F, std::round(sample))));
            });
        }
    }

    template <typename T>
    [[nodiscard]] FetchedRows decodeRows(const Indices& rows, const Redraw& redraw, const Progress& progress) const
    {
        // Twice the final size leaves the filter enough input. A model's reference decodes at the full size.
        const auto minSize = redraw.modelResize
                                 ? std::numeric_limits<std::int32_t>::max()
                                 : std::lround(2 * static_cast<double>(std::max(redraw.to.height, redraw.to.width)) /
                                               (redraw.crop > 0 ? redraw.crop : 1));
        MatrixOf<T> pixels = largeMatrix<T>(std::ssize(rows), redraw.to.size());
        std::vector<char> hasFailed(rows.size());
        parallelChunks(std::ssize(rows), 4, [&](Index first, Index count) {
            for (Index k = first; k < first + count; ++k) {
                const auto decoded = m_decoded.find(rows[k]);
                auto image = decoded != m_decoded.end()
                                 ? decoded->second
                                 : decodeImage(readFile(rows[k], progress).bytes, {minSize, m_isLegacy});
                if (!image) {
                    hasFailed[k] = 1;
                    pixels.row(k).setZero();
                    continue;
                }
                const Redraw upright{redraw.to, image->orientation.then(redraw.orientation), redraw.crop,
                                     redraw.modelResize};
                if (redraw.modelResize && image->format.type == SampleType::Byte && !std::is_integral_v<T>) {
                    // A model's reference rounds and clamps an 8-bit file as it resizes it, whatever the other files
                    // are.
                    std::vector<std::uint8_t> resized(redraw.to.size());
                    redrawImage(image->pixels.data(), image->shape, upright, resized.data());
                    image->pixels = std::move(resized);
                    convertToCommonFormat(*image);
                    std::ranges::copy(std::get<std::vector<T>&>(std::tie(image->pixels, image->samples)),
                                      &pixels(k, 0));
                    continue;
                }
                convertToCommonFormat(*image);
                redrawImage(std::get<std::vector<T>&>(std::tie(image->pixels, image->samples)).data(), image->shape,
                            upright, &pixels(k, 0));
            }
        });
        FetchedRows fetched{{std::move(pixels), std::is_integral_v<T> ? 1.0 / 255 : 1}, firstIndices(std::ssize(rows))};
        std::erase_if(fetched.unreadable, [&](auto k) { return !hasFailed[k]; });
        if (!fetched.unreadable.empty())
            fetched.problem = describeFailure(rows[fetched.unreadable.front()], progress);
        return fetched;
    }

    std::vector<Member> m_files;
    std::vector<Blob> m_cache;
    /// By row: the images that were decoded to measure the pixel range.
    std::map<Index, DecodedImage> m_decoded;
    bool m_isLegacy;
    Hash m_fingerprint;
    bool m_isFullyHashed = false;
    /// That of the fetched rows.
    SampleFormat m_format;
    /// For the files that state none.
    std::map<SampleType, double> m_inferredWhiteLevels;
};

/// The `describe` of an array of image files.
struct ImageFilesLoader {
    std::shared_ptr<std::vector<Member>> members;
    Progress progress;

    void operator()(Dataset& dataset) const
    {
        const auto images = std::make_shared<const ImageFiles>(std::move(*members), dataset, progress);
        const Redraw presented{*dataset.image};
        dataset.features =
            share(images->fetchRows(spreadIndices(images->getFileCount(), 16), presented, progress).features);
        dataset.deferred = {images->getFileCount(), images->getFingerprint(),
                            [images, presented](const Indices& rows, const std::optional<Redraw>& redraw,
                                                const Progress& fetchProgress) {
                                return images->fetchRows(rows, redraw.value_or(presented), fetchProgress);
                            },
                            true, images->isFullyHashed()};
    }
};

} // namespace

StoredArray imageArray(std::string key, std::vector<Member> files, const Progress& progress)
{
    // Its shape is not known until it is chosen.
    StoredArray array{std::move(key), {std::ssize(files), 0}, numpyType("u1")};
    array.describe = ImageFilesLoader{std::make_shared<std::vector<Member>>(std::move(files)), progress};
    return array;
}

std::shared_ptr<const std::vector<Member>> findImageFiles(const StoredArray& array)
{
    const auto* loader = array.describe.target<ImageFilesLoader>();
    return loader ? loader->members : nullptr;
}

} // namespace taskscape
