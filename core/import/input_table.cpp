#include "core/import/input_table.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/data/columns.h"
#include "core/formats/key_words.h"
#include "core/formats/missing_split.h"
#include "core/import/array_input.h"
#include "core/import/column_names.h"
#include "core/import/file_names.h"
#include "core/import/saved_roles.h"
#include "core/import/text_columns.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

std::optional<Index> findColumn(const std::vector<std::string>& names, const std::string& name)
{
    const auto index = parseNumber<Index>(name);
    if (index && !std::ranges::contains(names, name) && *index >= -std::ssize(names) && *index < std::ssize(names))
        return *index < 0 ? *index + std::ssize(names) : *index;
    const auto found = findName(names, name);
    // AnnData's columns are also known by their path, as "obs/batch".
    return found || !name.contains('/') ? found : findName(names, name.substr(name.rfind('/') + 1));
}

InputTable convertContents(Contents& contents, const std::string& source, const ReadContext& reading,
                           const std::optional<SavedSchema>& saved = {})
{
    InputTable input{source, reading.options};
    input.diagnostics = std::move(contents.diagnostics);
    if (!contents.split.empty())
        input.diagnostics.push_back(makeSplitDiagnostic(contents.split));
    std::vector<std::string> unknownNames;
    const bool hasFeatureColumns =
        contents.table &&
        (contents.arrays.empty() || !findColumns(*contents.table, input.options.features, unknownNames).empty());
    if (contents.table)
        input.table = *std::exchange(contents.table, Table{});
    if (hasFeatureColumns) {
        if (input.table.rowCount == 0)
            throw InputError("{} holds no samples. Save at least one row.", source);
        input.featureColumnCount = input.table.columnCount();
        if (reading.isVerbatim)
            input.rowArrays.arrays = contents.arrays;
        else
            input.parsedColumns =
                parseTextColumns(input.table, reading.progress, matchSavedColumns(input.table, saved.value_or({})));
        for (const StoredArray& array : contents.arrays)
            input.unusedArrays.push_back({array.key, ColumnRole::Ignored, "not selected"});
    } else {
        addArrays(input, contents, reading);
    }
    if (reading.isVerbatim)
        input.rowArrays.handle = contents.handle;
    return input;
}

void addLabelsTable(InputTable& input, Table table, const std::string& source)
{
    // Only the row count shows that the first line of a single column is its name.
    if (table.columnCount() == 1 && !table.hasHeader && table.rowCount == input.rowCount() + 1) {
        const Labels labels = table.columns.front().toLabels();
        table.columns.front() = {"label", ColumnType::Text, {}, labels.ofRows(indicesFrom(1, --table.rowCount))};
    }
    requireLabelCount(input, table.rowCount, source);
    for (TableColumn& column : table.columns) {
        if (!table.hasHeader)
            column.name = table.columnCount() == 1 ? "label" : "label " + column.name;
    }
    if (table.columnCount() == 1)
        table.columns.front().declaredRole = ColumnRole::Label;
    std::ranges::move(table.columns, std::back_inserter(input.table.columns));
}

void addLabelsFile(InputTable& input, const fs::path& path, const ReadContext& reading)
{
    input.paths.push_back(absolute(path));
    Contents contents = openContents(path, {{}, reading.progress, 0, reading.isVerbatim});
    if (contents.table)
        addLabelsTable(input, std::move(*contents.table), path.string());
    else if (contents.arrays.size() == 1)
        addLabelArray(input, contents.arrays.front(), contents, path.string());
    else
        throw InputError("{} should hold only the labels of {}, but it has {} arrays. Save them alone, or in the same "
                         "file as the features.",
                         path.string(), input.source, contents.arrays.size());
    input.hasArrayKeys = input.hasArrayKeys && !contents.table;
    input.diagnostics.push_back(makeInfo("labels-file", "labels from " + path.filename().string()));
}

bool hasOwnLabel(const InputTable& input)
{
    std::vector<std::string> unknownNames;
    return !findColumns(input.table, input.options.labelColumn, unknownNames).empty() ||
           std::ranges::any_of(input.table.columns, [&](const TableColumn& column) {
               return column.declaredRole == ColumnRole::Label ||
                      (!input.hasArrayKeys && input.table.hasHeader && labelRank(column.name) > 2 &&
                       (labelRank(column.name) == 4 || column.type == ColumnType::Text));
           });
}

/// The test split or, if that is absent, unlabelled (as in Tiny ImageNet) or unreadable, the validation split.
/// Null if neither has labels. Throws InputError if one is unreadable and the other cannot replace it.
InputPtr loadHeldOutSplit(const fs::path& path, ReadOptions options, const Progress& progress)
{
    std::string failure;
    for (const char* split : {"test", "val"}) {
        options.split = split;
        try {
            InputTable input = *loadInput(path, options, progress);
            if (std::ranges::none_of(input.table.columns, [](const TableColumn& column) {
                    return (column.declaredRole == ColumnRole::Label || labelRank(column.name) > 0) &&
                           (column.type != ColumnType::Text || column.toLabels().names.size() > 1);
                }))
                continue;
            if (!failure.empty())
                input.diagnostics.push_back(makeWarning(
                    "unusable-test-split",
                    "Its test split cannot be read, so its validation split is used for testing. " + failure));
            return std::make_shared<const InputTable>(std::move(input));
        } catch (const MissingSplitError&) {
            continue;
        } catch (const InputError& error) {
            if (failure.empty())
                failure = error.getMessage();
        }
    }
    if (!failure.empty())
        throw InputError("{}", failure);
    return nullptr;
}

} // namespace

