#include "ui/shell/panel_dock.h"

#include "ui/icons.h"
#include "ui/panels/widgets.h"

#include <QAction>
#include <QEvent>
#include <QGridLayout>
#include <QLabel>
#include <QToolButton>

namespace taskscape {
namespace {

/// A dock asks its title bar for a size hint, which must not keep the dock from shrinking.
class DockHeader final : public QWidget {
public:
    [[nodiscard]] QSize minimumSizeHint() const override { return {120, sizeHint().height()}; }
};

} // namespace

PanelDock::PanelDock(const ToolPanel& panel, QWidget* parent)
    : QDockWidget(panel.title, parent), m_header(new QGridLayout(new DockHeader)),
      m_title(createHeading(panel.title, 1.05)), m_controls(panel.controls ? panel.controls : new QWidget),
      m_maximise(new QAction(this))
{
    setObjectName(panel.key);
    setFeatures(DockWidgetMovable | DockWidgetClosable);
    toggleViewAction()->setToolTip(panel.help);
    m_title->setToolTip(makeToolTip(panel.help));
    setMaximised(false);
    m_header->setContentsMargins(12, 6, 6, 2);
    m_header->setSpacing(2);
    m_header->setSizeConstraint(QLayout::SetNoConstraint);
    m_header->setColumnStretch(0, 1);
    m_header->addWidget(m_title, 0, 0);
    m_header->addWidget(createToolButton(m_maximise), 0, 2);
    placeControls();
    setTitleBarWidget(m_header->parentWidget());
    titleBarWidget()->installEventFilter(this);

    auto* body = new QWidget;
    auto* layout = new QVBoxLayout(body);
    layout->setContentsMargins(5, 0, 5, 5);
    layout->addWidget(panel.content);
    setWidget(body);
    connect(m_maximise, &QAction::triggered, this, &PanelDock::maximiseToggled);
}

void PanelDock::setMaximised(bool isMaximised)
{
    m_maximise->setIcon(getIcon(isMaximised ? "arrows-angle-contract" : "arrows-angle-expand"));
    m_maximise->setText(isMaximised ? tr("Restore the Other Panels") : tr("Maximise"));
}

void PanelDock::placeControls()
{
    constexpr int reservedWidth = 56;
    const bool isInline = m_title->sizeHint().width() + m_controls->sizeHint().width() + reservedWidth <= width();
    if (std::exchange(m_areControlsInline, isInline) == isInline)
        return;
    m_header->removeWidget(m_controls);
    if (isInline)
        m_header->addWidget(m_controls, 0, 1);
    else
        m_header->addWidget(m_controls, 1, 0, 1, 3, Qt::AlignLeft);
}

bool PanelDock::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::LayoutRequest)
        placeControls();
    if (event->type() != QEvent::MouseButtonDblClick)
        return QDockWidget::eventFilter(watched, event);
    emit maximiseToggled();
    return true;
}

void PanelDock::paintEvent(QPaintEvent* /*event*/)
{
    paintCard(*this, Qt::transparent);
}

void PanelDock::resizeEvent(QResizeEvent* event)
{
    QDockWidget::resizeEvent(event);
    placeControls();
}

} // namespace taskscape
