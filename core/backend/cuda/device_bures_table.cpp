#include "core/backend/cuda/device_bures_table.h"

#include "core/backend/cuda/scan_checker.h"
#include "core/base/parallel.h"
#include "core/numerics/bures_overlap.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

/// Classes of similar rank, whose unit factors are padded with zero rows to the largest.
struct FactorBlock {
    std::vector<const Gaussian*> classes;
    /// Each class's index in its list.
    Indices indices;
    Index rank = 0;
};

/// In ascending order of rank.
std::vector<FactorBlock> makeFactorBlocks(const std::vector<GaussianPtr>& list)
{
    // These bound the memory of a call to the device, and the time until it can be cancelled.
    constexpr Index maxValueCount = Index{1} << 23;
    constexpr Index maxClassCount = 128;
    Indices order = firstIndices(std::ssize(list));
    std::ranges::stable_sort(order, {}, [&](auto index) { return list[index]->rank(); });
    std::vector<FactorBlock> blocks;
    for (const std::int32_t index : order) {
        const Gaussian& gaussian = *list[index];
        const Index rank = std::max<Index>(gaussian.rank(), 1);
        const Index classCount = blocks.empty() ? maxClassCount : std::ssize(blocks.back().classes);
        if (classCount == maxClassCount || (classCount + 1) * rank * gaussian.width() > maxValueCount ||
            rank > 2 * blocks.back().classes.front()->rank() + 16)
            blocks.emplace_back();
        blocks.back().classes.push_back(&gaussian);
        blocks.back().indices.push_back(index);
        blocks.back().rank = rank;
    }
    return blocks;
}

MatrixOf<float> stackUnitFactors(const FactorBlock& block)
{
    MatrixOf<float> stacked(std::ssize(block.classes) * block.rank, block.classes.front()->width());
    parallelFor(std::ssize(block.classes), [&](Index k) {
        auto factor = stacked.middleRows(k * block.rank, block.rank);
        factor.setZero();
        block.classes[k]->writeUnitFactor(makeView(factor.topRows(block.classes[k]->rank())));
    });
    return stacked;
}

/// The sum of the roots of the largest `rank` of the ascending `eigenvalues`. The others are from the padding.
Approximation sumSingularValues(std::span<const double> eigenvalues, Index rank)
{
    // An estimate for a backward stable eigensolver, and for the roundoffs of the Gram matrix.
    const double eigenvalueError = (4 + std::sqrt(static_cast<double>(eigenvalues.size()))) *
                                   std::numeric_limits<double>::epsilon() * std::abs(eigenvalues.back());
    // Rounding a unit factor to float changes the nuclear norm of the product by at most one roundoff.
    Approximation overlap{0, std::numeric_limits<float>::epsilon()};
    for (const double eigenvalue : eigenvalues.last(rank)) {
        overlap.value += std::sqrt(std::max(eigenvalue, 0.0));
        overlap.error += std::sqrt(std::max(eigenvalue, 0.0) + eigenvalueError) -
                         std::sqrt(std::max(eigenvalue - eigenvalueError, 0.0));
    }
    return overlap;
}

class DeviceBuresTable {
public:
    DeviceBuresTable(Device& device, const std::vector<GaussianPtr>& rows, const std::vector<GaussianPtr>& columns,
                     const Progress& progress)
        : m_device(device), m_isSymmetric(&rows == &columns), m_rowBlocks(makeFactorBlocks(rows)),
          m_columnBlocks(makeFactorBlocks(columns)), m_progress(progress),
          m_table(Matrix::Zero(std::ssize(rows), std::ssize(columns)))
    {
    }

