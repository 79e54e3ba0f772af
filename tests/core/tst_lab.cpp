#include "core/analysis/open_experiment.h"
#include "core/analysis/reliability.h"
#include "core/base/parallel.h"
#include "core/figure/views.h"
#include "core/persistence/project_file.h"
#include "core/persistence/result_file.h"
#include "core/queries/registry.h"
#include "core/report/result_json.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestLab : public QObject {
    Q_OBJECT

    Scratch m_directory;
    StageCache m_cache{m_directory / "cache", 1 << 30};

    /// The class is whether two of the columns agree in sign, which no linear head finds; the others are noise.
    static NamedDataset parity(const std::string& name, std::uint64_t seed, bool isShuffled = false, Index first = 0)
    {
        Random random(seed);
        const Matrix x = random.normalMatrix(400, 10);
        Indices labels(400);
        for (Index row = 0; row < 400; ++row)
            labels[row] = x(row, first) * x(row, first + 1) > 0 ? 1 : 0;
        return makeDataset(name, {x}, isShuffled ? pick(labels, random.permutation(400)) : labels);
    }

    [[nodiscard]] ResultPtr measure(const std::vector<NamedDataset>& tasks, const std::string& methods,
                                    Settings settings = {}) const
    {
        settings.insert(settings.begin(), {{"method", methods},
                                           {"repeats", "2"},
                                           {"epochs", "8"},
                                           {"transfer-epochs", "3"},
                                           {"walk-rows", "40"},
                                           {"block", "5"},
                                           {"checkpoints", "3"}});
        return analyse(tasks, settings, {&m_cache});
    }

    static double fact(const Figure& figure, const std::string& key)
    {
        return std::get<double>(
            std::ranges::find(figure.report.facts, key, &std::pair<std::string, Datum>::first)->second);
    }

