#pragma once

#include "core/analysis/require_rows.h"
#include "core/figure/view.h"
#include "core/report/methods_text.h"

namespace taskscape {

/// A query's typed result, behind its two presentations.
struct QueryOutput {
    Report report;
    /// Valid while the queried result lives. The figure holds the report too.
    std::function<Figure()> makeFigure;
};

struct QueryInfo : ViewInfo {
    /// Whether it reads a matrix of distances, rather than only the tasks' rows.
    bool needsMatrix = false;
    /// Whether its own steps are worth caching. Those of a resampling are too many and too small.
    bool usesCache = false;
    bool trainsNetworks = false;
    /// Whether it chooses among all rows of the datasets, rather than reading the run's samples.
    bool usesAllRows = false;
    /// What a run for it computes by default; if empty, OTDD where it needs a matrix.
    std::set<Method> defaultMethods = {};
    /// If set, it adds the methods that the query needs and that the user's choice lacks.
    std::function<void(std::set<Method>&, const ViewParameters&)> completeMethods = {};
    /// Parses the parameters into the query's typed options, and runs it. Throws InputError or Cancelled.
    std::function<QueryOutput(const Result&, const ViewParameters&, const ExecutionContext&)> run = {};
    /// Throws InputError on an unknown name or a bad value, before any work is done.
    std::function<void(const ViewParameters&)> checkParameters = {};
};

struct QueryRun {
    ResultPtr result;
    QueryOutput output;
};

/// Computes what the query needs from the datasets, and then runs it. The methods are `methods` or the query's
/// defaults, and those that its parameters name.
[[nodiscard]] QueryRun runQuery(const QueryInfo& query, const std::vector<NamedDataset>& datasets, Request request,
                                const std::optional<std::set<Method>>& methods, const ViewParameters& parameters,
                                const ExecutionContext& context);

/// The two tasks with these names. An empty name stands for the first task, or for the target or the next task.
/// Throws InputError unless they differ.
[[nodiscard]] TaskPair selectPair(const Result& result, const std::string& first, const std::string& second);

/// Binds a member of type std::optional<Method>.
template <typename QueryOptions>
[[nodiscard]] OptionSpec<QueryOptions> bindMethod(OptionInfo info, std::optional<Method> QueryOptions::* field)
{
    info.type = OptionType::Method;
    return OptionBinder<QueryOptions>::bind(
        info, field, [](std::optional<Method> method) { return std::string(method ? getMethodInfo(*method).key : ""); },
        [](std::string_view text) { return std::optional(parseMethod(text)); });
}

template <typename QueryOptions>
[[nodiscard]] QueryOptions parseOptions(const OptionTable<QueryOptions>& table, const ViewParameters& parameters)
{
    QueryOptions options;
    for (const auto& [name, value] : parameters) {
        if (const OptionSpec<QueryOptions>& spec = findOption(table, name); !value.empty())
            spec.set(options, value);
    }
    return options;
}

/// Completes a registry entry from a query's option table and its function. The function's result must have the
/// overloads `makeReport(result, output)` and `makeFigure(result, output)`.
template <typename QueryOptions, typename Output>
[[nodiscard]] QueryInfo defineQuery(QueryInfo info, const OptionTable<QueryOptions>& table,
                                    Output (*compute)(const Result&, const QueryOptions&, const ExecutionContext&))
{
    info.isQuery = true;
    for (const OptionInfo& option : table)
        info.options.push_back(option);
    info.checkParameters = [table](const ViewParameters& parameters) { std::ignore = parseOptions(table, parameters); };
    info.run = [table, compute, usesCache = info.usesCache](const Result& result, const ViewParameters& parameters,
                                                            const ExecutionContext& context) {
        const ExecutionContext local{
            .cache = usesCache ? context.cache : nullptr, .progress = context.progress, .announce = context.announce};
        const auto output = std::make_shared<const Output>(compute(result, parseOptions(table, parameters), local));
        return QueryOutput{makeReport(result, *output), [&result, output] {
                               Figure figure = makeFigure(result, *output);
                               figure.report = makeReport(result, *output);
                               figure.provenance = getProvenance(result);
                               figure.isAnswer = true;
                               return figure;
                           }};
    };
    info.build = [run = info.run](const ViewArguments& arguments) {
        return run(arguments.result, arguments.getParameters(), arguments.context).makeFigure();
    };
    return info;
}

} // namespace taskscape
