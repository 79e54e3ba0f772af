#include "ui/review/review_panel.h"

#include "ui/dialogs/save_rows_dialog.h"
#include "ui/explore/panels.h"
#include "ui/flat_style.h"
#include "ui/panels/widgets.h"
#include "ui/review/review_queue.h"
#include "ui/review/row_comparison.h"
#include "ui/state/option_text.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QHeaderView>
#include <QInputDialog>
#include <QLabel>
#include <QPushButton>
#include <QStringListModel>
#include <QTabBar>
#include <QTreeView>

namespace taskscape {
namespace {

class ReviewPanel final : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(ReviewPanel)

public:
    explicit ReviewPanel(ReviewModel& model) : m_model(model), m_queue(new ReviewQueue(model, this))
    {
        setBackgroundRole(QPalette::Base);
        setAutoFillBackground(true);
        m_summary->setObjectName("auditSummary");
        m_summary->setForegroundRole(QPalette::Text);
        m_status->setObjectName("reviewStatus");
        m_kinds->setObjectName("issueKinds");
        m_kinds->setExpanding(false);
        m_kinds->setDrawBase(false);
        for (std::size_t kind = 0; kind < issueKinds.size(); ++kind)
            m_kinds->addTab({});
        m_list->setObjectName("reviewQueue");
        m_list->setModel(m_queue);
        m_list->setRootIsDecorated(false);
        m_list->setUniformRowHeights(true);
        m_list->setFrameShape(QFrame::NoFrame);
        m_list->header()->setStretchLastSection(false);
        m_list->header()->setSectionResizeMode(1, QHeaderView::Stretch);
        m_list->setColumnWidth(0, fontMetrics().horizontalAdvance("00000000"));
        m_list->setColumnWidth(2, fontMetrics().horizontalAdvance("removed0000"));
        createLayout();

        connect(m_kinds, &QTabBar::currentChanged, this, &ReviewPanel::showKind);
        connect(m_list->selectionModel(), &QItemSelectionModel::currentRowChanged, this, [this] {
            m_comparison->showRow(getCurrentRow(), m_queue->getKind());
            updateActions();
        });
        connect(&model, &ReviewModel::auditChanged, this, &ReviewPanel::showAudit);
        connect(&model, &ReviewModel::decisionsChanged, this, &ReviewPanel::showDecisions);
        connect(&model.getJobs(), &JobRunner::progressed, this,
                [this](double, const QString& text) { m_summary->setText(text); });
        connect(&model.getJobs(), &JobRunner::failed, this,
                [this](const QString& message) { m_summary->setText(toAppText(message.toStdString())); });
        showAudit();
    }

