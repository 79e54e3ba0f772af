#include "tests/support/image_sets.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// Each image's level is its number, so that a row's pixels identify it.
class TestImageAnnotations : public QObject {
    Q_OBJECT

    Scratch m_directory;

    /// Four images, numbered from `first`.
    static Members addImages(Members members, const std::string& prefix, int first = 0)
    {
        for (int number = first; number < first + 4; ++number)
            members.emplace_back(fmt::format("{}{}.png", prefix, number), makeUniformPng(number));
        return members;
    }

    /// Four samples whose keys start at 0 in every shard. `format` receives the class, which is the number modulo 3.
    static Members makeShard(int first, const std::string& extension = "cls", const std::string& format = "{}\n")
    {
        Members members;
        for (int key = 0; key < 4; ++key) {
            members.emplace_back(fmt::format("part{}/{}.png", key / 2, key), makeUniformPng(first + key));
            members.emplace_back(fmt::format("part{}/{}.{}", key / 2, key, extension),
                                 fmt::format(fmt::runtime(format), (first + key) % 3));
        }
        return members;
    }

private slots:
    void testShardLabelsComeFromSidecars_data()
    {
        QTest::addColumn<QString>("extension");
        QTest::addColumn<QString>("format");
        QTest::newRow("cls") << "cls" << "{}\n";
        QTest::newRow("json") << "json" << R"({{"label": {}, "exif": {{"iso": 100}}, "boxes": [{{"x": 1}}]}})";
        QTest::newRow("named field") << "label.txt" << "{}";
    }
    void testShardLabelsComeFromSidecars()
    {
        QFETCH(QString, extension);
        QFETCH(QString, format);
        const auto directory = m_directory / extension.toStdString();
        const auto shard =
            saveTar(directory / "data-9.tar", makeShard(0, extension.toStdString(), format.toStdString()));
        saveTar(directory / "data-10.tar.gz", makeShard(4, extension.toStdString(), format.toStdString()));
        QCOMPARE(formatRowLabels(*readDataset(shard)), "0|1|2|0");
        const DatasetPtr dataset = readDataset(directory);
        QCOMPARE(formatRowLabels(*dataset), "0|1|2|0|1|2|0|1");
        QCOMPARE(getFirstPixels(*dataset), firstIndices(8));
        QCOMPARE(findDiagnosticMessage(*dataset, "unused-annotation-fields"),
                 extension == "json" ? "JSON fields not used: boxes" : "no diagnostic");
    }

    void testTextSidecarsGiveClassesAndShardNumbersDoNot()
    {
        Members members = addImages({}, "");
        saveTar(m_directory / "unlabelled/000.tar", members);
        saveTar(m_directory / "unlabelled/001.tar", members);
        QVERIFY(!readDataset(m_directory / "unlabelled")->isLabelled());
        for (int key = 0; key < 4; ++key)
            members.emplace_back(fmt::format("{}.txt", key), key == 1 ? "cat" : "dog");
        saveTar(m_directory / "text/shard000.tar", members);
        saveTar(m_directory / "text/shard001.tar", members);
        QCOMPARE(formatRowLabels(*readDataset(m_directory / "text")), "dog|cat|dog|dog|dog|cat|dog|dog");
    }

    void testArchiveNamesAreClassesWithoutSidecars()
    {
        saveTar(m_directory / "classes/n01.tar", addImages({}, ""));
        saveTar(m_directory / "classes/n02.tar", addImages({}, "", 4));
        QCOMPARE(formatRowLabels(*readDataset(m_directory / "classes")), "n01|n01|n01|n01|n02|n02|n02|n02");
    }

    void testShardSplitsFollowTheirNames()
    {
        const auto directory = saveDirectory(m_directory / "splits", {{"train-0000.parquet", "an index"}});
        // More than are kept open.
        for (int shard = 0; shard < 40; ++shard)
            saveTar(directory / fmt::format("train-{:04}.tar", shard), makeShard(4 * shard));
        saveTar(directory / "validation/0.tar", makeShard(200));
        const DatasetPtr train = readDataset(directory);
        QCOMPARE(getFirstPixels(*train), firstIndices(160));
        VERIFY_CONTAINS(findDiagnosticMessage(*train, "unused-files"), "train-0000.parquet");
        QCOMPARE(getFirstPixels(*train->testSplit({})), indicesFrom(200, 4));
        VERIFY_REFUSED(readDataset(directory, {.split = "test"}), "Choose one of train, val with --split");
    }

