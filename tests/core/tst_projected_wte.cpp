#include "core/analysis/preview.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/distance/reference.h"
#include "core/distance/wte_distances.h"
#include "core/measures/label_vectors.h"
#include "core/numerics/products.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/result_file.h"
#include "core/report/methods_text.h"
#include "tests/support/files.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// WTE with label vectors and plans from principal axes.
class TestProjectedWte : public QObject {
    Q_OBJECT

    static constexpr Index width = 120;
    static constexpr Index classCount = 4;

    /// Gaussian classes with a decaying spectrum. `distribution` seeds their means and scales, and `seed` the rows.
    static Matrix drawRows(std::uint64_t distribution, std::uint64_t seed, Index rowCount)
    {
        const Indices labels = blobLabels({rowCount, width, classCount});
        Random random(distribution);
        const Matrix means = (0.5 + random.uniform()) * random.normalMatrix(classCount, width);
        const Matrix scales = 1 + 0.2 * random.normalMatrix(classCount, width).array();
        const Matrix noise = Random(1000 + seed).normalMatrix(rowCount, width);
        return (means(labels, Eigen::all) + scales(labels, Eigen::all).cwiseProduct(noise)) *
               RowVector::LinSpaced(width, 1, width).cwiseInverse().cwiseSqrt().asDiagonal();
    }

    static NamedDataset toDataset(const std::string& name, const Matrix& rows)
    {
        return makeDataset(name, {rows}, blobLabels({rows.rows(), width, classCount}));
    }

    static std::vector<NamedDataset> drawTasks(Index count, Index rowCount = 200)
    {
        std::vector<NamedDataset> datasets;
        datasets.reserve(count);
        for (Index k = 0; k < count; ++k)
            datasets.push_back(toDataset(fmt::format("task{}", k), drawRows(k, k, rowCount)));
        return datasets;
    }

    static ResultPtr analyseProjected(const std::vector<NamedDataset>& datasets, Settings settings = {})
    {
        settings.emplace_back("wte-space", "projected");
        return analyse(datasets, settings);
    }

    static double computePearson(const ResultPtr& result)
    {
        return compareMatrices(*result->find(Method::Wte), *result->find(Method::Otdd)).fit.value().pearson;
    }

    static double computeVectorDistance(const Result& result, Index a, Index b)
    {
        return (result.getWteVector(a) - result.getWteVector(b)).squaredNorm();
    }

private slots:
    void testAgreesWithOtdd_data()
    {
        QTest::addColumn<QString>("option");
        QTest::addColumn<QString>("value");
        for (const auto& [option, value] : Settings{{"seed", "0"},
                                                    {"shrinkage", "0.3"},
                                                    {"divisor", "n-1"},
                                                    {"label-distance", "diagonal"},
                                                    {"label-distance", "means"},
                                                    {"label-distance", "exact"},
                                                    {"label-weight", "4"},
                                                    {"mds", "smacof"}})
            QTest::addRow("%s %s", option.c_str(), value.c_str())
                << QString::fromStdString(option) << QString::fromStdString(value);
    }
    void testAgreesWithOtdd()
    {
        QFETCH(QString, option);
        QFETCH(QString, value);
        const ResultPtr result = analyseProjected(drawTasks(6), {{option.toStdString(), value.toStdString()}});
        QVERIFY(result->embedding->reference.space);
        QCOMPARE_GT(computePearson(result), 0.99);
        const Matrix embedded = squaredDistances(result->labels->vectors, result->labels->vectors);
        QCOMPARE_LT((embedded - result->labels->squared).norm(), 0.03 * result->labels->squared.norm());
        QCOMPARE_LT(result->labels->stress, 0.02);
        QCOMPARE_LT(std::abs(computeVectorDistance(*result, 0, 1) / valuesFor(result, Method::Wte)(0, 1) - 1), 1e-9);
    }

    void testAutoProjectsOnlyLargeInputs()
    {
        const ResultPtr small = analyse(drawTasks(3, 700), {{"method", "wte"}});
        QVERIFY(!small->embedding->reference.space);
        QCOMPARE(describeWteProjection(*small), "");
        const std::vector<NamedDataset> large = drawTasks(14, 480);
        VERIFY_CONTAINS(QString::fromStdString(describeWteProjection(*analyse(large, {{"method", "wte"}}))),
                        "label vectors and plans were computed on the leading principal axes; --wte-space full");
        Options paper = withPreset({}, "paper");
        paper.methods = {Method::Wte};
        QVERIFY(!runAnalysis(large, {paper})->embedding->reference.space);
        QCOMPARE(withSettings({}, migrateSettings({})).wteSpace, WteSpace::Full);
    }

