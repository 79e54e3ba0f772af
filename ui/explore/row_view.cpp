#include "ui/explore/row_view.h"

#include "ui/explore/painting.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QKeyEvent>
#include <QPainter>
#include <QScopedValueRollback>
#include <QScrollBar>
#include <QToolTip>

namespace taskscape {

RowView::RowView(ExploreModel& model, QWidget* parent)
    : QAbstractScrollArea(parent), m_model(model), m_loader(model, viewport())
{
    setFrameShape(QFrame::NoFrame);
    setFocusPolicy(Qt::StrongFocus);
    viewport()->setAttribute(Qt::WA_OpaquePaintEvent);
    connect(&model, &ExploreModel::orderChanged, this, [this] {
        updateLayout();
        verticalScrollBar()->setValue(0);
        // A new sort order is read from its start.
        if (!m_model.getQuery().sortColumn && m_model.getOrder()->similarities.empty())
            revealCurrentRow();
    });
    connect(&model, &ExploreModel::selectedRowsChanged, this, [this] {
        if (!m_isExtending)
            m_anchorRow = m_model.getCurrentRow();
        revealCurrentRow();
        viewport()->update();
    });
}

QRect RowView::getItemRect(Index position) const
{
    const Index width = viewport()->width();
    const Index column = position % m_itemsPerLine;
    return {static_cast<int>(column * width / m_itemsPerLine),
            static_cast<int>(position / m_itemsPerLine * m_lineHeight - verticalScrollBar()->value()),
            static_cast<int>(width / m_itemsPerLine), m_lineHeight};
}

std::optional<Index> RowView::findPosition(const QPoint& point) const
{
    const Index line = std::max<Index>(0, Index{point.y()} + verticalScrollBar()->value()) / m_lineHeight;
    const Index position =
        line * m_itemsPerLine +
        std::clamp(point.x() * m_itemsPerLine / std::max(viewport()->width(), 1), 0, m_itemsPerLine - 1);
    return position < std::ssize(m_model.getOrder()->rows) ? std::optional(position) : std::nullopt;
}

Index RowView::getPosition(std::optional<Index> row) const
{
    const Indices& positions = m_model.getOrder()->positions;
    return row && *row < std::ssize(positions) ? positions[*row] : -1;
}

void RowView::updateLayout()
{
    QScrollBar& bar = *verticalScrollBar();
    const Index firstPosition = Index{bar.value()} / m_lineHeight * m_itemsPerLine;
    const bool hasChanged = m_lineHeight != getLineHeight() || m_itemsPerLine != getItemsPerLine();
    m_lineHeight = getLineHeight();
    m_itemsPerLine = getItemsPerLine();
    const auto toPixels = [](Index value) { return static_cast<int>(std::clamp<Index>(value, 0, INT_MAX / 2)); };
    bar.setRange(0, toPixels(divideUp(std::ssize(m_model.getOrder()->rows), m_itemsPerLine) * m_lineHeight -
                             viewport()->height()));
    bar.setSingleStep(std::min(m_lineHeight, 40));
    bar.setPageStep(viewport()->height());
    if (hasChanged)
        bar.setValue(toPixels(firstPosition / m_itemsPerLine * m_lineHeight));
    viewport()->update();
}

void RowView::revealCurrentRow()
{
    const Index position = getPosition(m_model.getCurrentRow());
    if (position < 0 || !isVisible())
        return;
    const QRect item = getItemRect(position);
    QScrollBar& bar = *verticalScrollBar();
    bar.setValue(bar.value() + std::min(item.top(), std::max(0, item.bottom() + 1 - viewport()->height())));
}

bool RowView::event(QEvent* event)
{
    // The corner between the scroll bars.
    if (event->type() == QEvent::Paint) {
        QPainter(this).fillRect(rect(), palette().base());
        return true;
    }
    // The window has shortcuts of its own for these keys.
    if (const auto* key = dynamic_cast<QKeyEvent*>(event);
        key && event->type() == QEvent::ShortcutOverride &&
        (key->matches(QKeySequence::SelectAll) || (key->matches(QKeySequence::Copy) && m_model.getSelectedRows()))) {
        event->accept();
        return true;
    }
    return QAbstractScrollArea::event(event);
}

bool RowView::viewportEvent(QEvent* event)
{
    const auto* help = dynamic_cast<QHelpEvent*>(event);
    if (!help || event->type() != QEvent::ToolTip)
        return QAbstractScrollArea::viewportEvent(event);
    const std::optional<Index> position = findPosition(help->pos());
    const QString text = position ? getToolTip(m_model.getOrder()->rows[*position], help->pos()) : QString();
    QToolTip::showText(help->globalPos(), text.isEmpty() ? text : "<qt>" + text.toHtmlEscaped().replace('\n', "<br>"),
                       viewport());
    return true;
}

void RowView::paintEvent(QPaintEvent*)
{
    QPainter painter(viewport());
    painter.fillRect(viewport()->rect(), palette().base());
    const Index rowCount = std::ssize(m_model.getOrder()->rows);
    if (rowCount == 0)
        return drawPlaceholder(painter, *viewport(),
                               m_model.getTable()->rowCount() > 0 ? tr("No row matches the filter.")
                                                                  : tr("Add a dataset to see its rows."));
    const Index top = verticalScrollBar()->value();
    const Index first = top / m_lineHeight * m_itemsPerLine;
    const Index end = std::min(rowCount, divideUp(top + viewport()->height(), m_lineHeight) * m_itemsPerLine);
    paintItems(painter, first, end);
    if (const Index current = getPosition(m_model.getCurrentRow()); hasFocus() && current >= first && current < end) {
        painter.setPen(palette().color(QPalette::Highlight));
        painter.setBrush(Qt::NoBrush);
        painter.drawRect(getItemRect(current).adjusted(0, 0, -1, -1));
    }
}

void RowView::resizeEvent(QResizeEvent*)
{
    updateLayout();
}

void RowView::showEvent(QShowEvent*)
{
    updateLayout();
    revealCurrentRow();
}

void RowView::selectRange(Index from, Index to, bool keepsOthers)
{
    const Indices& rows = m_model.getOrder()->rows;
    RowMask mask =
        keepsOthers && m_model.getSelectedRows() ? *m_model.getSelectedRows() : RowMask(m_model.getTable()->rowCount());
    for (const auto row : std::span(rows).subspan(std::min(from, to), std::abs(to - from) + 1))
        mask[row] = 1;
    const QScopedValueRollback extending(m_isExtending, true);
    m_model.selectRows(std::make_shared<const RowMask>(std::move(mask)), rows[to]);
}

void RowView::selectPosition(Index position, Qt::KeyboardModifiers modifiers)
{
    const bool keepsOthers = modifiers.testFlag(Qt::ControlModifier);
    if (const Index anchor = getPosition(m_anchorRow); modifiers.testFlag(Qt::ShiftModifier) && anchor >= 0)
        selectRange(anchor, position, keepsOthers);
    else
        m_model.selectRow(m_model.getOrder()->rows[position], keepsOthers);
}

void RowView::mousePressEvent(QMouseEvent* event)
{
    const std::optional<Index> position = findPosition(event->pos());
    if (!position)
        m_model.selectRows(nullptr, std::nullopt);
    else if (event->button() == Qt::LeftButton || !m_model.isSelected(m_model.getOrder()->rows[*position]))
        selectPosition(*position, event->modifiers());
}

void RowView::mouseMoveEvent(QMouseEvent* event)
{
    const std::optional<Index> position = findPosition(event->pos());
    if (event->buttons().testFlag(Qt::LeftButton) && position && *position != getPosition(m_model.getCurrentRow()))
        selectPosition(*position, event->modifiers() | Qt::ShiftModifier);
}

void RowView::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (const std::optional<Index> position = findPosition(event->pos())) {
        selectPosition(*position, event->modifiers());
        if (event->modifiers() == Qt::NoModifier)
            emit m_model.enlargementRequested();
    }
}

