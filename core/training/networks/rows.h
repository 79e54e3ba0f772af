#pragma once

#include "core/training/networks/network.h"

namespace taskscape {

/// A task's rows as they were sent, made into a network's inputs a batch at a time.
class Rows {
public:
    Rows(const Session& session, const std::string& name);

    [[nodiscard]] Index size() const { return m_stored.size(0); }
    [[nodiscard]] Tensor inputs(const Tensor& rows) const { return prepared(m_stored.index_select(0, rows)); }
    [[nodiscard]] Tensor inputs() const { return prepared(m_stored); }
    /// `of` is given the inputs in pieces that stay in the cache. Returns what it gives, joined.
    [[nodiscard]] Tensor inPieces(const std::function<Tensor(const Tensor&)>& of) const;

    Tensor labels;
    /// Its head's name and size.
    std::string head;
    Index outputs = 0;

private:
    [[nodiscard]] Tensor prepared(const Tensor& stored) const;

    Tensor m_stored;
    double m_scale;
    double m_offset;
    /// The side that a pretrained network takes, or 0.
    Index m_side;
};

/// How many inputs of this many values go through a frozen network at once.
[[nodiscard]] Index pieceSize(Index values, at::Device device);

/// Each image shifted by up to four pixels, and mirrored half of the time.
[[nodiscard]] Tensor augmented(const Tensor& images);

[[nodiscard]] Tensor computeAccuracy(const Tensor& logits, const Tensor& labels);

} // namespace taskscape
