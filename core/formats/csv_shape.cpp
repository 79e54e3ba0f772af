#include "core/formats/csv_shape.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/key_words.h"
#include "core/formats/saved_schema.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>
#include <utility>

namespace taskscape {
namespace {

enum class CellKind : char { Empty, Number, Text };

struct Record {
    const char* start;
    std::vector<std::string> cells;
    std::vector<CellKind> kinds;

    [[nodiscard]] Index count(CellKind kind) const { return std::ranges::count(kinds, kind); }
    [[nodiscard]] Index filled() const { return std::ssize(cells) - std::ranges::count(cells, ""); }
};

using Records = std::vector<Record>;

CellKind detectKind(const std::string& cell)
{
    if (const auto plain = parseNumber<double>(cell); plain && !std::isnan(*plain))
        return CellKind::Number;
    const auto number = writtenNumber(cell, getDecimalMark(cell) == ',' ? ',' : '.');
    return !number ? CellKind::Text : std::isnan(*number) ? CellKind::Empty : CellKind::Number;
}

/// Enough of the first records to outnumber any title: 100, or 24 of a wide table, or 3 of a very wide one.
Records firstRecords(std::string_view text, const Dialect& dialect, const std::string& source)
{
    Records records;
    std::size_t cells = 0;
    for (CellCursor cursor(text, dialect); records.size() < (cells > 1'000'000 ? 3
                                                             : cells > 4000    ? 24
                                                                               : 100) &&
                                           cursor.startRecord();) {
        Record record{cursor.place(), {}, {}};
        while (cursor.hasCell()) {
            const bool isExactText = cursor.isAtExactText();
            const std::string& cell = record.cells.emplace_back(cursor.cell());
            record.kinds.push_back(isExactText && !cell.empty() ? CellKind::Text : detectKind(cell));
            if (std::ssize(record.cells) > maxColumns)
                throw InputError("{} has a line of more than {} cells. Save fewer columns.", source,
                                 withCommas(maxColumns));
        }
        cells += record.cells.size();
        if (record.filled() > 0)
            records.push_back(std::move(record));
    }
    return records;
}

/// The commonest number of cells, and how many records have it. Of equals the widest wins, as a title is narrow.
std::pair<std::size_t, Index> defaultWidth(const Records& records)
{
    std::map<std::size_t, Index, std::greater<>> counts;
    const bool hasNumbers =
        std::ranges::any_of(records, [](const Record& record) { return record.count(CellKind::Number) > 0; });
    for (const Record& record : records)
        counts[record.cells.size()] += record.count(CellKind::Number) > 0 || !hasNumbers ? 1 : 0;
    return *std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
}

/// The right separator gives rows of one width, under a header of that width, whose cells are numbers and hold no other
/// separator.
double scoreSeparator(const Records& records, char separator)
{
    if (records.empty())
        return 0;
    const auto [width, rowCount] = defaultWidth(records);
    double numberFraction = 0;
    double splitFraction = 0;
    double matchingCount = 0;
    bool hasHeader = false;
    for (const Record& record : records) {
        if (record.cells.size() != width)
            continue;
        ++matchingCount;
        numberFraction += static_cast<double>(record.count(CellKind::Number)) / static_cast<double>(width);
        hasHeader |= numberFraction == 0;
        for (std::size_t k = 0; k < width; ++k) {
            if (record.kinds[k] == CellKind::Text && record.cells[k].find_first_of(";\t\"") != std::string::npos)
                splitFraction += 1.0 / static_cast<double>(width);
        }
    }
    const auto recordCount = static_cast<double>(records.size());
    const double score = (0.5 * static_cast<double>(rowCount) + numberFraction - 0.4 * splitFraction) / recordCount;
    // A wrong separator can split a cell that holds a vector into many numbers, but then the header does not match.
    const bool isConsistent = hasHeader && numberFraction > 0 && matchingCount > 0.8 * recordCount;
    return width < 2 ? 0 : (separator == ' ' ? 0.9 : 1) * (score + (isConsistent ? 1 : 0));
}

/// Whether most records have a text cell with this character in it.
bool isInMostRecords(const Records& records, char letter)
{
    const auto hasLetter = [&](const Record& record) {
        for (std::size_t k = 0; k < record.cells.size(); ++k) {
            if (record.kinds[k] == CellKind::Text && record.cells[k].contains(letter))
                return true;
        }
        return false;
    };
    return 2 * std::ranges::count_if(records, hasLetter) > std::ssize(records);
}

std::pair<Dialect, Records> chooseSeparator(std::string_view text, const ReadOptions& options,
                                            const std::string& source)
{
    const std::array<std::pair<std::string_view, char>, 5> all{
        {{"tab", '\t'}, {"semicolon", ';'}, {"comma", ','}, {"bar", '|'}, {"space", ' '}}};
    // Below this, the few lines that have the separator are a remark in a file of one column.
    double best = 0.25;
    std::optional<std::pair<Dialect, Records>> chosen;
    const auto readRecords = [&](char separator) {
        const Dialect dialect{separator, 0, separator == '\t' && detectLiteralQuotes(text)};
        return std::pair(dialect, firstRecords(text, dialect, source));
    };
    for (const auto& [name, separator] : all) {
        if (name == options.separator)
            return readRecords(separator);
        if (!options.separator.empty() || !text.substr(0, 64 << 10).contains(separator))
            continue;
        auto [dialect, records] = readRecords(separator);
        const double score = scoreSeparator(records, separator);
        // Names such as "sea lion", one a line, are not two columns.
        const bool isWords = separator == ' ' && std::ranges::none_of(records, [](const Record& record) {
                                 return record.count(CellKind::Number) > 0;
                             });
        const bool splitsVectors = separator == ' ' && chosen && isInMostRecords(records, chosen->first.separator);
        if (score > best && !isWords && !splitsVectors) {
            best = score;
            chosen = {dialect, std::move(records)};
        }
    }
    return chosen ? std::move(*chosen) : readRecords('\t');
}

/// By the later half of the records, which is past any title and header.
std::vector<bool> textColumns(const Records& records, std::size_t width)
{
    std::vector<Index> balance(width);
    for (std::size_t row = records.size() / 2; row < records.size(); ++row) {
        for (std::size_t k = 0; records[row].cells.size() == width && k < width; ++k)
            balance[k] += records[row].kinds[k] == CellKind::Text     ? 1
                          : records[row].kinds[k] == CellKind::Number ? -1
                                                                      : 0;
    }
    std::vector<bool> isText(width);
    std::ranges::transform(balance, isText.begin(), [](Index lead) { return lead > 0; });
    return isText;
}

/// Whether the numbers are column names: pandas' 0, 1, 2, consecutive years, or a long run from 1. An index may precede
/// them, and a label be anywhere.
bool isNumberedHeader(const Record& record)
{
    std::optional<Index> first;
    Index count = 0;
    for (std::size_t k = 0; k < record.cells.size(); ++k) {
        if (record.kinds[k] != CellKind::Number)
            continue;
        const auto number = parseNumber<std::int32_t>(record.cells[k]);
        if (!number || *number != first.value_or(*number) + count++)
            return false;
        first = first.value_or(*number);
    }
    if (first == 0)
        return count >= 3 || (count == 2 && record.cells.size() > 2 && record.cells.front().empty());
    return count >= (first >= 1800 && first <= 2100 ? 3 : 8);
}

/// Whether `cell` has at least six words.
bool isSentenceCell(const std::string& cell)
{
    return std::ranges::count(cell, ' ') >= 5;
}

/// Separates the titles, the header and the data among a file's first records.
class HeaderFinder {
public:
    HeaderFinder(const Records& records, const std::vector<bool>& isText)
        : m_records(records), m_isText(isText), m_hasNumbers(std::ranges::contains(isText, false))
    {
    }

