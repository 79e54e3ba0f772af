#pragma once

#include "app/cli/commands.h"
#include "app/cli/inputs.h"

namespace taskscape {

/// Throws InputError if a file that was asked for cannot be written, or would replace a dataset. Writes nothing.
void checkOutputs(const Arguments& arguments);

/// The same for the files of scores and of rows, once the inputs are read.
void checkRowOutputs(const Arguments& arguments, const Inputs& inputs);

/// Writes the result file, the project and the figures: all of them, or none. Returns the warnings of saved rows.
[[nodiscard]] Diagnostics writeOutputs(const Arguments& arguments, const CommandOutput& answer,
                                       const Progress& progress);

} // namespace taskscape
