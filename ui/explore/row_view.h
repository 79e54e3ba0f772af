#pragma once

#include "ui/explore/row_loader.h"

#include <QAbstractScrollArea>

namespace taskscape {

/// Scrolling and multi-selection over the model's ordered rows, in lines of equal height. Qt's item views keep state
/// for each row, which takes longer than a frame for a million; this keeps none. A position is an index into the order.
class RowView : public QAbstractScrollArea {
    Q_OBJECT

public:
    /// In the viewport's coordinates.
    [[nodiscard]] QRect getItemRect(Index position) const;

protected:
    RowView(ExploreModel& model, QWidget* parent);

    [[nodiscard]] virtual int getLineHeight() const = 0;
    [[nodiscard]] virtual int getItemsPerLine() const = 0;
    /// Paints the positions from `first` up to `end`.
    virtual void paintItems(QPainter& painter, Index first, Index end) = 0;
    [[nodiscard]] virtual QString getToolTip(Index row, const QPoint& point) = 0;
    /// Call it when the line height or the items per line have changed.
    virtual void updateLayout();

    [[nodiscard]] ExploreModel& getModel() const { return m_model; }
    [[nodiscard]] RowLoader& getLoader() { return m_loader; }

    bool event(QEvent* event) override;
    bool viewportEvent(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void showEvent(QShowEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;

private:
    [[nodiscard]] std::optional<Index> findPosition(const QPoint& point) const;
    /// -1 if the row is filtered out, or there is none.
    [[nodiscard]] Index getPosition(std::optional<Index> row) const;
    void selectPosition(Index position, Qt::KeyboardModifiers modifiers);
    void selectRange(Index from, Index to, bool keepsOthers);
    void revealCurrentRow();
    void copySelectedRows();

    ExploreModel& m_model;
    RowLoader m_loader;
    /// The row from which Shift extends the selection.
    std::optional<Index> m_anchorRow;
    bool m_isExtending = false;
    /// The layout that the scroll bar's range was computed for.
    int m_lineHeight = 1;
    int m_itemsPerLine = 1;
    JobRunner m_copyJobs{this};
};

} // namespace taskscape
