#pragma once

#include "core/base/matrix.h"

#include <span>
#include <utility>

namespace taskscape {

/// Rooted trees over the nodes 0 to nodeCount - 1, each of which starts without a parent.
class Forest {
public:
    static constexpr std::int32_t none = -1;

    explicit Forest(Index nodeCount)
        : m_parents(nodeCount, none), m_links(nodeCount), m_previousSiblings(nodeCount, none), m_queue(nodeCount + 2)
    {
    }

    [[nodiscard]] std::int32_t getParent(std::int32_t node) const { return m_parents[node]; }

    void setParent(std::int32_t node, std::int32_t parent)
    {
        if (const std::int32_t oldParent = std::exchange(m_parents[node], parent); oldParent != none) {
            const std::int32_t previous = m_previousSiblings[node];
            const std::int32_t next = m_links[node].nextSibling;
            (previous == none ? m_links[oldParent].firstChild : m_links[previous].nextSibling) = next;
            if (next != none)
                m_previousSiblings[next] = previous;
        }
        const std::int32_t next = m_links[node].nextSibling = std::exchange(m_links[parent].firstChild, node);
        m_previousSiblings[node] = none;
        if (next != none)
            m_previousSiblings[next] = node;
    }

    /// Prepares `node` for reuse. Its former parent and children must be reset before they are used again.
    void resetNode(std::int32_t node)
    {
        m_parents[node] = none;
        m_links[node] = {};
    }

    /// Returns `top` and its descendants, parents first, but none below a node for which `descends` is false.
    /// The span is valid until the next call.
    template <typename Predicate>
    std::span<const std::int32_t> listSubtree(std::int32_t top, const Predicate& descends)
    {
        // Breadth first and without branches, so that the processor can follow many links at once.
        std::int32_t* tail = m_queue.data();
        const auto push = [&tail](std::int32_t node, bool isIncluded) {
            *tail = node;
            tail += static_cast<int>(node != none) & static_cast<int>(isIncluded);
        };
        push(top, true);
        push(m_links[top].firstChild, descends(top));
        for (const std::int32_t* head = m_queue.data() + 1; head != tail; ++head) {
            const std::int32_t node = *head;
            const Links links = m_links[node];
            push(links.nextSibling, true);
            push(links.firstChild, descends(node));
        }
        return {m_queue.data(), tail};
    }

    std::span<const std::int32_t> listSubtree(std::int32_t top)
    {
        return listSubtree(top, [](std::int32_t) { return true; });
    }

private:
    struct Links {
        std::int32_t firstChild = none;
        std::int32_t nextSibling = none;
    };

    Indices m_parents;
    std::vector<Links> m_links;
    Indices m_previousSiblings;
    Indices m_queue;
};

} // namespace taskscape
