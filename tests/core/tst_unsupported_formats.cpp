#include "tests/support/columns.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

using namespace std::string_literals;

class TestUnsupportedFormats : public QObject {
    Q_OBJECT

    Scratch m_directory;

private slots:
    void testFileIsRejectedByItsFormatName()
    {
        const std::string zeros(64, '\0');
        const std::vector<std::array<std::string, 3>> cases{
            {"file", "\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1" + zeros, "(.xls)"},
            {"file", "SQLite format 3" + zeros, "SQLite"},
            {"file", "12345678DUCK" + zeros, "DuckDB"},
            {"file", "Obj\x01" + zeros, "Avro"},
            {"file", "ORC" + zeros, "ORC"},
            // The length 0 and its masked checksum.
            {"file", std::string(8, '\0') + "\x29\x03\x98\x07" + zeros, "TFRecord"},
            {"file", std::string(16, '\0') + "\xDE\xC0\xEF\xBE" + zeros, "LMDB"},
            {"file", "CDF\x01" + zeros, "NetCDF classic"},
            {"file", "<stata_dta><header><release>118</release>", "Stata"},
            {"old.dta", "\x72\x02\x01" + zeros, "Stata"},
            {"file", "$FL2@(#) SPSS DATA FILE" + zeros, "SPSS"},
            {"file", "HEADER RECORD*******LIBRARY HEADER RECORD!!!!!!!", "SAS"},
            {"file.gz", "X\n\0\0\0\3"s + zeros, "R data"},
            {"file.gz", "RDX3\nX\n" + zeros, "R data"},
            {"file", "%%MatrixMarket matrix coordinate real general\n2 2 2\n1 1 5\n2 2 6\n", "Matrix Market"},
            {"file", "<?xml version=\"1.0\"?>\n<rows>1,2</rows>", "XML"},
            {"file", "<rows>\n<row>1,2</row>\n</rows>\n", "XML"},
            {"file", "- x: 1\n  y: 2\n- x: 3\n  y: 4\n", "YAML"},
            {"file", "%PDF-1.7\n1 0 obj\n2 0 obj\n", "PDF"},
            {"file", "7z\xBC\xAF\x27\x1C" + zeros, "7z"},
            {"file", "Rar!\x1A\x07" + zeros, "RAR"},
            {"file", png(2, 2, [](int, int) { return 0; }), "single image"},
            {"file", "P2\n2 2\n255\n1 2\n3 4\n", "single image"},
            {"file", "RIFF1234WAVE" + zeros, "audio"}};
        for (const auto& [name, bytes, expected] : cases) {
            const auto path = saveFile(m_directory / name, bytes);
            VERIFY_REFUSED(openContents(path), expected.c_str());
            VERIFY_REFUSED(openContents(path), "which Taskscape does not read");
        }
    }

    void testCollectionIsRejectedByItsFormatName()
    {
        for (const auto& [marker, expected] : Members{{"xl/workbook.bin", "(.xlsb)"},
                                                      {"content.xml", "(.ods)"},
                                                      {"data.mdb", "LMDB"},
                                                      {"zarr.json", "Zarr"},
                                                      {"_delta_log/0.json", "Delta Lake"}})
            VERIFY_REFUSED(openContents(saveZip(m_directory / "archive", {{marker, "{}"}, {"a.csv", "1,2\n3,4\n"}})),
                           expected.c_str());

        saveFile(m_directory / "store/.zgroup", "{}");
        saveFile(m_directory / "store/x/0.0", "1 2\n3 4\n");
        VERIFY_REFUSED(openContents(m_directory / "store"), "Zarr");
        for (const char* name : {"sounds/cat/1.wav", "sounds/dog/1.wav"})
            saveFile(m_directory / name, "RIFF\0\0\0\0WAVE"s);
        VERIFY_REFUSED(openContents(m_directory / "sounds"), "audio");
    }

    void testDelimitedTextIsReadWhateverItsNameOrFirstLetters()
    {
        for (const char* firstName : {"ORCID", "ID3", "GRIB", "P1", "<DATE>", "Note: a"})
            QCOMPARE(
                describeColumn(openContents(saveFile(m_directory / "export.xls", firstName + ",y\n1,2\n3,4\n"s)), "y"),
                "Number: 2; 4");
        const auto path = saveFile(m_directory / "colons", "kind: a,1\nkind: b,2\nkind: a,3\nkind: b,4\n");
        QCOMPARE(describeColumn(openContents(path), "1"), "Number: 1; 2; 3; 4");
    }
};

TASKSCAPE_SUITE(TestUnsupportedFormats)

} // namespace taskscape::test

#include "tst_unsupported_formats.moc"
