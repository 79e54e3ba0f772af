#include "core/base/random.h"
#include "core/figure/name_prefix.h"
#include "core/figure/views.h"
#include "tests/support/test.h"
#include "ui/plot/export_figure.h"
#include "ui/plot/figure_widget.h"
#include "ui/plot/ticks.h"

#include <QRegularExpression>
#include <QSignalSpy>
#include <QXmlStreamReader>

namespace taskscape::test {

/// Seeded random figures, whose layouts are checked with geometry that shares no code with the renderer.
class TestFigureLayout : public QObject {
    Q_OBJECT

    static constexpr const char* namePrefix = "cifar100_150_per_class-";
    Random m_random{1};

    std::string drawName(Index index)
    {
        std::string name(2 + m_random.below(12), ' ');
        std::ranges::generate(name, [&] { return static_cast<char>('a' + m_random.below(26)); });
        return fmt::format("{}{}{}", namePrefix, name, index);
    }

    Panel drawHeatmap(Index size)
    {
        HeatmapSide side;
        for (Index index = 0; index < size; ++index) {
            side.items.push_back({index});
            side.names.push_back(drawName(index));
        }
        side.shortNames = side.names;
        const double scale = std::pow(10, 12 * m_random.uniform() - 5);
        Heatmap heatmap{"Distance²", Matrix::Zero(size, size), side, side};
        for (Index row = 0; row < size; ++row) {
            for (Index column = 0; column < row; ++column)
                heatmap.values(row, column) = heatmap.values(column, row) = scale * (3 + m_random.uniform());
        }
        heatmap.colourIn();
        return {"Heatmap", "random distances", std::move(heatmap), 1.12};
    }

    /// Either a map, or points close to a line as in a correlation plot.
    Panel drawScatter(Index count)
    {
        Scatter scatter{"x", "y", {}, m_random.below(2) == 0};
        const double scale = std::pow(10, 12 * m_random.uniform() - 5);
        for (Index index = 0; index < count; ++index) {
            const double x = m_random.uniform();
            const double y = scatter.isMap ? m_random.uniform() : x + 0.05 * m_random.uniform();
            const std::string name = drawName(index);
            scatter.marks.push_back({scale * x, scale * y, name, name, {{index}}});
        }
        return {"Scatter", "random points", std::move(scatter), 1.2};
    }

    Panel drawBars(Index count)
    {
        Bars bars{"Value"};
        for (Index index = 0; index < count; ++index)
            bars.bars.push_back({drawName(index), m_random.uniform() - 0.2, "", {{index}}});
        return {"Bars", "", std::move(bars)};
    }

    static FigurePtr makeFigure(std::vector<Panel> panels)
    {
        return std::make_shared<const Figure>(Figure{"random", std::move(panels)});
    }

    static double computeDistance(const QRectF& box, QPointF point)
    {
        return QLineF(point,
                      {std::clamp(point.x(), box.left(), box.right()), std::clamp(point.y(), box.top(), box.bottom())})
            .length();
    }

    static QStringList listSvgTexts(const FigurePtr& figure, const Page& page)
    {
        QStringList texts;
        for (QXmlStreamReader reader(QByteArray::fromStdString(prepareExport(figure, "svg", page)()));
             !reader.atEnd();) {
            if (reader.readNext() == QXmlStreamReader::StartElement && reader.name() == u"text")
                texts << reader.readElementText();
        }
        return texts;
    }

    static void verifyOneFormat(const QStringList& labels)
    {
        QVERIFY2(labels.size() >= 2 && QSet(labels.begin(), labels.end()).size() == labels.size(),
                 qPrintable(labels.join(' ')));
        QSet<QString> formats;
        for (QString label : labels) {
            if (label != "0")
                formats << label.remove(QRegularExpression("^-?\\d+")).replace(QRegularExpression("\\d"), "0");
        }
        QVERIFY2(formats.size() == 1, qPrintable(labels.join(' ')));
    }

