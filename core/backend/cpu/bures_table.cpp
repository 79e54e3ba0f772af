#include "core/backend/cpu/bures_table.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/data/sparse_rows.h"
#include "core/kernels/product.h"
#include "core/numerics/bures_overlap.h"
#include "core/numerics/factor_product.h"
#include "core/numerics/sparse_product.h"

#include <algorithm>

namespace taskscape {
namespace {

/// Some of a list's classes, whose factors are multiplied as one stack of rows.
struct FactorStack {
    Indices classes;
    std::vector<Index> offsets{0};

    void add(std::int32_t index, Index rank)
    {
        classes.push_back(index);
        offsets.push_back(offsets.back() + rank);
    }
    [[nodiscard]] Index rowCount() const { return offsets.back(); }
};

/// How a class's factor is multiplied.
enum class FactorKind {
    Small,
    /// A separate triangular product in float is faster than a block of a stacked product.
    Large,
    /// With shrinkage, and of so low a rank that the pair is solved within the span of its factors.
    LowRank,
    Sparse,
};

/// One side of the table.
struct ClassList {
    const std::vector<GaussianPtr>& originals;
    /// With shrinkage, the small and large classes are shrunk.
    std::vector<GaussianPtr> gaussians;
    std::vector<FactorKind> kinds;

    ClassList(const std::vector<GaussianPtr>& list, double shrinkage, const Progress& progress)
        : originals(list), gaussians(list), kinds(list.size())
    {
        constexpr Index maxSmallRank = 128;
        const auto classify = [&](Index index) {
            GaussianPtr& gaussian = gaussians[index];
            const bool isLowRank = shrinkage > 0 && 3 * gaussian->rank() <= gaussian->width();
            if (shrinkage > 0 && !isLowRank) {
                progress.throwIfCancelled();
                gaussian = gaussian->getShrunk(shrinkage);
            }
            kinds[index] = gaussian->hasSparseFactor()                                   ? FactorKind::Sparse
                           : isLowRank                                                   ? FactorKind::LowRank
                           : gaussian->isFactorised() && gaussian->rank() > maxSmallRank ? FactorKind::Large
                                                                                         : FactorKind::Small;
        };
        parallelFor(std::ssize(list), classify, shrinkage > 0 ? threadCount() : 1);
    }

    const Gaussian& operator[](Index index) const { return *gaussians[index]; }

    [[nodiscard]] std::vector<FactorStack> makeStacks(FactorKind kind, Index rowsPerStack) const
    {
        std::vector<FactorStack> stacks;
        for (std::int32_t index = 0; index < std::ssize(kinds); ++index) {
            if (kinds[index] != kind)
                continue;
            if (stacks.empty() || stacks.back().rowCount() + gaussians[index]->rank() > rowsPerStack)
                stacks.emplace_back();
            stacks.back().add(index, gaussians[index]->rank());
        }
        return stacks;
    }

    /// Whether the products of the classes of this kind can be the exact products of their bytes, centred afterwards.
    [[nodiscard]] bool areByteRows(FactorKind kind) const
    {
        return std::ranges::all_of(firstIndices(std::ssize(kinds)), [&](auto index) {
            const ClassRows& rows = gaussians[index]->rows();
            return kinds[index] != kind ||
                   (!gaussians[index]->isFactorised() && rows.features->bytes() && rows.weights.size() == 0);
        });
    }
};

class BuresTable {
public:
    BuresTable(const std::vector<GaussianPtr>& rows, const std::vector<GaussianPtr>& columns, double shrinkage,
               const Progress& progress, const ProductObserver& observer)
        : m_rows(rows, shrinkage, progress), m_columns(columns, shrinkage, progress), m_symmetric(&rows == &columns),
          m_shrinkage(shrinkage), m_progress(progress), m_observer(observer),
          m_table(Matrix::Zero(std::ssize(rows), std::ssize(columns)))
    {
    }

    Matrix compute()
    {
        using enum FactorKind;
        fillSeparatePairs();
        for (const FactorKind kind : {Small, LowRank}) {
            if (m_rows.areByteRows(kind) && m_columns.areByteRows(kind))
                fillStacks<std::uint8_t>(kind, kind);
            else if (m_shrinkage > 0)
                fillStacks<double>(kind, kind);
            else
                fillStacks<float>(kind, kind);
        }
        fillStacks<float>(Small, Large);
        fillStacks<float>(Large, Small);
        fillSparseStacks();
        return std::move(m_table);
    }

private:
    [[nodiscard]] bool isNeeded(Index row, Index column) const
    {
        return (!m_symmetric || row < column) && m_rows[row].moments().hash != m_columns[column].moments().hash;
    }

