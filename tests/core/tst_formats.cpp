#include "core/formats/image_codecs.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

using namespace std::string_literals;

/// The values are those that tests/samples/make_samples.py gives each library.
class TestFormats : public QObject {
    Q_OBJECT

    Scratch m_directory;

    static void addSamples(const std::string& directory)
    {
        QTest::addColumn<QString>("name");
        for (const auto& entry : std::filesystem::directory_iterator(sampleFile(directory))) {
            if (entry.path().filename() != "sparse_labels.txt")
                QTest::newRow(entry.path().filename().c_str())
                    << QString::fromStdString(directory / entry.path().filename());
        }
    }

    static bool lacksArrowFor(const QString& name)
    {
        return (name.endsWith(".parquet") || name.endsWith(".arrow")) && !readsParquet();
    }

    static Matrix upright(const std::string& name, Index channels)
    {
        const DecodedImage image = decodeImage(readContents(sampleFile("images/" + name)), {100}).value();
        MatrixOf<std::uint8_t> pixels(1, 16 * 24 * channels);
        redrawImage(image.pixels.data(), image.shape, {{16, 24, channels}, image.orientation}, pixels.data());
        return pixels.cast<double>();
    }

    static std::string shade(int level, int side = 4)
    {
        return png(side, side, [=](int, int) { return level; });
    }

private slots:
    void everyLibrarysTableIsTheSame_data() { addSamples("tables"); }
    void everyLibrarysTableIsTheSame()
    {
        QFETCH(QString, name);
        if (lacksArrowFor(name)) {
            VERIFY_REFUSED(readDataset(sampleFile(name.toStdString())), "taskscape-parquet is not installed");
            return;
        }
        const DatasetPtr dataset = readDataset(sampleFile(name.toStdString()));
        QCOMPARE(relativeError(getRows(*dataset),
                               Matrix::NullaryExpr(12, 4,
                                                   [](Index row, Index column) {
                                                       return static_cast<double>((row * 7 + column * 5) % 23) / 4;
                                                   })),
                 0.0);
        QCOMPARE(dataset->labels.codes, (Indices{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2}));
        VERIFY_CONTAINS("ant|bée|cat 0|1|2 1|2|3 a|bb|c", joined(dataset->labels.names));
    }

    void everyLibrarysImagesAreTheSame_data() { addSamples("image_sets"); }
    void everyLibrarysImagesAreTheSame()
    {
        QFETCH(QString, name);
        if (lacksArrowFor(name))
            QSKIP("This build has no Apache Arrow.");
        const DatasetPtr dataset = readDataset(sampleFile(name.toStdString()));
        QCOMPARE(dataset->image.value().text(), "6 × 5 colour");
        const Features pixels =
            redrawImages({dataset->fetch(firstIndices(12)).features.stored}, *dataset->image, {{6, 5, 3}});
        QCOMPARE(relativeError(pixels.values(), Matrix::NullaryExpr(12, 90,
                                                                    [](Index row, Index column) {
                                                                        return static_cast<double>(
                                                                            (row * 17 + column * 11) % 256);
                                                                    })),
                 0.0);
        QCOMPARE(dataset->labels.codes, (Indices{0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2}));
    }

    void classesTakeTheNamesThatTheFileHas()
    {
        for (const char* name :
             {"tables/names.npz", "tables/tensors.safetensors", "tables/cells.h5ad", "image_sets/shards.parquet"}) {
            if (!lacksArrowFor(name))
                QCOMPARE(joined(readDataset(sampleFile(name))->labels.names), "ant|bée|cat");
        }
        if (readsParquet())
            VERIFY_CONTAINS(joined(formatDiagnostics(
                                readDataset(sampleFile("image_sets/shards.parquet"), {.split = "test"})->diagnostics)),
                            "held-out");
    }

    void annDataOffersItsEmbeddingsGenesAndColumns()
    {
        const auto path = sampleFile("tables/cells.h5ad");
        QCOMPARE(readDataset(path)->columns.at(3).name, "d");
        QCOMPARE(readDataset(path)->attributes.at(0).name, "batch");
        const DatasetPtr other = readDataset(path, {.features = "X_pca", .labelColumn = "batch"});
        QCOMPARE(other->width(), 2);
        QCOMPARE(joined(other->labels.names), "0|1");
        VERIFY_REFUSED(readDataset(path, {.labelColumn = "tissue"}), "batch, cell_type");
        QCOMPARE(joined(readDataset(path, {.labelColumn = "obs/batch"})->labels.names), "0|1");
    }

    void camerasInksAndDepthsGiveTheSamePicture()
    {
        constexpr double jpegError = 6;
        for (int code = 1; code <= 8; ++code)
            QCOMPARE_LT((upright(fmt::format("exif{}.jpg", code), 3) - upright("upright.png", 3)).cwiseAbs().maxCoeff(),
                        jpegError);
        QCOMPARE_LT((upright("cmyk.jpg", 3) - upright("upright.png", 3)).cwiseAbs().maxCoeff(), jpegError);
        QCOMPARE(relativeError(upright("grey_alpha.png", 1), upright("grey.png", 1)), 0.0);
        for (const std::string name : {"grey16.png", "grey16.tif"}) {
            const auto samples = decodeImage(readContents(sampleFile("images/" + name)), {100}).value().samples;
            QCOMPARE(relativeError(MatrixOf<float>::Map(samples.data(), 1, std::ssize(samples)).cast<double>(),
                                   257 * upright("grey.png", 1)),
                     0.0);
        }
    }

