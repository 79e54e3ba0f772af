#include "core/training/networks/requests.h"
#include "core/training/networks/rows.h"

#include <torch/optim/adam.h>
#include <torch/optim/lbfgs.h>

namespace taskscape {
namespace {

struct Head {
    Tensor weight;
    Tensor bias;

    Head(const Tensor& features, Index outputCount)
        : weight(at::zeros({outputCount, features.size(1)}, features.options()).set_requires_grad(true)),
          bias(at::zeros({outputCount}, features.options()).set_requires_grad(true))
    {
    }

    [[nodiscard]] Tensor operator()(const Tensor& features) const { return at::linear(features, weight, bias); }
};

Tensor frozenFeatures(Network& network, const Rows& rows)
{
    return rows.inPieces([&](const Tensor& inputs) { return network.features(inputs); });
}

/// Task2Vec's authors leave the probe in training mode, so each batch is normalised by its own statistics. The rows are
/// sorted by class, and so are shuffled first.
Tensor computeBatchFeatures(Network& network, const Rows& rows, Index batchSize)
{
    const at::NoGradGuard noGradients;
    const Tensor order = at::randperm(rows.size(), at::kLong).to(rows.labels.device());
    std::vector<Tensor> batches = order.tensor_split(divideUp(rows.size(), batchSize));
    for (Tensor& batch : batches)
        batch = network.features(rows.inputs(batch));
    const Tensor features = at::cat(batches).index_select(0, order.argsort());
    requireFinite(features);
    return features;
}

/// `steps` x `batch` rows, drawn with replacement and with these chances.
Tensor drawRows(const Tensor& chances, Index steps, Index batch)
{
    return at::multinomial(chances.cpu(), steps * batch, true).view({steps, batch}).to(chances.device());
}

/// As Task2Vec's authors fit it: ten epochs of 10,000 draws, by Adam.
Head fitHeadByAdam(const Tensor& features, const Rows& rows, const Tensor& chances, Index batchSize)
{
    Head head(features, rows.outputs);
    torch::optim::Adam adam({head.weight, head.bias}, torch::optim::AdamOptions(4e-4).weight_decay(1e-4));
    for (const Tensor& batch : drawRows(chances, 10 * divideUp(10'000, batchSize), batchSize).unbind()) {
        adam.zero_grad();
        at::cross_entropy_loss(head(features.index_select(0, batch)), rows.labels.index_select(0, batch)).backward();
        adam.step();
    }
    return head;
}

/// Logistic regression with an L2 penalty. The features of a backbone that was trained on another task are strongly
/// correlated, so a first-order method would stop far from the optimum and overstate the error.
Head fitHeadByLbfgs(const Tensor& features, const Rows& rows, Index maxIterations)
{
    constexpr double penalty = 1e-3;
    Head head(features, rows.outputs);
    torch::optim::LBFGS optimiser(
        {head.weight, head.bias},
        torch::optim::LBFGSOptions().max_iter(maxIterations).history_size(20).line_search_fn("strong_wolfe"));
    optimiser.step([&] {
        optimiser.zero_grad();
        const Tensor loss =
            at::cross_entropy_loss(head(features), rows.labels) + penalty / 2 * head.weight.square().sum();
        loss.backward();
        return loss;
    });
    return head;
}

} // namespace

// The features are standardised, so that a random backbone's small ones train as well as any others.
Message answerProbe(Session& session)
{
    const Rows rows(session, "rows");
    const Rows test(session, "test");
    Network network(session, Network::Mode::Frozen);
    const Tensor features = frozenFeatures(network, rows);
    session.report(0.6);
    const Tensor mean = features.mean(0);
    Tensor deviation = (features - mean).square().mean(0).sqrt();
    requireFinite(deviation);
    // A unit that hardly ever fires must not be blown up.
    deviation = deviation + 0.01 * deviation.mean() + 1e-30;
    const Head head = fitHeadByLbfgs((features - mean) / deviation, rows, session.request.count("iterations"));
    return makeMessage(
        {{"accuracy", computeAccuracy(head((frozenFeatures(network, test) - mean) / deviation), test.labels)}});
}

Message answerFisher(Session& session)
{
    constexpr Index batch = 64;
    at::manual_seed(session.request.count("seed"));
    const Rows rows(session, "rows");
    Network network(session, Network::Mode::Probing);
    const Tensor chances = rows.labels.bincount().to(at::kFloat).reciprocal().index_select(0, rows.labels);
    const Head head = fitHeadByAdam(computeBatchFeatures(network, rows, batch), rows, chances, batch);

    const Tensor batches = drawRows(chances, divideUp(session.request.count("draws"), batch), batch);
    Tensors sums;
    const auto add = [&](const std::string& name, const Tensor& squares) {
        sums.try_emplace(name, at::zeros_like(squares)).first->second += squares / batches.size(0);
    };
    for (Index step = 0; step < batches.size(0); ++step) {
        head.weight.mutable_grad().reset();
        const Tensor logits = head(network.features(rows.inputs(batches[step])));
        const Tensor labels = at::multinomial(logits.detach().softmax(1), 1).squeeze(1);
        at::cross_entropy_loss(logits, labels).backward();
        add("head", head.weight.grad().square());
        for (const auto& [name, weight] : network.weights()) {
            if (weight.grad().defined() && name.ends_with(".weight"))
                add("fisher/" + name, weight.grad().square().reshape({weight.size(0), -1}).mean(1));
            weight.mutable_grad().reset();
        }
        session.report(static_cast<double>(step) / static_cast<double>(batches.size(0)));
    }
    sums["head-weight"] = head.weight;
    sums["head-bias"] = head.bias;
    return makeMessage(sums);
}

} // namespace taskscape
