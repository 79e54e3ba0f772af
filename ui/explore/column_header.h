#pragma once

#include <QHeaderView>

namespace taskscape {

/// The horizontal margin of a table's cells and of their titles.
inline constexpr int cellPadding = 8;

/// A flat header whose titles line up with the cells, and wrap if it is tall enough for two lines.
class ColumnHeader final : public QHeaderView {
public:
    explicit ColumnHeader(QWidget* parent) : QHeaderView(Qt::Horizontal, parent) {}

protected:
    void paintSection(QPainter* painter, const QRect& bounds, int section) const override;
};

} // namespace taskscape
