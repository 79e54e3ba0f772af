#include "core/explore/field_summary.h"
#include "ui/explore/column_header.h"
#include "ui/explore/histogram.h"
#include "ui/explore/painting.h"
#include "ui/explore/panels.h"
#include "ui/icons.h"

#include <QComboBox>
#include <QCoreApplication>
#include <QHelpEvent>
#include <QLineEdit>
#include <QMenu>
#include <QPainter>
#include <QScrollBar>
#include <QStringListModel>
#include <QStyledItemDelegate>
#include <QTableView>
#include <QToolTip>

namespace taskscape {
namespace {

enum FieldSection { NameSection, RoleSection, MissingSection, HistogramSection, SectionCount };

/// One row for each input column that matches the search and is in the chosen task.
class FieldListModel final : public QAbstractTableModel {
    Q_DECLARE_TR_FUNCTIONS(FieldListModel)

public:
    FieldListModel(const ExploreModel& model, QObject* parent) : QAbstractTableModel(parent), m_table(model.getTable())
    {
        connect(&model, &ExploreModel::tableChanged, this, [this, &model] {
            m_jobs.cancel();
            m_summaries.clear();
            m_table = model.getTable();
            setFilter(m_search, std::nullopt);
        });
        connect(&m_jobs, &JobRunner::busyChanged, this, [this](bool isBusy) {
            if (!isBusy && !m_fields.empty())
                emit dataChanged(index(0, 0), index(rowCount({}) - 1, HistogramSection));
        });
        setFilter({}, std::nullopt);
    }

    void setFilter(const QString& search, std::optional<Index> task)
    {
        beginResetModel();
        m_search = search;
        m_task = task;
        m_fields.clear();
        const std::vector<SampleField>& fields = m_table->getFields();
        const auto isLabel = [](const SampleField& field) { return field.schema.role == ColumnRole::Label; };
        const bool showsClass =
            std::ranges::count_if(fields, isLabel) == 1 &&
            std::ranges::any_of(m_table->getTasks(), [](const auto& loaded) { return loaded.dataset->isLabelled(); });
        const std::string lowerSearch = lowerCase(search.toStdString());
        for (std::int32_t index = showsClass ? SampleTable::classColumn : SampleTable::firstInputField;
             index < std::ssize(fields); ++index) {
            const SampleField& field = fields[index];
            if ((!task || field.sources.empty() || field.sources[*task].exists()) &&
                (lowerCase(field.schema.name).contains(lowerSearch) || toString(field.schema.role) == lowerSearch))
                m_fields.push_back(index);
        }
        endResetModel();
    }

    [[nodiscard]] const QString& getSearch() const { return m_search; }
    [[nodiscard]] std::optional<Index> getTask() const { return m_task; }
    [[nodiscard]] const SampleField& getField(int row) const { return m_table->getFields()[m_fields[row]]; }

    /// Null until `summariseRows` has finished it.
    [[nodiscard]] const FieldSummary* findSummary(int row) const
    {
        const auto found = m_summaries.find(m_fields[row]);
        return found == m_summaries.end() ? nullptr : &found->second;
    }

    /// Summarises the fields of the rows from `first` to `last`, unless a job is still running.
    void summariseRows(int first, int last)
    {
        Indices fields(m_fields.begin() + first, m_fields.begin() + last + 1);
        std::erase_if(fields, [&](auto field) { return m_summaries.contains(field); });
        if (fields.empty() || m_jobs.isBusy())
            return;
        m_jobs.start([this, table = m_table, fields](const JobRunner::Link& link) {
            for (const auto field : fields) {
                FieldSummary summary;
                try {
                    summary = summariseField(*table, field, link.progress);
                } catch (const InputError&) {
                    // The file is gone or damaged. An empty summary keeps it from being requested again.
                    summary = {};
                }
                link.post([this, field, summary] {
                    m_summaries[field] = summary;
                    if (const auto row = static_cast<int>(std::ranges::find(m_fields, field) - m_fields.begin());
                        row < rowCount({}))
                        emit dataChanged(index(row, 0), index(row, HistogramSection));
                });
            }
        });
    }