    void testAutoKeepsTheFullSpaceForAFlatSpectrum()
    {
        constexpr Blobs shape{700, 400, classCount};
        std::vector<NamedDataset> datasets;
        for (const int seed : {0, 1, 2, 3, 4, 5})
            datasets.push_back(makeDataset(std::to_string(seed), {Random(seed).normalMatrix(shape.rows, shape.width)},
                                           blobLabels(shape)));
        QVERIFY(!analyse(datasets, {{"method", "wte"}})->embedding->reference.space);
    }

    void testSamplesOutsideTheAxesGetIndependentNoise()
    {
        constexpr Index axisCount = 10;
        const PrincipalComponents axes{RowVector::Zero(width), Matrix::Identity(axisCount, width)};
        const auto embedSample = [&](std::uint64_t seed) {
            Matrix rows = Random(seed).normalMatrix(50, width);
            rows.leftCols(axisCount) *= 1e-3;
            TaskInfo info;
            info.classNames = {"a"};
            info.classCounts = {rows.rows()};
            const Task task(std::move(info), share({rows}));
            // With this tail dimension, all of the variance counts as sampling noise.
            const GaussianEmbedding embedding{.tailDimension = 1e18, .bandwidth = 0.5};
            return embedClasses(task, projectTask(task, axes).coordinates, axes, embedding, {}, {}).vectors;
        };
        QCOMPARE_LT(relativeError((embedSample(0) - embedSample(1)).squaredNorm(), 2 * (width - axisCount)), 0.15);
    }

    void testLabelDistancesOutsideLibraryAxesAreAccurate()
    {
        // The fitted tasks vary only in the first half of the features, and the later ones only in the second. The last
        // has its variances in reverse order.
        for (const Index rowCount : {80, 400}) {
            std::vector<NamedDataset> datasets;
            for (const int k : {0, 1, 2, 3, 4}) {
                const Matrix values = drawRows(k < 2 ? k : 0, k, rowCount).leftCols(width / 2);
                Matrix rows = Matrix::Zero(rowCount, width);
                rows.middleCols(k < 2 ? 0 : width / 2, width / 2) =
                    k == 4 ? Matrix(values.rowwise().reverse()) : values;
                datasets.push_back(toDataset(std::to_string(k), rows));
            }
            Library library = createLibrary({datasets[0], datasets[1]}, {});
            QVERIFY(library.embedding.gaussians);
            placeInLibrary(library, {datasets.begin() + 2, datasets.end()});
            const Matrix vectors = stackLabelVectors(library.embedding.tasks);
            const Matrix embedded = squaredDistances(vectors, vectors);
            const Matrix exact = analyse(datasets, {{"method", "otdd"}, {"label-matrix", "full"}})->labels->squared;
            QVERIFY((embedded.array() >= 0.9 * exact.array()).all());
            QVERIFY((embedded.array() <= 2 * exact.array()).all());
        }
    }

    void testPlansOutsideLibraryAxesFollowOtdd()
    {
        // The fitted tasks vary only in the first half of the features. The later ones are samples of one distribution
        // in the second half.
        constexpr Index rowCount = 300;
        std::vector<NamedDataset> datasets;
        for (const int k : {0, 1, 2, 3, 4}) {
            Matrix rows = Matrix::Zero(rowCount, width);
            rows.middleCols(k < 2 ? 0 : width / 2, width / 2) =
                drawRows(k < 2 ? k : 7, k, rowCount).leftCols(width / 2);
            const Indices order = Random(k).permutation(rowCount);
            const Indices labels = pick(Random(k).permutation(classCount), blobLabels({rowCount, width, classCount}));
            datasets.push_back(makeDataset(std::to_string(k), {Matrix(rows(order, Eigen::all))}, pick(labels, order)));
        }
        Library library = createLibrary({datasets[0], datasets[1]}, {});
        placeInLibrary(library, {datasets.begin() + 2, datasets.end()});
        const ResultPtr result = compareLibrary(library, {Method::Wte, Method::Otdd}, std::nullopt);
        for (const auto& [a, b] : {TaskPair{2, 3}, TaskPair{2, 4}, TaskPair{3, 4}})
            QCOMPARE_LT(valuesFor(result, Method::Wte)(a, b), 1.6 * valuesFor(result, Method::Otdd)(a, b));
        // The fit is that of the task itself, without the sketch.
        QCOMPARE_LT(relativeError(result->getWteVector(2).squaredNorm(), library.embedding.fits[2].cost), 1e-5);
    }

