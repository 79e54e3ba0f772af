#include "core/base/random.h"
#include "core/measures/pair_solver.h"
#include "core/persistence/result_file.h"
#include "core/queries/explain/explain.h"
#include "tests/support/figures.h"
#include "tests/support/files.h"
#include "tests/support/json.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestWteError : public QObject {
    Q_OBJECT

    /// Relative to the larger of WTE^2 and OTDD^2, whose solver certifies its cost to 1e-11.
    static constexpr double roundingTolerance = 1e-10;

    /// Three unrelated tasks, a near-copy of the first and an exact copy of the second, with random sample weights.
    static std::vector<NamedDataset> drawDatasets(Random& random, bool hasLabels)
    {
        const Index featureCount = 2 + random.below(12);
        std::vector<Dataset> datasets;
        for (Index task = 0; task < 3; ++task) {
            const Index classCount = 1 + random.below(5);
            const Index rowCount = 40 + random.below(30);
            const Indices labels = blobLabels({rowCount, featureCount, classCount});
            const Matrix rows = random.normalMatrix(rowCount, featureCount) +
                                2 * random.normalMatrix(classCount, featureCount)(labels, Eigen::all);
            Dataset& dataset = datasets.emplace_back(*makeDataset("task", {rows}, labels).dataset);
            dataset.weights.resize(rowCount);
            std::ranges::generate(dataset.weights, [&] { return std::exp(2 * random.normal()); });
            if (!hasLabels)
                dataset.labels = {};
        }
        Dataset nearCopy = datasets[0];
        nearCopy.features =
            share({Matrix(nearCopy.features->values() + 0.01 * random.normalMatrix(nearCopy.rows(), featureCount))});
        for (double& weight : nearCopy.weights)
            weight *= 1 + 1e-4 * random.uniform();
        datasets.append_range(std::array{nearCopy, datasets[1]});
        std::vector<NamedDataset> named;
        named.reserve(datasets.size());
        for (const Dataset& dataset : datasets)
            named.push_back({fmt::format("task{}", named.size()), finishDataset(dataset)});
        return named;
    }

    static Options drawOptions(Random& random)
    {
        const std::vector<std::pair<std::string, std::vector<std::string>>> choices{
            {"weights", {"uniform", "balanced", "given"}},
            {"cost", {"whole", "halved"}},
            {"feature-weight", {"0", "0.3", "4"}},
            {"label-weight", {"0.5", "3"}},
            {"label-distance", {"diagonal", "means", "exact"}},
            {"mds", {"classical", "smacof"}},
            {"mds-dimensions", {"1", "3"}},
            {"landmarks", {"3", "4"}},
            {"reference", {"drawn", "noise"}},
            {"reference-size", {"1", "17", "150"}},
            {"reference-steps", {"0", "2"}},
            {"near-copies", {"aligned", "independent"}},
            {"targets", {"task0", "task1,task3"}}};
        Options options = withPreset({}, presets().at(random.below(std::ssize(presets()))).name);
        for (const auto& [name, values] : choices) {
            if (random.below(2) == 0)
                options = withSettings(options, {{name, values[random.below(std::ssize(values))]}});
        }
        return options;
    }

