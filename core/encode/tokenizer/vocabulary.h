#pragma once

#include "core/encode/tokenizer/integer_map.h"

#include <optional>
#include <string>
#include <string_view>

namespace taskscape::tokenization {

using TokenId = std::int32_t;

/// A map from tokens to non-negative ids, stored as a byte trie for prefix search.
class Vocabulary {
public:
    using Node = std::uint32_t;
    static constexpr Node root = 0;

    /// `source` names the file in error messages.
    explicit Vocabulary(std::string source) : m_source(std::move(source)) {}

    /// Replaces the id if `token` is present. Throws InputError if `token` or the trie exceeds its size limit.
    void insert(std::string_view token, TokenId id);

    [[nodiscard]] std::optional<Node> findNode(std::string_view prefix) const;
    [[nodiscard]] std::optional<TokenId> findId(std::string_view token) const;
    /// Throws InputError if `token` is absent.
    [[nodiscard]] TokenId getId(std::string_view token) const;

    /// Calls `visit(byteCount, id)` for each non-empty prefix of `text` that leads from `node` to a token, shortest
    /// first.
    template <typename Visitor>
    void forEachPrefix(Node node, std::string_view text, const Visitor& visit) const
    {
        for (std::size_t index = 0; index < text.size(); ++index) {
            const Node* child = m_children.find(makeEdgeKey(node, text[index]));
            if (!child)
                return;
            node = *child;
            if (m_ids[node] != noToken)
                visit(index + 1, m_ids[node]);
        }
    }

    struct Match {
        /// 0 if no token matches.
        std::size_t byteCount = 0;
        TokenId id = 0;
    };
    [[nodiscard]] Match findLongestPrefix(Node node, std::string_view text) const
    {
        Match match;
        forEachPrefix(node, text, [&](std::size_t byteCount, TokenId id) { match = {byteCount, id}; });
        return match;
    }

    /// The number of distinct tokens.
    [[nodiscard]] TokenId tokenCount() const { return m_tokenCount; }
    /// The length of the longest token.
    [[nodiscard]] std::size_t maxByteCount() const { return m_maxByteCount; }

private:
    static constexpr TokenId noToken = -1;

    [[nodiscard]] static std::uint32_t makeEdgeKey(Node node, char byte)
    {
        return node << 8 | static_cast<unsigned char>(byte);
    }

    std::string m_source;
    IntegerMap<std::uint32_t, Node> m_children;
    /// Indexed by node.
    std::vector<TokenId> m_ids{noToken};
    TokenId m_tokenCount = 0;
    std::size_t m_maxByteCount = 0;
};

} // namespace taskscape::tokenization
