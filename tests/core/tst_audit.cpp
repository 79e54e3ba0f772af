#include "core/audit/classifiers.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/queries/audit/audit.h"
#include "tests/support/samples.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

#include <Eigen/LU>

namespace taskscape::test {

class TestAudit : public QObject {
    Q_OBJECT

    struct Rows {
        Matrix values;
        Indices labels;
    };

    /// Four separate Gaussian classes. Row r is of class r % 4.
    static Rows drawRows(Index rowCount, Index width, std::uint64_t seed)
    {
        Rows rows{Random(seed).normalMatrix(rowCount, width), Indices(rowCount)};
        for (Index row = 0; row < rowCount; ++row) {
            rows.labels[row] = static_cast<std::int32_t>(row % 4);
            rows.values(row, row % 4) += 7;
        }
        return rows;
    }

    static AuditResult auditDatasets(const std::vector<NamedDataset>& datasets, const Settings& settings = {},
                                     AuditOptions options = {})
    {
        Request request{withSettings({}, settings)};
        request.options.methods.clear();
        options.reference = datasets.size() > 1 ? datasets.back().name : "";
        AuditResult audit = auditRows(*runAnalysis(datasets, request), options);
        audit.allRows = nullptr;
        return audit;
    }

    static NamedDataset toDataset(const Rows& rows, const std::string& name = "train")
    {
        return makeDataset(name, {rows.values}, rows.labels);
    }

    static Indices listSortedFlags(const AuditResult& audit, IssueKind kind)
    {
        Indices rows = audit.listFlaggedRows(kind);
        std::ranges::sort(rows);
        return rows;
    }

private slots:
    void testLeaveOneOutScoresEqualRefits()
    {
        constexpr Index rowCount = 40;
        const Rows rows = drawRows(rowCount, 5, 1);
        const MatrixOf<float> points = (rows.values / 6).cast<float>();
        const ExampleSet all(points, firstIndices(rowCount), rows.labels);
        const Matrix ridge = KernelRidge(all, {}).predict(firstIndices(rowCount));
        const Matrix discriminant = LinearDiscriminant(all).predict(firstIndices(rowCount));

        const Matrix x = points.cast<double>();
        const Matrix kernel = Matrix::NullaryExpr(
            rowCount, rowCount, [&](Index a, Index b) { return std::exp(-(x.row(a) - x.row(b)).squaredNorm()); });
        const Matrix centred = kernel.rowwise() - kernel.colwise().mean();
        const Matrix targets = Matrix(Matrix::Identity(4, 4))(rows.labels, Eigen::all).array() - 0.25;
        const auto computeResiduals = [&](const Indices& kept, Matrix& means) {
            means.setZero(4, x.cols());
            const Indices labels = pick(rows.labels, kept);
            for (const auto row : kept)
                means.row(rows.labels[row]) +=
                    x.row(row) / static_cast<double>(std::ranges::count(labels, rows.labels[row]));
            return Matrix(x(kept, Eigen::all) - means(labels, Eigen::all));
        };
        Matrix means;
        const double shrinkage = 3 * computeResiduals(firstIndices(rowCount), means).squaredNorm() / rowCount;
        for (std::int32_t row = 0; row < rowCount; ++row) {
            const Indices others = indicesBesides(rowCount, {row});
            const Matrix design = centred(others, Eigen::all);
            const Matrix system = design.transpose() * design + kernel + 1e-3 * Matrix::Identity(rowCount, rowCount);
            const RowVector refitted =
                centred.row(row) * system.inverse() * design.transpose() * targets(others, Eigen::all);
            QCOMPARE_LT((ridge.row(row).array() - 0.25 - refitted.array()).abs().maxCoeff(), 1e-3);

            const Matrix residuals = computeResiduals(others, means);
            const Matrix precision = (residuals.transpose() * residuals + shrinkage * Matrix::Identity(5, 5)).inverse();
            const Matrix offsets = means.rowwise() - x.row(row);
            const Vector expected = -0.5 * rowCount * (offsets * precision).cwiseProduct(offsets).rowwise().sum();
            QCOMPARE_LT(
                (discriminant.row(row).transpose().array() - expected.array() + expected.maxCoeff()).abs().maxCoeff(),
                1e-6);
        }
    }

