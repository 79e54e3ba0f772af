#pragma once

#include "ui/panels/tool_panel.h"

#include <QDockWidget>

#include <optional>

class QGridLayout;

namespace taskscape {

/// A panel under one header, which has its title and its controls.
class PanelDock : public QDockWidget {
    Q_OBJECT

public:
    explicit PanelDock(const ToolPanel& panel, QWidget* parent = nullptr);

    void setMaximised(bool isMaximised);

signals:
    /// By its button, or a double-click on its header.
    void maximiseToggled();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;

private:
    /// Beside the title if they fit, and otherwise under it.
    void placeControls();

    QGridLayout* m_header;
    QWidget* m_title;
    QWidget* m_controls;
    QAction* m_maximise;
    std::optional<bool> m_areControlsInline;
};

} // namespace taskscape
