#include "core/queries/explain/explain.h"
#include "core/queries/order/order.h"
#include "core/queries/registry.h"
#include "core/queries/sweep/sweep.h"
#include "tests/support/samples.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestQueries : public QObject {
    Q_OBJECT

private slots:
    void testExplanationSumsToTheDistance()
    {
        const ResultPtr result =
            analyse({blobDataset("a", {90, 8, 3, 1}), blobDataset("b", {70, 8, 4, 2})}, {{"method", "otdd"}});
        const Explanation explanation = explainPair(*result, {});
        const double distance = valuesFor(result, Method::Otdd)(0, 1);
        QCOMPARE_LT(relativeError(explanation.featurePart + explanation.labelPart, distance), 1e-6);
        QCOMPARE_LT(relativeError(explanation.flowCost.sum(), distance), 1e-6);
        QCOMPARE_LT(relativeError(explanation.flow.rowwise().sum(), Matrix::Constant(3, 1, 1.0 / 3)), 1e-9);
        QCOMPARE_LT(relativeError(explanation.labelPart,
                                  explanation.flow.cwiseProduct(result->labels->squared.block(0, 3, 3, 4)).sum()),
                    1e-6);
        QVERIFY(std::ranges::is_sorted(explanation.matches, {}, &Explanation::Match::cost));
    }

    void testExplanationSplitsTheFeatureCostByColumn()
    {
        const Scratch directory;
        const auto makeText = [](double offset, const char* city) {
            return makeTable("x,y,city,label", 60, [=](int row) {
                return fmt::format("{},{},{},{}", makeMeasurement(row), makeMeasurement(row, 1) + offset, city,
                                   row % 2 == 0 ? "u" : "v");
            });
        };
        const ResultPtr result = analyse(readTables(directory, {makeText(0, "Oslo"), makeText(3, "Rome")}),
                                         {{"scale", "none"}, {"cost", "halved"}});
        const Explanation explanation = explainPair(*result, {});
        QCOMPARE(explanation.columns.size(), 3U);
        // A translation is its own optimal plan, and two one-hot vectors are 2 apart.
        for (std::size_t k = 0; const auto& [name, cost] : {std::pair("y", 4.5), {"city", 1.0}, {"x", 0.0}}) {
            QCOMPARE(explanation.columns[k].name, name);
            QCOMPARE_LT(std::abs(explanation.columns[k].marginalCost - cost), 1e-9);
            QCOMPARE_LT(std::abs(explanation.columns[k++].cost - cost), 1e-9);
        }
        QCOMPARE_LT(relativeError(explanation.featurePart, 5.5), 1e-9);
    }

    void testOneDistantRowIsReportedAsACostlyFlowAndAHeavyTail()
    {
        const auto analyseWithOutlier = [](double outlier) {
            // Class 1 has one row more in the first task, and row 7 is the one that goes to class 0.
            std::array<Indices, 2> labels{Indices(1000), Indices(1000)};
            std::fill_n(labels[0].begin(), 501, 1);
            std::fill_n(labels[1].begin(), 500, 1);
            std::vector<NamedDataset> datasets;
            for (std::size_t side = 0; side < 2; ++side) {
                Matrix points = Random(side).normalMatrix(1000, 1);
                points.topRows(501 - static_cast<Index>(side)).array() -= 20;
                points(7, 0) = side == 0 ? outlier : -20;
                datasets.push_back(makeDataset(side == 0 ? "a" : "b", {points}, labels.at(side)));
            }
            return analyse(datasets, {{"method", "otdd"}, {"label-weight", "0"}});
        };
        QVERIFY(!findDiagnostic(analyseWithOutlier(-20)->diagnostics, "heavy-tails"));
        const ResultPtr result = analyseWithOutlier(500);
        const Diagnostic* warning = findDiagnostic(result->diagnostics, "heavy-tails");
        QVERIFY(warning && warning->message.contains("row 7 "));
        const Report report = makeReport(*result, explainPair(*result, {}));
        QVERIFY2(report.summary.contains("for 0.1% of the samples"), report.summary.c_str());
        QCOMPARE(std::get<double>(report.tables.at(0).rows.back().at(2)), 0.001);
    }

    void testGroupStaysOnOneSide()
    {
        const Scratch directory;
        const ResultPtr result = analyse(readTables(directory, {makeTable("x,patient,label", 120, [](int row) {
                                                        return fmt::format("{},p{},{}", row % 10, row % 10, row / 60);
                                                    })}));
        for (Index repeat = 0; repeat < 5; ++repeat) {
            const auto [first, second] =
                splitInHalves(*result, 0, *result->inputs.tasks[0], {.groupAttribute = "patient"}, repeat);
            const Matrix firstRows = first->features()->values();
            const Matrix secondRows = second->features()->values();
            QCOMPARE(firstRows.rows() + secondRows.rows(), 120);
            for (const double patient : firstRows.col(0))
                QVERIFY((secondRows.col(0).array() != patient).all());
        }
    }

    void testShortestOrderFollowsALine()
    {
        std::vector<NamedDataset> tasks;
        for (const int step : {2, 0, 3, 1})
            tasks.push_back(blobDataset(std::to_string(step), {120, 16, 3, 1, 6 * step * step + 6 * step}));
        const ResultPtr result = analyse(tasks, {{"method", "otdd"}});
        const OrderResult order = orderTasks(*result, {.first = "3"});
        QCOMPARE(order.path, (Indices{2, 0, 3, 1}));
        QCOMPARE_LT(order.length, order.randomLength);
        QCOMPARE_GT(order.sameOrder, 0.5);
        QCOMPARE_GT(orderTasks(*result, {.longest = true}).length, order.randomLength);
    }

    void testSweepRunsEachValueAsItWouldRunAlone()
    {
        const std::vector<SweepPoint> points = sweepOption(*analyse(blobDatasets(2)), {"samples", "30,60", 1}).points;
        QCOMPARE(points.at(1).otdd.mean, valuesFor(analyse(blobDatasets(2), {{"samples", "60"}}), Method::Otdd)(0, 1));
        QCOMPARE_NE(points[0].otdd.mean, points[1].otdd.mean);
        VERIFY_REFUSED(sweepOption(*analyse(blobDatasets(2)), {"samples", "lots"}), "lots");
    }

    void testUnknownOrUncomputedMethodIsRejectedByEveryView()
    {
        const ResultPtr result = analyse(blobDatasets(3));
        int checkedCount = 0;
        for (const ViewInfo& view : allViews()) {
            for (const OptionInfo& option : view.options) {
                if (option.type != OptionType::Method)
                    continue;
                VERIFY_REFUSED(view.makeFigure(*result, {{option.name, "otd"}}), "Did you mean otdd?");
                VERIFY_REFUSED(view.makeFigure(*result, {{option.name, "forgetting"}}), "forgetting was not computed");
                ++checkedCount;
            }
        }
        QCOMPARE_GE(checkedCount, 10);
    }

    void testQueryComputesOnlyWhatItNeeds()
    {
        const auto listMethods = [](const char* query, const ViewParameters& parameters) {
            return runQuery(findQuery(query), blobDatasets(3), {}, {}, parameters, {}).result->options.methods;
        };
        QVERIFY(listMethods("shift", {}).empty());
        QVERIFY(listMethods("explain", {{"pair", "closest"}}) == std::set{Method::Otdd});
        QVERIFY(listMethods("order", {{"method", "mmd"}}) == std::set{Method::Mmd});
        VERIFY_REFUSED(listMethods("shift", {{"levle", "0.1"}}), "Did you mean level?");
        VERIFY_REFUSED(listMethods("shift", {{"permutations", "5"}}), "an integer from 99 to 100000");
    }
};

TASKSCAPE_SUITE(TestQueries)

} // namespace taskscape::test

#include "tst_queries.moc"
