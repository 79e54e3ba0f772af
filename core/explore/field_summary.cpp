#include "core/explore/field_summary.h"

#include "core/explore/row_query.h"

namespace taskscape {
namespace {

constexpr Index maxBinCount = 32;
constexpr Index maxCategoryBinCount = 100;

/// The entries of evenly spread rows, in their stored unit.
std::vector<double> sampleEntries(const SampleTable& table, const SampleField& field, Index task,
                                  const Progress& progress)
{
    constexpr Index sampledValueCount = 1 << 21;
    constexpr Index maxSampledRowCount = 500;
    const FieldSource& source = field.sources[task];
    const Dataset& dataset = table.getDataset(task);
    if (!source.exists() || source.attribute || (source.input && !source.input->numbers))
        return {};
    const Index rowCount =
        std::min(maxSampledRowCount, divideUp(sampledValueCount, field.entryCount * table.taskCount()));
    const Indices rows = spreadIndices(dataset.rows(), rowCount);
    const Features features = source.input ? source.input->numbers->selectRows(dataset.fileRows(rows))
                                           : dataset.fetch(rows, progress.silent()).features;
    return visitDense(
        [](const auto& stored) { return std::vector<double>(stored.data(), stored.data() + stored.size()); },
        features.stored);
}

/// Multiples of 1, 2 or 5 times a power of ten, so that a bin's filter is short and exact.
std::vector<double> chooseBinEdges(double minimum, double maximum, bool isIntegral)
{
    const double span = std::max({maximum - minimum, 1e-9 * std::abs(maximum), 1e-290});
    const double minWidth = std::max(span / maxBinCount, isIntegral || minimum == maximum ? 1.0 : 0.0);
    const auto exponent = static_cast<int>(std::floor(std::log10(minWidth)));
    const double power = std::pow(10.0, exponent);
    const double multiple = minWidth <= power ? 1 : minWidth <= 2 * power ? 2 : minWidth <= 5 * power ? 5 : 10;
    const auto getEdge = [&](double step) {
        return parseNumber<double>(fmt::format("{:.0f}e{}", step * multiple, exponent)).value() + 0.0;
    };
    double step = std::floor(minimum / (multiple * power));
    step += getEdge(step) > minimum ? -1 : getEdge(step + 1) <= minimum ? 1 : 0;
    std::vector edges{getEdge(step)};
    while (edges.back() <= maximum)
        edges.push_back(getEdge(++step));
    return edges;
}

} // namespace

FieldSummary summariseField(const SampleTable& table, Index fieldIndex, const Progress& progress)
{
    const SampleField& field = table.getFields()[fieldIndex];
    ColumnValues values;
    std::vector<Index> offsets{0};
    if (field.entryCount > 1 || field.schema.role == ColumnRole::Image) {
        for (Index task = 0; task < table.taskCount(); ++task) {
            progress.throwIfCancelled();
            values.numbers.append_range(sampleEntries(table, field, task, progress));
            offsets.push_back(std::ssize(values.numbers));
        }
    } else {
        Indices rows;
        for (Index task = 0; task < table.taskCount(); ++task) {
            if (field.sources.empty() || field.sources[task].exists())
                rows.append_range(indicesFrom(table.getFirstRow(task), table.getDataset(task).rows()));
            offsets.push_back(std::ssize(rows));
        }
        values = table.readColumn(field.firstColumn, rows, progress);
    }

    FieldSummary summary;
    summary.valueCounts.resize(table.taskCount());
    summary.missingCounts.resize(table.taskCount());
    auto present = values.numbers | std::views::filter(std::not_fn(isMissingValue));
    Indices binByCode(values.categories.size(), -1);
    if (values.isCategorical) {
        std::vector<Index> counts(values.categories.size());
        for (const double code : present)
            ++counts[std::lround(code)];
        Indices codes = firstIndices(std::ssize(counts));
        std::ranges::stable_sort(codes, std::greater(), [&](auto code) { return counts[code]; });
        // Where no value repeats, as in an identifier, a few of the values would say nothing. Nor would a few texts.
        const bool isOmitted =
            field.schema.role == ColumnRole::Text || (std::ssize(codes) > maxBinCount && counts[codes.front()] == 1);
        codes.resize(isOmitted ? 0 : std::min(std::ssize(codes), maxCategoryBinCount));
        codes = pick(codes, naturalOrder(pick(values.categories, codes)));
        for (std::int32_t bin = 0; bin < std::ssize(codes); ++bin)
            binByCode[codes[bin]] = bin;
        summary.categories = pick(values.categories, codes);
        summary.distinctCount = std::ssize(counts);
    } else if (!present.empty()) {
        const auto [minimum, maximum] = std::ranges::minmax(present);
        summary.minimum = minimum;
        summary.maximum = maximum;
        summary.edges = chooseBinEdges(
            minimum, maximum, std::ranges::all_of(present, [](double value) { return value == std::floor(value); }));
    }
    summary.fractions.setZero(table.taskCount(),
                              std::max(std::ssize(summary.categories), std::ssize(summary.edges) - 1));
    for (Index task = 0; task < table.taskCount(); ++task) {
        progress.throwIfCancelled();
        double presentCount = 0;
        for (const double value : std::span(values.numbers).subspan(offsets[task], offsets[task + 1] - offsets[task])) {
            if (isMissingValue(value))
                continue;
            ++presentCount;
            const Index bin = values.isCategorical
                                  ? binByCode[std::lround(value)]
                                  : std::ranges::upper_bound(summary.edges, value) - summary.edges.begin() - 1;
            if (bin >= 0)
                ++summary.fractions(task, bin);
        }
        summary.valueCounts[task] = static_cast<double>(offsets[task + 1] - offsets[task]);
        summary.missingCounts[task] = summary.valueCounts[task] - presentCount;
        summary.fractions.row(task) /= std::max(presentCount, 1.0);
    }
    return summary;
}

std::string formatBinFilter(const SampleField& field, const FieldSummary& summary, Index bin)
{
    const std::string& name = field.schema.name;
    if (summary.edges.empty())
        return formatCondition(name, "=", summary.categories[bin]);
    return formatCondition(name, ">=", fmt::format("{}", summary.edges[bin])) + ", " +
           formatCondition(name, "<", fmt::format("{}", summary.edges[bin + 1]));
}

} // namespace taskscape
