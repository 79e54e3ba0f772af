#include "core/kernels/spectrum.h"

#include "core/base/memory.h"
#include "core/kernels/dispatch.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/spectrum.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

/// Step k applies the previous reflection, A -= v w' + w v', while it forms y = A u for the next one.
/// Each row is kept from the start of its diagonal span on, so no lane needs a mask: finished entries meet zeros.
/// A span is one AVX-512 vector or two of AVX2, summed in the same order, so both give the same bits.
template <typename T>
class Reduction {
public:
    explicit Reduction(View<T> matrix) : m_matrix(matrix), m_end(roundUp(matrix.rows, span))
    {
        thread_local Buffer<T> buffer;
        const View<T> vectors = buffer.matrix(5, m_end);
        std::fill_n(vectors.data, vectors.rows * vectors.rowStride, T{0});
        m_v = vectors.at(0, 0);
        m_w = vectors.at(1, 0);
        m_u = vectors.at(2, 0);
        m_y = vectors.at(3, 0);
        m_zeros = vectors.at(4, 0);
        for (Index row = 0; row < matrix.rows; ++row)
            std::fill(matrix.at(row, matrix.rows), matrix.at(row, m_end), T{0});
    }

    void run(Tridiagonal& result)
    {
        const Index size = m_matrix.rows;
        result.diagonal.resize(size);
        result.squaredOff.assign(size + 1, 0);
        for (Index step = 0; step < size; ++step) {
            const Index start = step / span * span;
            const T* row = m_matrix.at(step, 0);
            forEachVector(start, [&](Index j) HWY_ATTR {
                const auto once = hn::NegMulAdd(hn::Set(tag, m_v[step]), load(m_w + j), load(row + j));
                hn::Store(hn::NegMulAdd(hn::Set(tag, m_w[step]), load(m_v + j), once), tag, m_u + j);
                hn::Store(hn::Zero(tag), tag, m_y + j);
            });
            result.diagonal[step] = m_u[step];
            if (step + 1 == size)
                break;
            clearThrough(m_u, step);
            const T squaredNorm = dot(m_u, m_u, start);
            result.squaredOff[step + 1] = squaredNorm;

            // Scaled so that the reflection is I - u u'. A vanishing row needs none.
            const T norm = std::sqrt(squaredNorm);
            const T lead = m_u[step + 1];
            const T scale = squaredNorm > negligible ? 1 / std::sqrt(squaredNorm + std::abs(lead) * norm) : 0;
            forEachVector(start, [&](Index j) HWY_ATTR {
                const auto isLead = hn::Eq(hn::Iota(tag, static_cast<T>(j)), hn::Set(tag, static_cast<T>(step + 1)));
                const auto lengthened = hn::IfThenElseZero(isLead, hn::Set(tag, std::copysign(norm, lead)));
                hn::Store(hn::Mul(hn::Add(load(m_u + j), lengthened), hn::Set(tag, scale)), tag, m_u + j);
            });

            for (Index first = (step + 1) / groupRows * groupRows; first < size; first += groupRows)
                updateAndMultiply(first);

            const auto half = hn::Set(tag, dot(m_u, m_y, start) / 2);
            forEachVector(start, [&](Index j) HWY_ATTR {
                hn::Store(hn::NegMulAdd(half, load(m_u + j), load(m_y + j)), tag, m_w + j);
            });
            clearThrough(m_w, step);
            std::swap(m_u, m_v);
        }
    }

private:
    using Tag = hn::ScalableTag<T>;
    static constexpr Tag tag{};
    static constexpr Index lanes = hn::MaxLanes(Tag());
    static constexpr Index parts = HWY_MAX_BYTES >= 64 ? 1 : 2;
    static constexpr Index span = parts * lanes;
    static constexpr Index groupRows = HWY_MAX_BYTES >= 64 ? 4 : 2;
    static constexpr T negligible = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();

    static HWY_INLINE auto load(const T* values) { return hn::Load(tag, values); }

