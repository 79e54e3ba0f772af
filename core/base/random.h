#pragma once

#include "core/base/matrix.h"

#include <cmath>
#include <numbers>
#include <random>

namespace taskscape {

/// Seeded draws that are the same on every platform, which the standard's distributions and shuffle are not.
class Random {
public:
    explicit Random(std::uint64_t seed) : m_engine(seed) {}

    /// In [0, 1).
    double uniform() { return static_cast<double>(m_engine() >> 11) * 0x1p-53; }
    Index below(Index bound) { return static_cast<Index>(m_engine() % bound); }

    double normal()
    {
        const double radius = std::sqrt(-2 * std::log(1 - uniform()));
        return radius * std::cos(2 * std::numbers::pi * uniform());
    }

    Matrix normalMatrix(Index rows, Index columns)
    {
        Matrix values(rows, columns);
        std::generate_n(values.data(), values.size(), [this] { return normal(); });
        return values;
    }

    Indices permutation(Index size)
    {
        Indices order = firstIndices(size);
        for (Index last = size - 1; last > 0; --last)
            std::swap(order[last], order[below(last + 1)]);
        return order;
    }

private:
    std::mt19937_64 m_engine;
};

} // namespace taskscape