    void testLibraryReferenceHasSeveralPointsPerRow()
    {
        QCOMPARE(createLibrary(drawTasks(4), {}).embedding.reference.size(), 600);
        QCOMPARE(createLibrary(drawTasks(1), {}).embedding.reference.size(), 200);
        const Options options = withSettings({}, {{"reference-size", "150"}});
        QCOMPARE(createLibrary(drawTasks(4), options).embedding.reference.size(), 150);
    }

    void testShrinkingKeepsOnlyAxesAboveWaterLevel()
    {
        constexpr Index rowCount = 1000;
        Matrix points = Random(0).normalMatrix(rowCount, 24);
        points.leftCols(3) *= 100;
        points.rowwise() -= RowVector(points.colwise().mean());
        const RowVector fractions = shrinkMinorAxes({points}, rowCount)
                                        ->values()
                                        .colwise()
                                        .squaredNorm()
                                        .cwiseQuotient(points.colwise().squaredNorm());
        QCOMPARE_GT(fractions.head(3).minCoeff(), 0.99);
        QCOMPARE_LT(fractions.tail(21).maxCoeff(), 0.11);
        QCOMPARE_GT(fractions.minCoeff(), 0.0);
        QVERIFY(shrinkMinorAxes({Matrix(Matrix::Ones(1, 3))}, 1)->values() == Matrix::Ones(1, 3));
    }

    void testLargeClassesWithFlatSpectrumAreAccurateBesideSmallOnes()
    {
        // Like sentence embeddings: most variance is beyond the axes, and one task has most of the classes.
        constexpr Index featureCount = 256;
        constexpr Index rowCount = 1000;
        const RowVector deviations = RowVector::LinSpaced(featureCount, 10, featureCount).array().pow(-0.3);
        std::vector<NamedDataset> datasets;
        for (const int k : {0, 1, 2, 3}) {
            const Blobs shape{rowCount, featureCount, k < 3 ? 2 : 50};
            Random random(k);
            const Matrix means = 0.3 * random.normalMatrix(k < 3 ? 2 : 50, featureCount);
            const Matrix rows = (random.normalMatrix(rowCount, featureCount) + means(blobLabels(shape), Eigen::all)) *
                                deviations.asDiagonal();
            datasets.push_back(makeDataset(std::to_string(k), {rows}, blobLabels(shape)));
        }
        const ResultPtr result = analyseProjected(datasets);
        const Matrix vectors = result->labels->vectors.topRows(6);
        const Matrix exact = result->labels->squared.topLeftCorner(6, 6);
        QCOMPARE_LT((squaredDistances(vectors, vectors) - exact).norm(), 0.2 * exact.norm());
    }

    void testSavedDeviceIsNotRequired()
    {
        QCOMPARE(withSettings({}, migrateSettings({{"device", "cuda:1"}})).learning.device, Options().learning.device);
        QCOMPARE(withSettings({}, migrateSettings({{"device", "cuda:1"}, {"method", "forward"}})).learning.device,
                 "cuda:1");
    }

    void testValueIsIndependentOfOtherMethodsAndThreads()
    {
        const std::vector<NamedDataset> datasets = drawTasks(4);
        for (const char* targets : {"all", "task1"}) {
            const auto computeWte = [&](const char* methods, int threadCount) {
                const ThreadBudget budget(threadCount);
                return Vector(
                    valuesFor(analyseProjected(datasets, {{"method", methods}, {"targets", targets}}), Method::Wte)
                        .col(1));
            };
            const Vector expected = computeWte("wte", 1);
            QVERIFY(computeWte("both", 3) == expected);
            QVERIFY(computeWte("wte,estimate", 2) == expected);
        }
    }

    void testValueIsIndependentOfTaskOrder()
    {
        std::vector<NamedDataset> datasets = drawTasks(4);
        const Matrix expected = valuesFor(analyseProjected(datasets, {{"method", "wte"}}), Method::Wte);
        std::ranges::reverse(datasets);
        QVERIFY(valuesFor(analyseProjected(datasets, {{"method", "wte"}}), Method::Wte).reverse() == expected);
    }

