#include "core/base/random.h"
#include "core/persistence/task_steps.h"
#include "core/queries/select/select.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestSelect : public QObject {
    Q_OBJECT

    /// Row r is of the class `classes[r % classes.size()]`, which lies far along that axis. `offset` is on another.
    static NamedDataset drawTask(const std::string& name, Index rowCount, const Indices& classes, double offset,
                                 bool isLabelled = true)
    {
        Matrix values = Random(rowCount + name.size()).normalMatrix(rowCount, 6);
        Indices labels(rowCount);
        for (Index row = 0; row < rowCount; ++row) {
            labels[row] = classes[row % classes.size()];
            values(row, labels[row]) += 8;
            values(row, 5) += offset;
        }
        return makeDataset(name, {values}, isLabelled ? labels : Indices());
    }

    static SelectResult selectFrom(const std::vector<NamedDataset>& datasets, Index count)
    {
        return selectRows(*analyse(datasets, {{"method", "mmd"}, {"samples", "20"}}), {.count = count});
    }

    static Index countSelected(const SelectResult& selection, std::int32_t PoolRow::* member, std::int32_t value)
    {
        return std::ranges::count(selection.selected, value, member);
    }

private slots:
    void testNearSourceIsSelectedInTargetProportions()
    {
        const SelectResult selection =
            selectFrom({drawTask("far", 300, {0, 1, 2}, 12), drawTask("near", 300, {0, 1, 2}, 0),
                        drawTask("target", 80, {0, 0, 1, 2}, 0)},
                       100);
        QCOMPARE(countSelected(selection, &PoolRow::task, 1), 100);
        QCOMPARE(countSelected(selection, &PoolRow::label, 0), 50);
        QCOMPARE(countSelected(selection, &PoolRow::label, 1), 25);
        QVERIFY(std::ranges::adjacent_find(selection.selected, std::greater_equal(), &PoolRow::fileRow) ==
                selection.selected.end());
        for (const PoolRow& row : selection.selected)
            QCOMPARE(row.label, row.fileRow % 3);
        QCOMPARE_LT(selection.distance, selection.randomDistance / 10);
        QCOMPARE(selection.curve.back().count, 400);
        QCOMPARE_GT(selection.curve.back().distance, 2 * selection.distance);
    }

    void testDistanceIsTheOtddOfTheSelectedRows()
    {
        const std::vector datasets{drawTask("pool", 240, {0, 1, 2}, 1), drawTask("target", 90, {0, 1, 2}, 0)};
        const SelectResult selection = selectFrom(datasets, 60);
        TaskStep step{TaskStep::Kind::Rows};
        for (const PoolRow& row : selection.selected)
            step.fileRows.push_back(row.fileRow);
        const ResultPtr compared =
            analyse({{"selected", afterSteps(datasets[0].dataset, {step})}, datasets[1]}, {{"method", "otdd"}});
        QCOMPARE_LT(std::abs(selection.distance / valuesFor(compared, Method::Otdd)(0, 1) - 1), 1e-6);
    }

    void testTargetRowsInThePoolAreSelectedAndCounted()
    {
        const NamedDataset pool = drawTask("pool", 200, {0, 1}, 0);
        const TaskStep step{.kind = TaskStep::Kind::Rows, .fileRows = indicesFrom(40, 30)};
        const SelectResult selection = selectFrom({pool, {"target", afterSteps(pool.dataset, {step})}}, 30);
        QCOMPARE_GE(selection.copyCount, 27);
        QCOMPARE(selection.copyCount, std::ranges::count_if(selection.selected, [](const PoolRow& row) {
                     return row.fileRow >= 40 && row.fileRow < 70;
                 }));
    }

    void testClassesWithOtherNamesAreMatchedByFlow()
    {
        NamedDataset source = drawTask("renamed", 300, {0, 1, 2}, 0);
        source.dataset =
            afterSteps(source.dataset, {{.kind = TaskStep::Kind::Rename, .names = {{"0", "z"}, {"1", "a"}}}});
        const SelectResult selection = selectFrom({source, drawTask("target", 90, {0, 1, 2}, 0)}, 30);
        QCOMPARE(selection.flowMatches.size(), 2U);
        for (const PoolRow& row : selection.selected)
            QCOMPARE(row.targetLabel, row.fileRow % 3);
        QCOMPARE(countSelected(selection, &PoolRow::targetLabel, 0), 10);
    }

    void testUnlabelledTargetIsCoveredByFeatures()
    {
        const SelectResult selection =
            selectFrom({drawTask("pool", 400, {0, 1, 2, 3}, 0), drawTask("target", 60, {1, 3, 3}, 0, false)}, 60);
        QVERIFY(!selection.matchesLabels);
        QCOMPARE(countSelected(selection, &PoolRow::label, 1), 20);
        QCOMPARE(countSelected(selection, &PoolRow::label, 3), 40);
    }

    void testEveryCountUpToThePoolIsFilled()
    {
        const std::vector datasets{drawTask("pool", 40, {0, 1, 1, 4}, 0), drawTask("target", 30, {0, 1}, 0)};
        for (Index count = 1; count <= 40; count += 3) {
            const SelectResult selection = selectFrom(datasets, count);
            QCOMPARE(std::ssize(selection.selected), count);
            QCOMPARE(countSelected(selection, &PoolRow::targetLabel, noLabel), std::max<Index>(count - 30, 0));
        }
        QVERIFY_THROWS_EXCEPTION(InputError, std::ignore = selectFrom(datasets, 41));
    }

    void testClassWithoutRowsIsReported()
    {
        const SelectResult selection =
            selectFrom({drawTask("pool", 100, {0, 1}, 0), drawTask("target", 60, {0, 1, 2}, 0)}, 20);
        QCOMPARE(selection.unmatchedClasses, Indices{2});
        QCOMPARE(countSelected(selection, &PoolRow::label, 0), 10);
    }
};

TASKSCAPE_SUITE(TestSelect)

} // namespace taskscape::test

#include "tst_select.moc"
