#include "core/backend/cuda/device_backend.h"
#include "core/backend/cuda/select_backend.h"
#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/transport/sinkhorn.h"
#include "tests/cuda/faulty_device.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "tests/support/transport_problems.h"

namespace taskscape::test {

/// The CUDA backend against dense costs and the CPU backend. It runs on Thrust's host back end, or on the GPU if
/// TASKSCAPE_TEST_DEVICE is cuda.
class TestCuda : public QObject {
    Q_OBJECT

    static constexpr std::size_t budgetBytes = 1 << 24;
    static constexpr const char* faultMessage = "The GPU returned a wrong result";

    /// Most problems here are too small to gain from threads.
    ThreadBudget m_threadBudget{1};
    Device* m_realDevice = nullptr;
    std::unique_ptr<FaultyDevice> m_device;
    std::unique_ptr<Backend> m_backend;

    [[nodiscard]] TransportOptions getTransportOptions() const { return {.backend = m_backend.get()}; }

    /// Of `type` bytes, floats, doubles or ties, in 3 and 4 groups.
    static TransportProblem makeGroupedProblem(const QString& type, Index rowCount, Index columnCount)
    {
        Random random(1);
        const auto makeFeatures = [&](Index count) -> Features {
            const Matrix values = random.normalMatrix(count, type == "ties" ? 2 : 21);
            if (type == "floats")
                return {MatrixOf<float>(values.cast<float>())};
            if (type == "doubles")
                return {Matrix(values.array() + 1e6)};
            const double spread = type == "ties" ? 0.6 : 60;
            return {MatrixOf<std::uint8_t>((spread * values.array() + 128).max(0).min(255).cast<std::uint8_t>()),
                    1 / spread};
        };
        Features source = makeFeatures(rowCount);
        TransportProblem problem = makeProblem(std::move(source), makeFeatures(columnCount));
        std::ranges::generate(problem.source.groups, [&] { return random.below(3); });
        std::ranges::generate(problem.target.groups, [&] { return random.below(4); });
        problem.groupCosts = random.normalMatrix(3, 4).cwiseAbs() * (type == "ties" ? 0 : 3);
        return problem;
    }

    static TopKTable selectTopK(const ApproximateCostMatrix& costs, const Indices& rows,
                                const std::vector<float>& prices)
    {
        TopKTable table{costs.getTopKCapacity(), {}, Indices(costs.rowCount()), std::vector<float>(costs.rowCount())};
        table.arcs.reserve(costs.rowCount() * table.capacity);
        costs.selectTopK(rows, prices, table, {});
        return table;
    }

    /// Classes of these sizes, whose covariances have decaying spectra.
    static std::vector<GaussianPtr> makeClasses(const std::vector<Index>& sizes, Index featureCount, std::uint64_t seed,
                                                double firstColumnScale = 1)
    {
        Random random(seed);
        std::vector<GaussianPtr> classes;
        for (const Index size : sizes) {
            Matrix values = random.normalMatrix(size, featureCount);
            for (Index column = 0; column < featureCount; ++column)
                values.col(column) *= std::exp(random.normal() - 0.1 * static_cast<double>(column));
            values.col(0) = firstColumnScale * Vector::LinSpaced(size, -1, 1);
            classes.push_back(std::make_shared<Gaussian>(ClassRows{share({values}), 0, size}, Divisor::N));
        }
        return classes;
    }

    [[nodiscard]] double computeBuresError(const std::vector<GaussianPtr>& rows,
                                           const std::vector<GaussianPtr>& columns, double shrinkage = 0) const
    {
        return worstEntryError(m_backend->computeBuresTable(rows, columns, shrinkage, {}, {}),
                               getCpuBackend().computeBuresTable(rows, columns, shrinkage, {}, {}));
    }

private slots:
    void initTestCase()
    {
        std::filesystem::path module = getCudaModulePath();
        if (qEnvironmentVariable("TASKSCAPE_TEST_DEVICE") != "cuda") {
            if (!exists(module))
                QSKIP("This build has no CUDA toolkit.");
            module.replace_filename("libtaskscape_cuda_host.so");
        }
        QCOMPARE(getErrorMessage([&] { m_realDevice = &openDevice(module, 0); }), "no error");
    }

    void init()
    {
        m_device = std::make_unique<FaultyDevice>(*m_realDevice);
        m_backend = makeDeviceBackend([this] { return m_device.get(); });
    }

    void testReductionsMatchDenseCosts_data()
    {
        QTest::addColumn<QString>("type");
        QTest::addColumn<int>("columnCount");
        QTest::addColumn<int>("cheapColumnCount");
        QTest::addColumn<int>("cheapColumnPeriod");
        for (const char* type : {"bytes", "floats", "doubles", "ties"}) {
            for (const int columnCount : {3, 64, 65, 2999})
                QTest::addRow("%s, %d columns", type, columnCount) << QString(type) << columnCount << 0 << 0;
        }
        // With K = 64, these put the lowest columns in one of the 520 buckets, and in few of the 64 merged ones.
        QTest::newRow("one bucket") << "bytes" << 2999 << 6 << 520;
        QTest::newRow("overflowing lists") << "bytes" << 2999 << 130 << 8;
    }