    [[nodiscard]] QWidget* createControls()
    {
        QComboBox* task = createCompactComboBox("auditTask", tr("The task to audit"), 10);
        QComboBox* reference = createCompactComboBox(
            "auditReference", tr("Trusted rows, such as a test set. Copies of them are leaks."), 10);
        auto* start = new QPushButton(tr("Audit"));
        start->setObjectName("startAudit");
        makePrimary(*start);
        QWidget* controls = createControlRow({task, createCaption(tr("against")), reference, start});

        const auto listTasks = [=, &tasks = m_model.getTaskList()] {
            QStringList names;
            for (const TaskList::Entry& entry : tasks.entries())
                names << QString::fromStdString(entry.task.spec.name);
            auto* taskNames = qobject_cast<QStringListModel*>(task->model());
            if (names == taskNames->stringList() && reference->count() > 0)
                return;
            const QString previous = task->currentText();
            taskNames->setStringList(names);
            task->setCurrentIndex(std::max(0, static_cast<int>(names.indexOf(previous))));
            qobject_cast<QStringListModel*>(reference->model())->setStringList(QStringList{tr("no reference")} + names);
            // A second task may be anything, and the audit learns from a reference's labels, so none is assumed.
            reference->setCurrentIndex(static_cast<int>(tasks.target().value_or(-1)) + 1);
            start->setEnabled(!names.isEmpty());
        };
        connect(&m_model.getTaskList(), &TaskList::edited, controls, listTasks);
        listTasks();
        connect(&m_model.getJobs(), &JobRunner::busyChanged, start,
                [start](bool isBusy) { start->setText(isBusy ? tr("Stop") : tr("Audit")); });
        connect(start, &QPushButton::clicked, this, [=, this] {
            if (m_model.getJobs().isBusy()) {
                m_model.getJobs().cancel();
                return showSummary();
            }
            const int referenceRow = reference->currentIndex() - 1;
            if (referenceRow == task->currentIndex())
                return m_summary->setText(tr("A task cannot be its own reference. Choose another, or no reference."));
            m_summary->setText(tr("Auditing…"));
            m_model.startAudit(task->currentIndex(), referenceRow >= 0 ? std::optional(referenceRow) : std::nullopt);
        });
        return controls;
    }

private:
    /// Its keys work while the queue has the focus. An InputError from `edit` is shown in the status line.
    QAction* createEditAction(const char* objectName, const QString& text, const QList<QKeySequence>& keys,
                              std::function<void()> edit)
    {
        auto* action = new QAction(text, this);
        action->setObjectName(objectName);
        action->setShortcuts(keys);
        action->setShortcutContext(Qt::WidgetWithChildrenShortcut);
        action->setAutoRepeat(false);
        addAction(action);
        connect(action, &QAction::triggered, this, [this, edit = std::move(edit)] {
            try {
                edit();
            } catch (const InputError& error) {
                m_status->setText(toAppText(error.what()));
            }
            m_list->setFocus();
        });
        return action;
    }

    void createLayout()
    {
        m_keep = createEditAction("keepRow", tr("Keep (K)"), {Qt::Key_K}, [this] {
            m_model.keepRow(getCurrentRow());
            advance();
        });
        m_remove = createEditAction("removeRow", tr("Remove (R)"), {Qt::Key_R, Qt::Key_Delete}, [this] {
            m_model.removeRows({getCurrentRow()});
            advance();
        });
        m_relabel = createEditAction("relabelRow", {}, {Qt::Key_L},
                                     [this] { relabelCurrentRow(getSuggestedClass(getCurrentRow())); });
        m_chooseLabel = createEditAction("chooseLabel", tr("Other Class… (C)"), {Qt::Key_C}, [this] { askForClass(); });
        m_removeAll = createEditAction("removePending", {}, {}, [this] { m_model.removeRows(listRemovableRows()); });
        m_relabelAll = createEditAction("relabelPending", tr("Relabel Them"), {}, [this] {
            std::map<std::string, Indices> rowsByClass;
            for (const auto row : m_queue->listPendingRows())
                rowsByClass[getSuggestedClass(row)].push_back(row);
            m_model.relabelRows(rowsByClass);
        });
        m_save = createEditAction("saveAuditedTask", tr("Save the Cleaned Task As…"), {}, [this] {
            const std::vector tasks{*m_model.findTask()};
            askToSaveRows(window(), m_model.getAnalysis(), tr("Save the Task"), tasks.front().spec.name + "-clean",
                          tasks, [tasks](const Progress&) { return std::vector(tasks); });
        });

        const auto createButtonRow = [](std::initializer_list<QAction*> actions) {
            auto* row = new QHBoxLayout;
            for (QAction* action : actions) {
                QPushButton* button = createPushButton(action);
                button->setFocusPolicy(Qt::TabFocus);
                row->addWidget(button);
            }
            row->addStretch();
            return row;
        };
        m_columns->addWidget(m_list, 2);
        m_columns->addWidget(m_comparison, 3);
        QHBoxLayout* bulkRow = createButtonRow({m_removeAll, m_relabelAll});
        bulkRow->addWidget(createPushButton(m_save));
        auto* review = new QVBoxLayout(m_review);
        review->setContentsMargins({});
        review->addWidget(m_kinds);
        review->addLayout(m_columns, 1);
        review->addLayout(createButtonRow({m_keep, m_remove, m_relabel, m_chooseLabel}));
        review->addLayout(bulkRow);
        review->addWidget(m_status);
        auto* layout = new QVBoxLayout(this);
        layout->addWidget(m_summary);
        layout->addWidget(m_review, 1);
        layout->addStretch();
    }

