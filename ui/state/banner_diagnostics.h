#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// The result's warnings, and then the tasks' diagnostics of encoded text that affect too few rows to be warnings.
[[nodiscard]] inline Diagnostics listBannerDiagnostics(const Result& result)
{
    constexpr std::array<std::string_view, 3> textCodes{"empty-text", "truncated-text", "text-script"};
    Diagnostics diagnostics = result.diagnostics;
    for (const TaskInfo& task : result.tasks) {
        for (Diagnostic diagnostic : task.diagnostics) {
            if (diagnostic.severity != Severity::Info || !std::ranges::contains(textCodes, diagnostic.code))
                continue;
            diagnostic.severity = Severity::Warning;
            addTaskWarnings(diagnostics, {diagnostic}, task.name);
        }
    }
    return diagnostics;
}

} // namespace taskscape
