#include "core/persistence/catalogue.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/project_file.h"
#include "core/persistence/result_file.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

namespace fs = std::filesystem;

class TestProjects : public QObject {
    Q_OBJECT

    std::unique_ptr<Scratch> m_directory;

    /// Two sources in "study/data", with a little of everything that a task can be.
    [[nodiscard]] fs::path savedStudy() const
    {
        fs::create_directories(*m_directory / "study/data");
        const Source blobs{saveBlobs(*m_directory / "study/data/blobs.h5", {120, 4, 6})};
        const Source table{
            saveFile(*m_directory / "study/data/t\xE9.csv",
                     "a,b,c,d,site,k\n1,2,3,4.5,n,caf\xE9\n5,6,7,8,n,\"<b>\"\"=x\"\n1,1,1,1,s,caf\xE9\n"),
            {.labelColumn = "k", .exclude = "site"}};
        const std::vector<TaskSpec> specs{
            {"part", blobs, {}, {}, Division{Division::Kind::Classes, 2, 0, 5}},
            {"north",
             table,
             {{TaskStep::Kind::Where, "site", {"n"}}, {TaskStep::Kind::Rename, {}, {}, {{"caf\xE9", "名前"}}}}},
            {"both", {}, {{.kind = TaskStep::Kind::First, .rows = 100}}, {}, {}, {{"x", table}, {"y", blobs}}, true}};
        Project project{"A study", {},
                        "north",   withSettings({}, {{"samples", "50"}, {"seed", "3"}, {"scale", "range"}}),
                        {},        {{"a.svg", {{"labels", {{"show", "error"}}}}}}};
        for (const LoadedTask& task : loadTasks(specs))
            project.tasks.push_back(task.spec);
        const fs::path path = *m_directory / "study/study.taskscape";
        return saveFile(path, projectText(project, path));
    }

    static Matrix getNumbers(const Project& project)
    {
        std::vector<NamedDataset> datasets;
        for (const LoadedTask& task : loadTasks(project.tasks))
            datasets.push_back(task.named());
        return valuesFor(runAnalysis(datasets, {project.options}), Method::Otdd);
    }

    [[nodiscard]] Project parsed(const std::string& rest) const
    {
        return readProjectFile(saveFile(
            *m_directory / "p.taskscape",
            R"({"format": "taskscape project", "version": 1, "sources": {"s": {"path": "s.h5"}}, )" + rest + "}"));
    }

private slots:
    void init() { m_directory = std::make_unique<Scratch>(); }

    void aProjectSurvivesItsFileAndAMove()
    {
        const fs::path path = savedStudy();
        QCOMPARE(projectText(readProjectFile(path), path), readContents(path));
        VERIFY_CONTAINS(readContents(path).c_str(), R"("path": "data/blobs.h5")");
        const Matrix numbers = getNumbers(readProjectFile(path));
        fs::rename(*m_directory / "study", *m_directory / "moved");
        const Project moved = readProjectFile(*m_directory / "moved/study.taskscape");
        QCOMPARE(getNumbers(moved), numbers);
        QCOMPARE(numbers.rows(), 4);
        QCOMPARE(moved.figures.at(0).views.at(0).choices.at("show"), "error");
    }

    void aMovedSourceIsNoticedAndRelinked()
    {
        Project project = readProjectFile(savedStudy());
        const Matrix numbers = getNumbers(project);
        fs::rename(*m_directory / "study/data", *m_directory / "elsewhere");
        VERIFY_REFUSED(getNumbers(project), "blobs.h5 is no longer there");
        QVERIFY(!relink(project, "other.h5", *m_directory / "elsewhere"));
        QVERIFY(relink(project, *m_directory / "study/data", *m_directory / "elsewhere"));
        QCOMPARE(getNumbers(project), numbers);
    }

    void aChangedSourceIsNoticed()
    {
        const Project project = readProjectFile(savedStudy());
        // Only an attribute differs, which is enough to change a task.
        const fs::path table = *m_directory / "study/data/t\xE9.csv";
        std::string text = readContents(table);
        saveFile(table, text.replace(text.find("8,n"), 3, "8,s"));
        VERIFY_REFUSED(getNumbers(project), "has changed since the project was saved");
    }

