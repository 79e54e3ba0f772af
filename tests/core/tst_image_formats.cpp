#include "core/formats/image_codecs.h"
#include "tests/support/image_sets.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// The samples are those of tests/samples/make_image_samples.py.
class TestImageFormats : public QObject {
    Q_OBJECT

    Scratch m_directory;

    static std::string readSample(const std::string& name) { return readContents(sampleFile("image_formats/" + name)); }

    /// One row in [0, 1].
    static Matrix makeExpectedPicture(Index channelCount)
    {
        return Matrix::NullaryExpr(1, 18 * 20 * channelCount, [=](Index, Index index) {
            const Index y = index / channelCount / 20;
            const Index x = index / channelCount % 20;
            return static_cast<double>(20 + 5 * y + 3 * x + 40 * (index % channelCount)) / 255;
        });
    }

    /// 10-bit samples and half floats are within this of the picture.
    static constexpr double maxQuantisationError = 0.5 / 1023;

    static Members addFourPngs(Members members)
    {
        for (const char* name : {"a/1.png", "a/2.png", "b/1.png", "b/2.png"})
            members.emplace_back(name, makeUniformPng(9));
        return members;
    }

    static std::string makeHeicHeader() { return std::string("\0\0\0\x18", 4) + "ftypheic" + std::string(40, '\0'); }
    static std::string makeDicomHeader() { return std::string(128, '\0') + "DICM"; }

private slots:
    void testEveryFormatGivesTheSamePicture_data()
    {
        QTest::addColumn<QString>("name");
        for (const auto& entry : std::filesystem::directory_iterator(sampleFile("image_formats/pictures")))
            QTest::newRow(entry.path().filename().c_str()) << QString::fromStdString(entry.path().filename());
    }
    void testEveryFormatGivesTheSamePicture()
    {
        QFETCH(QString, name);
        const std::string fileName = name.toStdString();
        const DatasetPtr dataset =
            readDataset(saveDirectory(m_directory / fileName, {{fileName, readSample("pictures/" + fileName)}}));
        const Index channelCount = name.startsWith("grey") ? 1 : 3;
        QCOMPARE(dataset->image, (ImageShape{18, 20, channelCount}));
        QVERIFY(!findDiagnostic(dataset->diagnostics, "unused-image-planes"));
        // Half a step of a 5-bit channel, and its rounding to a byte.
        constexpr double maxLossyError = 0.5 / 31 + 0.5 / 255;
        QCOMPARE_LT((computeCommonPixels({dataset})[0] - makeExpectedPicture(channelCount)).cwiseAbs().maxCoeff(),
                    name.contains("lossy") ? maxLossyError : maxQuantisationError);
    }

    void testTruncatedFilesAreRejectedOrComplete_data() { testEveryFormatGivesTheSamePicture_data(); }
    void testTruncatedFilesAreRejectedOrComplete()
    {
        QFETCH(QString, name);
        const std::string file = readSample("pictures/" + name.toStdString());
        const DecodedImage complete = decodeImage(file, {100}).value();
        for (const std::size_t size : {1UZ, 2UZ, 9UZ, 30UZ, file.size() / 2}) {
            const auto image = decodeImage(file.substr(0, size), {100});
            QVERIFY(!image || (image->pixels == complete.pixels && image->samples == complete.samples));
        }
    }

    void testBitmapMayStartWithAWhiteSpaceByte()
    {
        const std::vector<std::uint8_t> expected{255, 255, 0, 0, 255, 255};
        QCOMPARE(decodeImage("P4\n3 2\n\x20\x80", {1}).value().pixels, expected);
    }

    void testMixedSampleFormatsShareOneRange()
    {
        Members files;
        for (const char* name : {"grey12in16.png", "grey12.avif", "grey_float32.tif", "grey_palette.bmp"})
            files.emplace_back(name, readSample(std::string("pictures/") + name));
        const Matrix pixels = computeCommonPixels({readDataset(saveDirectory(m_directory / "mixed", files))})[0];
        QCOMPARE_LT((pixels - makeExpectedPicture(1).replicate(4, 1)).cwiseAbs().maxCoeff(), maxQuantisationError);
    }

