#include "core/encode/encoder_model.h"

#include "core/base/errors.h"
#include "core/base/option_table.h"
#include "core/encode/models/models.h"
#include "core/encode/named_encoders.h"
#include "core/encode/pretrained.h"

namespace taskscape {
namespace {

EncoderModelPtr loadRepositoryModel(const ModelFiles& files, const EncoderOptions& options)
{
    const std::string type = files.getConfig().value("model_type", "");
    const bool isTextModel = isTextTransformer(files.getConfig());
    const bool isSupported = isTextModel || isVisionTransformer(files.getConfig());
    if (const auto weights = isSupported ? files.findFirst({"model.safetensors", "pytorch_model.bin"}) : std::nullopt)
        return isTextModel ? loadTextTransformer(files, *weights, options)
                           : loadVisionTransformer(files, *weights, options);
    if (const auto exported = files.findFirst({"model.onnx", "onnx/model.onnx"}))
        return loadOnnxModel(files, *exported, options);
    throw InputError("{} {}. Export it with \"optimum-cli export onnx --model {} --task feature-extraction DIR\", and "
                     "give {}. In Python, the encoder may also be a function.",
                     files.getTitle(),
                     isSupported ? "has no weights in one model.safetensors or pytorch_model.bin"
                                 : fmt::format("has the architecture \"{}\"; only the standard forms of BERT, "
                                               "DistilBERT, RoBERTa, ViT and DINOv2 are built in",
                                               printable(type)),
                     options.name, citeOption("encoder", "DIR"));
}

} // namespace

const NamedEncoder* findNamedEncoder(std::string_view name)
{
    const std::string key = lowerCase(name.substr(0, name.find('@')));
    const auto* found = std::ranges::find_if(namedEncoders, [&](const NamedEncoder& encoder) {
        return lowerCase(encoder.name) == key || lowerCase(encoder.getShortName()) == key;
    });
    return found == namedEncoders.end() ? nullptr : found;
}

EncoderModelPtr loadEncoderModel(const EncoderOptions& options, const std::string& device, const Progress& progress)
try {
    if (options.model)
        return options.model;
    const std::filesystem::path path = options.name;
    const NamedEncoder* named = findNamedEncoder(options.name);
    if (named && named->name == hashedEncoder)
        return makeHashedNgramModel();
    std::error_code ignored;
    const bool isFile = is_regular_file(path, ignored);
    if (isFile && lowerCase(path.extension().string()) == ".onnx") {
        // The hub keeps exports in a subdirectory of the model's.
        const std::filesystem::path directory = path.parent_path();
        const bool isNested = directory.filename() == "onnx" && !exists(directory / "config.json", ignored);
        const std::filesystem::path root = isNested ? directory.parent_path() : directory;
        const auto title = path.stem() == "model" ? root.filename() / path.filename() : path.filename();
        return loadOnnxModel({root.string(), title.string(), progress}, path, options);
    }
    if (isFile || isPublishedResNet(options.name))
        return loadLearnerModel(options, device, progress);
    if (path.is_absolute() && !isModelPath(path))
        throw InputError("There is no encoder at {}. Give an ONNX file, or a directory with a config.json.",
                         options.name);
    if (!named && !options.name.contains('/')) {
        std::vector<std::string> names(namedEncoders.size());
        std::ranges::transform(namedEncoders, names.begin(),
                               [](const NamedEncoder& encoder) { return std::string(encoder.getShortName()); });
        throw InputError("There is no encoder \"{}\".{} Use {}, a Hugging Face name such as OWNER/MODEL, a model's "
                         "directory, or an ONNX file.",
                         options.name, suggestName(options.name, names), fmt::join(names, ", "));
    }
    const std::size_t revisionStart = path.is_absolute() ? std::string::npos : options.name.find('@');
    const std::string name = named ? std::string(named->name) : options.name.substr(0, revisionStart);
    return loadRepositoryModel({name + options.name.substr(std::min(revisionStart, options.name.size())),
                                path.is_absolute() ? path.filename().string() : name, progress},
                               options);
} catch (const nlohmann::json::exception& error) {
    throw InputError("The configuration of the encoder {} is malformed: {}", options.name, printable(error.what()));
}

} // namespace taskscape