    void mistakesInTheFileAreNamed()
    {
        QCOMPARE(parsed(R"("tasks": [], "options": {"preset": "paper", "seed": 4})").options.seed(), 4U);
        VERIFY_REFUSED(parsed(R"("tasks": [{"name": "a", "source": "s", "transposed": true}])"),
                       "\"transposed\" is not one of");
        VERIFY_REFUSED(parsed(R"("tasks": [{"name": "a", "source": "t"}])"), "not among the sources");
        VERIFY_REFUSED(parsed(R"("tasks": [], "options": {"samples": "many"})"), "The option samples");
        VERIFY_REFUSED(parsed(R"("tasks": [], "figures": [{"file": "../a.pdf", "views": [{"view": "maps"}]}])"),
                       "no directory");
        VERIFY_REFUSED(parsed("\"tasks\": [\n,]"), "line 2");
        VERIFY_REFUSED(parsed("\"tasks\": " + std::string(100000, '[')), "nested more than");
        VERIFY_REFUSED(readProjectFile(saveFile(*m_directory / "new.taskscape",
                                                R"({"format": "taskscape project", "version": 3})")),
                       "Update Taskscape");
        VERIFY_REFUSED(checkProjectDestination(saveFile(*m_directory / "data.csv", "1,2\n")), "would destroy it");
    }

    void theShippedProjectsNameTheCatalogue()
    {
        qputenv("TASKSCAPE_DATA_DIR", m_directory->path().c_str());
        const fs::path directory = fs::path(TASKSCAPE_TESTS_DIR) / "../projects";
        QCOMPARE(readProjectFile(directory / "nist.taskscape").tasks.size(), 5U);
        VERIFY_REFUSED(loadTasks(readProjectFile(directory / "nist.taskscape").tasks), "mnist has not been downloaded");
        for (const auto& [name, classes] : {std::pair{"cifar100", 100}, {"tiny-imagenet", 200}}) {
            Project project = readProjectFile(directory / fmt::format("split-{}.taskscape", name));
            QVERIFY(relink(project, name, saveBlobs(*m_directory / "stand-in.h5", {400, 4, classes})));
            const std::vector<LoadedTask> tasks = loadTasks(project.tasks);
            QCOMPARE(tasks.size(), 10U);
            QCOMPARE(std::ssize(tasks.back().dataset->labels.names), classes / 10);
        }
    }

    void whatFormatVersion1SavedOpensWhole()
    {
        const fs::path directory = fs::path(TASKSCAPE_TESTS_DIR) / "released/1";
        const ResultPtr result = readResultFile(directory / "result.h5");
        QCOMPARE(valuesFor(result, Method::Otdd)(0, 2), 0.16949320960524933);
        QCOMPARE(result->labels->squared(0, 1), 0.07963022457569681);
        QCOMPARE(result->tasks.at(2).rows(), 24);
        fs::copy(directory / "library", *m_directory / "library", fs::copy_options::recursive);
        const LibraryDirectory library(*m_directory / "library");
        library.add({blobDataset("later", {30, 3})});
        QCOMPARE(valuesFor(compareLibrary(library.read(), {Method::Wte}, std::nullopt, {}), Method::Wte)(1, 3),
                 0.17807846481243847);
    }

    void whatFormatVersion2SavedOpensWhole()
    {
        const fs::path directory = fs::path(TASKSCAPE_TESTS_DIR) / "released/2";
        const ResultPtr result = readResultFile(directory / "result.h5");
        QCOMPARE(valuesFor(result, Method::Otdd)(0, 2), 11.676396025658558);
        const Project project = readProjectFile(directory / "project.taskscape");
        QVERIFY(getSettings(project.options) == getSettings(result->options));
        std::vector<NamedDataset> tasks;
        std::ranges::transform(loadTasks(project.tasks), std::back_inserter(tasks), &LoadedTask::named);
        QCOMPARE(valuesFor(runAnalysis(tasks, {project.options}), Method::Otdd)(0, 2), 11.676396025658558);
        fs::copy(directory / "library", *m_directory / "library2", fs::copy_options::recursive);
        const LibraryDirectory library(*m_directory / "library2");
        library.add({{"later", tasks.front().dataset}});
        QCOMPARE(valuesFor(compareLibrary(library.read(), {Method::Wte}, std::nullopt, {}), Method::Wte)(1, 3),
                 2.8472797399070657);
    }
};

TASKSCAPE_SUITE(TestProjects)

} // namespace taskscape::test

#include "tst_projects.moc"
