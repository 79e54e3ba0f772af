#include "core/queries/pairs/pairs.h"

namespace taskscape {
namespace {

/// Keeps the `capacity` pairs of indices with the lowest `sign` * value.
class TopPairs {
public:
    TopPairs(Index capacity, double sign) : m_capacity(capacity), m_sign(sign) {}

    /// `value` is not NaN.
    void insert(double value, Index first, Index second)
    {
        const Entry entry(m_sign * value, first, second);
        if (std::ssize(m_heap) == m_capacity) {
            if (entry >= m_heap.front())
                return;
            std::ranges::pop_heap(m_heap);
            m_heap.pop_back();
        }
        m_heap.push_back(entry);
        std::ranges::push_heap(m_heap);
    }

    [[nodiscard]] std::vector<RankedPair> toList(const Selection& items) const
    {
        std::vector<Entry> sorted = m_heap;
        std::ranges::sort(sorted);
        std::vector<RankedPair> pairs;
        pairs.reserve(sorted.size());
        for (const auto& [key, first, second] : sorted)
            pairs.push_back({items[first], items[second], m_sign * key});
        return pairs;
    }

private:
    using Entry = std::tuple<double, Index, Index>;

    Index m_capacity;
    double m_sign;
    /// A max-heap.
    std::vector<Entry> m_heap;
};

} // namespace

RankedLists rankTaskPairs(const TaskMatrix& matrix, Index focusTask, Index count)
{
    const double sign = getMethodInfo(matrix.method).sign();
    TopPairs closest(count, sign);
    TopPairs farthest(count, -sign);
    TopPairs neighbours(count, sign);
    const std::vector<TaskPair> pairs = compareMatrices(matrix, matrix).pairs;
    for (const auto& [a, b] : pairs) {
        closest.insert(matrix.values(a, b), a, b);
        farthest.insert(matrix.values(a, b), a, b);
    }
    for (const Index task : ranking(matrix, focusTask))
        neighbours.insert(matrix.values(task, focusTask), task, focusTask);
    Selection items;
    for (Index task = 0; task < matrix.values.rows(); ++task)
        items.push_back({task});
    return {closest.toList(items), farthest.toList(items), neighbours.toList(items), std::ssize(pairs)};
}

bool ranksByLabelVectors(const Result& result)
{
    const Matrix& squared = result.labels->squared;
    return result.labels->vectors.rows() > 0 && (squared.array() >= 0).count() <= squared.rows() &&
           (result.labels->landmarks > 0 || result.labels->isProjected);
}

RankedLists rankClassPairs(const Result& result, const Item& focus, Index count, bool isAcrossTasks,
                           const Progress& progress)
{
    constexpr Index blockRowCount = 128;
    const LabelResult& labels = *result.labels;
    const bool usesVectors = ranksByLabelVectors(result);
    const Index classCount = usesVectors ? labels.vectors.rows() : labels.squared.rows();
    const std::vector<Index> offsets = result.getClassOffsets();
    Selection items;
    for (Index task = 0; task < result.taskCount(); ++task) {
        for (Index label = 0; label < result.tasks[task].classCount(); ++label)
            items.push_back({task, label});
    }
    const Index focusStart = offsets[focus.task] + focus.label.value_or(0);
    const Index focusEnd = focus.label ? focusStart + 1 : offsets[focus.task + 1];
    const auto isInFocus = [&](Index index) { return index >= focusStart && index < focusEnd; };

    TopPairs closest(count, 1);
    TopPairs farthest(count, -1);
    TopPairs neighbours(count, 1);
    Index pairCount = 0;
    for (Index start = 0; start < classCount; start += blockRowCount) {
        progress.throwIfCancelled();
        const Index rowCount = std::min(blockRowCount, classCount - start);
        const Index columnCount = classCount - start;
        const Matrix block =
            usesVectors ? labelCosts(labels.vectors.middleRows(start, rowCount), labels.vectors.bottomRows(columnCount))
                        : Matrix(labels.squared.block(start, start, rowCount, columnCount));
        for (Index a = start; a < start + rowCount; ++a) {
            for (Index b = isAcrossTasks ? offsets[items[a].task + 1] : a + 1; b < classCount; ++b) {
                const double value = block(a - start, b - start);
                if (std::isnan(value))
                    continue;
                ++pairCount;
                closest.insert(value, a, b);
                farthest.insert(value, a, b);
                if (isInFocus(a))
                    neighbours.insert(value, b, a);
                else if (isInFocus(b))
                    neighbours.insert(value, a, b);
            }
        }
    }
    return {closest.toList(items), farthest.toList(items), neighbours.toList(items), pairCount};
}

} // namespace taskscape
