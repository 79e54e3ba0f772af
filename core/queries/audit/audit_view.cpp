#include "core/figure/excerpt.h"
#include "core/figure/original_samples.h"
#include "core/figure/views.h"
#include "core/queries/audit/audit.h"

#include <ranges>

namespace taskscape {
namespace {

constexpr double auditPanelAspect = 1.4;

Datum toRowDatum(std::int32_t row)
{
    return row == noRow ? Datum(missing) : Datum(Index{row});
}

Datum toClassDatum(const AuditResult& audit, std::int32_t label)
{
    return label == noLabel ? Datum(missing) : Datum(audit.classNames[label]);
}

Index countFlagged(const AuditResult& audit, IssueKind kind)
{
    return std::ranges::count_if(audit.rows, [&](const AuditedRow& row) { return row.hasIssue(kind); });
}

bool isNearCopy(const AuditedRow& row)
{
    return (row.duplicateOf != noRow && !row.isExactDuplicate) || (row.leakOf != noRow && !row.isExactLeak);
}

std::string describeLabelModel(const AuditResult& audit)
{
    if (std::isnan(audit.noiseRate))
        return audit.classNames.empty() ? "It has no labels to check." : "It has one class, so no label is checked.";
    // Below this gain over the majority class, noise and overlap of the classes look alike.
    constexpr double minAccuracyGain = 0.25;
    const std::string text = fmt::format("The features predict {:.1f}% of the labels", 100 * audit.accuracy);
    if (audit.accuracy - audit.majorityAccuracy < minAccuracyGain * (1 - audit.majorityAccuracy) &&
        audit.majorityAccuracy < 0.9)
        return fmt::format("{}, against {:.1f}% for always guessing the largest class, so most wrong labels cannot be "
                           "found.",
                           text, 100 * audit.majorityAccuracy);
    return text + (audit.referenceLabelCount > 0 ? ", after learning from the reference's labels too." : ".");
}

ResultTable makeRowTable(const AuditResult& audit)
{
    ResultTable table{.key = "rows", .headings = {}, .isLong = true, .isColumnar = true};
    for (const char* key : {"row", "label", "label_score", "suggested_label", "label_flag", "outlier_score",
                            "outlier_flag", "duplicate_of", "leak_of", "near_copy", "keep"})
        table.headings.push_back({key, {}});
    table.rows.reserve(audit.rows.size());
    for (const AuditedRow& row : audit.rows)
        table.rows.push_back({std::ssize(table.rows), toClassDatum(audit, row.label), row.labelScore,
                              toClassDatum(audit, row.suggestedLabel), row.hasIssue(IssueKind::Label), row.outlierScore,
                              row.hasIssue(IssueKind::Outlier), toRowDatum(row.duplicateOf), toRowDatum(row.leakOf),
                              isNearCopy(row), row.isKept});
    return table;
}

ResultTable makeWorstTable(const AuditResult& audit)
{
    constexpr Index rowsPerKind = 5;
    constexpr Index printedTextWidth = 60;
    const auto& texts = audit.allRows->inputs.datasets.front().dataset->texts;
    ResultTable table{"worst",
                      {{"kind", "Issue"},
                       {"row", "Row"},
                       {"label", audit.classNames.empty() ? "" : "Label"},
                       {"score", "Score"},
                       {"finding", "Finding"},
                       {"excerpt", texts ? "Text" : ""}}};
    for (const IssueKind kind : issueKinds) {
        for (const auto index : audit.listFlaggedRows(kind) | std::views::take(rowsPerKind)) {
            const AuditedRow& row = audit.rows[index];
            table.rows.push_back({std::string(issueKindNames.at(std::to_underlying(kind))), Index{index},
                                  toClassDatum(audit, row.label),
                                  kind == IssueKind::Label     ? row.labelScore
                                  : kind == IssueKind::Outlier ? row.outlierScore
                                                               : missing,
                                  describeIssue(audit, row, kind),
                                  texts ? Datum(makeExcerpt((*texts)[index], printedTextWidth)) : Datum(missing)});
        }
    }
    return table;
}

/// The first flagged rows of this kind, of which there is at least one.
Panel makeFlaggedPanel(const AuditResult& audit, IssueKind kind, const Pictures& pictures)
{
    const Index tileCount = pictures.areTexts() ? 3 : 8;
    const Indices& sourceRows = audit.allRows->tasks.front().sourceRows;
    Indices flagged = audit.listFlaggedRows(kind);
    flagged.resize(std::min(std::ssize(flagged), tileCount));
    Selection samples;
    for (const auto row : flagged)
        samples.push_back(sampleItem(*audit.allRows, 0, std::ranges::find(sourceRows, row) - sourceRows.begin()));
    std::vector<Gallery::Tile> tiles = pictures.makeTiles(samples);
    const char* separator = pictures.areTexts() ? ", " : "\n";
    for (auto&& [tile, index] : std::views::zip(tiles, flagged)) {
        const AuditedRow& row = audit.rows[index];
        tile.caption = fmt::format("{}{}", pictures.areTexts() ? "row " : "", index);
        if (kind == IssueKind::Label)
            tile.caption +=
                fmt::format("{}{} → {}", separator, audit.classNames[row.label], audit.classNames[row.suggestedLabel]);
        else if (kind != IssueKind::Outlier)
            tile.caption += fmt::format("{}≈ {}", separator, kind == IssueKind::Leak ? row.leakOf : row.duplicateOf);
        tile.description += '\n' + describeIssue(audit, row, kind);
        // A selection indexes the queried result, whose sample may lack the row.
        tile.items = {{audit.task}};
    }
    return {std::string(issueTitles.at(std::to_underlying(kind))),
            kind == IssueKind::Label || kind == IssueKind::Outlier ? "the highest scores" : "the first rows",
            Gallery{{{{}, std::move(tiles)}}, true}, auditPanelAspect};
}

Panel makeClassPanel(const AuditResult& audit)
{
    constexpr std::size_t maxBarCount = 10;
    std::vector<Index> flaggedCounts(audit.classNames.size());
    std::vector<Index> rowCounts(audit.classNames.size());
    for (const AuditedRow& row : audit.rows) {
        if (row.label != noLabel) {
            flaggedCounts[row.label] += row.issues.any() ? 1 : 0;
            ++rowCounts[row.label];
        }
    }
    Bars classes{"Flagged rows (%)"};
    for (const auto& [name, flaggedCount, rowCount] : std::views::zip(audit.classNames, flaggedCounts, rowCounts))
        classes.bars.push_back({name, 100 * static_cast<double>(flaggedCount) / static_cast<double>(rowCount),
                                fmt::format("{} of {}", withCommas(flaggedCount), withCommas(rowCount))});
    std::ranges::stable_sort(classes.bars, std::greater(), &Bars::Bar::value);
    const bool isTruncated = classes.bars.size() > maxBarCount;
    classes.bars.resize(std::min(classes.bars.size(), maxBarCount));
    return {"By class", isTruncated ? fmt::format("the {} highest", maxBarCount) : "", std::move(classes),
            auditPanelAspect};
}

IssueSet parseIssueKinds(std::string_view text)
{
    const OptionInfo kinds{
        .name = "remove", .title = {}, .help = {}, .choices = {issueKindNames.begin(), issueKindNames.end()}};
    IssueSet set;
    for (const std::string& name : splitText(text, ","))
        set.set(kinds.parseChoice(trimmed(name)));
    return set;
}

} // namespace

std::string formatIssueKinds(IssueSet set)
{
    std::vector<std::string_view> names;
    for (const IssueKind kind : issueKinds) {
        if (set[std::to_underlying(kind)])
            names.push_back(issueKindNames.at(std::to_underlying(kind)));
    }
    return fmt::format("{}", fmt::join(names, ","));
}

std::string summariseAudit(const Result& result, const AuditResult& audit)
{
    const Index scoredCount = std::ranges::count_if(audit.rows, &AuditedRow::isScored);
    const Index flaggedCount = std::ranges::count_if(audit.rows, [](const auto& row) { return row.issues.any(); });
    std::vector parts{counted(countFlagged(audit, IssueKind::Label), "likely label error", "likely label errors"),
                      counted(countFlagged(audit, IssueKind::Outlier), "outlier", "outliers"),
                      counted(countFlagged(audit, IssueKind::Duplicate), "duplicate", "duplicates")};
    if (std::isnan(audit.noiseRate))
        parts.erase(parts.begin());
    if (audit.reference)
        parts.push_back(fmt::format("{} leaked from {}", counted(countFlagged(audit, IssueKind::Leak), "row", "rows"),
                                    result.tasks[*audit.reference].name));
    std::string text = fmt::format("{} of {} of {} {} flagged: {}. {}", withCommas(flaggedCount),
                                   counted(scoredCount, "row", "rows"), result.tasks[audit.task].name,
                                   flaggedCount == 1 ? "is" : "are", listed(parts), describeLabelModel(audit));
    if (const Index count = std::ranges::count_if(audit.rows, isNearCopy); count > 0)
        text += fmt::format(" {} not exact.", counted(count, "of the copies is", "of the copies are"));
    if (audit.coincidenceCount > 0)
        text += fmt::format(" Not flagged: {} an earlier row, in values so common that this is expected by chance.",
                            counted(audit.coincidenceCount, "row that equals", "rows that equal"));
    return text;
}

std::string describeIssue(const AuditResult& audit, const AuditedRow& row, IssueKind kind)
{
    if (kind == IssueKind::Label)
        return fmt::format("probably {}", audit.classNames[row.suggestedLabel]);
    if (kind == IssueKind::Leak)
        return fmt::format("{} of reference row {}", row.isExactLeak ? "copy" : "near-copy", row.leakOf);
    if (kind == IssueKind::Outlier)
        return "outlier";
    const auto originalLabel = audit.rows[row.duplicateOf].label;
    return fmt::format(
        "{} of row {}{}", row.isExactDuplicate ? "copy" : "near-copy", row.duplicateOf,
        originalLabel == row.label || originalLabel == noLabel ? "" : ", labelled " + audit.classNames[originalLabel]);
}

Report makeReport(const Result& result, const AuditResult& audit)
{
    Report report{summariseAudit(result, audit),
                  {{"task", result.tasks[audit.task].name},
                   {"reference", audit.reference ? Datum(result.tasks[*audit.reference].name) : Datum(missing)},
                   {"row_count", std::ssize(audit.rows)},
                   {"kept_count", Index{std::ranges::count_if(audit.rows, &AuditedRow::isKept)}},
                   {"noise_rate", audit.noiseRate},
                   {"accuracy", audit.accuracy},
                   {"outlier_threshold", audit.outlierThreshold}}};
    for (const IssueKind kind : issueKinds)
        report.facts.emplace_back(fmt::format("counts.{}", issueKindNames.at(std::to_underlying(kind))),
                                  countFlagged(audit, kind));
    report.tables.push_back(makeWorstTable(audit));
    report.tables.push_back(makeRowTable(audit));
    report.chosenRows = {{audit.task, audit.listKeptRows()}};
    return report;
}

Figure makeFigure(const Result& result, const AuditResult& audit)
{
    Bars counts{"Rows"};
    for (const IssueKind kind : issueKinds) {
        const Index count = countFlagged(audit, kind);
        if (kind == IssueKind::Leak ? audit.reference.has_value() : kind != IssueKind::Label || audit.noiseRate >= 0)
            counts.bars.push_back(
                {std::string(issueTitles.at(std::to_underlying(kind))), static_cast<double>(count), withCommas(count)});
    }
    Figure figure{"audit",
                  {{"Issues in " + result.tasks[audit.task].name,
                    "among " + counted(std::ranges::count_if(audit.rows, &AuditedRow::isScored), "row", "rows"),
                    std::move(counts), auditPanelAspect}},
                  2};
    if (!audit.classNames.empty())
        figure.panels.push_back(makeClassPanel(audit));
    const Pictures pictures(*audit.allRows);
    for (const IssueKind kind : issueKinds) {
        if ((pictures.areImages() || pictures.areTexts()) && countFlagged(audit, kind) > 0)
            figure.panels.push_back(makeFlaggedPanel(audit, kind, pictures));
    }
    return figure;
}

QueryInfo defineAuditQuery()
{
    using Binder = OptionBinder<AuditOptions>;
    QueryInfo info{{"audit", "Which Rows Are at Fault?",
                    "Scores every row of a dataset for a wrong label, as an outlier, as a duplicate and as a leak from "
                    "a reference."}};
    info.isSlow = info.usesCache = info.usesAllRows = true;
    const OptionTable<AuditOptions> table{
        Binder::bindText({"task", "Task", "The task to audit, if there are several.", OptionType::Task},
                         &AuditOptions::task),
        Binder::bindText({"reference", "Reference",
                          "Trusted rows, such as a test set. Copies of them are leaks, and their labels are learned "
                          "from.",
                          OptionType::Task},
                         &AuditOptions::reference),
        Binder::bind(
            {"remove", "Remove", "The kinds of flagged rows to remove, as a comma-separated list.", OptionType::List},
            &AuditOptions::removed, formatIssueKinds, parseIssueKinds),
    };
    return defineQuery(info, table, auditRows);
}

} // namespace taskscape