    void reportProgress(Index pairs) const
    {
        m_progress.advance(static_cast<double>(pairs * (m_symmetric ? 2 : 1)) / static_cast<double>(m_table.size()));
    }

    void store(Index row, Index column, double squaredDistance)
    {
        m_table(row, column) = squaredDistance;
        if (m_symmetric)
            m_table(column, row) = squaredDistance;
    }

    /// From the product of the unit factors in double.
    [[nodiscard]] double computeSquaredDistance(const Gaussian& a, const Gaussian& b, View<double> products) const
    {
        const BuresPair pair(a, b);
        if (a.getShrinkage() != m_shrinkage)
            return pair.computeShrunkSquaredDistance(products, m_shrinkage);
        return pair.computeSquaredDistance(
            a.hasSparseFactor() && b.hasSparseFactor()
                ? computeSparseOverlap(products, a, b, std::bind_front(&BuresPair::isAccurate, pair))
                : computeDoubleOverlap(products, a, b));
    }

    /// The pairs of two large classes, and those whose kinds have no stacked product.
    void fillSeparatePairs()
    {
        parallelFor(m_table.size(), [&](Index cell) {
            const Index row = cell / m_table.cols();
            const Index column = cell % m_table.cols();
            const auto [lower, higher] = std::minmax(m_rows.kinds[row], m_columns.kinds[column]);
            const bool isSeparate = lower == higher ? lower == FactorKind::Large : higher > FactorKind::Large;
            if (!isSeparate || !isNeeded(row, column))
                return;
            if (lower == higher) {
                const BuresPair pair(m_rows[row], m_columns[column]);
                store(row, column,
                      pair.computeSquaredDistance(triangularOverlap(m_rows[row], m_columns[column],
                                                                    std::bind_front(&BuresPair::isAccurate, pair))));
            } else {
                const Gaussian& a = *m_rows.originals[row];
                const Gaussian& b = *m_columns.originals[column];
                Matrix products = multiplyUnitFactors(a, b);
                store(row, column, computeSquaredDistance(a, b, makeView(products)));
            }
            reportProgress(1);
        });
    }

    template <typename T>
    static View<const T> stackFactors(const ClassList& list, const FactorStack& stack)
    {
        thread_local Buffer<T> buffer;
        const View<T> stacked = buffer.matrix(stack.rowCount(), list[0].width());
        for (std::size_t k = 0; k < stack.classes.size(); ++k) {
            const Gaussian& gaussian = list[stack.classes[k]];
            if constexpr (std::is_floating_point_v<T>) {
                gaussian.writeUnitFactor(stacked.block(stack.offsets[k], 0, gaussian.rank(), stacked.columns));
            } else {
                const ClassRows& rows = gaussian.rows();
                for (Index row = 0; row < gaussian.rank(); ++row)
                    std::copy_n(rows.features->bytes()->row(rows.first + row).data(), stacked.columns,
                                stacked.at(stack.offsets[k] + row, 0));
            }
        }
        return stacked;
    }

    [[nodiscard]] bool isTileNeeded(const FactorStack& rows, const FactorStack& columns) const
    {
        return !m_symmetric || rows.classes.front() < columns.classes.back();
    }

    template <typename T>
    void fillStacks(FactorKind rowKind, FactorKind columnKind)
    {
        const std::vector<FactorStack> lefts = m_rows.makeStacks(rowKind, 320);
        const std::vector<FactorStack> rights = m_columns.makeStacks(columnKind, 768);
        if (lefts.empty() || rights.empty())
            return;
        std::vector<PackedRows<T>> packed(rights.size());
        parallelFor(std::ssize(rights), [&](Index k) { packed[k].assign(stackFactors<T>(m_columns, rights[k])); });
        parallelFor(std::ssize(lefts), [&](Index k) {
            using Product = std::conditional_t<std::is_same_v<T, float>, float, double>;
            thread_local Buffer<Product> buffer;
            const View<const T> left = stackFactors<T>(m_rows, lefts[k]);
            for (std::size_t right = 0; right < rights.size(); ++right) {
                if (!isTileNeeded(lefts[k], rights[right]))
                    continue;
                const View<Product> products = buffer.matrix(left.rows, rights[right].rowCount());
                multiply(left, packed[right], products);
                fillTile(lefts[k], rights[right], products, std::is_integral_v<T>);
            }
        });
    }

