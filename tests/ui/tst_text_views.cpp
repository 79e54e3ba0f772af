#include "core/data/image_sizes.h"
#include "core/figure/excerpt.h"
#include "core/figure/original_samples.h"
#include "core/persistence/text_example.h"
#include "core/queries/explain/explain.h"
#include "core/queries/shift/shift.h"
#include "core/report/html.h"
#include "core/report/text_tables.h"
#include "tests/support/figures.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"
#include "ui/plot/export_figure.h"
#include "ui/plot/wrap_text.h"
#include "ui/state/thumbnails.h"

#include <QFontMetricsF>
#include <QXmlStreamReader>

namespace taskscape::test {

/// The figures and reports of tasks whose features are an encoder's.
class TestTextViews : public QObject {
    Q_OBJECT

    Scratch m_directory;
    /// Restaurants, hotels, films, electronics and support tickets.
    std::vector<LoadedTask> m_example;

    [[nodiscard]] static ResultPtr analyseTexts(const std::vector<NamedDataset>& datasets,
                                                const std::string& encoder = "hashed")
    {
        return analyse(datasets, {{"encoder", encoder}, {"method", "otdd"}, {"samples", "120"}});
    }

    /// `count` distinct texts of common words, of which the first `markedCount` also have `marker`.
    [[nodiscard]] static std::vector<std::string> makeTexts(int count, const std::string& marker, int markedCount)
    {
        std::vector<std::string> texts(count);
        for (int row = 0; row < count; ++row)
            texts[row] = fmt::format("one of the same old lines {} {}", row, row < markedCount ? marker : "");
        return texts;
    }

    [[nodiscard]] static DistinctiveWords compareTexts(const std::vector<std::string>& first,
                                                       const std::vector<std::string>& second)
    {
        return findDistinctiveWords({{{first.begin(), first.end()}, {second.begin(), second.end()}}}, 0.05);
    }

    /// Two tables with a price, which differs by `priceShift`, and a review that ends with the table's suffix.
    [[nodiscard]] std::vector<NamedDataset> readReviews(double priceShift, const std::array<std::string, 2>& suffixes)
    {
        std::vector<std::string> tables(2);
        for (int task = 0; task < 2; ++task)
            tables[task] = makeTable("price,review,label", 80, [&](int row) {
                return fmt::format("{},this is the review number {} of a thing {},{}",
                                   makeMeasurement(row) + priceShift * task, row, suffixes.at(task), row % 2);
            });
        return readTables(m_directory, tables, {.role = "review=text"});
    }

    [[nodiscard]] static const ResultTable& getReportTable(const Report& report, const std::string& key)
    {
        return report.tables.at(std::ranges::find(report.tables, key, &ResultTable::key) - report.tables.begin());
    }

private slots:
    void initTestCase()
    {
        m_example = loadTasks(writeTextExample(m_directory / "example"));
        QCOMPARE(m_example.size(), 5U);
    }

    void testExampleIsReproducibleText()
    {
        for (const TaskSpec& spec : writeTextExample(m_directory / "again"))
            QCOMPARE(readContents(spec.source.path),
                     readContents(m_directory / "example" / spec.source.path.filename()));
        for (const LoadedTask& task : m_example) {
            QVERIFY(task.dataset->texts && task.dataset->isLabelled());
            QCOMPARE(std::set(task.dataset->texts->begin(), task.dataset->texts->end()).size(), 300U);
        }
    }

    void testExcerptIsPlainAndBounded()
    {
        QCOMPARE(makeExcerpt(" a\r\n\tb\x1b[0m\u009b\u202ec\u202c\xff ", 80), "a b [0m c\uFFFD");
        QCOMPARE(makeExcerpt("one two three four", 18), "one two three four");
        QCOMPARE(makeExcerpt("one two three four", 16), "one two three…");
        QCOMPARE(makeExcerpt("这部电影非常好看", 9), "这部电影…");
        QCOMPARE(makeExcerpt(std::string(1'000'000, 'x'), 4), "xxx…");
        QCOMPARE(makeExcerpt("", 4), "");
        QCOMPARE(makeWrappedExcerpt("one two three four five six", 10, 2), "one two\nthree fou…");
    }

