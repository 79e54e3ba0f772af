#include "core/encode/tokenizer/vocabulary.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <algorithm>

namespace taskscape::tokenization {

void Vocabulary::insert(std::string_view token, TokenId id)
{
    // Bounds the cost of a prefix search, which may start at every byte of a text.
    constexpr std::size_t maxTokenBytes = 2048;
    // An edge key has 24 bits for its node.
    constexpr std::size_t maxNodeCount = (1U << 24) - 1;
    if (token.size() > maxTokenBytes)
        throw InputError("{}: a token has {} bytes, and the limit is {}.", m_source, token.size(), maxTokenBytes);
    if (m_ids.size() + token.size() > maxNodeCount)
        throw InputError("{}: the vocabulary has more than {} distinct prefixes.", m_source, maxNodeCount);

    Node node = root;
    for (const char byte : token) {
        Node& child = m_children.findOrInsert(makeEdgeKey(node, byte));
        if (child == root) {
            child = static_cast<Node>(m_ids.size());
            m_ids.push_back(noToken);
        }
        node = child;
    }
    m_tokenCount += m_ids[node] == noToken;
    m_ids[node] = id;
    m_maxByteCount = std::max(m_maxByteCount, token.size());
}

std::optional<Vocabulary::Node> Vocabulary::findNode(std::string_view prefix) const
{
    Node node = root;
    for (const char byte : prefix) {
        const Node* child = m_children.find(makeEdgeKey(node, byte));
        if (!child)
            return std::nullopt;
        node = *child;
    }
    return node;
}

std::optional<TokenId> Vocabulary::findId(std::string_view token) const
{
    const auto node = findNode(token);
    return node && m_ids[*node] != noToken ? std::optional(m_ids[*node]) : std::nullopt;
}

TokenId Vocabulary::getId(std::string_view token) const
{
    if (const auto id = findId(token))
        return *id;
    throw InputError("{}: the token \"{}\" is not in the vocabulary.", m_source, printable(token));
}

} // namespace taskscape::tokenization
