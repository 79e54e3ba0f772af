#pragma once

#include "ui/explore/row_view.h"

class QHeaderView;

namespace taskscape {

/// The rows' values under a header that sorts them.
class RowTable final : public RowView {
    Q_OBJECT

public:
    explicit RowTable(ExploreModel& model, QWidget* parent = nullptr);

protected:
    [[nodiscard]] int getLineHeight() const override { return fontMetrics().height() + 9; }
    [[nodiscard]] int getItemsPerLine() const override { return 1; }
    void paintItems(QPainter& painter, Index first, Index end) override;
    [[nodiscard]] QString getToolTip(Index row, const QPoint& point) override;
    void updateLayout() override;
    void scrollContentsBy(int dx, int dy) override;

private:
    void paintSimilarities(QPainter& painter, Index first, Index end);
    void resetColumns();
    void cycleSortOrder(int column);

    QHeaderView* m_header;
};

} // namespace taskscape