    /// The range or the number of values, and why the column is unused or absent.
    [[nodiscard]] QString describeField(int row) const
    {
        const SampleField& field = getField(row);
        const FieldSummary* summary = findSummary(row);
        std::vector<std::string> parts;
        if (!field.schema.reason.empty())
            parts.push_back(field.schema.reason);
        if (summary && summary->distinctCount > 0)
            parts.push_back(counted(summary->distinctCount, "value", "values"));
        if (summary && !summary->categories.empty() && std::ssize(summary->categories) < summary->distinctCount)
            parts.push_back(fmt::format("top {} shown", summary->categories.size()));
        if (summary && !summary->edges.empty()) {
            const auto format = [&](double value) {
                return field.isTimestamp ? m_table->formatValue({nullptr, value}, field.firstColumn)
                                         : formatBound(value);
            };
            parts.push_back(fmt::format("{} to {}{}{}", format(summary->minimum), format(summary->maximum),
                                        field.unit.empty() ? "" : " ", field.unit));
        }
        if (const Index count = std::ranges::count_if(field.sources, &FieldSource::exists);
            count < std::ssize(field.sources))
            parts.push_back(fmt::format("in {} of {} tasks", count, field.sources.size()));
        return QString::fromStdString(listed(parts));
    }

    [[nodiscard]] int rowCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : static_cast<int>(m_fields.size());
    }
    [[nodiscard]] int columnCount(const QModelIndex& parent) const override
    {
        return parent.isValid() ? 0 : SectionCount;
    }

    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override
    {
        if (role != Qt::DisplayRole || orientation != Qt::Horizontal)
            return {};
        return QStringList{tr("Column"), tr("Role"), tr("Missing"), tr("Distribution")}.value(section);
    }

    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override
    {
        if (!index.isValid() || role != Qt::DisplayRole)
            return {};
        const ColumnSchema& schema = getField(index.row()).schema;
        if (index.column() == NameSection)
            return QString::fromStdString(schema.name);
        if (index.column() == RoleSection)
            return QString::fromUtf8(toString(schema.role));
        const FieldSummary* summary = findSummary(index.row());
        if (index.column() != MissingSection || !summary || summary->valueCounts.size() == 0)
            return {};
        const double percentage =
            100 * (m_task ? summary->missingCounts[*m_task] / std::max(1.0, summary->valueCounts[*m_task])
                          : summary->missingCounts.sum() / std::max(1.0, summary->valueCounts.sum()));
        return percentage > 0 && percentage < 0.1
                   ? "<0.1%"
                   : QString::number(percentage, 'f', percentage == 0 || percentage == 100 ? 0 : 1) + "%";
    }

private:
    SampleTablePtr m_table;
    QString m_search;
    std::optional<Index> m_task;
    Indices m_fields;
    std::map<Index, FieldSummary> m_summaries;
    JobRunner m_jobs{this};
};

QRect getHistogramBounds(const QRect& cell)
{
    return cell.adjusted(6, 6, -10, -6);
}

class FieldDelegate final : public QStyledItemDelegate {
public:
    FieldDelegate(const FieldListModel& fields, QObject* parent) : QStyledItemDelegate(parent), m_fields(fields) {}

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override
    {
        const SampleField& field = m_fields.getField(index.row());
        const QPalette& palette = option.palette;
        const QColor secondary = palette.color(QPalette::PlaceholderText);
        const bool isLabel = field.schema.role == ColumnRole::Label;
        const QColor primary = isFeatureRole(field.schema.role) || isLabel ? palette.color(QPalette::Text) : secondary;
        const QRect bounds = option.rect.adjusted(cellPadding, 0, -4, 0);
        const QString text = index.data().toString();
        painter->save();
        // The view has filled a selected row with the opaque highlight.
        painter->fillRect(option.rect, palette.base());
        if (option.state.testFlag(QStyle::State_Selected))
            painter->fillRect(option.rect, makeTranslucent(palette.color(QPalette::Highlight), 28));
        painter->fillRect(option.rect.left(), option.rect.bottom(), option.rect.width(), 1,
                          makeTranslucent(palette.color(QPalette::Mid), 90));
        painter->setFont(option.font);
        if (index.column() == NameSection) {
            const int middle = bounds.height() / 2;
            drawElidedText(*painter, bounds.adjusted(0, 4, 0, -middle), text, primary);
            painter->setFont(makeSmallFont(option.font));
            drawElidedText(*painter, bounds.adjusted(0, middle, 0, -4), m_fields.describeField(index.row()), secondary);
        } else if (index.column() == RoleSection) {
            const int height = option.fontMetrics.height() + 6;
            const QRect button(bounds.left() - 4, bounds.center().y() - height / 2, bounds.width() + 4, height);
            if (isEditable(field)) {
                painter->setRenderHint(QPainter::Antialiasing);
                painter->setPen(Qt::NoPen);
                painter->setBrush(
                    makeTranslucent(palette.color(isLabel ? QPalette::Highlight : QPalette::Mid), isLabel ? 60 : 90));
                painter->drawRoundedRect(button, 5, 5);
                m_chevron.paint(painter, {button.right() - 15, button.center().y() - 4, 10, 10});
            }
            drawElidedText(*painter, button.adjusted(7, 0, -16, 0), text, primary);
        } else if (index.column() == MissingSection) {
            drawElidedText(*painter, bounds, text, text == "0%" ? secondary : palette.color(QPalette::Text));
        } else if (const FieldSummary* summary = m_fields.findSummary(index.row())) {
            drawHistogram(*painter, getHistogramBounds(option.rect), *summary, m_fields.getTask(), palette);
        }
        painter->restore();
    }

