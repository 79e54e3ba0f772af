#pragma once

#include "core/encode/tokenizer/added_tokens.h"

#include <filesystem>

namespace taskscape::tokenization {

/// The special tokens that the post-processor puts around a text.
struct SequenceTemplate {
    std::vector<TokenId> prefixIds;
    std::vector<TokenId> suffixIds;
};

/// The stages of a tokenizer, in the order in which a text passes through them.
struct Components {
    AddedTokenMatcher inputTokens;
    /// Optional.
    Normalizer normalizer;
    AddedTokenMatcher normalizedTokens;
    /// Optional.
    PreTokenizer preTokenizer;
    std::unique_ptr<const SubwordModel> model;
    SequenceTemplate sequenceTemplate;
};

/// Builds what `AutoTokenizer` of Transformers 5 builds from `directory`. Throws InputError if a file is malformed or
/// names a component that is not supported.
[[nodiscard]] Components readComponents(const std::filesystem::path& directory);

} // namespace taskscape::tokenization
