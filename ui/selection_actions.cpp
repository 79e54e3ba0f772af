#include "ui/selection_actions.h"

#include "core/figure/figure_text.h"
#include "ui/dialogs/ask_for_path.h"
#include "ui/dialogs/save_rows_dialog.h"
#include "ui/explore/explore_model.h"
#include "ui/icons.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QLabel>
#include <QLineEdit>
#include <QShortcut>

namespace taskscape {
namespace {

std::vector<LoadedTask> getListedTasks(const TaskList& tasks)
{
    return tasks.entries() | std::views::transform(&TaskList::Entry::task) | std::ranges::to<std::vector>();
}

/// The tasks of `table` that have a selected row, each with only those rows.
std::vector<LoadedTask> selectTableRows(const SampleTable& table, const RowMask& isSelected)
{
    std::vector<LoadedTask> tasks;
    for (Index task = 0; task < table.taskCount(); ++task) {
        const Dataset& dataset = table.getDataset(task);
        Indices rows = firstIndices(dataset.rows());
        std::erase_if(rows, [&](auto row) { return !isSelected[table.getFirstRow(task) + row]; });
        if (!rows.empty())
            tasks.push_back(withSteps(table.getTasks()[task],
                                      {{.kind = TaskStep::Kind::Rows, .fileRows = dataset.fileRows(rows)}}));
    }
    return tasks;
}

} // namespace

SelectionActions::SelectionActions(QWidget& window, SelectionModel& selection, AnalysisModel& analysis, TaskList& tasks,
                                   TasksPanel& taskPanel, const ExploreModel& explorer)
    : QObject(&window), m_selection(selection), m_tasks(tasks), m_taskPanel(taskPanel), m_explorer(explorer),
      m_search(new QLineEdit), m_description(new QLabel)
{
    m_search->setObjectName("search");
    m_search->setPlaceholderText(tr("Find by name"));
    m_search->setAccessibleName(m_search->placeholderText());
    m_search->setClearButtonEnabled(true);
    m_search->setMaximumWidth(220);
    m_search->addAction(getIcon("search"), QLineEdit::LeadingPosition);
    m_description->setTextFormat(Qt::PlainText);
    m_description->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_description->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    m_description->setIndent(4);
    connect(new QShortcut(QKeySequence::Find, &window), &QShortcut::activated, this, [this] {
        m_search->setFocus();
        m_search->selectAll();
    });
    connect(m_search, &QLineEdit::textChanged, this, [this](const QString& text) {
        m_selection.select(m_result ? itemsMatching(*m_result, text.toStdString()) : Selection());
    });

    const auto table = [this] { return selectionTable(*m_result, m_selection.selection()); };
    addAction("files", tr("&Copy the Selected Rows"), QKeySequence::Copy,
              [table] { QGuiApplication::clipboard()->setText(QString::fromStdString(formatCsv(table(), '\t'))); });
    addAction("box-arrow-up", tr("&Export the Selected Rows…"), {}, [table, &window, &analysis] {
        askForNewFile(&window, tr("Export the Selection"), "selection", {tr("CSV (*.csv)")},
                      [&analysis, rows = table()](const std::filesystem::path& path) {
                          analysis.saveFile(path, [rows] { return formatCsv(rows); });
                      });
    });
    addAction("box-arrow-up", tr("&Save Selection As…"), {}, [this, &window, &analysis] {
        askToSaveRows(&window, analysis, tr("Save the Selection"), "selection", getListedTasks(m_tasks),
                      getSelectedTasks());
    });
    m_save = m_actions.back();
    addAction("plus-lg", tr("&New Task from the Selection"), Qt::CTRL | Qt::Key_T, [this] { makeTask(); });
    addAction("x-lg", tr("C&lear Selection"), Qt::CTRL | Qt::SHIFT | Qt::Key_A, [this] { m_selection.select({}); });

    connect(&selection, &SelectionModel::changed, this, &SelectionActions::show);
    connect(&explorer, &ExploreModel::selectedRowsChanged, this, &SelectionActions::updateSaveAction);
    connect(&taskPanel, &TasksPanel::picked, this, &SelectionActions::selectTasks);
    connect(&analysis, &AnalysisModel::resultChanged, this, [this](const ResultPtr& result) {
        const ResultPtr previous = std::exchange(m_result, result);
        m_selection.select(previous && result
                               ? selectionFrom(*result, selectionText(*previous, m_selection.selection()))
                               : Selection());
        show();
    });
}

void SelectionActions::addAction(const char* iconName, const QString& text, const QKeySequence& keys,
                                 const std::function<void()>& act)
{
    QAction* action = m_actions.emplace_back(new QAction(getIcon(iconName), text, this));
    action->setShortcut(keys);
    action->setEnabled(false);
    connect(action, &QAction::triggered, this, act);
}

void SelectionActions::show()
{
    const Selection& selection = m_selection.selection();
    // A figure of the previous result can be clicked in the moment before its successor is drawn.
    if (!selection.empty() && (!m_result || !existsIn(*m_result, selection)))
        return m_selection.select({});
    const ItemSet selected(selection);
    std::vector<std::string> names;
    for (Index task = 0; m_result && task < m_result->taskCount(); ++task) {
        if (selected.meets({task}))
            names.push_back(m_result->tasks[task].name);
    }
    m_taskPanel.showSelected(names);
    m_description->setText(m_result ? QString::fromStdString(describeSelection(*m_result, selection)) : QString());
    for (QAction* action : m_actions)
        action->setEnabled(!selection.empty());
    updateSaveAction();
}

void SelectionActions::updateSaveAction()
{
    m_save->setEnabled(!m_selection.selection().empty() || m_explorer.getSelectedRows() != nullptr);
}

AnalysisModel::TaskMaker SelectionActions::getSelectedTasks() const
{
    // The table is not updated while it is hidden, so it may still hold the tasks as they were before an edit.
    const SampleTablePtr table = m_explorer.getTable();
    const std::vector<LoadedTask> tasks = getListedTasks(m_tasks);
    const bool isTableCurrent =
        std::ranges::equal(table->getTasks(), tasks, {}, &LoadedTask::named, &LoadedTask::named);
    if (const RowMaskPtr rows = m_explorer.getSelectedRows(); rows && isTableCurrent)
        return [table, rows](const Progress&) { return selectTableRows(*table, *rows); };
    return [tasks, result = m_result, selection = m_selection.selection()](const Progress& progress) {
        if (selection.empty())
            throw InputError("The tasks have changed since these rows were selected. Select them again.");
        // One task at a time, since a merge would rename the classes.
        std::map<Index, Selection> itemsByTask;
        for (const Item& item : selection)
            itemsByTask[item.task].push_back(item);
        std::vector<LoadedTask> selected;
        for (const auto& [task, items] : itemsByTask)
            selected.emplace_back(taskOfSelection(*result, items, tasks, progress)).spec.name =
                result->tasks[task].name;
        return selected;
    };
}

void SelectionActions::selectTasks(const std::vector<std::string>& names)
{
    Selection items;
    for (Index task = 0; m_result && task < m_result->taskCount(); ++task) {
        if (std::ranges::contains(names, m_result->tasks[task].name))
            items.push_back({task});
    }
    m_selection.select(items);
}

void SelectionActions::makeTask()
{
    m_tasks.replace({}, [tasks = getListedTasks(m_tasks), result = m_result,
                         selection = m_selection.selection()](const Progress& progress) {
        return std::vector{taskOfSelection(*result, selection, tasks, progress)};
    });
}

} // namespace taskscape
