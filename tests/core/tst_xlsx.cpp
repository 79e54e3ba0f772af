#include "tests/support/columns.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestXlsx : public QObject {
    Q_OBJECT

    Scratch m_directory;

    /// Each sheet is a name and the XML of its rows. The styles are: general, date, date and time, time, a quoted
    /// unit, and elapsed hours.
    std::filesystem::path saveWorkbook(const Members& sheets, const std::string& properties = {})
    {
        const std::string strings = "<sst><si><t>name</t></si><si><r><t>a, \"b\"</t></r><r><t>_x0026_&amp;</t></r>"
                                    "<rPh><t>hint</t></rPh></si></sst>";
        const std::string styles =
            "<styleSheet><numFmts><numFmt numFmtId='164' formatCode='[$-409]d/m/yyyy\\ h:mm'/>"
            "<numFmt numFmtId='165' formatCode='0.0\" days\"'/><numFmt numFmtId='166' formatCode='[h]:mm'/></numFmts>"
            "<cellStyleXfs><xf numFmtId='14'/></cellStyleXfs><cellXfs><xf numFmtId='0'/><xf numFmtId='14'/>"
            "<xf numFmtId='164'/><xf numFmtId='21'/><xf numFmtId='165'/><xf numFmtId='166'/></cellXfs></styleSheet>";
        Members parts{{"xl/sharedStrings.xml", strings}, {"xl/styles.xml", styles}};
        std::string tabs;
        std::string relationships = "<Relationship Id='a' Type='x/sharedStrings' Target='sharedStrings.xml'/>"
                                    "<Relationship Id='b' Type='x/styles' Target='/xl/styles.xml'/>";
        for (const auto& [name, rows] : sheets) {
            const std::size_t number = parts.size();
            parts.emplace_back(fmt::format("xl/worksheets/{}.xml", number),
                               "<worksheet><sheetData>" + rows + "</sheetData></worksheet>");
            tabs += fmt::format("<x:sheet name='{}' sheetId='1' r:id='r{}'/>", name, number);
            relationships +=
                fmt::format("<Relationship Id='r{0}' Type='x/worksheet' Target='worksheets/{0}.xml'/>", number);
        }
        parts.emplace_back("xl/workbook.xml", "<x:workbook>" + properties + tabs + "</x:workbook>");
        parts.emplace_back("xl/_rels/workbook.xml.rels", "<Relationships>" + relationships + "</Relationships>");
        return saveZip(m_directory / "book.xlsx", parts, true);
    }

    /// The rows of CSV text without quotes, as cells without references.
    static std::string toSheetRows(const QString& text)
    {
        QString rows;
        for (const QString& line : text.split('\n')) {
            rows += "<row>";
            for (const QString& cell : line.split(',')) {
                bool isNumber = false;
                std::ignore = cell.toDouble(&isNumber);
                rows += (isNumber ? QString("<c><v>%1</v></c>") : QString("<c t='inlineStr'><is><t>%1</t></is></c>"))
                            .arg(cell);
            }
            rows += "</row>";
        }
        return rows.toStdString();
    }

