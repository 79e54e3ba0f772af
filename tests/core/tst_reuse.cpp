#include "core/analysis/reuse.h"
#include "core/analysis/training_time.h"
#include "core/queries/sequence/sequence.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestReuse : public QObject {
    Q_OBJECT

    const std::vector<NamedDataset> m_datasets = blobDatasets(4, 30);

    [[nodiscard]] ResultPtr rerun(const Result& previous, const Settings& changes,
                                  const ExecutionContext& context = {}) const
    {
        return runAnalysis(m_datasets, {withSettings(previous.options, changes)}, context, previous);
    }

    /// A copy in which OTDD and the label distances are doubled, which shows whether a later run recomputes them.
    static Result makeTamperedCopy(Result result)
    {
        result.at(Method::Otdd).values *= 2;
        result.labels = std::make_shared<const LabelResult>(LabelResult{2 * result.labels->squared, {}, {}});
        return result;
    }

private slots:
    void testRerunEqualsAFreshRun()
    {
        const ResultPtr first = analyse(m_datasets, {{"method", "both,estimate,sinkhorn,gromov,sliced,mmd"}});
        for (const Settings& changes : std::vector<Settings>{{{"mds-dimensions", "2"}},
                                                             {{"reference", "noise"}, {"reference-size", "9"}},
                                                             {{"landmarks", "4"}},
                                                             {{"method", "otdd,wasserstein"}}}) {
            const ResultPtr reused = rerun(*first, changes);
            const ResultPtr fresh = runAnalysis(m_datasets, {withSettings(first->options, changes)});
            QCOMPARE(reused->matrices.size(), fresh->matrices.size());
            for (const TaskMatrix& matrix : fresh->matrices)
                QCOMPARE(relativeError(valuesFor(reused, matrix.method), matrix.values), 0.0);
            const auto replaceMissing = [](const Matrix& values) {
                return Matrix(values.array().isNaN().select(-1, values));
            };
            QCOMPARE(relativeError(replaceMissing(reused->labels->squared), replaceMissing(fresh->labels->squared)),
                     0.0);
            QCOMPARE(formatDiagnostics(reused->diagnostics), formatDiagnostics(fresh->diagnostics));
        }
    }

    void testOnlyWteIsRecomputed()
    {
        const Result previous = makeTamperedCopy(*analyse(m_datasets));
        std::vector<ResultPtr> published;
        published.push_back(rerun(previous, {{"mds-dimensions", "2"}, {"reference-size", "11"}},
                                  {.publish = [&](ResultPtr partial) { published.push_back(std::move(partial)); }}));
        QVERIFY(published.front()->find(Method::Wte)->cell(0, 1) == Cell::Pending);
        QCOMPARE(published.back()->labels->vectors.cols(), 2);
        QCOMPARE(published.back()->embedding->reference.size(), 11);
        for (const ResultPtr& result : published) {
            QCOMPARE(relativeError(result->find(Method::Otdd)->usableValues(), previous.find(Method::Otdd)->values),
                     0.0);
            QCOMPARE(relativeError(result->labels->squared, previous.labels->squared), 0.0);
            QCOMPARE(result->report.seconds.at("otdd"), previous.report.seconds.at("otdd"));
        }

        // A second change may arrive before the first has finished.
        const ResultPtr chained = rerun(*published.front(), {{"mds-dimensions", "3"}});
        QCOMPARE(relativeError(valuesFor(chained, Method::Otdd), previous.find(Method::Otdd)->values), 0.0);
    }

    void testOtherChangesReuseNothing()
    {
        const Result previous = makeTamperedCopy(*analyse(m_datasets));
        for (const Settings& changes : std::vector<Settings>{
                 {{"cost", "halved"}}, {{"label-distance", "means"}}, {{"samples", "20"}}, {{"targets", "task1"}}}) {
            const ResultPtr fresh = runAnalysis(m_datasets, {withSettings({}, changes)});
            QCOMPARE(valuesFor(rerun(previous, changes), Method::Otdd)(0, 1), valuesFor(fresh, Method::Otdd)(0, 1));
        }
        std::vector<NamedDataset> others = m_datasets;
        others[3] = blobDataset("task3", {30, 6, 3, 99});
        QCOMPARE(relativeError(valuesFor(runAnalysis(others, {}, {}, previous), Method::Otdd),
                               valuesFor(analyse(others), Method::Otdd)),
                 0.0);
    }

    void testPendingMatrixIsComputed()
    {
        ResultPtr partial;
        const ResultPtr finished = analyse(
            m_datasets, {}, {.publish = [&](const ResultPtr& published) { partial = partial ? partial : published; }});
        QCOMPARE(relativeError(valuesFor(rerun(*partial, {{"mds-dimensions", "2"}}), Method::Otdd),
                               valuesFor(finished, Method::Otdd)),
                 0.0);
    }

    void testLearnedMatricesAreReusedWithTheirCurves()
    {
        if (!Learner::isInstalled())
            QSKIP("This build has no libtorch.");
        Result previous = *analyse(m_datasets, {{"method", "both,leep"}, {"epochs", "1"}});
        previous.at(Method::Leep).values(0, 1) = 7;
        const ResultPtr result = rerun(previous, {{"mds-dimensions", "2"}});
        QCOMPARE(valuesFor(result, Method::Leep)(0, 1), 7.0);
        QCOMPARE(result->curves.size(), 4U);
        QCOMPARE(formatDiagnostics(result->diagnostics), formatDiagnostics(previous.diagnostics));
    }

    void testTimeEstimatesScaleWithTheWork()
    {
        QCOMPARE(estimateTrainingSeconds(m_datasets, {}), 0.0);
        if (!Learner::isInstalled())
            QSKIP("This build has no libtorch.");
        // The cache holds the timed steps, so that each pair of estimates uses the same timings.
        const Scratch directory;
        const StageCache cache(directory.path(), 64 << 20);
        const auto estimateForward = [&](const char* epochs) {
            return estimateTrainingSeconds(
                m_datasets, {withSettings({}, {{"method", "both,forward"}, {"epochs", epochs}})}, {&cache});
        };
        QCOMPARE_GT(estimateForward("1"), 0.0);
        QCOMPARE_GT(estimateForward("50"), estimateForward("1"));
        const ResultPtr result = analyse(m_datasets);
        const auto estimateSequence = [&](const char* randomCount) {
            return estimateSequenceSeconds(*result, parseSequenceOptions({{"random", randomCount}}), {&cache});
        };
        QCOMPARE_GT(estimateSequence("0"), 0.0);
        QCOMPARE_LT(relativeError(estimateSequence("3"), 4 * estimateSequence("0")), 1e-12);
    }
};

TASKSCAPE_SUITE(TestReuse)

} // namespace taskscape::test

#include "tst_reuse.moc"
