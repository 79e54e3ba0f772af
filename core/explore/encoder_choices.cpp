#include "core/explore/encoder_choices.h"

#include "core/base/parallel.h"
#include "core/encode/pretrained.h"
#include "core/store/hub_snapshot.h"
#include "core/store/model_hub.h"

namespace taskscape {
namespace {

/// Without a tokenizer, which may not be downloaded yet.
double estimateMeanTokenCount(const Dataset& dataset)
{
    constexpr Index maxMeasuredRowCount = 500;
    // Typical of WordPiece on English, and of the named models' input lengths.
    constexpr double bytesPerToken = 4.3;
    constexpr double specialTokenCount = 2;
    constexpr double maxTokenCount = 256;
    const Indices rows = dataset.fileRows(spreadIndices(dataset.rows(), maxMeasuredRowCount));
    double tokenCount = 0;
    for (const auto row : rows)
        tokenCount += std::min(static_cast<double>((*dataset.texts)[row].size()) / bytesPerToken + specialTokenCount,
                               maxTokenCount);
    return tokenCount / static_cast<double>(rows.size());
}

bool hasLocalWeights(const NamedEncoder& encoder)
{
    const std::string name(encoder.name);
    if (!isPublishedResNet(name))
        return encoder.downloadBytes == 0 || ModelRepository::isCached(name);
    // A ResNet is downloaded without its config.json, which `isCached` looks for.
    const auto snapshot = HubSnapshot::find(fmt::format("timm/{}.a1_in1k", name), "main");
    return snapshot && snapshot->hasFile("model.safetensors");
}

} // namespace

std::vector<EncoderChoice> listEncoderChoices(const std::vector<NamedDataset>& datasets, const Options& options)
{
    // In float32, on one core of an AMD EPYC with AVX2.
    constexpr double multiplyAddsPerSecond = 45e9;
    // `NamedEncoder::operationCount` is for this size.
    constexpr double referenceImageSize = 224;
    const Index rowsPerClass = datasets.empty() ? 0 : matchedRowsPerClass(datasets, options.sampling);
    double tokenCount = 0;
    double imageCount = 0;
    for (const NamedDataset& named : datasets) {
        const auto rowCount = static_cast<double>(sampledCount(*named.dataset, options.sampling, rowsPerClass));
        if (named.dataset->texts)
            tokenCount += rowCount * estimateMeanTokenCount(*named.dataset);
        else if (named.dataset->image)
            imageCount += rowCount;
    }
    imageCount *= std::pow(static_cast<double>(options.encoder.getImageSize()) / referenceImageSize, 2);
    std::vector<EncoderChoice> choices;
    for (const NamedEncoder& encoder : namedEncoders) {
        const double inputCount = encoder.input == EncoderInput::Text ? tokenCount : imageCount;
        if (inputCount > 0 || datasets.empty())
            choices.push_back({encoder, hasLocalWeights(encoder),
                               inputCount * encoder.operationCount / (multiplyAddsPerSecond * threadCount())});
    }
    return choices;
}

} // namespace taskscape
