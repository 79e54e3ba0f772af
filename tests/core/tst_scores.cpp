#include "core/distance/scores.h"
#include "core/numerics/rank_correlation.h"
#include "core/training/coupling.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

#include <Eigen/Dense>

#include <numbers>

namespace taskscape::test {

class TestScores : public QObject {
    Q_OBJECT

    const Indices m_labels{0, 0, 0, 1, 1, 1};
    const Matrix m_features{{1, 0}, {2, 1}, {0, 1}, {3, 2}, {1, 3}, {4, 1}};
    const Matrix m_softmax{{.7, .2, .1}, {.6, .3, .1}, {.2, .5, .3}, {.1, .6, .3}, {.1, .2, .7}, {.3, .3, .4}};

    static Matrix oneHot(const Indices& labels) { return Matrix::Identity(3, 3).eval()(labels, Eigen::all); }

    static Matrix blobFeatures(Index rows, Index width) { return blobBytes({rows, width}).cast<double>() / 50; }

    /// The greatest log density of the class's indicator under Normal(0, I / b + F F' / a), on a grid of a / b.
    static double bestEvidence(const Matrix& features, const Vector& indicator)
    {
        const auto rows = static_cast<double>(features.rows());
        double best = -HUGE_VAL;
        for (int step = -400; step < 800; ++step) {
            const Eigen::LLT<Matrix> factor(Matrix::Identity(features.rows(), features.rows()) +
                                            features.lazyProduct(features.transpose()) / std::pow(10, step / 100.0));
            const double variance = indicator.dot(factor.solve(indicator)) / rows;
            best = std::max(best, -(std::log(2 * std::numbers::pi * variance) + 1) / 2 -
                                      factor.matrixLLT().diagonal().array().log().sum() / rows);
        }
        return best;
    }

private slots:
    void theSharedFixtureHasItsValues()
    {
        QCOMPARE_LT(std::abs(computeNce(m_softmax, m_labels) + 0.231049), 1e-6);
        QCOMPARE_LT(std::abs(computeLeep(m_softmax, m_labels) + 0.555742), 1e-6);
        QCOMPARE_LT(std::abs(computeHScore(m_features, m_labels) - 0.847784), 1e-6);
        QCOMPARE_LT(std::abs(computeLogMe(m_features, m_labels) + 0.8399), 1e-4);
    }

    void nceAndLeepRunFromNoInformationToAll()
    {
        QCOMPARE(computeNce(oneHot({2, 2, 0, 1, 1, 1}), m_labels), 0.0);
        QCOMPARE(computeNce(oneHot({0, 1, 2, 0, 1, 2}), m_labels), -std::log(2));
        QCOMPARE(computeNce(m_softmax, {1, 1, 1, 0, 0, 0}), computeNce(m_softmax, m_labels));
        // The third source class has no mass.
        const Matrix guesses = oneHot({0, 0, 1, 1, 1, 0});
        QCOMPARE(computeLeep(guesses, m_labels), computeNce(guesses, m_labels));
        QCOMPARE(computeLeep(m_softmax.row(0).replicate(6, 1), m_labels), -std::log(2));
        QCOMPARE(computeLeep(m_softmax.replicate(2, 1), {0, 0, 0, 1, 1, 1, 0, 0, 0, 1, 1, 1}),
                 computeLeep(m_softmax, m_labels));
    }

    void theHScoreIgnoresAffineMaps()
    {
        const Indices labels = blobLabels({60});
        const Matrix features = blobFeatures(60, 5);
        const double score = computeHScore(features, labels);
        QVERIFY(score > 0 && score < 2);
        const Matrix mapped = features.lazyProduct(Random(1).normalMatrix(5, 5)).array() + 7;
        QCOMPARE_LT(relativeError(computeHScore(mapped, labels), score), 1e-8);
        QCOMPARE_LT(relativeError(computeHScore(features.replicate(1, 20), labels), score), 1e-8);
        QCOMPARE_LT(relativeError(computeHScore(oneHot(labels), labels), 2), 1e-10);
        QVERIFY(std::isnan(computeHScore(Random(0).normalMatrix(60, 80), labels)));
        QCOMPARE(computeHScore(Matrix::Ones(60, 4), labels), 0.0);
    }

    void logMeIsTheGreatestEvidence()
    {
        const Indices labels = blobLabels({30});
        for (const Index width : {4, 45}) {
            const Matrix features = blobFeatures(30, width) + Random(2).normalMatrix(30, 1).replicate(1, width);
            const Matrix some = features.leftCols(std::min<Index>(width, 9)).replicate(1, divideUp(width, 9));
            double expected = 0;
            for (const Index label : {0, 1, 2})
                expected += bestEvidence(some, oneHot(labels).col(label)) / 3;
            const double score = computeLogMe(some, labels);
            QCOMPARE_LT(std::abs(score - expected), 1e-4);
            const Matrix turn = Random(3).normalMatrix(some.cols(), some.cols()).householderQr().householderQ();
            QCOMPARE_LT(std::abs(computeLogMe(40 * some.lazyProduct(turn), labels) - score), 1e-6);
            QCOMPARE_LT(computeLogMe(some, pick(labels, Random(4).permutation(30))), score);
        }
        QVERIFY(std::isfinite(computeLogMe(Matrix::Zero(30, 3), labels) + computeLogMe(oneHot(labels), labels)));
    }

