#pragma once

#include "core/base/option_reference.h"
#include "core/base/view.h"

namespace taskscape {

enum class Severity {
    /// How an input was read. It is shown beside that input; its message is a lower-case phrase.
    Info,
    /// Data that was not used, or a result that could mislead. Every front end shows it; its message is a sentence.
    Warning,
};

/// The data that a diagnostic concerns.
struct DiagnosticValues {
    std::vector<std::string> columns = {};
    /// The number of rows that are affected.
    Index rowCount = 0;
    /// The first few affected lines of a text file, from 1.
    std::vector<Index> lines = {};

    bool operator==(const DiagnosticValues&) const = default;
};

struct Diagnostic {
    /// A stable identifier in kebab case, listed in docs/diagnostics.md. Programs match on it, never on the message.
    std::string code;
    Severity severity = Severity::Info;
    /// It may hold tokens from `citeOption`, so it is shown through `formatMessage`.
    std::string message;
    DiagnosticValues values = {};
    /// The names of the tasks that it concerns; empty if it concerns the whole run.
    std::vector<std::string> tasks = {};

    bool operator==(const Diagnostic&) const = default;
};

using Diagnostics = std::vector<Diagnostic>;

[[nodiscard]] inline Diagnostic makeInfo(std::string code, std::string message, DiagnosticValues values = {})
{
    return {std::move(code), Severity::Info, std::move(message), std::move(values)};
}

[[nodiscard]] inline Diagnostic makeWarning(std::string code, std::string message, DiagnosticValues values = {})
{
    return {std::move(code), Severity::Warning, std::move(message), std::move(values)};
}

/// Null if there is none with this code.
[[nodiscard]] const Diagnostic* findDiagnostic(const Diagnostics& diagnostics, std::string_view code);

/// Appends the warnings among `source` under the name `task`. One that another task already has is listed once.
void addTaskWarnings(Diagnostics& diagnostics, const Diagnostics& source, const std::string& task);

/// Each message, after the names of its tasks.
[[nodiscard]] std::vector<std::string> formatDiagnostics(const Diagnostics& diagnostics,
                                                         const OptionFormatter& formatOption = formatCommandLineOption);

} // namespace taskscape
