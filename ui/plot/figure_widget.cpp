#include "ui/plot/figure_widget.h"

#include "ui/plot/figure_layout.h"

#include <QScopedValueRollback>
#include <QToolTip>
#include <QVBoxLayout>

namespace taskscape {
namespace {

/// Side by side, unless the panels are clearly larger in more rows.
Index columnsFor(const Figure& figure, QSizeF layoutRect)
{
    const auto scaleWith = [&](Index columns) {
        const PanelGrid grid(figure, columns);
        const double height = std::transform_reduce(grid.aspects.begin(), grid.aspects.end(), 0.0, std::plus(),
                                                    [](double aspect) { return 1 / aspect; });
        return std::min(layoutRect.width(), layoutRect.height() / height) / std::ranges::max(grid.aspects);
    };
    Index best = figure.panelsInRow();
    for (Index columns = figure.columns > 0 ? 0 : best - 1; columns > 0; --columns)
        best = scaleWith(columns) > 1.25 * scaleWith(best) ? columns : best;
    return best;
}

/// QCustomPlot draws itself on every resize, and a change of page resizes it several times. This one waits until it is
/// painted.
class Canvas final : public QCustomPlot {
public:
    using QCustomPlot::QCustomPlot;

protected:
    void resizeEvent(QResizeEvent* /*event*/) override
    {
        setViewport(rect());
        m_isOutdated = true;
    }

