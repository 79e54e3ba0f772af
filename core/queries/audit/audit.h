#pragma once

#include "core/queries/query.h"

#include <bitset>

namespace taskscape {

enum class IssueKind { Label, Outlier, Duplicate, Leak };
inline constexpr std::array<std::string_view, 4> issueKindNames{"label", "outlier", "duplicate", "leak"};
inline constexpr std::array<std::string_view, 4> issueTitles{"Label errors", "Outliers", "Duplicates", "Leaks"};
inline constexpr std::array issueKinds{IssueKind::Label, IssueKind::Outlier, IssueKind::Duplicate, IssueKind::Leak};
/// Indexed by `IssueKind`.
using IssueSet = std::bitset<issueKindNames.size()>;

struct AuditOptions {
    /// Names. The task may be omitted if there is only one besides the reference, which is by default the result's
    /// target, if it has one.
    std::string task = {};
    std::string reference = {};
    /// The kinds whose rows are not kept.
    IssueSet removed = IssueSet().set();
};

inline constexpr std::int32_t noRow = -1;

/// The findings for one row of a file. A row that the task lacks, or that cannot be read, has the defaults.
struct AuditedRow {
    /// Indices into `AuditResult::classNames`, or `noLabel`.
    std::int32_t label = noLabel;
    std::int32_t suggestedLabel = noLabel;
    /// The probability that `label` is wrong.
    double labelScore = missing;
    /// A robust z-score.
    double outlierScore = missing;
    /// The earlier row of the file, and the row of the reference's file, of which it is a copy or a near-copy.
    std::int32_t duplicateOf = noRow;
    std::int32_t leakOf = noRow;
    bool isExactDuplicate = false;
    bool isExactLeak = false;
    IssueSet issues = {};
    /// Whether the clean dataset has it. Of a group of duplicates, that has the first row without another issue.
    bool isKept = false;

    [[nodiscard]] bool isScored() const { return !std::isnan(outlierScore); }
    [[nodiscard]] bool hasIssue(IssueKind kind) const { return issues[std::to_underlying(kind)]; }
};

struct AuditResult {
    /// Indices into the queried result's tasks.
    Index task = 0;
    std::optional<Index> reference = {};
    /// Every row of the task, and then of the reference. It may refer to the queried result.
    ResultPtr allRows = {};
    std::vector<std::string> classNames = {};
    /// By the file's rows.
    std::vector<AuditedRow> rows = {};
    /// By the file's rows: the nearest rows of the file with other values, from the nearest, padded with `noRow`.
    MatrixOf<std::int32_t> neighbours = {};
    /// As in `LabelScores`; `missing` with fewer than two classes.
    double noiseRate = missing;
    double accuracy = missing;
    double majorityAccuracy = missing;
    double outlierThreshold = missing;
    /// The reference's rows whose labels were learned from.
    Index referenceLabelCount = 0;
    /// Rows that equal an earlier row, but whose values are so common that they are not flagged.
    Index coincidenceCount = 0;

    /// The flagged rows of the file: from the highest score, or for copies in the file's order.
    [[nodiscard]] Indices listFlaggedRows(IssueKind kind) const;
    [[nodiscard]] Indices listKeptRows() const;
};

/// Scores every row of a task, whatever sample the result holds. Throws InputError or Cancelled.
[[nodiscard]] AuditResult auditRows(const Result& result, const AuditOptions& options,
                                    const ExecutionContext& context = {});

/// "label,leak"
[[nodiscard]] std::string formatIssueKinds(IssueSet set);
/// The counts of flagged rows, in sentences.
[[nodiscard]] std::string summariseAudit(const Result& result, const AuditResult& audit);
/// "probably cat", "copy of row 12". The row has an issue of this kind.
[[nodiscard]] std::string describeIssue(const AuditResult& audit, const AuditedRow& row, IssueKind kind);

[[nodiscard]] Report makeReport(const Result& result, const AuditResult& audit);
[[nodiscard]] Figure makeFigure(const Result& result, const AuditResult& audit);
[[nodiscard]] QueryInfo defineAuditQuery();

} // namespace taskscape
