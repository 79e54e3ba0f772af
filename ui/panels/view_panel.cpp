#include "ui/panels/view_panel.h"

#include "core/analysis/preview.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "ui/dialogs/dialog_frame.h"
#include "ui/flat_style.h"
#include "ui/icons.h"
#include "ui/panels/widgets.h"
#include "ui/state/option_text.h"

#include <QMenu>
#include <QPushButton>
#include <QShortcut>
#include <QToolButton>

namespace taskscape {
namespace {

FigurePtr noticeFigure(std::string text)
{
    return std::make_shared<const Figure>(Figure{{}, {{{}, {}, Notice{std::move(text)}}}});
}

} // namespace

ViewPanel::ViewPanel(const ViewInfo& info, AnalysisModel& analysis, SelectionModel& selection, QWidget* parent)
    : QWidget(parent), m_info(info), m_analysis(analysis), m_selection(selection), m_controls(new QWidget(this)),
      m_fields(new ChoiceFields(info)), m_compute(new QPushButton(tr("Compute"))), m_statusCard(new Card(warningTint)),
      m_status(plainLabel()), m_summary(plainLabel()), m_figure(new FigureWidget),
      m_export(new QAction(tr("Export…"), this))
{
    setAccessibleName(QString::fromStdString(info.title));
    m_export->setIcon(getIcon("box-arrow-up"));
    m_export->setToolTip(tr("Make a figure for a paper, or save its numbers"));
    auto* controls = new QHBoxLayout(m_controls);
    controls->setContentsMargins({});
    controls->setSpacing(4);
    controls->addWidget(m_fields);
    controls->addWidget(m_compute);
    controls->addWidget(createToolButton(m_export));
    auto* statusLayout = new QVBoxLayout(m_statusCard);
    statusLayout->setContentsMargins(8, 4, 8, 4);
    statusLayout->addWidget(m_status);
    m_summary->setContentsMargins(6, 2, 6, 6);
    m_summary->hide();
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addWidget(m_statusCard);
    layout->addWidget(m_summary);
    layout->addWidget(m_figure, 1);
    m_figure->setSingleTitleVisible(false);
    makePrimary(*m_compute);
    m_compute->setVisible(info.isSlow);
    m_compute->setToolTip(tr("Ctrl+Enter"));
    reset();

    connect(m_export, &QAction::triggered, this, &ViewPanel::exportAsked);
    connect(m_compute, &QPushButton::clicked, this, [this] { m_builds.isBusy() ? cancel() : compute(); });
    connect(new QShortcut(Qt::CTRL | Qt::Key_Return, m_compute), &QShortcut::activated, m_compute, &QPushButton::click);
    connect(m_fields, &ChoiceFields::chosen, this, &ViewPanel::choose);
    connect(m_figure, &FigureWidget::orderAsked, this, &ViewPanel::choose);
    connect(m_figure, &FigureWidget::picked, &selection, &SelectionModel::select);
    connect(m_figure, &FigureWidget::menuRequested, this, &ViewPanel::showMenu);
    connect(&selection, &SelectionModel::changed, this, [this] {
        m_mustFollow = m_info.followsItself || !m_figure->canvas()->hasFocus();
        synchronise();
    });
    // Queued, so that the selection has been carried over to the new result.
    connect(&analysis, &AnalysisModel::resultChanged, this, &ViewPanel::synchronise, Qt::QueuedConnection);
    connect(&analysis, &AnalysisModel::stateChanged, this, &ViewPanel::showState);
    connect(&m_builds, &JobRunner::failed, this,
            [this](const QString& message) { showFigure(noticeFigure(message.toStdString()), m_building); });
    connect(&m_builds, &JobRunner::busyChanged, this, &ViewPanel::synchronise, Qt::QueuedConnection);
    connect(&m_builds, &JobRunner::progressed, this, [this](double, const QString& text) {
        m_status->setText(text);
        m_statusCard->setVisible(m_info.isQuery);
    });
    connect(&analysis, &AnalysisModel::cleared, this, &ViewPanel::reset);
}

void ViewPanel::reset()
{
    cancel();
    m_choices.clear();
    m_shown = m_building = m_prompted = {};
    m_fields->showChoices({}, {});
    m_summary->hide();
    showNotice(tr("Press Run to compare the tasks."));
    showState();
}

std::optional<ShownView> ViewPanel::shown() const
{
    if (m_shown.result != m_analysis.result() || !m_figure->figure()->hasPlot() || m_shown.result->preview)
        return std::nullopt;
    return ShownView{{m_info.key, m_shown.choices}, m_figure->figure()};
}

QString ViewPanel::status() const
{
    return m_status->text();
}

void ViewPanel::choose(const ViewParameters& changes)
{
    for (const auto& [key, value] : changes)
        m_choices[key] = value;
    std::erase_if(m_choices, [](const auto& entry) { return entry.second.empty(); });
    synchronise();
}

void ViewPanel::showEvent(QShowEvent* /*event*/)
{
    synchronise();
}

void ViewPanel::follow()
{
    const Result& result = *m_analysis.result();
    const Selection& selection = m_selection.selection();
    if (std::exchange(m_mustFollow, false) && m_info.follow && existsIn(result, selection)) {
        for (const auto& [key, value] : m_info.follow(result, selection))
            m_choices[key] = value;
    }
    // A task or a method that was chosen may be gone.
    std::erase_if(m_choices, [&](const auto& entry) {
        const OptionInfo& spec = *std::ranges::find(m_info.options, entry.first, &OptionInfo::name);
        const bool isListed =
            spec.type == OptionType::Task || spec.type == OptionType::Attribute || spec.type == OptionType::Method;
        return entry.second.empty() ||
               (isListed && !std::ranges::contains(listOptionValues(spec, result), entry.second));
    });
    m_fields->showChoices(result, m_choices);
}

void ViewPanel::synchronise()
{
    if (!isVisible() || !m_analysis.result())
        return showState();
    if (m_figure->selection() != m_selection.selection())
        m_figure->setSelection(m_selection.selection());
    follow();
    const bool isPicture = !m_info.isQuery;
    // A picture is let finish, or none would appear while a run fills the result.
    if (!m_info.isSlow && m_builds.isBusy() && m_building != getRequestedInputs() &&
        (!isPicture || m_building.choices != m_choices))
        cancel();
    if (m_info.isSlow && !m_figure->figure()->hasPlot() && m_shown != getRequestedInputs())
        showComputePrompt();
    else if (!m_info.isSlow && !m_builds.isBusy() && m_shown != getRequestedInputs() &&
             (isPicture || !m_analysis.isBusy() || m_analysis.result()->report.finished))
        compute();
    showState();
}

void ViewPanel::showComputePrompt()
{
    if (m_builds.isBusy() || std::exchange(m_prompted, getRequestedInputs()) == getRequestedInputs())
        return;
    showNotice(tr("Press Compute."));
    m_estimates.cancel();
    if (!m_info.estimateSeconds || !m_prompted.result->report.finished)
        return;
    m_estimates.start([this, &info = m_info, from = m_prompted](const JobRunner::Link& link) {
        const std::optional<StageCache> cache = StageCache::standard();
        const double seconds = info.estimateSeconds(
            {*from.result, info.options, from.choices, {cache ? &*cache : nullptr, nullptr, link.progress}});
        link.post([this, seconds] {
            showNotice(tr("Press Compute. It takes about %1 on this computer.")
                           .arg(QString::fromStdString(shortDuration(seconds))));
        });
    });
}

void ViewPanel::cancel()
{
    m_builds.cancel();
    m_estimates.cancel();
}

void ViewPanel::compute()
{
    if (!m_analysis.result())
        return;
    cancel();
    m_building = getRequestedInputs();
    m_builds.start([this, &info = m_info, from = m_building](const JobRunner::Link& link) {
        const std::optional<StageCache> cache = StageCache::standard();
        const ResultPtr result = from.result->preview && !info.isQuery
                                     ? std::make_shared<const Result>(applyPreview(*from.result))
                                     : from.result;
        const auto figure = std::make_shared<const Figure>(
            info.makeFigure(*result, from.choices, {cache ? &*cache : nullptr, nullptr, link.progress}));
        link.post([this, figure, from] { showFigure(figure, from); });
    });
    showState();
}

void ViewPanel::showFigure(const FigurePtr& figure, const Inputs& from)
{
    // A zoom is kept while a run fills in the same picture.
    const bool isSame = m_shown.result && m_shown.choices == from.choices &&
                        m_shown.result->getClassOffsets() == from.result->getClassOffsets();
    m_shown = from;
    m_prompted = {};
    m_summary->setText(toAppText(figure->report.summary));
    m_summary->setVisible((figure->isAnswer || m_info.showsSummary) && !figure->report.summary.empty());
    m_figure->setFigure(figure, isSame);
    showState();
}

void ViewPanel::showNotice(const QString& text)
{
    m_figure->setFigure(noticeFigure(m_info.help + "\n\n" + text.toStdString()));
}

void ViewPanel::showState()
{
    const bool hasPlot = m_figure->figure()->hasPlot();
    const bool isPreview = m_shown.result && m_shown.result->preview;
    m_export->setEnabled(hasPlot && m_shown.result == m_analysis.result() && !isPreview);
    m_compute->setEnabled(m_analysis.result() && m_analysis.result()->report.finished);
    m_compute->setText(m_builds.isBusy() ? tr("Stop") : tr("Compute"));
    emit stateShown();
    if (m_builds.isBusy() && m_info.isQuery)
        return;
    m_status->setText(!hasPlot ? QString()
                      : m_analysis.isOutdated() && (!m_analysis.isBusy() || !m_analysis.result()->report.finished)
                          ? tr("Stale: the tasks or options have changed. Press Run.")
                      : m_info.isSlow && m_shown != getRequestedInputs()
                          ? tr("Stale: the options or the result have changed. Press Compute.")
                      : isPreview && m_analysis.isBusy() ? tr("Preview: approximate until the run ends.")
                      : isPreview                        ? tr("Preview: approximate. Press Run for the exact values.")
                                                         : QString());
    m_statusCard->setVisible(!m_status->text().isEmpty());
}

void ViewPanel::showMenu(QPoint position)
{
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    const Selection& selection = m_selection.selection();
    if (selection.size() == 2 && m_analysis.canMakeExact({selection[0].task, selection[1].task}))
        menu->addAction(tr("Compute This Pair's Exact OTDD"), this,
                        [this, pair = TaskPair(selection[0].task, selection[1].task)] { m_analysis.makeExact(pair); });
    menu->addActions(actions());
    menu->addSeparator();
    menu->addAction(tr("Reset Zoom"), this, [this] { m_figure->resetZoom(); });
    menu->addAction(m_export);
    for (const ResultTable& table : m_figure->figure()->report.tables)
        menu->addAction(
            tr("Export the Table of %1…").arg(QString::fromStdString(table.key)), this,
            [this, kept = std::shared_ptr<const ResultTable>(m_figure->figure(), &table)] { emit tableAsked(*kept); });
    menu->popup(position);
}

} // namespace taskscape
