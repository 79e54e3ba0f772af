#include "ui/plot/panel_plot.h"

#include "core/base/text.h"
#include "ui/plot/text_line.h"

namespace taskscape {
namespace {

constexpr int panelPadding = 8;
constexpr int footnoteGap = 5;

class NoticePlot final : public PanelPlot {
public:
    NoticePlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& look)
        : PanelPlot(plot, panel, look), m_notice(std::get<Notice>(panel.content))
    {
    }

private:
    void paintData(QCPPainter& painter) override
    {
        painter.setPen(style().faintInk);
        painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, QString::fromStdString(m_notice.text));
    }

    const Notice& m_notice;
};

} // namespace

/// Calls a function to paint one of the plot's layers, over the whole panel.
class PanelPlot::Layer final : public QCPLayerable {
public:
    Layer(PanelPlot* panel, const QString& layer, std::function<void(QCPPainter&)> paint)
        : QCPLayerable(panel->parentPlot(), layer, panel), m_panel(panel), m_paint(std::move(paint))
    {
        setParent(panel);
    }

private:
    [[nodiscard]] QRect clipRect() const override { return m_panel->outerRect(); }
    void applyDefaultAntialiasingHint(QCPPainter* painter) const override
    {
        painter->setRenderHint(QPainter::Antialiasing);
    }
    void draw(QCPPainter* painter) override
    {
        painter->setFont(m_panel->makeFont(m_panel->getFontSize()));
        m_paint(*painter);
    }

    PanelPlot* m_panel;
    std::function<void(QCPPainter&)> m_paint;
};

PanelPlot::PanelPlot(QCustomPlot* plot, const Panel& panel, PlotStyle style)
    : QCPAxisRect(plot, false), m_panel(panel), m_style(std::move(style)), m_xAxis(addAxis(QCPAxis::atBottom)),
      m_yAxis(addAxis(QCPAxis::atLeft))
{
    setAutoMargins(QCP::msNone);
    setMinimumMargins({});
    setMinimumSize(10, 10);
    setSizeConstraintRect(scrOuterRect);
    for (QCPAxis* added : {m_xAxis, m_yAxis}) {
        added->setVisible(false);
        added->setLayer("axes");
    }
    new Layer(this, "main", [this](QCPPainter& painter) {
        paintTitles(painter);
        paintData(painter);
    });
    new Layer(this, "overlay", [this](QCPPainter& painter) {
        painter.setClipRect(rect().adjusted(-4, -5, 4, 4));
        paintSelection(painter);
        painter.setClipRect(outerRect());
        painter.setPen(QPen(m_style.selectionInk, 1.2, Qt::DashLine));
        painter.setBrush(Qt::NoBrush);
        if (!m_trace.empty())
            painter.drawPolygon(makeOutline(m_trace));
    });
}

void PanelPlot::ensureMeasured()
{
    if (!std::exchange(m_isMeasured, true))
        measure();
}

void PanelPlot::update(UpdatePhase phase)
{
    if (phase == upLayout && (!m_isLayoutValid || outerRect() != m_laidOutRect)) {
        ensureMeasured();
        layOut();
        m_laidOutRect = outerRect();
        m_isLayoutValid = true;
        // The ticks depend on the ranges, which depend on the layout.
        QCPAxisRect::update(upPreparation);
    }
    QCPAxisRect::update(phase);
}

void PanelPlot::layOut()
{
    const QRect outer = outerRect();
    QRect layoutRect = outer.adjusted(panelPadding, 0, -panelPadding, -panelPadding);
    layoutRect.setTop(m_contentTop);
    // The footnote takes space from the plot, which may then omit more. Its space is kept during a zoom, so that the
    // plot does not move under the pointer.
    if (!m_window)
        m_footnoteHeight = 0;
    while (true) {
        QRect area = arrange(layoutRect.adjusted(0, 0, 0, -m_footnoteHeight));
        area.setSize(area.size().expandedTo({1, 1}));
        setMargins({area.left() - outer.left(), area.top() - outer.top(), outer.right() - area.right(),
                    outer.bottom() - area.bottom()});
        auto [x, y] = m_window.value_or(getFullRanges(area));
        constrain(x, y, area);
        xAxis()->setRange(x);
        yAxis()->setRange(y);
        m_omissions = layOutContent();

        QStringList sentences = m_prefixNotes;
        if (!m_omissions.empty())
            sentences << tr("Not shown: %1.").arg(m_omissions.join(", "));
        m_footnote = m_panel.showsNotes ? sentences.join(' ') : QString();
        if (m_footnote.isEmpty())
            return;
        const QRectF box = QFontMetricsF(makeFont(getFontSize() - 2))
                               .boundingRect(QRectF(0, 0, getFootnoteWidth(), 0), Qt::TextWordWrap, m_footnote);
        if (qCeil(box.height()) + footnoteGap <= m_footnoteHeight)
            return;
        m_footnoteHeight = qCeil(box.height()) + footnoteGap;
    }
}

double PanelPlot::getFootnoteWidth() const
{
    // Heatmaps that share a colour bar then wrap alike, and so stay the same size.
    return outerRect().width() - 2 * panelPadding - getColourBarWidth();
}

void PanelPlot::setWindow(Window window)
{
    m_window = std::move(window);
    invalidateLayout();
}

void PanelPlot::setContentTop(int top)
{
    if (std::exchange(m_contentTop, top) != top)
        invalidateLayout();
}

PanelGeometry PanelPlot::getGeometry() const
{
    QRectF bounds(outerRect());
    bounds.setBottom(getUsedBottom());
    return {bounds, getArea(), m_omissions, m_footnote};
}