    void rsaComparesHowModelsArrangeRows()
    {
        const Matrix a = blobFeatures(40, 8);
        const Matrix b = a.leftCols(5) + Random(5).normalMatrix(40, 5);
        QCOMPARE(computeRsa(a, a), 1.0);
        QCOMPARE(computeRsa(a, b), computeRsa(b, a));
        QVERIFY(computeRsa(a, b) > 0 && computeRsa(a, b) < 0.9);
        QCOMPARE_LT(std::abs(computeRsa(3 * a.rowwise().reverse().array() + 1, b) - computeRsa(a, b)), 1e-9);
    }

    void otceIsZeroForATaskAgainstItself()
    {
        const Indices labels = blobLabels({60});
        const Matrix features = blobFeatures(60, 5);
        QCOMPARE(computeOtce(features, labels, features, labels).unfitted(), 0.0);
        const Otce moved =
            computeOtce(features, labels, features.array() + 0.5, pick(labels, Random(6).permutation(60)));
        QCOMPARE_LT(relativeError(moved.domain, 5 * 0.25), 1e-9);
        QVERIFY(moved.task > 0.9 && moved.task <= std::log(3));
    }

    void theFisherDistanceIgnoresScale()
    {
        const Vector a = column({1, 2, 3});
        const Vector b = column({3, 2, 1});
        QCOMPARE_LT(std::abs(fisherDistance(a, b) - 2.0 / 7), 1e-8);
        QCOMPARE(fisherDistance(a, b), fisherDistance(b, a));
        QCOMPARE_LT(fisherDistance(a, 5 * a), 1e-12);
        QCOMPARE(fisherDistance(column({1, 0, 0}), column({0, 4, 2})), 1.0);
        QCOMPARE_LT(std::abs(fisherDistance(column({100, 2, 3}), column({300, 2, 1})) - 2.0 / 7), 1e-8);
    }

    void aCouplingUpdateKeepsTheMarginalsAndLowersTheCost()
    {
        constexpr Index block = 12;
        for (const std::uint64_t seed : {0, 1, 2}) {
            Random random(seed);
            const Matrix from = random.normalMatrix(2 * block, 3);
            const Matrix to = random.normalMatrix(2 * block, 3);
            const Matrix cost = Matrix::NullaryExpr(2 * block, block, [&](Index i, Index j) {
                return (from.row(i) - to.row(i / block * block + j)).squaredNorm();
            });
            const Matrix start = computeCoupling(firstIndices(2 * block), block);
            for (const double stiffness : {1.0, 100.0}) {
                const Matrix next = updatedCoupling(start, cost, stiffness);
                QCOMPARE_GE(next.minCoeff(), 0.0);
                QCOMPARE_LT(relativeError(next.rowwise().sum(), start.rowwise().sum()), 1e-8);
                QCOMPARE_LT(relativeError(next.topRows(block).colwise().sum(), start.topRows(block).colwise().sum()),
                            1e-8);
                QCOMPARE_LT(next.cwiseProduct(cost).sum(), start.cwiseProduct(cost).sum());
            }
            QCOMPARE_LT(relativeError(updatedCoupling(start, cost, 1e12), start), 1e-8);
            QCOMPARE_LT(relativeError(updatedCoupling(start, cost, 1e-3),
                                      computeCoupling(assignInBlocks({from}, {to}, block), block)),
                        1e-7);
        }
    }

    void testDeterministicMixingFollowsThePublishedSchedule()
    {
        for (const auto& [time, expected] :
             {std::pair(0.0, 0.0), {0.25, 1.0 / 6}, {0.5, 0.5}, {0.75, 5.0 / 6}, {1.0, 1.0}})
            QCOMPARE_LT(std::abs(computeMixingFraction(time) - expected), 1e-15);
    }

    void theMixingShareHasBetasMoments()
    {
        Random random(7);
        for (const double time : {0.0, 1e-4, 0.2, 0.5, 0.9, 1.0}) {
            std::vector<double> shares(40'000);
            std::ranges::generate(shares, [&] { return drawMixingFraction(time, random); });
            QVERIFY(std::ranges::all_of(shares, [](double share) { return share >= 0 && share <= 1; }));
            // About four standard errors.
            QCOMPARE_LT(std::abs(computeSpread(shares).mean - time), 0.007);
            QCOMPARE_LT(std::abs(std::pow(computeSpread(shares).deviation, 2) - time * (1 - time) / 2), 0.003);
        }
    }
};

TASKSCAPE_SUITE(TestScores)

} // namespace taskscape::test

#include "tst_scores.moc"