    void testModelResizeOfAByteImageIgnoresTheOtherFiles()
    {
        // Bicubic filtering overshoots at these edges.
        const std::string edges = png(20, 30, [](int y, int x) { return (x / 3 + y / 4) % 2 * 255; });
        const auto resizeFirstImage = [&](const std::string& name, const std::string& otherFile) {
            const DatasetPtr dataset =
                readDataset(saveDirectory(m_directory / name, {{"a.png", edges}, {"b.png", otherFile}}));
            const Redraw redraw{.to = {48, 48, 3}, .modelResize = ModelResize{ModelResize::Filter::Bicubic, {}, 48}};
            return dataset->deferred.value().fetch(firstIndices(1), redraw, {}).features.values();
        };
        const Matrix mixed = resizeFirstImage("two_depths", readSample("pictures/grey12in16.png"));
        QCOMPARE_LT((mixed - resizeFirstImage("one_depth", edges)).cwiseAbs().maxCoeff(), 1e-7);
    }

    void testUnusedBandsAndPagesAreReported()
    {
        for (const std::string name : {"five_bands.tif", "two_pages.tif"}) {
            const DatasetPtr dataset = readDataset(saveDirectory(m_directory / name, {{name, readSample(name)}}));
            VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "unused-image-planes"), name.c_str());
            QCOMPARE_LT(relativeError(getRows(*dataset), makeExpectedPicture(name == "two_pages.tif" ? 1 : 3)), 1e-15);
        }
    }

    void testUnsupportedImagesAreReportedByFormat()
    {
        const DatasetPtr dataset = readDataset(saveDirectory(
            m_directory / "some_unsupported",
            addFourPngs({{"a/3.HEIC", makeHeicHeader()}, {"b/3.jxl", "\xFF\x0A"}, {"b/1.2.840", makeDicomHeader()}})));
        QCOMPARE(dataset->rows(), 4);
        VERIFY_CONTAINS(findDiagnosticMessage(*dataset, "unsupported-image-format"),
                        "1 DICOM file (b/1.2.840), 1 HEIC file (a/3.HEIC), 1 JPEG XL file (b/3.jxl)");

        const DatasetPtr misnamed =
            readDataset(saveDirectory(m_directory / "misnamed", addFourPngs({{"a/3.jpg", makeHeicHeader()}})));
        VERIFY_CONTAINS(findDiagnosticMessage(*misnamed, "unsupported-image-format"), "1 HEIC file (a/3.jpg)");
        QCOMPARE(misnamed->fetch({2}).problem, "a/3.jpg is in the unsupported format HEIC");
    }

    void testOnlyUnsupportedImagesAreRejectedByFormat()
    {
        Members files{{"labels.csv", "x,label\n1,a\n2,b\n"}};
        for (const char* name : {"IM1", "IM2", "IM3", "IM4"})
            files.emplace_back(name, makeDicomHeader());
        VERIFY_REFUSED(readDataset(saveDirectory(m_directory / "dicom", files)), "4 DICOM files");
        VERIFY_REFUSED(readDataset(saveZip(m_directory / "jp2.zip", {{"a/1.jp2", "x"}, {"b/1.jp2", "x"}})),
                       "2 JPEG 2000 files");
        VERIFY_REFUSED(readDataset(saveZip(m_directory / "heic.zip", {{"a/1.jpg", makeHeicHeader()}})), "1 HEIC file");
    }

    void testUnusedFilesAreCounted()
    {
        Members files{{"README", "text"},       {"train/a/1.xml", "<a/>"},           {"train/a/2.xml", "<a/>"},
                      {"test/a/1.xml", "<a/>"}, {"test/a/1.png", makeUniformPng(1)}, {"plot.png", makeUniformPng(1)}};
        for (const auto& [name, bytes] : addFourPngs({}))
            files.emplace_back("train/" + name, bytes);
        QCOMPARE(findDiagnosticMessage(*readDataset(saveDirectory(m_directory / "unused", files)), "unused-files"),
                 "4 other files not used (plot.png, 2 .xml, README)");
    }

    void testLegacyBitDepthExcludesNewFormats()
    {
        const auto path =
            saveDirectory(m_directory / "legacy", addFourPngs({{"a/3.avif", readSample("pictures/grey.avif")}}));
        QCOMPARE(readDataset(path)->rows(), 5);
        QCOMPARE(readDataset(path, {.bitDepth = "legacy"})->rows(), 4);
    }
};

TASKSCAPE_SUITE(TestImageFormats)

} // namespace taskscape::test

#include "tst_image_formats.moc"
