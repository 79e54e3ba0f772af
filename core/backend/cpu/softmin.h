#pragma once

#include "core/backend/cpu/cpu_cost_matrix.h"

namespace taskscape {

/// `ApproximateCostMatrix::computeSoftmin`. The exponentials take most of its time, so if a second matrix fits in the
/// budget they are cached, and only rescaled while the potentials stay near those that they were computed for.
class SoftminEvaluator {
public:
    explicit SoftminEvaluator(const CpuCostMatrix& costs);

    [[nodiscard]] Softmin evaluate(const Vector& columnPotentials, double epsilon, const Progress& progress);

private:
    /// Sets the prices and factors, and returns whether the exponentials must be recomputed.
    bool updatePrices(const Vector& columnPotentials, double epsilon);

    const CpuCostMatrix& m_costs;
    Vector m_rowWeights;
    Vector m_logColumnWeights;
    Eigen::VectorXf m_rowMinima;
    std::vector<float> m_prices;
    Eigen::VectorXf m_columnFactors;
    double m_epsilon = 0;
    Buffer<float> m_storage;
    View<float> m_cachedExponentials;
};

} // namespace taskscape