    void testReductionsMatchDenseCosts()
    {
        QFETCH(QString, type);
        QFETCH(int, columnCount);
        QFETCH(int, cheapColumnCount);
        QFETCH(int, cheapColumnPeriod);
        constexpr Index rowCount = 211;
        const TransportProblem problem = makeGroupedProblem(type, rowCount, columnCount);
        const auto costs = m_backend->makeCostMatrix(problem, {budgetBytes}, {});
        const CostScale& scale = costs->getScale();
        const Matrix exact = computeDenseCosts(problem) / scale.unit;
        const Matrix errors = scale.rowErrors.replicate(1, columnCount) +
                              scale.columnErrors.transpose().replicate(rowCount, 1) +
                              2 * std::numeric_limits<float>::epsilon() * exact;
        const MatrixOf<float> approximate = costs->computeRows(firstIndices(rowCount), {});
        QVERIFY(((approximate.cast<double>() - exact).array().abs() <= errors.array()).all());

        Random random(2);
        std::vector<float> prices(columnCount);
        if (type != "ties")
            std::ranges::generate(prices, [&] { return static_cast<float>(0.01 * random.normal()); });
        for (Index k = 0; k < cheapColumnCount; ++k)
            prices[k * cheapColumnPeriod] -= 0.5F;
        // A product in float may be summed in another order for another batch size.
        const auto getTolerance = [&](Index row, Index column) {
            return problem.source.features->bytes() ? 0 : 2 * errors(row, column);
        };
        const auto getValue = [&](Index row, Index column) { return approximate(row, column) + prices[column]; };

        const Indices rows = spreadIndices(rowCount, 101);
        const TopKTable table = selectTopK(*costs, rows, prices);
        std::vector<float> thresholds(rowCount);
        for (const std::int32_t row : rows)
            thresholds[row] = getValue(row, row % columnCount);
        const std::vector<Indices> violations = costs->findViolations(rows, prices, thresholds, {});
        for (std::size_t index = 0; index < rows.size(); ++index) {
            const Index row = rows[index];
            QVERIFY(table.sizes[row] >= 1 && table.sizes[row] <= table.capacity);
            std::vector<bool> isListed(columnCount);
            for (const CandidateArc& arc : std::span(table.arcs.data() + row * table.capacity, table.sizes[row])) {
                QCOMPARE_LE(std::abs(arc.cost - approximate(row, arc.column)), getTolerance(row, arc.column));
                QCOMPARE_LE(arc.cost + prices[arc.column], table.lowerBounds[row]);
                QVERIFY(!isListed[arc.column]);
                isListed[arc.column] = true;
            }
            for (Index column = 0; column < columnCount; ++column) {
                const double value = getValue(row, column);
                const double tolerance = getTolerance(row, column);
                QVERIFY(isListed[column] || value + tolerance >= table.lowerBounds[row]);
                QVERIFY(std::ranges::binary_search(violations[index], column) ? value - tolerance < thresholds[row]
                                                                              : value + tolerance >= thresholds[row]);
            }
        }
        // Short lists would be correct, but would need many more scans.
        if (cheapColumnPeriod != 520)
            QCOMPARE_GT(2 * std::ranges::fold_left(table.sizes, 0, std::plus()), table.capacity * std::ssize(rows));

        std::vector<float> potentials;
        Matrix expected = Matrix::Constant(3, columnCount, HUGE_VAL);
        for (Index k = 0; k < std::ssize(rows); ++k) {
            potentials.push_back(static_cast<float>(0.01 * random.normal()));
            expected.row(k % 3) = expected.row(k % 3).array().min(exact.row(rows[k]).array() - double{potentials[k]});
        }
        QCOMPARE_LE(
            (costs->computeColumnMinima(rows, potentials, 3, {}).cast<double>() - expected).cwiseAbs().maxCoeff(),
            errors.maxCoeff());
        QCOMPARE_GT(m_device->scanCount.load(), 0);
    }

    void testSoftminMatchesDefinition()
    {
        constexpr double epsilon = 0.02;
        const TransportProblem problem = makeGroupedProblem("bytes", 30, 40);
        const auto costs = m_backend->makeCostMatrix(problem, {budgetBytes}, {});
        const Vector potentials = Vector::LinSpaced(40, 0, 0.01);
        const Matrix exponents =
            (-computeDenseCosts(problem) / costs->getScale().unit).rowwise() + potentials.transpose();
        QCOMPARE_LT(relativeError(costs->computeSoftmin(potentials, epsilon, {}).rowPotentials,
                                  Vector(-epsilon * (exponents / epsilon).array().exp().rowwise().mean().log())),
                    1e-5);
    }