    /// The index of the header, and of the first row of data. `option` is "yes", "no" or empty.
    [[nodiscard]] std::pair<std::optional<std::size_t>, std::size_t> find(const std::string& option) const
    {
        std::size_t firstClean = 0;
        while (firstClean < m_records.size() && !isCleanRow(m_records[firstClean]))
            ++firstClean;
        std::optional<std::size_t> header = chooseHeader(firstClean, false);
        if (!header && option == "yes")
            header = chooseHeader(firstClean, true).value_or(firstClean);
        if (header && option == "no")
            return {std::nullopt, *header};
        // Rows with stray or missing cells may precede the first clean one.
        std::size_t firstRow = header ? *header + 1 : 0;
        while (firstRow < firstClean && !resemblesData(m_records[firstRow], header.has_value()))
            ++firstRow;
        return {header, firstRow};
    }

private:
    [[nodiscard]] Index countOccurrences(const Record& record, std::size_t column) const
    {
        return std::ranges::count_if(m_records, [&](const Record& other) {
            return column < other.cells.size() && other.cells[column] == record.cells[column] &&
                   (&other == &record || other.cells != record.cells || other.count(CellKind::Number) > 0 ||
                    !m_hasNumbers);
        });
    }

    [[nodiscard]] bool hasRowShape(const Record& record) const
    {
        return record.cells.size() <= m_isText.size() && 2 * record.cells.size() > m_isText.size() &&
               !(record.cells.front().starts_with('#') && record.kinds.front() == CellKind::Text &&
                 (!m_isText.front() || record.count(CellKind::Number) == 0));
    }

