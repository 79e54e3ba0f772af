#include "core/import/file_names.h"
#include "core/import/time_values.h"
#include "core/persistence/task_steps.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// The roles and the target that inference gives to columns.
class TestSchema : public QObject {
    Q_OBJECT

    Scratch m_directory;

    [[nodiscard]] std::vector<NamedDataset> read(const std::vector<std::string>& texts,
                                                 const ReadOptions& options = {}) const
    {
        return readTables(m_directory, texts, options);
    }

    /// "size,NAME,label"
    static std::string makeWithColumn(const std::string& name, const std::function<std::string(int)>& makeCell)
    {
        return makeTable("size," + name + ",label", 60, [&](int row) {
            return fmt::format("{},{},{}", makeMeasurement(row), makeCell(row), "xy"[row % 2]);
        });
    }

    /// "area,age,NAME"
    static std::string makeWithTarget(const std::string& name, const std::function<std::string(int)>& makeCell)
    {
        return makeTable("area,age," + name, 300, [&](int row) {
            return fmt::format("{},{},{}", makeMeasurement(row), makeMeasurement(row, 1), makeCell(row));
        });
    }

    static int makeBellShaped(int row)
    {
        return static_cast<int>(3 * (makeMeasurement(row, 2) + makeMeasurement(row, 3) + makeMeasurement(row, 4)));
    }

private slots:
    void testRoleFollowsNameAndValues_data()
    {
        QTest::addColumn<QByteArray>("text");
        QTest::addColumn<QString>("expected");
        const auto add = [](const char* name, const char* role, const auto& makeCell) {
            QTest::newRow(name) << QByteArray::fromStdString(makeWithColumn(name, [&](int row) {
                return fmt::format("{}", makeCell(row));
            })) << QString("size:numeric|%1:%2|label:label").arg(name, role);
        };
        const auto scramble = [](int row) { return row * 37 % 60; };
        add("RowNumber", "identifier", [](int row) { return 300 + row; });
        add("shuffled", "identifier", scramble);
        add("steady", "identifier", [](int row) { return 9000 + 8 * row + row % 5; });
        add("order_no", "identifier", [&](int row) { return 100000 + 17 * scramble(row); });
        add("store_id", "identifier", [](int row) { return row % 3; });
        add("invoice", "identifier",
            [&](int row) { return fmt::format("{}{}", row % 4 == 0 ? "C" : "", 540000 + 7 * scramble(row)); });
        add("token", "identifier", [](int row) { return computeHash(row).hex(); });
        add("education_num", "numeric", [](int row) { return row % 7; });
        add("population", "numeric", [&](int row) { return 1000 + 7919 * scramble(row); });
        add("reaction_time", "numeric", [](int row) { return makeMeasurement(row, 1); });
        add("crp", "numeric",
            [](int row) { return row % 3 == 0 ? "<0.5" : fmt::format("{}", makeMeasurement(row, 1)); });
        add("seconds", "time", [&](int row) { return 1704067200 + 977 * scramble(row); });
        add("milliseconds", "time", [&](int row) { return 1704067200000 + 977 * scramble(row); });
        add("compact", "time", [](int row) { return 20240101 + row % 28; });
        add("written", "time", [](int row) { return fmt::format("\"Jan {}, 2024\"", 1 + row % 5); });
        add("order_date", "time", [](int row) { return 45000 + row % 9; });
        add("city", "categorical", [](int row) { return std::array{"Oslo", "Rome", "Lima"}.at(row % 3); });
        add("children", "categorical", [](int row) { return std::array{"0", "1", "2", "3+"}.at(row % 4); });
        add("zip", "categorical", [](int row) { return 10001 + 5000 * (row % 3); });
        add("comment", "text", [](int row) { return fmt::format("the remark on sample {}", row); });
        add("embedding", "vector", [](int row) { return fmt::format("\"[{}, 2.5, -1e-3]\"", row); });
        add("numpy", "vector", [](int row) { return fmt::format("[ {}.  2.5 -1. ]", row); });
        add("sample_weight", "weight", [](int row) { return 1 + row % 3; });
        add("label_name", "ignored", [](int row) { return std::array{"0", "1"}.at(row % 2); });
        add("market_cap", "numeric", [&](int row) { return 1000000007 + 16000001 * scramble(row); });
        add("mass", "numeric", [](int row) { return fmt::format("{} kg", 60 + row % 25); });
        add("split", "ignored", [](int row) { return row < 40 ? "train" : "test"; });
        add("empty", "ignored", [](int) { return ""; });
    }
    void testRoleFollowsNameAndValues()
    {
        QFETCH(QByteArray, text);
        QFETCH(QString, expected);
        const NamedDataset table = read({text.toStdString()}).front();
        QCOMPARE(listRoles(table), expected);
        QCOMPARE(table.dataset->rows(), 60);
        const ColumnSchema& column = table.dataset->schema.columns[1];
        const bool isUsed = isFeatureRole(column.role) || column.role == ColumnRole::Weight;
        QCOMPARE(joined(getDiagnostic(table.dataset->diagnostics, "unused-columns").values.columns),
                 isUsed ? "" : column.name.c_str());
    }

