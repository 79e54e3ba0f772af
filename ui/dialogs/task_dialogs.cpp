#include "ui/dialogs/task_dialogs.h"

#include "core/base/text.h"
#include "ui/dialogs/dialog_frame.h"
#include "ui/state/thumbnails.h"

#include <QCheckBox>
#include <QComboBox>
#include <QCoreApplication>
#include <QFormLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTableWidget>

namespace taskscape {
namespace {

QString text(const char* english)
{
    return QCoreApplication::translate("TaskDialogs", english);
}

QString titled(const char* english, const LoadedTask& task)
{
    return text(english).arg(QString::fromStdString(task.spec.name));
}

class ClassesDialog final : public DialogFrame {
public:
    ClassesDialog(QWidget* parent, TaskList& tasks, const LoadedTask& task)
        : DialogFrame(parent, titled("Classes of %1", task), text("Apply")), m_task(task), m_labelled(task),
          m_table(new QTableWidget(0, 3))
    {
        auto* labelBy = new QComboBox;
        labelBy->setObjectName("label-by");
        labelBy->addItem(text("its labels"));
        for (const Attribute& attribute : task.dataset->attributes)
            labelBy->addItem(QString::fromStdString(attribute.name));
        auto* form = new QFormLayout;
        form->addRow(text("Take the classes from"), labelBy);
        form->setRowVisible(labelBy, labelBy->count() > 1);
        m_table->setAccessibleName(text("Classes"));
        m_table->setHorizontalHeaderLabels({text("Keep"), text("Rows"), text("New name")});
        m_table->horizontalHeader()->setSectionResizeMode(QHeaderView::ResizeToContents);
        m_table->horizontalHeader()->setStretchLastSection(true);
        m_table->verticalHeader()->hide();
        m_table->setIconSize({thumbnailSide, thumbnailSide});
        auto* keepsOriginal = new QCheckBox(text("As a new task, beside this one"));
        body().addLayout(form);
        body().addWidget(m_table);
        body().addWidget(plainLabel(text("Classes that get the same name become one.")));
        body().addWidget(keepsOriginal);
        for (const auto& [title, state] : {std::pair{"Keep All", Qt::Checked}, {"Keep None", Qt::Unchecked}}) {
            connect(buttons().addButton(text(title), QDialogButtonBox::ResetRole), &QPushButton::clicked, this,
                    [this, wanted = state] {
                        for (int row = 0; row < m_table->rowCount(); ++row)
                            m_table->item(row, 0)->setCheckState(wanted);
                    });
        }
        resize(520, 560);
        connect(labelBy, &QComboBox::activated, this, [=, this](int index) {
            std::vector<TaskStep> steps;
            if (index > 0)
                steps.push_back({TaskStep::Kind::LabelBy, labelBy->currentText().toStdString()});
            showClasses(steps);
        });
        connect(this, &QDialog::accepted, this, [=, this, &tasks] {
            tasks.replace(keepsOriginal->isChecked() ? std::vector<std::string>() : std::vector{m_task.spec.name},
                          [labelled = m_labelled, chosen = steps()](const Progress&) {
                              return std::vector{withSteps(labelled, chosen)};
                          });
        });
        showClasses({});
    }

private:
    void showClasses(const std::vector<TaskStep>& labelling)
    {
        acceptButton()->setEnabled(false);
        m_jobs.cancel();
        m_jobs.start([this, labelling, task = m_task](const JobRunner::Link& link) {
            const LoadedTask labelled = withSteps(task, labelling);
            link.post(
                [this, labelled, images = makeThumbnails(labelled.named(), firstOfEachClass(*labelled.dataset, 200))] {
                    fill(labelled, images);
                });
        });
    }

    void fill(const LoadedTask& labelled, const std::vector<QImage>& images)
    {
        m_labelled = labelled;
        const Labels& labels = labelled.dataset->labels;
        const std::vector<Index> counts = labels.counts();
        m_table->setRowCount(static_cast<int>(counts.size()));
        for (int row = 0; row < m_table->rowCount(); ++row) {
            auto* name = new QTableWidgetItem(QString::fromStdString(labels.names[row]));
            name->setFlags(Qt::ItemIsEnabled | Qt::ItemIsUserCheckable | Qt::ItemIsSelectable);
            name->setCheckState(Qt::Checked);
            if (row < std::ssize(images))
                name->setIcon(QPixmap::fromImage(images[row]));
            auto* count = new QTableWidgetItem(QString::fromStdString(withCommas(counts[row])));
            count->setFlags(Qt::ItemIsEnabled);
            count->setTextAlignment(Qt::AlignRight | Qt::AlignVCenter);
            m_table->setItem(row, 0, name);
            m_table->setItem(row, 1, count);
            m_table->setItem(row, 2, new QTableWidgetItem);
        }
        acceptButton()->setEnabled(!counts.empty());
    }

