#include "tests/support/samples.h"
#include "tests/support/window_suite.h"
#include "ui/figures/figure_editor.h"
#include "ui/figures/figure_list.h"
#include "ui/figures/figure_preview.h"
#include "ui/state/user_settings.h"

#include <QComboBox>
#include <QFileDialog>
#include <QLabel>
#include <QListWidget>
#include <QMenu>
#include <QProcess>
#include <QPushButton>

namespace taskscape::test {

class TestFigureEditor : public WindowSuite {
    Q_OBJECT

    [[nodiscard]] const std::vector<FigureSpec>& getFigures() const { return m_window->project().figures(); }

    /// Null if none is open.
    [[nodiscard]] FigureEditor* findEditor() const
    {
        const QList<FigureEditor*> editors = m_window->findChildren<FigureEditor*>();
        const auto found = std::ranges::find_if(editors, &QWidget::isVisible);
        return found == editors.end() ? nullptr : *found;
    }

    [[nodiscard]] const PagePreview& getPreview() const
    {
        return findEditor()->findChild<FigurePreview*>()->getPreview();
    }
    [[nodiscard]] QString getMessage() const { return findEditor()->findChild<QLabel*>("message")->text(); }

    void openPaperFigure(int index)
    {
        UserSettings().remove("venue");
        m_window->publisher().getPaperActions().at(index)->trigger();
        QVERIFY(waitUntilIdle() && findEditor());
    }

    void enterText(const char* name, const QString& text)
    {
        auto* field = findEditor()->findChild<QLineEdit*>(name);
        field->selectAll();
        QTest::keyClicks(field, text);
        QTest::keyClick(field, Qt::Key_Return);
        QVERIFY(waitUntilIdle());
    }

    void chooseValue(const char* name, const QString& value)
    {
        auto* box = findEditor()->findChild<QComboBox*>(name);
        box->setCurrentIndex(box->findData(value));
        emit box->activated(box->currentIndex());
        QVERIFY(waitUntilIdle());
    }

    void triggerByText(const QObject& parent, const QString& text)
    {
        const QList<QAction*> actions = parent.findChildren<QAction*>();
        const auto found = std::ranges::find(actions, text, &QAction::text);
        QVERIFY2(found != actions.end() && (*found)->isEnabled(), qPrintable(text));
        (*found)->trigger();
        QVERIFY(waitUntilIdle());
    }

    void undo()
    {
        m_window->history().actions().at(0)->trigger();
        QVERIFY(waitUntilIdle());
    }

private slots:
    void testPaperActionsGiveFiguresAtVenueWidth()
    {
        QVERIFY(!m_window->publisher().getPaperActions().at(0)->isEnabled());
        QVERIFY(runDefaultTasks());
        for (const auto& [index, panelCount, width] : {std::tuple(0, 3U, 171.45), {1, 3U, 171.45}, {2, 1U, 82.55}}) {
            openPaperFigure(index);
            QCOMPARE(getPreview().panels.size(), panelCount);
            QCOMPARE(getPreview().millimetres.width(), width);
            for (const PanelGeometry& panel : getPreview().panels) {
                QCOMPARE(panel.footnote, "");
                QCOMPARE(panel.bounds.top(), 0.0);
            }
            findEditor()->close();
        }
        openPaperFigure(1);
        QCOMPARE(getFigures().size(), 3U);
        QVERIFY(getPreview().panels[0].colourBar.isEmpty() && !getPreview().panels[1].colourBar.isEmpty());
    }