private slots:
    void testEachCellTypeIsRead()
    {
        const Contents contents = openContents(
            saveWorkbook({{"Sheet1", toSheetRows("name,flag,formula,x\nc,FALSE,1.234,1") +
                                         "<row><c t='s'><v>1</v></c><c t='b'><v>1</v></c><c><f>1+1</f><v>2</v></c><c "
                                         "s='4'><v>1E-2</v></c></row>"
                                         "<row><c t='str'><f>A1</f><v>d</v></c><c t='b'><v>0</v></c><c "
                                         "t='e'><v>#REF!</v></c><c s='5'><v>1.5</v></c></row>"
                                         "<row r='7'><c r='C7'><f>A9</f><v/></c><c r='D7'><v>4</v></c></row>"}}));
        QCOMPARE(describeTable(contents), "name: Text: c; a, \"b\"&&; d; -\nflag: Number: 0; 1; 0; -\n"
                                          "formula: Number: 1.234; 2; -; -\nx: Number: 1; 0.01; 1.5; 4");
        QCOMPARE(findDiagnostic(contents.diagnostics, "error-cells")->values, (DiagnosticValues{{}, 1, {4}}));
        QCOMPARE(findDiagnostic(contents.diagnostics, "uncalculated-formulas")->values, (DiagnosticValues{{}, 1, {7}}));
    }

    void testEmptyColumnsAreLeftOut()
    {
        const std::string rows =
            "<row r='3'><c r='B3' t='s'><v>0</v></c><c r='AB3' t='str'><v>y</v></c><c r='XFD3' s='1'/></row>"
            "<row r='4'><c r='B4'><v>1</v></c><c r='AB4'><v>2</v></c></row>"
            "<row r='5'><c r='AB5'><v>3</v></c></row>";
        QCOMPARE(describeTable(openContents(saveWorkbook({{"Sheet1", rows}}))), "name: Number: 1; -\ny: Number: 2; 3");
    }

    void testDatesBecomeIsoText()
    {
        std::string rows = toSheetRows("when,x");
        for (const auto& [style, serial] : {std::pair{1, 45351.0}, {1, 59.0}, {2, 45351.75}, {3, 0.5 + 1.0 / 86400}})
            rows += fmt::format("<row><c s='{}'><v>{}</v></c><c><v>1</v></c></row>", style, serial);
        QCOMPARE(describeColumn(openContents(saveWorkbook({{"Sheet1", rows}})), "when"),
                 "Text: 2024-02-29; 1900-02-28; 2024-02-29T18:00:00; 12:00:01");
        QCOMPARE(describeColumn(openContents(saveWorkbook({{"Sheet1", rows}}, "<workbookPr date1904='1'/>")), "when"),
                 "Text: 2028-03-01; 1904-02-29; 2028-03-01T18:00:00; 12:00:01");
    }

    void testTitlesUnitsAndTotalsAreTreatedAsInCsv()
    {
        const QString text =
            "Survey of 2020,,\n,,\nkind,mass,length\n,kg,m\na,1.5,2\nb,2.5,3\n,,\na,3.5,4\nb,4.5,5\nTotal,12,14";
        const Contents sheet = openContents(saveWorkbook({{"Sheet1", toSheetRows(text)}}));
        const Contents csv = openContents(saveFile(m_directory / "same.csv", text.toStdString()));
        QCOMPARE(describeTable(sheet),
                 "kind: Text: a; b; a; b\nmass: Number: 1.5; 2.5; 3.5; 4.5\nlength: Number: 2; 3; 4; 5");
        QCOMPARE(describeTable(sheet), describeTable(csv));
        QCOMPARE(sheet.diagnostics, csv.diagnostics);
    }

    void testSeveralSheetsAreOneQuestion()
    {
        Members sheets{{"Empty", ""}, {"Notes", toSheetRows("See the next sheet")}, {"2020", toSheetRows("x,y\n1,2")}};
        const Contents only = openContents(saveWorkbook(sheets));
        QCOMPARE(describeColumn(only, "x"), "Number: 1");
        VERIFY_CONTAINS(getDiagnosticMessage(only, "skipped-sheets"), "Notes");

        sheets.emplace_back("2021", toSheetRows("x,y\n3,4"));
        const auto path = saveWorkbook(sheets);
        VERIFY_REFUSED(openContents(path), "several sheets: 2020, 2021. Choose one with --member");
        VERIFY_REFUSED(openContents(path, {{.member = "2022"}}), "no \"2022\" among its sheets: 2020, 2021");
        QCOMPARE(describeColumn(openContents(path, {{.member = "2021"}}), "x"), "Number: 3");
        const auto archive = saveZip(m_directory / "outer.zip", {{"data/book.xlsx", readContents(path)}});
        for (const char* member : {"2021", "book.xlsx/2021"})
            QCOMPARE(describeColumn(openContents(archive, {{.member = member}}), "x"), "Number: 3");
    }

    void testDamagedSheetIsAnError()
    {
        VERIFY_REFUSED(openContents(saveWorkbook({{"Sheet1", "<row><c>"}})), "is damaged");
        VERIFY_REFUSED(openContents(saveWorkbook({{"Sheet1", "<row><c t='s'><v>9</v></c></row>"}})),
                       "shared string is absent");
        VERIFY_REFUSED(openContents(saveWorkbook({{"Sheet1", "<row><c r='ZZZZ1'><v>1</v></c></row>"}})),
                       "out of order");
        VERIFY_REFUSED(openContents(saveWorkbook({{"Sheet1", ""}})), "no sheet with two or more rows");
    }
};

TASKSCAPE_SUITE(TestXlsx)

} // namespace taskscape::test

#include "tst_xlsx.moc"
