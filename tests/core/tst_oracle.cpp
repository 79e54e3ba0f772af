#include "core/distance/wte_distances.h"
#include "core/transport/exact.h"
#include "tests/support/json.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// Against values from NumPy, SciPy and POT, which tests/oracle/stored_values.py makes.
class TestOracle : public QObject {
    Q_OBJECT

    const Json m_all = Json::parse(readContents(TASKSCAPE_TESTS_DIR "/oracle/stored_values.json"));
    Json m_stored;
    std::vector<NamedDataset> m_datasets;

    [[nodiscard]] double getError(Method method, const Settings& more = {}) const
    {
        const std::string key(getMethodInfo(method).key);
        Settings settings = more;
        settings.emplace_back("method", key);
        return relativeError(valuesFor(analyse(m_datasets, settings), method)(0, 1), m_stored.at(key).get<double>());
    }

private slots:
    void initTestCase_data()
    {
        QTest::addColumn<QString>("group");
        QTest::addColumn<bool>("asBytes");
        for (const auto& group : m_all.items()) {
            for (const bool asBytes : {true, false})
                QTest::addRow("%s, %s", group.key().c_str(), asBytes ? "bytes" : "doubles")
                    << QString::fromStdString(group.key()) << asBytes;
        }
    }

    void init()
    {
        QFETCH_GLOBAL(QString, group);
        QFETCH_GLOBAL(bool, asBytes);
        m_stored = m_all.at(group.toStdString());
        m_datasets.clear();
        for (const Json& spec : m_stored.at("blobs")) {
            const Blobs blobs{spec[0], spec[1], spec[2], spec[3], spec[4]};
            const Features bytes{blobBytes(blobs), m_stored.at("feature_scale").get<double>() / 255};
            m_datasets.push_back(
                makeDataset(spec.dump(), asBytes ? bytes : Features{bytes.values()}, blobLabels(blobs)));
        }
    }

    void labelTableAndOtdd()
    {
        const ResultPtr result = analyse(m_datasets);
        QCOMPARE_LT(worstEntryError(result->labels->squared, matrixFrom(m_stored.at("labels"))), 5e-5);
        QCOMPARE_LT(worstEntryError(valuesFor(result, Method::Otdd), matrixFrom(m_stored.at("otdd"))), 5e-5);
    }

    void solverAlone()
    {
        const Tasks tasks = buildTasks(m_datasets, {}).tasks;
        const Matrix block = matrixFrom(m_stored.at("labels"))
                                 .block(0, tasks[0]->classCount(), tasks[0]->classCount(), tasks[1]->classCount());
        QCOMPARE_LT(relativeError(solveExact(otddProblem(*tasks[0], *tasks[1], block)).cost,
                                  matrixFrom(m_stored.at("otdd"))(0, 1)),
                    1e-9);
        QCOMPARE_LT(getError(Method::Wasserstein), 1e-9);
    }

    void wteAgainstTheSameReference()
    {
        // Tied plans differ in which rows they average, so only data without ties has one answer.
        if (m_datasets[0].dataset->features->width() < 10)
            QSKIP("Its optimal plans are not unique.");
        const ResultPtr result = analyse(m_datasets);
        const std::vector<Index> starts = result->getClassOffsets();
        std::vector<EmbeddedTask> tasks;
        tasks.reserve(result->taskCount());
        for (Index k = 0; k < result->taskCount(); ++k)
            tasks.push_back({result->inputs.tasks[k],
                             result->labels->vectors.middleRows(starts[k], result->tasks[k].classCount())});
        const Reference reference{tasks[0].task->features(), tasks[0].task->labels(), tasks[0].labelVectors};
        for (EmbeddedTask& placed : tasks)
            placed.plan = solveExact(placementProblem(reference, placed, {})).plan;
        QCOMPARE_LT(
            worstEntryError(squaredWteDistances(reference, tasks, {}), matrixFrom(m_stored.at("wte_against_first"))),
            5e-5);
    }

    void sinkhorn()
    {
        QCOMPARE_LT(
            getError(Method::Sinkhorn, {{"epsilon", m_stored.at("epsilon").dump()}, {"epsilon-scale", "absolute"}}),
            5e-4);
    }

    void mmd() { QCOMPARE_LT(getError(Method::Mmd), 5e-4); }
    void gromov() { QCOMPARE_LT(getError(Method::Gromov, {{"label-weight", "0"}}), 1e-3); }
};

TASKSCAPE_SUITE(TestOracle)

} // namespace taskscape::test

#include "tst_oracle.moc"
