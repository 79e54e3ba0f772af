#include "core/backend/backend.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/measures/label_vectors.h"
#include "core/measures/pair_solver.h"
#include "core/measures/wte_embedder.h"
#include "core/transport/exact.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

#include <fstream>

namespace taskscape::test {

class TestAnalysis : public QObject {
    Q_OBJECT

    static double otdd(const std::vector<NamedDataset>& pair, Settings settings = {})
    {
        settings.emplace_back("method", "otdd");
        return valuesFor(analyse(pair, settings), Method::Otdd)(0, 1);
    }

    /// The label block gives the distances between the pair's rows, the backend reads them, and a solve takes them.
    static void verifyProductsAreShared(const Result& result, TaskPair pair)
    {
        const auto computeBlock = [&](PairSolver& solver) {
            solver.getLabelBlocks().compute({pair}, solver.getRunner(), {});
        };
        PairSolver producer(result.inputs.tasks, result.options, {});
        computeBlock(producer);
        const auto distances = producer.getLabelBlocks().takeRowDistances(pair);
        QVERIFY(distances);

        // Wrong distances change the costs only if the backend reads them.
        TransportProblem problem = producer.makeProblem(pair).checked();
        const auto computeFirstRow = [&](std::shared_ptr<const ByteDistances> known) {
            problem.knownDistances = std::move(known);
            return Matrix(getCpuBackend().makeCostMatrix(problem, {}, {})->computeRows(Indices{0}, {}).cast<double>());
        };
        const auto wrong = std::make_shared<ByteDistances>(problem.source.features, problem.target.features);
        const Matrix zeros = Matrix::Zero(problem.source.size(), problem.target.size());
        wrong->addProducts(0, 0, makeView(zeros));
        QCOMPARE_GT(relativeError(computeFirstRow(wrong), computeFirstRow(distances)), 1e-2);

        PairSolver consumer(result.inputs.tasks, result.options, {});
        computeBlock(consumer);
        std::ignore = consumer.solve(pair);
        QVERIFY(!consumer.getLabelBlocks().takeRowDistances(pair));
    }

    static Hash getNumbers(const ResultPtr& result)
    {
        Hash hash = computeHash(result->labels->squared, result->labels->vectors);
        for (const TaskMatrix& matrix : result->matrices)
            hash = computeHash(hash, matrix.values);
        return hash;
    }

    static QString collectNotes(const ResultPtr& result)
    {
        return QString::fromStdString(fmt::format("{}", fmt::join(formatDiagnostics(result->diagnostics), "\n")));
    }

    static std::vector<std::filesystem::path> filesIn(const Scratch& directory)
    {
        std::vector<std::filesystem::path> files;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(directory.path())) {
            if (entry.is_regular_file())
                files.push_back(entry.path());
        }
        return files;
    }

    const std::string m_allMethods = "both,estimate,wasserstein,sinkhorn,gromov,sliced,mmd,proxy-a";

private slots:
    void testClosedFormExample()
    {
        const std::vector pair{makeDataset("a", {column({0, 0})}, {0, 0}), makeDataset("b", {column({3, 3})}, {0, 0})};
        const ResultPtr result = analyse(pair);
        QCOMPARE(result->labels->squared(0, 1), 9.0);
        QCOMPARE(valuesFor(result, Method::Otdd)(0, 1), 18.0);
        QCOMPARE(valuesFor(result, Method::Wte)(0, 1), 18.0);
        QCOMPARE(otdd(pair, {{"cost", "halved"}}), 9.0);
        QCOMPARE(otdd(pair, {{"feature-weight", "2"}, {"label-weight", "10"}}), 108.0);
    }

    void testLabelDistanceClosedForms()
    {
        // The same variances and mean gap; only the correlation differs.
        const std::vector pair{makeDataset("a", {Matrix{{-1, -1}, {1, 1}}}, {0, 0}),
                               makeDataset("b", {Matrix{{1, 2}, {5, -2}}}, {0, 0})};
        for (const auto& [kind, expected] :
             {std::pair{"means", 9.0}, {"diagonal", 11.0}, {"gaussian", 19.0}, {"exact", 19.0}})
            QCOMPARE(analyse(pair, {{"label-distance", kind}})->labels->squared(0, 1), expected);
    }

