#include "tests/support/explorer_host.h"
#include "tests/support/files.h"
#include "tests/support/test.h"
#include "ui/explore/map_view.h"
#include "ui/explore/row_view.h"
#include "ui/explore/sample_inspector.h"

#include <QClipboard>
#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QMenu>
#include <QScrollBar>
#include <QTableView>
#include <QToolButton>

namespace taskscape::test {

class TestExplorer : public QObject {
    Q_OBJECT

    Scratch m_directory;
    std::unique_ptr<ExplorerHost> m_host;

    [[nodiscard]] ExploreModel& getModel() const { return m_host->getModel(); }
    [[nodiscard]] RowView& getTable() const { return *m_host->findWidget<RowView>("rowTable"); }
    [[nodiscard]] QString getStatus() const { return m_host->findWidget<QLabel>("rowStatus")->text(); }

    [[nodiscard]] bool waitUntilIdle() const
    {
        constexpr int timeout = 60000;
        // The end of one job starts the next from a queued call or a paint event.
        int idleCount = 0;
        return QTest::qWaitFor([&] { return (idleCount = m_host->isIdle() ? idleCount + 1 : 0) > 3; }, timeout);
    }

    /// Two tables of 200 rows. Row r has the class r % 2, and a mass that rises with r.
    [[nodiscard]] bool loadTables() const
    {
        std::vector<std::filesystem::path> paths;
        for (const int task : {0, 1}) {
            std::string text = "mass,depth,label\n";
            for (int row = 0; row < 200; ++row)
                text += fmt::format("{}.5,{},{}\n", row + 1000 * task, row % 4 == 0 ? "" : std::to_string(row * 7 % 31),
                                    row % 2 == 0 ? "even" : "odd");
            paths.push_back(saveFile(m_directory / fmt::format("table{}.csv", task), text));
        }
        m_host->tasks.addFiles(paths);
        return waitUntilIdle();
    }

    [[nodiscard]] bool runAnalysis() const
    {
        Options options = m_host->analysis.options();
        options.sampling.samples = 100;
        m_host->analysis.setOptions(options);
        m_host->analysis.run();
        return waitUntilIdle() && m_host->analysis.result();
    }

    static void clickPosition(RowView& view, Index position, Qt::KeyboardModifiers modifiers = {})
    {
        QTest::mouseClick(view.viewport(), Qt::LeftButton, modifiers, view.getItemRect(position).center());
    }

private slots:
    void init()
    {
        m_host = std::make_unique<ExplorerHost>();
        m_host->window.show();
        QVERIFY(QTest::qWaitForWindowExposed(&m_host->window));
    }

    void cleanup() { m_host.reset(); }

    void testTableFiltersAndSortsBeforeAnyRun()
    {
        QVERIFY(loadTables());
        QVERIFY(getTable().isVisible());
        QCOMPARE(getStatus(), "400 rows");
        auto* filter = m_host->findWidget<QLineEdit>("rowFilter");
        QTest::keyClicks(filter, "mass < 10, class = odd");
        auto* header = getTable().findChild<QHeaderView*>();
        for (int click = 0; click < 2; ++click)
            QTest::mouseClick(header->viewport(), Qt::LeftButton, {}, {header->sectionViewportPosition(3) + 20, 10});
        QVERIFY(waitUntilIdle());
        QCOMPARE(getModel().getOrder()->rows, (Indices{9, 7, 5, 3, 1}));
        QCOMPARE(getStatus(), "5 of 400 rows");
        filter->setText("width > 1");
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(getStatus(), "no column \"width\"");
    }

