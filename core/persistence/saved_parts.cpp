#include "core/persistence/saved_parts.h"

#include "core/base/diagnostic_json.h"
#include "core/base/errors.h"

namespace taskscape {

void writeStamp(Hdf5File& file, const std::string& format)
{
    file.write("taskscape/format", format);
    file.write("taskscape/format_version", formatVersion);
}

std::shared_ptr<const Hdf5File> openStamped(const std::filesystem::path& path, const std::string& format)
{
    auto file = Hdf5File::open(path);
    if (!file->has("taskscape/format") || file->text("taskscape/format") != format)
        throw InputError("{} is not a Taskscape {}. If it is a dataset, add it as a task.", path.string(), format);
    if (const Index version = readIndex(*file, "taskscape/format_version"); version > formatVersion)
        throw InputError("{} has format version {}, and this Taskscape reads up to {}. Update Taskscape.",
                         path.string(), version, formatVersion);
    return file;
}

void writeOptions(Hdf5File& file, const Options& options)
{
    for (const auto& [name, value] : getSettings(options))
        file.write("settings/" + name, value);
}

Options readOptions(const Hdf5File& file)
{
    Settings settings;
    for (const auto& [name, path] : file.below("settings"))
        settings.emplace_back(name, file.text(path));
    return withSavedSettings({},
                             readIndex(file, "taskscape/format_version") < 4 ? migrateSettings(settings) : settings);
}

Diagnostics readDiagnostics(const Hdf5File& file, const std::string& prefix, Severity noteSeverity)
{
    if (readIndex(file, "taskscape/format_version") >= 4) {
        auto diagnostics = parseDiagnostics(file.text(prefix + "diagnostics"));
        if (!diagnostics)
            file.failAsDamaged(prefix + "diagnostics");
        return std::move(*diagnostics);
    }
    Diagnostics diagnostics;
    for (const std::string& note : file.texts(prefix + "notes"))
        diagnostics.push_back({note.starts_with("Networks were trained") ? "training" : "note", noteSeverity, note});
    return diagnostics;
}

void writeTaskInfo(Hdf5File& file, const std::string& group, const TaskInfo& info)
{
    file.write(group + "/name", info.name);
    file.write(group + "/source", info.source);
    file.write(group + "/hash", info.inputHash);
    file.write(group + "/total_rows", info.totalRows);
    file.write(group + "/rows", info.sourceRows);
    file.write(group + "/class_names", info.classNames);
    file.write(group + "/class_counts", info.classCounts);
    file.write(group + "/notes", info.getNotes());
    file.write(group + "/diagnostics", serializeDiagnostics(info.diagnostics));
}

TaskInfo readTaskInfo(const Hdf5File& file, const std::string& group)
{
    Indices rows = readIndices(file, group + "/rows", std::numeric_limits<std::int32_t>::max());
    const Indices counts = readIndices(file, group + "/class_counts", std::ssize(rows) + 1);
    TaskInfo info{file.text(group + "/name"),
                  file.text(group + "/source"),
                  file.text(group + "/hash"),
                  readIndex(file, group + "/total_rows"),
                  std::move(rows),
                  file.texts(group + "/class_names"),
                  {counts.begin(), counts.end()},
                  readDiagnostics(file, group + "/", Severity::Info)};
    if (counts.empty() || counts.size() != info.classNames.size() || std::ranges::min(counts) == 0 ||
        std::reduce(counts.begin(), counts.end(), Index{0}) != info.rows())
        file.failAsDamaged(group + "/class_counts");
    return info;
}

Matrix readShaped(const Hdf5File& file, const std::string& path, Index rows, std::optional<Index> columns)
{
    Matrix matrix = file.matrix(path);
    if (matrix.rows() != rows || matrix.cols() != columns.value_or(matrix.cols()))
        file.failAsDamaged(path);
    return matrix;
}

Indices readIndices(const Hdf5File& file, const std::string& path, Index bound)
{
    const Matrix values = file.matrix(path);
    if (!(values.array() >= 0 && values.array() < static_cast<double>(bound)).all())
        file.failAsDamaged(path);
    return {values.data(), values.data() + values.size()};
}

Index readIndex(const Hdf5File& file, const std::string& path, Index bound)
{
    const Indices all = readIndices(file, path, bound);
    if (all.size() != 1)
        file.failAsDamaged(path);
    return all.front();
}

} // namespace taskscape