    void fillSparseStacks()
    {
        const std::vector<FactorStack> lefts = m_rows.makeStacks(FactorKind::Sparse, 320);
        const std::vector<FactorStack> rights = m_columns.makeStacks(FactorKind::Sparse, 768);
        if (lefts.empty() || rights.empty())
            return;
        const Index maxConcurrency =
            computeSparseConcurrency(std::ranges::max(lefts, {}, &FactorStack::rowCount).rowCount(),
                                     std::ranges::max(rights, {}, &FactorStack::rowCount).rowCount());
        std::vector<PackedSparseRows> packed(rights.size());
        parallelFor(std::ssize(rights),
                    [&](Index k) { packed[k] = PackedSparseRows(stackSparseFactors(m_columns, rights[k])); });
        const auto fillSparseTile = [&](Index tile) {
            const FactorStack& rows = lefts[tile / std::ssize(rights)];
            const Index right = tile % std::ssize(rights);
            if (!isTileNeeded(rows, rights[right]))
                return;
            thread_local Buffer<double> buffer;
            const View<double> products = buffer.matrix(rows.rowCount(), rights[right].rowCount());
            packed[right].multiply(stackSparseFactors(m_rows, rows), firstIndices(products.rows), products);
            fillTile(rows, rights[right], products, true);
        };
        parallelFor(std::ssize(lefts) * std::ssize(rights), fillSparseTile, maxConcurrency);
    }

    static SparseMatrix stackSparseFactors(const ClassList& list, const FactorStack& stack)
    {
        SparseMatrix stacked{.columns = list[0].width()};
        for (const auto index : stack.classes) {
            for (const auto row : getFactorRows(list[index]))
                appendRow(stacked, std::get<SparseMatrix>(list[index].rows().features->stored).getRow(row));
        }
        return stacked;
    }

    /// How many tiles of sparse classes fit in memory at once. Throws InputError if none does.
    [[nodiscard]] Index computeSparseConcurrency(Index rowCount, Index columnCount) const
    {
        // The products and a Gram matrix, in double and in float. With shrinkage, the Gram matrix of both classes.
        const auto size =
            static_cast<double>(m_shrinkage > 0 ? rowCount + columnCount : std::min(rowCount, columnCount));
        const double bytes = (static_cast<double>(rowCount * columnCount) + size * size) * (m_shrinkage > 0 ? 20 : 12);
        constexpr double maxUncheckedBytes = 64e6;
        if (bytes <= maxUncheckedBytes)
            return threadCount();
        requireMemory(bytes,
                      fmt::format("The label distance between sparse classes of {} and {} rows", withCommas(rowCount),
                                  withCommas(columnCount)),
                      fmt::format("Use fewer rows ({}), or {}.", citeOption("samples"),
                                  citeOption("label-distance", "diagonal")));
        return std::max<Index>(1, static_cast<Index>(usableMemoryBytes() / 2 / bytes));
    }

    /// `products` is that of the unit factors or, if `isUncentred`, of the stored rows.
    template <typename T>
    void fillTile(const FactorStack& rows, const FactorStack& columns, View<T> products, bool isUncentred)
    {
        for (std::size_t i = 0; i < rows.classes.size(); ++i) {
            const Gaussian& a = m_rows[rows.classes[i]];
            Index pairCount = 0;
            for (std::size_t j = 0; j < columns.classes.size(); ++j) {
                if (!isNeeded(rows.classes[i], columns.classes[j]))
                    continue;
                const Gaussian& b = m_columns[columns.classes[j]];
                const View<T> block = products.block(rows.offsets[i], columns.offsets[j], a.rank(), b.rank());
                if constexpr (std::is_same_v<T, float>) {
                    store(rows.classes[i], columns.classes[j],
                          BuresPair(a, b).computeSquaredDistance(overlapOfProducts(block)));
                } else {
                    if (isUncentred && m_observer && a.rows().features->bytes())
                        m_observer(a.rows().first, b.rows().first, block);
                    if (isUncentred)
                        centreProducts(block, a, b);
                    store(rows.classes[i], columns.classes[j], computeSquaredDistance(a, b, block));
                }
                ++pairCount;
            }
            reportProgress(pairCount);
        }
    }

    ClassList m_rows;
    ClassList m_columns;
    bool m_symmetric;
    double m_shrinkage;
    const Progress& m_progress;
    const ProductObserver& m_observer;
    Matrix m_table;
};

} // namespace

Matrix computeBuresTableOnCpu(const std::vector<GaussianPtr>& rows, const std::vector<GaussianPtr>& columns,
                              double shrinkage, const Progress& progress, const ProductObserver& observer)
{
    return BuresTable(rows, columns, shrinkage, progress, observer).compute();
}

} // namespace taskscape
