#pragma once

#include <string>
#include <tuple>
#include <vector>

namespace taskscape {

/// The mean loss over at most 100 equal intervals of one training run. Those not yet reached are `missing`.
struct LossCurve {
    std::string title;
    /// Whether the network is one that the measures share.
    bool isSource = false;
    std::vector<double> losses = {};

    auto getFields(this auto& self) { return std::tie(self.title, self.isSource, self.losses); }
};

} // namespace taskscape
