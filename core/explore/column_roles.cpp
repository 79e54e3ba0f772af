#include "core/explore/column_roles.h"

#include "core/data/columns.h"

namespace taskscape {
namespace {

/// Splits the option `role` into its entries "COLUMNS=ROLE". COLUMNS may itself hold commas.
std::vector<std::string> splitRoleEntries(const std::string& option)
{
    std::vector<std::string> entries;
    bool isComplete = true;
    for (const std::string& part : splitText(option, ",")) {
        if (isComplete)
            entries.push_back(part);
        else
            entries.back() += "," + part;
        isComplete = part.contains('=') &&
                     parseEnum<ColumnRole>(roleNames, lowerCase(trimmed(part.substr(part.rfind('=') + 1))));
    }
    return entries;
}

/// The column's name if that identifies it, or else its index from the end.
std::string makeColumnReference(const Table& table, Index index)
{
    std::vector<std::string> unknownNames;
    const std::string& name = table.columns[index].name;
    return findColumns(table, name, unknownNames) == indicesFrom(index, 1)
               ? name
               : std::to_string(index - table.columnCount());
}

void setRoleOption(ReadOptions& reading, const InputTable& input, Index index, ColumnRole role, bool isOnlyLabel)
{
    const std::string prefix = makeColumnReference(input.table, index) + "=";
    const bool replacesLabel = role == ColumnRole::Label || isOnlyLabel;
    std::vector<std::string> entries = splitRoleEntries(reading.role);
    std::erase_if(entries, [&](const std::string& entry) {
        return entry.starts_with(prefix) || (replacesLabel && lowerCase(entry).ends_with("=label"));
    });
    entries.push_back(prefix + std::string(toString(role)));
    reading.role = fmt::format("{}", fmt::join(entries, ","));
    if (!replacesLabel)
        return;
    reading.labelColumn.clear();
    reading.labelKind.clear();
    if (std::error_code ignored; !std::filesystem::is_regular_file(reading.labels, ignored))
        reading.labels = role == ColumnRole::Label ? "" : "none";
}

} // namespace

std::vector<LoadedTask> changeColumnRole(const std::vector<LoadedTask>& tasks, const std::string& columnName,
                                         ColumnRole role, const Progress& progress)
{
    std::vector<TaskSpec> specs(tasks.size());
    std::ranges::transform(tasks, specs.begin(), &LoadedTask::spec);
    const bool isOnlyLabel = std::ranges::any_of(tasks, [&](const LoadedTask& task) {
        const std::vector<std::string>& labels = task.dataset->schema.target.columns;
        return labels.size() == 1 && findName(labels, columnName);
    });
    forEachSource(specs, [&](Source& source) {
        if (!source.input)
            return;
        // The schema's names are unique where the file's are empty or repeated.
        std::vector<std::string> names = source.input->table.getColumnNames();
        const auto owner =
            std::ranges::find(tasks, source.input, [](const auto& task) { return task.spec.source.input; });
        for (std::size_t index = 0; owner != tasks.end() && index < names.size(); ++index)
            names[index] = owner->dataset->schema.columns[index].name;
        if (const auto index = findName(names, columnName)) {
            setRoleOption(source.reading, *source.input, *index, role, isOnlyLabel);
            source.input = nullptr;
            source.hash.clear();
        }
    });
    return loadTasks(std::move(specs), progress);
}

} // namespace taskscape
