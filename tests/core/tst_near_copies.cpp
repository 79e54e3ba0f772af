#include "core/base/random.h"
#include "core/persistence/library_directory.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

/// WTE and the estimate between tasks that are almost equal.
class TestNearCopies : public QObject {
    Q_OBJECT

    static constexpr Index rowCount = 400;
    static constexpr Index classCount = 4;

    struct Sample {
        Matrix features;
        Indices labels;

        [[nodiscard]] Sample selectRows(const Indices& rows) const
        {
            return {features(rows, Eigen::all), pick(labels, rows)};
        }
        [[nodiscard]] NamedDataset toDataset(const std::string& name) const
        {
            return makeDataset(name, {features}, labels);
        }
    };

    /// `distribution` seeds the class means, and `seed` the rows.
    static Sample drawSample(const QString& kind, std::uint64_t distribution, std::uint64_t seed)
    {
        const Index width = kind == "two features" ? 2 : kind == "binary" ? 12 : 30;
        Sample sample{Random(100 + seed).normalMatrix(rowCount, width), blobLabels({rowCount, width, classCount})};
        sample.features += Random(distribution).normalMatrix(classCount, width)(sample.labels, Eigen::all) / 2;
        if (kind == "binary")
            sample.features = (sample.features.array() > 0).cast<double>();
        if (kind == "repeated rows")
            sample.features.bottomRows(rowCount / 2) = sample.features.topRows(rowCount / 2);
        return sample;
    }

    static Sample editSample(Sample sample, const QString& edit)
    {
        if (edit == "one value")
            sample.features(7, 0) += 1e-3;
        else if (edit == "noise")
            sample.features += 1e-3 * Random(5).normalMatrix(rowCount, sample.features.cols());
        else if (edit == "renamed")
            std::ranges::transform(sample.labels, sample.labels.begin(), [](auto label) { return 9 - label; });
        return edit == "shuffled" ? sample.selectRows(Random(6).permutation(rowCount)) : sample;
    }

    static std::vector<NamedDataset> drawUnrelatedTasks(const QString& kind, Index count)
    {
        std::vector<NamedDataset> datasets;
        datasets.reserve(count);
        for (Index k = 1; k <= count; ++k)
            datasets.push_back(drawSample(kind, k, 10 + k).toDataset(fmt::format("unrelated{}", k)));
        return datasets;
    }

    static double computeWte(const Sample& a, const Sample& b, Settings settings = {})
    {
        settings.emplace_back("method", "wte");
        return valuesFor(analyse({a.toDataset("a"), b.toDataset("b")}, settings), Method::Wte)(0, 1);
    }

    /// The largest ratio of an estimated cell's relative error to its bound.
    static double computeBoundUsage(const ResultPtr& result)
    {
        const TaskMatrix& estimate = *result->find(Method::Estimate);
        double usage = 0;
        for (const auto& [a, b] : result->getPairs()) {
            const double exact = valuesFor(result, Method::Otdd)(a, b);
            const double bound = estimate.details.at(errorBoundDetail)(a, b);
            if (!std::isfinite(estimate.values(a, b)) || !std::isfinite(bound))
                return HUGE_VAL;
            if (estimate.values(a, b) != exact)
                usage = std::max(usage, std::abs(estimate.values(a, b) / exact - 1) / bound);
        }
        return usage;
    }

private slots:
    void testNearCopyIsNearZero_data()
    {
        QTest::addColumn<QString>("kind");
        QTest::addColumn<QString>("edit");
        for (const char* kind : {"continuous", "two features", "binary", "repeated rows"}) {
            for (const char* edit : {"one value", "noise", "shuffled", "renamed"})
                QTest::addRow("%s, %s", kind, edit) << QString(kind) << QString(edit);
        }
    }
    void testNearCopyIsNearZero()
    {
        QFETCH(QString, kind);
        QFETCH(QString, edit);
        const Sample original = drawSample(kind, 0, 0);
        const Sample copy = editSample(original, edit);
        const double limit = 0.01 * computeWte(original, drawSample(kind, 0, 1));
        QCOMPARE_LT(computeWte(original, copy), limit);

        std::vector<NamedDataset> datasets = drawUnrelatedTasks(kind, 2);
        datasets.insert(datasets.begin(), original.toDataset("a"));
        const Scratch scratch;
        const LibraryDirectory library(scratch.path());
        library.create(datasets, {});
        datasets.insert(datasets.begin() + 1, copy.toDataset("b"));
        const Options options = withSettings({}, {{"method", "wte"}});
        QCOMPARE_LT(valuesFor(runAnalysis(datasets, {options}), Method::Wte)(0, 1), limit);
        QCOMPARE_LT(valuesFor(runAnalysis(datasets, {options, 1}), Method::Wte)(0, 1), limit);
        QCOMPARE_LT(valuesFor(compareLibrary(createLibrary(datasets, {}), {Method::Wte}, {}), Method::Wte)(0, 1),
                    limit);

        const LibraryTarget target{{}, [&](const Schema&) { return datasets[1]; }};
        const Matrix before = valuesFor(library.compare({Method::Wte}, {}), Method::Wte);
        QCOMPARE_LT(valuesFor(library.compare({Method::Wte}, target), Method::Wte)(0, 3), limit);
        library.add({datasets[1]});
        const Matrix after = valuesFor(library.compare({Method::Wte}, {}), Method::Wte);
        QCOMPARE_LT(after(0, 1), limit);
        const Indices earlier{0, 2, 3};
        QCOMPARE(relativeError(after(earlier, earlier), before), 0.0);
    }

