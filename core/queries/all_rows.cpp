#include "core/queries/all_rows.h"

#include "core/base/text.h"

namespace taskscape {
namespace {

bool holdsAllRows(const Result& result, const std::vector<NamedDataset>& datasets)
{
    return result.inputs.datasets == datasets &&
           getSettings(result.options) == getSettings(requestAllRows({result.options}).options);
}

} // namespace

ResultPtr loadAllRows(const Result& result, const std::vector<NamedDataset>& datasets, const ExecutionContext& context)
{
    return holdsAllRows(result, datasets) ? ResultPtr(ResultPtr(), &result)
                                          : runAnalysis(datasets, requestAllRows({result.options}), context);
}

double getLoadFraction(const Result& result, const std::vector<NamedDataset>& datasets)
{
    return holdsAllRows(result, datasets) ? 0 : result.inputs.space && result.inputs.space->encoding ? 0.9 : 0.1;
}

Request requestAllRows(Request request)
{
    Options& options = request.options;
    options.methods.clear();
    options.targets.clear();
    options.sampling.samples = 0;
    options.sampling.sampling = Sampling::Stratified;
    options.preprocess.components = 0;
    options.clusters = 0;
    request.advises = false;
    return request;
}

bool affectsAllRows(const OptionInfo& option)
{
    constexpr std::array unusedGroups{"Methods", "WTE", "Other measures", "Training", "Trajectories"};
    constexpr std::array unusedNames{"samples", "sampling", "sample-by", "pca", "clusters"};
    return !std::ranges::contains(unusedGroups, option.group) && !std::ranges::contains(unusedNames, option.name);
}

Indices getLabelsByFileRow(const Dataset& dataset)
{
    Indices labels(dataset.fileRowCount(), noLabel);
    for (Index row = 0; row < std::ssize(dataset.labels.codes); ++row)
        labels[dataset.kept.empty() ? row : dataset.kept[row]] = dataset.labels.codes[row];
    return labels;
}

Indices matchClassNames(const std::vector<std::string>& names, const std::vector<std::string>& others)
{
    std::map<std::string, std::int32_t> exact;
    std::map<std::string, std::int32_t> folded;
    for (std::int32_t index = 0; index < std::ssize(others); ++index) {
        exact[others[index]] = index;
        if (const auto [entry, isNew] = folded.try_emplace(lowerCase(trimmed(others[index])), index); !isNew)
            entry->second = noLabel;
    }
    Indices matches;
    for (const std::string& name : names) {
        const auto similar = folded.find(lowerCase(trimmed(name)));
        matches.push_back(exact.contains(name) ? exact.at(name) : similar != folded.end() ? similar->second : noLabel);
    }
    return matches;
}

} // namespace taskscape