    void nestedLayoutsAndMixedSizesAreRead()
    {
        for (const char* name : {"n01", "n02"}) {
            saveFile(m_directory / "tiny/train" / name / "images/a.png", shade(name[2], 4));
            saveFile(m_directory / "tiny/train" / name / "images/b.png", shade(name[2], 8));
            saveFile(m_directory / "tiny/train" / name / "boxes.txt", "a.png 0 0 3 3\n");
        }
        for (const char* name : {"val_0", "val_1"})
            saveFile(m_directory / "tiny/val/images" / (name + ".png"s), shade(9));
        saveFile(m_directory / "tiny/val/val_annotations.txt",
                 "val_0.png\tn02\t0\t0\t3\t3\nval_1.png\tn01\t1\t0\t3\t2\n");
        saveFile(m_directory / "tiny/test/images/test_0.png", shade(9));
        const DatasetPtr train = readDataset(m_directory / "tiny");
        QCOMPARE(joined(train->labels.names), "n01|n02");
        QCOMPARE(relativeError(255 * getRows(*train), column({'1', '1', '2', '2'}).replicate(1, 64)), 0.0);
        QCOMPARE(readDataset(m_directory / "tiny", {.split = "val"})->labels.codes, (Indices{1, 0}));
        QVERIFY(!readDataset(m_directory / "tiny", {.split = "test"})->isLabelled());

        for (const char* path : {"art/bus", "art/car", "art/train", "photo/bus", "photo/car", "photo/train"})
            saveFile(m_directory / "domains" / path / "0.png", shade(1));
        QCOMPARE(joined(readDataset(m_directory / "domains")->labels.names), "bus|car|train");
        QCOMPARE(joined(readDataset(m_directory / "domains")->attributes.at(0).values->names), "art|photo");
    }

    void aDamagedImageIsLeftOutAndNamed()
    {
        for (const char* name : {"a/1.png", "a/2.png", "b/1.png"})
            saveFile(m_directory / "damaged" / name, shade(7));
        saveFile(m_directory / "damaged/b/2.png", shade(7).substr(0, 50));
        const std::vector<NamedDataset> tasks{{"task", readDataset(m_directory / "damaged")}};
        QCOMPARE(analyse(tasks)->tasks[0].sourceRows, (Indices{0, 1, 2}));
        VERIFY_CONTAINS(joined(formatDiagnostics(analyse(tasks)->diagnostics)), "1 unreadable image; b/2.png");
        VERIFY_REFUSED(analyse(tasks, {{"missing", "refuse"}}), "b/2.png is damaged");
    }

    void cifarIsReadFromPython2BatchesAndFromRecords()
    {
        // As Python 2's cPickle writes a dictionary of an array and a list.
        const auto batch = [](char level, char label) {
            return "\x80\x02}q\x01(U\x04"s +
                   "datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\x01"s +
                   "b\x87R(K\x01K\x01M\0\x0C\x86"s +
                   "cnumpy\ndtype\nU\x02u1K\0K\x01\x87R(K\x03U\x01|NNNJ\xFF\xFF\xFF\xFFJ\xFF\xFF\xFF\xFFK\0tb\x89T\0\x0C\0\0"s +
                   std::string(1024, level) + std::string(2048, 0) + "tbU\x06labels](K" + label + "eu.";
        };
        const auto record = [](char level, char label) {
            return label + std::string(1024, level) + std::string(2048, 0);
        };
        const auto pickled =
            saveZip(m_directory / "pickled.zip", {{"c/data_batch_2", batch(20, 0)},
                                                  {"c/data_batch_1", batch(10, 1)},
                                                  {"c/test_batch", batch(30, 1)},
                                                  {"c/batches.meta", "\x80\x02}(U\x0Blabel_names](U\x03"
                                                                     "carU\x03"
                                                                     "dogU\x03"
                                                                     "eeleu."}});
        const auto binary = saveZip(m_directory / "binary.zip", {{"data_batch_1.bin", record(10, 1)},
                                                                 {"data_batch_2.bin", record(20, 0)},
                                                                 {"test_batch.bin", record(30, 1)},
                                                                 {"batches.meta.txt", "car\ndog\neel\n\n"}});
        for (const auto& path : {pickled, binary}) {
            const DatasetPtr train = readDataset(path);
            QCOMPARE(train->image, (ImageShape{32, 32, 3, true}));
            QCOMPARE(joined(pick(train->labels.names, train->labels.codes)), "dog|car");
            QCOMPARE(train->features->column(1023), (Vector{{10, 20}}));
            QCOMPARE(readDataset(path, {.split = "test"})->maximum, 30.0);
        }
    }

    void sparseFilesLineUpByTheirIndices()
    {
        const auto task = [&](const std::string& name, const std::string& text) {
            return NamedDataset{name, readDataset(saveFile(m_directory / name, text))};
        };
        QCOMPARE(valuesFor(analyse({task("short", "+1 1:2\n-1 2:3 # remark\n"),
                                    task("long", "1 qid:4 0:0 1:2 5:0\n-1.0 2:3\n")}),
                           Method::Otdd)(0, 1),
                 0.0);
        QCOMPARE(valuesFor(analyse({task("short", "1 1:2\n1 1:2\n"), makeDataset("dense", {Matrix{{2, 0}}}, {0})}),
                           Method::Otdd)(0, 1),
                 0.0);
        VERIFY_REFUSED(task("bad", "1 1:2\n1 1:3\n0 1:x\n"), "line 3: \"1:x\"");
    }

    void oneArrayAClassIsNamedByAStar()
    {
        const auto path = saveZip(m_directory / "classes.npz",
                                  {{"cat.npy", npy("|u1", "2, 2", "abcd")}, {"dog.npy", npy("|u1", "1, 2", "ef")}});
        QCOMPARE(readDataset(path, {"*"})->labels.codes, (Indices{0, 0, 1}));
    }
};

TASKSCAPE_SUITE(TestFormats)

} // namespace taskscape::test

#include "tst_formats.moc"
