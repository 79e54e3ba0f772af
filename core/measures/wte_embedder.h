#pragma once

#include "core/analysis/result.h"
#include "core/measures/near_copy_alignment.h"

namespace taskscape {

/// The number of landmark classes unless the option `landmarks` gives one.
inline constexpr Index defaultLandmarkCount = 64;

/// How a set of tasks is embedded. It depends on the tasks and on WTE's own options, and on no other method.
struct WteStrategy {
    /// Whether plans are solved in a `PlanSpace`.
    bool projectsPlans = false;
    /// Whether label vectors come from a `GaussianEmbedding` rather than from exact label distances.
    bool projectsLabels = false;
};

/// The steps from tasks to WTE vectors. Each skips the tasks that already have its output.
class WteEmbedder {
public:
    /// The first three arguments must outlive it. `isLibrary` suits the reference and the plans to later tasks, which
    /// the axes and the reference were not fitted to.
    WteEmbedder(WteEmbedding& embedding, const Options& options, const StageRunner& runner, bool isLibrary = false);

    /// For the embedding's tasks. A library is expected to grow, so the size of its first tasks does not count.
    [[nodiscard]] WteStrategy chooseStrategy(const Progress& progress);

    /// Chooses the landmarks among the embedding's classes, and embeds them.
    void fitLandmarks(Index count, const Progress& progress);
    /// The alternative to `fitLandmarks`.
    void fitGaussianEmbedding(const Progress& progress);
    /// With whichever of those two the embedding has.
    void embedLabels(const Progress& progress);

    [[nodiscard]] Index getReferenceSize() const;
    /// In `fitReference` and `embedTasks` together.
    [[nodiscard]] Index getSolvesPerTask(bool projectsPlans) const;
    /// The tasks must have their label vectors.
    void fitReference(const std::optional<ImageShape>& image, bool projectsPlans, const Progress& progress);
    /// Solves a plan for each task that has none, calling `onSolved` after each. Then aligns those that are
    /// near-copies with their originals, which `loadNearCopies` may supply. No existing plan changes.
    void embedTasks(const Progress& progress, const std::function<void()>& onSolved = {},
                    const NearCopyLoader& loadNearCopies = {});

private:
    [[nodiscard]] Tasks getDistinctInputs() const;
    [[nodiscard]] const PrincipalComponents& getFeatureAxes(const Progress& progress);
    void embedLabelsByLandmarks(const Progress& progress);
    void embedLabelsByProjection(const Progress& progress);

    /// Whether each reference point's image is one row, rather than the barycentre of the rows that it is sent to.
    [[nodiscard]] bool roundsPlans() const;
    [[nodiscard]] Index getReferenceSteps(bool projectsPlans) const;
    /// Those of the ground cost in the reference's space.
    [[nodiscard]] CostWeights getPlanWeights() const;
    /// Fills `m_planTasks` for the tasks that have no plan.
    void preparePlanTasks(const std::shared_ptr<const PlanSpace>& space, const Progress& progress);
    /// The task in the reference's space, without a plan.
    [[nodiscard]] const EmbeddedTask& getPlanTask(Index taskIndex) const;
    /// Solves the plans from `reference` to the tasks, in the reference's space.
    void solvePlans(const Reference& reference, const Indices& taskIndices, const Progress& progress,
                    const std::function<void(Index taskIndex, Plan)>& onSolved) const;
    /// `inertia` is the weight that the starting points keep.
    void moveReference(Index stepCount, double inertia, const Progress& progress);

    WteEmbedding& m_embedding;
    const Options& m_options;
    const StageRunner& m_runner;
    bool m_isLibrary;
    std::optional<PrincipalComponents> m_featureAxes;
    // By task index. An entry is empty unless it is needed.
    std::vector<ProjectedRows> m_projectedRows;
    std::vector<ProjectedTask> m_planTasks;
    /// The plans of the last reference step, if they are final.
    std::vector<Plan> m_stepPlans;
};

} // namespace taskscape
