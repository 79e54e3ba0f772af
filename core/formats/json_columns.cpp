#include "core/formats/json_columns.h"

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/csv_cells.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

/// From here on a double cannot tell neighbouring integers apart, so a column of such integers is kept as text.
constexpr double minInexactInteger = 0x1p53;
constexpr const char* mixedNestingProblem = "has a list in some rows and a single value in others";

void requireJsonTableMemory(Index rowCount, Index columnCount, const std::string& source)
{
    requireMemory(8.0 * static_cast<double>(rowCount) * static_cast<double>(columnCount),
                  fmt::format("{}, with {} different keys,", source, withCommas(columnCount)),
                  "Save fewer records, with the same keys in each.");
}

} // namespace

Index JsonColumn::getLevelSize(std::size_t level) const
{
    return level < m_listLengths.size() ? std::ssize(m_listLengths[level]) : std::ssize(m_numbers);
}

bool JsonColumn::addListLevel()
{
    if (hasValues())
        return false;
    m_listLengths.emplace_back(std::exchange(m_numbers, {}).size(), nullListLength);
    return true;
}

void JsonColumn::appendNull(std::size_t level)
{
    if (level < m_listLengths.size())
        m_listLengths[level].push_back(nullListLength);
    else
        m_numbers.push_back(missing);
}

void JsonColumn::appendText(std::string_view text)
{
    m_textIndices.push_back(std::ssize(m_numbers));
    m_texts.append(text);
    m_numbers.push_back(missing);
    ++m_textCount;
}

void JsonColumn::appendValue(simdjson::dom::element value, std::size_t level)
{
    using Type = simdjson::dom::element_type;
    const Type type = value.type();
    // An empty string is a missing value, as it is in a CSV file.
    if (type == Type::NULL_VALUE || (type == Type::STRING && value.get_string().value_unsafe().empty()))
        return appendNull(level);
    if (type == Type::ARRAY && (level < m_listLengths.size() || addListLevel())) {
        std::int32_t length = 0;
        for (const simdjson::dom::array list = value.get_array().value_unsafe(); const auto element : list) {
            appendValue(element, level + 1);
            ++length;
        }
        return m_listLengths[level].push_back(length);
    }
    if (type == Type::OBJECT || type == Type::ARRAY || level < m_listLengths.size()) {
        m_problem = type == Type::OBJECT ? "has lists of objects" : mixedNestingProblem;
        return appendNull(level);
    }
    if (type == Type::STRING)
        return appendText(value.get_string().value_unsafe());

    const double number =
        type == Type::BOOL ? static_cast<double>(value.get_bool().value_unsafe()) : value.get_double().value_unsafe();
    if (type != Type::DOUBLE && std::abs(number) >= minInexactInteger) {
        return appendText(type == Type::INT64 ? std::to_string(value.get_int64().value_unsafe())
                                              : std::to_string(value.get_uint64().value_unsafe()));
    }
    m_isInteger = m_isInteger && type != Type::DOUBLE;
    m_numbers.push_back(number);
    ++m_numberCount;
}

void JsonColumn::padRows(Index count)
{
    if (m_listLengths.empty())
        m_numbers.resize(count, missing);
    else
        m_listLengths.front().resize(count, nullListLength);
}

void JsonColumn::appendRows(JsonColumn other)
{
    const Index totalRowCount = rowCount() + other.rowCount();
    while (m_listLengths.size() != other.m_listLengths.size()) {
        if (!(m_listLengths.size() < other.m_listLengths.size() ? *this : other).addListLevel()) {
            m_problem = mixedNestingProblem;
            return padRows(totalRowCount);
        }
    }
    for (std::size_t level = 0; level < m_listLengths.size(); ++level)
        m_listLengths[level].append_range(other.m_listLengths[level]);
    for (const Index index : other.m_textIndices)
        m_textIndices.push_back(std::ssize(m_numbers) + index);
    m_texts.append(std::move(other.m_texts).finish());
    m_numbers.append_range(other.m_numbers);
    m_numberCount += other.m_numberCount;
    m_textCount += other.m_textCount;
    m_isInteger = m_isInteger && other.m_isInteger;
    if (m_problem.empty())
        m_problem = std::move(other.m_problem);
}

bool JsonColumn::resolveMixedValues(const Labels& texts, TableColumn& column)
{
    std::vector<std::optional<double>> parsed(texts.names.size());
    std::ranges::transform(texts.names, parsed.begin(),
                           [](const std::string& text) { return writtenNumber(text, '.'); });
    if (m_isInteger &&
        std::ranges::any_of(parsed, [](auto number) { return std::abs(number.value_or(0)) >= minInexactInteger; }))
        return false;
    const Index strayCount = std::ranges::count_if(texts.codes, [&](auto code) { return !parsed[code]; });
    if (strayCount > m_numberCount + m_textCount - strayCount || (strayCount > 0 && !m_listLengths.empty()))
        return false;
    for (std::size_t index = 0; index < texts.codes.size(); ++index) {
        const auto code = texts.codes[index];
        m_numbers[m_textIndices[index]] = parsed[code].value_or(missing);
        if (!parsed[code])
            column.strayCells.push_back({static_cast<std::int32_t>(m_textIndices[index]), texts.names[code]});
    }
    return true;
}

