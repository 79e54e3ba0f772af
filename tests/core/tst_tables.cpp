#include "core/base/random.h"
#include "core/formats/csv_cells.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestTables : public QObject {
    Q_OBJECT

    Scratch m_directory;

    [[nodiscard]] DatasetPtr read(const std::string& text, const ReadOptions& options = {}) const
    {
        return readDataset(saveFile(m_directory / "table.csv", text), options);
    }
    [[nodiscard]] NamedDataset task(const std::string& name, const std::string& text,
                                    const ReadOptions& options = {}) const
    {
        return {name, readDataset(saveFile(m_directory / (name + ".csv"), text), options)};
    }
    [[nodiscard]] double distance(const std::string& a, const std::string& b, const Settings& settings = {}) const
    {
        return valuesFor(analyse(readTables(m_directory, {a, b}), settings), Method::Otdd)(0, 1);
    }

private slots:
    void aFileAsPeopleSaveItIsTheCleanOne_data()
    {
        QTest::addColumn<QByteArray>("text");
        const auto add = [](const char* name, const QByteArray& text) { QTest::newRow(name) << text; };
        add("clean", "a,b,kind\n1.5,2000,x\n-3,0.25,y\n4,7,x\n0,1,y\n");
        add("no header", "1.5,2000,x\n-3,0.25,y\n4,7,x\n0,1,y");
        add("label first", "kind\ta\tb\nx\t1.5\t2000\ny\t-3\t.25\nx\t4\t7\ny\t0\t1\n");
        add("label between", "a|Class|b\r1.5|x|2e3\r-3|y|0.25\r+4|x|7\r0|y|1\r");
        add("decimal commas", "\xEF\xBB\xBF"
                              "a;b;kind\r\n1,5;2.000,0;x\r\n-3;0,25;y\r\n4;7;x\r\n0;1;y\r\n");
        add("quoted decimal commas", "a,b,kind\n\"1,5\",2000,x\n-3,\"0,25\",y\n4,7,x\n0,1,y\n");
        add("thousands", "a,b,kind\n1.5,\"2,000\",x\n\u22123,25%,y\n$4,7,x\n0,1,y\n");
        add("title and remarks", "Survey of 2020, by site\n\n,,\na,b,kind\n1.5,2000,x\n\n-3,0.25,y\n,,\n# "
                                 "checked\n4,7,x\n0,1,y\nSource: us\n");
        add("padded title and total", "Survey,,\na,b,kind\n1.5,2000,x\n-3,0.25,y\n4,7,x\n0,1,y\n2.5,2008.25,Total\n");
        add("units and a second header", "sep=;\na;b;kind\ncm;cm;\n1.5;2000;x\n-3;0.25;y\na;b;kind\n4;7;x\n0;1;y\n");
        add("pandas index", ",a,b,kind\n7,1.5,2000,x\n3,-3,0.25,y\n9,4,7,x\n1,0,1,y\n");
        add("pandas numbers", ",0,1,label\n0,1.5,2000,x\n1,-3,0.25,y\n2,4,7,x\n3,0,1,y\n");
        add("R", "\"a\" \"b\" \"kind\"\n\"1\" 1.5 2000 \"x\"\n\"2\" -3 0.25 \"y\"\n\"3\" 4 7 \"x\"\n\"4\" 0 1 \"y\"\n");
        add("aligned", "  a     b  kind\n1.5  2000  x\n -3  0.25  y\n  4     7  x\n  0     1  y\n");
        add("spaces and trailing separators", "a, b, kind,\n 1.5, 2000 , x ,\n-3, 0.25, \"y\",\n4, 7, x,\n0, 1, y,\n");
        add("text and identifiers", "Patient ID,a,note,b,label\n11,1.5,\"one, \"\"two\"\"\nthree\",2000,x\n12,-3,5\" "
                                    "nail,0.25,y\n13,4,,7,x\n14,0,ok,1,y\n");
        add("the label twice", "a,b,label,label_name\n1.5,2000,0,x\n-3,0.25,1,y\n4,7,0,x\n0,1,1,y\n");
    }
    void aFileAsPeopleSaveItIsTheCleanOne()
    {
        QFETCH(QByteArray, text);
        // Four rows cannot show that the notes are free text rather than categories.
        const DatasetPtr dataset = read(text.toStdString(), {.exclude = text.contains(",note,") ? "note" : ""});
        QCOMPARE(relativeError(getRows(*dataset), Matrix{{1.5, 2000}, {-3, 0.25}, {4, 7}, {0, 1}}), 0.0);
        QCOMPARE(joined(pick(dataset->labels.names, dataset->labels.codes)), "x|y|x|y");
    }

    void seededTablesSurviveEveryDialect()
    {
        for (std::uint64_t seed = 0; seed < 120; ++seed) {
            Random random(seed);
            const auto oneOf = [&](std::initializer_list<const char*> all) {
                return std::string(all.begin()[random.below(std::ssize(all))]);
            };
            const std::string separator = oneOf({",", ";", "\t", "|"});
            const std::string ending = oneOf({"\n", "\r\n", "\r"});
            const bool hasCommas = separator != "," && random.below(2) == 0;
            // Every tenth is several pieces long, so quoted line breaks fall on their borders.
            const Matrix values =
                random.normalMatrix(seed % 10 == 0 ? 9000 : 6 + random.below(30), 2 + random.below(5));
            const Index labelPlace = random.below(values.cols() + 1);
            const std::vector<std::string> names{"plain", "with" + separator + "it", "two" + ending + "lines"};
            std::string text = oneOf({"", "A title\n\n"});
            for (Index row = random.below(2) - 1; row < values.rows(); ++row) {
                std::vector<std::string> cells;
                for (Index column = 0; column < values.cols(); ++column) {
                    std::string& cell = cells.emplace_back(row < 0 ? fmt::format("f{}", column)
                                                                   : fmt::format("{}", values(row, column)));
                    std::ranges::replace(cell, '.', hasCommas ? ',' : '.');
                }
                cells.insert(cells.begin() + labelPlace, row < 0 ? "group" : fmt::format("\"{}\"", names[row % 3]));
                text += fmt::format("{}{}", fmt::join(cells, separator), ending);
            }
            const DatasetPtr dataset = read(text);
            QVERIFY2(relativeError(getRows(*dataset), values) == 0, qPrintable(QString::number(seed)));
            QCOMPARE(std::set(dataset->labels.names.begin(), dataset->labels.names.end()),
                     std::set(names.begin(), names.end()));
        }
    }

    void anAmbiguousFileListsTheCandidates()
    {
        const std::string text = "site,a,sex\nn,1.5,f\nn,2.5,m\ns,3.5,f\ns,4.5,m\n";
        VERIFY_REFUSED(read(text), "any of the columns site, sex. Name it with --label-column");
        for (const char* name : {"SEX", "2", "-1"})
            QCOMPARE(read(text, {.labelColumn = name})->labels.codes, (Indices{0, 1, 0, 1}));
        VERIFY_REFUSED(read(text, {.labelColumn = "age"}), "no column \"age\". Its columns are site, a, sex");
        const std::string doubtful = "a;label\n1,250;x\n2,500;y\n";
        VERIFY_REFUSED(read(doubtful), "--decimal");
        QCOMPARE(read(doubtful, {.decimal = "comma"})->maximum, 2.5);
        QCOMPARE(read(doubtful, {.decimal = "point"})->maximum, 2500.0);
    }

    void mistakesAreNamedByTheirLine()
    {
        VERIFY_REFUSED(read("a,label\n1,x\n2,x\n3,y,4\n5,y\n"), "line 4: there are more than the 2 cells");
        VERIFY_REFUSED(read("a,label\n1,x\n2,x\n3,y\n4,\"y\n5,y\n"), "line 5: a quote");
        VERIFY_REFUSED(read("a,b,label\n"), "no rows of data");
        VERIFY_REFUSED(read("<!DOCTYPE html><html>"), "web page");
        const NamedDataset typo = task("typo", "a,b,label\n1,1,x\n2,1,x\n3O,2,y\n4,2,y\n5,3,y\n");
        VERIFY_CONTAINS(joined(formatDiagnostics(analyse({typo})->diagnostics)), "line 4 holds \"3O\"");
        QCOMPARE(analyse({typo}, {{"missing", "drop"}})->tasks[0].sourceRows, (Indices{0, 1, 3, 4}));
    }

    void anAccentIsOneClassHoweverItIsEncoded()
    {
        const DatasetPtr dataset = read("a,label\n1,caf\xC3\xA9\n2,cafe\xCC\x81\n3,t\x1B\n4,t\x1B\n");
        QCOMPARE(analyse({{"drinks", dataset}})->tasks[0].classNames, (std::vector<std::string>{"café", "t\x1B"}));
    }

    void aFirstRowThatCountsIsDataUnderAHeader()
    {
        QCOMPARE(read("a,b,c,label\n0,1,2,x\n4,5,7,y\n3,3,3,x\n")->rows(), 3);
    }

    void columnsAreMatchedByName()
    {
        const std::string table = "Fixed Acidity,pH,Größe,label\n1,2,3,x\n4,5,7,y\n";
        QCOMPARE(distance(table, "LABEL;GRÖSSE;fixed_acidity;PH\nx;3;1;2\ny;7;4;5\n"), 0.0);
        QCOMPARE(distance(table, "1,2,3,x\n4,5,7,y\n"), 0.0);
        const std::string renamed = "pH,sugar,Größe,label\n2,9,3,x\n5,9,7,y\n";
        VERIFY_REFUSED(distance(table, renamed), "Only in the first: Fixed Acidity. Only in the second: sugar");
        QCOMPARE(distance(table, renamed, {{"columns", "shared"}}), 0.0);
        QCOMPARE_GT(distance(table, renamed, {{"columns", "position"}}), 0.0);
        QCOMPARE(distance(table, "pH,fixed acidity,Größe,label\n2,,3,x\n5,NA,7,y\n", {{"missing", "drop"}}), 0.0);
        VERIFY_CONTAINS(joined(formatDiagnostics(
                            analyse({task("a", table), task("b", "p,q,r,label\n1,2,3,x\n4,5,7,y\n")})->diagnostics)),
                        "matched by position");
    }

    void textColumnsAreLeftOutOrOneHot()
    {
        const std::string a = "size,colour,label\n1,red,x\n1,red,x\n";
        const std::string b = "size,colour,label\n1,blue,x\n1,blue,x\n";
        QCOMPARE(distance(a, b), 4.0);
        QCOMPARE(valuesFor(analyse(readTables(m_directory, {a, b}, {.textColumns = "skip"})), Method::Otdd)(0, 1), 0.0);
    }

    void missingCellsAreFilledFromAllTasksTogether()
    {
        const ResultPtr result =
            analyse({task("a", "a,b,label\n0,1,x\n,1,x\n3,1,x\n"), task("b", "a,b,label\n9,1,x\n")},
                    {{"missing", "mean"}, {"scale", "none"}});
        QCOMPARE(relativeError(result->inputs.tasks[0]->features()->values(), Matrix{{0, 1}, {4, 1}, {3, 1}}), 0.0);
    }

    void labelsMayBeInTheTableBeside()
    {
        saveFile(m_directory / "y_train.csv", "kind\ncat\ndog\ncat\n");
        const DatasetPtr dataset = readDataset(saveFile(m_directory / "X_train.csv", "a,b\n1,0\n2,1\n3,1\n"));
        QCOMPARE(dataset->width(), 2);
        QCOMPARE(dataset->labels.codes, (Indices{0, 1, 0}));
        saveFile(m_directory / "projector/metadata.tsv", "sea lion\nsea lion\nowl\n");
        QCOMPARE(
            joined(readDataset(saveFile(m_directory / "projector/vectors.tsv", "1\t2\n3\t4\n5\t6\n"))->labels.names),
            "owl|sea lion");
    }

    void onlyNumbersAreNumbers()
    {
        for (const char* text : {"1,23,4", "1.2.3", "2020-01-05", "12:30", "--5", "e5", "1 2", "0x10", "%"})
            QVERIFY2(!writtenNumber(text, '.'), text);
        QCOMPARE(writtenNumber("(1 234,5)", ','), -1234.5);
        QCOMPARE(writtenNumber("1'234.5", '.'), 1234.5);
        QVERIFY(!writtenNumber("1.5", ','));
    }
};

TASKSCAPE_SUITE(TestTables)

} // namespace taskscape::test

#include "tst_tables.moc"
