#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/embedding/neighbour_graph.h"
#include "core/embedding/sample_embedding.h"
#include "core/embedding/umap.h"
#include "core/figure/view.h"
#include "core/kernels/layout_forces.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestEmbedding : public QObject {
    Q_OBJECT

    /// Row r is in cluster r % `clusterCount`. The clusters are far apart, and each spreads in four dimensions.
    static Features makeClusters(Index rowCount, Index width, Index clusterCount)
    {
        Random random(1);
        const Matrix centres = 12 * random.normalMatrix(clusterCount, width);
        const Matrix directions = random.normalMatrix(4, width);
        Matrix rows = random.normalMatrix(rowCount, 4) * directions;
        for (Index row = 0; row < rowCount; ++row)
            rows.row(row) += centres.row(row % clusterCount);
        return {rows};
    }

    /// The rows other than `row`, from the nearest.
    static Indices rankByDistance(const Matrix& rows, Index row)
    {
        const Vector distances = (rows.rowwise() - rows.row(row)).rowwise().squaredNorm();
        Indices order = indicesBesides(rows.rows(), indicesFrom(row, 1));
        std::ranges::stable_sort(order, {}, [&](auto other) { return distances[other]; });
        return order;
    }

private slots:
    void testForcesMatchClosedForm()
    {
        const ForceParameters parameters{1.577F, 0.895F, 0.5F};
        for (const float distance : {0.01F, 0.3F, 1.0F, 7.0F, 300.0F}) {
            const std::array<float, forcePadding> origin{};
            std::array<float, forcePadding> attracted{distance};
            std::array<float, forcePadding> repelled{distance};
            std::array<float, forcePadding> y{};
            attractPoints(attracted.data(), y.data(), origin.data(), origin.data(), 1, parameters);
            repelPoints(repelled.data(), y.data(), origin.data(), origin.data(), 1, parameters);
            const double power = parameters.a * std::pow(distance, 2.0 * parameters.b);
            const double attraction = 2 * parameters.b * power / (distance * (1 + power));
            const double repulsion = 2 * parameters.b * distance / ((1e-3 + distance * distance) * (1 + power));
            const double roundingError = 1e-7 * distance;
            QCOMPARE_LT(std::abs(distance - attracted[0] - attraction / 2), 0.01 * attraction + roundingError);
            QCOMPARE_LT(std::abs(repelled[0] - distance - std::min(repulsion, 4.0) / 2),
                        0.01 * repulsion + roundingError);
            // The padding holds coincident points, which stay where they are.
            QCOMPARE(attracted[1], 0.0F);
            QCOMPARE(repelled[1], 0.0F);
        }
    }

    void testNeighbourRecall_data()
    {
        QTest::addColumn<int>("rowCount");
        QTest::addColumn<int>("width");
        QTest::addColumn<double>("minRecall");
        QTest::newRow("exhaustive") << 500 << 20 << 1.0;
        QTest::newRow("inverted file on principal components") << 5000 << 80 << 0.98;
    }

    void testNeighbourRecall()
    {
        QFETCH(int, rowCount);
        QFETCH(int, width);
        QFETCH(double, minRecall);
        const Features features = makeClusters(rowCount, width, 3);
        const NeighbourGraph graph = findNeighbourGraph(features, reduceRows(features), 10);
        const Matrix values = features.values();
        Index hitCount = 0;
        for (const auto row : spreadIndices(rowCount, 50)) {
            const Indices expected = rankByDistance(values, row);
            for (const auto other : graph.indices.row(row))
                hitCount += std::ranges::count(expected | std::views::take(10), other);
            QVERIFY(std::ranges::is_sorted(graph.distances.row(row)));
        }
        QCOMPARE_GE(static_cast<double>(hitCount) / 500, minRecall);
    }

    void testUmapPreservesClustersAndNeighbourhoods()
    {
        const Features features = makeClusters(600, 30, 4);
        const Matrix values = features.values();
        const Matrix points = computeUmap(features).cast<double>();
        Index rankSum = 0;
        for (Index row = 0; row < 600; ++row) {
            const auto nearest = rankByDistance(points, row).front();
            QCOMPARE(nearest % 4, row % 4);
            const Indices expected = rankByDistance(values, row);
            rankSum += std::ranges::find(expected, nearest) - expected.begin();
        }
        // A random member of the cluster would have a mean rank of 74.
        QCOMPARE_LT(rankSum / 600, 15);
    }

    void testUmapDependsOnSeedAndNotOnThreadCount()
    {
        const Features features = makeClusters(maxExhaustiveRowCount + 7, 70, 5);
        const auto embed = [&](int threads, std::uint64_t seed) {
            const ThreadBudget budget(threads);
            return computeUmap(features, {.seed = seed});
        };
        const MatrixOf<float> points = embed(1, 0);
        QVERIFY(points == embed(3, 0));
        QVERIFY(points != embed(1, 1));
    }

    void testUmapOfDegenerateInputsIsFinite()
    {
        const Matrix rows = Random(0).normalMatrix(40, 3);
        for (const Matrix& values : std::initializer_list<Matrix>{rows.topRows(1), rows.topRows(2), rows.topRows(5),
                                                                  rows.leftCols(1), 1e90 * rows, Matrix::Ones(50, 4),
                                                                  Matrix::Zero(maxExhaustiveRowCount + 1, 2)}) {
            const MatrixOf<float> points = computeUmap({values});
            QCOMPARE(points.rows(), values.rows());
            QVERIFY(points.allFinite());
        }
    }

    void testUmapIsCancelledDuringLayout()
    {
        std::stop_source stop;
        const Progress progress(stop.get_token(), [&](double fraction, const std::string&) {
            if (fraction > 0.5)
                stop.request_stop();
        });
        QVERIFY_THROWS_EXCEPTION(Cancelled, std::ignore = computeUmap(makeClusters(200, 5, 2), {}, progress));
    }

    void testNearestRowsAreExact()
    {
        const Tasks tasks = analyse(blobDatasets(2))->inputs.tasks;
        const Matrix values = stackRows({*tasks[0]->features(), *tasks[1]->features()}).values();
        const auto neighbours =
            findNearestRows(tasks, values.row(3), 5, [](TaskRow row) { return row != TaskRow{0, 3}; });
        const Indices expected = rankByDistance(values, 3);
        QCOMPARE(neighbours.size(), 5U);
        for (std::size_t rank = 0; rank < neighbours.size(); ++rank)
            QCOMPARE(neighbours[rank].distance, (values.row(expected[rank]) - values.row(3)).norm());
    }

    void testSampleMapViewDefaultsToPca()
    {
        const ResultPtr result = analyse(blobDatasets(2));
        for (const auto& [parameters, title] :
             {std::pair(ViewParameters{}, "PC 1"), {{{"projection", "umap"}}, "UMAP 1"}}) {
            const auto scatter =
                std::get<Scatter>(sampleMapView().makeFigure(*result, parameters).panels.front().content);
            QCOMPARE(scatter.xTitle, title);
            QCOMPARE(scatter.marks.size(), 240U);
        }
    }
};

TASKSCAPE_SUITE(TestEmbedding)

} // namespace taskscape::test

#include "tst_embedding.moc"