    void testWrappedLinesFitTheirWidth()
    {
        const QFont font;
        for (const QString& unit : {QString("word "), QString("x"), QString("电影")}) {
            const QStringList lines = wrapText(unit.repeated(300), font, 150, 3);
            QCOMPARE(lines.size(), 3);
            QVERIFY(lines.back().endsWith(u'…'));
            for (const QString& line : lines)
                QCOMPARE_LE(QFontMetricsF(font).horizontalAdvance(line), 151);
        }
    }

    void testWordScoresMatchClosedForms()
    {
        const DistinctiveWords words = compareTexts(makeTexts(20, "", 0), makeTexts(20, "Zebra zebra", 15));
        QCOMPARE(words.size(), 1U);
        QCOMPARE(words[0].word, "zebra");
        QCOMPARE(words[0].side, 1U);
        QCOMPARE(words[0].fractions[1], 0.75);
        // Seven words are tested, and C(20, 15) / C(40, 15) is the probability of so extreme a table.
        QCOMPARE_LT(relativeError(words[0].p, 7 * 2 * 15504 / 40225345056.0), 1e-9);
        // The sides have 140 and 155 words. The prior has 29.5, of which 1.5 are this one.
        const double ratio = std::log(16.5 / (155 + 29.5 - 16.5)) - std::log(1.5 / (140 + 29.5 - 1.5));
        QCOMPARE_LT(relativeError(words[0].z, ratio / std::sqrt(1 / 16.5 + 1 / 1.5)), 1e-12);
    }

    void testOneDistinctiveWordIsSingularAndHasALegend()
    {
        const ResultPtr result = analyseTexts({m_example[0].named(), m_example[1].named()});
        const DistinctiveWords words = compareTexts(makeTexts(20, "", 0), makeTexts(20, "zebra", 15));
        QCOMPARE(summariseWords(*result, {0, 1}, words), "The most distinctive word of hotels is “zebra”.");
        QCOMPARE(joined(std::get<Bars>(makeWordPanel(*result, {0, 1}, words).content).legend),
                 joined({"", "more frequent in hotels"}));
    }

    void testWordsAreSegmentedWithoutSpaces()
    {
        const DistinctiveWords words = compareTexts(makeTexts(40, "我喜欢电影", 40), makeTexts(40, "我喜欢音乐", 40));
        QCOMPARE(words.size(), 2U);
        QCOMPARE(words[0].word + words[1].word, "电影音乐");
    }

    void testCopiesAndHalvesHaveNoDistinctiveWords()
    {
        std::vector<std::string> repeated = makeTexts(100, "", 0);
        repeated.resize(150, "buy cheap watches");
        QVERIFY(compareTexts(makeTexts(100, "", 0), repeated).empty());
        QVERIFY(compareTexts({}, repeated).empty());
        const std::vector<std::string>& texts = *m_example[0].dataset->texts;
        QVERIFY(compareTexts({texts.begin(), texts.begin() + 150}, {texts.begin() + 150, texts.end()}).empty());
    }

    void testExplainShowsTextsAndWords()
    {
        const LoadedTask films = withSteps(m_example[2], {{TaskStep::Kind::Keep, {}, {"positive"}}});
        const ResultPtr result =
            analyseTexts({mergedTask("venues", {m_example[0], m_example[1]}, false).named(), films.named()});
        const Explanation explanation = explainPair(*result, {});
        QVERIFY(explanation.columns.empty());
        const Report report = makeReport(*result, explanation);
        VERIFY_CONTAINS(QString::fromStdString(report.summary), "distinctive words of venues");
        QCOMPARE(getReportTable(report, "words").headings.front().key, "word");
        const std::vector<Datum>& match = getReportTable(report, "matches").rows.front();
        QCOMPARE(std::get<std::string>(match.back()), films.dataset->texts->at(std::get<Index>(match[2])));

        const Figure figure = makeFigure(*result, explanation);
        QCOMPARE_GT(getPanelContent<Bars>(figure, "Distinctive words").bars.size(), 4U);
        const auto& gallery = getPanelContent<Gallery>(figure, "Matched samples");
        QVERIFY(gallery.rows[1].tiles.front().text == std::get<std::string>(match.back()));
        QVERIFY(preparePreview(std::make_shared<const Figure>(figure), {}, {})().panels.back().omissions.empty());
    }