    [[nodiscard]] std::int32_t getCurrentRow() const { return m_queue->getFileRow(m_list->currentIndex()); }

    [[nodiscard]] std::string getSuggestedClass(std::int32_t fileRow) const
    {
        const AuditResult& audit = m_model.getAudit()->result;
        const std::int32_t label = fileRow == noRow ? noLabel : audit.rows[fileRow].suggestedLabel;
        return label == noLabel ? std::string() : audit.classNames[label];
    }

    /// The pending rows, except the first copy of each original that was itself removed.
    [[nodiscard]] Indices listRemovableRows() const
    {
        Indices rows = m_queue->listPendingRows();
        std::set<std::int32_t> replacedOriginals;
        if (m_queue->getKind() == IssueKind::Duplicate)
            std::erase_if(rows, [&](auto row) {
                const std::int32_t original = m_model.getAudit()->result.rows[row].duplicateOf;
                return m_model.getDecision(original) == ReviewModel::Decision::Removed &&
                       replacedOriginals.insert(original).second;
            });
        return rows;
    }

    void advance()
    {
        if (const QModelIndex next = m_list->indexBelow(m_list->currentIndex()); next.isValid())
            m_list->setCurrentIndex(next);
    }

    void relabelCurrentRow(const std::string& className)
    {
        if (className == findRowClass(*m_model.findTask()->dataset, getCurrentRow()))
            m_model.keepRow(getCurrentRow());
        else
            m_model.relabelRows({{className, {getCurrentRow()}}});
        advance();
    }

    void askForClass()
    {
        QStringList names;
        for (const std::string& name : m_model.findTask()->dataset->labels.names)
            names << QString::fromStdString(name);
        auto* dialog = new QInputDialog(this);
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setWindowTitle(tr("Relabel"));
        dialog->setLabelText(tr("The class of row %1:").arg(getCurrentRow()));
        dialog->setComboBoxItems(names);
        connect(dialog, &QInputDialog::textValueSelected, this, [this](const QString& name) {
            if (m_chooseLabel->isEnabled())
                relabelCurrentRow(name.toStdString());
        });
        dialog->open();
    }

    void showSummary()
    {
        m_summary->setText(
            m_model.getAudit()
                ? toAppText(m_model.getAudit()->summary)
                : tr("Press Audit to score every row of a task for wrong labels, outliers and duplicates. "
                     "Choose a test set as the reference to find rows that leaked from it."));
    }

    void showAudit()
    {
        const TaskAuditPtr& audit = m_model.getAudit();
        showSummary();
        m_comparison->setAudit(audit);
        // Text and tables need the whole width.
        m_columns->setDirection(m_comparison->showsImages() ? QBoxLayout::LeftToRight : QBoxLayout::TopToBottom);
        m_review->setVisible(audit != nullptr);
        int firstFlaggedKind = -1;
        for (const IssueKind kind : issueKinds) {
            const int index = std::to_underlying(kind);
            const Index count = audit ? std::ssize(audit->result.listFlaggedRows(kind)) : 0;
            m_kinds->setTabText(index,
                                QString::fromStdString(fmt::format("{} {}", issueTitles.at(index), withCommas(count))));
            m_kinds->setTabEnabled(index, count > 0);
            firstFlaggedKind = firstFlaggedKind < 0 && count > 0 ? index : firstFlaggedKind;
        }
        m_kinds->setCurrentIndex(std::max(firstFlaggedKind, 0));
        showKind();
    }

    void showKind()
    {
        m_queue->setKind(issueKinds.at(std::max(m_kinds->currentIndex(), 0)));
        m_pendingRows = m_queue->listPendingRows();
        m_comparison->showRow(noRow, {});
        m_list->setCurrentIndex(m_queue->index(0, 0));
        if (m_queue->rowCount() > 0)
            m_list->setFocus();
        updateActions();
    }

