#include "ui/plot/colour_bar.h"

namespace taskscape {
namespace {

constexpr double colourBarGap = 7;
constexpr double colourBarWidth = 9;
constexpr double colourTickGap = 4;
constexpr int maxColourTickCount = 8;

} // namespace

bool ColourBar::setContent(const std::optional<ColourBarContent>& content)
{
    if (std::exchange(m_content, content) == content)
        return false;
    // The width is needed before the height is known, so it allows for every tick count.
    QStringList labels;
    for (int count = 2; count <= maxColourTickCount; ++count)
        labels += computeTicks(m_map.low, m_map.high, count).labels;
    labels.removeDuplicates();
    m_maxTickWidth = m_plot.measureText(labels, m_plot.getSmallFontSize());
    return true;
}

double ColourBar::getWidth() const
{
    return m_content ? std::ceil(colourBarGap + colourBarWidth + colourTickGap + m_maxTickWidth +
                                 (m_content->title.isEmpty() ? 0 : m_plot.getLineHeight()))
                     : 0;
}

QRectF ColourBar::getRect() const
{
    const QRectF area = m_plot.getArea();
    return m_content ? QRectF(area.right() + colourBarGap, area.top(), colourBarWidth, area.height()) : QRectF();
}

QRectF ColourBar::getGradientRect() const
{
    const double tipHeight = std::min(7.0, getRect().height() / 4);
    return getRect().adjusted(0, m_content->isClampedAbove ? tipHeight : 0, 0,
                              m_content->isClampedBelow ? -tipHeight : 0);
}

void ColourBar::layOut()
{
    const int count = std::clamp(m_plot.height() / (2 * m_plot.getFontSize()) + 1, 2, maxColourTickCount);
    m_ticks = m_content ? computeTicks(m_map.low, m_map.high, count) : Ticks();
}

void ColourBar::paint(QCPPainter& painter) const
{
    if (!m_content)
        return;
    constexpr int stepCount = 96;
    const QRectF outline = getRect();
    const QRectF bar = getGradientRect();
    const double stepHeight = bar.height() / stepCount;
    painter.setRenderHint(QPainter::Antialiasing, false);
    for (int step = 0; step < stepCount; ++step)
        painter.fillRect(QRectF(bar.left(), bar.top() + step * stepHeight, bar.width(), stepHeight + 0.7) & bar,
                         QColor(colourAt(m_map.map, 1 - (step + 0.5) / stepCount)));
    painter.setRenderHint(QPainter::Antialiasing);
    // A pointed end says that some values lie beyond it.
    painter.setPen(Qt::NoPen);
    for (const auto& [base, tip, fraction] :
         {std::tuple(bar.bottom(), outline.bottom(), 0.0), std::tuple(bar.top(), outline.top(), 1.0)}) {
        painter.setBrush(QColor(colourAt(m_map.map, fraction)));
        if (std::abs(base - tip) > 0.1)
            painter.drawPolygon(QPolygonF{{bar.left(), base}, {bar.right(), base}, {bar.center().x(), tip}});
    }
    const int fontSize = m_plot.getSmallFontSize();
    const double labelLeft = bar.right() + colourTickGap;
    painter.setFont(m_plot.makeFont(fontSize));
    painter.setPen(QPen(m_plot.style().faintInk, 0.9));
    for (qsizetype index = 0; index < m_ticks.values.size(); ++index) {
        const double y = bar.bottom() - bar.height() * (m_ticks.values[index] - m_map.low) / (m_map.high - m_map.low);
        painter.QPainter::drawLine(QLineF(bar.right(), y, bar.right() + 2.5, y));
        const double labelTop =
            std::max(outline.top() - 2, std::min(y - fontSize / 2.0, outline.bottom() - fontSize + 2));
        PanelPlot::write(painter, QRectF(labelLeft, labelTop, m_maxTickWidth + 1, fontSize), m_ticks.labels[index],
                         Qt::AlignLeft);
    }
    const int titleSize = m_plot.fitFontSize(m_content->title, outline.height(), fontSize);
    painter.setFont(m_plot.makeFont(titleSize));
    painter.setPen(m_plot.style().ink);
    // Beside a short bar, the title continues next to the column names.
    const double titleLength = std::clamp(m_plot.measureText({m_content->title}, titleSize), outline.height(),
                                          std::max(outline.height(), m_plot.getUsedBottom() - outline.top()));
    PanelPlot::write(painter,
                     QRectF(labelLeft + m_plot.measureText(m_ticks.labels, fontSize) + 2, outline.top(),
                            m_plot.getLineHeight(), titleLength),
                     m_content->title, Qt::AlignHCenter, true);
}

} // namespace taskscape
