#include "core/backend/backend.h"
#include "core/base/parallel.h"
#include "core/transport/monotone_plan.h"
#include "core/transport/multiscale.h"
#include "core/transport/tree_search.h"
#include "tests/support/point_clouds.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "tests/support/transport_problems.h"

namespace taskscape::test {

/// The paths that depend on the points' geometry: sorting, the tree and shortest paths.
class TestExactGeometry : public QObject {
    Q_OBJECT

    static Hash hashPlan(const TransportProblem& problem, const TransportOptions& options, int threadCount)
    {
        const ThreadBudget budget(threadCount);
        return computeHash(solveExact(problem, options).plan);
    }

private slots:
    void testMultiscaleIsCertified_data()
    {
        QTest::addColumn<QString>("distribution");
        QTest::addColumn<int>("featureCount");
        for (const char* distribution : {"gaussian", "rotated", "uniform", "cauchy", "tight", "far"})
            QTest::addRow("%s, 2", distribution) << QString(distribution) << 2;
        for (const char* distribution : {"skewed", "lognormal", "cauchy", "sentinel", "tight", "far"})
            QTest::addRow("%s, 10", distribution) << QString(distribution) << 10;
    }

    void testMultiscaleIsCertified()
    {
        QFETCH(QString, distribution);
        QFETCH(int, featureCount);
        const std::string name = distribution.toStdString();
        for (const auto& [targetCount, classCount] : {std::pair{900, 1}, {811, 3}, {900, 40}}) {
            TransportProblem problem = makeCloudProblem({name, 900, targetCount, featureCount, classCount, 5});
            for (Index point = 0; classCount == 3 && point < targetCount; ++point)
                problem.target.weights.push_back(static_cast<double>(1 + point % 7));
            QVERIFY(prefersMultiscale(problem));
            QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
        }
    }

    void testBalancedDistantClustersHaveResolvedDuals()
    {
        for (std::uint64_t seed = 0; seed < 8; ++seed) {
            const auto makeFeatures = [&](std::uint64_t side) {
                Matrix points = Random(2 * seed + side).normalMatrix(800, 1 + 3 * (1 + static_cast<Index>(seed) % 3));
                points.col(0).head(1 + static_cast<Index>(seed)).setConstant(99999);
                return Features{points};
            };
            const TransportProblem problem = makeProblem(makeFeatures(0), makeFeatures(1));
            QVERIFY(prefersMultiscale(problem));
            QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
        }
    }

    void testDistantClustersHaveResolvedDualsOnCostMatrix()
    {
        for (const double distance : {1e3, 1e5, 1e7, 1e9, 1e11}) {
            for (const double mass : {1.0, 0.9}) {
                const auto makeFeatures = [&](std::uint64_t side) {
                    Matrix points = Random(side).normalMatrix(240, 70);
                    for (Index row = 0; row < points.rows(); ++row)
                        points(row, row % 4) += distance;
                    return Features{points};
                };
                TransportProblem problem = makeProblem(makeFeatures(0), makeFeatures(1));
                problem.mass = mass;
                QVERIFY(!prefersMultiscale(problem));
                QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
            }
        }
    }

    void testRareByteFeaturesStayWithinErrorBounds()
    {
        // Each side has its own rare features, and some are rare on both.
        const auto makeFeatures = [](Index rowCount, Index firstRare) {
            MatrixOf<std::uint8_t> bytes = blobBytes({rowCount, 100, 3, static_cast<std::uint64_t>(rowCount)});
            Random random(rowCount);
            for (std::uint8_t& value : bytes.middleCols(firstRare, 40).reshaped())
                value = random.uniform() < 0.005 ? 255 : 0;
            return Features{bytes};
        };
        const TransportProblem problem = makeProblem(makeFeatures(1100, 0), makeFeatures(1000, 30));
        const auto costs = getCpuBackend().makeCostMatrix(problem.checked(), {1 << 24, RowReuse::None}, {});
        const CostScale& scale = costs->getScale();
        const Matrix exact = computeDenseCosts(problem) / scale.unit;
        const Matrix errors = (costs->computeRows(firstIndices(exact.rows()), {}).cast<double>() - exact).cwiseAbs();
        QCOMPARE_LE(((errors.colwise() - scale.rowErrors).rowwise() - scale.columnErrors.transpose()).maxCoeff(), 0.0);
        QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
    }