    void testValueScalesWithTheData()
    {
        const auto computeWte = [](double scale) {
            std::vector<NamedDataset> datasets;
            for (const int k : {0, 1, 2})
                datasets.push_back(toDataset(std::to_string(k), scale * drawRows(k, k, 200)));
            return valuesFor(analyseProjected(datasets, {{"method", "wte"}}), Method::Wte)(0, 1) / (scale * scale);
        };
        for (const double scale : {1e-40, 1e40})
            QCOMPARE_LT(std::abs(computeWte(scale) / computeWte(1) - 1), 0.02);
    }

    void testLabelMatrixIsExactWhenPresent()
    {
        const std::vector<NamedDataset> datasets = drawTasks(3);
        const Matrix expected = analyse(datasets, {{"wte-space", "full"}})->labels->squared;
        QVERIFY(analyseProjected(datasets)->labels->squared == expected);
        QVERIFY(analyseProjected(datasets, {{"method", "wte"}, {"label-matrix", "full"}})->labels->squared == expected);
        const ResultPtr alone = analyseProjected(datasets, {{"method", "wte"}});
        QCOMPARE(alone->labels->squared.array().isNaN().count(), expected.size() - expected.rows());

        const Scratch scratch;
        saveFile(scratch / "result.h5", resultFileBytes(*alone, false));
        QVERIFY(readResultFile(scratch / "result.h5")->labels->isProjected);
    }

    void testCopiesAreAtZeroAndNearCopiesNearIt()
    {
        const Matrix rows = drawRows(0, 0, 200);
        const Indices order = Random(1).permutation(rows.rows());
        std::vector<NamedDataset> datasets = drawTasks(20);
        datasets.push_back(makeDataset("shuffled", {Matrix(rows(order, Eigen::all))},
                                       pick(blobLabels({rows.rows(), width, classCount}), order)));
        datasets.push_back(toDataset("noisy", rows + 1e-3 * Random(2).normalMatrix(rows.rows(), width)));
        datasets.push_back(toDataset("independent", drawRows(0, 99, 200)));
        const Matrix wte = valuesFor(analyseProjected(datasets, {{"method", "wte"}}), Method::Wte);
        QCOMPARE(wte(0, 20), 0.0);
        QCOMPARE_LT(wte(0, 21), 1e-3 * wte(0, 22));
    }

    void testDegenerateTasks()
    {
        const Matrix constant = Matrix::Ones(8, width);
        QCOMPARE(valuesFor(analyseProjected({toDataset("a", constant), toDataset("b", constant)}), Method::Wte)(0, 1),
                 0.0);
        // With one row in each class, the label vectors are the rows.
        const ResultPtr result =
            analyseProjected({toDataset("a", drawRows(0, 0, classCount)), toDataset("b", drawRows(0, 1, classCount))});
        const Matrix& vectors = result->labels->vectors;
        QCOMPARE_LT(relativeError(squaredDistances(vectors, vectors), result->labels->squared), 1e-6);
    }

    void testManyTasksMatchDirectDistances_data()
    {
        QTest::addColumn<bool>("areBytes");
        QTest::addColumn<Index>("rowCountStep");
        QTest::addColumn<Index>("classesPerTask");
        QTest::addRow("bytes") << true << Index{0} << Index{3};
        QTest::addRow("unequal sizes") << true << Index{1} << Index{8};
        QTest::addRow("doubles") << false << Index{0} << Index{15};
    }
    void testManyTasksMatchDirectDistances()
    {
        QFETCH(bool, areBytes);
        QFETCH(Index, rowCountStep);
        QFETCH(Index, classesPerTask);
        constexpr Index taskCount = 60;
        std::vector<NamedDataset> datasets;
        for (Index k = 0; k < taskCount; ++k) {
            // The last task is a copy of the first.
            const Index seed = k % (taskCount - 1);
            const Blobs blobs{45 + seed * rowCountStep, 20, classesPerTask, static_cast<std::uint64_t>(seed)};
            const Features features = areBytes ? Features{blobBytes(blobs)}
                                               : Features{Matrix(blobBytes(blobs).cast<double>().array() + 1e6 / 3)};
            datasets.push_back(makeDataset(std::to_string(k), features, blobLabels(blobs)));
        }
        const ResultPtr result = analyseProjected(datasets, {{"method", "wte"}});
        const Matrix& wte = valuesFor(result, Method::Wte);
        QCOMPARE(wte(0, taskCount - 1), 0.0);
        for (const Index target : {1, 50}) {
            const Vector expected =
                squaredWteDistances(result->embedding->reference, result->embedding->tasks, {}, target).col(target);
            QVERIFY(((wte.col(target) - expected).array().abs() <= 1e-5 * expected.array()).all());
        }
        const Matrix& vectors = result->labels->vectors;
        const Matrix& original = result->embedding->tasks[0].labelVectors;
        QCOMPARE_LT(std::abs((vectors.row(0) - vectors.row(1)).norm() / (original.row(0) - original.row(1)).norm() - 1),
                    1e-9);
    }

