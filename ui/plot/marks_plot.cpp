#include "ui/plot/marks_plot.h"

#include <ranges>

namespace taskscape {

template <typename Cost>
std::optional<Index> MarksPlot::cheapest(const Cost& computeCost) const
{
    std::optional<Index> best;
    double least = HUGE_VAL;
    for (Index mark = 0, count = markCount(); mark < count; ++mark) {
        if (const double cost = computeCost(mark); cost < least) {
            least = cost;
            best = mark;
        }
    }
    return best;
}

std::optional<Hit> MarksPlot::hitAt(QPointF position) const
{
    const auto nearest = cheapest([&](Index mark) {
        const QRectF box = getBox(mark);
        const QPointF offset = position - box.center();
        const bool isInside = 2 * std::abs(offset.x()) <= box.width() && 2 * std::abs(offset.y()) <= box.height();
        return isInside ? QPointF::dotProduct(offset, offset) : HUGE_VAL;
    });
    if (!nearest || !rect().contains(position.toPoint()))
        return std::nullopt;
    return Hit{getItems(*nearest), describe(*nearest)};
}

std::optional<QPointF> MarksPlot::getPosition(const Selection& items) const
{
    const auto found = cheapest([&](Index mark) { return !items.empty() && getItems(mark) == items ? 0 : HUGE_VAL; });
    return found ? std::optional(getBox(*found).center()) : std::nullopt;
}

Selection MarksPlot::itemsWithin(const QPolygonF& path) const
{
    // Filled once, the path costs each mark one lookup, however long it is.
    const QRect bounds = path.boundingRect().toAlignedRect() & rect();
    if (bounds.isEmpty())
        return {};
    QImage mask(bounds.size(), QImage::Format_Alpha8);
    mask.fill(0);
    QPainter painter(&mask);
    painter.setBrush(Qt::black);
    painter.drawPolygon(path.translated(-bounds.topLeft()), Qt::WindingFill);
    painter.end();

    Selection within;
    const QRectF inside = QRectF(bounds).adjusted(0, 0, -1, -1);
    for (Index mark = 0, count = markCount(); mark < count; ++mark) {
        const QPointF centre = getBox(mark).center();
        if (!inside.contains(centre) ||
            mask.constScanLine(qRound(centre.y()) - bounds.top())[qRound(centre.x()) - bounds.left()] == 0)
            continue;
        const Selection& items = getItems(mark);
        for (const Item& item : items) {
            if (items.size() == 1 || !std::ranges::contains(within, item))
                within.push_back(item);
        }
    }
    return within;
}

Selection MarksPlot::stepFrom(const Selection& items, QPoint direction) const
{
    const std::optional<QPointF> from = getPosition(items);
    const auto next = cheapest([&](Index mark) {
        const QPointF offset = getBox(mark).center() - from.value_or(rect().topLeft());
        const double along = from ? QPointF::dotProduct(offset, direction) : offset.manhattanLength();
        const double across = std::abs(QPointF::dotProduct(offset, direction.transposed()));
        return along > 0 && !getItems(mark).empty() && getItems(mark) != items ? along + 2 * across : HUGE_VAL;
    });
    return next ? getItems(*next) : Selection();
}

void MarksPlot::setHighlight(const Highlight& highlight)
{
    m_lit.clear();
    for (Index mark = 0, count = highlight.first().isEmpty() ? 0 : markCount(); mark < count; ++mark) {
        if (highlight.has(getItems(mark)))
            m_lit.push_back(static_cast<std::int32_t>(mark));
    }
}

void MarksPlot::paintSelection(QCPPainter& painter)
{
    // Outlines around every mark that can be selected would distinguish none.
    const auto isSelectable = [this](Index mark) { return !getItems(mark).empty(); };
    if (std::ssize(m_lit) == std::ranges::count_if(std::views::iota(Index{0}, markCount()), isSelectable))
        return;
    painter.setPen(QPen(style().selectionInk, 1.5));
    for (const auto mark : m_lit)
        painter.drawRect(getBox(mark).adjusted(-2, -1, 2, 1));
}

} // namespace taskscape