    void testMultiSelectionByMouseAndKeyboard()
    {
        QVERIFY(loadTables());
        RowView& table = getTable();
        clickPosition(table, 2);
        clickPosition(table, 5, Qt::ShiftModifier);
        clickPosition(table, 3, Qt::ControlModifier);
        clickPosition(table, 8, Qt::ControlModifier);
        QTest::keyClick(&table, Qt::Key_Down, Qt::ControlModifier | Qt::ShiftModifier);
        for (Index row = 0; row < 12; ++row)
            QCOMPARE(getModel().isSelected(row), std::ranges::contains(Indices{2, 4, 5, 8, 9}, row));
        QTest::keyClick(&table, Qt::Key_A, Qt::ControlModifier);
        QCOMPARE(getStatus(), "400 rows, 400 selected");
        QTest::keyClick(&table, Qt::Key_End);
        QCOMPARE(getModel().selectedRowCount(), 1);
        QVERIFY(table.viewport()->rect().contains(table.getItemRect(399)));
        QTest::keyClick(&table, Qt::Key_C, Qt::ControlModifier);
        QVERIFY(waitUntilIdle());
        QCOMPARE(QApplication::clipboard()->text(), "Task\tRow\tClass\tmass\tdepth\ntable1\t199\todd\t1199.5\t29\n");
        QTest::keyClick(&table, Qt::Key_Return);
        QVERIFY(m_host->findWidget("enlargedSample")->isVisible());
    }

    void testRoleMenuRereadsTasksAndKeepsTarget()
    {
        QVERIFY(loadTables());
        m_host->tasks.setTarget(1);
        const TaskList::Entries before = m_host->tasks.entries();
        auto* columns = m_host->findWidget<QTableView>("columnList");
        const auto getCell = [&](int section) { return columns->model()->index(1, section); };
        QVERIFY(waitUntilIdle());
        QCOMPARE(getCell(2).data().toString(), "25.0%");
        QTest::mouseClick(columns->viewport(), Qt::LeftButton, {}, columns->visualRect(getCell(1)).center());
        auto* menu = columns->findChild<QMenu*>();
        QCOMPARE(menu->actions().back()->text(), "ignored");
        menu->actions().back()->trigger();
        menu->close();
        QVERIFY(waitUntilIdle());
        QCOMPARE(getCell(1).data().toString(), "ignored");
        QCOMPARE(m_host->tasks.task(1).dataset->width(), 1);
        QCOMPARE(m_host->tasks.target(), 1);
        // As Undo does.
        m_host->tasks.setEntries(before);
        QVERIFY(waitUntilIdle());
        QCOMPARE(getCell(1).data().toString(), "numeric");
    }

    void testOnlyTheCurrentLabelColumnIsHidden()
    {
        QVERIFY(loadTables());
        const auto* header = m_host->findWidget<QWidget>("rowTable")->findChild<QHeaderView*>();
        QCOMPARE(header->hiddenSectionCount(), 1);
        const Scratch directory;
        m_host->tasks.setEntries({});
        m_host->tasks.addFiles(
            {saveFile(directory / "wide.csv", "a,b,c,d,e,f,label\n1.5,2.5,3.5,4.5,5.5,1,u\n2.5,1,2,3,4,2,v\n")});
        QVERIFY(waitUntilIdle());
        QCOMPARE(header->hiddenSectionCount(), 1);
    }

    void testSharedSelectionScopesRowsAndFollowsThem()
    {
        QVERIFY(loadTables() && runAnalysis());
        QWidget* inspector = m_host->findWidget("sampleInspector");
        QVERIFY(!inspector->isVisible());
        m_host->selection.select({{0, 1}, {1, 0}});
        QVERIFY(waitUntilIdle());
        QCOMPARE(getStatus(), "200 of 400 rows");
        QVERIFY(inspector->isVisible());
        QCOMPARE(m_host->findWidget<SampleList>()->getEntries().size(), 8U);

        QTest::keyClick(&getTable(), Qt::Key_A, Qt::ControlModifier);
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_host->selection.selection().size(), 100U);
        QCOMPARE(getStatus(), "200 of 400 rows, 200 selected");

        const Item sample = m_host->selection.selection().back();
        m_host->selection.select({sample});
        QVERIFY(waitUntilIdle());
        QCOMPARE(getStatus(), "400 rows, 1 selected");
        QCOMPARE(getModel().getCurrentRow(), 200 + m_host->analysis.result()->tasks[1].sourceRows[*sample.row]);
        auto* neighbours = m_host->findWidget<SampleList>();
        const Index nearest = neighbours->getEntries().front().row;
        QTest::mouseClick(neighbours, Qt::LeftButton, {}, neighbours->getEntryRect(0).center());
        QCOMPARE(getModel().getCurrentRow(), nearest);