    static void verifyAnnounced(const PanelGeometry& panel, Index shownCount, Index totalCount, const QString& noun)
    {
        if (shownCount < totalCount)
            VERIFY_CONTAINS(
                panel.footnote,
                shownCount == 0 ? noun : QString("%1 of %2 %3").arg(totalCount - shownCount).arg(totalCount).arg(noun));
    }

    static void verifyLabel(const PanelGeometry& panel, const PointLabel& label)
    {
        QVERIFY(panel.area.contains(label.box));
        const Marker& marker = panel.markers.at(label.markerIndex);
        const double gap = computeDistance(label.box, marker.centre) - marker.radius;
        if (label.leader) {
            QCOMPARE_LT(std::abs(QLineF(label.leader->p1(), marker.centre).length() - marker.radius), 0.01);
            QCOMPARE_LT(computeDistance(label.box, label.leader->p2()), 1.5);
        } else {
            QCOMPARE_LT(gap, 4.0);
        }
        for (const Marker& other : panel.markers) {
            if (&other != &marker)
                QCOMPARE_GT(computeDistance(label.box, other.centre) - other.radius, label.leader ? 3 : gap + 6);
        }
        for (const PointLabel& other : panel.labels) {
            if (&other == &label)
                continue;
            QVERIFY(!other.box.intersects(label.box));
            for (int step = 0; label.leader && step <= 20; ++step)
                QVERIFY(!other.box.contains(label.leader->pointAt(step / 20.0)));
            QVERIFY(!label.leader || !other.leader ||
                    label.leader->intersects(*other.leader, nullptr) != QLineF::BoundedIntersection);
        }
    }

    static void verifyHeatmap(const PanelGeometry& panel, const Heatmap& heatmap)
    {
        const Index size = heatmap.values.rows();
        QCOMPARE(panel.area.width(), panel.area.height());
        QCOMPARE(panel.colourBar.top(), panel.area.top());
        QCOMPARE(panel.colourBar.bottom(), panel.area.bottom());
        QVERIFY(panel.bounds.contains(panel.colourBar));
        verifyOneFormat(panel.colourTicks);
        for (const QStringList& names : {panel.rowNames, panel.columnNames}) {
            verifyAnnounced(panel, names.size(), size, "names");
            QCOMPARE(QSet(names.begin(), names.end()).size(), names.size());
            QVERIFY(names.filter("cifar").empty());
        }
        if (size <= 20)
            verifyAnnounced(panel, panel.hasCellValues ? 1 : 0, 1, "cell values");
    }

    static void verifyPanel(const PanelGeometry& panel, const Panel& source)
    {
        QVERIFY(panel.bounds.contains(panel.area));
        QCOMPARE_GT(std::min(panel.area.width(), panel.area.height()), 30.0);
        VERIFY_CONTAINS(panel.footnote, namePrefix);
        if (const auto* heatmap = std::get_if<Heatmap>(&source.content)) {
            verifyHeatmap(panel, *heatmap);
        } else if (const auto* scatter = std::get_if<Scatter>(&source.content)) {
            verifyOneFormat(panel.xTicks);
            verifyOneFormat(panel.yTicks);
            verifyAnnounced(panel, std::ssize(panel.labels), std::ssize(scatter->marks), "point labels");
            if (scatter->marks.size() <= 5)
                QCOMPARE(panel.labels.size(), scatter->marks.size());
            for (const PointLabel& label : panel.labels)
                verifyLabel(panel, label);
        } else {
            verifyOneFormat(panel.xTicks);
            verifyAnnounced(panel, panel.barCount, std::ssize(std::get<Bars>(source.content).bars), "bars");
        }
    }

    static void showInWidget(FigureWidget& widget, Panel panel, QSize size)
    {
        widget.resize(size);
        widget.show();
        QVERIFY(QTest::qWaitForWindowExposed(&widget));
        widget.setFigure(makeFigure({std::move(panel)}));
    }

private slots:
    void init() { m_random = Random(1); }

