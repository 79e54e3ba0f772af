#include "core/explore/row_query.h"

#include "core/data/columns.h"

#include <unicode/unistr.h>

#include <ranges>

namespace taskscape {
namespace {

constexpr std::string_view comparisonCharacters = "=!<>~";

/// Case folding for any script.
std::string foldCase(std::string_view text)
{
    if (std::ranges::all_of(text, [](unsigned char byte) { return byte < 0x80; }))
        return lowerCase(text);
    std::string folded;
    icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())}).foldCase().toUTF8String(folded);
    return folded;
}

/// The offset of the first of `characters` outside double quotes, or the size of `text`.
std::size_t findUnquoted(std::string_view text, std::string_view characters)
{
    bool isQuoted = false;
    for (std::size_t offset = 0; offset < text.size(); ++offset) {
        isQuoted ^= text[offset] == '"';
        if (!isQuoted && characters.contains(text[offset]))
            return offset;
    }
    return text.size();
}

/// The offset of the comparison operator, or the size of `condition`. An exclamation mark alone is punctuation, and so
/// is an operator with no column name before it, as in "=SUM" or "<b>".
std::size_t findComparison(std::string_view condition)
{
    std::size_t offset = findUnquoted(condition, "=<>~");
    if (offset > 0 && offset < condition.size() && condition[offset - 1] == '!')
        --offset;
    return trimmed(condition.substr(0, offset)).empty() ? condition.size() : offset;
}

/// The offset at which the column name of `condition` ends, or its size if it is only text to search for.
std::size_t findColumnNameEnd(std::string_view condition)
{
    const std::string lower = lowerCase(condition);
    const std::size_t comparison = findComparison(condition);
    for (const std::string_view suffix : {" is missing", " is not missing"}) {
        if (comparison == condition.size() && lower.ends_with(suffix))
            return condition.size() - suffix.size();
    }
    return comparison;
}

bool isSearchTerm(std::string_view condition)
{
    return findColumnNameEnd(trimmed(condition)) == trimmed(condition).size();
}

/// Whether `condition` ends in an unquoted value that is not a number, which further words may continue.
bool endsInTextOperand(std::string_view condition)
{
    const std::size_t begin = condition.find_first_not_of(comparisonCharacters, findComparison(condition));
    const std::string_view operand = trimmed(condition.substr(std::min(begin, condition.size())));
    return !operand.empty() && !operand.starts_with('"') && !parseNumber<double>(operand);
}

std::vector<std::string> listColumnNames(const SampleTable& table)
{
    std::vector<std::string> names(table.columnCount());
    for (Index column = 0; column < table.columnCount(); ++column)
        names[column] = table.getColumnName(column);
    return names;
}

/// The offsets at which the first condition of `filter` ends, and at which the next begins. A comma separates them, and
/// so does an "and", except within a column's name or within a value such as "Trinidad and Tobago".
std::pair<std::size_t, std::size_t> findConditionSeparator(const SampleTable& table, std::string_view filter)
{
    constexpr std::string_view conjunction = " and ";
    const std::size_t comma = findUnquoted(filter, ",");
    const auto findConjunction = [&](std::size_t offset) {
        while (offset < comma && lowerCase(filter.substr(offset, conjunction.size())) != conjunction)
            ++offset;
        return offset;
    };
    for (std::size_t offset = findConjunction(0); offset < comma; offset = findConjunction(offset + 1)) {
        const std::string_view before = filter.substr(0, offset);
        const std::size_t next = offset + conjunction.size();
        const std::size_t nextEnd = findConjunction(next);
        const bool precedesTerm = isSearchTerm(filter.substr(next, nextEnd - next));
        if (std::ranges::count(before, '"') % 2 != 0 || (endsInTextOperand(before) && precedesTerm))
            continue;
        const std::string_view both = trimmed(filter.substr(0, nextEnd));
        if (!isSearchTerm(before) || precedesTerm ||
            !findName(listColumnNames(table), std::string(trimmed(both.substr(0, findColumnNameEnd(both))))))
            return {offset, next};
    }
    return {comma, std::min(comma + 1, filter.size())};
}

std::string removeQuotes(std::string_view text)
{
    text = trimmed(text);
    if (text.size() < 2 || text.front() != '"' || text.back() != '"')
        return std::string(text);
    std::string unquoted;
    // As in CSV, a quote within quotes is doubled.
    for (std::size_t offset = 1; offset + 1 < text.size(); offset += text[offset] == '"' ? 2 : 1)
        unquoted += text[offset];
    return unquoted;
}

