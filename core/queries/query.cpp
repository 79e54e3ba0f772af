#include "core/queries/query.h"

#include "core/analysis/choose_encoder.h"
#include "core/queries/all_rows.h"

namespace taskscape {

QueryRun runQuery(const QueryInfo& query, const std::vector<NamedDataset>& datasets, Request request,
                  const std::optional<std::set<Method>>& methods, const ViewParameters& parameters,
                  const ExecutionContext& context)
{
    query.checkParameters(parameters);
    request.options.isForTrainingQuery = query.trainsNetworks;
    std::set<Method>& computed = request.options.methods = methods.value_or(query.defaultMethods);
    for (const auto& [name, value] : parameters) {
        if (findOption(query.options, name).type == OptionType::Method && !value.empty())
            computed.insert(parseMethod(value));
    }
    if (query.completeMethods)
        query.completeMethods(computed, parameters);
    if (query.usesAllRows)
        request = requestAllRows(std::move(request));
    // The closest or the farthest pair is found in a matrix.
    const bool needsMatrix = query.needsMatrix || (parameters.contains("pair") && parameters.at("pair") != "chosen");
    if (computed.empty() && needsMatrix)
        computed = {Method::Otdd};
    // One pair's explanation takes far less time than the matrices that were requested with it.
    const bool isMostlyMatrices = query.usesCache && !query.needsMatrix && !query.isSlow && !computed.empty();
    const double matrixFraction = isMostlyMatrices                  ? 0.95
                                  : !needsMatrix || query.usesCache ? 0.05
                                  : query.defaultMethods.empty()    ? 0.3
                                                                    : 0.95;
    // An encoder takes longer than any query that trains no network.
    const bool isMostlyEncoding = !query.trainsNetworks && !chooseEncoder(datasets, request.options).empty();
    const double fraction = isMostlyEncoding ? std::max(matrixFraction, 0.9) : matrixFraction;
    ResultPtr result = runAnalysis(datasets, request, context.part(fraction));
    if (query.usesAllRows) {
        // These queries say themselves what they do without labels.
        auto trimmed = std::make_shared<Result>(*result);
        std::erase_if(trimmed->diagnostics, [](const Diagnostic& entry) { return entry.code == "no-labels"; });
        result = std::move(trimmed);
    }
    QueryOutput output = query.run(*result, parameters, context.part(1 - fraction));
    return {std::move(result), std::move(output)};
}

TaskPair selectPair(const Result& result, const std::string& first, const std::string& second)
{
    if (result.taskCount() < 2)
        throw InputError("This compares two different tasks. Add another, and run them.");
    const std::optional<Index> named = second.empty() ? std::nullopt : std::optional(findTask(result, second));
    const Index a = !first.empty() ? findTask(result, first) : named == 0 ? 1 : 0;
    const std::optional<Index> target = result.getTarget() != a ? result.getTarget() : std::nullopt;
    const Index b = named.value_or(target.value_or(a == 0 ? 1 : 0));
    if (a == b)
        throw InputError("This compares two different tasks. Choose another.");
    return {a, b};
}

} // namespace taskscape
