#include "core/queries/shift/max_test.h"

#include <hwy/contrib/sort/vqsort.h>

#include <bit>

namespace taskscape {
namespace {

constexpr std::uint64_t indexMask = std::bit_ceil(std::uint64_t{maxPermutationCount + 1}) - 1;

/// For each value, minus the number of values that are at least as large.
Eigen::ArrayXd rankDescending(const Eigen::ArrayXd& values)
{
    // Each key has an index in its low bits, below the bits of a double that are ordered as an integer. Rounding can
    // only merge nearly equal values into ties.
    std::vector<std::uint64_t> keys(values.size());
    for (Index index = 0; index < values.size(); ++index) {
        const auto bits = std::bit_cast<std::uint64_t>(values[index] + 0.0);
        keys[index] = ((bits >> 63 != 0 ? ~bits : bits | 1ULL << 63) & ~indexMask) | index;
    }
    hwy::Sorter()(keys.data(), keys.size(), hwy::SortAscending());
    Eigen::ArrayXd ranks(values.size());
    Index firstTie = 0;
    for (Index k = 0; k < values.size(); ++k) {
        firstTie = (keys[k] ^ keys[firstTie]) > indexMask ? k : firstTie;
        ranks[static_cast<Index>(keys[k] & indexMask)] = static_cast<double>(firstTie - values.size());
    }
    return ranks;
}

} // namespace

Statistics standardiseStatistics(const Statistics& statistics)
{
    if (statistics.minCoeff() == statistics.maxCoeff())
        return Statistics::Zero(statistics.size());
    const Eigen::ArrayXd centred = statistics.cast<double>() - statistics.cast<double>().mean();
    return (centred / std::sqrt(centred.square().mean())).cast<float>();
}

double MaxTest::addHypothesis(const Statistics& statistics)
{
    const Eigen::ArrayXd standard = standardiseStatistics(statistics).cast<double>();
    // So few bits that scores which differ are never merged by `rankDescending`.
    constexpr double resolution = 0x1p-18;
    const Eigen::ArrayXd scores =
        rankDescending(standard) + resolution * ((0.5 + 0.5 * standard / (1 + standard.abs())) / resolution).floor();
    const std::scoped_lock lock(m_mutex);
    m_maxScores = m_hypothesisCount++ == 0 ? scores : m_maxScores.max(scores).eval();
    return scores[0];
}

TestFamily::TestFamily(const std::vector<const MaxTest*>& tests, double levelFraction) : m_levelFraction(levelFraction)
{
    for (const MaxTest* test : tests) {
        if (test->getHypothesisCount() == 0)
            continue;
        const Eigen::ArrayXd& inner = test->getMaxScores();
        const Eigen::ArrayXd scores = rankDescending(inner) + (inner - inner.floor());
        m_maxScores = m_testCount++ == 0 ? scores : m_maxScores.max(scores).eval();
    }
    std::ranges::sort(m_maxScores);
}

double TestFamily::getPValue(const MaxTest& test, double score) const
{
    const auto computePValue = [&](double inner) {
        const double outer = -static_cast<double>((test.getMaxScores() >= inner).count()) + (inner - std::floor(inner));
        return static_cast<double>(m_maxScores.end() - std::ranges::lower_bound(m_maxScores, outer)) /
               static_cast<double>(m_maxScores.size());
    };
    // No hypothesis is more significant than its test.
    return std::min(1.0, std::max(computePValue(score), computePValue(test.getMaxScores()[0])) / m_levelFraction);
}

double TestFamily::getPValue(const MaxTest& test) const
{
    return test.getHypothesisCount() == 0 ? missing : getPValue(test, test.getMaxScores()[0]);
}

double TestFamily::getHypothesisFraction(const MaxTest& test) const
{
    return m_levelFraction / static_cast<double>(std::max<Index>(1, m_testCount * test.getHypothesisCount()));
}

} // namespace taskscape
