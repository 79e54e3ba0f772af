#include "core/explore/column_roles.h"
#include "core/explore/field_summary.h"
#include "core/explore/point_map.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestSampleTable : public QObject {
    Q_OBJECT

    Scratch m_directory;
    std::vector<LoadedTask> m_tasks;
    SampleTablePtr m_table;

    [[nodiscard]] static Index findColumnIndex(const SampleTable& table, const std::string& name)
    {
        Index column = 0;
        while (column < table.columnCount() - 1 && table.getColumnName(column) != name)
            ++column;
        return column;
    }

    [[nodiscard]] static std::string formatCell(const SampleTable& table, Index row, const std::string& name)
    {
        const Index column = findColumnIndex(table, name);
        return table.formatValue(table.getValue(row, column), column);
    }

    [[nodiscard]] Indices filterRows(const std::string& filter) const
    {
        return runRowQuery(*m_table, {.filter = filter}).rows;
    }

    [[nodiscard]] static ColumnRole getRole(const std::vector<LoadedTask>& tasks, const std::string& name)
    {
        const SampleTable table(tasks);
        return table.getField(findColumnIndex(table, name)).schema.role;
    }

private slots:
    void initTestCase()
    {
        const auto first = saveFile(m_directory / "a.csv", "patient_id,Body Mass,site,label\n"
                                                           "p1,3.5,Oslo,cat\np2,NA,\"Lima, PE\",dog\np10,0.1,Oslo,cat\n"
                                                           "p4,12,Oslo,dog\np5,7,\"Lima, PE\",cat\np6,8,Oslo,dog\n");
        const auto second =
            saveFile(m_directory / "b.csv", "label,site,body_mass,patient_id\n"
                                            "dog,Oslo,20,q1\ncat,Oslo,3.5,q2\ndog,,5,q3\ncat,Oslo,6,q4\n");
        m_tasks = loadTasks({{"a", {first}}, {"b", {second}}});
        m_table = std::make_shared<const SampleTable>(m_tasks);
    }

    void testColumnsAreMatchedByNameAndKeepOriginalValues()
    {
        QCOMPARE(m_table->rowCount(), 10);
        QCOMPARE(m_table->columnCount(), 7);
        QCOMPARE(formatRowsAsText(*m_table, {6, 1, 2}), "Task\tRow\tClass\tpatient_id\tBody Mass\tsite\n"
                                                        "b\t0\tdog\tq1\t20\tOslo\n"
                                                        "a\t1\tdog\tp2\t\tLima, PE\n"
                                                        "a\t2\tcat\tp10\t0.1\tOslo\n");
    }

    void testSubsetsAndMergedTasksKeepTheirValues()
    {
        const SampleTable table(
            {withSteps(m_tasks[0], {{TaskStep::Kind::Keep, {}, {"dog"}}}), mergedTask("both", m_tasks, false)});
        QCOMPARE(table.formatRowName(1), "a/dog row 3");
        QCOMPARE(formatCell(table, 1, "patient_id"), "p4");
        QCOMPARE(table.findRow(0, 3), 1);
        QVERIFY(!table.findRow(0, 2));
        QCOMPARE(formatCell(table, 3 + 1, "site"), "Lima, PE");
        QCOMPARE(formatCell(table, 3 + 1, "Body Mass"), "");
        QCOMPARE(formatCell(table, 3 + 6, "Body Mass"), "20");
        QCOMPARE(formatCell(table, 3 + 6, "origin"), "b");
    }

    void testDeferredRowsAreFetched()
    {
        Dataset dataset = *makeDataset("deferred", {column({4, 2, 9})}, {0, 1, 0}).dataset;
        dataset.deferred =
            DeferredRows{3, {}, [stored = dataset.features](const Indices& rows, const auto&, const auto&) {
                             return FetchedRows{stored->selectRows(rows)};
                         }};
        dataset.features = share({column({0})});
        const SampleTable table({{{"deferred"}, std::make_shared<const Dataset>(dataset)}});
        QVERIFY(table.needsFetch(0, 3));
        QCOMPARE(runRowQuery(table, {.sortColumn = 3}).rows, (Indices{1, 0, 2}));
    }

    void testFilterConditions()
    {
        QCOMPARE(filterRows("body mass >= 8"), (Indices{3, 5, 6}));
        QCOMPARE(filterRows("Body Mass = 3.5, task != A"), (Indices{7}));
        QCOMPARE(filterRows("Body Mass = 3.5 AND site != salt and pepper and task != A"), (Indices{7}));
        QCOMPARE(filterRows("body_mass = 0.1"), (Indices{2}));
        QCOMPARE(filterRows("body mass is missing"), (Indices{1}));
        QCOMPARE(filterRows("site is not missing, task = b"), (Indices{6, 7, 9}));
        QCOMPARE(filterRows(formatCondition("site", "=", "Lima, PE")), (Indices{1, 4}));
        QCOMPARE(filterRows("patient_id ~ P1"), (Indices{0, 2}));
        QCOMPARE(filterRows("lima, cat"), (Indices{4}));
        QCOMPARE(filterRows("site =").size(), 10U);
        VERIFY_REFUSED(filterRows("height > 1"), "no column \"height\"");
        VERIFY_REFUSED(filterRows("body mass > heavy"), "\"heavy\" is not a number");
        VERIFY_REFUSED(filterRows("body mass <> 1"), "not a comparison");
    }

    void testAndSeparatesSearchTerms()
    {
        QCOMPARE(filterRows("lima and cat"), (Indices{4}));
        QCOMPARE(filterRows("lima and body mass > 1"), (Indices{4}));
        QCOMPARE(filterRows("body mass > 1 and lima"), (Indices{4}));
        QCOMPARE(filterRows("body mass is missing and lima"), (Indices{1}));
        QCOMPARE(filterRows(R"("lima and cat")"), Indices());

        const SampleTable table(loadTasks(
            {{"c",
              {saveFile(
                  m_directory / "c.csv",
                  "profit and loss,note,label\n1.5,=SUM(A1),cat\n2.5,<b>,dog\n3.5,1 and 2,cat\n4.5,<b>,dog\n")}}}));
        QCOMPARE(runRowQuery(table, {.filter = "profit and loss > 3"}).rows, (Indices{2, 3}));
        QCOMPARE(runRowQuery(table, {.filter = "=SUM"}).rows, (Indices{0}));
        QCOMPARE(runRowQuery(table, {.filter = "<b> and profit and loss > 3"}).rows, (Indices{3}));
        QCOMPARE(runRowQuery(table, {.filter = formatCondition("note", "=", "1 and 2")}).rows, (Indices{2}));
        QCOMPARE(joined(listSearchTerms(table, "<b> and dog and profit and loss > 3")), joined({"<b>", "dog"}));
    }

    void testSortIsStableWithMissingValuesLast()
    {
        const Index mass = findColumnIndex(*m_table, "Body Mass");
        QCOMPARE(runRowQuery(*m_table, {.sortColumn = mass}).rows, (Indices{2, 0, 7, 8, 9, 4, 5, 3, 6, 1}));
        QCOMPARE(runRowQuery(*m_table, {.sortColumn = mass, .isDescending = true}).rows,
                 (Indices{6, 3, 5, 4, 9, 8, 0, 7, 2, 1}));
        const RowOrder order =
            runRowQuery(*m_table, {.filter = "task = a", .sortColumn = findColumnIndex(*m_table, "patient_id")});
        QCOMPARE(order.rows, (Indices{0, 1, 3, 4, 5, 2}));
        QCOMPARE(order.positions, (Indices{0, 1, 5, 2, 3, 4, -1, -1, -1, -1}));
    }

    void testEachBinsFilterKeepsItsRows()
    {
        for (const char* name : {"Body Mass", "site"}) {
            const Index index = findColumnIndex(*m_table, name);
            const FieldSummary summary = summariseField(*m_table, index);
            QCOMPARE(summary.missingCounts.sum(), 1.0);
            const Vector counts = summary.fractions.transpose() * (summary.valueCounts - summary.missingCounts);
            QCOMPARE(counts.sum(), 9.0);
            for (Index bin = 0; bin < counts.size(); ++bin)
                QCOMPARE(std::ssize(filterRows(formatBinFilter(m_table->getField(index), summary, bin))),
                         std::lround(counts[bin]));
        }
    }

    void testRoleChangeAppliesToEveryInput()
    {
        std::vector<LoadedTask> tasks = changeColumnRole(m_tasks, "Body Mass", ColumnRole::Categorical);
        tasks = changeColumnRole(tasks, "Body Mass", ColumnRole::Ignored);
        QCOMPARE(tasks[0].spec.source.reading.role, "Body Mass=ignored");
        QCOMPARE(tasks[1].spec.source.reading.role, "body_mass=ignored");
        QCOMPARE(tasks[1].dataset->width(), 1);
        VERIFY_REFUSED(changeColumnRole(m_tasks, "site", ColumnRole::Numeric), "cannot have the role numeric");
    }

    void testLabelCanBeReplacedRemovedAndRestored()
    {
        std::vector<LoadedTask> tasks = changeColumnRole(m_tasks, "site", ColumnRole::Label);
        QCOMPARE(joined(tasks[0].dataset->labels.names), joined({"Lima, PE", "Oslo"}));
        QVERIFY(getRole(tasks, "label") == ColumnRole::Ignored);
        tasks = changeColumnRole(tasks, "site", ColumnRole::Categorical);
        QVERIFY(!tasks[0].dataset->isLabelled());
        tasks = changeColumnRole(tasks, "label", ColumnRole::Label);
        QCOMPARE(tasks[0].dataset->hash, m_tasks[0].dataset->hash);
    }

    void testColumnBesideArrayCanBecomeLabel()
    {
        const auto path = saveZip(m_directory / "arrays.npz",
                                  {{"x.npy", npy("<f8", "(4, 2)", rawBytes<double>({1, 2, 3, 4, 5, 6, 7, 8}))},
                                   {"y.npy", npy("<i4", "(4,)", rawBytes<std::int32_t>({0, 1, 2, 2}))},
                                   {"y_coarse.npy", npy("<i4", "(4,)", rawBytes<std::int32_t>({0, 0, 1, 1}))}});
        std::vector<LoadedTask> tasks =
            changeColumnRole(loadTasks({{"arrays", {path}}}), "y_coarse", ColumnRole::Label);
        QCOMPARE(tasks[0].dataset->labels.codes, (Indices{0, 0, 1, 1}));
        QCOMPARE(formatCell(SampleTable(tasks), 2, "x[1]"), "6");
        tasks = changeColumnRole(tasks, "y", ColumnRole::Label);
        QCOMPARE(tasks[0].dataset->labels.codes, (Indices{0, 1, 2, 2}));
    }

    void testIndexMapsItemsToRowsBeyondTheSample()
    {
        const auto table = std::make_shared<const SampleTable>(loadTasks(
            {{"a", {saveBlobs(m_directory / "a.h5", {})}}, {"b", {saveBlobs(m_directory / "b.h5", {.seed = 1})}}}));
        const SampleIndex index(
            table, analyse({table->getTasks()[1].named(), table->getTasks()[0].named()}, {{"samples", "30"}}));
        const RowMask classRows = index.getRowMask({{0, 2}});
        for (Index row = 0; row < 240; ++row)
            QCOMPARE(classRows[row] != 0, row >= 120 && row % 3 == 2);
        const Selection samples = index.makeSelection(classRows);
        QCOMPARE(samples.size(), 10U);
        QCOMPARE(index.makeSelection(index.getRowMask(samples)), samples);
        for (const auto row : index.findTypicalRows({0, 2}, 4))
            QVERIFY(classRows[row]);

        Index unsampled = 0;
        while (index.findSample(unsampled))
            ++unsampled;
        const std::vector<RowNeighbour> neighbours = index.findNeighbours(unsampled, 3);
        QCOMPARE(neighbours.size(), 3U);
        const Index nearest = index.findRow(neighbours.front().row).value();
        QCOMPARE(neighbours.front().distance, (table->getDataset(0).features->values(unsampled, 1) -
                                               table->getDataset(nearest / 120).features->values(nearest % 120, 1))
                                                  .norm());
    }

    void testPointMapPickingAndRendering()
    {
        PointMap map{{0, 4, 7}, MatrixOf<float>{{0.25F, 0.25F}, {0.75F, 0.25F}, {0.75F, 0.75F}}, 1, 1, {0, 1, 2}};
        const RowOrder order = runRowQuery(*m_table, {.filter = "row != 4"});
        QCOMPARE(findNearestPoint(map, order, 0.7, 0.3, 0.1), 1);
        QCOMPARE(findNearestPoint(map, order, 0.75, 0.3, 0.5), 2);
        QVERIFY(!findNearestPoint(map, order, 0.5, 0.5, 0.1));
        QCOMPARE(findRowsInPolygon(map, Matrix{{0.5, 0}, {1, 0}, {1, 1}, {0.5, 1}}, 10),
                 (RowMask{0, 0, 0, 0, 1, 0, 0, 1, 0, 0}));
        const MapStyle style{40, 40, {40}, 1, true, 0xFF000000, 0xFFFFFFFF, 0xFF0000FF, {0xFFFF0000, 0xFF00FF00}};
        const auto pixels =
            renderPointMap(map, computePointColours(*m_table, map, SampleTable::taskColumn), order, nullptr, style);
        QCOMPARE(pixels[10 * 40 + 10], 0xFFCC0000);
        QCOMPARE(pixels[30 * 40 + 30], 0xFF00CC00);
        QCOMPARE(pixels[10 * 40 + 30], 0xFF00004C);
        QCOMPARE(pixels[30 * 40 + 10], style.background);
    }
};

TASKSCAPE_SUITE(TestSampleTable)

} // namespace taskscape::test

#include "tst_sample_table.moc"
