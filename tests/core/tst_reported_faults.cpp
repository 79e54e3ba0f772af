#include "core/analysis/library.h"
#include "core/base/random.h"
#include "core/figure/views.h"
#include "core/numerics/mds.h"
#include "core/persistence/result_file.h"
#include "core/persistence/task_steps.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#include <clocale>

namespace taskscape::test {

/// Faults that users have reported against other tools, each on the small input that shows it.
/// Those of exported figures are in tst_figures.
class TestReportedFaults : public QObject {
    Q_OBJECT

    Scratch m_directory;

    static NamedDataset oneClass(const std::string& name, Matrix rows)
    {
        const Indices labels(rows.rows(), 0);
        return makeDataset(name, {std::move(rows)}, labels);
    }

    static double extractValue(const std::vector<NamedDataset>& pair, Method method, Settings settings = {})
    {
        settings.emplace_back("method", getMethodInfo(method).key);
        return valuesFor(analyse(pair, settings), method)(0, 1);
    }

    [[nodiscard]] NamedDataset table(const std::string& name, const std::string& text,
                                     const ReadOptions& options = {}) const
    {
        return {name, readDataset(saveFile(m_directory / (name + ".csv"), text), options)};
    }

private slots:
    void aSampledDatasetIsNotFarFromItself()
    {
        const ResultPtr result = analyse({blobDataset("a", {600}), blobDataset("b", {600})}, {{"samples", "200"}});
        QCOMPARE(valuesFor(result, Method::Otdd)(0, 1), 0.0);
        QCOMPARE(std::pair(result->tasks[0].rows(), result->tasks[0].totalRows), (std::pair<Index, Index>(200, 600)));
    }

    void theEntropicSelfDistanceIsDebiased()
    {
        const NamedDataset task = blobDataset("a", {60});
        const Indices order = Random(1).permutation(60);
        const NamedDataset shuffled =
            makeDataset("b", task.dataset->features->selectRows(order), pick(task.dataset->labels.codes, order));
        QCOMPARE_LT(extractValue({task, shuffled}, Method::Sinkhorn),
                    1e-4 * extractValue({task, blobDataset("c", {60, 6, 3, 1})}, Method::Sinkhorn));
    }

    void aSavedResultHoldsAllThatRemakesIt()
    {
        const std::vector<NamedDataset> tasks = blobDatasets(2, 300);
        const ResultPtr saved = readResultFile(
            saveFile(m_directory / "r.h5",
                     resultFileBytes(*analyse(tasks, {{"samples", "90"}, {"seed", "5"}, {"scale", "range"}}))));
        QCOMPARE(valuesFor(runAnalysis(tasks, {saved->options}), Method::Otdd), valuesFor(saved, Method::Otdd));
        QCOMPARE(saved->tasks[1].inputHash, tasks[1].dataset->hash.hex());
    }

    void theConventionIsStatedAndOtddsCanBeHad()
    {
        const std::vector pair{oneClass("a", column({0, 0})), oneClass("b", column({3, 3}))};
        QCOMPARE(extractValue(pair, Method::Wasserstein), 9.0);
        QCOMPARE(extractValue(pair, Method::Otdd), 18.0);
        QCOMPARE(valuesFor(runAnalysis(pair, {withPreset({}, "otdd")}), Method::Otdd)(0, 1), 9.0);
        QCOMPARE(getMethodInfo(Method::Otdd).title, "OTDD²");
    }

    void theGaussianLabelDistanceDoesNotExceedTheExactOne()
    {
        const std::vector pair{oneClass("a", Matrix{{-1, 0}, {1, 0}}), oneClass("b", Matrix{{0, -1}, {0, 1}})};
        for (const char* kind : {"gaussian", "exact"})
            QCOMPARE_LT(relativeError(analyse(pair, {{"label-distance", kind}})->labels->squared(0, 1), 2), 1e-6);
    }

    void otherWidthsAreRefusedAndOtherLabelsAreNot()
    {
        const NamedDataset numbered = table("numbered", "a,b,label\n1,2,3\n2,1,17\n");
        VERIFY_REFUSED(analyse({numbered, table("wide", "a,b,c,label\n1,2,3,x\n")}), "has 3 features but");
        QCOMPARE_GT(extractValue({numbered, table("named", "a,b,label\n1,2,cat\n2,1,dog\n5,5,eel\n")}, Method::Otdd),
                    0.0);
    }

    void anIterationCapIsNeverAnAnswer()
    {
        const ResultPtr result =
            analyse(blobDatasets(2, 300), {{"method", "sinkhorn"}, {"iterations", "10"}, {"epsilon", "0.001"}});
        QVERIFY(!result->leading().isUsable(0, 1));
    }

    void unequalSizesLoseNoMass()
    {
        for (Index n = 1; n <= 7; ++n)
            QCOMPARE(extractValue({oneClass("a", Matrix::Zero(n, 1)), oneClass("b", Matrix::Ones(143 + 107 * n, 1))},
                                  Method::Wasserstein),
                     1.0);
    }

