#include "core/analysis/build_tasks.h"
#include "core/backend/backend.h"
#include "core/base/random.h"
#include "core/data/sparse_rows.h"
#include "core/numerics/pca.h"
#include "core/persistence/library_directory.h"
#include "core/transport/exact.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestSparse : public QObject {
    Q_OBJECT

    static constexpr Index featureCount = 1100;
    Scratch m_directory;

    /// Floats with word-like frequencies: a few columns are in most rows, and most are rare. Row 1 is empty.
    static MatrixOf<float> makeRows(Index rowCount, std::uint64_t seed)
    {
        Random random(seed);
        MatrixOf<float> rows = MatrixOf<float>::Zero(rowCount, featureCount);
        for (Index row = 0; row < rowCount; ++row) {
            for (Index entry = 0; row != 1 && entry < 40; ++entry)
                rows(row, static_cast<Index>(std::pow(featureCount, random.uniform())) - 1) =
                    static_cast<float>(0.5 + random.normal());
        }
        return rows;
    }

    static Features makeSparse(const Features& dense) { return {toSparse(dense)}; }

    static std::vector<NamedDataset> makeDatasets(std::array<bool, 2> isSparse, Index rowCount = 60)
    {
        std::vector<NamedDataset> datasets;
        for (std::size_t task = 0; task < isSparse.size(); ++task) {
            const Features dense{makeRows(rowCount, task)};
            datasets.push_back(makeDataset(fmt::format("task{}", task), isSparse.at(task) ? makeSparse(dense) : dense,
                                           blobLabels({.rows = rowCount})));
        }
        return datasets;
    }

    /// One Gaussian for each of `classes`. Those at odd indices have unequal weights.
    static std::vector<GaussianPtr> makeGaussians(const std::vector<Matrix>& classes, bool isSparse)
    {
        std::vector<GaussianPtr> gaussians;
        for (const Matrix& rows : classes) {
            const Vector weights = gaussians.size() % 2 == 1 ? Vector::LinSpaced(rows.rows(), 1, 3) : Vector();
            const Features dense{rows};
            gaussians.push_back(std::make_shared<const Gaussian>(
                ClassRows{share(isSparse ? makeSparse(dense) : dense), 0, rows.rows(), weights / weights.sum()},
                Divisor::NMinusOne));
        }
        return gaussians;
    }

    static Matrix computeTable(const std::vector<Matrix>& rows, const std::vector<Matrix>& columns,
                               std::array<bool, 2> isSparse, double shrinkage)
    {
        return getCpuBackend().computeBuresTable(makeGaussians(rows, isSparse[0]), makeGaussians(columns, isSparse[1]),
                                                 shrinkage, {}, {});
    }

    /// A SciPy matrix whose row r has the value r % 7 + 0.5 in the column `columns[r % columns.size()]`.
    DatasetPtr readWideMatrix(const std::string& name, Index rowCount, Index columnCount, const Indices& columns)
    {
        std::vector<float> values;
        Indices indices;
        for (Index row = 0; row < rowCount; ++row) {
            values.push_back(static_cast<float>(row % 7) + 0.5F);
            indices.push_back(columns[row % std::ssize(columns)]);
        }
        const std::string shape = fmt::format("({},)", rowCount);
        return readDataset(saveZip(
            m_directory / name,
            {{"x_data.npy", npy("<f4", shape, rawBytes(values))},
             {"x_indices.npy", npy("<i4", shape, rawBytes(indices))},
             {"x_indptr.npy", npy("<i4", fmt::format("({},)", rowCount + 1), rawBytes(firstIndices(rowCount + 1)))},
             {"x_shape.npy", npy("<i8", "(2,)", rawBytes(std::vector{rowCount, columnCount}))},
             {"y.npy", npy("<i4", shape, rawBytes(blobLabels({.rows = rowCount, .classes = 2})))}}));
    }

