#include "core/training/networks/descent.h"

#include "core/training/networks/rows.h"

namespace taskscape {

Descent::Descent(Session& session)
    : network(session, Network::Mode::Training, session.request.has("resume/done") ? "resume/weights" : "weights"),
      kept(makeTensors(session.request.inner("resume/kept"), session.device)), m_session(session),
      m_seed(session.request.count("seed")), m_rates(session.request.at("rates").values<double>()),
      m_done(session.request.count("resume/done")),
      m_losses(m_done > 0 ? makeTensor(session.request.at("resume/losses"), session.device)
                          : at::zeros({2, std::min<Index>(steps(), 100)}, session.device))
{
    for (const auto& [name, values] : makeTensors(session.request.inner("resume/momenta"), session.device))
        m_momenta[name] = at::empty_like(network.weights().at(name)).copy_(values);
}

Tensor Descent::batchAt(Index step, Index count, Index stream)
{
    const Index batch = std::min(m_session.request.count("batch"), count);
    const Index epoch = step / (count / batch);
    auto& [held, order] = m_orders[stream];
    if (!order.defined() || held != epoch)
        order = at::randperm(count, generatorFor(m_seed, -1 - 2 * epoch - stream), at::kLong).to(m_session.device);
    held = epoch;
    return order.narrow(0, step % (count / batch) * batch, batch);
}

Tensor Descent::varied(const Tensor& inputs) const
{
    return m_session.request.count("augments") > 0 && inputs.dim() == 4 ? augmented(inputs) : inputs;
}

// A head that took no part has no gradient, and so does not decay either.
void Descent::update()
{
    constexpr double momentum = 0.9;
    constexpr double decay = 5e-4;
    const at::NoGradGuard noGradients;
    std::vector<Tensor> weights;
    std::vector<Tensor> gradients;
    std::vector<Tensor> velocities;
    for (const auto& [name, weight] : network.weights()) {
        if (!weight.grad().defined())
            continue;
        Tensor& velocity = m_momenta[name];
        weights.push_back(weight);
        gradients.push_back(std::move(weight.mutable_grad()));
        velocities.push_back(velocity.defined() ? velocity : at::zeros_like(weight));
        velocity = gradients.back();
    }
    // On a GPU each of these is one launch for all the weights.
    at::_foreach_add_(gradients, weights, decay);
    at::_foreach_add_(gradients, velocities, momentum);
    at::_foreach_add_(weights, gradients, -m_rates[m_done]);
}

Tensor Descent::lastStride() const
{
    Tensor squared = at::zeros({}, at::dtype(at::kDouble).device(m_session.device));
    for (const auto& [name, velocity] : m_momenta)
        squared += velocity.norm().square();
    return m_rates[m_done - 1] * squared.sqrt();
}

void Descent::save()
{
    m_session.save(makeMessage({{"losses", m_losses}})
                       .put("done", static_cast<double>(m_done))
                       .put("weights", makeMessage(network.weights()))
                       .put("momenta", makeMessage(m_momenta))
                       .put("kept", makeMessage(kept)));
}

void Descent::run(const std::function<Tensor(Index)>& lossAt, const std::function<void(Index)>& afterStep)
{
    const bool isFromScratch = m_session.request.inner("weights").blocks().empty();
    while (m_done < steps()) {
        // Otherwise a short run would end with statistics that are mostly their starting values.
        network.normMomentum = std::max(0.1, isFromScratch ? 1 / static_cast<double>(m_done + 1) : 0);
        at::manual_seed(seedFor(m_seed, m_done));
        const Tensor loss = lossAt(m_done);
        loss.backward();
        update();
        const Tensor stretch = m_losses.select(1, m_done * m_losses.size(1) / steps());
        stretch[0].add_(loss.detach());
        stretch[1].add_(1);
        ++m_done;
        // Each check waits for the device.
        if (constexpr Index checkInterval = 64; m_done % checkInterval == 0)
            requireFinite(m_losses);
        if (afterStep)
            afterStep(m_done);
        if (m_session.isTimeToSave())
            save();
        if (m_session.isReportDue())
            m_session.report(static_cast<double>(m_done) / static_cast<double>(steps()), losses());
    }
    requireFinite(m_losses);
    for (const auto& entry : network.weights())
        requireFinite(entry.second);
}

} // namespace taskscape
