#include "core/base/random.h"
#include "core/queries/rank/rank.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestRank : public QObject {
    Q_OBJECT

    struct Sample {
        Matrix values;
        Indices labels;
    };

    /// Four Gaussian classes in ten dimensions, with `offset` added to the last feature and a fraction of random
    /// labels.
    static Sample drawSample(Random& random, Index rowCount, double offset = 0, double labelNoise = 0)
    {
        Sample sample{random.normalMatrix(rowCount, 10), Indices(rowCount)};
        for (Index row = 0; row < rowCount; ++row) {
            sample.values(row, row % 4) += 3;
            sample.values(row, 9) += offset;
            sample.labels[row] = static_cast<std::int32_t>(random.uniform() < labelNoise ? random.below(4) : row % 4);
        }
        return sample;
    }

    /// The last sample is the target.
    static ResultPtr analyseSamples(const std::vector<Sample>& samples)
    {
        std::vector<NamedDataset> datasets;
        datasets.reserve(samples.size());
        for (const Sample& sample : samples)
            datasets.push_back(makeDataset(fmt::format("task{}", datasets.size()), {sample.values}, sample.labels));
        return analyse(datasets, {{"method", "otdd"}});
    }

    static RankResult rankLast(const ResultPtr& result) { return rankSources(*result, {.resampling = {3}}); }

private slots:
    void testNearestSourceLiesAboveTheNoiseFloor()
    {
        Random random(0);
        const RankResult ranked = rankSources(
            *analyseSamples({drawSample(random, 200, 6), drawSample(random, 200, 3), drawSample(random, 200)}), {});
        QCOMPARE(ranked.findNearest()->task, 1);
        QCOMPARE(ranked.findNearest()->nearestFraction, 1.0);
        QCOMPARE_GT(ranked.noiseFloor.low, 0.0);
        QCOMPARE_LT(ranked.noiseFloor.high, ranked.findNearest()->distance.low);
    }

    void testShuffledLabelsAndConstantFeaturesAreLastAndNeverRecommended()
    {
        for (std::uint64_t seed = 0; seed < 10; ++seed) {
            Random random(seed);
            const Sample target = drawSample(random, 200);
            Sample shuffled = drawSample(random, 300, 0, 1);
            // Repeated rows must not make random labels look learnable.
            shuffled.values = shuffled.values.topRows(30).replicate(10, 1).eval();
            for (std::size_t row = 30; row < 300; ++row)
                shuffled.labels[row] = shuffled.labels[row % 30];
            const Sample constant{Matrix::Zero(200, 10), target.labels};
            const std::vector useless{drawSample(random, 400, 0, 1), shuffled, constant};
            const ResultPtr result =
                analyseSamples({useless[0], useless[1], useless[2], drawSample(random, 100, 4), target});
            const RankResult ranked = rankLast(result);
            QCOMPARE(ranked.findRecommended()->task, 3);
            QCOMPARE_NE(ranked.findNearest()->task, 3);
            VERIFY_CONTAINS(QString::fromStdString(makeReport(*result, ranked).summary),
                            "The probe and the distance disagree");
            QVERIFY(!rankLast(analyseSamples({useless[0], useless[1], useless[2], target})).findRecommended());
        }
    }

    void testNoisySourceDoesNotWinByItsSize()
    {
        for (std::uint64_t seed = 0; seed < 5; ++seed) {
            Random random(seed);
            QCOMPARE(rankLast(analyseSamples(
                                  {drawSample(random, 3000, 0, 0.4), drawSample(random, 200), drawSample(random, 200)}))
                         .findRecommended()
                         ->task,
                     1);
        }
    }

    void testSharedRowsAreReportedAndDoNotCount()
    {
        Random random(1);
        const Sample target = drawSample(random, 200);
        const Sample distant = drawSample(random, 60, 3);
        Sample leaky{Matrix(180, 10), distant.labels};
        leaky.values << distant.values, target.values.topRows(120);
        leaky.labels.append_range(std::span(target.labels).first(120));
        const ResultPtr result = analyseSamples({distant, leaky, target, target});
        RankResult ranked = rankLast(result);
        QCOMPARE(ranked.findRecommended()->task, 0);
        QVERIFY(ranked.sources.back().isCopy && ranked.sources.back().task == 2);
        VERIFY_CONTAINS(QString::fromStdString(makeReport(*result, ranked).summary),
                        "120 of 180 in task1, 200 of 200 in task2");
        std::ranges::sort(ranked.sources, {}, &RankResult::Source::task);
        QCOMPARE(ranked.sources[1].fullDistance, ranked.sources[0].fullDistance);
        QCOMPARE(ranked.sources[1].probe.value().targetAccuracy, ranked.sources[0].probe.value().targetAccuracy);
    }

    void testProbeFindsTheBestMappingOfClasses()
    {
        Random random(2);
        const Sample source = drawSample(random, 400);
        Sample permuted = source;
        std::ranges::for_each(permuted.labels, [](auto& label) { label = (label + 1) % 4; });
        const ResultPtr result = analyseSamples({source, permuted, drawSample(random, 2000)});
        const Tasks& tasks = result->inputs.tasks;
        const ProbeScore score = scoreProbe(*tasks[0], *tasks[2]);
        QCOMPARE(scoreProbe(*tasks[1], *tasks[2]).targetAccuracy, score.targetAccuracy);
        // The Bayes accuracy of four classes whose centres are 3 along an axis each.
        constexpr double bayesAccuracy = 0.956;
        QCOMPARE_LT(std::abs(score.targetAccuracy - bayesAccuracy), 0.02);
        QCOMPARE_LT(std::abs(score.sourceAccuracy - bayesAccuracy), 0.03);
    }

    void testSwappedClassesAndNearCopiesAreReportedAndYield()
    {
        Random random(4);
        const Sample target = drawSample(random, 200);
        const Sample source = drawSample(random, 200);
        Sample swapped = source;
        std::ranges::for_each(swapped.labels, [](auto& label) { label = 3 - label; });
        const ResultPtr result =
            analyseSamples({swapped, {target.values.array() + 1e-3, target.labels}, source, target});
        const RankResult ranked = rankLast(result);
        QCOMPARE(ranked.findRecommended()->task, 2);
        const QString summary = QString::fromStdString(makeReport(*result, ranked).summary);
        VERIFY_CONTAINS(summary, "were remapped, for task0");
        VERIFY_CONTAINS(summary, "Near-copies of the target do not count: task1");
    }

    void testNothingIsRecommendedWithoutLabels()
    {
        Random random(3);
        const RankResult ranked = rankLast(analyseSamples(
            {drawSample(random, 100, 4), drawSample(random, 100), {drawSample(random, 100).values, Indices(100)}}));
        QVERIFY(!ranked.findRecommended() && !ranked.sources.front().probe);
        QCOMPARE(ranked.sources.front().task, 1);
    }
};

TASKSCAPE_SUITE(TestRank)

} // namespace taskscape::test

#include "tst_rank.moc"
