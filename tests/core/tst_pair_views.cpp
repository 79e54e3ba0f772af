#include "core/base/random.h"
#include "core/numerics/rank_correlation.h"
#include "core/persistence/result_file.h"
#include "core/queries/pairs/pairs.h"
#include "core/queries/panel_text.h"
#include "core/report/method_definitions.h"
#include "tests/support/figures.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestPairViews : public QObject {
    Q_OBJECT

    const ResultPtr m_result =
        analyse(blobDatasets(5, 40), {{"method", "both,wasserstein,mmd"}, {"mds-dimensions", "2"}});

    /// A finished result without rows, with random symmetric matrices for WTE, OTDD and the labels.
    static Result makeRandomResult(Index taskCount, Index classCount)
    {
        Random random(1);
        const auto drawDistances = [&](Index size) {
            const Matrix values = Matrix::NullaryExpr(size, size, [&] { return random.uniform(); });
            return Matrix(
                (values + values.transpose()).cwiseProduct(Matrix::Ones(size, size) - Matrix::Identity(size, size)));
        };
        Result result;
        result.report.finished = true;
        result.tasks.resize(taskCount);
        for (Index task = 0; task < taskCount; ++task) {
            result.tasks[task].name = fmt::format("task{}", task);
            for (Index label = 0; label < classCount; ++label)
                result.tasks[task].classNames.push_back(std::to_string(label));
        }
        for (const Method method : {Method::Wte, Method::Otdd})
            result.matrices.push_back(
                {method, drawDistances(taskCount),
                 MatrixOf<std::uint8_t>::Constant(taskCount, taskCount, std::to_underlying(Cell::Done))});
        result.labels = std::make_shared<const LabelResult>(LabelResult{drawDistances(taskCount * classCount), {}, {}});
        return result;
    }

    /// Two repeats that lie `noise` times a seeded normal draw to either side of each value.
    static void setRepeats(TaskMatrix& matrix, double noise)
    {
        const Matrix offsets = noise * Random(1).normalMatrix(matrix.values.rows(), matrix.values.cols());
        for (Index a = 0; a < offsets.rows(); ++a) {
            for (Index b = 0; b < offsets.cols(); ++b)
                matrix.traces[{a, b}] = std::make_shared<const Traces>(Traces{
                    {"repeats", Matrix{{matrix.values(a, b) - offsets(a, b)}, {matrix.values(a, b) + offsets(a, b)}}}});
        }
    }

    /// `taskCount` tasks whose forward transfer is OTDD negated, and whose WTE is OTDD with this relative noise.
    [[nodiscard]] static Result makeNoisyPredictorResult(Index taskCount, double noise)
    {
        Result result = makeRandomResult(taskCount, 2);
        const TaskMatrix otdd = result.at(Method::Otdd);
        const Matrix factors = (noise * Random(2).normalMatrix(taskCount, taskCount)).array().exp();
        result.matrices = {{Method::Wte, otdd.values.cwiseProduct(factors + factors.transpose()), otdd.cells},
                           otdd,
                           {Method::Forward, -otdd.values, otdd.cells}};
        setRepeats(result.at(Method::Forward), 0);
        return result;
    }

    /// The predictors are OTDD, WTE as a multiple of it, and LEEP with the wrong sign.
    [[nodiscard]] Result makeTransferResult() const
    {
        Result result = *m_result;
        result.matrices.resize(2);
        const TaskMatrix otdd = result.at(Method::Otdd);
        result.at(Method::Wte).values = 1.1 * otdd.values;
        result.matrices.push_back({Method::Forward, -otdd.values.cwiseSqrt(), otdd.cells});
        result.matrices.push_back({Method::Leep, otdd.values, otdd.cells});
        setRepeats(result.at(Method::Forward), 0);
        result.report.costs = {{"wte", 3.3}, {"otdd", 1.2}, {"leep", 5}};
        return result;
    }

