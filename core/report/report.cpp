#include "core/report/report.h"

#include "core/base/diagnostic_json.h"
#include "core/base/text.h"
#include "core/report/methods_text.h"

#include <nlohmann/json.hpp>

#include <iomanip>
#include <ranges>
#include <sstream>

namespace taskscape {
namespace {

std::string csvField(const Datum& datum)
{
    const auto* text = std::get_if<std::string>(&datum);
    if (!text)
        return std::holds_alternative<double>(datum) && std::isnan(std::get<double>(datum))
                   ? ""
                   : std::visit([](const auto& value) { return fmt::format("{}", value); }, datum);
    const bool isLikeFormula = text->find_first_of("=+-@\t\r") == 0 && !parseNumber<double>(*text);
    std::string field = fmt::format("{}{}", isLikeFormula ? "'" : "", *text);
    return field.find_first_of(",;\t\"\r\n") == std::string::npos
               ? field
               : (std::ostringstream() << std::quoted(field, '"', '"')).str();
}

std::string latexText(std::string_view text)
{
    static const std::vector<std::pair<std::string_view, std::string_view>> signs{{"\\", "\\textbackslash{}"},
                                                                                  {"~", "\\textasciitilde{}"},
                                                                                  {"^", "\\textasciicircum{}"},
                                                                                  {"<", "\\textless{}"},
                                                                                  {">", "\\textgreater{}"},
                                                                                  {"|", "\\textbar{}"},
                                                                                  {"[", "{[}"},
                                                                                  {"]", "{]}"},
                                                                                  {"*", "{*}"},
                                                                                  {"--", "-{}-"},
                                                                                  {"²", "\\textsuperscript{2}"},
                                                                                  {"×", "$\\times$"},
                                                                                  {"→", "$\\rightarrow$"},
                                                                                  {"−", "$-$"},
                                                                                  {"±", "$\\pm$"},
                                                                                  {"≈", "$\\approx$"},
                                                                                  {"ρ", "$\\rho$"}};
    std::string escaped;
    while (!text.empty()) {
        const auto sign = std::ranges::find_if(signs, [&](const auto& entry) { return text.starts_with(entry.first); });
        if (sign != signs.end())
            escaped += sign->second;
        else
            escaped.append(std::string_view("#$%&_{}").contains(text[0]) ? "\\" : "")
                .push_back(static_cast<unsigned char>(text[0]) < ' ' ? ' ' : text[0]);
        text.remove_prefix(sign != signs.end() ? sign->first.size() : 1);
    }
    return escaped;
}

} // namespace

std::vector<ResultTable> getPrintedTables(const std::vector<ResultTable>& tables)
{
    std::vector<ResultTable> printed;
    for (const ResultTable& table : tables) {
        if (table.isLong || table.rows.empty() || table.maxPrintedRows == 0)
            continue;
        Indices columns = firstIndices(std::ssize(table.headings));
        std::erase_if(columns, [&](auto column) { return table.headings[column].title.empty(); });
        printed.push_back({table.key, pick(table.headings, columns)});
        for (const std::vector<Datum>& row :
             std::span(table.rows).first(std::min(table.rows.size(), table.maxPrintedRows)))
            printed.back().rows.push_back(pick(row, columns));
    }
    return printed;
}

std::string formatPValue(double p)
{
    return fmt::format("p = {:.2g}", p);
}

std::string formatBudget(const Result& result)
{
    return optionSpec("budget").get(result.options) + " budget";
}

std::string getPlainTitle(Method method)
{
    const std::string_view title = getMethodInfo(method).title;
    return std::string(title.substr(0, title.find("²")));
}

std::string shortText(const Datum& datum)
{
    if (const auto* number = std::get_if<double>(&datum))
        return std::isnan(*number) ? "" : shortNumber(*number);
    return std::visit([](const auto& value) { return fmt::format("{}", value); }, datum);
}

std::string formatCsv(const ResultTable& table, char separator)
{
    std::string csv;
    const auto addLine = [&](const auto& cells, const auto& getDatum) {
        for (const auto& cell : cells)
            csv.append(csvField(getDatum(cell))).push_back(separator);
        csv.back() = '\n';
    };
    addLine(table.headings,
            [](const ResultTable::Heading& heading) { return heading.key.empty() ? heading.title : heading.key; });
    for (const std::vector<Datum>& row : table.rows)
        addLine(row, std::identity());
    return csv;
}

std::string formatLatex(const ResultTable& table)
{
    std::string alignments;
    std::vector<std::string> cells;
    for (std::size_t column = 0; column < table.headings.size(); ++column) {
        alignments += table.rows.empty() || std::holds_alternative<std::string>(table.rows.front()[column]) ? 'l' : 'r';
        cells.push_back(latexText(table.headings[column].title));
    }
    std::string text =
        fmt::format("\\begin{{tabular}}{{{}}}\n\\hline\n{} \\\\\n\\hline\n", alignments, fmt::join(cells, " & "));
    for (const std::vector<Datum>& row : table.rows) {
        std::ranges::transform(row, cells.begin(), [](const Datum& datum) {
            const std::string shown = shortText(datum);
            return shown.starts_with('-') && !std::holds_alternative<std::string>(datum) ? "$-$" + shown.substr(1)
                                                                                         : latexText(shown);
        });
        text += fmt::format("{} \\\\\n", fmt::join(cells, " & "));
    }
    return text + "\\hline\n\\end{tabular}\n";
}

std::string formatJson(const Report& report, const Result* result, const OptionFormatter& formatOption)
{
    using Json = nlohmann::ordered_json;
    const auto toJsonValue = [](const Datum& datum) {
        return std::visit([](const auto& value) { return Json(value); }, datum);
    };
    Json json{{"verdict", formatMessage(report.summary, formatOption)}};
    for (const auto& [key, datum] : report.facts) {
        // The key "a.b" is the member b of the object a.
        const std::size_t dot = key.find('.');
        (dot == std::string::npos ? json[key] : json[key.substr(0, dot)][key.substr(dot + 1)]) = toJsonValue(datum);
    }
    for (const ResultTable& table : report.tables) {
        Json& cells = json[table.key] = table.isColumnar ? Json::object() : Json::array();
        for (const std::vector<Datum>& row : table.rows) {
            Json& entry = table.isColumnar ? cells : cells.emplace_back();
            for (std::size_t column = 0; column < row.size(); ++column) {
                Json& member = entry[table.headings[column].key];
                (table.isColumnar ? member.emplace_back() : member) = toJsonValue(row[column]);
            }
        }
    }
    json["diagnostics"] = toJson(result ? result->diagnostics : Diagnostics(), formatOption);
    json["provenance"] = result ? getProvenance(*result) : "";
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace taskscape
