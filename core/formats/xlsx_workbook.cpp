#include "core/formats/xlsx_workbook.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/xml_reader.h"

#include <unicode/unistr.h>

#include <chrono>
#include <map>

namespace taskscape {
namespace {

/// From a format code such as "d/m/yyyy h:mm". Elapsed times such as "[h]:mm" stay numbers.
DateFormat classifyFormatCode(std::string_view code)
{
    std::string symbols;
    for (std::size_t offset = 0; offset < code.size() && code[offset] != ';'; ++offset) {
        const char letter = code[offset];
        if (letter == '"' || letter == '[') {
            const std::size_t end = std::min(code.find(letter == '"' ? '"' : ']', offset + 1), code.size());
            const std::string_view inside = code.substr(offset + 1, end - offset - 1);
            if (letter == '[' && inside.find_first_not_of("hHmMsS") == std::string_view::npos)
                return DateFormat::None;
            offset = end;
        } else if (letter == '\\' || letter == '_' || letter == '*') {
            ++offset;
        } else {
            symbols += letter;
        }
    }
    symbols = lowerCase(symbols);
    const bool hasTime = symbols.contains('h') || symbols.contains('s');
    // "m" is minutes beside hours or seconds, and otherwise the month.
    const bool hasDate = symbols.contains('y') || symbols.contains('d') || (symbols.contains('m') && !hasTime);
    if (symbols.contains('#') || symbols.starts_with('0') || symbols.starts_with("standard"))
        return DateFormat::None;
    return hasDate   ? (hasTime ? DateFormat::DateTime : DateFormat::Date)
           : hasTime ? DateFormat::Time
                     : DateFormat::None;
}

/// The identifiers that ECMA-376 reserves, with those of East Asian locales.
DateFormat classifyBuiltInFormat(int identifier)
{
    const auto isWithin = [&](int first, int last) { return identifier >= first && identifier <= last; };
    if (identifier == 22)
        return DateFormat::DateTime;
    if (isWithin(18, 21) || isWithin(32, 35) || identifier == 45 || identifier == 47)
        return DateFormat::Time;
    return isWithin(14, 17) || isWithin(27, 36) || isWithin(50, 58) ? DateFormat::Date : DateFormat::None;
}

std::vector<DateFormat> readDateFormats(const Input& styles, const Progress& progress)
{
    std::map<int, DateFormat> customFormats;
    std::vector<DateFormat> formats;
    bool isInCellStyles = false;
    const auto startElement = [&](std::string_view name, XmlAttributes attributes) {
        const int identifier = parseNumber<int>(attributes.getValue("numFmtId")).value_or(0);
        if (name == "numFmt")
            customFormats[identifier] = classifyFormatCode(attributes.getValue("formatCode"));
        else if (name == "xf" && isInCellStyles)
            formats.push_back(customFormats.contains(identifier) ? customFormats[identifier]
                                                                 : classifyBuiltInFormat(identifier));
        else if (name == "cellXfs" || name == "cellStyleXfs")
            isInCellStyles = name == "cellXfs";
    };
    readXml(styles, {startElement}, progress);
    return formats;
}

std::vector<std::string> readSharedStrings(const Input& input, const Progress& progress)
{
    std::vector<std::string> strings;
    RichTextBuilder builder;
    const auto endElement = [&](std::string_view name, std::string_view text) {
        if (name == "si")
            strings.push_back(builder.takeText());
        else
            builder.endElement(name, text);
    };
    readXml(input, {.endElement = endElement}, progress);
    return strings;
}

const Member* findWorkbookPart(const Collection& collection, std::string_view name)
{
    const auto part = std::ranges::find_if(
        collection.members, [&](const Member& member) { return lowerCase(member.name) == lowerCase(name); });
    return part == collection.members.end() ? nullptr : &*part;
}

} // namespace

void RichTextBuilder::endElement(std::string_view name, std::string_view text)
{
    if (name == "t") {
        m_previousSize = m_text.size();
        m_text.append(text);
    } else if (name == "rPh") {
        // The run was a pronunciation hint.
        m_text.resize(m_previousSize);
    }
}

std::string RichTextBuilder::takeText()
{
    // A character that XML cannot hold is written as "_x000D_".
    constexpr std::size_t escapeLength = 7;
    for (std::size_t offset = 0; (offset = m_text.find("_x", offset)) != std::string::npos; ++offset) {
        if (offset + escapeLength > m_text.size() || m_text[offset + escapeLength - 1] != '_')
            continue;
        std::uint16_t codeUnit = 0;
        const char* digits = &m_text[offset + 2];
        if (std::string decoded; std::from_chars(digits, digits + 4, codeUnit, 16).ptr == digits + 4)
            m_text.replace(offset, escapeLength,
                           icu::UnicodeString(static_cast<UChar32>(codeUnit)).toUTF8String(decoded));
    }
    m_previousSize = 0;
    return std::exchange(m_text, {});
}

std::optional<std::string> Workbook::formatDate(double serial, DateFormat format) const
{
    using namespace std::chrono;
    constexpr double serialOfYear10000 = 2'958'466;
    if (!(serial >= 0 && serial < serialOfYear10000))
        return std::nullopt;
    // The 1900 system counts a 29 February 1900, its day 60, which did not exist.
    const sys_days epoch = countsFrom1904 ? 1904y / January / 1 : 1899y / December / (serial < 60 ? 31 : 30);
    const auto instant = epoch + round<milliseconds>(duration<double, days::period>(serial));
    const year_month_day date(floor<days>(instant));
    const hh_mm_ss time(instant - floor<days>(instant));

    std::string dateText = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
    if (format == DateFormat::Date && time.to_duration() == 0ms)
        return dateText;
    std::string timeText =
        fmt::format("{:02}:{:02}:{:02}", time.hours().count(), time.minutes().count(), time.seconds().count());
    if (time.subseconds() != 0ms)
        timeText += fmt::format(".{:03}", time.subseconds().count());
    return format == DateFormat::Time && serial < 1 ? timeText : dateText + 'T' + timeText;
}

std::optional<Workbook> readWorkbook(const Collection& collection, const Progress& progress)
{
    const auto mainPart = std::ranges::find(collection.members, "xl/workbook.xml", &Member::name);
    if (mainPart == collection.members.end())
        return std::nullopt;
    const auto getPart = [&](const std::string& name) -> const Member& {
        if (const Member* part = findWorkbookPart(collection, name))
            return *part;
        throw InputError("{} is a damaged workbook: it lacks {}. Download or save it again.", collection.source, name);
    };

    Workbook workbook;
    std::map<std::string, std::string, std::less<>> sheetPaths;
    const auto addRelationship = [&](std::string_view, XmlAttributes attributes) {
        const std::string_view type = attributes.getValue("Type");
        const std::string target(attributes.getValue("Target"));
        const std::string path = target.starts_with('/') ? target.substr(1) : "xl/" + target;
        if (type.ends_with("/worksheet"))
            sheetPaths.emplace(attributes.getValue("Id"), path);
        // Some writers list these two parts and omit them.
        else if (type.ends_with("/sharedStrings") && findWorkbookPart(collection, path))
            workbook.sharedStrings = readSharedStrings(getPart(path).open(), progress);
        else if (type.ends_with("/styles") && findWorkbookPart(collection, path))
            workbook.dateFormats = readDateFormats(getPart(path).open(), progress);
    };
    readXml(getPart("xl/_rels/workbook.xml.rels").open(), {addRelationship}, progress);

    const auto addSheet = [&](std::string_view name, XmlAttributes attributes) {
        if (name == "workbookPr" && !attributes.getValue("date1904").empty())
            workbook.countsFrom1904 =
                attributes.getValue("date1904") == "1" || attributes.getValue("date1904") == "true";
        if (const auto path = sheetPaths.find(attributes.getValue("id")); name == "sheet" && path != sheetPaths.end())
            workbook.sheets.emplace_back(getPart(path->second)).name = attributes.getValue("name");
    };
    readXml(mainPart->open(), {addSheet}, progress);
    return workbook;
}

} // namespace taskscape
