#include "core/formats/csv.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/formats/original_cells.h"
#include "core/formats/text_lines.h"

#include <map>

namespace taskscape {
namespace {

struct ChunkStrays {
    std::vector<StrayCell> cells;
    const char* firstRecord = nullptr;
};

/// The rows of one chunk of the text.
struct CsvChunk {
    Index rowCount = 0;
    /// A row for each number column, so that a column's values are contiguous.
    Features numbers;
    /// For each text column.
    std::vector<Labels> texts;
    /// By index among the number columns.
    std::map<Index, ChunkStrays> strays;
    /// The start of each record that is not a row of data.
    std::vector<const char*> skippedRecords;
    Index emptyRowCount = 0;
    /// By column, if the shape `keepsSpellings`.
    std::vector<std::vector<StrayCell>> spellings;
};

bool isTotalsCaption(std::string_view cell)
{
    return cell.size() <= 12 && (cell.starts_with('T') || cell.starts_with('G') || cell.starts_with('S')) &&
           std::ranges::contains(std::array{"total", "totals", "grand total", "sum"}, lowerCase(trimmed(cell, ":")));
}

/// A spreadsheet that was saved again with another separator pads its rows with that one.
bool isPadding(std::string_view cell)
{
    return cell.find_first_not_of(",;") == std::string_view::npos;
}

/// The number with a decimal point, and without points or commas between its thousands.
std::string normaliseMarks(std::string_view cell, char decimal)
{
    std::string text(cell);
    const bool hasDecimalComma = (decimal == 0 ? getDecimalMark(cell) : decimal) == ',';
    std::erase(text, hasDecimalComma ? '.' : ',');
    std::ranges::replace(text, ',', '.');
    return text;
}

class ChunkReader {
public:
    ChunkReader(std::string_view text, const CsvShape& shape, const std::string& source)
        : m_text(text), m_shape(shape), m_source(source), m_isText(shape.isText.begin(), shape.isText.end()),
          m_columnCount(std::ssize(m_isText)), m_numberCount(std::ranges::count(m_isText, 0)),
          m_encoders(m_columnCount - m_numberCount), m_cells(m_encoders.size()), m_isExactText(m_encoders.size())
    {
        m_chunk.spellings.resize(shape.keepsSpellings ? m_columnCount : 0);
    }

    CsvChunk read(std::string_view chunk)
    {
        CellCursor cursor(chunk, m_shape.dialect);
        Index& rowCount = m_chunk.rowCount;
        while (cursor.startRecord()) {
            if (std::ssize(m_values) < (rowCount + 1) * m_numberCount) {
                // Short lines are padded, so a wide table can be far larger than its text.
                const double chunkCount = static_cast<double>(m_text.size()) / static_cast<double>(chunk.size());
                requireMemory(8 * static_cast<double>(rowCount * m_columnCount) * std::max(chunkCount, 4.0), m_source,
                              "Save fewer rows or columns.");
                m_values.resize((2 * rowCount + 1) * m_numberCount + 4096);
            }
            readRecord(cursor, m_values.data() + rowCount * m_numberCount);
        }
        if (cursor.openQuote())
            throw InputError("{}, line {}: a quote is opened and never closed. Close it, or remove it.", m_source,
                             getLineNumber(m_text, cursor.openQuote()));
        m_chunk.numbers = narrowed(Matrix::Map(m_values.data(), rowCount, m_numberCount));
        visitDense([](auto& matrix) { matrix.transposeInPlace(); }, m_chunk.numbers.stored);
        for (TextEncoder& encoder : m_encoders)
            m_chunk.texts.push_back(std::move(encoder).finish());
        return std::move(m_chunk);
    }

private:
    void readRecord(CellCursor& cursor, double* row)
    {
        const char* start = cursor.place();
        Index parsedCount = 0;
        double* value = row;
        auto text = m_cells.begin();
        m_strays.clear();
        for (Index column = 0; column < m_columnCount; ++column) {
            if (m_isText[column]) {
                m_isExactText[text - m_cells.begin()] = cursor.isAtExactText();
                *text++ = cursor.hasCell() ? cursor.cell() : "";
                continue;
            }
            if (cursor.hasCell() && cursor.plainNumber(m_shape.dialect.decimal, *value)) {
                ++parsedCount;
            } else {
                const std::string_view cell = cursor.hasCell() ? cursor.cell() : "";
                const auto number = writtenNumber(cell, m_shape.dialect.decimal);
                *value = number.value_or(missing);
                parsedCount += std::isnan(*value) ? 0 : 1;
                if (!number)
                    m_strays.emplace_back(value - row, cell);
            }
            ++value;
        }
        const bool isOverlong = cursor.hasCell() && !std::ranges::all_of(cursor.cells(), isPadding);
        const bool isSuspect = parsedCount == 0 || isOverlong || !m_strays.empty() || *start == '#' ||
                               std::ranges::any_of(m_cells, isTotalsCaption);
        if (isSuspect && !m_shape.dialect.isExact && skipUnlessData({start, cursor.place()}, parsedCount))
            return;
        if (isOverlong)
            throw InputError("{}, line {}: there are more than the {} cells of the other rows. Put quotes around a "
                             "cell that holds the separator, or name the right one with {}.",
                             m_source, getLineNumber(m_text, start), m_columnCount, citeOption("separator"));
        if (m_shape.keepsSpellings)
            appendSpellings({start, cursor.place()}, row);
        appendRow(start);
    }