private slots:
    void testLibraryRejectsNonZeroColumnsBeyondItsWidth()
    {
        const auto readLibsvm = [&](const std::string& name, const std::string& text) {
            return NamedDataset{name, readDataset(saveFile(m_directory / (name + ".svm"), text))};
        };
        Library library =
            createLibrary({readLibsvm("a", "0 1:1 2:3\n1 1:2 3:1\n"), readLibsvm("b", "0 1:4\n1 2:2\n")}, {});
        placeInLibrary(library, {readLibsvm("narrow", "0 1:5\n1 2:1\n")});
        placeInLibrary(library, {readLibsvm("padded", "0 1:6 9:0\n1 2:1\n")});
        QVERIFY(!findDiagnostic(library.diagnostics, "unshared-columns"));
        const NamedDataset wide = readLibsvm("wide", "0 1:1 6:5\n1 2:2\n");
        VERIFY_REFUSED(placeInLibrary(library, {wide}), "non-zero values in 1 column that the library lacks: index 6.");
        VERIFY_REFUSED(embedQueryTask(library, wide), "that the library lacks");
        QCOMPARE(library.size(), 4);
    }

    void testCanonicaliseSortsSumsAndRemovesZeros()
    {
        SparseMatrix matrix{3, 5, {0, 4, 4, 7}, {3, 1, 3, 0, 2, 2, 4}, {1, 2, 4, 0, 6, -6, 7}};
        canonicalise(matrix);
        QCOMPARE(matrix.starts, (std::vector<Index>{0, 2, 2, 3}));
        QCOMPARE(matrix.indices, (Indices{1, 3, 4}));
        QCOMPARE(matrix.values, (std::vector<double>{2, 5, 7}));
    }

    void testRowOperationsMatchDenseForm()
    {
        const Features dense{makeRows(20, 1), 0.25};
        const Features sparse{toSparse({dense.stored}), 0.25};
        QCOMPARE(toDense(sparse).hash(), dense.hash());
        QVERIFY(sparse.values() == dense.values());
        QVERIFY(sparse.column(2) == dense.column(2));
        QVERIFY(sparse.selectRows({7, 1, 7}).values() == dense.selectRows({7, 1, 7}).values());
        QVERIFY(sparse.selectColumns({5, -1, 0, 5}).values() == dense.selectColumns({5, -1, 0, 5}).values());
        QCOMPARE(sparse.selectRows({7}).rowHash(0), sparse.rowHash(7));
        QVERIFY(sparse.rowHash(6) != sparse.rowHash(7));
        for (const Index row : {0, 1, 4})
            QCOMPARE(computeStoredSquaredDistance(sparse, row, sparse, 4),
                     computeStoredSquaredDistance(dense, row, dense, 4));

        const RowVector centre = Random(2).normalMatrix(1, featureCount);
        Matrix actual(5, featureCount);
        Matrix expected(5, featureCount);
        for (const auto& [features, out] : {std::pair{&sparse, &actual}, {&dense, &expected}}) {
            features->centreRows(3, centre, 2, makeView(*out));
            features->addRow(9, 3, out->data());
        }
        QVERIFY(actual == expected);

        for (const Features& other : {sparse, Features{makeRows(3, 2)}}) {
            const Features stacked = stackRows({sparse, other});
            QVERIFY(stacked.sparse());
            QVERIFY(stacked.values() == stackRows({dense, toDense(other)}).values());
        }
    }

    void testLabelDistancesMatchDenseForm()
    {
        // One row, a product in double, one in float, and a class that is factorised.
        const auto makeClasses = [](std::initializer_list<Index> sizes, std::uint64_t seed) {
            std::vector<Matrix> classes;
            for (const Index size : sizes)
                classes.emplace_back(makeRows(size, seed + size).cast<double>());
            return classes;
        };
        const std::vector<Matrix> rows = makeClasses({1, 9, 150, 560}, 1);
        const std::vector<Matrix> columns = makeClasses({30, 140}, 2);
        for (const double shrinkage : {0.0, 0.2}) {
            const Matrix expected = computeTable(rows, columns, {false, false}, shrinkage);
            for (const std::array isSparse : {std::array{true, true}, {false, true}})
                QCOMPARE_LT(worstEntryError(computeTable(rows, columns, isSparse, shrinkage), expected),
                            buresTolerance);
        }
    }

    void testLabelDistancesMatchDenseFormUnderCancellation()
    {
        const Matrix original = makeRows(25, 3).cast<double>();
        std::vector<std::pair<Matrix, Matrix>> pairs{{original, original * (1 + 1e-3)},
                                                     {original, original * (1 + 1e-8)}};
        // A shared column with a large offset, and one with a large variance.
        for (const Vector& shared : {Vector(Vector::Constant(25, 1e9)), Vector(Vector::LinSpaced(25, 0, 1e8))}) {
            auto& [a, b] = pairs.emplace_back(original, makeRows(25, 4).cast<double>());
            a.col(500) = b.col(500) = shared;
        }
        for (const auto& [a, b] : pairs) {
            for (const double shrinkage : {0.0, 0.2})
                QCOMPARE_LT(worstEntryError(computeTable({a}, {b}, {true, true}, shrinkage),
                                            computeTable({a}, {b}, {false, false}, shrinkage)),
                            buresTolerance);
        }
    }

    void testExactTransportMatchesDenseForm()
    {
        for (const float offset : {0.0F, 1e7F}) {
            MatrixOf<float> source = makeRows(130, 5);
            MatrixOf<float> target = makeRows(97, 6);
            source.col(700).setConstant(offset);
            target.col(700).setConstant(offset);
            const auto solve = [&](Features a, Features b, std::size_t budgetBytes) {
                return solveExact({Points::all(share(std::move(a)), blobLabels({.rows = 130})),
                                   Points::all(share(std::move(b)), blobLabels({.rows = 97})),
                                   Random(7).normalMatrix(3, 3).cwiseAbs(), 0.5},
                                  {budgetBytes})
                    .cost;
            };
            const double expected = solve({source}, {target}, 1 << 24);
            // The smaller budget has no room for the costs.
            for (const std::size_t budgetBytes : {1 << 24, 1 << 14}) {
                QCOMPARE_LT(relativeError(solve(makeSparse({source}), makeSparse({target}), budgetBytes), expected),
                            1e-11);
                QCOMPARE_LT(relativeError(solve({source}, makeSparse({target}), budgetBytes), expected), 1e-11);
            }
        }
    }

    void testPrincipalComponentsMatchDenseForm()
    {
        const Features dense{makeRows(150, 8)};
        const Features sparse = makeSparse(dense);
        for (const PcaAccuracy accuracy : {PcaAccuracy::High, PcaAccuracy::Fast}) {
            const PrincipalComponents expected = principalComponents({&dense}, 4, {}, accuracy);
            const PrincipalComponents actual = principalComponents({&sparse}, 4, {}, accuracy);
            // The dense iteration is in float.
            QCOMPARE_LT(relativeError(actual.explainedShare, expected.explainedShare), 1e-6);
            QCOMPARE_LT(relativeError(actual.components.cwiseAbs(), expected.components.cwiseAbs()), 1e-4);
            Vector actualResiduals;
            Vector expectedResiduals;
            QCOMPARE_LT(relativeError(projectRows(sparse, actual, &actualResiduals),
                                      projectRows(dense, actual, &expectedResiduals)),
                        1e-12);
            QCOMPARE_LT(relativeError(actualResiduals, expectedResiduals), 1e-12);
        }
    }

    void testRunMatchesDenseForm()
    {
        for (const Settings& changes : std::vector<Settings>{{},
                                                             {{"samples", "30"}},
                                                             {{"scale", "standard"}},
                                                             {{"length", "unit"}},
                                                             {{"scale", "standard"}, {"length", "unit"}},
                                                             {{"pca", "5"}}}) {
            Settings settings = changes;
            settings.insert(settings.end(), {"method", "otdd,wasserstein"});
            const ResultPtr expected = analyse(makeDatasets({false, false}), settings);
            for (const std::array isSparse : {std::array{true, true}, {false, true}}) {
                const ResultPtr actual = analyse(makeDatasets(isSparse), settings);
                QCOMPARE(actual->tasks[1].inputHash, expected->tasks[1].inputHash);
                QCOMPARE(actual->tasks[1].sourceRows, expected->tasks[1].sourceRows);
                for (const Method method : {Method::Otdd, Method::Wasserstein})
                    QCOMPARE_LT(relativeError(valuesFor(actual, method), valuesFor(expected, method)), 1e-5);
            }
        }
    }

    void testScalingAndNormalisationKeepRowsSparse()
    {
        for (const Settings& settings : std::vector<Settings>{{}, {{"scale", "standard"}}, {{"length", "unit"}}})
            QVERIFY(buildTasks(makeDatasets({true, true}), withSettings({}, settings)).tasks[0]->features()->sparse());
    }

    void testEveryMeasureWithoutTrainingMatchesDenseForm()
    {
        const Settings settings{{"method", "wte,sinkhorn,gromov,sliced,mmd"}};
        const ResultPtr actual = analyse(makeDatasets({true, true}, 24), settings);
        const ResultPtr expected = analyse(makeDatasets({false, false}, 24), settings);
        for (const Method method : {Method::Wte, Method::Sinkhorn, Method::Gromov, Method::Sliced, Method::Mmd})
            QCOMPARE_LT(relativeError(valuesFor(actual, method), valuesFor(expected, method)), 1e-4);
    }

    void testMissingValuesMatchDenseForm()
    {
        MatrixOf<float> rows = makeRows(12, 9);
        rows(4, 2) = std::numeric_limits<float>::quiet_NaN();
        const auto build = [&](const Features& features, const Settings& settings) {
            return buildTasks({makeDataset("a", features, blobLabels({.rows = 12}))}, withSettings({}, settings))
                .tasks[0]
                ->features()
                ->values();
        };
        VERIFY_REFUSED(build(makeSparse({rows}), {}), "row 4, feature 2");
        for (const char* policy : {"drop", "mean"})
            QCOMPARE_LT(
                relativeError(build(makeSparse({rows}), {{"missing", policy}}), build({rows}, {{"missing", policy}})),
                1e-7);
    }

    void testLibraryStoresSparseRows()
    {
        const std::vector<NamedDataset> datasets = makeDatasets({true, true}, 24);
        const LibraryDirectory directory(m_directory / "library");
        const Library created = directory.create(datasets, {});
        const TaskPtr stored = directory.read().embedding.tasks[1].task;
        QVERIFY(stored->features()->sparse());
        QCOMPARE(stored->hash(), created.embedding.tasks[1].task->hash());
    }

    void testEmptyColumnsChangeNoDistance()
    {
        const Settings settings{{"method", "otdd"}, {"samples", "300"}, {"sampling", "first"}};
        const auto computeDistances = [&](Index columnCount) {
            const auto last = static_cast<std::int32_t>(columnCount - 1);
            return Matrix(valuesFor(analyse({{"a", readWideMatrix("a.npz", 400, columnCount, {0, 3, last})},
                                             {"b", readWideMatrix("b.npz", 400, columnCount, {1, 3, 2, 0, last})}},
                                            settings),
                                    Method::Otdd));
        };
        QCOMPARE_LT(relativeError(computeDistances(1'000'000), computeDistances(5)), buresTolerance);
    }

    void testDenseComputationBeyondMemoryIsRejected()
    {
        // Dense, it would take 4 TB.
        const DatasetPtr dataset = readWideMatrix("wide.npz", 200'000, 5'000'000, {0, 9, 4'999'999});
        const Features rows = dataset->fetch(firstIndices(dataset->rows())).features;
        QCOMPARE(rows.getStoredValue(5, 4'999'999), 5.5);
        VERIFY_REFUSED(rows.values(), "sparse rows with 5,000,000 columns");
        VERIFY_REFUSED(analyse({{"a", dataset}, {"b", dataset}}, {{"method", "sliced"}, {"samples", "200000"}}),
                       "keeps sparse rows sparse");
    }
};

TASKSCAPE_SUITE(TestSparse)

} // namespace taskscape::test

#include "tst_sparse.moc"
