#include "ui/explore/painting.h"

#include "core/figure/colours.h"
#include "core/figure/excerpt.h"
#include "ui/plot/plot_style.h"

#include <QPainter>
#include <QWidget>

namespace taskscape {

QColor getCategoryColour(Index category, const QPalette& palette)
{
    return PlotStyle{.paper = palette.color(QPalette::Base)}.onPaper(taskColour(category));
}

QColor makeTranslucent(QColor colour, int alpha)
{
    colour.setAlpha(alpha);
    return colour;
}

QFont makeSmallFont(QFont font)
{
    font.setPixelSize(qRound(0.88 * QFontInfo(font).pixelSize()));
    return font;
}

QFont makeBoldFont(QFont font)
{
    font.setWeight(QFont::DemiBold);
    return font;
}

std::string formatShortValue(const SampleTable& table, const SampleValue& value, Index column)
{
    constexpr std::size_t maxLength = 9;
    std::string text = table.formatValue(value, column);
    if (!value.text && text.size() > maxLength && text.contains('.'))
        text = fmt::format("{:.6g}", value.number);
    return text;
}

QString formatTextToolTip(std::string_view text)
{
    constexpr Index maxWidth = 1000;
    return QString::fromStdString(makeExcerpt(text, maxWidth));
}

std::string formatBound(double value)
{
    return std::abs(value) >= 1000 && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value)
                                                             : fmt::format("{:.4g}", value);
}

void drawElidedText(QPainter& painter, const QRect& bounds, const QString& text, const QColor& colour,
                    Qt::Alignment alignment)
{
    painter.setPen(colour);
    painter.drawText(bounds,
                     static_cast<int>(alignment | Qt::AlignAbsolute | Qt::AlignVCenter) | Qt::TextSingleLine |
                         (text.isRightToLeft() ? Qt::TextForceRightToLeft : 0),
                     painter.fontMetrics().elidedText(text, Qt::ElideRight, bounds.width()));
}

void drawPlaceholder(QPainter& painter, const QWidget& view, const QString& text)
{
    painter.setPen(view.palette().color(QPalette::PlaceholderText));
    painter.drawText(view.rect().adjusted(24, 0, -24, 0), Qt::AlignCenter | Qt::TextWordWrap, text);
}

TextBatch::TextBatch(QPainter& painter, const QFont& font, const QColor& colour)
    : m_painter(painter), m_font(font), m_colour(colour), m_rawFont(QRawFont::fromFont(font))
{
    QString characters;
    for (char16_t character = ' '; character <= '~'; ++character)
        characters += QChar(character);
    m_asciiGlyphs = m_rawFont.glyphIndexesForString(characters);
    m_asciiAdvances = m_rawFont.advancesForGlyphIndexes(m_asciiGlyphs);
    m_digitWidth = m_asciiAdvances.value('0' - ' ').x();
    m_baselineOffset = (m_rawFont.ascent() - m_rawFont.descent()) / 2;
}

TextBatch::~TextBatch()
{
    if (m_glyphs.empty())
        return;
    QGlyphRun run;
    run.setRawFont(m_rawFont);
    run.setGlyphIndexes(m_glyphs);
    run.setPositions(m_positions);
    m_painter.setPen(m_colour);
    m_painter.drawGlyphRun({}, run);
}

void TextBatch::addText(const QRect& bounds, std::string_view text, Qt::Alignment alignment)
{
    // No more than one character to a pixel can be visible.
    text = text.substr(0, 2 * static_cast<std::size_t>(std::max(bounds.width(), 0)));
    if (m_asciiGlyphs.empty() || !std::ranges::all_of(text, [](char code) { return code >= ' ' && code <= '~'; })) {
        m_painter.setFont(m_font);
        return drawElidedText(m_painter, bounds, QString::fromUtf8(text), m_colour, alignment);
    }
    const auto getAdvance = [&](char code) {
        return code >= '0' && code <= '9' ? m_digitWidth : m_asciiAdvances.at(code - ' ').x();
    };
    double width = std::transform_reduce(text.begin(), text.end(), 0.0, std::plus(), getAdvance);
    const std::string_view ellipsis = width > bounds.width() ? "..." : "";
    for (width += static_cast<double>(ellipsis.size()) * getAdvance('.'); width > bounds.width() && !text.empty();
         text.remove_suffix(1))
        width -= getAdvance(text.back());
    const double slack = bounds.width() - width;
    double x = bounds.left() + (alignment & Qt::AlignRight ? slack : alignment & Qt::AlignHCenter ? slack / 2 : 0);
    const double baseline = std::round(bounds.top() + bounds.height() / 2.0 + m_baselineOffset);
    for (const std::string_view part : {text, ellipsis}) {
        for (const char code : part) {
            m_glyphs << m_asciiGlyphs.at(code - ' ');
            m_positions << QPointF(x + (getAdvance(code) - m_asciiAdvances.at(code - ' ').x()) / 2, baseline);
            x += getAdvance(code);
        }
    }
}

} // namespace taskscape
