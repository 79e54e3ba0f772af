#include "core/training/examples.h"

namespace taskscape {

Indices heldOutRows(const Task& task, std::uint64_t seed)
{
    std::vector<Hash> draws(task.rows());
    for (Index row = 0; row < task.rows(); ++row)
        draws[row] = computeHash(task.features()->rowHash(row), seed);
    Indices order = firstIndices(task.rows());
    std::ranges::stable_sort(order, {}, [&](auto row) { return std::pair(task.labels()[row], draws[row]); });
    Indices held;
    for (auto first = order.begin(); const Index count : task.info().classCounts) {
        held.insert(held.end(), first, first + (count + 2) / 5);
        first += count;
    }
    std::ranges::sort(held);
    return held;
}

Indices balancedRows(const Indices& labels, Index count, Random& random)
{
    Indices order = random.permutation(std::ssize(labels));
    Indices seen(std::ranges::max(labels) + 1);
    Indices turns(labels.size());
    for (const auto row : order)
        turns[row] = seen[labels[row]]++;
    std::ranges::stable_sort(order, {}, [&](auto row) { return turns[row]; });
    return pick(order, random.permutation(count));
}

Message rowsMessage(const Features& features, const std::optional<ImageShape>& image)
{
    const std::vector<Index> shape = image ? std::vector{features.rows(), image->height, image->width, image->channels}
                                           : std::vector{features.rows(), features.width()};
    Message message;
    if (const auto* bytes = features.bytes())
        return message.put("x", bytes->data(), shape).put("scale", features.scale).put("offset", features.offset);
    MatrixOf<float> values(features.rows(), features.width());
    features.centreRows(0, RowVector::Zero(features.width()), 1, makeView(values));
    return message.put("x", values.data(), shape).put("scale", 1.0).put("offset", 0.0);
}

Message labelledRows(const Examples& examples, const std::optional<ImageShape>& image, Index outputs)
{
    return rowsMessage(examples.features, image).put("y", examples.labels).put("outputs", static_cast<double>(outputs));
}

Matrix makeMatrix(const Message::Block& block)
{
    const auto read = [&]<typename T>(std::span<const T> values) -> Matrix {
        const Index rows = block.shape.front();
        return MatrixOf<T>::Map(values.data(), rows, std::ssize(values) / std::max<Index>(rows, 1))
            .template cast<double>();
    };
    return block.type == Message::Type::Float ? read(block.values<float>()) : read(block.values<double>());
}

} // namespace taskscape
