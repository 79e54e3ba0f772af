#include "core/base/random.h"
#include "tests/support/image_sets.h"
#include "tests/support/saved_rows.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// Whatever is saved reads back, with no options, as the features and the labels of the task.
class TestSaveRoundTrip : public QObject {
    Q_OBJECT

    using Kind = TaskStep::Kind;
    using Path = std::filesystem::path;
    static constexpr int seedCount = 40;

    static const std::string& chooseText(Random& random, const std::vector<std::string>& texts)
    {
        return texts[random.below(std::ssize(texts))];
    }

    static std::string chooseClassName(Random& random)
    {
        return chooseText(random, {"NA", "007", "-1", "3", "=1+1", "../up", "a/b", "A/B", " padded ", "'tis", "名前",
                                   "#2", "train", "a,\"b\"\nc", "total"});
    }

    /// Random steps of every kind that the task allows.
    static LoadedTask editRandomly(LoadedTask task, Random& random)
    {
        for (Index count = random.below(4); count > 0; --count) {
            const Dataset& dataset = *task.dataset;
            const Indices rows =
                dataset.fileRows(pick(random.permutation(dataset.rows()), firstIndices(dataset.rows() / 3)));
            const Index choice = random.below(dataset.schema.target.kind == LabelKind::Classes ? 4 : 2);
            // Reading a table unifies class names that differ only in letter case.
            std::string name = chooseClassName(random);
            name = dataset.schema.isTable && name == "A/B" ? "a/b" : name;
            if (rows.size() < 2)
                break;
            task = withSteps(task, {choice == 0   ? TaskStep{.kind = Kind::Remove, .fileRows = rows}
                                    : choice == 1 ? TaskStep{.kind = Kind::Rows, .fileRows = rows}
                                    : choice == 2 ? TaskStep{.kind = Kind::Relabel, .values = {name}, .fileRows = rows}
                                                  : TaskStep{.kind = Kind::Rename,
                                                             .names = {{dataset.labels.names.back(), name + "!"}}}});
        }
        return task;
    }

    /// The column "site" is categorical, and nothing shows that "verdict" is the label.
    static std::string makeRandomTable(Random& random, std::uint64_t layoutSeed)
    {
        const std::vector<std::pair<std::string, std::function<std::string(int)>>> optionalColumns{
            {"counter", [](int row) { return std::to_string(row); }},
            {"user_id", [&](int) { return std::to_string((Index{1} << 60) + random.below(1000)); }},
            {"zip", [&](int) { return chooseText(random, {"00501", "02134", "90210"}); }},
            {"mass", [&](int) { return fmt::format("{} kg", random.below(900)); }},
            {"fee", [&](int) { return fmt::format("\"${},{:03}.50\"", 1 + random.below(9), random.below(1000)); }},
            {"growth", [&](int) { return fmt::format("{}%", random.below(200) - 100); }},
            {"gappy",
             [&](int row) {
                 return row % 7 == 3 ? chooseText(random, {"", "NA", "-"}) : std::to_string(random.below(50));
             }},
            {"flag", [&](int) { return chooseText(random, {"True", "False"}); }},
            {"seen", [&](int) { return fmt::format("2021-03-{:02}", 1 + random.below(28)); }},
            {"formula", [&](int) { return chooseText(random, {"=A1", "@x", "-x", "'=y", "+z", "\"a,\"\"b\"\"\""}); }},
            {"vector", [&](int) { return fmt::format("\"[{}, {}]\"", random.normal(), random.normal()); }},
            {"text", [&](int) { return fmt::format("\"- line {};\nand the next, é\"", random.below(9999)); }}};
        Indices columns = firstIndices(std::ssize(optionalColumns));
        std::erase_if(columns, [layout = Random(layoutSeed)](auto) mutable { return layout.below(2) == 0; });
        const bool isRegression = layoutSeed % 5 == 0;
        std::string header = "height,verdict,site";
        for (const auto column : columns)
            header += "," + optionalColumns[column].first;
        return makeTable(header, 60, [&](int row) {
            std::string line = fmt::format("{},{},{}", random.normal() * 1e-3,
                                           isRegression ? fmt::to_string(random.normal()) : fmt::to_string(row % 3),
                                           chooseText(random, {"north", "south"}));
            for (const auto column : columns)
                line += "," + optionalColumns[column].second(row);
            return line;
        });
    }

    template <typename T>
    static std::string makeRandomNpy(Random& random, const std::string& type, const std::string& shape, Index size,
                                     double factor)
    {
        std::vector<T> values(size);
        std::ranges::generate(values, [&] { return static_cast<T>(random.uniform() * factor); });
        return npy(type, shape, rawBytes(values));
    }

    static Members makeRandomArrays(Random& random, bool isImage, Index typeIndex)
    {
        const std::vector<std::string> shapes{"30, 9, 10", "30, 6, 5, 3", "30, 3, 5, 6"};
        const std::string shape = isImage ? chooseText(random, shapes) : "30, 90";
        constexpr Index size = Index{30} * 90;
        return {{"x.npy", typeIndex == 0   ? makeRandomNpy<std::uint8_t>(random, "|u1", shape, size, 256)
                          : typeIndex == 1 ? makeRandomNpy<std::uint16_t>(random, "<u2", shape, size, 65536)
                          : typeIndex == 2 ? makeRandomNpy<std::int32_t>(random, "<i4", shape, size, 256)
                                           : makeRandomNpy<float>(random, "<f4", shape, size, 1)},
                {"y.npy", makeRandomNpy<std::int16_t>(random, "<i2", "30,", 30, 3)},
                {"site.npy", makeRandomNpy<std::int64_t>(random, "<i8", "30,", 30, 2)},
                {"box.npy", makeRandomNpy<double>(random, "<f8", "30, 4", 120, 1)}};
    }

