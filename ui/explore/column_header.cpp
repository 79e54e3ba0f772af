#include "ui/explore/column_header.h"

#include "ui/explore/painting.h"

#include <QPainter>

namespace taskscape {

void ColumnHeader::paintSection(QPainter* painter, const QRect& bounds, int section) const
{
    const bool isSorted = isSortIndicatorShown() && sortIndicatorSection() == section;
    const QVariant requested = model()->headerData(section, Qt::Horizontal, Qt::TextAlignmentRole);
    const Qt::Alignment alignment = requested.isValid() ? Qt::Alignment(requested.toInt()) : Qt::AlignLeft;
    const QString title = model()->headerData(section, Qt::Horizontal).toString();
    const QColor colour = palette().color(isSorted ? QPalette::Text : QPalette::PlaceholderText);
    painter->fillRect(bounds, palette().base());
    painter->fillRect(bounds.left(), bounds.bottom(), bounds.width(), 1, palette().mid());
    if (sectionsClickable())
        painter->fillRect(bounds.right(), bounds.center().y() - 6, 1, 14, palette().mid());
    painter->setFont(font());
    const QRect text = bounds.adjusted(cellPadding, 0, -cellPadding, -1);
    const int flags = static_cast<int>(alignment | Qt::AlignVCenter) | Qt::TextWordWrap;
    if (text.contains(fontMetrics().boundingRect(text, flags, title))) {
        painter->setPen(colour);
        painter->drawText(text, flags, title);
    } else {
        drawElidedText(*painter, text, title, colour, alignment);
    }
    if (!isSorted)
        return;
    const double rise = sortIndicatorOrder() == Qt::AscendingOrder ? -2 : 2;
    const QPointF centre(bounds.center().x(), bounds.top() + 4);
    painter->setRenderHint(QPainter::Antialiasing);
    painter->setPen({palette().highlight(), 1.8});
    painter->drawPolyline(
        QPolygonF({centre + QPointF(-4, -rise), centre + QPointF(0, rise), centre + QPointF(4, -rise)}));
}

} // namespace taskscape
