#pragma once

#include "core/encode/tokenizer/vocabulary.h"

#include <functional>
#include <memory>

// The interfaces of a tokenizer's stages. All of them are immutable, so any thread may call them.
namespace taskscape::tokenization {

/// Valid UTF-8 that is passed from one stage to the next.
struct Segment {
    std::string_view text;
    /// If false, `text` is only a prefix of the segment. A stage then emits only the output that no continuation can
    /// change, so a prefix of a text yields a prefix of its token ids.
    bool isComplete = true;
};

using Normalizer = std::function<std::string(Segment segment)>;

/// Returns false if it needs no more words.
using WordConsumer = std::function<bool(Segment word)>;
/// Passes the non-empty words of `segment` to `consume`. Returns false as soon as `consume` does.
using PreTokenizer = std::function<bool(Segment segment, const WordConsumer& consume)>;

/// Splits words into the tokens of a vocabulary.
class SubwordModel {
public:
    explicit SubwordModel(Vocabulary vocabulary) : m_vocabulary(std::move(vocabulary)) {}
    virtual ~SubwordModel() = default;
    SubwordModel(const SubwordModel&) = delete;
    SubwordModel& operator=(const SubwordModel&) = delete;

    virtual void appendIds(Segment word, std::vector<TokenId>& ids) const = 0;
    /// The id of the first added token that is not in the vocabulary.
    [[nodiscard]] virtual TokenId getFirstAddedId() const { return m_vocabulary.tokenCount(); }
    [[nodiscard]] const Vocabulary& getVocabulary() const { return m_vocabulary; }

private:
    Vocabulary m_vocabulary;
};

} // namespace taskscape::tokenization
