#include "core/analysis/choose_encoder.h"

#include "core/encode/encoder.h"
#include "core/encode/named_encoders.h"

namespace taskscape {
namespace {

/// Up to this size pixels are compared, as in the papers.
constexpr Index maxPixelImageSize = 64;

bool hasLargeImages(const NamedDataset& named)
{
    const Dataset& dataset = *named.dataset;
    if (!dataset.image)
        return false;
    // Files of more than twice that size are presented at it.
    const Index size = std::min(dataset.image->height, dataset.image->width);
    const ImageShape file = dataset.imageOrigin.fileShape.value_or(ImageShape());
    return size > maxPixelImageSize ||
           (size == maxPixelImageSize && std::min(file.height, file.width) > 2 * maxPixelImageSize);
}

/// Whether an option applies only to pixels, so that the user expects them.
bool requestsPixels(const Options& options)
{
    const LearnOptions& learning = options.learning;
    return options.space.pixels != Pixels::Unit ||
           (options.space.imageSize > 0 && options.space.imageSize <= maxPixelImageSize) ||
           !std::ranges::contains(std::array{Model::Auto, Model::Mlp, Model::Linear}, learning.model) ||
           learning.budget != Budget::Quick || !learning.probe.empty() || !learning.couplingStart.empty();
}

} // namespace

std::string chooseEncoder(const std::vector<NamedDataset>& datasets, const Options& options,
                          const std::optional<FeatureSpace>& frozen)
{
    if (frozen && !frozen->encoding)
        return {};
    if (frozen && !frozen->encoding->name.empty()) {
        const auto& [title, hash, width, name, revision] = *frozen->encoding;
        return revision.empty() ? name : fmt::format("{}@{}", name.substr(0, name.find('@')), revision);
    }
    if (options.encoder.name != "auto")
        return options.encoder.name;
    if (std::ranges::any_of(datasets, [](const NamedDataset& named) { return named.dataset->texts != nullptr; }))
        return std::string(defaultTextEncoder);
    return std::string(std::ranges::any_of(datasets, hasLargeImages) && !requestsPixels(options) ? defaultImageEncoder
                                                                                                 : "");
}

std::shared_ptr<const Encoder> openEncoder(const std::vector<NamedDataset>& datasets, const Options& options,
                                           const std::optional<FeatureSpace>& frozen, const StageCache* cache,
                                           const Progress& progress)
{
    EncoderOptions resolved = options.encoder;
    resolved.name = chooseEncoder(datasets, options, frozen);
    if (resolved.name.empty())
        return nullptr;
    try {
        return std::make_shared<const Encoder>(resolved, options.learning.device, cache, progress);
    } catch (const InputError& error) {
        if (frozen || options.encoder.isNamed())
            throw;
        throw InputError(
            "{} {}", error.getMessage(),
            resolved.name == defaultTextEncoder
                ? fmt::format("To compare the texts by their words, with no model, use {}.",
                              citeOption("encoder", std::string(hashedEncoder)))
                : fmt::format("To compare the images by their pixels, use {}.", citeOption("encoder", "none")));
    }
}

FeatureSpace predictSpace(const std::vector<NamedDataset>& datasets, const Options& options)
{
    FeatureSpace space = chooseSpace(datasets, options.space);
    const std::string name = chooseEncoder(datasets, options);
    if (name.empty())
        return space;
    const NamedEncoder* named = findNamedEncoder(name);
    space.encoding = {
        .title = named ? std::string(named->name) : name, .hash = {}, .width = named ? named->featureCount : 0};
    if (const Index size = options.encoder.getImageSize(); named && space.image && options.space.imageSize == 0) {
        space.image = {size, size, options.space.grey ? 1 : 3};
        space.width = space.image->size();
    }
    return space;
}

} // namespace taskscape
