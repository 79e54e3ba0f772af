#include "core/formats/csv_cells.h"

#include "core/base/matrix.h"
#include "core/base/text.h"

#include <fast_float/fast_float.h>

#include <array>

namespace taskscape {
namespace {

bool isDigit(char letter)
{
    return letter >= '0' && letter <= '9';
}

void replaceAll(std::string& text, std::string_view from, std::string_view to)
{
    for (std::size_t place = 0; (place = text.find(from, place)) != std::string::npos; place += to.size())
        text.replace(place, from.size(), to);
}

/// Whether these digits are in groups of three after the first, as in "12,345,678".
bool isGrouped(std::string_view whole, char mark)
{
    const std::size_t first = whole.find(mark);
    if (first == 0 || first > 3 || whole[0] == '0' || (whole.size() - first) % 4 != 0)
        return false;
    for (std::size_t k = 0; k < whole.size(); ++k) {
        if (k >= first && (k - first) % 4 == 0 ? whole[k] != mark : !isDigit(whole[k]))
            return false;
    }
    return true;
}

/// The digits and marks alone; `factor` takes the sign and any per cent.
std::string bareNumber(std::string_view cell, double& factor)
{
    std::string text(cell);
    for (const auto& [from, to] : {std::pair{"\u2212", "-"},
                                   {"\u00A0", " "},
                                   {"\u202F", " "},
                                   {"\u2019", "'"},
                                   {"\u20AC", ""},
                                   {"\u00A3", ""},
                                   {"$", ""}})
        replaceAll(text, from, to);
    std::string_view rest = trimmed(text);
    const auto strip = [&](std::string_view before, std::string_view after, double multiple) {
        if (rest.size() > before.size() + after.size() && rest.starts_with(before) && rest.ends_with(after)) {
            rest = trimmed(rest.substr(before.size(), rest.size() - before.size() - after.size()));
            factor *= multiple;
        }
    };
    strip("(", ")", -1);
    strip("", "%", 0.01);
    strip("+", "", 1);
    strip("-", "", -1);
    return std::string(rest);
}

} // namespace

bool detectLiteralQuotes(std::string_view text)
{
    constexpr auto none = std::string_view::npos;
    if (!text.contains('"'))
        return false;
    // Titles above the table have no tab.
    std::ptrdiff_t tabCount = 0;
    for (std::string_view rest = text; !rest.empty();) {
        const std::string_view line = rest.substr(0, rest.find('\n'));
        const std::ptrdiff_t count = std::ranges::count(line, '\t');
        if (tabCount > 0 && count != tabCount && !trimmed(line, " \t\r").empty())
            return false;
        tabCount = tabCount > 0 ? tabCount : count;
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
    }
    for (std::size_t opening = text.find('"'); opening != none; opening = text.find('"', opening + 1)) {
        const std::size_t previous = text.substr(0, opening).find_last_not_of(' ');
        if (previous != none && !std::string_view("\t\r\n").contains(text[previous]))
            continue;
        std::size_t closing = text.find('"', opening + 1);
        while (closing != none && text.substr(closing + 1).starts_with('"'))
            closing = text.find('"', closing + 2);
        if (closing == none || (tabCount > 0 && text.substr(opening, closing - opening).contains('\n')))
            return true;
        const std::size_t next = text.find_first_not_of(' ', closing + 1);
        if (next != none && !std::string_view("\t\r\n").contains(text[next]))
            return true;
        opening = closing;
    }
    return false;
}

bool CellCursor::startRecord()
{
    while (m_hasCell)
        cell();
    while (m_place != m_end && (*m_place == '\n' || *m_place == '\r' || *m_place == '\x1A' ||
                                (m_separator == ' ' && (*m_place == ' ' || *m_place == '\t'))))
        ++m_place;
    return m_hasCell = m_place != m_end;
}

void CellCursor::skipBlanks()
{
    while (m_place != m_end && (*m_place == ' ' || (*m_place == '\t' && m_separator != '\t')))
        ++m_place;
}

void CellCursor::passSeparator()
{
    if (m_separator == ' ')
        skipBlanks();
    m_hasCell = m_place != m_end && *m_place != '\n' && *m_place != '\r';
    m_place += m_hasCell && m_separator != ' ' ? 1 : 0;
}

std::string_view CellCursor::cell()
{
    skipBlanks();
    const bool isQuoted = !m_hasLiteralQuotes && m_place != m_end && *m_place == '"';
    m_unquoted.clear();
    // A doubled quote closes one stretch and opens the next.
    for (const char* opening = m_place; isQuoted && m_place != m_end && *m_place == '"';) {
        const char* closing = std::find(m_place + 1, m_end, '"');
        m_unquoted.append(m_place == opening ? m_place + 1 : m_place, closing);
        m_openQuote = closing == m_end ? opening : m_openQuote;
        m_place = closing == m_end ? m_end : closing + 1;
    }
    const char* start = m_place;
    while (!endsCell(m_place))
        ++m_place;
    std::string_view text =
        isQuoted ? std::string_view(m_unquoted.append(start, m_place)) : std::string_view(start, m_place);
    passSeparator();
    if (m_isExact && text.starts_with('\'') && needsFormulaGuard(text.substr(1)))
        return text.substr(1);
    if (m_isExact && isQuoted)
        return text;
    text = trimmed(text);
    for (constexpr std::string_view hardSpace = "\u00A0"; text.starts_with(hardSpace) || text.ends_with(hardSpace);)
        text = trimmed(text.substr(text.starts_with(hardSpace) ? hardSpace.size() : 0, text.size() - hardSpace.size()));
    return !isQuoted && !m_hasLiteralQuotes && text.size() > 1 && text.front() == '\'' && text.back() == '\''
               ? text.substr(1, text.size() - 2)
               : text;
}

bool CellCursor::plainNumber(char decimal, double& value)
{
    const char* place = m_place;
    std::uint32_t whole = 0;
    while (place != m_end && isDigit(*place) && place - m_place < 3)
        whole = 10 * whole + (*place++ - '0');
    if (place != m_place && endsCell(place)) {
        value = whole;
    } else {
        const fast_float::parse_options options(fast_float::chars_format::general,
                                                decimal == ',' && m_separator != ',' ? ',' : '.');
        const auto parsed = fast_float::from_chars_advanced(m_place, m_end, value, options);
        place = parsed.ptr;
        if (parsed.ec != std::errc() || !endsCell(place) || (decimal == ',' && m_separator == ','))
            return false;
    }
    m_place = place;
    passSeparator();
    return true;
}

std::vector<std::string> CellCursor::cells()
{
    std::vector<std::string> all;
    while (m_hasCell)
        all.emplace_back(cell());
    return all;
}

bool isEmptyMark(std::string_view cell, bool amongNumbers)
{
    constexpr std::size_t maxMarkLength = 7;
    constexpr std::array<std::string_view, 12> always{"",    "\\N",  "NA",   "N/A", "n/a",  "NaN",
                                                      "nan", "NULL", "null", "?",   "#N/A", "<NA>"};
    constexpr std::array forNumbers{"na",     "n/a",    "n.a.", "none",    "null",    "missing", "-",  "--",
                                    "\u2013", "\u2014", ".",    "#div/0!", "#value!", "#num!",   "\\n"};
    return cell.size() <= maxMarkLength && (std::ranges::contains(always, cell) ||
                                            (amongNumbers && std::ranges::contains(forNumbers, lowerCase(cell))));
}

std::optional<double> writtenNumber(std::string_view cell, char decimal)
{
    constexpr std::size_t longestNumber = 400;
    if (isEmptyMark(cell, true))
        return missing;
    if (cell.size() > longestNumber)
        return std::nullopt;
    if (const std::string word = lowerCase(cell); word == "true" || word == "false")
        return word == "true" ? 1 : 0;
    double factor = 1;
    std::string text = bareNumber(cell, factor);
    if (decimal == 0)
        decimal = getDecimalMark(cell);
    const std::size_t wholeSize = std::min(text.find(decimal == ',' ? ',' : '.'), text.size());
    for (const char mark : {' ', '\'', decimal == ',' ? '.' : decimal == '.' ? ',' : ' '}) {
        if (wholeSize <= text.size() && isGrouped(std::string_view(text).substr(0, wholeSize), mark))
            std::erase(text, mark);
    }
    double value = 0;
    const char* end = text.data() + text.size();
    const auto parsed = fast_float::from_chars_advanced(
        text.data(), end, value,
        fast_float::parse_options(fast_float::chars_format::general, decimal == ',' ? ',' : '.'));
    if (parsed.ec != std::errc() || parsed.ptr != end || text.starts_with('-'))
        return std::nullopt;
    return std::abs(factor) < 1 ? value / std::copysign(100, factor) : value * factor;
}

bool needsFormulaGuard(std::string_view cell)
{
    // Some spreadsheets skip leading spaces.
    const std::size_t first = cell.find_first_not_of("' ");
    if (first == std::string_view::npos || !std::string_view("=+-@\t\r").contains(cell[first]))
        return false;
    return cell.starts_with('\'') || std::isnan(writtenNumber(cell, '.').value_or(missing));
}

char getDecimalMark(std::string_view cell)
{
    double factor = 1;
    const std::string text = bareNumber(cell.substr(0, 64), factor);
    const std::size_t last = text.find_last_of(".,");
    if (last == std::string::npos || text.find_first_not_of("0123456789.,eE+- '") != std::string::npos ||
        std::ranges::none_of(text, isDigit))
        return 0;
    const char mark = text[last];
    if (text.find(mark) != last)
        return isGrouped(text, mark) ? static_cast<char>('.' + ',' - mark) : '\0';
    return isGrouped(text, mark) ? '\0' : mark;
}

} // namespace taskscape
