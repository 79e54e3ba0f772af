#include "core/formats/contents.h"
#include "core/store/array_views.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// The files and their values are those of tests/samples/make_containers.py.
class TestContainers : public QObject {
    Q_OBJECT

    Scratch m_directory;

    static void addFiles(const std::string& directory)
    {
        QTest::addColumn<QString>("path");
        for (const auto& entry : std::filesystem::directory_iterator(sampleFile("containers/" + directory)))
            QTest::newRow(entry.path().filename().c_str()) << QString::fromStdString(entry.path().string());
    }

    static Matrix makeExpectedMatrix()
    {
        return Matrix::NullaryExpr(
            12, 6, [](Index row, Index column) { return static_cast<double>((row * 5 + column * 3) % 7); });
    }

    static StoredArray getArray(const Contents& contents, const std::string& key)
    {
        const auto found = std::ranges::find(contents.arrays, key, &StoredArray::key);
        return found == contents.arrays.end() ? throw std::runtime_error("No array " + key) : *found;
    }

    static void verifyRows(const StoredArray& array)
    {
        const std::string description = array.text() + " " + array.type.problem;
        QVERIFY2(array.type.isNumber(), description.c_str());
        QVERIFY2(relativeError(readArrayValues(array), makeExpectedMatrix()) == 0, description.c_str());
        if (!array.readRows)
            return;
        const Indices rows{1, 4, 5, 11};
        const Matrix actual = Features{array.readRows(rows, {}).stored}.values();
        QVERIFY2(relativeError(actual, makeExpectedMatrix()(rows, Eigen::all)) == 0, description.c_str());
    }

    [[nodiscard]] std::filesystem::path saveCoordinates(const std::vector<std::int32_t>& rows) const
    {
        return saveZip(m_directory / "coo.npz", {{"data.npy", npy("<f4", "2,", rawBytes<float>({1.5, 2.5}))},
                                                 {"row.npy", npy("<i4", "2,", rawBytes(rows))},
                                                 {"col.npy", npy("<i4", "2,", rawBytes<std::int32_t>({1, 0}))},
                                                 {"shape.npy", npy("<i4", "2,", rawBytes<std::int32_t>({3, 2}))},
                                                 {"labels.npy", npy("<i4", "3,", rawBytes<std::int32_t>({0, 1, 0}))}});
    }

private slots:
    void testEveryEncodingGivesTheSameMatrix_data() { addFiles("encodings"); }
    void testEveryEncodingGivesTheSameMatrix()
    {
        QFETCH(QString, path);
        const std::map<std::string, std::size_t> arrayCounts{{"protocol5.pkl", 7},
                                                             {"joblib.pkl", 6},
                                                             {"scipy_protocol0.pkl", 10},
                                                             {"scipy_protocol4.pkl", 10},
                                                             {"prefixed.npz", 2},
                                                             {"dense.pt", 10},
                                                             {"sparse.pt", 9},
                                                             {"legacy.pt", 5}};
        const std::string name = std::filesystem::path(path.toStdString()).filename().string();
        const std::size_t defaultCount = name.ends_with(".npz") ? 1 : 2;
        const Contents contents = openContents(path.toStdString());
        QCOMPARE(contents.arrays.size(), arrayCounts.contains(name) ? arrayCounts.at(name) : defaultCount);
        std::ranges::for_each(contents.arrays, verifyRows);
    }

    void testSparseArraysKeepTheirKeysAndAxes()
    {
        const Contents prefixed = openContents(sampleFile("containers/encodings/prefixed.npz"));
        QCOMPARE(getArray(prefixed, "rows").shape, (std::vector<Index>{12, 6}));
        QCOMPARE(getArray(prefixed, "columns").shape, (std::vector<Index>{12, 6}));
        QCOMPARE(getArray(openContents(sampleFile("containers/encodings/cube.npz")), "array").shape,
                 (std::vector<Index>{12, 2, 3}));
    }

    void testGraphGivesItsNodeFeatures()
    {
        QCOMPARE(relativeError(getRows(*readDataset(sampleFile("containers/graph/graph.npz"))), makeExpectedMatrix()),
                 0.0);
    }

