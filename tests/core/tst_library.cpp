#include "core/persistence/library_directory.h"
#include "core/persistence/library_files.h"
#include "core/store/file_lock.h"
#include "core/store/hdf5.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#include <future>
#include <latch>

namespace taskscape::test {

class TestLibrary : public QObject {
    Q_OBJECT

    const std::vector<NamedDataset> m_datasets = blobDatasets(9, 90, 12);
    const std::vector<NamedDataset> m_first{m_datasets[0], m_datasets[2], m_datasets[4], m_datasets[6], m_datasets[8]};
    const std::vector<NamedDataset> m_later{m_datasets[1], m_datasets[3], m_datasets[5], m_datasets[7]};

    static Matrix computeWteMatrix(const Library& library)
    {
        return valuesFor(compareLibrary(library, {Method::Wte}, std::nullopt), Method::Wte);
    }

    static void zeroFirstValue(const std::filesystem::path& path, const std::string& key)
    {
        std::string bytes = readContents(path);
        std::fill_n(bytes.data() + Hdf5File::open(path)->rawOffset(key).value(), sizeof(double), '\0');
        saveFile(path, bytes);
    }

private slots:
    void testAddChangesNoOtherTaskOrFile()
    {
        const Scratch scratch;
        const LibraryDirectory directory(scratch / "library");
        const Matrix before = computeWteMatrix(directory.create(m_first, {}));
        const auto written = last_write_time(scratch / "library/library.h5");
        directory.add(m_later);
        const Indices even{0, 2, 4, 6, 8};
        QCOMPARE(relativeError(computeWteMatrix(directory.read())(even, even), before), 0.0);
        QVERIFY(last_write_time(scratch / "library/library.h5") == written);
    }

    void testAddedTasksCorrelateWithOtdd()
    {
        Library library = createLibrary(m_first, {});
        placeInLibrary(library, m_later);
        const auto agreementIn = [](const Library& each) {
            const ResultPtr result = compareLibrary(each, {Method::Wte, Method::Otdd}, std::nullopt);
            return compareMatrices(*result->find(Method::Otdd), *result->find(Method::Wte));
        };
        // Landmark MDS alone would drop most of a new class, and bring tasks closer than they are.
        const Comparison placed = agreementIn(library);
        QCOMPARE_GT(placed.y.cwiseQuotient(placed.x).minCoeff(), 0.99);
        QCOMPARE_GT(agreementIn(refitted(library)).fit.value().pearson, 0.99);
    }

    void testCopyOfMemberRanksItFirstAtZero()
    {
        Library library = createLibrary(m_first, {});
        const Index queryTask = embedQueryTask(library, m_first[3]);
        const ResultPtr result = compareLibrary(library, {Method::Estimate}, queryTask);
        QCOMPARE(ranking(result->leading(), queryTask).front(), 3);
        QCOMPARE(valuesFor(result, Method::Wte)(queryTask, 3), 0.0);
        QCOMPARE(valuesFor(result, Method::Estimate)(queryTask, 3), 0.0);
    }

    void testCompareResolvesItsTarget()
    {
        const Scratch scratch;
        const LibraryDirectory directory(scratch.path());
        directory.create(m_first, {});
        Index loadCount = 0;
        const auto load = [&](const Schema&) {
            ++loadCount;
            return m_later[0];
        };
        QVERIFY(!directory.compare({Method::Wte}, std::nullopt)->getTarget());
        QCOMPARE(directory.compare({Method::Wte}, LibraryTarget{"task4", load})->getTarget().value(), 2);
        QCOMPARE(loadCount, 0);
        QCOMPARE(directory.compare({Method::Wte}, LibraryTarget{"absent", load})->getTarget().value(), 5);
        QCOMPARE(loadCount, 1);
        QCOMPARE(directory.read().size(), 5);
    }

    void testRefitIsDueOnlyForDissimilarTasks()
    {
        const Scratch scratch;
        const LibraryDirectory directory(scratch.path());
        directory.create(m_first, {});
        directory.add({blobDataset("alike", {120, 12, 3, 4, 22})});
        QVERIFY(!refitAdvice(directory.read()));
        directory.add(
            {makeDataset("unlike", {Matrix(blobBytes({90, 12, 3, 77}).cast<double>() / 50)}, blobLabels({90}))});
        VERIFY_CONTAINS(refitAdvice(directory.read()).value().c_str(), "1 of the library's");
        QVERIFY(!refitAdvice(directory.read(), 1));
        directory.refit();
        QVERIFY(!refitAdvice(directory.read()));
    }

    void testInterruptedRefitLosesNothing()
    {
        const Scratch scratch;
        const LibraryDirectory directory(scratch / "library");
        directory.create(m_first, {});
        directory.add(m_later);
        copy(scratch / "library/tasks", scratch / "old");
        const Matrix refitted = computeWteMatrix(directory.refit());
        copy(scratch / "old", scratch / "library/tasks",
             std::filesystem::copy_options::overwrite_existing | std::filesystem::copy_options::recursive);
        QCOMPARE(relativeError(computeWteMatrix(directory.read()), refitted), 0.0);
    }