    template <typename Body>
    HWY_INLINE void forEachVector(Index start, const Body& body) const
    {
        for (Index j = start; j < m_end; j += lanes)
            body(j);
    }

    static HWY_INLINE void clearThrough(T* values, Index last)
    {
        for (Index j = last / span * span; j <= last; j += lanes)
            hn::Store(hn::IfThenZeroElse(hn::FirstN(tag, std::min(lanes, last + 1 - j)), load(values + j)), tag,
                      values + j);
    }

    static HWY_INLINE T sumOfSpan(const hn::Vec<Tag>* sums)
    {
#if HWY_MAX_BYTES >= 64
        const hn::Half<Tag> half;
        return hn::GetLane(hn::SumOfLanes(half, hn::Add(hn::LowerHalf(half, sums[0]), hn::UpperHalf(half, sums[0]))));
#else
        return hn::GetLane(hn::SumOfLanes(tag, hn::Add(sums[0], sums[1])));
#endif
    }

    HWY_INLINE T dot(const T* left, const T* right, Index start) const
    {
        hn::Vec<Tag> sums[parts];
        std::fill_n(sums, parts, hn::Zero(tag));
        for (Index j = start; j < m_end; j += span) {
#pragma GCC unroll 2
            for (Index part = 0; part < parts; ++part)
                sums[part] = hn::MulAdd(load(left + j + part * lanes), load(right + j + part * lanes), sums[part]);
        }
        return sumOfSpan(sums);
    }

    HWY_INLINE void updateAndMultiply(Index first)
    {
        hn::Vec<Tag> v[groupRows], w[groupRows], u[groupRows], sums[groupRows][parts];
        std::array<T*, groupRows> rows{};
        const T* const allV = m_v;
        const T* const allW = m_w;
        const T* const allU = m_u;
        T* const allY = m_y;
#pragma GCC unroll 4
        for (Index r = 0; r < groupRows; ++r) {
            rows[r] = first + r < m_matrix.rows ? m_matrix.at(first + r, 0) : m_zeros;
            v[r] = hn::Set(tag, allV[first + r]);
            w[r] = hn::Set(tag, allW[first + r]);
            u[r] = hn::Set(tag, allU[first + r]);
            sums[r][0] = sums[r][parts - 1] = hn::Zero(tag);
        }
        const auto visit = [&](Index j, Index part, bool mirrored) __attribute__((always_inline)) HWY_ATTR {
            const auto vj = load(allV + j);
            const auto wj = load(allW + j);
            const auto uj = load(allU + j);
            auto yj = mirrored ? load(allY + j) : hn::Zero(tag);
#pragma GCC unroll 4
            for (Index r = 0; r < groupRows; ++r) {
                const auto entries = hn::NegMulAdd(w[r], vj, hn::NegMulAdd(v[r], wj, load(rows[r] + j)));
                hn::Store(entries, tag, rows[r] + j);
                sums[r][part] = hn::MulAdd(entries, uj, sums[r][part]);
                yj = hn::MulAdd(entries, u[r], yj);
            }
            if (mirrored)
                hn::Store(yj, tag, allY + j);
        };
        const Index start = first / span * span;
#pragma GCC unroll 2
        for (Index part = 0; part < parts; ++part)
            visit(start + part * lanes, part, false);
        for (Index j = start + span, end = m_end; j < end; j += span) {
#pragma GCC unroll 2
            for (Index part = 0; part < parts; ++part)
                visit(j + part * lanes, part, true);
        }
#pragma GCC unroll 4
        for (Index r = 0; r < groupRows; ++r)
            allY[first + r] += sumOfSpan(sums[r]);
    }

    View<T> m_matrix;
    Index m_end;
    T* m_v;
    T* m_w;
    T* m_u;
    T* m_y;
    T* m_zeros;
};

void reduceFloats(View<float> upper, Tridiagonal& result)
{
    Reduction<float>(upper).run(result);
}

void reduceDoubles(View<double> upper, Tridiagonal& result)
{
    Reduction<double>(upper).run(result);
}

