#include "core/encode/pretrained.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/contents.h"
#include "core/store/download.h"
#include "core/store/model_hub.h"
#include "core/store/user_directories.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

struct Published {
    std::string_view name;
    std::string_view sha256;
};

/// Under huggingface.co/timm. A name without its ending stands for the first that has it.
constexpr std::array<Published, 4> published{{
    {"resnet18.a1_in1k", "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612"},
    {"resnet34.a1_in1k", "829a220f9529d2b1ffdc8719d3273463001e0daf411eaf1916865d9db62c0ed2"},
    {"resnet34.tv_in1k", "0bb82595a564991a9d424708b33f5d843f5aaed7f6c0886ff10849ff97022235"},
    {"resnet50.a1_in1k", "773525d5821de224f8f30c33377b7a795d7863e08522698200d3217d3f2a41bb"},
}};

fs::path downloaded(const Published& model, const Progress& progress)
{
    const std::string name = fmt::format("timm/{}", model.name);
    // Earlier versions kept the weights in Taskscape's own cache.
    std::optional path = cacheDirectory().value_or(".") / "weights" / fmt::format("{}.safetensors", model.name);
    if (std::error_code ignored; !is_regular_file(*path, ignored))
        path = ModelRepository(name, progress).fetchFile("model.safetensors", progress);
    if (!path)
        throw InputError("{} has no model.safetensors. Check HF_ENDPOINT, or give a file of the weights.", name);
    if (!hasChecksum(*path, std::string(model.sha256), progress))
        throw InputError("{} does not have the SHA-256 of {}'s published weights. Remove it and the file that it links "
                         "to, if any, to download them again, or give its path to use it as it is.",
                         path->string(), name);
    progress.finish();
    return *path;
}

/// Without the classifier, and without whatever a wrapper put before the names, such as "module.".
Message resNetWeights(const fs::path& path, const Progress& progress)
{
    constexpr std::string_view landmark = "layer1.0.conv1.weight";
    const Contents contents = openContents(path, {{}, progress.silent()});
    const auto found =
        std::ranges::find_if(contents.arrays, [&](const StoredArray& array) { return array.key.ends_with(landmark); });
    if (found == contents.arrays.end())
        throw InputError("{} holds neither TorchScript nor a ResNet's weights under the names of timm and torchvision, "
                         "such as {}. Export any other network with torch.onnx.export, to a file named *.onnx.",
                         path.string(), landmark);
    const std::string prefix = found->key.substr(0, found->key.size() - landmark.size());
    Message weights;
    for (const StoredArray& array : contents.arrays) {
        const std::string name = array.key.substr(std::min(prefix.size(), array.key.size()));
        if (!array.key.starts_with(prefix) || !array.type.isNumber() || array.shape.empty() ||
            name.starts_with("fc.") || name.ends_with("num_batches_tracked"))
            continue;
        requireRoomFor(array, path.string());
        const MatrixOf<float> values = array.read().numbers.values().cast<float>();
        weights.put(name, values.data(), array.shape);
    }
    return weights;
}

const Published* findPublished(const std::string& name)
{
    const std::string key = lowerCase(name.starts_with("timm/") ? name.substr(5) : name);
    return std::ranges::find_if(
        published, [&](const Published& model) { return model.name == key || model.name.starts_with(key + '.'); });
}

/// timm's evaluation transform: torchvision's recipe for its weights, and timm's own for the others.
ModelResize getTimmResize(const Published& model, Index imageSize)
{
    const bool isFromTorchvision = model.name.contains(".tv_");
    const double cropFraction = isFromTorchvision ? 0.875 : 0.95;
    return {isFromTorchvision ? ModelResize::Filter::Bilinear : ModelResize::Filter::Bicubic,
            ModelResize::Library::Pillow, static_cast<Index>(static_cast<double>(imageSize) / cropFraction)};
}

} // namespace

bool isPublishedResNet(const std::string& name)
{
    return findPublished(name) != published.end();
}

Pretrained loadPretrained(const std::string& name, Index side, bool mayRun, const Progress& progress)
{
    const auto* known = findPublished(name);
    if (std::error_code ignored; known == published.end() && !fs::is_regular_file(name, ignored))
        throw InputError("There is no pretrained network \"{}\". Use resnet18, resnet34, resnet34.tv_in1k or resnet50, "
                         "or a file of a ResNet's weights or of TorchScript.",
                         name);
    const fs::path path = known != published.end() ? downloaded(*known, progress) : fs::path(name);
    const Blob file = Input::ofFile(path).whole(progress.silent());
    const std::string_view bytes = file.bytes;
    Pretrained network{
        known != published.end() ? std::string(known->name) : path.filename().string(), computeHash(bytes, side), {}};
    if (known != published.end())
        network.resize = getTimmResize(*known, side);
    network.request.put("side", static_cast<double>(side));
    if (!bytes.starts_with("PK") || bytes.rfind("/constants.pkl") == std::string::npos)
        network.request.put("model", "pretrained").put("weights", resNetWeights(path, progress));
    else if (mayRun)
        network.request.put("program", bytes);
    else
        throw InputError("{} is a TorchScript program. It runs only as an encoder that you name yourself, never from a "
                         "saved file or in a library. If you trust it, give it again with {}.",
                         name, citeOption("encoder"));
    return network;
}

Features encode(Learner& learner, const Pretrained& network, const Features& rows,
                const std::optional<ImageShape>& image, const Progress& progress)
{
    if (!image && !network.isProgram())
        throw InputError("{} takes images, and these tasks are rows of features. Give flat images their shape with {}.",
                         network.title, citeOption("shape"));
    // Each piece is cached, and so is a place to resume from.
    const Index pieceRows = learner.isOnProcessor() ? 256 : 4096;
    std::vector<Features> pieces(divideUp(rows.rows(), pieceRows));
    parallelFor(
        std::ssize(pieces),
        [&](Index piece) {
            const Indices some = indicesFrom(piece * pieceRows, std::min(pieceRows, rows.rows() - piece * pieceRows));
            Message request = network.request;
            request.put("kind", network.isProgram() ? "script" : "apply")
                .put("output", "features")
                .put("rows", rowsMessage(rows.selectRows(some), image));
            if (!image)
                request.put("side", 0.0);
            const double share = static_cast<double>(some.size()) / static_cast<double>(rows.rows());
            const Matrix values = makeMatrix(learner.ask(request, progress.part(share)).values.at("features"));
            if (!values.allFinite() || values.size() == 0)
                throw InputError("{} gives features that are not finite, or none. Check its weights.", network.title);
            pieces[piece] = {MatrixOf<float>(values.cast<float>())};
        },
        learner.atOnce());
    if (!std::ranges::all_of(pieces, [&](const Features& piece) { return piece.width() == pieces.front().width(); }))
        throw InputError("{} gives features of unlike widths. It must give as many for every row.", network.title);
    return stackRows(pieces);
}

} // namespace taskscape