    void testSolutionsAreCertifiedAndMatchCpu()
    {
        constexpr std::uint64_t problemCount = 60;
        std::uint64_t deviceProblemCount = 0;
        for (std::uint64_t seed = 0; seed < problemCount; ++seed) {
            TransportProblem problem = makeRandomProblem(seed);
            // A slack point on neither side, on one, or on both.
            problem.mass = seed % 3 == 2 ? 0.7 : 1;
            problem.source.totalCapacity = seed % 3 == 1 ? 2 : 1;
            m_device->scanCount = 0;
            const TransportSolution solution = solveExact(problem, getTransportOptions());
            QCOMPARE_LT(computeCertificateError(problem, solution), 1e-9);
            QCOMPARE_LT(relativeError(solution.cost, solveExact(problem).cost), 1e-10);
            deviceProblemCount += m_device->scanCount > 0;
        }
        QCOMPARE_GT(deviceProblemCount, problemCount * 3 / 4);
    }

    void testConcurrentSolvesEqualSerialSolves()
    {
        const std::vector problems{makeGroupedProblem("bytes", 1500, 1400), makeGroupedProblem("floats", 1300, 1700)};
        const auto solveAll = [&](int threadCount) {
            const ThreadBudget budget(threadCount);
            std::vector<TransportSolution> solutions(problems.size());
            parallelFor(std::ssize(problems),
                        [&](Index k) { solutions[k] = solveExact(problems[k], getTransportOptions()); });
            return solutions;
        };
        const std::vector<TransportSolution> serial = solveAll(1);
        const std::vector<TransportSolution> concurrent = solveAll(4);
        for (std::size_t k = 0; k < problems.size(); ++k) {
            QCOMPARE_LT(computeCertificateError(problems[k], serial[k]), 1e-9);
            QVERIFY(serial[k].cost == concurrent[k].cost && serial[k].targetDuals == concurrent[k].targetDuals);
        }
    }

    void testFaultyScanGivesError()
    {
        const TransportProblem problem = makeGroupedProblem("floats", 400, 300);
        for (const Fault fault : {Fault::OmittedArc, Fault::HighLowerBound, Fault::WrongCost, Fault::InvalidColumn,
                                  Fault::EmptyList, Fault::WrongMinima, Fault::WrongRows}) {
            m_device->fault = fault;
            VERIFY_CONTAINS(getSystemErrorMessage([&] { std::ignore = solveExact(problem, getTransportOptions()); }),
                            faultMessage);
        }
        m_device->fault = Fault::OmittedViolations;
        const auto costs = m_backend->makeCostMatrix(problem, {budgetBytes}, {});
        VERIFY_CONTAINS(getSystemErrorMessage([&] {
                            std::ignore = costs->findViolations(firstIndices(400), std::vector(300, 0.0F),
                                                                std::vector(400, 1.0F), {});
                        }),
                        faultMessage);
    }

    void testEveryScanIsChecked()
    {
        // Small enough that each scan is one batch.
        const TransportProblem problem = makeGroupedProblem("bytes", 200, 200);
        std::ignore = solveExact(problem, getTransportOptions());
        const Index scanCount = m_device->scanCount;
        QCOMPARE_GT(scanCount, 1);
        m_device->fault = Fault::OmittedArc;
        for (m_device->faultyScanIndex = 0; m_device->faultyScanIndex < scanCount; ++m_device->faultyScanIndex) {
            m_device->scanCount = 0;
            VERIFY_CONTAINS(getSystemErrorMessage([&] { std::ignore = solveExact(problem, getTransportOptions()); }),
                            faultMessage);
        }
    }

    void testCancellationStopsScan()
    {
        const auto costs = m_backend->makeCostMatrix(makeGroupedProblem("bytes", 50, 50), {budgetBytes}, {});
        std::stop_source stop;
        stop.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled,
                                 std::ignore = costs->computeRows(firstIndices(50), Progress(stop.get_token())));
    }

    void testBuresTableMatchesCpu()
    {
        // One-row, singular and factorised classes, in several blocks of rank. One class is in both lists.
        const std::vector<GaussianPtr> rows = makeClasses({300, 1, 7, 40, 2, 150, 41}, 90, 1);
        std::vector<GaussianPtr> columns = makeClasses({5, 200, 1, 60}, 90, 2);
        columns.push_back(rows.front());
        QCOMPARE_LT(computeBuresError(rows, columns), 5e-5);
        // The two one-row classes are equal too.
        QCOMPARE_GE(m_device->pairCount.load(), 7 * 5 - 2);
        m_device->pairCount = 0;
        QCOMPARE_LT(computeBuresError(rows, rows), 5e-5);
        QCOMPARE(m_device->pairCount.load(), 7 * 6 / 2);
    }

