#pragma once

#include "core/base/errors.h"
#include "core/encode/pretrained.h"
#include "core/training/budget.h"
#include "core/training/execution_plan.h"
#include "core/training/loss_curve.h"

#include <set>

namespace taskscape {

/// A network's loss, weights or outputs are not finite. A step catches it and marks its cells.
struct DivergenceError : std::runtime_error {
    DivergenceError() : std::runtime_error("A network diverged: its loss, weights or outputs are not finite.") {}
};

/// The time on one processor, or on the device, if nothing had been cached or shared with another measure.
struct TrainingCost {
    /// By the key of the request, so that one which is made several times counts once.
    std::map<Hash, double> requestSeconds;
    double otherSeconds = 0;
    bool usedCache = false;

    auto getFields(this auto& self) { return std::tie(self.requestSeconds, self.otherSeconds, self.usedCache); }
    void add(const TrainingCost& other);
    [[nodiscard]] double getTotalSeconds() const;
};

/// Identifies a network that is trained from scratch on `tasks` together, each with its own head.
struct NetworkId {
    Protocol protocol = Protocol::Transfer;
    Indices tasks;
    Index repeat = 0;

    auto operator<=>(const NetworkId&) const = default;
};

/// The tasks, the configuration and the learner that all learned measures share. Steps may use it from any thread.
/// A network is the part of a request that names it: its model, its seed and any weights.
class TransferExperiment {
public:
    /// Throws InputError if there is no learner, or the options do not suit the tasks.
    TransferExperiment(std::vector<ExperimentTask> tasks, std::optional<ImageShape> image, const LearnOptions& options,
                       std::uint64_t seed, const StageCache* cache, const Progress& progress);

    /// Receives each curve as it grows, on the thread that waits for it.
    std::function<void(const LossCurve&)> onCurve;

    [[nodiscard]] const ExperimentTask& getTask(Index index) const { return m_tasks.at(index); }
    [[nodiscard]] Index getTaskCount() const { return std::ssize(m_tasks); }
    [[nodiscard]] const TrainingConfig& getConfig() const { return m_config; }
    [[nodiscard]] const std::optional<ImageShape>& getImageShape() const { return m_image; }
    [[nodiscard]] const std::string& getEngine() const { return m_learner.engine(); }
    /// The same for every task: common random numbers make the differences between cells less noisy.
    [[nodiscard]] std::uint64_t getSeed(Index repeat) const { return computeHash(m_seed, repeat).low % 1'000'000'007; }

    /// Divides the threads among the `stepCount` steps that this process runs next. Returns how many may run at once.
    Index assignThreads(Index stepCount);
    /// The cost since the previous call.
    [[nodiscard]] TrainingCost takeCost() { return std::exchange(m_cost, {}); }
    /// Adds work that was done outside the learner to the cost.
    void addCost(double seconds);
    /// The wall time of `plan`, from a few timed steps of `network`.
    [[nodiscard]] double estimateSeconds(const ExecutionPlan& plan, const Message& network, const Progress& progress);

    [[nodiscard]] Message makeUntrainedNetwork(Protocol protocol, Index repeat = 0) const;
    /// `examples` of a task, with the name and size of its head.
    [[nodiscard]] Message makeRows(Index task, const Examples& examples) const;
    /// Returns the learner's reply. This and every function below that runs a network may throw DivergenceError.
    [[nodiscard]] Message sendRequest(Message request, std::string_view kind, const Progress& progress,
                                      const LossCurve& curve = {});

    /// From scratch, or fine-tuned from `start`. Only the first repeat reports its curve.
    [[nodiscard]] Message trainNetwork(const NetworkId& id, const LossCurve& curve, const Progress& progress,
                                       const Message* start = nullptr);
    [[nodiscard]] WorkEstimate estimateTrainingWork(const NetworkId& id, bool isFineTuning = false) const;

    /// A step for each of these networks that no earlier round trains. They are stored for all measures.
    [[nodiscard]] Round planSharedNetworks(const std::vector<NetworkId>& ids);
    /// Requires that its round has run.
    [[nodiscard]] Message getSharedNetwork(const NetworkId& id);

    /// `output` is "features", "logits" or "gram".
    [[nodiscard]] Matrix applyNetwork(Message network, Index task, const Examples& examples, const std::string& output,
                                      const Progress& progress);
    /// On the task's test rows, with its own head.
    [[nodiscard]] double computeAccuracy(const Message& network, Index task, const Progress& progress);
    /// A ResNet at ImageNet's image size, which is loaded once.
    [[nodiscard]] const Message& getPretrainedNetwork(const std::string& name, const Progress& progress);

private:
    /// The learner's reply to a training request.
    struct StoredReply {
        Hash key;
        Message values;
    };

    [[nodiscard]] Schedule makeSchedule(const NetworkId& id, bool isFineTuning) const;
    [[nodiscard]] Message makeTrainingRequest(const NetworkId& id, const Message* start) const;
    [[nodiscard]] Learner::Reply exchangeRequest(Message request, std::string_view kind, const Progress& progress,
                                                 LossCurve curve);
    /// Protocols that train the same network get the same identifier.
    [[nodiscard]] NetworkId normaliseId(NetworkId id) const;

    std::vector<ExperimentTask> m_tasks;
    std::vector<std::string> m_heads;
    std::optional<ImageShape> m_image;
    TrainingConfig m_config;
    std::uint64_t m_seed;
    Learner m_learner;
    Index m_threadsPerRequest = 1;
    std::mutex m_mutex;
    std::map<NetworkId, StoredReply> m_sharedNetworks;
    std::map<std::string, Message> m_pretrainedNetworks;
    std::set<Hash> m_requestKeys;
    TrainingCost m_cost;
};

[[nodiscard]] std::string formatTimeEstimate(const TransferExperiment& experiment, double seconds);

/// Adds "rates", "batch" and "augments".
Message& putSchedule(Message& request, const Schedule& schedule);

} // namespace taskscape
