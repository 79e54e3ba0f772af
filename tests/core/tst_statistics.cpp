#include "core/numerics/crossing.h"
#include "core/numerics/linkage.h"
#include "core/numerics/paths.h"
#include "core/queries/predict/agreement.h"
#include "core/queries/predict/read_matrix.h"
#include "tests/support/files.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

#include <random>

namespace taskscape::test {

class TestStatistics : public QObject {
    Q_OBJECT

    static Matrix seededDistances(Index count, unsigned seed)
    {
        std::mt19937 random(seed);
        const Matrix points = Matrix::NullaryExpr(count, 3, [&] { return static_cast<double>(random() % 10000); });
        return Matrix::NullaryExpr(count, count,
                                   [&](Index a, Index b) { return (points.row(a) - points.row(b)).norm(); });
    }

    /// The least cost among the orders that are allowed, by trying all.
    static double minCost(const Matrix& costs, const std::function<bool(const Indices&)>& isAllowed)
    {
        double least = HUGE_VAL;
        Indices order = firstIndices(costs.rows());
        do {
            least = isAllowed(order) ? std::min(least, pathCost(costs, order)) : least;
        } while (std::ranges::next_permutation(order).found);
        return least;
    }

    [[nodiscard]] NamedMatrix table(const std::string& text) const
    {
        return readMatrix(saveFile(m_directory / "matrix.csv", text));
    }

    Scratch m_directory;

private slots:
    /// The ratings of Shrout and Fleiss (1979), whose ICC(3, 4) is 0.91 with F(5, 15) = 11.03.
    void testReliabilityIsTheIntraclassCorrelation()
    {
        const Reliability reliability = computeReliability(
            Matrix{{9, 2, 5, 8}, {6, 1, 3, 2}, {8, 4, 6, 8}, {7, 1, 2, 6}, {10, 5, 6, 9}, {6, 2, 4, 7}});
        QCOMPARE_LT(std::abs(reliability.value - 0.909316), 1e-6);
        QCOMPARE_LT(std::abs(reliability.p - 1.34567e-4), 1e-9);
        QVERIFY(std::isnan(computeReliability(Matrix{{1}, {2}, {3}}).value));
        QVERIFY(!computeReliability(Matrix{{1, 1}, {2, 2}}).isSufficient());
        QVERIFY(computeReliability(Matrix{{1, 1}, {2, 2}, {4, 4}}).isSufficient());
    }