void RowView::keyPressEvent(QKeyEvent* event)
{
    const Indices& rows = m_model.getOrder()->rows;
    const Index current = getPosition(m_model.getCurrentRow());
    const Index last = std::ssize(rows) - 1;
    const bool hasControl = event->modifiers().testFlag(Qt::ControlModifier);
    const Index page = Index{std::max(1, viewport()->height() / m_lineHeight)} * m_itemsPerLine;
    std::map<int, Index> steps{{Qt::Key_Up, -m_itemsPerLine}, {Qt::Key_Down, m_itemsPerLine}, {Qt::Key_PageUp, -page},
                               {Qt::Key_PageDown, page},      {Qt::Key_Home, -last - 1},      {Qt::Key_End, last + 1}};
    if (m_itemsPerLine > 1)
        steps.insert({{Qt::Key_Left, -1}, {Qt::Key_Right, 1}});
    if (rows.empty())
        return QAbstractScrollArea::keyPressEvent(event);
    if (const auto step = steps.find(event->key()); step != steps.end()) {
        const Index target =
            current < 0 && event->key() != Qt::Key_End ? 0 : std::clamp<Index>(current + step->second, 0, last);
        if (hasControl && !event->modifiers().testFlag(Qt::ShiftModifier))
            m_model.setCurrentRow(rows[target]);
        else
            selectPosition(target, event->modifiers());
    } else if (event->matches(QKeySequence::SelectAll)) {
        selectRange(last, 0, false);
    } else if (event->matches(QKeySequence::Copy)) {
        copySelectedRows();
    } else if (event->key() == Qt::Key_Space && current >= 0) {
        selectPosition(current, event->modifiers());
    } else if ((event->key() == Qt::Key_Return || event->key() == Qt::Key_Enter) && current >= 0) {
        emit m_model.enlargementRequested();
    } else {
        QAbstractScrollArea::keyPressEvent(event);
    }
}

void RowView::copySelectedRows()
{
    constexpr Index maxCellCount = 1'000'000;
    if (m_model.selectedRowCount() * m_model.getTable()->columnCount() > maxCellCount)
        return QToolTip::showText(mapToGlobal(rect().center()),
                                  tr("At most %L1 cells can be copied. Select fewer rows.").arg(maxCellCount), this);
    if (!m_model.getSelectedRows())
        return;
    m_copyJobs.cancel();
    m_copyJobs.start([table = m_model.getTable(), order = m_model.getOrder(),
                      selected = m_model.getSelectedRows()](const JobRunner::Link& link) {
        Indices rows = order->rows;
        std::erase_if(rows, [&](auto row) { return !(*selected)[row]; });
        link.post([text = QString::fromStdString(formatRowsAsText(*table, rows, link.progress))] {
            QGuiApplication::clipboard()->setText(text);
        });
    });
}

} // namespace taskscape
