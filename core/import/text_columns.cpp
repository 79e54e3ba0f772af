#include "core/import/text_columns.h"

#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/csv_cells.h"
#include "core/formats/key_words.h"

#include <fast_float/fast_float.h>

#include <map>

namespace taskscape {
namespace {

/// The text inside the brackets of a list, a tuple or a set, as Python, NumPy, PyTorch and PostgreSQL print them.
std::optional<std::string_view> stripBrackets(std::string_view text)
{
    if ((text.starts_with("tensor([") || text.starts_with("array([")) && text.contains(']'))
        text = text.substr(0, text.rfind(']') + 1).substr(text.find('['));
    const std::size_t kind = text.size() < 2 ? std::string::npos : std::string_view("[({").find(text.front());
    if (kind == std::string::npos || text.back() != "])}"[kind])
        return std::nullopt;
    return text.substr(1, text.size() - 2);
}

/// Replaces `values` by the cell's numbers. Returns false if it holds anything else.
bool parseVector(std::string_view text, std::vector<double>& values)
{
    text = stripBrackets(text).value_or(text);
    values.clear();
    const auto isDelimiter = [](char letter) {
        return letter == ',' || letter == ' ' || letter == ';' || letter == '|' || letter == '[' || letter == ']' ||
               letter == '\n' || letter == '\r' || letter == '\t';
    };
    for (const char* next = text.begin(); (next = std::find_if_not(next, text.end(), isDelimiter)) != text.end();) {
        const auto parsed = fast_float::from_chars(next, text.end(), values.emplace_back());
        const char* end = std::find_if(parsed.ec == std::errc() ? parsed.ptr : next, text.end(), isDelimiter);
        if (parsed.ec != std::errc() || parsed.ptr != end) {
            // NumPy 2 prints the scalars of a list as np.float32(0.5).
            const std::string_view token(next, end);
            const std::string_view inner =
                token.starts_with("np.") ? trimmed(token.substr(token.find('(') + 1), ")") : token;
            const auto number = inner == "None" || inner == "null" ? missing : parseNumber<double>(inner);
            if (!number)
                return false;
            values.back() = *number;
        }
        next = end;
    }
    return true;
}

/// The length that nearly all cells have as vectors, if there is one.
std::optional<Index> findVectorLength(const std::vector<std::string_view>& cells)
{
    std::map<Index, Index> counts;
    std::vector<double> values;
    for (const std::string_view cell : cells) {
        // Without brackets, a few whole numbers are more likely a date, a telephone number or tags.
        if (parseVector(cell, values) && !values.empty() &&
            (stripBrackets(cell) || values.size() >= (cell.contains('.') ? 3 : 8)))
            ++counts[std::ssize(values)];
    }
    const auto commonest = std::ranges::max_element(counts, {}, [](const auto& entry) { return entry.second; });
    if (commonest == counts.end() || 10 * commonest->second < 9 * std::ssize(cells))
        return std::nullopt;
    return commonest->first;
}

void convertToVectors(TableColumn& column, Index length, const Progress& progress)
{
    const Labels texts = std::exchange(column.texts, {});
    const Index rowCount = std::ssize(texts.codes);
    requireMemory(12 * static_cast<double>(rowCount * length), "The column " + column.name, "Save fewer rows.");
    Matrix vectors = largeMatrix<double>(rowCount, length);
    std::vector<char> isStray(rowCount);
    parallelChunks(rowCount, 256, [&](Index first, Index count) {
        progress.throwIfCancelled();
        std::vector<double> values;
        for (Index row = first; row < first + count; ++row) {
            const std::int32_t code = texts.codes[row];
            const bool isParsed = code != noLabel && parseVector(texts.names[code], values);
            if (isParsed && std::ssize(values) == length)
                std::ranges::copy(values, vectors.row(row).data());
            else
                vectors.row(row).setConstant(missing);
            isStray[row] = code != noLabel && (!isParsed || (!values.empty() && std::ssize(values) != length));
        }
    });
    for (std::int32_t row = 0; row < rowCount; ++row) {
        if (isStray[row])
            column.strayCells.push_back({row, texts.names[texts.codes[row]]});
    }
    column.type = length == 1 ? ColumnType::Number : ColumnType::Vector;
    column.numbers = share(narrowed(vectors));
}

void convertToNumbers(TableColumn& column)
{
    const Vector values = column.toNumbers();
    const Labels texts = std::exchange(column.texts, {});
    for (std::int32_t row = 0; row < values.size(); ++row) {
        if (std::isnan(values[row]) && texts.codes[row] != noLabel && !isEmptyMark(texts.names[texts.codes[row]], true))
            column.strayCells.push_back({row, texts.names[texts.codes[row]]});
    }
    column.type = ColumnType::Number;
    column.numbers = share(narrowed(values));
}

void convertToTagLists(TableColumn& column)
{
    for (std::string& text : column.texts.names) {
        std::vector<std::string> tags;
        const std::string_view list = stripBrackets(text).value_or(text);
        // NumPy prints no commas between the items.
        for (const std::string& item : splitText(list, list.contains(',') ? "," : list.contains('\'') ? "'" : " ")) {
            if (const std::string_view tag = trimmed(item, " '\""); !tag.empty())
                tags.emplace_back(tag);
        }
        text = fmt::format("{}", fmt::join(tags, std::string(1, tagSeparator)));
    }
    TextEncoder encoder;
    encoder.append(column.texts);
    column.texts = std::move(encoder).finish();
    column.type = ColumnType::TagList;
}

/// The unit that follows the number in every cell, as in "72 kg"; or nothing.
std::string findUnitSuffix(const std::vector<std::string_view>& cells)
{
    constexpr std::size_t maxUnitLength = 8;
    const std::string_view first = cells.empty() ? "" : cells.front();
    const std::string_view unit = first.substr(first.find_last_of("0123456789") + 1);
    const auto isMeasurement = [&](std::string_view cell) {
        return cell.ends_with(unit) && writtenNumber(cell.substr(0, cell.size() - unit.size()), 0);
    };
    return unit.size() > 1 && unit.size() <= maxUnitLength && std::ranges::all_of(cells, isMeasurement)
               ? std::string(unit)
               : "";
}

void convertToMeasurements(TableColumn& column, const std::string& unit)
{
    for (std::string& text : column.texts.names)
        text.resize(text.size() - (text.ends_with(unit) ? unit.size() : 0));
    convertToNumbers(column);
    column.unit = trimmed(unit);
}

void parseTextColumn(TableColumn& column, std::optional<ColumnType> savedType, const Progress& progress)
{
    // A double holds 15 digits; longer whole numbers are identifiers, which must stay distinct.
    constexpr std::size_t maxExactDigits = 15;
    constexpr std::size_t maxClassCount = 20;
    // With fewer values, as in "36 months" and "60 months", they are categories.
    constexpr std::size_t minMeasurementCount = 10;
    // Delimited text cannot tell an empty text from a missing one, so no format does.
    if (const auto empty = std::ranges::find_if(column.texts.names, &std::string::empty);
        empty != column.texts.names.end()) {
        const auto emptyCode = static_cast<std::int32_t>(empty - column.texts.names.begin());
        for (auto& code : column.texts.codes)
            code = code == emptyCode ? noLabel : code > emptyCode ? code - 1 : code;
        column.texts.names.erase(empty);
    }
    if (savedType == ColumnType::Text)
        return;
    const std::vector<std::string_view> cells = sampleTexts(column.texts);
    const auto isMajority = [&](const auto& predicate) {
        return 2 * std::ranges::count_if(cells, predicate) > std::ssize(cells);
    };
    const auto isList = [](std::string_view cell) { return cell.starts_with('[') && cell.ends_with(']'); };
    if (const auto length = findVectorLength(cells)) {
        convertToVectors(column, *length, progress);
    } else if (isMajority([&](auto cell) { return stripBrackets(cell) && cell.contains("..."); })) {
        column = {.name = column.name,
                  .type = ColumnType::Unsupported,
                  .problem = "holds vectors that were abbreviated with \"...\" when saved. Save them as lists"};
    } else if (isMajority(isList)) {
        convertToTagLists(column);
    } else if ((labelRank(column.name) == 0 || column.texts.names.size() > maxClassCount) &&
               isMajority([](std::string_view cell) {
                   return (cell.size() <= maxExactDigits || cell.contains('.')) &&
                          !std::isnan(writtenNumber(cell, 0).value_or(missing));
               })) {
        convertToNumbers(column);
    } else if (const std::string unit = findUnitSuffix(cells);
               savedType == ColumnType::Number ||
               (!unit.empty() && column.texts.names.size() >= minMeasurementCount && labelRank(column.name) == 0)) {
        convertToMeasurements(column, unit);
    }
}

} // namespace

std::vector<std::string_view> sampleTexts(const Labels& texts, Index maxCount)
{
    std::vector<std::string_view> cells;
    const auto* next = texts.codes.data();
    const auto* end = next + texts.codes.size();
    for (const auto row : spreadIndices(std::ssize(texts.codes), maxCount)) {
        next = std::find_if(std::max(next, texts.codes.data() + row), end, [](auto code) { return code != noLabel; });
        if (next != end)
            cells.emplace_back(texts.names[*next++]);
    }
    return cells;
}

Indices parseTextColumns(Table& table, const Progress& progress, const std::vector<SavedSchema::Entry>& savedColumns)
{
    Indices parsed = firstIndices(table.columnCount());
    std::erase_if(parsed, [&](auto index) {
        return table.columns[index].type != ColumnType::Text || table.columns[index].declaredRole;
    });
    parallelFor(std::ssize(parsed), [&](Index k) {
        parseTextColumn(table.columns[parsed[k]], savedColumns.empty() ? std::nullopt : savedColumns[parsed[k]].type,
                        progress);
    });
    std::erase_if(parsed, [&](auto index) { return table.columns[index].type == ColumnType::Text; });
    return parsed;
}

} // namespace taskscape
