// Weka's ARFF: typed @attribute lines, then dense or sparse rows after @data.

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/csv.h"
#include "core/formats/text_lines.h"

namespace taskscape {
namespace {

struct ArffAttribute {
    std::string name;
    std::optional<ColumnRole> role = {};
    bool isText = true;
    /// The value that a sparse row omits.
    std::string defaultValue = "0";
};

std::string_view takeLine(std::string_view& text)
{
    const auto* end = std::ranges::find_if(text, [](char letter) { return letter == '\n' || letter == '\r'; });
    const std::string_view line(text.begin(), end);
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<std::size_t>(text.size(), 1));
    return trimmed(line);
}

/// Removes and returns the next value. It is in either kind of quotes with backslash escapes, or ends at a delimiter.
std::string takeValue(std::string_view& line, std::string_view delimiters)
{
    line = trimmed(line);
    std::string value;
    if (line.starts_with('\'') || line.starts_with('"')) {
        std::size_t index = 1;
        for (; index < line.size() && line[index] != line.front(); ++index)
            value += line[line[index] == '\\' && index + 1 < line.size() ? ++index : index];
        line.remove_prefix(std::min(index + 1, line.size()));
    } else {
        const std::size_t end = std::min(line.find_first_of(delimiters), line.size());
        value = trimmed(line.substr(0, end));
        line.remove_prefix(end);
    }
    line = trimmed(line);
    return value;
}

ArffAttribute parseAttribute(std::string_view line, const std::string& source)
{
    ArffAttribute attribute{takeValue(line, " \t{")};
    const std::string type = lowerCase(line);
    if (type.starts_with('{')) {
        line.remove_prefix(1);
        attribute.role = ColumnRole::Categorical;
        attribute.defaultValue = takeValue(line, ",}");
    } else if (type.starts_with("date")) {
        attribute.role = ColumnRole::Time;
    } else if (type.starts_with("numeric") || type.starts_with("real") || type.starts_with("integer")) {
        attribute.isText = false;
    } else if (!type.starts_with("string")) {
        throw InputError("{}: the ARFF attribute \"{}\" has the type \"{}\". Use numeric, nominal, string or date "
                         "attributes.",
                         source, attribute.name, line);
    }
    return attribute;
}

/// The cells of a dense or sparse row, and then its instance weight if it has one. Nothing if an index is invalid.
std::optional<std::vector<std::string>> parseRow(std::string_view line, const std::vector<ArffAttribute>& attributes)
{
    std::vector<std::string> cells;
    const auto skip = [&](char letter) {
        const bool isThere = line.starts_with(letter);
        line = trimmed(line.substr(isThere ? 1 : 0));
        return isThere;
    };
    if (skip('{')) {
        std::ranges::transform(attributes, std::back_inserter(cells), &ArffAttribute::defaultValue);
        for (; !line.empty() && !skip('}'); skip(',')) {
            const auto index = parseNumber<std::size_t>(takeValue(line, " \t"));
            if (!index || *index >= cells.size())
                return std::nullopt;
            cells[*index] = takeValue(line, ",}");
        }
        skip(',');
    }
    for (; !line.empty() && !line.starts_with('%'); skip(','))
        cells.push_back(skip('{') ? takeValue(line = trimmed(line, "} \t"), ",") : takeValue(line, ",\t%"));
    return cells;
}

/// Converts the rows to CSV, line for line. Adds an attribute if any row has an instance weight.
std::string convertToCsv(std::string_view text, std::string_view body, std::vector<ArffAttribute>& attributes,
                         const std::string& source, const Progress& progress)
{
    const bool hasWeights = [&] {
        for (std::string_view rest = body; !rest.empty();) {
            if (const std::string_view line = takeLine(rest);
                line.ends_with('}') && !line.starts_with('%') && line.rfind('{') > 0 && line.contains('{'))
                return true;
        }
        return false;
    }();
    if (body.contains('{'))
        requireMemory(8 * static_cast<double>(getLineNumber(body, body.end())) * static_cast<double>(attributes.size()),
                      source, "Save it as libsvm or a sparse .npz file.");
    std::string csv(getLineNumber(text, body.data()) - 1, '\n');
    for (; !body.empty(); csv += '\n') {
        progress.throwIfCancelled();
        const std::string_view line = takeLine(body);
        auto cells = parseRow(line, attributes);
        if (!cells)
            throw InputError("{}, line {}: a sparse index is not a number below {}. Correct it.", source,
                             getLineNumber(text, line.data()), attributes.size());
        if (hasWeights && cells->size() == attributes.size())
            cells->emplace_back("1");
        for (const std::string& cell : *cells) {
            const std::string_view quote = cell.find_first_of(",\"") == std::string::npos ? "" : "\"";
            csv.append(&cell == cells->data() ? "" : ",").append(quote);
            for (const char letter : cell)
                csv.append(letter == '"' ? 2 : 1, letter);
            csv += quote;
        }
    }
    if (hasWeights)
        attributes.push_back({"sample_weight", ColumnRole::Weight, false});
    return csv;
}

} // namespace

std::optional<Contents> readArffTable(std::string_view text, const std::string& source, const ReadContext& reading)
{
    std::vector<ArffAttribute> attributes;
    std::string_view body = text;
    for (bool hasRelation = false;;) {
        if (body.empty() && hasRelation)
            throw InputError("{} is an ARFF file with no @data line. Download or save it again.", source);
        if (body.empty())
            return std::nullopt;
        std::string_view line = takeLine(body);
        if (line.empty() || line.starts_with('%'))
            continue;
        const std::string keyword = lowerCase(takeValue(line, " \t"));
        if (!std::exchange(hasRelation, true) && keyword != "@relation")
            return std::nullopt;
        if (keyword == "@attribute")
            attributes.push_back(parseAttribute(line, source));
        if (keyword == "@data" && !attributes.empty())
            break;
    }
    std::string converted;
    if (std::ranges::any_of(std::string_view("'\"{%\t"), [&](char letter) { return body.contains(letter); }))
        text = body = converted = convertToCsv(text, body, attributes, source, reading.progress);
    CsvShape shape{{',', '.'}, {}, {}, body};
    for (const ArffAttribute& attribute : attributes) {
        shape.header.push_back(attribute.name);
        shape.isText.push_back(attribute.isText);
    }
    shape.keepsSpellings = reading.isVerbatim;
    Contents contents = readDelimitedRows(text, std::move(shape), source, reading.progress);
    for (std::size_t index = 0; index < attributes.size(); ++index)
        contents.table->columns[index].declaredRole = attributes[index].role;
    return contents;
}

} // namespace taskscape
