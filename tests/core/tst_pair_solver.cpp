#include "core/measures/pair_solver.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestPairSolver : public QObject {
    Q_OBJECT

    const std::vector<NamedDataset> m_datasets{blobDataset("a", {60, 8, 3, 1}), blobDataset("b", {45, 8, 2, 2})};
    const Options m_options = withSettings({}, {{"method", "otdd"}, {"label-weight", "2"}, {"cost", "halved"}});

    static Index countFiles(const Scratch& directory)
    {
        return std::ranges::count_if(std::filesystem::recursive_directory_iterator(directory.path()),
                                     [](const auto& entry) { return entry.is_regular_file(); });
    }

private slots:
    void testSolutionIsCertifiedInBothDirections()
    {
        const ResultPtr result = runAnalysis(m_datasets, {m_options});
        PairSolver solver(result->inputs.tasks, m_options, {});
        for (const TaskPair& pair : {TaskPair(0, 1), TaskPair(1, 0), TaskPair(1, 1)}) {
            const PairSolution solution = solver.solve(pair);
            const TransportProblem problem = solver.makeProblem(pair).checked();
            QCOMPARE(solution.cost, valuesFor(result, Method::Otdd)(pair.first, pair.second));
            QCOMPARE(relativeError(solution.labelCosts, problem.groupCosts), 0.0);
            QVERIFY(std::ranges::is_sorted(solution.plan, {}, &PlanEntry::source));
            double planCost = 0;
            for (const PlanEntry& entry : solution.plan)
                planCost += entry.mass * problem.cost(entry.source, entry.target);
            constexpr double tolerance = 1e-10;
            QCOMPARE_LT(std::abs(planCost - solution.cost), tolerance);
            QCOMPARE_LT(std::abs(solution.sourceDuals.mean() + solution.targetDuals.mean() - planCost), tolerance);
            for (Index i = 0; i < problem.source.size(); ++i) {
                for (Index j = 0; j < problem.target.size(); ++j)
                    QCOMPARE_LT(solution.sourceDuals[i] + solution.targetDuals[j], problem.cost(i, j) + tolerance);
            }
        }
    }

    void testSolveReusesTheSolutionOfOtdd()
    {
        const Scratch directory;
        const StageCache cache(directory.path(), 1 << 30);
        const Tasks tasks = runAnalysis(m_datasets, {m_options}, {&cache})->inputs.tasks;
        const Index fileCount = countFiles(directory);
        for (const TaskPair& pair : {TaskPair(0, 1), TaskPair(1, 0)}) {
            QVERIFY(serialize(PairSolver(tasks, m_options, {&cache}).solve(pair)) ==
                    serialize(PairSolver(tasks, m_options, {}).solve(pair)));
        }
        QCOMPARE(countFiles(directory), fileCount);
        std::ignore = PairSolver(tasks, {}, {&cache}).solve({0, 1});
        QCOMPARE(countFiles(directory), fileCount + 1);
    }

    void testSerializationRoundTrip()
    {
        const std::vector<PairSolution> solutions{{1.5, {{1, 2, 0.25}}, Vector{{1, 2}}, {}, Matrix{{1, 2, 3}}}, {}};
        const std::string bytes = serialize(solutions);
        const auto restored = deserialize<std::vector<PairSolution>>(bytes);
        QCOMPARE(restored.size(), 2U);
        QCOMPARE(restored[0].plan.at(0).target, 2);
        QCOMPARE(relativeError(restored[0].labelCosts, solutions[0].labelCosts), 0.0);
        QVERIFY(serialize(restored) == bytes);
        QVERIFY_THROWS_EXCEPTION(std::runtime_error,
                                 std::ignore = deserialize<std::vector<PairSolution>>(bytes.substr(0, 20)));
    }
};

TASKSCAPE_SUITE(TestPairSolver)

} // namespace taskscape::test

#include "tst_pair_solver.moc"
