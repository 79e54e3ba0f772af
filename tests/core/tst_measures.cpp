#include "core/base/random.h"
#include "core/distance/otdd.h"
#include "core/distance/sliced.h"
#include "core/transport/exact.h"
#include "core/transport/sinkhorn.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestMeasures : public QObject {
    Q_OBJECT

    static NamedDataset normal(std::uint64_t seed, Index rows, double mean, Index width = 1)
    {
        return makeDataset(std::to_string(seed), {Matrix(Random(seed).normalMatrix(rows, width).array() + mean)},
                           Indices(rows, 0));
    }

    static double measure(Method method, const std::vector<NamedDataset>& pair, Settings settings = {})
    {
        settings.emplace_back("method", getMethodInfo(method).key);
        return valuesFor(analyse(pair, settings), method)(0, 1);
    }

private slots:
    void sinkhornDoesNotUnderflow()
    {
        const TransportProblem problem{Points::all(share({column({0, 255})})), Points::all(share({column({10, 245})}))};
        const SinkhornSolution solution = solveSinkhorn(problem, {0.01});
        QVERIFY(solution.converged);
        QCOMPARE_LT(relativeError(solution.cost, 100 + 0.01 * std::numbers::ln2), 1e-4);
    }

    void sinkhornOfAShiftIsItsSquareAtAnyEpsilon()
    {
        const Matrix rows = Random(1).normalMatrix(200, 3);
        const std::vector pair{makeDataset("a", {rows}, Indices(200, 0)),
                               makeDataset("b", {Matrix(rows.array() + 1)}, Indices(200, 0))};
        for (const char* epsilon : {"0.01", "1"})
            QCOMPARE_LT(relativeError(measure(Method::Sinkhorn, pair, {{"epsilon", epsilon}}), 3 + 3), 1e-4);
    }

    void sinkhornIsTheSameWithItsWeightsKept()
    {
        const TransportProblem problem{Points::all(share({Random(1).normalMatrix(300, 4)})),
                                       Points::all(share({Matrix(Random(2).normalMatrix(210, 4).array().exp())}))};
        TransportOptions cramped;
        cramped.budgetBytes = 400'000;
        for (const double epsilon : {0.05, 0.5, 5.0}) {
            const SinkhornSolution kept = solveSinkhorn(problem, {epsilon});
            const SinkhornSolution remade = solveSinkhorn(problem, {epsilon}, cramped);
            QVERIFY(kept.converged && remade.converged);
            QCOMPARE_LT(relativeError(kept.cost, remade.cost), 1e-5);
        }
    }

    // The rows are far apart on the scale of epsilon, so each plan is the identity, and the divergence is the mean
    // squared displacement. The measure clamps it at 0, so its sign is checked on the solver's own costs.
    void testSinkhornOfNearCopiesIsTheirSquaredDisplacement()
    {
        const Matrix rows = Random(1).normalMatrix(40, 100);
        const auto computeCost = [](const Matrix& source, const Matrix& target) {
            return solveSinkhorn({Points::all(share({source})), Points::all(share({target}))},
                                 {.epsilon = 4, .symmetric = &source == &target})
                .cost;
        };
        for (const double scale : {1e-2, 1e-4}) {
            const Matrix copy = rows + scale * Random(2).normalMatrix(40, 100);
            const double expected = (copy - rows).squaredNorm() / 40;
            const double unclamped = computeCost(rows, copy) - (computeCost(rows, rows) + computeCost(copy, copy)) / 2;
            const double reported =
                measure(Method::Sinkhorn,
                        {makeDataset("a", {rows}, blobLabels({40})), makeDataset("b", {copy}, blobLabels({40}))},
                        {{"label-weight", "0"}});
            // The costs are near 200 and in float. This is 1% of the larger displacement, so it determines its sign.
            constexpr double tolerance = 1e-4;
            QCOMPARE_LT(std::abs(unclamped - expected), tolerance);
            QCOMPARE_LT(std::abs(reported - expected), tolerance);
            QCOMPARE_GE(reported, 0.0);
        }
    }

    void aCellThatDidNotConvergeIsMarkedAndNotRanked()
    {
        const ResultPtr result =
            analyse(blobDatasets(3, 300), {{"method", "sinkhorn"}, {"iterations", "2"}, {"epsilon", "0.001"}});
        QCOMPARE(result->leading().cell(0, 1), Cell::NotConverged);
        QCOMPARE_GT(result->leading().details.at("marginal_error")(0, 1), result->options.tolerance);
        QVERIFY(ranking(result->leading(), 0).empty());
        VERIFY_CONTAINS(QString::fromStdString(formatDiagnostics(result->diagnostics).at(0)),
                        "3 pairs, which did not converge");
    }

    void gromovSeesThroughRotationScaleAndWidth()
    {
        const Matrix rows =
            Random(1).normalMatrix(150, 3).array().exp().matrix() * Eigen::Vector3d(1, 2, 4).asDiagonal();
        Matrix moved = Matrix::Ones(150, 5);
        moved.leftCols(3) = 7 * rows * Matrix{{0.6, 0.8, 0}, {-0.8, 0.6, 0}, {0, 0, -1}};
        const NamedDataset original = makeDataset("a", {rows}, blobLabels({150}));
        QCOMPARE_LT(measure(Method::Gromov, {original, makeDataset("b", {moved}, blobLabels({150}))}), 1e-6);
        QCOMPARE_GT(measure(Method::Gromov, {original, normal(2, 100, 0, 8)}), 0.1);
    }

    void slicedWassersteinOfAShiftIsItsSquareOverTheWidth()
    {
        const Matrix rows = Random(1).normalMatrix(100, 4);
        const Tasks tasks = buildTasks({makeDataset("a", {rows}, Indices(100, 0)),
                                        makeDataset("b", {Matrix(rows.array() + 3)}, Indices(100, 0))},
                                       {})
                                .tasks;
        // The mean of 10,000 slices has a standard error of 1%.
        QCOMPARE_LT(relativeError(squaredSlicedOtdd(tasks, {{0, 1}}, {10000, 0}, 0).at(0), 4 * 9 / 4.0), 0.04);
    }

    void slicedWassersteinIsExactOnALine()
    {
        Random random(3);
        for (int trial = 0; trial < 30; ++trial) {
            const auto getLineNumber = [&](const char* name, bool isWeighted) {
                const Index rows = 1 + random.below(12);
                TaskInfo info{name, {}, {}, rows, firstIndices(rows), {"all"}, {rows}, {}};
                std::vector<double> weights(isWeighted ? rows : 0);
                std::ranges::generate(weights, [&] { return 0.1 + random.uniform(); });
                return std::make_shared<const Task>(info, share({random.normalMatrix(rows, 1)}), weights);
            };
            const Tasks tasks{getLineNumber("a", trial % 3 == 1), getLineNumber("b", trial % 6 == 1)};
            QCOMPARE_LT(relativeError(squaredSlicedOtdd(tasks, {{0, 1}}, {3, 0}, 0).at(0),
                                      solveExact(featureProblem(*tasks[0], *tasks[1])).cost),
                        1e-5);
        }
    }

    void slicedOtddSeesLabelsWhereWassersteinCannot()
    {
        const Blobs blobs{300, 8, 3, 1};
        const std::vector pair{blobDataset("a", blobs),
                               makeDataset("shuffled", {blobBytes(blobs), 1.0 / 255},
                                           pick(blobLabels(blobs), Random(1).permutation(300)))};
        QCOMPARE(measure(Method::Wasserstein, pair), 0.0);
        QCOMPARE_GT(measure(Method::Sliced, pair, {{"projections", "500"}}), 1e-5);
    }

    void mmdHasItsClosedForm()
    {
        // The pooled mean squared distance is 2, so the kernel between the points is exp(-4 / 4).
        QCOMPARE_LT(relativeError(measure(Method::Mmd,
                                          {makeDataset("a", {column({0})}, {0}), makeDataset("b", {column({2})}, {0})}),
                                  2 - 2 / std::numbers::e),
                    1e-5);
    }

    void proxyADistanceFollowsTheBayesError()
    {
        // 2,000 held-out rows a side give a standard error of 0.03.
        QCOMPARE_LT(measure(Method::ProxyA, {normal(1, 10000, 0), normal(2, 10000, 0)}), 0.1);
        QCOMPARE_LT(std::abs(measure(Method::ProxyA, {normal(1, 10000, 0), normal(2, 10000, 2)}) - 1.3654), 0.1);
        QCOMPARE(measure(Method::ProxyA, {normal(1, 500, 0), normal(2, 50, 30)}), 2.0);
    }
};

TASKSCAPE_SUITE(TestMeasures)

} // namespace taskscape::test

#include "tst_measures.moc"