    [[nodiscard]] bool namesLabel(const Record& record) const
    {
        for (std::size_t k = 0; k < record.cells.size(); ++k) {
            if (record.kinds[k] == CellKind::Text && labelRank(record.cells[k]) > 1 && countOccurrences(record, k) == 1)
                return true;
        }
        return false;
    }

    [[nodiscard]] bool isNumbered(const Record& record) const
    {
        // Under a row of names, 0, 1, 2 is data like any other.
        const auto namesColumns = [&](const Record& above) {
            return above.count(CellKind::Number) == 0 && std::cmp_greater_equal(above.filled() + 1, m_isText.size());
        };
        return isNumberedHeader(record) && std::ranges::count_if(m_records, isNumberedHeader) == 1 &&
               std::none_of(m_records.data(), &record, namesColumns);
    }

    struct CellCounts {
        /// In the number columns.
        Index numbers = 0;
        Index strays = 0;
        Index missingMarks = 0;
        /// In the text columns: the values that another record has too.
        Index repeatedTexts = 0;
    };

    [[nodiscard]] CellCounts countCells(const Record& record) const
    {
        CellCounts counts;
        for (std::size_t k = 0; k < std::min(record.cells.size(), m_isText.size()); ++k) {
            if (record.cells[k].empty())
                continue;
            if (m_isText[k])
                counts.repeatedTexts += countOccurrences(record, k) > 1 ? 1 : 0;
            else
                ++(record.kinds[k] == CellKind::Number ? counts.numbers
                   : record.kinds[k] == CellKind::Text ? counts.strays
                                                       : counts.missingMarks);
        }
        return counts;
    }

    /// Whether every cell has its column's type.
    [[nodiscard]] bool isCleanRow(const Record& record) const
    {
        if (!hasRowShape(record) || (record.filled() == 1 && m_isText.size() > 2) || isNumbered(record))
            return false;
        const CellCounts counts = countCells(record);
        if (&record == m_records.data() && m_isText.size() == 1 && !record.cells.front().contains(' ') &&
            namesTextContent(record.cells.front()))
            return false;
        return counts.strays == 0 &&
               (m_hasNumbers ? counts.numbers > 0 : m_isText.size() == 1 || counts.repeatedTexts > 0) &&
               (!namesLabel(record) || chooseHeader(&record - m_records.data(), false));
    }

