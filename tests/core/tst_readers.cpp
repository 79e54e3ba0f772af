#include "core/import/file_names.h"
#include "core/store/hdf5.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#include <fstream>

namespace taskscape::test {

using namespace std::string_literals;

class TestReaders : public QObject {
    Q_OBJECT

    using Path = std::filesystem::path;

    std::unique_ptr<Scratch> m_directory;

    static std::string features() { return npy("<f8", "3, 2", rawBytes<double>({1, 2, 3, 4, 5, 6})); }
    static std::string labels() { return npy("<i8", "3,", rawBytes<std::int64_t>({1, 0, 1})); }

    Path saved(const std::string& name, const std::string& bytes) { return saveFile(*m_directory / name, bytes); }

    Path npz(Members members, bool deflated = false)
    {
        for (auto& member : members)
            member.first += ".npy";
        return saveZip(*m_directory / "data.npz", members, deflated);
    }

    static bool isTheUsualTable(const DatasetPtr& dataset)
    {
        return relativeError(dataset->features->values(), Matrix{{1, 2}, {3, 4}, {5, 6}}) == 0 &&
               dataset->labels.codes == Indices{1, 0, 1};
    }

private slots:
    void init() { m_directory = std::make_unique<Scratch>(); }

    void readsEveryOrdinaryFormOfAnArray()
    {
        for (const std::string& x :
             {features(), npy(">f4", "3, 2", rawBytes<float>({1, 2, 3, 4, 5, 6}, true)),
              npy("<i2", "3, 2", rawBytes<std::int16_t>({1, 3, 5, 2, 4, 6}), true),
              npy("<f2", "3L, 2L", rawBytes<std::uint16_t>({0x3C00, 0x4000, 0x4200, 0x4400, 0x4500, 0x4600}))})
            QVERIFY(isTheUsualTable(readDataset(npz({{"x", x}, {"y", labels()}}, true))));
    }

    void readsEveryOrdinaryFormOfLabels()
    {
        for (const std::string& y :
             {npy("|b1", "3,", "\1\0\1"s), npy("<f4", "3, 1", rawBytes<float>({1, -1, 1})),
              npy("|S3", "3,", "pigox\0pig"s), npy("<U2", "3,", rawBytes<char32_t>({U'1', U'0', U'9', 0, U'1', U'0'})),
              npy("|u1", "3, 2", "\0\1\1\0\0\1"s)})
            QVERIFY(isTheUsualTable(readDataset(npz({{"x", features()}, {"y", y}}))));
    }

    void testLabelsOfWidthZeroAreRejected()
    {
        VERIFY_REFUSED(readDataset(npz({{"x", features()}, {"y", npy("<f4", "3, 0", "")}})), "no values");
    }

    void findsTheArraysUnderTheirUsualNames()
    {
        for (const auto& [x, y] : Members{{"X", "Y"},
                                          {"features", "labels"},
                                          {"arr_0", "arr_1"},
                                          {"Images", "Target"},
                                          {"embeddings", "species"},
                                          {"trainX", "trainY"}})
            QVERIFY2(isTheUsualTable(readDataset(npz({{y, labels()}, {x, features()}}))), x.c_str());
        QVERIFY(isTheUsualTable(readDataset(npz({{"x", features()},
                                                 {"y_coarse", npy("|u1", "3,", "\0\0\0"s)},
                                                 {"y", labels()},
                                                 {"label_names", npy("|S1", "2,", "ab")}}))));
    }

    void takesTheTrainSplitUnlessTold()
    {
        const Path path = npz({{"x_test", npy("|u1", "1, 2", "ab")},
                               {"y_test", npy("|u1", "1,", "c")},
                               {"x_train", features()},
                               {"y_train", labels()}});
        QVERIFY(isTheUsualTable(readDataset(path)));
        QCOMPARE(formatDiagnostics(readDataset(path)->diagnostics), std::vector{"the train split"s});
        QCOMPARE(readDataset(path, {{}, {}, "test"})->rows(), 1);
        VERIFY_REFUSED(readDataset(path, {{}, {}, "val"}), "no split \"val\"");
    }

    void listsTheCandidatesOfAnAmbiguousFile()
    {
        const Path path = npz({{"resnet", features()}, {"clip", features()}, {"y", labels()}});
        VERIFY_REFUSED(readDataset(path), "resnet (3 × 2), clip (3 × 2). Name them with --features");
        QVERIFY(isTheUsualTable(readDataset(path, {"clip", {}, {}})));
    }

    void findsTheLabelsFileBeside()
    {
        saved("other_y.npy", npy("|u1", "3,", "abc"));
        for (const auto& [x, y] : Members{{"a_X.npy", "a_y.npy"},
                                          {"X_train.npy", "y_train.npy"},
                                          {"b-imgs.npy", "b-labels.npy"},
                                          {"c.npy", "c_labels.npy"}}) {
            const std::vector paths{saved(y, labels()), saved(x, features())};
            QVERIFY2(isTheUsualTable(readDataset(paths[1])), x.c_str());
            QCOMPARE(withoutLabelFiles(paths), std::vector{paths[1]});
        }
        QVERIFY(!readDataset(saved("alone.npy", features()))->isLabelled());
    }

