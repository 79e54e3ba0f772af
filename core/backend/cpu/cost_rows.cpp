#include "core/backend/cpu/cost_rows.h"

#include "core/backend/product_costs.h"
#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"
#include "core/kernels/scan.h"

#include <algorithm>
#include <ranges>

namespace taskscape {
namespace {

/// Calls work(first value of the point's row) with the features' stored type.
template <typename Work>
auto visitFeatureRow(const Points& points, Index point, const Work& work)
{
    return visitDense([&](const auto& matrix) { return work(matrix.data() + points.rows[point] * matrix.cols()); },
                      points.features->stored);
}

/// cost = weight * values(source's row, target's row) + group cost
template <typename T>
class LookupSource final : public CostRowSource {
public:
    /// `maxTerm` bounds the magnitude of weight * values.
    LookupSource(const TransportProblem& problem, View<const T> values, double weight, double maxTerm)
        : m_problem(problem), m_values(values)
    {
        m_scale.unit = std::max(maxTerm + problem.groupCosts.maxCoeff(), std::numeric_limits<double>::min());
        checkCostsAreFinite(std::isfinite(m_scale.unit));
        m_scale.rowErrors.setConstant(problem.source.size(), std::numeric_limits<float>::min());
        m_scale.columnErrors.setZero(problem.target.size());
        m_factor = weight / m_scale.unit;
        m_groupCosts = problem.groupCosts / m_scale.unit;
    }

    /// Accounts for negative values, which cancel with the group costs.
    void addCancellationError()
    {
        m_scale.rowErrors.array() += 4 * std::numeric_limits<double>::epsilon() * m_groupCosts.maxCoeff();
    }

    void computeRows(std::span<const std::int32_t> rows, View<float> costs, const Progress& progress) const override
    {
        progress.throwIfCancelled();
        const Points& target = m_problem.target;
        for (Index row = 0; row < costs.rows; ++row) {
            const Index source = m_problem.source.rows[rows[row]];
            const double* groupCosts = &m_groupCosts(m_problem.source.groups[rows[row]], 0);
            float* out = costs.at(row, 0);
            for (Index column = 0; column < target.size(); ++column)
                out[column] = static_cast<float>(m_factor * *m_values.at(source, target.rows[column]) +
                                                 groupCosts[target.groups[column]]);
            std::fill(out + target.size(), out + costs.columns, 0.0F);
        }
    }

private:
    const TransportProblem& m_problem;
    View<const T> m_values;
    double m_factor = 1;
    Matrix m_groupCosts;
};

/// The byte features that are nearly always 0 on one side, as at the borders of images. Their terms of a dot product
/// are added one nonzero at a time, and the matrix product omits them.
class RareByteFeatures {
public:
    RareByteFeatures() = default;

    explicit RareByteFeatures(const TransportProblem& problem)
    {
        // With fewer points or features, the product saves less than the lists cost.
        constexpr Index minPointCount = 1000;
        const Index featureCount = problem.source.features->width();
        if (std::min(problem.source.size(), problem.target.size()) < minPointCount)
            return;
        const std::vector<bool> isRareInSource = findRareFeatures(problem.source);
        const std::vector<bool> isRareInTarget = findRareFeatures(problem.target);
        Indices dense;
        Indices rareInSource;
        Indices rareInTarget;
        for (std::int32_t feature = 0; feature < featureCount; ++feature)
            (isRareInSource[feature]   ? rareInSource
             : isRareInTarget[feature] ? rareInTarget
                                       : dense)
                .push_back(feature);
        if (dense.empty() || featureCount - std::ssize(dense) < std::max<Index>(32, featureCount / 8))
            return;
        m_denseFeatures = std::move(dense);
        m_sourceEntries = listNonzeros(problem.source, rareInSource);
        m_targetEntries = listNonzeros(problem.target, rareInTarget);
        m_targetValues = gatherFeatures(problem.target, rareInSource).transpose();
        m_sourceValues = gatherFeatures(problem.source, rareInTarget);
    }

    /// The features of the matrix product. Empty if it has all.
    [[nodiscard]] const Indices& getDenseFeatures() const { return m_denseFeatures; }

    /// Adds the terms that do not depend on the column, and a rounding error for each addition of `addTerms`.
    void adjustCosts(ProductCosts& costs, Index featureCount) const
    {
        if (m_denseFeatures.empty())
            return;
        // One roundoff of the largest dot product.
        const double error = std::abs(costs.factor) * std::numeric_limits<float>::epsilon() / 2 * 255 * 255 *
                             static_cast<double>(featureCount);
        costs.rowTerms -= costs.factor * byteBias * m_sourceValues.cast<double>().rowwise().sum();
        costs.scale.rowErrors.array() += 4 * error;
        for (const Entry& entry : m_sourceEntries)
            costs.scale.rowErrors[entry.point] += error;
        for (const Entry& entry : m_targetEntries)
            costs.scale.columnErrors[entry.point] += error;
    }

