#include "core/base/random.h"
#include "core/base/text.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestData : public QObject {
    Q_OBJECT

    static TaskSet makeTasks(const std::vector<NamedDataset>& datasets, const Settings& settings = {})
    {
        return buildTasks(datasets, withSettings({}, settings));
    }

    static QString collectNotes(const Task& task)
    {
        return QString::fromStdString(fmt::format("{}", fmt::join(task.info().getNotes(), "; ")));
    }

    /// Sorted by class, with each row's number as its feature.
    static NamedDataset numberedRows(const std::vector<Index>& sizes)
    {
        Indices labels;
        for (std::int32_t label = 0; label < std::ssize(sizes); ++label)
            labels.insert(labels.end(), sizes[label], label);
        return makeDataset("numbered",
                           {Matrix(Vector::LinSpaced(std::ssize(labels), 0, static_cast<double>(labels.size() - 1)))},
                           labels);
    }

private slots:
    void classesAreInNaturalOrder()
    {
        const Labels labels = Labels::fromTexts({"10", "Class10", "2", "-1", "class2", "2"});
        QCOMPARE(labels.names, (std::vector<std::string>{"-1", "2", "10", "class2", "Class10"}));
        QCOMPARE(labels.codes, (Indices{2, 4, 1, 0, 3, 1}));
    }

    void stratifiedSamplingKeepsProportionsRareClassesAndRowIds()
    {
        const TaskPtr task = makeTasks({numberedRows({600, 300, 1})}, {{"samples", "91"}}).tasks[0];
        QCOMPARE(task->info().classCounts, (std::vector<Index>{60, 30, 1}));
        for (Index row = 0; row < task->rows(); ++row)
            QCOMPARE(task->features()->values(row, 1)(0, 0), static_cast<double>(task->info().sourceRows[row]));
        QVERIFY(task->hash() !=
                makeTasks({numberedRows({600, 300, 1})}, {{"samples", "91"}, {"seed", "1"}}).tasks[0]->hash());
    }

    void takingTheFirstRowsSaysWhenClassesAreLost()
    {
        const TaskPtr task = makeTasks({numberedRows({5, 5})}, {{"samples", "4"}, {"sampling", "first"}}).tasks[0];
        QCOMPARE(task->info().sourceRows, firstIndices(4));
        VERIFY_CONTAINS(collectNotes(*task), "1 of its 2 classes");
    }

    void matchedSamplingGivesEveryClassTheSameRows()
    {
        const Tasks tasks =
            makeTasks({numberedRows({50, 7}), numberedRows({20, 20, 30})}, {{"sampling", "matched"}}).tasks;
        QCOMPARE(tasks[0]->info().classCounts, std::vector<Index>(2, 7));
        QCOMPARE(tasks[1]->info().classCounts, std::vector<Index>(3, 7));
    }

    void oneImageSetIsTheSameInEveryRangeAndLayout()
    {
        const Blobs blobs{30, 64, 3, 1};
        MatrixOf<std::uint8_t> bytes = blobBytes(blobs);
        bytes.row(0).head(2) << 0, 255;
        const MatrixOf<float> floats = bytes.cast<float>();
        const ImageShape shape{8, 8};
        const Indices labels = blobLabels(blobs);
        const Tasks tasks =
            makeTasks({makeDataset("bytes", {bytes, 1.0 / 255}, labels, shape),
                       makeDataset("unit", {MatrixOf<float>(floats / 255)}, labels, shape),
                       makeDataset("wide", {floats}, labels, shape),
                       makeDataset("signed", {MatrixOf<float>(floats.array() / 127.5F - 1)}, labels, shape),
                       makeDataset("flat", {bytes, 1.0 / 255}, labels)})
                .tasks;
        for (const TaskPtr& task : tasks)
            QVERIFY2(task->hash() == tasks[0]->hash(), task->info().name.c_str());
        QCOMPARE(tasks[0]->features()->values().maxCoeff(), 1.0);
        VERIFY_CONTAINS(collectNotes(*tasks[3]), "[-1, 1] to [0, 1]");
        VERIFY_CONTAINS(collectNotes(*tasks[4]), "read as 8 × 8 grey images");
    }

    void imagesMeetAtTheLargestSizeInColour()
    {
        const Features ramp{Matrix{{0, 1, 0, 1}}};
        const TaskSet set =
            makeTasks({makeDataset("small", ramp, {0}, ImageShape{2, 2}),
                       makeDataset("large", {blobBytes({1, 48, 1}), 1.0 / 255}, {0}, ImageShape{4, 4, 3})});
        QCOMPARE(set.space.value().text(), "4 × 4 colour images, pixels in [0, 1]");
        const Matrix firstLine = set.tasks[0]->features()->values().leftCols(12);
        QCOMPARE_LT(relativeError(firstLine, Matrix{{0, 0, 0, 0.25, 0.25, 0.25, 0.75, 0.75, 0.75, 1, 1, 1}}),
                    1.0 / 255);
        VERIFY_CONTAINS(collectNotes(*set.tasks[0]), "redrawn from 2 × 2 grey");
    }

    void transposingSwapsRowsAndColumns()
    {
        NamedDataset named =
            makeDataset("a", {MatrixOf<std::uint8_t>{{0, 255, 51, 102}}, 1.0 / 255}, {0}, ImageShape{2, 2});
        named.orientation.transposed = true;
        QCOMPARE_LT(relativeError(makeTasks({named}).tasks[0]->features()->values(), Matrix{{0, 0.2, 1, 0.4}}), 1e-15);
    }

    void tablesKeepTheirValuesAndMustAgreeInWidth()
    {
        const Matrix values = Random(1).normalMatrix(5, 4) * 1000;
        QCOMPARE(relativeError(makeTasks({makeDataset("a", {values}, Indices(5, 0))}).tasks[0]->features()->values(),
                               values),
                 0.0);
        const QString message =
            getErrorMessage([] { std::ignore = makeTasks({blobDataset("a", {40, 4}), blobDataset("b", {25, 9})}); });
        VERIFY_CONTAINS(message, "a.npz has 4 features but b.npz has 9");
    }

    void aBadValueIsRefusedWithItsPlace()
    {
        VERIFY_REFUSED(makeTasks({makeDataset("a", {Matrix{{0, 1}, {2, missing}}}, {0, 0})}), "row 1, feature 1");
        VERIFY_REFUSED(makeTasks({makeDataset("a", {MatrixOf<float>{{HUGE_VALF}}}, {0})}), "row 0, feature 0");
    }

    void everyOptionSurvivesAsTextAndRefusesNonsense()
    {
        for (const Preset& preset : presets()) {
            const Settings settings = getSettings(withPreset({}, preset.name));
            QCOMPARE(getSettings(withSettings({}, settings)), settings);
        }
        QCOMPARE(getSettings(withPreset(withPreset({}, "paper"), "default")), getSettings({}));
        for (const OptionSpec<Options>& spec : optionSpecs()) {
            // Any text can name a task or a file, so those are checked by the run that uses them.
            if (spec.type == OptionType::Network || spec.name == "targets")
                continue;
            for (const char* value : {"", "-3", "nan", "1x"})
                VERIFY_REFUSED(withSettings({}, {{spec.name, value}}), spec.name.c_str());
        }
    }
};

TASKSCAPE_SUITE(TestData)

} // namespace taskscape::test

#include "tst_data.moc"
