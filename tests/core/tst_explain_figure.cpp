#include "tests/support/figures.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestExplainFigure : public QObject {
    Q_OBJECT

    /// The second table has its columns in another order, incomes that are higher by 5,000, and mostly another city.
    static ResultPtr analyseTables(const Scratch& directory, const Settings& settings = {})
    {
        const auto getLabel = [](int row) { return row % 2 == 0 ? "u" : "v"; };
        const std::string first = makeTable("x,income,city,label", 60, [&](int row) {
            return fmt::format("{},{},{},{}", makeMeasurement(row), 1000 + makeMeasurement(row, 1),
                               row < 45 ? "Oslo" : "Rome", getLabel(row));
        });
        const std::string second = makeTable("city,income,x,label", 60, [&](int row) {
            return fmt::format("{},{},{},{}", row < 54 ? "Rome" : "Oslo",
                               row < 3 ? "" : fmt::format("{}", 6000 + makeMeasurement(row, 1)), makeMeasurement(row),
                               getLabel(row));
        });
        return analyse(readTables(directory, {first, second}), settings);
    }

private slots:
    void testNumericHistogramIsInOriginalUnits()
    {
        const Scratch directory;
        const Figure figure = findView("explain").makeFigure(*analyseTables(directory), {});
        const auto& histogram = getPanelContent<Scatter>(figure, "income");
        QCOMPARE(histogram.legend, (std::vector<std::string>{"a", "b"}));
        // Each bin has two corners at its height.
        std::array<double, 2> percentages{};
        for (const Mark& mark : histogram.marks) {
            percentages.at(mark.style()) += mark.y / 2;
            QVERIFY(mark.x >= 1000 && mark.x <= 6011);
            QVERIFY(mark.y == 0 || (mark.style() == 0 ? mark.x < 3000 : mark.x > 4000));
        }
        QCOMPARE(percentages[0], 100.0);
        QCOMPARE(percentages[1], 95.0);
        QCOMPARE(std::ranges::find(figure.panels, "income", &Panel::title)->subtitle, "missing: 0% and 5%");
    }

    void testHistogramKeepsEachTasksColour()
    {
        const Scratch directory;
        const std::string table =
            makeTable("x,label", 40, [](int row) { return fmt::format("{},{}", makeMeasurement(row), row % 2); });
        const ResultPtr result = analyse(readTables(directory, {table, table, table}));
        const Figure figure = findView("explain").makeFigure(*result, {{"first", "c"}, {"second", "a"}});
        const auto& histogram = getPanelContent<Scatter>(figure, "x");
        QCOMPARE(histogram.legend, (std::vector<std::string>{"a", "", "c"}));
        QCOMPARE(histogram.marks.back().style(), 2);
    }

    void testCategoriesAreNamedWhicheverTaskIsFirst()
    {
        const Scratch directory;
        const Figure figure = findView("explain").makeFigure(*analyseTables(directory), {{"first", "b"}});
        std::set<std::string> texts;
        for (const Bars::Bar& bar : getPanelContent<Bars>(figure, "city").bars)
            texts.insert(bar.name + " " + bar.text);
        QVERIFY(texts == std::set<std::string>({"Oslo 75% of a", "Oslo 10% of b", "Rome 25% of a", "Rome 90% of b"}));
    }

    void testMatchedRowsShowTheirValues()
    {
        const Scratch directory;
        const ResultPtr result = analyseTables(directory);
        const Figure figure = findView("explain").makeFigure(*result, {{"histograms", "0"}});
        QCOMPARE(figure.panels.size(), 4U);
        const std::vector<Bars::Bar>& bars = getPanelContent<Bars>(figure, "Matched samples").bars;
        // An imputed income lies between the two tables, so it is the cheapest to reach.
        VERIFY_CONTAINS(bars.at(0).name.c_str(), "→ missing");
        const Bars::Bar& bar = bars.at(2);
        const auto getMeasurement = [&](const Item& item) {
            return makeMeasurement(result->tasks[item.task].sourceRows[item.row.value()], 1);
        };
        VERIFY_CONTAINS(bar.name.c_str(), fmt::format("income {:.5g} → {:.5g}", 1000 + getMeasurement(bar.items.at(0)),
                                                      6000 + getMeasurement(bar.items.at(1)))
                                              .c_str());
    }

    void testFeaturesWithoutColumnsListRowNumbers()
    {
        const Scratch directory;
        const Figure figure = findView("explain").makeFigure(*analyseTables(directory, {{"pca", "2"}}), {});
        QCOMPARE(figure.panels.size(), 3U);
        QVERIFY(getPanelContent<Bars>(figure, "Matched samples").bars.at(0).name.starts_with("row "));
    }

    void testWorstSamplesOfATableShowTheirValues()
    {
        const Scratch directory;
        const Figure figure = findView("shift").makeFigure(*analyseTables(directory), {{"permutations", "99"}});
        const Bars::Bar& bar = getPanelContent<Bars>(figure, "Worst samples").bars.at(0);
        VERIFY_CONTAINS(bar.name.c_str(), "income 100");
        QCOMPARE(bar.items.at(0).task, 1);
    }

    void testPixelMapLocatesTheFeatureCost()
    {
        // The second task is the first with two channels of one pixel raised by 51 / 255.
        const ImageShape shape{4, 5, 3};
        const Blobs blobs{30, shape.size(), 3, 1};
        const MatrixOf<std::uint8_t> original = blobBytes(blobs);
        MatrixOf<std::uint8_t> edited = original;
        edited.col(shape.offset(1, 3, 0)).array() += 51;
        edited.col(shape.offset(1, 3, 2)).array() += 51;
        const ResultPtr result = analyse({makeDataset("a", {original, 1.0 / 255}, blobLabels(blobs), shape),
                                          makeDataset("b", {edited, 1.0 / 255}, blobLabels(blobs), shape)},
                                         {{"cost", "halved"}});
        const Figure figure = findView("explain").makeFigure(*result, {});
        Matrix expected = Matrix::Zero(4, 5);
        expected(1, 3) = 0.04;
        QCOMPARE_LT(relativeError(getPanelContent<Heatmap>(figure, "Feature cost by pixel").values, expected), 1e-12);
        QCOMPARE_LT(relativeError(getFact(figure.report, "feature_part"), 0.04), 1e-12);
    }
};

TASKSCAPE_SUITE(TestExplainFigure)

} // namespace taskscape::test

#include "tst_explain_figure.moc"
