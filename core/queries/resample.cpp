#include "core/queries/resample.h"

#include "core/base/errors.h"
#include "core/base/random.h"
#include "core/data/sampling.h"

namespace taskscape {
namespace {

using Halves = std::array<Indices, 2>;

/// The values, by the file's rows, of the attribute or the feature column with this name; null if there is none.
std::shared_ptr<const Labels> findAttribute(const Dataset& dataset, const std::string& name)
{
    const auto hasName = [key = looseName(name)](const auto& entry) { return looseName(entry.name) == key; };
    if (const auto found = std::ranges::find_if(dataset.attributes, hasName); found != dataset.attributes.end())
        return found->values;
    const auto column = std::ranges::find_if(dataset.columns, hasName);
    if (column == dataset.columns.end() || dataset.deferred)
        return nullptr;
    return std::make_shared<const Labels>(
        Labels::fromNumbers(dataset.features->column(column - dataset.columns.begin())));
}

Halves splitByClass(const Task& task, Index maxRows, Random& random)
{
    const std::vector<Index>& counts = task.info().classCounts;
    std::vector<Index> remaining = proportionalShares(counts, std::min(task.rows() / 2, maxRows) * 2);
    Indices chosen;
    for (const auto row : random.permutation(task.rows())) {
        if (remaining[task.labels()[row]]-- > 0)
            chosen.push_back(row);
    }
    std::ranges::stable_sort(chosen, {}, [&](auto row) { return task.labels()[row]; });
    Halves halves;
    for (std::size_t k = 0; k < chosen.size(); ++k)
        halves.at(k % 2).push_back(chosen[k]);
    return halves;
}

Halves splitByGroup(const Indices& groups, Index maxRows, Random& random)
{
    std::vector<Indices> members(std::ranges::max(groups) + 1);
    for (std::int32_t row = 0; row < std::ssize(groups); ++row)
        members[groups[row]].push_back(row);
    Halves halves;
    for (const auto group : random.permutation(std::ssize(members))) {
        Indices& smaller = halves.at(halves[1].size() < halves[0].size() ? 1 : 0);
        if (std::ssize(smaller) < maxRows)
            smaller.append_range(members[group]);
    }
    for (Indices& half : halves)
        half = pick(half, spreadIndices(std::ssize(half), maxRows));
    return halves;
}

} // namespace

Indices findRowGroups(const Result& result, Index task, const Task& rows, const std::string& attribute)
{
    if (attribute.empty())
        return {};
    const auto values =
        result.inputs.datasets.empty() ? nullptr : findAttribute(*result.inputs.datasets[task].dataset, attribute);
    if (!values && std::ranges::none_of(result.inputs.datasets, [&](const NamedDataset& named) {
            return findAttribute(*named.dataset, attribute) != nullptr;
        }))
        throw InputError(
            "No task has the attribute \"{}\" to keep together. Name a column or an array whose values rows share.",
            attribute);
    Indices groups = values ? pick(values->codes, rows.info().sourceRows) : Indices();
    for (std::size_t row = 0; row < groups.size(); ++row)
        groups[row] = groups[row] == noLabel ? static_cast<std::int32_t>(values->names.size() + row) : groups[row];
    return numberedByFirstAppearance(std::move(groups));
}

TaskPtr selectTaskRows(const Task& task, const Indices& rows)
{
    TaskInfo info = task.info();
    const Labels labels = Labels::fromCodes(pick(task.labels(), rows), info.classNames);
    info.sourceRows = pick(info.sourceRows, rows);
    info.classNames = labels.names;
    info.classCounts = labels.counts();
    return std::make_shared<const Task>(std::move(info), share(task.features()->selectRows(rows)),
                                        task.weights().empty() ? std::vector<double>() : pick(task.weights(), rows));
}

std::pair<TaskPtr, TaskPtr> splitInHalves(const Result& result, Index task, const Task& rows,
                                          const ResamplingOptions& options, Index repeat)
{
    const Indices groups = findRowGroups(result, task, rows, options.groupAttribute);
    // By its name too, so that the halves of a copy are not the halves of the original.
    Random random(computeHash(rows.info().name, result.options.seed(), repeat).low);
    Halves halves = groups.empty() ? splitByClass(rows, options.maxRowCount, random)
                                   : splitByGroup(groups, options.maxRowCount, random);
    if (halves[1].empty())
        throw InputError("{} has only one {}, so it cannot be split in two. Leave it out, or use no resamples.",
                         rows.info().name, groups.empty() ? "row" : options.groupAttribute);
    std::ranges::for_each(halves, std::ranges::sort);
    return {selectTaskRows(rows, halves[0]), selectTaskRows(rows, halves[1])};
}

TaskMatrix measureAgain(const Result& result, Tasks tasks, Method method, const PairSelection& selection,
                        const ExecutionContext& context)
{
    Request request{result.options, selection, false};
    request.options.methods = {method};
    return *analyseTasks({std::move(tasks), result.inputs.space}, request,
                         {context.cache, nullptr, context.progress.silent()})
                ->find(method);
}

} // namespace taskscape
