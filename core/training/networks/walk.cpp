#include "core/training/networks/descent.h"
#include "core/training/networks/requests.h"
#include "core/training/networks/rows.h"

namespace taskscape {
namespace {

/// For each row, sqrt(2 KL) from one prediction to another.
Tensor strideBetween(const Tensor& before, const Tensor& after)
{
    const Tensor from = before.to(at::kDouble).log_softmax(1);
    return (2 * (from.exp() * (from - after.to(at::kDouble).log_softmax(1))).sum(1)).clamp_min(0).sqrt();
}

/// Source row i with target row j.
struct Pairs {
    Tensor i;
    Tensor j;
};

/// Entries of a coupling that is stored as its diagonal blocks, one below another.
Pairs pairsAt(const Tensor& entries, Index block)
{
    const Tensor rows = entries.div(block, "floor");
    return {rows, rows - rows.remainder(block) + entries.remainder(block)};
}

/// The two tasks, and what a network makes of their mixtures.
struct Ends {
    Ends(const Session& session, const std::string& prefix)
        : source(session, prefix + "source"), target(session, prefix + "target"), from(source.inputs()),
          to(target.inputs())
    {
    }

    [[nodiscard]] Tensor logits(Network& network, const Tensor& inputs) const
    {
        return network.head(network.features(inputs), source.head, source.outputs);
    }

    [[nodiscard]] Tensor logits(Network& network, const Rows& rows) const
    {
        return rows.inPieces([&](const Tensor& inputs) { return logits(network, inputs); });
    }

    /// What `of` makes of each piece of the pairs and its mixed inputs, joined.
    [[nodiscard]] Tensor overPairs(const Pairs& pairs, double share,
                                   const std::function<Tensor(const Pairs&, const Tensor&)>& of) const
    {
        // With the channels last, an image is one run of memory.
        const auto rowsAt = [](const Tensor& all, const Tensor& rows) {
            return all.dim() == 4 ? all.permute({0, 2, 3, 1}).index_select(0, rows).permute({0, 3, 1, 2})
                                  : all.index_select(0, rows);
        };
        const Index piece = pieceSize(from.numel() / from.size(0), from.device());
        std::vector<Tensor> parts;
        for (Index first = 0; first < pairs.i.size(0); first += piece) {
            const Pairs some{pairs.i.slice(0, first, first + piece), pairs.j.slice(0, first, first + piece)};
            parts.push_back(of(some, rowsAt(from, some.i).lerp_(rowsAt(to, some.j), share)));
        }
        return at::cat(parts);
    }

    /// Of each pair, against its soft label.
    [[nodiscard]] Tensor losses(const Tensor& logits, const Pairs& pairs, double share) const
    {
        const Tensor logs = logits.log_softmax(1);
        const auto lossOn = [&](const Rows& side, const Tensor& rows) {
            return at::nll_loss(logs, side.labels.index_select(0, rows), {}, at::Reduction::None);
        };
        return (1 - share) * lossOn(source, pairs.i) + share * lossOn(target, pairs.j);
    }

    [[nodiscard]] Tensor losses(Network& network, const Pairs& pairs, double share) const
    {
        return overPairs(pairs, share,
                         [&](const Pairs& some, const Tensor& x) { return losses(logits(network, x), some, share); });
    }