    void testPlantedFaultsAreFlaggedOutsideTheSample_data()
    {
        QTest::addColumn<int>("rowCount");
        QTest::addColumn<int>("width");
        QTest::newRow("narrow") << 600 << 8;
        QTest::newRow("wide") << 600 << 300;
        QTest::newRow("beyond the exhaustive search and the landmarks") << 5000 << 16;
    }

    void testPlantedFaultsAreFlaggedOutsideTheSample()
    {
        QFETCH(int, rowCount);
        QFETCH(int, width);
        Rows rows = drawRows(rowCount, width, 2);
        const Rows reference = drawRows(200, width, 3);
        Random random(4);
        const Indices flipped{7, 101, 333, 402, 518};
        for (const auto row : flipped)
            rows.labels[row] = (rows.labels[row] + 1) % 4;
        rows.values.row(50) = 30 * random.normalMatrix(1, width);
        rows.values.row(404) = rows.values.row(4);
        rows.values.row(405) = rows.values.row(5) + 0.01 * random.normalMatrix(1, width);
        rows.values.row(12) = reference.values.row(8);
        rows.values.row(13) = reference.values.row(9) + 0.01 * random.normalMatrix(1, width);

        const AuditResult audit = auditDatasets({toDataset(rows), toDataset(reference, "test")}, {{"samples", "40"}});

        QCOMPARE(std::ranges::count_if(audit.rows, &AuditedRow::isScored), rowCount);
        Indices labelErrors = listSortedFlags(audit, IssueKind::Label);
        std::erase(labelErrors, 50);
        QCOMPARE(labelErrors, flipped);
        for (const auto row : flipped)
            QCOMPARE(audit.classNames[audit.rows[row].suggestedLabel], std::to_string(row % 4));
        QCOMPARE(audit.listFlaggedRows(IssueKind::Outlier).at(0), 50);
        QCOMPARE_LE(std::ssize(audit.listFlaggedRows(IssueKind::Outlier)), rowCount / 100);
        QCOMPARE(audit.listFlaggedRows(IssueKind::Duplicate), (Indices{404, 405}));
        QCOMPARE(audit.rows[404].duplicateOf, 4);
        QCOMPARE(audit.rows[405].duplicateOf, 5);
        QCOMPARE(audit.listFlaggedRows(IssueKind::Leak), (Indices{12, 13}));
        QCOMPARE(audit.rows[12].leakOf, 8);
        QCOMPARE(audit.rows[13].leakOf, 9);
        for (const AuditedRow& row : audit.rows)
            QCOMPARE(row.isKept, row.issues.none());
    }

    void testOverlappingClassesAreNotLabelErrors()
    {
        for (const double separation : {0.0, 1.0, 2.0}) {
            Rows rows = drawRows(1500, 6, 5);
            for (Index row = 0; row < rows.values.rows(); ++row)
                rows.values(row, row % 4) += separation - 7;
            const AuditResult audit = auditDatasets({toDataset(rows)});
            QCOMPARE_LT(audit.accuracy, 0.9);
            QCOMPARE_LE(std::ssize(audit.listFlaggedRows(IssueKind::Label)), 7);
            QCOMPARE(audit.listFlaggedRows(IssueKind::Duplicate), Indices());
        }
    }