NestedColumn JsonColumn::finish() &&
{
    if (!m_problem.empty())
        return {makeUnsupportedColumn(m_name, m_problem)};
    NestedColumn nested{{m_name}};
    Labels texts = std::move(m_texts).finish();
    if (m_textCount == 0 || (m_numberCount > 0 && resolveMixedValues(texts, nested.column))) {
        nested.numbers = narrowed(Matrix::Map(m_numbers.data(), std::ssize(m_numbers), 1));
        nested.isInteger = m_isInteger;
    } else if (!m_isInteger && !m_listLengths.empty()) {
        return {makeUnsupportedColumn(m_name, "has lists that mix numbers and text")};
    } else {
        Indices codes(m_numbers.size(), noLabel);
        for (std::size_t index = 0; index < texts.codes.size(); ++index)
            codes[m_textIndices[index]] = texts.codes[index];
        for (std::size_t index = 0; m_numberCount > 0 && index < codes.size(); ++index) {
            if (!std::isnan(m_numbers[index])) {
                codes[index] = static_cast<std::int32_t>(texts.names.size());
                texts.names.push_back(fmt::to_string(m_numbers[index]));
            }
        }
        texts.codes = std::move(codes);
        // The formatted numbers repeat.
        if (TextEncoder encoder; m_numberCount > 0) {
            encoder.append(texts);
            texts = std::move(encoder).finish();
        }
        nested.column.type = ColumnType::Text;
        nested.column.texts = std::move(texts);
    }
    nested.listLengths = std::move(m_listLengths);
    return nested;
}

JsonColumn& JsonTableBuilder::findOrAddColumn(const std::string& name)
{
    std::size_t index = m_nextColumn < m_columns.size() ? m_nextColumn : 0;
    if (m_columns.empty() || m_columns[index].getName() != name) {
        const auto [entry, isNew] = m_columnIndices.try_emplace(name, m_columns.size());
        index = entry->second;
        if (isNew)
            m_columns.emplace_back(name);
        // Records that each have keys of their own make a table far larger than their text.
        if (isNew && m_columns.size() % 256 == 0)
            requireJsonTableMemory(m_rowCount, std::ssize(m_columns), m_source);
    }
    m_nextColumn = index + 1;
    return m_columns[index];
}

void JsonTableBuilder::setCellAtPath(Index row, simdjson::dom::element value)
{
    if (simdjson::dom::object object; value.get(object) == simdjson::SUCCESS) {
        const std::size_t pathSize = m_path.size();
        for (const auto [key, member] : object) {
            m_path.append(1, '.').append(key);
            setCellAtPath(row, member);
            m_path.resize(pathSize);
        }
        return;
    }
    JsonColumn& column = findOrAddColumn(m_path);
    if (column.rowCount() > row) {
        ++m_duplicateCounts[m_path];
        return;
    }
    if (column.rowCount() < row)
        column.padRows(row);
    column.appendCell(value);
}

void JsonTableBuilder::setCell(Index row, std::string_view name, simdjson::dom::element value)
{
    m_rowCount = std::max(m_rowCount, row + 1);
    m_hasKeys = true;
    m_path = name;
    setCellAtPath(row, value);
}

void JsonTableBuilder::setRecord(Index row, simdjson::dom::element record)
{
    m_rowCount = std::max(m_rowCount, row + 1);
    Index index = 0;
    const auto setNextCell = [&](simdjson::dom::element value) {
        m_path = fmt::format_int(index++).c_str();
        setCellAtPath(row, value);
    };
    if (simdjson::dom::object object; record.get(object) == simdjson::SUCCESS) {
        for (const auto [key, member] : object)
            setCell(row, key, member);
    } else if (simdjson::dom::array array; record.get(array) == simdjson::SUCCESS) {
        for (const auto element : array)
            setNextCell(element);
    } else if (!record.is_null()) {
        setNextCell(record);
    }
}

void JsonTableBuilder::appendRows(JsonTableBuilder other)
{
    for (JsonColumn& part : other.m_columns) {
        JsonColumn& column = findOrAddColumn(part.getName());
        column.padRows(m_rowCount);
        column.appendRows(std::move(part));
    }
    m_rowCount += other.m_rowCount;
    m_hasKeys = m_hasKeys || other.m_hasKeys;
    for (const auto& [name, count] : other.m_duplicateCounts)
        m_duplicateCounts[name] += count;
}

Contents JsonTableBuilder::finish() &&
{
    requireJsonTableMemory(m_rowCount, std::ssize(m_columns), m_source);
    // A null in place of an object stands for missing values in the columns of its members.
    std::erase_if(m_columns, [&](const JsonColumn& column) {
        const auto member = m_columnIndices.lower_bound(column.getName() + '.');
        return column.hasOnlyNulls() && member != m_columnIndices.end() &&
               member->first.starts_with(column.getName() + '.');
    });
    std::vector<ColumnOrArray> columns(m_columns.size());
    parallelFor(std::ssize(columns), [&](Index index) {
        JsonColumn column = std::move(m_columns[index]);
        column.padRows(m_rowCount);
        columns[index] = resolveLists(std::move(column).finish(), m_source);
    });
    Contents contents = makeTableContents(m_rowCount, std::move(columns));
    contents.table->hasHeader = m_hasKeys;
    DiagnosticValues duplicates;
    for (const auto& [name, count] : m_duplicateCounts) {
        duplicates.columns.push_back(name);
        duplicates.rowCount = std::max(duplicates.rowCount, count);
    }
    if (!duplicates.columns.empty())
        contents.diagnostics.push_back(makeWarning(
            "duplicate-keys",
            fmt::format("Only the first value is used where a record repeats a key: {}.", listed(duplicates.columns)),
            duplicates));
    return contents;
}

} // namespace taskscape
