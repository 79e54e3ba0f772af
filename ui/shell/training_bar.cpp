#include "ui/shell/training_bar.h"

#include "core/analysis/training_time.h"
#include "core/base/text.h"
#include "ui/flat_style.h"
#include "ui/icons.h"

#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>

namespace taskscape {

TrainingBar::TrainingBar(const QString& description, std::vector<Method> methods, OptionFields& fields,
                         AnalysisModel& analysis, TaskList& tasks)
    : m_methods(std::move(methods)), m_analysis(analysis), m_tasks(tasks), m_estimate(createCaption()),
      m_start(new QPushButton(getIcon("cpu"), tr("Start Training")))
{
    makePrimary(*m_start);
    m_estimate->setObjectName("training-estimate");
    auto* text = new QVBoxLayout;
    text->setSpacing(0);
    text->addWidget(new QLabel(description));
    text->addWidget(m_estimate);
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins({});
    layout->addLayout(text, 1);
    layout->addWidget(fields.createRow({"budget"}));
    layout->addWidget(m_start);

    connect(m_start, &QPushButton::clicked, this, [this] {
        m_analysis.setOptions(getTrainingOptions());
        emit runRequested();
    });
    const auto invalidateEstimate = [this] {
        m_isEstimateOutdated = true;
        updateState();
    };
    connect(&analysis, &AnalysisModel::optionsChanged, this, invalidateEstimate);
    connect(&tasks, &TaskList::edited, this, invalidateEstimate);
    connect(&analysis, &AnalysisModel::stateChanged, this, &TrainingBar::updateState);
    connect(&m_jobs, &JobRunner::failed, m_estimate, &QLabel::setText);
}

Options TrainingBar::getTrainingOptions() const
{
    std::string keys;
    for (const MethodInfo& info : methodInfos) {
        if (m_analysis.options().wants(info.method) || std::ranges::contains(m_methods, info.method))
            keys.append(keys.empty() ? "" : ",").append(info.key);
    }
    return withSettings(m_analysis.options(), {{"method", keys}});
}

void TrainingBar::showEvent(QShowEvent* /*event*/)
{
    updateState();
}

void TrainingBar::hideEvent(QHideEvent* /*event*/)
{
    updateState();
}

void TrainingBar::updateState()
{
    const bool canStart = m_tasks.rowCount() > 1 && !m_analysis.isBusy();
    m_start->setEnabled(canStart);
    // The estimate times training steps, so it must not compete with a run.
    if ((!canStart || !isVisible()) && m_jobs.isBusy()) {
        m_jobs.cancel();
        m_isEstimateOutdated = true;
    }
    if (!isVisible() || !m_isEstimateOutdated)
        return;
    const ResultPtr& result = m_analysis.result();
    if (canStart && result && result->report.finished && !m_analysis.isOutdated() &&
        std::ranges::all_of(m_methods, [&](Method method) { return result->options.wants(method); }))
        return m_estimate->setText(tr("Training has finished."));
    m_estimate->setText(canStart              ? tr("Estimating the time…")
                        : m_analysis.isBusy() ? tr("A run is in progress. The status bar shows its remaining time.")
                        : result && m_tasks.rowCount() == 0
                            ? tr("To train, add the datasets of at least two tasks. A saved result has no rows.")
                            : tr("Add at least two tasks."));
    if (!canStart)
        return;
    m_isEstimateOutdated = false;
    m_jobs.cancel();
    m_jobs.start([this, datasets = m_tasks.datasets(),
                  request = Request{getTrainingOptions(), m_tasks.target()}](const JobRunner::Link& link) {
        const std::optional<StageCache> cache = StageCache::standard();
        const double seconds =
            estimateTrainingSeconds(datasets, request, {cache ? &*cache : nullptr, nullptr, link.progress});
        link.post([this, seconds] {
            m_estimate->setText(tr("About %1 on this computer. Finished networks are cached.")
                                    .arg(QString::fromStdString(shortDuration(seconds))));
        });
    });
}

} // namespace taskscape
