#pragma once

#include "core/analysis/execution_context.h"
#include "core/analysis/options.h"
#include "core/import/input_table.h"
#include "core/store/npz_file.h"

namespace taskscape {

struct EmbeddedInput {
    /// "x", the float32 features of every row in file order, with NaN for an image that cannot be read; "y", the labels
    /// as the file has them, if it has any; and "encoder", the model's name and revision.
    std::vector<NumpyArray> arrays;
    Encoding encoding;
    Diagnostics diagnostics;
};

/// Whether the features of `embedInput` depend on this option.
[[nodiscard]] bool affectsEmbedding(const OptionInfo& option);

/// Encodes the input's text or images. The encoder "auto" is the default for either, whatever the images' size,
/// and the precision "auto" is float32. Throws InputError or Cancelled.
[[nodiscard]] EmbeddedInput embedInput(const InputPtr& input, Options options, const ExecutionContext& context);

} // namespace taskscape
