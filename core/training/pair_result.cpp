#include "core/training/pair_result.h"

#include "core/numerics/rank_correlation.h"

namespace taskscape {

PairResult makeDivergedResult()
{
    return {missing, {{divergedDetail, 1}}, {}, false};
}

PairResult averageRepeats(std::span<const PairResult> repeats)
{
    PairResult mean;
    std::map<std::string, std::vector<double>> details;
    std::vector<double> numerators;
    double denominator = 1;
    for (const PairResult& repeat : repeats) {
        // Sums of integers are exact, so equal accuracies give exactly 0, and equal means tie.
        denominator = std::max(denominator, static_cast<double>(repeat.denominator));
        numerators.push_back(repeat.denominator > 0 ? std::round(repeat.value * denominator) + 0.0 : repeat.value);
        for (const auto& [name, detail] : repeat.details)
            details[name].push_back(detail);
        mean.traces.insert_range(repeat.traces);
        mean.isUsable &= repeat.isUsable && std::isfinite(repeat.value);
    }
    mean.traces[repeatsTrace] = Vector::Map(numerators.data(), std::ssize(numerators)) / denominator;
    for (const auto& [name, values] : details)
        mean.details[name] = name == divergedDetail ? static_cast<double>(values.size()) : computeSpread(values).mean;
    std::erase_if(numerators, [](double numerator) { return !std::isfinite(numerator); });
    const auto count = static_cast<double>(numerators.size());
    mean.value = count > 0 ? std::ranges::fold_left(numerators, 0.0, std::plus()) / (denominator * count) : missing;
    mean.details["deviation"] = count > 1 ? computeSpread(numerators).deviation / denominator : missing;
    return mean;
}

} // namespace taskscape
