#include "core/training/transfer_experiment.h"

#include "core/base/parallel.h"
#include "core/base/text.h"

namespace taskscape {
namespace {

/// ", loss ▇▄▂▁ 0.213"
std::string formatLosses(std::vector<double> losses)
{
    constexpr std::array<std::string_view, 8> bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    std::erase_if(losses, [](double loss) { return !std::isfinite(loss); });
    if (losses.empty())
        return {};
    std::string line;
    for (const double loss : pick(losses, spreadIndices(std::ssize(losses), 10)))
        line += bars.at(std::lround(7 * loss / std::max(std::ranges::max(losses), 1e-30)));
    return fmt::format(", loss {} {:.3f}", line, losses.back());
}

Message throwIfDiverged(Message reply)
{
    if (reply.has("diverged"))
        throw DivergenceError();
    return reply;
}

struct SerializedReply {
    Hash key;
    std::string bytes;

    auto getFields(this auto& self) { return std::tie(self.key, self.bytes); }
};

} // namespace

void TrainingCost::add(const TrainingCost& other)
{
    requestSeconds.insert_range(other.requestSeconds);
    otherSeconds += other.otherSeconds;
    usedCache |= other.usedCache;
}

double TrainingCost::getTotalSeconds() const
{
    return std::ranges::fold_left(requestSeconds | std::views::values, otherSeconds, std::plus());
}

std::string formatTimeEstimate(const TransferExperiment& experiment, double seconds)
{
    return fmt::format("The {} budget should take about {} with {}, less whatever is cached.",
                       experiment.getConfig().isPaper() ? "paper" : "short", shortDuration(seconds),
                       experiment.getEngine());
}

Message& putSchedule(Message& request, const Schedule& schedule)
{
    return request.put("rates", schedule.rates)
        .put("batch", static_cast<double>(schedule.batch))
        .put("augments", schedule.augments ? 1.0 : 0.0);
}

TransferExperiment::TransferExperiment(std::vector<ExperimentTask> tasks, std::optional<ImageShape> image,
                                       const LearnOptions& options, std::uint64_t seed, const StageCache* cache,
                                       const Progress& progress)
    : m_tasks(std::move(tasks)), m_image(image), m_config(options, image), m_seed(seed),
      m_learner(options.device, cache, progress)
{
    // Named by content, so that a cached network is found whatever the other tasks are.
    std::map<Hash, Index> copyCounts;
    for (const ExperimentTask& task : m_tasks) {
        const Hash hash = computeHash(task.train.features.hash(), task.train.labels);
        m_heads.push_back(fmt::format("head.{}.{}", hash.hex(), copyCounts[hash]++));
    }
}

Index TransferExperiment::assignThreads(Index stepCount)
{
    // One thread a request is the fastest for small networks, and makes the numbers independent of the thread count.
    m_threadsPerRequest = m_config.isPaper() ? threadCount() / std::clamp<Index>(stepCount, 1, m_learner.atOnce()) : 1;
    return m_learner.atOnce();
}

void TransferExperiment::addCost(double seconds)
{
    const std::scoped_lock lock(m_mutex);
    m_cost.otherSeconds += seconds;
}

double TransferExperiment::estimateSeconds(const ExecutionPlan& plan, const Message& network, const Progress& progress)
{
    // The difference between a short and a long request leaves out the start-up time of both.
    const auto measureRowSeconds = [&](const std::function<Message(Index rowCount)>& makeRequest, std::string_view kind,
                                       Index minRowCount) {
        const auto measureSeconds = [&](Index rowCount) {
            return exchangeRequest(makeRequest(rowCount), kind, progress.silent(), {}).values.number("seconds");
        };
        std::ignore = measureSeconds(minRowCount);
        const double shortSeconds = measureSeconds(2 * minRowCount);
        return std::max(measureSeconds(6 * minRowCount) - shortSeconds, 0.1 * shortSeconds) /
               static_cast<double>(4 * minRowCount);
    };
    const auto makeSample = [&](Index rowCount) {
        Indices rows = firstIndices(rowCount);
        std::ranges::for_each(rows, [&](auto& row) { row %= getTask(0).train.size(); });
        return makeRows(0, getTask(0).train.subset(rows));
    };
    // A small batch is quick to time, but overstates the cost of a large one.
    const Index batch = m_learner.isOnProcessor() && m_config.isPaper() ? 16 : 128;
    const double trainingSeconds = measureRowSeconds(
        [&](Index rowCount) {
            Message request = network;
            return putSchedule(request, {batch, std::vector(rowCount / batch, 1e-3)})
                .put("tasks", 1.0)
                .put("0", makeSample(rowCount));
        },
        "train", batch);
    const double inferenceSeconds = measureRowSeconds(
        [&](Index rowCount) { return Message(network).put("output", "features").put("rows", makeSample(rowCount)); },
        "apply", m_learner.isOnProcessor() ? 64 : 512);
    const WorkEstimate work = estimateWork(plan);
    return (work.trained * trainingSeconds + work.applied * inferenceSeconds) /
           (m_learner.isOnProcessor() ? threadCount() : 1);
}

Message TransferExperiment::makeUntrainedNetwork(Protocol protocol, Index repeat) const
{
    return Message()
        .put("model", modelKeys.at(static_cast<std::size_t>(m_config.getModel(protocol))))
        .put("seed", static_cast<double>(getSeed(repeat)));
}

// One spare output stands for the classes of any later trajectory's target.
Message TransferExperiment::makeRows(Index task, const Examples& examples) const
{
    return labelledRows(examples, m_image, m_tasks[task].classCount() + 1).put("head", m_heads.at(task));
}

Learner::Reply TransferExperiment::exchangeRequest(Message request, std::string_view kind, const Progress& progress,
                                                   LossCurve curve)
{
    request.put("kind", kind).put("threads", static_cast<double>(m_threadsPerRequest));
    Learner::Reply reply = m_learner.ask(std::move(request), progress, [&](std::span<const float> losses) {
        if (curve.title.empty())
            return;
        curve.losses.assign(losses.begin(), losses.end());
        progress.setStage(curve.title + formatLosses(curve.losses));
        if (onCurve)
            onCurve(curve);
    });
    const std::scoped_lock lock(m_mutex);
    m_cost.requestSeconds[reply.key] = reply.values.number("seconds");
    m_cost.usedCache |= m_requestKeys.insert(reply.key).second && reply.wasCached;
    return reply;
}

Message TransferExperiment::sendRequest(Message request, std::string_view kind, const Progress& progress,
                                        const LossCurve& curve)
{
    return throwIfDiverged(exchangeRequest(std::move(request), kind, progress, curve).values);
}

Schedule TransferExperiment::makeSchedule(const NetworkId& id, bool isFineTuning) const
{
    TrainingSetSize size{0, getTask(id.tasks.front()).classCount(), std::ssize(id.tasks)};
    for (const auto task : id.tasks)
        size.rowCount += getTask(task).train.size();
    return isFineTuning ? m_config.makeFineTuningSchedule(size.rowCount)
                        : m_config.makeTrainingSchedule(id.protocol, size);
}

WorkEstimate TransferExperiment::estimateTrainingWork(const NetworkId& id, bool isFineTuning) const
{
    return {makeSchedule(id, isFineTuning).countRows()};
}

Message TransferExperiment::makeTrainingRequest(const NetworkId& id, const Message* start) const
{
    Message request = start ? *start : makeUntrainedNetwork(id.protocol, id.repeat);
    putSchedule(request, makeSchedule(id, start != nullptr)).put("tasks", static_cast<double>(id.tasks.size()));
    // Sorted by content, so that the order of the tasks changes nothing.
    Indices order = id.tasks;
    std::ranges::sort(order, {}, [this](auto task) { return m_heads[task]; });
    for (std::size_t k = 0; k < order.size(); ++k)
        request.put(std::to_string(k), makeRows(order[k], getTask(order[k]).train));
    return request;
}

Message TransferExperiment::trainNetwork(const NetworkId& id, const LossCurve& curve, const Progress& progress,
                                         const Message* start)
{
    const Message reply =
        sendRequest(makeTrainingRequest(id, start), "train", progress, id.repeat == 0 ? curve : LossCurve());
    return makeUntrainedNetwork(id.protocol, id.repeat).put("weights", reply.inner("weights"));
}

NetworkId TransferExperiment::normaliseId(NetworkId id) const
{
    id.protocol = m_config.isQuick() ? Protocol::Transfer : id.protocol;
    return id;
}

Round TransferExperiment::planSharedNetworks(const std::vector<NetworkId>& ids)
{
    Round round;
    for (const NetworkId& requested : ids) {
        const NetworkId id = normaliseId(requested);
        const auto [entry, isNew] = m_sharedNetworks.try_emplace(id);
        if (!isNew)
            continue;
        const std::string title =
            fmt::format("Training on {}{}", id.tasks.size() == 1 ? getTask(id.tasks.front()).name : "all tasks",
                        id.protocol == Protocol::Trajectory ? ", for trajectories" : "");
        const auto train = [=, this](const Progress& progress) {
            progress.setStage(fmt::format("{}, repeat {} of {}", title, id.repeat + 1, m_config.getRepeatCount()));
            const Learner::Reply reply = exchangeRequest(makeTrainingRequest(id, nullptr), "train", progress,
                                                         id.repeat == 0 ? LossCurve{title, true} : LossCurve());
            return SerializedReply{reply.key, reply.values.toBytes()};
        };
        round.push_back(
            makeStep(estimateTrainingWork(id), train, [stored = &entry->second](const SerializedReply& reply) {
                *stored = {reply.key, Message::fromBytes(reply.bytes).value()};
            }));
    }
    return round;
}

Message TransferExperiment::getSharedNetwork(const NetworkId& id)
{
    const StoredReply& reply = m_sharedNetworks.at(normaliseId(id));
    const std::scoped_lock lock(m_mutex);
    m_cost.requestSeconds[reply.key] = reply.values.number("seconds");
    return makeUntrainedNetwork(id.protocol, id.repeat).put("weights", throwIfDiverged(reply.values).inner("weights"));
}

Matrix TransferExperiment::applyNetwork(Message network, Index task, const Examples& examples,
                                        const std::string& output, const Progress& progress)
{
    const bool isLogits = output == "logits";
    network.put("output", output)
        .put("rows", isLogits ? makeRows(task, examples) : rowsMessage(examples.features, m_image));
    const Matrix values = makeMatrix(sendRequest(std::move(network), "apply", progress).at(output));
    if (!values.allFinite())
        throw DivergenceError();
    return values.leftCols(isLogits ? m_tasks[task].classCount() : values.cols());
}

double TransferExperiment::computeAccuracy(const Message& network, Index task, const Progress& progress)
{
    const Examples& test = m_tasks.at(task).test;
    const Matrix logits = applyNetwork(network, task, test, "logits", progress);
    double correctCount = 0;
    for (Index row = 0, prediction = 0; row < logits.rows(); ++row) {
        logits.row(row).maxCoeff(&prediction);
        correctCount += prediction == test.labels[row] ? 1 : 0;
    }
    return correctCount / static_cast<double>(test.size());
}

const Message& TransferExperiment::getPretrainedNetwork(const std::string& name, const Progress& progress)
{
    constexpr Index imageNetSize = 224;
    const std::scoped_lock lock(m_mutex);
    if (!m_pretrainedNetworks.contains(name)) {
        Message network = loadPretrained(name, imageNetSize, false, progress.part(0)).request;
        m_pretrainedNetworks[name] = std::move(network);
    }
    return m_pretrainedNetworks[name];
}

} // namespace taskscape
