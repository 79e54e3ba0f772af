#include "ui/figures/figure_preview.h"

#include <QMouseEvent>
#include <QPainter>

namespace taskscape {

FigurePreview::FigurePreview(QWidget* parent) : QWidget(parent)
{
    setAccessibleName(tr("Preview"));
    setMinimumSize(320, 240);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

void FigurePreview::setPreview(PagePreview preview)
{
    m_preview = std::move(preview);
    update();
}

void FigurePreview::setCurrentPanel(int index)
{
    m_currentPanel = index;
    update();
}

QSize FigurePreview::getMaxImageSize() const
{
    constexpr int margin = 16;
    return size().shrunkBy({margin, margin, margin, margin}) * devicePixelRatioF();
}

QRectF FigurePreview::getPageRect() const
{
    // After a resize, the old image is scaled until the new one arrives.
    const QSize imageSize = m_preview.image.size();
    const bool fits = imageSize.boundedTo(getMaxImageSize() + QSize(1, 1)) == imageSize;
    const QSizeF pageSize =
        QSizeF(fits ? imageSize : imageSize.scaled(getMaxImageSize(), Qt::KeepAspectRatio)) / devicePixelRatioF();
    return {QPointF(qRound((width() - pageSize.width()) / 2), qRound((height() - pageSize.height()) / 2)), pageSize};
}

QRectF FigurePreview::getPanelRect(int index) const
{
    const QRectF page = getPageRect();
    const double scale = page.width() / m_preview.size.width();
    return QTransform(scale, 0, 0, scale, page.left(), page.top())
               .mapRect(m_preview.panels[index].bounds.adjusted(2, 2, -2, 3)) &
           page;
}

void FigurePreview::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    painter.fillRect(rect(), palette().window().color().darker(115));
    if (m_preview.image.isNull())
        return;
    painter.drawImage(getPageRect(), m_preview.image);
    if (m_currentPanel >= 0 && m_currentPanel < std::ssize(m_preview.panels)) {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.setPen(QPen(palette().color(QPalette::Link), 1.5, Qt::DashLine));
        painter.drawRoundedRect(getPanelRect(m_currentPanel), 4, 4);
    }
}

void FigurePreview::mousePressEvent(QMouseEvent* event)
{
    for (int index = 0; index < std::ssize(m_preview.panels); ++index) {
        if (getPanelRect(index).contains(event->position()))
            return emit panelClicked(index);
    }
}

void FigurePreview::resizeEvent(QResizeEvent* /*event*/)
{
    emit resized();
}

} // namespace taskscape
