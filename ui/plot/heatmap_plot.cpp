#include "ui/plot/colour_bar.h"
#include "ui/plot/heatmap_axis.h"
#include "ui/plot/heatmap_cells.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

/// QCPColorMap is a blurred bitmap in a PDF, cannot be picked, and has no height with one row. This one is vector.
class HeatmapPlot final : public PanelPlot {
public:
    HeatmapPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& look)
        : PanelPlot(plot, panel, look), m_map(std::get<Heatmap>(panel.content)), m_rowAxis(*this, m_map.rows, *yAxis()),
          m_columnAxis(*this, m_map.columns, *xAxis()), m_cells(*this, m_map, *xAxis(), *yAxis()), m_bar(*this, m_map)
    {
        yAxis()->setRangeReversed(true);
    }

    [[nodiscard]] std::optional<Hit> hitAt(QPointF position) const override
    {
        const auto row = static_cast<Index>(std::floor(yAxis()->pixelToCoord(position.y())));
        const auto column = static_cast<Index>(std::floor(xAxis()->pixelToCoord(position.x())));
        const bool inRows = position.y() >= top() && position.y() <= bottom() && row >= 0 && row < rows();
        const bool inColumns = position.x() >= left() && position.x() <= right() && column >= 0 && column < columns();
        if (inRows && inColumns)
            return Hit{getItems({row, column}), m_map.describe(row, column)};
        if (inRows && position.x() < left())
            return Hit{{m_map.rows.items[row]}, m_map.rows.names[row], true};
        if (inColumns && position.y() > bottom() && position.y() <= getContentBottom())
            return Hit{{m_map.columns.items[column]}, m_map.columns.names[column], true};
        return std::nullopt;
    }

    [[nodiscard]] std::optional<QPointF> getPosition(const Selection& items) const override
    {
        const std::vector<Block> blocks = getBlocks(Highlight(items));
        return blocks.empty() ? std::nullopt : std::optional(getPixels(blocks.front()).center());
    }

    [[nodiscard]] Selection itemsWithin(const QPolygonF& path) const override
    {
        const Place from = placeAt(path.front());
        const Place to = placeAt(path.back());
        Selection items;
        for (Index row = std::min(from.row, to.row); row <= std::max(from.row, to.row); ++row)
            items.push_back(m_map.rows.items[row]);
        for (Index column = std::min(from.column, to.column); column <= std::max(from.column, to.column); ++column)
            items.emplace_back(m_map.columns.items[column]).isSecond = true;
        return items.size() == 2 ? getItems(from) : items;
    }

    [[nodiscard]] Selection stepFrom(const Selection& items, QPoint direction) const override
    {
        if (items.empty())
            return getItems({0, 0});
        const auto placeIn = [](const HeatmapSide& side, const Item& item, int step) {
            const ItemSet selected({item});
            const auto found =
                std::ranges::find_if(side.items, [&](const Item& other) { return selected.meets(other); });
            return found == side.items.end()
                       ? 0
                       : std::clamp<Index>(found - side.items.begin() + step, 0, std::ssize(side.items) - 1);
        };
        return getItems(
            {placeIn(m_map.rows, items.front(), direction.y()), placeIn(m_map.columns, items.back(), direction.x())});
    }

    [[nodiscard]] ViewParameters orderAskedBy(QPointF from, QPointF to) const override
    {
        const bool isRows = from.x() < left();
        if (!m_map.canBeOrdered || !hitAt(from) ||
            (!isRows && (from.y() <= bottom() || m_map.rows.items != m_map.columns.items)))
            return {};
        const auto along = [&](QPointF position) { return isRows ? placeAt(position).row : placeAt(position).column; };
        std::vector<std::string> names = m_map.rows.names;
        const std::string name = names[along(from)];
        names.erase(names.begin() + along(from));
        names.insert(names.begin() + along(to), name);
        return {{"order", "hand"}, {"hand", fmt::format("{}", fmt::join(names, "\n"))}};
    }

    void setHighlight(const Highlight& highlight) override { m_selected = getBlocks(highlight); }

    void setColourBar(const std::optional<ColourBarContent>& content) override
    {
        if (m_bar.setContent(content))
            invalidateLayout();
    }
    [[nodiscard]] double getColourBarWidth() const override { return m_bar.getWidth(); }

    [[nodiscard]] std::optional<int> getSufficientHeight(int width) const override
    {
        // For the titles, the dendrogram, the column names and the footnote.
        constexpr int marginHeight = 320;
        return std::min(std::max(width, 12 * static_cast<int>(rows())), 800) + marginHeight;
    }

    [[nodiscard]] PanelGeometry getGeometry() const override
    {
        PanelGeometry geometry = PanelPlot::getGeometry();
        geometry.colourBar = m_bar.getRect();
        geometry.colourTicks = m_bar.getTicks().labels;
        geometry.rowNames = m_rowAxis.listLabels();
        geometry.columnNames = m_columnAxis.listLabels();
        geometry.hasCellValues = m_cells.hasValues();
        return geometry;
    }

