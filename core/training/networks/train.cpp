#include "core/training/networks/descent.h"
#include "core/training/networks/requests.h"
#include "core/training/networks/rows.h"

namespace taskscape {

// The tasks' rows are pooled, so that a batch's statistics are those of all of them.
Message answerTrain(Session& session)
{
    std::vector<Rows> tasks;
    std::vector<Index> starts{0};
    for (Index task = 0; task < session.request.count("tasks"); ++task)
        starts.push_back(starts.back() + tasks.emplace_back(session, std::to_string(task)).size());
    Descent descent(session);
    Network& network = descent.network;
    // Makes every weight, so that even an untrained network is whole.
    if (descent.steps() == 0) {
        network = network.frozen();
        for (const Rows& task : tasks)
            std::ignore = network.head(network.features(task.inputs(at::zeros({1}, task.labels.options()))), task.head,
                                       task.outputs);
    }
    descent.run([&](Index step) {
        const Tensor batch = descent.batchAt(step, starts.back());
        std::vector<Tensor> chosen(tasks.size());
        std::vector<Tensor> inputs(tasks.size());
        for (std::size_t k = 0; k < tasks.size(); ++k) {
            chosen[k] = tasks.size() == 1
                            ? batch
                            : batch.masked_select(batch.ge(starts[k]) & batch.lt(starts[k + 1])) - starts[k];
            inputs[k] = tasks[k].inputs(chosen[k]);
        }
        const Tensor features = network.features(descent.varied(tasks.size() == 1 ? inputs[0] : at::cat(inputs)));
        Tensor sum;
        for (Index k = 0, first = 0; k < std::ssize(tasks); first += chosen[k++].size(0)) {
            const Tensor logits =
                network.head(features.narrow(0, first, chosen[k].size(0)), tasks[k].head, tasks[k].outputs);
            const Tensor own =
                at::cross_entropy_loss(logits, tasks[k].labels.index_select(0, chosen[k]), {}, at::Reduction::Sum);
            sum = k == 0 ? own : sum + own;
        }
        return sum / batch.size(0);
    });
    return makeMessage({{"losses", descent.losses()}}).put("weights", makeMessage(network.weights()));
}

} // namespace taskscape