private slots:
    void testAgreementShowsEachPairsDifference()
    {
        const Matrix expected = valuesFor(m_result, Method::Wte) - valuesFor(m_result, Method::Otdd);
        const Figure figure = findView("agreement").makeFigure(*m_result, {});
        const auto& heatmap = getPanelContent<Heatmap>(figure, "Difference");
        QVERIFY(heatmap.map == ColourMap::Diverging && heatmap.low == -heatmap.high &&
                std::isnan(heatmap.values(2, 2)));
        QCOMPARE(heatmap.values(3, 1), expected(3, 1));

        std::vector<double> differences;
        std::set<double> lineHeights;
        for (const Mark& mark : getPanelContent<Scatter>(figure, "Bland–Altman plot").marks) {
            if (mark.size == 0) {
                lineHeights.insert(mark.y);
                continue;
            }
            const Index a = mark.items.at(0).task;
            const Index b = mark.items.at(1).task;
            QCOMPARE(mark.x, valuesFor(m_result, Method::Otdd)(a, b) + expected(a, b) / 2);
            QCOMPARE(differences.emplace_back(mark.y), expected(a, b));
        }
        const auto [mean, deviation] = computeSpread(differences);
        QCOMPARE(differences.size(), 10U);
        QCOMPARE(*lineHeights.begin(), mean - 1.96 * deviation);
        QCOMPARE(*lineHeights.rbegin(), mean + 1.96 * deviation);

        const std::vector<Bars::Bar>& bars = getPanelContent<Bars>(figure, "Pairs by error").bars;
        QVERIFY(std::ranges::is_sorted(bars, std::greater(), [](const auto& bar) { return std::abs(bar.value); }));
        for (const Bars::Bar& bar : bars)
            QCOMPARE(bar.value, expected(bar.items.at(0).task, bar.items.at(1).task));
    }

    void testAgreementTakesOnlyMethodsWithOneUnit()
    {
        const ViewInfo& view = findView("agreement");
        const Figure figure = view.makeFigure(*m_result, {{"method", "wasserstein"}, {"error", "relative"}});
        QCOMPARE(getPanelContent<Heatmap>(figure, "Difference").values(0, 1),
                 100 * (valuesFor(m_result, Method::Wasserstein)(0, 1) / valuesFor(m_result, Method::Otdd)(0, 1) - 1));
        VERIFY_CONTAINS(getNoticeText(view.makeFigure(*m_result, {{"method", "mmd"}})), "same unit");
        VERIFY_CONTAINS(getNoticeText(view.makeFigure(
                            *analyse(blobDatasets(2, 20), {{"method", "otdd,wasserstein"}, {"cost", "halved"}}), {})),
                        "same unit");
    }

    void testCorrelationHasIdentityLineAndSpearman()
    {
        const Figure figure = findView("correlation").makeFigure(*m_result, {});
        const Comparison comparison = compareMatrices(*m_result->find(Method::Otdd), *m_result->find(Method::Wte));
        QCOMPARE(std::get<Scatter>(figure.panels[0].content).guide.value().at(3), 3.0);
        VERIFY_CONTAINS(figure.panels[0].subtitle.c_str(),
                        fmt::format("ρ = {:.3f}", computeSpearman(comparison.x, comparison.y)).c_str());
        for (const ViewParameters& parameters : {ViewParameters{{"y", "mmd"}}, ViewParameters{{"show", "residuals"}}})
            QVERIFY(
                !std::get<Scatter>(findView("correlation").makeFigure(*m_result, parameters).panels[0].content).guide);
    }

    void testClassListsEqualAFullSort()
    {
        const Result result = makeRandomResult(30, 10);
        for (const bool isAcrossTasks : {true, false}) {
            std::vector<double> all;
            std::vector<double> neighbours;
            for (Index a = 0; a < 300; ++a) {
                for (Index b = 0; b < a; ++b) {
                    if (isAcrossTasks && a / 10 == b / 10)
                        continue;
                    all.push_back(result.labels->squared(a, b));
                    if (a == 153 || b == 153)
                        neighbours.push_back(all.back());
                }
            }
            std::ranges::sort(all);
            std::ranges::sort(neighbours);
            const RankedLists lists = rankClassPairs(result, {15, 3}, 40, isAcrossTasks);
            QCOMPARE(lists.pairCount, std::ssize(all));
            for (std::size_t k = 0; k < 40; ++k) {
                const auto& [first, second, value] = lists.closest.at(k);
                QCOMPARE(value, all[k]);
                QCOMPARE(value,
                         result.labels->squared(10 * first.task + *first.label, 10 * second.task + *second.label));
                QCOMPARE(lists.farthest.at(k).value, all[all.size() - 1 - k]);
                QCOMPARE(lists.neighbours.at(k).value, neighbours[k]);
                QVERIFY(lists.neighbours[k].second == Item(15, 3));
            }
        }
    }

    void testHighestScoreIsClosest()
    {
        const TaskMatrix scores = *makeTransferResult().find(Method::Forward);
        const RankedLists lists = rankTaskPairs(scores, 2, 100);
        QCOMPARE(lists.pairCount, 20);
        QVERIFY(std::ranges::is_sorted(lists.closest, std::greater(), &RankedPair::value));
        QCOMPARE(lists.farthest.front().value, scores.values.minCoeff());
        QCOMPARE(lists.neighbours.front().first.task, ranking(scores, 2).front());
    }

    void testNeighboursFollowOneItemButNoBar()
    {
        const ViewInfo& view = findView("pairs");
        const Figure figure = view.makeFigure(*m_result, view.follow(*m_result, {{3, 1}}));
        QCOMPARE(getPanelContent<Bars>(figure, "Neighbours of task3").bars.size(), 4U);
        QVERIFY(getPanelContent<Bars>(figure, "Neighbours of task3/1").bars.at(0).items.at(1) == Item(3, 1));
        for (const Panel& panel : figure.panels) {
            for (const Bars::Bar& bar : std::get<Bars>(panel.content).bars)
                QVERIFY(bar.items.size() == 2 && view.follow(*m_result, bar.items).empty());
        }
    }

    void testLandmarksRankByLabelVectors()
    {
        const ResultPtr result = analyse(blobDatasets(4, 30), {{"method", "wte"}, {"landmarks", "5"}});
        const Figure figure = findView("pairs").makeFigure(*result, {});
        const auto& bars = getPanelContent<Bars>(figure, "Farthest class pairs");
        const auto getVector = [&](const Item& item) {
            return result->labels->vectors.row(3 * item.task + *item.label);
        };
        QCOMPARE(bars.quantity, "Embedded label distance²");
        QCOMPARE(bars.bars.at(0).value,
                 (getVector(bars.bars[0].items[0]) - getVector(bars.bars[0].items[1])).squaredNorm());
    }

    void testViewsTakeUnfinishedAndSavedResults()
    {
        Result partial = *m_result;
        partial.report.finished = false;
        partial.labels = std::make_shared<const LabelResult>();
        partial.at(Method::Otdd) = partial.makePendingMatrix(Method::Otdd);
        for (const char* key : {"agreement", "pairs"})
            VERIFY_CONTAINS(getNoticeText(findView(key).makeFigure(partial, {})), "Not computed yet");
        partial.at(Method::Otdd).set({1, 4}, 2);
        QCOMPARE(getPanelContent<Bars>(findView("pairs").makeFigure(partial, {}), "Closest task pairs").bars.size(),
                 1U);
        QVERIFY(getPanelContent<Heatmap>(findView("agreement").makeFigure(partial, {}), "Difference").cell(0, 1) ==
                Cell::Pending);

        const Scratch directory;
        const ResultPtr saved = readResultFile(saveFile(directory / "result.h5", resultFileBytes(*m_result, false)));
        for (const char* key : {"agreement", "pairs"})
            QCOMPARE(formatJson(findView(key).makeFigure(*saved, {}).report, nullptr),
                     formatJson(findView(key).makeFigure(*m_result, {}).report, nullptr));
    }

    void testTablesStaySmallWith500Tasks()
    {
        const Result result = makeRandomResult(500, 5);
        for (const char* key : {"agreement", "pairs"}) {
            const Figure figure = findView(key).makeFigure(result, {});
            QVERIFY(figure.hasPlot());
            QCOMPARE_LT(formatJson(figure.report, nullptr).size(), 300'000U);
        }
    }

    void testLongSharedPrefixIsDropped()
    {
        Result result = makeRandomResult(2, 1);
        QCOMPARE(CompactNames(result).formatPair({0}, {1, 0}), "task0 × task1/0");
        result.tasks[0].name = "cifar100_split-1";
        result.tasks[1].name = "cifar100_split-12";
        QCOMPARE(CompactNames(result).formatPair({0}, {1, 0}), "1 × 12/0");
        QCOMPARE(CompactNames(result).formatTitle({1}), "task 12");
    }

    void testPredictorsShowTheCorrelationViewsSign()
    {
        const Result result = makeTransferResult();
        const Figure figure = findView("predictors").makeFigure(result, {{"by", "pooled"}});
        const std::vector<Bars::Bar>& bars = std::get<Bars>(figure.panels[0].content).bars;
        const std::string& text = std::ranges::find(bars, "OTDD", &Bars::Bar::name)->text;
        QVERIFY(text.starts_with("r = -0.9"));
        VERIFY_CONTAINS(
            findView("correlation").makeFigure(result, {{"x", "otdd"}, {"y", "forward"}}).panels[0].subtitle.c_str(),
            text.c_str());
        VERIFY_CONTAINS(bars.back().text.c_str(), "wrong sign");
    }

    void testPredictorsNameAWinnerOnlyIfSignificant()
    {
        const auto summarise = [](const Result& result, const char* by) {
            return QString::fromStdString(findView("predictors").makeFigure(result, {{"by", by}}).report.summary);
        };
        for (const char* by : {"targets", "pooled"}) {
            VERIFY_CONTAINS(summarise(makeNoisyPredictorResult(20, 0), by), "cannot be told apart");
            VERIFY_CONTAINS(summarise(makeNoisyPredictorResult(20, 0.5), by), "OTDD follows forward transfer best");
            // The same advantage over few tasks may be chance.
            VERIFY_CONTAINS(summarise(makeNoisyPredictorResult(5, 0.5), by), "cannot be told apart");
        }
    }

    void testNoViewNamesAWinnerByANoisyTruth()
    {
        Result result = makeNoisyPredictorResult(20, 0.5);
        const auto summarise = [&](const char* view, const ViewParameters& parameters) {
            return QString::fromStdString(findView(view).makeFigure(result, parameters).report.summary);
        };
        VERIFY_CONTAINS(summarise("correlation", {{"x", "otdd"}, {"y", "forward"}}), "Pearson -1.000 (ceiling 1.00)");
        VERIFY_CONTAINS(summarise("pairs", {{"method", "forward"}, {"show", "tasks"}}), "The closest tasks are");
        setRepeats(result.at(Method::Forward), result.at(Method::Otdd).values.maxCoeff());
        VERIFY_CONTAINS(summarise("predictors", {}), "No measure can be called best. The differences in forward");
        VERIFY_CONTAINS(summarise("correlation", {{"x", "otdd"}, {"y", "forward"}}), "(ceiling 0.00)");
        QVERIFY(summarise("pairs", {{"method", "forward"}, {"show", "tasks"}}).startsWith("The differences in"));
        result.at(Method::Forward).traces.clear();
        VERIFY_CONTAINS(summarise("predictors", {}), "No measure can be called best. The reliability of");
    }

    void testTimeAxisIsLogarithmicOnlyOverTwoDecades()
    {
        Result result = makeTransferResult();
        const auto makeScatter = [&] {
            return getPanelContent<Scatter>(findView("predictors").makeFigure(result, {}), "Against its cost");
        };
        QVERIFY(makeScatter().xNames.empty());
        QCOMPARE(makeScatter().marks.back().x, 5.0);
        result.report.costs["leep"] = 1000;
        QCOMPARE(makeScatter().xNames.at(std::lround(makeScatter().marks.back().x)), "1,000 s");
    }

    void testEveryMethodHasADistinctOneLineDefinition()
    {
        std::set<std::string_view> definitions;
        for (const MethodInfo& info : methodInfos) {
            const std::string_view definition = getMethodDefinition(info.method);
            QVERIFY2(definition.ends_with('.') && !definition.contains('\n') && definitions.insert(definition).second,
                     std::string(info.key).c_str());
        }
        QVERIFY(getMethodDefinition(Method::Wte).starts_with("Wasserstein task embedding"));
        QVERIFY(getMethodDefinition(Method::Otdd).starts_with("Optimal transport dataset distance"));
    }
};

TASKSCAPE_SUITE(TestPairViews)

} // namespace taskscape::test

#include "tst_pair_views.moc"
