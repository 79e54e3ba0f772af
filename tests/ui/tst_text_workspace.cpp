#include "core/explore/encoder_choices.h"
#include "core/persistence/text_example.h"
#include "tests/support/explorer_host.h"
#include "tests/support/files.h"
#include "tests/support/tables.h"
#include "tests/support/test.h"
#include "ui/dialogs/encoder_dialog.h"
#include "ui/explore/row_view.h"
#include "ui/explore/sample_card.h"
#include "ui/explore/sample_inspector.h"
#include "ui/state/banner_diagnostics.h"

#include <QDialog>
#include <QLineEdit>
#include <QPainter>
#include <QToolButton>
#include <QTreeWidget>

namespace taskscape::test {

/// The Data workspace and the encoder picker, on the text example.
class TestTextWorkspace : public QObject {
    Q_OBJECT

    Scratch m_directory;
    std::vector<LoadedTask> m_example;
    std::unique_ptr<ExplorerHost> m_host;

    [[nodiscard]] ExploreModel& getModel() const { return m_host->getModel(); }
    [[nodiscard]] QString getStatus() const { return m_host->findWidget<QLabel>("rowStatus")->text(); }

    [[nodiscard]] bool waitUntilIdle() const
    {
        constexpr int timeout = 60000;
        // The end of one job starts the next from a queued call or a paint event.
        int idleCount = 0;
        return QTest::qWaitFor([&] { return (idleCount = m_host->isIdle() ? idleCount + 1 : 0) > 3; }, timeout);
    }

    void setOptions(const Settings& settings) const
    {
        m_host->analysis.setOptions(withSettings(m_host->analysis.options(), settings));
    }

    void startSearch(const std::string& sentence) const
    {
        auto* field = m_host->findWidget<QLineEdit>("similaritySearch");
        field->setText(QString::fromStdString(sentence));
        QTest::keyClick(field, Qt::Key_Return);
    }

private slots:
    void initTestCase() { m_example = loadTasks(writeTextExample(m_directory / "example")); }

    void init()
    {
        m_host = std::make_unique<ExplorerHost>();
        m_host->window.show();
        setOptions({{"encoder", "hashed"}, {"method", "otdd"}, {"samples", "40"}});
        m_host->tasks.setEntries(TaskList::getEntries({m_example[0], m_example[2]}));
        QVERIFY(QTest::qWaitForWindowExposed(&m_host->window) && waitUntilIdle());
    }

    void cleanup() { m_host.reset(); }

    void testMergedTaskHasTextInPlaceOfItsHash()
    {
        const SampleTable table({mergedTask("both", {m_example[0], m_example[1]}, false), m_example[2]});
        const auto field = std::ranges::find(table.getFields(), ColumnRole::Text,
                                             [](const SampleField& each) { return each.schema.role; });
        QVERIFY(field != table.getFields().end());
        for (const Index task : {0, 1, 2})
            QCOMPARE(table.formatValue(table.getValue(300 * task + 1, field->firstColumn), field->firstColumn),
                     m_example[task].dataset->texts->at(1));
    }

    void testFullTextSearchFoldsCaseAndMatchesColumnsOfAnyName()
    {
        std::vector<TaskSpec> specs;
        for (const std::string name : {"review", "sentence"}) {
            const std::string contents = makeTable(name + ",label", 40, [](int row) {
                return fmt::format("this is line {} of the file {},{}", row, row == 7 ? "ÉTÉ 电影 wow!" : "", row % 2);
            });
            specs.push_back({name, {saveFile(m_directory / (name + ".csv"), contents)}});
        }
        const SampleTable table(loadTasks(specs));
        for (const char* filter : {"été", "电影, line 7", "wow!", "text ~ été"})
            QCOMPARE(runRowQuery(table, {.filter = filter}).rows, Indices({7, 47}));
        QCOMPARE(runRowQuery(table, {.filter = "été, class != 1"}).rows.size(), 0U);
        QCOMPARE(joined(listSearchTerms(table, R"(wow!, class = 1, text is missing, "a, b")")),
                 joined({"wow!", "a, b"}));
    }

    void testPassageStartsNearADistantMatch()
    {
        const std::string text = QString("filler ").repeated(2000).toStdString() + "needle\nand more";
        QVERIFY(Passage(text, QFont(), 300, 2).getLines().front().startsWith("filler"));
        VERIFY_CONTAINS(Passage(text, QFont(), 300, 2, {"NEEDLE"}).getLines().join(' '), "needle and more");
    }

