#pragma once

#include "core/analysis/options.h"

#include <pybind11/pybind11.h>

namespace taskscape {

/// The options of one call from Python, whose encoder may be a function.
struct GivenOptions {
    std::string preset;
    Settings settings;
    std::shared_ptr<const EncoderModel> encoder = {};

    /// Throws InputError on a bad setting.
    [[nodiscard]] Options parse() const;
};

/// Adds the class Options and the function embed.
void bindEncoders(pybind11::module_& module);

} // namespace taskscape
