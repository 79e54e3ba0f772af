#pragma once

#include "core/import/input_table.h"

namespace taskscape {

/// Infers one schema for all inputs of a run, and builds their datasets. `prior` is as for `inferSchemas`.
/// Throws InputError that names the input, the cause and the remedy.
[[nodiscard]] std::vector<DatasetPtr> importDatasets(const std::vector<InputPtr>& inputs,
                                                     const std::optional<Schema>& prior = {},
                                                     const Progress& progress = {});

/// One input's features, labels, weights and attributes under its schema. It is not yet finished.
[[nodiscard]] Dataset buildDataset(const InputTable& input, Schema schema);

} // namespace taskscape
