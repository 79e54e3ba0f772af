#pragma once

#include "core/figure/figure_spec.h"
#include "ui/plot/export_figure.h"
#include "ui/state/analysis_model.h"

namespace taskscape {

/// The figure of the entry in `views` with the key and the choices of `spec`; null if there is none.
[[nodiscard]] FigurePtr findBuiltView(const std::vector<ShownView>& views, const ViewSpec& spec);
/// Builds each view of `spec` that `views` lacks, and adds it. One that rejects its choices becomes a notice.
void buildMissingViews(const Result& result, const FigureSpec& spec, std::vector<ShownView>& views,
                       const Progress& progress);
/// Why the panel that `spec` selects from `view` has no plot; empty if it has one.
[[nodiscard]] std::string describeMissingPanel(const ViewSpec& spec, const Figure& view);

/// Makes previews of a figure on a worker, and keeps the views that it builds until the result changes.
class FigureBuilder : public QObject {
    Q_OBJECT

public:
    FigureBuilder(const AnalysisModel& analysis, QObject* parent);

    /// A request that is under way finishes first, so that typing never restarts a slow view. Only the latest follows.
    void requestPreview(FigureSpec spec, QSize maxSize);
    /// `views` must be of the current result.
    void addViews(const std::vector<ShownView>& views);
    /// Those of the current result.
    [[nodiscard]] const std::vector<ShownView>& getViews();
    /// Calls back once the worker has ended. No signal follows.
    void stop(std::function<void()> stopped);

signals:
    /// `getViews` now has every view of the request.
    void viewsBuilt();
    void previewReady(const taskscape::PagePreview& preview);
    void progressed(const QString& text);
    void failed(const QString& message);

private:
    void startPendingRequest();
    void startRendering(const FigurePtr& figure, const Page& page);

    const AnalysisModel& m_analysis;
    ResultPtr m_result;
    std::vector<ShownView> m_views;
    std::optional<FigureSpec> m_spec;
    QSize m_maxSize;
    bool m_isPending = false;
    JobRunner m_jobs{this};
};

} // namespace taskscape