double rootIntegral(const Tridiagonal& matrix, double shift)
{
    // Nodes t = top * exp(-spacing * k), in units in which the squared eigenvalues sum to 1.
    constexpr Index nodes = 64;
    constexpr double spacing = 0.45;
    constexpr double top = 100;
    struct Nodes {
        std::array<double, nodes> at;
        std::array<double, nodes> inverseSquare;
    };
    static const Nodes grid = [] {
        Nodes made{};
        for (Index k = 0; k < nodes; ++k) {
            made.at[k] = top * std::exp(-spacing * static_cast<double>(k));
            made.inverseSquare[k] = 1 / (made.at[k] * made.at[k]);
        }
        return made;
    }();

    const Index size = std::ssize(matrix.diagonal);
    double trace = 0;
    double squares = 0;
    for (Index i = 0; i < size; ++i) {
        const double entry = matrix.diagonal[i] + shift;
        trace += entry;
        squares += entry * entry + 2 * matrix.squaredOff[i];
    }
    if (squares == 0)
        return 0;
    const double unit = std::sqrt(squares);

    // The determinant is the product of the pivots of LDL'. A dozen of them cannot overflow.
    constexpr Index pivotsPerLogarithm = 12;
    const hn::ScalableTag<double> tag;
    const auto one = hn::Set(tag, 1.0);
    HWY_ALIGN std::array<double, nodes> pivots, products, logDeterminants{};
    pivots.fill(1);
    products.fill(1);
    for (Index i = 0; i < size; ++i) {
        const auto diagonal = hn::Set(tag, (matrix.diagonal[i] + shift) / unit);
        const auto squaredOff = hn::Set(tag, matrix.squaredOff[i] / squares);
        const bool takesLogarithm = (i + 1) % pivotsPerLogarithm == 0 || i + 1 == size;
        for (Index k = 0; k < nodes; k += hn::MaxLanes(tag)) {
            const auto s = hn::LoadU(tag, &grid.inverseSquare[k]);
            const auto coupling = hn::Div(hn::Mul(squaredOff, s), hn::Load(tag, &pivots[k]));
            auto pivot = hn::MulAdd(hn::Sub(diagonal, coupling), s, one);
            pivot = hn::IfThenElse(hn::Eq(pivot, hn::Zero(tag)), one, pivot);
            hn::Store(pivot, tag, &pivots[k]);
            auto product = hn::Mul(hn::Load(tag, &products[k]), pivot);
            if (takesLogarithm) {
                hn::Store(hn::Add(hn::Load(tag, &logDeterminants[k]), hn::Log(tag, hn::Abs(product))), tag,
                          &logDeterminants[k]);
                product = one;
            }
            hn::Store(product, tag, &products[k]);
        }
    }

    double sum = 0;
    for (Index k = 0; k < nodes; ++k)
        sum += grid.at[k] * logDeterminants[k];
    // Above the nodes, log det = tr T / t^2 - tr T^2 / (2 t^4); below them it is linear in log t.
    static const double ratio = std::exp(-spacing);
    const double cubed = ratio * ratio * ratio;
    sum += trace / unit / top * ratio / (1 - ratio) - cubed / (1 - cubed) / (2 * top * top * top);
    const double slope = logDeterminants[nodes - 1] - logDeterminants[nodes - 2];
    sum += grid.at.back() * ratio / (1 - ratio) * (logDeterminants.back() + slope / (1 - ratio));
    return sum * spacing / std::numbers::pi * std::sqrt(unit);
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(reduceFloats);
HWY_EXPORT(reduceDoubles);
HWY_EXPORT(rootIntegral);

void tridiagonalise(View<float> upper, Tridiagonal& result)
{
    TASKSCAPE_KERNEL(reduceFloats)(upper, result);
}

void tridiagonalise(View<double> upper, Tridiagonal& result)
{
    TASKSCAPE_KERNEL(reduceDoubles)(upper, result);
}

double traceOfRoot(const Tridiagonal& matrix, double shift)
{
    return TASKSCAPE_KERNEL(rootIntegral)(matrix, shift);
}

} // namespace taskscape
#endif
