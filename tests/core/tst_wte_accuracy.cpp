#include "core/analysis/library.h"
#include "core/base/random.h"
#include "core/distance/plan_rounding.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// WTE against OTDD for unequal sizes, unequal weights and features of very different scales.
class TestWteAccuracy : public QObject {
    Q_OBJECT

    static constexpr Index classCount = 4;

    static Indices makeLabels(Index rowCount) { return blobLabels({rowCount, 1, classCount}); }

    /// `distribution` seeds the class means, and `seed` the rows.
    static Matrix drawRows(std::uint64_t distribution, std::uint64_t seed, Index rowCount, Index featureCount)
    {
        return Random(100 + seed).normalMatrix(rowCount, featureCount) +
               Random(distribution).normalMatrix(classCount, featureCount)(makeLabels(rowCount), Eigen::all) / 2;
    }

    static NamedDataset toDataset(const std::string& name, const Matrix& rows)
    {
        return makeDataset(name, {rows}, makeLabels(rows.rows()));
    }

    /// The minimum and the maximum of WTE^2 / OTDD^2 over all pairs.
    static std::ranges::minmax_result<double> computeRatioRange(const ResultPtr& result)
    {
        std::vector<double> ratios;
        for (const auto& [a, b] : result->getPairs())
            ratios.push_back(valuesFor(result, Method::Wte)(a, b) / valuesFor(result, Method::Otdd)(a, b));
        return std::ranges::minmax(ratios);
    }

private slots:
    void testRatioToOtddIsIndependentOfTaskSizes()
    {
        std::vector<NamedDataset> datasets;
        for (const int k : {0, 1, 2, 3, 4, 5})
            datasets.push_back(toDataset(std::to_string(k), drawRows(k, k, k % 2 == 0 ? 100 : 150, 60)));
        for (const char* space : {"auto", "projected"}) {
            const auto [min, max] = computeRatioRange(analyse(datasets, {{"wte-space", space}}));
            QCOMPARE_GT(min, 1.0);
            QCOMPARE_LT(max / min, 1.05);
        }
        QCOMPARE_GT(analyse(datasets, {{"wte-space", "full"}})->embedding->fits[0].averagedVariance, 0.0);
    }

    void testRoundedPlansKeepRowMassesOfSmallTasks()
    {
        std::vector<NamedDataset> datasets;
        for (const int k : {0, 1, 2, 3})
            datasets.push_back(toDataset(std::to_string(k), drawRows(k, k, k % 2 == 0 ? 100 : 150, 60)));
        const ResultPtr result = analyse(datasets, {{"method", "wte"}, {"wte-space", "projected"}});
        for (const EmbeddedTask& embedded : result->embedding->tasks) {
            Vector relativeMasses = Vector::Zero(embedded.task->rows());
            for (const PlanEntry& entry : embedded.plan)
                relativeMasses[entry.target] += entry.mass * static_cast<double>(embedded.task->rows());
            // With one point for each row of the largest task, it is 1/3.
            QCOMPARE_LT((relativeMasses.array() - 1).abs().mean(), 0.15);
        }
    }

    void testSameRowsUnderOtherWeightsFollowOtdd()
    {
        const auto drawWeighted = [](const std::string& name, std::uint64_t seed, double spread) -> NamedDataset {
            Dataset dataset = *toDataset(name, drawRows(seed, seed, 300, 30)).dataset;
            Random random(1);
            dataset.weights.resize(dataset.rows());
            std::ranges::generate(dataset.weights, [&] { return std::exp(spread * random.normal()); });
            return {name, finishDataset(dataset)};
        };
        for (const double spread : {0.05, 0.3, 1.0}) {
            for (const char* space : {"auto", "projected"}) {
                const ResultPtr result = analyse(
                    {drawWeighted("original", 0, 0), drawWeighted("weighted", 0, spread), drawWeighted("other", 1, 0)},
                    {{"weights", "given"}, {"wte-space", space}});
                QCOMPARE_LT(relativeError(valuesFor(result, Method::Wte)(0, 1), valuesFor(result, Method::Otdd)(0, 1)),
                            0.2);
            }
        }
    }

    void testLabelTermSurvivesColumnOfHugeVariance_data()
    {
        QTest::addColumn<double>("scale");
        QTest::addColumn<Index>("featureCount");
        QTest::addColumn<bool>("isLibrary");
        for (const double scale : {1e3, 1e6, 1e9}) {
            for (const Index featureCount : {6, 120}) {
                for (const bool isLibrary : {false, true})
                    QTest::addRow("%g, %td features, %s", scale, featureCount, isLibrary ? "library" : "compare")
                        << scale << featureCount << isLibrary;
            }
        }
    }
    void testLabelTermSurvivesColumnOfHugeVariance()
    {
        QFETCH(double, scale);
        QFETCH(Index, featureCount);
        QFETCH(bool, isLibrary);
        constexpr Index rowCount = 80;
        std::vector<NamedDataset> datasets;
        for (const int k : {0, 1, 2, 3}) {
            Matrix rows = drawRows(k, k, rowCount, featureCount);
            rows.col(0) = scale * Random(9).normalMatrix(rowCount, 1);
            datasets.push_back(toDataset(std::to_string(k), rows));
        }
        ResultPtr result;
        if (isLibrary) {
            Library library = createLibrary({datasets[0], datasets[1]}, withSettings({}, {{"scale", "none"}}));
            placeInLibrary(library, {datasets[2], datasets[3]});
            result = compareLibrary(library, {Method::Wte, Method::Otdd}, std::nullopt);
        } else {
            result = analyse(datasets, {{"scale", "none"}});
        }
        const auto [min, max] = computeRatioRange(result);
        QCOMPARE_GT(min, isLibrary ? 0.9 : 0.99);
        QCOMPARE_LT(max, 1.1);
    }

    void testEstimateIsExactForRelabelledCopy()
    {
        std::vector<NamedDataset> datasets;
        for (const int k : {0, 1, 2, 3, 4, 5})
            datasets.push_back(toDataset(std::to_string(k), drawRows(0, k, 60, 30)));
        datasets.push_back(
            makeDataset("relabelled", {drawRows(0, 0, 60, 30)}, pick(makeLabels(60), Random(1).permutation(60))));
        const ResultPtr result = analyse(datasets, {{"method", "estimate"}, {"calibration-pairs", "6"}});
        const TaskMatrix& estimate = *result->find(Method::Estimate);
        QCOMPARE(estimate.cell(0, 6), Cell::Done);
        // It is solved in addition to the calibration pairs.
        const auto isExact = [&](TaskPair pair) { return estimate.cell(pair.first, pair.second) == Cell::Done; };
        QCOMPARE(std::ranges::count_if(result->getPairs(), isExact), 7);
    }

    void testRoundingKeepsLargestEntryOrLesserMass()
    {
        constexpr Index pointCount = 20;
        Plan plan;
        for (std::int32_t point = 0; point < pointCount; ++point)
            plan.append_range(Plan{{point, 0, 0.25 / pointCount}, {point, 1, 0.75 / pointCount}});
        const auto countLesser = [](const Plan& map) { return std::ranges::count(map, 0, &PlanEntry::target); };
        QCOMPARE(countLesser(roundToNearestMap(plan, pointCount)), 0);
        const Plan sampled = roundBySystematicSampling(plan, pointCount);
        QCOMPARE(std::ssize(sampled), pointCount);
        QCOMPARE(countLesser(sampled), pointCount / 4);
    }
};

TASKSCAPE_SUITE(TestWteAccuracy)

} // namespace taskscape::test

#include "tst_wte_accuracy.moc"
