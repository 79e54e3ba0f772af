#pragma once

#include "core/queries/query.h"

namespace taskscape {

/// Each resample splits every task in two at random, class by class. A half varies about as a fresh sample of the whole
/// task would, and has no repeated rows, which would pull transport costs down.
struct ResamplingOptions {
    Index count = 20;
    /// In a half.
    Index maxRowCount = 1000;
    /// An attribute, such as a patient, whose rows stay on one side.
    std::string groupAttribute = {};
};

template <typename QueryOptions, typename Field>
[[nodiscard]] OptionSpec<QueryOptions> bindGroupAttribute(Field field)
{
    return OptionBinder<QueryOptions>::bindText(
        {"keep-together", "Keep together",
         "A column or array, such as a patient ID. Rows that share its value are resampled as one group.",
         OptionType::Attribute},
        field);
}

/// Appends the options of the member `resampling`.
template <typename QueryOptions>
[[nodiscard]] OptionTable<QueryOptions> withResamplingOptions(OptionTable<QueryOptions> table, double minCount)
{
    using Binder = OptionBinder<QueryOptions>;
    table.push_back(Binder::bindNumber(
        {"resamples", "Resamples", "The number of times that every task is split into random halves."}, minCount,
        10'000, [](auto& o) { return &o.resampling.count; }));
    table.push_back(Binder::bindNumber({"rows", "Max samples per half", "The maximum number of rows in each half."}, 1,
                                       1'000'000, [](auto& o) { return &o.resampling.maxRowCount; }));
    table.push_back(bindGroupAttribute<QueryOptions>([](auto& o) { return &o.resampling.groupAttribute; }));
    return table;
}

/// The group of each row of `rows`, which is the result's task `task` or a part of it, numbered from 0. A row without a
/// value is a group of its own. Empty if `attribute` is empty or this task lacks it.
/// Throws InputError if no task has the attribute.
[[nodiscard]] Indices findRowGroups(const Result& result, Index task, const Task& rows, const std::string& attribute);

/// The task with only these of its rows, which are ascending.
[[nodiscard]] TaskPtr selectTaskRows(const Task& task, const Indices& rows);

/// Two disjoint parts of `rows`, which is the result's task `task` or a part of it.
/// Throws InputError if it cannot be split.
[[nodiscard]] std::pair<TaskPtr, TaskPtr> splitInHalves(const Result& result, Index task, const Task& rows,
                                                        const ResamplingOptions& options, Index repeat);

/// One method's matrix over other tasks, with the result's options.
[[nodiscard]] TaskMatrix measureAgain(const Result& result, Tasks tasks, Method method, const PairSelection& selection,
                                      const ExecutionContext& context);

} // namespace taskscape
