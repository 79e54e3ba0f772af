#include "core/explore/task_audit.h"

#include "core/analysis/choose_encoder.h"
#include "core/queries/all_rows.h"

#include <ranges>

namespace taskscape {
namespace {

std::vector<TableColumn> makeAuditColumns(const AuditResult& audit)
{
    const Index rowCount = std::ssize(audit.rows);
    std::vector<TableColumn> columns;
    const auto addNumbers = [&](const char* name, const auto& getValue) {
        const auto values =
            MatrixOf<float>::NullaryExpr(rowCount, 1, [&](Index row, Index) { return getValue(audit.rows[row]); });
        columns.push_back({name, ColumnType::Number, share({MatrixOf<float>(values)})});
    };
    const auto addRowNumbers = [&](const char* name, std::int32_t AuditedRow::* member) {
        addNumbers(name,
                   [&](const AuditedRow& row) { return row.*member == noRow ? NAN : static_cast<float>(row.*member); });
    };
    const auto addTexts = [&](const char* name, const std::vector<std::string>& texts, const auto& getCode) {
        Indices codes(rowCount);
        std::ranges::transform(audit.rows, codes.begin(), getCode);
        columns.push_back({name, ColumnType::Text, {}, {std::move(codes), texts}});
    };

    std::vector<std::string> issueTexts;
    issueTexts.reserve(1U << issueKinds.size());
    for (unsigned bits = 0; bits < 1U << issueKinds.size(); ++bits)
        issueTexts.push_back(bits == 0 ? "none" : formatIssueKinds(bits));
    addTexts("issue", issueTexts, [](const AuditedRow& row) {
        return row.isScored() ? static_cast<std::int32_t>(row.issues.to_ulong()) : noLabel;
    });
    if (!std::isnan(audit.noiseRate)) {
        addNumbers("label_score",
                   [](const AuditedRow& row) { return static_cast<float>(std::round(1e6 * row.labelScore) / 1e6); });
        addTexts("suggested_label", audit.classNames, &AuditedRow::suggestedLabel);
    }
    addNumbers("outlier_score", [](const AuditedRow& row) { return static_cast<float>(row.outlierScore); });
    addRowNumbers("duplicate_of", &AuditedRow::duplicateOf);
    if (audit.reference)
        addRowNumbers("leak_of", &AuditedRow::leakOf);
    return columns;
}

} // namespace

bool TaskAudit::appliesTo(const LoadedTask& task) const
{
    const LoadedTask& audited = tasks.front();
    return task.spec.name == audited.spec.name && task.dataset->features == audited.dataset->features &&
           task.dataset->schema.target.columns == audited.dataset->schema.target.columns;
}

TaskAuditPtr auditTask(std::vector<LoadedTask> tasks, const Options& options, const ExecutionContext& context)
{
    const std::vector<NamedDataset> datasets(std::from_range, tasks | std::views::transform(&LoadedTask::named));
    const AuditOptions auditOptions{datasets.front().name, datasets.size() > 1 ? datasets.back().name : ""};
    const double loadFraction = chooseEncoder(datasets, options).empty() ? 0.05 : 0.9;
    const ResultPtr rows = runAnalysis(datasets, requestAllRows({options}), context.part(loadFraction));
    TaskAudit audit{std::move(tasks), auditRows(*rows, auditOptions, context.part(1 - loadFraction))};
    audit.summary = summariseAudit(*rows, audit.result);
    audit.result.allRows = nullptr;
    audit.columns = makeAuditColumns(audit.result);
    return std::make_shared<const TaskAudit>(std::move(audit));
}

std::optional<std::string> findRowClass(const Dataset& dataset, Index fileRow)
{
    const auto kept = std::ranges::lower_bound(dataset.kept, fileRow);
    if (!dataset.kept.empty() && (kept == dataset.kept.end() || *kept != fileRow))
        return std::nullopt;
    const Index row = dataset.kept.empty() ? fileRow : kept - dataset.kept.begin();
    return dataset.isLabelled() ? dataset.labels.names[dataset.labels.codes[row]] : std::string();
}

} // namespace taskscape
