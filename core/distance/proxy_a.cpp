#include "core/distance/proxy_a.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/distance/pooled.h"
#include "core/kernels/rows.h"
#include "core/numerics/minimise.h"

namespace taskscape {
namespace {

/// Standardised rows with a last feature of 1. A weight's sign is the row's task; each task's weights sum to 1/2.
struct SignedRows {
    MatrixOf<float> rows;
    Vector signedWeights;
};

SignedRows makeExamples(const Tasks& pair, const std::array<Indices, 2>& chosen, const PooledMoments& pooled)
{
    const Index width = pooled.mean.size();
    // A feature that hardly varies is not blown up to the size of the others.
    const Eigen::RowVectorXf scales =
        (pooled.variances.array() / pooled.scale() + 1e-6 / static_cast<double>(width)).rsqrt().cast<float>();
    const Index count = std::ssize(chosen[0]) + std::ssize(chosen[1]);
    SignedRows examples{largeMatrix<float>(count, width + 1), Vector(count)};
    for (Index side = 0, first = 0; side < 2; first += std::ssize(chosen[side++])) {
        auto block = examples.rows.block(first, 0, std::ssize(chosen[side]), width);
        pair[side]
            ->features()
            ->selectRows(chosen[side])
            .centreRows(0, pooled.mean, 1 / std::sqrt(pooled.scale()), makeView(block));
        block.array().rowwise() *= scales.array();
        const Vector weights = rowWeights(*pair[side])(chosen[side]);
        examples.signedWeights.segment(first, weights.size()) = (side == 0 ? 0.5 : -0.5) * weights / weights.sum();
    }
    examples.rows.col(width).setOnes();
    return examples;
}

double getMargin(const SignedRows& examples, Index row, const Vector& model)
{
    const double score = dotProduct(&examples.rows(row, 0), model.data(), model.size());
    return examples.signedWeights[row] > 0 ? score : -score;
}

/// The mean logistic loss, with the ridge of a standard normal prior on the model.
Slope logisticLoss(const SignedRows& examples, const Vector& model)
{
    constexpr Index chunk = 512;
    const Index count = examples.rows.rows();
    Matrix gradients = Matrix::Zero(divideUp(count, chunk), model.size());
    Vector losses = Vector::Zero(gradients.rows());
    parallelChunks(count, chunk, [&](Index first, Index size) {
        for (Index row = first; row < first + size; ++row) {
            const double margin = getMargin(examples, row, model);
            const double weight = examples.signedWeights[row];
            losses[first / chunk] +=
                std::abs(weight) * (std::log1p(std::exp(-std::abs(margin))) + std::max(-margin, 0.0));
            addScaled(&examples.rows(row, 0), -weight / (1 + std::exp(margin)), &gradients(first / chunk, 0),
                      model.size());
        }
    });
    const double ridge = 1 / static_cast<double>(count);
    return {losses.sum() + ridge * model.squaredNorm() / 2, gradients.colwise().sum().transpose() + ridge * model};
}

} // namespace

double proxyADistance(const TaskPtr& a, const TaskPtr& b, std::uint64_t seed, const Progress& progress)
{
    const Tasks pair = a->hash() < b->hash() ? Tasks{a, b} : Tasks{b, a};
    std::array<Indices, 2> training;
    std::array<Indices, 2> heldOut;
    for (std::size_t side = 0; side < 2; ++side) {
        if (pair[side]->rows() < 2)
            throw InputError("{} has one row, and the proxy A-distance needs one to train on and one to test on. Leave "
                             "that task or that method out.",
                             pair[side]->info().source);
        const Indices order = Random(seed).permutation(pair[side]->rows());
        const auto split = order.begin() + divideUp(std::ssize(order), 5);
        heldOut[side].assign(order.begin(), split);
        training[side].assign(split, order.end());
    }
    const PooledMoments pooled = pooledMoments(pair);
    const SignedRows train = makeExamples(pair, training, pooled);
    const Vector model = minimise(
        [&](const Vector& point) {
            progress.advance(0.01);
            return logisticLoss(train, point);
        },
        Vector::Zero(train.rows.cols()), 1e-4);

    const SignedRows test = makeExamples(pair, heldOut, pooled);
    double error = 0;
    for (Index row = 0; row < test.rows.rows(); ++row)
        error += getMargin(test, row, model) > 0 ? 0 : std::abs(test.signedWeights[row]);
    return std::max(0.0, 2 * (1 - 2 * error));
}

} // namespace taskscape