    std::optional<Matrix> compute()
    {
        std::atomic<bool> fitsInMemory = true;
        const auto fillCell = [&](Index cell) {
            const Index row = cell / std::ssize(m_columnBlocks);
            const Index column = cell % std::ssize(m_columnBlocks);
            if (fitsInMemory && (!m_isSymmetric || row <= column) &&
                !fillBlock(m_rowBlocks[row], m_columnBlocks[column], m_isSymmetric && row == column))
                fitsInMemory = false;
        };
        // While the device runs one block, the host prepares or checks the others.
        parallelFor(std::ssize(m_rowBlocks) * std::ssize(m_columnBlocks), fillCell, 4);
        return fitsInMemory ? std::optional(std::move(m_table)) : std::nullopt;
    }

private:
    bool fillBlock(const FactorBlock& rows, const FactorBlock& columns, bool isOnDiagonal)
    {
        m_progress.throwIfCancelled();
        // The order of the Gram matrices is the left rank.
        const bool isTransposed = columns.rank < rows.rank;
        const FactorBlock& left = isTransposed ? columns : rows;
        const FactorBlock& right = isTransposed ? rows : columns;
        std::vector<DeviceFactorPair> pairs;
        for (std::int32_t i = 0; i < std::ssize(left.classes); ++i) {
            for (std::int32_t j = isOnDiagonal ? i + 1 : 0; j < std::ssize(right.classes); ++j) {
                if (left.classes[i]->moments().hash != right.classes[j]->moments().hash)
                    pairs.push_back({i, j});
            }
        }
        if (pairs.empty())
            return true;
        const std::optional<std::vector<Approximation>> overlaps = computeOverlaps(left, right, pairs);
        if (!overlaps)
            return false;
        parallelFor(std::ssize(pairs), [&](Index k) {
            m_progress.throwIfCancelled();
            const auto [i, j] = pairs[k];
            const double distance =
                BuresPair(*left.classes[i], *right.classes[j]).computeSquaredDistance((*overlaps)[k]);
            if (m_isSymmetric || !isTransposed)
                m_table(left.indices[i], right.indices[j]) = distance;
            if (m_isSymmetric || isTransposed)
                m_table(right.indices[j], left.indices[i]) = distance;
        });
        m_progress.advance(static_cast<double>(pairs.size() * (m_isSymmetric ? 2 : 1)) /
                           static_cast<double>(m_table.size()));
        return true;
    }

    [[nodiscard]] std::optional<std::vector<Approximation>>
    computeOverlaps(const FactorBlock& left, const FactorBlock& right, const std::vector<DeviceFactorPair>& pairs) const
    {
        const MatrixOf<float> leftFactors = stackUnitFactors(left);
        const MatrixOf<float> rightFactors = stackUnitFactors(right);
        Matrix eigenvalues(std::ssize(pairs), left.rank);
        // The last pair has the largest ranks.
        const DeviceFactorPair checked = pairs.back();
        Approximation expected;
        bool fitsInMemory = false;
        parallelFor(2, [&](Index task) {
            if (task == 0)
                fitsInMemory = m_device.computeGramEigenvalues(
                    {leftFactors.data(), std::ssize(left.classes), left.rank, leftFactors.cols()},
                    {rightFactors.data(), std::ssize(right.classes), right.rank, rightFactors.cols()}, pairs,
                    eigenvalues.data());
            else if (left.classes[checked.left]->rank() > 0 && right.classes[checked.right]->rank() > 0)
                expected = doubleOverlap(*left.classes[checked.left], *right.classes[checked.right]);
        });
        if (!fitsInMemory)
            return std::nullopt;

        std::vector<Approximation> overlaps;
        for (Index k = 0; k < eigenvalues.rows(); ++k) {
            const Index rank = std::min(left.classes[pairs[k].left]->rank(), right.classes[pairs[k].right]->rank());
            overlaps.push_back(sumSingularValues(std::span(eigenvalues.row(k).data(), left.rank), rank));
            if (!(overlaps[k].value <= 1 + buresTolerance))
                throwDeviceFault(fmt::format("the overlap of two classes is {}, outside [0, 1]", overlaps[k].value));
        }
        // Both errors are estimates, not bounds.
        if (std::abs(overlaps.back().value - expected.value) > 4 * (overlaps.back().error + expected.error))
            throwDeviceFault(fmt::format("the overlap of two classes is {}, but {} on the host", overlaps.back().value,
                                         expected.value));
        return overlaps;
    }

    Device& m_device;
    bool m_isSymmetric;
    std::vector<FactorBlock> m_rowBlocks;
    std::vector<FactorBlock> m_columnBlocks;
    const Progress& m_progress;
    Matrix m_table;
};

} // namespace

double estimateBuresWork(const std::vector<GaussianPtr>& rows, const std::vector<GaussianPtr>& columns)
{
    const auto sumRanks = [](const std::vector<GaussianPtr>& list) {
        return std::ranges::fold_left(list, 0.0, [](double sum, const GaussianPtr& gaussian) {
            return sum + static_cast<double>(gaussian->rank());
        });
    };
    const double featureCount = rows.empty() ? 0 : static_cast<double>(rows.front()->width());
    return sumRanks(rows) * sumRanks(columns) * featureCount / (&rows == &columns ? 2 : 1);
}

std::optional<Matrix> computeBuresTableOnDevice(Device& device, const std::vector<GaussianPtr>& rows,
                                                const std::vector<GaussianPtr>& columns, const Progress& progress)
{
    return DeviceBuresTable(device, rows, columns, progress).compute();
}

} // namespace taskscape