    void testGaussianLabelDistanceIsBelowExact()
    {
        const Matrix exact = analyse(blobDatasets(2), {{"label-distance", "exact"}})->labels->squared;
        const Matrix gaussian = analyse(blobDatasets(2))->labels->squared;
        QCOMPARE((gaussian.array() < exact.array()).count(), 6 * 5);
    }

    void testSampledOrRelabelledCopyIsAtZero()
    {
        const Blobs blobs{600, 20, 3, 1};
        Indices renamed = blobLabels(blobs);
        std::ranges::transform(renamed, renamed.begin(), [](auto label) { return 7 - label; });
        const std::vector datasets{blobDataset("a", blobs), blobDataset("copy", blobs),
                                   makeDataset("renamed", {blobBytes(blobs), 1.0 / 255}, renamed),
                                   blobDataset("b", {200, 20, 2, 2})};
        const ResultPtr result =
            analyse(datasets, {{"samples", "200"}, {"method", m_allMethods}, {"projections", "50"}});
        for (const TaskMatrix& matrix : result->matrices) {
            QCOMPARE(matrix.values(0, 1), 0.0);
            QCOMPARE_GT(matrix.values(0, 3), 0.0);
            if (matrix.method == Method::Otdd || matrix.method == Method::Wte)
                QCOMPARE(matrix.values(0, 2), 0.0);
        }
    }

    void testDistancesScaleWithFeatures()
    {
        const auto scaled = [](double factor) {
            return analyse({makeDataset("a", {Matrix(Random(1).normalMatrix(60, 5) * factor)}, blobLabels({60})),
                            makeDataset("b", {Matrix(Random(2).normalMatrix(45, 5) * factor)}, blobLabels({45}))});
        };
        for (const double factor : {1e-20, 1e20}) {
            for (const Method method : {Method::Otdd, Method::Wte})
                QCOMPARE_LT(
                    worstEntryError(valuesFor(scaled(factor), method), valuesFor(scaled(1), method) * factor * factor),
                    1e-6);
        }
    }

    void testSingleRowClassesAndConstantData()
    {
        const ResultPtr result = analyse({blobDataset("singles", {5, 50, 5, 1}),
                                          makeDataset("flat", {Matrix(Matrix::Ones(4, 50))}, {0, 0, 1, 1}),
                                          blobDataset("one", {1, 50, 1, 2})});
        QVERIFY(result->labels->squared.allFinite());
        QCOMPARE_GT(valuesFor(result, Method::Wte)(0, 1), 0.0);
        QCOMPARE(result->labels->squared(5, 6), 0.0);
        const Matrix difference = blobBytes({1, 50, 1, 2}).cast<double>().array() / 255 - 1;
        QCOMPARE(valuesFor(result, Method::Otdd)(1, 2), 2 * difference.squaredNorm());
    }

    void testResultIgnoresThreadCountAndTaskOrder()
    {
        std::vector datasets{blobDataset("a", {900, 280, 3, 1}), blobDataset("b", {701, 280, 2, 2}),
                             blobDataset("c", {90, 280, 3, 3})};
        const auto withThreads = [&](int threads) {
            const ThreadBudget budget(threads);
            return analyse(datasets, {{"method", m_allMethods}, {"projections", "200"}});
        };
        const ResultPtr alone = withThreads(1);
        QVERIFY(getNumbers(alone) == getNumbers(withThreads(3)));
        std::ranges::reverse(datasets);
        const ResultPtr reversed = analyse(datasets);
        QCOMPARE(relativeError(valuesFor(reversed, Method::Otdd).reverse(), valuesFor(alone, Method::Otdd)), 0.0);
        QCOMPARE_LT(worstEntryError(valuesFor(reversed, Method::Wte).reverse(), valuesFor(alone, Method::Wte)), 1e-9);
    }

    /// To the last bit, since that can decide between tied plans.
    void testLabelEmbeddingIgnoresClassOrder()
    {
        for (const Index seed : firstIndices(10)) {
            Random random(seed);
            const Matrix points = random.normalMatrix(3 + seed * seed, 6);
            Matrix squared(points.rows(), points.rows());
            for (Index row = 0; row < points.rows(); ++row)
                squared.col(row) = (points.rowwise() - points.row(row)).rowwise().squaredNorm();
            const Indices order = random.permutation(points.rows());
            const Matrix expected = embedLabelTable(squared, {}, {}).points(order, Eigen::all);
            QVERIFY(embedLabelTable(squared(order, order), {}, {}).points == expected);
        }
    }

