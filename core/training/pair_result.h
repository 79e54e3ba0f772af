#pragma once

#include "core/base/matrix.h"

#include <map>
#include <span>

namespace taskscape {

/// The key of the trace that holds a cell's value in each repeat.
inline constexpr const char* repeatsTrace = "repeats";
/// The key of the detail that counts the repeats in which a network diverged. It is absent if none did.
inline constexpr const char* divergedDetail = "diverged";

/// What a learned measure finds from one source to one target.
struct PairResult {
    double value = 0;
    std::map<std::string, double> details = {};
    /// Tables that show how the value came about.
    std::map<std::string, Matrix> traces = {};
    /// If not, the value is marked, and is left out of rankings and correlations.
    bool isUsable = true;
    /// If positive, `value` is an integer divided by this.
    Index denominator = 0;

    auto getFields(this auto& self)
    {
        return std::tie(self.value, self.details, self.traces, self.isUsable, self.denominator);
    }
};

[[nodiscard]] PairResult makeDivergedResult();

/// The means of the values and details of the repeats that did not diverge, with the detail "deviation" and
/// `repeatsTrace`. Every other trace is the first repeat's.
[[nodiscard]] PairResult averageRepeats(std::span<const PairResult> repeats);

} // namespace taskscape
