#include "ui/plot/marks_plot.h"

namespace taskscape {
namespace {

/// Samples in titled rows, as large as they can be with all of them in sight.
class GalleryPlot final : public MarksPlot {
public:
    GalleryPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& look)
        : MarksPlot(plot, panel, look), m_aspect(panel.aspect), m_gallery(std::get<Gallery>(panel.content))
    {
        for (const Gallery::Row& row : m_gallery.rows) {
            for (const Gallery::Tile& tile : row.tiles)
                m_tiles.emplace_back(&tile, QRectF());
        }
    }

    [[nodiscard]] std::optional<int> getSufficientHeight(int width) const override
    {
        return std::clamp(qRound(width / m_aspect), 300, 580);
    }

private:
    static constexpr double gap = 4;

    [[nodiscard]] int getCaptionSize() const { return getFontSize() - 2; }
    [[nodiscard]] double getContentBottom() const override { return std::min<double>(m_bottom, bottom()); }
    [[nodiscard]] bool isVisible(const QRectF& tile) const
    {
        return QRectF(rect()).adjusted(0, 0, 1, 1).contains(tile);
    }

    QStringList layOutContent() override
    {
        const Index count = std::ranges::count_if(m_tiles, [&](const auto& tile) { return !isVisible(tile.second); });
        return count > 0 ? QStringList(describeOmission(count, markCount(), "samples")) : QStringList();
    }

    [[nodiscard]] Index markCount() const override { return std::ssize(m_tiles); }
    [[nodiscard]] const Selection& getItems(Index mark) const override { return m_tiles[mark].first->items; }
    [[nodiscard]] QRectF getBox(Index mark) const override { return m_tiles[mark].second; }
    [[nodiscard]] std::string describe(Index mark) const override { return m_tiles[mark].first->description; }

    [[nodiscard]] static QStringList makeCaption(const Gallery::Tile& tile)
    {
        return QString::fromStdString(tile.caption).split('\n', Qt::SkipEmptyParts);
    }

    /// Returns whether they fit.
    bool place(QRectF layoutRect, double side)
    {
        m_tiles.clear();
        m_titles.clear();
        bool isNarrowEnough = true;
        double y = layoutRect.top();
        for (const Gallery::Row& row : m_gallery.rows) {
            m_titles.emplace_back(layoutRect.left(), y, layoutRect.width(), row.title.empty() ? 0 : getLineHeight());
            qsizetype lines = 0;
            for (const Gallery::Tile& tile : row.tiles)
                lines = std::max(lines, makeCaption(tile).size());
            const double step = side + gap + static_cast<double>(lines * (getCaptionSize() + 1));
            QPointF corner = m_titles.back().bottomLeft();
            for (const Gallery::Tile& tile : row.tiles) {
                if (m_gallery.wraps && corner.x() + side > layoutRect.right() && corner.x() > layoutRect.left())
                    corner = {layoutRect.left(), corner.y() + step};
                isNarrowEnough = isNarrowEnough && corner.x() + side <= layoutRect.right();
                m_tiles.emplace_back(&tile, QRectF(corner, QSizeF(side, side)));
                corner.rx() += side + gap;
            }
            y = corner.y() + step;
        }
        m_bottom = y;
        return isNarrowEnough && y <= layoutRect.bottom() + gap;
    }

    QRect arrange(QRect layoutRect) override
    {
        for (int side = 112; !place(layoutRect, side) && side > 6;)
            side -= side > 40 ? 2 : 1;
        return layoutRect;
    }

    void paintData(QCPPainter& painter) override
    {
        painter.setClipRect(rect().adjusted(-2, 0, 2, 4));
        painter.setPen(style().ink);
        painter.setFont(makeFont(getSmallFontSize()));
        for (std::size_t row = 0; row < m_titles.size(); ++row)
            write(painter, m_titles[row], QString::fromStdString(m_gallery.rows[row].title), Qt::AlignLeft);
        painter.setPen(style().faintInk);
        painter.setFont(makeFont(getCaptionSize()));
        for (const auto& [tile, box] : m_tiles) {
            if (!isVisible(box))
                continue;
            paintPicture(painter, box, tile->picture);
            QRectF line(box.left() - 1, box.bottom() + 1, box.width() + 2, getCaptionSize() + 1);
            for (const QString& text : makeCaption(*tile)) {
                write(painter, line, text, Qt::AlignHCenter);
                line.translate(0, line.height());
            }
        }
    }

    double m_aspect;
    const Gallery& m_gallery;
    std::vector<std::pair<const Gallery::Tile*, QRectF>> m_tiles;
    std::vector<QRectF> m_titles;
    double m_bottom = 0;
};

} // namespace

PanelPlot* createGalleryPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& style)
{
    return std::get<Gallery>(panel.content).hasText() ? createTextGalleryPlot(plot, panel, style)
                                                      : new GalleryPlot(plot, panel, style);
}

} // namespace taskscape