std::string addQuotes(std::string_view text, std::string_view specialCharacters)
{
    if (text.find_first_of(specialCharacters) == std::string_view::npos && trimmed(text) == text)
        return std::string(text);
    std::string quoted = "\"";
    for (const char character : text)
        quoted.append(character == '"' ? 2 : 1, character);
    return quoted + '"';
}

Index requireColumn(const SampleTable& table, std::string_view quotedName)
{
    const std::vector<std::string> names = listColumnNames(table);
    const std::string name = removeQuotes(quotedName);
    if (const auto column = findName(names, name))
        return *column;
    throw InputError("There is no column \"{}\". The columns are {}. To search for text, put it in double quotes.",
                     name, listed(names, 8));
}

bool satisfiesComparison(std::partial_ordering order, std::string_view comparison)
{
    return (std::is_lt(order) && (comparison.contains('<') || comparison == "!=")) ||
           (std::is_gt(order) && (comparison.contains('>') || comparison == "!=")) ||
           (std::is_eq(order) && comparison.contains('=') && comparison != "!=");
}

/// Keeps the rows whose entry of `values` passes `isKept`. A missing value is NaN.
void keepRows(Indices& rows, const ColumnValues& values, const std::function<bool(double)>& isKept)
{
    std::size_t keptCount = 0;
    for (std::size_t index = 0; index < rows.size(); ++index) {
        if (isKept(values.numbers[index]))
            rows[keptCount++] = rows[index];
    }
    rows.resize(keptCount);
}

void applyComparison(const SampleTable& table, Index column, std::string_view comparison, const std::string& operand,
                     Indices& rows, const Progress& progress)
{
    if (!std::ranges::contains(std::array<std::string_view, 8>{"=", "==", "!=", "<", "<=", ">", ">=", "~"}, comparison))
        throw InputError("\"{}\" is not a comparison. Use =, !=, <, <=, >, >= or ~.", comparison);
    const std::optional<double> number = parseNumber<double>(operand);
    const SampleField& field = table.getField(column);
    const std::string lowerOperand = foldCase(operand);
    const auto matchesText = [&](const std::string& text) {
        const std::string lower = foldCase(text);
        if (comparison == "~")
            return lower.contains(lowerOperand);
        if (const auto parsed = number ? parseNumber<double>(text) : std::nullopt; parsed && std::isfinite(*parsed))
            return satisfiesComparison(*parsed <=> *number, comparison);
        using Order = std::partial_ordering;
        return satisfiesComparison(lower == lowerOperand              ? Order::equivalent
                                   : naturalLess(lower, lowerOperand) ? Order::less
                                                                      : Order::greater,
                                   comparison);
    };
    if (!field.isCategorical && !field.isTimestamp && !number && comparison != "~")
        throw InputError("The column {} is numeric, and \"{}\" is not a number.", table.getColumnName(column), operand);
    const ColumnValues values = table.readColumn(column, rows, progress);
    if (values.isCategorical) {
        const auto matches = values.categories | std::views::transform(matchesText) | std::ranges::to<std::vector>();
        keepRows(rows, values, [&](double code) { return !std::isnan(code) && matches[std::lround(code)]; });
    } else if (!number || comparison == "~") {
        keepRows(rows, values, [&](double value) {
            return !std::isnan(value) && matchesText(table.formatValue({nullptr, value}, column));
        });
    } else {
        // A value that is stored as a float equals the operand if it is the operand's nearest float.
        const double narrowed = std::abs(*number) < 1e38 ? static_cast<float>(*number) : *number;
        const bool isRounded = *number != std::floor(*number);
        keepRows(rows, values, [&](double value) {
            return satisfiesComparison(value <=> (isRounded && value == narrowed ? narrowed : *number), comparison);
        });
    }
}

void applyTextSearch(const SampleTable& table, const std::string& text, Indices& rows, const Progress& progress)
{
    const std::string lowerText = foldCase(text);
    std::vector<bool> matches(table.rowCount());
    for (Index column = 0; column < table.columnCount(); ++column) {
        if (!table.getField(column).isCategorical)
            continue;
        for (std::size_t index = 0; index < rows.size(); ++index) {
            if (index % 4096 == 0)
                progress.throwIfCancelled();
            if (matches[rows[index]] || table.needsFetch(rows[index], column))
                continue;
            const SampleValue value = table.getValue(rows[index], column);
            matches[rows[index]] = foldCase(table.formatValue(value, column)).contains(lowerText);
        }
    }
    std::erase_if(rows, [&](auto row) { return !matches[row]; });
}