InputPtr loadInput(const fs::path& path, const ReadOptions& options, const Progress& progress)
{
    return loadInput(openContents(path, {options, progress}), path, {options, progress});
}

InputPtr loadInput(Contents contents, const fs::path& path, const ReadContext& reading)
{
    const ReadOptions& options = reading.options;
    const bool isOneColumn = contents.table ? contents.table->columnCount() == 1 && contents.arrays.empty()
                                            : contents.arrays.size() == 1 && contents.arrays.front().rowSize() == 1;
    if (isOneColumn && isNamedAsLabels(path))
        throw InputError("{} holds only labels. Give the file of features beside it, which finds them.", path.string());

    ReadContext withoutLabelsFile = reading;
    std::optional<fs::path> labelsFile;
    std::error_code ignored;
    if (!options.labels.empty() && fs::is_regular_file(options.labels, ignored))
        labelsFile = std::exchange(withoutLabelsFile.options.labels, "none");
    const std::optional<SavedSchema> saved = findSavedSchema(contents, path);
    if (saved)
        applySavedOptions(withoutLabelsFile.options, *saved, contents);
    InputTable input = convertContents(contents, path.string(), withoutLabelsFile, saved);
    input.paths.push_back(absolute(path));
    input.loadVerbatim = [path = absolute(path), options](const Progress& progress) {
        const ReadContext verbatim{options, progress, 0, true};
        return loadInput(openContents(path, verbatim), path, verbatim);
    };
    if (saved)
        applySavedRoles(input, *saved, options);
    if (!saved && options.labels.empty() && !is_directory(path, ignored) && !hasOwnLabel(input))
        labelsFile = labelsFileFor(path);
    if (labelsFile) {
        input.options.labels.clear();
        addLabelsFile(input, *labelsFile, reading);
    }

    const std::string name = lowerCase(path.filename().string() + input.arrayName);
    input.isStoredTransposed = name.contains("emnist-") && name.contains("idx3");
    // Arrays and files that the options name belong to the training split.
    if (contents.split == "train" && options.features.empty() && options.labels.empty() && options.member.empty() &&
        !labelsFile)
        input.loadTestSplit = [path, options](const Progress& progress) {
            return loadHeldOutSplit(path, options, progress);
        };
    return std::make_shared<const InputTable>(std::move(input));
}

InputPtr makeInput(const std::vector<StoredArray>& arrays, const std::vector<StoredArray>& columns,
                   const std::string& name, const ReadContext& reading)
{
    if (!columns.empty() && arrays.size() > 1)
        throw InputError("{} is a table with several arrays beside it. Give only its labels, and the rest as columns.",
                         name);
    Contents contents = columns.empty() ? Contents{arrays} : asTableIfFlat({columns});
    InputTable input = convertContents(contents, name, reading);
    if (!columns.empty() && !arrays.empty())
        addLabelArray(input, arrays.front(), contents, name);
    return std::make_shared<const InputTable>(std::move(input));
}

ReadOptions applyReadDefaults(ReadOptions options, const std::optional<Schema>& prior)
{
    for (const OptionSpec<ReadOptions>& spec : readOptionSpecs()) {
        for (const std::string& entry : prior ? prior->readDefaults : std::vector<std::string>()) {
            if (entry.starts_with(spec.name + "=") && spec.get(options).empty())
                spec.set(options, entry.substr(spec.name.size() + 1));
        }
    }
    return options;
}

Indices findColumns(const Table& table, const std::string& list, std::vector<std::string>& unknownNames)
{
    Indices columns;
    if (list.empty())
        return columns;
    const std::vector<std::string> names = table.getColumnNames();
    for (const std::string& entry : std::ranges::contains(names, list) ? std::vector{list} : splitText(list, ",")) {
        const std::string name(trimmed(entry));
        const std::size_t colon = std::ranges::contains(names, name) ? std::string::npos : name.find(':');
        const auto first = findColumn(names, name.substr(0, colon));
        const auto last = colon == std::string::npos ? first : findColumn(names, name.substr(colon + 1));
        if (first && last && *first <= *last)
            columns.append_range(indicesFrom(*first, *last - *first + 1));
        else if (name == "Unnamed: 0" && !names.empty() && names.front().empty())
            columns.push_back(0);
        else
            unknownNames.push_back(name);
    }
    return columns;
}

Indices requireColumns(const Table& table, const std::string& list, const std::string& source)
{
    std::vector<std::string> unknownNames;
    Indices columns = findColumns(table, list, unknownNames);
    if (!unknownNames.empty())
        throw InputError("{} has no column \"{}\". Its columns are {}.", source, unknownNames.front(),
                         listed(table.getColumnNames()));
    return columns;
}

} // namespace taskscape
