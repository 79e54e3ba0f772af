#include "core/base/limits.h"
#include "core/store/atomic_file.h"
#include "core/store/compression.h"
#include "core/store/hdf5_handle.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

namespace taskscape::test {

using namespace std::string_literals;

class TestLimits : public QObject {
    Q_OBJECT

    using Path = std::filesystem::path;
    Scratch m_directory;

    /// Lowers a limit of this process while it lives.
    class Cap {
    public:
        Cap(decltype(RLIMIT_AS) resource, double value) : m_resource(resource)
        {
            getrlimit(resource, &m_before);
            const rlimit lowered{static_cast<rlim_t>(value), m_before.rlim_max};
            setrlimit(resource, &lowered);
        }
        ~Cap() { setrlimit(m_resource, &m_before); }
        Cap(const Cap&) = delete;
        Cap& operator=(const Cap&) = delete;

    private:
        decltype(RLIMIT_AS) m_resource;
        rlimit m_before{};
    };

    static Cap memoryLeft(double bytes)
    {
        double pages = 0;
        std::ifstream("/proc/self/statm") >> pages;
        return {RLIMIT_AS, pages * static_cast<double>(sysconf(_SC_PAGESIZE)) + bytes};
    }

    /// Calls `fill` with a new HDF5 file that has labels for `rows` rows.
    Path hdf5(const std::string& name, hsize_t rows, const std::function<void(hid_t)>& fill) const
    {
        const Hdf5Handle file(H5Fcreate((m_directory / name).c_str(), H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
        const Indices labels = blobLabels({static_cast<Index>(rows)});
        H5Dwrite(Hdf5Handle(H5Dcreate2(file, "y", H5T_NATIVE_INT32, Hdf5Handle(H5Screate_simple(1, &rows, nullptr)),
                                       H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT)),
                 H5T_NATIVE_INT32, H5S_ALL, H5S_ALL, H5P_DEFAULT, labels.data());
        fill(file);
        return m_directory / name;
    }

    static hid_t createFeatures(hid_t file, std::array<hsize_t, 2> shape, hid_t creation)
    {
        return H5Dcreate2(file, "x", H5T_NATIVE_FLOAT, Hdf5Handle(H5Screate_simple(2, shape.data(), nullptr)),
                          H5P_DEFAULT, creation, H5P_DEFAULT);
    }

private slots:
    void initTestCase() { std::ignore = analyse(blobDatasets(2)); }

    void aFileLargerThanMemoryGivesItsSampledRows_data()
    {
        QTest::addColumn<QString>("kind");
        for (const char* kind : {"npy", "fortran", "chunked"})
            QTest::newRow(kind) << kind;
    }
    void aFileLargerThanMemoryGivesItsSampledRows()
    {
        // 2 GB, nearly all of it holes. A row's first value is its number.
        QFETCH(QString, kind);
        constexpr Index rows = 2000;
        constexpr Index width = 250000;
        const auto save = [&](float first) {
            std::vector<float> numbers(rows);
            std::ranges::generate(numbers, [&] { return first++; });
            if (kind == "chunked")
                return hdf5("large.h5", rows, [&](hid_t file) {
                    const Hdf5Handle creation(H5Pcreate(H5P_DATASET_CREATE));
                    const std::array<hsize_t, 2> chunk{10, 2500};
                    const std::array<hsize_t, 2> origin{};
                    const std::array<hsize_t, 2> column{rows, 1};
                    H5Pset_chunk(creation, 2, chunk.data());
                    const Hdf5Handle dataset(createFeatures(file, {rows, width}, creation));
                    const Hdf5Handle space(H5Dget_space(dataset));
                    H5Sselect_hyperslab(space, H5S_SELECT_SET, origin.data(), nullptr, column.data(), nullptr);
                    H5Dwrite(dataset, H5T_NATIVE_FLOAT, Hdf5Handle(H5Screate_simple(2, column.data(), nullptr)), space,
                             H5P_DEFAULT, numbers.data());
                });
            const std::string header = npy("<f4", fmt::format("{}, {}", rows, width), "", kind == "fortran");
            saveFile(m_directory / "large_y.npy", npy("<i4", "2000,", rawBytes(blobLabels({rows}))));
            resize_file(saveFile(m_directory / "large.npy", header), header.size() + 4 * rows * width);
            std::fstream file(m_directory / "large.npy", std::ios::in | std::ios::out | std::ios::binary);
            for (Index row = 0; row < rows; ++row)
                file.seekp(std::ssize(header) + 4 * row * (kind == "fortran" ? 1 : width))
                    << rawBytes<float>({numbers[row]});
            return m_directory / "large.npy";
        };
        const Cap cap = memoryLeft(1e9);
        const auto sample = [](const Path& path, const char* samples) {
            return buildTasks({{"large", readDataset(path)}}, withSettings({}, {{"samples", samples}})).tasks.front();
        };
        const TaskPtr task = sample(save(0), "6");
        QCOMPARE(task->info().classCounts, (std::vector<Index>{2, 2, 2}));
        for (Index row = 0; row < 6; ++row)
            QCOMPARE(task->features()->values(row, 1).sum(), task->info().sourceRows[row]);
        const Path changed = save(1);
        QVERIFY(sample(changed, "6")->info().inputHash != task->info().inputHash);
        VERIFY_REFUSED(sample(changed, "all"), "needs 2.0 GB of memory");
    }

    void bombsAndLyingHeadersAreRefusedUnderAMemoryCap()
    {
        const std::string megabyte =
            readContents(saveFile(m_directory / "one.gz", QByteArray("0,").repeated(2'000'000).toStdString()));
        const Path text = m_directory / "bomb.csv.gz";
        std::ofstream(text, std::ios::binary) << QByteArray::fromStdString(megabyte).repeated(1000).toStdString();
        const Path zipped =
            saveZip(m_directory / "bomb.npz",
                    {{"x.npy", npy("|u1", "25000, 10000", rawBytes(std::vector<char>(250'000'000)))}}, true);
        const Path hollow =
            hdf5("hollow.h5", 3, [](hid_t file) { H5Dclose(createFeatures(file, {3, 2'000'000'000}, H5P_DEFAULT)); });
        std::string shared = "\x80\x02]q\0"s;
        for (int level = 0; level < 30; ++level)
            shared += "h\0\x86q\0"s;
        std::string image = png(2, 2, [](int, int) { return 0; });

        const Cap cap = memoryLeft(400e6);
        VERIFY_REFUSED(readDataset(text), "compression bomb");
        VERIFY_REFUSED(readDataset(zipped), "compression bomb");
        VERIFY_REFUSED(readDataset(hollow), "of memory");
        VERIFY_REFUSED(readDataset(saveFile(m_directory / "laughs.pkl", shared + ".")), "without end");
        VERIFY_REFUSED(readDataset(saveFile(m_directory / "cycle.pkl", "\x80\x02]q\0h\0a."s)), "nests its values");
        VERIFY_REFUSED(readDataset(saveFile(m_directory / "long.pkl", "\x80\x04\x8E\xFF\xFF\xFF\xFF\xFF\xFF\xFF\x7F")),
                       "cut short");
        VERIFY_REFUSED(readDataset(saveFile(m_directory / "wide.svm", "1 1:1\n0 1:1\n1 2000000000:1\n")),
                       "an index below 5,000,000");
        const std::string header =
            R"({"x": {"dtype": "F32", "shape": [1000000, 1000000], "data_offsets": [0, 4000000000000]}})";
        VERIFY_REFUSED(
            readDataset(saveFile(m_directory / "a.safetensors", rawBytes<std::uint64_t>({header.size()}) + header)),
            "more than the file holds");
        VERIFY_REFUSED(
            readDataset(saveZip(m_directory / "images.zip", {{"a/1.png", image.replace(16, 8, "\0\1\0\0\0\1\0\0"s)}})),
            "no image can be read");
        Path nested = saveFile(m_directory / "inner.csv", "1,2\n");
        for (int level = 0; level < 5; ++level)
            nested = saveZip(m_directory / "nested.zip", {{"inner", readContents(nested)}});
        VERIFY_REFUSED(readDataset(nested), "within more than 3 archives");
    }

    void testZipMemberWithAnImpossibleSizeIsRejectedBeforeAllocation()
    {
        std::string bytes =
            readContents(saveZip(m_directory / "table.zip", {{"table.csv", std::string(900, '1')}}, true));
        constexpr std::size_t sizeOffset = 24;
        bytes.replace(bytes.find("PK\1\2") + sizeOffset, 4, rawBytes<std::uint32_t>({4'000'000'000}));
        VERIFY_REFUSED(readDataset(saveFile(m_directory / "damaged.zip", bytes)), "table.csv claims");
    }

    void testHighlyCompressedOneHotArrayIsRead()
    {
        constexpr Index rowCount = 1000;
        constexpr Index columnCount = 140'000;
        std::string bytes(rowCount * columnCount, '\0');
        for (Index row = 0; row < rowCount; ++row)
            bytes[row * columnCount + 7 * row] = 1;
        const Path path = saveZip(m_directory / "one_hot.npz",
                                  {{"x.npy", npy("|b1", fmt::format("{}, {}", rowCount, columnCount), bytes)}}, true);
        QCOMPARE_GT(bytes.size() / file_size(path), 800U);
        const DatasetPtr dataset = readDataset(path);
        QCOMPARE(dataset->rows(), rowCount);
        const Matrix lastRow = dataset->fetch({999}).features.values();
        QCOMPARE(lastRow(0, 6993), 1.0);
        QCOMPARE(lastRow.sum(), 1.0);
    }

    void testBombIsRejectedLongBeforeTheMemoryLimit()
    {
        // 20 GB in all, of which the limit alone would allow 1 GB.
        const std::string member = readContents(saveFile(m_directory / "member.gz", std::string(4'000'000, '0')));
        const Stream stream =
            unwrapped(Input::ofBlob("bomb", Blob::of(QByteArray::fromStdString(member).repeated(5000).toStdString())))
                .open();
        const Cap cap = memoryLeft(2e9);
        std::string buffer(1'000'000, '\0');
        double producedBytes = 0;
        const auto drain = [&] {
            while (stream(buffer.data(), buffer.size()) > 0)
                producedBytes += 1e6;
        };
        VERIFY_REFUSED(drain(), "compression bomb");
        QCOMPARE_LT(producedBytes, 200e6);
    }

    void aPickleRunsNothing()
    {
        const Path mark = m_directory / "ran";
        VERIFY_REFUSED(readDataset(saveFile(m_directory / "a.pt", fmt::format("\x80\x02"
                                                                              "cposix\nmkdir\n(V{}\ntR.",
                                                                              mark.string()))),
                       "posix.mkdir, which is never run");
        QVERIFY(!exists(mark));
    }

    void nothingReachesOutsideItsFile()
    {
        const Path secret = saveBlobs(m_directory / "secret.h5", {3});
        VERIFY_REFUSED(readDataset(hdf5("link.h5", 3,
                                        [&](hid_t file) {
                                            H5Lcreate_external(secret.c_str(), "x", file, "x", H5P_DEFAULT,
                                                               H5P_DEFAULT);
                                        })),
                       "x is a link to another file");
        const Path external = hdf5("external.h5", 3, [&](hid_t file) {
            const Hdf5Handle creation(H5Pcreate(H5P_DATASET_CREATE));
            H5Pset_external(creation, secret.c_str(), 0, 24);
            H5Dclose(createFeatures(file, {3, 2}, creation));
        });
        VERIFY_REFUSED(readDataset(external, {"x"}), "in other files, which are not followed");

        std::filesystem::create_directory(m_directory / "inside");
        const std::string image = png(2, 2, [](int, int) { return 1; });
        const DatasetPtr images =
            readDataset(saveZip(m_directory / "inside/a.zip", {{"../cat/1.png", image}, {"/dog/1.png", image}}));
        QCOMPARE(joined(images->labels.names), "cat|dog");
        QVERIFY(!exists(m_directory / "cat"));

        saveFile(m_directory / "loop/a/1.png", image);
        create_directory_symlink(m_directory / "loop", m_directory / "loop/a/again");
        QCOMPARE(readDataset(m_directory / "loop")->rows(), 1);
    }

    void aFullDiskOrAKillLeavesTheOldFile()
    {
        const Path path = saveFile(m_directory / "saves/kept", "old");
        {
            std::signal(SIGXFSZ, SIG_IGN);
            const Cap cap(RLIMIT_FSIZE, 100000);
            VERIFY_CONTAINS(getSystemErrorMessage([&] { saveAtomically(path, std::string(200000, 'n')); }),
                            "Free disk space");
        }
        QCOMPARE(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 1);
        const pid_t child = fork();
        if (child == 0) {
            const AtomicFile file(path);
            file.write("ne");
            std::raise(SIGKILL);
        }
        waitpid(child, nullptr, 0);
        QCOMPARE(readContents(path), "old");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 2);
        saveAtomically(path, "new");
        QCOMPARE(std::distance(std::filesystem::directory_iterator(path.parent_path()), {}), 1);
    }

    void testCleanupKeepsTemporaryFilesThatMayBeInUse()
    {
        const Scratch directory;
        AtomicFile live(directory / "live");
        live.write("first");
        // The locks of another host may not be visible here, so only age tells that its file is abandoned.
        const Path recent = saveFile(directory / ".taskscape-otherhost-00000001.part", "");
        const Path stale = saveFile(directory / ".taskscape-otherhost-00000002.part", "");
        const Path unrelated = saveFile(directory / "download.part", "");
        for (const auto& entry : std::filesystem::directory_iterator(directory.path())) {
            if (entry.path() != recent)
                last_write_time(entry.path(), entry.last_write_time() - std::chrono::hours(2));
        }
        saveAtomically(directory / "other", "");
        QVERIFY(exists(recent));
        QVERIFY(!exists(stale));
        QVERIFY(exists(unrelated));
        live.write("second");
        live.commit();
        QCOMPARE(readContents(directory / "live"), "second");
    }

    void aReadOnlyDirectoryLeavesTheOldFile()
    {
        const Path path = saveFile(m_directory / "locked/kept", "old");
        permissions(path.parent_path(), std::filesystem::perms(0555));
        // Root may write anywhere.
        const uid_t user = geteuid();
        QVERIFY(user != 0 || seteuid(65534) == 0);
        const QString refusal = getErrorMessage([&] { saveAtomically(path, "new"); });
        QVERIFY(seteuid(user) == 0);
        permissions(path.parent_path(), std::filesystem::perms(0755));
        VERIFY_CONTAINS(refusal, "Permission denied");
        QCOMPARE(readContents(path), "old");
    }
};

TASKSCAPE_SUITE(TestLimits)

} // namespace taskscape::test

#include "tst_limits.moc"
