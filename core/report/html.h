#pragma once

#include "core/report/report.h"

namespace taskscape {

/// With the characters of markup escaped.
[[nodiscard]] std::string htmlText(std::string_view text);
[[nodiscard]] std::string formatHtml(const ResultTable& table);
/// Their printed rows and columns.
[[nodiscard]] std::string formatHtml(const std::vector<ResultTable>& tables);

/// Wraps a fragment so that a notebook shows it as it is.
[[nodiscard]] std::string wrapForNotebook(const std::string& html);
/// A fragment for a notebook.
[[nodiscard]] std::string formatHtml(const Report& report, const OptionFormatter& formatOption);

} // namespace taskscape
