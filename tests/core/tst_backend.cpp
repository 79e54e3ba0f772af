#include "core/backend/backend.h"
#include "core/base/random.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "tests/support/transport_problems.h"

namespace taskscape::test {

/// The contract of `ApproximateCostMatrix`, against dense costs.
class TestBackend : public QObject {
    Q_OBJECT

    static constexpr Index rowCount = 210;
    /// Enough that recomputed rows are reduced in stripes.
    static constexpr Index columnCount = 2111;

    std::unique_ptr<ApproximateCostMatrix> m_costs;
    /// Both in the unit of `m_costs`.
    Matrix m_exact;
    MatrixOf<float> m_approximate;
    std::vector<float> m_prices;
    const Indices m_rows = spreadIndices(rowCount, 50);

    [[nodiscard]] float getPricedCost(Index row, Index column) const
    {
        return m_approximate(row, column) + m_prices[column];
    }

private slots:
    void initTestCase_data()
    {
        QTest::addColumn<QString>("input");
        QTest::addColumn<bool>("isStored");
        for (const char* input : {"bytes", "doubles", "matrix"}) {
            for (const bool isStored : {true, false})
                QTest::addRow("%s, %s", input, isStored ? "stored" : "recomputed") << QString(input) << isStored;
        }
    }

    void init()
    {
        QFETCH_GLOBAL(QString, input);
        QFETCH_GLOBAL(bool, isStored);
        Random random(1);
        const TransportProblem problem =
            input == "bytes" ? makeProblem({blobBytes({rowCount, 2, 3, 1})}, {blobBytes({columnCount, 2, 4, 2})})
            : input == "doubles"
                ? makeProblem({random.normalMatrix(rowCount, 9)}, {random.normalMatrix(columnCount, 9)})
                : TransportProblem::fromCostMatrix(random.normalMatrix(rowCount, columnCount).cwiseAbs());
        m_costs = getCpuBackend().makeCostMatrix(problem.checked(),
                                                 {1 << 24, isStored ? RowReuse::High : RowReuse::None}, {});
        m_exact = computeDenseCosts(problem) / m_costs->getScale().unit;
        m_approximate = m_costs->computeRows(firstIndices(rowCount), {});
        m_prices.resize(columnCount);
        std::ranges::generate(m_prices, [&] { return static_cast<float>(0.01 * random.normal()); });
    }

    void testCostsAreWithinErrorBounds()
    {
        const CostScale& scale = m_costs->getScale();
        const Matrix bounds = scale.rowErrors.replicate(1, columnCount) +
                              scale.columnErrors.transpose().replicate(rowCount, 1) +
                              2 * std::numeric_limits<float>::epsilon() * m_exact;
        QVERIFY(((m_approximate.cast<double>() - m_exact).array().abs() <= bounds.array()).all());
        QCOMPARE_LE(m_exact.maxCoeff(), 1.0);
    }

    void testTopKSeparatesListedColumnsFromOthers()
    {
        TopKTable table{m_costs->getTopKCapacity(), {}, Indices(rowCount), std::vector<float>(rowCount)};
        table.arcs.reserve(rowCount * table.capacity);
        m_costs->selectTopK(m_rows, m_prices, table, {});
        for (const std::int32_t row : m_rows) {
            QVERIFY(table.sizes[row] >= 1 && table.sizes[row] <= table.capacity);
            std::vector<bool> isListed(columnCount);
            for (const CandidateArc& arc : std::span(table.arcs.data() + row * table.capacity, table.sizes[row])) {
                QVERIFY(arc.cost == m_approximate(row, arc.column));
                QCOMPARE_LE(getPricedCost(row, arc.column), table.lowerBounds[row]);
                isListed[arc.column] = true;
            }
            for (Index column = 0; column < columnCount; ++column)
                QVERIFY(isListed[column] || getPricedCost(row, column) >= table.lowerBounds[row]);
        }
    }

    void testViolationsAreAllColumnsBelowThreshold()
    {
        std::vector<float> thresholds(rowCount);
        for (Index row = 0; row < rowCount; ++row)
            thresholds[row] = getPricedCost(row, row);
        const std::vector<Indices> violations = m_costs->findViolations(m_rows, m_prices, thresholds, {});
        for (std::size_t index = 0; index < m_rows.size(); ++index) {
            const Index row = m_rows[index];
            Indices expected = firstIndices(columnCount);
            std::erase_if(expected, [&](Index column) { return getPricedCost(row, column) >= thresholds[row]; });
            QCOMPARE(violations[index], expected);
        }
    }

    void testSoftminMatchesDefinition()
    {
        constexpr double epsilon = 0.02;
        // The third call rescales cached exponentials, if the costs are stored.
        for (const double scale : {1.0, 2.0, 3.0}) {
            const Vector potentials = scale * Eigen::VectorXf::Map(m_prices.data(), columnCount).cast<double>();
            const Matrix kernel = (((-m_exact).rowwise() + potentials.transpose()) / epsilon).array().exp();
            const Vector rowSums = kernel.rowwise().sum();
            const Softmin softmin = m_costs->computeSoftmin(potentials, epsilon, {});
            QCOMPARE_LT(relativeError(softmin.rowPotentials, Vector(-epsilon * (rowSums / columnCount).array().log())),
                        1e-5);
            QCOMPARE_LT(
                relativeError(softmin.columnSums, Vector(kernel.transpose() * rowSums.cwiseInverse() / rowCount)),
                1e-5);
        }
    }

    void testColumnMinimaAndSubmatrixMatchRows()
    {
        const std::vector<float> potentials(m_prices.begin(), m_prices.begin() + std::ssize(m_rows));
        MatrixOf<float> expected = MatrixOf<float>::Constant(3, columnCount, HUGE_VALF);
        for (Index k = 0; k < std::ssize(m_rows); ++k)
            expected.row(k % 3) = expected.row(k % 3).array().min(m_approximate.row(m_rows[k]).array() - potentials[k]);
        QVERIFY(m_costs->computeColumnMinima(m_rows, potentials, 3, {}) == expected);

        const Indices columns = spreadIndices(columnCount, 70);
        const auto submatrix = m_costs->makeSubmatrix(m_rows, columns, {});
        const double unitRatio = submatrix->getScale().unit / m_costs->getScale().unit;
        QCOMPARE_LT(
            relativeError(unitRatio * submatrix->computeRows(firstIndices(std::ssize(m_rows)), {}).cast<double>(),
                          m_exact(m_rows, columns)),
            1e-5);
    }
};

TASKSCAPE_SUITE(TestBackend)

} // namespace taskscape::test

#include "tst_backend.moc"