    void testSharedProductsChangeNoResult()
    {
        const std::vector datasets{blobDataset("a", {150, 600, 3, 1}), blobDataset("b", {201, 600, 4, 2}),
                                   blobDataset("c", {90, 600, 3, 3})};
        const ResultPtr shared = analyse(datasets);
        const std::vector<Index> starts = shared->getClassOffsets();
        for (const auto& [a, b] : shared->getPairs()) {
            const Matrix block = shared->labels->squared.block(starts[a], starts[b], shared->tasks[a].classCount(),
                                                               shared->tasks[b].classCount());
            QCOMPARE(valuesFor(shared, Method::Otdd)(a, b),
                     solveExact(otddProblem(*shared->inputs.tasks[a], *shared->inputs.tasks[b], block)).cost);
            verifyProductsAreShared(*shared, {a, b});
        }
    }

    void testWteIsVectorDistanceAndCorrelatesWithOtdd()
    {
        const ResultPtr result = analyse(blobDatasets(6));
        QCOMPARE((result->getWteVector(1) - result->getWteVector(4)).squaredNorm(),
                 valuesFor(result, Method::Wte)(1, 4));
        const Comparison comparison = compareMatrices(*result->find(Method::Otdd), *result->find(Method::Wte));
        QCOMPARE_GT(comparison.fit.value().pearson, 0.99);
        // With equal sizes it is the cost of a feasible plan.
        QVERIFY((comparison.y.array() > comparison.x.array() * (1 - 1e-4)).all());
    }

    void testReferenceStepReducesWteExcess()
    {
        const auto excess = [](const char* steps) {
            const ResultPtr result = analyse(blobDatasets(6, 120, 30), {{"reference-steps", steps}});
            return (valuesFor(result, Method::Wte) - valuesFor(result, Method::Otdd)).sum();
        };
        QCOMPARE_LT(excess("1"), 0.9 * excess("0"));
    }

    void testPresetsSetTheirOptions()
    {
        const std::vector images{
            makeDataset("a", {blobBytes({120, 64, 8, 1}), 1.0 / 255}, blobLabels({120, 64, 8}), ImageShape{8, 8}),
            makeDataset("b", {blobBytes({120, 64, 8, 2}), 1.0 / 255}, blobLabels({120, 64, 8}), ImageShape{8, 8})};
        QCOMPARE_LT(relativeError(otdd(images, getSettings(withPreset({}, "otdd"))),
                                  otdd(images, {{"divisor", "n-1"}}) / 2 / 0.3081 / 0.3081),
                    1e-9);
        const Matrix vector = analyse(images, getSettings(withPreset({}, "paper")))->getWteVector(0);
        QCOMPARE(vector.rows(), 200);
        QCOMPARE(vector.cols(), 64 + 10);
    }

    void testWeightsEqualRepeatedRows()
    {
        const NamedDataset other = makeDataset("other", {column({1, 2, 9, 4})}, {0, 0, 1, 1});
        const double repeated =
            otdd({makeDataset("a", {column({0, 0, 0, 3, 7, 7, 7, 7})}, {0, 0, 0, 0, 1, 1, 1, 1}), other});
        const auto weighted = [](const NamedDataset& named, std::vector<double> weights) {
            Dataset dataset = *named.dataset;
            dataset.weights = std::move(weights);
            return NamedDataset{named.name, finishDataset(dataset)};
        };
        const NamedDataset given = makeDataset("a", {column({0, 3, 7, 99})}, {0, 0, 1, 1});
        QCOMPARE_LT(
            relativeError(otdd({weighted(given, {3, 1, 4, 0}), weighted(other, {2, 2, 2, 2})}, {{"weights", "given"}}),
                          repeated),
            1e-6);
        QCOMPARE_LT(relativeError(otdd({makeDataset("a", {column({0, 0, 0, 3, 7})}, {0, 0, 0, 0, 1}), other},
                                       {{"weights", "balanced"}}),
                                  repeated),
                    1e-6);
        VERIFY_REFUSED(otdd({weighted(given, {1, -1, 1, 1}), other}, {{"weights", "given"}}), "row 1");
        VERIFY_REFUSED(otdd({given, other}, {{"weights", "given"}}), "no sample weights");
    }