    void testTimeIsRecognisedInEverySpelling()
    {
        for (const char* text : {"2024-01-05",
                                 "2024/1/5",
                                 "05.01.2024",
                                 "5.1.24",
                                 "1/5/2024",
                                 "31-12-99",
                                 "Jan 5, 2024",
                                 "5 January 2024",
                                 "05-Jan-24",
                                 "Jan 2024",
                                 "2024-01",
                                 "2024Q1",
                                 "2024-W05",
                                 "2024-01-05T10:30:00Z",
                                 "2024-01-05 10:30:00.123+02:00",
                                 "1/5/2024 9:30 PM",
                                 "Fri Jan 5 10:30:00 UTC 2024",
                                 "Fri, 05 Jan 2024 10:30:00 GMT",
                                 "10:30",
                                 "18.00.00",
                                 "20240105T103000",
                                 "5. März 2024",
                                 "5 de enero de 2024",
                                 "2024年1月5日"})
            QVERIFY2(isTimeText(text), text);
        for (const char* text :
             {"10-19", "1/2", "May", "1.2.3", "A/5 21171", "192.168.1.1", "2024", "3 bedrooms", "555-12-3456", "25-34"})
            QVERIFY2(!isTimeText(text), text);
    }

    void testEvidenceFromOneInputHoldsForAll()
    {
        const auto tables = read({makeWithColumn("n", [](int row) { return std::to_string(row); }),
                                  makeWithColumn("N", [](int row) { return std::to_string(row * row % 97); })});
        QCOMPARE(listRoles(tables[1]), "size:numeric|N:identifier|label:label");
    }

    void testOptionsOverrideRoles()
    {
        const std::string text = "id,a,b,c,label\n1,1.5,1,3,x\n2,2.5,2,3,y\n3,0.5,1,4,x\n";
        QCOMPARE(listRoles(read({text}, {.exclude = "A,c", .role = "id=numeric,b=categorical"})[0]),
                 "id:numeric|a:ignored|b:categorical|c:ignored|label:label");
        QCOMPARE(listRoles(read({text}, {.role = "b=label,c=weight"})[0]),
                 "id:identifier|a:numeric|b:label|c:weight|label:ignored");
        VERIFY_REFUSED(read({text}, {.exclude = "d"}), "no column \"d\"");
        VERIFY_REFUSED(read({text}, {.role = "a=number"}), "one of numeric, categorical");
        VERIFY_REFUSED(read({text}, {.role = "a=vector"}), "cannot have the role vector");
        // One input suffices to have the column.
        QCOMPARE(read({text, "a,b,label\n1,1,x\n"}, {.exclude = "c"})[0].dataset->width(), 2);
    }

    void testWeakLabelEvidenceIsOneQuestion()
    {
        const auto makeFlags = [](const std::string& header) {
            return makeTable(header, 60, [](int row) {
                return fmt::format("{},{},{},{}", makeMeasurement(row), row % 2, row / 2 % 2, row / 4 % 2);
            });
        };
        VERIFY_REFUSED(read({makeFlags("f,toxic,threat,insult"), makeFlags("f,insult,toxic,threat")}),
                       "any of the columns toxic, threat, insult");
        const std::string houses = makeTable("", 60, [](int row) {
            return fmt::format("{},{},{}", makeMeasurement(row), row % 2, makeMeasurement(row, 1));
        });
        VERIFY_REFUSED(read({houses}), "any of the columns 1, 2");
        VERIFY_REFUSED(read({"survived,fare,class,deck\n0,1.5,a,u\n1,2.5,a,v\n0,3.5,b,v\n1,4.5,b,u\n"}),
                       "survived, class");
        QVERIFY(!read({houses}, {.labels = "none"})[0].dataset->isLabelled());
    }

