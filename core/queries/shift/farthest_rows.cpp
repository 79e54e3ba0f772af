#include "core/queries/shift/farthest_rows.h"

#include "core/base/parallel.h"
#include "core/numerics/quantile.h"

#include <ranges>

namespace taskscape {
namespace {

constexpr Index referenceBlockSize = 512;

std::vector<NearestRow> makeQueries(std::span<const std::int32_t> rows)
{
    return rows | std::views::transform([](std::int32_t row) { return NearestRow{row}; }) |
           std::ranges::to<std::vector>();
}

/// Lowers each query's distance to that of the nearest other row in `reference`.
void updateNearest(std::span<NearestRow> queries, const RowScores& scores, std::span<const std::int32_t> reference,
                   const Progress& progress)
{
    parallelChunks(std::ssize(queries), 128, [&](Index first, Index count) {
        const std::span batch = queries.subspan(first, count);
        const auto rows = batch | std::views::transform(&NearestRow::row) | std::ranges::to<Indices>();
        for (const auto block : reference | std::views::chunk(referenceBlockSize)) {
            progress.throwIfCancelled();
            const Matrix distances = scores.computeDistances(rows, std::ranges::to<Indices>(block));
            for (const auto [index, query] : std::views::enumerate(batch)) {
                for (const auto [column, row] : std::views::enumerate(block)) {
                    if (distances(index, column) < query.distance && row != query.row)
                        query = {query.row, row, distances(index, column)};
                }
            }
        }
    });
}

} // namespace

std::vector<NearestRow> findFarthestRows(const RowScores& scores, const Indices& rows, const Indices& reference,
                                         Index count, const Progress& progress)
{
    std::vector<NearestRow> candidates = makeQueries(rows);
    count = std::min(count, std::ssize(candidates));
    // A prefix of `reference` bounds each distance from above, and the leaders' exact distances exclude most rows.
    for (std::span remaining = reference; !remaining.empty() && count > 0;) {
        const Index size = std::min(std::max(std::ssize(reference) - std::ssize(remaining), referenceBlockSize),
                                    std::ssize(remaining));
        updateNearest(candidates, scores, remaining.first(size), progress);
        remaining = remaining.subspan(size);
        std::ranges::stable_sort(candidates, std::greater(), &NearestRow::distance);
        const std::span leaders = std::span(candidates).first(count);
        updateNearest(leaders, scores, remaining, progress);
        const double threshold = std::ranges::min(leaders, {}, &NearestRow::distance).distance;
        candidates.erase(std::partition_point(candidates.begin() + count, candidates.end(),
                                              [&](const NearestRow& each) { return each.distance > threshold; }),
                         candidates.end());
    }
    std::erase_if(candidates, [](const NearestRow& each) { return each.distance == 0 || std::isinf(each.distance); });
    return candidates;
}

double estimateMedianSpacing(const RowScores& scores, const Indices& rows, const Progress& progress)
{
    constexpr Index maxQueryCount = 500;
    if (rows.size() < 2)
        return 0;
    std::vector<NearestRow> queries = makeQueries(rows | std::views::take(maxQueryCount));
    updateNearest(queries, scores, rows, progress);
    return quantile(queries | std::views::transform(&NearestRow::distance), 0.5);
}

} // namespace taskscape
