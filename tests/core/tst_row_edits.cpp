#include "core/base/random.h"
#include "core/persistence/project_file.h"
#include "tests/support/image_sets.h"
#include "tests/support/saved_rows.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestRowEdits : public QObject {
    Q_OBJECT

    using Kind = TaskStep::Kind;
    Scratch m_directory;

    static TaskStep makeRemoval(Indices rows) { return {.kind = Kind::Remove, .fileRows = std::move(rows)}; }
    static TaskStep makeRelabelling(Indices rows, const std::string& name)
    {
        return {.kind = Kind::Relabel, .values = {name}, .fileRows = std::move(rows)};
    }
    [[nodiscard]] LoadedTask loadPets(int rowCount, const ReadOptions& options = {}) const
    {
        return loadTask(saveFile(m_directory / "pets.csv",
                                 makeTable("mass,size,label", rowCount,
                                           [](int row) {
                                               return fmt::format("{},{},{}", makeMeasurement(row),
                                                                  makeMeasurement(row, 1), row % 2 ? "dog" : "cat");
                                           })),
                        options);
    }

private slots:
    void testEditsUseTheRowNumbersOfTheFile()
    {
        const LoadedTask whole = loadPets(6);
        const LoadedTask removed = withSteps(whole, {makeRemoval({0, 3})});
        const LoadedTask relabelled = withSteps(removed, {makeRelabelling({3, 4}, "owl")});
        QCOMPARE(relabelled.dataset->kept, (Indices{1, 2, 4, 5}));
        QCOMPARE(formatRowLabels(*relabelled.dataset), "dog|cat|owl|dog");
        QVERIFY(removed.dataset->hash != whole.dataset->hash && relabelled.dataset->hash != removed.dataset->hash);
        QVERIFY(withSteps(relabelled, {makeRelabelling({4}, "cat")}).dataset->hash == removed.dataset->hash);
    }

    void testInvalidEditsAreRejected()
    {
        const LoadedTask whole = loadPets(6);
        VERIFY_REFUSED(withSteps(whole, {makeRemoval(firstIndices(6))}), "removes every row");
        VERIFY_REFUSED(withSteps(whole, {makeRemoval({6})}), "numbered from 0 to 5");
        VERIFY_REFUSED(withSteps(whole, {makeRelabelling({1}, "")}), "one class name");
        VERIFY_REFUSED(withSteps(loadPets(60, {.labelColumn = "mass"}), {makeRelabelling({1}, "owl")}), "regression");
    }

    void testEditsKeepTheTestSplit()
    {
        const auto makeLabels = [](const std::string& bytes) { return npy("|u1", "4,", bytes); };
        const std::string features = npy("|u1", "4, 2", "abcdefgh");
        const LoadedTask whole =
            loadTask(saveZip(m_directory / "splits.npz", {{"x_train.npy", features},
                                                          {"y_train.npy", makeLabels("\1\2\1\2")},
                                                          {"x_test.npy", features},
                                                          {"y_test.npy", makeLabels("\2\2\1\1")}}));
        const LoadedTask edited = withSteps(whole, {makeRemoval({0}), makeRelabelling({1}, "7")});
        QCOMPARE(formatRowLabels(*edited.dataset), "7|1|2");
        QCOMPARE(formatRowLabels(*edited.dataset->testSplit({})), "2|2|1|1");
    }

    void testFoldedEditsReopenWithTheSameHash()
    {
        const LoadedTask whole = loadPets(500);
        const std::vector<std::string> names{"cat", "dog", "caf\xE9"};
        LoadedTask task = whole;
        std::vector<TaskStep> steps;
        for (Random random(7); steps.size() < 1000;) {
            const Indices row = indicesFrom(random.below(500), 1);
            steps.push_back(random.below(5) == 0 ? makeRemoval(row) : makeRelabelling(row, names[random.below(3)]));
            task = withSteps(task, {steps.back()});
        }
        QCOMPARE(task.spec.steps.size(), 4U);
        const std::filesystem::path path = m_directory / "edited.taskscape";
        Project project = readProjectFile(saveFile(path, projectText({.tasks = {task.spec}}, path)));
        for (const DatasetPtr& other : {loadProject(project).front().dataset, afterSteps(whole.dataset, steps)}) {
            QCOMPARE(other->kept, task.dataset->kept);
            QCOMPARE(formatRowLabels(*other), formatRowLabels(*task.dataset));
            QVERIFY(other->hash == task.dataset->hash);
        }
    }

    void testEditsAreNotFoldedAcrossOtherSteps()
    {
        const LoadedTask task = withSteps(
            loadPets(6), {makeRelabelling({0}, "dog"), {Kind::Keep, {}, {"dog"}}, makeRelabelling({0}, "cat")});
        QCOMPARE(task.spec.steps.size(), 3U);
        QCOMPARE(formatRowLabels(*loadTasks({task.spec}).front().dataset), "cat|dog|dog|dog");
    }
};

TASKSCAPE_SUITE(TestRowEdits)

} // namespace taskscape::test

#include "tst_row_edits.moc"