    void testHeaderlessLabelIsAtAnEdge()
    {
        const auto readLabel = [&](const auto& makeFirst, const auto& makeInner, const auto& makeLast) {
            return joined(read({makeTable("", 120,
                                          [&](int row) {
                                              return fmt::format("{},{},{},{},{}", makeFirst(row), makeInner(row),
                                                                 makeInner(row + 7), makeInner(row * 3), makeLast(row));
                                          })})[0]
                              .dataset->schema.target.columns);
        };
        const auto makeLetter = [](int row) { return "MFI"[row % 3]; };
        const auto makeRating = [](int row) { return 1 + static_cast<int>(makeMeasurement(row)); };
        const auto makeFraction = [](int row) { return makeMeasurement(row); };
        const auto makeBinary = [](int row) { return 2 + 2 * (row / 3 % 2); };
        QCOMPARE(readLabel(makeRating, makeRating, makeBinary), "4");
        QCOMPARE(readLabel(makeLetter, makeLetter, makeBinary), "4");
        QCOMPARE(readLabel(makeLetter, makeRating, makeRating), "0");
        QCOMPARE(readLabel(makeFraction, makeFraction, makeFraction), "");
        VERIFY_REFUSED(readLabel(makeLetter, makeFraction, makeRating), "any of the columns 0, 4");
    }

    void testTagColumnsAreMultiLabel()
    {
        const auto makeLine = [](int row) {
            return fmt::format("{},{},{}", makeMeasurement(row), row % 2, row / 2 % 2);
        };
        QCOMPARE(describeLabels(*read({makeTable("size,label_cat,label_dog", 40, makeLine)})[0].dataset),
                 "multi-label, 2 tags");
    }

    void testFreeTextIsAFeature()
    {
        for (const char* text : {"a message of number {}", "这是第{}条消息"}) {
            const auto makeLine = [&](int row) {
                return fmt::format("{},{}", row % 2 == 0 ? "ham" : "spam", fmt::format(fmt::runtime(text), row));
            };
            QCOMPARE(listRoles(read({makeTable("type,message", 40, makeLine)})[0]), "type:label|message:text");
        }
    }

    void testInputThatLacksTheLabelIsUnlabelled()
    {
        for (const char* name : {"label", "outcome_flag", ""}) {
            const auto makeLine = [](int row) {
                return fmt::format("{},{},{}", makeMeasurement(row), row / 2 % 2, makeMeasurement(row, 1));
            };
            const bool hasHeader = *name != 0;
            const auto tables = read({makeTable(hasHeader ? fmt::format("f,member,g,{}", name) : "", 60,
                                                [&](int row) { return fmt::format("{},{}", makeLine(row), row % 2); }),
                                      makeTable(hasHeader ? "f,member,g" : "", 60, makeLine)});
            QVERIFY(tables[0].dataset->schema.columns.back().role == ColumnRole::Label);
            QVERIFY(tables[1].dataset->schema.target.kind == LabelKind::None);
            QCOMPARE(tables[1].dataset->width(), 3);
        }
    }

    void testHeldOutColumnIsTheRegressionTarget()
    {
        const auto tables =
            read({makeWithTarget("progression", [](int row) { return fmt::format("{}", makeMeasurement(row, 2)); }),
                  "area,age\n1.5,2.5\n"});
        QCOMPARE(describeLabels(*tables[0].dataset), "regression, 10 bins");
        VERIFY_REFUSED(read({makeWithTarget("gender", [](int row) { return row % 2 == 0 ? "f" : "m"; })}),
                       "could be the column gender");
    }

    void testDatasetNamedLikeLabelsIsNotTakenForThem()
    {
        const auto makeLine = [](int row) {
            return fmt::format("{},{}", makeMeasurement(row), makeMeasurement(row, 1));
        };
        const auto source = saveFile(m_directory / "clinic.csv", makeTable("a,b", 30, makeLine));
        const auto target =
            saveFile(m_directory / "clinic_target.csv",
                     makeTable("a,b,label", 30, [&](int row) { return fmt::format("{},{}", makeLine(row), row % 2); }));
        QCOMPARE(withoutLabelFiles({source, target}).size(), 2U);
        QVERIFY(!readDataset(source)->isLabelled());
    }

