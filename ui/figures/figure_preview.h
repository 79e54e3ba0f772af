#pragma once

#include "ui/plot/export_figure.h"

#include <QWidget>

namespace taskscape {

/// Shows a rendered page, with a frame around its current panel.
class FigurePreview : public QWidget {
    Q_OBJECT

public:
    explicit FigurePreview(QWidget* parent = nullptr);

    [[nodiscard]] const PagePreview& getPreview() const { return m_preview; }
    void setPreview(PagePreview preview);
    /// An index into the preview's panels, or -1 for no frame.
    void setCurrentPanel(int index);
    /// The largest image that it can show, in device pixels.
    [[nodiscard]] QSize getMaxImageSize() const;

signals:
    void panelClicked(int index);
    void resized();

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    [[nodiscard]] QRectF getPageRect() const;
    [[nodiscard]] QRectF getPanelRect(int index) const;

    PagePreview m_preview;
    int m_currentPanel = -1;
};

} // namespace taskscape
