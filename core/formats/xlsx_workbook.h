#pragma once

#include "core/formats/collection.h"

namespace taskscape {

/// What a cell's number format shows of a serial date.
enum class DateFormat { None, Date, DateTime, Time };

/// The parts of an .xlsx file that its sheets share.
struct Workbook {
    /// Each is named as in its tab. Sheets that are only a chart are left out.
    std::vector<Member> sheets;
    std::vector<std::string> sharedStrings;
    /// For each cell style.
    std::vector<DateFormat> dateFormats;
    /// Whether serial dates count from 1904, as in workbooks from early Macs, rather than from 1900.
    bool countsFrom1904 = false;

    /// The ISO 8601 text of a serial date, to the millisecond. Nothing if it is outside the calendar.
    [[nodiscard]] std::optional<std::string> formatDate(double serial, DateFormat format) const;
};

/// Nothing if the files are not those of an .xlsx file. Throws InputError if they are damaged.
[[nodiscard]] std::optional<Workbook> readWorkbook(const Collection& collection, const Progress& progress);

/// Joins the runs of a shared or an inline string, from the ends of its elements.
class RichTextBuilder {
public:
    void endElement(std::string_view name, std::string_view text);
    /// Returns the text since the last call.
    [[nodiscard]] std::string takeText();

private:
    std::string m_text;
    /// The size of `m_text` before its last run.
    std::size_t m_previousSize = 0;
};

} // namespace taskscape
