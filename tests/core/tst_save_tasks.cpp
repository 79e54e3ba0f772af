#include "core/store/atomic_file.h"
#include "tests/support/image_sets.h"
#include "tests/support/saved_rows.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

#include <set>

namespace taskscape::test {

class TestSaveTasks : public QObject {
    Q_OBJECT

    using Kind = TaskStep::Kind;
    using Path = std::filesystem::path;
    std::unique_ptr<Scratch> m_directory;

    [[nodiscard]] Path makePath(const std::string& name) const { return *m_directory / name; }

    [[nodiscard]] LoadedTask loadText(const std::string& name, const std::string& text,
                                      const ReadOptions& options = {}) const
    {
        return loadTask(saveFile(makePath(name), text), options);
    }

    [[nodiscard]] LoadedTask loadImages(const std::string& name) const
    {
        return loadTask(saveDirectory(makePath(name), {{"cat/a.png", makeUniformPng(1) + "trailer"},
                                                       {"cat/b.png", makeUniformPng(2)},
                                                       {"dog/A.png", makeUniformPng(3)},
                                                       {"dog/c.png", makeUniformPng(4)}}));
    }

    [[nodiscard]] QString saveAsText(const std::vector<LoadedTask>& tasks, const std::string& name = "out.csv") const
    {
        saveTasks(tasks, makePath(name));
        return QString::fromStdString(readContents(makePath(name)));
    }

    /// Every file and directory below `root`, hidden ones too.
    static QString listTree(const Path& root)
    {
        std::set<std::string> names;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(root))
            names.insert(entry.path().lexically_relative(root).generic_string());
        return joined({names.begin(), names.end()});
    }

    static QString describeArrays(const Path& path)
    {
        std::vector<std::string> texts;
        for (const StoredArray& array : openContents(path).arrays)
            texts.push_back(array.text() + (array.type.isText() ? "" : fmt::format(" {}", array.type.bytes)));
        return joined(texts);
    }

private slots:
    void init() { m_directory = std::make_unique<Scratch>(); }

    void testCellsKeepTheirSpelling()
    {
        const LoadedTask task = loadText("in.csv", "id;zip;price;share;when;label\n"
                                                   "9007199254740993;00501;1.234,50;12%;03/04/2021;True\n"
                                                   "9007199254740995;02134;-0,25;NA;05/04/2021;False\n"
                                                   "9007199254740997;02134;3,5;-7%;06/04/2021;True\n");
        const LoadedTask edited = withSteps(task, {{.kind = Kind::Relabel, .values = {"0"}, .fileRows = {2}}});
        QCOMPARE(saveAsText({edited}), "id,zip,price,share,when,label,source_row\n"
                                       "9007199254740993,00501,1234.50,12%,03/04/2021,True,0\n"
                                       "9007199254740995,02134,-0.25,NA,05/04/2021,False,1\n"
                                       "9007199254740997,02134,3.5,-7%,06/04/2021,False,2\n");
        for (const std::string& extension : getSaveExtensions()) {
            if (extension.ends_with("sv"))
                continue;
            saveTasks({edited}, makePath("typed" + extension));
            QCOMPARE(saveAsText({loadTask(makePath("typed" + extension))}),
                     "id,zip,price,share,when,label,source_row_2,source_row\n"
                     "\"9007199254740993\",\"00501\",1234.5,\"12%\",03/04/2021,True,0,0\n"
                     "\"9007199254740995\",\"02134\",-0.25,,05/04/2021,False,1,1\n"
                     "\"9007199254740997\",\"02134\",3.5,\"-7%\",06/04/2021,False,2,2\n");
        }
    }

    void testFormulasAreGuarded()
    {
        const LoadedTask task = loadText("in.csv", "=x,note,label\n-1.5,=1+1,@a\n2.5,-b,@a\n-3e-07,'=c,z\n");
        QCOMPARE(
            saveAsText({task}),
            "\"'=x\",note,label,source_row\n-1.5,\"'=1+1\",\"'@a\",0\n2.5,\"'-b\",\"'@a\",1\n-3e-07,\"''=c\",z,2\n");
        QCOMPARE(findSavedDifference(task, makePath("out.csv")), "");
    }

    void testSeveralTasksAreMatchedByColumnName()
    {
        const LoadedTask first = loadText("a.csv", "u,v,label\n1.5,2.5,x\n3.5,4.5,y\n");
        const LoadedTask second = loadText("b.csv", "V,target,U\n5.5,x,6.5\n7.5,z,8.5\n");
        QCOMPARE(saveAsText({first, withSteps(second, {{.kind = Kind::Remove, .fileRows = {0}}})}),
                 "u,v,label,source_task,source_row\n1.5,2.5,x,a,0\n3.5,4.5,y,a,1\n8.5,7.5,z,b,1\n");
        QCOMPARE(listRoles(loadTask(makePath("out.csv")).named()),
                 "u:numeric|v:numeric|label:label|source_task:identifier|source_row:identifier");
    }