    void testInputsMayNameTheirLabelsDifferently()
    {
        const auto tables = read({"a,b,species\n1,2,x\n2,1,y\n3,3,x\n", "variety,a,b\nx,1,2\ny,2,1\nx,3,3\n"});
        QCOMPARE(listRoles(tables[0]), "a:numeric|b:numeric|species:label");
        QCOMPARE(listRoles(tables[1]), "variety:label|a:numeric|b:numeric");
    }

    void testRegressionTargetGetsJointQuantileBins()
    {
        const auto tables =
            read({makeWithTarget("price", [](int row) { return fmt::format("{}.5", row * 7 % 300); }),
                  makeWithTarget("price", [](int row) { return fmt::format("{}.5", 300 + row * 7 % 300); })},
                 {.bins = "4"});
        QCOMPARE(tables[1].dataset->schema.target.binEdges, (std::vector{150.5, 300.5, 450.5}));
        QCOMPARE(joined(tables[0].dataset->labels.names), "bin 1: < 150.5|bin 2: 150.5 to 300.5");
        QCOMPARE(tables[1].dataset->labels.counts(), (std::vector<Index>{150, 150}));
    }

    void testWholeNumbersAreClassesOrQuantities()
    {
        const auto getKind = [&](const std::function<int(int)>& makeValue, const ReadOptions& options = {}) {
            return read({makeWithTarget("target", [&](int row) { return std::to_string(makeValue(row)); })}, options)[0]
                .dataset->schema.target.kind;
        };
        QVERIFY(getKind(makeBellShaped) == LabelKind::Regression);
        QVERIFY(getKind(makeBellShaped, {.labelKind = "classes"}) == LabelKind::Classes);
        QVERIFY(getKind([](int row) { return static_cast<int>(10 * makeMeasurement(row, 2)); }) == LabelKind::Classes);
        QVERIFY(getKind([](int row) { return 50 + row % 50; }) == LabelKind::Classes);
        QVERIFY(getKind([](int row) { return 3 + row % 6; }) == LabelKind::Classes);
    }

    void testSeveralTagsInCellAreMultiLabel()
    {
        using Cells = std::array<const char*, 5>;
        for (const Cells& cells :
             {Cells{"cat|dog", "dog|cat", "cat", "dog|tree", "tree"},
              Cells{"cat dog", "dog cat", "cat", "dog tree", "tree"},
              Cells{"\"cat, dog\"", "\"dog,cat\"", "cat", "\"dog, tree\"", "tree"},
              Cells{"\"['cat', 'dog']\"", "\"['dog', 'cat']\"", "['cat']", "\"['dog', 'tree']\"", "['tree']"}}) {
            const DatasetPtr dataset =
                read({makeWithTarget("labels", [&](int row) { return cells.at(row % 5); })})[0].dataset;
            QCOMPARE(describeLabels(*dataset), "multi-label, 3 tags");
            QCOMPARE(dataset->labels.names, (std::vector<std::string>{"cat", "cat|dog", "dog|tree", "tree"}));
            QCOMPARE(afterSteps(dataset, {{TaskStep::Kind::LabelBy, "dog"}})->labels.counts(),
                     (std::vector<Index>{120, 180}));
        }
        const auto getName = [](int row) {
            return std::array{"\"Lyon, France\"", "\"Nice, France\"", "sea lion"}.at(row % 3);
        };
        QCOMPARE(describeLabels(*read({makeWithTarget("labels", getName)})[0].dataset), "3 classes");
    }

    void testClassSpellingsMatchAcrossInputs()
    {
        const auto tables = read({"a,label\n1,<=50K\n2,>50K\n", "a,label\n1,<=50k.\n2,>50K.\n"});
        QCOMPARE(joined(tables[1].dataset->labels.names), "<=50K|>50K");
        QCOMPARE(afterSteps(tables[1].dataset, {{TaskStep::Kind::Keep, {}, {">50K."}}})->kept, Indices{1});
        QCOMPARE(joined(read({"a,label\n1,a\n2,A\n"})[0].dataset->labels.names), "A|a");
    }