    void testRandomFiguresAreLegibleAtEveryVenue_data()
    {
        QTest::addColumn<int>("venueIndex");
        for (int index = 0; index < std::ssize(venues()); ++index)
            QTest::newRow(venues()[index].key.c_str()) << index;
    }

    void testRandomFiguresAreLegibleAtEveryVenue()
    {
        QFETCH(int, venueIndex);
        constexpr std::array<Index, 7> sizes{2, 3, 5, 10, 20, 45, 100};
        for (int seed = 0; seed < 25; ++seed) {
            m_random = Random(100 * venueIndex + seed);
            std::vector<Panel> panels(1 + m_random.below(4));
            for (Panel& panel : panels) {
                const Index size = sizes.at(m_random.below(std::ssize(sizes)));
                const auto kind = m_random.below(5);
                panel = kind < 2 ? drawHeatmap(size) : kind < 4 ? drawScatter(size) : drawBars(size);
            }
            const FigurePtr figure = makeFigure(std::move(panels));
            const Page& page = venues()[venueIndex].page;
            const PagePreview preview = preparePreview(figure, page, {})();
            QCOMPARE(preview.millimetres.width(), page.width);
            for (std::size_t index = 0; index < preview.panels.size(); ++index) {
                const PanelGeometry& panel = preview.panels[index];
                QVERIFY(QRectF({}, preview.size).contains(panel.bounds));
                for (std::size_t other = 0; other < index; ++other)
                    QVERIFY(!preview.panels[other].bounds.intersects(panel.bounds));
                verifyPanel(panel, figure->panels[index]);
                QVERIFY2(!QTest::currentTestFailed(), qPrintable(QString("seed %1, panel %2").arg(seed).arg(index)));
            }
        }
    }

    void testExportDrawsWhatTheLayoutReports()
    {
        const FigurePtr figure = makeFigure({drawScatter(100), drawHeatmap(45)});
        const Page page = parsePage({{"venue", "icml"}});
        const PagePreview preview = preparePreview(figure, page, {})();
        const QStringList texts = listSvgTexts(figure, page);
        const std::vector<Mark>& marks = std::get<Scatter>(figure->panels[0].content).marks;
        const auto isDrawn = [&](const Mark& mark) {
            return texts.contains(QString::fromStdString(mark.name).remove(namePrefix));
        };
        QCOMPARE(std::ranges::count_if(marks, isDrawn), std::ssize(preview.panels[0].labels));
        for (const QString& text : preview.panels[1].rowNames + preview.panels[1].colourTicks)
            QVERIFY2(texts.contains(text), qPrintable(text));
        for (const PanelGeometry& panel : preview.panels) {
            QVERIFY(!panel.omissions.empty());
            VERIFY_CONTAINS(QString(texts.join("").remove(' ')), QString(panel.footnote).remove(' '));
        }
    }

    void testTicksHaveOneFormat()
    {
        QCOMPARE(computeTicks(0, 13000, 3).labels.join(' '), "0 5000 10000");
        QCOMPARE(computeTicks(-0.21, 0.11, 4).labels.join(' '), "-0.2 -0.1 0.0 0.1");
        QCOMPARE(computeTicks(0, 1.6e6, 4).labels.join(' '), "0 0.5e6 1.0e6 1.5e6");
        QCOMPARE(computeTicks(0.7, 3.2, 9, true).labels.join(' '), "1 2 3");
        QVERIFY(computeTicks(1, 1, 5).labels.empty() && computeTicks(0, HUGE_VAL, 5).labels.empty());
    }

    void testSharedPrefixIsDroppedAtASeparator()
    {
        const NamePrefix shared = findSharedPrefix({"office-amazon × office-art", "office-amazon"});
        QCOMPARE(shared.shorten("office-amazon × office-art"), "amazon × art");
        const NamePrefix majority = findSharedPrefix({"cifar100_train-fish", "cifar100_train-trees", "mnist"});
        QCOMPARE(majority.shorten("cifar100_train-fish") + majority.shorten("mnist"), "…fishmnist");
        QCOMPARE(findSharedPrefix({"task-1", "task-2"}).text, "");
        QCOMPARE(findSharedPrefix({"imagenet-", "imagenet-a"}).text, "");
        QCOMPARE(findSharedPrefix({"imagenet-a", "imagenet-a"}).text, "");
    }