private:
    struct Place {
        Index row;
        Index column;
    };
    /// The first of some rows or columns, and their count.
    using Run = std::pair<Index, Index>;
    using Block = std::pair<Run, Run>;

    /// Lines between many short ones, as after a reordering, would be a mesh over the cells.
    [[nodiscard]] static bool hasFewBands(const HeatmapSide& side)
    {
        return side.bands.size() <= std::min<std::size_t>(40, side.items.size() / 2);
    }
    [[nodiscard]] Index rows() const { return m_map.values.rows(); }
    [[nodiscard]] Index columns() const { return m_map.values.cols(); }

    [[nodiscard]] QRectF block(Index row, Index column, Index height, Index width) const
    {
        return {toPixels(static_cast<double>(column), static_cast<double>(row)),
                toPixels(static_cast<double>(column + width), static_cast<double>(row + height))};
    }

    [[nodiscard]] QRectF getPixels(const Block& cells) const
    {
        return block(cells.first.first, cells.second.first, cells.first.second, cells.second.second);
    }

    /// The nearest cell.
    [[nodiscard]] Place placeAt(QPointF position) const
    {
        const auto along = [](const QCPAxis* axis, double pixel, Index size) {
            return std::clamp(static_cast<Index>(axis->pixelToCoord(pixel)), Index{0}, size - 1);
        };
        return {along(yAxis(), position.y(), rows()), along(xAxis(), position.x(), columns())};
    }

    [[nodiscard]] Selection getItems(Place place) const
    {
        const Item& a = m_map.rows.items[place.row];
        const Item& b = m_map.columns.items[place.column];
        return a == b ? Selection{a} : Selection{a, b};
    }

    [[nodiscard]] QPolygonF makeOutline(const QPolygonF& path) const override
    {
        const Place from = placeAt(path.front());
        const Place to = placeAt(path.back());
        if (path.front().x() < left() || path.front().y() > bottom())
            return path.front().x() < left() ? block(to.row, 0, 1, columns()) : block(0, to.column, rows(), 1);
        return block(from.row, from.column, 1, 1) | block(to.row, to.column, 1, 1);
    }

    void measure() override
    {
        std::vector<std::string> names = m_map.rows.shortNames;
        names.append_range(m_map.columns.shortNames);
        std::vector<std::string> taskNames;
        for (const HeatmapSide* side : {&m_map.rows, &m_map.columns})
            std::ranges::transform(side->bands, std::back_inserter(taskNames), &HeatmapSide::Band::name);
        const NamePrefix prefix = dropSharedPrefix(names);
        const NamePrefix taskPrefix = dropSharedPrefix(taskNames);
        m_rowAxis.measure(prefix, taskPrefix);
        m_columnAxis.measure(prefix, taskPrefix);
    }

    /// The size of the cells together. In the window they stretch to fill the panel; on a page a square stays square.
    [[nodiscard]] QSizeF fitCells(QSizeF available) const
    {
        const auto rowCount = static_cast<double>(rows());
        const auto columnCount = static_cast<double>(columns());
        // Cells without names are an image's pixels, which are square.
        if (std::ranges::all_of(m_map.rows.shortNames, &std::string::empty))
            return QSizeF(columnCount, rowCount).scaled(available.expandedTo({1, 1}), Qt::KeepAspectRatio);
        const double scale = getFontSize() / static_cast<double>(textPixels);
        QSizeF size = available.expandedTo({1, 1}).boundedTo(
            style().isInteractive ? QSizeF(220 * columnCount, (columns() == 1 ? 60 : 160) * rowCount) * scale
                                  : QSizeF(140 * columnCount, (rows() == columns() ? 100 : 40) * rowCount));
        if (!style().isInteractive)
            size.setHeight(std::min(size.height(), std::max(std::min(size.width(), 480.0), 9 * rowCount)));
        if (rows() == columns()) {
            const auto [maxWidthRatio, maxHeightRatio] =
                style().isInteractive ? std::pair(2.5, 1.3) : std::pair(1.0, 1.0);
            size = size.boundedTo({maxWidthRatio * size.height(), maxHeightRatio * size.width()});
        }
        return size;
    }

    QRect arrange(QRect layoutRect) override
    {
        m_treeHeight = m_map.dendrogram.empty() ? 0 : std::min({70, layoutRect.height() / 7, layoutRect.width() / 7});
        layoutRect.setTop(layoutRect.top() + m_treeHeight);
        const QSizeF available = QSizeF(layoutRect.size()) - QSizeF(m_bar.getWidth(), 0);
        const double maxColumnDepth = style().isInteractive ? 0.28 * layoutRect.height() : 130;
        // The names' font follows the cells' size, which depends on the space that the names take.
        QSizeF size = fitCells(0.85 * available);
        for (int pass = 0; pass < 3; ++pass) {
            m_rowAxis.arrange(size.height(), std::min(0.36 * available.width(), 16.0 * getFontSize()), 0);
            m_columnAxis.arrange(size.width(), maxColumnDepth, m_rowAxis.getDepth());
            size = fitCells(available - QSizeF(m_rowAxis.getDepth(), m_columnAxis.getDepth()));
        }
        return {layoutRect.left() + qCeil(m_rowAxis.getDepth()), layoutRect.top(), qFloor(size.width()),
                qFloor(size.height())};
    }

    [[nodiscard]] double getContentBottom() const override { return bottom() + m_columnAxis.getDepth(); }

    QStringList layOutContent() override
    {
        const QStringList rowOmissions = m_rowAxis.layOut();
        const QStringList columnOmissions = m_columnAxis.layOut();
        QStringList omissions;
        for (const QString& omission : rowOmissions)
            omissions << (columnOmissions.contains(omission) ? omission : tr("%1 (rows)").arg(omission));
        for (const QString& omission : columnOmissions) {
            if (!rowOmissions.contains(omission))
                omissions << tr("%1 (columns)").arg(omission);
        }
        m_bar.layOut();
        return omissions + m_cells.layOut();
    }

    [[nodiscard]] std::pair<QCPRange, QCPRange> getFullRanges(QRect /*area*/) const override
    {
        return {{0, static_cast<double>(columns())}, {0, static_cast<double>(rows())}};
    }

    void constrain(QCPRange& x, QCPRange& y, QRect area) const override
    {
        const auto keepInside = [](QCPRange& range, const QCPRange& whole) {
            if (range.size() < 1)
                range = {range.center() - 0.5, range.center() + 0.5};
            range = range.bounded(whole.lower, whole.upper);
        };
        keepInside(x, getFullRanges(area).first);
        keepInside(y, getFullRanges(area).second);
    }

    void paintData(QCPPainter& painter) override
    {
        painter.save();
        painter.setClipRect(QRectF(toPixels(xAxis()->range().lower, yAxis()->range().lower),
                                   toPixels(xAxis()->range().upper, yAxis()->range().upper)));
        m_cells.paint(painter);
        painter.setPen(QPen(style().paper, 1));
        for (std::size_t band = 1; hasFewBands(m_map.rows) && band < m_map.rows.bands.size(); ++band) {
            const double y = block(m_map.rows.bands[band].first, 0, 1, 1).top();
            painter.QPainter::drawLine(QLineF(left(), y, right() + 1, y));
        }
        for (std::size_t band = 1; hasFewBands(m_map.columns) && band < m_map.columns.bands.size(); ++band) {
            const double x = block(0, m_map.columns.bands[band].first, 1, 1).left();
            painter.QPainter::drawLine(QLineF(x, top() - 1, x, bottom() + 1));
        }
        painter.restore();
        m_rowAxis.paint(painter);
        m_columnAxis.paint(painter);
        m_bar.paint(painter);
        if (!m_map.dendrogram.empty())
            paintDendrogram(painter);
    }

    void paintDendrogram(QCPPainter& painter) const
    {
        const double scale = (m_treeHeight - 4) / std::max(m_map.dendrogram.back().height, 1e-300);
        std::vector<QPointF> nodes(columns());
        for (Index leaf = 0; leaf < columns(); ++leaf)
            nodes[leaf] = {block(0, leaf, 1, 1).center().x(), top() - 2.0};
        QList<QLineF> lines;
        for (const Merge& merge : m_map.dendrogram) {
            const QPointF a = nodes[merge.left];
            const QPointF b = nodes[merge.right];
            const double y = top() - 2 - scale * merge.height;
            lines << QLineF(a, {a.x(), y}) << QLineF(a.x(), y, b.x(), y) << QLineF(b, {b.x(), y});
            nodes.emplace_back((a.x() + b.x()) / 2, y);
        }
        painter.setClipRect(QRect(left(), top() - m_treeHeight, width(), m_treeHeight));
        painter.setRenderHint(QPainter::Antialiasing, lines.size() < 600);
        painter.setPen(QPen(style().faintInk, 0.9));
        painter.drawLines(lines);
    }

    /// With an empty set, all of them.
    [[nodiscard]] static std::vector<Run> getRuns(const HeatmapSide& side, const ItemSet& set)
    {
        std::vector<Run> runs;
        for (Index k = 0; k < std::ssize(side.items); ++k) {
            if (!set.isEmpty() && !set.meets(side.items[k]))
                continue;
            if (runs.empty() || runs.back().first + runs.back().second < k)
                runs.emplace_back(k, 0);
            ++runs.back().second;
        }
        return runs;
    }

    /// The cells that stand for a selection: those between its two sides, those among many items, or one item's row
    /// and column.
    [[nodiscard]] std::vector<Block> getBlocks(const Highlight& highlight) const
    {
        constexpr std::size_t maxBlocks = 400;
        const ItemSet& first = highlight.first();
        const ItemSet& second = highlight.isOneItem() || !highlight.second().isEmpty() ? highlight.second() : first;
        std::vector<Block> blocks;
        for (const auto& [rowSet, columnSet] : {std::pair(&first, &second), std::pair(&second, &first)}) {
            const std::vector<Run> down = first.isEmpty() ? std::vector<Run>() : getRuns(m_map.rows, *rowSet);
            std::vector<Run> across = getRuns(m_map.columns, *columnSet);
            // Scattered rows would give a mesh of outlines, so each gets one across them all.
            if (down.size() * across.size() > maxBlocks)
                across = {{across.front().first, across.back().first + across.back().second - across.front().first}};
            for (const Run& row : down) {
                for (const Run& column : across)
                    blocks.emplace_back(row, column);
            }
        }
        return blocks;
    }

    /// The outline lies outside the selected cells, so that it covers none of them, however small they are.
    void paintSelection(QCPPainter& painter) override
    {
        if (m_selected.empty())
            return;
        const QRectF bounds = getArea().adjusted(-10, -10, 10, 10);
        QList<QRect> rects;
        QRegion selected;
        for (const Block& cells : m_selected) {
            if (const QRectF visible = getPixels(cells) & bounds; !visible.isEmpty())
                selected += rects.emplace_back(visible.toAlignedRect());
        }
        painter.setClipRegion(QRegion(outerRect()) - selected, Qt::IntersectClip);
        for (const auto& [colour, width] : {std::pair(style().paper, 3), std::pair(style().selectionInk, 2)}) {
            for (const QRect& cells : rects)
                painter.fillRect(cells.adjusted(-width, -width, width, width), colour);
        }
    }

    const Heatmap& m_map;
    HeatmapAxis m_rowAxis;
    HeatmapAxis m_columnAxis;
    HeatmapCells m_cells;
    ColourBar m_bar;
    std::vector<Block> m_selected;
    int m_treeHeight = 0;
};

} // namespace

PanelPlot* createHeatmapPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& style)
{
    return new HeatmapPlot(plot, panel, style);
}

} // namespace taskscape
