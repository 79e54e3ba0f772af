#include "ui/plot/marks_plot.h"
#include "ui/plot/text_line.h"
#include "ui/plot/wrap_text.h"

namespace taskscape {
namespace {

/// Text samples as cards with a caption and a few wrapped lines. Rows that wrap are titled sections; others are
/// columns, so that matched texts are side by side.
class TextGalleryPlot final : public MarksPlot {
public:
    TextGalleryPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& look)
        : MarksPlot(plot, panel, look), m_gallery(std::get<Gallery>(panel.content))
    {
        for (std::size_t row = 0; row < m_gallery.rows.size(); ++row) {
            for (const Gallery::Tile& tile : m_gallery.rows[row].tiles)
                m_cards.push_back({&tile, row, QString::fromStdString(tile.caption).replace('\n', " · "),
                                   QString::fromStdString(tile.text.value_or(""))});
        }
    }

    [[nodiscard]] std::optional<int> getSufficientHeight(int /*width*/) const override
    {
        // The figure is cropped to what is used.
        return m_gallery.wraps ? 720 : 560;
    }

private:
    struct TextCard {
        const Gallery::Tile* tile = nullptr;
        std::size_t row = 0;
        QString caption;
        QString text;
        /// Null if there is no space for it.
        QRectF box = {};
        QStringList lines = {};
    };

    static constexpr double cardGap = 5;
    static constexpr double textIndent = 8;

    [[nodiscard]] Index markCount() const override { return std::ssize(m_cards); }
    [[nodiscard]] const Selection& getItems(Index mark) const override { return m_cards[mark].tile->items; }
    [[nodiscard]] QRectF getBox(Index mark) const override { return m_cards[mark].box; }
    [[nodiscard]] std::string describe(Index mark) const override { return m_cards[mark].tile->description; }
    [[nodiscard]] double getContentBottom() const override { return std::min<double>(m_bottom, bottom()); }
    [[nodiscard]] int getTextLineHeight() const { return getSmallFontSize() + 3; }
    [[nodiscard]] int getCaptionHeight(const TextCard& card) const
    {
        return card.caption.isEmpty() ? 0 : getFontSize();
    }

    [[nodiscard]] Index countOmitted() const
    {
        return std::ranges::count_if(m_cards, [](const TextCard& card) { return card.box.isNull(); });
    }

    QStringList layOutContent() override
    {
        return countOmitted() > 0 ? QStringList(describeOmission(countOmitted(), markCount(), "samples"))
                                  : QStringList();
    }

    /// Puts `cards` side by side from the top left of `area`, if they fit. Returns the height that they take, or 0.
    double placeLine(const std::vector<TextCard*>& cards, const QRectF& area, Index columnCount, int maxLineCount)
    {
        const double step = (area.width() + 2 * cardGap) / static_cast<double>(columnCount);
        const double width = step - 2 * cardGap;
        double height = 0;
        for (TextCard* card : cards) {
            card->lines = wrapText(card->text, makeFont(getSmallFontSize()), width - textIndent, maxLineCount);
            const auto lineCount = static_cast<int>(std::max<qsizetype>(card->lines.size(), 1));
            height = std::max<double>(height, getCaptionHeight(*card) + lineCount * getTextLineHeight());
        }
        if (height > area.height())
            return 0;
        for (std::size_t index = 0; index < cards.size(); ++index)
            cards[index]->box = {area.left() + step * static_cast<double>(index), area.top(), width, height};
        return height + cardGap;
    }

    /// Places lines of `columnCount` cards until `area` is full. Returns where they end.
    double placeLines(const std::vector<TextCard*>& cards, QRectF area, Index columnCount, int maxLineCount)
    {
        for (Index first = 0; first < std::ssize(cards); first += columnCount) {
            const double height =
                placeLine({cards.begin() + first, cards.begin() + std::min(first + columnCount, std::ssize(cards))},
                          area, columnCount, maxLineCount);
            if (height == 0)
                break;
            area.setTop(area.top() + height);
        }
        return area.top();
    }

