#pragma once

#include "core/analysis/method.h"
#include "core/analysis/preprocess.h"
#include "core/base/option_table.h"
#include "core/data/sampling.h"
#include "core/distance/label_distances.h"
#include "core/distance/otdd.h"
#include "core/encode/encoder_options.h"
#include "core/training/learn_options.h"

#include <set>

namespace taskscape {

enum class Weighting { Auto, Uniform, Balanced, Given };
enum class WteSpace { Auto, Projected, Full };
enum class MdsKind { Classical, Smacof };
enum class ReferenceKind { Drawn, Noise };
enum class NearCopyPolicy { Aligned, Independent };
enum class EpsilonScale { Relative, Absolute };

/// Everything that a result's numbers depend on, besides the data. `optionSpecs` explains each.
struct Options {
    std::set<Method> methods{Method::Wte, Method::Otdd};
    /// Tasks' names, with commas: the others are compared with these only.
    std::string targets;
    SamplingOptions sampling;
    SpaceOptions space;
    EncoderOptions encoder;
    PreprocessOptions preprocess;
    Weighting weighting = Weighting::Auto;
    Index clusters = 0;

    LabelOptions labels;
    CostWeights weights;
    bool halved = false;
    /// Whether the run is for a query that trains networks. It is not a setting, and changes no number.
    bool isForTrainingQuery = false;

    WteSpace wteSpace = WteSpace::Auto;
    bool keepsLabelMatrix = false;
    MdsKind mds = MdsKind::Classical;
    Index mdsDimensions = 0;
    Index landmarks = 0;
    ReferenceKind reference = ReferenceKind::Drawn;
    Index referenceSize = 0;
    /// -1 stands for auto.
    Index referenceSteps = -1;
    NearCopyPolicy nearCopies = NearCopyPolicy::Aligned;
    Index calibrationPairs = 6;

    double epsilon = 0.02;
    EpsilonScale epsilonScale = EpsilonScale::Relative;
    double tolerance = 1e-4;
    Index iterations = 10000;
    Index projections = 10000;
    LearnOptions learning;
    Index memoryMegabytes = 900;

    [[nodiscard]] bool wants(Method method) const { return methods.contains(method); }
    [[nodiscard]] std::uint64_t seed() const { return sampling.seed; }
    [[nodiscard]] CostWeights costWeights() const
    {
        const double factor = halved ? 0.5 : 1;
        return {factor * weights.features, factor * weights.labels};
    }
    [[nodiscard]] std::size_t memoryBytes() const { return static_cast<std::size_t>(memoryMegabytes) << 20; }
    /// Half of the memory whatever the thread count, since a solve's path may break ties between optimal plans.
    /// The backend is that of `learning.device`.
    [[nodiscard]] TransportOptions transport() const;
    /// Of the options that a transport solve between labelled points depends on.
    [[nodiscard]] Hash hashTransport() const
    {
        return computeHash(costWeights().features, costWeights().labels, transport().budgetBytes);
    }
};

[[nodiscard]] const OptionTable<Options>& optionSpecs();
[[nodiscard]] const OptionSpec<Options>& optionSpec(std::string_view name);

/// The method with this key, in any letter case. Throws InputError, listing the keys, if there is none.
[[nodiscard]] Method parseMethod(std::string_view key);

using Settings = std::vector<std::pair<std::string, std::string>>;
[[nodiscard]] Settings getSettings(const Options& options);
/// Throws InputError on an unknown name or a bad value.
[[nodiscard]] Options withSettings(Options options, const Settings& settings);

/// The same for settings that a file holds, which cannot vouch for a program.
[[nodiscard]] Options withSavedSettings(Options options, const Settings& settings);

/// Settings from a result or a library up to format version 3, or a project of version 1, with the defaults of those
/// versions made explicit.
[[nodiscard]] Settings migrateSettings(const Settings& settings);

struct Preset {
    std::string name;
    /// How it differs from the defaults.
    Settings settings;
};
[[nodiscard]] const std::vector<Preset>& presets();
/// Sets the options that any preset sets, and leaves the others. Throws InputError if there is no such preset.
[[nodiscard]] Options withPreset(Options options, std::string_view name);

} // namespace taskscape
