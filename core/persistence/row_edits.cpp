#include "core/persistence/row_edits.h"

#include "core/base/errors.h"

namespace taskscape {
namespace {

/// The dataset's rows whose numbers in the file are in `fileRows`, ascending.
Indices findEditedRows(const Dataset& dataset, const Indices& fileRows)
{
    std::vector<bool> isEdited(dataset.fileRowCount());
    for (const auto fileRow : fileRows) {
        if (fileRow < 0 || fileRow >= dataset.fileRowCount())
            throw InputError("A step edits row {} of {}, whose rows are numbered from 0 to {}.", fileRow,
                             dataset.source, dataset.fileRowCount() - 1);
        isEdited[fileRow] = true;
    }
    Indices rows = firstIndices(dataset.rows());
    std::erase_if(rows, [&](auto row) { return !isEdited[dataset.kept.empty() ? row : dataset.kept[row]]; });
    return rows;
}

/// XORs the digest of each row's number and class into the hash. A second call with the same labels undoes it.
void toggleRowDigests(Dataset& dataset, const Indices& rows)
{
    for (const auto row : rows) {
        const Hash digest =
            computeHash(std::string_view("row edit"), dataset.kept.empty() ? row : dataset.kept[row],
                        dataset.isLabelled() ? dataset.labels.names[dataset.labels.codes[row]] : std::string());
        dataset.hash = {dataset.hash.high ^ digest.high, dataset.hash.low ^ digest.low};
    }
}

} // namespace

Dataset removeRows(Dataset dataset, const Indices& fileRows)
{
    const Indices removedRows = findEditedRows(dataset, fileRows);
    Indices remainingRows;
    std::ranges::set_difference(firstIndices(dataset.rows()), removedRows, std::back_inserter(remainingRows));
    if (remainingRows.empty())
        throw InputError("A step removes every row of {}. Keep at least one.", dataset.source);
    toggleRowDigests(dataset, removedRows);
    const Hash hash = dataset.hash;
    dataset = withRows(std::move(dataset), remainingRows);
    dataset.hash = hash;
    return dataset;
}

Dataset relabelRows(Dataset dataset, const Indices& fileRows, const std::string& className)
{
    const LabelKind kind = dataset.schema.target.kind;
    if (!dataset.isLabelled() || kind == LabelKind::Regression || kind == LabelKind::MultiLabel)
        throw InputError("Only rows with classes can be relabelled, and {} has none ({}).", dataset.source,
                         describeLabels(dataset));
    const Indices rows = findEditedRows(dataset, fileRows);
    toggleRowDigests(dataset, rows);
    Labels& labels = dataset.labels;
    for (const auto row : rows)
        labels.codes[row] = static_cast<std::int32_t>(labels.names.size());
    labels.names.push_back(className);
    labels = Labels::fromCodes(std::move(labels.codes), labels.names);
    toggleRowDigests(dataset, rows);
    return dataset;
}

} // namespace taskscape
