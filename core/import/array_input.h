#pragma once

#include "core/import/input_table.h"

namespace taskscape {

/// Reads the feature array of `contents` into `input.array`, and the arrays with a value for each row into its table.
/// Sets `contents.split` if the arrays' keys name several splits.
void addArrays(InputTable& input, Contents& contents, const ReadContext& reading);

/// Appends the label column: numbers, text or a vector a row, under the class names that `contents` has for it.
void addLabelArray(InputTable& input, const StoredArray& array, const Contents& contents, const std::string& source);

/// Throws InputError unless `source` has one label for each of the input's rows.
void requireLabelCount(const InputTable& input, Index labelCount, const std::string& source);

[[nodiscard]] Diagnostic makeSplitDiagnostic(const std::string& split);

/// Three axes are grey images; with four, the channels are last if they can be, and otherwise first.
[[nodiscard]] std::optional<ImageShape> toImageShape(const std::vector<Index>& shape);

} // namespace taskscape
