#include "tests/support/image_sets.h"
#include "tests/support/test.h"

#include <QBuffer>
#include <QImage>

namespace taskscape::test {

class TestPixelRanges : public QObject {
    Q_OBJECT

    Scratch m_directory;
    int m_fileCount = 0;

    static constexpr Index imageCount = 4;
    /// Well below a 16-bit step, which is 1.5e-5.
    static constexpr double floatRoundingError = 1e-6;

    /// Images of 8 × 8 whole numbers, one in each row, from 0 to `maximum`.
    static Matrix makeRamp(double maximum)
    {
        return (Vector::LinSpaced(imageCount * 64, 0, maximum).array().floor())
            .matrix()
            .reshaped<Eigen::RowMajor>(imageCount, 64);
    }

    static Index getImageSize(const Matrix& images) { return std::lround(std::sqrt(images.cols())); }

    std::filesystem::path makePath(const std::string& extension)
    {
        return m_directory / fmt::format("{}{}", ++m_fileCount, extension);
    }

    template <typename T>
    DatasetPtr readArray(const char* type, const Matrix& images, const ReadOptions& options = {})
    {
        const std::string shape = fmt::format("{0}, {1}, {1}", images.rows(), getImageSize(images));
        return readDataset(
            saveFile(makePath(".npy"),
                     npy(type, shape, rawBytes(std::vector<T>(images.data(), images.data() + images.size())))),
            options);
    }

    /// `T` is std::uint8_t or std::uint16_t.
    template <typename T>
    DatasetPtr readPngs(const Matrix& images, const ReadOptions& options = {})
    {
        const MatrixOf<T> stored = images.cast<T>();
        const auto size = static_cast<int>(getImageSize(images));
        Members files;
        for (const auto& row : stored.rowwise()) {
            QBuffer buffer;
            QImage(reinterpret_cast<const uchar*>(row.data()), size, size, size * qsizetype{sizeof(T)},
                   sizeof(T) == 2 ? QImage::Format_Grayscale16 : QImage::Format_Grayscale8)
                .save(&buffer, "PNG");
            files.emplace_back(fmt::format("{}.png", files.size()), buffer.data().toStdString());
        }
        return readDataset(saveDirectory(makePath(""), files), options);
    }

    DatasetPtr read16Bit(bool usesFiles, const Matrix& images, const ReadOptions& options = {})
    {
        return usesFiles ? readPngs<std::uint16_t>(images, options) : readArray<std::uint16_t>("<u2", images, options);
    }

    static void addContainerRows()
    {
        QTest::addColumn<bool>("usesFiles");
        QTest::newRow("array") << false;
        QTest::newRow("PNG files") << true;
    }

private slots:
    void testEveryBitDepthMatchesBytes_data() { addContainerRows(); }
    void testEveryBitDepthMatchesBytes()
    {
        QFETCH(bool, usesFiles);
        const Matrix bytes = makeRamp(243);
        for (const double whiteLevel : {1023, 4095, 16383, 65535}) {
            const Matrix scaled = bytes * whiteLevel / 255;
            const auto pixels = computeCommonPixels(
                {readArray<std::uint8_t>("|u1", bytes), read16Bit(usesFiles, scaled.array().round()),
                 readArray<float>("<f4", scaled), readArray<float>("<f4", bytes / 255)});
            for (const Matrix& actual : pixels)
                QCOMPARE_LT((actual - bytes / 255).cwiseAbs().maxCoeff(), 0.5 / whiteLevel + floatRoundingError);
        }
    }

    void testLowByteIsPreserved_data() { addContainerRows(); }
    void testLowByteIsPreserved()
    {
        QFETCH(bool, usesFiles);
        const Matrix highBytes = 256 * makeRamp(250);
        const auto pixels =
            computeCommonPixels({read16Bit(usesFiles, highBytes), read16Bit(usesFiles, highBytes.array() + 1)});
        QCOMPARE_LT(((pixels[1] - pixels[0]).array() - 1.0 / 65535).abs().maxCoeff(), floatRoundingError);
    }

    void testBrightnessDifferenceIsPreserved_data() { addContainerRows(); }
    void testBrightnessDifferenceIsPreserved()
    {
        QFETCH(bool, usesFiles);
        // Alone, these would count as 12, 10, 10 and 8 bits.
        const std::vector<Matrix> images{makeRamp(3900), makeRamp(900), makeRamp(300), makeRamp(200)};
        std::vector<DatasetPtr> datasets(images.size());
        std::ranges::transform(images, datasets.begin(), [&](const Matrix& set) { return read16Bit(usesFiles, set); });
        const auto pixels = computeCommonPixels(datasets);
        for (std::size_t k = 0; k < images.size(); ++k)
            QCOMPARE_LT(relativeError(pixels[k], images[k] / 4095), floatRoundingError);

        const PixelRange shared{0, 4095};
        QVERIFY(!diagnoseBitDepth({"bright", datasets[0]}, shared));
        VERIFY_CONTAINS(formatMessage(diagnoseBitDepth({"dark", datasets[1]}, shared).value().message).c_str(),
                        "--bit-depth 10");
    }

