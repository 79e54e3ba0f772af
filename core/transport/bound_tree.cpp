#include "core/transport/bound_tree.h"

#include "core/base/parallel.h"

#include <Eigen/Cholesky>

#include <algorithm>
#include <cmath>

namespace taskscape {
namespace {

/// Up to `treeFanOut` descendants that partition `top`, from splitting the largest repeatedly.
std::vector<PointTree::Node> expandNode(const PointTree& tree, const PointTree::Node& top, Index leafSize)
{
    std::vector<PointTree::Node> parts{top};
    while (std::ssize(parts) < treeFanOut) {
        const auto largest = std::ranges::max_element(parts, {}, &PointTree::Node::count);
        if (largest->count <= leafSize)
            break;
        const std::int32_t firstChild = largest->firstChild;
        *largest = tree.nodes[firstChild];
        parts.push_back(tree.nodes[firstChild + 1]);
    }
    return parts;
}

} // namespace

BoundTree::BoundTree(const PointTree& tree, const Matrix& points, const Indices& groups)
    : m_featureCount(points.cols()), m_points(Matrix::Zero(points.rows(), roundUp(m_featureCount, featurePadding))),
      m_parents(1)
{
    m_points.leftCols(m_featureCount) = points;
    // Boxes exclude less in more dimensions, so there the cheaper test of a leaf does more of the work.
    const Index leafSize = std::clamp<Index>(8 * m_featureCount * m_featureCount, 64, maxLeafSize);
    std::vector<PointTree::Node> tops{tree.nodes.front()};
    for (std::int32_t index = 0; index < std::ssize(tops); ++index) {
        if (index == 0 || index == m_levelEnds.back())
            m_levelEnds.push_back(static_cast<std::int32_t>(tops.size()));
        Node& node = m_nodes.emplace_back();
        for (const PointTree::Node& part : expandNode(tree, tops[index], leafSize)) {
            Child& child = node.children[node.childCount] = {part.first, part.count};
            if (part.count <= leafSize) {
                child.leaf = static_cast<std::int32_t>(m_filterOffsets.size() - 1);
                m_filterOffsets.push_back(m_filterOffsets.back() +
                                          (m_featureCount + 1) * roundUp(part.count, leafPadding));
            } else {
                child.node = static_cast<std::int32_t>(tops.size());
                tops.push_back(part);
                m_parents.push_back({index, static_cast<std::int32_t>(node.childCount)});
            }
            ++node.childCount;
        }
    }
    m_intervals.resize(m_nodes.size() * points.cols());
    m_leaves.resize(m_filterOffsets.size() - 1);
    m_leafVectors.setZero(2 * std::ssize(m_leaves), m_points.cols());
    m_filters.reserve(m_filterOffsets.back());
    forEachSlot([&](Slot slot) { initialiseChild(slot, groups); });
}

void BoundTree::fitPrices(std::span<const double> prices, double weight)
{
    forEachSlot([&](Slot slot) {
        inheritModel(slot);
        refineModel(slot, prices, weight);
        updatePriceOffset(slot, prices, weight);
        const Child& child = m_nodes[slot.node].children[slot.index];
        if (child.leaf == none)
            return;
        for (Index feature = 0; feature < m_featureCount; ++feature)
            m_leafVectors(2 * child.leaf + 1, feature) = getIntervals(slot.node)[feature].slope[slot.index];
        for (Index point = child.first; point < child.first + child.count; ++point)
            updateFilter(child, point, prices[point], weight);
    });
}

void BoundTree::raisePrices(std::span<const double> prices, std::span<const double> previousPrices, double weight)
{
    forEachSlot([&](Slot slot) {
        const Child& child = m_nodes[slot.node].children[slot.index];
        for (Index point = child.first; child.leaf != none && point < child.first + child.count; ++point) {
            if (prices[point] > previousPrices[point])
                updateFilter(child, point, prices[point], weight);
        }
    });
}

void BoundTree::initialiseChild(Slot slot, const Indices& groups)
{
    Child& child = m_nodes[slot.node].children[slot.index];
    const auto [minGroup, maxGroup] = std::ranges::minmax(std::span(groups).subspan(child.first, child.count));
    child.group = minGroup == maxGroup ? minGroup : none;
    const auto points = m_points.middleRows(child.first, child.count);
    for (Index feature = 0; feature < m_featureCount; ++feature) {
        const double lower = points.col(feature).minCoeff();
        const double upper = points.col(feature).maxCoeff();
        const double centre = std::midpoint(lower, upper);
        ChildIntervals& intervals = m_intervals[slot.node * m_featureCount + feature];
        intervals.centre[slot.index] = centre;
        intervals.halfWidth[slot.index] = std::max(upper - centre, centre - lower);
    }
    if (child.leaf != none)
        initialiseLeaf(slot);
}

void BoundTree::initialiseLeaf(Slot slot)
{
    // The square of its inverse must be finite.
    constexpr double minRadius = 1e-100;
    const Child& child = m_nodes[slot.node].children[slot.index];
    double* centre = m_leafVectors.row(2 * child.leaf).data();
    double radius = minRadius;
    for (Index feature = 0; feature < m_featureCount; ++feature) {
        centre[feature] = getIntervals(slot.node)[feature].centre[slot.index];
        radius = std::max(radius, getIntervals(slot.node)[feature].halfWidth[slot.index]);
    }
    auto filter = MatrixOf<float>::Map(m_filters.data() + m_filterOffsets[child.leaf], m_featureCount + 1,
                                       roundUp(child.count, leafPadding));
    filter.setZero();
    for (Index point = 0; point < child.count; ++point) {
        for (Index feature = 0; feature < m_featureCount; ++feature)
            filter(feature, point) =
                static_cast<float>((m_points(child.first + point, feature) - centre[feature]) * (1 / radius));
    }
    m_leaves[child.leaf] = {
        child.count, m_points.row(child.first).data(), centre, centre + m_points.cols(), filter.data(), 1 / radius};
}

void BoundTree::inheritModel(Slot slot)
{
    const Slot parent = m_parents[slot.node];
    for (Index feature = 0; feature < m_featureCount; ++feature) {
        ChildIntervals& intervals = m_intervals[slot.node * m_featureCount + feature];
        double slope = 0;
        double curvature = 1;
        if (parent.node != none) {
            const ChildIntervals& above = getIntervals(parent.node)[feature];
            curvature = above.curvature[parent.index];
            slope = above.slope[parent.index] +
                    (curvature - 1) * (intervals.centre[slot.index] - above.centre[parent.index]);
        }
        intervals.slope[slot.index] = slope;
        intervals.curvature[slot.index] = curvature;
        intervals.inverseCurvature[slot.index] = 1 / curvature;
    }
}

/// Least squares on a sample of the residuals, with as many terms as the point count supports.
void BoundTree::refineModel(Slot slot, std::span<const double> prices, double weight)
{
    constexpr double ridge = 1e-9;
    constexpr double minCurvature = 0.02;
    const Child& child = m_nodes[slot.node].children[slot.index];
    if (child.count < 2 * m_featureCount + 2)
        return;
    const bool fitsCurvature = child.count >= 8 * m_featureCount + 8;
    const Indices sample = spreadIndices(child.count, 12 * m_featureCount + 20);
    ChildIntervals* intervals = &m_intervals[slot.node * m_featureCount];
    Eigen::MatrixXd terms(std::ssize(sample), (fitsCurvature ? 2 : 1) * m_featureCount);
    Vector residuals(terms.rows());
    Vector scales(m_featureCount);
    for (Index feature = 0; feature < m_featureCount; ++feature)
        scales[feature] =
            intervals[feature].halfWidth[slot.index] > 0 ? 1 / intervals[feature].halfWidth[slot.index] : 0;
    for (Index row = 0; row < terms.rows(); ++row) {
        const Index point = child.first + sample[row];
        residuals[row] = prices[point] / weight - evaluateModel(slot, point);
        for (Index feature = 0; feature < m_featureCount; ++feature)
            terms(row, feature) = (m_points(point, feature) - intervals[feature].centre[slot.index]) * scales[feature];
    }
    if (fitsCurvature)
        terms.rightCols(m_featureCount) = terms.leftCols(m_featureCount).cwiseAbs2();
    terms.rowwise() -= terms.colwise().mean().eval();
    Eigen::MatrixXd gram(terms.cols(), terms.cols());
    gram.triangularView<Eigen::Lower>() = terms.transpose().lazyProduct(terms);
    gram.diagonal().array() += ridge;
    const Vector steps =
        gram.llt().solve(terms.transpose().lazyProduct((residuals.array() - residuals.mean()).matrix()));
    if (!(steps.head(m_featureCount).cwiseProduct(scales).allFinite() &&
          steps.tail(m_featureCount).cwiseProduct(scales.cwiseAbs2()).allFinite()))
        return;
    for (Index feature = 0; feature < m_featureCount; ++feature) {
        intervals[feature].slope[slot.index] += steps[feature] * scales[feature] / 2;
        if (fitsCurvature) {
            double& curvature = intervals[feature].curvature[slot.index];
            curvature =
                std::max(curvature + steps[m_featureCount + feature] * scales[feature] * scales[feature], minCurvature);
            intervals[feature].inverseCurvature[slot.index] = 1 / curvature;
        }
    }
}

void BoundTree::updatePriceOffset(Slot slot, std::span<const double> prices, double weight)
{
    Child& child = m_nodes[slot.node].children[slot.index];
    double offset = HUGE_VAL;
    for (Index point = child.first; point < child.first + child.count; ++point)
        offset = std::min(offset, prices[point] - weight * evaluateModel(slot, point));
    double magnitude = 0;
    for (const ChildIntervals& intervals : std::span(getIntervals(slot.node), m_featureCount)) {
        const double width = intervals.halfWidth[slot.index];
        magnitude +=
            width * (2 * std::abs(intervals.slope[slot.index]) + (intervals.curvature[slot.index] + 2) * width);
    }
    child.priceOffset = offset - treeBoundError * (std::abs(offset) + 2 * weight * magnitude);
}

void BoundTree::updateFilter(const Child& child, Index point, double price, double weight)
{
    // A larger value would overflow in float.
    constexpr double maxValue = 1e35;
    const Leaf& leaf = m_leaves[child.leaf];
    double value = (price - child.priceOffset) / weight;
    for (Index feature = 0; feature < m_featureCount; ++feature) {
        const double offset = m_points(point, feature) - leaf.centre[feature];
        value += offset * (offset - 2 * leaf.slope[feature]);
    }
    m_filters.data()[m_filterOffsets[child.leaf + 1] - roundUp(child.count, leafPadding) + point - child.first] =
        static_cast<float>(std::clamp(value * leaf.inverseRadius * leaf.inverseRadius, 0.0, maxValue));
}

double BoundTree::evaluateModel(Slot slot, Index point) const
{
    const ChildIntervals* intervals = getIntervals(slot.node);
    double value = 0;
    for (Index feature = 0; feature < m_featureCount; ++feature) {
        const ChildIntervals& interval = intervals[feature];
        const double offset = m_points(point, feature) - interval.centre[slot.index];
        value += offset * (2 * interval.slope[slot.index] + (interval.curvature[slot.index] - 1) * offset);
    }
    return value;
}

void BoundTree::forEachSlot(const std::function<void(Slot)>& visit) const
{
    for (std::int32_t levelStart = 0; const std::int32_t levelEnd : m_levelEnds) {
        const Index slotCount = (levelEnd - levelStart) * treeFanOut;
        parallelChunks(slotCount, divideUp(slotCount, 128), [&](Index first, Index count) {
            for (Index index = first; index < first + count; ++index) {
                const Slot slot{static_cast<std::int32_t>(levelStart + index / treeFanOut),
                                static_cast<std::int32_t>(index % treeFanOut)};
                if (slot.index < m_nodes[slot.node].childCount)
                    visit(slot);
            }
        });
        levelStart = levelEnd;
    }
}

} // namespace taskscape
