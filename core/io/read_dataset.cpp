#include "core/io/read_dataset.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/import/build_dataset.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

std::string formatCell(const TableColumn& column, std::int32_t row)
{
    if (!column.texts.codes.empty())
        return column.texts.codes[row] == noLabel ? "" : column.texts.names[column.texts.codes[row]];
    if (!column.numbers)
        return {};
    if (const auto stray = std::ranges::lower_bound(column.strayCells, row, {}, &StrayCell::row);
        stray != column.strayCells.end() && stray->row == row)
        return stray->text;
    const double value = column.numbers->values(row, 1)(0, 0);
    return std::isnan(value)                   ? ""
           : column.type == ColumnType::Vector ? fmt::format("[{:.4g}, …]", value)
                                               : fmt::format("{:.10g}", value);
}

void previewTable(Preview& preview, const Table& table)
{
    constexpr std::size_t maxColumnCount = 40;
    constexpr Index maxRowCount = 20;
    preview.isTable = true;
    preview.cells.resize(std::min(maxRowCount, table.rowCount));
    for (const TableColumn& column : table.columns) {
        preview.entries.push_back({column.name});
        for (std::int32_t row = 0; preview.entries.size() <= maxColumnCount && row < std::ssize(preview.cells); ++row)
            preview.cells[row].push_back(formatCell(column, row));
    }
}

} // namespace

std::vector<DatasetPtr> readDatasets(const std::vector<fs::path>& paths, const ReadOptions& options,
                                     const Progress& progress)
{
    std::vector<InputPtr> inputs(paths.size());
    parallelFor(std::ssize(paths), [&](Index index) { inputs[index] = loadInput(paths[index], options, progress); });
    return importDatasets(inputs, {}, progress);
}

DatasetPtr readDataset(const fs::path& path, const ReadOptions& options, const Progress& progress)
{
    return importDatasets({loadInput(path, options, progress)}, {}, progress).front();
}

Preview previewDataset(const fs::path& path, const ReadOptions& options, const Progress& progress)
{
    Preview preview;
    try {
        Contents contents = openContents(path, {options, progress});
        if (contents.table)
            previewTable(preview, *contents.table);
        for (const StoredArray& array : contents.arrays)
            preview.entries.push_back({array.key, array.rowSize() == 0
                                                      ? counted(array.rows(), "image", "images")
                                                      : fmt::format("{}{}", fmt::join(array.shape, " × "),
                                                                    array.type.isText() ? ", text" : "")});
        const InputPtr input = loadInput(std::move(contents), path, {options, progress});
        preview.dataset = importDatasets({input}, {}, progress).front();
        preview.input = input;
    } catch (const InputError& error) {
        preview.problem = error.getMessage();
    }
    return preview;
}

} // namespace taskscape
