#include "core/figure/selection.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace taskscape {

std::pair<Selection, Selection> getSides(const Selection& selection)
{
    std::pair<Selection, Selection> sides;
    for (const Item& item : selection)
        (item.isSecond || (selection.size() == 2 && !sides.first.empty()) ? sides.second : sides.first)
            .push_back({item.task, item.label, item.row});
    return sides;
}

ItemSet::ItemSet(const Selection& items)
{
    const auto at = [](auto& list, Index place) -> decltype(auto) {
        list.resize(std::max(std::ssize(list), place + 1));
        return list[place];
    };
    for (const Item& item : items) {
        TaskShares& task = at(m_tasks, item.task);
        task.share = std::max(task.share, item.label ? Part : Whole);
        if (item.label)
            at(task.classes, *item.label) = std::max(at(task.classes, *item.label), item.row ? Part : Whole);
        if (item.row)
            at(task.rows, *item.row) = true;
    }
}

bool ItemSet::meets(const Item& item) const
{
    if (item.task >= std::ssize(m_tasks))
        return false;
    const TaskShares& task = m_tasks[item.task];
    if (task.share != Part || !item.label)
        return task.share != None;
    const Share share = *item.label < std::ssize(task.classes) ? task.classes[*item.label] : None;
    return share != Part || !item.row ? share != None : *item.row < std::ssize(task.rows) && task.rows[*item.row];
}

Highlight::Highlight(const Selection& selection) : m_isOneItem(selection.size() == 1)
{
    const auto [first, second] = getSides(selection);
    m_first = ItemSet(first);
    m_second = ItemSet(second);
}

bool Highlight::has(const Selection& items) const
{
    if (items.size() != 2 || m_isOneItem)
        return std::ranges::any_of(items,
                                   [&](const Item& item) { return m_first.meets(item) || m_second.meets(item); });
    const ItemSet& other = m_second.isEmpty() ? m_first : m_second;
    return (m_first.meets(items[0]) && other.meets(items[1])) || (m_first.meets(items[1]) && other.meets(items[0]));
}

Item sampleItem(const Result& result, Index task, Index row)
{
    Index label = 0;
    for (Index left = row; (left -= result.tasks[task].classCounts[label]) >= 0;)
        ++label;
    return {task, label, row};
}

std::pair<Index, Index> getRows(const Result& result, const Item& item)
{
    const std::vector<Index>& counts = result.tasks[item.task].classCounts;
    if (item.row || !item.label)
        return {item.row.value_or(0), item.row ? 1 : result.tasks[item.task].rows()};
    return {std::reduce(counts.begin(), counts.begin() + *item.label), counts[*item.label]};
}

std::string formatName(const Result& result, const Item& item)
{
    const TaskInfo& task = result.tasks[item.task];
    return fmt::format("{}{}{}", task.name, item.label ? "/" + task.classNames[*item.label] : "",
                       item.row ? fmt::format(" row {}", task.sourceRows[*item.row]) : "");
}

bool existsIn(const Result& result, const Selection& selection)
{
    return std::ranges::all_of(selection, [&](const Item& item) {
        return item.task < result.taskCount() && item.label.value_or(0) < result.tasks[item.task].classCount() &&
               item.row.value_or(0) < result.tasks[item.task].rows();
    });
}

// A list for each side, of [task], [task, class] or [task, class, row].
std::string selectionText(const Result& result, const Selection& selection)
{
    nlohmann::json sides{nlohmann::json::array(), nlohmann::json::array()};
    for (const Item& item : selection) {
        const TaskInfo& task = result.tasks[item.task];
        nlohmann::json& entry = sides[item.isSecond ? 1 : 0].emplace_back(nlohmann::json::array({task.name}));
        if (item.label)
            entry.push_back(task.classNames[*item.label]);
        if (item.row)
            entry.push_back(task.sourceRows[*item.row]);
    }
    return selection.empty() ? "" : sides.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

Selection selectionFrom(const Result& result, std::string_view text)
try {
    const nlohmann::json sides = text.empty() ? nlohmann::json::array() : nlohmann::json::parse(text);
    Selection selection;
    for (std::size_t side = 0; side < sides.size(); ++side) {
        for (const nlohmann::json& entry : sides.at(side)) {
            const auto task = std::ranges::find(result.tasks, entry.at(0).get<std::string>(), &TaskInfo::name);
            if (task == result.tasks.end())
                return {};
            Item& item = selection.emplace_back(Item{task - result.tasks.begin(), {}, {}, side > 0});
            if (entry.size() > 1) {
                item.label =
                    std::ranges::find(task->classNames, entry[1].get<std::string>()) - task->classNames.begin();
                if (item.label == task->classCount())
                    return {};
            }
            if (entry.size() > 2) {
                // A class's rows are ascending.
                const auto [first, count] = getRows(result, item);
                const auto begin = task->sourceRows.begin();
                const auto found = std::equal_range(begin + first, begin + first + count, entry[2].get<Index>());
                item.row = found.first == found.second ? task->rows() : found.first - begin;
            }
        }
    }
    return existsIn(result, selection) ? selection : Selection();
} catch (const nlohmann::json::exception&) {
    return {};
}

Selection itemsMatching(const Result& result, std::string_view text)
{
    const std::string wanted = looseName(text);
    std::array<Selection, 2> exactAndPartial;
    const auto offer = [&](const Item& item, const std::string& name) {
        const std::string loose = looseName(name);
        if (!text.empty() && loose.contains(wanted))
            exactAndPartial.at(loose == wanted ? 0 : 1).push_back(item);
    };
    const bool namesBoth = text.contains('/');
    for (Index task = 0; task < result.taskCount(); ++task) {
        offer({task}, result.tasks[task].name);
        for (Index label = 0; label < result.tasks[task].classCount(); ++label)
            offer({task, label}, namesBoth ? formatName(result, {task, label}) : result.tasks[task].classNames[label]);
    }
    return exactAndPartial.at(exactAndPartial[0].empty() ? 1 : 0);
}

std::string describeSelection(const Result& result, const Selection& selection)
{
    const auto describeSide = [&](const Selection& side) {
        std::vector<std::string> names;
        for (const Item& item : std::span(side).first(std::min<std::size_t>(side.size(), 3)))
            names.push_back(formatName(result, item));
        names.resize(side.size());
        return listed(names, 3);
    };
    const auto [first, second] = getSides(selection);
    std::string text = describeSide(first) + (second.empty() ? "" : " × " + describeSide(second));
    const Index rows = std::transform_reduce(selection.begin(), selection.end(), Index{0}, std::plus(),
                                             [&](const Item& item) { return getRows(result, item).second; });
    if (second.empty() && rows > 1)
        text += "   " + counted(rows, "row", "rows");
    if (selection.size() != 2)
        return text;
    const Item& a = selection[0];
    const Item& b = selection[1];
    if (a.label && b.label && result.labels->squared.size() > 0) {
        const std::vector<Index> starts = result.getClassOffsets();
        if (const double squared = result.labels->squared(starts[a.task] + *a.label, starts[b.task] + *b.label);
            !std::isnan(squared))
            text += fmt::format("   Label distance² {}", shortNumber(squared, 5));
    }
    for (const TaskMatrix& matrix : result.matrices) {
        if (a.task != b.task && matrix.isUsable(a.task, b.task))
            text += fmt::format("   {} {}",
                                matrix.method == Method::Estimate && matrix.cell(a.task, b.task) == Cell::Done
                                    ? "OTDD²"
                                    : getMethodInfo(matrix.method).title,
                                shortNumber(matrix.values(a.task, b.task), 5));
    }
    return text;
}

} // namespace taskscape