private slots:
    void testPartsSumToTheErrorUnderRandomOptions()
    {
        for (std::uint64_t seed = 0; seed < 150; ++seed) {
            Random random(seed);
            Options options = drawOptions(random);
            // Without labels, the features are the only term of the cost.
            const bool hasLabels = options.weights.features == 0 || random.below(5) > 0;
            const ResultPtr result = runAnalysis(drawDatasets(random, hasLabels), {options});
            const Matrix& wte = valuesFor(result, Method::Wte);
            const Matrix& otdd = valuesFor(result, Method::Otdd);
            for (const auto& [a, b] : result->getPairs()) {
                const bool isSwapped = random.below(2) == 0;
                const WteError error = explainPair(*result, {.first = result->tasks[isSwapped ? b : a].name,
                                                             .second = result->tasks[isSwapped ? a : b].name})
                                           .wteError.value();
                // Copies are 0 apart, but their parts are not 0: the scale is then that of the averaged variance.
                const double scale = std::max({wte(a, b), otdd(a, b), -error.averaging.sum(), 1e-6});
                const double residual = error.computeTotal().sum() - (wte(a, b) - otdd(a, b));
                const std::string where =
                    fmt::format("seed {}, pair ({}, {}), residual {}", seed, a, b, residual / scale);
                QVERIFY2(std::abs(residual) <= roundingTolerance * scale, where.c_str());
                QVERIFY2(error.referenceMatching.minCoeff() >= 0 && error.averaging.maxCoeff() <= 0, where.c_str());
            }
        }
    }

    void testPartsEqualThoseOfTheExplicitGluedPlan()
    {
        const ResultPtr result = analyse({blobDataset("a", {90, 8, 3, 1}), blobDataset("b", {70, 8, 4, 2})},
                                         {{"mds-dimensions", "2"}, {"reference-size", "13"}, {"cost", "halved"}});
        PairSolver solver(result->inputs.tasks, result->options, {});
        const PairSolution solution = solver.solve({0, 1});
        const TransportProblem problem = solver.makeProblem({0, 1}).checked();
        const EmbeddedTask& a = result->embedding->tasks[0];
        const EmbeddedTask& b = result->embedding->tasks[1];
        const Matrix distortion = 0.5 * labelCosts(a.labelVectors, b.labelVectors) - solution.labelCosts;
        Matrix embedding = Matrix::Zero(3, 4);
        Matrix matching = Matrix::Zero(3, 4);
        for (const PlanEntry& from : a.plan) {
            for (const PlanEntry& to : std::ranges::equal_range(b.plan, from.source, {}, &PlanEntry::source)) {
                const double mass = 13 * from.mass * to.mass;
                const Index row = a.task->labels()[from.target];
                const Index column = b.task->labels()[to.target];
                embedding(row, column) += mass * distortion(row, column);
                matching(row, column) += mass * (problem.cost(from.target, to.target) -
                                                 solution.sourceDuals[from.target] - solution.targetDuals[to.target]);
            }
        }
        const WteError error = decomposeWteError(*result, {0, 1}, solution);
        const std::vector<PlacementFit>& fits = result->embedding->fits;
        QCOMPARE_LT(relativeError(error.labelEmbedding, embedding), 1e-9);
        QCOMPARE_LT(relativeError(error.referenceMatching, matching), 1e-9);
        QCOMPARE_LT(relativeError(error.averaging.sum(), -fits[0].averagedVariance - fits[1].averagedVariance), 1e-9);
    }

    void testExactLabelEmbeddingHasNoRoundingError()
    {
        // Two classes in all always embed exactly.
        for (std::uint64_t seed = 0; seed < 5; ++seed) {
            Random random(seed);
            const ResultPtr result = analyse({makeDataset("a", {random.normalMatrix(20, 3)}, Indices(20)),
                                              makeDataset("b", {random.normalMatrix(20, 3)}, Indices(20))});
            const Json json = Json::parse(formatJson(findQuery("explain").run(*result, {}, {}).report, result.get()));
            QVERIFY(json.at("wte_error").at("label_embedding").get<double>() == 0);
        }
    }

    void testOneReferencePointHasAClosedForm()
    {
        // {0, 2} against {3, 5} without label cost: OTDD^2 is 9, the independent plan costs 11, and each variance is 1.
        const ResultPtr result =
            analyse({makeDataset("a", {column({0, 2})}, {0, 0}), makeDataset("b", {column({3, 5})}, {0, 0})},
                    {{"reference-size", "1"}, {"label-weight", "0"}, {"near-copies", "independent"}});
        const Json json = Json::parse(formatJson(findQuery("explain").run(*result, {}, {}).report, result.get()));
        QCOMPARE(json.at("wte_squared").get<double>(), 9.0);
        QCOMPARE(json.at("wte_error").size(), 3U);
        QCOMPARE(json.at("wte_error").at("label_embedding").get<double>(), 0.0);
        QCOMPARE(json.at("wte_error").at("reference_matching").get<double>(), 2.0);
        QCOMPARE(json.at("wte_error").at("averaging").get<double>(), -2.0);
    }

    void testViewFollowsTheSelectedPair()
    {
        const ResultPtr result = analyse(blobDatasets(4), {{"mds-dimensions", "2"}, {"reference-size", "50"}});
        const ViewInfo& view = findView("wte-error");
        const Figure figure = view.makeFigure(*result, view.follow(*result, {{3, 1}, {1, 0}}));
        const Bars::Bar& total = getPanelContent<Bars>(figure, "WTE² − OTDD²").bars.back();
        QCOMPARE(total.value, valuesFor(result, Method::Wte)(3, 1) - valuesFor(result, Method::Otdd)(3, 1));
        QVERIFY(total.items == Selection({{3}, {1}}));
        QCOMPARE(getPanelContent<Heatmap>(figure, "Averaging").values.sum(),
                 getFact(figure.report, "wte_error.averaging"));
        QVERIFY(view.follow(*result, {{2}}).empty());
    }

    void testViewSaysHowToGetWte()
    {
        const ViewInfo& view = findView("wte-error");
        const ResultPtr exact = analyse(blobDatasets(2), {{"method", "otdd"}});
        VERIFY_CONTAINS(getNoticeText(view.makeFigure(*exact, {})), "Add it to the methods");
        QVERIFY(Json::parse(formatJson(findQuery("explain").run(*exact, {}, {}).report, nullptr))
                    .at("wte_error")
                    .is_null());

        const Scratch directory;
        ResultPtr partial;
        const ResultPtr result =
            analyse(blobDatasets(2), {},
                    {.publish = [&](const ResultPtr& published) { partial = partial ? partial : published; }});
        VERIFY_CONTAINS(getNoticeText(view.makeFigure(*partial, {})), "Not computed yet");
        const ResultPtr saved = readResultFile(saveFile(directory / "result.h5", resultFileBytes(*result, true)));
        VERIFY_CONTAINS(getNoticeText(view.makeFigure(*saved, {})), "a saved result");
    }
};

TASKSCAPE_SUITE(TestWteError)

} // namespace taskscape::test

#include "tst_wte_error.moc"
