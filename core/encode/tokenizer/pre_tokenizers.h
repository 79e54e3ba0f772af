#pragma once

#include "core/encode/tokenizer/stages.h"

namespace taskscape::tokenization {

/// Splits at whitespace, and makes a word of each punctuation character.
[[nodiscard]] PreTokenizer makeBertPreTokenizer();
[[nodiscard]] PreTokenizer makeWhitespaceSplit();

struct MetaspaceOptions {
    /// The one character that replaces U+0020.
    std::string replacement = "\u2581";
    /// Prepends `replacement` unless the segment starts with it.
    bool addPrefix = true;
    /// Starts a word at each `replacement`.
    bool split = true;
};
[[nodiscard]] PreTokenizer makeMetaspace(const MetaspaceOptions& options);

/// Splits with GPT-2's pattern, and maps each byte to a printable character.
[[nodiscard]] PreTokenizer makeByteLevel(bool addPrefixSpace);

/// Applies `second` to each word of `first`.
[[nodiscard]] PreTokenizer chainPreTokenizers(PreTokenizer first, PreTokenizer second);

} // namespace taskscape::tokenization