    Rows source;
    Rows target;
    Tensor from;
    Tensor to;
};

/// Both predictions are of the same input; only the weights move.
Tensor groundCost(const Ends& ends, Network& before, Network& after, const Pairs& pairs, double time,
                  const std::function<void(Index done)>& onPiece)
{
    Index done = 0;
    return ends.overPairs(pairs, time, [&](const Pairs&, const Tensor& inputs) {
        onPiece(done += inputs.size(0));
        return strideBetween(ends.logits(before, inputs), ends.logits(after, inputs));
    });
}

class Walk {
public:
    explicit Walk(Session& session)
        : m_session(session), m_kind(session.request.text("walk")), m_descent(session), m_ends(session, ""),
          m_heldOut(session, "held-out-"), m_test(session, "test"), m_checkpoints(session.request.count("checkpoints")),
          m_last(session, Network::Mode::Frozen, session.request.has("resume/done") ? "resume/kept/last" : "weights")
    {
        const auto doubles = at::dtype(at::kDouble).device(session.device);
        if (m_kind == "coupled") {
            m_coupling = makeTensor(session.request.at("coupling"), session.device);
            m_entries = (m_coupling.flatten() > (session.request.count("dense") > 0 ? -1 : 0)).nonzero().squeeze(1);
            m_descent.kept.try_emplace("cost", at::zeros_like(m_coupling));
        }
        m_descent.kept.try_emplace("travel", at::zeros({}, doubles));
        if (m_descent.kept.try_emplace("path", at::zeros({m_checkpoints + 1, PathColumns}, doubles)).second)
            arrive(0, m_last);
    }

    Message run()
    {
        m_descent.run([this](Index step) { return lossAt(step); }, [this](Index done) { afterStep(done); });
        if (m_descent.steps() == 0)
            arrive(1, m_last);
        requireFinite(m_descent.kept["path"]);
        Tensor squared = at::zeros({}, m_session.device);
        for (const auto& [name, start] : makeTensors(m_session.request.inner("weights"), m_session.device)) {
            if (const Tensor& now = m_descent.network.weights().at(name); now.requires_grad())
                squared += (now.detach() - start).square().sum();
        }
        Tensors reply{{"path", m_descent.kept["path"]},
                      {"losses", m_descent.losses()},
                      {"displacement", squared.sqrt().to(at::kDouble)}};
        if (m_kind == "coupled")
            requireFinite(reply["cost"] = m_descent.kept["cost"]);
        return makeMessage(reply);
    }

private:
    [[nodiscard]] double timeAt(Index checkpoint) const
    {
        return static_cast<double>(checkpoint) / static_cast<double>(m_checkpoints);
    }

    /// The target's fraction of the inputs at which a coupled trajectory is measured.
    [[nodiscard]] double getCheckpointFraction(Index checkpoint) const
    {
        return m_session.request.at("checkpoint-fractions").values<double>()[checkpoint];
    }

    Tensor plainLoss(const Rows& rows, Index step, Index stream)
    {
        const Tensor batch = m_descent.batchAt(step, rows.size(), stream);
        return at::cross_entropy_loss(m_ends.logits(m_descent.network, m_descent.varied(rows.inputs(batch))),
                                      rows.labels.index_select(0, batch));
    }

    /// Each of these source rows with a partner from its block, drawn as the coupling says.
    [[nodiscard]] Pairs drawPairs(const Tensor& rows) const
    {
        const Index block = m_coupling.size(1);
        return pairsAt(rows * block + at::multinomial(m_coupling.index_select(0, rows), 1).squeeze(1), block);
    }

    Tensor lossAt(Index step)
    {
        if (m_kind == "finetune")
            return plainLoss(m_ends.target, step, 1);
        const double share = m_session.request.at("shares").values<double>()[step];
        if (m_kind == "uncoupled") {
            const Tensor onTarget = plainLoss(m_ends.target, step, 1);
            return (1 - share) * plainLoss(m_ends.source, step, 0) + share * onTarget;
        }
        const Pairs pairs = drawPairs(m_descent.batchAt(step, m_ends.source.size()));
        const Tensor from = m_descent.varied(m_ends.source.inputs(pairs.i));
        const Tensor inputs = from.lerp_(m_descent.varied(m_ends.target.inputs(pairs.j)), share);
        return m_ends.losses(m_ends.logits(m_descent.network, inputs), pairs, share).mean();
    }

    void afterStep(Index done)
    {
        if (m_kind == "finetune")
            m_descent.kept["travel"] += m_descent.lastStride();
        const Index checkpoint = done * m_checkpoints / m_descent.steps();
        if (checkpoint > (done - 1) * m_checkpoints / m_descent.steps())
            arrive(checkpoint, m_descent.network.frozen());
    }

