#include "tests/support/columns.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#include <ranges>

namespace taskscape::test {

class TestJson : public QObject {
    Q_OBJECT

    Scratch m_directory;

    /// The file has no extension unless `name` does, so that only its content identifies it.
    Contents readText(const std::string& text, const ReadOptions& options = {}, const std::string& name = "table")
    {
        return openContents(saveFile(m_directory / name, text), {options});
    }

    /// One record for each row, which is several parallel chunks in all.
    static std::string joinRecords(const std::function<std::string(int row)>& makeRecord, const char* separator)
    {
        std::string text = makeRecord(0);
        for (int row = 1; row < recordCount; ++row)
            text.append(separator).append(makeRecord(row));
        return text;
    }

    static constexpr int recordCount = 30'000;

private slots:
    void testEachLayoutGivesTheSameColumns_data()
    {
        QTest::addColumn<QString>("text");
        const QString first = "{\"x\": 1.5, \"y\": \"a\"}";
        const QString second = "{\"y\": \"b\", \"x\": 2}";
        const QString records = "[" + first + ", " + second + "]";
        QTest::newRow("records") << records;
        QTest::newRow("byte order mark") << QChar(0xFEFF) + ("\n" + records);
        QTest::newRow("lines") << first + "\r\n\r\n" + second + "\r\n";
        QTest::newRow("indented documents") << QString(first + "\n" + second).replace(", ", ",\n  ");
        QTest::newRow("wrapped") << "{\"data\": " + records + "}";
        QTest::newRow("wrapped twice") << "{\"response\": {\"count\": 2, \"items\": " + records + "}}";
        QTest::newRow("splits") << "{\"test\": [" + first + "], \"train\": " + records + "}";
        QTest::newRow("column arrays") << "{\"x\": [1.5, 2], \"y\": [\"a\", \"b\"]}";
        QTest::newRow("column arrays in splits")
            << "{\"test\": {\"x\": [1]}, \"train\": {\"x\": [1.5, 2], \"y\": [\"a\", \"b\"]}}";
        QTest::newRow("split")
            << "{\"columns\": [\"x\", \"y\"], \"index\": [0, 1], \"data\": [[1.5, \"a\"], [2, \"b\"]]}";
        QTest::newRow("columns") << "{\"x\": {\"0\": 1.5, \"1\": 2}, \"y\": {\"1\": \"b\", \"0\": \"a\"}}";
        QTest::newRow("named columns") << "{\"x\": {\"p\": 1.5, \"q\": 2}, \"y\": {\"p\": \"a\", \"q\": \"b\"}}";
        QTest::newRow("index") << "{\"0\": " + first + ", \"1\": " + second + "}";
        QTest::newRow("named index") << "{\"p\": " + first + ", \"q\": " + second + "}";
        QTest::newRow("table") << "{\"schema\": {\"fields\": []}, \"data\": " + records + "}";
    }
    void testEachLayoutGivesTheSameColumns()
    {
        QFETCH(QString, text);
        for (const char* name : {"table", "table.json.gz"}) {
            const Contents contents = readText(text.toStdString(), {}, name);
            QCOMPARE(describeColumn(contents, "x"), "Number: 1.5; 2");
            QCOMPARE(describeColumn(contents, "y"), "Text: a; b");
            for (const TableColumn& column : contents.table->columns | std::views::drop(2))
                QVERIFY(column.declaredRole == ColumnRole::Identifier);
        }
    }

    void testArraysOfValuesHaveNoHeader()
    {
        for (const char* text : {"[[1, \"a\"], [2, \"b\"]]", "[1, \"a\"]\n[2, \"b\"]\n"}) {
            QCOMPARE(describeTable(readText(text)), "0: Number: 1; 2\n1: Text: a; b");
            QVERIFY(!readText(text).table->hasHeader);
        }
        QCOMPARE(describeTable(readText("[3, null]")), "0: Number: 3; -");
        QCOMPARE(describeTable(readText("{\"v\": [1, 2]}\n", {}, "one.jsonl")), "v: Vector: 1 2");
    }

    void testTableSchemaDeclaresRoles()
    {
        QCOMPARE(
            describeTable(readText("{\"schema\": {\"primaryKey\": [\"k\"], \"fields\": [{\"name\": \"t\", \"type\": "
                                   "\"datetime\"}, {\"name\": \"c\", \"constraints\": {\"enum\": [4]}}]}, "
                                   "\"data\": [{\"k\": 1, \"t\": \"2020-01-01\", \"c\": 4}]}")),
            "k: Number/Identifier: 1\nt: Text/Time: 2020-01-01\nc: Number/Categorical: 4");
    }

