#include "ui/review/chosen_rows_bar.h"

#include "core/persistence/chosen_rows.h"
#include "ui/dialogs/save_rows_dialog.h"
#include "ui/panels/view_panel.h"
#include "ui/panels/widgets.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace taskscape {

QWidget* createChosenRowsBar(ViewPanel& view, AnalysisModel& analysis, TaskList& tasks)
{
    auto* bar = new QWidget;
    auto* add = new QPushButton(QWidget::tr("Add as a Task"));
    auto* save = new QPushButton(QWidget::tr("Save the Rows As…"));
    add->setObjectName("addChosenRows");
    save->setObjectName("saveChosenRows");
    auto* layout = new QHBoxLayout(bar);
    layout->setContentsMargins({});
    layout->addWidget(createCaption(QWidget::tr("Select the rows of the other tasks that best cover a target.")), 1);
    layout->addWidget(add);
    layout->addWidget(save);

    // The chosen rows index the result's tasks, which are those of the list unless it is outdated.
    const auto listChosenTasks = [&view, &analysis, &tasks] {
        const std::optional<ShownView> shown = analysis.isOutdated() ? std::nullopt : view.shown();
        return shown ? makeChosenTasks(tasks.getTasks(), shown->figure->report.chosenRows) : std::vector<LoadedTask>();
    };
    const auto updateButtons = [=, &view, &analysis] {
        for (QPushButton* button : {add, save})
            button->setEnabled(!analysis.isOutdated() && view.shown());
    };
    QObject::connect(&view, &ViewPanel::stateShown, bar, updateButtons);
    updateButtons();
    QObject::connect(add, &QPushButton::clicked, bar, [=, &tasks] {
        tasks.replace({}, [parts = listChosenTasks()](const Progress& progress) {
            LoadedTask task = parts.size() == 1 ? parts.front() : mergedTask({}, parts, false, progress);
            task.spec.name = "selection";
            return std::vector{std::move(task)};
        });
    });
    QObject::connect(save, &QPushButton::clicked, bar, [=, &analysis] {
        const std::vector<LoadedTask> parts = listChosenTasks();
        askToSaveRows(bar->window(), analysis, QWidget::tr("Save the Selected Rows"), "selection", parts,
                      [parts](const Progress&) { return std::vector(parts); });
    });
    return bar;
}

} // namespace taskscape
