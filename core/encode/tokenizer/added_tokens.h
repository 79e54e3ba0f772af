#pragma once

#include "core/encode/tokenizer/stages.h"

#include <bitset>

namespace taskscape::tokenization {

/// A token that is matched literally in a text, before the pre-tokenizer runs.
struct AddedToken {
    std::string content;
    bool isSpecial = true;
    /// Matched in the normalised text instead of the input.
    bool isNormalized = false;
    /// Matched only where no word character is adjacent.
    bool isSingleWord = false;
    /// The match includes the adjacent whitespace on that side.
    bool stripLeft = false;
    bool stripRight = false;
};

/// Splits segments at the leftmost-longest matches of added tokens.
class AddedTokenMatcher {
public:
    /// `source` names the file in error messages.
    explicit AddedTokenMatcher(std::string source) : m_patterns(std::move(source)) {}

    /// Matches `pattern` with the flags of `token`. Without an `id`, a match remains ordinary text.
    void insert(std::string_view pattern, const AddedToken& token, std::optional<TokenId> id);

    /// Passes the matches to `consumeId` and the non-empty text between them to `consumeText`, in order. Returns false
    /// as soon as either does.
    bool split(Segment segment, const WordConsumer& consumeText, const std::function<bool(TokenId)>& consumeId) const;

private:
    struct Entry {
        AddedToken token;
        std::optional<TokenId> id;
    };

    /// Maps patterns to indices of `m_entries`.
    Vocabulary m_patterns;
    std::vector<Entry> m_entries;
    std::bitset<256> m_firstBytes;
    bool m_hasStripLeft = false;
};

} // namespace taskscape::tokenization
