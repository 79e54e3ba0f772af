#pragma once

#include "ui/explore/explore_model.h"
#include "ui/explore/sample_explorer.h"

#include <QApplication>
#include <QBoxLayout>
#include <QLabel>
#include <QSplitter>

namespace taskscape::test {

/// The Data workspace's panels and inspector in a window of their own, with their models.
class ExplorerHost {
public:
    ExplorerHost()
    {
        std::vector<QWidget*> frames;
        for (const ToolPanel& panel : explorer.createPanels()) {
            auto* header = new QHBoxLayout;
            header->addWidget(new QLabel(panel.title), 1);
            header->addWidget(panel.controls);
            auto* layout = new QVBoxLayout(frames.emplace_back(new QWidget));
            frames.back()->setObjectName(QString::fromStdString(panel.key));
            layout->setContentsMargins(4, 4, 4, 4);
            layout->addLayout(header);
            layout->addWidget(panel.content, 1);
        }
        auto* left = new QSplitter(Qt::Vertical);
        left->addWidget(frames[0]);
        left->addWidget(frames[2]);
        left->setSizes({4000, 6000});
        reviewWindow.reset(frames[3]);
        auto* splitter = new QSplitter;
        splitter->addWidget(left);
        splitter->addWidget(frames[1]);
        splitter->setSizes({4500, 5500});
        auto* sidebar = new QWidget;
        sidebar->setFixedWidth(260);
        (new QVBoxLayout(sidebar))->addWidget(explorer.createSampleInspector());
        auto* layout = new QHBoxLayout(&window);
        layout->addWidget(splitter);
        layout->addWidget(sidebar);
        window.resize(1366, 768);
    }

    [[nodiscard]] ExploreModel& getModel() const { return *explorer.findChild<ExploreModel*>(); }

    template <typename Widget = QWidget>
    [[nodiscard]] Widget* findWidget(const QString& name = {}) const
    {
        return window.findChild<Widget*>(name);
    }

    [[nodiscard]] bool isIdle() const
    {
        const std::initializer_list<const QObject*> owners{&tasks, &analysis, &explorer, &window, reviewWindow.get()};
        return std::ranges::all_of(owners, [](const QObject* owner) {
            return std::ranges::none_of(owner->findChildren<JobRunner*>(), &JobRunner::isBusy);
        });
    }

    TaskList tasks;
    AnalysisModel analysis{tasks};
    SelectionModel selection;
    SampleExplorer explorer{tasks, analysis, selection, nullptr};
    QWidget window;
    std::unique_ptr<QWidget> reviewWindow;
};

} // namespace taskscape::test
