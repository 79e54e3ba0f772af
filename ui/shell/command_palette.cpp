#include "ui/shell/command_palette.h"

#include "ui/icons.h"

#include <QApplication>
#include <QHeaderView>
#include <QKeyEvent>
#include <QLineEdit>
#include <QMenu>
#include <QTreeWidget>
#include <QVBoxLayout>

namespace taskscape {

std::vector<CommandPalette::Command> listMenuCommands(const QWidget& menu, const QString& path)
{
    std::vector<CommandPalette::Command> commands;
    for (QAction* action : menu.actions()) {
        const QString text = path + action->text().remove('&');
        if (action->menu())
            commands.append_range(listMenuCommands(*action->menu(), text + " › "));
        else if (action->isEnabled() && !action->isSeparator())
            commands.push_back(
                {text, action->shortcut().toString(QKeySequence::NativeText), [action] { action->trigger(); }});
    }
    return commands;
}

CommandPalette::CommandPalette(QWidget& window, std::vector<Command> commands)
    : QDialog(&window, Qt::Popup), m_commands(std::move(commands)), m_search(new QLineEdit), m_list(new QTreeWidget)
{
    setAttribute(Qt::WA_DeleteOnClose);
    m_search->setPlaceholderText(tr("Type a command, a page or an option"));
    m_search->setAccessibleName(m_search->placeholderText());
    m_search->addAction(getIcon("search"), QLineEdit::LeadingPosition);
    m_search->installEventFilter(this);
    m_list->setColumnCount(2);
    m_list->setHeaderHidden(true);
    m_list->setRootIsDecorated(false);
    m_list->setFocusPolicy(Qt::NoFocus);
    m_list->header()->setStretchLastSection(false);
    m_list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
    for (const Command& command : m_commands) {
        auto* item = new QTreeWidgetItem(m_list, {command.text, command.shortcut});
        item->setSizeHint(0, {0, 26});
        item->setTextAlignment(1, Qt::AlignRight | Qt::AlignVCenter);
    }
    m_list->setFrameShape(QFrame::NoFrame);
    auto* frame = new QFrame;
    frame->setFrameShape(QFrame::StyledPanel);
    frame->setBackgroundRole(QPalette::Base);
    frame->setAutoFillBackground(true);
    (new QVBoxLayout(this))->addWidget(frame);
    this->layout()->setContentsMargins({});
    auto* layout = new QVBoxLayout(frame);
    layout->addWidget(m_search);
    layout->addWidget(m_list);
    resize(580, 420);
    move(window.mapToGlobal(QPoint((window.width() - width()) / 2, 64)));
    connect(m_search, &QLineEdit::textChanged, this, &CommandPalette::filterCommands);
    connect(m_search, &QLineEdit::returnPressed, this, &CommandPalette::runCurrent);
    connect(m_list, &QTreeWidget::itemClicked, this, &CommandPalette::runCurrent);
    filterCommands();
    m_search->setFocus();
}

void CommandPalette::filterCommands()
{
    const QStringList words = m_search->text().split(' ', Qt::SkipEmptyParts);
    QTreeWidgetItem* best = nullptr;
    for (int index = 0; index < m_list->topLevelItemCount(); ++index) {
        QTreeWidgetItem* item = m_list->topLevelItem(index);
        item->setHidden(!std::ranges::all_of(words, [&](const QString& word) {
            return (item->text(0) + item->text(1)).contains(word, Qt::CaseInsensitive);
        }));
        // The shortest match is the most exact.
        if (!item->isHidden() && (!best || (!words.empty() && item->text(0).size() < best->text(0).size())))
            best = item;
    }
    m_list->setCurrentItem(best);
}

void CommandPalette::runCurrent()
{
    if (!m_list->currentItem())
        return;
    const std::function<void()> run = m_commands.at(m_list->indexOfTopLevelItem(m_list->currentItem())).run;
    close();
    run();
}

bool CommandPalette::eventFilter(QObject* watched, QEvent* event)
{
    if (event->type() == QEvent::KeyPress &&
        std::ranges::contains(std::array{Qt::Key_Up, Qt::Key_Down, Qt::Key_PageUp, Qt::Key_PageDown},
                              static_cast<QKeyEvent*>(event)->key()))
        return QApplication::sendEvent(m_list, event);
    return QDialog::eventFilter(watched, event);
}

} // namespace taskscape