    void testEmptyPassageIsMarked() { QCOMPARE(Passage(" ", QFont(), 300, 2).getLines(), QStringList("(empty)")); }

    void testRightToLeftPassageStartsAtTheRight()
    {
        // The columns of pixels that the highlight of `term` covers.
        const auto findHighlight = [](const std::string& text, const std::string& term) {
            QImage image(400, 40, QImage::Format_RGB32);
            image.fill(Qt::white);
            QPainter painter(&image);
            Passage(text, QFont(), image.width(), 2, {term}).draw(painter, {}, Qt::white);
            Indices columns = firstIndices(image.width());
            std::erase_if(columns, [&](int x) { return image.pixelColor(x, 6) == Qt::white; });
            return columns;
        };
        const std::string text = "عنوان RFC بريد";
        QCOMPARE_GT(findHighlight(text, "عنوان").at(0), findHighlight(text, "RFC").at(0));
        QCOMPARE_GT(findHighlight(text, "RFC").at(0), findHighlight(text, "بريد").at(0));
        QCOMPARE_GT(findHighlight(text, "بريد").at(0), 200);
        QCOMPARE_LT(findHighlight("plain text", "plain").at(0), 2);
    }

    void testRareEmptyTextIsInTheBannerAndTheTooltip()
    {
        const std::string contents = makeTable("text,label", 40, [](int row) {
            return fmt::format("{},{}", row == 7 ? "" : fmt::format("this is line {} of the file", row), row % 2);
        });
        const std::vector<LoadedTask> tasks = loadTasks({{"sparse", {saveFile(m_directory / "sparse.csv", contents)}}});
        const ResultPtr result =
            analyse({m_example[0].named(), tasks[0].named()}, {{"encoder", "hashed"}, {"method", "otdd"}});
        QCOMPARE(joined(getDiagnostic(listBannerDiagnostics(*result), "empty-text").tasks), "sparse");
        TaskList list;
        list.setEntries(TaskList::getEntries(tasks));
        list.setResult(result);
        const QString toolTip = list.index(0).data(Qt::ToolTipRole).toString().replace(QChar::Nbsp, ' ');
        VERIFY_CONTAINS(toolTip, "the text is empty");
    }

    void testCardShowsTheSelectedText()
    {
        auto* grid = m_host->findWidget<RowView>("rowGrid");
        QVERIFY(grid->isVisible());
        QTest::mouseClick(grid->viewport(), Qt::LeftButton, {}, grid->getItemRect(2).center());
        QVERIFY(waitUntilIdle());
        QCOMPARE(m_host->findWidget<SampleCard>()->accessibleDescription().remove(' '),
                 QString::fromStdString(m_example[0].dataset->texts->at(2)).remove(' '));
    }

    void testSentenceSearchRanksFilteredRowsBeforeAnyRun()
    {
        startSearch(m_example[2].dataset->texts->at(123));
        QVERIFY(waitUntilIdle());
        const std::shared_ptr<const RowOrder> order = getModel().getOrder();
        QCOMPARE(order->rows.front(), 423);
        QCOMPARE_LT(std::abs(order->similarities[423] - 1), 1e-5F);
        QVERIFY(std::ranges::is_sorted(pick(order->similarities, order->rows), std::greater()));
        QCOMPARE(getStatus(), "600 rows, by cosine similarity");

        getModel().setFilter("task = restaurants");
        QVERIFY(waitUntilIdle());
        QCOMPARE(getModel().getOrder()->rows.size(), 300U);
        QCOMPARE(getModel().getOrder()->similarities[5], order->similarities[5]);
        getModel().setSortColumn(SampleTable::rowColumn, true);
        QVERIFY(waitUntilIdle());
        QCOMPARE(getModel().getOrder()->rows.front(), 299);
        QVERIFY(m_host->findWidget<QLineEdit>("similaritySearch")->text().isEmpty());
    }

