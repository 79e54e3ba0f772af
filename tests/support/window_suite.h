#pragma once

#include "tests/support/files.h"
#include "tests/support/test.h"
#include "ui/main_window.h"

#include <QAbstractButton>
#include <QAbstractItemModelTester>
#include <QLineEdit>
#include <QMimeData>

namespace taskscape::test {

/// A main window for each test, and a user's ways of working it.
class WindowSuite : public QObject {
    Q_OBJECT

protected:
    static constexpr int timeoutMs = 60000;
    Scratch m_directory;
    std::vector<std::filesystem::path> m_files;
    std::unique_ptr<MainWindow> m_window;

    [[nodiscard]] FigureWidget& figure(std::size_t view) const
    {
        return m_window->workspace().views().at(view)->figureWidget();
    }
    [[nodiscard]] ViewPanel& panel(std::string_view key) const { return m_window->workspace().view(key); }
    void exportTo(std::string_view key, const std::filesystem::path& path) const
    {
        const ShownView shown = panel(key).shown().value();
        m_window->publisher().exportFigure(shown.figure, {{}, {shown.spec}}, path);
    }
    static void drag(const FigureWidget& widget, const QList<QPoint>& path)
    {
        QTest::mousePress(widget.canvas(), Qt::LeftButton, {}, path.front());
        for (const QPoint& point : path)
            QTest::mouseMove(widget.canvas(), point);
        QTest::mouseRelease(widget.canvas(), Qt::LeftButton, {}, path.back());
    }
    [[nodiscard]] const ResultPtr& result() const { return m_window->analysis().result(); }
    void trigger(const char* action) { m_window->findChild<QAction*>(action)->trigger(); }

    [[nodiscard]] bool waitUntilIdle() const
    {
        const auto isIdle = [this] {
            // The end of one job starts the next from a queued call, so one quiet moment is not enough.
            for (int round = 0; round < 3; ++round) {
                QApplication::processEvents();
                if (std::ranges::any_of(m_window->findChildren<JobRunner*>(), &JobRunner::isBusy))
                    return false;
            }
            return true;
        };
        return QTest::qWaitFor(isIdle, timeoutMs);
    }

    void drop(const std::vector<std::filesystem::path>& paths)
    {
        QList<QUrl> urls;
        for (const auto& path : paths)
            urls << QUrl::fromLocalFile(QString::fromStdString(path));
        QMimeData data;
        data.setUrls(urls);
        QDragEnterEvent enter({50, 200}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QDropEvent release({50, 200}, Qt::CopyAction, &data, Qt::LeftButton, {});
        QApplication::sendEvent(m_window.get(), &enter);
        QApplication::sendEvent(m_window.get(), &release);
    }

    [[nodiscard]] bool runDefaultTasks()
    {
        drop(m_files);
        trigger("run");
        return waitUntilIdle() && result() && result()->report.finished;
    }

    void type(const char* option, const QString& text)
    {
        auto* field = m_window->findChild<QLineEdit*>(option);
        field->selectAll();
        QTest::keyClicks(field, text);
    }

    void click(std::size_t view, const Selection& items, Qt::KeyboardModifiers keys = {})
    {
        QTest::mouseClick(figure(view).canvas(), Qt::LeftButton, keys, figure(view).getPosition(items).value());
    }

    void press(const QString& text)
    {
        for (QAbstractButton* button : m_window->findChildren<QAbstractButton*>()) {
            if (button->text() == text && button->isVisible())
                return button->click();
        }
        QFAIL(qPrintable("There is no button " + text));
    }

    void actOnTasks(std::initializer_list<int> rows, const QString& text)
    {
        auto* list = m_window->findChild<TasksPanel*>();
        list->clearSelection();
        for (const int row : rows)
            list->selectionModel()->select(m_window->tasks().index(row), QItemSelectionModel::Select);
        const QList<QAction*> actions = list->actions();
        (*std::ranges::find(actions, text, &QAction::text))->trigger();
        QVERIFY(waitUntilIdle());
    }

protected slots:
    void initTestCase()
    {
        for (const std::uint64_t seed : {0, 1, 2, 3})
            m_files.push_back(saveBlobs(m_directory / fmt::format("task{}.h5", seed),
                                        {120, 64, 3, seed, static_cast<int>(10 * seed)}));
    }

    void init()
    {
        m_window = std::make_unique<MainWindow>();
        new QAbstractItemModelTester(&m_window->tasks(), m_window.get());
        m_window->resize(1600, 900);
        m_window->show();
        QVERIFY(QTest::qWaitForWindowExposed(m_window.get()));
    }

    void cleanup() { m_window.reset(); }
};

} // namespace taskscape::test
