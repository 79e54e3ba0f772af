#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/table_choice.h"
#include "core/formats/xlsx_workbook.h"
#include "core/formats/xml_reader.h"

namespace taskscape {
namespace {

/// The format's own limits.
constexpr Index maxSheetRows = 1 << 20;
constexpr Index maxSheetColumns = 1 << 14;

/// Cells of one kind that are read as missing values.
struct UnreadableCells {
    Index cellCount = 0;
    Index lastLine = 0;
    DiagnosticValues values;

    void add(Index line)
    {
        constexpr std::size_t maxListedLines = 5;
        ++cellCount;
        if (std::exchange(lastLine, line) == line)
            return;
        ++values.rowCount;
        if (values.lines.size() < maxListedLines)
            values.lines.push_back(line);
    }
};

/// Reads the cells of one sheet, and renders them as the comma-separated text that a spreadsheet would export.
class SheetReader {
public:
    SheetReader(const Workbook& workbook, std::string source) : m_workbook(workbook), m_source(std::move(source)) {}

    /// Stops soon after `maxRowCount` rows that have a value.
    void read(const Member& sheet, Index maxRowCount, const Progress& progress)
    {
        readXml(sheet.open(),
                {std::bind_front(&SheetReader::startElement, this), std::bind_front(&SheetReader::endElement, this),
                 [&] { return m_filledRowCount >= maxRowCount; }},
                progress);
    }

    [[nodiscard]] Index filledRowCount() const { return m_filledRowCount; }

    /// Line n is row n of the sheet. Columns without any value are left out.
    [[nodiscard]] std::string renderText() const
    {
        std::vector<Index> fieldIndices(maxSheetColumns + 1);
        for (const Cell& cell : m_cells)
            fieldIndices[cell.column + 1] = 1;
        std::partial_sum(fieldIndices.begin(), fieldIndices.end(), fieldIndices.begin());
        const Index fieldCount = fieldIndices.back();
        const Index byteCount = std::ssize(m_fields) + m_cells.back().line * fieldCount;
        requireMemory(static_cast<double>(byteCount), m_source, "Save fewer rows.");

        std::string text;
        text.reserve(byteCount);
        std::size_t offset = 0;
        auto cell = m_cells.begin();
        for (Index line = 1; cell != m_cells.end(); ++line) {
            Index field = 0;
            for (; cell != m_cells.end() && cell->line == line; ++cell) {
                text.append(fieldIndices[cell->column] - field, ',').append(m_fields, offset, cell->size);
                field = fieldIndices[cell->column];
                offset += cell->size;
            }
            text.append(fieldCount - 1 - field, ',').push_back('\n');
        }
        return text;
    }

    [[nodiscard]] Diagnostics makeDiagnostics() const
    {
        Diagnostics diagnostics;
        const auto report = [&](const char* code, const UnreadableCells& cells, const char* description) {
            if (cells.cellCount > 0)
                diagnostics.push_back(makeWarning(code,
                                                  fmt::format("Read as missing: {} {}, first in row {}.",
                                                              counted(cells.cellCount, "cell", "cells"), description,
                                                              cells.values.lines.front()),
                                                  cells.values));
        };
        report("error-cells", m_errorCells, "with an error such as #DIV/0!");
        report("uncalculated-formulas", m_uncalculatedCells, "with a formula whose result the workbook does not store");
        return diagnostics;
    }

private:
    /// A cell that has a value. Its text is the next `size` bytes of `m_fields`.
    struct Cell {
        std::int32_t line;
        std::int32_t column;
        std::size_t size;
    };

    [[noreturn]] void throwDamaged(std::string_view cause) const
    {
        throw InputError("{} is damaged: {} near row {}. Download or save it again.", m_source, cause, m_line);
    }

    void startElement(std::string_view name, XmlAttributes attributes)
    {
        // A row or a cell without a reference follows the previous one.
        if (name == "c") {
            Index columnNumber = 0;
            for (const char letter : attributes.getValue("r").substr(0, 4)) {
                if (letter >= 'A' && letter <= 'Z')
                    columnNumber = 26 * columnNumber + (letter - 'A' + 1);
            }
            const Index previous = std::exchange(m_column, columnNumber > 0 ? columnNumber - 1 : m_column + 1);
            if (m_column <= previous || m_column >= maxSheetColumns || m_line == 0)
                throwDamaged("a cell is out of order");
            m_type = attributes.getValue("t");
            m_style = parseNumber<std::size_t>(attributes.getValue("s")).value_or(0);
            m_value.clear();
            m_hasFormula = false;
        } else if (name == "row") {
            const Index line = parseNumber<Index>(attributes.getValue("r")).value_or(m_line + 1);
            if (line <= m_line || line > maxSheetRows)
                throwDamaged("a row is out of order");
            m_line = line;
            m_column = -1;
        }
    }

    void endElement(std::string_view name, std::string_view text)
    {
        if (name == "v")
            m_value = text;
        else if (name == "c")
            endCell();
        else if (name == "f")
            m_hasFormula = true;
        else if (name == "is")
            m_value = m_inlineText.takeText();
        else
            m_inlineText.endElement(name, text);
    }