    void testHighNoiseRateIsFlagged()
    {
        Rows rows = drawRows(2000, 6, 6);
        Random random(7);
        for (std::int32_t row = 0; row < 2000; row += 5)
            rows.labels[row] = static_cast<std::int32_t>((row + 1 + random.below(3)) % 4);
        const AuditResult audit = auditDatasets({toDataset(rows)});
        const Indices flagged = audit.listFlaggedRows(IssueKind::Label);
        QVERIFY(std::ranges::all_of(flagged, [](auto row) { return row % 5 == 0; }));
        QCOMPARE_GE(flagged.size(), 396U);
        // The classes' own probabilities explain some of the noise, so the estimate is a lower one.
        QVERIFY2(audit.noiseRate > 0.15 && audit.noiseRate <= 0.2, qPrintable(QString::number(audit.noiseRate)));
    }

    void testExtremeValueHidesNoOtherFault()
    {
        Rows rows = drawRows(400, 10, 8);
        rows.values(20, 5) = 1e30;
        rows.values(21, 6) = -9999;
        rows.labels[100] = 2;
        const AuditResult audit = auditDatasets({toDataset(rows)});
        const Indices outliers = audit.listFlaggedRows(IssueKind::Outlier);
        QCOMPARE((Indices{outliers.at(0), outliers.at(1)}), (Indices{20, 21}));
        QVERIFY(audit.rows[100].hasIssue(IssueKind::Label));
        QCOMPARE(audit.listFlaggedRows(IssueKind::Duplicate), Indices());
    }

    void testGroupOfDuplicatesKeepsItsFirstGoodRow()
    {
        Rows rows = drawRows(300, 8, 9);
        Random random(10);
        for (Index row = 100; row < 220; row += 4)
            rows.values.row(row) = rows.values.row(0) + 1e-3 * random.normalMatrix(1, 8);
        rows.labels[0] = 1;
        const AuditResult audit = auditDatasets({toDataset(rows)});
        for (Index row = 100; row < 220; row += 4) {
            QCOMPARE(audit.rows[row].duplicateOf, 0);
            QCOMPARE(audit.rows[row].isKept, row == 100);
        }
        QVERIFY(!audit.rows[0].isKept);
        const AuditResult labelsOnly = auditDatasets({toDataset(rows)}, {}, {.removed = IssueSet().set(0)});
        QCOMPARE(labelsOnly.listKeptRows(), indicesFrom(1, 299));
    }

    void testCopiesDoNotPredictEachOther()
    {
        Rows rows = drawRows(600, 300, 16);
        for (Index row = 0; row < 600; ++row)
            rows.values(row, row % 4) += 7;
        for (const Index row : {7, 8, 9})
            rows.values.row(200 + row) = rows.values.row(row);
        rows.labels[207] = 0;
        rows.labels[8] = 1;
        rows.labels[9] = rows.labels[209] = 2;
        const AuditResult audit = auditDatasets({toDataset(rows)});
        QCOMPARE(listSortedFlags(audit, IssueKind::Label), (Indices{8, 9, 207, 209}));
        QVERIFY(audit.rows[7].isKept && audit.rows[208].isKept && audit.rows[208].isExactDuplicate);
    }

    void testMissingValueIsNotAnOutlier()
    {
        const Scratch directory;
        const Rows rows = drawRows(300, 4, 17);
        const AuditResult audit = auditDatasets(
            readTables(directory, {makeTable("a,b,c,d,kind,label", 300, [&](int row) {
                           RowVector values = rows.values.row(row);
                           values[1] += row == 60 ? 500 : 0;
                           return fmt::format("{},{},{},k{}", row == 30 ? "" : fmt::format("{}", values[0]),
                                              fmt::join(values.tail(3), ","),
                                              row % 50 == 10 ? ""
                                              : row % 2      ? "odd"
                                                             : "even",
                                              row % 4);
                       })}));
        for (const Index row : {10, 30, 60, 110, 160, 210, 260})
            QCOMPARE(audit.rows[row].hasIssue(IssueKind::Outlier), row == 60);
    }