    [[nodiscard]] static bool isEditable(const SampleField& field)
    {
        return std::ranges::any_of(field.allowedRoles, [&](ColumnRole role) { return role != field.schema.role; });
    }

private:
    const FieldListModel& m_fields;
    QIcon m_chevron = getIcon("chevron-down");
};

class ColumnsView final : public QTableView {
    Q_DECLARE_TR_FUNCTIONS(ColumnsView)

public:
    explicit ColumnsView(ExploreModel& model) : m_model(model), m_fields(model, this)
    {
        setObjectName("columnList");
        setAccessibleName(tr("Columns"));
        setHorizontalHeader(new ColumnHeader(this));
        setModel(&m_fields);
        setItemDelegate(new FieldDelegate(m_fields, this));
        setFrameShape(QFrame::NoFrame);
        setShowGrid(false);
        setTabKeyNavigation(false);
        setSelectionBehavior(SelectRows);
        setSelectionMode(SingleSelection);
        setVerticalScrollMode(ScrollPerPixel);
        setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
        verticalHeader()->hide();
        horizontalHeader()->setMinimumHeight(fontMetrics().height() + 10);
        horizontalHeader()->setStretchLastSection(true);
        model.addView(this, false);
    }

    [[nodiscard]] QWidget* createControls()
    {
        QLineEdit* search = createSearchField("columnSearch", "search", tr("Find a column"));
        search->setMaximumWidth(180);
        QComboBox* taskBox = createCompactComboBox("columnTask", tr("The task whose columns are shown"), 8);
        connect(search, &QLineEdit::textChanged, this,
                [this](const QString& text) { m_fields.setFilter(text, m_fields.getTask()); });
        connect(taskBox, &QComboBox::activated, this, [this](int index) {
            m_fields.setFilter(m_fields.getSearch(), index > 0 ? std::optional<Index>(index - 1) : std::nullopt);
        });
        const auto listTasks = [taskBox, &model = m_model] {
            QStringList names{tr("All tasks")};
            for (const LoadedTask& task : model.getTable()->getTasks())
                names << QString::fromStdString(task.spec.name);
            qobject_cast<QStringListModel*>(taskBox->model())->setStringList(names);
            taskBox->setCurrentIndex(0);
        };
        connect(&m_model, &ExploreModel::tableChanged, taskBox, listTasks);
        listTasks();
        return createControlRow({search, taskBox});
    }

protected:
    void resizeEvent(QResizeEvent* event) override
    {
        constexpr int maxNameWidth = 320;
        verticalHeader()->setDefaultSectionSize(2 * fontMetrics().height() + 12);
        setColumnWidth(RoleSection, fontMetrics().horizontalAdvance("categorical") + 36);
        setColumnWidth(MissingSection, fontMetrics().horizontalAdvance(tr("Missing")) + 22);
        setColumnWidth(
            NameSection,
            std::min(maxNameWidth, (viewport()->width() - columnWidth(RoleSection) - columnWidth(MissingSection)) / 2));
        QTableView::resizeEvent(event);
    }