    void readsIdxPlainOrCompressed()
    {
        saved("t10k-labels-idx1-ubyte.gz", idx({2}, "\7\3"));
        for (const char* name : {"t10k-images-idx3-ubyte", "t10k-images.idx3-ubyte.gz"}) {
            const DatasetPtr dataset = readDataset(saved(name, idx({2, 2, 3}, std::string(12, '\xFF'))));
            QCOMPARE(dataset->image.value().text(), "2 × 3 grey");
            QCOMPARE(dataset->features->values().minCoeff(), 1.0);
            QCOMPARE(dataset->labels.names, (std::vector<std::string>{"3", "7"}));
        }
    }

    void readsHdf5GroupsAndTextLabels()
    {
        Hdf5File file = Hdf5File::inMemory();
        file.write("test/data", Matrix{{9, 9}});
        file.write("test/target", Indices{0});
        file.write("train/data", Matrix{{1, 2}, {3, 4}, {5, 6}});
        file.write("train/target", std::vector<std::string>{"ü", "a", "ü"});
        QVERIFY(isTheUsualTable(readDataset(saved("data.h5", file.image()))));
        VERIFY_REFUSED(readDataset(saved("short.h5", file.image().substr(0, 2000))), "cut short");
    }

    void channelsMayComeFirstOrLast()
    {
        QCOMPARE(readDataset(saved("a.npy", npy("|u1", "1, 3, 5, 6", std::string(90, 'a'))))->image,
                 (ImageShape{5, 6, 3, true}));
        QCOMPARE(readDataset(saved("b.npy", npy("|u1", "1, 5, 6, 3", std::string(90, 'a'))))->image,
                 (ImageShape{5, 6, 3, false}));
    }

    void badFilesAreRefusedWithTheirCause()
    {
        VERIFY_REFUSED(readDataset(*m_directory / "absent.npz"), "absent.npz: No such file");
        VERIFY_REFUSED(readDataset(m_directory->path()), "holds no images and no dataset");
        VERIFY_REFUSED(readDataset(saved("empty.npz", "")), "empty.npz is empty");
        VERIFY_REFUSED(readDataset(saved("noise.npz", "\1\2\3\4")), "is in no format");
        VERIFY_REFUSED(readDataset(saved("short.npy", features().substr(0, 90))), "cut short");
        VERIFY_REFUSED(readDataset(saved("huge.npy", npy("<f8", "9000000000, 9000000000", ""))),
                       "more than the file holds");
        VERIFY_REFUSED(readDataset(saved("huge-idx3.gz", idx({4000000000, 28, 28}, ""))), "more than the file holds");
        VERIFY_REFUSED(readDataset(saved("none.npy", npy("<f8", "0, 4", ""))), "holds no samples");
        VERIFY_REFUSED(readDataset(saved("complex.npy", npy("<c8", "1, 1", "12345678"))), "real numbers");
        VERIFY_REFUSED(readDataset(npz({{"x", features()}, {"y", npy("|O", "3,", "pickle")}})), "pickled");
        VERIFY_REFUSED(readDataset(npz({{"x", features()}, {"y", npy("|u1", "2,", "ab")}})), "3 rows but 2 labels");
        QCOMPARE(readDataset(npz({{"x", features()}, {"y", npy("|u1", "3, 2", "\1\1\0\1\1\0"s)}}))->labels.names,
                 (std::vector{"0"s, "1"s, "0|1"s}));
        const DatasetPtr gapped =
            readDataset(npz({{"x", features()}, {"y", npy("<f8", "3,", rawBytes<double>({0, missing, 1}))}}));
        VERIFY_REFUSED(analyse({{"a", gapped}}), "label of row 1");
        VERIFY_REFUSED(readDataset(npz({{"y", labels()}})), "no array of features");
    }

    void damageToAnArchiveIsRefusedOrHarmless()
    {
        const std::string whole = readContents(npz({{"x", features()}, {"y", labels()}}));
        int refused = 0;
        for (std::size_t place = 0; place < whole.size(); ++place) {
            std::string damaged = whole;
            damaged[place] ^= 0x10;
            DatasetPtr dataset;
            std::ofstream(*m_directory / "damaged.npz", std::ios::binary) << damaged;
            refused += getErrorMessage([&] { dataset = readDataset(*m_directory / "damaged.npz"); }) != "no error";
            QVERIFY2(!dataset || !dataset->isLabelled() || isTheUsualTable(dataset),
                     qPrintable(QString::number(place)));
        }
        QCOMPARE_GT(refused, 150);
    }

    void namesAreShortAndDistinct()
    {
        QCOMPARE(taskNamesFor({"a/usps.h5", "a/kmnist-test-imgs.npz", "a/train.npz", "b/train.npz", "a/usps.h5"}),
                 (std::vector<std::string>{"usps", "kmnist-test", "a-train", "b-train", "usps (2)"}));
    }
};

TASKSCAPE_SUITE(TestReaders)

} // namespace taskscape::test

#include "tst_readers.moc"
