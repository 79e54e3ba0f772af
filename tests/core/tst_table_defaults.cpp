#include "core/import/build_dataset.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/result_file.h"
#include "core/persistence/task_steps.h"
#include "core/queries/shift/shift.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// The features and distances that tables get by default.
class TestTableDefaults : public QObject {
    Q_OBJECT

    Scratch m_directory;

    [[nodiscard]] ResultPtr compare(const std::vector<std::string>& texts, const Settings& settings = {}) const
    {
        return analyse(readTables(m_directory, texts), settings);
    }

    static Matrix getFeatures(const ResultPtr& result, Index task)
    {
        return result->inputs.tasks[task]->features()->values();
    }

    static std::string makeBlock(const std::string& prefix, double lastUnit)
    {
        constexpr int columnCount = 10;
        std::string header = "label";
        for (int column = 0; column < columnCount; ++column)
            header += fmt::format(",{}{}", prefix, column);
        return makeTable(header, 30, [&](int row) {
            std::string line = "x";
            for (int column = 0; column < columnCount; ++column)
                line += fmt::format(",{}", makeMeasurement(row, column) * (column + 1 == columnCount ? lastUnit : 1));
            return line;
        });
    }

private slots:
    void testColumnsAreStandardisedJointly()
    {
        const std::vector<std::string> tables{"income,rate,label\n0,0.5,x\n0,0.5,x\n",
                                              "income,rate,label\n2000,0.5,x\n2000,0.5,x\n"};
        QCOMPARE(getFeatures(compare(tables), 0), (Matrix{{-1, 0}, {-1, 0}}));
        QCOMPARE(getFeatures(compare(tables), 1), (Matrix{{1, 0}, {1, 0}}));
        QCOMPARE(getFeatures(compare(tables, {{"scale", "none"}}), 1), (Matrix{{2000, 0.5}, {2000, 0.5}}));
    }

    void testColumnsThatShareUnitKeepTheirValues()
    {
        QCOMPARE(getFeatures(compare({makeBlock("emb_", 1)}), 0)(3, 4), makeMeasurement(3, 4));
        const Matrix unlike = getFeatures(compare({makeBlock("emb_", 1000)}), 0);
        QCOMPARE_LT(relativeError(unlike.colwise().squaredNorm(), Matrix::Constant(1, 10, 30)), 1e-12);
        QCOMPARE(getFeatures(compare({"n,embedding,label\n100,\"[5, 7]\",x\n300,\"[6, 9]\",x\n"}), 0),
                 (Matrix{{-1, 5, 7}, {1, 6, 9}}));
    }

    void testCategoriesAreEncodedByColumnAndValue()
    {
        const auto computeDistance = [&](const std::string& a, const std::string& b) {
            return valuesFor(compare({a, b}, {{"method", "wasserstein"}}), Method::Wasserstein)(0, 1);
        };
        QCOMPARE(computeDistance("city,label\nOslo,x\nRome,x\n", "city,label\nLima,x\nCali,x\n"), 2.0);
        QCOMPARE(computeDistance("city,label\nOslo,x\nRome,x\n", "label,City\nx,ROME\nx,oslo\n"), 0.0);
        QCOMPARE(computeDistance("city,label\nOslo,x\nRome,x\n", "city,label\nＯｓｌｏ,x\nRome,x\n"), 0.0);
        QCOMPARE(computeDistance("city,label\nK\xF6ln,x\n", "city,label\nK\xE4ln,x\n"), 2.0);
        QCOMPARE(computeDistance("from,to,label\nOslo,Rome,x\n", "from,to,label\nRome,Oslo,x\n"), 4.0);
        QCOMPARE(computeDistance("ok,label\nTrue,x\nFalse,x\n", "ok,label\nno,x\nyes,x\n"), 0.0);
        QCOMPARE(computeDistance("city,label\nOslo,x\n,x\n", "city,label\nOslo,x\n\\N,x\n"), 0.0);
        QCOMPARE(
            joined(getDiagnostic(compare({"city,label\nK\xF6ln,x\n"})->diagnostics, "invalid-utf8").values.columns),
            "city");
        // Without a header too, and with values that differ only in punctuation.
        QCOMPARE(computeDistance("1.5,<5,x\n1.5,<5,x\n", "1.5,>5,x\n1.5,>5,x\n"), 2.0);
    }

    void testManyCategoriesSurviveJointCodes()
    {
        const auto makeCities = [](int first) {
            return makeTable("city,label", 400, [=](int row) { return fmt::format("c{},x", first + row % 200); });
        };
        const ResultPtr result = compare({makeCities(0), makeCities(100)}, {{"method", "wasserstein"}});
        QCOMPARE(result->inputs.space->width, 300);
        QCOMPARE(valuesFor(result, Method::Wasserstein)(0, 1), 1.0);
    }

    void testMissingValuesAreImputedAndMarked()
    {
        const std::vector<std::string> tables{"a,city,label\n1,Oslo,x\n,,x\n", "a,city,label\n3,Oslo,x\n8,Oslo,x\n"};
        const ResultPtr result = compare(tables, {{"scale", "none"}});
        QCOMPARE(getFeatures(result, 0), (Matrix{{1, 1, 0, 0}, {4, 0, 1, 1}}));
        QCOMPARE(getFeatures(result, 1), (Matrix{{3, 1, 0, 0}, {8, 1, 0, 0}}));
        const Diagnostic imputed = getDiagnostic(result->diagnostics, "imputed-values");
        QCOMPARE(joined(imputed.tasks) + joined(imputed.values.columns), "aa");
        QCOMPARE(imputed.values.rowCount, 1);
        // A column that is empty in one input differs from a complete one by its marker alone.
        const ResultPtr empty = compare({"a,b,label\n5,1,x\n", "a,b,label\n,1,x\n"}, {{"method", "wasserstein"}});
        QCOMPARE(valuesFor(empty, Method::Wasserstein)(0, 1), 1.0);
    }