    void testLargeHeatmapFillsAWideWidget()
    {
        FigureWidget widget;
        showInWidget(widget, drawHeatmap(100), {1500, 800});
        const QRectF area = widget.getPanelGeometries().at(0).area;
        QCOMPARE_GT(area.width() * area.height(), 0.6 * 1500 * 800);
    }

    void testSelectionOutlineCoversNoSelectedCell()
    {
        FigureWidget widget;
        showInWidget(widget, drawHeatmap(100), {600, 500});
        const QRectF area = widget.getPanelGeometries().at(0).area;
        const QImage before = widget.grab().toImage();
        widget.setSelection({{40}});
        const QImage after = widget.grab().toImage();
        const QRect row =
            QRectF(area.left(), area.top() + 0.4 * area.height(), area.width(), area.height() / 100).toRect();
        QCOMPARE(after.copy(row), before.copy(row));
        QVERIFY(after.copy(row.translated(0, -3)) != before.copy(row.translated(0, -3)));
    }

    void testWidgetFollowsItsPaletteAndHidesItsTitle()
    {
        FigureWidget widget;
        showInWidget(widget, drawBars(3), {400, 300});
        widget.setPalette([](QPalette palette) {
            palette.setColor(QPalette::Base, QColor(10, 20, 30));
            return palette;
        }(widget.palette()));
        QCOMPARE(widget.grab().toImage().pixelColor(1, 1), QColor(10, 20, 30));
        const double top = widget.getPanelGeometries().at(0).area.top();
        widget.setSingleTitleVisible(false);
        QCOMPARE_LT(widget.getPanelGeometries().at(0).area.top(), top - 10);
    }

    void testDoubleClickActivatesAndHomeResetsZoom()
    {
        FigureWidget widget;
        showInWidget(widget, drawHeatmap(5), {600, 500});
        Selection activated;
        connect(&widget, &FigureWidget::activated, this, [&](const Selection& items) { activated = items; });
        const QSignalSpy background(&widget, &FigureWidget::backgroundDoubleClicked);
        const Selection pair{{1}, {3}};
        const QPoint position = widget.getPosition(pair).value();
        QTest::mouseDClick(widget.canvas(), Qt::LeftButton, {}, position);
        QVERIFY(activated == pair && background.empty());
        QTest::mouseDClick(widget.canvas(), Qt::LeftButton, {}, {590, 3});
        QCOMPARE(background.size(), 1);
        QTest::keyClick(widget.canvas(), Qt::Key_Plus);
        QCOMPARE_NE(widget.getPosition(pair).value(), position);
        QTest::keyClick(widget.canvas(), Qt::Key_Home);
        QCOMPARE(widget.getPosition(pair).value(), position);
    }

    void testBarsThatDoNotFitAreAnnouncedAndScroll()
    {
        FigureWidget widget;
        showInWidget(widget, drawBars(100), {400, 300});
        const PanelGeometry panel = widget.getPanelGeometries().at(0);
        QCOMPARE_LT(panel.barCount, 30);
        verifyAnnounced(panel, panel.barCount, 100, "bars");
        const QPoint centre = panel.area.center().toPoint();
        QWheelEvent wheel(centre, centre, {}, {0, -120 * 40}, {}, {}, Qt::NoScrollPhase, false);
        QApplication::sendEvent(widget.canvas(), &wheel);
        QVERIFY(panel.area.contains(widget.getPosition({{99}}).value()));
    }
};

TASKSCAPE_SUITE(TestFigureLayout)

} // namespace taskscape::test

#include "tst_figure_layout.moc"