    /// Whether `record` has a sentence in a column of sentences, directly above a row of data. It is then a row even if
    /// its label is malformed, unless it names a label or is a survey's question above its answers.
    [[nodiscard]] bool isSentenceRow(const Record& record) const
    {
        const std::span<const Record> later(&record + 1, std::to_address(m_records.end()));
        const std::size_t width = m_isText.size();
        const CellCounts counts = countCells(record);
        if (later.empty() || record.cells.size() != width || namesLabel(record) ||
            std::cmp_less(counts.numbers + counts.repeatedTexts + 2, width) || !isCleanLaterRow(later.front()))
            return false;
        const auto countLater = [&](std::size_t column, const auto& predicate) {
            return std::ranges::count_if(later, [&](const Record& other) {
                return other.cells.size() == width && predicate(other.cells[column]);
            });
        };
        const auto isQuestion = [](const std::string& cell) { return trimmed(cell).ends_with('?'); };
        for (std::size_t column = 0; column < width; ++column) {
            if (isSentenceCell(record.cells[column]) && 4 * countLater(column, isSentenceCell) >= std::ssize(later) &&
                (!isQuestion(record.cells[column]) || 4 * countLater(column, isQuestion) >= std::ssize(later)))
                return true;
        }
        return false;
    }

    [[nodiscard]] bool isCleanLaterRow(const Record& record) const
    {
        const CellCounts counts = countCells(record);
        return counts.strays == 0 && counts.numbers + counts.repeatedTexts > 0;
    }

    /// Whether it is a row of data despite stray or missing cells. Under a header, only titles and units are not.
    [[nodiscard]] bool resemblesData(const Record& record, bool isUnderHeader) const
    {
        if (!hasRowShape(record) || isNumbered(record))
            return false;
        const CellCounts counts = countCells(record);
        if (isUnderHeader)
            return counts.numbers + counts.repeatedTexts > 0 || (counts.strays == 0 && record.filled() > 1);
        // Beside a missing number, a sentence is a row's text rather than a column's name.
        if (m_hasNumbers && counts.strays == 0 && record.cells.size() == m_isText.size() &&
            std::ranges::any_of(record.cells, isSentenceCell) &&
            std::ranges::any_of(m_records.back().cells, isSentenceCell) &&
            (record.filled() > 1 || m_isText.size() == 2))
            return true;
        if (isSentenceRow(record))
            return true;
        // Names that are numbers, such as years or wavelengths, ascend.
        std::vector<double> numbers;
        for (const std::string& cell : record.cells) {
            if (const auto number = parseNumber<double>(cell))
                numbers.push_back(*number);
        }
        const bool ascends = numbers.size() > 1 && std::ranges::is_sorted(numbers, std::less_equal()) &&
                             record.kinds.front() != CellKind::Number;
        return !namesLabel(record) && record.cells.size() == m_isText.size() &&
               counts.numbers + counts.repeatedTexts >= std::max<Index>(counts.strays, 1) &&
               (counts.repeatedTexts > 0 || (counts.numbers > counts.strays && !ascends));
    }

    [[nodiscard]] static bool resemblesUnits(const Record& record)
    {
        static const std::set<std::string> units{"",   "-",  "%",  "m",  "cm", "mm",  "km",  "kg",    "g",   "mg",  "s",
                                                 "ms", "ml", "hz", "°c", "pa", "usd", "eur", "years", "min", "unit"};
        return 2 * std::ranges::count_if(record.cells,
                                         [](const std::string& cell) {
                                             return cell.starts_with('(') || cell.starts_with('[') ||
                                                    cell.contains('/') || units.contains(lowerCase(cell));
                                         }) >
               std::ssize(record.cells);
    }

    /// Among the records before `end`, the one that names most columns, since a title fills few cells.
    [[nodiscard]] std::optional<std::size_t> chooseHeader(std::size_t end, bool acceptsData) const
    {
        const std::size_t width = m_isText.size();
        std::optional<std::size_t> header;
        std::size_t maxNameCount = (width + 1) / 2;
        for (std::size_t index = 0; index < end; ++index) {
            const Record& record = m_records[index];
            std::set<std::string_view> names(record.cells.begin(), record.cells.end());
            names.erase("");
            // R omits the name of its row names, and NumPy starts with "#".
            const std::size_t nameCount = std::min(names.size(), width);
            if (record.cells.size() + 1 < width || names.size() > width + 1 || nameCount < maxNameCount ||
                (names.size() == 1 && width > 1 && record.cells.size() != width))
                continue;
            if (!acceptsData && resemblesData(record, false))
                break;
            const bool followsHeader = header && (namesLabel(m_records[*header]) || resemblesUnits(record) ||
                                                  (resemblesData(record, true) && maxNameCount + 1 >= width &&
                                                   m_records[*header].cells.size() == width && !namesLabel(record)));
            if (followsHeader && 2 * maxNameCount > width && !namesLabel(record))
                break;
            maxNameCount = nameCount;
            header = index;
        }
        return header;
    }

