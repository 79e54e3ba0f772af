#include "core/base/parallel.h"
#include "core/base/system_cgroups.h"
#include "core/base/system_cpus.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#include <QDeadlineTimer>
#include <QScopeGuard>

#include <sched.h>

#include <atomic>
#include <thread>

namespace taskscape::test {

class TestSystemLimits : public QObject {
    Q_OBJECT

    static constexpr const char* v2Mounts = "24 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n"
                                            "30 24 0:26 / /sys/fs/cgroup rw shared:4 - cgroup2 cgroup2 rw,nsdelegate\n";

    static void writeFiles(const Scratch& root, const Members& files)
    {
        for (const auto& [name, contents] : files)
            saveFile(root / name, contents);
    }

    static CpuAllocation readWithVariable(const char* name, const char* value)
    {
        const QByteArray previousValue = qgetenv(name);
        const auto restore =
            qScopeGuard([&] { previousValue.isNull() ? qunsetenv(name) : qputenv(name, previousValue); });
        qputenv(name, value);
        return readCpuAllocation();
    }

private slots:
    void testInnerLoopDoesNotWaitForTheOtherItemsOfItsOuterLoop()
    {
        const auto waitUntil = [](const auto& isDone) {
            const QDeadlineTimer deadline(std::chrono::seconds(30));
            while (!isDone() && !deadline.hasExpired())
                std::this_thread::yield();
            return isDone();
        };
        const ThreadBudget budget(2);
        std::atomic<int> startedCount = 0;
        std::atomic<int> finishedCount = 0;
        std::atomic<int> timeoutCount = 0;
        // Each item waits until the other has finished its inner loop.
        const auto runItem = [&](Index) {
            ++startedCount;
            timeoutCount += !waitUntil([&] { return startedCount == 2; });
            parallelFor(2, [](Index) {});
            ++finishedCount;
            timeoutCount += !waitUntil([&] { return finishedCount == 2; });
        };
        parallelFor(1, [&](Index) { parallelFor(2, runItem); });
        QCOMPARE(timeoutCount.load(), 0);
    }

    void initTestCase()
    {
        for (const char* name : {"OMP_NUM_THREADS", "OMP_THREAD_LIMIT", "SLURM_CPUS_PER_TASK",
                                 "OMPI_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS"})
            qunsetenv(name);
    }

    void testV2TakesLowestLimitOfAncestors()
    {
        const Scratch root;
        writeFiles(root, {{"proc/self/mountinfo", v2Mounts},
                          {"proc/self/cgroup", "0::/pods/pod:7/task\n"},
                          {"sys/fs/cgroup/cpuset.cpus.effective", "0-63\n"},
                          {"sys/fs/cgroup/pods/cpu.max", "800000 100000\n"},
                          {"sys/fs/cgroup/pods/memory.max", "9000\n"},
                          {"sys/fs/cgroup/pods/memory.stat", "anon 6000\nfile 2500\nshmem 500\nanon_thp 4000\n"},
                          {"sys/fs/cgroup/pods/pod:7/cpu.max", "125000 50000\n"},
                          {"sys/fs/cgroup/pods/pod:7/cpuset.cpus.effective", "0-3,8,10-11\n"},
                          {"sys/fs/cgroup/pods/pod:7/memory.max", "4000\n"},
                          {"sys/fs/cgroup/pods/pod:7/task/cpu.max", "max 100000\n"},
                          {"sys/fs/cgroup/pods/pod:7/task/memory.max", "max\n"},
                          {"sys/fs/cgroup/pods/other/cpu.max", "1000 100000\n"}});
        const ControlGroups groups(root.path());
        QCOMPARE(groups.readCpuQuota(), 2.5);
        QCOMPARE(groups.readCpusetSize(), 7.0);
        QCOMPARE(groups.readAvailableMemoryBytes(), 2500.0);

        saveFile(root / "sys/fs/cgroup/pods/pod:7/task/memory.high", "1000\n");
        QCOMPARE(groups.readAvailableMemoryBytes(), 1000.0);
        saveFile(root / "sys/fs/cgroup/pods/pod:7/task/memory.stat", "anon 1200\n");
        QCOMPARE(groups.readAvailableMemoryBytes(), 0.0);
    }

    void testV2NamespaceRootHasLimits()
    {
        const Scratch root;
        writeFiles(root, {{"proc/self/mountinfo", v2Mounts},
                          {"proc/self/cgroup", "0::/\n"},
                          {"sys/fs/cgroup/cpu.max", "50000 100000\n"}});
        QCOMPARE(ControlGroups(root.path()).readCpuQuota(), 0.5);

        // The process has been moved out of its namespace, so those limits do not apply to it.
        saveFile(root / "proc/self/cgroup", "0::/../other\n");
        QCOMPARE(ControlGroups(root.path()).readCpuQuota(), HUGE_VAL);
    }

