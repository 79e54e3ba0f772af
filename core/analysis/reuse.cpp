#include "core/analysis/reuse.h"

namespace taskscape {
namespace {

bool isReusable(Method method, const Result& previous)
{
    const TaskMatrix* matrix = previous.find(method);
    return method != Method::Wte && getMethodInfo(method).traits.prerequisite != Method::Wte && matrix &&
           (matrix->cells.array() != static_cast<std::uint8_t>(Cell::Pending)).all();
}

std::set<Method> listLearnedMethods(const Result& result)
{
    std::set<Method> methods;
    for (const TaskMatrix& matrix : result.matrices) {
        if (getMethodInfo(matrix.method).needsNetwork())
            methods.insert(matrix.method);
    }
    return methods;
}

} // namespace

bool differsOnlyInWte(const Result& pending, const Result& previous)
{
    const auto areEqualTasks = [](const TaskPtr& a, const TaskPtr& b) {
        return a->hash() == b->hash() && a->info().name == b->info().name && a->info().inputHash == b->info().inputHash;
    };
    const auto isCompatible = [&](const OptionSpec<Options>& spec) {
        return spec.group == "WTE" || spec.name == "method" || spec.get(pending.options) == spec.get(previous.options);
    };
    return std::ranges::equal(pending.inputs.tasks, previous.inputs.tasks, areEqualTasks) &&
           pending.selection.targets == previous.selection.targets && std::ranges::all_of(optionSpecs(), isCompatible);
}

std::set<Method> copyReusableMatrices(Result& pending, const Result& previous)
{
    // The learned methods share their networks, loss curves and diagnostics, so all of them are reused or none. A test
    // split is in no task's hash, so they also require the same dataset objects.
    const std::set<Method> learned = listLearnedMethods(pending);
    const bool reusesLearned =
        !learned.empty() && learned == listLearnedMethods(previous) &&
        pending.inputs.datasets == previous.inputs.datasets &&
        std::ranges::all_of(learned, [&](Method method) { return isReusable(method, previous); });
    std::set<Method> reused;
    for (TaskMatrix& matrix : pending.matrices) {
        if (learned.contains(matrix.method) ? !reusesLearned : !isReusable(matrix.method, previous))
            continue;
        matrix = *previous.find(matrix.method);
        reused.insert(matrix.method);
    }
    if (reusesLearned) {
        pending.curves = previous.curves;
        std::ranges::copy_if(previous.diagnostics, std::back_inserter(pending.diagnostics),
                             [](const Diagnostic& diagnostic) {
                                 return diagnostic.code == "training" || diagnostic.code == "unusable-test-split";
                             });
    }
    return reused;
}

} // namespace taskscape
