#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/transport/sinkhorn.h"
#include "tests/support/json.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "tests/support/transport_problems.h"

namespace taskscape::test {

/// Partial mass, cost matrices and warm starts.
class TestExactVariants : public QObject {
    Q_OBJECT

    static TransportOptions makeWarmStart(Vector source, Vector target)
    {
        return {.initialDuals = std::make_shared<const TransportDuals>(std::move(source), std::move(target))};
    }

    /// The same weights and mass, with the costs as a matrix.
    static TransportProblem toMatrixProblem(const TransportProblem& problem)
    {
        TransportProblem result = TransportProblem::fromCostMatrix(computeDenseCosts(problem));
        result.source.weights = problem.source.weights;
        result.target.weights = problem.target.weights;
        result.source.totalCapacity = problem.source.totalCapacity;
        result.target.totalCapacity = problem.target.totalCapacity;
        result.mass = problem.mass;
        return result;
    }

    static TransportProblem makeRandomPartialProblem(std::uint64_t seed)
    {
        TransportProblem problem = makeRandomProblem(seed);
        Random random(seed);
        problem.mass = std::array{1.0, 0.5, 0.999, 0.05 + 0.9 * random.uniform()}.at(seed % 4);
        problem.source.totalCapacity = std::array{1.0, 3.0, 1 + random.uniform()}.at(random.below(3));
        problem.target.totalCapacity = std::array{1.0, 2.0, problem.mass}.at(random.below(3));
        return problem;
    }

private slots:
    void testPartialMassUsesLowestCostPairs()
    {
        TransportProblem problem = makeProblem({column({0, 10, 20, 30})}, {column({1, 12, 23, 34})});
        for (const auto& [mass, expected] : {std::pair{0.25, 0.25}, {0.375, 0.75}, {0.75, 3.5}, {1.0, 7.5}}) {
            problem.mass = mass;
            QCOMPARE(solveExact(problem).cost, expected);
        }
        problem.mass = 1e-30;
        QCOMPARE_LT(relativeError(solveExact(problem).cost, 1e-30), 1e-12);
    }

    void testCapacitiesSelectWholeRows()
    {
        // Selecting 7 of 100 sources for one target takes the 7 nearest.
        TransportProblem problem = makeProblem({Matrix(Vector::LinSpaced(100, 99, 0))}, {column({0})});
        problem.source.totalCapacity = 100.0 / 7;
        const TransportSolution solution = solveExact(problem);
        QCOMPARE(solution.cost, 91.0 / 7);
        QCOMPARE(std::ssize(solution.plan), 7);
        QCOMPARE(solution.plan.front().source, 93);
    }

    void testZeroCostsMoveOnlyRequestedMass()
    {
        const Matrix points = Random(1).normalMatrix(50, 2);
        TransportProblem problem = makeProblem({points}, {points});
        problem.mass = 0.3;
        const TransportSolution solution = solveExact(problem);
        QCOMPARE(solution.cost, 0.0);
        QCOMPARE_LT(computeCertificateError(problem, solution), 1e-9);
    }

    void testRandomProblemsAreCertified()
    {
        for (std::uint64_t seed = 0; seed < 200; ++seed) {
            const TransportProblem points = makeRandomPartialProblem(seed);
            for (const TransportProblem& problem : {points, toMatrixProblem(points)}) {
                const TransportOptions options = seed % 3 == 0 ? TransportOptions{4096} : TransportOptions();
                const double error = computeCertificateError(problem, solveExact(problem, options));
                QVERIFY2(error < 1e-9, qPrintable(QString("seed %1: %2").arg(seed).arg(error)));
            }
        }
    }

    void testCostsMatchPot()
    {
        for (const Json& stored : Json::parse(readContents(TASKSCAPE_TESTS_DIR "/oracle/stored_transport.json"))) {
            const Index rowCount = stored.at("shape")[0];
            const Index columnCount = stored.at("shape")[1];
            TransportProblem problem =
                stored.at("matrix").get<bool>()
                    ? TransportProblem::fromCostMatrix(blobBytes({rowCount, columnCount, 3, 1}).cast<double>() / 255)
                    : makeProblem({blobBytes({rowCount, 6, 3, 1}), 1.0 / 255},
                                  {blobBytes({columnCount, 6, 4, 2}), 1.0 / 255});
            for (Points* points : {&problem.source, &problem.target}) {
                for (Index point = 0; stored.at("weighted").get<bool>() && point < points->size(); ++point)
                    points->weights.push_back(static_cast<double>(1 + point % 5));
            }
            problem.mass = stored.at("mass");
            QVERIFY2(relativeError(solveExact(problem).cost, stored.at("cost").get<double>()) < 1e-9,
                     stored.dump().c_str());
        }
    }

