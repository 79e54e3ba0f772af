#pragma once

#include "core/figure/figure_spec.h"
#include "core/queries/query.h"

namespace taskscape {

/// Each entry makes a command, a Python function and a view.
[[nodiscard]] const std::vector<QueryInfo>& getQueries();
/// Throws InputError, listing them, if there is none.
[[nodiscard]] const QueryInfo& findQuery(std::string_view key);

/// The views of a result, and those of the queries.
[[nodiscard]] const std::vector<ViewInfo>& allViews();
/// Throws InputError, listing them, if there is none.
[[nodiscard]] const ViewInfo& findView(std::string_view key);

/// Every default figure that has something to show.
[[nodiscard]] std::vector<Figure> allFigures(const Result& result);

/// Throws InputError if it names an unknown view, a bad page, or a file in another directory.
void checkFigureSpec(const FigureSpec& spec);
/// The key of a method that one of the figure's views names and that the result lacks, if there is one.
[[nodiscard]] std::optional<std::string> findUncomputedMethod(const Result& result, const FigureSpec& spec);
[[nodiscard]] Figure makeFigure(const Result& result, const FigureSpec& spec, const ExecutionContext& context = {});

} // namespace taskscape
