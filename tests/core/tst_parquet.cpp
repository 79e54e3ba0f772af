#include "core/store/helper_program.h"
#include "tests/support/columns.h"
#include "tests/support/files.h"
#include "tests/support/saved_rows.h"
#include "tests/support/test.h"

#include <QProcess>

namespace taskscape::test {

/// The values are those that tests/support/write_arrow_files.py gives pyarrow and pandas.
class TestParquet : public QObject {
    Q_OBJECT

    Scratch m_directory;

    Contents readFile(const std::string& name, const ReadOptions& options = {})
    {
        return openContents(m_directory / name, {options});
    }

private slots:
    void initTestCase()
    {
        const QString python = besideThisProgram("../python-tools/bin/python").c_str();
        QCOMPARE(QProcess::execute(python,
                                   {TASKSCAPE_TESTS_DIR "/support/write_arrow_files.py", (m_directory / "").c_str()}),
                 0);
    }

    void testReusedHelperFollowsTheWorkingDirectory()
    {
        const auto previous = std::filesystem::current_path();
        const Index rowCount = openContents(sampleFile("tables/frame.parquet")).table->rowCount;
        std::filesystem::current_path(sampleFile("tables"));
        const auto restore = qScopeGuard([&] { std::filesystem::current_path(previous); });
        QCOMPARE(openContents("frame.parquet").table->rowCount, rowCount);
    }

    void testSavingKeepsTypesAndReportsOmissions()
    {
        const LoadedTask task = loadTask(m_directory / "types.parquet", {.features = "byte", .labels = "none"});
        const Diagnostics warnings = saveTasks({task}, m_directory / "saved.parquet");
        QCOMPARE(joined(warnings |
                        std::views::transform([](const Diagnostic& warning) { return warning.values.columns.at(0); }) |
                        std::ranges::to<std::vector>()),
                 "ragged|map|audio");
        const ReadContext verbatim{.isVerbatim = true};
        const Table source = openContents(m_directory / "types.parquet", verbatim).table.value();
        const Table saved = openContents(m_directory / "saved.parquet", verbatim).table.value();
        for (const char* name :
             {"int", "byte", "half", "decimal", "bool", "large", "unsigned", "timestamp", "date", "fixed", "tags"}) {
            const TableColumn& expected = *std::ranges::find(source.columns, name, &TableColumn::name);
            const TableColumn& actual = *std::ranges::find(saved.columns, name, &TableColumn::name);
            QVERIFY2(actual.storedType == expected.storedType && actual.arrowType == expected.arrowType, name);
            QCOMPARE(describeTable({.table = Table{3, {actual}}}), describeTable({.table = Table{3, {expected}}}));
        }
    }

