#include "tests/support/saved_rows.h"

#include "core/data/feature_space.h"

namespace taskscape::test {
namespace {

/// Each row as its class and its values. The bins of a regression target depend on all rows, and are left out.
std::vector<std::string> formatRowsInSpace(const NamedDataset& named, const FeatureSpace& space)
{
    const Dataset& dataset = *named.dataset;
    Diagnostics ignored;
    const Matrix values = intoSpace(named, firstIndices(dataset.rows()), space, ignored).features.values();
    const bool hasClasses = dataset.isLabelled() && dataset.schema.target.kind != LabelKind::Regression;
    std::vector<std::string> rows;
    for (std::int32_t row = 0; row < values.rows(); ++row) {
        std::vector<double> numbers(values.row(row).begin(), values.row(row).end());
        std::ranges::replace_if(numbers, [](double number) { return std::isnan(number); }, missing);
        rows.push_back(fmt::format(
            "{}: {} {}",
            hasClasses ? dataset.labels.names[dataset.labels.codes[row]] : describeLabels(dataset).substr(0, 10),
            fmt::join(numbers, " "), dataset.texts ? (*dataset.texts)[dataset.fileRows({row}).front()] : ""));
    }
    return rows;
}

} // namespace

LoadedTask loadTask(const std::filesystem::path& path, const ReadOptions& options)
{
    return loadTasks({{path.stem().string(), {path, options}}}).front();
}

std::vector<std::string> getSaveExtensions()
{
    std::vector<std::string> extensions{".npz", ".csv", ".tsv"};
    if (readsParquet())
        extensions.emplace_back(".parquet");
    return extensions;
}

QString findSavedDifference(const LoadedTask& task, const std::filesystem::path& saved)
try {
    const NamedDataset copy = loadTask(saved).named();
    if (copy.dataset->rows() != task.dataset->rows())
        return QString("%1 rows instead of %2").arg(copy.dataset->rows()).arg(task.dataset->rows());
    const FeatureSpace space = chooseSpace({task.named(), copy}, {});
    std::vector<std::string> expected = formatRowsInSpace(task.named(), space);
    std::vector<std::string> actual = formatRowsInSpace(copy, space);
    if (is_directory(saved)) {
        std::ranges::sort(expected);
        std::ranges::sort(actual);
    }
    const auto [expectedRow, actualRow] = std::ranges::mismatch(expected, actual);
    return expectedRow == expected.end()
               ? QString()
               : QString::fromStdString(fmt::format("{:.90} instead of {:.90}", *actualRow, *expectedRow));
} catch (const InputError& error) {
    return error.what();
}

} // namespace taskscape::test
