#include "core/analysis/label_blocks.h"

#include "core/analysis/work.h"
#include "core/base/parallel.h"

namespace taskscape {

TaskPair toContentOrder(const Tasks& tasks, TaskPair pair)
{
    const auto [a, b] = pair;
    return std::pair(tasks[b]->hash(), b) < std::pair(tasks[a]->hash(), a) ? TaskPair(b, a) : pair;
}

LabelBlocks::LabelBlocks(Tasks tasks, const Options& options)
    : m_tasks(std::move(tasks)), m_options(options.labels), m_transport(options.transport()),
      m_spareBytes(options.wants(Method::Otdd) ? m_transport.budgetBytes : 0)
{
}

double LabelBlocks::estimateWork(const std::vector<TaskPair>& pairs) const
{
    double total = 0;
    for (const auto& [a, b] : pairs) {
        if (!m_blocks.contains(toContentOrder(m_tasks, {a, b})))
            total += estimateLabelWork(m_tasks[a]->classCount(), m_tasks[a]->rows(), *m_tasks[b], m_options) /
                     (a == b ? 2 : 1);
    }
    return total;
}

void LabelBlocks::compute(const std::vector<TaskPair>& pairs, const StageRunner& runner, const Progress& progress,
                          const std::function<void()>& onBlock)
{
    std::vector<Classes> classes(m_tasks.size());
    std::vector<TaskPair> needed;
    std::vector<Job<Matrix>> jobs;
    for (const TaskPair& requested : pairs) {
        const TaskPair pair = toContentOrder(m_tasks, requested);
        if (m_blocks.contains(pair))
            continue;
        const Task& first = *m_tasks[pair.first];
        const Task& second = *m_tasks[pair.second];
        // A task and its copy share the task's own block, which is symmetric with a zero diagonal.
        needed.push_back(first.hash() == second.hash() ? TaskPair(pair.first, pair.first) : pair);
        jobs.push_back({computeHash("labels", first.hash(), second.hash(), m_options.hash()),
                        estimateLabelWork(first.classCount(), first.rows(), second, m_options) /
                            (first.hash() == second.hash() ? 2 : 1),
                        [&, sides = needed.back()](const Progress& part) { return computeBlock(sides, classes, part); },
                        [&, pair](Matrix block) {
                            m_blocks[pair] = std::move(block);
                            if (onBlock)
                                onBlock();
                        }});
    }
    runner.run(jobs, progress, [&](const std::vector<Index>& jobIndices) {
        std::vector<bool> used(m_tasks.size());
        for (const Index job : jobIndices)
            used[needed[job].first] = used[needed[job].second] = true;
        parallelFor(std::ssize(m_tasks), [&](Index task) {
            if (used[task])
                classes[task] = listClasses(*m_tasks[task], m_options, progress.silent());
        });
    });
}

Matrix LabelBlocks::computeBlock(TaskPair pair, const std::vector<Classes>& classes, const Progress& progress)
{
    const Classes& rows = classes[pair.first];
    const Classes& columns = classes[pair.second];
    const FeaturesPtr& left = m_tasks[pair.first]->features();
    const FeaturesPtr& right = m_tasks[pair.second]->features();
    // Classes that are their own factors multiply every pair of rows. For narrow rows, doing it again is quicker.
    constexpr Index minWidth = 512;
    const bool multipliesRows = m_options.distance == LabelDistance::Gaussian && left != right && left->bytes() &&
                                left->storedLike(*right) && left->width() >= minWidth &&
                                std::ranges::none_of(rows, &Gaussian::isFactorised) &&
                                std::ranges::none_of(columns, &Gaussian::isFactorised);
    const std::size_t bytes = sizeof(float) * left->rows() * right->rows();
    std::unique_lock lock(m_mutex);
    const bool keeps = multipliesRows && bytes <= m_spareBytes;
    m_spareBytes -= keeps ? bytes : 0;
    lock.unlock();
    if (!keeps)
        return squaredLabelDistances(rows, columns, m_options, m_transport, progress);

    const auto distances = std::make_shared<ByteDistances>(left, right);
    Matrix table = squaredLabelDistances(rows, columns, m_options, m_transport, progress,
                                         std::bind_front(&ByteDistances::addProducts, distances));
    lock.lock();
    if (distances->isComplete())
        m_rowDistances[pair] = distances;
    return table;
}

std::shared_ptr<const ByteDistances> LabelBlocks::takeRowDistances(TaskPair pair) const
{
    const std::scoped_lock lock(m_mutex);
    const auto taken = m_rowDistances.extract(toContentOrder(m_tasks, pair));
    return taken ? taken.mapped() : nullptr;
}

Matrix LabelBlocks::getBlock(TaskPair pair) const
{
    const TaskPair stored = toContentOrder(m_tasks, pair);
    return stored == pair ? m_blocks.at(stored) : m_blocks.at(stored).transpose();
}

std::vector<Index> LabelBlocks::computeClassOffsets() const
{
    std::vector<Index> offsets{0};
    for (const TaskPtr& task : m_tasks)
        offsets.push_back(offsets.back() + task->classCount());
    return offsets;
}

bool LabelBlocks::restoreBlocks(const std::vector<TaskPair>& pairs, const Matrix& squared)
{
    const std::vector<Index> offsets = computeClassOffsets();
    if (squared.rows() != offsets.back())
        return false;
    bool isComplete = true;
    for (const TaskPair& requested : pairs) {
        const auto [a, b] = toContentOrder(m_tasks, requested);
        const auto block = squared.block(offsets[a], offsets[b], m_tasks[a]->classCount(), m_tasks[b]->classCount());
        if (block.allFinite())
            m_blocks[{a, b}] = block;
        else
            isComplete = false;
    }
    return isComplete;
}

Matrix LabelBlocks::toMatrix() const
{
    const std::vector<Index> offsets = computeClassOffsets();
    Matrix all = Matrix::Constant(offsets.back(), offsets.back(), missing);
    for (const auto& [pair, values] : m_blocks) {
        all.block(offsets[pair.first], offsets[pair.second], values.rows(), values.cols()) = values;
        all.block(offsets[pair.second], offsets[pair.first], values.cols(), values.rows()) = values.transpose();
    }
    all.diagonal().setZero();
    return all;
}

} // namespace taskscape