    void testIllConditionedBuresPairsKeepAccuracy()
    {
        // The shared column's variance is 1e14 times the distances.
        const std::vector<GaussianPtr> classes = makeClasses({80, 80, 80}, 6, 3, 1e7);
        QCOMPARE_LT(computeBuresError(classes, classes), 5e-5);
        QCOMPARE(m_device->pairCount.load(), 3);
    }

    void testFaultyEigenvaluesGiveError()
    {
        const std::vector<GaussianPtr> classes = makeClasses({50, 60, 70}, 10, 4);
        for (const Fault fault : {Fault::WrongEigenvalues, Fault::NanEigenvalue}) {
            m_device->fault = fault;
            VERIFY_CONTAINS(getSystemErrorMessage([&] { std::ignore = computeBuresError(classes, classes); }),
                            faultMessage);
        }
    }

    void testUnsupportedWorkRunsOnCpu()
    {
        const TransportProblem problem = makeGroupedProblem("floats", 90, 80);
        const std::vector<GaussianPtr> classes = makeClasses({20, 30}, 5, 5);
        const auto matchesCpu = [&](const TransportProblem& input) {
            return solveExact(input, getTransportOptions()).cost == solveExact(input).cost;
        };
        QVERIFY(matchesCpu(TransportProblem::fromCostMatrix(computeDenseCosts(problem))));
        const SinkhornOptions sinkhorn{.maxIterations = 20};
        QVERIFY(solveSinkhorn(problem, sinkhorn, getTransportOptions()).cost == solveSinkhorn(problem, sinkhorn).cost);
        QCOMPARE(computeBuresError(classes, classes, 0.1), 0.0);

        // Float products cannot resolve the costs within two distant clusters.
        Random random(6);
        const auto makeClusters = [&] {
            Matrix values = random.normalMatrix(100, 3);
            values.topRows(50).array() += 1e6;
            return Features{values};
        };
        QVERIFY(matchesCpu(makeProblem(makeClusters(), makeClusters())));

        m_device->fault = Fault::OutOfMemory;
        QVERIFY(matchesCpu(problem));
        QCOMPARE(computeBuresError(classes, classes), 0.0);
        QCOMPARE(m_device->scanCount + m_device->pairCount, 0);
    }

    void testSmallProblemsDoNotOpenDevice()
    {
        int requestCount = 0;
        m_backend =
            makeDeviceBackend([&] { return ++requestCount, nullptr; }, {.minScanWork = 1e6, .minBuresWork = 1e6});
        const std::vector<GaussianPtr> classes = makeClasses({20, 30}, 5, 5);
        std::ignore = solveExact(makeGroupedProblem("floats", 50, 50), getTransportOptions());
        std::ignore = computeBuresError(classes, classes);
        QCOMPARE(requestCount, 0);
        const TransportProblem large = makeGroupedProblem("floats", 200, 200);
        QCOMPARE(solveExact(large, getTransportOptions()).cost, solveExact(large).cost);
        QCOMPARE_GT(requestCount, 0);
    }

    void testMissingModuleOrGpuGivesError()
    {
        const Scratch directory;
        VERIFY_REFUSED(openDevice(directory / "libtaskscape_cuda.so", 0), "libtaskscape_cuda.so is not installed");
        const TransportProblem small = makeGroupedProblem("bytes", 20, 20);
        VERIFY_REFUSED(solveExact(small, {.backend = &selectBackend("cuda:200")}), "Cannot use the device cuda:200");
        VERIFY_REFUSED(solveExact(small, {.backend = &selectBackend("cuda:200")}), "there is an NVIDIA GPU");
        const TransportProblem large = makeGroupedProblem("bytes", 20'000, 20'000);
        QVERIFY(selectBackend("cuda:200", true).makeCostMatrix(large, {}, {}) != nullptr);
        QCOMPARE(&selectBackend("cpu"), &getCpuBackend());
    }

    void testDeviceOptionSelectsBackend()
    {
        VERIFY_REFUSED(analyse(blobDatasets(2), {{"device", "cuda:200"}}), "Cannot use the device cuda:200");
        const TransportProblem problem = makeGroupedProblem("bytes", 20, 20);
        for (const Settings& settings : {Settings{{"method", "otdd,forward"}}, Settings{{"encoder", "resnet18"}}}) {
            const Options options = withSettings(withSettings({}, settings), {{"device", "cuda:200"}});
            QCOMPARE(solveExact(problem, options.transport()).cost, solveExact(problem).cost);
        }
    }
};

TASKSCAPE_SUITE(TestCuda)

} // namespace taskscape::test

#include "tst_cuda.moc"
