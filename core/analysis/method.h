#pragma once

#include <array>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

namespace taskscape {

/// The measures that each give a matrix over the tasks.
enum class Method {
    Wte,
    Otdd,
    Estimate,
    Wasserstein,
    Sinkhorn,
    Gromov,
    Sliced,
    Mmd,
    ProxyA,
    Forward,
    RelativeForward,
    Forgetting,
    Coupled,
    Uncoupled,
    Finetune,
    Task2Vec,
    AsymmetricTask2Vec,
    Gram,
    Otce,
    FeatureOtce,
    Nce,
    Leep,
    HScore,
    LogMe,
    Rsa,
    Size
};

// Defined in core/measures, one in each file.
class Measure;
class MeasureContext;
using MeasureFactory = std::unique_ptr<Measure>(MeasureContext& context, Method method);
MeasureFactory makeWteMeasure, makeOtddMeasure, makeEstimateMeasure, makeWassersteinMeasure, makeSinkhornMeasure,
    makeGromovMeasure, makeSlicedMeasure, makeMmdMeasure, makeProxyAMeasure, makeLearnedMeasure,
    makeRelativeTransferMeasure, makeSizeMeasure;

// Defined in core/training.
class TransferExperiment;
struct Step;
struct PairRequest;
/// Returns the `ExecutionPlan` of one repeat of a learned measure, which `experiment` must outlive.
using TrainingPlanner = std::vector<std::vector<Step>>(TransferExperiment& experiment, const PairRequest& request);
TrainingPlanner planForwardTransfer, planForgetting, planCoupledDistance, planUncoupledDistance, planFineTuningDistance,
    planTask2Vec, planAsymmetricTask2Vec, planGramDistance, planOtce, planFeatureOtce, planNce, planLeep, planHScore,
    planLogMe, planRsa;

/// The properties of a method that are known before there are tasks.
struct MethodTraits {
    bool needsLabels = true;
    /// If false, each task may keep a feature space of its own.
    bool needsCommonSpace = true;
    /// Whether its ground cost includes the label distances between two tasks.
    bool usesLabelCost = false;
    /// A method, earlier in the enumeration, that is computed whenever this one is.
    std::optional<Method> prerequisite = {};
    /// Whether it only restates its learned prerequisite, and so is computed whenever that is.
    bool isDerived = false;
    /// Whether exact OTDD^2 may replace its cells.
    bool estimatesOtdd = false;
    /// Whether it is reported with the methods that train, although it does not.
    bool isBaseline = false;

    TrainingPlanner* planTraining = nullptr;
    /// Whether it follows a training trajectory from task to task, which has its own schedule.
    bool usesTrajectory = false;
    /// Whether one network, which may be pretrained, serves all tasks.
    bool usesProbe = false;
    /// Why a cell is marked as not converged, if the cause is not too little training or too few iterations.
    std::string_view unusableReason = {};
};

struct MethodInfo {
    enum class Kind {
        /// Symmetric. The title of a square shows that it is one.
        Squared,
        Distance,
        /// From the row's task to the column's. Lower is nearer, and the diagonal is 0 by convention.
        Directed,
        /// The same way round, but higher is nearer, and the diagonal is measured.
        Score
    };
    Method method;
    /// On the command line. In JSON and HDF5, "-" is "_".
    std::string_view key;
    std::string_view title;
    Kind kind;
    MeasureFactory* makeMeasure;
    MethodTraits traits = {};

