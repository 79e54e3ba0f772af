#include "core/queries/predict/read_matrix.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/data/columns.h"
#include "core/import/column_names.h"
#include "core/import/input_table.h"

namespace taskscape {
namespace {

/// An export puts an apostrophe before a name that a spreadsheet would run.
std::vector<std::string> unguarded(std::vector<std::string> names)
{
    for (std::string& name : names) {
        if (name.starts_with('\'') && name.find_first_of("=+-@") == 1)
            name.erase(0, 1);
    }
    return names;
}

bool holdsText(const TableColumn& column)
{
    return column.type != ColumnType::Number;
}

bool isRowIndex(const Table& table, Index column)
{
    const NameEvidence evidence = getIdentifierEvidence(table.columns[column].name);
    return (evidence == NameEvidence::Strong || (evidence == NameEvidence::Weak && column == 0)) &&
           isWhole(table.columns[column].toNumbers());
}

std::optional<Index> columnCalled(const Table& table, std::initializer_list<const char*> names)
{
    for (const char* name : names) {
        if (const auto found = findName(table.getColumnNames(), name))
            return found;
    }
    return std::nullopt;
}

NamedMatrix fromRows(const Table& table, Index sources, Index targets, const std::string& valueColumn,
                     const std::string& source)
{
    Indices values =
        valueColumn.empty() ? firstIndices(table.columnCount()) : requireColumns(table, valueColumn, source);
    std::erase_if(values, [&](auto column) {
        return column == sources || column == targets || holdsText(table.columns[column]) ||
               isRowIndex(table, column) ||
               findName({"seed", "run", "repeat", "fold", "trial"}, table.columns[column].name);
    });
    if (values.size() != 1)
        throw InputError(
            "{} should have one column of values beside its sources and targets, and has {}. Name it with {}.", source,
            values.empty() ? "none" : listed(pick(table.getColumnNames(), values)), citeOption("value"));
    const Labels rows = table.columns[sources].toLabels();
    const Labels columns = table.columns[targets].toLabels();
    requireMemory(24 * static_cast<double>(rows.names.size()) * static_cast<double>(columns.names.size()), source,
                  "Check that it lists pairs of tasks.");
    Matrix sums = Matrix::Zero(std::ssize(rows.names), std::ssize(columns.names));
    Matrix counts = sums;
    const Vector numbers = table.columns[values.front()].toNumbers();
    for (Index k = 0; k < numbers.size(); ++k) {
        if (rows.codes[k] != noLabel && columns.codes[k] != noLabel && std::isfinite(numbers[k])) {
            sums(rows.codes[k], columns.codes[k]) += numbers[k];
            ++counts(rows.codes[k], columns.codes[k]);
        }
    }
    return {table.hasHeader ? table.columns[values.front()].name : "", unguarded(rows.names), unguarded(columns.names),
            sums.cwiseQuotient(counts)};
}

NamedMatrix fromGrid(const Table& table, const std::string& source)
{
    // A square of numbers has no room for a column of names.
    const bool hasRowNames =
        holdsText(table.columns[0]) ||
        (table.hasHeader && (table.columnCount() != table.rowCount || table.columns.front().name.empty()));
    Indices columns = indicesBesides(table.columnCount(), hasRowNames ? Indices{0} : Indices());
    std::erase_if(columns, [&](auto column) { return table.columns[column].name.empty(); });
    if (columns.empty() || std::ranges::any_of(columns, [&](auto column) { return holdsText(table.columns[column]); }))
        throw InputError("{} is neither a matrix with the names around it, nor rows of source, target and value.",
                         source);
    NamedMatrix matrix{{}, {}, {}, Matrix(table.rowCount, std::ssize(columns))};
    for (Index index = 0; index < std::ssize(columns); ++index)
        matrix.values.col(index) = table.columns[columns[index]].toNumbers();
    const Labels names = hasRowNames ? table.columns[0].toLabels() : Labels();
    if (hasRowNames && (names.names.size() != names.codes.size() ||
                        (!table.hasHeader && matrix.values.rows() != matrix.values.cols())))
        throw InputError("{} repeats or lacks a name. Give each row and each column its own.", source);
    if (hasRowNames || table.hasHeader) {
        matrix.rows = unguarded(hasRowNames ? pick(names.names, names.codes) : table.getColumnNames());
        matrix.columns = table.hasHeader ? unguarded(pick(table.getColumnNames(), columns)) : matrix.rows;
    }
    return matrix;
}

} // namespace

NamedMatrix readMatrix(const std::filesystem::path& path, const std::string& valueColumn)
{
    const std::optional<Table> table = openContents(path).table;
    if (!table || table->rowCount == 0)
        throw InputError("{} is not a table. Save the values as CSV.", path.string());
    Indices textColumns;
    for (const TableColumn& column : table->columns) {
        if (!column.strayCells.empty())
            throw InputError(
                "{}: line {}, column \"{}\" holds \"{}\" among numbers. Leave the cell empty, or give a number.",
                path.string(), column.firstStrayLine, column.name, column.strayCells.front().text.substr(0, 60));
        if (holdsText(column))
            textColumns.push_back(static_cast<std::int32_t>(&column - table->columns.data()));
    }
    auto sources = columnCalled(*table, {"source", "src", "from", "source task", "row"});
    auto targets = columnCalled(*table, {"target", "tgt", "to", "target task", "column"});
    if ((!sources || !targets) && textColumns.size() >= 2)
        std::tie(sources, targets) = std::pair(textColumns[0], textColumns[1]);
    NamedMatrix matrix = sources && targets ? fromRows(*table, *sources, *targets, valueColumn, path.string())
                                            : fromGrid(*table, path.string());
    matrix.values = matrix.values.array().isFinite().select(matrix.values, missing);
    if (matrix.title.empty() || looseName(matrix.title) == "value")
        matrix.title = path.stem().string();
    return matrix;
}

} // namespace taskscape
