#include "core/numerics/mantel.h"

#include "core/base/random.h"

namespace taskscape {
namespace {

constexpr double maxEnumerated = 40320;
constexpr Index sampledPermutations = 9999;

/// So that the sums of one pass lose nothing to a large mean.
Matrix standardised(const Matrix& values)
{
    const auto known = values.array().isFinite();
    const Matrix centred = values.array() - known.select(values, 0).sum() / static_cast<double>(known.count());
    return centred / known.select(centred, 0).cwiseAbs().maxCoeff();
}

double permutedPearson(const Matrix& a, const Matrix& b, const Indices& rows, const Indices& columns)
{
    double count = 0;
    double sumX = 0;
    double sumY = 0;
    double squaresX = 0;
    double squaresY = 0;
    double products = 0;
    for (Index row = 0; row < a.rows(); ++row) {
        for (Index column = 0; column < a.cols(); ++column) {
            const double x = a(rows[row], columns[column]);
            const double y = b(row, column);
            if (std::isnan(x + y))
                continue;
            ++count;
            sumX += x;
            sumY += y;
            squaresX += x * x;
            squaresY += y * y;
            products += x * y;
        }
    }
    return count < 3 ? missing
                     : (count * products - sumX * sumY) /
                           std::sqrt((count * squaresX - sumX * sumX) * (count * squaresY - sumY * sumY));
}

} // namespace

MantelTest mantelTest(const Matrix& a, const Matrix& b, bool sameTasks, const Progress& progress)
{
    constexpr double tie = 1e-12;
    const Matrix x = standardised(a);
    const Matrix y = standardised(b);
    Indices rows = firstIndices(a.rows());
    Indices columns = firstIndices(a.cols());
    MantelTest test{permutedPearson(x, y, rows, columns)};
    if (!std::isfinite(test.r))
        return {};
    const auto factorial = [](Index n) { return std::tgamma(static_cast<double>(n) + 1); };
    test.isExact = factorial(a.rows()) * (sameTasks ? 1 : factorial(a.cols())) < maxEnumerated + 1;
    Random random(0);
    const auto next = [&] {
        if (test.isExact)
            return std::ranges::next_permutation(rows).found ||
                   (!sameTasks && std::ranges::next_permutation(columns).found);
        rows = random.permutation(a.rows());
        columns = random.permutation(a.cols());
        return test.permutations <= sampledPermutations;
    };
    Index asExtreme = 0;
    do {
        progress.throwIfCancelled();
        // A permutation that leaves no r counts against the finding.
        asExtreme += std::abs(permutedPearson(x, y, rows, sameTasks ? rows : columns)) < std::abs(test.r) - tie ? 0 : 1;
        ++test.permutations;
    } while (next());
    test.p = static_cast<double>(asExtreme) / static_cast<double>(test.permutations);
    return test;
}

} // namespace taskscape
