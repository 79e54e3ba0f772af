#include "core/report/text_tables.h"

#include "core/base/text.h"

namespace taskscape {

using Row = std::vector<std::string>;

Row makeTaskRow(const TaskInfo& task)
{
    return {task.name, fmt::format("{} of {}", withCommas(task.rows()), withCommas(task.totalRows)),
            withCommas(task.classCount())};
}

std::string textTable(const std::vector<Row>& rows, std::string_view alignments)
{
    std::vector<std::size_t> widths(rows.front().size());
    for (const Row& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            const auto letters = std::ranges::count_if(row[column], [](char byte) { return (byte & 0xC0) != 0x80; });
            widths[column] = std::max<std::size_t>(widths[column], letters);
        }
    }
    std::string text;
    for (const Row& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const bool left = column < alignments.size() && alignments[column] == '<';
            line += fmt::format(fmt::runtime(left ? "{:<{}}  " : "{:>{}}  "), printable(row[column]), widths[column]);
        }
        text += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return text;
}

std::string formatText(const Report& report, const OptionFormatter& formatOption)
{
    std::string text = printable(formatMessage(report.summary, formatOption)) + "\n";
    for (const ResultTable& data : getPrintedTables(report.tables)) {
        std::vector<Row> rows(data.rows.size() + 1, Row(data.headings.size()));
        std::ranges::transform(data.headings, rows[0].begin(), &ResultTable::Heading::title);
        for (std::size_t row = 0; row < data.rows.size(); ++row)
            std::ranges::transform(data.rows[row], rows[row + 1].begin(), shortText);
        std::string alignments;
        for (const Datum& datum : data.rows.front())
            alignments += std::holds_alternative<std::string>(datum) ? '<' : '>';
        text += fmt::format("\n{}", textTable(rows, alignments));
    }
    return text;
}

std::string overviewReport(const Overview& overview)
{
    std::vector<Row> rows{{"Task", "Rows", "Classes", "Shape", "Values"}};
    std::string details;
    for (const Overview::Entry& entry : overview.entries) {
        rows.push_back(
            {entry.name, withCommas(entry.rows), withCommas(std::ssize(entry.classes)), entry.shape, entry.range});
        details += fmt::format("\n{}\n", printable(entry.name));
        for (const auto& [title, texts] : {std::pair{"classes", &entry.classes}, {"attributes", &entry.attributes}}) {
            if (!texts->empty())
                details += fmt::format("  {}: {}\n", title, printable(listed(*texts)));
        }
        std::map<ColumnRole, std::vector<std::string>> namesByRole;
        for (const ColumnSchema& column : entry.schema.columns)
            namesByRole[column.role].push_back(column.name);
        for (const auto& [role, names] : namesByRole)
            details += fmt::format("  {}: {}\n", toString(role), printable(listed(names)));
        for (const std::string& note : formatDiagnostics(entry.diagnostics))
            details += fmt::format("  {}\n", printable(note));
    }
    return fmt::format("{}{}\n{}\n", textTable(rows, "<>><<"), details, printable(formatMessage(overview.verdict())));
}

std::string libraryReport(const Library& library)
{
    std::vector<Row> rows{
        {"Task", "Rows used", "Classes", "Outside the label space", "Distance² to the reference", ""}};
    for (Index task = 0; task < library.size(); ++task) {
        const PlacementFit& fit = library.embedding.fits[task];
        Row& row = rows.emplace_back(makeTaskRow(library.info(task)));
        row.insert(row.end(), {fmt::format("{:.0f}%", 100 * fit.outsideShare), shortNumber(fit.cost),
                               fitsPoorly(library, task) ? "fits poorly" : ""});
    }
    const Index landmarkCount = library.embedding.getLandmarkCount();
    return textTable(rows, "<>>>><") +
           fmt::format("Kept as {}, against {} reference points{}.\n", library.space.text(),
                       withCommas(library.embedding.reference.size()),
                       landmarkCount > 0 ? fmt::format(" and {} landmark classes", landmarkCount) : "");
}

} // namespace taskscape