    void testWteFollowsOtddAlongChainOfEdits()
    {
        const Sample original = drawSample("continuous", 0, 0);
        std::vector<NamedDataset> datasets = drawUnrelatedTasks("continuous", 2);
        for (Index dropped = 0; dropped < 6; ++dropped)
            datasets.push_back(
                original.selectRows(indicesFrom(dropped, rowCount - dropped)).toDataset(std::to_string(dropped)));
        const ResultPtr result = analyse(datasets, {{"reference-steps", "0"}});
        for (const auto& [a, b] : result->getPairs())
            QCOMPARE_LT(valuesFor(result, Method::Wte)(a, b), 2 * valuesFor(result, Method::Otdd)(a, b));
        std::ranges::reverse(datasets);
        QCOMPARE_LT(worstEntryError(valuesFor(analyse(datasets, {{"reference-steps", "0"}}), Method::Wte).reverse(),
                                    valuesFor(result, Method::Wte)),
                    1e-9);
    }

    void testIndependentSamplesAreNotAligned()
    {
        for (const char* kind : {"continuous", "two features", "repeated rows"}) {
            const Sample a = drawSample(kind, 0, 0);
            const Sample b = drawSample(kind, 0, 1);
            QCOMPARE(computeWte(a, b), computeWte(a, b, {{"near-copies", "independent"}}));
        }
        QVERIFY(withPreset({}, "paper").nearCopies == NearCopyPolicy::Independent);
    }

    void testReferenceDrawsSharedRowsOnce()
    {
        const Sample sample = drawSample("continuous", 0, 0);
        const ResultPtr result = analyse({sample.selectRows(firstIndices(300)).toDataset("a"),
                                          sample.selectRows(indicesFrom(100, 300)).toDataset("b")});
        const Reference& reference = result->embedding->reference;
        std::set<Hash> rows;
        for (Index row = 0; row < reference.size(); ++row)
            rows.insert(reference.features->rowHash(row));
        QCOMPARE(std::ssize(rows), 300);
    }

    void testComposePlansSplitsAndMergesMass()
    {
        const Plan composed =
            composePlans({{0, 0, 0.5}, {0, 1, 0.25}, {1, 1, 0.25}}, {{0, 1, 0.5}, {1, 0, 0.25}, {1, 1, 0.25}});
        Matrix masses = Matrix::Zero(2, 2);
        for (const PlanEntry& entry : composed)
            masses(entry.source, entry.target) = entry.mass;
        QCOMPARE(relativeError(masses, Matrix{{0.125, 0.625}, {0.125, 0.125}}), 0.0);
    }

    void testEstimateSurvivesNearCopies()
    {
        const Sample original = drawSample("continuous", 0, 0);
        for (const char* edit : {"one value", "noise", "shuffled"}) {
            for (const Index unrelatedCount : {3, 5}) {
                std::vector<NamedDataset> datasets = drawUnrelatedTasks("continuous", unrelatedCount);
                datasets.push_back(original.toDataset("a"));
                datasets.push_back(editSample(original, edit).toDataset("b"));
                const ResultPtr result = analyse(datasets, {{"method", "otdd,estimate"}});
                QCOMPARE_LT(worstEntryError(valuesFor(result, Method::Estimate), valuesFor(result, Method::Otdd)),
                            0.03);
                QCOMPARE_LE(computeBoundUsage(result), 1.0);
            }
        }
    }

    void testErrorBoundsHoldWhenOneTaskDominatesTheReference()
    {
        const Sample original = drawSample("continuous", 0, 0);
        std::vector<NamedDataset> datasets{drawSample("continuous", 20, 10).toDataset("distant")};
        for (int seed = 1; seed <= 6; ++seed)
            datasets.push_back(drawSample("continuous", 0, seed).toDataset(std::to_string(seed)));
        for (const char* edit : {"none", "one value", "noise", "shuffled", "renamed"})
            datasets.push_back(editSample(original, edit).toDataset(edit));
        QCOMPARE_LE(computeBoundUsage(analyse(datasets, {{"method", "otdd,estimate"}})), 1.0);
    }

    void testEstimateOfNearCopiesOnlyIsExact()
    {
        const Sample original = drawSample("continuous", 0, 0);
        std::vector<NamedDataset> datasets;
        for (const char* edit : {"none", "one value", "noise", "shuffled", "renamed"})
            datasets.push_back(editSample(original, edit).toDataset(edit));
        const ResultPtr result = analyse(datasets, {{"method", "otdd,estimate"}});
        QCOMPARE(relativeError(valuesFor(result, Method::Estimate), valuesFor(result, Method::Otdd)), 0.0);
    }

    void testErrorBoundsCoverTheErrors()
    {
        for (const char* kind : {"continuous", "two features", "binary", "repeated rows"})
            QCOMPARE_LE(computeBoundUsage(analyse(drawUnrelatedTasks(kind, 7), {{"method", "otdd,estimate"}})), 1.0);
    }
};

TASKSCAPE_SUITE(TestNearCopies)

} // namespace taskscape::test

#include "tst_near_copies.moc"
