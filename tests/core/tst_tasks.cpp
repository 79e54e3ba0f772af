#include "core/base/random.h"
#include "core/numerics/pca.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/task_steps.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestTasks : public QObject {
    Q_OBJECT

    using Kind = TaskStep::Kind;
    Scratch m_directory;

    [[nodiscard]] DatasetPtr birds(const ReadOptions& options = {}) const
    {
        return readDataset(saveFile(m_directory / "birds.csv",
                                    "species,site,year,mass,flies,swims\n"
                                    "auk,north,2007,1.5,1,1\nauk,south,2008,2.5,1,1\nemu,south,2007,30.5,0,0\n"
                                    "emu,,2008,35.5,0,1\ntern,north,2008,0.5,1,0\n"),
                           options);
    }

    static Matrix pooled(const ResultPtr& result)
    {
        return stackRows({*result->inputs.tasks[0]->features(), *result->inputs.tasks[1]->features()}).values();
    }

private slots:
    void stepsKeepTheFilesRowNumbers()
    {
        const DatasetPtr task = afterSteps(birds(), {{Kind::Keep, {}, {"EMU", "tern"}},
                                                     {Kind::Where, "year", {"2008"}},
                                                     {Kind::Rename, {}, {}, {{"tern", "a tern"}}}});
        const ResultPtr result = analyse({{"task", task}}, {{"scale", "none"}});
        QCOMPARE(result->tasks[0].sourceRows, (Indices{4, 3}));
        QCOMPARE(joined(result->tasks[0].classNames), "a tern|emu");
        QCOMPARE(relativeError(result->inputs.tasks[0]->features()->values(),
                               Matrix{{0.5, 1, 0, 1, 0, 0}, {35.5, 0, 1, 0, 0, 1}}),
                 0.0);
        QCOMPARE(afterSteps(birds(), {{Kind::Rename, {}, {}, {{"0", "auk"}, {"1", "emu"}}}})->diagnostics.back().code,
                 "unused-rename");
        VERIFY_REFUSED(afterSteps(birds(), {{Kind::Rename, {}, {}, {{"0", "owl"}}}}), "no class \"0\"");
        VERIFY_REFUSED(afterSteps(birds(), {{Kind::Keep, {}, {"owl"}}}), "no class \"owl\". It has auk, emu, tern");
        VERIFY_REFUSED(afterSteps(birds(), {{Kind::LabelBy, "wing"}}), "It has site, year");
    }

    void coarseLabelsComeFromAnAttributeOrFromNames()
    {
        QCOMPARE(afterSteps(birds(), {{Kind::LabelBy, "site"}})->labels.codes, (Indices{0, 1, 1, 0}));
        const DatasetPtr digits = blobDataset("digits", {40, 3, 10}).dataset;
        QCOMPARE(afterSteps(digits, {{Kind::Rename, {}, {}, {{"0-6", "low"}, {"7-9", "high"}}}})->labels.counts(),
                 (std::vector<Index>{12, 28}));
    }

    void aSeededSplitDealsEveryClassOnce()
    {
        const DatasetPtr whole = blobDataset("whole", {200, 3, 20}).dataset;
        const auto dealt = [&](const Division& division) {
            std::vector<std::string> all;
            for (const auto& part : getParts(*whole, division))
                all.append_range(part.second.values);
            return all;
        };
        std::vector<std::string> seeded = dealt({Division::Kind::Classes, 4, 0, 7});
        QCOMPARE(seeded, dealt({Division::Kind::Classes, 0, 5, 7}));
        QVERIFY(seeded != dealt({Division::Kind::Classes, 4, 0, 8}));
        QVERIFY(seeded != whole->labels.names && std::ranges::is_permutation(seeded, whole->labels.names));
        QCOMPARE(joined(dealt({Division::Kind::Classes, 2, 2})), "0|1|2|3");
        VERIFY_REFUSED(dealt({Division::Kind::Classes, 3, 7}), "too few for 3 tasks of 7");
    }

    void aMultiLabelSetGivesATaskForEachLabel()
    {
        const DatasetPtr set = birds({.labelColumn = "flies:swims"});
        QCOMPARE(joined(analyse({{"set", set}})->tasks[0].classNames), "(none)|flies|flies|swims|swims");
        const auto parts = getParts(*set, {Division::Kind::EachAttribute});
        QCOMPARE(parts.size(), 2U);
        QCOMPARE(afterSteps(set, {parts[1].second})->labels.codes, (Indices{1, 1, 0, 1, 0}));
        QCOMPARE(set->width(), 4);
    }

    void thePartsOfATaskMergeBackIntoIt()
    {
        const NamedDataset whole = blobDataset("whole", {60, 4, 4});
        std::vector<NamedDataset> parts;
        for (const auto& [name, step] : getParts(*whole.dataset, {Division::Kind::Classes, 2, 0, 1}))
            parts.push_back({name, afterSteps(whole.dataset, {step})});
        QCOMPARE(valuesFor(analyse({whole, {"merged", merged(parts, false)}}), Method::Otdd)(0, 1), 0.0);
        QCOMPARE(merged({whole, whole}, false)->labels.names.size(), 4U);
        QCOMPARE(merged({whole, {"other", whole.dataset}}, true)->labels.names.size(), 8U);
    }

    void imagesAreTurnedCroppedAndGreyed()
    {
        NamedDataset task =
            makeDataset("task", {MatrixOf<std::uint8_t>{{1, 2, 3, 4, 5, 6, 7, 8}}}, {0}, ImageShape{2, 4});
        const auto pixels = [&](Orientation orientation, Settings settings = {}) {
            task.orientation = orientation;
            settings.emplace_back("pixels", "stored");
            return analyse({task}, settings)->inputs.tasks[0]->features()->values();
        };
        QCOMPARE(pixels({false, true}), (Matrix{{4, 3, 2, 1, 8, 7, 6, 5}}));
        QCOMPARE(pixels({false, false, true}), (Matrix{{5, 6, 7, 8, 1, 2, 3, 4}}));
        QCOMPARE(pixels({true, true}), (Matrix{{5, 1, 6, 2, 7, 3, 8, 4}}));
        QCOMPARE(pixels({}, {{"crop", "1"}}), (Matrix{{2, 3, 6, 7}}));
        task = makeDataset("task", {MatrixOf<std::uint8_t>::Constant(1, 12, 100).eval()}, {0}, ImageShape{2, 2, 3});
        QCOMPARE(pixels({}, {{"colour", "grey"}}), Matrix::Constant(1, 4, 100));
    }

    void twoTurnsAreTheirComposition()
    {
        const Features image{Random(1).normalMatrix(1, 9)};
        const auto turned = [](const Features& from, Orientation orientation) {
            return redrawImages(from, {3, 3}, {{3, 3}, orientation});
        };
        for (int code = 0; code < 64; ++code) {
            const Orientation first{(code & 1) != 0, (code & 2) != 0, (code & 4) != 0};
            const Orientation second{(code & 8) != 0, (code & 16) != 0, (code & 32) != 0};
            QCOMPARE(turned(turned(image, first), second).values(), turned(image, first.then(second)).values());
        }
    }

    void scalingIsFittedToAllTasksTogether()
    {
        const std::vector tasks{blobDataset("low", {90, 5, 3, 1, 0}), blobDataset("high", {60, 5, 3, 1, 40})};
        const ResultPtr standard = analyse(tasks, {{"scale", "standard"}});
        QCOMPARE_LT(pooled(standard).colwise().mean().norm(), 1e-12);
        QCOMPARE_LT(relativeError(pooled(standard).colwise().squaredNorm(), Matrix::Constant(1, 5, 150)), 1e-12);
        QCOMPARE_LT(standard->inputs.tasks[0]->features()->values().mean(), -0.2);
        const Matrix ranged = pooled(analyse(tasks, {{"scale", "range"}}));
        QCOMPARE(ranged.colwise().minCoeff().eval(), RowVector::Zero(5));
        QCOMPARE(ranged.colwise().maxCoeff().eval(), RowVector::Ones(5));
        QCOMPARE_LT(relativeError(pooled(analyse(tasks, {{"length", "unit"}})).rowwise().norm(), Matrix::Ones(150, 1)),
                    1e-12);
        VERIFY_CONTAINS(standard->space.c_str(), "each feature standardised");
    }

    void pcaKeepsTheDistancesOfDataThatItSpans()
    {
        for (const Index width : {12, 1100}) {
            Random random(width);
            const Matrix mixing = random.normalMatrix(3, width);
            const std::vector tasks{
                makeDataset("a", {Matrix(random.normalMatrix(40, 3) * mixing)}, blobLabels({40})),
                makeDataset("b", {Matrix(2 * random.normalMatrix(50, 3) * mixing)}, blobLabels({50}))};
            const ResultPtr reduced = analyse(tasks, {{"pca", "3"}});
            QCOMPARE(reduced->inputs.tasks[0]->features()->width(), 3);
            QCOMPARE_LT(relativeError(valuesFor(reduced, Method::Otdd), valuesFor(analyse(tasks), Method::Otdd)), 1e-5);
            VERIFY_CONTAINS(reduced->space.c_str(), "3 principal components with 100.0%");
            VERIFY_REFUSED(analyse(tasks, {{"pca", "2000"}}), "Ask for fewer");
        }
    }

    void subspaceIterationFindsTheLargestComponents()
    {
        const Features rows{Matrix(Random(3).normalMatrix(200, 1100) *
                                   Vector::LinSpaced(1100, 1, 1100).cwiseInverse().cwiseSqrt().asDiagonal())};
        const Matrix exact = principalComponents({&rows}, 550).components.topRows(5);
        const PrincipalComponents found = principalComponents({&rows}, 5);
        QCOMPARE_LT(relativeError((found.components * exact.transpose()).cwiseAbs(), Matrix::Identity(5, 5)), 1e-3);
    }

    void aLibraryKeepsWhatWasFitted()
    {
        const std::vector<NamedDataset> tasks = blobDatasets(3);
        const LibraryDirectory directory(m_directory / "library");
        const Library created =
            directory.create(tasks, withSettings({}, {{"scale", "standard"}, {"length", "unit"}, {"pca", "4"}}));
        const Library added = directory.add({{"copy", tasks[1].dataset}});
        QCOMPARE(added.embedding.tasks[0].task->hash(), created.embedding.tasks[1].task->hash());
        QCOMPARE(directory.read().space.text(), created.space.text());
    }
};

TASKSCAPE_SUITE(TestTasks)

} // namespace taskscape::test

#include "tst_tasks.moc"