    void endCell()
    {
        if (m_value.empty()) {
            if (m_hasFormula && m_type != "str")
                addMissingCell(m_uncalculatedCells);
        } else if (m_type == "e") {
            addMissingCell(m_errorCells);
        } else if (m_type == "s") {
            const auto index = parseNumber<std::size_t>(m_value);
            if (!index || *index >= m_workbook.sharedStrings.size())
                throwDamaged("a shared string is absent");
            addCell(m_workbook.sharedStrings[*index], true);
        } else if (m_type == "b") {
            addCell(m_value == "0" || m_value == "false" ? "FALSE" : "TRUE", false);
        } else if (m_type.empty() || m_type == "n") {
            const DateFormat format =
                m_style < m_workbook.dateFormats.size() ? m_workbook.dateFormats[m_style] : DateFormat::None;
            const auto number = parseNumber<double>(m_value);
            const auto date =
                number && format != DateFormat::None ? m_workbook.formatDate(*number, format) : std::nullopt;
            addCell(date ? *date : m_value, !number);
        } else {
            addCell(m_value, true);
        }
    }

    void addMissingCell(UnreadableCells& cells)
    {
        cells.add(m_line);
        addCell("#N/A", false);
    }

    void addCell(std::string_view text, bool isQuoted)
    {
        if (trimmed(text, " \t\r\n").empty())
            return;
        // A shared string can be repeated far beyond the size of the file.
        if (m_fields.size() + text.size() > m_fields.capacity())
            requireMemory(3.0 * static_cast<double>(m_fields.size()), m_source, "Save fewer rows.");
        const std::size_t offset = m_fields.size();
        if (isQuoted) {
            m_fields += '"';
            // A line break becomes a space, so that line numbers stay row numbers.
            for (const char letter : text)
                m_fields.append(letter == '"' ? 2 : 1, static_cast<unsigned char>(letter) < ' ' ? ' ' : letter);
            m_fields += '"';
        } else {
            m_fields += text;
        }
        m_filledRowCount += m_cells.empty() || m_cells.back().line != m_line ? 1 : 0;
        m_cells.push_back(
            {static_cast<std::int32_t>(m_line), static_cast<std::int32_t>(m_column), m_fields.size() - offset});
    }

    const Workbook& m_workbook;
    std::string m_source;
    std::vector<Cell> m_cells;
    std::string m_fields;
    Index m_filledRowCount = 0;
    UnreadableCells m_errorCells;
    UnreadableCells m_uncalculatedCells;

    /// The current cell. Its line counts from 1, and its column from 0.
    Index m_line = 0;
    Index m_column = -1;
    std::string m_type;
    std::size_t m_style = 0;
    std::string m_value;
    bool m_hasFormula = false;
    RichTextBuilder m_inlineText;
};

} // namespace

std::optional<Contents> openWorkbook(const Collection& collection, const ReadContext& reading)
{
    const std::optional<Workbook> workbook = readWorkbook(collection, reading.progress);
    if (!workbook)
        return std::nullopt;
    const auto makeSource = [&](const Member& sheet) {
        return workbook->sheets.size() > 1 ? fmt::format("{}: {}", collection.source, sheet.name) : collection.source;
    };

    // A sheet with a single row is a note, and no table.
    constexpr Index minTableRows = 2;
    std::vector<const Member*> tables;
    std::vector<std::string> tableNames;
    std::vector<std::string> noteNames;
    for (const Member& sheet : workbook->sheets) {
        SheetReader probe(*workbook, makeSource(sheet));
        probe.read(sheet, minTableRows, reading.progress);
        if (probe.filledRowCount() >= minTableRows) {
            tables.push_back(&sheet);
            tableNames.push_back(sheet.name);
        } else if (probe.filledRowCount() > 0) {
            noteNames.push_back(sheet.name);
        }
    }
    if (tables.empty())
        throw InputError("{} has no sheet with two or more rows. A table needs a row for each sample.",
                         collection.source);
    const TableChoice choice = chooseTable(tableNames, reading.options, collection.source, "sheets", {});

    const std::string source = makeSource(*tables[choice.index]);
    SheetReader sheet(*workbook, source);
    sheet.read(*tables[choice.index], maxSheetRows + 1, reading.progress);
    const Input text = Input::ofBlob(source, Blob::of(sheet.renderText()));
    ReadContext delimited = reading;
    delimited.options.separator = "comma";
    delimited.options.decimal = "point";
    // The sheet's first characters must not be taken for a sign of another format.
    Contents contents = openDelimited(text, ",", delimited).value();

    choice.addTo(contents);
    contents.diagnostics.append_range(sheet.makeDiagnostics());
    if (!noteNames.empty())
        contents.diagnostics.push_back(
            makeInfo("skipped-sheets", fmt::format("sheets of one row skipped: {}", listed(noteNames))));
    return contents;
}

} // namespace taskscape