    void testKMeansLabelsUnlabelledData()
    {
        const Blobs blobs{300, 60, 4, 5};
        const std::vector pair{blobDataset("labelled", blobs), makeDataset("bare", {blobBytes(blobs), 1.0 / 255}, {})};
        VERIFY_CONTAINS(collectNotes(analyse(pair)), "bare has no labels");
        QCOMPARE(otdd(pair, {{"clusters", "4"}}), 0.0);
    }

    void testTargetSelectsItsPairsOnly()
    {
        const auto datasets = blobDatasets(4);
        const ResultPtr result = runAnalysis(datasets, {{}, 3});
        const Matrix all = valuesFor(analyse(datasets), Method::Otdd);
        QCOMPARE(relativeError(valuesFor(result, Method::Otdd).row(3), all.row(3)), 0.0);
        QVERIFY(std::isnan(valuesFor(result, Method::Otdd)(0, 1)) && std::isnan(valuesFor(result, Method::Wte)(0, 1)));
        const std::vector<Index> order = ranking(result->leading(), 3);
        QCOMPARE(order.size(), 3U);
        QVERIFY(std::ranges::is_sorted(order, {}, [&](Index task) { return all(3, task); }));
    }

    void testLandmarksReplaceLabelMatrix()
    {
        const auto datasets = blobDatasets(10, 90, 20);
        const ResultPtr result = analyse(datasets, {{"landmarks", "12"}});
        QCOMPARE(result->labels->landmarks, 12);
        QCOMPARE_GT(compareMatrices(*result->find(Method::Otdd), *result->find(Method::Wte)).fit.value().pearson, 0.99);
    }

    void testEstimateIsMarkedAccurateAndReplaceable()
    {
        const ResultPtr result = analyse(blobDatasets(9, 150, 20), {{"method", "otdd,estimate"}});
        const TaskMatrix& estimate = *result->find(Method::Estimate);
        const Matrix& exact = valuesFor(result, Method::Otdd);
        QCOMPARE((estimate.cells.array() == static_cast<std::uint8_t>(Cell::Estimated)).count(), 2 * (36 - 6));
        QCOMPARE_LT(worstEntryError(estimate.values.cwiseSqrt(), exact.cwiseSqrt()), 0.03);
        QCOMPARE(relativeError(valuesFor(withExactCells(*result, result->getPairs()), Method::Estimate), exact), 0.0);
    }

    void testWarnsOfUnequalSizesAndSmallClasses()
    {
        QVERIFY(formatDiagnostics(analyse(blobDatasets(3))->diagnostics).empty());
        const QString notes =
            collectNotes(analyse({blobDataset("few", {12, 40, 3, 1}), blobDataset("many", {600, 40, 3, 1}),
                                  blobDataset("other", {600, 40, 3, 1, 3})}));
        VERIFY_CONTAINS(notes, "few has 12 rows and");
        VERIFY_CONTAINS(notes, "Few rows inflate label distances");
    }

    void testPartialResultsArePublished()
    {
        std::vector<ResultPtr> seen;
        std::vector<double> fractions;
        const ExecutionContext context{
            nullptr, nullptr, Progress({}, [&](double fraction, const std::string&) { fractions.push_back(fraction); }),
            [&](ResultPtr result) { seen.push_back(std::move(result)); }};
        QVERIFY(analyse(blobDatasets(3), {}, context)->report.finished);
        QCOMPARE(seen.front()->leading().cell(0, 1), Cell::Pending);
        QCOMPARE(seen.back()->leading().cell(0, 1), Cell::Done);
        QVERIFY(std::ranges::is_sorted(fractions));
        QCOMPARE(fractions.back(), 1.0);
    }

