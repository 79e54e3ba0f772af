#include "ui/shell/page_bars.h"

#include "ui/review/chosen_rows_bar.h"
#include "ui/shell/pages.h"
#include "ui/shell/training_bar.h"

#include <QAction>
#include <QVBoxLayout>

namespace taskscape {

QWidget* createPageBars(Workspace& workspace, OptionFields& fields, AnalysisModel& analysis, TaskList& tasks,
                        QAction& run)
{
    auto* card = new Card;
    auto* layout = new QVBoxLayout(card);
    layout->setContentsMargins(12, 6, 8, 6);
    std::vector<std::pair<QWidget*, QStringList>> bars{
        {fields.createRow({"reference", "reference-size", "mds", "mds-dimensions"}), {agreementPage, wteErrorPage}},
        {createChosenRowsBar(workspace.view("select"), analysis, tasks), {selectPage}}};
    const auto addTrainingBar = [&](const char* page, const QString& description, const std::vector<Method>& methods) {
        auto* bar = new TrainingBar(description, methods, fields, analysis, tasks);
        bars.emplace_back(bar, QStringList{page});
        QObject::connect(bar, &TrainingBar::runRequested, &run, &QAction::trigger);
    };
    using enum Method;
    addTrainingBar(trainingPage,
                   QWidget::tr("Measure forward transfer: train on each task, then fit a new head to each other task."),
                   {Forward});
    addTrainingBar(predictorsPage, QWidget::tr("Measure forward transfer, and the scores that should predict it."),
                   {Forward, Otce, Nce, Leep, HScore, LogMe, Size});
    addTrainingBar(trajectoriesPage, QWidget::tr("Follow a network's weights from each task to each other."),
                   {Coupled, Uncoupled, Finetune});
    for (QWidget* bar : bars | std::views::keys)
        layout->addWidget(bar);
    const auto updateVisibility = [&workspace, card, bars] {
        for (const auto& [bar, pages] : bars)
            bar->setVisible(pages.contains(workspace.getPageName()));
        card->setVisible(!std::ranges::all_of(bars | std::views::keys, &QWidget::isHidden));
    };
    QObject::connect(&workspace, &Workspace::pageChanged, card, updateVisibility);
    updateVisibility();
    return card;
}

} // namespace taskscape
