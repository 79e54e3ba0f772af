#include "core/base/parallel.h"
#include "core/base/random.h"
#include "core/io/read_dataset.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// Samples of datasets with more rows than the limit.
class TestSampling : public QObject {
    Q_OBJECT

    static constexpr Index rowCount = 900;
    const Blobs m_blobs{rowCount, 16, 3, 1};
    const Indices m_labels = blobLabels(m_blobs);
    const Indices m_order = Random(1).permutation(rowCount);
    /// Not a multiple of the class count, so that the classes' quotas tie.
    const Settings m_settings{{"samples", "100"}};

    /// The task's rows as indices into the original, given the original row of each of its dataset's rows.
    static Indices getOriginalRows(const TaskPtr& task, const Indices& order = firstIndices(rowCount))
    {
        Indices rows = pick(order, task->info().sourceRows);
        std::ranges::sort(rows);
        return rows;
    }

    [[nodiscard]] NamedDataset makeShuffled(const Features& features, std::optional<ImageShape> image = {}) const
    {
        Indices renamed = pick(m_labels, m_order);
        std::ranges::transform(renamed, renamed.begin(), [](auto label) { return 7 - label; });
        return makeDataset("shuffled", features.selectRows(m_order), renamed, image);
    }

    [[nodiscard]] Tasks sampleTasks(const std::vector<NamedDataset>& datasets, const Settings& settings = {}) const
    {
        return buildTasks(datasets, withSettings(withSettings({}, m_settings), settings)).tasks;
    }

private slots:
    void testShuffledCopyIsAtZero()
    {
        const Matrix normal = Random(2).normalMatrix(rowCount, 4);
        const Matrix binary = (normal.array() > 0).cast<double>();
        // The last two differ only beyond float32, and only below the tolerance for 8-bit levels.
        for (const Matrix& values : {normal, binary, Matrix(normal.array() + 1e12), Matrix(normal * 1e-9)}) {
            for (const char* sampling : {"stratified", "matched"}) {
                const ResultPtr result = analyse({makeDataset("a", {values}, m_labels), makeShuffled({values})},
                                                 {{"samples", "100"}, {"sampling", sampling}, {"sample-by", "values"}});
                QCOMPARE(valuesFor(result, Method::Otdd)(0, 1), 0.0);
                QCOMPARE(valuesFor(result, Method::Wte)(0, 1), 0.0);
            }
        }
    }

    void testSampleIgnoresStorageTypeAndPixelRange()
    {
        const ImageShape shape{4, 4};
        const MatrixOf<std::uint8_t> bytes = blobBytes(m_blobs);
        const MatrixOf<float> floats = bytes.cast<float>();
        const Indices expected =
            getOriginalRows(sampleTasks({makeDataset("a", {bytes, 1.0 / 255}, m_labels, shape)}).front());
        for (const Features& features :
             {Features{floats}, Features{MatrixOf<float>(floats / 255)}, Features{Matrix(bytes.cast<double>() / 255)},
              Features{MatrixOf<float>(floats.array() / 127.5F - 1)}})
            QCOMPARE(getOriginalRows(sampleTasks({makeShuffled(features, shape)}).front(), m_order), expected);
    }

    void testSampleIgnoresColumnOrder()
    {
        const Matrix values = Random(3).normalMatrix(rowCount, 2);
        std::string original = "height,mass,label\n";
        std::string shuffled = "mass,height,label\n";
        for (Index row = 0; row < rowCount; ++row) {
            const Index other = m_order[row];
            original += fmt::format("{},{},c{}\n", values(row, 0), values(row, 1), m_labels[row]);
            shuffled += fmt::format("{},{},c{}\n", values(other, 1), values(other, 0), m_labels[other]);
        }
        const Scratch scratch;
        const Tasks tasks = sampleTasks({{"a", readDataset(saveFile(scratch / "a.csv", original))},
                                         {"b", readDataset(saveFile(scratch / "b.csv", shuffled))}});
        QCOMPARE(getOriginalRows(tasks[1], m_order), getOriginalRows(tasks[0]));
    }

    void testEditChangesAtMostOneSampledRow()
    {
        Matrix values = Random(4).normalMatrix(rowCount, 5);
        const Indices before = getOriginalRows(sampleTasks({makeDataset("a", {values}, m_labels)}).front());
        values(before[10], 0) += 1;
        Indices removed;
        std::ranges::set_difference(before, getOriginalRows(sampleTasks({makeShuffled({values})}).front(), m_order),
                                    std::back_inserter(removed));
        QCOMPARE_LE(removed.size(), 1U);
    }

    void testCorrespondingRowsAreSampledTogether()
    {
        const Matrix values = Random(5).normalMatrix(rowCount, 8);
        const Matrix noise = Random(6).normalMatrix(rowCount, 8);
        std::vector datasets{makeDataset("a", {values}, m_labels), makeShuffled({values}),
                             makeDataset("noisy", {Matrix(values + noise / 10)}, m_labels),
                             makeDataset("independent", {noise}, m_labels)};
        const Tasks tasks = sampleTasks(datasets);
        QCOMPARE(getOriginalRows(tasks[1], m_order), getOriginalRows(tasks[0]));
        QCOMPARE(getOriginalRows(tasks[2]), getOriginalRows(tasks[0]));
        QCOMPARE(getOriginalRows(tasks[3]), getOriginalRows(sampleTasks({datasets[3]}).front()));
        const Tasks byPosition = sampleTasks(datasets, {{"sample-by", "position"}});
        QCOMPARE(getOriginalRows(byPosition[3]), getOriginalRows(byPosition[0]));

        std::ranges::reverse(datasets);
        const ThreadBudget budget(1);
        QCOMPARE(getOriginalRows(sampleTasks(datasets).back()), getOriginalRows(tasks[0]));
    }

    void testRepeatedRowsAreSampledIndependently()
    {
        // A third of the rows are 0, and the rest are distinct, so the count of sampled zeros is hypergeometric.
        Matrix values = Random(7).normalMatrix(rowCount, 1);
        values.topRows(rowCount / 3).setZero();
        const DatasetPtr dataset = makeDataset("a", {values}, {}).dataset;
        constexpr Index sampleSize = 90;
        Vector counts(1000);
        Vector frequencies = Vector::Zero(rowCount);
        for (Index seed = 0; seed < counts.size(); ++seed) {
            const Indices rows =
                sampleRows(*dataset, {sampleSize, Sampling::Stratified, static_cast<std::uint64_t>(seed)});
            counts[seed] = static_cast<double>(std::ranges::lower_bound(rows, rowCount / 3) - rows.begin());
            frequencies(rows).array() += 1;
        }
        // The limits are four standard errors, and five for the extremes of the 900 binomial frequencies.
        const double variance = sampleSize * 2.0 / 9 * (rowCount - sampleSize) / (rowCount - 1);
        QCOMPARE_LT(std::abs(counts.mean() - 30), 4 * std::sqrt(variance / 1000));
        QCOMPARE_LT(relativeError((counts.array() - 30).square().mean(), variance), 4 * std::sqrt(2.0 / 1000));
        QCOMPARE_LT((frequencies.array() - 100).abs().maxCoeff(), 5 * std::sqrt(90));
    }
};

TASKSCAPE_SUITE(TestSampling)

} // namespace taskscape::test

#include "tst_sampling.moc"
