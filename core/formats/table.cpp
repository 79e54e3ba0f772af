#include "core/formats/table.h"

#include "core/formats/csv_cells.h"

namespace taskscape {

Vector TableColumn::toNumbers() const
{
    if (type == ColumnType::Number)
        return numbers->column(0);
    std::vector<double> parsed(texts.names.size());
    std::ranges::transform(texts.names, parsed.begin(),
                           [](const std::string& text) { return writtenNumber(text, 0).value_or(missing); });
    Vector values(std::ssize(texts.codes));
    std::ranges::transform(texts.codes, values.begin(),
                           [&](auto code) { return code == noLabel ? missing : parsed[code]; });
    return values;
}

Labels TableColumn::toLabels() const
{
    if (type != ColumnType::Number)
        return Labels::fromCodes(texts.codes, texts.names);
    Labels labels = Labels::fromNumbers(numbers->column(0));
    if (strayCells.empty())
        return labels;
    for (const StrayCell& cell : strayCells) {
        labels.codes[cell.row] = static_cast<std::int32_t>(labels.names.size());
        labels.names.push_back(cell.text);
    }
    return Labels::fromCodes(std::move(labels.codes), labels.names);
}

std::vector<std::string> Table::getColumnNames() const
{
    std::vector<std::string> names(columns.size());
    std::ranges::transform(columns, names.begin(), &TableColumn::name);
    return names;
}

std::int32_t TextEncoder::findOrInsert(std::string_view text)
{
    const auto findSlot = [&](std::uint32_t hash, const auto& isMatch) -> auto& {
        const std::size_t mask = m_slots.size() - 1;
        std::size_t index = hash & mask;
        while (m_slots[index].first != noLabel && !(m_slots[index].second == hash && isMatch(m_slots[index].first)))
            index = (index + 1) & mask;
        return m_slots[index];
    };
    if (2 * m_names.size() >= m_slots.size()) {
        const auto previous = std::exchange(m_slots, {});
        m_slots.assign(std::max<std::size_t>(16, 4 * previous.size()), {noLabel, 0});
        for (const auto& slot : previous) {
            if (slot.first != noLabel)
                findSlot(slot.second, [](auto) { return false; }) = slot;
        }
    }
    const auto hash = static_cast<std::uint32_t>(std::hash<std::string_view>()(text));
    auto& slot = findSlot(hash, [&](auto code) { return m_names[code] == text; });
    if (slot.first == noLabel) {
        slot = {static_cast<std::int32_t>(m_names.size()), hash};
        m_names.emplace_back(text);
    }
    return slot.first;
}

void TextEncoder::append(std::string_view text)
{
    m_codes.push_back(findOrInsert(text));
}

void TextEncoder::append(const Labels& texts)
{
    Indices recoded(texts.names.size());
    std::ranges::transform(texts.names, recoded.begin(), [this](const auto& name) { return findOrInsert(name); });
    for (const auto code : texts.codes)
        m_codes.push_back(code == noLabel ? noLabel : recoded[code]);
}

Labels TextEncoder::finish() &&
{
    return {std::move(m_codes), std::move(m_names)};
}

} // namespace taskscape
