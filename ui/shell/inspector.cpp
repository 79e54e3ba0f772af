#include "ui/shell/inspector.h"

#include "core/base/text.h"
#include "core/figure/selection_details.h"

#include <QAction>
#include <QLabel>
#include <QScrollArea>
#include <QToolButton>
#include <QVBoxLayout>

namespace taskscape {
namespace {

QString escapeHtml(const std::string& text)
{
    return QString::fromStdString(text).toHtmlEscaped();
}

/// Both cells are markup.
QString makeTableRow(const QString& left, const QString& right)
{
    return QString("<tr><td>%1</td><td align=right><nobr>%2</nobr></td></tr>").arg(left, right);
}

void setTableRows(QLabel& label, const QString& rows)
{
    label.setText("<table width=100% cellspacing=0 cellpadding=2>" + rows + "</table>");
    label.setVisible(!rows.isEmpty());
}

} // namespace

Inspector::Inspector(AnalysisModel& analysis, SelectionModel& selection, QWidget* samples,
                     const QList<QAction*>& actions)
    : m_analysis(analysis), m_selection(selection), m_kind(createCaption()), m_name(createHeading({}, 1.15)),
      m_values(new QLabel), m_neighbours(new QLabel)
{
    setAccessibleName(tr("Inspector"));
    auto* page = new QWidget;
    auto* column = new QVBoxLayout(page);
    column->setContentsMargins(8, 6, 8, 6);
    column->setSpacing(6);
    m_name->setObjectName("inspected");
    m_neighbours->setObjectName("neighbours");
    for (QLabel* label : {m_name, m_kind, m_values, m_neighbours}) {
        label->setWordWrap(true);
        label->setMinimumWidth(1);
        label->setTextInteractionFlags(Qt::TextBrowserInteraction);
        label->setFocusPolicy(label == m_neighbours ? Qt::StrongFocus : Qt::ClickFocus);
        column->addWidget(label);
    }
    for (QAction* action : actions) {
        QToolButton* button = createToolButton(action, Qt::ToolButtonTextBesideIcon);
        button->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
        column->addWidget(button);
        button->setVisible(action->isEnabled());
        connect(action, &QAction::enabledChanged, button, &QWidget::setVisible);
    }
    column->addWidget(samples);
    column->addStretch();
    auto* scroller = new QScrollArea;
    scroller->setWidget(page);
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(NoFrame);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    page->setBackgroundRole(QPalette::Base);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 4, 4, 4);
    layout->addWidget(scroller);

    connect(m_neighbours, &QLabel::linkActivated, this,
            [this](const QString& link) { m_selection.select({m_neighbourItems.at(link.toInt())}); });
    // Queued, so that the selection has been carried over to a new result.
    connect(&selection, &SelectionModel::changed, this, &Inspector::updateDetails, Qt::QueuedConnection);
    connect(&analysis, &AnalysisModel::resultChanged, this, &Inspector::updateDetails, Qt::QueuedConnection);
}

void Inspector::showEvent(QShowEvent* /*event*/)
{
    updateDetails();
}

void Inspector::updateDetails()
{
    if (!isVisible())
        return;
    const ResultPtr& result = m_analysis.result();
    const Selection& selection = m_selection.selection();
    const SelectionDetails details = result && !selection.empty() && existsIn(*result, selection)
                                         ? getSelectionDetails(*result, selection)
                                         : SelectionDetails{tr("Click a task, a cell, a point or a row to inspect it. "
                                                               "Double-click it for its explanation or its samples.")
                                                                .toStdString(),
                                                            tr("Nothing selected").toStdString()};
    m_name->setText(QString::fromStdString(details.name));
    m_kind->setText(QString::fromStdString(details.kind));
    QString rows;
    for (const auto& [title, value] : details.values)
        rows += makeTableRow(escapeHtml(title), "<b>" + escapeHtml(value) + "</b>");
    setTableRows(*m_values, rows);
    rows = details.neighbours.empty()
               ? QString()
               : makeTableRow("<b>" + tr("Nearest") + "</b>", escapeHtml(details.neighbourQuantity));
    m_neighbourItems.clear();
    for (const SelectionDetails::Neighbour& neighbour : details.neighbours) {
        rows += makeTableRow(QString("<a href=%1 style='text-decoration:none'>%2</a>")
                                 .arg(QString::number(m_neighbourItems.size()), escapeHtml(neighbour.name)),
                             escapeHtml(shortNumber(neighbour.distance)));
        m_neighbourItems.push_back(neighbour.item);
    }
    setTableRows(*m_neighbours, rows);
}

} // namespace taskscape