    void placeSections(const QRectF& area, int maxLineCount)
    {
        const auto columnCount = std::max<Index>(1, static_cast<Index>(area.width() / (22 * getFontSize())));
        const double minHeight = getLineHeight() + getFontSize() + maxLineCount * getTextLineHeight();
        m_bottom = area.top();
        for (std::size_t row = 0; row < m_gallery.rows.size() && m_bottom + minHeight <= area.bottom(); ++row) {
            std::vector<TextCard*> cards;
            for (TextCard& card : m_cards) {
                if (card.row == row)
                    cards.push_back(&card);
            }
            const double height =
                std::max(minHeight, (area.bottom() - m_bottom) / static_cast<double>(m_gallery.rows.size() - row));
            m_titles.emplace_back(area.left(), m_bottom, area.width(), getLineHeight());
            m_bottom =
                placeLines(cards, {area.left(), m_titles.back().bottom(), area.width(), height - getLineHeight()},
                           columnCount, maxLineCount);
        }
    }

    void placeColumns(const QRectF& area, int maxLineCount)
    {
        const Index columnCount = std::ssize(m_gallery.rows);
        const double step = (area.width() + 2 * cardGap) / static_cast<double>(columnCount);
        for (Index column = 0; column < columnCount; ++column)
            m_titles.emplace_back(area.left() + step * static_cast<double>(column), area.top(), step - 2 * cardGap,
                                  getLineHeight());
        std::vector<TextCard*> cards;
        cards.reserve(m_cards.size());
        for (TextCard& card : m_cards)
            cards.push_back(&card);
        std::ranges::stable_sort(
            cards, {}, [&](const TextCard* card) { return card->tile - m_gallery.rows[card->row].tiles.data(); });
        m_bottom = placeLines(cards, area.adjusted(0, getLineHeight() + 2, 0, 0), columnCount, maxLineCount);
    }

    QRect arrange(QRect layoutRect) override
    {
        // Texts are shortened before any is omitted; but a section is only a sample, and keeps three lines.
        for (int maxLineCount = m_gallery.wraps ? 3 : 4; maxLineCount > 0; --maxLineCount) {
            m_titles.clear();
            for (TextCard& card : m_cards)
                card.box = {};
            if (m_gallery.wraps)
                placeSections(layoutRect, maxLineCount);
            else
                placeColumns(layoutRect, maxLineCount);
            if (m_gallery.wraps ? m_titles.size() == m_gallery.rows.size() : countOmitted() == 0)
                break;
        }
        return layoutRect;
    }

    void paintData(QCPPainter& painter) override
    {
        painter.setFont(makeFont(getSmallFontSize(), true));
        painter.setPen(style().ink);
        for (std::size_t row = 0; row < m_titles.size(); ++row)
            write(painter, m_titles[row], QString::fromStdString(m_gallery.rows[row].title), Qt::AlignLeft);
        for (const TextCard& card : m_cards) {
            if (card.box.isNull())
                continue;
            const Selection& items = card.tile->items;
            // The tiles of a match both stand for its two samples.
            const Index task = items[std::min(card.row, items.size() - 1)].task;
            painter.fillRect(QRectF(card.box.topLeft(), QSizeF(2.5, card.box.height())),
                             style().onPaper(taskColour(task)));
            QRectF line(card.box.left() + textIndent, card.box.top(), card.box.width() - textIndent,
                        getCaptionHeight(card));
            painter.setFont(makeFont(getFontSize() - 2));
            painter.setPen(style().faintInk);
            if (!card.caption.isEmpty())
                write(painter, line, card.caption, Qt::AlignLeft);
            painter.setFont(makeFont(getSmallFontSize()));
            painter.setPen(style().ink);
            const bool isRightToLeft = card.text.isRightToLeft();
            for (const QString& text : card.lines) {
                line = {line.left(), line.bottom(), line.width(), static_cast<double>(getTextLineHeight())};
                drawTextLine(painter, line, text, isRightToLeft ? Qt::AlignRight : Qt::AlignLeft, isRightToLeft);
            }
        }
    }

    const Gallery& m_gallery;
    std::vector<TextCard> m_cards;
    std::vector<QRectF> m_titles;
    double m_bottom = 0;
};

} // namespace

PanelPlot* createTextGalleryPlot(QCustomPlot* plot, const Panel& panel, const PlotStyle& style)
{
    return new TextGalleryPlot(plot, panel, style);
}

} // namespace taskscape