    [[nodiscard]] std::vector<TaskStep> steps() const
    {
        TaskStep keep{TaskStep::Kind::Keep};
        TaskStep rename{TaskStep::Kind::Rename};
        for (int row = 0; row < m_table->rowCount(); ++row) {
            if (m_table->item(row, 0)->checkState() != Qt::Checked)
                continue;
            const std::string& name = keep.values.emplace_back(m_labelled.dataset->labels.names[row]);
            if (const QString other = m_table->item(row, 2)->text().simplified(); !other.isEmpty())
                rename.names[name] = other.toStdString();
        }
        std::vector<TaskStep> all;
        if (std::ssize(keep.values) < m_table->rowCount())
            all.push_back(keep);
        if (!rename.names.empty())
            all.push_back(rename);
        return all;
    }

    LoadedTask m_task;
    LoadedTask m_labelled;
    QTableWidget* m_table;
    JobRunner m_jobs{this};
};

QSpinBox* spinBox(const char* name, int least, int most, int value, const QString& minText = {})
{
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setRange(least, most);
    box->setValue(value);
    box->setSpecialValueText(minText);
    return box;
}

} // namespace

void editClasses(QWidget* parent, TaskList& tasks, const LoadedTask& task)
{
    (new ClassesDialog(parent, tasks, task))->open();
}

void showSplitDialog(QWidget* parent, TaskList& tasks, const LoadedTask& task)
{
    auto* dialog = new DialogFrame(parent, titled("Split %1", task), text("Split"));
    const int classes = static_cast<int>(task.dataset->labels.names.size());
    std::vector<Division> ways;
    auto* splitKind = new QComboBox;
    splitKind->setObjectName("split-kind");
    const auto offer = [&](const QString& title, const Division& division) {
        splitKind->addItem(title);
        ways.push_back(division);
    };
    if (std::ranges::any_of(task.dataset->attributes, &Attribute::isTarget))
        offer(text("One for each label of the multi-label set"), {Division::Kind::EachAttribute});
    offer(text("Random class split"), {});
    for (const Attribute& attribute : task.dataset->attributes)
        offer(text("One for each value of %1").arg(QString::fromStdString(attribute.name)),
              {.kind = Division::Kind::By, .attribute = attribute.name});
    QSpinBox* count = spinBox("tasks", 1, std::max(classes, 1), classes >= 40 ? 10 : std::max(classes / 2, 1));
    QSpinBox* each = spinBox("classes", 0, classes, 0, text("all, divided evenly"));
    QSpinBox* seed = spinBox("seed", -1, INT_MAX, 0, text("none: in order"));
    auto* form = new QFormLayout;
    form->addRow(text("Make tasks"), splitKind);
    form->addRow(text("Tasks"), count);
    form->addRow(text("Classes in each"), each);
    form->addRow(text("Seed"), seed);
    dialog->body().addLayout(form);
    const auto follow = [=] {
        for (QSpinBox* box : {count, each, seed})
            box->setEnabled(ways[splitKind->currentIndex()].kind == Division::Kind::Classes);
    };
    follow();
    QObject::connect(splitKind, &QComboBox::currentIndexChanged, dialog, follow);
    QObject::connect(dialog, &QDialog::accepted, dialog, [=, &tasks] {
        Division division = ways[splitKind->currentIndex()];
        division.tasks = count->value();
        division.classes = each->value();
        if (seed->value() >= 0)
            division.seed = seed->value();
        tasks.replace({task.spec.name}, [=](const Progress&) { return divided(task, division); });
    });
    dialog->open();
}

void mergeTasks(QWidget* parent, TaskList& tasks, const std::vector<LoadedTask>& parts)
{
    auto* dialog = new DialogFrame(parent, text("Merge Tasks"), text("Merge"));
    std::vector<std::string> names(parts.size());
    std::ranges::transform(parts, names.begin(), [](const LoadedTask& part) { return part.spec.name; });
    auto* name = new QLineEdit(QString::fromStdString(fmt::format("{}", fmt::join(names, "+"))));
    name->setMinimumWidth(260);
    auto* apart = new QCheckBox(text("Keep classes of the same name apart"));
    auto* form = new QFormLayout;
    form->addRow(text("Name"), name);
    form->addRow(apart);
    dialog->body().addLayout(form);
    QObject::connect(name, &QLineEdit::textChanged, dialog,
                     [=](const QString& now) { dialog->acceptButton()->setEnabled(!now.trimmed().isEmpty()); });
    QObject::connect(dialog, &QDialog::accepted, dialog, [=, &tasks] {
        tasks.replace(names, [parts, title = name->text().simplified().toStdString(),
                              isApart = apart->isChecked()](const Progress& progress) {
            return std::vector{mergedTask(title, parts, isApart, progress)};
        });
    });
    dialog->open();
}

} // namespace taskscape
