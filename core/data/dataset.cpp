#include "core/data/dataset.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/kernels/rows.h"

#include <cmath>

namespace taskscape {
namespace {

struct ChunkSummary {
    double minimum = HUGE_VAL;
    double maximum = -HUGE_VAL;
    Hash hash;
};

/// Returns whether there is a gap.
template <typename T>
bool summarise(const T* values, Index size, ChunkSummary& summary)
{
    summary.hash = hashBytes(values, sizeof(T) * size);
    const ValueRange range = getRange(values, size);
    if (!range.hasNan && range.least >= -largestValue && range.most <= largestValue) {
        summary = {range.least, range.most, summary.hash};
        return false;
    }
    for (const double value : std::span(values, size)) {
        if (std::abs(value) <= largestValue)
            summary = {std::min(summary.minimum, value), std::max(summary.maximum, value), summary.hash};
    }
    return true;
}

bool summariseSparse(const Features& rows, ChunkSummary& summary)
{
    std::vector<double> values = std::get<SparseMatrix>(rows.stored).values;
    if (std::ssize(values) < rows.rows() * rows.width())
        values.push_back(0);
    const bool hasMissing = summarise(values.data(), std::ssize(values), summary);
    summary.hash = rows.hash();
    return hasMissing;
}

void countMissingValues(Dataset& dataset)
{
    std::vector<Index> counts(dataset.columns.size());
    visitDense(
        [&](const auto& matrix) {
            for (Index row = 0; row < matrix.rows(); ++row) {
                for (Index column = 0; column < std::ssize(counts); ++column)
                    counts[column] += isMissingValue(matrix(row, column)) ? 1 : 0;
            }
        },
        dataset.features->stored);
    for (std::size_t column = 0; column < counts.size(); ++column) {
        if (!dataset.columns[column].isCategorical)
            dataset.columns[column].missingCount = counts[column];
    }
}

Dataset withoutUnlabelledRows(Dataset dataset)
{
    Indices rows = firstIndices(dataset.rows());
    const auto dropped = std::erase_if(rows, [&](auto row) { return dataset.labels.codes[row] == noLabel; });
    if (rows.empty()) {
        dataset.labels = {};
        dataset.schema.target.kind = LabelKind::None;
        dataset.diagnostics.push_back(
            makeWarning("empty-labels", "Every row's label is empty, as in a held-out test split."));
        return dataset;
    }
    const auto count = static_cast<Index>(dropped);
    dataset.diagnostics.push_back(makeWarning("unlabelled-rows",
                                              fmt::format("Left out {} with no label.", counted(count, "row", "rows")),
                                              {.rowCount = count}));
    return withRows(std::move(dataset), rows);
}

} // namespace

FetchedRows Dataset::fetch(const Indices& rows, const Progress& progress) const
{
    return deferred ? deferred->fetch(fileRows(rows), {}, progress) : FetchedRows{features->selectRows(fileRows(rows))};
}

std::string Dataset::shapeText() const
{
    if (texts)
        return width() == 1 ? "text" : "text and " + counted(width() - 1, "feature", "features");
    return image ? image->text() : counted(width(), "feature", "features");
}

std::string describeLabels(const Dataset& dataset)
{
    const Index classCount = std::ssize(dataset.labels.names);
    if (dataset.schema.target.kind == LabelKind::Regression)
        return "regression, " + counted(classCount, "bin", "bins");
    if (dataset.schema.target.kind == LabelKind::MultiLabel)
        return "multi-label, " +
               counted(std::ranges::count_if(dataset.attributes, &Attribute::isTarget), "tag", "tags");
    return dataset.isLabelled() ? counted(classCount, "class", "classes") : "no labels";
}

DatasetPtr finishDataset(Dataset dataset)
{
    const Features& features = *dataset.features;
    if (features.rows() == 0 || features.width() == 0)
        throw InputError("{} holds no samples: its features are {} × {}. Save at least one row with one feature.",
                         dataset.source, features.rows(), features.width());
    if (dataset.isLabelled() && std::ssize(dataset.labels.codes) != dataset.rows())
        throw InputError("{} has {} but {}. Save one label for each row.", dataset.source,
                         counted(dataset.rows(), "row", "rows"),
                         counted(std::ssize(dataset.labels.codes), "label", "labels"));

    // Sparse rows have the hash of their dense form, as released files record it, while that is affordable.
    const bool isHashedSparse = isTooLargeToDensify(features);
    const Index chunkRows = isHashedSparse ? 1024 : divideUp(256 << 10, features.width());
    std::vector<ChunkSummary> summaries(divideUp(features.rows(), chunkRows));
    std::atomic<bool> hasGaps = false;
    parallelChunks(features.rows(), chunkRows, [&](Index first, Index count) {
        const Features sparseChunk = features.sparse() ? features.selectRows(indicesFrom(first, count)) : Features();
        ChunkSummary& summary = summaries[first / chunkRows];
        const auto summariseChunk = [&](const auto& matrix) {
            return summarise(&matrix(features.sparse() ? 0 : first, 0), count * matrix.cols(), summary);
        };
        if (isHashedSparse ? summariseSparse(sparseChunk, summary)
                           : visitDense(summariseChunk, (features.sparse() ? sparseChunk : features).stored))
            hasGaps = true;
    });
    dataset.hasGaps = hasGaps;
    if (hasGaps && dataset.schema.isTable)
        countMissingValues(dataset);
    dataset.minimum = std::ranges::min(summaries, {}, &ChunkSummary::minimum).minimum;
    dataset.maximum = std::ranges::max(summaries, {}, &ChunkSummary::maximum).maximum;
    // Released files store digests of these bytes.
    static_assert(sizeof(ChunkSummary) == 2 * sizeof(double) + sizeof(Hash), "Padding would be hashed.");
    const auto summaryBytes = std::as_bytes(std::span(summaries));
    dataset.featureHash = computeHash(summaryBytes, features.width(), features.scale, dataset.fileRowCount(),
                                      dataset.deferred ? dataset.deferred->fingerprint : Hash());
    dataset.hash =
        computeHash(summaryBytes, features.width(), getDenseTypeIndex(features), features.scale, dataset.labels.codes,
                    fmt::format("{}", fmt::join(dataset.labels.names, "\n")), dataset.weights);
    if (dataset.deferred)
        dataset.hash = computeHash(dataset.hash, dataset.deferred->count, dataset.deferred->fingerprint);
    for (const Column& column : dataset.columns) {
        dataset.hash = computeHash(dataset.hash, column.name);
        if (column.isCategorical)
            dataset.hash = computeHash(dataset.hash, fmt::format("{}", fmt::join(column.categories, "\n")));
    }
    if (std::ranges::contains(dataset.labels.codes, noLabel))
        dataset = withoutUnlabelledRows(std::move(dataset));
    return std::make_shared<const Dataset>(std::move(dataset));
}

Dataset withRows(Dataset dataset, const Indices& rows)
{
    dataset.kept = dataset.fileRows(rows);
    if (dataset.isLabelled())
        dataset.labels = dataset.labels.ofRows(rows);
    if (!dataset.weights.empty())
        dataset.weights = pick(dataset.weights, rows);
    dataset.hash = computeHash(dataset.hash, rows);
    return dataset;
}

} // namespace taskscape
