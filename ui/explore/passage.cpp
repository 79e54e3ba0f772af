#include "ui/explore/passage.h"

#include "core/figure/excerpt.h"
#include "ui/plot/wrap_text.h"

#include <QPainter>
#include <QTextLayout>

namespace taskscape {

Passage::Passage(const std::string& text, const QFont& font, int width, int maxLineCount,
                 const std::vector<std::string>& terms)
    : m_font(font), m_width(maxLineCount > 1 ? width : 0)
{
    // No character is narrower, so the excerpt covers all that can be visible.
    constexpr int minCharacterWidth = 3;
    const auto wrap = [&](std::string_view part) {
        const std::string excerpt = makeExcerpt(part, Index{maxLineCount} * std::max(width / minCharacterWidth, 4));
        return wrapText(QString::fromStdString(excerpt), font, width, maxLineCount);
    };
    m_lines = wrap(markIfEmpty(text));
    m_isRightToLeft = m_lines.join(' ').isRightToLeft();
    for (const std::string& term : terms)
        m_terms << QString::fromStdString(term);
    if (m_terms.empty() || m_lines.join(' ').contains(m_terms.front(), Qt::CaseInsensitive))
        return;
    const QString fullText = QString::fromStdString(text);
    const qsizetype contextLength = width / (3 * QFontMetrics(font).averageCharWidth());
    const qsizetype match = fullText.indexOf(m_terms.front(), 0, Qt::CaseInsensitive);
    if (match <= contextLength)
        return;
    const qsizetype space = fullText.indexOf(' ', match - contextLength);
    m_lines = wrap("…" + fullText.mid(space >= 0 && space < match ? space + 1 : match).toStdString());
}

int Passage::getHeight() const
{
    return static_cast<int>(m_lines.size()) * QFontMetrics(m_font).height();
}

int Passage::getWidth() const
{
    int width = m_isRightToLeft ? m_width : 0;
    for (const QString& line : m_lines)
        width = std::max(width, QFontMetrics(m_font).horizontalAdvance(line) + 1);
    return width;
}

void Passage::draw(QPainter& painter, const QPoint& topLeft, const QColor& colour) const
{
    constexpr QColor matchTint(0xF5, 0xB3, 0x0B, 96);
    const QFontMetrics metrics(m_font);
    QTextCharFormat matchFormat;
    matchFormat.setBackground(matchTint);
    QTextOption option(Qt::AlignLeft | Qt::AlignAbsolute);
    option.setTextDirection(m_isRightToLeft ? Qt::RightToLeft : Qt::LeftToRight);
    option.setWrapMode(QTextOption::NoWrap);
    painter.setPen(colour);
    int top = topLeft.y();
    for (const QString& text : m_lines) {
        QList<QTextLayout::FormatRange> matches;
        for (const QString& term : m_terms) {
            for (qsizetype match = text.indexOf(term, 0, Qt::CaseInsensitive); match >= 0;
                 match = text.indexOf(term, match + term.size(), Qt::CaseInsensitive))
                matches.append({static_cast<int>(match), static_cast<int>(term.size()), matchFormat});
        }
        QTextLayout layout(text, m_font);
        layout.setTextOption(option);
        layout.setCacheEnabled(true);
        layout.beginLayout();
        QTextLine line = layout.createLine();
        line.setNumColumns(static_cast<int>(text.size()));
        layout.endLayout();
        // A fallback font may have another ascent, which must not move the baseline.
        layout.draw(&painter,
                    {topLeft.x() + (m_isRightToLeft ? std::max(m_width - line.naturalTextWidth(), 0.0) : 0),
                     top + metrics.ascent() - line.ascent()},
                    matches);
        top += metrics.height();
    }
}

} // namespace taskscape