    Tensor strideTo(Network& now, Index checkpoint)
    {
        const double time = timeAt(checkpoint - 1);
        if (m_kind == "coupled") {
            const Tensor cost =
                groundCost(m_ends, m_last, now, pairsAt(m_entries, m_coupling.size(1)),
                           getCheckpointFraction(checkpoint - 1), [&](Index) { m_session.report(timeAt(checkpoint)); });
            m_descent.kept["cost"].view(-1).index_add_(0, m_entries, cost);
            return cost.dot(m_coupling.flatten().index_select(0, m_entries)) / m_coupling.sum();
        }
        const auto meanOn = [&](const Rows& rows) {
            Tensor& logits = m_lastLogits[&rows];
            const Tensor before = logits.defined() ? logits : m_ends.logits(m_last, rows);
            logits = m_ends.logits(now, rows);
            return strideBetween(before, logits).mean();
        };
        return m_kind == "finetune" ? meanOn(m_ends.target)
                                    : (1 - time) * meanOn(m_ends.source) + time * meanOn(m_ends.target);
    }

    /// For Gao and Chaudhari's Theorem 7. The held-out rows come paired already.
    void noteLosses(Network& now, double time, const Tensor& row)
    {
        at::manual_seed(m_session.request.count("seed"));
        const auto everyRow = [](const Rows& rows) { return at::arange(rows.size(), rows.labels.options()); };
        const Pairs pairs = drawPairs(everyRow(m_ends.source));
        const Tensor losses = m_ends.losses(now, pairs, time);
        const Tensor heldOut = m_heldOut.losses(now, {everyRow(m_heldOut.source), everyRow(m_heldOut.target)}, time);
        row[PathTrainingLoss] = losses.mean();
        row[PathHeldOutLoss] = heldOut.mean();
        row[PathLossChange] = (losses - m_ends.losses(m_last, pairs, time)).abs().mean();
        row[PathLargestLoss] = at::maximum(losses.max(), heldOut.max());
    }

    void arrive(Index checkpoint, Network now)
    {
        const Tensor path = m_descent.kept["path"];
        const Tensor row = path[checkpoint];
        row[PathTime] = timeAt(checkpoint);
        row[PathAccuracy] = computeAccuracy(m_ends.logits(now, m_test), m_test.labels);
        row[PathTravel] = m_descent.kept["travel"];
        if (checkpoint > 0)
            row[PathLength] = path[checkpoint - 1][PathLength] + strideTo(now, checkpoint);
        if (m_kind == "coupled")
            noteLosses(now, getCheckpointFraction(checkpoint), row);
        m_last = std::move(now);
        for (const auto& [name, weight] : m_last.weights())
            m_descent.kept["last/" + name] = weight;
    }

    Session& m_session;
    std::string m_kind;
    Descent m_descent;
    Ends m_ends;
    Ends m_heldOut;
    Rows m_test;
    Index m_checkpoints;
    /// As it was at the last checkpoint.
    Network m_last;
    /// Its logits of each task's rows, once they have been computed.
    std::map<const Rows*, Tensor> m_lastLogits;
    Tensor m_coupling;
    /// Those of the coupling whose cost is wanted.
    Tensor m_entries;
};

} // namespace

Message answerWalk(Session& session)
{
    return Walk(session).run();
}

Message answerCost(Session& session)
{
    const Ends ends(session, "");
    const Index block = session.request.count("block");
    Network before(session, Network::Mode::Frozen);
    Network after(session, Network::Mode::Frozen, "later");
    const Pairs pairs = pairsAt(at::arange(ends.source.size() * block, ends.source.labels.options()), block);
    const auto report = [&](Index done) {
        session.report(static_cast<double>(done) / static_cast<double>(pairs.i.size(0)));
    };
    return makeMessage(
        {{"cost", groundCost(ends, before, after, pairs, session.request.number("time"), report).view({-1, block})}});
}

} // namespace taskscape