    void testV1FollowsMountRootsAndSharedHierarchies()
    {
        const Scratch root;
        writeFiles(
            root,
            {{"proc/self/mountinfo", "31 30 0:27 /docker/1f /groups/cpu\\040time ro - cgroup cgroup rw,cpu,cpuacct\n"
                                     "32 30 0:28 / /groups/cpuset ro master:9 - cgroup cgroup rw,cpuset\n"
                                     "33 30 0:29 / /groups/memory ro - cgroup cgroup rw,blkio,memory\n"
                                     "34 30 0:30 / /groups/unified ro - cgroup2 cgroup2 rw\n"},
             {"proc/self/cgroup", "5:cpuset:/job\n4:cpu,cpuacct:/docker/1f/step\n3:blkio,memory:/job/step\n0::/\n"},
             {"groups/cpu time/cpu.cfs_quota_us", "750000\n"},
             {"groups/cpu time/cpu.cfs_period_us", "250000\n"},
             {"groups/cpu time/step/cpu.cfs_quota_us", "-1\n"},
             {"groups/cpu time/step/cpu.cfs_period_us", "100000\n"},
             {"groups/cpuset/job/cpuset.effective_cpus", "4-9\n"},
             {"groups/memory/job/memory.limit_in_bytes", "8000\n"},
             {"groups/memory/job/memory.stat", "rss 10\nshmem 20\ntotal_cache 4000\ntotal_rss 3000\ntotal_shmem 200\n"},
             {"groups/memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"}});
        const ControlGroups groups(root.path());
        QCOMPARE(groups.readCpuQuota(), 3.0);
        QCOMPARE(groups.readCpusetSize(), 6.0);
        QCOMPARE(groups.readAvailableMemoryBytes(), 4800.0);
    }

    void testMissingOrMalformedFilesSetNoLimit()
    {
        const Scratch root;
        QCOMPARE(ControlGroups(root.path()).readCpuQuota(), HUGE_VAL);
        writeFiles(root, {{"proc/self/mountinfo", std::string(v2Mounts) + "1 - cgroup\n"},
                          {"proc/self/cgroup", "0::/job\ntruncated"},
                          {"sys/fs/cgroup/job/cpu.max", "100000 0\n"},
                          {"sys/fs/cgroup/job/cpuset.cpus.effective", "\n"},
                          {"sys/fs/cgroup/job/memory.max", ""}});
        const ControlGroups groups(root.path());
        QCOMPARE(groups.readCpuQuota(), HUGE_VAL);
        QCOMPARE(groups.readCpusetSize(), HUGE_VAL);
        QCOMPARE(groups.readAvailableMemoryBytes(), HUGE_VAL);
    }

    void testThreadCountIsLowestShare()
    {
        QCOMPARE(computeThreadCount({.affinityCpuCount = 64}), 64);
        QCOMPARE(computeThreadCount({.affinityCpuCount = 64, .nodeCpuCount = 2.5}), 3);
        QCOMPARE(computeThreadCount({.affinityCpuCount = 64, .requestedCpuCount = 6}), 6);
        QCOMPARE(computeThreadCount({.affinityCpuCount = 4, .requestedCpuCount = 6}), 4);
        // Four ranks that are bound to 16 CPUs each, or that share the same 16, or a quota of 10.
        QCOMPARE(computeThreadCount({16, 1, 64, 4}), 16);
        QCOMPARE(computeThreadCount({16, 4, 64, 4}), 4);
        QCOMPARE(computeThreadCount({16, 1, 10, 4}), 2);
        QCOMPARE(computeThreadCount({2, 4, 2, 4}), 1);
    }

    void testEnvironmentVariablesAreParsed()
    {
        QCOMPARE(readWithVariable("OMP_NUM_THREADS", "3").requestedCpuCount, 3.0);
        QCOMPARE(readWithVariable("OMP_NUM_THREADS", " 5 ,2").requestedCpuCount, 5.0);
        QCOMPARE(readWithVariable("OMP_THREAD_LIMIT", "7").requestedCpuCount, 7.0);
        QCOMPARE(readWithVariable("SLURM_CPUS_PER_TASK", "12").requestedCpuCount, 12.0);
        QCOMPARE(readWithVariable("OMPI_COMM_WORLD_LOCAL_SIZE", "4").nodeRankCount, 4);
        QCOMPARE(readWithVariable("MPI_LOCALNRANKS", "6").nodeRankCount, 6);
        for (const char* value : {"", "0", "-2", "all", "2x", "99999999999"})
            QCOMPARE(readWithVariable("OMP_NUM_THREADS", value).requestedCpuCount, HUGE_VAL);
    }

    void testAffinityMaskIsRead()
    {
        cpu_set_t previousSet;
        QCOMPARE(sched_getaffinity(0, sizeof previousSet, &previousSet), 0);
        const auto restore = qScopeGuard([&] { sched_setaffinity(0, sizeof previousSet, &previousSet); });
        const int cpu = sched_getcpu();
        cpu_set_t singleCpu{};
        CPU_SET(cpu, &singleCpu);
        QCOMPARE(sched_setaffinity(0, sizeof singleCpu, &singleCpu), 0);
        QCOMPARE(readAffinityMask(), std::string(cpu, '0') + "1");
        QCOMPARE(computeThreadCount(readCpuAllocation()), 1);
    }

    void testOverlappingMasksAreCounted()
    {
        QCOMPARE(countOverlappingMasks("0011", {"11", "0011", "00011", "000011"}), 2);
        QCOMPARE(countOverlappingMasks("", {"", "", ""}), 3);
    }
};

TASKSCAPE_SUITE(TestSystemLimits)

} // namespace taskscape::test

#include "tst_system_limits.moc"