    void testValuesDecideTheColumnType_data()
    {
        QTest::addColumn<QString>("cells");
        QTest::addColumn<QString>("expected");
        const auto addRow = [](const char* cells, const char* expected) { QTest::newRow(cells) << cells << expected; };
        addRow("true; null; false", "Number: 1; -; 0");
        addRow("NaN; -Infinity; 1e-3", "Number: -; -; 0.001");
        addRow("\"NaN \\\" NaN\"; NaN; \"\"", "Text: NaN \" NaN; -; -");
        addRow("1; \"<0.5\"; \"2.5\"; \"NA\"", "Number: 1; \"<0.5\"; 2.5; -");
        addRow("\"a\"; 7; \"b\"; \"c\"; 7", "Text: a; 7; b; c; 7");
        addRow("9007199254740993; 5; 123456789012345678901234", "Text: 9007199254740993; 5; 123456789012345678901234");
        addRow("123456789012345678901234; 5", "Text: 123456789012345678901234; 5");
        addRow("null; [1, 2.5]; []; [NaN, 4]", "Vector: - -; 1 2.5; - -; - 4");
        addRow("[\"a\", \"b\"]; []; null", "TagList: a|b; ; -");
        addRow("[1]; [2, 10]", "TagList: 1; 2|10");
        addRow("[0.5]; [1, 2]", "Unsupported: has lists of different lengths, from 1 to 2");
        addRow("[0.5]; 1", "Unsupported: has a list in some rows and a single value in others");
        addRow("[{\"a\": 1}]; null", "Unsupported: has lists of objects");
    }
    void testValuesDecideTheColumnType()
    {
        QFETCH(QString, cells);
        QFETCH(QString, expected);
        const QString text = "{\"v\": " + cells.replace("; ", "}\n{\"v\": ") + "}\n";
        QCOMPARE(describeColumn(readText(text.toStdString()), "v"), expected);
    }

    void testNestedObjectsAndAbsentKeys()
    {
        const Contents contents =
            readText("[{\"a\": null}, {\"a\": {\"b\": 1, \"c\": {\"d\": \"x\"}}}, {\"e\": 2, \"e\": 3}]");
        QCOMPARE(describeTable(contents), "a.b: Number: -; 1; -\na.c.d: Text: -; x; -\ne: Number: -; -; 2");
        QCOMPARE(findDiagnostic(contents.diagnostics, "duplicate-keys")->values, (DiagnosticValues{{"e"}, 1}));
    }

    void testNestedListsAreArrays()
    {
        const Contents contents = readText("[{\"m\": [[1, 2, 3], [4, 5, 6]]}, {\"m\": [[7, 8, 9], [10, 11, 12]]}]");
        QCOMPARE(contents.arrays.at(0).text(), "m (2 × 2 × 3)");
        QCOMPARE(contents.arrays[0].read().numbers.column(3), (Vector{{4, 10}}));
    }

    void testUnusedKeysAreReported()
    {
        const Contents contents =
            readText("{\"data\": [[1, 2], [3, 4], [5, 6]], \"y\": [0, 1, 0], \"names\": [\"a\", \"b\"]}");
        QCOMPARE(describeTable(contents), "data: Vector: 1 2; 3 4; 5 6\ny: Number: 0; 1; 0");
        QCOMPARE(findDiagnostic(contents.diagnostics, "unused-keys")->values.columns,
                 std::vector<std::string>{"names"});

        const std::string twoTables = "{\"users\": [{\"x\": 1}], \"items\": [{\"x\": 2}]}";
        VERIFY_REFUSED(readText(twoTables), "several arrays of records: users, items");
        QCOMPARE(describeTable(readText(twoTables, {.member = "items"})), "x: Number: 2");
        VERIFY_REFUSED(readText("{\"version\": 3}"), "holds no table");
        VERIFY_REFUSED(readText("[]"), "no values");
    }