    void testIncompleteSamplesAreReported()
    {
        Members members = makeShard(0);
        members.append_range(Members{{"part0/0.mask.png", makeUniformPng(99)},
                                     {"part0/1.json", R"({"label": "other"})"},
                                     {"part1/2.json", "{"},
                                     {"lost.cls", "1"},
                                     {"unannotated.png", makeUniformPng(99)}});
        const DatasetPtr dataset = readDataset(saveTar(m_directory / "incomplete.tar", members));
        QCOMPARE(getFirstPixels(*dataset), firstIndices(4));
        QCOMPARE(formatRowLabels(*dataset), "0|1|2|0");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "unused-sample-images"), "1 image: part0/0.mask.png");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "unreadable-annotations"), "part1/2.json");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "annotations-without-image"), ": lost.");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "images-without-annotation"), ": unannotated.png");
    }

    void testTruncatedShardIsRejected()
    {
        saveTar(m_directory / "truncated/0.tar", makeShard(0));
        resize_file(saveTar(m_directory / "truncated/1.tar", makeShard(4)), 2600);
        VERIFY_REFUSED(readDataset(m_directory / "truncated"), "1.tar is cut short");
    }

    void testMetadataOverridesDirectories_data()
    {
        QTest::addColumn<QString>("fileName");
        QTest::addColumn<QString>("header");
        QTest::addColumn<QString>("rowFormat");
        QTest::newRow("JSON Lines") << "metadata.jsonl" << "" << "{\"label\": \"%2\", \"file_name\": \"%1\"}\n";
        QTest::newRow("CSV") << "metadata.csv" << "label,file_name\n" << "%2,%1\n";
    }
    void testMetadataOverridesDirectories()
    {
        QFETCH(QString, fileName);
        QFETCH(QString, header);
        QFETCH(QString, rowFormat);
        QString table = header;
        for (int number = 7; number >= 0; --number)
            table +=
                rowFormat.arg(QString("./part%1/%2.png").arg(number / 4).arg(number), number % 2 == 0 ? "cat" : "dog");
        const DatasetPtr dataset = readDataset(saveDirectory(
            m_directory / fileName.toStdString(),
            addImages(addImages({{fileName.toStdString(), table.toStdString()}}, "part0/"), "part1/", 4)));
        QCOMPARE(formatRowLabels(*dataset), "cat|dog|cat|dog|cat|dog|cat|dog");
        QCOMPARE(getFirstPixels(*dataset), firstIndices(8));
        QCOMPARE(findDiagnosticMessage(*dataset, "unused-files"), "no diagnostic");
    }

    void testParquetMetadataGivesLabels()
    {
        if (!readsParquet())
            QSKIP("This build has no Apache Arrow.");
        const Members files = addImages(
            {{"train/metadata.parquet", readContents(sampleFile("image_formats/metadata.parquet"))}}, "train/");
        QCOMPARE(formatRowLabels(*readDataset(saveDirectory(m_directory / "parquet", files))), "dog|cat|dog|dog");
    }

    void testEachMetadataFileCoversItsOwnDirectory()
    {
        Members files{
            {"train/a/metadata.csv", "file_name,label\n0.png,cat\n1.png,dog\n2.png,cat\n3.png,dog\n0.png,eel\n"},
            {"train/b/metadata.csv", "label,file_name\neel,0.png\ncat,1.png\neel,2.png\ncat,9.png\n"},
            {"test/metadata.csv", "file_name,label\n0.png,fox\n"}};
        files = addImages(addImages(addImages(files, "train/a/"), "train/b/"), "test/");
        const DatasetPtr dataset = readDataset(saveDirectory(m_directory / "nested", files));
        QCOMPARE(formatRowLabels(*dataset), "cat|dog|cat|dog|eel|cat|eel");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "images-without-annotation"), ": train/b/3.png.");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "annotations-without-image"), ": train/b/9.png.");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "duplicate-annotations"), ": train/a/0.png.");
    }

    void testUnmatchedRowsOfALabelTableAreReported()
    {
        const Members files = addImages(
            addImages({{"labels.csv", "image,label\n0.png,a\n1.png,b\n2.png,a\n4.png,b\n9.png,a\n"}}, "train/"),
            "test/", 4);
        const DatasetPtr dataset = readDataset(saveDirectory(m_directory / "table", files));
        QCOMPARE(formatRowLabels(*dataset), "a|b|a");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "images-without-annotation"), ": train/3.png.");
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "annotations-without-image"), ": 9.png.");
    }
};

TASKSCAPE_SUITE(TestImageAnnotations)

} // namespace taskscape::test

#include "tst_image_annotations.moc"