private slots:
    void initTestCase()
    {
        if (!Learner::isInstalled())
            QSKIP("This build has no libtorch.");
    }

    void aCopyOfTheTargetTransfersBetterThanShuffledLabels()
    {
        const ResultPtr result =
            measure({parity("copy", 0), parity("shuffled", 0, true), parity("target", 0)},
                    "forward,otce,f-otce,nce,leep,h-score,logme,rsa,size", {{"targets", "target"}});
        for (const TaskMatrix& matrix : result->matrices) {
            QVERIFY(matrix.cell(2, 0) == Cell::NotAsked && matrix.cell(0, 1) == Cell::NotAsked);
            QVERIFY2(matrix.method == Method::Size || matrix.values(0, 2) > matrix.values(1, 2),
                     getMethodInfo(matrix.method).key.data());
        }
        const TaskMatrix& forward = *result->find(Method::Forward);
        QCOMPARE(ranking(forward, 2), (std::vector<Index>{0, 1}));
        QCOMPARE(forward.values(0, 2), forward.details.at("baseline_error")(0, 2) - forward.details.at("error")(0, 2));
        const Matrix& repeats = forward.traces.at({0, 2})->at("repeats");
        QCOMPARE(forward.details.at("deviation")(0, 2), std::abs(repeats(0, 0) - repeats(1, 0)) / std::sqrt(2));
    }

    void testHeadConvergesOnCorrelatedFeatures()
    {
        // Each row is a random walk, and its class is the sign of one step, so the classes are linearly separable.
        const auto makeTask = [](const std::string& name, std::uint64_t seed) {
            Matrix x = Random(seed).normalMatrix(1500, 24);
            Indices labels(x.rows());
            for (Index row = 0; row < x.rows(); ++row) {
                labels[row] = x(row, 12) > 0 ? 1 : 0;
                std::partial_sum(x.row(row).begin(), x.row(row).end(), x.row(row).begin());
            }
            return makeDataset(name, {x}, labels);
        };
        const ResultPtr result =
            measure({makeTask("a", 0), makeTask("b", 1)}, "forward", {{"model", "linear"}, {"epochs", "0"}});
        QCOMPARE_LT(result->find(Method::Forward)->details.at("error").maxCoeff(), 0.1);
    }

    void testRelativeTransferDividesByTheMeanBaselineError()
    {
        const ResultPtr result = measure({parity("a", 0), parity("b", 1), parity("c", 2, false, 4)}, "forward");
        const TaskMatrix& forward = *result->find(Method::Forward);
        const double expected = 1 - forward.details.at("error")(0, 1) / forward.details.at("baseline_error")(0, 1);
        QCOMPARE_GT(expected, forward.values(0, 1));
        QCOMPARE(valuesFor(result, Method::RelativeForward)(0, 1), expected);
        QCOMPARE(forward.details.at("relative")(0, 1), expected);
        // Exactly, so that sources that tie in one matrix tie in the other.
        const ResultPtr repeated =
            measure({parity("a", 0), parity("b", 1), parity("c", 2, false, 4)}, "forward", {{"repeats", "3"}});
        const TaskMatrix& drops = *repeated->find(Method::Forward);
        const Matrix ratios = drops.values.cwiseQuotient(drops.details.at("baseline_error"));
        const Matrix relative = repeated->find(Method::RelativeForward)->values;
        QVERIFY(ratios.array().isFinite().any());
        QVERIFY((relative.array() == ratios.array() || !ratios.array().isFinite()).all());
        VERIFY_REFUSED(findView("predictors").makeFigure(*result, {}), "and a measure that should predict it");
    }

    void testEveryTrainedMatrixHasRepeatsAndAReliability()
    {
        const ResultPtr result =
            measure(blobDatasets(3, 60), "forgetting,uncoupled,task2vec,gram,leep,rsa", {{"transfer-epochs", "40"}});
        for (const TaskMatrix& matrix : result->matrices) {
            const Matrix& repeats = matrix.traces.at({0, 1})->at("repeats");
            QCOMPARE(repeats.size(), 2);
            QCOMPARE(repeats.mean() + 1, matrix.values(0, 1) + 1);
            if (matrix.method == Method::Forgetting)
                continue;
            QCOMPARE_NE(repeats(0, 0), repeats(1, 0));
            QVERIFY2(computeReliability(matrix).value < 1, getMethodInfo(matrix.method).key.data());
        }
    }

    void testBetaMixingIsAnOption()
    {
        const std::vector tasks{parity("a", 0), parity("b", 1, false, 4)};
        const auto computeLength = [&](const char* mixing) {
            return valuesFor(measure(tasks, "coupled", {{"mixing", mixing}, {"transfer-epochs", "50"}}),
                             Method::Coupled)(0, 1);
        };
        QCOMPARE_NE(computeLength("beta"), computeLength("deterministic"));
    }

    /// The variance of these pixels overflows single precision.
    void testDivergedNetworkMarksOnlyItsCells()
    {
        const auto makeImages = [](const char* name, std::uint64_t seed, double scale) {
            return makeDataset(name, {Matrix(scale * blobBytes({45, 36, 3, seed}).cast<double>())}, blobLabels({45}),
                               ImageShape{6, 6});
        };
        const ResultPtr result =
            measure({makeImages("a", 0, 1.0 / 255), makeImages("huge", 1, 1e20), makeImages("target", 2, 1.0 / 255)},
                    "forward,finetune,leep", {{"targets", "target"}, {"transfer-epochs", "30"}});
        for (const TaskMatrix& matrix : result->matrices) {
            QVERIFY2(matrix.cell(1, 2) == Cell::NotConverged && std::isnan(matrix.values(1, 2)),
                     getMethodInfo(matrix.method).key.data());
            QCOMPARE(matrix.details.at("diverged")(1, 2), 2.0);
            QVERIFY(std::isnan(matrix.details.at("diverged")(0, 2)));
        }
        QVERIFY(result->find(Method::Forward)->isUsable(0, 2) && result->find(Method::Leep)->isUsable(0, 2));
        VERIFY_CONTAINS(findDiagnostic(result->diagnostics, "diverged-network")->message.c_str(), "leave out 1 pair,");
        QVERIFY(!allFigures(*result).empty());
    }

    void testShortBudgetIsResNet18WithOneCycle()
    {
        const TrainingConfig config({.budget = Budget::Short}, ImageShape{28, 28});
        QVERIFY(config.getModel(Protocol::Transfer) == Model::ResNet18);
        QVERIFY(config.getModel(Protocol::Trajectory) == Model::Small);
        const Schedule schedule = config.makeTrainingSchedule(Protocol::Transfer, {8000, 10});
        QCOMPARE(std::pair(schedule.batch, std::ssize(schedule.rates)), (std::pair<Index, Index>(256, 4 * 31)));
        QCOMPARE(std::ranges::max_element(schedule.rates) - schedule.rates.begin(), 37);
        QCOMPARE_LT(std::abs(std::ranges::max(schedule.rates) - 0.05), 1e-5);
        QCOMPARE_LT(std::abs(schedule.rates.front() - 0.002), 1e-4);
        QVERIFY(TrainingConfig({.budget = Budget::Short}, {}).isQuick());
    }

    void testMeanTransferHasNoRoundOff()
    {
        const ResultPtr result = measure({parity("a", 0), parity("b", 1), parity("c", 2, false, 4)},
                                         "forward,forgetting", {{"repeats", "3"}});
        // Three repeats on 80 test rows. Equal fractions tie only if each is the nearest double.
        constexpr double denominator = 3 * 80;
        for (const Method method : {Method::Forward, Method::Forgetting}) {
            for (const double value : valuesFor(result, method).reshaped())
                QVERIFY(std::isnan(value) || value == std::round(value * denominator) / denominator);
        }
    }

    void nothingTrainedGivesExactlyNothing()
    {
        const std::vector tasks{parity("a", 0), parity("b", 1, false, 4)};
        QCOMPARE(valuesFor(measure(tasks, "forward", {{"epochs", "0"}}), Method::Forward).cwiseAbs().maxCoeff(), 0.0);
        const ResultPtr still = measure(tasks, "forgetting,coupled,uncoupled,finetune", {{"transfer-epochs", "0"}});
        for (const TaskMatrix& matrix : still->matrices)
            QCOMPARE(matrix.values.cwiseAbs().maxCoeff(), 0.0);
        const ResultPtr moved = measure(tasks, "forgetting,coupled,uncoupled", {{"transfer-epochs", "10"}});
        for (const TaskMatrix& matrix : moved->matrices)
            QVERIFY2(matrix.values(0, 1) > 0 && matrix.values(1, 0) > 0 && matrix.values(0, 1) != matrix.values(1, 0),
                     getMethodInfo(matrix.method).key.data());
    }

    void severalTargetsGoOnFromTheSameNetwork()
    {
        const std::vector tasks{parity("a", 0), parity("b", 1, false, 4), parity("c", 2, false, 6)};
        const Settings settings{{"targets", "b,c"}, {"transfer-epochs", "10"}};
        const ResultPtr result = measure(tasks, "forgetting", settings);
        const TaskMatrix& lost = *result->find(Method::Forgetting);
        QCOMPARE(lost.details.at("accuracy_before")(0, 1), lost.details.at("accuracy_before")(0, 2));
        QCOMPARE_NE(lost.values(0, 1), lost.values(0, 2));
        const Matrix swapped = valuesFor(measure({tasks[0], tasks[2], tasks[1]}, "forgetting", settings), lost.method);
        QCOMPARE(swapped(0, 2), lost.values(0, 1));
        QCOMPARE(swapped(0, 1), lost.values(0, 2));
    }

    void aCopyIsAtNoDistanceOnlyWithASharedHead()
    {
        const std::vector tasks{blobDataset("a", {}), blobDataset("copy", {}), blobDataset("other", {120, 6, 3, 5})};
        const ResultPtr shared = measure(tasks, "finetune,task2vec,task2vec-asymmetric,gram",
                                         {{"head", "shared"}, {"transfer-epochs", "40"}});
        for (const Method method : {Method::Finetune, Method::Task2Vec, Method::Gram}) {
            QCOMPARE(valuesFor(shared, method)(0, 1), 0.0);
            QCOMPARE_GT(valuesFor(shared, method)(0, 2), 0.0);
        }
        const Matrix& symmetric = valuesFor(shared, Method::Task2Vec);
        QCOMPARE(relativeError(symmetric, symmetric.transpose()), 0.0);
        // What is taken off depends on the source alone.
        const Matrix bonus = symmetric - valuesFor(shared, Method::AsymmetricTask2Vec);
        QCOMPARE_GT(bonus(0, 1), 0.0);
        QCOMPARE(bonus(0, 1), bonus(0, 2));
        QCOMPARE_GT(valuesFor(measure(tasks, "finetune", {{"targets", "copy"}, {"transfer-epochs", "40"}}),
                              Method::Finetune)(0, 1),
                    0.0);
        // Six steps leave the new outputs silent, which must not pass for a distance of 0.
        QVERIFY(!measure(tasks, "finetune", {{"targets", "copy"}})->leading().isUsable(0, 1));
    }

    void aWalkOnASmallTableReachesItsTarget()
    {
        const ResultPtr result = analyse({blobDataset("a", {}), blobDataset("b", {120, 6, 3, 5})},
                                         {{"method", "coupled,uncoupled"}, {"coupling-iterations", "1"}});
        for (const TaskMatrix& matrix : result->matrices)
            QVERIFY2(matrix.usableValues().allFinite() && matrix.details.at("accuracy")(0, 1) > 0.8,
                     getMethodInfo(matrix.method).key.data());
    }

    void onlyTheSeedChangesTheNumbers()
    {
        const auto image = [](const char* name, std::uint64_t seed) {
            return makeDataset(name, {blobBytes({45, 36, 3, seed}), 1.0 / 255}, blobLabels({45}), ImageShape{6, 6});
        };
        const Settings settings{
            {"method", "coupled,leep"}, {"epochs", "2"}, {"transfer-epochs", "2"}, {"coupling-iterations", "2"}};
        const ResultPtr first = analyse({image("a", 0), image("b", 1)}, settings);
        const ThreadBudget one(1);
        const ResultPtr swapped = analyse({image("b", 1), image("a", 0)}, settings, {&m_cache});
        const ResultPtr cached = analyse({image("a", 0), image("b", 1)}, settings, {&m_cache});
        QCOMPARE(cached->report.cached, (std::vector<std::string>{"coupled", "leep"}));
        QCOMPARE(first->curves.size(), 4U);
        for (const Method method : {Method::Coupled, Method::Leep}) {
            QCOMPARE(relativeError(valuesFor(swapped, method).reverse(), valuesFor(first, method)), 0.0);
            QCOMPARE(relativeError(valuesFor(cached, method), valuesFor(first, method)), 0.0);
        }
        QCOMPARE_GT(relativeError(valuesFor(analyse({image("a", 0), image("b", 1)},
                                                    {{"method", "leep"}, {"epochs", "2"}, {"seed", "1"}}),
                                            Method::Leep),
                                  valuesFor(first, Method::Leep)),
                    0.0);
    }

    void everyViewAndTheFileTakeARectangleOfLearnedValues()
    {
        const ResultPtr result = measure(blobDatasets(5, 60), "otdd,forward,coupled,finetune,leep,size",
                                         {{"targets", "task1, task4"}, {"coupling-iterations", "2"}, {"repeats", "1"}});
        QCOMPARE(result->getSourceTasks(), (Indices{0, 2, 3}));
        QVERIFY(std::isnan(valuesFor(result, Method::Otdd)(1, 4)) &&
                std::isnan(valuesFor(result, Method::Coupled)(1, 0)));
        const ResultPtr reopened = readResultFile(saveFile(m_directory / "lab.h5", resultFileBytes(*result, false)));
        QCOMPARE(resultJson(*reopened), resultJson(*result));
        QCOMPARE(allFigures(*reopened).size(), allFigures(*result).size());
        QCOMPARE(findView("walk").makeFigure(*result, {{"source", "task2"}}).panels.size(), 6U);
        QCOMPARE(findView("walk").makeFigure(*reopened, {}).panels.size(), 5U);
        QCOMPARE(findView("training").makeFigure(*reopened, {}).panels.size(), 2U);
        const Figure matrices = findView("matrices").makeFigure(*reopened, {});
        QCOMPARE(relativeError(std::get<Heatmap>(matrices.panels.back().content).values,
                               valuesFor(result, Method::Forward)(Indices{0, 2, 3}, Indices{1, 4})),
                 0.0);
        VERIFY_CONTAINS(matrices.panels.back().subtitle.c_str(), "quick budget");
        VERIFY_REFUSED(measure(blobDatasets(2), "size", {{"targets", "task0,task1"}}), "leaves no source");
    }

    void predictorsAreSignedByWhichWayEachRuns()
    {
        Result result = *analyse(blobDatasets(4), {{"method", "otdd,size"}});
        const Matrix distances = result.find(Method::Otdd)->values;
        for (const Method method : {Method::Forward, Method::Coupled, Method::Leep})
            result.matrices.push_back({method, -distances, result.matrices.front().cells});
        const Figure figure = findView("predictors").makeFigure(result, {});
        std::map<std::string, double> rhos;
        for (const auto& row : figure.report.tables.front().rows)
            rhos[std::get<std::string>(row[0])] = std::get<double>(row[1]);
        QCOMPARE(rhos.at("otdd"), 1.0);
        QCOMPARE(rhos.at("leep"), 1.0);
        QCOMPARE(rhos.at("coupled"), -1.0);
        QVERIFY(std::isnan(rhos.at("size")));
        for (const char* view : {"maps", "focus"})
            QVERIFY2(std::holds_alternative<Scatter>(
                         findView(view).makeFigure(result, {{"method", "leep"}}).panels.back().content),
                     view);
        QCOMPARE(findView("order")
                     .makeFigure(result, {{"method", "leep"}, {"resamples", "0"}})
                     .report.tables.back()
                     .rows.size(),
                 4U);
    }

    void aSequenceGivesItsAccuraciesBesideRandomOrders()
    {
        const ResultPtr result = measure({parity("a", 0), parity("b", 1, false, 2), parity("c", 2, false, 4)}, "otdd");
        const Figure figure =
            findView("sequence").makeFigure(*result, {{"order", "c,a,b"}, {"random", "9"}}, {&m_cache});
        const Matrix& accuracies = std::get<Heatmap>(figure.panels[0].content).values;
        QCOMPARE(figure.report.tables[0].rows.size(), 6U);
        QVERIFY(accuracies(0, 0) > 0.8 && std::isnan(accuracies(0, 1)));
        QCOMPARE(fact(figure, "average_accuracy"), accuracies.row(2).mean());
        QCOMPARE(fact(figure, "backward_transfer"),
                 (accuracies(2, 0) - accuracies(0, 0) + accuracies(2, 1) - accuracies(1, 1)) / 2);
        VERIFY_REFUSED(findView("sequence").makeFigure(*result, {{"order", "a,a"}}), "each once");
    }

    void aTestSplitIsUsedAndOtherwiseAFifthIsHeldOut()
    {
        const auto arrays = [](const char* split, const Blobs& blobs) {
            const MatrixOf<std::uint8_t> x = blobBytes(blobs);
            return Members{{fmt::format("x_{}.npy", split),
                            npy("|u1", fmt::format("{}, 6", blobs.rows), {x.data(), x.data() + x.size()})},
                           {fmt::format("y_{}.npy", split),
                            npy("<i4", fmt::format("{},", blobs.rows), rawBytes(blobLabels(blobs)))}};
        };
        Members both = arrays("train", {90});
        std::ranges::copy(arrays("test", {21}), std::back_inserter(both));
        const std::vector<LoadedTask> tasks =
            loadTasks({{"split", {saveZip(m_directory / "split.npz", both)}, {{TaskStep::Kind::Keep, {}, {"1", "2"}}}},
                       {"plain", {saveZip(m_directory / "plain.npz", arrays("train", {90}))}}});
        Diagnostics notes;
        const auto experiment = openExperiment(*analyse({tasks[0].named(), tasks[1].named()}), nullptr, {}, notes);
        QCOMPARE(std::pair(experiment->getTask(0).train.size(), experiment->getTask(0).test.size()),
                 (std::pair<Index, Index>(60, 14)));
        QCOMPARE(std::ranges::count(experiment->getTask(0).test.labels, 1), 7);
        QCOMPARE(
            std::pair(experiment->getTask(1).train.size(), std::ranges::count(experiment->getTask(1).test.labels, 2)),
            (std::pair<Index, Index>(72, 6)));
        VERIFY_CONTAINS(joined(formatDiagnostics(notes)), "split had a test split");
    }

    void testUnreadableTestSplitIsReported()
    {
        const auto makeSplit = [](const char* split, Index rowCount) {
            const MatrixOf<std::uint8_t> x = blobBytes({rowCount});
            return Members{{fmt::format("x_{}.npy", split),
                            npy("|u1", fmt::format("{}, 6", rowCount), {x.data(), x.data() + x.size()})},
                           {fmt::format("y_{}.npy", split),
                            npy("<i4", fmt::format("{},", rowCount), rawBytes(blobLabels({rowCount})))}};
        };
        Members members = makeSplit("train", 90);
        const auto open = [&](const std::string& name) {
            const LoadedTask task = loadTasks({{name, {saveZip(m_directory / (name + ".npz"), members)}}}).front();
            Diagnostics diagnostics;
            const auto experiment = openExperiment(*analyse({task.named()}), nullptr, {}, diagnostics);
            const Diagnostic* warning = findDiagnostic(diagnostics, "unusable-test-split");
            return std::pair(experiment->getTask(0).test.size(), warning ? joined(formatDiagnostics({*warning})) : "");
        };
        QCOMPARE(open("absent"), (std::pair<Index, QString>(18, "")));
        members.append_range(makeSplit("test", 21));
        members[2].second.resize(members[2].second.size() - 30);
        const auto [heldOutCount, heldOutWarning] = open("truncated");
        QCOMPARE(heldOutCount, 18);
        VERIFY_CONTAINS(heldOutWarning, "truncated: Its test split cannot be read, so a fifth");
        members.append_range(makeSplit("val", 12));
        const auto [validationCount, validationWarning] = open("replaced");
        QCOMPARE(validationCount, 12);
        VERIFY_CONTAINS(validationWarning, "its validation split is used");
    }

    void tasksThatCannotBeLearnedAreRefused()
    {
        VERIFY_REFUSED(measure({blobDataset("a", {}), blobDataset("one", {30, 6, 1})}, "forward"), "one has one class");
        VERIFY_REFUSED(measure({blobDataset("a", {}), blobDataset("few", {6, 6, 3})}, "forward"),
                       "few has too few rows");
        VERIFY_REFUSED(measure(blobDatasets(2), "forward", {{"model", "wrn"}}), "takes images");
        VERIFY_REFUSED(measure(blobDatasets(2), "forward", {{"device", "tpu"}}), "Use auto, cpu, cuda");
    }

    void thePaperBudgetIsThePublishedScheduleAndTellsItsTime()
    {
        const TrainingConfig paper({.budget = Budget::Paper}, ImageShape{32, 32, 3});
        const TrajectoryPlan small = paper.planTrajectory(2500);
        const TrajectoryPlan large = paper.planTrajectory(20'000);
        QCOMPARE((std::vector{small.rowCount, small.blockSize, std::ssize(small.schedule.rates), large.rowCount,
                              large.blockSize, std::ssize(large.schedule.rates)}),
                 (std::vector<Index>{2400, 120, 240 * 120, 19'200, 30, 40 * 960}));
        const std::vector<double> rates = paper.makeTrainingSchedule(Protocol::Trajectory, {50'000, 100}).rates;
        QCOMPARE(std::pair(std::ranges::count(rates, 1e-3), std::ranges::count(rates, 8e-4)),
                 (std::pair<Index, Index>(120 * 2500, 60 * 2500)));
        std::stop_source stop;
        std::string told;
        const ExecutionContext context{.progress = Progress(stop.get_token()),
                                       .announce = [&](const std::string& text) {
                                           told = text;
                                           stop.request_stop();
                                       }};
        QVERIFY_THROWS_EXCEPTION(
            Cancelled, std::ignore = analyse(blobDatasets(2), {{"method", "coupled"}, {"budget", "paper"}}, context));
        VERIFY_CONTAINS(told.c_str(), "should take about");
    }

    /// The sample doubles each channel's mean.
    void aTorchScriptEncoderRunsOnlyIfTheUserNamesIt()
    {
        const auto image = [](const char* name, int level) {
            return makeDataset(name, {MatrixOf<std::uint8_t>::Constant(4, 64, level).eval(), 1.0 / 255}, {0, 0, 1, 1},
                               ImageShape{8, 8});
        };
        const std::vector tasks{image("black", 0), image("white", 255)};
        const ResultPtr result = analyse(
            tasks, {{"method", "wasserstein"}, {"encoder", sampleFile("networks/means.pt")}, {"encoder-size", "16"}});
        QCOMPARE_LT(relativeError(valuesFor(result, Method::Wasserstein)(0, 1),
                                  4 * (std::pow(0.229, -2) + std::pow(0.224, -2) + std::pow(0.225, -2))),
                    1e-5);
        VERIFY_CONTAINS(result->space.c_str(), "3 features from means.pt");
        const Project saved{.tasks = {{"a", {m_directory / "a.npz"}}}, .options = result->options};
        const Options reopened =
            readProjectFile(saveFile(m_directory / "p.taskscape", projectText(saved, m_directory / "p.taskscape")))
                .options;
        QVERIFY(std::filesystem::equivalent(reopened.encoder.name, result->options.encoder.name));
        VERIFY_REFUSED(runAnalysis(tasks, {reopened}), "is a TorchScript program");
    }
};

TASKSCAPE_SUITE(TestLab)

} // namespace taskscape::test

#include "tst_lab.moc"
