#include "core/encode/tokenizer/subword_models.h"
#include "core/encode/tokenizer/unicode.h"

#include <fmt/format.h>

#include <algorithm>

namespace taskscape::tokenization {
namespace {

/// The two tokens of a merge, which is stored as "left right" or as ["left", "right"].
std::optional<std::pair<std::string_view, std::string_view>> parseMergeEntry(simdjson::dom::element entry)
{
    if (std::string_view line; entry.get(line) == simdjson::SUCCESS) {
        const std::size_t space = line.find(' ');
        if (space == std::string_view::npos)
            return std::nullopt;
        return std::pair(line.substr(0, space), line.substr(space + 1));
    }
    std::string_view left;
    std::string_view right;
    if (entry.at(0).get(left) != simdjson::SUCCESS || entry.at(1).get(right) != simdjson::SUCCESS)
        return std::nullopt;
    return std::pair(left, right);
}

class BytePairModel final : public SubwordModel {
public:
    BytePairModel(const JsonField& model, const BytePairOptions& options)
        : SubwordModel(readVocabularyObject(model["vocab"])), m_fuseUnknown(options.fuseUnknown),
          m_ignoreMerges(options.ignoreMerges)
    {
        const Vocabulary& vocabulary = getVocabulary();
        if (options.unknownToken)
            m_unknownId = vocabulary.getId(*options.unknownToken);
        const JsonField merges = model["merges"];
        std::uint32_t rank = 0;
        for (const simdjson::dom::element entry : merges.getArray()) {
            const auto tokens = parseMergeEntry(entry);
            if (!tokens)
                merges.throwMalformed(fmt::format("a list of token pairs, but entry {} is not", rank));
            const auto [left, right] = *tokens;
            const std::uint64_t key = makePairKey(vocabulary.getId(left), vocabulary.getId(right));
            m_merges.findOrInsert(key) = {rank++, vocabulary.getId(std::string(left).append(right))};
        }
    }

    void appendIds(Segment word, std::vector<TokenId>& ids) const override
    {
        // A later merge can change every token before it.
        if (!word.isComplete)
            return;
        if (const auto id = m_ignoreMerges ? getVocabulary().findId(word.text) : std::nullopt) {
            ids.push_back(*id);
            return;
        }
        std::vector<Symbol> symbols = splitIntoSymbols(word.text);
        applyMerges(symbols);
        for (std::size_t index = 0; index < symbols.size(); index = symbols[index].next)
            ids.push_back(symbols[index].id);
    }

private:
    struct Merge {
        std::uint32_t rank = 0;
        TokenId id = 0;
    };
    /// A node of a doubly linked list. An index of at least the list's size means no node.
    struct Symbol {
        TokenId id;
        std::size_t previous;
        std::size_t next;
    };
    /// A merge of the symbol at `index` with its successor.
    struct Candidate {
        std::uint32_t rank;
        std::size_t index;

        auto operator<=>(const Candidate&) const = default;
    };
    static constexpr std::size_t noSymbol = std::numeric_limits<std::size_t>::max();

    [[nodiscard]] static std::uint64_t makePairKey(TokenId left, TokenId right)
    {
        return static_cast<std::uint64_t>(left) << 32 | static_cast<std::uint64_t>(right);
    }

    [[nodiscard]] std::vector<Symbol> splitIntoSymbols(std::string_view word) const
    {
        std::vector<Symbol> symbols;
        symbols.reserve(word.size());
        bool isAfterUnknown = false;
        for (std::size_t offset = 0; offset < word.size();) {
            const std::string_view character = getCharacterAt(word, offset);
            offset += character.size();
            const auto id = getVocabulary().findId(character);
            if (id || (m_unknownId && !(m_fuseUnknown && isAfterUnknown)))
                symbols.push_back(
                    {id ? *id : *m_unknownId, symbols.empty() ? noSymbol : symbols.size() - 1, symbols.size() + 1});
            isAfterUnknown = !id;
        }
        return symbols;
    }

    /// Lowest rank first, then leftmost, in O(n log n).
    void applyMerges(std::vector<Symbol>& symbols) const
    {
        const auto findMerge = [&](std::size_t index) -> const Merge* {
            if (index >= symbols.size() || symbols[index].next >= symbols.size())
                return nullptr;
            return m_merges.find(makePairKey(symbols[index].id, symbols[symbols[index].next].id));
        };
        std::vector<Candidate> heap;
        heap.reserve(2 * symbols.size());
        const auto pushCandidate = [&](std::size_t index) {
            if (const Merge* merge = findMerge(index)) {
                heap.push_back({merge->rank, index});
                std::ranges::push_heap(heap, std::greater{});
            }
        };
        for (std::size_t index = 0; index < symbols.size(); ++index)
            pushCandidate(index);
        while (!heap.empty()) {
            std::ranges::pop_heap(heap, std::greater{});
            const auto [rank, index] = heap.back();
            heap.pop_back();
            // The candidate is stale if either of its symbols has been merged since.
            const Merge* merge = findMerge(index);
            if (!merge || merge->rank != rank)
                continue;
            Symbol& symbol = symbols[index];
            symbol.id = merge->id;
            symbol.next = std::exchange(symbols[symbol.next].next, noSymbol);
            if (symbol.next < symbols.size())
                symbols[symbol.next].previous = index;
            pushCandidate(symbol.previous);
            pushCandidate(index);
        }
    }

    IntegerMap<std::uint64_t, Merge> m_merges;
    std::optional<TokenId> m_unknownId;
    bool m_fuseUnknown;
    bool m_ignoreMerges;
};

} // namespace

std::unique_ptr<SubwordModel> readBytePairEncoding(const JsonField& model, const BytePairOptions& options)
{
    return std::make_unique<BytePairModel>(model, options);
}

} // namespace taskscape::tokenization
