#pragma once

#include "core/analysis/options.h"

namespace taskscape {

// Rough costs in multiply-adds. They only order the jobs and weigh the progress bar.

[[nodiscard]] inline double estimateTransportWork(Index sourceCount, const Task& task)
{
    const auto width = static_cast<double>(task.features()->width());
    const auto points = static_cast<double>(sourceCount + task.rows());
    return static_cast<double>(sourceCount * task.rows()) * (width * (task.features()->bytes() ? 0.45 : 1) + 200) +
           1e6 * points;
}

[[nodiscard]] inline std::size_t estimateTransportBytes(Index sourceCount, const Task& task,
                                                        const TransportOptions& options)
{
    return std::min(sizeof(float) * sourceCount * task.rows(), options.budgetBytes);
}

/// For `classes` classes of `rows` rows in all, against those of a task.
[[nodiscard]] inline double estimateLabelWork(Index classes, Index rows, const Task& task, const LabelOptions& options)
{
    const auto width = static_cast<double>(task.features()->width());
    const auto pairs = static_cast<double>(classes * task.classCount());
    if (options.distance == LabelDistance::Exact)
        return estimateTransportWork(rows, task) * 4 + 1e7 * pairs;
    if (options.distance != LabelDistance::Gaussian)
        return width * (pairs + static_cast<double>(rows + task.rows())) * 30;
    const double a = std::min(width, static_cast<double>(rows) / static_cast<double>(classes));
    const double b = std::min(width, static_cast<double>(task.rows()) / static_cast<double>(task.classCount()));
    return pairs * (a * b * (width / 2 + std::min(a, b)) + 1e5);
}

} // namespace taskscape