    void testRegressionTargetKeepsItsNumbers()
    {
        const std::string text = makeTable("size,price", 60, [](int row) {
            return fmt::format("{},{}", makeMeasurement(row), makeMeasurement(row, 1));
        });
        const LoadedTask task = withSteps(loadText("in.csv", text), {{.kind = Kind::Rows, .fileRows = {7}}});
        QCOMPARE(saveAsText({task}).toStdString(),
                 fmt::format("size,price,source_row\n{},{},7\n", makeMeasurement(7), makeMeasurement(7, 1)));
    }

    void testSchemaFileExistsOnlyIfNeeded()
    {
        const std::string text = "u,v,label\n1.5,2.5,x\n3.5,4.5,y\n0.5,9.5,y\n";
        saveTasks({loadText("in.csv", text, {.exclude = "v"})}, makePath("out.csv"));
        QCOMPARE(listTree(makePath("")), "in.csv|out.csv|out.csv.schema.json");
        QCOMPARE(loadTask(makePath("out.csv")).dataset->width(), 1);
        QCOMPARE(loadTask(makePath("out.csv"), {.role = "v=numeric"}).dataset->width(), 2);
        saveTasks({loadText("in.csv", text)}, makePath("out.csv"));
        QCOMPARE(listTree(makePath("")), "in.csv|out.csv");
    }

    void testArraysKeepTheirTypesAndShapes()
    {
        const Path source =
            saveZip(makePath("in.npz"), {{"images.npy", npy("|u1", "3, 2, 2", "abcdefghijkl")},
                                         {"labels.npy", npy("<i2", "3,", rawBytes<std::int16_t>({1, 0, 1}))},
                                         {"class_names.npy", npy("|S3", "2,", "dogcat")},
                                         {"paths.npy", npy("|S1", "3,", "pqr")},
                                         {"box.npy", npy("<f4", "3, 2", rawBytes<float>({1, 2, 3, 4, 5, 6}))}});
        const LoadedTask task =
            withSteps(loadTask(source), {{.kind = Kind::Remove, .fileRows = {0}},
                                         {.kind = Kind::Relabel, .values = {"owl"}, .fileRows = {1}}});
        saveTasks({task}, makePath("out.npz"));
        QCOMPARE(describeArrays(makePath("out.npz")),
                 "x (2 × 2 × 2) 1|y (2) 2|y_names (3)|paths (2)|box (2 × 2) 4|source_row (2) 8");
        QCOMPARE(saveAsText({loadTask(makePath("out.npz"))}),
                 "pixel0,pixel1,pixel2,pixel3,label,paths,box,source_row_2,source_row\n"
                 "101,102,103,104,owl,q,\"[3,4]\",1,0\n105,106,107,108,cat,r,\"[5,6]\",2,1\n");
    }

    void testRoundedIntegersAreNotSaved()
    {
        const LoadedTask task =
            loadText("in.npy", npy("<i8", "2, 2", rawBytes<std::int64_t>({1, 2, 3, (Index{1} << 53) + 1})));
        for (const std::string& extension : getSaveExtensions())
            VERIFY_REFUSED(saveTasks({task}, makePath("out" + extension)), "beyond 2^53");
        QCOMPARE(listTree(makePath("")), "in.npy");
    }

