#include "core/persistence/save_parts.h"

#include "core/data/columns.h"

namespace taskscape {
namespace {

/// Whether a step after the last LabelBy changes labels. `wasEdited` applies if there is no LabelBy.
bool hasLabelEdits(const std::vector<TaskStep>& steps, bool wasEdited)
{
    for (const TaskStep& step : steps) {
        wasEdited = step.kind == TaskStep::Kind::Rename || step.kind == TaskStep::Kind::Relabel ||
                    (wasEdited && step.kind != TaskStep::Kind::LabelBy);
    }
    return wasEdited;
}

/// Gives a part's columns the roles that the steps of its merge imply.
void applyMergeRoles(Schema& schema, const std::vector<TaskStep>& steps)
{
    for (const TaskStep& step : steps) {
        const bool isLabelBy = step.kind == TaskStep::Kind::LabelBy;
        if (!isLabelBy && step.kind != TaskStep::Kind::Where)
            continue;
        for (ColumnSchema& column : schema.columns) {
            if (looseName(column.name) == looseName(step.attribute))
                column.role = isLabelBy ? ColumnRole::Label : ColumnRole::Ignored;
            else if (isLabelBy && column.role == ColumnRole::Label)
                column.role = ColumnRole::Ignored;
        }
        if (isLabelBy)
            schema.target = {LabelKind::Classes, {step.attribute}};
    }
}

SavePart makeSourcePart(const LoadedTask& task)
{
    Dataset dataset = *task.dataset;
    dataset.isStoredTransposed = false;
    return {{task.spec.name, std::make_shared<const Dataset>(std::move(dataset)), task.named().getOrientation()},
            task.spec.source.input,
            hasLabelEdits(task.spec.steps, false)};
}

std::vector<SavePart> splitMerge(const LoadedTask& task)
{
    const Dataset& whole = *task.dataset;
    const Indices mergedRows = whole.fileRows(firstIndices(whole.rows()));
    std::vector<SavePart> parts;
    std::int32_t offset = 0;
    for (SavePart& part : getSaveParts(task.parts)) {
        const auto firstRow = std::exchange(offset, offset + static_cast<std::int32_t>(part.task.dataset->rows()));
        const auto first = std::ranges::lower_bound(mergedRows, firstRow);
        Indices rows(first, std::ranges::lower_bound(mergedRows, offset));
        if (rows.empty())
            continue;
        for (auto& row : rows)
            row -= firstRow;
        Dataset dataset = withRows(*part.task.dataset, rows);
        if (whole.isLabelled())
            dataset.labels = whole.labels.ofRows(indicesFrom(first - mergedRows.begin(), std::ssize(rows)));
        applyMergeRoles(dataset.schema, task.spec.steps);
        part.task.dataset = std::make_shared<const Dataset>(std::move(dataset));
        // A merge that is stored transposed has not yet applied the transpose of its parts.
        const Orientation inner = whole.isStoredTransposed ? Orientation() : part.task.orientation;
        part.task.orientation = inner.then(task.named().getOrientation());
        part.hasEditedLabels = hasLabelEdits(task.spec.steps, part.hasEditedLabels || task.spec.keepsClassesApart);
        parts.push_back(std::move(part));
    }
    return parts;
}

} // namespace

std::vector<SavePart> getSaveParts(const std::vector<LoadedTask>& tasks)
{
    std::vector<SavePart> parts;
    for (const LoadedTask& task : tasks)
        parts.append_range(task.parts.empty() ? std::vector{makeSourcePart(task)} : splitMerge(task));
    return parts;
}

} // namespace taskscape