    void testSaturationOrOptionGivesTheBitDepth_data() { addContainerRows(); }
    void testSaturationOrOptionGivesTheBitDepth()
    {
        QFETCH(bool, usesFiles);
        const Matrix saturated = makeRamp(1100).cwiseMin(1023);
        const Matrix dark = makeRamp(900);
        const auto pixels = computeCommonPixels({read16Bit(usesFiles, makeRamp(60000)), read16Bit(usesFiles, saturated),
                                                 read16Bit(usesFiles, dark, {.bitDepth = "12"})});
        QCOMPARE_LT(relativeError(pixels[1], saturated / 1023), floatRoundingError);
        QCOMPARE_LT(relativeError(pixels[2], dark / 4095), floatRoundingError);
    }

    void testRangeOfFilesIsMeasuredBeforeResizing()
    {
        Matrix images = Matrix::Constant(2, 256 * 256, 500);
        images(1, 1000) = 4000;
        QCOMPARE_LT(relativeError(computeCommonPixels({readPngs<std::uint16_t>(images)})[0](0, 0), 500.0 / 4095),
                    floatRoundingError);
    }

    void testSignedValuesShareTheRangeOfUnsignedOnes()
    {
        const Matrix images = makeRamp(3000);
        const auto pixels = computeCommonPixels(
            {readArray<std::int16_t>("<i2", images), readArray<std::int16_t>("<i2", images.array() - 100)});
        QCOMPARE_LT(((pixels[0] - pixels[1]).array() - 100.0 / 4095).abs().maxCoeff(), floatRoundingError);
    }

    void testFrozenRangeAppliesToLaterDatasets()
    {
        const auto frozen = sharedPixelRange({{"bright", read16Bit(false, makeRamp(3900))}});
        QCOMPARE(getPixelRange({"dark", read16Bit(true, makeRamp(900))}, frozen), (PixelRange{0, 4095}));
        QCOMPARE(getPixelRange({"bytes", readArray<std::int64_t>("<i8", makeRamp(200))}, frozen), (PixelRange{0, 255}));
        const Matrix standardised = (makeRamp(6).cwiseMin(5).array() - 2).matrix();
        QCOMPARE(getPixelRange({"standardised", readArray<float>("<f4", standardised)}, frozen), (PixelRange{-2, 3}));
    }

    void testLegacyBitDepthKeepsReleasedValues()
    {
        const ReadOptions legacy{.bitDepth = "legacy"};
        const auto released = std::filesystem::path(TASKSCAPE_TESTS_DIR) / "released/3";
        const DatasetPtr stored = readDataset(released / "sixteen_bit", legacy);
        // The source's hash in images.taskscape.
        QCOMPARE(computeHash(stored->hash, stored->shapeText()).hex(), "9c217df3cc3c0593ea76266a4c5f25ef");
        const Matrix images = makeRamp(10000);
        const auto pixels = computeCommonPixels({read16Bit(false, images, legacy), read16Bit(true, images, legacy)});
        QCOMPARE_LT(relativeError(pixels[0], images / 65535), floatRoundingError);
        QCOMPARE_LT(relativeError(pixels[1], (images / 256).array().floor() / 255), floatRoundingError);
    }

    void testEncoderReceivesFilesAtItsOwnSize_data()
    {
        QTest::addColumn<int>("encoderSize");
        QTest::addColumn<int>("expectedSize");
        QTest::newRow("smaller than the files") << 140 << 140;
        QTest::newRow("larger than the files") << 224 << 160;
    }
    void testEncoderReceivesFilesAtItsOwnSize()
    {
        QFETCH(int, encoderSize);
        QFETCH(int, expectedSize);
        const Matrix images = blobBytes({2, 160 * 160}).cast<double>();
        const Options options = withSettings({}, {{"method", "wasserstein"},
                                                  {"encoder", sampleFile("networks/means.pt")},
                                                  {"encoder-size", std::to_string(encoderSize)}});
        const auto buildTaskSet = [&](const DatasetPtr& dataset) { return buildTasks({{"task", dataset}}, options); };
        const TaskSet fromFiles = buildTaskSet(readPngs<std::uint8_t>(images));
        QCOMPARE(fromFiles.space->image, (ImageShape{expectedSize, expectedSize}));
        QCOMPARE(relativeError(fromFiles.tasks[0]->features()->values(),
                               buildTaskSet(readArray<std::uint8_t>("|u1", images)).tasks[0]->features()->values()),
                 0.0);
        QCOMPARE(buildTaskSet(readPngs<std::uint8_t>(images, {.bitDepth = "legacy"})).space->image,
                 (ImageShape{64, 64}));
    }
};

TASKSCAPE_SUITE(TestPixelRanges)

} // namespace taskscape::test

#include "tst_pixel_ranges.moc"
