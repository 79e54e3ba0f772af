#include "ui/dialogs/import_dialog.h"

#include "core/base/text.h"
#include "core/data/image_sizes.h"
#include "core/import/file_names.h"
#include "ui/state/option_text.h"
#include "ui/state/thumbnails.h"

#include <QComboBox>
#include <QFormLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QListWidget>
#include <QPushButton>
#include <QTableWidget>

namespace taskscape {
namespace {

constexpr Index shownClasses = 200;
constexpr int previewSide = 48;

QString describeDataset(const Dataset& dataset)
{
    // With text, the range would include its hashes.
    const std::string range =
        dataset.texts ? "" : fmt::format(", with values from {:.4g} to {:.4g}", dataset.minimum, dataset.maximum);
    const std::string summary = fmt::format("{} of {}{}; {}.", counted(dataset.rows(), "row", "rows"),
                                            describeOriginalShape(dataset), range, describeLabels(dataset));
    return (QStringList{QString::fromStdString(summary)} + toAppTexts(dataset.diagnostics)).join('\n');
}

} // namespace

ImportDialog::ImportDialog(QWidget* parent, TaskList& tasks, Source source)
    : DialogFrame(parent, tr("Import %1").arg(QString::fromStdString(source.path.filename().string())), tr("Add Task")),
      m_source(std::move(source)), m_contents(new QTableWidget), m_classes(new QListWidget), m_verdict(plainLabel())
{
    auto* form = new QFormLayout;
    for (const OptionSpec<ReadOptions>& spec : readOptionSpecs()) {
        auto* field = m_fields[spec.name] = new QComboBox;
        field->setObjectName(QString::fromStdString(spec.name));
        field->setToolTip(
            QString::fromStdString(fmt::format("<p>{}.</p><p><code>--{}</code></p>", spec.help, spec.name)));
        field->setFixedWidth(170);
        field->setEditable(true);
        field->setInsertPolicy(QComboBox::NoInsert);
        field->lineEdit()->setPlaceholderText(tr("Auto-detect"));
        field->lineEdit()->setReadOnly(!spec.choices.empty());
        field->addItem({});
        for (const std::string& choice : spec.name == "split" ? splitText(spec.valueName, "|") : spec.choices)
            field->addItem(QString::fromStdString(choice));
        field->setCurrentText(QString::fromStdString(spec.get(m_source.reading)));
        const auto apply = [this, field, &spec] {
            if (const std::string value = field->currentText().toStdString(); spec.get(m_source.reading) != value) {
                spec.set(m_source.reading, value);
                reread();
            }
        };
        connect(field, &QComboBox::activated, this, apply);
        connect(field->lineEdit(), &QLineEdit::editingFinished, this, apply);
        form->addRow(QString::fromStdString(spec.title), field);
    }
    m_contents->setAccessibleName(tr("What the file holds"));
    m_contents->setEditTriggers(QAbstractItemView::NoEditTriggers);
    m_contents->verticalHeader()->setDefaultSectionSize(fontMetrics().height() + 6);
    m_classes->setAccessibleName(tr("Classes"));
    m_classes->setViewMode(QListView::IconMode);
    m_classes->setMovement(QListView::Static);
    m_classes->setResizeMode(QListView::Adjust);
    m_classes->setIconSize({previewSide, previewSide});
    m_classes->setSpacing(4);
    m_verdict->setObjectName("verdict");
    auto* previews = new QVBoxLayout;
    previews->addWidget(m_contents, 3);
    previews->addWidget(m_classes, 2);
    auto* columns = new QHBoxLayout;
    columns->addLayout(form);
    columns->addLayout(previews, 1);
    body().addLayout(columns, 1);
    body().addWidget(m_verdict);
    resize(960, 600);

    connect(&m_jobs, &JobRunner::failed, m_verdict, &QLabel::setText);
    connect(this, &QDialog::accepted, this, [this, &tasks] {
        tasks.replace({}, [source = m_source](const Progress& progress) {
            return loadTasks({{taskNamesFor({source.path}).front(), source}}, progress);
        });
    });
    // The dialog goes at once, but a read that is under way must end first.
    setAttribute(Qt::WA_DeleteOnClose, false);
    connect(this, &QDialog::finished, this, [this] { m_jobs.cancelAndThen([this] { deleteLater(); }); });
    reread();
}

void ImportDialog::reread()
{
    acceptButton()->setEnabled(false);
    m_verdict->setText(tr("Reading…"));
    m_jobs.cancel();
    m_jobs.start([this, source = m_source](const JobRunner::Link& link) {
        Shown shown{previewDataset(source.path, source.reading, link.progress), {}};
        if (const DatasetPtr& dataset = shown.preview.dataset)
            shown.thumbnails = makeThumbnails({{}, dataset}, firstOfEachClass(*dataset, shownClasses), previewSide);
        link.post([this, shown] { showPreview(shown); });
    });
}

void ImportDialog::showContents(const Preview& preview)
{
    const auto put = [this](int row, int column, const std::string& text) {
        m_contents->setItem(row, column, new QTableWidgetItem(QString::fromStdString(text)));
    };
    QStringList keys;
    for (const Preview::Entry& entry : preview.entries)
        keys << QString::fromStdString(entry.key);
    m_contents->clear();
    m_contents->setRowCount(
        static_cast<int>(preview.isTable ? preview.cells.size() : std::min<std::size_t>(preview.entries.size(), 500)));
    m_contents->setColumnCount(!preview.isTable        ? 2
                               : preview.cells.empty() ? 0
                                                       : static_cast<int>(preview.cells.front().size()));
    QStringList headings = keys;
    for (int column = 0; preview.dataset && column < m_contents->columnCount() && preview.isTable; ++column) {
        if (column < std::ssize(preview.dataset->schema.columns))
            headings[column] +=
                '\n' + QString::fromStdString(std::string(toString(preview.dataset->schema.columns[column].role)));
    }
    m_contents->setHorizontalHeaderLabels(preview.isTable ? headings : QStringList{tr("Array"), tr("Shape")});
    for (int row = 0; row < m_contents->rowCount(); ++row) {
        for (int column = 0; column < m_contents->columnCount(); ++column)
            put(row, column,
                preview.isTable ? preview.cells[row][column]
                : column == 0   ? preview.entries[row].key
                                : preview.entries[row].detail);
    }
    m_contents->resizeColumnsToContents();
    m_contents->horizontalHeader()->setStretchLastSection(!preview.isTable);

    for (const char* name : {"features", "labels", "label-column", "exclude"}) {
        QComboBox* field = m_fields[name];
        const QString text = field->currentText();
        field->clear();
        field->addItems(QStringList{QString()} + keys.mid(0, 2000));
        field->setCurrentText(text);
    }
    for (const char* name : {"label-column", "text-columns", "separator", "decimal", "header"})
        m_fields[name]->setEnabled(preview.isTable || preview.entries.empty());
}

void ImportDialog::showPreview(const Shown& shown)
{
    showContents(shown.preview);
    m_dataset = shown.preview.dataset;
    m_source.input = shown.preview.input;
    m_source.hash.clear();
    acceptButton()->setEnabled(m_dataset != nullptr);
    m_verdict->setText(m_dataset ? describeDataset(*m_dataset) : toAppText(shown.preview.problem));
    m_classes->clear();
    const std::vector<Index> counts = m_dataset ? m_dataset->labels.counts() : std::vector<Index>();
    for (Index k = 0; k < std::min(shownClasses, std::max(std::ssize(counts), std::ssize(shown.thumbnails))); ++k) {
        auto* item = new QListWidgetItem(
            counts.empty()
                ? QString()
                : QString::fromStdString(fmt::format("{} ({})", m_dataset->labels.names[k], withCommas(counts[k]))),
            m_classes);
        if (!shown.thumbnails.empty())
            item->setIcon(QPixmap::fromImage(shown.thumbnails[k]));
    }
}

} // namespace taskscape
