#pragma once

#include "core/import/input_table.h"

namespace taskscape {

/// Sets the kind of each input's target from the label columns of all inputs together, with joint quantile bins for
/// regression. `labelColumns` has each input's. With `prior`, its kind and bins are kept.
void inferTargets(const std::vector<InputPtr>& inputs, const std::vector<Indices>& labelColumns,
                  const std::optional<Schema>& prior, std::vector<Schema>& schemas);

/// The distinct tags of one cell, in natural order.
[[nodiscard]] std::vector<std::string> splitTags(std::string_view cell, char separator);

} // namespace taskscape
