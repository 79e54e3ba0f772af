#pragma once

#include "core/distance/otdd.h"
#include "core/numerics/pca.h"

#include <span>

namespace taskscape {

/// A subspace of the rows [x, psi(y)], in which plans are cheaper to solve.
struct PlanSpace {
    /// Of the features.
    PrincipalComponents featureAxes;
    /// Of the rows [coordinates on `featureAxes`, psi(y)], with each part multiplied by the root of its cost weight.
    PrincipalComponents jointAxes;

    [[nodiscard]] Hash hash() const
    {
        return computeHash(featureAxes.centre, featureAxes.components, jointAxes.centre, jointAxes.components);
    }
};

/// The points X0 against which every task is embedded. They weigh the same.
struct Reference {
    FeaturesPtr features;
    /// Each point's row of `labelVectors`.
    Indices labels;
    Matrix labelVectors;
    /// If set, `features` has the points' coordinates in this space, and `labelVectors` has no columns.
    std::shared_ptr<const PlanSpace> space = {};

    [[nodiscard]] Index size() const { return features->rows(); }
    /// Of the tasks' label vectors.
    [[nodiscard]] Index getLabelWidth() const
    {
        return space ? space->jointAxes.centre.size() - space->featureAxes.components.rows() : labelVectors.cols();
    }
    [[nodiscard]] Hash hash() const { return computeHash(features->hash(), labels, labelVectors); }
};

/// A task with its label vectors and, once it is embedded, its plan from the reference.
/// That is its WTE vector without loss, in a fraction of the space.
struct EmbeddedTask {
    TaskPtr task;
    Matrix labelVectors;
    Plan plan = {};
};

/// The squared distances between two lists of label vectors.
[[nodiscard]] Matrix labelCosts(const Matrix& left, const Matrix& right);

/// The transport problem between two sets of points whose groups index their label vectors.
[[nodiscard]] TransportProblem makeLabelledProblem(Points source, const Matrix& sourceVectors,
                                                   const EmbeddedTask& target, const CostWeights& weights);
/// From the reference to a task in the same space.
[[nodiscard]] TransportProblem placementProblem(const Reference& reference, const EmbeddedTask& embedded,
                                                const CostWeights& weights);

/// The cost of `plan` in `placementProblem`.
[[nodiscard]] double computePlanCost(const Reference& reference, const EmbeddedTask& embedded, const Plan& plan,
                                     const CostWeights& weights);

/// Adds `weight` times the barycentre of the rows to which the plan sends the reference's `point`. An empty sum is
/// skipped.
void addImage(const Reference& reference, const EmbeddedTask& embedded, Index point, double weight,
              std::span<double> featureSum, std::span<double> labelSum);

/// The WTE vector (Eq. 7), one row for each point of the reference.
[[nodiscard]] Matrix wteVector(const Reference& reference, const EmbeddedTask& embedded, const CostWeights& weights);

/// The mean ground cost from a row to the barycentric image of the point that the plan sends there.
[[nodiscard]] double computeAveragedVariance(const Reference& reference, const EmbeddedTask& embedded,
                                             const CostWeights& weights);

} // namespace taskscape
