#pragma once

#include <string>
#include <vector>

namespace taskscape {

/// The start of a list of names that does not distinguish them, such as "cifar100_train-".
struct NamePrefix {
    /// Empty if there is none.
    std::string text = {};
    /// If only a majority of the names have it, "…" replaces it.
    bool isInAllNames = true;

    /// Removes the prefix from `name`, or from both names of a pair such as "a × b".
    [[nodiscard]] std::string shorten(const std::string& name) const;
    /// The footnote that states the prefix; empty if there is none.
    [[nodiscard]] std::string describe() const;
};

/// The longest prefix that ends in one of `-_/:=` and leaves every name non-empty. Short prefixes are ignored.
[[nodiscard]] NamePrefix findSharedPrefix(const std::vector<std::string>& names);

} // namespace taskscape
