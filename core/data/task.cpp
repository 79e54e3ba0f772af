#include "core/data/task.h"

namespace taskscape {

std::vector<std::string> TaskInfo::getNotes() const
{
    Diagnostics notes = diagnostics;
    std::erase_if(notes, [](const Diagnostic& diagnostic) { return diagnostic.severity != Severity::Info; });
    return formatDiagnostics(notes);
}

Task::Task(TaskInfo info, FeaturesPtr features, std::vector<double> weights)
    : m_info(std::move(info)), m_features(std::move(features)), m_weights(std::move(weights))
{
    for (std::int32_t label = 0; label < classCount(); ++label)
        m_labels.insert(m_labels.end(), m_info.classCounts[label], label);
    m_hash = computeHash(m_features->hash(), m_labels, m_weights);
}

Index Task::getFirstRow(Index label) const
{
    return std::ranges::lower_bound(m_labels, label) - m_labels.begin();
}

} // namespace taskscape
