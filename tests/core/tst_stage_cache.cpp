#include "core/store/stage_cache.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestStageCache : public QObject {
    Q_OBJECT

    static constexpr std::uintmax_t limitBytes = 1 << 20;

    /// Makes the existing entries older, whatever the resolution of the file system's clock, and stores a new one.
    static void storeNewest(const StageCache& cache, const Scratch& directory, int key, std::size_t bytes)
    {
        for (const auto& entry : std::filesystem::recursive_directory_iterator(directory.path()))
            std::filesystem::last_write_time(entry, entry.last_write_time() - std::chrono::minutes(1));
        cache.storeBytes(computeHash(key), std::string(bytes, 'x'));
        cache.trimAround({computeHash(key)});
    }

    static std::uintmax_t computeTotalBytes(const Scratch& directory)
    {
        std::uintmax_t total = 0;
        for (const auto& entry : std::filesystem::recursive_directory_iterator(directory.path()))
            total += entry.is_regular_file() ? entry.file_size() : 0;
        return total;
    }

private slots:
    void testEntryOver32MegabytesIsKeptUnderDefaultLimit()
    {
        const Scratch directory;
        const StageCache cache(directory.path(), 512 << 20);
        Values values((33 << 20) / sizeof(double));
        std::ranges::generate(values, [next = 0.0]() mutable { return next++; });
        cache.store(computeHash(1), values);
        cache.trimAround({computeHash(1)});
        QVERIFY(cache.find(computeHash(1)) == values);
        cache.forget(computeHash(1));
        QVERIFY(!cache.find(computeHash(1)));
    }

    void testLargeAndSmallEntriesShareOneLimit()
    {
        const Scratch directory;
        const StageCache cache(directory.path(), limitBytes);
        for (int key = 0; key < 60; ++key)
            storeNewest(cache, directory, key, 8000);
        storeNewest(cache, directory, -1, 900'000);
        QCOMPARE_LE(computeTotalBytes(directory), limitBytes);
        QVERIFY(cache.findBytes(computeHash(-1)));
        QVERIFY(cache.findBytes(computeHash(59)));
        QVERIFY(!cache.findBytes(computeHash(0)));

        for (int key = 60; key < 120; ++key) {
            storeNewest(cache, directory, key, 8000);
            QCOMPARE_LE(computeTotalBytes(directory), limitBytes);
        }
        QVERIFY(!cache.findBytes(computeHash(-1)));
    }

    void testEntryOverLimitEvictsNothing()
    {
        const Scratch directory;
        const StageCache cache(directory.path(), limitBytes);
        storeNewest(cache, directory, 1, 500'000);
        storeNewest(cache, directory, 2, limitBytes);
        QVERIFY(cache.findBytes(computeHash(1)));
        QVERIFY(!cache.findBytes(computeHash(2)));
    }

    void testStoreReplacesEntryOfAnotherSize()
    {
        const Scratch directory;
        const StageCache cache(directory.path(), limitBytes);
        for (const std::size_t bytes : {10, 500'000, 20}) {
            storeNewest(cache, directory, 1, bytes);
            QCOMPARE(cache.findBytes(computeHash(1)).value().size(), bytes);
            QCOMPARE(computeTotalBytes(directory), bytes + sizeof(Hash));
        }
    }
};

TASKSCAPE_SUITE(TestStageCache)

} // namespace taskscape::test

#include "tst_stage_cache.moc"