    /// `dots` has the products of the source's points `rows` with the target's from `firstColumn` on.
    void addTerms(std::span<const std::int32_t> rows, Index firstColumn, View<float> dots) const
    {
        if (m_denseFeatures.empty())
            return;
        const std::span<const Entry> targetEntries = getEntries(m_targetEntries, firstColumn, dots.columns);
        for (Index row = 0; row < dots.rows; ++row) {
            float* __restrict out = dots.at(row, 0);
            for (const Entry& entry : getEntries(m_sourceEntries, rows[row], 1)) {
                const std::uint8_t* __restrict values = &m_targetValues(entry.feature, firstColumn);
                for (Index column = 0; column < dots.columns; ++column)
                    out[column] += entry.value * static_cast<float>(values[column] - byteBias);
            }
            const std::uint8_t* values = m_sourceValues.data() + rows[row] * m_sourceValues.cols();
            for (const Entry& entry : targetEntries)
                out[entry.point - firstColumn] += entry.value * static_cast<float>(values[entry.feature]);
        }
    }

private:
    struct Entry {
        std::int32_t point;
        /// An index into its side's rare features.
        std::int32_t feature;
        float value;
    };

    static std::vector<bool> findRareFeatures(const Points& points)
    {
        constexpr Index sampleSize = 500;
        constexpr int maxNonzeroCount = sampleSize / 50;
        const MatrixOf<std::uint8_t>& bytes = *points.features->bytes();
        Eigen::RowVectorXi counts = Eigen::RowVectorXi::Zero(bytes.cols());
        for (const auto point : spreadIndices(points.size(), sampleSize))
            counts += (bytes.row(points.rows[point]).array() != 0).cast<int>().matrix();
        return counts | std::views::transform([](int count) { return count <= maxNonzeroCount; }) |
               std::ranges::to<std::vector>();
    }

    static MatrixOf<std::uint8_t> gatherFeatures(const Points& points, const Indices& features)
    {
        return (*points.features->bytes())(points.rows, features);
    }

    /// Sorted by point.
    static std::vector<Entry> listNonzeros(const Points& points, const Indices& features)
    {
        std::vector<Entry> entries;
        for (std::int32_t point = 0; point < points.size(); ++point) {
            const std::uint8_t* values = points.features->bytes()->row(points.rows[point]).data();
            for (std::int32_t index = 0; index < std::ssize(features); ++index) {
                if (const std::uint8_t value = values[features[index]]; value != 0)
                    entries.push_back({point, index, static_cast<float>(value)});
            }
        }
        return entries;
    }

    static std::span<const Entry> getEntries(const std::vector<Entry>& entries, Index firstPoint, Index pointCount)
    {
        const auto first = std::ranges::lower_bound(entries, firstPoint, {}, &Entry::point);
        return {first, std::ranges::find_if(first, entries.end(), [&](const Entry& entry) {
                    return entry.point >= firstPoint + pointCount;
                })};
    }

    Indices m_denseFeatures;
    std::vector<Entry> m_sourceEntries;
    std::vector<Entry> m_targetEntries;
    /// One row for each feature that is rare in the source.
    MatrixOf<std::uint8_t> m_targetValues;
    /// One column for each feature that is rare in the target.
    MatrixOf<std::uint8_t> m_sourceValues;
};

/// cost = factor * (left . right) + rowTerm + columnTerm + group cost, with the product in type T.
template <typename T>
class ProductSource final : public CostRowSource {
public:
    static constexpr bool isBytes = std::is_same_v<T, std::uint8_t>;
    using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;

    ProductSource(const TransportProblem& problem, const Progress& progress)
        : m_problem(problem), m_featureCount(m_problem.source.features->width()),
          m_costs(computeProductCosts(problem, {.isBytes = isBytes,
                                                .blockDepth = productBlockDepth<T>,
                                                .epsilon = std::numeric_limits<Real>::epsilon()}))
    {
        if constexpr (isBytes) {
            m_rareFeatures = RareByteFeatures(problem);
            m_rareFeatures.adjustCosts(m_costs, m_featureCount);
        }
        m_scale = std::move(m_costs.scale);
        const Index columns = m_problem.target.size();
        m_stripes.resize(divideUp(columns, getStripeWidth()));
        const Indices all = firstIndices(columns);
        parallelChunks(columns, getStripeWidth(), [&](Index first, Index count) {
            progress.throwIfCancelled();
            m_stripes[first / getStripeWidth()].assign(
                gatherRows(m_problem.target, std::span(all).subspan(first, count)));
        });
    }

    void computeRows(std::span<const std::int32_t> rows, View<float> costs, const Progress& progress) const override
    {
        computeStripes(rows, [&](Index row, Index first) { return costs.at(row, first); }, [](auto...) {}, progress);
    }

    /// Few enough columns that a batch's dot products are still in cache when they become costs.
    [[nodiscard]] Index getStripeWidth() const override
    {
        return m_featureCount * Index{sizeof(T)} > 16384 ? 128 : 512;
    }

