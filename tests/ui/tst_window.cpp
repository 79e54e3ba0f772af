#include "core/report/result_json.h"
#include "core/training/learner.h"
#include "tests/support/window_suite.h"

#include <QClipboard>
#include <QComboBox>
#include <QFileDialog>
#include <QTableWidget>

namespace taskscape::test {

class TestWindow : public WindowSuite {
    Q_OBJECT

private slots:
    void loadsRunsAndShowsFourViews()
    {
        type("samples", "60");
        QVERIFY(runDefaultTasks());
        VERIFY_CONTAINS(m_window->tasks().index(0).data(TaskList::SummaryRole).toString(), "60 of 120 used\n3 classes");
        QVERIFY(!m_window->tasks().index(0).data(TaskList::ThumbnailsRole).value<QImage>().isNull());
        const ResultPtr direct = analyse(m_window->tasks().datasets(), {{"samples", "60"}});
        QCOMPARE(relativeError(std::get<Heatmap>(figure(2).figure()->panels.at(1).content).values,
                               valuesFor(direct, Method::Otdd)),
                 0.0);
        for (std::size_t view = 0; view < 4; ++view)
            QVERIFY(figure(view).figure()->hasPlot());
    }

    void theViewsShareOneSelection()
    {
        QVERIFY(runDefaultTasks());
        const QImage before = figure(3).grab().toImage();
        click(2, {{1}, {3}});
        for (std::size_t view = 0; view < 4; ++view)
            QCOMPARE(figure(view).selection(), (Selection{{1}, {3}}));
        QVERIFY(figure(3).grab().toImage() != before);

        click(1, {{0, 2}});
        click(1, {{2, 1}}, Qt::ControlModifier);
        QCOMPARE(figure(0).selection(), (Selection{{0, 2}, {2, 1}}));
        VERIFY_CONTAINS(figure(0).descriptionAt(figure(0).getPosition({{0, 2}, {2, 1}}).value()),
                        "task0/2 × task2/1\nLabel distance²: ");

        m_window->tasks().removeRow(1);
        trigger("run");
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_window->selection().selection(), (Selection{{0, 2}, {1, 1}}));
    }

