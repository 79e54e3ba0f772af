#include "ui/plot/text_line.h"

#include <QGlyphRun>
#include <QPaintEngine>
#include <QPainter>
#include <QTextLayout>
#include <QtMath>

#include <algorithm>
#include <array>

namespace taskscape {
namespace {

bool usesColourFont(const QString& text, const QFont& font)
{
    if (std::ranges::all_of(text, [](QChar character) { return character.unicode() < 0x80; }))
        return false;
    QTextLayout layout(text, font);
    layout.beginLayout();
    layout.createLine();
    layout.endLayout();
    return std::ranges::any_of(layout.glyphRuns(), [](const QGlyphRun& run) {
        return std::ranges::any_of(std::array{"CBLC", "COLR", "sbix"},
                                   [&](const char* table) { return !run.rawFont().fontTable(table).isEmpty(); });
    });
}

} // namespace

void drawTextLine(QPainter& painter, const QRectF& box, const QString& text, Qt::Alignment alignment,
                  bool isRightToLeft)
{
    const int flags = static_cast<int>(alignment | Qt::AlignAbsolute | Qt::AlignVCenter) | Qt::TextSingleLine |
                      Qt::TextDontClip | (isRightToLeft ? Qt::TextForceRightToLeft : Qt::TextForceLeftToRight);
    if (painter.paintEngine()->type() != QPaintEngine::Pdf || !usesColourFont(text, painter.font()))
        return painter.drawText(box, flags, text);
    constexpr int scale = 6;
    // An emoji is taller than the line.
    constexpr int margin = 4;
    QImage image(scale * (qCeil(box.width()) + 2 * margin), scale * (qCeil(box.height()) + 2 * margin),
                 QImage::Format_ARGB32_Premultiplied);
    image.fill(Qt::transparent);
    QPainter imagePainter(&image);
    imagePainter.scale(scale, scale);
    imagePainter.setFont(painter.font());
    imagePainter.setPen(painter.pen());
    imagePainter.drawText(QRectF(QPointF(margin, margin), box.size()), flags, text);
    imagePainter.end();
    painter.drawImage(QRectF(box.topLeft() - QPointF(margin, margin), QSizeF(image.size()) / scale), image);
}

} // namespace taskscape