    void testNegativeCostsAreCertified()
    {
        QCOMPARE(solveExact(TransportProblem::fromCostMatrix(Matrix{{-1, -5}, {-3, 2}})).cost, -4.0);
        TransportProblem problem = TransportProblem::fromCostMatrix(Random(1).normalMatrix(300, 410));
        for (const double mass : {1.0, 0.6}) {
            problem.mass = mass;
            QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
        }
    }

    void testHugeCostsOfUnusedArcsDoNotChangeOptimum()
    {
        const auto solveWithPenalty = [](double penalty) {
            Matrix costs = Random(1).normalMatrix(60, 60).cwiseAbs();
            costs.topRightCorner(30, 30).setConstant(penalty);
            return solveExact(TransportProblem::fromCostMatrix(costs)).cost;
        };
        for (const double penalty : {1e12, 1e20, 1e30, 1e300})
            QCOMPARE_LT(relativeError(solveWithPenalty(penalty), solveWithPenalty(1e3)), 1e-9);
    }

    void testInitialDualsNeverChangeOptimalCost()
    {
        for (std::uint64_t seed = 0; seed < 60; ++seed) {
            const TransportProblem problem = seed % 2 == 0 ? makeRandomProblem(seed) : makeRandomPartialProblem(seed);
            const TransportSolution cold = solveExact(problem);
            Random random(seed);
            for (const double noise : {0.0, 0.01 * cold.cost, 100 * cold.cost, 1e300}) {
                const TransportSolution warm = solveExact(
                    problem, makeWarmStart(cold.sourceDuals + noise * random.normalMatrix(problem.source.size(), 1),
                                           cold.targetDuals + noise * random.normalMatrix(problem.target.size(), 1)));
                const double error =
                    std::max(relativeError(warm.cost, cold.cost), computeCertificateError(problem, warm));
                QVERIFY2(error < 1e-9, qPrintable(QString("seed %1, noise %2: %3").arg(seed).arg(noise).arg(error)));
            }
        }
    }

    void testOptimalInitialDualsSaveScans()
    {
        const TransportProblem problem = makeProblem({blobBytes({1500, 8, 5, 1})}, {blobBytes({1900, 8, 7, 2})});
        const TransportSolution cold = solveExact(problem);
        QCOMPARE_LT(solveExact(problem, makeWarmStart(cold.sourceDuals, cold.targetDuals)).rowScans, cold.rowScans);
    }

    void testPartialPlanIsIndependentOfThreadCount()
    {
        TransportProblem problem = makeProblem({blobBytes({1200, 3, 5, 1})}, {blobBytes({900, 3, 7, 2})});
        problem.mass = 0.6;
        const auto hashPlan = [&](int threads) {
            const ThreadBudget budget(threads);
            return computeHash(solveExact(problem, {1 << 20}).plan);
        };
        QVERIFY(hashPlan(1) == hashPlan(3));
    }

    void testInvalidInputsAreRejected()
    {
        TransportProblem problem = makeProblem({column({0, 1})}, {column({1})});
        VERIFY_REFUSED(solveExact(problem, makeWarmStart(Vector::Zero(1), Vector::Zero(1))), "1 and 1 initial duals");
        VERIFY_REFUSED(solveExact(problem, makeWarmStart(Vector::Zero(2), Vector::Constant(1, missing))), "not finite");
        for (const double mass : {0.0, -1.0, 1.5, missing}) {
            problem.mass = mass;
            VERIFY_REFUSED(solveExact(problem), "mass must be in (0, 1]");
        }
        problem.mass = 0.5;
        VERIFY_REFUSED(solveSinkhorn(problem, {}), "Only the exact solver");
        problem.source.totalCapacity = HUGE_VAL;
        VERIFY_REFUSED(solveExact(problem), "totalCapacity");
        VERIFY_REFUSED(solveExact(TransportProblem::fromCostMatrix(column({1, missing}))), "not finite");
        VERIFY_REFUSED(solveExact(TransportProblem::fromCostMatrix(Matrix(0, 2))), "at least one point");
    }
};

TASKSCAPE_SUITE(TestExactVariants)

} // namespace taskscape::test

#include "tst_exact_variants.moc"
