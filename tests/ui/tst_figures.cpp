#include "core/base/text.h"
#include "core/figure/figure_spec.h"
#include "core/figure/figure_text.h"
#include "core/figure/paper_figures.h"
#include "core/figure/views.h"
#include "core/queries/registry.h"
#include "core/training/learner.h"
#include "tests/support/files.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"
#include "ui/plot/export_figure.h"

#include <QPainter>
#include <QRegularExpression>
#include <QSvgRenderer>

namespace taskscape::test {

class TestFigures : public QObject {
    Q_OBJECT

    static QByteArray exported(Figure figure, std::string_view format, const Page& page = {})
    {
        return QByteArray::fromStdString(
            prepareExport(std::make_shared<const Figure>(std::move(figure)), format, page)());
    }

    static const Heatmap& makeHeatmap(const Figure& figure, std::size_t panel = 0)
    {
        return std::get<Heatmap>(figure.panels.at(panel).content);
    }

    static double getFraction(const QImage& image, Colour colour)
    {
        const auto* pixels = reinterpret_cast<const Colour*>(image.constBits());
        const Index count = Index{image.width()} * image.height();
        return static_cast<double>(std::count(pixels, pixels + count, colour)) / static_cast<double>(count);
    }

    const ResultPtr m_result = analyse(blobDatasets(4), {{"mds-dimensions", "2"}});

private slots:
    void theErrorIsTheEmbeddedLessTheTable()
    {
        const auto valuesIn = [&](const char* show) {
            return makeHeatmap(labelsView().makeFigure(*m_result, {{"show", show}})).values;
        };
        QCOMPARE(relativeError(valuesIn("distances"), m_result->labels->squared), 0.0);
        QCOMPARE(valuesIn("embedded")(1, 7),
                 (m_result->labels->vectors.row(1) - m_result->labels->vectors.row(7)).squaredNorm());
        QCOMPARE(relativeError(valuesIn("error"), valuesIn("embedded") - valuesIn("distances")), 0.0);
        QCOMPARE(makeHeatmap(labelsView().makeFigure(*m_result, {})).rows.bands.at(2).first, 6);
    }

    void wteAndOtddShareOneColourScale()
    {
        const Figure figure = matricesView().makeFigure(*m_result, {});
        QCOMPARE(makeHeatmap(figure, 0).high,
                 std::max(valuesFor(m_result, Method::Wte).maxCoeff(), valuesFor(m_result, Method::Otdd).maxCoeff()));
        QCOMPARE(makeHeatmap(figure, 1).high, makeHeatmap(figure, 0).high);
    }

    void testDistanceMatrixMasksItsDiagonal()
    {
        const auto makeMatrix = [&](const ViewParameters& edits) {
            return makeHeatmap(makeFigure(*m_result, {"a.pdf", {{"matrices", {{"first", "otdd"}}, edits}}}));
        };
        const Matrix& values = valuesFor(m_result, Method::Otdd);
        const Heatmap masked = makeMatrix({});
        QCOMPARE(masked.low, (values + 1e9 * Matrix::Identity(4, 4)).minCoeff());
        QVERIFY(masked.isMasked(2, 2) && !masked.isMasked(2, 1) && !masked.isClampedBelow);
        QCOMPARE(masked.colours(2, 2), missingColour);
        QCOMPARE(masked.values, values);
        const Heatmap shown = makeMatrix({{"diagonal", "shown"}});
        QVERIFY(shown.low == 0 && !shown.isMasked(2, 2));
        QCOMPARE(makeHeatmap(matricesView().makeFigure(*analyse(blobDatasets(2)), {})).low, 0.0);
        const Figure block = labelsView().makeFigure(*m_result, {{"rows", "task1"}});
        QVERIFY(makeHeatmap(block).isMasked(0, 3) && !makeHeatmap(block).isMasked(0, 0));
    }

    void testClassMapStatesStressOfItsPicture()
    {
        const ResultPtr result = analyse(blobDatasets(4));
        const Panel map = mapsView().makeFigure(*result, {}).panels.at(0);
        const std::vector<Mark>& marks = std::get<Scatter>(map.content).marks;
        const Matrix drawn = Matrix::NullaryExpr(std::ssize(marks), std::ssize(marks), [&](Index a, Index b) {
            return std::hypot(marks[a].x - marks[b].x, marks[a].y - marks[b].y);
        });
        const Matrix expected = result->labels->squared.cwiseSqrt();
        const double stress = (drawn - expected).norm() / expected.norm();
        QCOMPARE_GT(stress, result->labels->stress + 0.01);
        VERIFY_CONTAINS(QString::fromStdString(map.subtitle), "stress " + QString::number(stress, 'f', 2));
    }