    void testCachedEqualsFreshForEachOption()
    {
        std::vector<NamedDataset> images;
        for (const std::uint64_t seed : {1, 2, 3})
            images.push_back(makeDataset(std::to_string(seed), {blobBytes({100, 36, 3, seed}), 1.0 / 255},
                                         blobLabels({100}), ImageShape{6, 6}));
        const Scratch directory;
        const StageCache cache(directory.path(), 1 << 30);
        const Options base = withSettings(
            {}, {{"method", m_allMethods}, {"samples", "80"}, {"projections", "20"}, {"calibration-pairs", "2"}});
        std::ignore = runAnalysis(images, {base}, {&cache});
        QVERIFY(!filesIn(directory).empty());
        const std::map<std::string, std::string> odd{{"method", "wte"},    {"crop", "0.5"},       {"shrinkage", "0.5"},
                                                     {"tolerance", "0.1"}, {"memory", "16"},      {"samples", "50"},
                                                     {"encoder", "none"},  {"encoder-size", "8"}, {"device", "cpu"}};
        for (const OptionSpec<Options>& spec : optionSpecs()) {
            Options changed = base;
            spec.set(changed, odd.contains(spec.name) ? odd.at(spec.name)
                              : spec.choices.empty()  ? "3"
                                                      : spec.choices[1]);
            QVERIFY2(getNumbers(runAnalysis(images, {changed}, {&cache})) == getNumbers(runAnalysis(images, {changed})),
                     spec.name.c_str());
        }
    }

    void testCachedCostBelongsToItsOptions()
    {
        const Scratch directory;
        const StageCache cache(directory.path(), 1 << 30);
        const auto getCost = [&](const Settings& settings) {
            Settings all{{"method", "sliced"}};
            all.append_range(settings);
            return analyse(blobDatasets(2), all, {&cache})->report.costs.at("sliced");
        };
        const double fewProjections = getCost({{"projections", "10"}});
        const double manyProjections = getCost({{"projections", "1000"}});
        QCOMPARE(getCost({{"projections", "10"}}), fewProjections);
        // Sinkhorn's epsilon does not affect this method.
        QCOMPARE(getCost({{"projections", "1000"}, {"epsilon", "0.5"}}), manyProjections);
    }

    void testCancelledRunResumesAndDamageIsRecomputed()
    {
        const Scratch directory;
        const StageCache cache(directory.path(), 1 << 30);
        const StageRunner runner(&cache, nullptr, 1);
        std::stop_source stop;
        int computed = 0;
        std::vector<double> sums(4);
        std::vector<Job<std::vector<double>>> jobs;
        for (int k = 0; k < 4; ++k) {
            const auto compute = [&, k](const Progress&) {
                if (++computed == 2)
                    stop.request_stop();
                return std::vector<double>{k + 0.5};
            };
            jobs.push_back(
                {computeHash(k), 1e9, compute, [&, k](const std::vector<double>& values) { sums[k] = values.at(0); }});
        }
        QVERIFY_THROWS_EXCEPTION(Cancelled, runner.run(jobs, Progress(stop.get_token())));
        runner.run(jobs, {});
        QCOMPARE(computed, 4);

        std::filesystem::resize_file(filesIn(directory)[0], 9);
        std::fstream(filesIn(directory)[1], std::ios::in | std::ios::out | std::ios::ate)
            .seekp(-1, std::ios::end)
            .put('!');
        runner.run(jobs, {});
        QCOMPARE(computed, 6);
        QCOMPARE(sums, (std::vector<double>{0.5, 1.5, 2.5, 3.5}));
    }

    void testCacheRespectsItsLimit()
    {
        const Scratch directory;
        const StageCache cache(directory.path(), 1 << 20);
        std::vector<Job<std::vector<double>>> jobs;
        jobs.reserve(300);
        for (int k = 0; k < 300; ++k)
            jobs.push_back({computeHash(k), 1e9, [](const Progress&) { return std::vector<double>(2000); },
                            [](const std::vector<double>&) {}});
        StageRunner(&cache, nullptr, 1).run(jobs, {});
        QCOMPARE_LE(filesIn(directory).size() * 2000 * sizeof(double), 1U << 20);
        QCOMPARE_GT(filesIn(directory).size(), 30U);
    }
};

TASKSCAPE_SUITE(TestAnalysis)

} // namespace taskscape::test

#include "tst_analysis.moc"
