#include "core/queries/sweep/sweep.h"

#include "core/analysis/analysis.h"
#include "core/base/errors.h"
#include "core/base/random.h"
#include "core/base/text.h"

namespace taskscape {
namespace {

std::vector<std::string> listDefaultValues(const Result& result, const SweepOptions& request)
{
    const auto upTo = [](Index maximum, std::initializer_list<Index> series) {
        std::vector<std::string> values;
        for (const Index value : series) {
            if (value < maximum)
                values.push_back(std::to_string(value));
        }
        values.push_back(std::to_string(maximum));
        return values;
    };
    const Index rows = std::ranges::max(result.tasks, {}, &TaskInfo::totalRows).totalRows;
    if (request.option == "tasks")
        return upTo(result.taskCount(), {2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 50, 100});
    if (request.option == "samples")
        return upTo(std::min<Index>(rows, 2000), {50, 100, 200, 500, 1000});
    if (request.option == "reference-size")
        return upTo(std::min(rows, request.maxRowCount), {20, 50, 100, 200, 500});
    if (request.option == "mds-dimensions")
        return upTo(std::clamp<Index>(result.getClassOffsets().back() - 1, 1, 50), {1, 2, 3, 5, 10, 20});
    if (optionSpec(request.option).choices.empty())
        throw InputError("Give the values that {} is to take, with commas.", request.option);
    return optionSpec(request.option).choices;
}

Options makeSweepOptions(const Result& result, const SweepOptions& request, const std::string& value, Index repeat)
{
    Options options = result.options;
    options.sampling.seed += repeat;
    options.sampling.samples =
        options.sampling.samples > 0 ? std::min(options.sampling.samples, request.maxRowCount) : request.maxRowCount;
    if (request.option != "tasks")
        return withSettings(options, {{request.option, value}});
    if (const Index count = parseNumber<Index>(value).value_or(0); count < 2 || count > result.taskCount())
        throw InputError("The number of tasks cannot be \"{}\". Give one from 2 to {}.", value, result.taskCount());
    return options;
}

} // namespace

SweepResult sweepOption(const Result& result, const SweepOptions& request, const ExecutionContext& context)
{
    const Progress& progress = context.progress;
    if (result.inputs.datasets.size() < 2)
        throw InputError(
            "A sweep runs the datasets again, and needs two or more. Add them, or open their project, and run them.");
    const std::vector<std::string> values =
        request.values.empty() ? listDefaultValues(result, request) : splitText(request.values, ", ");
    if (values.empty())
        throw InputError("The option values cannot be \"{}\". Give values with commas.", request.values);
    for (const std::string& value : values)
        std::ignore = makeSweepOptions(result, request, value, 0);
    const bool leavesOtdd = request.option != "tasks" && optionSpec(request.option).group == "WTE";
    std::vector<ResultPtr> exact(request.seedCount);
    std::vector<SweepPoint> points;
    for (const std::string& value : values) {
        progress.setStage(fmt::format("With {} {}", request.option, value));
        std::array<std::vector<double>, 6> measured;
        for (Index repeat = 0; repeat < request.seedCount; ++repeat) {
            Options options = makeSweepOptions(result, request, value, repeat);
            Indices chosen = Random(options.seed()).permutation(result.taskCount());
            chosen.resize(request.option == "tasks" ? parseNumber<Index>(value).value_or(0) : result.taskCount());
            std::ranges::sort(chosen);
            const auto run = [&](Method method) {
                options.methods = {method};
                options.targets.clear();
                return runAnalysis(pick(result.inputs.datasets, chosen), {options, {}, false},
                                   {nullptr, nullptr, progress.silent()});
            };
            if (!leavesOtdd || !exact[repeat])
                exact[repeat] = run(Method::Otdd);
            const ResultPtr embedded = run(Method::Wte);
            const Comparison pairs = compareMatrices(exact[repeat]->leading(), embedded->leading());
            const auto seconds = [](const ResultPtr& one) {
                return one->report.seconds.at("total") - one->report.seconds.at("load");
            };
            const std::array measurements{pairs.x.mean(),
                                          pairs.y.mean(),
                                          pairs.fit ? pairs.fit->pearson : missing,
                                          (pairs.y - pairs.x).cwiseAbs().sum() / pairs.x.sum(),
                                          seconds(exact[repeat]),
                                          seconds(embedded)};
            for (std::size_t k = 0; k < measurements.size(); ++k)
                measured.at(k).push_back(measurements.at(k));
            progress.advance(1 / static_cast<double>(values.size() * request.seedCount));
        }
        points.push_back({value, computeSpread(measured[0]), computeSpread(measured[1]), computeSpread(measured[2]),
                          computeSpread(measured[3]), computeSpread(measured[4]), computeSpread(measured[5])});
    }
    return {request, std::move(points)};
}

} // namespace taskscape
