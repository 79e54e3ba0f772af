#include "core/numerics/bures.h"

#include "core/numerics/bures_overlap.h"
#include "core/numerics/bures_procrustes.h"
#include "core/numerics/shrunk_overlap.h"

#include <algorithm>
#include <cmath>

namespace taskscape {

BuresPair::BuresPair(const Gaussian& a, const Gaussian& b)
    : m_a(a), m_b(b),
      m_maxSquaredDistance(computeSquaredMeanDistance(a.moments(), b.moments()) + a.trace() + b.trace()),
      m_overlapScale(2 * std::sqrt(a.trace()) * std::sqrt(b.trace()))
{
}

double BuresPair::toSquaredDistance(Approximation overlap) const
{
    return std::max(0.0, m_maxSquaredDistance - m_overlapScale * overlap.value);
}

bool BuresPair::isAccurate(Approximation overlap) const
{
    // By the triangle inequality, an error in a factor changes the distance by at most its norm.
    const double factorError = m_a.getFactorError() + m_b.getFactorError();
    const double squared = toSquaredDistance(overlap);
    return m_overlapScale * overlap.error + factorError * (2 * std::sqrt(squared) + factorError) <=
           buresTolerance * squared;
}

double BuresPair::computeSquaredDistance(Approximation overlap) const
{
    if (!isAccurate(overlap))
        overlap = doubleOverlap(m_a, m_b);
    if (!isAccurate(overlap))
        overlap = svdOverlap(m_a, m_b);
    return isAccurate(overlap) ? toSquaredDistance(overlap)
                               : computeProcrustesSquaredDistance(m_a, m_b, m_a.getShrinkage());
}

double BuresPair::computeShrunkSquaredDistance(View<const double> products, double shrinkage) const
{
    const Approximation overlap = computeShrunkOverlap(products, m_a, m_b, shrinkage);
    return isAccurate(overlap) ? toSquaredDistance(overlap) : computeProcrustesSquaredDistance(m_a, m_b, shrinkage);
}

} // namespace taskscape
