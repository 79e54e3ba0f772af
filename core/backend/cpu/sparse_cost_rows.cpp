#include "core/backend/cpu/sparse_cost_rows.h"

#include "core/base/errors.h"
#include "core/data/sparse_rows.h"
#include "core/kernels/scan.h"
#include "core/numerics/sparse_product.h"

#include <algorithm>

namespace taskscape {
namespace {

/// Squared norms in stored units, and bounds on their points' parts of a cost's rounding error.
struct SparseNorms {
    Vector squared;
    Vector errors;

    explicit SparseNorms(const Points& points) : squared(points.size()), errors(points.size())
    {
        for (Index point = 0; point < points.size(); ++point) {
            const SparseRow row = std::get<SparseMatrix>(points.features->stored).getRow(points.rows[point]);
            squared[point] = computeSquaredDistance(row, {});
            // The norm and twice the product each err by at most a roundoff for each entry, of |x|^2 + |y|^2.
            errors[point] =
                static_cast<double>(row.values.size() + 8) * std::numeric_limits<double>::epsilon() * squared[point];
        }
    }
};

/// cost = weight * (|x|^2 + |y|^2 - 2 x . y) + group cost. The rows are not centred, which would fill them.
class SparseSource final : public CostRowSource {
public:
    explicit SparseSource(const TransportProblem& problem)
        : m_problem(problem),
          m_columns(selectSparseRows(std::get<SparseMatrix>(problem.target.features->stored), problem.target.rows))
    {
        const SparseNorms rowNorms(problem.source);
        const SparseNorms columnNorms(problem.target);
        const double scale = problem.source.features->scale;
        const double weight = problem.featureWeight * scale * scale;
        m_scale.unit =
            weight * 2 * (rowNorms.squared.maxCoeff() + columnNorms.squared.maxCoeff()) + problem.groupCosts.maxCoeff();
        if (!rowNorms.squared.allFinite() || !columnNorms.squared.allFinite() || !std::isfinite(m_scale.unit))
            throw InputError("A transport cost is not finite. Remove NaN and infinite values, or rescale the data.");
        if (m_scale.unit < std::numeric_limits<double>::min())
            m_scale.unit = 1;
        m_storedToUnits = weight / m_scale.unit;
        m_rowTerms = m_storedToUnits * rowNorms.squared;
        m_columnTerms = m_storedToUnits * columnNorms.squared;
        m_scale.rowErrors = m_storedToUnits * rowNorms.errors.array() + std::numeric_limits<float>::min();
        m_scale.columnErrors = m_storedToUnits * columnNorms.errors;
    }

    void computeRows(std::span<const std::int32_t> rows, View<float> costs, const Progress& progress) const override
    {
        constexpr Index batchRowCount = 12;
        const Points& source = m_problem.source;
        const Index columnCount = m_columns.rowCount();
        const Index paddedCount = roundUp(columnCount, scanPadding);
        thread_local Buffer<double> buffer;
        std::vector<double> terms(paddedCount);
        std::int32_t termGroup = -1;
        for (Index first = 0; first < costs.rows; first += batchRowCount) {
            progress.throwIfCancelled();
            const Indices points(std::from_range, rows.subspan(first, std::min(batchRowCount, costs.rows - first)));
            const View<double> dots = buffer.matrix(std::ssize(points), paddedCount);
            m_columns.multiply(std::get<SparseMatrix>(source.features->stored), pick(source.rows, points),
                               dots.block(0, 0, dots.rows, columnCount));
            for (Index row = 0; row < dots.rows; ++row) {
                if (const std::int32_t group = source.groups[points[row]]; std::exchange(termGroup, group) != group)
                    writeColumnTerms(group, terms);
                std::fill(dots.at(row, columnCount), dots.at(row, paddedCount), 0.0);
                float* out = costs.at(first + row, 0);
                costsFromDots(dots.at(row, 0), -2 * m_storedToUnits, m_rowTerms[points[row]], terms.data(), out,
                              paddedCount);
                std::fill(out + columnCount, out + costs.columns, 0.0F);
            }
        }
    }

private:
    void writeColumnTerms(std::int32_t group, std::vector<double>& terms) const
    {
        const RowVector groupCosts = m_problem.groupCosts.row(group) / m_scale.unit;
        for (Index column = 0; column < m_columnTerms.size(); ++column)
            terms[column] = m_columnTerms[column] + groupCosts[m_problem.target.groups[column]];
    }

    const TransportProblem& m_problem;
    PackedSparseRows m_columns;
    double m_storedToUnits = 1;
    Vector m_rowTerms;
    Vector m_columnTerms;
};

} // namespace

std::unique_ptr<CostRowSource> makeSparseSource(const TransportProblem& problem)
{
    return std::make_unique<SparseSource>(problem);
}

} // namespace taskscape
