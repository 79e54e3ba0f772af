#pragma once

#include "core/figure/name_prefix.h"
#include "core/figure/view.h"
#include "ui/plot/panel_geometry.h"
#include "ui/plot/plot_style.h"

#include <qcustomplot.h>

namespace taskscape {

struct Hit {
    Selection items;
    std::string description;
    /// Whether it is the name of a heatmap's row or column.
    bool isName = false;
};

/// What a colour bar says about the heatmaps that share it.
struct ColourBarContent {
    QString title;
    bool isClampedBelow = false;
    bool isClampedAbove = false;

    bool operator==(const ColourBarContent&) const = default;
};

/// One panel of a figure. It draws its own title and marks, and keeps the selection on a layer of its own.
class PanelPlot : public QCPAxisRect {
public:
    /// The panel must outlive it. Constructors do no work that grows with the data; `measure` does.
    PanelPlot(QCustomPlot* plot, const Panel& panel, PlotStyle style);

    [[nodiscard]] virtual std::optional<Hit> hitAt(QPointF /*position*/) const { return std::nullopt; }
    /// Where a mark for these items is drawn, if there is one.
    [[nodiscard]] virtual std::optional<QPointF> getPosition(const Selection& /*items*/) const { return std::nullopt; }
    /// What a drag along this path selects.
    [[nodiscard]] virtual Selection itemsWithin(const QPolygonF& /*path*/) const { return {}; }
    /// What an arrow key selects next; nothing at the edge.
    [[nodiscard]] virtual Selection stepFrom(const Selection& /*items*/, QPoint /*direction*/) const { return {}; }
    /// The order that dragging a name from one position to another asks for.
    [[nodiscard]] virtual ViewParameters orderAskedBy(QPointF /*from*/, QPointF /*to*/) const { return {}; }
    virtual void setHighlight(const Highlight& /*highlight*/) {}
    /// The path of a drag that is under way.
    void setTrace(QPolygonF path) { m_trace = std::move(path); }

    /// Multiplies the visible ranges by `factor`, keeping the point under `position` where it is.
    virtual void zoomAt(QPointF position, double factor);
    void panBy(QPointF pixels);
    /// The ranges that the user has chosen, or nothing while everything is shown.
    using Window = std::optional<std::pair<QCPRange, QCPRange>>;
    [[nodiscard]] const Window& window() const { return m_window; }
    void setWindow(Window window);

    /// Wraps the title and the subtitle to the outer rectangle, and returns where they end.
    int arrangeTitles();
    void setContentTop(int top);
    /// For an export: a height that holds everything at this width, or nothing if the plot stretches to any height.
    [[nodiscard]] virtual std::optional<int> getSufficientHeight(int /*width*/) const { return std::nullopt; }
    /// For a heatmap. With nothing, it draws no colour bar.
    virtual void setColourBar(const std::optional<ColourBarContent>& /*content*/) {}
    [[nodiscard]] virtual double getColourBarWidth() const { return 0; }
    /// Calls `measure`, unless it has been called.
    void ensureMeasured();

    void update(UpdatePhase phase) override;
    /// Below this, it draws nothing.
    [[nodiscard]] double getUsedBottom() const { return getContentBottom() + m_footnoteHeight; }
    [[nodiscard]] virtual PanelGeometry getGeometry() const;
    /// Where the data is drawn. Unlike `rect`, it agrees with the axes to the pixel.
    [[nodiscard]] QRectF getArea() const { return QRectF(rect()).translated(0, -1); }

    [[nodiscard]] const PlotStyle& style() const { return m_style; }
    /// The size of ordinary text, and of names, values and tick labels.
    [[nodiscard]] int getFontSize() const { return m_style.fontSize; }
    [[nodiscard]] int getSmallFontSize() const { return m_style.fontSize - 1; }
    [[nodiscard]] int getLineHeight() const { return m_style.fontSize + 4; }
    [[nodiscard]] QFont makeFont(int size, bool isBold = false) const;
    /// The width of the widest.
    [[nodiscard]] double measureText(const QStringList& texts, int fontSize) const;
    /// The largest size up to `maxSize` at which `text` fits in `width`, and at least the style's minimum.
    [[nodiscard]] int fitFontSize(const QString& text, double width, int maxSize) const;
    /// Shortens the text to fit. Upright text reads from the bottom of the box to its top.
    static void write(QPainter& painter, const QRectF& box, const QString& text, Qt::Alignment alignment,
                      bool upright = false);
    static void paintPicture(QCPPainter& painter, const QRectF& box, const Picture& picture);

protected:
    /// Prepares whatever does not depend on the panel's size. In an export, it runs on the worker.
    virtual void measure() {}
    /// Decides what is drawn in the current area and ranges, and returns what is omitted.
    [[nodiscard]] virtual QStringList layOutContent() { return {}; }
    /// Where the content ends and the footnote starts.
    [[nodiscard]] virtual double getContentBottom() const { return bottom(); }
    void invalidateLayout() { m_isLayoutValid = false; }
    /// The prefix that `names` are drawn without. The footnote states it.
    [[nodiscard]] NamePrefix dropSharedPrefix(const std::vector<std::string>& names);

    /// Where the data goes, given the rectangle under the title.
    [[nodiscard]] virtual QRect arrange(QRect layoutRect) { return layoutRect; }
    /// The ranges that show everything in `area`.
    [[nodiscard]] virtual std::pair<QCPRange, QCPRange> getFullRanges(QRect /*area*/) const { return {{0, 1}, {0, 1}}; }
    /// Adjusts the ranges that the user asked for to ones that the plot allows.
    virtual void constrain(QCPRange& /*x*/, QCPRange& /*y*/, QRect /*area*/) const {}
    virtual void paintData(QCPPainter& painter) = 0;
    virtual void paintSelection(QCPPainter& /*painter*/) {}
    [[nodiscard]] virtual QPolygonF makeOutline(const QPolygonF& path) const { return path; }

    [[nodiscard]] QCPAxis* xAxis() const { return m_xAxis; }
    [[nodiscard]] QCPAxis* yAxis() const { return m_yAxis; }
    [[nodiscard]] QPointF toPixels(double x, double y) const
    {
        return {xAxis()->coordToPixel(x), yAxis()->coordToPixel(y)};
    }

private:
    class Layer;
    void layOut();
    [[nodiscard]] double getFootnoteWidth() const;
    void paintTitles(QPainter& painter) const;

    const Panel& m_panel;
    PlotStyle m_style;
    QCPAxis* m_xAxis;
    QCPAxis* m_yAxis;
    Window m_window;
    QPolygonF m_trace;
    QRectF m_titleBox;
    QRectF m_subtitleBox;
    QStringList m_prefixNotes;
    QStringList m_omissions;
    QString m_footnote;
    int m_footnoteHeight = 0;
    int m_contentTop = 0;
    QRect m_laidOutRect;
    bool m_isMeasured = false;
    bool m_isLayoutValid = false;
};

/// "3 of 10 point labels"
[[nodiscard]] QString describeOmission(Index omittedCount, Index totalCount, const char* noun);

using PlotMaker = PanelPlot*(QCustomPlot*, const Panel&, const PlotStyle&);
PlotMaker createHeatmapPlot, createScatterPlot, createBarsPlot, createGalleryPlot, createTextGalleryPlot,
    createNoticePlot;

} // namespace taskscape
