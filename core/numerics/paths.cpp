#include "core/numerics/paths.h"

#include "core/base/random.h"

namespace taskscape {
namespace {

Indices exactPath(const Matrix& costs, std::optional<Index> first, const Progress& progress)
{
    const Index size = costs.rows();
    // The cheapest path through a set of points that ends at each of them.
    Matrix best = Matrix::Constant(Index{1} << size, size, HUGE_VAL);
    for (Index set = 1; set < best.rows(); ++set) {
        if (set % 4096 == 0)
            progress.throwIfCancelled();
        for (Index end = 0; end < size; ++end) {
            if (const Index before = set ^ Index{1} << end; before < set)
                best(set, end) = before > 0                   ? (best.row(before) + costs.row(end)).minCoeff()
                                 : end == first.value_or(end) ? 0
                                                              : HUGE_VAL;
        }
    }
    Indices path(size);
    RowVector onward = RowVector::Zero(size);
    for (Index set = best.rows() - 1, place = size - 1; place >= 0; --place) {
        (best.row(set) + onward).minCoeff(&path[place]);
        onward = costs.row(path[place]);
        set ^= Index{1} << path[place];
    }
    return path;
}

/// Applies every reversal, and every move of up to three points, that saves anything.
void improve(const Matrix& costs, Indices& path, Index fixed)
{
    const Index size = std::ssize(path);
    const double rounding = 1e-12 * costs.cwiseAbs().maxCoeff();
    const auto link = [&](Index a, Index b) {
        return a < 0 || b < 0 || a >= size || b >= size ? 0 : costs(path[a], path[b]);
    };
    for (bool isBetter = true; std::exchange(isBetter, false);) {
        for (Index i = fixed; i < size; ++i) {
            for (Index j = i + 1; j < size; ++j) {
                const double cut = link(i - 1, i) + link(j, j + 1) - rounding;
                const auto begin = path.begin();
                if (link(i - 1, j) + link(i, j + 1) < cut) {
                    std::reverse(begin + i, begin + j + 1);
                    isBetter = true;
                    continue;
                }
                for (const Index middle : {i + 1, i + 2, i + 3, j - 2, j - 1, j}) {
                    if (middle > i && middle <= j &&
                        link(i - 1, middle) + link(j, i) + link(middle - 1, j + 1) < cut + link(middle - 1, middle)) {
                        std::rotate(begin + i, begin + middle, begin + j + 1);
                        isBetter = true;
                        break;
                    }
                }
            }
        }
    }
}

Indices searchedPath(const Matrix& costs, std::optional<Index> first, const Progress& progress)
{
    const Index size = costs.rows();
    Random random(0);
    Indices best;
    for (Index attempt = 0; attempt < std::clamp<Index>(4'000'000 / (size * size), 4, 400); ++attempt) {
        progress.throwIfCancelled();
        Indices path = random.permutation(size);
        std::iter_swap(path.begin(), std::ranges::find(path, first.value_or(path.front())));
        for (auto next = path.begin() + 2; next != path.end(); ++next)
            std::iter_swap(next, std::min_element(next, path.end(), [&](auto a, auto b) {
                               return costs(next[-1], a) < costs(next[-1], b);
                           }));
        improve(costs, path, first ? 1 : 0);
        if (best.empty() || pathCost(costs, path) < pathCost(costs, best))
            best = std::move(path);
    }
    return best;
}

} // namespace

Indices cheapestPath(const Matrix& costs, std::optional<Index> first, const Progress& progress)
{
    Indices path = (costs.rows() <= maxExactPathPoints ? exactPath : searchedPath)(costs, first, progress);
    if (!first && path.back() < path.front())
        std::ranges::reverse(path);
    return path;
}

double pathCost(const Matrix& costs, const Indices& path)
{
    return std::inner_product(path.begin(), path.end() - 1, path.begin() + 1, 0.0, std::plus(),
                              [&](auto a, auto b) { return costs(a, b); });
}

} // namespace taskscape
