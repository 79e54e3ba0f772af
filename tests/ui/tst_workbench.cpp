#include "core/report/result_json.h"
#include "tests/support/window_suite.h"

#include <QComboBox>
#include <QLabel>
#include <QProcess>
#include <QTableWidget>
#include <nlohmann/json.hpp>

namespace taskscape::test {

class TestWorkbench : public WindowSuite {
    Q_OBJECT

private slots:
    void undoBringsBackTheTasksAndTheResultIsFreshAgain()
    {
        QVERIFY(runDefaultTasks());
        m_window->tasks().removeRow(1);
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(panel("labels").status(), "Stale");
        m_window->history().actions()[0]->trigger();
        QCOMPARE(m_window->tasks().rowCount(), 4);
        QVERIFY(panel("labels").status().isEmpty());
        m_window->history().actions()[1]->trigger();
        QCOMPARE(m_window->tasks().rowCount(), 3);
    }

    void badInputIsExplainedAndLosesNothing()
    {
        drop({m_files[0], m_directory / "absent.npz", m_files[0]});
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(m_window->errors().messages().join(' '), "absent.npz");
        TaskList& tasks = m_window->tasks();
        QCOMPARE(tasks.task(1).spec.name, "task0 (2)");
        QVERIFY(!tasks.setData(tasks.index(1), "task0", Qt::EditRole));
        QVERIFY(tasks.setData(tasks.index(1), "<b>copy", Qt::EditRole));
        type("samples", "many");
        trigger("run");
        QVERIFY(!m_window->analysis().isBusy());
        VERIFY_CONTAINS(m_window->errors().messages().join(' '), "samples cannot be \"many\"");
    }

    void anAmbiguousFileIsSettledInTheImportDialog()
    {
        drop({saveFile(m_directory / "two.csv", "site,a,sex\nn,1.5,f\nn,2.5,m\ns,3.5,f\ns,4.5,m\n")});
        QVERIFY(waitUntilIdle());
        press("Preview and Choose…");
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(m_window->findChild<QLabel*>("verdict")->text(), "any of the columns site, sex");
        QCOMPARE(m_window->findChild<QLabel*>("verdict")->window()->findChild<QTableWidget*>()->item(2, 1)->text(),
                 "3.5");
        auto* column = m_window->findChild<QComboBox*>("label-column");
        column->setCurrentIndex(column->findText("sex"));
        emit column->activated(column->currentIndex());
        QVERIFY(waitUntilIdle());
        press("Add Task");
        QVERIFY(waitUntilIdle());
        QCOMPARE(joined(m_window->tasks().task(0).dataset->labels.names), "f|m");
    }

    void tasksBuiltByHandAreSavedAndRunAgainByTheCommandLine()
    {
        drop({saveBlobs(m_directory / "six.h5", {120, 64, 6}), m_files[1]});
        QVERIFY(waitUntilIdle());
        actOnTasks({0}, "Split…");
        press("Split");
        QVERIFY(waitUntilIdle());
        actOnTasks({0, 2}, "Merge…");
        press("Merge");
        QVERIFY(waitUntilIdle());
        actOnTasks({2}, "Classes…");
        auto* classes = QApplication::activeModalWidget()->findChild<QTableWidget*>();
        classes->item(0, 0)->setCheckState(Qt::Unchecked);
        classes->item(1, 2)->setText("<b>=one");
        press("Apply");
        type("pca", "5");
        trigger("run");
        QVERIFY(waitUntilIdle());
        QCOMPARE(joined(result()->getLabelNames()).section('|', -2), "task1/2|task1/<b>=one");
        QCOMPARE(result()->tasks[0].name, "six-0+six-2");

        exportTo("matrices", m_directory / "mine.svg");
        m_window->project().save(m_directory / "built.taskscape");
        QVERIFY(waitUntilIdle());
        QVERIFY(!m_window->isWindowModified());
        QProcess cli;
        cli.setWorkingDirectory(QString::fromStdString(m_directory.path()));
        cli.start(TASKSCAPE_CLI, {"run", "built.taskscape", "--json"});
        QVERIFY(cli.waitForFinished(timeoutMs));
        const auto numbers = [](const std::string& json) { return nlohmann::json::parse(json).at("otdd").dump(); };
        QCOMPARE(numbers(cli.readAllStandardOutput().toStdString()), numbers(resultJson(*result())));
        QVERIFY(readContents(m_directory / "built-figures/mine.svg").starts_with("<?xml"));
    }

    void aChangedSourceIsUsedOnlyOnRequest()
    {
        drop({saveBlobs(m_directory / "changing.h5", {})});
        QVERIFY(waitUntilIdle());
        m_window->project().save(m_directory / "changing.taskscape");
        QVERIFY(waitUntilIdle());
        saveBlobs(m_directory / "changing.h5", {60});
        drop({m_directory / "changing.taskscape"});
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(m_window->errors().messages().join(' '), "has changed since");
        QVERIFY(!result());
        press("Use It as It Is Now");
        QVERIFY(waitUntilIdle());
        QCOMPARE(result()->tasks[0].totalRows, 60);
    }

    void unsavedWorkOutlivesItsWindow()
    {
        const auto before = ProjectModel::recoverable();
        drop(m_files);
        type("seed", "41\r");
        QVERIFY(waitUntilIdle());
        m_window->project().keepUnsavedWork();
        QVERIFY(waitUntilIdle());
        QCOMPARE(ProjectModel::recoverable(), before);
        // Without closing it, as in a crash.
        init();
        m_window->projectActions().offerRecovery();
        press("Restore It");
        QVERIFY(waitUntilIdle());
        QCOMPARE(result()->taskCount(), 4);
        QCOMPARE(result()->options.seed(), 41U);
    }

    void keepsALibraryAndMakesACellExact()
    {
        AnalysisModel& analysis = m_window->analysis();
        type("calibration-pairs", "2");
        QVERIFY(runDefaultTasks());
        const Matrix exact = valuesFor(result(), Method::Otdd);
        analysis.createLibrary(m_directory / "library");
        QVERIFY(waitUntilIdle());
        const std::vector<TaskPair> pairs = result()->getPairs();
        const TaskPair pair =
            *std::ranges::find_if(pairs, [&](const TaskPair& each) { return analysis.canMakeExact(each); });
        analysis.makeExact(pair);
        QVERIFY(waitUntilIdle());
        QCOMPARE(valuesFor(result(), Method::Estimate)(pair.first, pair.second), exact(pair.first, pair.second));
        m_window->tasks().setTarget(2);
        analysis.rankLibrary(m_directory / "library");
        QVERIFY(waitUntilIdle());
        QCOMPARE(std::get<Bars>(figure(1).figure()->panels.at(1).content).bars.at(0).name, "task2");
    }
};

TASKSCAPE_SUITE(TestWorkbench)

} // namespace taskscape::test

#include "tst_workbench.moc"
