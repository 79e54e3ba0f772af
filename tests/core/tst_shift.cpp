#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/queries/shift/farthest_rows.h"
#include "core/queries/shift/permutations.h"
#include "core/queries/shift/shift.h"
#include "tests/support/samples.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestShift : public QObject {
    Q_OBJECT

    enum class Change { None, OneClass, Proportions };

    /// A table of customers. Each has `rowsPerCustomer` rows, which differ by `noise`.
    struct Customers {
        int count = 200;
        int rowsPerCustomer = 1;
        double noise = 0;
        /// In standard deviations.
        double rateShift = 0;
        double missingRate = 0;
        double mobileRate = 0.3;
        /// Between income and rate.
        double correlation = 0;
        double incomeUnit = 1;
        bool hasLabel = true;
    };

    static std::string drawTable(Random& random, const Customers& customers)
    {
        std::string text = fmt::format("customer_id,income,rate,platform{}\n", customers.hasLabel ? ",label" : "");
        for (int customer = 0; customer < customers.count; ++customer) {
            const Index id = random.below(1'000'000'000);
            const Matrix centre = random.normalMatrix(1, 2);
            const bool isMissing = random.uniform() < customers.missingRate;
            const char* platform = random.uniform() < customers.mobileRate ? "mobile" : "desktop";
            const char* label = random.uniform() < 0.4 ? ",yes" : ",no";
            for (int row = 0; row < customers.rowsPerCustomer; ++row) {
                const Matrix z = centre + customers.noise * random.normalMatrix(1, 2);
                const double rate = customers.correlation * z(0) +
                                    std::sqrt(1 - std::pow(customers.correlation, 2)) * z(1) + customers.rateShift;
                text += fmt::format("c{},{},{},{}{}\n", id, customers.incomeUnit * (6e4 + 2e4 * z(0)),
                                    isMissing ? "" : fmt::format("{}", 0.2 + 0.01 * rate), platform,
                                    customers.hasLabel ? label : "");
            }
        }
        return text;
    }

    static ResultPtr prepareTasks(const std::vector<NamedDataset>& datasets)
    {
        Options options;
        options.methods.clear();
        return runAnalysis(datasets, {options});
    }

    static ResultPtr drawTables(std::uint64_t seed, const Customers& before, const Customers& after)
    {
        const Scratch directory;
        Random random(seed);
        return prepareTasks(readTables(directory, {drawTable(random, before), drawTable(random, after)}));
    }

    static QString listShiftedColumns(const ShiftResult& shift)
    {
        QStringList names;
        for (const ShiftResult::ColumnShift& column : shift.columns) {
            if (shift.isSignificant(column.getPValue()))
                names << QString::fromStdString(column.name);
        }
        names.sort();
        return names.join(',');
    }

    static QString getSummary(const ResultPtr& result, const ShiftOptions& options = {})
    {
        return QString::fromStdString(makeReport(*result, testShift(*result, options)).summary);
    }

    static int countAlarms(int trialCount, const Customers& before, const Customers& after,
                           const std::string& groupAttribute = {})
    {
        const ThreadBudget budget(1);
        int alarmCount = 0;
        for (int seed = 0; seed < trialCount; ++seed)
            alarmCount +=
                testShift(*drawTables(seed, before, after), {.permutationCount = 255, .groupAttribute = groupAttribute})
                        .isShifted()
                    ? 1
                    : 0;
        return alarmCount;
    }

    /// 500 rows from ten Gaussian classes. The replacement of class 0 is about as far from it as any other class.
    static NamedDataset drawClasses(const std::string& name, Random& random, Change change)
    {
        Indices labels(500);
        for (auto& label : labels)
            label = static_cast<std::int32_t>(random.below(change == Change::Proportions ? 13 : 10));
        std::ranges::replace_if(labels, [](auto label) { return label >= 10; }, 4);
        Matrix values = random.normalMatrix(500, 12);
        for (Index row = 0; row < values.rows(); ++row)
            values(row, change == Change::OneClass && labels[row] == 0 ? 10 : labels[row]) += 1.5;
        return makeDataset(name, {values}, labels);
    }

    static ShiftResult testClassChange(std::uint64_t seed, Change change)
    {
        const ThreadBudget budget(1);
        Random random(seed);
        return testShift(
            *prepareTasks({drawClasses("before", random, Change::None), drawClasses("after", random, change)}),
            {.permutationCount = 399});
    }

private slots:
    void testPermutationsKeepGroupsTogetherAndCountTheirRows()
    {
        // 700 groups of two rows, so that the counts pass a byte's capacity. The last 300 are the current sample's.
        Indices groups(1400);
        Binning binning{Indices(1400), 3};
        for (std::int32_t row = 0; row < 1400; ++row) {
            groups[row] = row / 2;
            binning.bins[row] = row % 2 == 0 ? 0 : row < 1300 ? 1 : 2;
        }
        const MatrixOf<float> counts = Permutations(groups, 400, 999, 1, {}).countRows(binning);
        QCOMPARE(Matrix(counts(Eigen::all, {0, 1000}).cast<double>()), (Matrix{{300, 700}, {250, 650}, {50, 50}}));
        QVERIFY((counts.row(0).head(1000).array() == 300).all());
        QCOMPARE(Eigen::RowVectorXf(counts.row(1) + counts.row(2)), Eigen::RowVectorXf(counts.row(0)));
        // The hypergeometric distribution's mean and variance.
        const Eigen::ArrayXf drawn = counts.row(2).segment(1, 999);
        QCOMPARE_LT(std::abs(drawn.mean() - 50 * 3.0 / 7), 0.4);
        QCOMPARE_LT(relativeError((drawn - drawn.mean()).square().mean(), 50 * 12.0 / 49 * 650 / 699), 0.15);
    }

    void testExactlyTheColumnsThatMovedAreNamed()
    {
        const auto findMoved = [](const Customers& after) {
            return listShiftedColumns(testShift(*drawTables(1, {}, after), {}));
        };
        QCOMPARE(findMoved({}), "");
        QCOMPARE(findMoved({.rateShift = 20}), "rate");
        QCOMPARE(findMoved({.missingRate = 0.4}), "rate");
        QCOMPARE(findMoved({.missingRate = 1}), "rate");
        QCOMPARE(findMoved({.rateShift = 1, .mobileRate = 0.7}), "platform,rate");
        QCOMPARE(findMoved({.rateShift = 1, .hasLabel = false}), "rate");
        const QString summary = getSummary(drawTables(1, {}, {.missingRate = 1}));
        VERIFY_CONTAINS(summary, "rate (missing rate 0% → 100%)");
        VERIFY_CONTAINS(summary, "Not tested: customer_id (identifier)");
    }

    void testResultDoesNotDependOnUnitsOrThreads()
    {
        const auto listPValues = [](double unit, int threadCount) {
            const ThreadBudget budget(threadCount);
            const ShiftResult shift =
                testShift(*drawTables(2, {.incomeUnit = unit}, {.rateShift = 0.25, .incomeUnit = unit}), {});
            return std::vector{shift.columnsP, shift.jointP, shift.outliersP, shift.contentP};
        };
        QCOMPARE(listPValues(0x1p-30, 1), listPValues(1, 2));
    }

    void testChangedCorrelationIsFoundByTheJointTest()
    {
        const ShiftResult shift = testShift(*drawTables(3, {.correlation = 0.7}, {.correlation = -0.7}), {});
        QCOMPARE(listShiftedColumns(shift), "");
        QCOMPARE_LE(shift.jointP, 0.05);
    }

    void testFalseAlarmsStayAtTheLevel()
    {
        // At a true rate of 5%, there are more than 18 in 200 once in 170 such trials.
        constexpr int maxAlarmCount = 18;
        const Customers repeated{.count = 40, .rowsPerCustomer = 5};
        const Customers grouped{.count = 30, .rowsPerCustomer = 8, .noise = 0.2};
        QCOMPARE_LE(countAlarms(200, {.missingRate = 0.1}, {.missingRate = 0.1}), maxAlarmCount);
        QCOMPARE_LE(countAlarms(200, repeated, repeated), maxAlarmCount);
        QCOMPARE_LE(countAlarms(200, {.count = 400}, repeated), maxAlarmCount);
        QCOMPARE_LE(countAlarms(200, grouped, grouped, "customer_id"), maxAlarmCount);
        QCOMPARE_LE(countAlarms(200, {.count = 150, .rowsPerCustomer = 2, .noise = 0.2}, grouped, "customer_id"),
                    maxAlarmCount);
        QCOMPARE_GT(countAlarms(20, grouped, grouped), 15);
    }

    void testStatedSmallestShiftIsFound()
    {
        for (const int count : {15, 200}) {
            const double stated = testShift(*drawTables(0, {count}, {count}), {}).detectableShift;
            QCOMPARE_GE(countAlarms(50, {count}, {.count = count, .rateShift = stated}), 40);
            QCOMPARE_LT(countAlarms(50, {count}, {.count = count, .rateShift = stated / 3}), 25);
        }
    }

    void testTooFewRowsAreInconclusive()
    {
        const Scratch directory;
        const ResultPtr result =
            prepareTasks(readTables(directory, {"x,y,label\n0.1,1.5,u\n0.7,2.5,v\n0.3,0.5,u\n0.5,3.5,v\n",
                                                "x,y,label\n50.1,1.4,u\n50.7,2.6,v\n50.3,0.4,u\n50.5,3.6,v\n"}));
        QVERIFY(!testShift(*result, {}).isConclusive());
        VERIFY_CONTAINS(getSummary(result), "Cannot tell");
    }

    void testCoincidingCategoriesAreNotTakenForCopies()
    {
        const Scratch directory;
        Random random(4);
        const auto draw = [&](double rate) {
            return makeTable("plan,region,label", 400, [&](int) {
                const bool isPaid = random.uniform() < rate;
                const Index region = random.below(4);
                return fmt::format("{},zone {},{}", isPaid ? "paid" : "free", region, random.below(2));
            });
        };
        const ShiftResult shift = testShift(*prepareTasks(readTables(directory, {draw(0.3), draw(0.5)})), {});
        QCOMPARE(shift.rowCounts[1], 400);
        QCOMPARE(listShiftedColumns(shift), "plan");
    }

    void testTiesOnDifferentGridsAreNotTakenForCopies()
    {
        Random random(7);
        const auto draw = [&](Index count, double offset) {
            return Matrix((20 * random.normalMatrix(count, 1)).array().round() + offset);
        };
        const ShiftResult shift = testShift(*prepareTasks({makeDataset("a", {draw(2000, 0)}, Indices(2000)),
                                                           makeDataset("b", {draw(400, 0.01)}, Indices(400))}),
                                            {});
        QCOMPARE(shift.rowCounts[0], 2000);
        QVERIFY(!shift.isShifted());
    }

    void testOversamplingIsALabelShift()
    {
        Random random(8);
        const auto draw = [&](const char* name, Index copyCount) {
            Indices rows = firstIndices(500);
            for (Index copy = 0; copy < copyCount; ++copy)
                rows.push_back(static_cast<std::int32_t>(random.below(50)));
            Indices labels(rows.size());
            std::ranges::transform(rows, labels.begin(), [](auto row) { return row < 50 ? 1 : 0; });
            return makeDataset(name, Features{random.normalMatrix(500, 4)}.selectRows(rows), labels);
        };
        QCOMPARE_LE(testShift(*prepareTasks({draw("a", 0), draw("b", 400)}), {}).proportionsP, 0.05);
        QVERIFY(!testShift(*prepareTasks({draw("a", 400), draw("b", 400)}), {}).isShifted());
    }

    void testSummaryReportsWhatTheTestsCannotSee()
    {
        const Scratch directory;
        const auto summarise = [&](int sentinelCount, const char* unit, int unlabelledCount) {
            const auto makeText = [](int sentinels, const char* suffix, int unlabelled, int column) {
                return makeTable("age,mass,label", 600, [=](int row) {
                    return fmt::format("{},{} {},{}", row < sentinels ? -999 : makeMeasurement(row, column),
                                       makeMeasurement(row, column + 1), suffix,
                                       row < unlabelled ? ""
                                       : row % 2 == 0   ? "u"
                                                        : "v");
                });
            };
            return getSummary(prepareTasks(
                readTables(directory, {makeText(0, "kg", 0, 0), makeText(sentinelCount, unit, unlabelledCount, 2)})));
        };
        VERIFY_CONTAINS(summarise(3, "kg", 0), "too few to be significant: 3 in age");
        VERIFY_CONTAINS(summarise(24, "kg", 0), "moved: age");
        VERIFY_CONTAINS(summarise(0, "lb", 0), "mass changes its unit from kg to lb");
        VERIFY_CONTAINS(summarise(0, "kg", 200), "(no label)");
    }

    void testRegressionTargetIsTested()
    {
        const Scratch directory;
        const auto makeText = [](double offset) {
            return makeTable("x,y,target", 200, [=](int row) {
                return fmt::format("{},{},{}", makeMeasurement(row), makeMeasurement(row, 1),
                                   makeMeasurement(row, 2) + offset);
            });
        };
        const ShiftResult shift = testShift(*prepareTasks(readTables(directory, {makeText(0), makeText(3)})), {});
        QCOMPARE_LE(shift.proportionsP, 0.05);
        QCOMPARE(listShiftedColumns(shift), "");
    }

    void testSinglePrecisionCopyIsNotShifted()
    {
        Random random(5);
        const auto draw = [&] { return Matrix((3 * random.normalMatrix(400, 3)).array().round() / 10); };
        const Indices labels(400);
        QVERIFY(!testShift(*prepareTasks({makeDataset("a", {draw()}, labels),
                                          makeDataset("b", {MatrixOf<float>(draw().cast<float>())}, labels)}),
                           {})
                     .isShifted());
    }

    void testFewNoisyImagesAreFoundAsOutliers()
    {
        Random random(6);
        const Matrix patterns = random.normalMatrix(6, 144);
        const auto draw = [&](const char* name, Index noisyCount) {
            Matrix pixels =
                0.5 + (0.04 * random.normalMatrix(600, 6) * patterns + 0.02 * random.normalMatrix(600, 144)).array();
            pixels.topRows(noisyCount) += 0.1 * random.normalMatrix(noisyCount, 144);
            return makeDataset(name, {Matrix(pixels.cwiseMax(0).cwiseMin(1))}, Indices(600), ImageShape{12, 12, 1});
        };
        const ResultPtr result = prepareTasks({draw("clean", 0), draw("noisy", 60)});
        const ShiftResult shift = testShift(*result, {});
        QCOMPARE_LE(shift.outliersP, 0.05);
        QCOMPARE_LT(std::abs(shift.outlierFractions[1] - 0.11), 0.03);
        QCOMPARE_LT(result->tasks[1].sourceRows[shift.outliers.at(0).row], 60);
    }

    void testFarthestRowsMatchExhaustiveSearch()
    {
        constexpr Index referenceCount = 3000;
        for (const auto& [featureCount, currentCount] : {std::pair{1, 700}, {3, 700}, {20, 700}, {3, 5}}) {
            const Index rowCount = referenceCount + currentCount;
            const RowScores scores{
                Random(featureCount).normalMatrix(rowCount, featureCount), Vector::Zero(rowCount), {}, {}};
            const Indices current = indicesFrom(referenceCount, currentCount);
            std::vector<NearestRow> expected;
            for (const std::int32_t row : current) {
                NearestRow& each = expected.emplace_back(row);
                each.distance = (scores.coordinates.topRows(referenceCount).rowwise() - scores.coordinates.row(row))
                                    .rowwise()
                                    .norm()
                                    .minCoeff(&each.nearest);
            }
            std::ranges::sort(expected, std::greater(), &NearestRow::distance);
            const auto found = findFarthestRows(scores, current, firstIndices(referenceCount), 14, {});
            QCOMPARE(std::ssize(found), std::min(currentCount, 14));
            for (const auto& [actual, exact] : std::views::zip(found, expected)) {
                QVERIFY(actual.row == exact.row && actual.nearest == exact.nearest);
                QCOMPARE_LT(relativeError(actual.distance, exact.distance), 1e-6);
            }
        }
    }

    void testRowsThatOccurInTheReferenceAreNotWorstRows()
    {
        Random random(3);
        std::array<std::string, 2> tables{"a,b,label\n", "a,b,label\n"};
        for (int row = 0; row < 1200; ++row)
            tables.at(row % 2) += fmt::format("{},{},x\n", 0.7 * static_cast<double>(random.below(5 - row % 2)),
                                              0.3 * static_cast<double>(random.below(4)));
        const Scratch directory;
        const ShiftResult shift = testShift(*prepareTasks(readTables(directory, {tables[0], tables[1]})), {});
        QVERIFY(shift.isShifted());
        QVERIFY(shift.outliers.empty());
    }

    void testSummaryStatesTheSampleSize()
    {
        const Scratch directory;
        Random random(0);
        Options options;
        options.methods.clear();
        options.sampling.samples = 150;
        const ResultPtr result = runAnalysis(
            readTables(directory, {drawTable(random, {}), drawTable(random, {.count = 100, .rateShift = 2})}),
            {options});
        const std::string summary = makeReport(*result, testShift(*result, {})).summary;
        QVERIFY2(summary.contains("has shifted") && summary.contains("150 of the 200 rows") &&
                     !summary.contains("of the 100"),
                 summary.c_str());
    }

    void testOneReplacedClassOfTenIsFoundAndNamed()
    {
        int foundCount = 0;
        for (std::uint64_t seed = 0; seed < 100; ++seed)
            foundCount += testClassChange(seed, Change::OneClass).classes.at(0).contentP <= 0.05 ? 1 : 0;
        QCOMPARE_GE(foundCount, 90);
    }

    void testLabelShiftIsNotTakenForClassConditionalShift()
    {
        const ShiftResult shift = testClassChange(1, Change::Proportions);
        QCOMPARE_LE(shift.classes.at(4).proportionP, 0.05);
        QCOMPARE_GT(shift.contentP, 0.05);
    }
};

TASKSCAPE_SUITE(TestShift)

} // namespace taskscape::test

#include "tst_shift.moc"
