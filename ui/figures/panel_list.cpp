#include "ui/figures/panel_list.h"

#include "core/queries/registry.h"
#include "ui/figures/button_row.h"
#include "ui/icons.h"

#include <QBoxLayout>
#include <QListWidget>
#include <QMenu>

namespace taskscape {

PanelList::PanelList(std::function<std::vector<ShownView>()> listShownViews, QWidget* parent)
    : QWidget(parent), m_listShownViews(std::move(listShownViews)), m_list(new QListWidget),
      m_moveUp(new QAction(getIcon("chevron-up"), tr("Move Panel Up"), this)),
      m_moveDown(new QAction(getIcon("chevron-down"), tr("Move Panel Down"), this)),
      m_remove(new QAction(getIcon("trash"), tr("Remove Panel"), this))
{
    setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    m_list->setAccessibleName(tr("Panels"));
    m_list->setFixedHeight(6 * fontMetrics().height() + 8);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    auto* menu = new QMenu(this);
    menu->setObjectName("add-panel");
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addWidget(m_list);
    layout->addLayout(createButtonRow(tr("Add Panel"), menu, {m_moveUp, m_moveDown, m_remove}));

    connect(menu, &QMenu::aboutToShow, this, [this, menu] { fillAddMenu(*menu); });
    connect(m_moveUp, &QAction::triggered, this, [this] { moveCurrentPanel(-1); });
    connect(m_moveDown, &QAction::triggered, this, [this] { moveCurrentPanel(1); });
    connect(m_remove, &QAction::triggered, this, [this] {
        std::vector<ViewSpec> views = m_views;
        views.erase(views.begin() + getCurrentIndex());
        emit panelsEdited(views, std::min(getCurrentIndex(), static_cast<int>(views.size()) - 1));
    });
    connect(m_list, &QListWidget::currentRowChanged, this, [this] {
        updateActions();
        emit currentIndexChanged();
    });
}

void PanelList::fillAddMenu(QMenu& menu)
{
    const auto addEntry = [&](QMenu& parent, const std::string& title, const ViewSpec& view) {
        parent.addAction(QString::fromStdString(title).replace('&', "&&"), this, [this, view] {
            std::vector<ViewSpec> views = m_views;
            views.push_back(view);
            emit panelsEdited(views, static_cast<int>(m_views.size()));
        });
    };
    qDeleteAll(menu.findChildren<QMenu*>(Qt::FindDirectChildrenOnly));
    menu.clear();
    for (const ShownView& view : m_listShownViews()) {
        QMenu* submenu = menu.addMenu(QString::fromStdString(findView(view.spec.view).title));
        for (std::size_t index = 0; index < view.figure->panels.size(); ++index) {
            if (const Panel& panel = view.figure->panels[index]; !std::holds_alternative<Notice>(panel.content))
                addEntry(*submenu, panel.title,
                         {view.spec.view, view.spec.choices, {{"panel", std::to_string(index)}}});
        }
    }
    menu.addSeparator();
    QMenu* defaults = menu.addMenu(tr("View with Default Options"));
    for (const ViewInfo& info : allViews()) {
        if (!info.isQuery)
            addEntry(*defaults, info.title, {info.key});
    }
}

void PanelList::moveCurrentPanel(int offset)
{
    std::vector<ViewSpec> views = m_views;
    std::swap(views.at(getCurrentIndex()), views.at(getCurrentIndex() + offset));
    emit panelsEdited(views, getCurrentIndex() + offset);
}

void PanelList::showPanels(const std::vector<ViewSpec>& views, const QStringList& titles)
{
    const QSignalBlocker blocker(m_list);
    const int index = getCurrentIndex();
    m_views = views;
    m_list->clear();
    m_list->addItems(titles);
    m_list->setCurrentRow(std::min(std::max(index, 0), m_list->count() - 1));
    updateActions();
}

void PanelList::updateActions()
{
    m_moveUp->setEnabled(getCurrentIndex() > 0);
    m_moveDown->setEnabled(getCurrentIndex() >= 0 && getCurrentIndex() + 1 < m_list->count());
    m_remove->setEnabled(getCurrentIndex() >= 0 && m_list->count() > 1);
}

int PanelList::getCurrentIndex() const
{
    return m_list->currentRow();
}

void PanelList::setCurrentIndex(int index)
{
    m_list->setCurrentRow(index);
}

} // namespace taskscape
