#include "tests/support/image_sets.h"

#include <archive.h>
#include <archive_entry.h>

namespace taskscape::test {

std::string makeUniformPng(int level)
{
    return png(4, 4, [=](int, int) { return level; });
}

std::filesystem::path saveDirectory(const std::filesystem::path& directory, const Members& members)
{
    for (const auto& [name, bytes] : members)
        saveFile(directory / name, bytes);
    return directory;
}

std::filesystem::path saveTar(const std::filesystem::path& path, const Members& members)
{
    create_directories(path.parent_path());
    const std::unique_ptr<archive, decltype(&archive_write_free)> writer(archive_write_new(), archive_write_free);
    archive_write_set_format_pax_restricted(writer.get());
    if (path.extension() == ".gz")
        archive_write_add_filter_gzip(writer.get());
    archive_write_open_filename(writer.get(), path.c_str());
    for (const auto& [name, bytes] : members) {
        const std::unique_ptr<archive_entry, decltype(&archive_entry_free)> entry(archive_entry_new(),
                                                                                  archive_entry_free);
        archive_entry_set_pathname(entry.get(), name.c_str());
        archive_entry_set_filetype(entry.get(), AE_IFREG);
        archive_entry_set_size(entry.get(), std::ssize(bytes));
        archive_write_header(writer.get(), entry.get());
        archive_write_data(writer.get(), bytes.data(), bytes.size());
    }
    return path;
}

Indices getFirstPixels(const Dataset& dataset)
{
    const Vector pixels = dataset.fetch(firstIndices(dataset.rows())).features.column(0);
    return {pixels.begin(), pixels.end()};
}

QString formatRowLabels(const Dataset& dataset)
{
    return joined(pick(dataset.labels.names, dataset.labels.codes));
}

QString findDiagnosticMessage(const Dataset& dataset, std::string_view code)
{
    const Diagnostic* diagnostic = findDiagnostic(dataset.diagnostics, code);
    return diagnostic ? QString::fromStdString(formatMessage(diagnostic->message)) : "no diagnostic";
}

std::vector<Matrix> computeCommonPixels(const std::vector<DatasetPtr>& datasets)
{
    std::vector<NamedDataset> inputs;
    inputs.reserve(datasets.size());
    for (const DatasetPtr& dataset : datasets)
        inputs.push_back({dataset->source, dataset});
    std::vector<Matrix> pixels;
    for (const TaskPtr& task :
         buildTasks(inputs, withSettings({}, {{"method", "wasserstein"}, {"encoder", "none"}})).tasks)
        pixels.push_back(task->features()->values());
    return pixels;
}

} // namespace taskscape::test