void applyCondition(const SampleTable& table, std::string_view condition, Indices& rows, const Progress& progress)
{
    if (const std::size_t begin = findComparison(condition); begin < condition.size()) {
        const std::size_t end = std::min(condition.find_first_not_of(comparisonCharacters, begin), condition.size());
        const Index column = requireColumn(table, condition.substr(0, begin));
        // A condition that is still being typed keeps every row.
        if (const std::string operand = removeQuotes(condition.substr(end)); !operand.empty())
            applyComparison(table, column, condition.substr(begin, end - begin), operand, rows, progress);
        return;
    }
    if (const std::size_t end = findColumnNameEnd(condition); end < condition.size()) {
        const bool keepsMissing = !lowerCase(condition.substr(end)).contains("not");
        return keepRows(rows, table.readColumn(requireColumn(table, condition.substr(0, end)), rows, progress),
                        [&](double value) { return std::isnan(value) == keepsMissing; });
    }
    if (!condition.empty())
        applyTextSearch(table, removeQuotes(condition), rows, progress);
}

void sortRows(Indices& rows, ColumnValues values, bool isDescending, const Progress& progress)
{
    values.sortCategories(progress);
    std::vector<std::pair<double, std::int32_t>> keyed(rows.size());
    for (std::size_t index = 0; index < rows.size(); ++index) {
        const double value = values.numbers[index];
        keyed[index] = {std::isnan(value) ? HUGE_VAL : isDescending ? -value : value, rows[index]};
    }
    std::ranges::sort(keyed);
    std::ranges::copy(keyed | std::views::values, rows.begin());
}

} // namespace

RowOrder runRowQuery(const SampleTable& table, const RowQuery& query, const Progress& progress)
{
    RowOrder order{firstIndices(table.rowCount()), Indices(table.rowCount(), -1)};
    if (query.scope)
        std::erase_if(order.rows, [&](auto row) { return !(*query.scope)[row]; });
    for (std::string_view remaining = query.filter; !remaining.empty();) {
        const auto [end, next] = findConditionSeparator(table, remaining);
        applyCondition(table, trimmed(remaining.substr(0, end)), order.rows, progress);
        remaining.remove_prefix(next);
    }
    if (query.sortColumn)
        sortRows(order.rows, table.readColumn(*query.sortColumn, order.rows, progress), query.isDescending, progress);
    for (std::int32_t position = 0; position < std::ssize(order.rows); ++position)
        order.positions[order.rows[position]] = position;
    return order;
}

std::vector<std::string> listSearchTerms(const SampleTable& table, std::string_view filter)
{
    std::vector<std::string> terms;
    while (!filter.empty()) {
        const auto [end, next] = findConditionSeparator(table, filter);
        const std::string_view condition = trimmed(filter.substr(0, end));
        if (isSearchTerm(condition))
            terms.push_back(removeQuotes(condition));
        filter.remove_prefix(next);
    }
    std::erase(terms, "");
    return terms;
}

std::string formatCondition(std::string_view column, std::string_view comparison, std::string_view value)
{
    constexpr std::string_view specialCharacters = "=!<>~,\"";
    // Quotes around any space protect an "and".
    const auto quote = [&](std::string_view text) {
        return addQuotes(text, lowerCase(text).contains(" and ") ? " " : specialCharacters);
    };
    return fmt::format("{} {}{}{}", quote(column), comparison, value.empty() ? "" : " ", quote(value));
}

std::string formatRowsAsText(const SampleTable& table, const Indices& rows, const Progress& progress)
{
    std::string text;
    const auto appendLine = [&](const std::function<std::string(Index)>& formatCell) {
        for (Index column = 0; column < table.columnCount(); ++column) {
            if (!table.repeatsClass(column))
                text.append(addQuotes(formatCell(column), "\t\r\n\"")).push_back('\t');
        }
        text.back() = '\n';
    };
    appendLine([&](Index column) { return table.getColumnName(column); });
    for (const auto row : rows) {
        progress.throwIfCancelled();
        const Index task = table.getTask(row);
        std::optional<Features> fetched;
        appendLine([&](Index column) {
            if (!fetched && table.needsFetch(row, column))
                fetched = table.getDataset(task).fetch(indicesFrom(row - table.getFirstRow(task), 1)).features;
            return table.formatValue(table.getValue(row, column, fetched ? &*fetched : nullptr), column);
        });
    }
    return text;
}

} // namespace taskscape
