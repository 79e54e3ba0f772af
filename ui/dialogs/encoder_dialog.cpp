#include "ui/dialogs/encoder_dialog.h"

#include "core/analysis/choose_encoder.h"
#include "core/base/parallel.h"
#include "core/explore/encoder_choices.h"
#include "ui/dialogs/ask_for_path.h"
#include "ui/dialogs/dialog_frame.h"
#include "ui/panels/widgets.h"

#include <QCoreApplication>
#include <QHeaderView>
#include <QLineEdit>
#include <QTreeWidget>

namespace taskscape {
namespace {

/// The field holds the option's value; the list and the buttons fill it in.
class EncoderDialog final : public DialogFrame {
    Q_DECLARE_TR_FUNCTIONS(EncoderDialog)

public:
    EncoderDialog(QWidget* parent, const std::vector<NamedDataset>& datasets, AnalysisModel& analysis)
        : DialogFrame(parent, tr("Choose the Encoder"), tr("Use This Encoder"))
    {
        setObjectName("encoderDialog");
        fillList(datasets, analysis.options());
        m_name->setObjectName("encoderName");
        m_name->setAccessibleName(tr("Encoder name or path"));
        m_name->setPlaceholderText(tr("OWNER/MODEL, or a path"));
        auto* directoryButton = new QPushButton(tr("Directory…"));
        auto* fileButton = new QPushButton(tr("File…"));
        auto* nameRow = new QHBoxLayout;
        nameRow->addWidget(m_name, 1);
        for (QPushButton* button : {directoryButton, fileButton}) {
            button->setAutoDefault(false);
            nameRow->addWidget(button);
        }
        body().addWidget(m_list, 1);
        body().addWidget(createCaption(tr("Times are estimates for the sampled rows on %1. Encoded rows are cached.")
                                           .arg(QString::fromStdString(counted(threadCount(), "thread", "threads")))));
        body().addSpacing(6);
        body().addWidget(plainLabel(tr("Or another Hugging Face model, a model's directory, or an ONNX file:")));
        body().addLayout(nameRow);

        const auto setPath = [this](const std::filesystem::path& path) {
            m_name->setText(QString::fromStdString(path.string()));
        };
        connect(directoryButton, &QPushButton::clicked, this,
                [=, this] { askForDirectory(this, tr("Select the Model's Directory"), setPath); });
        connect(fileButton, &QPushButton::clicked, this, [=, this] {
            askForFiles(this, tr("Select the Model"), {tr("ONNX models (*.onnx)"), tr("All files (*)")},
                        [=](const std::vector<std::filesystem::path>& paths) { setPath(paths.front()); });
        });
        connect(m_list, &QTreeWidget::currentItemChanged, this, [this](const QTreeWidgetItem* item) {
            if (item)
                m_name->setText(item->data(0, Qt::UserRole).toString());
        });
        connect(m_list, &QTreeWidget::itemDoubleClicked, this, &QDialog::accept);
        connect(m_name, &QLineEdit::textChanged, this, &EncoderDialog::selectNamedItem);
        connect(this, &QDialog::accepted, &analysis,
                [this, &analysis] { analysis.setOptions(withSettings(analysis.options(), {{"encoder", getName()}})); });
        m_name->setText(QString::fromStdString(optionSpec("encoder").get(analysis.options())));
        resize(720, 400);
    }

private:
    [[nodiscard]] std::string getName() const { return m_name->text().trimmed().toStdString(); }

    void addItem(std::string_view name, const QStringList& cells)
    {
        auto* item = new QTreeWidgetItem(m_list, cells);
        item->setData(0, Qt::UserRole, QString::fromUtf8(name));
        item->setSizeHint(0, {0, fontMetrics().height() + 10});
        for (int column = 2; column < cells.size(); ++column)
            item->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
    }

    void fillList(const std::vector<NamedDataset>& datasets, const Options& options)
    {
        m_list->setAccessibleName(tr("Encoders"));
        m_list->setHeaderLabels({tr("Encoder"), tr("Input"), tr("Features"), tr("Download"), tr("Time")});
        m_list->setRootIsDecorated(false);
        m_list->header()->setStretchLastSection(false);
        m_list->header()->setMinimumSectionSize(fontMetrics().horizontalAdvance(tr("downloaded")) + 12);
        m_list->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
        m_list->header()->setSectionResizeMode(0, QHeaderView::Stretch);
        for (int column = 2; column < m_list->columnCount(); ++column)
            m_list->headerItem()->setTextAlignment(column, Qt::AlignRight | Qt::AlignVCenter);
        const NamedEncoder* automatic =
            findNamedEncoder(chooseEncoder(datasets, withSettings(options, {{"encoder", "auto"}})));
        addItem("auto", {datasets.empty() ? tr("Auto")
                         : automatic      ? tr("Auto (%1)").arg(QString::fromUtf8(automatic->getShortName()))
                                          : tr("Auto (none)")});
        addItem("none", {tr("None (pixels or columns)")});
        for (const auto& [encoder, isAvailableOffline, seconds] : listEncoderChoices(datasets, options))
            addItem(encoder.name,
                    {encoder.name == hashedEncoder ? tr("hashed (word n-grams)") : QString::fromUtf8(encoder.name),
                     encoder.input == EncoderInput::Text ? tr("text") : tr("images"),
                     QString::fromStdString(withCommas(encoder.featureCount)),
                     encoder.downloadBytes == 0 ? tr("built in")
                     : isAvailableOffline       ? tr("downloaded")
                                                : QString::fromStdString(shortBytes(encoder.downloadBytes)),
                     datasets.empty() ? QString()
                     : seconds < 1    ? tr("< 1 s")
                                      : QString::fromStdString("≈ " + shortDuration(std::round(seconds)))});
    }

    void selectNamedItem()
    {
        const std::string name = getName();
        const NamedEncoder* named = findNamedEncoder(name);
        const QString key = named ? QString::fromUtf8(named->name) : QString::fromStdString(lowerCase(name));
        QTreeWidgetItem* match = nullptr;
        for (int row = 0; row < m_list->topLevelItemCount(); ++row) {
            if (m_list->topLevelItem(row)->data(0, Qt::UserRole) == key)
                match = m_list->topLevelItem(row);
        }
        const QSignalBlocker blocker(m_list);
        m_list->setCurrentItem(match);
        acceptButton()->setEnabled(!name.empty());
    }

    QTreeWidget* m_list = new QTreeWidget;
    QLineEdit* m_name = new QLineEdit;
};

} // namespace

void showEncoderDialog(QWidget* parent, const TaskList& tasks, AnalysisModel& analysis)
{
    (new EncoderDialog(parent, tasks.datasets(), analysis))->open();
}

} // namespace taskscape