    void testShiftShowsWorstTexts()
    {
        const ResultPtr result = analyseTexts({m_example[0].named(), m_example[1].named()});
        const ShiftResult shift = testShift(*result, {.permutationCount = 199});
        QVERIFY(shift.isShifted() && shift.columns.empty() && shift.untestedColumns.empty());
        QVERIFY(std::ranges::contains(shift.words.value(), "room", &DistinctiveWord::word));
        const std::string& worstText = getOriginalText(*result, 1, shift.outliers.front().row);
        VERIFY_CONTAINS(QString::fromStdString(formatJson(makeReport(*result, shift), result.get())),
                        QString::fromStdString(worstText));
        QVERIFY(getPanelContent<Gallery>(makeFigure(*result, shift), "Worst samples").rows[0].tiles[0].text ==
                worstText);
    }

    void testTextIsOneColumnBesideNumbers()
    {
        const ResultPtr result = analyseTexts(readReviews(0, {"from the kitchen", "for the garden"}));
        const Explanation explanation = explainPair(*result, {});
        QCOMPARE(explanation.columns.size(), 2U);
        QCOMPARE(explanation.columns[0].name, "text");
        QCOMPARE_LT(relativeError(explanation.columns[0].cost + explanation.columns[1].cost, explanation.featurePart),
                    1e-5);
        // The costs, the flow, the words, the columns, one histogram and the matches.
        QCOMPARE(makeFigure(*result, explanation).panels.size(), 6U);
        const ShiftResult shift = testShift(*result, {.permutationCount = 199});
        QCOMPARE(shift.columns.size(), 2U);
        QCOMPARE(shift.columns[0].kind, "text");
        QVERIFY(shift.isSignificant(shift.columns[0].valueP) && std::isnan(shift.columns[0].means[0]));
        QVERIFY(!shift.isSignificant(shift.columns[1].valueP) && shift.untestedColumns.empty());
    }

    void testNumberShiftsBesideUnchangedText()
    {
        const ShiftResult shift = testShift(*analyseTexts(readReviews(8, {})), {.permutationCount = 199});
        QCOMPARE(shift.columns.at(0).name, "price");
        QVERIFY(shift.isSignificant(shift.columns[0].valueP) && !shift.isSignificant(shift.columns.at(1).valueP));
        QVERIFY(shift.words.value().empty());
    }

    void testTextWithoutEncoderIsNotTested()
    {
        const ResultPtr result = analyseTexts(readReviews(0, {"from the kitchen", "for the garden"}), "none");
        const ShiftResult shift = testShift(*result, {.permutationCount = 199});
        QCOMPARE(shift.columns.size(), 1U);
        QCOMPARE(shift.untestedColumns.size(), 1U);
        QCOMPARE(shift.untestedColumns[0].name, "review");
        QVERIFY(!shift.words && !shift.isShifted());
        QCOMPARE(explainPair(*result, {}).columns.size(), 1U);
    }

    void testMarkupStaysPlainText()
    {
        const ResultPtr result = analyseTexts(readReviews(0, {"<b>&amp;</b>", "\u009b\\emph{x}"}));
        const auto figure = std::make_shared<const Figure>(findView("explain").makeFigure(*result, {}));
        QVERIFY(!formatText(figure->report).contains("\u009b"));
        QVERIFY(!formatHtml(figure->report.tables).contains("<b>"));
        QVERIFY(!prepareExport(figure, "tex")().contains("\\emph"));
        QXmlStreamReader svg(QByteArray::fromStdString(prepareExport(figure, "svg")()));
        QString drawnText;
        while (!svg.atEnd())
            drawnText += svg.readNext() == QXmlStreamReader::Characters ? svg.text().toString() : QString();
        QVERIFY(!svg.hasError());
        QVERIFY(drawnText.contains("<b>&amp;</b>"));
    }