    void testChunksAreJoinedInOrder()
    {
        // The string imitates a boundary between records, and the list first appears in a late chunk.
        const auto makeRecord = [](int row) {
            return fmt::format("{{\"x\": {}, \"s\": \"}},{{{}\", \"v\": {}}}",
                               row == 29'000 ? "\"?!\"" : std::to_string(row), row % 3,
                               row < 25'000 ? "null" : "[0.5, 1]");
        };
        // Here the nested objects do, so that the first guess at the boundaries is wrong.
        const auto makeNestingRecord = [&](int row) {
            return makeRecord(row).insert(1, "\"n\": [{\"n\": 1},{\"n\": 2},{\"n\": 3},{\"n\": 4}], ");
        };
        for (const std::string& text : {joinRecords(makeRecord, "\n"), "[" + joinRecords(makeRecord, ",") + "]",
                                        "[" + joinRecords(makeNestingRecord, ",\n") + "]"}) {
            const Table table = readText(text).table.value();
            QCOMPARE(table.rowCount, recordCount);
            const auto columns = std::span(table.columns).last(3);
            QVERIFY(columns[0].toNumbers().head(29'000) == Vector::LinSpaced(29'000, 0, 28'999));
            QCOMPARE(columns[0].strayCells.at(0).row, 29'000);
            QCOMPARE(columns[1].texts.names.at(columns[1].texts.codes.back()), "},{2");
            QCOMPARE(columns[2].numbers->column(1).array().isNaN().count(), 25'000);
            QCOMPARE(columns[2].numbers->column(1).tail(5000).sum(), 5000.0);
        }
    }

    void testSyntaxErrorNamesItsLine()
    {
        VERIFY_REFUSED(readText("[\n{\"a\": NaN},\n{\"a\": 2}\n{\"a\": 3}\n]"), "line 4: invalid JSON");
        VERIFY_REFUSED(readText("{\"a\": 1}\n{\"a\": 2}\n{\"a\": 3\n{\"a\": 4}\n"), "line 3: invalid JSON");
        VERIFY_REFUSED(readText("{\"a\": 1},\n{\"a\": 2},\n"), "line 1: invalid JSON");
        VERIFY_REFUSED(readText("{'a': 1, 'b': 2}\n{'a': 2, 'b': 3}\n"), "line 1: invalid JSON");
        VERIFY_REFUSED(readText("[{\"a\": 1},\n{\"a\": \"cut"), "line 2: invalid JSON");
        VERIFY_REFUSED(readText(std::string(100, '[') + std::string(100, ']')), "nested more than 32 deep");
        const auto makeRecord = [](int row) {
            return fmt::format("{{\"number\": {}}}", row == 28'000 ? "1.2.3" : "123456");
        };
        VERIFY_REFUSED(readText(joinRecords(makeRecord, "\n")), "line 28001: invalid JSON");
    }

    void testDelimitedTextWithBracketsIsNotJson()
    {
        QCOMPARE(describeColumn(readText("[mass],[n]\n1,2\n3,4\n"), "[n]"), "Number: 2; 4");
        QCOMPARE(describeColumn(readText("[1, 2]\t5\n[3, 4]\t6\n"), "1"), "Number: 5; 6");
        QCOMPARE(describeColumn(readText("{1a-2b},5\n{3c-4d},6\n"), "1"), "Number: 5; 6");
        QCOMPARE(describeColumn(readText("a,b\n1,2\n3,4\n", {}, "misnamed.json"), "b"), "Number: 2; 4");
    }

    void testShardsAreJoined()
    {
        saveFile(m_directory / "shards/site=a/part-0.json.gz", "{\"x\": 1}\n{\"x\": 2}\n");
        saveFile(m_directory / "shards/site=b/part-0.json", "{\"y\": \"p\", \"x\": 3}\n");
        saveFile(m_directory / "shards/_SUCCESS", "");
        QCOMPARE(describeTable(openContents(m_directory / "shards")),
                 "x: Number: 1; 2; 3\ny: Text: -; -; p\nsite: Text/Categorical: a; a; b");
    }

    void testArchiveTellsDataFromItsDescription()
    {
        const auto readArchive = [&](const Members& members) {
            return describeColumn(openContents(saveZip(m_directory / "archive.zip", members, true)), "x");
        };
        const std::string records = "[{\"x\": 1}, {\"x\": 2}]";
        QCOMPARE(readArchive({{"rows.json", records}, {"dataset_info.json", records + "  "}, {"README.md", "#"}}),
                 "Number: 1; 2");
        QCOMPARE(readArchive({{"test.jsonl", "{\"x\": 1}"}, {"train.jsonl", "{\"x\": 3}"}}), "Number: 3");
        QCOMPARE(readArchive({{"rows.csv", "x,y\n5,1\n6,2\n"}, {"about.json", "{}"}}), "Number: 5; 6");
        VERIFY_REFUSED(readArchive({{"rows.json", records}, {"classes.txt", "a\nb\n"}}), "rows.json, classes.txt");
    }
};

TASKSCAPE_SUITE(TestJson)

} // namespace taskscape::test

#include "tst_json.moc"
