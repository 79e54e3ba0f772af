#include "core/analysis/options.h"

#include "core/backend/cuda/select_backend.h"
#include "core/base/errors.h"
#include "core/base/text.h"

#include <filesystem>

namespace taskscape {
namespace {

using Binder = OptionBinder<Options>;

/// A published network's name, or a file or directory, which is stored by its absolute path.
template <typename Field>
OptionSpec<Options> bindNetwork(OptionInfo info, Field field, const std::string& keyword)
{
    info.type = OptionType::Network;
    OptionSpec<Options> spec = Binder::bindText(std::move(info), field, keyword);
    spec.set = [set = spec.set, isEncoder = spec.name == "encoder"](Options& options, std::string_view text) {
        std::error_code ignored;
        // An export without a config.json is named by its file.
        const std::string exported = (std::filesystem::path(text) / "model.onnx").string();
        if (!text.empty() && !isModelPath(text) && std::filesystem::is_regular_file(exported, ignored))
            text = exported;
        const bool isKeyword = lowerCase(text) == "auto" || lowerCase(text) == "none";
        set(options, isKeyword           ? lowerCase(text)
                     : isModelPath(text) ? std::filesystem::absolute(text).lexically_normal().string()
                                         : std::string(text));
        options.encoder.isTrusted |= isEncoder && !isKeyword;
    };
    return spec;
}

OptionSpec<Options> bindDevice()
{
    const auto parseDevice = [](std::string_view text) {
        std::string name = lowerCase(text);
        if (name != "auto" && name != "cpu" && name != "cuda" &&
            !(name.starts_with("cuda:") && parseNumber<std::uint8_t>(name.substr(5))))
            throw InputError("The option device cannot be \"{}\". Use auto, cpu, cuda or cuda:N.", text);
        return name;
    };
    return Binder::bind(
        {"device", "Device",
         "Where networks and transport run: cpu, cuda or cuda:N. 'auto' runs networks on a GPU if there is one, and "
         "transport on the CPU."},
        [](auto& o) { return &o.learning.device; }, std::identity(), parseDevice);
}

bool usesNetworks(const Options& options)
{
    return options.isForTrainingQuery || options.encoder.isNamed() ||
           std::ranges::any_of(options.methods, &MethodInfo::needsNetwork, getMethodInfo);
}

std::vector<std::string> getMethodKeys()
{
    std::vector<std::string> keys;
    keys.reserve(methodInfos.size());
    for (const MethodInfo& info : methodInfos)
        keys.emplace_back(info.key);
    return keys;
}

OptionSpec<Options> bindMethods()
{
    const std::string allowed =
        fmt::format("both (wte and otdd), or a comma-separated list of {}", fmt::join(getMethodKeys(), ", "));
    const auto formatMethods = [](const std::set<Method>& methods) {
        std::vector<std::string_view> keys(methods.size());
        std::ranges::transform(methods, keys.begin(), [](Method method) { return getMethodInfo(method).key; });
        return methods == Options().methods ? "both" : fmt::format("{}", fmt::join(keys, ","));
    };
    const auto parseMethods = [allowed](std::string_view text) {
        std::set<Method> methods;
        for (const std::string& key : splitText(lowerCase(text), ", "))
            methods.merge(key == "both" ? Options().methods : std::set{parseMethod(key)});
        if (methods.empty())
            throw InputError("No method is chosen. Use {}.", allowed);
        return methods;
    };
    return Binder::bind({"method", "Methods", "What to compute: " + allowed + "."}, &Options::methods, formatMethods,
                        parseMethods);
}

OptionTable<Options> makeOptionTable()
{
    constexpr double many = 100'000'000;
    OptionTable<Options> table;
    const auto addGroup = [&](const std::string& group, const OptionTable<Options>& specs) {
        for (const OptionSpec<Options>& spec : specs)
            table.emplace_back(spec).group = group;
    };
    addGroup("Methods", {
                            bindMethods(),
                            Binder::bindText(
                                {"targets", "Targets",
                                 "A comma-separated list of task names. The other tasks are compared with these only."},
                                [](auto& o) { return &o.targets; }, "all"),
                        });
    addGroup(
        "Rows",
        {
            Binder::bindNumber(
                {"samples", "Max samples per task", "The maximum number of rows to sample from each task, or 'all'."},
                1, 2'000'000'000, [](auto& o) { return &o.sampling.samples; }, "all"),
            Binder::bindChoice(
                {"sampling", "Sampling",
                 "How rows are sampled. 'stratified' keeps the class proportions, 'first' takes the first rows of the "
                 "file, and 'matched' takes the same number of rows from every class of every task."},
                {"stratified", "first", "matched"}, [](auto& o) { return &o.sampling.sampling; }),
            Binder::bindChoice({"sample-by", "Sample by",
                                "What determines the sample. With 'values', a shuffled copy of a file gets the same "
                                "rows. With 'position', files with the same labels get the same row numbers. 'auto' "
                                "samples by values, but gives the same row numbers to files whose rows correspond."},
                               {"auto", "values", "position"}, [](auto& o) { return &o.sampling.key; }),
            Binder::bindNumber({"seed", "Seed", "The seed of every random draw."}, 0, HUGE_VAL,
                               [](auto& o) { return &o.sampling.seed; }),
            Binder::bindChoice(
                {"weights", "Row weights",
                 "The weight of each row. 'auto' uses a sample_weight column or array if there is one, 'balanced' "
                 "gives every class the same total weight, and 'given' requires weights in every file."},
                {"auto", "uniform", "balanced", "given"}, [](auto& o) { return &o.weighting; }),
            Binder::bindNumber(
                {"clusters", "k-means classes", "Labels each unlabelled dataset by k-means with this many clusters."},
                1, 10'000, [](auto& o) { return &o.clusters; }, "none"),
        });
    addGroup(
        "Images",
        {
            Binder::bindChoice(
                {"pixels", "Pixels",
                 "How pixel values are scaled. 'unit' maps them to [0, 1], 'standard' standardises them as the WTE "
                 "paper does, 'raw' only divides uint8 by 255, and 'stored' changes no value, in tables either."},
                {"unit", "standard", "raw", "stored"}, [](auto& o) { return &o.space.pixels; }),
            Binder::bindNumber(
                {"image-size", "Image size", "The height and width, in pixels, to which images are resized."}, 1, 1024,
                [](auto& o) { return &o.space.imageSize; }, "largest"),
            Binder::bindNumber(
                {"crop", "Centre crop",
                 "Crops each image to a central square, whose size is this fraction of the shorter side."},
                0.01, 1, [](auto& o) { return &o.space.crop; }, "none"),
            Binder::bindChoice(
                {"colour", "Colour",
                 "Whether images are converted to greyscale. 'auto' compares in colour if any task has colour."},
                {"auto", "grey"}, [](auto& o) { return &o.space.grey; }),
            Binder::bindChoice({"emnist", "EMNIST orientation",
                                "EMNIST's IDX files hold each image transposed. 'upright' corrects that, and 'stored' "
                                "leaves it, as the WTE paper does."},
                               {"upright", "stored"}, [](auto& o) { return &o.space.keepsStoredOrientation; }),
        });
    addGroup("Encoder",
             {
                 bindNetwork(
                     {"encoder", "Encoder",
                      "The model whose features are compared: a Hugging Face name or directory (BERT family, ViT, "
                      "DINOv2), an ONNX file, resnet18, resnet34, resnet50, hashed (word n-grams, with no download) or "
                      "none. 'auto' uses all-MiniLM-L6-v2 for text and dinov2-small for images larger than 64 pixels."},
                     [](auto& o) { return &o.encoder.name; }, "none"),
                 Binder::bindNumber(
                     {"encoder-size", "Encoder image size", "The height and width of the encoder's input images."}, 8,
                     1024, [](auto& o) { return &o.encoder.imageSize; }, "auto"),
                 Binder::bindChoice({"encoder-resize", "Encoder resizing",
                                     "How images are resized for the encoder. 'model' uses its own filter and centre "
                                     "crop, and 'stretch' resizes the whole image bilinearly."},
                                    {"model", "stretch"}, [](auto& o) { return &o.encoder.stretchesImages; }),
                 Binder::bindChoice({"encoder-precision", "Encoder precision",
                                     "The precision of a transformer's matrix products. 'auto' uses int16, which is "
                                     "faster, for distances, and float32 for embed."},
                                    {"auto", "float32", "int16"}, [](auto& o) { return &o.encoder.precision; }),
                 Binder::bindNumber({"text-weight", "Text weight",
                                     "The weight of text in a table that has other columns too. At 1, the text has the "
                                     "variance of ten standardised columns."},
                                    1e-6, 1e6, [](auto& o) { return &o.preprocess.textWeight; }),
             });
    addGroup(
        "Preprocessing",
        {
            Binder::bindChoice({"columns", "Match columns",
                                "How columns are matched across tables. 'names' requires the same names in every "
                                "table, 'shared' uses the names that all have, and 'position' ignores the names."},
                               {"names", "shared", "position"}, [](auto& o) { return &o.space.columns; }),
            Binder::bindChoice({"missing", "Missing values",
                                "How missing values are handled. 'drop' removes their rows, 'mean' imputes the mean of "
                                "all tasks, and 'refuse' makes them an error. 'auto' imputes them in a table and adds "
                                "an indicator feature, but rejects a NaN in an array."},
                               {"auto", "drop", "mean", "refuse"}, [](auto& o) { return &o.space.missing; }),
            Binder::bindChoice({"scale", "Scale features",
                                "How features are scaled, over all tasks together. 'standard' gives each mean 0 and "
                                "standard deviation 1, and 'range' maps each to [0, 1]. 'auto' standardises only the "
                                "table columns that have units of their own."},
                               {"auto", "none", "standard", "range"}, [](auto& o) { return &o.preprocess.scaling; }),
            Binder::bindChoice({"length", "L2 normalisation",
                                "With 'unit', each row is divided by its Euclidean norm, as for cosine distance."},
                               {"kept", "unit"}, [](auto& o) { return &o.preprocess.unitLength; }),
            Binder::bindNumber(
                {"pca", "PCA dimensions", "Keeps this many principal components of all tasks together."}, 1, 10'000,
                [](auto& o) { return &o.preprocess.components; }, "none"),
        });
    addGroup(
        "Cost",
        {
            Binder::bindChoice({"label-distance", "Label distance",
                                "How the distance between two classes is measured: between their Gaussians, their "
                                "diagonal Gaussians or their means, or by exact transport between their rows."},
                               {"gaussian", "diagonal", "means", "exact"}, [](auto& o) { return &o.labels.distance; }),
            Binder::bindChoice(
                {"divisor", "Covariance divisor", "The divisor of the covariance of a class with n rows."},
                {"n", "n-1"}, [](auto& o) { return &o.labels.divisor; }),
            Binder::bindNumber(
                {"shrinkage", "Shrinkage",
                 "The fraction by which each class covariance is shrunk towards a multiple of the identity."},
                0, 1, [](auto& o) { return &o.labels.shrinkage; }),
            Binder::bindNumber({"feature-weight", "Feature weight", "Multiplies the squared feature distance."}, 0,
                               1e12, [](auto& o) { return &o.weights.features; }),
            Binder::bindNumber({"label-weight", "Label weight", "Multiplies the squared label distance."}, 0, 1e12,
                               [](auto& o) { return &o.weights.labels; }),
            Binder::bindChoice(
                {"cost", "Ground cost",
                 "With 'halved', the ground cost of OTDD, WTE and Sinkhorn is divided by 2, as in microsoft/otdd."},
                {"whole", "halved"}, [](auto& o) { return &o.halved; }),
        });
    addGroup(
        "WTE",
        {
            Binder::bindChoice({"wte-space", "Space",
                                "Where WTE computes its label vectors and transport plans. 'projected' uses principal "
                                "axes, which is many times faster, and 'full' uses exact label distances and all "
                                "features. 'auto' projects unless the tasks are small."},
                               {"auto", "projected", "full"}, [](auto& o) { return &o.wteSpace; }),
            Binder::bindChoice({"label-matrix", "Label distance matrix",
                                "Which exact distances between classes are computed: all of them with 'full', or only "
                                "those that a method needs with 'auto'."},
                               {"auto", "full"}, [](auto& o) { return &o.keepsLabelMatrix; }),
            Binder::bindChoice(
                {"mds", "Label MDS",
                 "The kind of multidimensional scaling (MDS) that turns label distances into label vectors."},
                {"classical", "smacof"}, [](auto& o) { return &o.mds; }),
            Binder::bindNumber(
                {"mds-dimensions", "MDS dimensions",
                 "The number of dimensions of the label vectors. 'auto' keeps all whose eigenvalue is not negligible."},
                1, many, [](auto& o) { return &o.mdsDimensions; }, "auto"),
            Binder::bindNumber(
                {"landmarks", "Landmarks",
                 "If there are more classes than this, each is embedded from its distances to this many landmark "
                 "classes, not to all others."},
                2, 2500, [](auto& o) { return &o.landmarks; }, "auto"),
            Binder::bindChoice(
                {"reference", "Reference",
                 "The initial points of WTE's reference: rows drawn from the tasks, or the WTE paper's smooth noise."},
                {"drawn", "noise"}, [](auto& o) { return &o.reference; }),
            Binder::bindNumber(
                {"reference-size", "Reference size",
                 "The number of points in WTE's reference. 'auto' uses one to three times the row count of the largest "
                 "task."},
                1, 1'000'000, [](auto& o) { return &o.referenceSize; }, "auto"),
            Binder::bindNumber(
                {"reference-steps", "Reference steps",
                 "The number of steps that move WTE's reference towards the tasks' barycentre. 'auto' takes one or two "
                 "if the reference has at most 5,000 points."},
                0, 100, [](auto& o) { return &o.referenceSteps; }, "auto", -1),
            Binder::bindChoice({"near-copies", "Near-copies",
                                "How WTE treats a task that is nearly a copy of another. 'aligned' derives its "
                                "transport plan from the other's, so that their vectors agree. 'independent' solves "
                                "each plan alone, as the WTE paper does."},
                               {"aligned", "independent"}, [](auto& o) { return &o.nearCopies; }),
            Binder::bindNumber(
                {"calibration-pairs", "Calibration pairs", "How many exact pairs the estimate of OTDD is fitted to."},
                2, many, [](auto& o) { return &o.calibrationPairs; }),
        });
    addGroup("Other measures",
             {
                 Binder::bindNumber({"epsilon", "Sinkhorn ε", "Sinkhorn's entropic regularisation."}, 1e-12, 1e12,
                                    [](auto& o) { return &o.epsilon; }),
                 Binder::bindChoice(
                     {"epsilon-scale", "Scale of ε",
                      "The unit of epsilon. 'relative' multiplies it by the mean squared distance between two rows."},
                     {"relative", "absolute"}, [](auto& o) { return &o.epsilonScale; }),
                 Binder::bindNumber(
                     {"tolerance", "Sinkhorn tolerance", "The error of the marginals at which Sinkhorn has converged."},
                     1e-6, 1, [](auto& o) { return &o.tolerance; }),
                 Binder::bindNumber(
                     {"iterations", "Sinkhorn iterations",
                      "The maximum number of Sinkhorn iterations, after which a pair is marked as not converged."},
                     1, many, [](auto& o) { return &o.iterations; }),
                 Binder::bindNumber({"projections", "Slices", "The number of random projections of sliced OTDD."}, 1,
                                    many, [](auto& o) { return &o.projections; }),
             });
    addGroup(
        "Training",
        {
            Binder::bindChoice({"budget", "Budget",
                                "Quick trains small networks, short trains ResNet-18 for a few epochs, and paper "
                                "follows the published schedules."},
                               {"quick", "short", "paper"}, [](auto& o) { return &o.learning.budget; }),
            Binder::bindChoice({"model", "Model",
                                "Small is a CNN, and mlp is for tables; cnn and wrn are Gao and Chaudhari's. Auto "
                                "follows the budget."},
                               {modelKeys.begin(), modelKeys.end()}, [](auto& o) { return &o.learning.model; }),
            Binder::bindNumber(
                {"repeats", "Repeats", "How many seeds each trained measure is averaged over. Reliability needs two."},
                1, 1000, [](auto& o) { return &o.learning.repeats; }, "auto"),
            Binder::bindNumber(
                {"epochs", "Epochs", "The number of epochs of training from scratch."}, 0, 10'000,
                [](auto& o) { return &o.learning.epochs; }, "auto", -1),
            Binder::bindNumber(
                {"transfer-epochs", "Transfer epochs",
                 "The number of epochs of fine-tuning on a target, or of a trajectory to it."},
                0, 10'000, [](auto& o) { return &o.learning.transferEpochs; }, "auto", -1),
            bindNetwork(
                {"probe", "Probe",
                 "Task2Vec's network: pooled, which is trained on all tasks, or a ResNet as for the encoder."},
                [](auto& o) { return &o.learning.probe; }, "auto"),
        });
    addGroup(
        "Trajectories",
        {
            Binder::bindChoice({"head", "Head", "Shared gives one output to a class that both tasks name."},
                               {"apart", "shared"}, [](auto& o) { return &o.learning.sharesLabels; }),
            Binder::bindNumber(
                {"walk-rows", "Rows",
                 "The number of rows of each task in a coupled, uncoupled or fine-tuning trajectory."},
                2, many, [](auto& o) { return &o.learning.pathRows; }, "auto"),
            Binder::bindNumber(
                {"checkpoints", "Checkpoints",
                 "The number of points along a trajectory at which its length is measured."},
                1, 10'000, [](auto& o) { return &o.learning.checkpoints; }, "auto"),
            Binder::bindNumber(
                {"block", "Block", "The number of target rows that a source row can be coupled with."}, 1, 1000,
                [](auto& o) { return &o.learning.block; }, "auto"),
            Binder::bindNumber(
                {"coupling-iterations", "Iterations",
                 "The maximum number of coupled trajectories. They stop once the distance changes by under 2%."},
                1, 20, [](auto& o) { return &o.learning.couplingIterations; }, "auto"),
            Binder::bindChoice({"mixing", "Mixing",
                                "How a coupled trajectory mixes samples: by a fixed schedule, or by draws from a Beta "
                                "distribution."},
                               {"deterministic", "beta"}, [](auto& o) { return &o.learning.mixing; }),
            bindNetwork(
                {"coupling-start", "First coupling", "By pixels, or by the features of a ResNet as for the encoder."},
                [](auto& o) { return &o.learning.couplingStart; }, "auto"),
        });
    addGroup("Machine",
             {
                 bindDevice(),
                 Binder::bindNumber(
                     {"memory", "Cost memory (MB)",
                      "The megabytes of memory for stored transport costs. Costs that do not fit are recomputed."},
                     16, many, [](auto& o) { return &o.memoryMegabytes; }),
             });
    return table;
}

} // namespace

const OptionTable<Options>& optionSpecs()
{
    static const OptionTable<Options> table = makeOptionTable();
    return table;
}

const OptionSpec<Options>& optionSpec(std::string_view name)
{
    return findOption(optionSpecs(), name);
}

Method parseMethod(std::string_view key)
{
    const std::vector<std::string> keys = getMethodKeys();
    const auto found = std::ranges::find(keys, lowerCase(key));
    if (found == keys.end())
        throw InputError("There is no method \"{}\".{} The methods are {}.", key, suggestName(key, keys),
                         fmt::join(keys, ", "));
    return methodInfos.at(found - keys.begin()).method;
}

TransportOptions Options::transport() const
{
    // A run that uses networks may name a GPU for libtorch alone, without the CUDA module.
    return {.budgetBytes = memoryBytes() / 2, .backend = &selectBackend(learning.device, usesNetworks(*this))};
}

Settings getSettings(const Options& options)
{
    Settings settings;
    for (const OptionSpec<Options>& spec : optionSpecs())
        settings.emplace_back(spec.name, spec.get(options));
    return settings;
}

Options withSettings(Options options, const Settings& settings)
{
    for (const auto& [name, value] : settings)
        optionSpec(name).set(options, value);
    return options;
}

Options withSavedSettings(Options options, const Settings& settings)
{
    options = withSettings(std::move(options), settings);
    options.encoder.isTrusted = false;
    return options;
}

Settings migrateSettings(const Settings& settings)
{
    Settings migrated{{"scale", "none"},     {"weights", "uniform"},    {"missing", "drop"},
                      {"emnist", "stored"},  {"sample-by", "position"}, {"near-copies", "independent"},
                      {"wte-space", "full"}, {"encoder", "none"},       {"encoder-resize", "stretch"},
                      {"mixing", "beta"}};
    std::ranges::copy_if(settings, std::back_inserter(migrated), [](const auto& setting) {
        return setting.first != "missing" || lowerCase(setting.second) != "auto";
    });
    // In those versions a GPU served only networks, so a run without any must not require one.
    Settings networkSettings = settings;
    std::erase_if(networkSettings,
                  [](const auto& setting) { return setting.first != "method" && setting.first != "encoder"; });
    if (!usesNetworks(withSettings({}, networkSettings)))
        std::erase_if(migrated, [](const auto& setting) {
            return setting.first == "device" && lowerCase(setting.second).starts_with("cuda");
        });
    return migrated;
}

const std::vector<Preset>& presets()
{
    static const std::vector<Preset> all{
        {"default", {}},
        {"paper",
         {{"pixels", "standard"},
          {"emnist", "stored"},
          {"divisor", "n-1"},
          {"wte-space", "full"},
          {"mds", "smacof"},
          {"mds-dimensions", "10"},
          {"reference", "noise"},
          {"reference-size", "200"},
          {"near-copies", "independent"}}},
        {"otdd", {{"pixels", "standard"}, {"divisor", "n-1"}, {"cost", "halved"}}},
    };
    return all;
}

Options withPreset(Options options, std::string_view name)
{
    const auto found = std::ranges::find(presets(), lowerCase(name), &Preset::name);
    if (found == presets().end())
        throw InputError("There is no preset \"{}\". Use default, paper or otdd.", name);
    for (const Preset& preset : presets()) {
        for (const auto& setting : preset.settings)
            optionSpec(setting.first).set(options, optionSpec(setting.first).get({}));
    }
    return withSettings(std::move(options), found->settings);
}

} // namespace taskscape