    void floatWeightsAreRenormalised()
    {
        const auto weighted = [](Index rows, double place, float weight) {
            Dataset dataset = *oneClass("a", Matrix::Constant(rows, 1, place)).dataset;
            dataset.weights.assign(rows, weight);
            dataset.weights[0] = std::nextafter(weight, 1.0F);
            return NamedDataset{std::to_string(rows), finishDataset(dataset)};
        };
        QCOMPARE(extractValue({weighted(10, 0, 0.1F), weighted(3, 2, 1.0F / 3)}, Method::Wasserstein,
                              {{"weights", "given"}}),
                 4.0);
        VERIFY_REFUSED(analyse({weighted(3, 0, -1)}, {{"weights", "given"}}), "not negative");
    }

    void moreThanTwoBillionCostsNeedNoMatrix()
    {
        // A shift moves every point alike, so its square is the exact answer.
        const Matrix points = Random(1).normalMatrix(70000, 2);
        const double squared =
            extractValue({oneClass("a", points), oneClass("b", points.rowwise() + RowVector{{3, 4}})},
                         Method::Wasserstein, {{"samples", "all"}});
        QCOMPARE_LT(relativeError(squared, 25), 1e-6);
    }

    void gapsAreNamedAndConstantColumnsMakeNone()
    {
        const NamedDataset holes =
            table("holes", "a,b,empty,same,label\n1,2,,7,x\n2,NaN,,7,x\ninf,1,,7,y\n4,3,,7,y\n0,0,,7,y\n");
        const ResultPtr result = analyse({holes}, {{"scale", "standard"}, {"missing", "drop"}});
        QCOMPARE(result->tasks[0].sourceRows, (Indices{0, 3, 4}));
        VERIFY_CONTAINS(joined(formatDiagnostics(result->diagnostics)), "empty (empty)");
        VERIFY_CONTAINS(joined(formatDiagnostics(result->diagnostics)),
                        "row 1, column \"b\" (counting from 0) is missing. To keep them, use --missing auto.");
        QVERIFY(result->labels->squared.allFinite());
        QVERIFY(analyse({holes}, {{"missing", "mean"}})->inputs.tasks[0]->features()->values().allFinite());
    }

    void aHugeCostLeavesThePlanOptimal()
    {
        QCOMPARE_LT(
            relativeError(extractValue({oneClass("a", column({0, 1, 1e8})), oneClass("b", column({0.1, 1.1, 1e8}))},
                                       Method::Wasserstein),
                          0.02 / 3),
            1e-9);
    }

    void theSameValuesAgreeInEveryType()
    {
        const auto saved = [&](const std::string& name, const std::string& bytes) {
            return NamedDataset{name, readDataset(saveFile(m_directory / (name + ".npy"), bytes))};
        };
        const std::vector same{saved("bytes", npy("|u1", "2, 1", {0, 9})),
                               saved("integers", npy("<i8", "2, 1", rawBytes<std::int64_t>({0, 9}))),
                               saved("reals", npy("<f8", "2, 1", rawBytes<double>({0, 9}))),
                               saved("far", npy("|u1", "2, 1", "\xFF\xFF"))};
        const Matrix stored =
            valuesFor(analyse(same, {{"method", "wasserstein"}, {"pixels", "stored"}}), Method::Wasserstein);
        QCOMPARE(stored.col(3).eval(), (Vector{{62770.5, 62770.5, 62770.5, 0}}));
        QCOMPARE_LT(relativeError(valuesFor(analyse(same, {{"method", "wasserstein"}}), Method::Wasserstein),
                                  stored / (255 * 255)),
                    1e-12);
    }

    void singularClassesGiveFiniteDistances()
    {
        Matrix rows = Random(2).normalMatrix(9, 50);
        rows.bottomRows(3).rowwise() = rows.row(6).eval();
        const Matrix squared = analyse({makeDataset("a", {rows}, {0, 0, 0, 0, 0, 1, 2, 2, 2})})->labels->squared;
        QVERIFY(squared.rows() == 3 && squared.allFinite() && squared == squared.transpose() &&
                squared.diagonal().isZero(0));
    }

    void aSmallEpsilonDoesNotUnderflow()
    {
        const Settings settings{{"epsilon", "0.01"}, {"epsilon-scale", "absolute"}, {"label-weight", "0"}};
        QCOMPARE_LT(relativeError(extractValue({oneClass("a", column({0, 255})), oneClass("b", column({10, 245}))},
                                               Method::Sinkhorn, settings),
                                  100),
                    1e-3);
    }

    void oneFileGivesItsClassDistances()
    {
        const NamedDataset task = blobDataset("a", {60});
        QCOMPARE(std::get<Heatmap>(labelsView().makeFigure(*analyse({task}), {}).panels.at(0).content).values.rows(),
                 3);
        QCOMPARE(
            extractValue({task,
                          {"b", afterSteps(task.dataset,
                                           {{TaskStep::Kind::Rename, {}, {}, {{"0", "1"}, {"1", "2"}, {"2", "0"}}}})}},
                         Method::Otdd),
            0.0);
    }