    [[nodiscard]] constexpr bool isSquared() const { return kind == Kind::Squared; }
    [[nodiscard]] constexpr bool isDirected() const { return kind >= Kind::Directed; }
    [[nodiscard]] constexpr bool isScore() const { return kind == Kind::Score; }
    /// Times a value, lower is nearer.
    [[nodiscard]] constexpr double sign() const { return isScore() ? -1 : 1; }
    [[nodiscard]] constexpr bool isExperiment() const { return needsNetwork() || traits.isBaseline; }
    [[nodiscard]] constexpr bool needsNetwork() const { return traits.planTraining != nullptr || traits.isDerived; }
};

/// The registry, in the order of `Method`.
inline constexpr auto methodInfos = [] {
    using Kind = MethodInfo::Kind;
    return std::to_array<MethodInfo>({
        {Method::Wte, "wte", "WTE²", Kind::Squared, makeWteMeasure, {.usesLabelCost = true}},
        {Method::Otdd, "otdd", "OTDD²", Kind::Squared, makeOtddMeasure, {.usesLabelCost = true}},
        {Method::Estimate,
         "estimate",
         "Estimated OTDD²",
         Kind::Squared,
         makeEstimateMeasure,
         {.usesLabelCost = true, .prerequisite = Method::Wte, .estimatesOtdd = true}},
        {Method::Wasserstein,
         "wasserstein",
         "Wasserstein²",
         Kind::Squared,
         makeWassersteinMeasure,
         {.needsLabels = false}},
        {Method::Sinkhorn, "sinkhorn", "Sinkhorn OTDD²", Kind::Squared, makeSinkhornMeasure, {.usesLabelCost = true}},
        {Method::Gromov,
         "gromov",
         "Gromov–Wasserstein²",
         Kind::Squared,
         makeGromovMeasure,
         {.needsCommonSpace = false}},
        {Method::Sliced, "sliced", "Sliced OTDD²", Kind::Squared, makeSlicedMeasure},
        {Method::Mmd, "mmd", "MMD²", Kind::Squared, makeMmdMeasure, {.needsLabels = false}},
        {Method::ProxyA, "proxy-a", "Proxy A-distance", Kind::Distance, makeProxyAMeasure, {.needsLabels = false}},
        {Method::Forward,
         "forward",
         "Forward transfer",
         Kind::Score,
         makeLearnedMeasure,
         {.planTraining = planForwardTransfer}},
        {Method::RelativeForward,
         "forward-relative",
         "Relative forward transfer",
         Kind::Score,
         makeRelativeTransferMeasure,
         {.prerequisite = Method::Forward,
          .isDerived = true,
          .unusableReason = "where it is undefined, since the baseline makes no error"}},
        {Method::Forgetting,
         "forgetting",
         "Forgetting",
         Kind::Directed,
         makeLearnedMeasure,
         {.planTraining = planForgetting}},
        {Method::Coupled,
         "coupled",
         "Coupled distance",
         Kind::Directed,
         makeLearnedMeasure,
         {.planTraining = planCoupledDistance, .usesTrajectory = true}},
        {Method::Uncoupled,
         "uncoupled",
         "Uncoupled distance",
         Kind::Directed,
         makeLearnedMeasure,
         {.planTraining = planUncoupledDistance, .usesTrajectory = true}},
        {Method::Finetune,
         "finetune",
         "Fine-tuning distance",
         Kind::Directed,
         makeLearnedMeasure,
         {.planTraining = planFineTuningDistance, .usesTrajectory = true}},
        {Method::Task2Vec,
         "task2vec",
         "Task2Vec",
         Kind::Distance,
         makeLearnedMeasure,
         {.planTraining = planTask2Vec, .usesProbe = true}},
        {Method::AsymmetricTask2Vec,
         "task2vec-asymmetric",
         "Asymmetric Task2Vec",
         Kind::Directed,
         makeLearnedMeasure,
         {.planTraining = planAsymmetricTask2Vec, .usesProbe = true}},
        {Method::Gram,
         "gram",
         "Gram distance",
         Kind::Distance,
         makeLearnedMeasure,
         {.planTraining = planGramDistance, .usesProbe = true}},
        {Method::Otce, "otce", "OTCE", Kind::Score, makeLearnedMeasure, {.planTraining = planOtce}},
        {Method::FeatureOtce, "f-otce", "F-OTCE", Kind::Score, makeLearnedMeasure, {.planTraining = planFeatureOtce}},
        {Method::Nce, "nce", "NCE", Kind::Score, makeLearnedMeasure, {.planTraining = planNce}},
        {Method::Leep, "leep", "LEEP", Kind::Score, makeLearnedMeasure, {.planTraining = planLeep}},
        {Method::HScore,
         "h-score",
         "H-score",
         Kind::Score,
         makeLearnedMeasure,
         {.planTraining = planHScore,
          .unusableReason = "where it is undefined, since the target has no more rows than the network has features"}},
        {Method::LogMe, "logme", "LogME", Kind::Score, makeLearnedMeasure, {.planTraining = planLogMe}},
        {Method::Rsa, "rsa", "RSA", Kind::Score, makeLearnedMeasure, {.planTraining = planRsa}},
        {Method::Size,
         "size",
         "Source size",
         Kind::Score,
         makeSizeMeasure,
         {.needsLabels = false, .needsCommonSpace = false, .isBaseline = true}},
    });
}();

[[nodiscard]] constexpr const MethodInfo& getMethodInfo(Method method)
{
    return methodInfos.at(static_cast<std::size_t>(method));
}

} // namespace taskscape