    void showDecisions()
    {
        const Indices previous = std::exchange(m_pendingRows, m_queue->listPendingRows());
        if (m_pendingRows.size() > previous.size())
            m_list->setCurrentIndex(m_queue->findIndex(*std::ranges::mismatch(m_pendingRows, previous).in1));
        updateActions();
    }

    [[nodiscard]] QString describeEdits() const
    {
        const LoadedTask* task = m_model.findTask();
        if (!task)
            return tr("The audited task is no longer in the list as it was. Press Audit again.");
        const std::vector<LoadedTask>& audited = m_model.getAudit()->tasks;
        std::string text = fmt::format("{} of {} left.", withCommas(task->dataset->rows()),
                                       counted(audited.front().dataset->rows(), "row", "rows"));
        const double initial = m_model.getInitialDistance();
        if (const double current = m_model.getCurrentDistance(); !std::isnan(current))
            text += fmt::format(" OTDD² to {}: {}{}.", audited.back().spec.name, shortNumber(current),
                                std::isnan(initial) || task->dataset == audited.front().dataset
                                    ? ""
                                    : fmt::format(", from {} before the edits", shortNumber(initial)));
        return QString::fromStdString(text);
    }

    void updateActions()
    {
        constexpr int maxClassWidth = 110;
        const LoadedTask* task = m_model.findTask();
        const std::int32_t row = task ? getCurrentRow() : noRow;
        const std::optional<std::string> className = row == noRow ? std::nullopt : findRowClass(*task->dataset, row);
        const bool hasClasses = task && task->dataset->isLabelled() &&
                                task->dataset->schema.target.kind != LabelKind::Regression &&
                                task->dataset->schema.target.kind != LabelKind::MultiLabel;
        const std::string suggested = className && hasClasses ? getSuggestedClass(row) : std::string();
        const bool hasSuggestion = !suggested.empty() && suggested != className;
        const Index pendingCount = std::ssize(listRemovableRows());
        m_keep->setEnabled(className.has_value());
        m_remove->setEnabled(className.has_value());
        m_chooseLabel->setEnabled(className && hasClasses);
        m_relabel->setEnabled(hasSuggestion);
        m_relabel->setText(
            hasSuggestion ? tr("Relabel as %1 (L)")
                                .arg(fontMetrics()
                                         .elidedText(QString::fromStdString(suggested), Qt::ElideRight, maxClassWidth)
                                         .replace("&", "&&"))
                          : tr("Relabel (L)"));
        // A button shows the icon text, from which the default would strip ampersands.
        m_relabel->setIconText(m_relabel->text());
        m_removeAll->setEnabled(pendingCount > 0);
        m_removeAll->setText(pendingCount > 0 ? tr("Remove the %L1 Undecided").arg(pendingCount)
                                              : tr("Remove the Undecided"));
        m_relabelAll->setEnabled(pendingCount > 0 && hasClasses && m_queue->getKind() == IssueKind::Label);
        m_save->setEnabled(task != nullptr);
        m_status->setText(describeEdits());
    }

    ReviewModel& m_model;
    ReviewQueue* m_queue;
    QLabel* m_summary = createCaption();
    QLabel* m_status = createCaption();
    QWidget* m_review = new QWidget;
    QBoxLayout* m_columns = new QHBoxLayout;
    /// As of the last change, so that an undo can return to its row.
    Indices m_pendingRows;
    QTabBar* m_kinds = new QTabBar;
    QTreeView* m_list = new QTreeView;
    RowComparison* m_comparison = new RowComparison;
    QAction* m_keep = nullptr;
    QAction* m_remove = nullptr;
    QAction* m_relabel = nullptr;
    QAction* m_chooseLabel = nullptr;
    QAction* m_removeAll = nullptr;
    QAction* m_relabelAll = nullptr;
    QAction* m_save = nullptr;
};

} // namespace

ToolPanel createReviewPanel(ReviewModel& model)
{
    auto* panel = new ReviewPanel(model);
    return {"review", ReviewPanel::tr("Review"),
            ReviewPanel::tr("Audits a task, and shows each flagged row beside its neighbours or its twin."), panel,
            panel->createControls()};
}

} // namespace taskscape