    /// Saves the task in each format, and each of those files again in the next format.
    static void verifyRoundTrips(const LoadedTask& task, bool savesDirectory)
    {
        const Scratch directory;
        std::vector<std::string> extensions = getSaveExtensions();
        if (savesDirectory)
            extensions.emplace_back();
        for (std::size_t index = 0; index < extensions.size(); ++index) {
            const Path first = directory / ("first" + extensions[index]);
            const Path second = directory / ("second" + extensions[(index + 1) % extensions.size()]);
            QCOMPARE(getErrorMessage([&] { saveTasks({task}, first); }), "no error");
            QString difference = findSavedDifference(task, first);
            QVERIFY2(difference.isEmpty(),
                     qPrintable(QString::fromStdString(first.filename().string()) + ": " + difference));
            const LoadedTask saved = loadTask(first);
            QCOMPARE(getErrorMessage([&] { saveTasks({saved}, second); }), "no error");
            difference = findSavedDifference(saved, second);
            QVERIFY2(difference.isEmpty(),
                     qPrintable(QString::fromStdString(second.filename().string()) + ": " + difference));
        }
    }

    static void addSeeds()
    {
        QTest::addColumn<int>("seed");
        for (int seed = 0; seed < seedCount; ++seed)
            QTest::addRow("%d", seed) << seed;
    }

private slots:
    void testTables_data() { addSeeds(); }
    void testTables()
    {
        QFETCH(int, seed);
        const Scratch directory;
        Random random(seed);
        const auto loadTable = [&](const std::string& name) {
            return loadTask(saveFile(directory / name, makeRandomTable(random, seed)), {.labelColumn = "verdict"});
        };
        LoadedTask task = editRandomly(loadTable("a.csv"), random);
        if (seed % 4 == 1)
            task = mergedTask("both", {task, loadTable("b.csv")}, seed % 8 == 1 && seed % 5 != 0);
        if (seed % 3 == 1)
            task = withSteps(
                task, {seed % 2 == 0 ? TaskStep{Kind::LabelBy, "site"} : TaskStep{Kind::Where, "site", {"north"}}});
        verifyRoundTrips(editRandomly(task, random), false);
    }

    void testArrays_data() { addSeeds(); }
    void testArrays()
    {
        QFETCH(int, seed);
        const Scratch directory;
        Random random(seed);
        const bool isImage = seed % 3 != 0;
        const int typeIndex = seed % 4;
        LoadedTask task = loadTask(saveZip(directory / "a.npz", makeRandomArrays(random, isImage, typeIndex)));
        if (seed % 7 == 1)
            task = withSteps(task, {{Kind::LabelBy, "site"}});
        if (isImage)
            task.spec.orientation = {random.below(2) == 0, random.below(2) == 0, random.below(2) == 0};
        if (seed % 5 == 0)
            task = mergedTask(
                "both", {task, loadTask(saveZip(directory / "b.npz", makeRandomArrays(random, isImage, typeIndex)))},
                false);
        // PNG rounds floats, and a merge resamples images of different shapes.
        verifyRoundTrips(editRandomly(task, random), isImage && typeIndex != 3 && task.parts.empty());
    }

    void testSampleFiles_data()
    {
        QTest::addColumn<QString>("name");
        for (const char* name : {"tables/cells.h5ad",
                                 "tables/columns.mat",
                                 "tables/dataset.pt",
                                 "tables/european.csv",
                                 "tables/fortran.npz",
                                 "tables/frame.parquet",
                                 "tables/gzip.h5",
                                 "tables/indexed.csv",
                                 "tables/libsvm.xz",
                                 "tables/lists.pkl.gz",
                                 "tables/names.npz",
                                 "tables/objects.npz",
                                 "tables/records.npy",
                                 "tables/samples_last.npz",
                                 "tables/savetxt.txt",
                                 "tables/sparse.npz",
                                 "tables/tensors.safetensors",
                                 "tables/unicode.txt",
                                 "tables/v73.mat",
                                 "tables/vectors.parquet",
                                 "tables/zipped.csv.zip",
                                 "image_sets/annotated.tar.gz",
                                 "image_sets/channels_first.pt",
                                 "image_sets/kinds.zip",
                                 "image_sets/samples_last.mat",
                                 "image_sets/shards.parquet"}) {
            if (readsParquet() || !std::string_view(name).ends_with(".parquet"))
                QTest::newRow(name) << name;
        }
    }
    void testSampleFiles()
    {
        QFETCH(QString, name);
        const LoadedTask task = loadTask(sampleFile(name.toStdString()));
        verifyRoundTrips(task, task.dataset->deferred && task.dataset->deferred->redraws);
    }

    void testDistanceToASavedTaskIsZero()
    {
        const Scratch directory;
        Random random(1);
        const LoadedTask whole = loadTask(saveZip(directory / "a.npz", makeRandomArrays(random, true, 0)));
        const LoadedTask task = withSteps(whole, {{.kind = Kind::Relabel, .values = {"new"}, .fileRows = {1, 2, 3}},
                                                  {.kind = Kind::Remove, .fileRows = {0, 9}}});
        for (const std::string name : {"saved.npz", "saved.csv", "saved"}) {
            saveTasks({task}, directory / name);
            const ResultPtr result =
                analyse({task.named(), loadTask(directory / name).named(), {"whole", whole.dataset}});
            const Matrix& squared = valuesFor(result, Method::Otdd);
            QVERIFY2(squared(0, 2) > 0.01 && squared(0, 1) < 1e-9, qPrintable(QString::number(squared(0, 1))));
        }
    }
};

TASKSCAPE_SUITE(TestSaveRoundTrip)

} // namespace taskscape::test

#include "tst_save_round_trip.moc"
