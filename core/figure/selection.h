#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// A task of a result, one of its classes, or one of that class's samples.
struct Item {
    Index task = 0;
    std::optional<Index> label = {};
    /// Among the task's own rows.
    std::optional<Index> row = {};
    /// In a block of many items, whether it is of the columns.
    bool isSecond = false;

    bool operator==(const Item&) const = default;
};

/// Nothing, one item, a pair, any number, or two groups that make a block. All views share one.
using Selection = std::vector<Item>;

/// The two sides of a pair or a block. The second is empty for anything else.
[[nodiscard]] std::pair<Selection, Selection> getSides(const Selection& selection);

/// Says in constant time whether an item is one of some, holds one of them, or lies within one.
class ItemSet {
public:
    explicit ItemSet(const Selection& items = {});
    [[nodiscard]] bool meets(const Item& item) const;
    [[nodiscard]] bool isEmpty() const { return m_tasks.empty(); }

private:
    enum Share : char { None, Part, Whole };
    struct TaskShares {
        Share share = None;
        std::vector<Share> classes;
        std::vector<bool> rows;
    };
    std::vector<TaskShares> m_tasks;
};

/// Which marks a selection lights up.
class Highlight {
public:
    explicit Highlight(const Selection& selection = {});
    /// A mark for a pair is lit if it is the selected pair, holds the one selected item, or lies among many.
    [[nodiscard]] bool has(const Selection& items) const;
    [[nodiscard]] const ItemSet& first() const { return m_first; }
    [[nodiscard]] const ItemSet& second() const { return m_second; }
    [[nodiscard]] bool isOneItem() const { return m_isOneItem; }

private:
    ItemSet m_first;
    ItemSet m_second;
    bool m_isOneItem;
};

[[nodiscard]] Item sampleItem(const Result& result, Index task, Index row);
/// The task's own rows that an item stands for: the first, and how many.
[[nodiscard]] std::pair<Index, Index> getRows(const Result& result, const Item& item);
/// "mnist", "mnist/7", "mnist/7 row 1041"
[[nodiscard]] std::string formatName(const Result& result, const Item& item);

[[nodiscard]] bool existsIn(const Result& result, const Selection& selection);
/// By names and the files' row numbers, so that it outlives the result.
[[nodiscard]] std::string selectionText(const Result& result, const Selection& selection);
/// Nothing if the result lacks any of them.
[[nodiscard]] Selection selectionFrom(const Result& result, std::string_view text);

/// The tasks and classes whose names hold the text, in any case; or the one class that it names as "task/class".
[[nodiscard]] Selection itemsMatching(const Result& result, std::string_view text);

/// Names the selection, with every value that the result has for it.
[[nodiscard]] std::string describeSelection(const Result& result, const Selection& selection);

} // namespace taskscape