    void testResultWithoutDatasetsShowsNoText()
    {
        Result result = *analyseTexts({m_example[0].named(), m_example[2].named()});
        QVERIFY(getPanelContent<Gallery>(findView("samples").makeFigure(result, {}), "Samples").hasText());
        result.inputs.datasets.clear();
        QVERIFY(!getPanelContent<Gallery>(findView("samples").makeFigure(result, {}), "Samples").hasText());
        QCOMPARE(getPanelContent<Bars>(findView("explain").makeFigure(result, {}), "Matched samples").bars.size(), 5U);
        result.inputs.tasks.clear();
        VERIFY_REFUSED(explainPair(result, {}), "saved result");
    }

    void testEachImageKeepsItsAspectRatio()
    {
        const auto getLevel = [](int y, int x) { return (x + y) % 256; };
        saveFile(m_directory / "photos/a/portrait.png", png(320, 160, getLevel));
        saveFile(m_directory / "photos/b/landscape.png", png(200, 800, getLevel));
        const LoadedTask photos = loadTasks({{"photos", {m_directory / "photos"}}}).front();
        QCOMPARE(describeOriginalShape(*photos.dataset), "up to 320 × 800 grey");
        const auto listSizes = [](const LoadedTask& task, int maxSize) {
            QList<QSize> sizes;
            for (const QImage& image : makeThumbnails(task.named(), firstIndices(task.dataset->rows()), maxSize))
                sizes << image.size();
            return sizes;
        };
        QCOMPARE(listSizes(photos, 40), (QList<QSize>{{20, 40}, {40, 10}}));
        QCOMPARE(listSizes(photos, 400), (QList<QSize>{{200, 400}, {400, 100}}));
        LoadedTask transposed = photos;
        transposed.spec.name = "transposed";
        transposed.spec.orientation.transposed = true;
        QCOMPARE(listSizes(mergedTask("both", {photos, transposed}, false), 40),
                 (QList<QSize>{{20, 40}, {40, 10}, {40, 20}, {10, 40}}));
    }

    void testImagesAreShownInPlaceOfTheirFeatures()
    {
        // Each image has a white left half, and its file's level on the right.
        std::vector<TaskSpec> specs;
        for (const std::string name : {"day", "night"}) {
            for (int level = 0; level < 6; ++level)
                saveFile(m_directory / fmt::format("{}/{}/{}.png", name, level / 3, level),
                         png(150, 300, [=](int, int x) { return x < 150 ? 255 : 20 * level; }));
            specs.push_back({name, {m_directory / name}});
        }
        const std::vector<LoadedTask> tasks = loadTasks(specs);
        const ResultPtr result =
            analyse({tasks[0].named(), withSteps(tasks[1], {{TaskStep::Kind::Keep, {}, {"1"}}}).named()},
                    {{"encoder", "none"}, {"pca", "2"}, {"method", "otdd"}});
        const Figure figure = findView("explain").makeFigure(*result, {});
        QCOMPARE(figure.panels.size(), 3U);
        for (const Gallery::Tile& tile : getPanelContent<Gallery>(figure, "Matched samples").rows[1].tiles) {
            QCOMPARE(tile.picture.width, 128);
            QCOMPARE(tile.picture.height, 64);
            QCOMPARE(tile.picture.pixels.front(), 0xFFFFFFFF);
            QCOMPARE(static_cast<int>(tile.picture.pixels.back() & 0xFF),
                     20 * result->tasks[1].sourceRows[tile.items[1].row.value()]);
        }
        std::filesystem::remove_all(m_directory / "day");
        QCOMPARE(findView("explain").makeFigure(*result, {}).panels.size(), 3U);
    }
};

TASKSCAPE_SUITE(TestTextViews)

} // namespace taskscape::test

#include "tst_text_views.moc"