    void testStrayCellsNeverCostRowsOrHeader()
    {
        for (const int strayRow : {0, 1, 30}) {
            for (const char* header : {"crp,label", ""}) {
                const DatasetPtr dataset =
                    read({makeTable(header, 40,
                                    [&](int row) {
                                        return fmt::format(
                                            "{},{}", row == strayRow ? "<0.5" : fmt::format("{}", makeMeasurement(row)),
                                            "xy"[row % 2]);
                                    })})[0]
                        .dataset;
                QCOMPARE(dataset->rows(), 40);
                QCOMPARE(dataset->columns.at(0).name, *header != 0 ? "crp" : "0");
                QCOMPARE(getDiagnostic(dataset->diagnostics, "stray-cells").values.lines,
                         std::vector<Index>{strayRow + (*header != 0 ? 2 : 1)});
            }
        }
        // The first rows hold the only codes with letters.
        const std::string tickets = makeWithColumn(
            "ticket", [](int row) { return fmt::format("{}{}", row < 3 ? "PC " : "", 1000 + row * 37 % 61); });
        QCOMPARE(read({tickets})[0].dataset->rows(), 60);
    }

    void testSkippedLinesAreReported()
    {
        const DatasetPtr dataset =
            read({"Survey\na,b,label\ncm,kg,\n1,2,x\n,,y\n# checked\n3,4,y\n4,6,Total\n"})[0].dataset;
        QCOMPARE(dataset->rows(), 3);
        QCOMPARE(getDiagnostic(dataset->diagnostics, "skipped-lines").values.lines, (std::vector<Index>{1, 3, 6, 8}));
    }

    void testVectorStringsDoNotMisleadTheSeparator()
    {
        for (const char* line : {"x,7,\"[1.5, 2.5, 3.5, 4.5]\"", "x,7,1.5 2.5 3.5 4.5", "x;7;[1.5, 2.5, 3.5, 4.5]"}) {
            const std::string header = std::string_view(line).contains(';') ? "label;n;embedding" : "label,n,embedding";
            QCOMPARE(getRows(*read({makeTable(header, 30, [&](int) { return line; })})[0].dataset).row(29).eval(),
                     (RowVector{{7, 1.5, 2.5, 3.5, 4.5}}));
        }
    }

    void testArffIsReadByItsDeclarations()
    {
        const std::string header =
            "% Title: a, b\n@RELATION r\n@attribute 'leaf size' REAL\n@attribute seen date \"yyyy\"\n"
            "@attribute site{'north, wet',south}\n@attribute class {0, 1}\n@data\n";
        for (const char* rows : {"1.5,2020,'north, wet',0\n% remark\n0, 2021, south, 1\n?,2020,south,0\n",
                                 "{0 1.5, 1 2020}\n{1 2021,2 south, 3 1}\n{0 ?, 1 2020, 2 'south'}\n"}) {
            const NamedDataset table = read({header + rows})[0];
            QCOMPARE(listRoles(table), "leaf size:numeric|seen:time|site:categorical|class:label");
            QCOMPARE(table.dataset->features->values(0, 2), (Matrix{{1.5, 1}, {0, 2}}));
            QCOMPARE(joined(table.dataset->columns.at(1).categories), "north, wet|south");
            QCOMPARE(table.dataset->columns.at(0).missingCount, 1);
            QCOMPARE(table.dataset->labels.codes, (Indices{0, 1, 0}));
        }
        QCOMPARE(read({header + "1,2020,south,0,{3}\n2,2020,south,1\n"})[0].dataset->weights, (std::vector{3.0, 1.0}));
        VERIFY_REFUSED(read({header + "{9 1}\n"}), "line 8: a sparse index");
    }

    void testOrangeFlagsChooseTheLabel()
    {
        const NamedDataset table = read(
            {"name\tsick\tage\tward\nstring\td\tc\t1 2\nmeta\tclass\t\t\nAl\t0\t63\t1\nBo\t1\t?\t2\nCy\t0\t41\t1\n"})
            [0];
        QCOMPARE(listRoles(table), "name:ignored|sick:label|age:numeric|ward:categorical");
        QCOMPARE(table.dataset->rows(), 3);
    }
};

TASKSCAPE_SUITE(TestSchema)

} // namespace taskscape::test

#include "tst_schema.moc"
