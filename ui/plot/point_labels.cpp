#include "ui/plot/point_labels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <span>

namespace taskscape {
namespace {

// All in pixels, for text of about 10.
/// Between a marker and a label that has no leader.
constexpr double adjacentGap = 2.5;
/// Other markers must be this much farther from a label that has no leader than its own marker is.
constexpr double ambiguityMargin = 7;
/// Between a label that has a leader and any marker.
constexpr double markerClearance = 4;
/// A label prefers a leader that is this much longer to lying across a line.
constexpr double lineCrossingCost = 70;
constexpr std::array leaderLengths{9.0, 15.0, 22.0, 30.0, 40.0, 52.0, 66.0, 82.0, 100.0, 125.0};

double computeSquaredDistance(const QRectF& box, QPointF point)
{
    const double dx = std::max({box.left() - point.x(), point.x() - box.right(), 0.0});
    const double dy = std::max({box.top() - point.y(), point.y() - box.bottom(), 0.0});
    return dx * dx + dy * dy;
}

double computeSquaredDistance(const QLineF& segment, QPointF point)
{
    const QPointF direction = segment.p2() - segment.p1();
    const double fraction = std::clamp(
        QPointF::dotProduct(point - segment.p1(), direction) / QPointF::dotProduct(direction, direction), 0.0, 1.0);
    const QPointF offset = segment.pointAt(fraction) - point;
    return QPointF::dotProduct(offset, offset);
}

/// By separating axes: the box's two, and the segment's normal.
bool crossesBox(const QLineF& segment, const QRectF& box)
{
    if (std::max(segment.x1(), segment.x2()) < box.left() || std::min(segment.x1(), segment.x2()) > box.right() ||
        std::max(segment.y1(), segment.y2()) < box.top() || std::min(segment.y1(), segment.y2()) > box.bottom())
        return false;
    const QPointF offset = box.center() - segment.p1();
    return 2 * std::abs(segment.dx() * offset.y() - segment.dy() * offset.x()) <=
           std::abs(segment.dx()) * box.height() + std::abs(segment.dy()) * box.width();
}

/// The label whose edge is `gap` from the marker's, in the direction `angle`.
PointLabel makeCandidate(const Marker& marker, std::size_t markerIndex, double angle, double gap)
{
    const QPointF direction(std::cos(angle), std::sin(angle));
    const QPointF anchor = marker.centre + (marker.radius + gap) * direction;
    const bool isVertical = std::abs(direction.x()) < 0.2;
    const bool hasLeader = gap > adjacentGap;
    QRectF box({}, marker.labelSize);
    box.moveCenter(anchor + QPointF(isVertical ? 0 : std::copysign(box.width() / 2 + 1, direction.x()),
                                    direction.y() * box.height() * (isVertical || !hasLeader ? 0.5 : 0.25)));
    return {markerIndex, box,
            hasLeader ? std::optional(QLineF(marker.centre + marker.radius * direction, anchor)) : std::nullopt};
}

class LabelPlacer {
public:
    LabelPlacer(const std::vector<Marker>& markers, const QRectF& area, const std::vector<QLineF>& lines,
                std::span<const double> lengths)
        : m_markers(markers), m_area(area), m_lines(lines), m_lengths(lengths)
    {
    }

    /// Adds the marker's label of lowest cost to `placed`, if there is one. Returns whether it avoids the lines.
    bool placeLabel(std::size_t markerIndex, std::vector<PointLabel>& placed)
    {
        collectNeighbours(markerIndex, placed);
        std::optional<PointLabel> best;
        double minCost = HUGE_VAL;
        for (std::size_t ring = 0; ring <= m_lengths.size(); ++ring) {
            const double gap = ring == 0 ? adjacentGap : m_lengths[ring - 1];
            const int directionCount = ring == 0 ? 8 : ring < 5 ? 16 : 32;
            for (int direction = 0; direction < directionCount && gap < minCost; ++direction) {
                const double angle = 2 * std::numbers::pi * direction / directionCount;
                // A label beside its marker is easier to attribute than one above or below it.
                double cost = gap + 3 * std::abs(std::sin(angle));
                PointLabel label = makeCandidate(m_markers[markerIndex], markerIndex, angle, gap);
                if (cost >= minCost || !isValid(label))
                    continue;
                label.liesOnLine =
                    std::ranges::any_of(m_lines, [&](const QLineF& line) { return crossesBox(line, label.box); });
                cost += label.liesOnLine ? lineCrossingCost : 0;
                if (cost < minCost) {
                    minCost = cost;
                    best = label;
                }
            }
        }
        if (best)
            placed.push_back(*best);
        return best && !best->liesOnLine;
    }

private:
    void collectNeighbours(std::size_t markerIndex, const std::vector<PointLabel>& placed)
    {
        const Marker& marker = m_markers[markerIndex];
        const double padding = marker.radius + m_lengths.back() + adjacentGap + ambiguityMargin;
        const QPointF extent(padding + marker.labelSize.width(), padding + marker.labelSize.height());
        const QRectF bounds(marker.centre - extent, marker.centre + extent);
        m_nearMarkers.clear();
        for (const Marker& other : m_markers) {
            if (&other != &marker && computeSquaredDistance(bounds, other.centre) <= other.radius * other.radius)
                m_nearMarkers.push_back(other);
        }
        m_nearLabels.clear();
        for (const PointLabel& label : placed) {
            if (label.box.intersects(bounds) || (label.leader && crossesBox(*label.leader, bounds)))
                m_nearLabels.push_back(label);
        }
    }

