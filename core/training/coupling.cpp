#include "core/training/coupling.h"

#include "core/transport/exact.h"

namespace taskscape {
namespace {

/// The shift s for which max(0, values + s) sums to 1 (Michelot 1986).
double shiftToSimplex(const Eigen::ArrayXd& values)
{
    double shift = (1 - values.sum()) / static_cast<double>(values.size());
    for (Index count = values.size(), before = count + 1; count < before;) {
        const auto isKept = values > -shift;
        before = std::exchange(count, isKept.count());
        shift = (1 - isKept.select(values, 0).sum()) / static_cast<double>(count);
    }
    return shift;
}

/// The nearest matrix whose rows and columns sum to 1, which is max(0, z_ij + u_i + v_j).
Matrix nearestDoublyStochastic(const Matrix& z, const Progress& progress)
{
    constexpr double tolerance = 1e-9;
    Vector u = Vector::Zero(z.rows());
    Vector v = u;
    Matrix nearest;
    // Far from the polytope, u and v would creep; each coarser problem starts the next near its answer.
    const auto coarsenings = static_cast<int>(std::log2(std::max(z.maxCoeff() - z.minCoeff(), 1.0)));
    for (int level = coarsenings; level >= 0; --level) {
        const Matrix scaled = std::ldexp(1, -level) * z;
        v *= 2;
        for (double error = HUGE_VAL; error > (level > 0 ? 1e-3 : tolerance);) {
            progress.throwIfCancelled();
            for (Index row = 0; row < z.rows(); ++row)
                u[row] = shiftToSimplex(scaled.row(row).transpose() + v);
            for (Index column = 0; column < z.cols(); ++column)
                v[column] = shiftToSimplex(scaled.col(column) + u);
            nearest = ((scaled.colwise() + u).rowwise() + v.transpose()).cwiseMax(0);
            error = (nearest.rowwise().sum().array() - 1).abs().maxCoeff();
        }
    }
    return nearest;
}

} // namespace

Indices assignInBlocks(const Features& source, const Features& target, Index block, const Progress& progress)
{
    const TransportProblem whole{Points::all(share(source)), Points::all(share(target))};
    Indices partners(source.rows());
    for (Index first = 0; first < source.rows(); first += block) {
        const Indices rows = indicesFrom(first, std::min(block, source.rows() - first));
        for (const PlanEntry& entry : solveExact(whole.subset(rows, rows), {}, progress.silent()).plan)
            partners[rows[entry.source]] = rows[entry.target];
    }
    return partners;
}

Matrix computeCoupling(const Indices& partners, Index block)
{
    Matrix coupling = Matrix::Zero(std::ssize(partners), block);
    for (Index row = 0; row < coupling.rows(); ++row)
        coupling(row, partners[row] % block) = 1 / static_cast<double>(block);
    return coupling;
}

Matrix updatedCoupling(const Matrix& coupling, const Matrix& cost, double stiffness, const Progress& progress)
{
    const Index block = coupling.cols();
    Matrix updated = static_cast<double>(block) * (coupling - cost / stiffness);
    for (Index first = 0; first < updated.rows(); first += block)
        updated.middleRows(first, block) = nearestDoublyStochastic(updated.middleRows(first, block), progress);
    return updated / static_cast<double>(block);
}

// Jöhnk's method, in logarithms: a small parameter underflows both of its powers.
double computeMixingFraction(double time)
{
    const double origin = time < 0.5 ? 0.5 : 1.5;
    return std::clamp(origin - 2 * std::numbers::inv_pi * std::asin(std::sqrt(origin - time)), 0.0, 1.0);
}

double drawMixingFraction(double time, Random& random)
{
    while (time > 0 && time < 1) {
        const double x = std::log(1 - random.uniform()) / time;
        const double y = std::log(1 - random.uniform()) / (1 - time);
        if (std::exp(x) + std::exp(y) <= 1)
            return 1 / (1 + std::exp(y - x));
    }
    return time;
}

} // namespace taskscape