    void paintEvent(QPaintEvent* event) override
    {
        QTableView::paintEvent(event);
        if (const int rowCount = m_fields.rowCount({}); rowCount > 0) {
            const int last = rowAt(viewport()->height() - 1);
            return m_fields.summariseRows(std::max(0, rowAt(0)), last < 0 ? rowCount - 1 : last);
        }
        QPainter painter(viewport());
        drawPlaceholder(painter, *viewport(),
                        m_model.getTable()->taskCount() > 0 ? tr("No column matches.")
                                                            : tr("Add a dataset to see its columns."));
    }

    void mouseReleaseEvent(QMouseEvent* event) override
    {
        QTableView::mouseReleaseEvent(event);
        const QModelIndex index = indexAt(event->pos());
        if (event->button() != Qt::LeftButton || !index.isValid())
            return;
        const SampleField& field = m_fields.getField(index.row());
        if (index.column() == RoleSection) {
            openRoleMenu(index.row());
        } else if (const auto bin = findBin(event->pos()); bin && isFilterable(field)) {
            const QString filter =
                QString::fromStdString(formatBinFilter(field, *m_fields.findSummary(index.row()), *bin));
            m_model.setFilter(filter.toStdString() == m_model.getQuery().filter ? QString() : filter);
        }
    }

    void keyPressEvent(QKeyEvent* event) override
    {
        if (currentIndex().isValid() &&
            std::ranges::contains(std::array<int, 4>{Qt::Key_Space, Qt::Key_Return, Qt::Key_Enter, Qt::Key_F2},
                                  event->key()))
            openRoleMenu(currentIndex().row());
        else
            QTableView::keyPressEvent(event);
    }

    bool viewportEvent(QEvent* event) override
    {
        const auto* help = dynamic_cast<QHelpEvent*>(event);
        const int row = help && event->type() == QEvent::ToolTip ? rowAt(help->y()) : -1;
        if (row < 0)
            return QTableView::viewportEvent(event);
        const SampleField& field = m_fields.getField(row);
        QString text = QString::fromStdString(field.schema.name).toHtmlEscaped() + "<br>" +
                       m_fields.describeField(row).toHtmlEscaped();
        if (const auto bin = findBin(help->pos()))
            text = describeBin(*m_model.getTable(), *m_fields.findSummary(row), *bin) +
                   (isFilterable(field) ? tr("<br><i>Click to filter the rows</i>") : "");
        QToolTip::showText(help->globalPos(), "<p style='white-space:pre'>" + text, viewport());
        return true;
    }

private:
    [[nodiscard]] static bool isFilterable(const SampleField& field)
    {
        return field.entryCount == 1 && field.schema.role != ColumnRole::Image;
    }

    [[nodiscard]] std::optional<Index> findBin(const QPoint& point) const
    {
        const QModelIndex index = indexAt(point);
        const FieldSummary* summary = index.column() == HistogramSection ? m_fields.findSummary(index.row()) : nullptr;
        return summary ? findHistogramBin(getHistogramBounds(visualRect(index)), *summary, point.x()) : std::nullopt;
    }

    void openRoleMenu(int row)
    {
        const SampleField& field = m_fields.getField(row);
        if (!FieldDelegate::isEditable(field))
            return;
        auto* menu = new QMenu(this);
        menu->setAttribute(Qt::WA_DeleteOnClose);
        for (const ColumnRole role : field.allowedRoles) {
            QAction* action = menu->addAction(QString::fromUtf8(toString(role)));
            action->setCheckable(true);
            action->setChecked(role == field.schema.role);
            if (role != field.schema.role)
                connect(action, &QAction::triggered, this,
                        [this, name = field.schema.name, role] { m_model.changeRole(name, role); });
        }
        menu->popup(viewport()->mapToGlobal(visualRect(m_fields.index(row, RoleSection)).bottomLeft()));
    }

    ExploreModel& m_model;
    FieldListModel m_fields;
};

} // namespace

ToolPanel createColumnsPanel(ExploreModel& model)
{
    auto* view = new ColumnsView(model);
    return {"columns", ColumnsView::tr("Columns"),
            ColumnsView::tr("Each column's role, missing rate and distribution by task. Click a role to change it, or "
                            "a bin to filter the rows."),
            view, view->createControls()};
}

} // namespace taskscape
