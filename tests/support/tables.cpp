#include "tests/support/tables.h"

#include "core/base/random.h"

#include <fmt/format.h>

namespace taskscape::test {

std::string makeTable(const std::string& header, int rowCount, const std::function<std::string(int)>& makeLine)
{
    std::string text = header.empty() ? "" : header + "\n";
    for (int row = 0; row < rowCount; ++row)
        text += makeLine(row) + "\n";
    return text;
}

double makeMeasurement(int row, int column)
{
    Random random(computeHash(row, column).low);
    const Index hundredths = 100 * random.below(10);
    return static_cast<double>(hundredths + 1 + random.below(99)) / 100;
}

std::vector<NamedDataset> readTables(const Scratch& directory, const std::vector<std::string>& texts,
                                     const ReadOptions& options)
{
    std::vector<std::filesystem::path> paths;
    paths.reserve(texts.size());
    for (const std::string& text : texts)
        paths.push_back(saveFile(directory / fmt::format("{:c}.csv", 'a' + std::ssize(paths)), text));
    std::vector<NamedDataset> datasets;
    for (const DatasetPtr& dataset : readDatasets(paths, options))
        datasets.push_back({paths[datasets.size()].stem().string(), dataset});
    return datasets;
}

QString listRoles(const NamedDataset& named)
{
    std::vector<std::string> entries;
    for (const ColumnSchema& column : named.dataset->schema.columns)
        entries.push_back(fmt::format("{}:{}", column.name, toString(column.role)));
    return joined(entries);
}

Diagnostic getDiagnostic(const Diagnostics& diagnostics, std::string_view code)
{
    const Diagnostic* found = findDiagnostic(diagnostics, code);
    return found ? *found : Diagnostic();
}

} // namespace taskscape::test
