#include "core/persistence/result_file.h"
#include "core/report/result_json.h"
#include "core/store/atomic_file.h"
#include "core/store/hdf5.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestResultFile : public QObject {
    Q_OBJECT

    Scratch m_directory;

    [[nodiscard]] ResultPtr reopened(const Result& result, bool withWteVectors = false) const
    {
        saveAtomically(m_directory / "result.h5", resultFileBytes(result, withWteVectors));
        return readResultFile(m_directory / "result.h5");
    }

private slots:
    void everythingSurvives()
    {
        auto datasets = blobDatasets(5);
        datasets[1].name = "=a/b \"ü\"";
        const Options options = withSettings({}, {{"method", "otdd,estimate,sinkhorn,proxy-a"},
                                                  {"seed", "18446744073709551615"},
                                                  {"samples", "50"},
                                                  {"calibration-pairs", "2"}});
        for (const auto target : {std::optional<Index>(), std::optional<Index>(2)}) {
            const ResultPtr result = runAnalysis(datasets, {options, target});
            const ResultPtr again = reopened(*result, true);
            QCOMPARE(resultJson(*again), resultJson(*result));
            QCOMPARE(again->tasks[3].sourceRows, result->tasks[3].sourceRows);
            QCOMPARE(relativeError(again->labels->vectors, result->labels->vectors), 0.0);
            QCOMPARE(relativeError(reopened(*again, true)->getWteVector(4), result->getWteVector(4)), 0.0);
            QVERIFY(!reopened(*result)->hasWteVectors());
        }
    }

    void testDamageNeverChangesAResultSilently()
    {
        const ResultPtr result = analyse(blobDatasets(2, 12), {{"method", "otdd,wte"}});
        const std::string intact = resultFileBytes(*result, true);
        const auto describe = [](const Result& each) {
            return std::tuple(resultJson(each),
                              computeHash(each.tasks[1].sourceRows, each.labels->vectors, each.getWteVector(1)));
        };
        const auto expected = describe(*result);
        constexpr std::size_t runLength = 61;
        Index errorCount = 0;
        for (std::size_t offset = 0; offset < intact.size(); offset += runLength) {
            std::string damaged = intact;
            std::fill_n(damaged.data() + offset, std::min(runLength, intact.size() - offset), '\0');
            if (damaged == intact)
                continue;
            const auto path = saveFile(m_directory / "damaged.h5", damaged);
            const QString error = getErrorMessage([&] { QVERIFY(describe(*readResultFile(path)) == expected); });
            errorCount += error.contains("damaged.h5") ? 1 : 0;
        }
        QCOMPARE_GT(errorCount, 100);
    }

    void testDamagedNumberIsNamed()
    {
        const auto path = m_directory / "numbers.h5";
        const std::string intact = resultFileBytes(*analyse(blobDatasets(2), {{"method", "otdd,wte"}}), false);
        for (const char* key : {"otdd/squared", "labels/stress", "taskscape/format_version", "settings/seed"}) {
            std::string damaged = intact;
            damaged[Hdf5File::open(saveFile(path, intact))->rawOffset(key).value()] ^= 1;
            VERIFY_REFUSED(readResultFile(saveFile(path, damaged)),
                           QString("\"%1\" does not match its checksum").arg(key));
        }
    }

    void aResultOfOneClassSurvives()
    {
        const ResultPtr result = analyse({makeDataset("a", {column({1})}, {0})});
        QCOMPARE(resultJson(*reopened(*result, true)), resultJson(*result));
    }

    void otherFilesAndLaterVersionsAreRefused()
    {
        VERIFY_REFUSED(readResultFile(saveBlobs(m_directory / "data.h5", {})), "is not a Taskscape result");
        Hdf5File file = Hdf5File::inMemory();
        file.write("taskscape/format", std::string("result"));
        file.write("taskscape/format_version", Index{99});
        saveAtomically(m_directory / "later.h5", file.image());
        VERIFY_REFUSED(readResultFile(m_directory / "later.h5"), "format version 99");
    }

    void aResultReplacesAResultButNeverADataset()
    {
        std::ignore = reopened(*analyse(blobDatasets(2)));
        checkResultDestination(m_directory / "result.h5");
        VERIFY_REFUSED(checkResultDestination(saveBlobs(m_directory / "data.h5", {})), "would destroy it");
        VERIFY_REFUSED(checkResultDestination(m_directory / "absent/result.h5"), "Cannot write");
    }

    void anAbandonedSaveLeavesTheOldFileAndNothingElse()
    {
        const Scratch directory;
        saveAtomically(directory / "file", "old");
        AtomicFile(directory / "file").write("new");
        QCOMPARE(readContents(directory / "file"), "old");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(directory.path()), {}), 1);
    }
};

TASKSCAPE_SUITE(TestResultFile)

} // namespace taskscape::test

#include "tst_result_file.moc"