    const Records& m_records;
    const std::vector<bool>& m_isText;
    bool m_hasNumbers;
};

char chooseDecimal(std::span<const Record> rows, const CsvShape& shape, const std::string& source)
{
    Index points = 0;
    Index commas = 0;
    std::string doubtful;
    for (const Record& record : rows) {
        for (std::size_t k = 0; k < std::min(record.cells.size(), shape.isText.size()); ++k) {
            const std::string& cell = record.cells[k];
            if (shape.isText[k] || record.kinds[k] != CellKind::Number || cell.find_first_of(".,") == std::string::npos)
                continue;
            const char mark = getDecimalMark(cell);
            points += mark == '.';
            commas += mark == ',';
            if (mark == 0 && (cell.contains(',') || shape.dialect.separator == ';'))
                doubtful = cell;
        }
    }
    if (points + commas == 0 && !doubtful.empty())
        throw InputError("{}: \"{}\" could have three decimals or a mark between thousands. Say which with {} or {}.",
                         source, doubtful, citeOption("decimal", "point"), citeOption("decimal", "comma"));
    return commas > points ? ',' : points > 0 ? '.' : '\0';
}

/// Saved rows need no inference. Their header ends with the column of row numbers.
std::optional<CsvShape> findSavedShape(std::string_view text, const ReadOptions& options, const std::string& source)
{
    const std::string_view line = text.substr(0, text.find('\n'));
    if (!line.ends_with(sourceRowName) || line.size() == sourceRowName.size() || options.header == "no" ||
        options.decimal == "comma")
        return std::nullopt;
    const Dialect dialect{.separator = line[line.size() - sourceRowName.size() - 1], .decimal = '.', .isExact = true};
    if ((dialect.separator != ',' && dialect.separator != '\t') ||
        (!options.separator.empty() && options.separator != (dialect.separator == ',' ? "comma" : "tab")))
        return std::nullopt;
    const Records records = firstRecords(text, dialect, source);
    if (records.size() < 2)
        return std::nullopt;
    return CsvShape{dialect,
                    records[0].cells,
                    textColumns(records, records[0].cells.size()),
                    {records[1].start, text.data() + text.size()}};
}

} // namespace

CsvShape shapeOfCsv(std::string_view text, const ReadOptions& options, const std::string& source)
{
    if (auto shape = findSavedShape(text, options, source))
        return std::move(*shape);
    const auto [dialect, records] = chooseSeparator(text, options, source);
    if (records.empty())
        throw InputError("{} is empty. Download or save it again.", source);
    const std::size_t width = defaultWidth(records).first;
    CsvShape shape{dialect, {}, textColumns(records, width), {}};
    const std::span<const Record> all(records);
    const auto [header, first] = HeaderFinder(records, shape.isText).find(options.header);
    if (first >= all.size())
        throw InputError("{} is text with no rows of data in it. A table needs a row for each sample, with its cells "
                         "apart by commas, semicolons, tabs or spaces.",
                         source);

    shape.body = {all[first].start, text.data() + text.size()};
    for (std::size_t index = 0; index < first; ++index) {
        if (index == header)
            shape.header = all[index].cells;
        else
            shape.titleRecords.push_back(all[index].start);
    }
    shape.dialect.decimal = options.decimal.empty()      ? chooseDecimal(all.subspan(first), shape, source)
                            : options.decimal == "comma" ? ','
                                                         : '.';
    return shape;
}

} // namespace taskscape
