#pragma once

#include "ui/explore/passage.h"
#include "ui/explore/row_loader.h"

namespace taskscape {

/// The model's current row: its name, its image or its text, and its values.
class SampleCard final : public QWidget {
    Q_OBJECT

public:
    /// It lists at most `maxValueCount` values, and says how many more there are. A text gets as many lines.
    SampleCard(ExploreModel& model, int imageSize, Index maxValueCount, QWidget* parent = nullptr);

    [[nodiscard]] QSize sizeHint() const override;
    [[nodiscard]] QSize minimumSizeHint() const override { return {0, sizeHint().height()}; }

protected:
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;

private:
    void updateRow();
    void updatePassage();
    [[nodiscard]] int getLineHeight() const { return fontMetrics().height() + 5; }

    ExploreModel& m_model;
    RowLoader m_loader;
    int m_imageSize;
    Index m_maxValueCount;
    std::optional<Index> m_row;
    bool m_hasImage = false;
    Passage m_passage;
    Indices m_columns;
    Index m_omittedCount = 0;
};

/// A dialog with the current row enlarged, in which the arrow keys step through the ordered rows.
[[nodiscard]] QWidget* createEnlargementDialog(ExploreModel& model, QWidget* parent);

} // namespace taskscape
