#pragma once

#include "core/encode/tokenizer/json_field.h"
#include "core/encode/tokenizer/stages.h"

namespace taskscape::tokenization {

struct BertNormalizerOptions {
    /// Removes control characters and U+FFFD, and maps whitespace to U+0020.
    bool cleanText = true;
    /// Puts spaces around CJK ideographs.
    bool separateIdeographs = true;
    /// Applies NFD and removes nonspacing marks.
    bool stripAccents = true;
    bool lowercase = true;
};

[[nodiscard]] Normalizer makeBertNormalizer(const BertNormalizerOptions& options);

/// SentencePiece's normaliser, from its character map in Base64. Throws InputError if `characterMap` is malformed.
[[nodiscard]] Normalizer readPrecompiledNormalizer(const JsonField& characterMap);

} // namespace taskscape::tokenization
