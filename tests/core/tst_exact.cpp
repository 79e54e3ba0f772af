#include "core/base/parallel.h"
#include "core/base/random.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "tests/support/transport_problems.h"

namespace taskscape::test {

class TestExact : public QObject {
    Q_OBJECT

private slots:
    void testUnequalSizesSplitMass()
    {
        QCOMPARE(solveExact(makeProblem({column({0, 2})}, {column({0, 1, 2})})).cost, 1.0 / 3);
    }

    void testOneDimensionalCostMatchesSorting()
    {
        Matrix x = Random(1).normalMatrix(1500, 1);
        Matrix y = Random(2).normalMatrix(1500, 1) * 2;
        const double cost = solveExact(makeProblem({x}, {y})).cost;
        std::sort(x.data(), x.data() + x.size());
        std::sort(y.data(), y.data() + y.size());
        QCOMPARE_LT(relativeError(cost, (x - y).squaredNorm() / 1500), 1e-9);
    }

    void testRoundingLosesNoMass()
    {
        for (Index rows = 1; rows <= 7; ++rows) {
            for (const Index columns : {250, 499, 997})
                QCOMPARE(
                    solveExact(makeProblem({Matrix(Matrix::Zero(rows, 1))}, {Matrix(Matrix::Ones(columns, 1))})).cost,
                    1.0);
        }
    }

    void testOutlierDoesNotChangeOptimum()
    {
        QCOMPARE_LT(
            relativeError(solveExact(makeProblem({column({0, 1, 1e8})}, {column({1.1, 0.1, 1e8})})).cost, 0.02 / 3),
            1e-9);
    }

    void testRandomProblemsAreCertified()
    {
        for (std::uint64_t seed = 0; seed < 300; ++seed) {
            const TransportProblem problem = makeRandomProblem(seed);
            const TransportSolution solution =
                solveExact(problem, seed % 2 == 0 ? TransportOptions() : TransportOptions{4096});
            QVERIFY2(computeCertificateError(problem, solution) < 1e-9,
                     qPrintable(QString("seed %1: %2").arg(seed).arg(computeCertificateError(problem, solution))));
            QCOMPARE_LT(std::ssize(solution.plan), problem.source.size() + problem.target.size());
        }
    }

    void testStoredAndRecomputedCostsAreCertified()
    {
        const TransportProblem problem = makeProblem({blobBytes({3001, 24, 5, 1})}, {blobBytes({2203, 24, 7, 2})});
        QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
        QCOMPARE_LT(computeCertificateError(problem, solveExact(problem, {1 << 20})), 1e-9);
    }

    void testDistantClustersAreCertified()
    {
        const auto clustered = [](std::uint64_t seed) {
            Matrix points = Random(seed).normalMatrix(600, 8);
            points.topRows(290 + static_cast<Index>(seed) * 9).array() += 1e4;
            return Features{points};
        };
        const TransportProblem problem = makeProblem(clustered(1), clustered(2));
        QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
    }

    void testSharedColumnOfHugeScaleDoesNotChangeOptimum()
    {
        const auto solveWithScale = [](double scale) {
            const auto makeFeatures = [&](std::uint64_t seed) {
                Matrix points = Random(seed).normalMatrix(120, 4);
                points.col(0) = Vector::LinSpaced(120, 0, 2.99).array().floor() * scale;
                return Features{points};
            };
            return solveExact(makeProblem(makeFeatures(1), makeFeatures(2))).cost;
        };
        for (const double scale : {1e7, 1e10, 1e15, 1e60})
            QCOMPARE_LT(relativeError(solveWithScale(scale), solveWithScale(100)), 1e-9);
    }

    void testMixedStorageTypesAreCertified()
    {
        const TransportProblem problem =
            makeProblem({blobBytes({50, 4, 2, 1}), 1.0 / 255}, {Random(1).normalMatrix(37, 4)});
        QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
    }

    void testPlanIsIndependentOfThreadCount()
    {
        const TransportProblem problem = makeProblem({blobBytes({2000, 3, 5, 1})}, {blobBytes({1500, 3, 7, 2})});
        const auto hashPlan = [&](int threads) {
            const ThreadBudget budget(threads);
            return computeHash(solveExact(problem).plan);
        };
        QVERIFY(hashPlan(1) == hashPlan(2));
        QVERIFY(hashPlan(1) == hashPlan(5));
    }

    void testInvalidInputsAreRejected()
    {
        VERIFY_REFUSED(solveExact(makeProblem({column({0, missing})}, {column({1})})), "not finite");
        VERIFY_REFUSED(solveExact(makeProblem({column({1e200})}, {column({-1e200})})), "not finite");
        VERIFY_REFUSED(solveExact(makeProblem({column({0})}, {Matrix(Matrix::Zero(1, 2))})), "one width");
        TransportProblem weighted = makeProblem({column({0, 1})}, {column({1})});
        weighted.source.weights = {1, -1};
        VERIFY_REFUSED(solveExact(weighted), "positive");
    }

    void testStopRequestCancels()
    {
        std::stop_source stop;
        const Progress progress(stop.get_token(), [&](double, const std::string&) { stop.request_stop(); });
        QVERIFY_THROWS_EXCEPTION(
            Cancelled, std::ignore = solveExact(makeProblem({blobBytes({900, 9, 5, 1})}, {blobBytes({800, 9, 7, 2})}),
                                                {}, progress));
    }
};

TASKSCAPE_SUITE(TestExact)

} // namespace taskscape::test

#include "tst_exact.moc"
