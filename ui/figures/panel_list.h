#pragma once

#include "core/figure/figure_spec.h"

#include <QWidget>

class QListWidget;
class QMenu;

namespace taskscape {

/// The panels of a figure in their order, with buttons that add, move and remove them.
class PanelList : public QWidget {
    Q_OBJECT

public:
    /// `listShownViews` gives the views that the window has drawn, whose panels can be added as they are shown.
    explicit PanelList(std::function<std::vector<ShownView>()> listShownViews, QWidget* parent = nullptr);

    /// `titles` has an entry for each of `views`.
    void showPanels(const std::vector<ViewSpec>& views, const QStringList& titles);
    [[nodiscard]] int getCurrentIndex() const;
    void setCurrentIndex(int index);

signals:
    void currentIndexChanged();
    /// `currentIndex` is that of the panel to select in `views`.
    void panelsEdited(const std::vector<taskscape::ViewSpec>& views, int currentIndex);

private:
    void fillAddMenu(QMenu& menu);
    void moveCurrentPanel(int offset);
    void updateActions();

    std::function<std::vector<ShownView>()> m_listShownViews;
    std::vector<ViewSpec> m_views;
    QListWidget* m_list;
    QAction* m_moveUp;
    QAction* m_moveDown;
    QAction* m_remove;
};

} // namespace taskscape
