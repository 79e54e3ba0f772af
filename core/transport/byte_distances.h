#pragma once

#include "core/data/features.h"

#include <atomic>

namespace taskscape {

/// The squared distances between two sets of byte rows, in stored units, gathered from products that were taken for
/// another purpose. With wide rows those products are most of the work of transport.
class ByteDistances {
public:
    ByteDistances(FeaturesPtr left, const FeaturesPtr& right);

    /// A block of left * (right - byteBias)', as `multiply` gives it. Any thread may add one; none may overlap.
    void addProducts(Index firstLeft, Index firstRight, View<const double> products);
    [[nodiscard]] bool isComplete() const { return m_filled == m_squared.size(); }

    /// With a row for each of `source`'s, which is either set.
    [[nodiscard]] View<const float> from(const FeaturesPtr& source) const;

private:
    FeaturesPtr m_left;
    Vector m_leftTerms;
    RowVector m_rightTerms;
    MatrixOf<float> m_squared;
    std::atomic<Index> m_filled = 0;
};

} // namespace taskscape