    void testSparsePartsKeepTheLabelsBesideThem()
    {
        const DatasetPtr dataset = readDataset(saveCoordinates({0, 2}));
        QCOMPARE(relativeError(getRows(*dataset), Matrix{{0, 1.5}, {0, 0}, {2.5, 0}}), 0.0);
        QCOMPARE(dataset->labels.codes, (Indices{0, 1, 0}));
        VERIFY_REFUSED(readDataset(saveCoordinates({0, 3})), "parts of the sparse matrix");
    }

    void testSubsetsAndConcatenationsGiveTheirOwnRows_data() { addFiles("datasets"); }
    void testSubsetsAndConcatenationsGiveTheirOwnRows()
    {
        QFETCH(QString, path);
        verifyRows(getArray(openContents(path.toStdString()), path.endsWith("custom.pt") ? "data" : "tensors/arr_0"));
        QCOMPARE(readDataset(path.toStdString())->labels.codes, (Indices{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2}));
    }

    void testEveryFloat8BitPatternMatchesItsLibrary_data() { addFiles("float8"); }
    void testEveryFloat8BitPatternMatchesItsLibrary()
    {
        QFETCH(QString, path);
        const Contents contents = openContents(path.toStdString());
        QCOMPARE(std::ssize(contents.arrays), path.endsWith(".pkl") ? 16 : 10);
        for (const StoredArray& array : contents.arrays) {
            if (array.key.ends_with(".expected"))
                continue;
            QVERIFY2(array.type.isNumber(), array.type.problem.c_str());
            const Eigen::ArrayXd actual = readArrayValues(array).reshaped();
            const Eigen::ArrayXd expected = readArrayValues(getArray(contents, array.key + ".expected")).reshaped();
            QVERIFY2((actual == expected || (actual.isNaN() && expected.isNaN())).all(), array.key.c_str());
        }
    }

    void testMaskedValuesAreMissing()
    {
        const Indices expectedCodes{0, 1, 2, noLabel, 1, 2, 0, noLabel, 2, 0, 1, noLabel};
        const Contents cells = openContents(sampleFile("containers/missing/nullable.h5ad"));
        for (const char* key : {"obs/integers", "obs/large", "obs/strings", "obs/categories"})
            QCOMPARE(labelsIn(getArray(cells, key).read()).codes, expectedCodes);
        QCOMPARE(labelsIn(getArray(cells, "obs/booleans").read()).codes,
                 (Indices{0, 1, 1, noLabel, 1, 1, 0, noLabel, 1, 0, 1, noLabel}));
        QCOMPARE(joined(labelsIn(getArray(cells, "obs/strings").read()).names), "a|b|c");
        // X, the index and the five columns
        QCOMPARE(std::ssize(cells.arrays), 7);
        const Contents pickled = openContents(sampleFile("containers/missing/missing.pkl"));
        for (const char* key : {"masked", "list"})
            QCOMPARE(labelsIn(getArray(pickled, key).read()).codes, expectedCodes);
    }

    void testUnreadableFeaturesAreAnErrorThatNamesThem_data() { addFiles("unreadable"); }
    void testUnreadableFeaturesAreAnErrorThatNamesThem()
    {
        QFETCH(QString, path);
        const ElementType type = getArray(openContents(path.toStdString()), "features").type;
        // HDF5 2 can open it.
        if (path.endsWith("latest.h5") && type.isNumber()) {
            QCOMPARE(readDataset(path.toStdString())->width(), 5);
            return;
        }
        QVERIFY(!type.problem.empty());
        VERIFY_REFUSED(readDataset(path.toStdString()), ": features ");
        VERIFY_REFUSED(readDataset(path.toStdString()), type.problem.c_str());
        QCOMPARE(readDataset(path.toStdString(), {.features = "boxes"})->width(), 6);
    }

    void testTextWithAZlibHeaderIsNotDecompressed()
    {
        const auto path = saveFile(m_directory / "powers.csv", "x^2,x^3,label\n1,1,a\n4,8,b\n9,27,a\n");
        QCOMPARE(readDataset(path)->rows(), 3);
    }

    void testTruncatedJoblibArrayIsAnError()
    {
        const std::string bytes = readContents(sampleFile("containers/encodings/joblib.pkl"));
        VERIFY_REFUSED(readDataset(saveFile(m_directory / "truncated.pkl", bytes.substr(0, 400))), "cut short");
    }
};

TASKSCAPE_SUITE(TestContainers)

} // namespace taskscape::test

#include "tst_containers.moc"
