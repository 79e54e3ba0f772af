#include "ui/panels/options_panel.h"

#include "ui/dialogs/encoder_dialog.h"
#include "ui/icons.h"
#include "ui/panels/widgets.h"

#include <QAction>
#include <QBoxLayout>
#include <QCheckBox>
#include <QLabel>
#include <QLineEdit>
#include <QScrollArea>

namespace taskscape {
namespace {

constexpr std::array<std::string_view, 8> mainOptionNames{"samples", "seed",      "encoder",        "scale",
                                                          "missing", "reference", "mds-dimensions", "budget"};

QWidget* createLabelledRow(const QString& title, QWidget* field)
{
    auto* row = new QWidget;
    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins({});
    auto* label = new QLabel(title);
    label->setWordWrap(true);
    label->setToolTip(field->toolTip());
    field->setFixedWidth(108);
    layout->addWidget(label, 1);
    layout->addWidget(field);
    return row;
}

} // namespace

OptionsPanel::OptionsPanel(OptionFields& fields, AnalysisModel& analysis, TaskList& tasks, QWidget* parent)
    : QWidget(parent), m_analysis(analysis), m_tasks(tasks), m_search(new QLineEdit),
      m_advanced(new QCheckBox(tr("Advanced"))), m_noMatch(createCaption(tr("No option matches.")))
{
    auto* page = new QWidget;
    auto* form = new QVBoxLayout(page);
    form->setContentsMargins(10, 0, 10, 10);
    form->setSpacing(5);
    QWidget* heading = nullptr;
    const auto addHeading = [&](const QString& text) {
        form->addWidget(heading = createHeading(text));
        heading->setContentsMargins(0, 8, 0, 0);
    };
    const auto addRow = [&](QWidget* widget, const QString& text, std::function<bool(bool)> isShown) {
        form->addWidget(widget);
        m_rows.push_back({widget, heading, text, std::move(isShown)});
    };
    for (const bool areTrained : {false, true}) {
        addHeading(areTrained ? tr("Methods that train networks") : tr("Methods"));
        for (const MethodInfo& info : methodInfos) {
            if (info.isExperiment() != areTrained)
                continue;
            QWidget* box = fields.createMethodBox(info.method);
            addRow(box, "method " + QString::fromUtf8(info.title) + box->toolTip(),
                   [this, method = info.method](bool isAdvanced) {
                       return isAdvanced || method <= Method::Estimate || m_analysis.options().wants(method);
                   });
        }
    }
    std::string group;
    for (const OptionSpec<Options>& spec : optionSpecs()) {
        if (std::exchange(group, spec.group) != spec.group)
            addHeading(spec.group == "Methods" ? tr("Run") : QString::fromStdString(spec.group));
        if (spec.name == "method") {
            addRow(createLabelledRow(tr("Preset"), fields.createPresetField()), "preset paper otdd",
                   [](bool) { return true; });
            continue;
        }
        QWidget* field = fields.createField(spec);
        if (auto* editor = qobject_cast<QLineEdit*>(field); editor && spec.name == "encoder") {
            QAction* choose = editor->addAction(getIcon("three-dots"), QLineEdit::TrailingPosition);
            choose->setObjectName("choose-encoder");
            choose->setText(tr("Choose the encoder"));
            connect(choose, &QAction::triggered, this, [this] { showEncoderDialog(window(), m_tasks, m_analysis); });
        }
        // An option that differs from its default is never hidden.
        addRow(createLabelledRow(QString::fromStdString(spec.title), field),
               QString::fromStdString(spec.title + " --" + spec.name + " " + spec.group + " " + spec.help),
               [this, &spec](bool isAdvanced) {
                   return spec.get(m_analysis.options()) != spec.defaultValue ||
                          (isApplicable(spec) && (isAdvanced || std::ranges::contains(mainOptionNames, spec.name)));
               });
    }
    form->addWidget(m_noMatch);
    form->addStretch();

    auto* scroller = new QScrollArea;
    scroller->setWidget(page);
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    page->setBackgroundRole(QPalette::Base);
    m_search->setObjectName("option-search");
    m_search->setPlaceholderText(tr("Search"));
    m_search->setAccessibleName(tr("Search the options"));
    m_search->setClearButtonEnabled(true);
    m_search->addAction(getIcon("search"), QLineEdit::LeadingPosition);
    m_advanced->setObjectName("advanced");
    auto* header = new QHBoxLayout;
    header->setContentsMargins(10, 6, 10, 2);
    header->setSpacing(8);
    header->addWidget(m_search, 1);
    header->addWidget(m_advanced);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(0);
    layout->addLayout(header);
    layout->addWidget(scroller, 1);

    connect(m_search, &QLineEdit::textChanged, this, &OptionsPanel::updateRows);
    connect(m_advanced, &QCheckBox::toggled, this, &OptionsPanel::updateRows);
    connect(&analysis, &AnalysisModel::optionsChanged, this, &OptionsPanel::updateRows);
    connect(&tasks, &TaskList::edited, this, &OptionsPanel::updateRows);
    updateRows();
}

void OptionsPanel::search(const QString& text)
{
    m_search->setText(text);
    m_search->setFocus();
}

bool OptionsPanel::isApplicable(const OptionInfo& option) const
{
    const auto hasDataset = [this](const auto& predicate) {
        return std::ranges::any_of(m_tasks.entries(),
                                   [&](const TaskList::Entry& entry) { return predicate(*entry.task.dataset); });
    };
    const Options& options = m_analysis.options();
    const auto hasMethod = [&](const auto& predicate) {
        return std::ranges::any_of(options.methods, predicate, getMethodInfo);
    };
    if (option.name == "emnist")
        return hasDataset([](const Dataset& dataset) { return dataset.isStoredTransposed; });
    if (option.name == "encoder" || option.name == "encoder-precision")
        return hasDataset([](const Dataset& dataset) { return dataset.image || dataset.texts; });
    if (option.name == "text-weight")
        return hasDataset([](const Dataset& dataset) { return dataset.texts && dataset.width() > 1; });
    if (option.group == "Images" || option.group == "Encoder")
        return hasDataset([](const Dataset& dataset) { return dataset.image.has_value(); });
    if (option.name == "columns" || option.name == "missing" || option.name == "scale")
        return hasDataset(
            [](const Dataset& dataset) { return !dataset.image && !(dataset.texts && dataset.width() == 1); });
    if (option.group == "WTE")
        return options.wants(Method::Estimate) || (options.wants(Method::Wte) && option.name != "calibration-pairs");
    if (option.group == "Other measures")
        return options.wants(option.name == "projections" ? Method::Sliced : Method::Sinkhorn);
    if (option.group == "Trajectories")
        return hasMethod([](const MethodInfo& info) { return info.traits.usesTrajectory; });
    return option.group != "Training" || hasMethod([](const MethodInfo& info) { return info.needsNetwork(); });
}

void OptionsPanel::updateRows()
{
    const QStringList words = m_search->text().split(' ', Qt::SkipEmptyParts);
    std::map<QWidget*, bool> isHeadingShown;
    for (const Row& row : m_rows) {
        const bool isShown =
            words.empty() ? row.isShown(m_advanced->isChecked()) : std::ranges::all_of(words, [&](const QString& word) {
                return row.searchedText.contains(word, Qt::CaseInsensitive);
            });
        row.widget->setVisible(isShown);
        isHeadingShown[row.heading] |= isShown;
    }
    for (const auto& [heading, isShown] : isHeadingShown)
        heading->setVisible(isShown);
    m_noMatch->setVisible(std::ranges::none_of(isHeadingShown, [](const auto& entry) { return entry.second; }));
}

} // namespace taskscape
