#include "core/analysis/missing_values.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"

namespace taskscape {
namespace {

struct MissingValues {
    /// Indices into the rows that were examined.
    Indices rows;
    /// For each column that was examined.
    std::vector<Index> counts;
    Index firstColumn = 0;
    double firstValue = 0;
};

MissingValues findMissingValues(const Features& features, const Indices& rows, const Indices& columns)
{
    MissingValues found{{}, std::vector<Index>(columns.size())};
    const auto record = [&](std::int32_t row, Index column, double value) {
        if (!isMissingValue(value))
            return;
        if (found.rows.empty())
            std::tie(found.firstColumn, found.firstValue) = std::pair(column, value);
        if (found.rows.empty() || found.rows.back() != row)
            found.rows.push_back(row);
        ++found.counts[column];
    };
    if (const SparseMatrix* matrix = features.sparse()) {
        if (std::ranges::none_of(matrix->values, isMissingValue))
            return found;
        const SparseMatrix selected = selectSparseColumns(selectSparseRows(*matrix, rows), columns);
        for (std::int32_t row = 0; row < selected.rows; ++row) {
            for (Index entry = selected.starts[row]; entry < selected.starts[row + 1]; ++entry)
                record(row, selected.indices[entry], selected.values[entry]);
        }
        return found;
    }
    visitDense(
        [&](const auto& matrix) {
            for (std::int32_t row = 0; row < std::ssize(rows); ++row) {
                for (Index k = 0; k < std::ssize(columns); ++k)
                    record(row, k, columns[k] < 0 ? 0 : matrix(rows[row], columns[k]));
            }
        },
        features.stored);
    return found;
}

std::string getColumnName(const FeatureSpace& space, Index index)
{
    const std::vector<Column>& columns = space.tableEncoding.columns;
    if (index < std::ssize(columns))
        return columns[index].vectorName.empty() ? columns[index].name : columns[index].vectorName;
    return index < std::ssize(space.columns.names) ? space.columns.names[index] : "";
}

Diagnostic reportImputation(const MissingValues& found, Index rowCount, const FeatureSpace& space)
{
    DiagnosticValues values{.rowCount = std::ssize(found.rows)};
    std::vector<std::string> rates;
    for (Index index = 0; index < std::ssize(found.counts); ++index) {
        std::string name = getColumnName(space, index);
        name = name.empty() ? fmt::format("feature {}", index) : name;
        if (found.counts[index] == 0 || (!values.columns.empty() && values.columns.back() == name))
            continue;
        rates.push_back(fmt::format("{} ({:.3g}%)", name,
                                    100.0 * static_cast<double>(found.counts[index]) / static_cast<double>(rowCount)));
        values.columns.push_back(std::move(name));
    }
    const bool hasIndicators = std::ranges::contains(space.tableEncoding.features,
                                                     EncodedFeature::Kind::MissingIndicator, &EncodedFeature::kind);
    return makeWarning("imputed-values",
                       fmt::format("Missing values in {} of {} take the mean of all tasks{}: {}.",
                                   withCommas(values.rowCount), counted(rowCount, "row", "rows"),
                                   hasIndicators ? ", and a feature marks them" : "", listed(rates, 6)),
                       values);
}

/// Returns whether the rows are to be dropped.
bool resolveMissingValues(const Dataset& dataset, const Indices& rows, const MissingValues& found,
                          const FeatureSpace& space, Diagnostics& diagnostics)
{
    if (found.rows.empty())
        return false;
    const std::string name = getColumnName(space, found.firstColumn);
    const std::string first = fmt::format(
        "row {}, {} (counting from 0) is {}", dataset.fileRows({rows[found.rows.front()]}).front(),
        name.empty() ? fmt::format("feature {}", found.firstColumn) : fmt::format("column \"{}\"", name),
        std::isnan(found.firstValue) && dataset.schema.isTable ? "missing" : fmt::format("{}", found.firstValue));
    // Empty cells are ordinary in a table, whereas a NaN in an array is more likely a fault.
    if (space.missing == MissingPolicy::Refuse || (space.missing == MissingPolicy::Auto && !dataset.schema.isTable))
        throw InputError(
            "{}: {}. Drop that row, or replace the value by a finite number below 1e100. {} leaves out all "
            "such rows, and {} fills them in.",
            dataset.source, first, citeOption("missing", "drop"), citeOption("missing", "mean"));
    if (space.missing != MissingPolicy::Drop) {
        diagnostics.push_back(reportImputation(found, std::ssize(rows), space));
        return false;
    }
    if (found.rows.size() == rows.size())
        throw InputError("{}: every row has a missing value; {}. Fill them in with {}, or choose the columns with {}.",
                         dataset.source, first, citeOption("missing", "mean"), citeOption("features"));
    diagnostics.push_back(
        makeWarning("dropped-rows",
                    fmt::format("Left out {} of {} for missing values; {}. To keep them, use {}.",
                                withCommas(std::ssize(found.rows)), counted(std::ssize(rows), "row", "rows"), first,
                                citeOption("missing", dataset.schema.isTable ? "auto" : "mean")),
                    {.rowCount = std::ssize(found.rows)}));
    return true;
}

} // namespace

NamedDataset applyMissingPolicy(NamedDataset named, const FeatureSpace& space, Diagnostics& diagnostics)
{
    const Dataset& dataset = *named.dataset;
    if (const Diagnostic* label = findDiagnostic(dataset.diagnostics, "non-finite-label");
        label && space.missing != MissingPolicy::Drop)
        throw InputError("{}: {}. Give it a class, or leave out all such rows with {}.", dataset.source, label->message,
                         citeOption("missing", "drop"));
    if (!dataset.hasGaps || dataset.deferred)
        return named;
    const Indices rows = firstIndices(dataset.rows());
    const MissingValues found =
        findMissingValues(*dataset.features, dataset.fileRows(rows),
                          space.image ? firstIndices(dataset.width()) : locateColumns(space.columns, dataset));
    if (resolveMissingValues(dataset, rows, found, space, diagnostics))
        named.dataset = std::make_shared<const Dataset>(withRows(dataset, indicesBesides(dataset.rows(), found.rows)));
    return named;
}

Indices findRowsToDrop(const Dataset& dataset, const Indices& rows, const FetchedRows& fetched,
                       const FeatureSpace& space, Diagnostics& diagnostics)
{
    if (const Index count = std::ssize(fetched.unreadable); count > 0) {
        if (space.missing == MissingPolicy::Refuse || count == std::ssize(rows))
            throw InputError("{}: {}. Replace or delete it.", dataset.source, fetched.problem);
        diagnostics.push_back(makeWarning(
            "unreadable-images",
            fmt::format("Left out {}; {}.", counted(count, "unreadable image", "unreadable images"), fetched.problem),
            {.rowCount = count}));
        return fetched.unreadable;
    }
    if (!dataset.deferred || fetched.features.bytes())
        return {};
    const MissingValues found =
        findMissingValues(fetched.features, firstIndices(std::ssize(rows)), firstIndices(fetched.features.width()));
    return resolveMissingValues(dataset, rows, found, space, diagnostics) ? found.rows : Indices();
}

} // namespace taskscape
