#include "ui/figures/figure_list.h"

#include "ui/figures/button_row.h"
#include "ui/icons.h"
#include "ui/publisher.h"

#include <QBoxLayout>
#include <QLabel>
#include <QListWidget>
#include <QMenu>

namespace taskscape {
namespace {

/// "PDF, ICML, two columns"
QString describeFigurePage(const FigureSpec& spec)
{
    const auto venue =
        std::ranges::find(venues(), spec.page.contains("venue") ? lowerCase(spec.page.at("venue")) : "", &Venue::key);
    const std::string size = spec.page.contains("width") ? spec.page.at("width") + " mm"
                             : venue != venues().end()   ? venue->title
                                                         : "";
    return QString::fromStdString(spec.getFormat()).toUpper() +
           QString::fromStdString(size.empty() ? "" : " · " + size);
}

} // namespace

FigureList::FigureList(ProjectModel& project, Publisher& publisher, QWidget* parent)
    : QWidget(parent), m_project(project), m_list(new QListWidget),
      m_placeholder(new QLabel(tr("No figures yet. Make one from a view, or start from one of the WTE paper's.")))
{
    m_list->setAccessibleName(tr("Figures"));
    m_list->setFrameShape(QFrame::NoFrame);
    m_list->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    m_list->setContextMenuPolicy(Qt::ActionsContextMenu);
    m_placeholder->setWordWrap(true);
    m_placeholder->setAlignment(Qt::AlignTop);
    m_placeholder->setContentsMargins(8, 4, 8, 4);
    m_placeholder->setForegroundRole(QPalette::PlaceholderText);

    QAction* edit = addFigureAction("pencil", tr("Edit Figure…"), std::bind_front(&Publisher::editFigure, &publisher));
    addFigureAction("files", tr("Duplicate Figure"),
                    [this](const std::string& file) { m_project.addFigure(*m_project.findFigure(file)); });
    addFigureAction("box-arrow-up", tr("Export Figure…"), [this, &publisher](const std::string& file) {
        publisher.askToExportFigure(*m_project.findFigure(file));
    });
    QAction* remove =
        addFigureAction("trash", tr("Delete Figure"), std::bind_front(&ProjectModel::removeFigure, &project));
    remove->setShortcut(QKeySequence::Delete);
    remove->setShortcutContext(Qt::WidgetShortcut);
    m_list->addAction(publisher.getExportAllAction());

    auto* menu = new QMenu(this);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(2);
    layout->addLayout(createButtonRow(tr("New"), menu, m_figureActions));
    layout->addWidget(m_list, 1);
    layout->addWidget(m_placeholder, 1);

    connect(menu, &QMenu::aboutToShow, &publisher, [menu, &publisher] { publisher.fillNewFigureMenu(*menu); });
    connect(m_list, &QListWidget::itemActivated, edit, &QAction::trigger);
    connect(m_list, &QListWidget::currentRowChanged, this, &FigureList::updateActions);
    connect(&project, &ProjectModel::figuresChanged, this, &FigureList::showFigures);
    showFigures();
}

QAction* FigureList::addFigureAction(const QString& iconName, const QString& text,
                                     std::function<void(const std::string&)> act)
{
    auto* action = new QAction(getIcon(iconName), text, this);
    connect(action, &QAction::triggered, this, [this, act = std::move(act)] {
        // A copy, since the action may change the project's list.
        const std::string file = m_project.figures().at(m_list->currentRow()).file;
        act(file);
    });
    m_list->addAction(action);
    m_figureActions << action;
    return action;
}

void FigureList::showFigures()
{
    const auto count = static_cast<int>(m_project.figures().size());
    // A new figure is the last, and becomes the current one.
    const int row = count > m_list->count() ? count - 1 : std::min(m_list->currentRow(), count - 1);
    m_list->clear();
    for (const FigureSpec& spec : m_project.figures())
        new QListWidgetItem(getIcon("file-earmark-image"),
                            QString::fromStdString(spec.getName()) + '\n' + describeFigurePage(spec), m_list);
    m_list->setCurrentRow(row);
    m_list->setVisible(count > 0);
    m_placeholder->setVisible(count == 0);
    updateActions();
}

void FigureList::updateActions()
{
    for (QAction* action : m_figureActions)
        action->setEnabled(m_list->currentRow() >= 0);
}

} // namespace taskscape