    void aBlockLeadsToItsSamplesAndToANewTask()
    {
        QVERIFY(runDefaultTasks());
        m_window->workspace().getDock("samples").show();
        QVERIFY(waitUntilIdle());
        drag(figure(0),
             {figure(0).getPosition({{0, 0}, {1, 1}}).value(), figure(0).getPosition({{0, 1}, {1, 1}}).value()});
        QCOMPARE(m_window->selection().selection(), (Selection{{0, 0}, {0, 1}, {1, 1, {}, true}}));
        QVERIFY(waitUntilIdle());
        FigureWidget& samples = panel("samples").figureWidget();
        const Gallery gallery = std::get<Gallery>(samples.figure()->panels.at(0).content);
        QCOMPARE(gallery.rows.size(), 3U);
        const Selection sample = gallery.rows[2].tiles.at(0).items;
        QTest::mouseClick(samples.canvas(), Qt::LeftButton, {}, samples.getPosition(sample).value());
        QCOMPARE(figure(0).selection(), sample);

        QTest::keyClicks(m_window->findChild<QLineEdit*>("search"), "TASK2/1");
        const QList<QAction*> actions = m_window->findChild<SelectionActions*>()->actions();
        actions[0]->trigger();
        QCOMPARE(QApplication::clipboard()->text().count("task2\t1"), 40);
        (*std::ranges::find(actions, "&New Task from the Selection", &QAction::text))->trigger();
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_window->tasks().task(4).dataset->rows(), 40);
    }

    void theLassoTheKeysAndTheNamesWork()
    {
        QVERIFY(runDefaultTasks());
        const QPoint task = figure(1).getPosition({{2}}).value();
        drag(figure(1), {task + QPoint(-12, 8), task + QPoint(12, 8), task + QPoint(0, -12)});
        QCOMPARE(m_window->selection().selection(), (Selection{{2}}));
        click(2, {{1}, {3}});
        QTest::keyClick(figure(2).canvas(), Qt::Key_Left);
        QCOMPARE(m_window->selection().selection(), (Selection{{1}, {2}}));

        const QPoint first = figure(2).getPosition({{0}, {1}}).value();
        const QPoint last = figure(2).getPosition({{3}, {0}}).value();
        drag(figure(2), {{20, last.y()}, {20, first.y()}});
        QVERIFY(waitUntilIdle());
        QCOMPARE(joined(std::get<Heatmap>(figure(2).figure()->panels[1].content).columns.names),
                 "task3|task0|task1|task2");
    }

    void anAnswerFollowsTheSelectionAndGoesStale()
    {
        QVERIFY(runDefaultTasks());
        click(2, {{1}, {3}});
        m_window->workspace().showPage("Explain a Pair");
        QVERIFY(waitUntilIdle());
        QCOMPARE(panel("explain").shown().value().spec.choices.at("second"), "task3");
        m_window->workspace().showPage("Shift");
        QVERIFY(waitUntilIdle() && !panel("shift").shown());
        press("Compute");
        QVERIFY(waitUntilIdle() && panel("shift").shown() && panel("shift").status().isEmpty());
        panel("shift").choose({{"after", "task2"}});
        VERIFY_CONTAINS(panel("shift").status(), "Stale");
    }

    void aSavedLayoutComesBack()
    {
        QVERIFY(runDefaultTasks());
        m_window->workspace().getDock("maps").hide();
        m_window->workspace().saveLayout("Mine");
        init();
        QVERIFY(runDefaultTasks() && panel("maps").isVisible());
        m_window->workspace().showPage("Mine");
        QVERIFY(panel("labels").isVisible() && !panel("maps").isVisible());
    }

    void zoomsPansAndResets()
    {
        QVERIFY(runDefaultTasks());
        QWidget* canvas = figure(0).canvas();
        const auto locateIndex = [&](Index label) { return figure(0).getPosition({{1, label}, {2, label}}).value(); };
        const QPoint start = locateIndex(0);
        const QPoint step = locateIndex(1) - start;
        QWheelEvent wheel(start, canvas->mapToGlobal(start), {}, {0, 360}, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(canvas, &wheel);
        QCOMPARE_LE((locateIndex(0) - start).manhattanLength(), 2);
        QCOMPARE_GT((locateIndex(1) - locateIndex(0)).x(), 1.8 * step.x());
        QTest::mousePress(canvas, Qt::LeftButton, Qt::ShiftModifier, start);
        QTest::mouseMove(canvas, start + QPoint(30, 0));
        QTest::mouseRelease(canvas, Qt::LeftButton, {}, start + QPoint(30, 0));
        QCOMPARE_LE((locateIndex(0) - start - QPoint(30, 0)).manhattanLength(), 3);
        QVERIFY(m_window->selection().selection().empty());
        QTest::keyClick(canvas, Qt::Key_Home);
        QCOMPARE(locateIndex(1), start + step);
    }

    void switchesTheLabelView()
    {
        QVERIFY(runDefaultTasks());
        QTest::keyClick(panel("labels").getControls()->findChild<QComboBox*>("show"), Qt::Key_End);
        QVERIFY(waitUntilIdle());
        QCOMPARE(figure(0).figure()->panels.at(2).title, "Error of the embedding");
    }

    void cancelsAndThenResumes()
    {
        m_window->findChild<QAbstractButton*>("sliced")->click();
        type("projections", "100000000");
        drop(m_files);
        trigger("run");
        QTRY_VERIFY_WITH_TIMEOUT(result() && result()->leading().cell(0, 1) == Cell::Done, timeoutMs);
        trigger("cancel");
        QVERIFY(!m_window->analysis().isBusy());
        QVERIFY(m_window->waitForWorkers(QDeadlineTimer(timeoutMs)));
        QVERIFY(waitUntilIdle());
        QCOMPARE(result()->find(Method::Sliced)->cell(0, 1), Cell::Pending);
        type("projections", "10");
        trigger("run");
        QVERIFY(waitUntilIdle() && result()->report.finished);
        QVERIFY(!result()->report.cached.empty());
    }

    void trainsWithLiveCurvesAndCancelsAndResumes()
    {
        if (!Learner::isInstalled())
            QSKIP("This build has no libtorch.");
        m_window->findChild<QAbstractButton*>("forward")->click();
        type("repeats", "1");
        type("epochs", "10000");
        drop(m_files);
        m_window->workspace().showPage("Measure Transfer");
        trigger("run");
        QTRY_VERIFY_WITH_TIMEOUT(panel("training").figureWidget().figure()->hasPlot(), timeoutMs);
        QCOMPARE(result()->find(Method::Forward)->cell(0, 1), Cell::Pending);
        trigger("cancel");
        QVERIFY(m_window->waitForWorkers(QDeadlineTimer(timeoutMs)) && waitUntilIdle());
        type("epochs", "2");
        trigger("run");
        QVERIFY(waitUntilIdle() && result()->report.finished);
        m_window->workspace().showPage("Predictors");
        QVERIFY(waitUntilIdle());
        QCOMPARE(panel("predictors").shown().value().figure->report.tables.at(0).rows.size(), 2U);
    }

    void exportsEveryViewInEveryFormat()
    {
        QVERIFY(runDefaultTasks());
        for (const char* view : {"labels", "maps", "matrices", "correlation"}) {
            for (const auto& [extension, sign] :
                 {std::pair{"pdf", "%PDF"}, {"svg", "<svg"}, {"PNG", "IHDR"}, {"csv", "task3"}}) {
                const auto path = m_directory / fmt::format("{}.{}", view, extension);
                exportTo(view, path);
                QVERIFY(waitUntilIdle());
                QVERIFY2(readContents(path).contains(sign), path.c_str());
            }
        }
        exportTo("labels", m_directory / "absent/figure.pdf");
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(m_window->errors().messages().join(' '), "Cannot write");
    }

    void closingWaitsForASaveWhichThenReopens()
    {
        type("seed", "7");
        QVERIFY(runDefaultTasks());
        const std::string before = resultJson(*result());
        m_window->analysis().save(m_directory / "result.h5", true);
        QVERIFY(!m_window->close());
        press("Don't Save");
        QTRY_VERIFY_WITH_TIMEOUT(!m_window->isVisible(), timeoutMs);
        init();
        drop({m_directory / "result.h5"});
        QVERIFY(waitUntilIdle());
        QCOMPARE(resultJson(*result()), before);
        QCOMPARE(m_window->findChild<QLineEdit*>("seed")->text(), "7");
        QVERIFY(figure(3).figure()->hasPlot());
    }
};

TASKSCAPE_SUITE(TestWindow)

} // namespace taskscape::test

#include "tst_window.moc"