    void testEachArrowTypeBecomesATypedColumn_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"types.parquet", "types.arrow", "types.feather"})
            QTest::newRow(name) << name;
    }
    void testEachArrowTypeBecomesATypedColumn()
    {
        QFETCH(QString, name);
        const Contents contents = readFile(name.toStdString());
        const QStringList expected{"int: Number: -1; -; 300",
                                   "byte: Number: 0; 7; 255",
                                   "half: Number: 0.5; 1; 2",
                                   "decimal: Number: 1.25; -; -3.5",
                                   "bool: Number: 1; -; 0",
                                   "large: Text: 4611686018427387905; -; 4611686018427387906",
                                   "unsigned: Text: 18446744073709551615; 1; 2",
                                   "null: Number: -; -; -",
                                   "text: Text: b; -; é",
                                   "view: Text: longer than twelve bytes; -; b",
                                   "category: Text/Categorical: c; -; a",
                                   "timestamp: Number/Time: 1.5; -; 86400",
                                   "date: Number/Time: 86400; -86400; -",
                                   "time: Number/Time: 60; -; 3600",
                                   "duration: Number: 120; -; 0",
                                   "point.x: Number: 1; -; 3",
                                   "point.tag.name: Text: p; -; -",
                                   "vector: Vector: 1 2; - -; 5 -",
                                   "fixed: Vector: 1 2; 3 4; 5 6",
                                   "ragged: Unsupported: has lists of different lengths, from 1 to 2",
                                   "tags: TagList: b|a¦c; ; -",
                                   "codes: TagList: 3; 10|3; ",
                                   "objects.kind: TagList: cat|dog; ; cat",
                                   "map: Unsupported: has the Arrow type map",
                                   "audio: Unsupported: has binary data that is no image",
                                   "image.path: Text/Identifier: 0.pgm; 1.pgm; 2.pgm"};
        QCOMPARE(describeTable(contents).split('\n'), expected);

        QCOMPARE(contents.arrays.size(), 3U);
        QCOMPARE(contents.arrays[0].key, "image");
        QCOMPARE(contents.arrays[1].text(), "grid (3 × 2 × 2)");
        const Matrix grid = contents.arrays[1].read().numbers.values();
        QVERIFY(grid.row(1).array().isNaN().all());
        QCOMPARE(relativeError(grid.row(2), Matrix{{5, 6, 7, 8}}), 0.0);
        QCOMPARE(contents.arrays[2].text(), "tensor (3 × 2 × 3)");
        QCOMPARE(contents.arrays[2].read().numbers.column(5), (Vector{{5, 11, 17}}));
    }

    void testDictionariesOfViewsAndNumbersAreCategorical()
    {
        QCOMPARE(describeTable(readFile("dictionaries.feather")),
                 "views: Text/Categorical: b; a; b\nnumbers: Number/Categorical: 5; 9; 5");
    }

    void testPandasIndexIsAnIdentifier()
    {
        for (const char* name : {"indexed.parquet", "indexed.parquet.gz"}) {
            QCOMPARE(describeColumn(readFile(name), "patient"), "Number/Identifier: 7; 9; 8");
            QCOMPARE(describeColumn(readFile(name), "x"), "Number: 0.5; 1.5; 2.5");
        }
    }

    void testHivePartitionKeysAreColumns()
    {
        for (const char* name : {"hive", "hive.zip", "hive.tar.gz"})
            QCOMPARE(describeTable(readFile(name)), "patient: Number: 8; 9; 7\nx: Number: 2.5; 1.5; 0.5\n"
                                                    "year: Text/Categorical: 2020; 2020; 2021\n"
                                                    "site: Text/Categorical: -; train station; a/b");
    }

    void testClassLabelsKeepTheirNames()
    {
        QCOMPARE(describeTable(readFile("classes.parquet")),
                 "kind: Text/Categorical: cat; -; dog\ntags: TagList: dog|cat; cat|emu; emu|dog\nobjects.kind: "
                 "TagList: emu; ; -");
        QCOMPARE(describeTable(readFile("one_class.parquet")), "x: Number: 5\nkind: Text/Label: emu");
    }

    void testConfigurationsAreNeverJoined()
    {
        VERIFY_REFUSED(readFile("configs"), "several tables: en/train, fr/train. Choose one with --member");
        QCOMPARE(describeTable(readFile("configs", {.member = "fr"})), "x: Number: 2");
        QCOMPARE(describeTable(readFile("configs", {.split = "test", .member = "en"})), "x: Number: 1");
        QCOMPARE(describeTable(readFile("configs", {.split = "unsupervised"})), "x: Number: 3");
        QCOMPARE(describeTable(readFile("configs", {.member = "test-00000-of-00001.parquet"})), "x: Number: 1");
        VERIFY_REFUSED(readFile("configs", {.split = "val"}), "has no split \"val\"");
    }

    void testStateFileListsTheShards()
    {
        QCOMPARE(describeTable(readFile("saved/train")), "x: Number: 0");
        QCOMPARE(getDiagnosticMessage(readFile("saved/train"), "unlisted-files"),
                 "1 file not listed in state.json skipped");
        QCOMPARE(readFile("saved").split, "train");
        QCOMPARE(describeTable(readFile("saved", {.split = "val"})), "x: Number: 1");
        std::filesystem::remove(m_directory / "saved/train/data-00000-of-00001.arrow");
        VERIFY_REFUSED(readFile("saved"), "lacks train/data-00000-of-00001.arrow");
    }

    void testShardColumnsAreMatchedByName()
    {
        const Contents contents = readFile("shards");
        QCOMPARE(describeTable(contents), "a: Number: 1; 2\nb: Text: x; y\nc: Number: 1; 2.5\n"
                                          "d: Unsupported: has the type int64 in one shard and list in another\n"
                                          "extra: Number: -; 4");
        QCOMPARE(findDiagnostic(contents.diagnostics, "shard-columns-differ")->values,
                 (DiagnosticValues{{"extra"}, 1}));
        QCOMPARE(readFile("many").table->columns.at(0).toNumbers(), Vector::LinSpaced(300, 0, 299));
    }

    void testRowGroupsAndBatchesKeepRowOrder()
    {
        const Table table = readFile("row_groups.parquet").table.value();
        QCOMPARE(table.rowCount, 100'000);
        const Vector rows = Vector::LinSpaced(100'000, 0, 99'999);
        QVERIFY(table.columns.at(0).toNumbers() == rows / 2);
        QVERIFY(table.columns.at(3).numbers->column(0) == rows * 3);
        const std::vector<std::string> identifiers = pick(table.columns[1].texts.names, table.columns[1].texts.codes);
        const std::vector<std::string> groups = pick(table.columns[2].texts.names, table.columns[2].texts.codes);
        for (int row = 0; row < table.rowCount; ++row) {
            QCOMPARE(identifiers[row], fmt::format("row {}", row));
            QCOMPARE(groups[row], fmt::format("group {}", row / 7000));
        }
        QCOMPARE(table.columns[2].texts.names.size(), 15U);
    }

    void testDamagedAndEmptyFilesAreNamed()
    {
        VERIFY_REFUSED(readFile("truncated.parquet"), "truncated.parquet cannot be read as Parquet");
        VERIFY_REFUSED(readFile("empty.parquet"), "has 0 rows");
        saveFile(m_directory / "many/part-300.parquet", "not Parquet");
        VERIFY_REFUSED(readFile("many"), "part-300.parquet cannot be read as Parquet");
    }
};

TASKSCAPE_SUITE(TestParquet)

} // namespace taskscape::test

#include "tst_parquet.moc"
