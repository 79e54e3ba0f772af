#pragma once

#include "core/formats/contents.h"

namespace taskscape {

/// Which of a file's arrays are what. The pointers are into the list that was given; only the first is never null.
struct Layout {
    const StoredArray* features = nullptr;
    const StoredArray* labels = nullptr;
    const StoredArray* weights = nullptr;
    /// The rest of those that have a value for each row.
    std::vector<const StoredArray*> others = {};
    /// The split that was taken, if there are several.
    std::string split = {};
};

/// By the usual names, whatever their case, and then by the shapes. Throws InputError that lists the candidates
/// if that leaves a choice.
[[nodiscard]] Layout recogniseLayout(const Contents& contents, const ReadOptions& options, const std::string& source);

/// The array that names the classes of `labels`, as "coarse_names" does those of "y_coarse". Null if there is none.
[[nodiscard]] const StoredArray* classNamesFor(const StoredArray& labels, const Contents& contents);

} // namespace taskscape
