#include "ui/shell/drill_down.h"

#include "core/figure/selection_details.h"
#include "ui/icons.h"
#include "ui/shell/pages.h"

#include <QAction>

namespace taskscape {

QList<QAction*> createDrillDownActions(Workspace& workspace, AnalysisModel& analysis, SelectionModel& selection)
{
    using Condition = std::function<bool(const Result&, const Selection&)>;
    QList<QAction*> actions;
    const auto addAction = [&](const char* iconName, const QString& text, const char* page, const char* slowView,
                               const Condition& isApplicable) {
        QAction* action = actions.emplace_back(new QAction(getIcon(iconName), text, &workspace));
        action->setEnabled(false);
        QObject::connect(action, &QAction::triggered, &workspace, [&workspace, page, slowView] {
            workspace.showPage(page);
            if (slowView)
                workspace.view(slowView).compute();
        });
        const auto update = [=, &analysis, &selection] {
            const ResultPtr& result = analysis.result();
            action->setEnabled(result && !result->inputs.tasks.empty() && !selection.selection().empty() &&
                               isApplicable(*result, selection.selection()));
        };
        QObject::connect(&selection, &SelectionModel::changed, action, update);
        QObject::connect(&analysis, &AnalysisModel::resultChanged, action, update);
    };
    const auto isPair = [](const Selection& items) { return findSelectedPair(items) && !items.front().row; };
    addAction("lightbulb", QAction::tr("Explain This Pair"), explainPage, nullptr,
              [=](const Result&, const Selection& items) { return isPair(items); });
    addAction("images", QAction::tr("Show the Samples"), samplesPage, nullptr,
              [](const Result&, const Selection&) { return true; });
    addAction("bullseye", QAction::tr("Explain WTE's Error"), wteErrorPage, nullptr,
              [=](const Result& result, const Selection& items) { return isPair(items) && result.find(Method::Wte); });
    addAction("arrow-left-right", QAction::tr("Test for Shift"), shiftPage, "shift",
              [=](const Result& result, const Selection& items) {
                  return isPair(items) && !items.front().label && result.report.finished;
              });
    addAction("signpost-split", QAction::tr("Rank Sources for This Task"), rankPage, "rank",
              [](const Result& result, const Selection& items) {
                  return items.size() == 1 && !items.front().label && result.report.finished &&
                         result.taskCount() > 1 && !result.getTarget();
              });
    for (const ViewPanel* view : workspace.views()) {
        QObject::connect(
            &view->figureWidget(), &FigureWidget::activated, &workspace,
            [actions, &selection](const Selection& items) {
                selection.select(items);
                if (const auto found = std::ranges::find_if(actions, &QAction::isEnabled); found != actions.end())
                    (*found)->trigger();
            },
            Qt::QueuedConnection);
    }
    return actions;
}

} // namespace taskscape