    void paintEvent(QPaintEvent* event) override
    {
        if (std::exchange(m_isOutdated, false))
            replot(rpQueuedRefresh);
        QCustomPlot::paintEvent(event);
    }

private:
    bool m_isOutdated = true;
};

const Heatmap* findSortedHeatmap(const Figure& figure)
{
    for (const Panel& panel : figure.panels) {
        if (const auto* heatmap = std::get_if<Heatmap>(&panel.content); heatmap && heatmap->sortRow)
            return heatmap;
    }
    return nullptr;
}

} // namespace

FigureWidget::FigureWidget(QWidget* parent) : QWidget(parent), m_plot(new Canvas(this))
{
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->addWidget(m_plot);
    m_plot->plotLayout()->clear();
    m_plot->setMinimumSize(200, 140);
    m_plot->setFocusPolicy(Qt::StrongFocus);
    m_plot->installEventFilter(this);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

FigureWidget::~FigureWidget()
{
    // The panels refer to the figure.
    delete m_plot;
}

void FigureWidget::setFigure(FigurePtr figure, bool keepWindows)
{
    std::vector<PanelPlot::Window> windows(m_panels.size());
    std::ranges::transform(m_panels, windows.begin(), &PanelPlot::window);
    m_dragged = nullptr;
    m_path.clear();
    PlotStyle style = PlotStyle::fromWidget(*this);
    style.showsTitles = m_showsSingleTitle || figure->panels.size() != 1;
    m_layout = FigureLayout::install(*m_plot, *figure, style);
    m_layout->setColumnCount(columnsFor(*figure, size()));
    m_panels = m_layout->getPanels();
    const bool wasSorted = m_figure && findSortedHeatmap(*m_figure);
    m_figure = std::move(figure);
    if (!wasSorted)
        requestSortBySelection();
    const Highlight highlight(m_selection);
    QStringList titles;
    for (std::size_t k = 0; k < m_panels.size(); ++k) {
        m_panels[k]->setHighlight(highlight);
        if (keepWindows && windows.size() == m_panels.size())
            m_panels[k]->setWindow(windows[k]);
        titles << QString::fromStdString(m_figure->panels[k].title);
    }
    m_plot->setAccessibleName(titles.join(", "));
    redraw();
}

void FigureWidget::redraw()
{
    m_plot->replot(QCustomPlot::rpQueuedRefresh);
}

void FigureWidget::resizeEvent(QResizeEvent* /*event*/)
{
    if (m_figure)
        m_layout->setColumnCount(columnsFor(*m_figure, size()));
}

void FigureWidget::changeEvent(QEvent* event)
{
    if ((event->type() == QEvent::PaletteChange || event->type() == QEvent::FontChange) && m_figure)
        setFigure(m_figure, true);
}

void FigureWidget::setSelection(const Selection& selection)
{
    m_selection = selection;
    const Highlight highlight(selection);
    for (PanelPlot* panel : m_panels)
        panel->setHighlight(highlight);
    m_plot->layer("overlay")->replot();
    // Cells must not move under the pointer or the arrow keys.
    if (!m_isPickingCells)
        requestSortBySelection();
}

void FigureWidget::requestSortBySelection()
{
    const Heatmap* heatmap = m_figure ? findSortedHeatmap(*m_figure) : nullptr;
    if (!heatmap || m_selection.empty())
        return;
    const Item& selected = m_selection.front();
    const auto row =
        std::ranges::find_if(heatmap->rows.items,
                             [&](const Item& item) {
                                 return item.task == selected.task && (!item.label || item.label == selected.label);
                             }) -
        heatmap->rows.items.begin();
    if (row == std::ssize(heatmap->rows.items) || row == heatmap->sortRow)
        return;
    // Queued, because the receiver is usually the caller of `setFigure` or `setSelection`.
    QMetaObject::invokeMethod(
        this, [this, name = heatmap->rows.names[row]] { emit orderAsked({{"row", name}}); }, Qt::QueuedConnection);
}

void FigureWidget::emitPicked(const Selection& items, bool extend, bool isName)
{
    const QScopedValueRollback rollback(m_isPickingCells, !isName);
    emit picked(items, extend);
}

void FigureWidget::resetZoom()
{
    for (PanelPlot* panel : m_panels)
        panel->setWindow({});
    redraw();
}

void FigureWidget::setSingleTitleVisible(bool isVisible)
{
    if (std::exchange(m_showsSingleTitle, isVisible) != isVisible && m_figure)
        setFigure(m_figure, true);
}

std::vector<PanelGeometry> FigureWidget::getPanelGeometries() const
{
    return m_layout ? m_layout->getGeometries() : std::vector<PanelGeometry>();
}

void FigureWidget::activateAt(QPointF position)
{
    const PanelPlot* panel = panelAt(position);
    const auto hit = panel ? panel->hitAt(position) : std::nullopt;
    // The first click on a name may have sorted the rows, and so put another name under the pointer.
    const Selection items = !hit ? Selection() : hit->isName && !m_clickedName.empty() ? m_clickedName : hit->items;
    if (items.empty())
        emit backgroundDoubleClicked();
    else
        emit activated(items);
}

QWidget* FigureWidget::canvas() const
{
    return m_plot;
}

std::optional<QPoint> FigureWidget::getPosition(const Selection& items) const
{
    for (const PanelPlot* panel : m_panels) {
        if (const auto position = panel->getPosition(items))
            return position->toPoint();
    }
    return std::nullopt;
}

PanelPlot* FigureWidget::panelAt(QPointF position) const
{
    const auto found = std::ranges::find_if(
        m_panels, [&](const PanelPlot* panel) { return panel->outerRect().contains(position.toPoint()); });
    return found == m_panels.end() ? nullptr : *found;
}

QString FigureWidget::descriptionAt(QPoint position) const
{
    const PanelPlot* panel = panelAt(position);
    const auto hit = panel ? panel->hitAt(position) : std::nullopt;
    return hit ? QString::fromStdString(hit->description) : QString();
}

void FigureWidget::pick(const QMouseEvent& event)
{
    const PanelPlot* panel = panelAt(event.position());
    const auto hit = panel ? panel->hitAt(event.position()) : std::nullopt;
    m_clickedName = hit && hit->isName ? hit->items : Selection();
    emitPicked(hit ? hit->items : Selection(), event.modifiers().testAnyFlags(Qt::ControlModifier | Qt::ShiftModifier),
               hit && hit->isName);
}

void FigureWidget::moveMouse(const QMouseEvent& event)
{
    if (m_path.empty()) {
        const QString text = descriptionAt(event.pos());
        QToolTip::showText(event.globalPosition().toPoint(),
                           text.isEmpty() ? text : Qt::convertFromPlainText(text, Qt::WhiteSpacePre), m_plot);
        return;
    }
    if (!m_dragged && (event.position() - m_path.front()).manhattanLength() >= QApplication::startDragDistance())
        m_dragged = panelAt(m_path.front());
    if (!m_dragged)
        return;
    const QPointF moved = event.position() - m_path.back();
    m_path << event.position();
    if (m_pans) {
        m_dragged->panBy(moved);
        redraw();
    } else {
        m_dragged->setTrace(m_path);
        m_plot->layer("overlay")->replot();
    }
}

void FigureWidget::endDrag(const QMouseEvent& event)
{
    const QPolygonF path = std::exchange(m_path, {});
    PanelPlot* panel = std::exchange(m_dragged, nullptr);
    if (!panel && !path.empty() && event.button() == Qt::LeftButton)
        pick(event);
    if (!panel || m_pans)
        return;
    panel->setTrace({});
    m_plot->layer("overlay")->replot();
    if (const ViewParameters order = panel->orderAskedBy(path.front(), path.back()); !order.empty())
        emit orderAsked(order);
    else
        emitPicked(panel->itemsWithin(path), false, false);
}

bool FigureWidget::press(int key)
{
    static const std::map<int, QPoint> arrows{
        {Qt::Key_Left, {-1, 0}}, {Qt::Key_Right, {1, 0}}, {Qt::Key_Up, {0, -1}}, {Qt::Key_Down, {0, 1}}};
    static const std::map<int, double> zooms{{Qt::Key_Plus, 0.7}, {Qt::Key_Equal, 0.7}, {Qt::Key_Minus, 1 / 0.7}};
    if (m_panels.empty())
        return false;
    PanelPlot& panel = *m_panels[m_current % m_panels.size()];
    if (arrows.contains(key)) {
        if (const Selection next = panel.stepFrom(m_selection, arrows.at(key)); !next.empty())
            emitPicked(next, false, false);
        return true;
    }
    if ((key == Qt::Key_Return || key == Qt::Key_Enter) && !m_selection.empty()) {
        emit activated(Selection(m_selection));
        return true;
    }
    if (key == Qt::Key_Home) {
        resetZoom();
        return true;
    }
    if (zooms.contains(key))
        panel.zoomAt(panel.getPosition(m_selection).value_or(panel.center()), zooms.at(key));
    else if (key == Qt::Key_Space)
        ++m_current;
    else
        return false;
    redraw();
    return true;
}

bool FigureWidget::eventFilter(QObject* watched, QEvent* event)
{
    const auto* mouse = dynamic_cast<const QMouseEvent*>(event);
    switch (event->type()) {
    case QEvent::MouseButtonPress:
        m_dragged = nullptr;
        m_path = mouse->button() == Qt::RightButton ? QPolygonF() : QPolygonF{mouse->position()};
        m_pans = mouse->button() == Qt::MiddleButton || mouse->modifiers().testFlag(Qt::ShiftModifier);
        m_current = std::ranges::find(m_panels, panelAt(mouse->position())) - m_panels.begin();
        // A menu for many selected items must not first drop them.
        if (mouse->button() == Qt::RightButton && m_selection.size() <= 2)
            pick(*mouse);
        return true;
    case QEvent::MouseMove:
        moveMouse(*mouse);
        return true;
    case QEvent::MouseButtonRelease:
        endDrag(*mouse);
        return true;
    case QEvent::MouseButtonDblClick:
        if (mouse->button() == Qt::LeftButton)
            activateAt(mouse->position());
        return true;
    case QEvent::KeyPress:
        return press(static_cast<const QKeyEvent*>(event)->key());
    case QEvent::Wheel: {
        const auto* wheel = static_cast<const QWheelEvent*>(event);
        if (PanelPlot* panel = panelAt(wheel->position()))
            panel->zoomAt(wheel->position(), std::pow(0.8, wheel->angleDelta().y() / 120.0));
        redraw();
        return true;
    }
    case QEvent::ContextMenu:
        emit menuRequested(static_cast<const QContextMenuEvent*>(event)->globalPos());
        return true;
    case QEvent::Paint:
        // QCustomPlot 2.1.0 reads the ratio only once, before it knows its screen.
        if (!qFuzzyCompare(m_plot->bufferDevicePixelRatio(), m_plot->devicePixelRatioF())) {
            m_plot->setBufferDevicePixelRatio(m_plot->devicePixelRatioF());
            m_plot->replot(QCustomPlot::rpQueuedReplot);
        }
        return false;
    default:
        return QWidget::eventFilter(watched, event);
    }
}

} // namespace taskscape
