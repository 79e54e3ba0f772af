#pragma once

#include "core/encode/tokenizer/added_tokens.h"
#include "core/encode/tokenizer/json_field.h"

#include <map>

namespace taskscape::tokenization {

/// The tokenizer classes of Transformers. All but `Generic` take only the vocabulary, the merges, the character map
/// and the added tokens from tokenizer.json, and define the other components themselves.
enum class TokenizerClass { Generic, Bert, MpNet, Roberta, XlmRoberta };

/// What Transformers adds to tokenizer.json or vocab.txt.
struct TokenizerConfig {
    TokenizerClass tokenizerClass = TokenizerClass::Generic;
    /// The special tokens' contents by key, such as "cls_token".
    std::map<std::string, std::string, std::less<>> namedTokens;
    /// In the order in which they receive ids. A later entry with the same content replaces the flags.
    std::vector<AddedToken> addedTokens;
};

/// `options` and `definition` are the roots of tokenizer_config.json and tokenizer.json. Reads config.json,
/// special_tokens_map.json and added_tokens.json in `directory` where they exist and those two leave a setting open.
[[nodiscard]] TokenizerConfig readTokenizerConfig(const std::filesystem::path& directory, const JsonField& options,
                                                  const JsonField& definition);

} // namespace taskscape::tokenization