    void testReliabilityPredictsAgreementBetweenRuns()
    {
        Random random(5);
        const Matrix signal = random.normalMatrix(20'000, 1).replicate(1, 3);
        const Matrix first = signal + 1.5 * random.normalMatrix(signal.rows(), 3);
        const Matrix second = signal + 1.5 * random.normalMatrix(signal.rows(), 3);
        // About four standard errors.
        QCOMPARE_LT(std::abs(computeReliability(first).value -
                             fitLine(first.rowwise().mean(), second.rowwise().mean()).value().pearson),
                    0.025);
    }

    void testReliabilityWithinTargetsIgnoresTheTargetsOffsets()
    {
        constexpr Index taskCount = 6;
        Random random(6);
        int falseAlarmCount = 0;
        for (int trial = 0; trial < 200; ++trial) {
            TaskMatrix matrix{Method::Forward, Matrix::Zero(taskCount, taskCount),
                              MatrixOf<std::uint8_t>::Constant(taskCount, taskCount, std::to_underlying(Cell::Done))};
            for (Index cell = 0; cell < taskCount * taskCount; ++cell)
                matrix.traces[{cell / taskCount, cell % taskCount}] = std::make_shared<const Traces>(Traces{
                    {"repeats", random.normalMatrix(3, 1).array() + 10 * static_cast<double>(cell % taskCount)}});
            QCOMPARE_GT(computeReliability(matrix).value, 0.99);
            falseAlarmCount += computeReliabilityWithinTargets(matrix).isSufficient() ? 1 : 0;
        }
        QCOMPARE_LE(falseAlarmCount, 15);
    }

    void testPearsonPHasItsClosedForms()
    {
        // With four points r is uniform, and with three it is the cosine of a uniform angle.
        QCOMPARE(computePearsonP(-0.7, 4), 0.3);
        QCOMPARE(computePearsonP(0.5, 3), 2.0 / 3);
        QCOMPARE(computePearsonP(1, 10), 0.0);
        QCOMPARE(computePearsonP(0, 10), 1.0);
        QVERIFY(std::isnan(computePearsonP(1, 2)));
    }

    void testCrossingIsInterpolatedAtItsFirstOccurrence()
    {
        const Matrix table{{0, 0.1}, {10, 0.5}, {30, 0.9}, {40, 0.2}, {50, 1}};
        QCOMPARE(interpolateCrossing(table, 1, 0.8)[0], 25.0);
        QCOMPARE(interpolateCrossing(table, 1, 0.1)[0], 0.0);
        QCOMPARE(interpolateCrossing(table, 1, 2)[0], 50.0);
    }

    void testMantelPermutesOnlyTheSourcesOfOneTarget()
    {
        const std::vector<std::string> names{"a", "b", "c", "d", "target"};
        const Agreement agreement =
            computeAgreement({"x", names, {"target"}, Matrix{{1}, {2}, {3}, {4}, {0}}},
                             {"y", names, {"target"}, Matrix{{1}, {2}, {3}, {4}, {9}}}, true, 1);
        QCOMPARE(agreement.mantel.permutations, 24);
        QCOMPARE(agreement.mantel.p, 2.0 / 24);
    }

    void testBandIsNoNarrowerThanForIndependentPoints()
    {
        // Omitting any point leaves the slope at 0, so the jackknife's standard error is only 0.55 at every x.
        const std::vector<std::string> names{"a", "b", "c", "d", "e"};
        const Agreement agreement =
            computeAgreement({"x", names, {"target"}, Matrix{{-1}, {0}, {0}, {0}, {1}}},
                             {"y", names, {"target"}, Matrix{{0}, {1}, {-2}, {1}, {0}}}, true, 1);
        QCOMPARE_LT(relativeError(agreement.bandAt(1), 2.776 * std::sqrt(2 * (0.2 + 0.5))), 1e-3);
    }

    void mantelIsExactAndTwoSided()
    {
        const MantelTest test = mantelTest(Matrix{{missing, 1, 2}, {1, missing, 3}, {2, 3, missing}},
                                           Matrix{{missing, 2, 7}, {2, missing, 6}, {7, 6, missing}}, true);
        QCOMPARE_LT(relativeError(test.r, 4 / std::sqrt(28.0)), 1e-12);
        QCOMPARE(test.p, 4.0 / 6);
        for (const Index count : {8, 9}) {
            Matrix distances = seededDistances(count, 1);
            distances.diagonal().fill(missing);
            const MantelTest opposite = mantelTest(distances, -distances, true);
            QCOMPARE(opposite.isExact, count == 8);
            QCOMPARE(opposite.p, count == 8 ? 1.0 / 40320 : 1e-4);
        }
    }

    void ranksHandleTies()
    {
        // Of 10 pairs, 7 agree, 1 disagrees and each side has one tie; the centred ranks give 7.25 over 9.5.
        const Correlations found = computeCorrelations(Vector{{1, 2, 2, 3, 4}}, Vector{{1, 3, 2, 4, 3}});
        QCOMPARE(found.kendall, 6.0 / 9);
        QCOMPARE(found.spearman, 7.25 / 9.5);
    }

    void pathsAreTheBestOfAll()
    {
        for (unsigned seed = 0; seed < 12; ++seed) {
            const Matrix costs = seededDistances(7, seed) * (seed % 2 == 0 ? 1 : -1);
            QCOMPARE(pathCost(costs, cheapestPath(costs)), minCost(costs, [](const Indices&) { return true; }));
            QCOMPARE(pathCost(costs, cheapestPath(costs, 3)),
                     minCost(costs, [](const Indices& order) { return order[0] == 3; }));
        }
        const Matrix line = Matrix::NullaryExpr(
            41, 41, [](Index a, Index b) { return static_cast<double>(std::abs(a * 7 % 41 - b * 7 % 41)); });
        QCOMPARE(pathCost(line, cheapestPath(line)), 40.0);
    }

    void theLeafOrderIsTheBestThatKeepsEveryClusterTogether()
    {
        for (unsigned seed = 0; seed < 8; ++seed) {
            const Matrix distances = seededDistances(7, seed);
            const std::vector<Merge> merges = averageLinkage(distances);
            const auto keepsClusters = [&](const Indices& order) {
                for (Index count = 2; count < 7; ++count) {
                    Indices groups = pick(cutDendrogram(merges, count), order);
                    if (std::ranges::unique(groups).begin() - groups.begin() != count)
                        return false;
                }
                return true;
            };
            const Indices order = optimalLeafOrder(distances, merges);
            QVERIFY(keepsClusters(order));
            QCOMPARE(pathCost(distances, order), minCost(distances, keepsClusters));
        }
    }

    void resultsJoinByNameInEitherLayout()
    {
        const NamedMatrix distances = table(",a,b,c,d\na,0,1,2,4\nb,1,0,3,5\nc,2,3,0,6\nd,4,5,6,0\n");
        for (const char* text :
             {"My results\n\n;C;B;A;e\nC;;0,7;0,8;1\nB;0,7;;0,9;1\nA;0,8;0,9;;1\n",
              "Source,Target,accuracy\na,b,.9\nb,a,.8\nb,a,1\na,c,.8\nc,a,.8\nb,c,.7\nc,b,.7\na,e,1\n"}) {
            const Agreement agreement = computeAgreement(distances, table(text), true, 2);
            QCOMPARE(agreement.pooled.pearson, -1.0);
            QCOMPARE(joined(agreement.onlyInX), "d");
            QCOMPARE(joined(agreement.onlyInY), "e");
            QCOMPARE(agreement.targets.at(0).regret, 0.0);
        }
        VERIFY_REFUSED(computeAgreement(distances, table(",x,y\nx,0,1\ny,1,0\n"), true, 2), "a, b, c, d");
    }

    void regretIsWhatTheNearestSourceLoses()
    {
        const Agreement agreement = computeAgreement(table(",t,u,v,w\na,1,1,1,1\nb,2,3,4,5\nc,3,2,7,9\n"),
                                                     table(",t,u,v,w\na,5,1,1,2\nb,7,1,3,1\nc,8,1,2,4\n"), true, 2);
        QCOMPARE(agreement.targets.at(0).regret, 3.0);
        QCOMPARE(agreement.targets.at(0).topRegret, 1.0);
        QVERIFY(!agreement.sameTasks && std::isfinite(agreement.blockMeanP));
    }
};

TASKSCAPE_SUITE(TestStatistics)

} // namespace taskscape::test

#include "tst_statistics.moc"
