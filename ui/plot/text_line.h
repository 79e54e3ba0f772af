#pragma once

#include <QRectF>
#include <QString>

class QPainter;

namespace taskscape {

/// Draws one unclipped line, centred vertically in `box`. `alignment` is absolute, whatever the base direction.
/// On a PDF, a line with colour emoji is embedded as an image, because Qt omits the glyphs of colour fonts there.
void drawTextLine(QPainter& painter, const QRectF& box, const QString& text, Qt::Alignment alignment,
                  bool isRightToLeft);

} // namespace taskscape