    void theStressIsThatOfThePoints()
    {
        const Matrix cycle{{0, 1, 4, 1}, {1, 0, 1, 4}, {4, 1, 0, 1}, {1, 4, 1, 0}};
        const Embedding embedding = smacof(cycle, 2);
        QCOMPARE(embedding.stress, computeStress(cycle, embedding.points));
        QCOMPARE_LT(relativeError(embedding.spectrum, column({2, 2, 0, -1})), 1e-12);
    }

    void aLayoutIsTheSameEachTimeAndAtEachScale()
    {
        const Matrix squared = analyse(blobDatasets(3))->labels->squared;
        QCOMPARE_LT(relativeError(smacof(1e6 * squared, 2).points, 1e3 * smacof(squared, 2).points), 1e-6);
    }

    void aNewTaskMovesNoOldOne()
    {
        std::vector<NamedDataset> tasks = blobDatasets(6);
        Library library = createLibrary({tasks.begin(), tasks.end() - 1}, {}, {});
        const Matrix before = valuesFor(compareLibrary(library, {Method::Wte}, std::nullopt, {}), Method::Wte);
        placeInLibrary(library, {tasks.back()}, {});
        QCOMPARE_LT(
            relativeError(
                valuesFor(compareLibrary(library, {Method::Wte}, std::nullopt, {}), Method::Wte).topLeftCorner(5, 5),
                before),
            1e-6);
    }

    void imagesOnTheirSideCanBeSetUpright()
    {
        const auto letter = [&](const std::string& name, const std::string& pixels) {
            saveFile(m_directory / (name + "-labels-idx1-ubyte"), idx({1}, "\12"));
            return NamedDataset{
                name, readDataset(saveFile(m_directory / (name + "-images-idx3-ubyte"), idx({1, 3, 3}, pixels)))};
        };
        std::vector pair{letter("upright", "L..L..LL."), letter("emnist-a", "LLL..L...")};
        QCOMPARE(extractValue(pair, Method::Otdd), 0.0);
        const ResultPtr asStored = runAnalysis(pair, {withPreset({}, "paper")});
        QCOMPARE_GT(valuesFor(asStored, Method::Otdd)(0, 1), 0.0);
        VERIFY_CONTAINS(joined(formatDiagnostics(asStored->diagnostics)), "on its side");
        pair[1].orientation.transposed = true;
        QCOMPARE(extractValue(pair, Method::Otdd), 0.0);
        VERIFY_CONTAINS(joined(analyse(pair)->tasks[1].getNotes()), "transposed");
    }

    void classesAreKnownByNameAndMinusOneIsAskedAbout()
    {
        for (const char* directory : {"all/1", "all/2", "all/10", "all/.cache", "some/1", "some/10"})
            saveFile(m_directory / directory / "a.png", png(2, 2, [](int y, int) { return y; }));
        QCOMPARE(joined(readDataset(m_directory / "all")->labels.names), "1|2|10");
        VERIFY_CONTAINS(joined(formatDiagnostics(readDataset(m_directory / "all")->diagnostics)), "1 hidden file");
        QCOMPARE(joined(readDataset(m_directory / "some")->labels.names), "1|10");
        const std::string partly = "a,label\n1,0\n2,-1\n3,1\n4,2\n";
        VERIFY_REFUSED(table("partly", partly), "--minus-one");
        QCOMPARE(table("partly", partly, {.minusOne = "unlabelled"}).dataset->kept, (Indices{0, 2, 3}));
        QCOMPARE(joined(table("signed", "a,label\n1,+1\n2,-1\n").dataset->labels.names), "-1|1");
    }

    void aCommaLocaleCutsNoDecimals()
    {
        const std::string before = std::setlocale(LC_ALL, nullptr);
        if (!std::setlocale(LC_ALL, "de_DE.UTF-8"))
            QSKIP("The package locales-all is not installed.");
        const double read = table("german", "a,label\n0.75,x\n").dataset->maximum;
        const std::string written = optionSpec("epsilon").get(withSettings({}, {{"epsilon", "0.75"}}));
        std::setlocale(LC_ALL, before.c_str());
        QCOMPARE(read, 0.75);
        QCOMPARE(written, "0.75");
    }

    void aSortedFileIsSampledThroughoutAndKeepsItsRowIds()
    {
        for (int row = 0; row < 30; ++row)
            saveFile(m_directory / fmt::format("sorted/{}/{}.png", row / 10, row),
                     png(2, 2, [=](int, int) { return row; }));
        const ResultPtr result =
            analyse({{"a", afterSteps(readDataset(m_directory / "sorted"), {{TaskStep::Kind::Keep, {}, {"1", "2"}}})}},
                    {{"samples", "8"}});
        QCOMPARE(result->tasks[0].classCounts, (std::vector<Index>{4, 4}));
        for (Index row = 0; row < 8; ++row)
            QCOMPARE(result->inputs.tasks[0]->features()->column(0)[row], result->tasks[0].sourceRows[row]);
    }
};

TASKSCAPE_SUITE(TestReportedFaults)

} // namespace taskscape::test

#include "tst_reported_faults.moc"
