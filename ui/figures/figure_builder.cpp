#include "ui/figures/figure_builder.h"

#include "core/queries/registry.h"
#include "ui/state/option_text.h"

namespace taskscape {

FigurePtr findBuiltView(const std::vector<ShownView>& views, const ViewSpec& spec)
{
    const auto found = std::ranges::find_if(
        views, [&](const ShownView& view) { return view.spec.view == spec.view && view.spec.choices == spec.choices; });
    return found == views.end() ? nullptr : found->figure;
}

void buildMissingViews(const Result& result, const FigureSpec& spec, std::vector<ShownView>& views,
                       const Progress& progress)
{
    for (const ViewSpec& view : spec.views) {
        if (findBuiltView(views, view))
            continue;
        Figure figure;
        try {
            const ViewInfo& info = findView(view.view);
            const std::optional<StageCache> cache = info.isQuery ? StageCache::standard() : std::nullopt;
            figure = info.makeFigure(result, view.choices, {cache ? &*cache : nullptr, nullptr, progress});
        } catch (const InputError& error) {
            figure.panels.push_back({{}, {}, Notice{toAppText(error.getMessage()).toStdString()}});
        }
        views.push_back({{view.view, view.choices}, std::make_shared<const Figure>(std::move(figure))});
    }
}

std::string describeMissingPanel(const ViewSpec& spec, const Figure& view)
{
    const bool selectsAll = !spec.edits.contains("panel");
    if (selectsAll && view.hasPlot())
        return {};
    const std::size_t index = selectsAll ? 0 : parseNumber<std::size_t>(spec.edits.at("panel")).value_or(SIZE_MAX);
    if (index >= view.panels.size() && (view.hasPlot() || view.panels.empty()))
        return fmt::format("The view \"{}\" has no such panel for this result.", spec.view);
    const auto* notice = std::get_if<Notice>(&view.panels[index < view.panels.size() ? index : 0].content);
    return notice ? notice->text : "";
}

FigureBuilder::FigureBuilder(const AnalysisModel& analysis, QObject* parent) : QObject(parent), m_analysis(analysis)
{
    connect(&m_jobs, &JobRunner::busyChanged, this, &FigureBuilder::startPendingRequest, Qt::QueuedConnection);
    connect(&m_jobs, &JobRunner::failed, this, &FigureBuilder::failed);
    connect(&m_jobs, &JobRunner::progressed, this, [this](double, const QString& text) { emit progressed(text); });
    connect(&analysis, &AnalysisModel::resultChanged, this, [this](const ResultPtr& result) {
        if (!m_spec || (result && !result->report.finished))
            return;
        m_jobs.cancel();
        requestPreview(*m_spec, m_maxSize);
    });
}

const std::vector<ShownView>& FigureBuilder::getViews()
{
    if (std::exchange(m_result, m_analysis.result()) != m_analysis.result())
        m_views.clear();
    return m_views;
}

void FigureBuilder::addViews(const std::vector<ShownView>& views)
{
    for (const ShownView& view : views) {
        if (!findBuiltView(getViews(), view.spec))
            m_views.push_back(view);
    }
}

void FigureBuilder::requestPreview(FigureSpec spec, QSize maxSize)
{
    m_spec = std::move(spec);
    m_maxSize = maxSize;
    m_isPending = true;
    startPendingRequest();
}

void FigureBuilder::stop(std::function<void()> stopped)
{
    m_spec.reset();
    m_isPending = false;
    m_jobs.cancelAndThen(std::move(stopped));
}

void FigureBuilder::startPendingRequest()
{
    if (m_jobs.isBusy() || !std::exchange(m_isPending, false))
        return;
    if (!m_analysis.result())
        return emit failed(tr("There is no result to draw. Run the tasks."));
    m_jobs.start(
        [this, spec = *m_spec, result = m_analysis.result(), views = getViews()](const JobRunner::Link& link) mutable {
            buildMissingViews(*result, spec, views, link.progress);
            link.post([this, result, views] {
                if (result == m_analysis.result())
                    addViews(views);
                emit viewsBuilt();
            });
            const auto figure = std::make_shared<const Figure>(
                composeFigure(spec, [&](const ViewSpec& view) { return findBuiltView(views, view); }));
            link.post([this, figure, page = parsePage(spec.page)] { startRendering(figure, page); });
        });
}

void FigureBuilder::startRendering(const FigurePtr& figure, const Page& page)
{
    if (!figure->hasPlot())
        return emit failed(tr("No panel of this figure has a plot for this result."));
    m_jobs.start([this, render = preparePreview(figure, page, m_maxSize)](const JobRunner::Link& link) {
        link.post([this, preview = render()] { emit previewReady(preview); });
    });
}

} // namespace taskscape