    void testSentenceSearchCanBeCancelled()
    {
        startSearch("a cold pizza");
        m_host->findWidget<QToolButton>("cancelSearch")->click();
        QVERIFY(waitUntilIdle());
        QCOMPARE(getStatus(), "600 rows");
        QCOMPARE(getModel().getOrder()->rows, firstIndices(600));

        SimilaritySearch search(getModel().getTable(), m_host->analysis.options());
        std::stop_source stop;
        const Progress progress(stop.get_token(), [&](double fraction, const std::string&) {
            if (fraction > 0)
                stop.request_stop();
        });
        QVERIFY_THROWS_EXCEPTION(Cancelled,
                                 std::ignore = search.rankRows(firstIndices(600), "pizza", nullptr, progress));
        QCOMPARE(search.rankRows(firstIndices(600), "pizza", nullptr).rows.size(), 600U);
    }

    void testSentenceSearchFollowsTheEncoder()
    {
        setOptions({{"encoder", "none"}});
        startSearch("a cold pizza");
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(getStatus(), "needs text and an encoder");
        setOptions({{"encoder", "hashed"}});
        QVERIFY(waitUntilIdle());
        VERIFY_CONTAINS(QString::fromStdString(*getModel().getTable()->findText(getModel().getOrder()->rows[0])),
                        "pizza");
        setOptions({{"encoder", "none"}});
        QVERIFY(waitUntilIdle());
        QVERIFY(getModel().getOrder()->similarities.empty());
        QCOMPARE(getModel().getOrder()->rows, firstIndices(600));
    }

    void testRowOutsideTheSampleHasNeighbours()
    {
        m_host->analysis.run();
        QVERIFY(waitUntilIdle() && m_host->analysis.result());
        const SampleIndexPtr index = getModel().getIndex();
        Index row = 300;
        while (index->findSample(row))
            ++row;
        getModel().selectRow(row);
        QVERIFY(waitUntilIdle());
        const std::vector<SampleList::Entry>& entries = m_host->findWidget<SampleList>()->getEntries();
        QCOMPARE(entries.size(), 8U);
        // Between embeddings of unit length, the squared distance is 2 - 2 cos.
        const RowOrder order = SimilaritySearch(getModel().getTable(), m_host->analysis.options())
                                   .rankRows(firstIndices(600), *index->getTable().findText(row), nullptr);
        for (const auto& [neighbour, distance] : entries)
            QCOMPARE_LT(std::abs(distance * distance - 2 + 2 * order.similarities[neighbour]), 1e-4);
    }

    void testEncoderChoicesSuitTheData()
    {
        const std::vector<EncoderChoice> choices = listEncoderChoices({m_example[0].named()}, {});
        QCOMPARE(choices.size(), 5U);
        QCOMPARE_GT(choices[0].seconds, 0);
        QCOMPARE_LT(relativeError(choices[1].seconds, 2 * choices[0].seconds), 1e-9);
        QVERIFY(choices.back().encoder.name == hashedEncoder && choices.back().isAvailableOffline);
        const Options half = withSettings({}, {{"samples", "150"}});
        QCOMPARE_LT(relativeError(2 * listEncoderChoices({m_example[0].named()}, half)[0].seconds, choices[0].seconds),
                    1e-9);
        const NamedDataset images =
            makeDataset("images", {blobBytes({.width = 16})}, blobLabels({}), ImageShape{4, 4, 1});
        QVERIFY(listEncoderChoices({images}, {}).front().encoder.name == defaultImageEncoder);
        QVERIFY(listEncoderChoices(blobDatasets(1), {}).empty());
    }

    void testPickerSetsTheEncoder()
    {
        showEncoderDialog(&m_host->window, m_host->tasks, m_host->analysis);
        auto* dialog = m_host->findWidget<QDialog>("encoderDialog");
        auto* list = dialog->findChild<QTreeWidget*>();
        auto* name = dialog->findChild<QLineEdit*>("encoderName");
        QCOMPARE(list->topLevelItem(0)->text(0), "Auto (all-MiniLM-L6-v2)");
        VERIFY_CONTAINS(list->currentItem()->text(0), "hashed");
        name->setText("owner/model");
        QVERIFY(list->selectedItems().empty());
        list->setCurrentItem(list->topLevelItem(4));
        QCOMPARE(name->text(), "intfloat/e5-small-v2");
        QCOMPARE(m_host->analysis.options().encoder.name, "hashed");
        dialog->accept();
        QCOMPARE(m_host->analysis.options().encoder.name, "intfloat/e5-small-v2");
    }
};

TASKSCAPE_SUITE(TestTextWorkspace)

} // namespace taskscape::test

#include "tst_text_workspace.moc"