    void testWellConditionedProblemsUseCostMatrix()
    {
        QVERIFY(!prefersMultiscale(makeCloudProblem({"gaussian", 900, 900, 10})));
        QVERIFY(!prefersMultiscale(makeCloudProblem({"rotated", 900, 900, 64, 10})));
    }

    void testTreeSearchMatchesDenseCosts()
    {
        for (const auto& [seed, distribution] : std::views::enumerate(distributionNames)) {
            TransportProblem problem = makeCloudProblem({distribution, 40, 1500, 1 + seed, 1 + 70 * (seed % 2), 1});
            const Matrix targets = problem.target.features->values();
            const PointTree tree = buildPointTree(targets, problem.target.groups);
            problem.target =
                Points::all(share({Matrix(targets(tree.order, Eigen::all))}), pick(problem.target.groups, tree.order));
            Matrix costs = computeDenseCosts(problem);
            const TreeSearch search(problem, tree, costs.maxCoeff());
            costs /= search.getScale().unit;
            BasicTopKTable<double> table{search.getTopKCapacity(), {}, Indices(40), std::vector<double>(40)};
            table.arcs.reserve(40 * table.capacity);
            // The second prices are higher, so the bounds are kept. The third are lower, which requires a new fit.
            std::vector<double> prices(1500);
            for (const double factor : {0.1, 0.5, -0.7}) {
                RowVector::Map(prices.data(), 1500) = factor * costs.row(0);
                search.selectTopK(firstIndices(40), prices, table, {});
                for (Index row = 0; row < 40; ++row) {
                    RowVector values = costs.row(row) + factor * costs.row(0);
                    const RowVector errors = 1e-13 * (costs.row(row) + costs.row(0));
                    QVERIFY(2 * table.sizes[row] > table.capacity && table.sizes[row] <= table.capacity);
                    for (const auto& arc : std::span(table.arcs.data() + row * table.capacity, table.sizes[row])) {
                        QCOMPARE_LE(std::abs(arc.cost - costs(row, arc.column)), errors[arc.column]);
                        QCOMPARE_LE(arc.cost + prices[arc.column], table.lowerBounds[row]);
                        values[arc.column] = HUGE_VAL;
                    }
                    QCOMPARE_GE((values + errors).minCoeff(), table.lowerBounds[row]);
                }
            }
        }
    }

    void testSortedPlansAreCertified()
    {
        for (const auto& [seed, distribution] : std::views::enumerate(distributionNames)) {
            for (const Index targetCount : {1, 150, 211, 300}) {
                const TransportProblem problem =
                    makeCloudProblem({distribution, 300, targetCount, 1, 1, static_cast<std::uint64_t>(seed)});
                QVERIFY(hasMonotonePlan(problem));
                QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
            }
        }
    }

    void testSortedPlanKeepsSharedOutlierOutOfDuals()
    {
        const TransportProblem problem = makeProblem({column({0, 1, 1e8})}, {column({1.1, 0.1, 1e8 + 0.5})});
        QCOMPARE_LT(computeCertificateError(problem, solveExact(problem)), 1e-9);
    }

    void testShortestPathsLeaveOnePivotForEachRow()
    {
        for (const CloudOptions& options :
             {CloudOptions{"uniform", 4200, 4200, 20, 1}, {"gaussian", 4000, 4000, 12, 5}}) {
            const TransportProblem problem = makeCloudProblem(options);
            const TransportSolution solution = solveExact(problem);
            QCOMPARE_LT(computeCertificateError(problem, solution), 1e-9);
            QCOMPARE_EQ(solution.pivots, options.sourceCount);
        }
    }

    void testPlanIsIndependentOfThreadCount()
    {
        for (const CloudOptions& options :
             {CloudOptions{"cauchy", 1100, 900, 6, 3}, {"gaussian", 1500, 1500, 2}, {"grid", 4000, 4000, 10, 4}}) {
            const TransportProblem problem = makeCloudProblem(options);
            QVERIFY(hashPlan(problem, {}, 1) == hashPlan(problem, {}, 3));
        }
    }
};

TASKSCAPE_SUITE(TestExactGeometry)

} // namespace taskscape::test

#include "tst_exact_geometry.moc"
