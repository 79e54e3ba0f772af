#include "ui/panels/tasks_panel.h"

#include "ui/dialogs/import_dialog.h"
#include "ui/dialogs/task_dialogs.h"
#include "ui/explore/painting.h"
#include "ui/icons.h"
#include "ui/state/thumbnails.h"

#include <QAction>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

namespace taskscape {
namespace {

class TaskDelegate final : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const bool hasImages = !index.data(TaskList::ThumbnailsRole).value<QImage>().isNull();
        return {100, 3 * option.fontMetrics.height() + 2 * margin + (hasImages ? thumbnailSide + 3 : 0)};
    }

    void updateEditorGeometry(QWidget* editor, const QStyleOptionViewItem& option,
                              const QModelIndex& /*index*/) const override
    {
        editor->setGeometry(QRect(option.rect.topLeft() + QPoint(margin, 2),
                                  QSize(option.rect.width() - 2 * margin, editor->sizeHint().height())));
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        painter->save();
        QColor tint = option.palette.color(QPalette::Highlight);
        tint.setAlpha(option.state.testFlag(QStyle::State_Selected) ? 50 : 0);
        painter->fillRect(option.rect, tint);
        const QRect inside = option.rect.adjusted(margin, margin, -margin, -margin);
        painter->fillRect(QRect(inside.topLeft(), QSize(4, inside.height())),
                          getCategoryColour(index.row(), option.palette));

        const QRect text = inside.adjusted(11, 0, 0, 0);
        const int line = option.fontMetrics.height();
        const QString badge = index.data(TaskList::IsTargetRole).toBool() ? TasksPanel::tr("target") : QString();
        QFont bold = option.font;
        bold.setBold(true);
        painter->setFont(bold);
        painter->setPen(option.palette.color(QPalette::Text));
        painter->drawText(
            text, Qt::AlignLeft,
            QFontMetrics(bold).elidedText(index.data().toString(), Qt::ElideMiddle,
                                          text.width() - option.fontMetrics.horizontalAdvance(badge + " ")));
        painter->setFont(option.font);
        painter->setOpacity(0.7);
        painter->drawText(text, Qt::AlignRight, badge);
        painter->drawText(text.adjusted(0, line, 0, 0), Qt::AlignLeft, index.data(TaskList::SummaryRole).toString());

        painter->setOpacity(1);
        const auto thumbnails = index.data(TaskList::ThumbnailsRole).value<QImage>();
        const int whole = std::min(thumbnails.width(), text.width() / thumbnailSide * thumbnailSide);
        painter->drawImage(text.topLeft() + QPoint(0, 3 * line + 3), thumbnails, QRect(0, 0, whole, thumbnailSide));
        painter->restore();
    }

private:
    static constexpr int margin = 6;
};

} // namespace

TasksPanel::TasksPanel(TaskList& tasks, QWidget* parent) : QListView(parent), m_tasks(tasks)
{
    setModel(&tasks);
    setAccessibleName(tr("Tasks"));
    setFrameShape(NoFrame);
    setItemDelegate(new TaskDelegate(this));
    setSelectionMode(ExtendedSelection);
    setVerticalScrollMode(ScrollPerPixel);
    setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    setContextMenuPolicy(Qt::ActionsContextMenu);
    addTaskAction(tr("Rename"), [this](const LoadedTask&, bool) { edit(selectedIndexes().front()); });
    QAction* target = addTaskAction(tr("Rank the Others for This Target"), [this](const LoadedTask& task, bool on) {
        m_tasks.setTarget(on ? m_tasks.findRow(task.spec.name) : std::nullopt);
    });
    target->setCheckable(true);
    m_followers.emplace_back([target](const TaskList::Entry* entry) { target->setChecked(entry && entry->isTarget); });
    addTaskAction(tr("Classes…"), [this](const LoadedTask& task, bool) { editClasses(window(), m_tasks, task); });
    addTaskAction(tr("Split…"), [this](const LoadedTask& task, bool) { showSplitDialog(window(), m_tasks, task); });
    QAction* merge = addAction(tr("Merge…"), this, [this] { mergeTasks(window(), m_tasks, selectedTasks()); });
    m_followers.emplace_back(
        [this, merge](const TaskList::Entry*) { merge->setEnabled(selectedIndexes().size() > 1); });
    addOrientationAction(tr("Transpose Images"), &Orientation::transposed);
    addOrientationAction(tr("Flip Horizontally"), &Orientation::mirrored);
    addOrientationAction(tr("Flip Vertically"), &Orientation::flipped);
    QAction* again = addTaskAction(tr("Import Its File Again…"), [this](const LoadedTask& task, bool) {
        (new ImportDialog(window(), m_tasks, task.spec.source))->open();
    });
    m_followers.emplace_back(
        [again](const TaskList::Entry* entry) { again->setEnabled(entry && entry->task.spec.parts.empty()); });
    m_save = addAction(tr("Save Task As…"), this, [this] {
        emit saveRequested(m_tasks.rowCount() == 1 ? std::vector{m_tasks.task(0)} : selectedTasks());
    });
    m_remove = addAction(getIcon("trash"), tr("Remove"), QKeySequence::Delete, this, &TasksPanel::removeSelected);
    m_remove->setShortcutContext(Qt::WidgetShortcut);

    connect(&tasks, &TaskList::edited, this, &TasksPanel::updateActions);
    connect(selectionModel(), &QItemSelectionModel::currentChanged, this, &TasksPanel::updateActions);
    connect(selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& added, const QItemSelection& removed) {
                updateActions();
                std::vector<std::string> names;
                for (const QModelIndex& index : selectedIndexes())
                    names.push_back(m_tasks.task(index.row()).spec.name);
                // Rows that only move are signalled too.
                if (!m_isFollowing && (!added.empty() || !removed.empty())) {
                    const QScopedValueRollback leading(m_isLeading, true);
                    emit picked(names);
                }
            });
    updateActions();
}

