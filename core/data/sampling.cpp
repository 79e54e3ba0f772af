#include "core/data/sampling.h"

#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/data/feature_space.h"
#include "core/data/row_priorities.h"

#include <queue>

namespace taskscape {
namespace {

Index getRowLimit(const Dataset& dataset, const SamplingOptions& options)
{
    return options.samples > 0 ? std::min(options.samples, dataset.rows()) : dataset.rows();
}

bool isMatched(const Dataset& dataset, const SamplingOptions& options)
{
    return options.sampling == Sampling::Matched && dataset.isLabelled();
}

bool isDrawn(const Dataset& dataset, const SamplingOptions& options, Index perClass)
{
    return options.sampling != Sampling::First && sampledCount(dataset, options, perClass) < dataset.rows();
}

bool isKeyedByValues(const Dataset& dataset, const SamplingOptions& options, Index perClass)
{
    return options.key != SamplingKey::Position && !dataset.deferred && isDrawn(dataset, options, perClass);
}

/// The number of rows to draw from classes of these sizes.
std::vector<Index> computeClassQuotas(const std::vector<Index>& sizes, const Dataset& dataset,
                                      const SamplingOptions& options, Index perClass)
{
    return isMatched(dataset, options) ? std::vector(sizes.size(), perClass)
                                       : proportionalShares(sizes, getRowLimit(dataset, options));
}

Indices drawByPosition(const Dataset& dataset, const SamplingOptions& options, Index perClass)
{
    const Indices classes = getClassSequence(dataset);
    std::vector<Index> sizes(std::ranges::max(classes) + 1);
    for (const auto code : classes)
        ++sizes[code];
    std::vector<Index> quotas = computeClassQuotas(sizes, dataset, options, perClass);
    Indices rows;
    for (const auto row : Random(computeHash(classes, options.seed).low).permutation(dataset.rows())) {
        if (quotas[classes[row]]-- > 0)
            rows.push_back(row);
    }
    std::ranges::sort(rows);
    return rows;
}

Indices drawByPriority(const Dataset& dataset, const RowPriorities& priorities, const SamplingOptions& options,
                       Index perClass)
{
    const Indices classes = getClassSequence(dataset);
    std::vector<RowPriorities> byClass(std::ranges::max(classes) + 1);
    for (std::size_t row = 0; row < classes.size(); ++row)
        byClass[classes[row]].push_back(priorities[row]);
    // Ties between quotas go to the first class, so the classes need an order that ignores their names and positions.
    std::vector<std::uint64_t> minima(byClass.size());
    std::ranges::transform(byClass, minima.begin(), [](const auto& values) { return std::ranges::min(values); });
    Indices order = firstIndices(std::ssize(byClass));
    std::ranges::sort(order, {}, [&](auto code) { return minima[code]; });
    std::vector<Index> sizes(order.size());
    std::ranges::transform(order, sizes.begin(), [&](auto code) { return std::ssize(byClass[code]); });
    const std::vector<Index> quotas = computeClassQuotas(sizes, dataset, options, perClass);

    // Each class's lowest priority that is not drawn.
    std::vector<std::uint64_t> limits(order.size(), std::numeric_limits<std::uint64_t>::max());
    for (std::size_t rank = 0; rank < order.size(); ++rank) {
        if (RowPriorities& values = byClass[order[rank]]; quotas[rank] < sizes[rank]) {
            std::ranges::nth_element(values, values.begin() + quotas[rank]);
            limits[order[rank]] = values[quotas[rank]];
        }
    }
    Indices rows;
    for (std::int32_t row = 0; row < std::ssize(classes); ++row) {
        if (priorities[row] < limits[classes[row]])
            rows.push_back(row);
    }
    return rows;
}

} // namespace

std::vector<Index> proportionalShares(const std::vector<Index>& sizes, Index total)
{
    // Sainte-Laguë's rule: the next unit goes to the largest size / (2 * share + 1), and to the first of equals.
    std::vector<Index> shares(sizes.size(), total >= std::ssize(sizes) ? 1 : 0);
    std::priority_queue<std::pair<double, Index>> claims;
    const auto claim = [&](Index k) {
        if (shares[k] < sizes[k])
            claims.emplace(static_cast<double>(sizes[k]) / static_cast<double>(2 * shares[k] + 1), -k);
    };
    for (Index k = 0; k < std::ssize(sizes); ++k)
        claim(k);
    for (Index given = std::reduce(shares.begin(), shares.end()); given < total && !claims.empty(); ++given) {
        const Index k = -claims.top().second;
        claims.pop();
        ++shares[k];
        claim(k);
    }
    return shares;
}

Index matchedRowsPerClass(const std::vector<NamedDataset>& datasets, const SamplingOptions& options)
{
    Index perClass = std::numeric_limits<std::int32_t>::max();
    for (const NamedDataset& named : datasets) {
        if (!named.dataset->isLabelled())
            continue;
        const std::vector<Index> counts = named.dataset->labels.counts();
        perClass =
            std::min({perClass, std::ranges::min(counts), getRowLimit(*named.dataset, options) / std::ssize(counts)});
    }
    return std::max<Index>(perClass, 1);
}

Index sampledCount(const Dataset& dataset, const SamplingOptions& options, Index perClass)
{
    if (!isMatched(dataset, options))
        return getRowLimit(dataset, options);
    Index total = 0;
    for (const Index count : dataset.labels.counts())
        total += std::min(count, perClass);
    return total;
}

Indices sampleRows(const Dataset& dataset, const SamplingOptions& options, Index perClass)
{
    if (isKeyedByValues(dataset, options, perClass))
        return drawByPriority(dataset, computeRowPriorities({{&dataset}}, options.seed, false).front(), options,
                              perClass);
    return isDrawn(dataset, options, perClass) ? drawByPosition(dataset, options, perClass)
                                               : firstIndices(sampledCount(dataset, options, perClass));
}

std::vector<Indices> sampleDatasets(const std::vector<NamedDataset>& datasets, const FeatureSpace& space,
                                    const SamplingOptions& options, Index perClass)
{
    std::vector<SampledColumns> inputs;
    Indices inputIndices(datasets.size(), -1);
    for (std::size_t index = 0; index < datasets.size(); ++index) {
        const Dataset& dataset = *datasets[index].dataset;
        if (!isKeyedByValues(dataset, options, perClass))
            continue;
        Indices columns = space.image ? Indices() : locateColumns(space.columns, dataset);
        if (columns == firstIndices(dataset.width()))
            columns.clear();
        inputIndices[index] = static_cast<std::int32_t>(inputs.size());
        inputs.push_back({&dataset, std::move(columns)});
    }
    const std::vector<RowPriorities> priorities =
        computeRowPriorities(inputs, options.seed, options.key == SamplingKey::Auto);
    std::vector<Indices> samples(datasets.size());
    parallelFor(std::ssize(datasets), [&](Index index) {
        const Dataset& dataset = *datasets[index].dataset;
        samples[index] = inputIndices[index] < 0
                             ? sampleRows(dataset, options, perClass)
                             : drawByPriority(dataset, priorities[inputIndices[index]], options, perClass);
    });
    return samples;
}

} // namespace taskscape