        m_host->selection.select({});
        QVERIFY(waitUntilIdle());
        QVERIFY(!inspector->isVisible());
    }

    void testLassoScopesTableAndClickSelectsSample()
    {
        QVERIFY(loadTables() && runAnalysis());
        m_host->findWidget<QComboBox>("mapProjection")->setCurrentText("PCA");
        QVERIFY(waitUntilIdle());
        auto* map = m_host->findWidget<MapView>();
        const QRect bounds(1, 1, map->width() / 2, map->height() - 2);
        Indices expected = firstIndices(400);
        std::erase_if(expected, [&](auto row) {
            return map->findRowPosition(row).value_or(QPointF(1e9, 0)).x() >= bounds.right();
        });
        QVERIFY(!expected.empty() && expected.size() < 200);
        QTest::mousePress(map, Qt::LeftButton, {}, bounds.topLeft());
        for (const QPoint& corner : {bounds.topRight(), bounds.bottomRight(), bounds.bottomLeft()})
            QTest::mouseMove(map, corner);
        QTest::mouseRelease(map, Qt::LeftButton, {}, bounds.bottomLeft());
        QVERIFY(waitUntilIdle());
        QCOMPARE(getModel().getOrder()->rows, expected);
        QCOMPARE(m_host->selection.selection().size(), expected.size());

        const QPointF position = map->findRowPosition(expected.front()).value();
        QTest::mouseClick(map, Qt::LeftButton, {}, position.toPoint());
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_host->selection.selection().size(), 1U);
        QCOMPARE_LT((map->findRowPosition(getModel().getCurrentRow().value()).value() - position).manhattanLength(),
                    3.0);
        m_host->findWidget<QToolButton>("clearScope")->click();
        QVERIFY(waitUntilIdle());
        QCOMPARE(getStatus(), "400 rows");
        QVERIFY(m_host->selection.selection().empty());
    }

    void testRemovedTasksLeaveTheMap()
    {
        QVERIFY(loadTables() && runAnalysis());
        const MapModel& map = m_host->findWidget<MapView>()->getMapModel();
        QCOMPARE(map.getStatus(), "200 samples");
        clickPosition(getTable(), 3);
        m_host->tasks.removeRows(0, 1);
        QVERIFY(waitUntilIdle());
        QCOMPARE(map.getStatus(), "100 samples");
        m_host->tasks.setEntries({});
        QVERIFY(waitUntilIdle());
        QVERIFY(!map.getMap());
        emit m_host->analysis.resultChanged(nullptr);
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(map.getStatus(), "Run the comparison to map");
        QCOMPARE(getStatus(), "0 rows");
    }

    void testGridDecodesImageFiles()
    {
        for (int image = 0; image < 300; ++image)
            saveFile(m_directory / fmt::format("images/{}/{:03}.png", image / 150, image),
                     png(12, 20, [&](int, int) { return image / 2 + 100; }));
        m_host->tasks.addFiles({m_directory / "images"});
        QVERIFY(waitUntilIdle());
        RowView& grid = *m_host->findWidget<RowView>("rowGrid");
        QVERIFY(grid.isVisible());
        grid.verticalScrollBar()->setValue(grid.verticalScrollBar()->maximum());
        QVERIFY(waitUntilIdle());
        const QRect tile = grid.getItemRect(299);
        QCOMPARE(grid.viewport()->grab().toImage().pixelColor(tile.center().x(), tile.top() + 32),
                 QColor(249, 249, 249));
        m_host->findWidget<QToolButton>("showTable")->click();
        QVERIFY(getTable().isVisible());
    }

    void testHiddenPanelsDoNoWork()
    {
        m_host->window.hide();
        QVERIFY(loadTables() && runAnalysis());
        QCOMPARE(getModel().getTable()->rowCount(), 0);
        m_host->findWidget("embedding")->hide();
        m_host->window.show();
        QVERIFY(waitUntilIdle());
        QCOMPARE(getModel().getTable()->rowCount(), 400);
        QVERIFY(!m_host->findWidget<MapView>()->getMapModel().getMap());
    }
};

TASKSCAPE_SUITE(TestExplorer)

} // namespace taskscape::test

#include "tst_explorer.moc"
