#include "core/import/build_dataset.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/project_file.h"
#include "core/persistence/result_file.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

#include <fstream>

namespace taskscape::test {

/// What format version 3 saved keeps its numbers. The expected values are those that it printed.
class TestMigrations : public QObject {
    Q_OBJECT

    Scratch m_directory;

    static std::filesystem::path getReleasedPath(const std::string& name)
    {
        return std::filesystem::path(TASKSCAPE_TESTS_DIR) / "released/3" / name;
    }

    /// Runs the project, and replaces its tasks by those that were loaded.
    static Matrix runProject(Project& project)
    {
        std::vector<NamedDataset> datasets;
        const std::vector<LoadedTask> tasks = loadProject(project);
        project.tasks.clear();
        for (const LoadedTask& task : tasks) {
            datasets.push_back(task.named());
            project.tasks.push_back(task.spec);
        }
        return valuesFor(runAnalysis(datasets, {project.options}), Method::Otdd);
    }

private slots:
    void testResultOpensWithItsNotes()
    {
        const ResultPtr result = readResultFile(getReleasedPath("result.h5"));
        QCOMPARE(valuesFor(result, Method::Otdd)(0, 2), 95406.67525978124);
        VERIFY_CONTAINS(joined(formatDiagnostics(result->diagnostics)), "a: Left out 1 of 24 rows for missing values");
        VERIFY_CONTAINS(joined(result->tasks[0].getNotes()), "text left out: city");
    }

    void testProjectKeepsItsNumbers_data()
    {
        QTest::addColumn<QString>("name");
        QTest::addColumn<std::vector<double>>("expected");
        QTest::newRow("time, text, weights and missing values")
            << "project" << std::vector{23752.636029805373, 95406.67525978124};
        QTest::newRow("one-hot") << "one_hot" << std::vector{12.134713156450273, 29.49674752990863};
        QTest::newRow("a label in the middle") << "houses" << std::vector{28.149789040218014};
        QTest::newRow("EMNIST and high bit depths")
            << "images" << std::vector{3.8303191464957123, 179358949.78498524, 4.7846273538612225};
    }
    void testProjectKeepsItsNumbers()
    {
        QFETCH(QString, name);
        QFETCH(std::vector<double>, expected);
        Project project = readProjectFile(getReleasedPath(name.toStdString() + ".taskscape"));
        const Matrix migrated = runProject(project);
        for (Index task = 0; task < std::ssize(expected); ++task)
            QCOMPARE(migrated(0, task + 1), expected[task]);
        // Saved again, it needs no migration.
        const auto path = m_directory / "saved.taskscape";
        Project saved = readProjectFile(saveFile(path, projectText(project, path)));
        QVERIFY(!saved.tasks.front().source.isVersion1);
        QCOMPARE(runProject(saved), migrated);
    }

    void testSampledProjectKeepsItsNumbers()
    {
        Project project = readProjectFile(getReleasedPath("one_hot.taskscape"));
        project.options.sampling.samples = 10;
        QCOMPARE(runProject(project)(0, 1), 13.772593410719022);
        QVERIFY(project.options.nearCopies == NearCopyPolicy::Independent);
    }

    void testProjectStillNoticesChangedSource()
    {
        const auto directory = m_directory / "changed";
        std::filesystem::copy(getReleasedPath(""), directory);
        std::ofstream(directory / "b.csv", std::ios::app) << "1704067999,1,0.5,Oslo,1,x\n";
        Project project = readProjectFile(directory / "project.taskscape");
        VERIFY_REFUSED(loadProject(project), "b.csv has changed");
    }

    void testLibraryPlacesLaterTableAsBefore()
    {
        for (const auto& [name, expected] :
             {std::pair{"library", 209872.65617983553}, {"one_hot_library", 35.3590535477056}}) {
            std::filesystem::copy(getReleasedPath(name), m_directory / name, std::filesystem::copy_options::recursive);
            const LibraryDirectory library(m_directory / name);
            library.add({{"d", importDatasets({loadInput(getReleasedPath("d.csv"))}, library.readSchema()).front()}});
            QCOMPARE(valuesFor(compareLibrary(library.read(), {Method::Wte}, std::nullopt, {}), Method::Wte)(0, 3),
                     expected);
        }
    }

    void testImageLibraryReadsLaterImagesAsBefore()
    {
        std::filesystem::copy(getReleasedPath("image_library"), m_directory / "images",
                              std::filesystem::copy_options::recursive);
        const LibraryDirectory library(m_directory / "images");
        library.refit();
        const LoadedTask copy =
            loadTasks({{"copy", {getReleasedPath("sixteen_bit")}}}, {}, library.readSchema()).front();
        const Library added = library.add({copy.named()});
        const Library all = library.read();
        QVERIFY(added.embedding.tasks.front().task->hash() ==
                all.embedding.tasks[all.find("sixteen_bit").value()].task->hash());
    }

    void testProjectNoticesEditToAnyUsedRow()
    {
        // A file too large to read whole, as a sparse file of zeros. Its hash covers evenly spread rows only.
        constexpr Index rowCount = 140'000;
        constexpr Index rowBytes = 4096;
        const std::string header = npy("|u1", fmt::format("{}, {}", rowCount, rowBytes), {});
        const auto data = saveFile(m_directory / "large.npy", header);
        std::filesystem::resize_file(data, header.size() + rowCount * rowBytes);
        Project project{.tasks = {{"large", {data}}}, .options = withSettings({}, {{"samples", "20"}})};
        const LoadedTask task = loadProject(project).front();
        QVERIFY(task.dataset->deferred);
        project.tasks = {task.spec};
        recordUsedRows(project, {task.named()});
        const auto path = m_directory / "large.taskscape";
        saveFile(path, projectText(project, path));
        const auto reload = [&] {
            Project saved = readProjectFile(path);
            return loadProject(saved);
        };
        QCOMPARE(reload().size(), 1U);

        const Indices used = sampleRows(*task.dataset, project.options.sampling);
        const auto row = std::ranges::find_if(
            used, [](auto index) { return !std::ranges::contains(spreadIndices(rowCount, 1024), index); });
        std::fstream(data, std::ios::in | std::ios::out | std::ios::binary)
            .seekp(std::ssize(header) + *row * rowBytes + 9)
            .put(1);
        VERIFY_REFUSED(reload(), "large.npy has changed");
        Project accepted = readProjectFile(path);
        acceptChanges(accepted);
        QCOMPARE(loadProject(accepted).size(), 1U);
    }
};

TASKSCAPE_SUITE(TestMigrations)

} // namespace taskscape::test

#include "tst_migrations.moc"
