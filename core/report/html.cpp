#include "core/report/html.h"

namespace taskscape {

std::string htmlText(std::string_view text)
{
    std::string escaped;
    for (const char letter : text)
        escaped += !std::string_view("&<>\"'").contains(letter) ? std::string(1, letter)
                                                                : fmt::format("&#{};", static_cast<int>(letter));
    return escaped;
}

std::string formatHtml(const ResultTable& table)
{
    const auto cell = [&](const char* tag, std::size_t column, const std::string& text) {
        const bool isNumber = !table.rows.empty() && !std::holds_alternative<std::string>(table.rows.front()[column]);
        return fmt::format("<{0}{1}>{2}</{0}>", tag, isNumber ? " class=\"number\"" : "", htmlText(text));
    };
    std::string html = "<div class=\"wide\"><table><tr>";
    for (std::size_t column = 0; column < table.headings.size(); ++column)
        html += cell("th", column, table.headings[column].title);
    for (const std::vector<Datum>& row : table.rows) {
        html += "</tr>\n<tr>";
        for (std::size_t column = 0; column < row.size(); ++column)
            html += cell("td", column, shortText(row[column]));
    }
    return html + "</tr></table></div>\n";
}

std::string formatHtml(const std::vector<ResultTable>& tables)
{
    std::string html;
    for (const ResultTable& table : getPrintedTables(tables))
        html += formatHtml(table);
    return html;
}

std::string wrapForNotebook(const std::string& html)
{
    return fmt::format("<div class=\"tex2jax_ignore mathjax_ignore\">{}</div>", html);
}

std::string formatHtml(const Report& report, const OptionFormatter& formatOption)
{
    return wrapForNotebook(
        fmt::format("<p>{}</p>\n{}", htmlText(formatMessage(report.summary, formatOption)), formatHtml(report.tables)));
}

} // namespace taskscape
