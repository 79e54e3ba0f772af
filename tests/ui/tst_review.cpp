#include "core/base/random.h"
#include "tests/support/tables.h"
#include "tests/support/window_suite.h"
#include "ui/explore/explore_model.h"
#include "ui/review/review_model.h"
#include "ui/shell/pages.h"

#include <QComboBox>
#include <QTabBar>
#include <QTableWidget>
#include <QTreeView>

#include <fstream>

namespace taskscape::test {

/// Auditing, reviewing and selecting rows in the main window.
class TestReview : public WindowSuite {
    Q_OBJECT

    template <typename Child>
    [[nodiscard]] Child& getChild(const char* name = "") const
    {
        return *m_window->findChild<Child*>(*name ? QString(name) : QString());
    }

    [[nodiscard]] const Dataset& getTrainingSet() const { return *m_window->tasks().task(0).dataset; }

    /// Row r is of class "k(r % 3)". In train, rows 10, 20 and 30 have wrong labels and row 41 is row 2 of test.
    void auditPlantedTables()
    {
        const auto makeLine = [](std::uint64_t seed, int row, int labelOffset) {
            RowVector values = Random(seed * 1000 + row).normalMatrix(1, 5);
            values[row % 3] += 12;
            return fmt::format("{},k{}", fmt::join(values, ","), (row + labelOffset) % 3);
        };
        std::ofstream(m_directory / "train.csv") << makeTable("a,b,c,d,e,label", 300, [&](int row) {
            return row == 41 ? makeLine(2, 2, 0) : makeLine(1, row, row == 10 || row == 20 || row == 30 ? 1 : 0);
        });
        std::ofstream(m_directory / "test.csv")
            << makeTable("a,b,c,d,e,label", 90, [&](int row) { return makeLine(2, row, 0); });
        drop({m_directory / "train.csv", m_directory / "test.csv"});
        trigger("run");
        QVERIFY(waitUntilIdle());
        m_window->workspace().showPage(auditPage);
        m_window->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(m_window.get()));
        getChild<QComboBox>("auditReference").setCurrentText("test");
        getChild<QAbstractButton>("startAudit").click();
        QVERIFY(waitUntilIdle());
    }

    [[nodiscard]] int getQueueRow(int index) const
    {
        return getChild<QTreeView>("reviewQueue").model()->index(index, 0).data().toInt();
    }

    void pressKey(Qt::Key key, Qt::KeyboardModifiers modifiers = {})
    {
        QTest::keyClick(&getChild<QTreeView>("reviewQueue"), key, modifiers);
        QVERIFY(waitUntilIdle());
    }

private slots:
    void testKeysEditTheTaskAndUndoRestoresIt()
    {
        auditPlantedTables();
        const Indices queue{getQueueRow(0), getQueueRow(1), getQueueRow(2)};
        QVERIFY(std::ranges::is_permutation(queue, Indices{10, 20, 30}));
        const ReviewModel& review = getChild<ReviewModel>();
        const double initialDistance = review.getCurrentDistance();
        QCOMPARE(initialDistance, result()->find(Method::Otdd)->values(0, 1));

        pressKey(Qt::Key_R);
        pressKey(Qt::Key_L);
        pressKey(Qt::Key_K);
        QCOMPARE(getTrainingSet().rows(), 299);
        QCOMPARE(findRowClass(getTrainingSet(), queue[0]), std::nullopt);
        QCOMPARE(findRowClass(getTrainingSet(), queue[1]), fmt::format("k{}", queue[1] % 3));
        QCOMPARE(review.getDecision(queue[2]), ReviewModel::Decision::Kept);
        QTRY_VERIFY_WITH_TIMEOUT(review.getCurrentDistance() < initialDistance, timeoutMs);
        QCOMPARE(review.getInitialDistance(), initialDistance);

        pressKey(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(review.getDecision(queue[1]), ReviewModel::Decision::Pending);
        QCOMPARE(getChild<QTreeView>("reviewQueue").currentIndex().row(), 1);
        QCOMPARE(review.getDecision(queue[0]), ReviewModel::Decision::Removed);
        pressKey(Qt::Key_Z, Qt::ControlModifier);
        QCOMPARE(getTrainingSet().rows(), 300);
        QTRY_COMPARE_WITH_TIMEOUT(review.getCurrentDistance(), initialDistance, timeoutMs);
    }

    void testLeakIsShownBesideItsTwinAndRemovedInBulk()
    {
        auditPlantedTables();
        getChild<QTabBar>("issueKinds").setCurrentIndex(std::to_underlying(IssueKind::Leak));
        QVERIFY(waitUntilIdle());
        const auto& values = *getChild<QWidget>("rowComparison").findChild<QTableWidget*>();
        QCOMPARE(values.rowCount(), 2);
        QCOMPARE(values.item(0, 0)->text(), "41");
        QCOMPARE(values.item(1, 0)->text(), "2");
        QCOMPARE(values.item(0, 2)->text(), values.item(1, 2)->text());
        trigger("removePending");
        QCOMPARE(getTrainingSet().kept, indicesBesides(300, {41}));
        QVERIFY(!getChild<QAction>("removePending").isEnabled());
    }

    void testScoresAreColumnsThatOutliveEdits()
    {
        auditPlantedTables();
        pressKey(Qt::Key_R);
        auto& explorer = getChild<ExploreModel>();
        explorer.setFilter("label_score > 0.5");
        QVERIFY(waitUntilIdle());
        Indices rows;
        for (const auto row : explorer.getOrder()->rows)
            rows.push_back(static_cast<std::int32_t>(explorer.getTable()->getFileRow(row)));
        QVERIFY(std::ranges::is_permutation(rows, Indices{getQueueRow(1), getQueueRow(2)}));

        m_window->tasks().removeRows(0, 1);
        QVERIFY(waitUntilIdle());
        QVERIFY(!explorer.getColumnNames().contains("label_score"));
        QVERIFY(!getChild<QAction>("removeRow").isEnabled());
    }

    void testSelectedRowsBecomeATask()
    {
        QVERIFY(runDefaultTasks());
        m_window->workspace().showPage(selectPage);
        QVERIFY(!getChild<QAbstractButton>("addChosenRows").isEnabled());
        panel("select").choose({{"count", "150"}});
        panel("select").compute();
        QVERIFY(waitUntilIdle());
        getChild<QAbstractButton>("addChosenRows").click();
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_window->tasks().task(4).spec.name, "selection");
        QCOMPARE(m_window->tasks().task(4).dataset->rows(), 150);
    }
};

TASKSCAPE_SUITE(TestReview)

} // namespace taskscape::test

#include "tst_review.moc"