    /// Records the cells of `record` that its numbers, in `values`, and its texts do not reproduce.
    void appendSpellings(std::string_view record, const double* values)
    {
        CellCursor cursor(record, m_shape.dialect);
        cursor.startRecord();
        const auto row = static_cast<std::int32_t>(m_chunk.rowCount);
        std::string number;
        for (Index column = 0; column < m_columnCount && cursor.hasCell(); ++column) {
            const bool isExactText = cursor.isAtExactText();
            const std::string_view cell = cursor.cell();
            const double value = m_isText[column] ? missing : *values++;
            if (!std::isnan(value)) {
                number.clear();
                appendNumber(number, value);
                if (number == cell)
                    continue;
                if (std::string text = normaliseMarks(cell, m_shape.dialect.decimal); text != number)
                    m_chunk.spellings[column].push_back({row, std::move(text)});
            } else if (!cell.empty() && !isExactText && isEmptyMark(cell, !m_isText[column])) {
                m_chunk.spellings[column].push_back({row, std::string(cell)});
            }
        }
    }

    /// Whether the record's only filled cell is a remark, rather than the one known value of a row.
    [[nodiscard]] bool isPaddedRemark(const std::vector<std::string>& cells) const
    {
        return m_columnCount > 2 && std::ranges::count(cells, "") + 1 == std::ssize(cells) &&
               !isEmptyMark(cells.front(), true) &&
               (!m_isText.front() || cells.front().contains(':') || std::ranges::count(cells.front(), ' ') > 2);
    }

    /// Skips and counts an empty row, a repeated header, a remark, or a last row of totals.
    bool skipUnlessData(std::string_view record, Index parsedCount)
    {
        CellCursor cursor(record, m_shape.dialect);
        cursor.startRecord();
        const std::vector<std::string> cells = cursor.cells();
        if (std::ranges::all_of(cells, isPadding)) {
            ++m_chunk.emptyRowCount;
            return true;
        }
        const std::string_view rest(cursor.place(), m_text.data() + m_text.size());
        const bool isFullWidth = std::ssize(cells) == m_columnCount;
        const bool isComment =
            cells.front().starts_with('#') && (!m_isText.front() || !isFullWidth) && !isEmptyMark(cells.front(), true);
        const bool isRemark = parsedCount == 0 && m_columnCount > 1 && (!isFullWidth || isPaddedRemark(cells));
        const bool isTotals =
            std::ranges::any_of(cells, isTotalsCaption) && rest.find_first_not_of(",;|\t\r\n\" ") == std::string::npos;
        const bool isSkipped = cells == m_shape.header || isComment || isRemark || isTotals;
        if (isSkipped)
            m_chunk.skippedRecords.push_back(record.data());
        return isSkipped;
    }

