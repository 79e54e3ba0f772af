#include "core/analysis/result.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <fmt/format.h>

#include <ranges>

namespace taskscape {

void TaskMatrix::set(TaskPair pair, double value, Cell cell)
{
    for (const auto& [a, b] : {pair, getMethodInfo(method).isDirected() ? pair : TaskPair(pair.second, pair.first)}) {
        values(a, b) = value;
        cells(a, b) = static_cast<std::uint8_t>(cell);
    }
}

void TaskMatrix::setDetail(const std::string& name, TaskPair pair, double value)
{
    Matrix& detail = details.try_emplace(name, Matrix::Constant(values.rows(), values.cols(), missing)).first->second;
    detail(pair.first, pair.second) = value;
    if (!getMethodInfo(method).isDirected())
        detail(pair.second, pair.first) = value;
}

void TaskMatrix::setExact(TaskPair pair, double value)
{
    set(pair, value);
    setDetail(errorBoundDetail, pair, 0);
}

Matrix TaskMatrix::remoteness() const
{
    Matrix remote = getMethodInfo(method).sign() * usableValues();
    if (getMethodInfo(method).isDirected()) {
        remote.array() -= remote.minCoeff<Eigen::PropagateNumbers>();
        remote.diagonal().fill(0);
    }
    return remote;
}

TaskMatrix DistanceResult::makePendingMatrix(Method method) const
{
    const Index count = taskCount();
    TaskMatrix matrix{method, Matrix::Constant(count, count, missing), MatrixOf<std::uint8_t>::Zero(count, count)};
    const Indices columns = getTargetTasks();
    for (const auto source : getSourceTasks()) {
        for (const auto column : columns)
            matrix.set({source, column}, missing, Cell::Pending);
    }
    for (Index task = 0; task < count && !getMethodInfo(method).isScore(); ++task)
        matrix.set({task, task}, 0);
    return matrix;
}

std::vector<std::string> DistanceResult::getTaskNames() const
{
    return tasks | std::views::transform(&TaskInfo::name) | std::ranges::to<std::vector>();
}

bool DistanceResult::isTrained() const
{
    return std::ranges::any_of(matrices,
                               [](const TaskMatrix& matrix) { return getMethodInfo(matrix.method).needsNetwork(); });
}

const TaskMatrix* DistanceResult::find(Method method) const
{
    const auto found = std::ranges::find(matrices, method, &TaskMatrix::method);
    return found == matrices.end() ? nullptr : &*found;
}

TaskMatrix& DistanceResult::at(Method method)
{
    return matrices.at(std::ranges::find(matrices, method, &TaskMatrix::method) - matrices.begin());
}

const TaskMatrix& DistanceResult::leading() const
{
    for (const Method method : {Method::Otdd, Method::Estimate}) {
        if (const TaskMatrix* matrix = find(method))
            return *matrix;
    }
    return matrices.at(0);
}

std::string RunReport::formatStageTime(const std::string& stage) const
{
    return shortDuration(seconds.at(stage)) + (std::ranges::contains(cached, stage) ? " (cached)" : "");
}

std::vector<Index> DistanceResult::getClassOffsets() const
{
    std::vector<Index> starts{0};
    for (const TaskInfo& task : tasks)
        starts.push_back(starts.back() + task.classCount());
    return starts;
}

std::vector<std::string> DistanceResult::getLabelNames() const
{
    std::vector<std::string> names;
    for (const TaskInfo& task : tasks) {
        for (const std::string& name : task.classNames)
            names.push_back(fmt::format("{}/{}", task.name, name));
    }
    return names;
}

Matrix Result::getWteVector(Index task) const
{
    return embedding ? wteVector(embedding->reference, embedding->tasks.at(task), options.costWeights())
                     : storedWteVectors->at(task);
}

Index findTask(const std::vector<std::string>& names, const std::vector<std::string>& sources, const std::string& name)
{
    if (const auto source = std::ranges::find(sources, name);
        source != sources.end() && !std::ranges::contains(names, name))
        return source - sources.begin();
    if (const auto found = findName(names, name))
        return *found;
    throw InputError("There is no task \"{}\". Use one of {}.", name, listed(names));
}

Index findTask(const DistanceResult& result, const std::string& name)
{
    return findTask(result.getTaskNames(),
                    result.tasks | std::views::transform(&TaskInfo::source) | std::ranges::to<std::vector>(), name);
}

Index findTask(const std::vector<NamedDataset>& datasets, const std::string& name)
{
    const auto getSource = [](const NamedDataset& named) { return named.dataset->source; };
    return findTask(datasets | std::views::transform(&NamedDataset::name) | std::ranges::to<std::vector>(),
                    datasets | std::views::transform(getSource) | std::ranges::to<std::vector>(), name);
}

std::string getGroupKey(Method method)
{
    std::string key(getMethodInfo(method).key);
    std::ranges::replace(key, '-', '_');
    return key;
}

std::string getMethodNoun(Method method)
{
    const std::string title(getMethodInfo(method).title);
    const bool isName = method == Method::Gram || method == Method::HScore || method == Method::Wasserstein ||
                        lowerCase(title.substr(1)) != title.substr(1);
    return isName ? title : lowerCase(title);
}

std::string getValuesKey(Method method)
{
    const MethodInfo& info = getMethodInfo(method);
    return info.isExperiment() ? "values" : info.isSquared() ? "squared" : "distance";
}

std::vector<Index> ranking(const TaskMatrix& matrix, Index target)
{
    std::vector<Index> order;
    for (Index task = 0; task < matrix.values.rows(); ++task) {
        if (task != target && matrix.isUsable(task, target))
            order.push_back(task);
    }
    std::ranges::stable_sort(
        order, {}, [&](Index task) { return getMethodInfo(matrix.method).sign() * matrix.values(task, target); });
    return order;
}

Matrix squaredTaskDistances(const TaskMatrix& matrix)
{
    const Matrix remote = matrix.remoteness();
    const Matrix even = (remote + remote.transpose()) / 2;
    return !even.allFinite() ? Matrix() : getMethodInfo(matrix.method).isSquared() ? even : even.cwiseAbs2();
}

Comparison compareMatrices(const TaskMatrix& x, const TaskMatrix& y)
{
    Comparison comparison;
    const bool isDirected = getMethodInfo(x.method).isDirected() || getMethodInfo(y.method).isDirected();
    for (Index a = 0; a < x.values.rows(); ++a) {
        for (Index b = isDirected ? 0 : a + 1; b < x.values.rows(); ++b) {
            if (a != b && x.isUsable(a, b) && y.isUsable(a, b))
                comparison.pairs.emplace_back(a, b);
        }
    }
    comparison.x.resize(std::ssize(comparison.pairs));
    comparison.y.resize(comparison.x.size());
    for (Index k = 0; k < comparison.x.size(); ++k) {
        const auto [a, b] = comparison.pairs[k];
        comparison.x[k] = x.values(a, b);
        comparison.y[k] = y.values(a, b);
    }
    comparison.fit = fitLine(comparison.x, comparison.y);
    return comparison;
}

} // namespace taskscape