    void testNamesAreArbitraryTextAndUnique()
    {
        const Scratch scratch;
        const LibraryDirectory directory(scratch.path());
        directory.create(m_first, {});
        directory.add({{"../ü/x", m_later[0].dataset}, m_first[0]});
        QCOMPARE(directory.read().size(), 6);
        VERIFY_REFUSED(directory.add({{"task0", m_later[0].dataset}}), "already has another task");
        VERIFY_REFUSED(directory.add({blobDataset("wide", {20, 13})}), "13 features");
        VERIFY_REFUSED(directory.create(m_later, {}), "already exists");
        VERIFY_REFUSED(directory.remove({"task0", "absent"}), "no task named");
        directory.remove({"../ü/x"});
        QCOMPARE(directory.read().size(), 5);
    }

    void testDamageErrorNamesTheFile()
    {
        const Scratch scratch;
        VERIFY_REFUSED(LibraryDirectory(scratch.path()).read(), "is not a library");
        LibraryDirectory(scratch.path()).create(m_first, {});
        zeroFirstValue(scratch / "library.h5", "reference/scale");
        VERIFY_REFUSED(LibraryDirectory(scratch.path()).read(), "library.h5 is damaged: \"reference/scale\"");
    }

    void testDamagedTaskIsNamedAndDoesNotBlockTheOthers()
    {
        const Scratch scratch;
        const LibraryDirectory directory(scratch.path());
        const Matrix intact = computeWteMatrix(directory.create(m_first, {}));
        const auto getPath = [&](const char* name) {
            return LibraryTaskFiles::fromName(scratch.path(), name).getDataPath();
        };
        zeroFirstValue(getPath("task2"), "label_vectors");
        resize_file(getPath("task6"), 0);

        const Library library = directory.read();
        const Indices others{0, 2, 4};
        QCOMPARE(relativeError(computeWteMatrix(library), intact(others, others)), 0.0);
        QCOMPARE(std::ssize(library.diagnostics), 2);
        QVERIFY(findDiagnostic(library.diagnostics, "library-task-damaged"));
        VERIFY_CONTAINS(joined(formatDiagnostics(library.diagnostics)), "\"task2\"");
        VERIFY_CONTAINS(joined(formatDiagnostics(library.diagnostics)), "\"task6\"");

        QVERIFY(findDiagnostic(directory.add({m_first[1]}).diagnostics, "library-task-replaced"));
        directory.remove({"task6"});
        const Indices repaired{0, 1, 2, 4};
        QCOMPARE(relativeError(computeWteMatrix(directory.read()), intact(repaired, repaired)), 0.0);
        QVERIFY(directory.read().diagnostics.empty());
    }

    void testTaskWhoseNameIsLostIsRemovedByItsFileName()
    {
        const Scratch scratch;
        const LibraryDirectory directory(scratch.path());
        directory.create(m_first, {});
        remove_all(scratch / "names");
        const std::filesystem::path path = LibraryTaskFiles::fromName(scratch.path(), "task4").getDataPath();
        zeroFirstValue(path, "label_vectors");
        VERIFY_CONTAINS(joined(formatDiagnostics(directory.read().diagnostics)), "\"task4\"");
        resize_file(path, 100);
        VERIFY_CONTAINS(joined(formatDiagnostics(directory.refit().diagnostics)),
                        QString("\"%1\"").arg(path.filename().c_str()));
        directory.remove({path.filename().string()});
        QVERIFY(directory.read().diagnostics.empty());
    }

    void testConcurrentAddsCannotBothClaimAName()
    {
        const Scratch scratch;
        const LibraryDirectory directory(scratch.path());
        directory.create(m_first, {});
        // The lock holds both calls back until each has found the name free.
        std::optional<DirectoryLock> lock(std::in_place, scratch.path(), Progress());
        std::latch bothWaiting(2);
        const auto add = [&](Index index) {
            std::once_flag reported;
            const auto reportWaiting = [&] { std::call_once(reported, [&] { bothWaiting.count_down(); }); };
            ExecutionContext context;
            context.progress = Progress({}, [&](double, const std::string& stage) {
                if (stage.starts_with("Waiting"))
                    reportWaiting();
            });
            const QString error =
                getErrorMessage([&] { directory.add({{"contested", m_later[index].dataset}}, context); });
            reportWaiting();
            return error;
        };
        auto first = std::async(std::launch::async, add, 0);
        auto second = std::async(std::launch::async, add, 1);
        bothWaiting.wait();
        lock.reset();
        const QStringList errors{first.get(), second.get()};
        QCOMPARE(errors.count("no error"), 1);
        const Index winner = errors.indexOf("no error");
        VERIFY_CONTAINS(errors[1 - winner], "already has another task named \"contested\"");
        // Only the saved content can be added under that name again.
        QCOMPARE(directory.add({{"contested", m_later[winner].dataset}}).size(), 1);
    }
};

TASKSCAPE_SUITE(TestLibrary)

} // namespace taskscape::test

#include "tst_library.moc"
