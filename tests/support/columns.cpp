#include "tests/support/columns.h"

#include <QStringList>
#include <fmt/format.h>

#include <map>

namespace taskscape::test {
namespace {

std::string describeCell(const TableColumn& column, Index row)
{
    if (column.type == ColumnType::Text || column.type == ColumnType::TagList)
        return column.texts.codes.at(row) == noLabel ? "-" : column.texts.names.at(column.texts.codes[row]);
    if (const auto stray = std::ranges::find(column.strayCells, row, &StrayCell::row); stray != column.strayCells.end())
        return '"' + stray->text + '"';
    std::string text;
    for (const Matrix values = column.numbers->values(row, 1); const double value : values.reshaped())
        text += (text.empty() ? "" : " ") + (std::isnan(value) ? "-" : fmt::to_string(value));
    return text;
}

} // namespace

QString describeColumn(const Contents& contents, const std::string& name)
{
    const std::map<ColumnType, std::string> typeNames{{ColumnType::Number, "Number"},
                                                      {ColumnType::Text, "Text"},
                                                      {ColumnType::TagList, "TagList"},
                                                      {ColumnType::Vector, "Vector"}};
    const std::map<ColumnRole, std::string> roleSuffixes{{ColumnRole::Categorical, "/Categorical"},
                                                         {ColumnRole::Identifier, "/Identifier"},
                                                         {ColumnRole::Label, "/Label"},
                                                         {ColumnRole::Time, "/Time"}};
    const Table& table = contents.table.value();
    const auto column = std::ranges::find(table.columns, name, &TableColumn::name);
    if (column == table.columns.end())
        return "absent";
    if (column->type == ColumnType::Unsupported)
        return QString::fromStdString("Unsupported: " + column->problem);
    std::string text =
        typeNames.at(column->type) + (column->declaredRole ? roleSuffixes.at(*column->declaredRole) : "");
    for (Index row = 0; row < table.rowCount; ++row)
        text += (row == 0 ? ": " : "; ") + describeCell(*column, row);
    return QString::fromStdString(text);
}

QString describeTable(const Contents& contents)
{
    QStringList lines;
    for (const TableColumn& column : contents.table.value().columns)
        lines << QString::fromStdString(column.name) + ": " + describeColumn(contents, column.name);
    return lines.join('\n');
}

QString getDiagnosticMessage(const Contents& contents, std::string_view code)
{
    const Diagnostic* diagnostic = findDiagnostic(contents.diagnostics, code);
    return diagnostic ? QString::fromStdString(diagnostic->message) : "none";
}

} // namespace taskscape::test