    void appendRow(const char* start)
    {
        for (auto& [column, text] : m_strays) {
            ChunkStrays& strays = m_chunk.strays[column];
            strays.cells.push_back({static_cast<std::int32_t>(m_chunk.rowCount), std::move(text)});
            strays.firstRecord = strays.firstRecord ? strays.firstRecord : start;
        }
        for (std::size_t index = 0; index < m_cells.size(); ++index) {
            if ((m_isExactText[index] ? m_cells[index].empty() : isEmptyMark(m_cells[index], false)) ||
                (index + 1 == m_cells.size() && m_isText.back() && isPadding(m_cells[index])))
                m_encoders[index].appendMissing();
            else
                m_encoders[index].append(m_cells[index]);
        }
        ++m_chunk.rowCount;
    }

    std::string_view m_text;
    const CsvShape& m_shape;
    const std::string& m_source;
    std::vector<char> m_isText;
    Index m_columnCount;
    Index m_numberCount;
    CsvChunk m_chunk;
    std::vector<double> m_values;
    std::vector<TextEncoder> m_encoders;
    /// The text cells and the stray cells of the current record.
    std::vector<std::string> m_cells;
    std::vector<bool> m_isExactText;
    std::vector<std::pair<Index, std::string>> m_strays;
};

/// `index` is among the number columns.
TableColumn joinNumberColumn(std::vector<CsvChunk>& chunks, Index index, Index rowCount, std::string_view text)
{
    TableColumn column;
    const auto concatenate = [&]<typename T>(MatrixOf<T> values) {
        Index firstRow = 0;
        for (CsvChunk& chunk : chunks) {
            visitDense(
                [&](const auto& block) {
                    std::copy_n(block.row(index).data(), block.cols(), values.data() + firstRow);
                },
                chunk.numbers.stored);
            if (const auto strays = chunk.strays.find(index); strays != chunk.strays.end()) {
                if (column.strayCells.empty())
                    column.firstStrayLine = getLineNumber(text, strays->second.firstRecord);
                for (StrayCell& cell : strays->second.cells)
                    column.strayCells.push_back({static_cast<std::int32_t>(firstRow + cell.row), std::move(cell.text)});
            }
            firstRow += chunk.rowCount;
        }
        return values;
    };
    const bool isBytes = std::ranges::all_of(chunks, [](const CsvChunk& chunk) { return chunk.numbers.bytes(); });
    if (isBytes) {
        column.numbers = share({concatenate(MatrixOf<std::uint8_t>(rowCount, 1))});
        return column;
    }
    // If the first rows need double precision, no narrower copy is possible.
    constexpr Index probedRowCount = 16;
    Matrix values = concatenate(largeMatrix<double>(rowCount, 1));
    const bool needsDouble =
        narrowed(values.topRows(std::min(probedRowCount, rowCount))).valueBytes() == sizeof(double);
    column.numbers = share(needsDouble ? Features{std::move(values)} : narrowed(values));
    return column;
}

Table joinChunks(std::vector<CsvChunk>& chunks, const std::vector<bool>& isText, std::string_view text)
{
    Table table{0, std::vector<TableColumn>(isText.size())};
    for (const CsvChunk& chunk : chunks)
        table.rowCount += chunk.rowCount;
    std::vector<Index> indexInType(isText.size());
    std::array<Index, 2> typeCounts{};
    for (std::size_t column = 0; column < isText.size(); ++column)
        indexInType[column] = typeCounts.at(isText[column] ? 1 : 0)++;
    parallelChunks(table.columnCount(), 1 + table.columnCount() / 64, [&](Index first, Index count) {
        for (Index column = first; column < first + count; ++column) {
            if (!isText[column]) {
                table.columns[column] = joinNumberColumn(chunks, indexInType[column], table.rowCount, text);
                continue;
            }
            TextEncoder encoder;
            for (CsvChunk& chunk : chunks)
                encoder.append(std::exchange(chunk.texts[indexInType[column]], {}));
            table.columns[column] = {{}, ColumnType::Text, {}, std::move(encoder).finish()};
        }
    });
    for (std::int32_t firstRow = 0; CsvChunk& chunk : chunks) {
        for (std::size_t column = 0; column < chunk.spellings.size(); ++column) {
            for (StrayCell& cell : std::exchange(chunk.spellings[column], {}))
                table.columns[column].spellings.push_back({firstRow + cell.row, std::move(cell.text)});
        }
        firstRow += static_cast<std::int32_t>(chunk.rowCount);
    }
    return table;
}

void nameColumns(Table& table, std::vector<std::string> names)
{
    table.hasHeader = !names.empty();
    if (table.hasHeader && names.front() == "#" && names.size() > table.columns.size())
        names.erase(names.begin());
    if (table.hasHeader && names.front().starts_with("# "))
        names.front().erase(0, 2);
    // R omits the name of its row names; a separator that ends each row adds a column at the other end.
    const TableColumn& last = table.columns.back();
    if (table.hasHeader && names.size() < table.columns.size() &&
        (last.type == ColumnType::Text || !last.toNumbers().array().isNaN().all()))
        names.emplace(names.begin());
    for (std::size_t column = 0; column < table.columns.size(); ++column)
        table.columns[column].name = column < names.size() ? names[column]
                                     : table.hasHeader     ? ""
                                                           : std::to_string(column);
}

Diagnostics reportSkippedLines(const std::vector<CsvChunk>& chunks, const CsvShape& shape, std::string_view text)
{
    constexpr std::size_t maxListedLines = 5;
    std::vector<const char*> records = shape.titleRecords;
    Index emptyRowCount = 0;
    for (const CsvChunk& chunk : chunks) {
        records.append_range(chunk.skippedRecords);
        emptyRowCount += chunk.emptyRowCount;
    }
    Diagnostics diagnostics;
    if (!records.empty()) {
        DiagnosticValues values{.rowCount = std::ssize(records)};
        for (std::size_t index = 0; index < std::min(records.size(), maxListedLines); ++index)
            values.lines.push_back(getLineNumber(text, records[index]));
        diagnostics.push_back(
            makeWarning("skipped-lines",
                        fmt::format("Skipped {} of titles, units, remarks or totals: line {}{}.",
                                    counted(values.rowCount, "line", "lines"), fmt::join(values.lines, ", "),
                                    records.size() > maxListedLines ? " and others" : ""),
                        values));
    }
    if (emptyRowCount > 0)
        diagnostics.push_back(makeInfo("empty-rows", counted(emptyRowCount, "empty row", "empty rows") + " skipped",
                                       {.rowCount = emptyRowCount}));
    return diagnostics;
}

} // namespace

Contents readDelimitedRows(std::string_view text, CsvShape shape, const std::string& source, const Progress& progress)
{
    requireMemory(3 * static_cast<double>(text.size()), source,
                  "Save fewer rows, or save them as .npy, which is read in part.");
    const std::vector<std::string_view> parts =
        makePieces(shape.body, shape.dialect.hasLiteralQuotes ? std::nullopt : std::optional(shape.dialect.separator));
    // The first lines can mislead, as when a column is empty there. If one is mostly text, the rows are read again.
    for (;;) {
        std::vector<CsvChunk> chunks(parts.size());
        parallelFor(std::ssize(parts), [&](Index index) {
            progress.throwIfCancelled();
            chunks[index] = ChunkReader(text, shape, source).read(parts[index]);
        });
        Table table = joinChunks(chunks, shape.isText, text);
        bool areTypesFinal = true;
        for (Index index = 0; index < table.columnCount(); ++index) {
            const TableColumn& column = table.columns[index];
            if (std::ssize(column.strayCells) > 2 &&
                std::ssize(column.strayCells) > column.toNumbers().array().isFinite().count()) {
                shape.isText[index] = true;
                areTypesFinal = false;
            }
        }
        if (areTypesFinal) {
            nameColumns(table, shape.header);
            return {.table = std::move(table), .diagnostics = reportSkippedLines(chunks, shape, text)};
        }
    }
}

std::optional<Contents> openDelimited(const Input& input, std::string_view start, const ReadContext& reading)
{
    if (!isText(start))
        return std::nullopt;
    if (const std::string opening = lowerCase(trimmed(start.substr(0, 40), " \r\n"));
        opening.starts_with("<!doctype") || opening.starts_with("<html"))
        throw InputError("{} is a web page, as a failed download leaves. Download the data itself.", input.source);
    const Blob text = wholeText(input, reading.progress);
    for (const auto readWithTypedHeader : {readArffTable, readOrangeTable}) {
        if (auto contents = readWithTypedHeader(text.bytes, input.source, reading))
            return contents;
    }
    CsvShape shape = shapeOfCsv(text.bytes, reading.options, input.source);
    shape.keepsSpellings = reading.isVerbatim;
    return readDelimitedRows(text.bytes, std::move(shape), input.source, reading.progress);
}

} // namespace taskscape