    void testSparseRowsStaySparse()
    {
        const LoadedTask task = loadText(
            "in.svm", makeTable("", 50, [](int row) { return fmt::format("{} {}:0.1 50000:2", row % 2, row + 1); }));
        saveTasks({task}, makePath("out.npz"));
        QVERIFY(file_size(makePath("out.npz")) < 10'000);
        QVERIFY(loadTask(makePath("out.npz")).dataset->features->sparse());
        QCOMPARE(findSavedDifference(task, makePath("out.npz")), "");
    }

    void testImageFilesAreCopiedUnderSafeNames()
    {
        const LoadedTask task =
            withSteps(loadImages("in"), {{.kind = Kind::Relabel, .values = {"../x"}, .fileRows = {0, 2}},
                                         {.kind = Kind::Relabel, .values = {"../X"}, .fileRows = {1}}});
        saveTasks({task}, makePath("out/"));
        QCOMPARE(
            listTree(makePath("out")),
            "_._X|_._X/b.png|_._x_2|_._x_2/A_2.png|_._x_2/a.png|dog|dog/c.png|metadata.csv|metadata.csv.schema.json");
        QCOMPARE(readContents(makePath("out/_._x_2/a.png")), readContents(makePath("in/cat/a.png")));
        QCOMPARE(findSavedDifference(task, makePath("out")), "");
    }

    void testChangedPixelsAreReported()
    {
        const LoadedTask floats = loadText("floats.npy", npy("<f4", "1, 2, 2", rawBytes<float>({0, 0.1F, 0.7F, 1})));
        QCOMPARE(saveTasks({floats}, makePath("rounded")).at(0).code, "saved-pixels-rounded");
        QCOMPARE(saveTasks({floats, loadImages("in")}, makePath("mixed.npz")).at(0).code, "saved-images-converted");
        QVERIFY(saveTasks({floats}, makePath("exact.npz")).empty());
    }

    void testInputsAreNeverReplaced()
    {
        const std::string text = "u,v\n1.5,2.5\n3.5,4.5\n";
        const LoadedTask table =
            loadText("data/in.csv", text, {.labels = saveFile(makePath("truth.csv"), "label\nx\ny\n").string()});
        create_symlink(makePath("data/in.csv"), makePath("soft.csv"));
        create_hard_link(makePath("data/in.csv"), makePath("hard.csv"));
        for (const char* name : {"data/in.csv", "data/../data/in.csv", "soft.csv", "hard.csv", "truth.csv"})
            VERIFY_REFUSED(saveTasks({mergedTask("merge", {table}, false)}, makePath(name)), "it is the input");
        VERIFY_REFUSED(checkSaveDestination({table}, makePath("data")), "contains the input");
        QCOMPARE(readContents(makePath("data/in.csv")), text);

        create_directories(makePath("in"));
        create_directory_symlink(saveDirectory(makePath("birds"), {{"e.png", makeUniformPng(5)}}), makePath("in/bird"));
        create_directory_symlink(makePath("in"), makePath("alias"));
        const LoadedTask images = loadImages("in");
        for (const char* name : {"in/new", "alias/cat/new.npz", "birds/new.csv"})
            VERIFY_REFUSED(saveTasks({images}, makePath(name)), "lies inside the input");
        create_hard_link(makePath("in/cat/a.png"), makePath("image.npz"));
        VERIFY_REFUSED(saveTasks({images}, makePath("image.npz")), "it is the input");
        VERIFY_REFUSED(saveTasks({images}, makePath("data")), "is not empty");
        VERIFY_REFUSED(checkSaveDestination({images}, makePath("absent/out")), "Cannot write");
        VERIFY_REFUSED(checkSaveDestination({table}, makePath("out.xlsx")), "not images");
    }

    void testChangedSourceIsRejected()
    {
        const LoadedTask task = loadText("in.csv", "u,label\n1.5,x\n2.5,y\n");
        saveFile(makePath("in.csv"), "u,label\n2.5,y\n1.5,x\n");
        VERIFY_REFUSED(saveTasks({task}, makePath("out.csv")), "has changed since it was loaded");
    }

    void testCancellationLeavesTheDestinationAsItWas()
    {
        const LoadedTask task = loadImages("in");
        for (const std::string& extension : getSaveExtensions())
            saveFile(makePath("out" + extension), "old");
        create_directory(makePath("out"));
        const QString before = listTree(makePath(""));
        std::vector<std::string> extensions = getSaveExtensions();
        extensions.emplace_back();
        for (const std::string& extension : extensions) {
            std::stop_source stop;
            const Progress progress(stop.get_token(), [&](double fraction, const std::string&) {
                if (fraction > 0)
                    stop.request_stop();
            });
            QVERIFY_THROWS_EXCEPTION(Cancelled, saveTasks({task}, makePath("out" + extension), progress));
            QCOMPARE(listTree(makePath("")), before);
            QVERIFY(extension.empty() || readContents(makePath("out" + extension)) == "old");
        }
    }

    void testStagingDirectoryOfAKilledSaveIsRemoved()
    {
        const Path lock = saveFile(makePath(".taskscape-0-0.part"), "");
        saveFile(makePath(".taskscape-0-0.part.d/out/a.png"), "x");
        last_write_time(lock, last_write_time(lock) - std::chrono::hours(2));
        removeAbandonedFiles(makePath(""));
        QCOMPARE(listTree(makePath("")), "");
    }
};

TASKSCAPE_SUITE(TestSaveTasks)

} // namespace taskscape::test

#include "tst_save_tasks.moc"
