#pragma once

#include "core/encode/tokenizer/json_field.h"
#include "core/encode/tokenizer/stages.h"

// `model` is the object of that name in tokenizer.json. Each function throws InputError if its input is malformed.
namespace taskscape::tokenization {

struct WordPieceOptions {
    std::string_view unknownToken = "[UNK]";
    std::string_view continuationPrefix = "##";
    /// A word with more code points becomes `unknownToken`.
    std::int32_t maxWordLength = 100;
};

/// Greedy longest-match segmentation.
[[nodiscard]] std::unique_ptr<SubwordModel> makeWordPiece(Vocabulary vocabulary, const WordPieceOptions& options);

/// The segmentation with the highest sum of token scores.
[[nodiscard]] std::unique_ptr<SubwordModel> readUnigram(const JsonField& model, TokenId unknownId);

struct BytePairOptions {
    /// Without it, characters that are not in the vocabulary are dropped.
    std::optional<std::string_view> unknownToken;
    /// Consecutive unknown characters become one token.
    bool fuseUnknown = false;
    /// A word that is in the vocabulary becomes that token, whatever the merges give.
    bool ignoreMerges = false;
};

/// Byte-pair encoding: merges adjacent tokens in the order of the merge list.
[[nodiscard]] std::unique_ptr<SubwordModel> readBytePairEncoding(const JsonField& model,
                                                                 const BytePairOptions& options);

} // namespace taskscape::tokenization
