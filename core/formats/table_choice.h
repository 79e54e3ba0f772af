#pragma once

#include "core/formats/contents.h"

namespace taskscape {

// For a source that holds several tables, each with a name such as "cola/train".

/// The indices of the names that equal `requested` or, if none does, that have it between slashes.
[[nodiscard]] Indices findTableNames(const std::vector<std::string>& names, const std::string& requested);

struct TableChoice {
    Index index = 0;
    /// The split that it is, if that decided among several tables.
    std::string split = {};
    /// Names it and the tables that are not read, if there are any.
    Diagnostics diagnostics = {};

    void addTo(Contents& contents) const;
};

/// Chooses by the options `member` and `split`; without `split`, a table named for `defaultSplit` is preferred.
/// Throws InputError, which lists the names as `pluralNoun`, unless exactly one remains.
[[nodiscard]] TableChoice chooseTable(const std::vector<std::string>& names, const ReadOptions& options,
                                      const std::string& source, std::string_view pluralNoun,
                                      const std::string& defaultSplit = "train");

} // namespace taskscape
