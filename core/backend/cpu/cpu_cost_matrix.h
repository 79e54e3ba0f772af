#pragma once

#include "core/backend/backend.h"
#include "core/backend/cpu/cost_rows.h"

namespace taskscape {

class SoftminEvaluator;

/// The rows are stored if that is faster and they fit in the budget, and are otherwise recomputed in batches.
class CpuCostMatrix final : public ApproximateCostMatrix {
public:
    /// Receives an index into the visited rows, and that row's `getPaddedColumnCount()` costs.
    using RowVisitor = std::function<void(Index index, const float* costs)>;

    CpuCostMatrix(TransportProblem problem, const CostMatrixOptions& options, const Progress& progress);
    /// Copies a submatrix of `parent`, which must be stored.
    CpuCostMatrix(const CpuCostMatrix& parent, const Indices& rows, const Indices& columns);
    ~CpuCostMatrix() override;

    [[nodiscard]] static bool shouldStore(const TransportProblem& problem, const CostMatrixOptions& options);

    [[nodiscard]] const TransportProblem& getProblem() const override { return m_problem; }
    [[nodiscard]] const CostScale& getScale() const override { return m_scale; }
    [[nodiscard]] Index getTopKCapacity() const override;
    void selectTopK(RowSpan rows, std::span<const float> prices, TopKTable& table,
                    const Progress& progress) const override;
    [[nodiscard]] std::vector<Indices> findViolations(RowSpan rows, std::span<const float> prices,
                                                      std::span<const float> thresholds,
                                                      const Progress& progress) const override;
    [[nodiscard]] Softmin computeSoftmin(const Vector& columnPotentials, double epsilon,
                                         const Progress& progress) override;
    [[nodiscard]] MatrixOf<float> computeColumnMinima(RowSpan rows, std::span<const float> potentials, Index groupCount,
                                                      const Progress& progress) const override;
    [[nodiscard]] MatrixOf<float> computeRows(RowSpan rows, const Progress& progress) const override;
    [[nodiscard]] std::unique_ptr<ApproximateCostMatrix> makeSubmatrix(const Indices& rows, const Indices& columns,
                                                                       const Progress& progress) const override;

    [[nodiscard]] std::size_t getBudgetBytes() const { return m_budgetBytes; }
    [[nodiscard]] bool isStored() const { return m_stored.data != nullptr; }
    [[nodiscard]] Index getPaddedColumnCount() const;
    /// With infinite padding, which excludes the padding columns from every scan.
    [[nodiscard]] std::vector<float> padPrices(std::span<const float> prices) const;
    /// In order, on the calling thread.
    void visitRowsSerially(RowSpan rows, const RowVisitor& visit, const Progress& progress) const;

private:
    void visitRows(RowSpan rows, const RowVisitor& visit, const Progress& progress) const;
    /// Whether rows can be reduced a stripe at a time, which is faster than forming rows that do not stay in cache.
    [[nodiscard]] bool canStream() const;
    /// Calls visit(first, count) in parallel for batches of a size that suits `CostRowSource::visitStripes`.
    void forEachStreamBatch(Index totalRowCount, const std::function<void(Index, Index)>& visit) const;
    /// `selectTopK` with padded prices. Returns the rows that it could not finish because of ties.
    [[nodiscard]] Indices streamTopK(RowSpan rows, const float* prices, TopKTable& table,
                                     const Progress& progress) const;
    void writeRows(RowSpan rows, View<float> costs, const Progress& progress) const;
    [[nodiscard]] bool needsDoubleProducts(const Progress& progress) const;
    [[nodiscard]] Index getBatchSize(Index totalRowCount) const;

    TransportProblem m_problem;
    std::size_t m_budgetBytes;
    /// Null once the rows are stored.
    std::unique_ptr<CostRowSource> m_source;
    CostScale m_scale;
    Buffer<float> m_storage;
    View<float> m_stored;
    std::unique_ptr<SoftminEvaluator> m_softmin;
};

} // namespace taskscape
