#pragma once

#include "core/training/networks/network.h"

namespace taskscape {

/// Stochastic gradient descent with momentum on the request's schedule, which saves checkpoints and resumes from one.
class Descent {
public:
    explicit Descent(Session& session);

    /// Takes the steps that are left. Each one's random draws are seeded by its number.
    void run(const std::function<Tensor(Index step)>& lossAt, const std::function<void(Index done)>& afterStep = {});

    /// That step's rows among `count`. Every epoch has an order of its own.
    [[nodiscard]] Tensor batchAt(Index step, Index count, Index stream = 0);
    /// Augmented, if the schedule says so.
    [[nodiscard]] Tensor varied(const Tensor& inputs) const;
    /// The Euclidean length of the last step.
    [[nodiscard]] Tensor lastStride() const;
    [[nodiscard]] Index steps() const { return std::ssize(m_rates); }
    /// The mean loss over each of at most 100 equal stretches.
    [[nodiscard]] Tensor losses() const { return m_losses[0] / m_losses[1]; }

    Network network;
    /// Whatever else a checkpoint must hold.
    Tensors kept;

private:
    void update();
    void save();

    Session& m_session;
    Index m_seed;
    std::span<const double> m_rates;
    Index m_done;
    Tensors m_momenta;
    /// Sums, and counts.
    Tensor m_losses;
    /// For each stream, the last epoch that was asked for, and its order.
    std::map<Index, std::pair<Index, Tensor>> m_orders;
};

} // namespace taskscape
