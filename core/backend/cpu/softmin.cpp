#include "core/backend/cpu/softmin.h"

#include "core/base/parallel.h"
#include "core/kernels/scan.h"

namespace taskscape {

SoftminEvaluator::SoftminEvaluator(const CpuCostMatrix& costs)
    : m_costs(costs), m_rowWeights(costs.getProblem().source.normalisedWeights()),
      m_logColumnWeights(costs.getProblem().target.normalisedWeights().array().log()), m_rowMinima(costs.rowCount()),
      m_prices(costs.padPrices(std::vector<float>(costs.columnCount()))),
      m_columnFactors(Eigen::VectorXf::Zero(costs.getPaddedColumnCount()))
{
}

Softmin SoftminEvaluator::evaluate(const Vector& columnPotentials, double epsilon, const Progress& progress)
{
    const bool recomputes = updatePrices(columnPotentials, epsilon);
    const Index paddedCount = m_costs.getPaddedColumnCount();
    // Each block of rows has separate sums, so that the result does not depend on the threads' order.
    const Index blockSize = std::max<Index>(192, divideUp(m_costs.rowCount(), 64));
    MatrixOf<float> sums = MatrixOf<float>::Zero(divideUp(m_costs.rowCount(), blockSize), paddedCount);
    Softmin result{Vector(m_costs.rowCount()), Vector::Zero(m_costs.columnCount())};
    parallelChunks(m_costs.rowCount(), blockSize, [&](Index first, Index count) {
        std::vector<float> scratch(paddedCount);
        const auto reduceRow = [&](Index index, const float* costs) {
            const Index row = first + index;
            float* exponentials = m_cachedExponentials.data ? m_cachedExponentials.at(row, 0) : scratch.data();
            if (recomputes)
                m_rowMinima[row] =
                    weighFromLeast(costs, m_prices.data(), paddedCount, static_cast<float>(epsilon), exponentials);
            const float total = spreadMass(exponentials, m_columnFactors.data(), paddedCount,
                                           static_cast<float>(m_rowWeights[row]), &sums(first / blockSize, 0));
            result.rowPotentials[row] = m_rowMinima[row] - epsilon * std::log(double{total});
        };
        m_costs.visitRowsSerially(indicesFrom(first, count), reduceRow, progress);
    });
    for (const auto& block : sums.rowwise())
        result.columnSums += block.transpose().cwiseProduct(m_columnFactors).head(m_costs.columnCount()).cast<double>();
    return result;
}

bool SoftminEvaluator::updatePrices(const Vector& columnPotentials, double epsilon)
{
    // The exponentials' lower bound of exp(-50) stays negligible under any two such factors.
    constexpr double maxExponent = 10;
    const Index columnCount = m_costs.columnCount();
    const Vector requested = -columnPotentials - epsilon * m_logColumnWeights;
    auto prices = Eigen::VectorXf::Map(m_prices.data(), columnCount);
    const Vector exponents = (prices.cast<double>() - requested) / epsilon;
    const bool isSameEpsilon = std::exchange(m_epsilon, epsilon) == epsilon;
    if (m_cachedExponentials.data && isSameEpsilon && exponents.lpNorm<Eigen::Infinity>() <= maxExponent) {
        m_columnFactors.head(columnCount) = exponents.array().exp().cast<float>();
        return false;
    }
    if (isSameEpsilon && m_costs.isStored() &&
        2 * sizeof(float) * m_costs.rowCount() * m_costs.getPaddedColumnCount() <= m_costs.getBudgetBytes())
        m_cachedExponentials = m_storage.matrix(m_costs.rowCount(), m_costs.getPaddedColumnCount());
    prices = requested.cast<float>();
    m_columnFactors.head(columnCount).setOnes();
    return true;
}

} // namespace taskscape