    [[nodiscard]] bool isValid(const PointLabel& label) const
    {
        if (!m_area.contains(label.box))
            return false;
        const Marker& marker = m_markers[label.markerIndex];
        const double clearance = label.leader ? markerClearance
                                              : std::sqrt(computeSquaredDistance(label.box, marker.centre)) -
                                                    marker.radius + ambiguityMargin;
        // A wide label above or below its marker could as well belong to anything along its length.
        if (!label.leader && label.box.width() > 3 * label.box.height() &&
            std::abs(label.box.center().y() - marker.centre.y()) > 1)
            return false;
        const auto conflictsWithMarker = [&](const Marker& other) {
            // A leader must clear the other markers, except one that is hidden under its own.
            const QPointF offset = other.centre - marker.centre;
            const double innerRadius = other.radius + std::min(0.6 * offset.manhattanLength(), 1.5) - 0.3;
            return computeSquaredDistance(label.box, other.centre) <
                       (other.radius + clearance) * (other.radius + clearance) ||
                   (label.leader && computeSquaredDistance(*label.leader, other.centre) < innerRadius * innerRadius);
        };
        const auto conflictsWithLabel = [&](const PointLabel& other) {
            return other.box.intersects(label.box.adjusted(-4, 0, 4, 0)) ||
                   (other.leader && crossesBox(*other.leader, label.box.adjusted(-2, -1, 2, 1))) ||
                   (label.leader && crossesBox(*label.leader, other.box.adjusted(-2, -1, 2, 1))) ||
                   (label.leader && other.leader &&
                    label.leader->intersects(*other.leader, nullptr) == QLineF::BoundedIntersection);
        };
        return std::ranges::none_of(m_nearMarkers, conflictsWithMarker) &&
               std::ranges::none_of(m_nearLabels, conflictsWithLabel);
    }

    const std::vector<Marker>& m_markers;
    QRectF m_area;
    const std::vector<QLineF>& m_lines;
    std::span<const double> m_lengths;
    std::vector<Marker> m_nearMarkers;
    std::vector<PointLabel> m_nearLabels;
};

/// The labelled markers, by the distance to their nearest neighbour.
std::vector<std::size_t> sortByIsolation(const std::vector<Marker>& markers)
{
    std::vector<std::size_t> order;
    std::vector<double> squaredDistances(markers.size(), HUGE_VAL);
    for (std::size_t index = 0; index < markers.size(); ++index) {
        if (markers[index].labelSize.isEmpty())
            continue;
        order.push_back(index);
        for (const Marker& other : markers) {
            if (const QPointF offset = other.centre - markers[index].centre; &other != &markers[index])
                squaredDistances[index] = std::min(squaredDistances[index], QPointF::dotProduct(offset, offset));
        }
    }
    std::ranges::stable_sort(order, {}, [&](std::size_t index) { return squaredDistances[index]; });
    return order;
}

} // namespace

std::pair<std::size_t, std::size_t> scoreLabels(const std::vector<PointLabel>& labels)
{
    return {labels.size(), std::ranges::count(labels, false, &PointLabel::liesOnLine)};
}

std::vector<PointLabel> placeLabels(const std::vector<Marker>& markers, const QRectF& area,
                                    const std::vector<QLineF>& lines)
{
    std::vector<std::size_t> order = sortByIsolation(markers);
    // Among many labels, long leaders would cover the plot, and the isolated points are the ones worth naming.
    const bool isCrowded = order.size() > 40;
    if (isCrowded)
        std::ranges::reverse(order);
    LabelPlacer placer(markers, area, lines, std::span(leaderLengths).first(isCrowded ? 5 : leaderLengths.size()));
    const int roundCount = isCrowded ? 1 : order.size() > 15 ? 3 : 10;
    std::vector<PointLabel> best;
    for (int round = 0; round < roundCount && scoreLabels(best).second < order.size(); ++round) {
        std::vector<PointLabel> placed;
        std::vector<std::size_t> nextOrder;
        for (const std::size_t index : order)
            nextOrder.insert(placer.placeLabel(index, placed) ? nextOrder.end() : nextOrder.begin(), index);
        order = std::move(nextOrder);
        if (scoreLabels(placed) > scoreLabels(best))
            best = std::move(placed);
    }
    return best;
}

} // namespace taskscape