NamePrefix PanelPlot::dropSharedPrefix(const std::vector<std::string>& names)
{
    NamePrefix prefix = m_panel.keepsNamePrefix ? NamePrefix() : findSharedPrefix(names);
    if (const QString note = QString::fromStdString(prefix.describe());
        !note.isEmpty() && !m_prefixNotes.contains(note))
        m_prefixNotes << note;
    return prefix;
}

void PanelPlot::zoomAt(QPointF position, double factor)
{
    const auto scaled = [&](const QCPAxis* along, double pixel) {
        const double fixed = along->pixelToCoord(pixel);
        return (along->range() - fixed) * factor + fixed;
    };
    setWindow(std::pair(scaled(xAxis(), position.x()), scaled(yAxis(), position.y())));
}

void PanelPlot::panBy(QPointF pixels)
{
    const auto moved = [](const QCPAxis* along, double by) {
        return along->range() + (along->pixelToCoord(0) - along->pixelToCoord(by));
    };
    setWindow(std::pair(moved(xAxis(), pixels.x()), moved(yAxis(), pixels.y())));
}

QFont PanelPlot::makeFont(int size, bool isBold) const
{
    QFont font(m_style.font);
    font.setPixelSize(size);
    font.setBold(isBold);
    // Hinted widths would differ between the screen and an export.
    font.setHintingPreference(QFont::PreferNoHinting);
    return font;
}

double PanelPlot::measureText(const QStringList& texts, int fontSize) const
{
    const QFontMetricsF metrics(makeFont(fontSize));
    double width = 0;
    for (const QString& text : texts)
        width = std::max(width, metrics.horizontalAdvance(text));
    return width;
}

int PanelPlot::fitFontSize(const QString& text, double width, int maxSize) const
{
    const double scale = std::min(1.0, width / std::max(measureText({text}, maxSize), 1.0));
    return std::max(static_cast<int>(maxSize * scale), m_style.minFontSize);
}

void PanelPlot::write(QPainter& painter, const QRectF& box, const QString& text, Qt::Alignment alignment, bool upright)
{
    const QRectF flat = upright ? QRectF(0, 0, box.height(), box.width()) : QRectF(QPointF(), box.size());
    const QTransform before = painter.transform();
    painter.translate(upright ? box.bottomLeft() : box.topLeft());
    painter.rotate(upright ? -90 : 0);
    const QString fitted =
        QFontMetricsF(painter.font()).elidedText(text.simplified(), Qt::ElideMiddle, flat.width() + 1);
    drawTextLine(painter, flat, fitted, alignment, fitted.isRightToLeft());
    painter.setTransform(before);
}

void PanelPlot::paintPicture(QCPPainter& painter, const QRectF& box, const Picture& picture)
{
    if (picture.pixels.empty())
        return;
    QImage image(reinterpret_cast<const uchar*>(picture.pixels.data()), static_cast<int>(picture.width),
                 static_cast<int>(picture.height), QImage::Format_RGB32);
    QRectF fitted({}, QSizeF(image.size()).scaled(box.size(), Qt::KeepAspectRatio));
    fitted.moveCenter(box.center());
    // Enlarged, so that a viewer's smoothing does not blur the pixels.
    if (painter.modes().testFlag(QCPPainter::pmVectorized))
        image = image.scaled(image.size() * static_cast<int>(divideUp(160, std::max(picture.width, picture.height))));
    painter.drawImage(fitted, image);
}

int PanelPlot::arrangeTitles()
{
    const QRect layoutRect = outerRect().adjusted(panelPadding, panelPadding / 2, -panelPadding, 0);
    const auto boxFor = [&](const std::string& text, const QFont& face, double top) {
        const QRectF wide(layoutRect.left(), top, layoutRect.width(), 0);
        const double needed =
            QFontMetricsF(face).boundingRect(wide, Qt::TextWordWrap, QString::fromStdString(text)).height();
        return wide.adjusted(0, 0, 0, text.empty() ? 0 : needed + 2);
    };
    m_titleBox = boxFor(m_style.showsTitles ? m_panel.title : "", makeFont(getFontSize() + 1, true), layoutRect.top());
    m_subtitleBox = boxFor(m_panel.subtitle, makeFont(getSmallFontSize()), m_titleBox.bottom());
    return qRound(m_subtitleBox.bottom());
}

void PanelPlot::paintTitles(QPainter& painter) const
{
    constexpr int flags = Qt::TextWordWrap | Qt::TextDontClip;
    painter.setPen(m_style.ink);
    painter.setFont(makeFont(getFontSize() + 1, true));
    if (m_style.showsTitles)
        painter.drawText(m_titleBox, flags, QString::fromStdString(m_panel.title));
    painter.setPen(m_style.faintInk);
    painter.setFont(makeFont(getSmallFontSize()));
    painter.drawText(m_subtitleBox, flags, QString::fromStdString(m_panel.subtitle));
    painter.setFont(makeFont(getFontSize() - 2));
    painter.drawText(QRectF(m_titleBox.left(), getContentBottom() + footnoteGap, getFootnoteWidth(), m_footnoteHeight),
                     flags, m_footnote);
    painter.setFont(makeFont(getFontSize()));
}

QString describeOmission(Index omittedCount, Index totalCount, const char* noun)
{
    return QString::fromStdString(
        omittedCount == totalCount ? noun : withCommas(omittedCount) + " of " + withCommas(totalCount) + ' ' + noun);
}

PanelPlot* createNoticePlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& style)
{
    return new NoticePlot(plot, panel, style);
}

} // namespace taskscape
