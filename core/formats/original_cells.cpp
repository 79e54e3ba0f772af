#include "core/formats/original_cells.h"

#include "core/base/text.h"
#include "core/formats/csv_cells.h"

#include <fmt/compile.h>

namespace taskscape {
namespace {

constexpr ElementType::Kind textKind = ElementType::Kind::Utf8;

const std::string* findCell(const std::vector<StrayCell>& cells, std::int32_t row)
{
    // In a column whose every cell is listed, the row is the index.
    if (row < std::ssize(cells) && cells[row].row == row)
        return &cells[row].text;
    const auto found = std::ranges::lower_bound(cells, row, {}, &StrayCell::row);
    return found != cells.end() && found->row == row ? &found->text : nullptr;
}

bool hasLeadingZero(std::string_view cell)
{
    cell.remove_prefix(cell.starts_with('-') ? 1 : 0);
    return cell.size() > 1 && cell[0] == '0' && cell[1] >= '0' && cell[1] <= '9';
}

ElementType inferSpelledType(const TableColumn& column)
{
    using Kind = ElementType::Kind;
    const Vector values = column.toNumbers();
    Index booleanCount = 0;
    bool hasFloat = std::ranges::any_of(values, [](double value) { return std::isinf(value); }) || !isWhole(values);
    bool hasLongInteger = false;
    bool fitsSigned = true;
    Index largeCount = (values.array().abs() >= 0x1p53).count();
    for (const auto& [row, text] : column.spellings) {
        if (std::isnan(values[row]))
            continue;
        if (const std::string word = text.size() <= 5 ? lowerCase(text) : ""; word == "true" || word == "false") {
            ++booleanCount;
        } else if (hasLeadingZero(text) || !parseNumber<double>(text)) {
            return {textKind};
        } else if (text.find_first_not_of("-0123456789") != std::string::npos || text == "-0") {
            hasFloat = true;
        } else {
            hasLongInteger = true;
            --largeCount;
            fitsSigned &= parseNumber<std::int64_t>(text).has_value();
            if (!parseNumber<std::int64_t>(text) && !parseNumber<std::uint64_t>(text))
                return {textKind};
        }
    }
    if (booleanCount > 0)
        return booleanCount == (!values.array().isNaN()).count() ? ElementType{Kind::Bool, 1} : ElementType{textKind};
    if (hasLongInteger && (hasFloat || largeCount > 0 || (!fitsSigned && (values.array() < 0).any())))
        return {textKind};
    return {hasFloat || largeCount > 0 ? Kind::Float : fitsSigned ? Kind::Signed : Kind::Unsigned, 8};
}

} // namespace

void appendNumber(std::string& text, double value)
{
    std::array<char, 32> buffer;
    const bool isInteger = std::abs(value) < 0x1p53 && value == static_cast<double>(static_cast<std::int64_t>(value)) &&
                           (value != 0 || !std::signbit(value));
    text.append(buffer.data(), isInteger
                                   ? fmt::format_to(buffer.data(), FMT_COMPILE("{}"), static_cast<std::int64_t>(value))
                                   : fmt::format_to(buffer.data(), FMT_COMPILE("{}"), value));
}

const std::string* findOriginalText(const TableColumn& column, std::int32_t row)
{
    if (!column.texts.codes.empty() && column.texts.codes[row] != noLabel)
        return &column.texts.names[column.texts.codes[row]];
    const std::string* stray = findCell(column.strayCells, row);
    return stray ? stray : findCell(column.spellings, row);
}

ElementType inferOriginalType(const TableColumn& column)
{
    using Kind = ElementType::Kind;
    const ElementType stored = numpyType(column.storedType);
    if (!column.numbers) {
        // Readers keep integers past 2^53 as text.
        const bool holdsIntegers =
            column.type == ColumnType::Text && stored.bytes == 8 &&
            std::ranges::all_of(column.texts.names, [&](const std::string& text) {
                return !hasLeadingZero(text) &&
                       (stored.kind == Kind::Signed ? parseNumber<std::int64_t>(text).has_value()
                                                    : parseNumber<std::uint64_t>(text).has_value());
            });
        return holdsIntegers && stored.kind != Kind::Float ? stored : ElementType{textKind};
    }
    if (column.type == ColumnType::Vector)
        return stored.isNumber() ? stored : ElementType{Kind::Float, 8};
    if (!column.strayCells.empty())
        return {textKind};
    return stored.isNumber() ? stored : inferSpelledType(column);
}

Labels getOriginalTexts(const TableColumn& column)
{
    if (!column.numbers)
        return column.texts;
    const Vector values = column.toNumbers();
    TextEncoder encoder;
    std::string number;
    for (std::int32_t row = 0; row < values.size(); ++row) {
        const std::string* text = findOriginalText(column, row);
        if (std::isnan(values[row]) && (!text || isEmptyMark(*text, true))) {
            encoder.appendMissing();
            continue;
        }
        number.clear();
        appendNumber(number, values[row]);
        encoder.append(text ? *text : number);
    }
    return std::move(encoder).finish();
}

std::string formatNumpyType(const ElementType& type)
{
    using Kind = ElementType::Kind;
    // NumPy has no bfloat16, and float32 holds it exactly.
    if (type.kind == Kind::BrainFloat)
        return "f4";
    // `heldArray` gives this type to small integers.
    if (type.kind == Kind::Float && type.bytes == 1)
        return "i8";
    const char letter = type.kind == Kind::Bool       ? 'b'
                        : type.kind == Kind::Unsigned ? 'u'
                        : type.kind == Kind::Signed   ? 'i'
                                                      : 'f';
    return fmt::format("{}{}", letter, type.bytes);
}

} // namespace taskscape