    void testColourLimitAppliesToSharedScale()
    {
        const Figure figure = makeFigure(
            *m_result, {"a.pdf", {{"labels"}, {"matrices", {}, {{"colour-min", "-1"}}}}, {{"colour-bar", "shared"}}});
        for (const std::size_t panel : {0, 1, 2}) {
            QCOMPARE(makeHeatmap(figure, panel).low, -1.0);
            QCOMPARE(makeHeatmap(figure, panel).high, makeHeatmap(figure).high);
        }
    }

    void testInvalidEditsAreRejected()
    {
        VERIFY_REFUSED(checkPanelEdits({{"x-min", "2"}, {"x-max", "1"}}), "must be below x-max");
        VERIFY_REFUSED(checkPanelEdits({{"diagonal", "sometimes"}}), "masked");
        VERIFY_REFUSED(checkPanelEdits({{"y-max", "high"}}), "high");
        VERIFY_REFUSED(parsePage({{"colour-bar", "one"}}), "shared");
        VERIFY_REFUSED(
            makePaperFigureSpec(PaperFigure::TaskDistances, *analyse(blobDatasets(2), {{"method", "wte"}}), "icml"),
            "WTE and OTDD");
    }

    void testReportOfNoiseStaysUnderTenMegabytes()
    {
        // Uniform noise compresses worst. These are the sizes of 500 tasks of four classes.
        std::vector<FigurePtr> figures;
        for (const Index size : {2000, 2000, 2000, 500, 500}) {
            const HeatmapSide side{std::vector<Item>(size), std::vector<std::string>(size, "name"), {}};
            Heatmap heatmap{"Distance", Matrix::Random(size, size), side, side};
            heatmap.colourIn();
            figures.push_back(std::make_shared<const Figure>(Figure{"noise", {{"Noise", {}, std::move(heatmap)}}}));
        }
        QCOMPARE_LT(prepareReport(m_result, figures)().size(), 10'000'000U);
        const auto files = prepareFiles(figures.front(), "pdf", {});
        QVERIFY(files.contains("noise.pdf") && !files.contains("noise.csv") && !files.contains("noise.tex"));
        VERIFY_CONTAINS(QString::fromStdString(files.at("noise-omitted.txt")()), "noise.csv was not written");
        QVERIFY(prepareFiles(figures.front(), "csv", {}).contains("noise.csv"));
    }

    void aClassPairSelectsItsTaskPair()
    {
        QVERIFY(Highlight(Selection{{2, 1}, {0, 0}}).has({{0}, {2}}));
        QVERIFY(!Highlight(Selection{{2, 1}, {0, 0}}).has({{0}, {1}}));
        QVERIFY(Highlight(Selection{{2}}).has({{2, 1}}));
        QVERIFY(!Highlight(Selection{{2, 0}}).has({{2, 1}}));
    }

    void csvHasFullPrecisionAndKeepsNamesAsText()
    {
        const ResultPtr result =
            analyse({makeDataset("=1+1", {column({0})}, {0}), makeDataset("a,\"b\"", {column({1.0 / 3})}, {0})},
                    {{"method", "wasserstein"}});
        QCOMPARE(
            figureCsv(matricesView().makeFigure(*result, {})),
            "Wasserstein²,'=1+1,\"a,\"\"b\"\"\"\n'=1+1,0,0.1111111111111111\n\"a,\"\"b\"\"\",0.1111111111111111,0\n");
    }

    void everyFigureOfEveryShapeExportsAsVectors()
    {
        auto awkward = blobDatasets(2);
        awkward[0].name = "<b>&" + std::string(60, 'w');
        const ResultPtr single = analyse({makeDataset("one", {column({1})}, {0})});
        const ResultPtr copies = analyse({awkward[1], {"copy", awkward[1].dataset}});
        QCOMPARE(allFigures(*m_result).size(), 8U);
        for (const ResultPtr& result : {m_result, single, copies, analyse(awkward, {{"method", "otdd"}}),
                                        runAnalysis(blobDatasets(3), {{}, 1})}) {
            for (const Figure& figure : allFigures(*result)) {
                const QByteArray pdf = exported(figure, "pdf");
                QVERIFY2(pdf.startsWith("%PDF") && pdf.contains("/FontFile") && !pdf.contains("/Subtype /Image"),
                         figure.name.c_str());
                const QByteArray svg = exported(figure, "svg");
                QVERIFY2(QSvgRenderer(svg).isValid() && !svg.contains("<image") &&
                             !QString(svg).contains(QRegularExpression("[\" ,(]-?nan")),
                         figure.name.c_str());
            }
        }
    }

