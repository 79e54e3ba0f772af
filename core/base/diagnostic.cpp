#include "core/base/diagnostic.h"

#include "core/base/text.h"

#include <algorithm>

namespace taskscape {

const Diagnostic* findDiagnostic(const Diagnostics& diagnostics, std::string_view code)
{
    const auto found = std::ranges::find(diagnostics, code, &Diagnostic::code);
    return found == diagnostics.end() ? nullptr : &*found;
}

void addTaskWarnings(Diagnostics& diagnostics, const Diagnostics& source, const std::string& task)
{
    for (const Diagnostic& warning : source) {
        if (warning.severity != Severity::Warning)
            continue;
        const auto existing = std::ranges::find_if(diagnostics, [&](const Diagnostic& other) {
            return other.message == warning.message && other.values == warning.values;
        });
        (existing == diagnostics.end() ? diagnostics.emplace_back(warning) : *existing).tasks.push_back(task);
    }
}

std::vector<std::string> formatDiagnostics(const Diagnostics& diagnostics, const OptionFormatter& formatOption)
{
    std::vector<std::string> texts(diagnostics.size());
    std::ranges::transform(diagnostics, texts.begin(), [&](const Diagnostic& diagnostic) {
        return (diagnostic.tasks.empty() ? "" : listed(diagnostic.tasks, 4) + ": ") +
               formatMessage(diagnostic.message, formatOption);
    });
    return texts;
}

} // namespace taskscape
