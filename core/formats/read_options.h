#pragma once

#include "core/base/option_table.h"

namespace taskscape {

/// What settles an ambiguous file. Empty means auto-detect. `readOptionSpecs` explains each.
struct ReadOptions {
    std::string features = {};
    std::string labels = {};
    std::string split = {};
    std::string labelColumn = {};
    std::string member = {};
    std::string shape = {};
    std::string minusOne = {};
    std::string textColumns = {};
    std::string separator = {};
    std::string decimal = {};
    std::string header = {};
    std::string bitDepth = {};
    std::string exclude = {};
    std::string role = {};
    std::string labelKind = {};
    std::string bins = {};

    bool operator==(const ReadOptions&) const = default;
};

[[nodiscard]] const OptionTable<ReadOptions>& readOptionSpecs();
/// Throws InputError on an unknown name, or a value that is not among the choices.
void setReadOption(ReadOptions& options, std::string_view name, const std::string& value);

} // namespace taskscape