    void testMissingVectorHasOneMarker()
    {
        QCOMPARE(getFeatures(compare({"embedding,label\n\"[1, 2]\",x\n,x\n\"[3, 6]\",x\n"}), 0),
                 (Matrix{{1, 2, 0}, {2, 4, 1}, {3, 6, 0}}));
    }

    void testRunWithoutLabelsComparesFeaturesAlone()
    {
        for (const char* first : {"a,label\n0.5,x\n2.5,y\n", "a\n0.5\n2.5\n"}) {
            const ResultPtr result = compare({first, "a\n3.5\n5.5\n"}, {{"scale", "none"}});
            QCOMPARE(valuesFor(result, Method::Otdd)(0, 1), 9.0);
            QCOMPARE_LT(relativeError(valuesFor(result, Method::Wte)(0, 1), 9), 1e-6);
            VERIFY_CONTAINS(getDiagnostic(result->diagnostics, "no-labels").message.c_str(), "without labels");
            QVERIFY(testShift(*result, {}).classes.empty());
        }
    }

    void testSampleWeightsAreUsed()
    {
        const std::vector<std::string> tables{"a,sample_weight,label\n0,3,x\n4,1,x\n", "a,label\n0,x\n"};
        const Settings settings{{"scale", "none"}, {"method", "wasserstein"}};
        QCOMPARE(valuesFor(compare(tables, settings), Method::Wasserstein)(0, 1), 4.0);
        const auto path =
            saveZip(m_directory / "weighted.npz", {{"x.npy", npy("<f8", "2, 1", rawBytes<double>({0, 4}))},
                                                   {"y.npy", npy("<f8", "2,", rawBytes<double>({0, 0}))},
                                                   {"sample_weight.npy", npy("<f8", "2,", rawBytes<double>({3, 1}))}});
        QCOMPARE(analyse({{"a", readDataset(path)}})->inputs.tasks[0]->weights(), (std::vector{3.0, 1.0}));
    }

    void testMergedTablesKeepTheirCategories()
    {
        const auto tables = readTables(m_directory, {"a,city,label\n1,Oslo,x\n", "a,city,label\n2,Lima,x\n",
                                                     "a,city,label\n2,Lima,x\n1,Oslo,x\n"});
        QCOMPARE(valuesFor(analyse({{"merged", merged({tables[0], tables[1]}, false)}, tables[2]}), Method::Otdd)(0, 1),
                 0.0);
    }

    void testDiagnosticsSurviveSaving()
    {
        const ResultPtr result = compare({"id,a,label\n1,,x\n2,5,y\n", "id,a,label\n1,4,x\n2,5,y\n"});
        const ResultPtr saved = readResultFile(saveFile(m_directory / "result.h5", resultFileBytes(*result)));
        QCOMPARE(joined(getDiagnostic(saved->diagnostics, "unused-columns").tasks), "a|b");
        QVERIFY(saved->diagnostics == result->diagnostics);
        QVERIFY(saved->tasks[0].diagnostics == result->tasks[0].diagnostics);
    }

    void testLibraryReadsLaterTablesUnderItsSchema()
    {
        const auto makeHouses = [](int offset, const char* city) {
            return makeTable("area,city,price", 60, [=](int row) {
                return fmt::format("{},{},{}", row == 7 ? "" : fmt::format("{}", makeMeasurement(row)),
                                   row % 2 == 0 ? "Oslo" : city, offset + makeMeasurement(row, 1));
            });
        };
        const LibraryDirectory directory(m_directory / "library");
        directory.create(readTables(m_directory, {makeHouses(0, "Rome"), makeHouses(5, "Lima")}), {});
        const auto add = [&](const std::string& name, const std::string& text) {
            return directory.add(
                {{name, importDatasets({loadInput(saveFile(m_directory / "later.csv", text))}, directory.readSchema())
                            .front()}});
        };
        // Alone, it would get other bins.
        const Library copy = add("copy", makeHouses(0, "Rome"));
        QVERIFY(copy.embedding.tasks[0].task->hash() == directory.read().embedding.tasks[0].task->hash());
        const std::string text = makeHouses(0, "Rome");
        QVERIFY(add("headerless", text.substr(text.find('\n') + 1)).embedding.tasks[0].task->hash() ==
                copy.embedding.tasks[0].task->hash());
        VERIFY_CONTAINS(
            getDiagnostic(add("new", makeHouses(0, "Cali")).diagnostics, "unknown-categories").message.c_str(), "Cali");
    }

    void testOptionTokensLeaveUserTextAlone()
    {
        const std::string message =
            fmt::format("The column \" --scale none\" needs {}.", citeOption("missing", "drop"));
        QCOMPARE(formatMessage(message, [](const OptionReference& option) { return option.name + "=" + option.value; }),
                 "The column \" --scale none\" needs missing=drop.");
    }
};

TASKSCAPE_SUITE(TestTableDefaults)

} // namespace taskscape::test

#include "tst_table_defaults.moc"