    void testCommonValuesAreNotDuplicates()
    {
        const Scratch directory;
        Random random(11);
        const auto drawTable = [&](bool hasAmount) {
            return makeTable(hasAmount ? "colour,size,amount,label" : "colour,size,label", 2000, [&](int row) {
                return fmt::format("c{},s{},{}{}", random.below(6), random.below(6),
                                   hasAmount ? fmt::format("{},", random.normal()) : "", row % 2 ? "yes" : "no");
            });
        };
        const AuditResult categories = auditDatasets(readTables(directory, {drawTable(false), drawTable(false)}));
        QCOMPARE(categories.coincidenceCount, 2000 - 36);
        QCOMPARE(categories.listFlaggedRows(IssueKind::Duplicate), Indices());
        QCOMPARE(categories.listFlaggedRows(IssueKind::Leak), Indices());
        const AuditResult mixed = auditDatasets(readTables(directory, {drawTable(true)}));
        QCOMPARE(mixed.listFlaggedRows(IssueKind::Duplicate), Indices());
    }

    void testRowWithoutLabelIsScoredInFileOrder()
    {
        const Scratch directory;
        const Rows rows = drawRows(200, 4, 12);
        const AuditResult audit =
            auditDatasets(readTables(directory, {makeTable("a,b,c,d,label", 200, [&](int row) {
                                         return fmt::format("{},{}", fmt::join(RowVector(rows.values.row(row)), ","),
                                                            row == 6 ? "" : fmt::format("k{}", row == 9 ? 0 : row % 4));
                                     })}));
        QCOMPARE(std::ranges::count_if(audit.rows, &AuditedRow::isScored), 200);
        QVERIFY(std::isnan(audit.rows[6].labelScore));
        QCOMPARE(audit.classNames[audit.rows[6].suggestedLabel], "k2");
        QCOMPARE(audit.listFlaggedRows(IssueKind::Label), Indices{9});
    }

    void testNoisyImageIsAnOutlier()
    {
        constexpr Index size = 16;
        Random random(13);
        MatrixOf<std::uint8_t> pixels(200, size * size);
        for (Index row = 0; row < pixels.rows(); ++row) {
            const Matrix wave = random.normalMatrix(1, 3);
            for (Index pixel = 0; pixel < pixels.cols(); ++pixel) {
                const Index y = pixel / size;
                const double phase =
                    0.1 * (wave(0) * static_cast<double>(pixel % size) + wave(1) * static_cast<double>(y));
                pixels(row, pixel) = static_cast<std::uint8_t>(std::clamp(
                    128 + 70 * std::sin(phase + wave(2)) + (row == 77 ? 20 * random.normal() : 0), 0.0, 255.0));
            }
        }
        const AuditResult audit =
            auditDatasets({makeDataset("waves", {pixels, 1.0 / 255}, {}, ImageShape{size, size})});
        QCOMPARE(audit.listFlaggedRows(IssueKind::Outlier).at(0), 77);
    }

    void testTinyAndConstantInputsGetFiniteScores()
    {
        for (const Index rowCount : {1, 2, 3, 5, 12, 13, 30}) {
            for (const Index width : {4, 40}) {
                Rows rows = drawRows(rowCount, width, 14);
                for (const bool isConstant : {false, true}) {
                    rows.values *= isConstant ? 0 : 1;
                    const AuditResult audit = auditDatasets({toDataset(rows)});
                    for (const AuditedRow& row : audit.rows)
                        QVERIFY(std::isfinite(row.outlierScore) && (rowCount == 1 || std::isfinite(row.labelScore)));
                }
            }
        }
    }

    void testScoresDoNotDependOnThreadCount()
    {
        const std::vector datasets{toDataset(drawRows(2500, 20, 15))};
        const auto computeScores = [&](int threads) {
            const ThreadBudget budget(threads);
            std::vector<double> scores;
            for (const AuditedRow& row : auditDatasets(datasets).rows)
                scores.insert(scores.end(), {row.labelScore, row.outlierScore});
            return scores;
        };
        QVERIFY(computeScores(1) == computeScores(3));
    }
};

TASKSCAPE_SUITE(TestAudit)

} // namespace taskscape::test

#include "tst_audit.moc"