    void testEditsAreSavedAndCommandLineDrawsTheSameFile()
    {
        QVERIFY(runDefaultTasks());
        openPaperFigure(1);
        enterText("name", "mine");
        chooseValue("format", "svg");
        enterText("width", "120");
        chooseValue("columns", "2");
        enterText("title", "Exact");
        chooseValue("diagonal", "shown");
        chooseValue("cell-values", "hidden");
        findEditor()->findChild<QListWidget*>()->setCurrentRow(2);
        QVERIFY(waitUntilIdle());
        enterText("x-min", "0");
        chooseValue("point-labels", "hidden");
        QCOMPARE(getPreview().millimetres.width(), 120.0);
        QVERIFY(!getPreview().panels[0].hasCellValues && getPreview().panels[1].hasCellValues);
        QCOMPARE(getPreview().panels[1].colourTicks.front().toDouble(), 0.0);
        QVERIFY(getPreview().panels[2].labels.empty() && getPreview().panels[2].bounds.top() > 0);
        QCOMPARE(getPreview().panels[2].xTicks.front().toDouble(), 0.0);

        press("&Export…");
        auto* dialog = m_window->findChild<QFileDialog*>();
        dialog->findChild<QLineEdit*>("fileNameEdit")->setText(QString::fromStdString(m_directory / "exported"));
        QMetaObject::invokeMethod(dialog, "accept");
        m_window->project().save(m_directory / "edited.taskscape");
        QVERIFY(waitUntilIdle());
        QProcess cli;
        cli.setWorkingDirectory(QString::fromStdString(m_directory.path()));
        cli.start(TASKSCAPE_CLI, {"run", "edited.taskscape"});
        QVERIFY(cli.waitForFinished(timeoutMs) && cli.exitCode() == 0);
        const std::string exported = readContents(m_directory / "exported.svg");
        QVERIFY(exported.contains("(a) Exact"));
        QVERIFY(readContents(m_directory / "edited-figures/mine.svg") == exported);

        const std::vector<FigureSpec> saved = getFigures();
        m_window->project().open(m_directory / "edited.taskscape");
        QVERIFY(waitUntilIdle() && !findEditor());
        QVERIFY(getFigures() == saved);
        m_window->publisher().editFigure("mine.svg");
        QVERIFY(waitUntilIdle());
        QCOMPARE(findEditor()->findChild<QLineEdit*>("title")->text(), "Exact");
        QCOMPARE(getPreview().panels.size(), 3U);
    }

    void testInvalidEditIsRejectedWithItsReason()
    {
        QVERIFY(runDefaultTasks());
        openPaperFigure(2);
        findEditor()->close();
        openPaperFigure(1);
        const std::vector<FigureSpec> before = getFigures();
        enterText("width", "5");
        VERIFY_CONTAINS(getMessage(), "from 20 to 600");
        enterText("name", "Figure-5");
        VERIFY_CONTAINS(getMessage(), "Another figure");
        enterText("name", "sub/name");
        VERIFY_CONTAINS(getMessage(), "plain file name");
        QVERIFY(getFigures() == before);
    }

    void testPanelsAreAddedMovedAndRemoved()
    {
        QVERIFY(runDefaultTasks());
        m_window->publisher().askToExport(panel("matrices"));
        QVERIFY(waitUntilIdle());
        emit findEditor() -> findChild<QMenu*>("add-panel")->aboutToShow();
        triggerByText(*findEditor(), "Computation Time");
        triggerByText(*findEditor(), "Move Panel Up");
        QCOMPARE(getFigures().at(0).views.at(1).view, "timing");
        QCOMPARE_GT(getPreview().panels.at(1).barCount, 0);
        triggerByText(*findEditor(), "Remove Panel");
        QCOMPARE(getPreview().panels.size(), 2U);
        undo();
        QCOMPARE(getPreview().panels.size(), 3U);
    }

    void testListDuplicatesAndDeletesWithUndo()
    {
        QVERIFY(runDefaultTasks());
        const FigureList list(m_window->project(), m_window->publisher());
        openPaperFigure(2);
        enterText("name", "time");
        undo();
        QCOMPARE(findEditor()->getSpec().file, "figure-5.pdf");
        triggerByText(list, "Delete Figure");
        QVERIFY(getFigures().empty() && !findEditor());
        undo();
        triggerByText(list, "Duplicate Figure");
        QCOMPARE(list.findChild<QListWidget*>()->count(), 2);
        triggerByText(list, "Edit Figure…");
        QCOMPARE(findEditor()->getSpec().file, "figure-5 (2).pdf");
        QVERIFY(!m_window->analysis().isOutdated());
    }

    void testMissingPanelIsAnnounced()
    {
        QVERIFY(runDefaultTasks());
        m_window->publisher().editFigure(
            m_window->project().addFigure({"old.pdf", {{"timing"}, {"labels", {{"rows", "removed"}}}}}));
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(getMessage(), "Panel 2 is missing");
        QCOMPARE(getPreview().panels.size(), 1U);
    }

    void testSortingByOneRowFollowsSelectedClass()
    {
        QVERIFY(runDefaultTasks());
        const auto getFirstRow = [this] {
            return std::get<Heatmap>(panel("labels").shown()->figure->panels.at(0).content).rows.items.at(0);
        };
        m_window->selection().select({{2, 1}}, false);
        panel("labels").choose({{"order", "one row"}});
        QVERIFY(waitUntilIdle());
        QVERIFY((getFirstRow() == Item{2, 1}));
        m_window->selection().select({{1, 2}}, false);
        QVERIFY(waitUntilIdle());
        QVERIFY((getFirstRow() == Item{1, 2}));
    }
};

TASKSCAPE_SUITE(TestFigureEditor)

} // namespace taskscape::test

#include "tst_figure_editor.moc"
