#include "core/training/learner.h"
#include "tests/support/window_suite.h"
#include "ui/panels/number_field.h"
#include "ui/shell/command_palette.h"
#include "ui/shell/inspector.h"
#include "ui/shell/pages.h"
#include "ui/theme.h"

#include <QCheckBox>
#include <QFileDialog>
#include <QLabel>
#include <QListWidget>
#include <QMessageBox>
#include <QTextBrowser>

namespace taskscape::test {

class TestShell : public WindowSuite {
    Q_OBJECT

    [[nodiscard]] Workspace& getWorkspace() const { return m_window->workspace(); }

    [[nodiscard]] QString getVisiblePanelKeys() const
    {
        QStringList keys;
        for (const PanelDock* dock : m_window->findChildren<PanelDock*>()) {
            if (dock->isVisible())
                keys << dock->objectName();
        }
        keys.sort();
        return keys.join(' ');
    }

    void runCommand(const QString& words)
    {
        trigger("command-palette");
        auto* search = m_window->findChild<CommandPalette*>()->findChild<QLineEdit*>();
        QTest::keyClicks(search, words + '\r');
        QApplication::sendPostedEvents(nullptr, QEvent::DeferredDelete);
        QVERIFY(waitUntilIdle());
    }

    void doubleClick(std::string_view key, const Selection& items)
    {
        const FigureWidget& widget = panel(key).figureWidget();
        QTest::mouseDClick(widget.canvas(), Qt::LeftButton, {}, widget.getPosition(items).value());
        QVERIFY(waitUntilIdle());
    }

private slots:
    void testEveryPageShowsItsPanelsInASmallWindow()
    {
        QVERIFY(runDefaultTasks());
        m_window->resize(1366, 728);
        for (const WorkspaceInfo& workspace : getWorkspaces()) {
            for (const PageInfo& page : workspace.pages) {
                getWorkspace().showPage(page.name);
                QApplication::processEvents();
                QStringList expected;
                for (const PageInfo::Column& column : page.columns) {
                    for (const auto& [key, height] : column.panels)
                        expected << QString::fromStdString(key);
                }
                expected.sort();
                QCOMPARE(getVisiblePanelKeys(), expected.join(' '));
                QVERIFY2(m_window->size() == QSize(1366, 728), page.name);
            }
        }
    }

    void testDoubleClickOnAHeaderMaximisesAndRestores()
    {
        QVERIFY(runDefaultTasks());
        const PanelDock& dock = getWorkspace().getDock("labels");
        const QRect original = dock.geometry();
        QTest::mouseDClick(dock.titleBarWidget(), Qt::LeftButton, {}, {3, 3});
        QTRY_COMPARE(dock.size(), getWorkspace().size());
        QCOMPARE(getVisiblePanelKeys(), "labels");
        QTest::mouseDClick(dock.titleBarWidget(), Qt::LeftButton, {}, {3, 3});
        QTRY_COMPARE(dock.geometry(), original);
    }

    void testDoubleClickLeadsToTheExplanationOrTheSamples()
    {
        QVERIFY(runDefaultTasks());
        doubleClick("matrices", {{1}, {3}});
        QCOMPARE(getWorkspace().getPageName(), explainPage);
        QCOMPARE(panel("explain").shown().value().spec.choices.at("second"), "task3");
        getWorkspace().showPage(overviewPage);
        QVERIFY(waitUntilIdle());
        doubleClick("maps", {{2}});
        QCOMPARE(getWorkspace().getPageName(), samplesPage);
        QCOMPARE(m_window->selection().selection(), (Selection{{2}}));
    }

    void testInspectorListsTheNearestTasksInOrder()
    {
        QVERIFY(runDefaultTasks());
        m_window->tasks().setData(m_window->tasks().index(1), "<b>one", Qt::EditRole);
        trigger("run");
        auto* inspector = m_window->findChild<Inspector*>();
        inspector->show();
        QVERIFY(waitUntilIdle());
        m_window->selection().select({{0}});
        QTRY_COMPARE(inspector->findChild<QLabel*>("inspected")->text(), "task0");
        std::vector<Index> order{1, 2, 3};
        std::ranges::sort(order, {}, [&](Index task) { return valuesFor(result(), Method::Otdd)(0, task); });
        auto* neighbours = inspector->findChild<QLabel*>("neighbours");
        VERIFY_CONTAINS(neighbours->text(), "&lt;b&gt;one");
        emit neighbours->linkActivated("2");
        QCOMPARE(m_window->selection().selection(), (Selection{{order[2]}}));
    }

    void testOptionsShowWhatAppliesAndASearchFindsTheRest()
    {
        QVERIFY(runDefaultTasks());
        const auto isShown = [this](const char* name) {
            const auto* options = m_window->findChild<OptionsPanel*>();
            return options->findChild<QWidget*>(name)->isVisibleTo(options);
        };
        QVERIFY(isShown("samples") && isShown("scale") && !isShown("encoder") && !isShown("pca"));
        m_window->findChild<QCheckBox*>("advanced")->click();
        QVERIFY(isShown("pca") && !isShown("epsilon"));
        m_window->findChild<QCheckBox*>("sinkhorn")->click();
        QVERIFY(isShown("epsilon"));
        runCommand("--projections");
        QVERIFY(m_window->findChild<QLineEdit*>("projections")->isVisible() && !isShown("samples"));
    }

    void testNumberFieldStepsWithinItsRange()
    {
        QWidget* field = m_window->findChild<QLineEdit*>("shrinkage")->parentWidget();
        QTest::keyClick(field, Qt::Key_Down);
        QCOMPARE(optionSpec("shrinkage").get(m_window->analysis().options()), "0");
        for (int step = 0; step < 200; ++step)
            QTest::keyClick(field, Qt::Key_Up);
        QCOMPARE(optionSpec("shrinkage").get(m_window->analysis().options()), "1");
        QVERIFY(m_window->errors().messages().empty());
    }

