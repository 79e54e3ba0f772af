#include "tests/support/saved_rows.h"
#include "tests/support/window_suite.h"
#include "ui/explore/explore_model.h"
#include "ui/shell/pages.h"

#include <QFileDialog>

namespace taskscape::test {

class TestSaveActions : public WindowSuite {
    Q_OBJECT

    [[nodiscard]] QAction* findAction(const QString& text) const
    {
        const QList<QAction*> actions = m_window->findChildren<QAction*>();
        return *std::ranges::find(actions, text, &QAction::text);
    }

    void acceptPath(const std::filesystem::path& path) const
    {
        const QList<QFileDialog*> dialogs = m_window->findChildren<QFileDialog*>();
        QFileDialog* dialog = *std::ranges::find_if(dialogs, &QWidget::isVisible);
        dialog->setOption(QFileDialog::DontConfirmOverwrite);
        dialog->findChild<QLineEdit*>("fileNameEdit")->setText(QString::fromStdString(path));
        QMetaObject::invokeMethod(dialog, "accept");
        QVERIFY(waitUntilIdle());
    }

private slots:
    void testTaskIsSavedButNotOverAnotherTask()
    {
        drop({m_files[0]});
        QVERIFY(waitUntilIdle());
        findAction("Save Task As…")->trigger();
        acceptPath(m_directory / "copy");
        QCOMPARE(findSavedDifference(m_window->tasks().task(0), m_directory / "copy.npz"), "");

        drop({m_directory / "copy.npz"});
        QVERIFY(waitUntilIdle());
        QString failure;
        connect(&m_window->analysis(), &AnalysisModel::failed, this,
                [&](const QString& message) { failure = message; });
        actOnTasks({0}, "Save Task As…");
        acceptPath(m_directory / "copy.npz");
        VERIFY_CONTAINS(failure, "it is the input");
    }

    void testSelectedRowsAreSavedAlsoOutsideTheSample()
    {
        m_window->analysis().setOptions(withSettings({}, {{"samples", "30"}}));
        QVERIFY(runDefaultTasks());
        QCOMPARE(result()->tasks[0].sourceRows.size(), 30U);
        m_window->workspace().showPage(samplesPage);
        QVERIFY(waitUntilIdle());
        auto* explorer = m_window->findChild<ExploreModel*>();
        QAction* save = findAction("&Save Selection As…");
        QVERIFY(!save->isEnabled());
        RowMask rows(explorer->getTable()->rowCount());
        QCOMPARE(rows.size(), 480U);
        std::fill_n(rows.begin() + 20, 150, 1);
        explorer->selectRows(std::make_shared<const RowMask>(rows), {});
        QVERIFY(waitUntilIdle());
        save->trigger();
        acceptPath(m_directory / "rows.csv");
        const QStringList lines = QString::fromStdString(readContents(m_directory / "rows.csv")).trimmed().split('\n');
        QCOMPARE(lines.size(), 151);
        QVERIFY(lines[1].endsWith(",task0,20") && lines.back().endsWith(",task1,49"));
    }

    void testSelectedClassIsSavedWithAllItsRows()
    {
        QVERIFY(runDefaultTasks());
        m_window->selection().select({{1, 2}});
        findAction("&Save Selection As…")->trigger();
        acceptPath(m_directory / "class.npz");
        QCOMPARE(findSavedDifference(withSteps(m_window->tasks().task(1), {{TaskStep::Kind::Keep, {}, {"2"}}}),
                                     m_directory / "class.npz"),
                 "");
    }
};

TASKSCAPE_SUITE(TestSaveActions)

} // namespace taskscape::test

#include "tst_save_actions.moc"