    void everyViewDrawsAndKeepsNamesAsText()
    {
        auto tasks = blobDatasets(4, 60, 16);
        tasks[0].name = "<script>&\\input{x}_$%#\"é";
        const std::set<std::string> ofLab{"training", "walk", "predictors", "sequence"};
        const ResultPtr result = analyse(tasks, {{"method", Learner::isInstalled() ? "both,forward,coupled" : "both"},
                                                 {"repeats", "1"},
                                                 {"epochs", "2"},
                                                 {"transfer-epochs", "1"},
                                                 {"coupling-iterations", "1"}});
        const Scratch directory;
        const std::map<std::string, ViewParameters> choices{
            {"predict",
             {{"results", saveFile(directory / "mine.csv", figureCsv(matricesView().makeFigure(
                                                               *result, {{"first", "wte"}, {"second", "wte"}})))}}},
            {"samples", {{"selection", selectionText(*result, {{0}})}}},
            {"audit", {{"task", tasks[0].name}, {"reference", "task1"}}},
            {"maps", {{"marks", "images"}, {"neighbours", "2"}}},
            {"labels", {{"order", "clusters"}}},
            {"sweep", {{"values", "20,40"}, {"seeds", "2"}}}};
        std::vector<FigurePtr> figures;
        for (const ViewInfo& view : allViews()) {
            if (ofLab.contains(view.key) && !Learner::isInstalled())
                continue;
            const Figure& figure = *figures.emplace_back(std::make_shared<const Figure>(
                view.makeFigure(*result, choices.contains(view.key) ? choices.at(view.key) : ViewParameters())));
            const QByteArray svg = exported(figure, "svg");
            QVERIFY2(figure.hasPlot() && QSvgRenderer(svg).isValid() && !svg.contains("<script"), view.key.c_str());
            QVERIFY2(!exported(figure, "tex").contains("\\input"), view.key.c_str());
        }
        const QString report = QString::fromStdString(prepareReport(result, figures)());
        QVERIFY(!report.contains("<script") && report.contains("&lt;script"));
    }

    void aFigureHasItsVenuesWidthAndSaysWhatItWasMadeFrom()
    {
        const FigureSpec spec{
            "mine.svg",
            {{"matrices", {}, {{"panel", "1"}, {"title", "Mine"}}}, {"correlation", {}, {{"panel", "0"}}}},
            {{"venue", "nature"}, {"letters", "yes"}}};
        const Figure figure = makeFigure(*m_result, spec);
        QCOMPARE(figure.panels.size(), 2U);
        const QByteArray svg = exported(figure, "svg", parsePage(spec.page));
        QVERIFY(svg.contains("width=\"89mm\"") && svg.contains("(a) Mine") &&
                QString(svg).count(QRegularExpression("@font-face.*base64,[^)]{1000}")) == 2);
        const QImage png = QImage::fromData(exported(figure, "png", parsePage(spec.page)));
        QCOMPARE_LT(relativeError(1000.0 * png.width() / png.dotsPerMeterX(), 89), 0.005);
        for (const QString& text :
             {QString(svg), png.text("Description"), QString::fromLatin1(exported(figure, "pdf"))})
            QVERIFY(text.contains("mds-dimensions") &&
                    text.contains(QString::fromStdString(m_result->tasks[0].inputHash).left(12)));
    }

    void theFarthestPairIsTheOneExplained()
    {
        const Figure figure = findView("explain").makeFigure(*m_result, {{"pair", "farthest"}});
        VERIFY_CONTAINS(QString::fromStdString(figure.report.summary),
                        QString::fromStdString(shortNumber(valuesFor(m_result, Method::Otdd).maxCoeff())));
    }

    void aClampedEndOfTheColoursIsMarked()
    {
        QVERIFY(!makeHeatmap(labelsView().makeFigure(*m_result, {})).isClampedAbove);
        const Figure figure =
            labelsView().makeFigure(*m_result, {{"high", fmt::format("{}", m_result->labels->squared.maxCoeff() / 2)}});
        QVERIFY(makeHeatmap(figure).isClampedAbove && !makeHeatmap(figure).isClampedBelow);
        QCOMPARE(makeHeatmap(figure).values, m_result->labels->squared);
    }

    void svgAndPngShowTheSameCells()
    {
        const Figure figure = matricesView().makeFigure(*m_result, {{"first", "otdd"}, {"second", "otdd"}});
        const QImage png = QImage::fromData(exported(figure, "png")).convertToFormat(QImage::Format_RGB32);
        QImage svg(png.size(), QImage::Format_RGB32);
        QPainter painter(&svg);
        QSvgRenderer(exported(figure, "svg")).render(&painter);
        for (const Colour colour : makeHeatmap(figure).colours.reshaped()) {
            if (colour == missingColour)
                continue;
            QCOMPARE_GT(getFraction(png, colour), 0.02);
            QCOMPARE_LT(relativeError(getFraction(svg, colour), getFraction(png, colour)), 0.03);
        }
    }

    void aLargeHeatmapIsALosslessImageInAPdf()
    {
        const QByteArray pdf =
            exported(labelsView().makeFigure(*analyse({blobDataset("many", {500, 3, 250, 1})}), {}), "pdf");
        QVERIFY(pdf.contains("/Subtype /Image") && !pdf.contains("DCTDecode"));
    }
};

TASKSCAPE_SUITE(TestFigures)

} // namespace taskscape::test

#include "tst_figures.moc"