    void visitStripes(std::span<const std::int32_t> rows, const StripeVisitor& visit,
                      const Progress& progress) const override
    {
        Buffer<float> buffer;
        float* costs = buffer.reserve(getStripeWidth());
        computeStripes(rows, [&](Index, Index) { return costs; }, visit, progress);
    }

private:
    /// Writes each row of each stripe to getOutput(row, first column), and then passes it to `visit`.
    template <typename GetOutput, typename Visit>
    void computeStripes(std::span<const std::int32_t> rows, const GetOutput& getOutput, const Visit& visit,
                        const Progress& progress) const
    {
        const View<const T> left = gatherRows(m_problem.source, rows);
        // With few features, a product takes less time than writing it beyond the first-level cache.
        const Index blockRowCount = left.columns <= 64 ? productTileRows : left.rows;
        thread_local Buffer<Real> dotBuffer;
        thread_local Buffer<Real> termBuffer;
        for (Index stripe = 0; stripe < std::ssize(m_stripes); ++stripe) {
            progress.throwIfCancelled();
            const Index first = stripe * getStripeWidth();
            const Index count = m_stripes[stripe].rows();
            const Index padded = roundUp(count, scanPadding);
            Real* terms = termBuffer.reserve(padded);
            std::fill(terms + count, terms + padded, Real{0});
            for (Index firstRow = 0; firstRow < left.rows; firstRow += blockRowCount) {
                const View<Real> dots = dotBuffer.matrix(std::min(blockRowCount, left.rows - firstRow), padded);
                const View<Real> products = dots.block(0, 0, dots.rows, count);
                multiply(left.block(firstRow, 0, dots.rows, left.columns), m_stripes[stripe], products);
                if constexpr (isBytes)
                    m_rareFeatures.addTerms(rows.subspan(firstRow), first, products);
                for (Index row = firstRow; row < firstRow + dots.rows; ++row) {
                    const std::int32_t group = m_problem.source.groups[rows[row]];
                    if (row == 0 || group != m_problem.source.groups[rows[row - 1]])
                        writeColumnTerms(group, first, std::span(terms, count));
                    Real* rowDots = dots.at(row - firstRow, 0);
                    std::fill(rowDots + count, rowDots + padded, Real{0});
                    float* costs = getOutput(row, first);
                    costsFromDots(rowDots, static_cast<Real>(m_costs.factor),
                                  static_cast<Real>(m_costs.rowTerms[rows[row]]), terms, costs, padded);
                    visit(row, first, std::span(costs, padded));
                }
            }
        }
    }

    /// The points' rows as the product takes them, valid until this thread's next call.
    [[nodiscard]] View<const T> gatherRows(const Points& points, std::span<const std::int32_t> indices) const
    {
        thread_local Buffer<T> buffer;
        const Indices& dense = m_rareFeatures.getDenseFeatures();
        const View<T> rows = buffer.matrix(std::ssize(indices), dense.empty() ? m_featureCount : std::ssize(dense));
        for (Index row = 0; row < rows.rows; ++row) {
            visitFeatureRow(points, indices[row], [&](const auto* values) {
                if constexpr (!isBytes)
                    centreRow(values, m_costs.centre.data(), m_costs.valueScale, rows.at(row, 0), m_featureCount);
                else if (dense.empty())
                    std::copy_n(values, m_featureCount, rows.at(row, 0));
                else
                    std::ranges::transform(dense, rows.at(row, 0), [&](auto feature) { return values[feature]; });
            });
        }
        return rows;
    }

    void writeColumnTerms(std::int32_t group, Index first, std::span<Real> terms) const
    {
        const double* groupCosts = m_problem.groupCosts.row(group).data();
        const double perUnit = 1 / m_scale.unit;
        for (Index k = 0; k < std::ssize(terms); ++k)
            terms[k] = static_cast<Real>(m_costs.columnTerms[first + k] +
                                         groupCosts[m_problem.target.groups[first + k]] * perUnit);
    }

    const TransportProblem& m_problem;
    Index m_featureCount;
    ProductCosts m_costs;
    RareByteFeatures m_rareFeatures;
    std::vector<PackedRows<T>> m_stripes;
};

} // namespace

std::unique_ptr<CostRowSource> makeLookupSource(const TransportProblem& problem)
{
    if (const DenseCosts& matrix = problem.costMatrix) {
        auto source =
            std::make_unique<LookupSource<double>>(problem, matrix.getView(), problem.featureWeight,
                                                   problem.featureWeight * matrix.values->lpNorm<Eigen::Infinity>());
        source->addCancellationError();
        return source;
    }
    const Features& features = *problem.source.features;
    const double weight = problem.featureWeight * features.scale * features.scale;
    return std::make_unique<LookupSource<float>>(problem, problem.knownDistances->from(problem.source.features), weight,
                                                 weight * 255 * 255 * static_cast<double>(features.width()));
}

template <typename T>
std::unique_ptr<CostRowSource> makeProductSource(const TransportProblem& problem, const Progress& progress)
{
    return std::make_unique<ProductSource<T>>(problem, progress);
}

template std::unique_ptr<CostRowSource> makeProductSource<std::uint8_t>(const TransportProblem&, const Progress&);
template std::unique_ptr<CostRowSource> makeProductSource<float>(const TransportProblem&, const Progress&);
template std::unique_ptr<CostRowSource> makeProductSource<double>(const TransportProblem&, const Progress&);

} // namespace taskscape