void TasksPanel::showSelected(const std::vector<std::string>& names)
{
    if (m_isLeading)
        return;
    const QScopedValueRollback following(m_isFollowing, true);
    QItemSelection selection;
    for (int row = 0; row < m_tasks.rowCount(); ++row) {
        if (std::ranges::contains(names, m_tasks.task(row).spec.name))
            selection.select(m_tasks.index(row), m_tasks.index(row));
    }
    selectionModel()->select(selection, QItemSelectionModel::ClearAndSelect);
}

QAction* TasksPanel::addTaskAction(const QString& text, const std::function<void(const LoadedTask&, bool)>& act)
{
    QAction* action = addAction(text, this, [this, act](bool on) { act(selectedTasks().front(), on); });
    m_followers.emplace_back([action](const TaskList::Entry* entry) { action->setEnabled(entry != nullptr); });
    return action;
}

void TasksPanel::addOrientationAction(const QString& text, bool Orientation::* member)
{
    QAction* action = addTaskAction(text, [this, member](const LoadedTask& chosen, bool on) {
        LoadedTask task = chosen;
        task.spec.orientation.*member = on;
        m_tasks.replace({task.spec.name}, [task](const Progress&) { return std::vector{task}; });
    });
    action->setCheckable(true);
    m_followers.emplace_back([action, member](const TaskList::Entry* entry) {
        action->setEnabled(entry && !entry->thumbnails.isNull());
        action->setChecked(entry && entry->task.spec.orientation.*member);
    });
}

std::vector<LoadedTask> TasksPanel::selectedTasks() const
{
    QModelIndexList indexes = selectedIndexes();
    std::ranges::sort(indexes, {}, &QModelIndex::row);
    std::vector<LoadedTask> tasks(indexes.size());
    std::ranges::transform(indexes, tasks.begin(),
                           [this](const QModelIndex& index) { return m_tasks.task(index.row()); });
    return tasks;
}

void TasksPanel::updateActions()
{
    const QModelIndexList indexes = selectedIndexes();
    for (const auto& follow : m_followers)
        follow(indexes.size() == 1 ? &m_tasks.entries().at(indexes.front().row()) : nullptr);
    m_save->setEnabled(!indexes.empty() || m_tasks.rowCount() == 1);
    m_remove->setEnabled(!indexes.empty());
}

void TasksPanel::removeSelected()
{
    const QScopedValueRollback following(m_isFollowing, true);
    QModelIndexList removed = selectedIndexes();
    std::ranges::sort(removed, std::greater(), &QModelIndex::row);
    for (const QModelIndex& index : removed)
        m_tasks.removeRow(index.row());
}

void TasksPanel::paintEvent(QPaintEvent* event)
{
    QListView::paintEvent(event);
    if (m_tasks.rowCount() > 0)
        return;
    QPainter painter(viewport());
    painter.setPen(palette().color(QPalette::PlaceholderText));
    painter.drawText(viewport()->rect().adjusted(16, 0, -16, 0), Qt::AlignCenter | Qt::TextWordWrap,
                     tr("Drop datasets here: arrays, tables, or directories of images"));
}

} // namespace taskscape
