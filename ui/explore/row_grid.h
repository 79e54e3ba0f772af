#pragma once

#include "ui/explore/row_view.h"

namespace taskscape {

/// The rows as images, each above its class and a bar in its task's colour; or as cards of text.
class RowGrid final : public RowView {
    Q_OBJECT

public:
    static constexpr int minImageSize = 28;
    static constexpr int maxImageSize = 280;

    explicit RowGrid(ExploreModel& model, QWidget* parent = nullptr);

    [[nodiscard]] int getImageSize() const { return m_imageSize; }
    void setImageSize(int size);

signals:
    void imageSizeChanged(int size);

protected:
    [[nodiscard]] int getLineHeight() const override;
    [[nodiscard]] int getItemsPerLine() const override;
    void paintItems(QPainter& painter, Index first, Index end) override;
    [[nodiscard]] QString getToolTip(Index row, const QPoint& point) override;
    void wheelEvent(QWheelEvent* event) override;

private:
    [[nodiscard]] int getTextLineCount() const { return 1 + m_imageSize / minImageSize; }
    void paintTextCards(QPainter& painter, Index first, Index end);

    int m_imageSize = 56;
};

} // namespace taskscape
