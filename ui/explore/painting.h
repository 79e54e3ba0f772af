#pragma once

#include "core/explore/sample_table.h"

#include <QGlyphRun>
#include <QPalette>
#include <QRawFont>

class QPainter;

namespace taskscape {

inline constexpr Index maxLegendEntryCount = 100;

/// `taskColour`, lightened where it would vanish on a dark background.
[[nodiscard]] QColor getCategoryColour(Index category, const QPalette& palette);
[[nodiscard]] QColor makeTranslucent(QColor colour, int alpha);
[[nodiscard]] QFont makeSmallFont(QFont font);
[[nodiscard]] QFont makeBoldFont(QFont font);

/// As `SampleTable::formatValue`, but a long fraction is rounded to six significant digits.
[[nodiscard]] std::string formatShortValue(const SampleTable& table, const SampleValue& value, Index column);

/// A row's text for a tooltip: its start, as one line of plain text.
[[nodiscard]] QString formatTextToolTip(std::string_view text);

/// A bound of a range: to four significant digits without trailing zeros, or as a whole number if it has more.
[[nodiscard]] std::string formatBound(double value);

/// One line, elided to fit and centred vertically.
void drawElidedText(QPainter& painter, const QRect& bounds, const QString& text, const QColor& colour,
                    Qt::Alignment alignment = Qt::AlignLeft);
/// A message in the middle of an empty view.
void drawPlaceholder(QPainter& painter, const QWidget& view, const QString& text);

/// Draws many short texts of one font and colour as a single glyph run, since shaping each cell of a large table would
/// take longer than a frame. Digits get equal widths. Text that is not printable ASCII is shaped as usual.
class TextBatch {
public:
    TextBatch(QPainter& painter, const QFont& font, const QColor& colour);
    /// Draws the texts.
    ~TextBatch();
    TextBatch(const TextBatch&) = delete;
    TextBatch& operator=(const TextBatch&) = delete;

    void addText(const QRect& bounds, std::string_view text, Qt::Alignment alignment = Qt::AlignLeft);

private:
    QPainter& m_painter;
    QFont m_font;
    QColor m_colour;
    QRawFont m_rawFont;
    /// By character, less that of a space.
    QList<quint32> m_asciiGlyphs;
    QList<QPointF> m_asciiAdvances;
    double m_digitWidth = 0;
    double m_baselineOffset = 0;
    QList<quint32> m_glyphs;
    QList<QPointF> m_positions;
};

} // namespace taskscape
