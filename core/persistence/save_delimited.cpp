#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/data/sparse_rows.h"
#include "core/formats/csv_cells.h"
#include "core/formats/original_cells.h"
#include "core/persistence/save_cells.h"
#include "core/persistence/save_writers.h"

namespace taskscape {
namespace {

/// Whether the cell, without quotes, would be read as a number or as missing.
bool resemblesNumber(std::string_view cell)
{
    constexpr std::size_t maxWordLength = 8;
    const char first = static_cast<char>(cell.front() | 0x20);
    const bool startsWithLetter = first >= 'a' && first <= 'z';
    return (!startsWithLetter || cell.size() <= maxWordLength) && writtenNumber(cell, '.').has_value();
}

/// Quotes the cell if reading would otherwise change it. With `isText`, that includes reading it as a number.
void appendCell(std::string& line, std::string_view cell, bool isText)
{
    if (cell.empty())
        return;
    const bool isGuarded = needsFormulaGuard(cell);
    const auto isSpecial = [](char letter) {
        return letter == ',' || letter == ';' || letter == '"' || (letter >= 0 && letter < ' ');
    };
    const auto hasEdge = [&](std::string_view edge) { return cell.starts_with(edge) || cell.ends_with(edge); };
    if (!isGuarded && std::ranges::none_of(cell, isSpecial) && !hasEdge(" ") && !hasEdge("\u00A0") &&
        !cell.starts_with('\'') && !(isText && resemblesNumber(cell))) {
        line += cell;
        return;
    }
    line += isGuarded ? "\"'" : "\"";
    for (const char letter : cell)
        line.append(letter == '"' ? 2 : 1, letter);
    line += '"';
}

/// Formats the cells of a column with one value in each row.
class CellFormatter {
public:
    explicit CellFormatter(const SourceColumn& source) : m_cells(source.cells.get())
    {
        constexpr std::size_t maxCachedCount = 4096;
        if (m_cells && m_cells->texts.names.size() <= maxCachedCount) {
            for (const std::string& name : m_cells->texts.names)
                appendCell(m_formattedNames.emplace_back(), name, true);
        }
    }

    void append(std::string& line, std::int32_t row) const
    {
        if (!m_cells)
            return;
        const std::int32_t code = m_cells->numbers ? noLabel : m_cells->texts.codes[row];
        if (code != noLabel && !m_formattedNames.empty()) {
            line += m_formattedNames[code];
        } else if (const std::string* text = findOriginalText(*m_cells, row)) {
            // A mark for a missing value, such as "-", would be text behind a guard.
            if (code != noLabel || !isEmptyMark(*text, true) || !needsFormulaGuard(*text))
                appendCell(line, *text, code != noLabel);
        } else if (const double value = m_cells->numbers ? m_cells->numbers->getStoredValue(row, 0) : missing;
                   !std::isnan(value)) {
            if (m_cells->storedType == "b1")
                line += value == 0 ? "False" : "True";
            else
                appendNumber(line, value);
        }
    }

private:
    const TableColumn* m_cells;
    std::vector<std::string> m_formattedNames;
};

/// The feature array has a cell for each entry, and any other array one cell with a list.
void appendArrayRow(std::string& line, const Features& values, Index row, bool isFeatureArray, char separator)
{
    line += isFeatureArray ? "" : "\"[";
    visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            for (const T value : std::span(&matrix(row, 0), matrix.cols())) {
                if constexpr (std::is_integral_v<T>) {
                    if (value >= 100)
                        line += static_cast<char>('0' + value / 100);
                    if (value >= 10)
                        line += static_cast<char>('0' + value / 10 % 10);
                    line += static_cast<char>('0' + value % 10);
                } else if (!std::isnan(value) || !isFeatureArray) {
                    appendNumber(line, value);
                }
                line += isFeatureArray ? separator : ',';
            }
        },
        values.stored);
    line.pop_back();
    line += isFeatureArray ? "" : "]\"";
}

SavedSchema makeDelimitedSchema(const SavePlan& plan)
{
    SavedSchema schema = plan.schema;
    for (const SavedColumn& column : plan.columns) {
        const SourceColumn& source = column.getFirstSource();
        if (!source.isFeatureArray)
            schema.columns.push_back(column.makeSchemaEntry());
        for (Index entry = 0; source.isFeatureArray && entry < source.getRowSize(); ++entry)
            schema.columns.push_back({source.entryNames.empty()
                                          ? fmt::format("{}{}", source.image ? "pixel" : "x", entry)
                                          : source.entryNames[entry]});
    }
    return schema;
}

/// The lines of the batch, in chunks.
std::vector<std::string> formatBatch(const SavePlan& plan, const RowBatch& batch, char separator,
                                     const Progress& progress)
{
    std::vector<CellFormatter> formatters;
    std::vector<std::optional<Features>> arrays(plan.columns.size());
    for (auto [column, array] : std::views::zip(plan.columns, arrays)) {
        formatters.emplace_back(column.sources[batch.part]);
        if (!column.sources[batch.part].readArray && !column.getFirstSource().isFeatureArray)
            continue;
        array = toDense(readArrayRows(column, batch, progress));
        // Encoding rejects the integers that reading has rounded.
        if (column.type.bytes == 8 && column.type.kind != ElementType::Kind::Float)
            std::ignore = encodeElements(*array, column.type, column.name);
    }
    const Index chunkRows = divideUp(64 << 10, plan.countRowCells());
    std::vector<std::string> chunks(divideUp(batch.rowCount(), chunkRows));
    parallelChunks(batch.rowCount(), chunkRows, [&](Index first, Index count) {
        progress.throwIfCancelled();
        std::string& lines = chunks[first / chunkRows];
        for (Index row = first; row < first + count; ++row) {
            for (std::size_t index = 0; index < arrays.size(); ++index) {
                const SourceColumn& source = plan.columns[index].sources[batch.part];
                if (arrays[index])
                    appendArrayRow(lines, *arrays[index], row, source.isFeatureArray, separator);
                else
                    formatters[index].append(lines, batch.getRows(source)[row]);
                lines += separator;
            }
            lines.back() = '\n';
        }
    });
    return chunks;
}

} // namespace

SavedSchema writeDelimited(const SavePlan& plan, const std::filesystem::path& path, char separator,
                           const Progress& progress)
{
    SavedSchema schema = makeDelimitedSchema(plan);
    std::string header;
    for (const SavedSchema::Entry& entry : schema.columns) {
        appendCell(header, entry.name, false);
        header += separator;
    }
    header.back() = '\n';
    const OpenFile file(path, OpenFile::Use::Append);
    file.append(header.data(), header.size());
    for (const RowBatch& batch : plan.makeBatches(plan.countRowCells())) {
        for (const std::string& lines : formatBatch(plan, batch, separator, progress.silent()))
            file.append(lines.data(), lines.size());
        progress.advance(static_cast<double>(batch.rowCount()) / static_cast<double>(plan.rowCount));
    }
    return schema;
}

} // namespace taskscape
