#include "core/queries/audit/audit.h"

#include "core/audit/label_scores.h"
#include "core/audit/near_duplicates.h"
#include "core/audit/outlier_scores.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/queries/all_rows.h"
#include "core/queries/distinct_rows.h"

namespace taskscape {
namespace {

/// The rows of the audited task and then of the reference, each in its file's order.
struct AuditPool {
    Index auditedCount = 0;
    Indices fileRows;
    /// Each row's point, which is its set of identical rows. Points are numbered by their first rows.
    Indices points;
    Index auditedPointCount = 0;
    /// For each point, its first row of the audited file and of the reference, or `noRow`.
    Indices firstAuditedRows;
    Indices firstReferenceRows;
    std::vector<bool> isDistinctive;
    RowGeometry geometry;
};

void selectAuditedTasks(const Result& result, const AuditOptions& options, AuditResult& audit)
{
    audit.reference = options.reference.empty() ? result.getTarget() : findTask(result, options.reference);
    Indices candidates = firstIndices(result.taskCount());
    std::erase(candidates, audit.reference.value_or(-1));
    if (options.task.empty() && candidates.size() > 1)
        throw InputError("An audit is of one task, and there are {}: {}. Name it with {}, and a test set with {}.",
                         candidates.size(), listed(pick(result.getTaskNames(), candidates)), citeOption("task"),
                         citeOption("reference"));
    audit.task = !options.task.empty() ? findTask(result, options.task) : candidates.empty() ? 0 : candidates.front();
    if (audit.reference == audit.task && options.reference.empty() && !options.task.empty())
        audit.reference.reset();
    if (audit.reference == audit.task)
        throw InputError("{} cannot be its own reference. Name another dataset, or none.",
                         result.tasks[audit.task].name);
}

/// The whole file, if the dataset lacks only the rows without a label, which are then scored too.
NamedDataset restoreUnlabelledRows(NamedDataset named)
{
    const Diagnostics& diagnostics = named.dataset->diagnostics;
    const auto dropped = std::ranges::find(diagnostics, "unlabelled-rows", &Diagnostic::code);
    if (dropped == diagnostics.end() ||
        dropped->values.rowCount != named.dataset->fileRowCount() - named.dataset->rows())
        return named;
    Dataset restored = *named.dataset;
    restored.kept.clear();
    restored.labels = {};
    restored.weights.clear();
    named.dataset = std::make_shared<const Dataset>(std::move(restored));
    return named;
}

AuditPool poolRows(const Tasks& tasks, const Progress& progress)
{
    AuditPool pool;
    pool.auditedCount = tasks.front()->rows();
    Indices featureRows;
    double bytes = 0;
    for (const TaskPtr& task : tasks) {
        const Indices& sourceRows = task->info().sourceRows;
        Indices order = firstIndices(task->rows());
        std::ranges::sort(order, {}, [&](auto row) { return sourceRows[row]; });
        const auto offset = static_cast<std::int32_t>(featureRows.size());
        for (const auto row : order) {
            featureRows.push_back(offset + row);
            pool.fileRows.push_back(sourceRows[row]);
        }
        // A copy of the row, its coordinates in three spaces, and its neighbours and scores.
        const Features& features = *task->features();
        bytes += static_cast<double>(task->rows()) *
                 (features.getRowBytes() + 12 * std::min<double>(features.width(), 256) + 1000);
    }
    requireMemory(bytes, "Auditing " + tasks.front()->info().name,
                  fmt::format("Audit a part of it at a time, with {}.", citeOption("where")));
    const FeaturesPtr features = tasks.size() == 1
                                     ? tasks.front()->features()
                                     : share(stackRows({*tasks.front()->features(), *tasks.back()->features()}));
    const DistinctRows distinct = findDistinctRows(*features);
    pool.points = numberedByFirstAppearance(pick(distinct.sets, featureRows));
    pool.firstAuditedRows.assign(distinct.getSetCount(), noRow);
    pool.firstReferenceRows = pool.firstAuditedRows;
    Indices representatives;
    for (Index row = 0; row < std::ssize(pool.points); ++row) {
        const auto point = pool.points[row];
        if (point == std::ssize(representatives)) {
            representatives.push_back(featureRows[row]);
            pool.isDistinctive.push_back(distinct.isDistinctive[distinct.sets[featureRows[row]]]);
            pool.auditedPointCount += row < pool.auditedCount ? 1 : 0;
        }
        if (auto& first = (row < pool.auditedCount ? pool.firstAuditedRows : pool.firstReferenceRows)[point];
            first == noRow)
            first = pool.fileRows[row];
    }
    pool.geometry = computeRowGeometry(features, std::move(representatives), progress);
    return pool;
}

void auditLabels(const AuditPool& pool, const Dataset& dataset, const Dataset* reference, AuditResult& audit,
                 const Progress& progress)
{
    const Indices auditedRows(pool.fileRows.begin(), pool.fileRows.begin() + pool.auditedCount);
    Labels labels = Labels::fromCodes(pick(getLabelsByFileRow(dataset), auditedRows), dataset.labels.names);
    audit.classNames = labels.names;
    for (Index index = 0; index < pool.auditedCount; ++index)
        audit.rows[auditedRows[index]].label = labels.codes[index];
    if (labels.names.size() < 2)
        return;
    if (reference) {
        const Indices classes = matchClassNames(reference->labels.names, labels.names);
        const Indices referenceLabels = getLabelsByFileRow(*reference);
        for (const auto row : std::span(pool.fileRows).subspan(pool.auditedCount)) {
            labels.codes.push_back(referenceLabels[row] == noLabel ? noLabel : classes[referenceLabels[row]]);
            audit.referenceLabelCount += labels.codes.back() == noLabel ? 0 : 1;
        }
    }
    const LabelScores scores =
        scoreLabels(pool.geometry, pool.points, labels.codes, pool.isDistinctive, pool.auditedCount, progress);
    audit.noiseRate = scores.noiseRate;
    audit.accuracy = scores.accuracy;
    audit.majorityAccuracy = scores.majorityAccuracy;
    for (Index index = 0; index < pool.auditedCount; ++index) {
        AuditedRow& row = audit.rows[auditedRows[index]];
        row.labelScore = scores.errorProbabilities[index];
        row.suggestedLabel = scores.predictions[index];
        row.issues[std::to_underlying(IssueKind::Label)] = row.labelScore > 0.5 && row.suggestedLabel != row.label;
    }
}

/// Whether each point has a missing value, by the features that mark those.
std::vector<bool> findIncompletePoints(const RowGeometry& geometry, const TableEncoding& encoding)
{
    using enum EncodedFeature::Kind;
    std::vector<bool> isIncomplete(geometry.pointCount());
    for (Index index = 0; index < std::ssize(encoding.features); ++index) {
        const EncodedFeature& feature = encoding.features[index];
        if (feature.kind == Value || (feature.kind == Category && feature.parameter != 0))
            continue;
        const Vector marks = geometry.features->column(index)(geometry.rows);
        const double absentValue = marks.minCoeff();
        for (Index point = 0; point < marks.size(); ++point)
            isIncomplete[point] = isIncomplete[point] || marks[point] > absentValue;
    }
    return isIncomplete;
}

void auditOutliers(const AuditPool& pool, const FeatureSpace& space, AuditResult& audit, const Progress& progress)
{
    constexpr double maxExcusedRadius = 3;
    Indices referencePoints = firstIndices(pool.geometry.pointCount());
    std::erase_if(referencePoints, [&](auto point) { return pool.firstReferenceRows[point] == noRow; });
    audit.outlierThreshold = getOutlierThreshold(pool.geometry);
    const Vector scores =
        scoreOutliers(pool.geometry, pool.auditedPointCount, referencePoints, space.finalImage(), progress);
    const std::vector<bool> isIncomplete = findIncompletePoints(
        pool.geometry, space.encoding && !space.encodesText() ? TableEncoding() : space.tableEncoding);
    for (Index index = 0; index < pool.auditedCount; ++index) {
        AuditedRow& row = audit.rows[pool.fileRows[index]];
        const auto point = pool.points[index];
        // A missing value alone sets a row apart from the complete ones, and is no reason to remove it.
        const bool isExcused = isIncomplete[point] && pool.geometry.radii[point] < maxExcusedRadius;
        row.outlierScore = isExcused ? std::min(scores[point], audit.outlierThreshold) : scores[point];
        row.issues[std::to_underlying(IssueKind::Outlier)] = row.outlierScore > audit.outlierThreshold;
    }
}

void auditCopies(const AuditPool& pool, bool isTable, AuditResult& audit)
{
    const NearDuplicateTest test(pool.geometry, isTable);
    std::vector<Indices> copies(pool.auditedPointCount);
    parallelChunks(pool.auditedPointCount, 1024, [&](Index first, Index count) {
        for (Index point = first; point < first + count; ++point)
            copies[point] = test.findCopies(point);
    });
    // A group is the copies of its first point, so that a slowly changing sequence does not become one group.
    Indices originals = firstIndices(pool.auditedPointCount);
    Indices leaks(pool.auditedPointCount, noRow);
    for (std::int32_t point = 0; point < pool.auditedPointCount; ++point) {
        leaks[point] = pool.isDistinctive[point] ? pool.firstReferenceRows[point] : noRow;
        for (const auto other : copies[point]) {
            if (leaks[point] == noRow)
                leaks[point] = pool.firstReferenceRows[other];
            if (other < point && originals[other] < originals[point] && test.areWithinOneGroup(point, originals[other]))
                originals[point] = originals[other];
        }
    }
    for (Index index = 0; index < pool.auditedCount; ++index) {
        const auto fileRow = pool.fileRows[index];
        const auto point = pool.points[index];
        AuditedRow& row = audit.rows[fileRow];
        if (const auto original = pool.firstAuditedRows[originals[point]]; original != fileRow) {
            if (pool.isDistinctive[point] || originals[point] != point)
                row.duplicateOf = original;
            else
                ++audit.coincidenceCount;
        }
        row.leakOf = leaks[point];
        row.isExactDuplicate = row.duplicateOf != noRow && originals[point] == point;
        row.isExactLeak = row.leakOf != noRow && row.leakOf == pool.firstReferenceRows[point];
        row.issues[std::to_underlying(IssueKind::Duplicate)] = row.duplicateOf != noRow;
        row.issues[std::to_underlying(IssueKind::Leak)] = row.leakOf != noRow;
    }
}

void listAuditedNeighbours(const AuditPool& pool, AuditResult& audit)
{
    constexpr Index maxNeighbourCount = 6;
    const MatrixOf<std::int32_t>& neighbours = pool.geometry.euclidean.neighbours.indices;
    audit.neighbours.setConstant(std::ssize(audit.rows), maxNeighbourCount, noRow);
    for (Index index = 0; index < pool.auditedCount; ++index) {
        for (Index rank = 0, count = 0; rank < neighbours.cols() && count < maxNeighbourCount; ++rank) {
            if (const auto row = pool.firstAuditedRows[neighbours(pool.points[index], rank)]; row != noRow)
                audit.neighbours(pool.fileRows[index], count++) = row;
        }
    }
}

void markKeptRows(const Dataset& dataset, IssueSet removed, AuditResult& audit)
{
    const bool removesDuplicates = removed[std::to_underlying(IssueKind::Duplicate)];
    removed.reset(std::to_underlying(IssueKind::Duplicate));
    std::vector<bool> isGroupKept(audit.rows.size());
    for (Index index = 0; index < dataset.rows(); ++index) {
        const auto fileRow = dataset.kept.empty() ? index : dataset.kept[index];
        AuditedRow& row = audit.rows[fileRow];
        // Besides a weight of 0, only values that cannot be used keep a row from being scored.
        if (!row.isScored() && (dataset.weights.empty() || dataset.weights[index] != 0))
            continue;
        const Index group = row.duplicateOf == noRow ? fileRow : row.duplicateOf;
        row.isKept = (row.issues & removed).none() && !(removesDuplicates && isGroupKept[group]);
        isGroupKept[group] = isGroupKept[group] || row.isKept;
    }
}

} // namespace

Indices AuditResult::listFlaggedRows(IssueKind kind) const
{
    Indices flagged = firstIndices(std::ssize(rows));
    std::erase_if(flagged, [&](auto row) { return !rows[row].hasIssue(kind); });
    if (kind == IssueKind::Label || kind == IssueKind::Outlier)
        std::ranges::stable_sort(flagged, std::greater(), [&](auto row) {
            return kind == IssueKind::Label ? rows[row].labelScore : rows[row].outlierScore;
        });
    return flagged;
}

Indices AuditResult::listKeptRows() const
{
    Indices kept = firstIndices(std::ssize(rows));
    std::erase_if(kept, [&](auto row) { return !rows[row].isKept; });
    return kept;
}

AuditResult auditRows(const Result& result, const AuditOptions& options, const ExecutionContext& context)
{
    requireRows(result);
    AuditResult audit;
    selectAuditedTasks(result, options, audit);
    const Dataset& dataset = *result.inputs.datasets[audit.task].dataset;
    std::vector datasets{restoreUnlabelledRows(result.inputs.datasets[audit.task])};
    if (audit.reference)
        datasets.push_back(result.inputs.datasets[*audit.reference]);
    const double loadFraction = getLoadFraction(result, datasets);
    audit.allRows = loadAllRows(result, datasets, context.part(loadFraction));
    const FeatureSpace& space = audit.allRows->inputs.space.value();
    const Progress progress = context.progress.part(1 - loadFraction);

    progress.setStage("Finding neighbours");
    const AuditPool pool = poolRows(audit.allRows->inputs.tasks, progress.part(0.3));
    audit.rows.resize(dataset.fileRowCount());
    progress.setStage("Scoring labels");
    auditLabels(pool, dataset, audit.reference ? datasets.back().dataset.get() : nullptr, audit, progress.part(0.5));
    progress.setStage("Scoring outliers");
    auditOutliers(pool, space, audit, progress.part(0.2));
    auditCopies(pool, !space.image && !space.encoding, audit);
    listAuditedNeighbours(pool, audit);
    markKeptRows(dataset, options.removed, audit);
    progress.finish();
    return audit;
}

} // namespace taskscape