    void testAveragedVarianceCompletesThePlanCost()
    {
        for (const char* size : {"130", "5"}) {
            const ResultPtr result = analyseProjected(drawTasks(3), {{"method", "wte"}, {"reference-size", size}});
            const PlacementFit& fit = result->embedding->fits[1];
            QCOMPARE_GT(fit.averagedVariance, 0);
            QCOMPARE_LT(std::abs((result->getWteVector(1).squaredNorm() + fit.averagedVariance) / fit.cost - 1), 1e-5);
        }
    }

    void testLibraryEmbedsLaterTasksWithoutMovingOthers()
    {
        const std::vector<NamedDataset> datasets = drawTasks(8);
        const Scratch scratch;
        const LibraryDirectory directory(scratch.path());
        Library inMemory = directory.create({datasets.begin(), datasets.begin() + 4}, {});
        QVERIFY(inMemory.embedding.gaussians);
        const Matrix before = valuesFor(directory.compare({Method::Wte}, std::nullopt), Method::Wte);
        directory.add({datasets.begin() + 4, datasets.end()});
        const ResultPtr result = directory.compare({Method::Wte, Method::Otdd}, std::nullopt);
        QVERIFY(valuesFor(result, Method::Wte).topLeftCorner(4, 4) == before);
        QCOMPARE_GT(computePearson(result), 0.99);

        placeInLibrary(inMemory, {datasets.begin() + 4, datasets.end()});
        QVERIFY(valuesFor(compareLibrary(inMemory, {Method::Wte}, std::nullopt), Method::Wte) ==
                valuesFor(result, Method::Wte));
    }

    void testLongRunPublishesPreviewUntilOtddIsComplete()
    {
        std::vector<ResultPtr> published;
        const ResultPtr result =
            analyse(blobDatasets(7, 2500), {{"method", "both,proxy-a"}},
                    {.publish = [&](ResultPtr partial) { published.push_back(std::move(partial)); }});
        QVERIFY(!result->preview);
        QVERIFY(published.at(1)->preview);
        QCOMPARE(published[1]->find(Method::Otdd)->cell(0, 1), Cell::Pending);
        for (const ResultPtr& partial : published)
            QVERIFY(!partial->preview || !partial->report.seconds.contains("otdd"));
    }

    void testPreviewFillsOnlyPendingValues()
    {
        const ResultPtr exact = analyse(drawTasks(4, 1000));
        QVERIFY(!exact->preview);
        Result pending = *exact;
        pending.labels = std::make_shared<const LabelResult>();
        for (TaskMatrix& matrix : pending.matrices)
            matrix = pending.makePendingMatrix(matrix.method);
        pending.at(Method::Otdd).set({0, 1}, 123);
        pending.preview = computePreview(pending, {});

        const Result shown = applyPreview(pending);
        QCOMPARE(shown.find(Method::Otdd)->values(0, 1), 123.0);
        QCOMPARE(shown.find(Method::Otdd)->cell(0, 1), Cell::Done);
        for (const Method method : {Method::Otdd, Method::Wte}) {
            QCOMPARE(shown.find(method)->cell(2, 3), Cell::Estimated);
            QCOMPARE_LT(std::abs(shown.find(method)->values(2, 3) / valuesFor(exact, method)(2, 3) - 1), 0.1);
        }
        QCOMPARE_LT((shown.labels->squared - exact->labels->squared).norm(), 0.03 * exact->labels->squared.norm());
        QCOMPARE(shown.labels->vectors.rows(), 4 * classCount);
    }
};

TASKSCAPE_SUITE(TestProjectedWte)

} // namespace taskscape::test

#include "tst_projected_wte.moc"