    void testChangingAWteOptionUpdatesWteAndReusesOtdd()
    {
        QVERIFY(runDefaultTasks());
        const ResultPtr before = result();
        type("mds-dimensions", "1\r");
        QVERIFY(waitUntilIdle() && !m_window->analysis().isOutdated());
        const ResultPtr expected = analyse(m_window->tasks().datasets(), {{"mds-dimensions", "1"}});
        QVERIFY(valuesFor(before, Method::Wte) != valuesFor(result(), Method::Wte));
        QCOMPARE(relativeError(valuesFor(result(), Method::Wte), valuesFor(expected, Method::Wte)), 0.0);
        QCOMPARE(result()->report.seconds.at("otdd"), before->report.seconds.at("otdd"));
    }

    void testNewProjectAsksFirstAndThenClearsTheResult()
    {
        QVERIFY(runDefaultTasks());
        drop({m_directory / "absent.npz"});
        runCommand("new project");
        m_window->findChild<QMessageBox*>()->button(QMessageBox::Cancel)->click();
        QVERIFY(waitUntilIdle() && result() && !m_window->errors().messages().empty());
        runCommand("new project");
        press("Don't Save");
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_window->tasks().rowCount(), 0);
        QVERIFY(!result() && m_window->errors().messages().empty());
        QVERIFY(!panel("matrices").figureWidget().figure()->hasPlot());
    }

    void testQuitSavesTheProjectOnRequest()
    {
        QVERIFY(runDefaultTasks());
        const auto path = m_directory / "quit.taskscape";
        m_window->project().save(path);
        QVERIFY(waitUntilIdle());
        type("seed", "987\r");
        QVERIFY(!m_window->close());
        m_window->findChild<QMessageBox*>()->button(QMessageBox::Save)->click();
        QTRY_VERIFY_WITH_TIMEOUT(!m_window->isVisible(), timeoutMs);
        QVERIFY(readContents(path).contains("987"));
    }

    void testTransferPageEstimatesTheTimeAndStartsTraining()
    {
        if (!Learner::isInstalled())
            QSKIP("This build has no libtorch.");
        for (const char* option : {"repeats", "epochs", "transfer-epochs"})
            type(option, "1\r");
        drop({m_files[0], m_files[1]});
        getWorkspace().showPage(trainingPage);
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(m_window->findChild<QLabel*>("training-estimate")->text(), "About ");
        press("Start Training");
        QVERIFY(waitUntilIdle());
        QCOMPARE(result()->find(Method::Forward)->cell(0, 1), Cell::Done);
        QCOMPARE(m_window->findChild<QLabel*>("training-estimate")->text(), "Training has finished.");
    }

    void testSampleMapButtonMakesAFigure()
    {
        QVERIFY(runDefaultTasks());
        getWorkspace().showPage(samplesPage);
        m_window->findChild<QAbstractButton*>("mapExport")->click();
        QVERIFY(waitUntilIdle());
        const ViewSpec view = m_window->project().figures().at(0).views.at(0);
        QCOMPARE(view.view, "sample-map");
        QCOMPARE(view.choices.at("projection"), "umap");
    }

    void testSeveralDirectoriesAreAddedAtOnce()
    {
        for (const char* directory : {"sets/first/a", "sets/first/b", "sets/second/a", "sets/second/b"}) {
            create_directories(m_directory / directory);
            QImage image(4, 4, QImage::Format_RGB32);
            image.fill(Qt::red);
            QVERIFY(image.save(QString::fromStdString(m_directory / directory / "0.png")));
        }
        trigger("add-directories");
        auto* dialog = m_window->findChild<QFileDialog*>();
        dialog->setDirectory(QString::fromStdString(m_directory / "sets"));
        auto* list = dialog->findChild<QAbstractItemView*>("listView");
        QTRY_COMPARE(list->model()->rowCount(list->rootIndex()), 2);
        list->selectAll();
        QMetaObject::invokeMethod(dialog, "accept");
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_window->tasks().rowCount(), 2);
    }

    void testHelpShowsTheManualAndDefinesTheMethods()
    {
        runCommand("help manual");
        VERIFY_CONTAINS(m_window->findChild<QTextBrowser*>()->toPlainText(), "The desktop app");
        VERIFY_CONTAINS(m_window->findChild<QCheckBox*>("otdd")->toolTip(), "transport dataset distance");
    }

    void testManualLinkOpensItsPage()
    {
        runCommand("help manual");
        auto* browser = m_window->findChild<QTextBrowser*>();
        QTest::keyClick(browser, Qt::Key_Tab);
        QTest::keyClick(browser, Qt::Key_Return);
        QCOMPARE(browser->source().fileName(), "start.md");
        QCOMPARE(browser->window()->findChild<QListWidget*>()->currentItem()->text(), "Five-minute start");
    }

    void testUncheckedBoxHasContrastInTheDarkTheme()
    {
        applyTheme(Theme::Dark);
        QCheckBox box;
        const QImage image = box.grab().toImage();
        int maxLightness = 0;
        for (int x = 0; x < image.width(); ++x)
            maxLightness = std::max(maxLightness, image.pixelColor(x, image.height() / 2).lightness());
        const int background = box.palette().color(QPalette::Base).lightness();
        applyTheme(Theme::Light);
        QCOMPARE_GT(maxLightness, background + 80);
    }
};

TASKSCAPE_SUITE(TestShell)

} // namespace taskscape::test

#include "tst_shell.moc"
