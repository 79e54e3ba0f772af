#include "ui/panels/option_fields.h"

#include "core/report/method_definitions.h"
#include "core/report/report.h"
#include "ui/panels/number_field.h"
#include "ui/panels/widgets.h"

#include <QCheckBox>
#include <QComboBox>
#include <QHBoxLayout>
#include <QLabel>
#include <QLineEdit>
#include <QWheelEvent>

namespace taskscape {
namespace {

/// Scrolling a panel must not change whichever option passes under the pointer.
class ChoiceBox final : public QComboBox {
public:
    ChoiceBox() { setFocusPolicy(Qt::StrongFocus); }

protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

} // namespace

QString getChoiceLabel(const std::string& option, const std::string& choice)
{
    static const std::map<std::pair<std::string, std::string>, QString> labels{
        {{"length", "kept"}, "off"},
        {{"length", "unit"}, "on"},
        {{"cost", "whole"}, "full"},
        {{"missing", "refuse"}, "reject"},
        {{"weights", "given"}, "from the file"},
        {{"head", "apart"}, "separate"},
        {{"reference", "drawn"}, "sampled rows"},
        {{"order", "one row"}, "distance to selection"},
        {{"order", "hand"}, "manual"},
        {{"pair", "chosen"}, "selected"}};
    const auto found = labels.find({option, choice});
    return found == labels.end() ? QString::fromStdString(choice) : found->second;
}

OptionFields::OptionFields(AnalysisModel& analysis, QObject* parent) : QObject(parent), m_analysis(analysis)
{
    connect(&analysis, &AnalysisModel::optionsChanged, this, &OptionFields::refreshAll);
}

void OptionFields::addRefresher(const std::function<void(const Options&)>& refresh)
{
    m_refreshers.push_back(refresh);
    refresh(m_analysis.options());
}

void OptionFields::refreshAll()
{
    for (const auto& refresh : m_refreshers)
        refresh(m_analysis.options());
}

bool OptionFields::apply(const std::string& name, const QString& value)
{
    const ResultPtr result = m_analysis.result();
    const bool showsWte =
        result && !result->inputs.datasets.empty() && result->find(Method::Wte) && !m_analysis.isOutdated();
    bool isValid = true;
    try {
        m_analysis.setOptions(withSettings(m_analysis.options(), {{name, value.trimmed().toStdString()}}));
    } catch (const InputError& error) {
        isValid = false;
        emit rejected(QString::fromUtf8(error.what()));
    }
    refreshAll();
    // Only WTE depends on these, so the comparison is updated in place.
    if (showsWte && m_analysis.isOutdated() && optionSpec(name).group == "WTE")
        m_analysis.run();
    return isValid;
}

bool OptionFields::commit()
{
    return std::ranges::all_of(m_editors, [this](const QLineEdit* editor) {
        const std::string name = editor->objectName().toStdString();
        return editor->text().toStdString() == optionSpec(name).get(m_analysis.options()) ||
               apply(name, editor->text());
    });
}

QWidget* OptionFields::createPresetField()
{
    auto* field = new ChoiceBox;
    field->setObjectName("preset");
    field->setPlaceholderText(tr("custom"));
    field->setToolTip(makeToolTip(tr("The choices of the WTE paper, or of microsoft/otdd.")));
    for (const Preset& preset : presets())
        field->addItem(QString::fromStdString(preset.name));
    connect(field, &QComboBox::textActivated, this, [this](const QString& name) {
        m_analysis.setOptions(withPreset(m_analysis.options(), name.toStdString()));
    });
    addRefresher([field](const Options& options) {
        const auto found = std::ranges::find_if(presets(), [&](const Preset& preset) {
            return getSettings(withPreset(options, preset.name)) == getSettings(options);
        });
        field->setCurrentIndex(found == presets().end() ? -1 : static_cast<int>(found - presets().begin()));
    });
    return field;
}

QWidget* OptionFields::createMethodBox(Method method)
{
    auto* box = new QCheckBox(QString::fromStdString(getPlainTitle(method)));
    box->setObjectName(QString::fromUtf8(getMethodInfo(method).key));
    box->setToolTip(makeToolTip(QString::fromUtf8(getMethodDefinition(method))));
    connect(box, &QCheckBox::clicked, this, [this, method](bool isOn) {
        QStringList keys;
        for (const MethodInfo& other : methodInfos) {
            if (other.method == method ? isOn : m_analysis.options().wants(other.method))
                keys << QString::fromUtf8(other.key);
        }
        apply("method", keys.join(','));
    });
    addRefresher([box, method](const Options& options) { box->setChecked(options.wants(method)); });
    return box;
}

QWidget* OptionFields::createField(const OptionSpec<Options>& spec)
{
    QWidget* field = nullptr;
    if (spec.type == OptionType::Choice) {
        auto* box = new ChoiceBox;
        box->setObjectName(spec.name);
        for (const std::string& choice : spec.choices)
            box->addItem(getChoiceLabel(spec.name, choice), QString::fromStdString(choice));
        connect(box, &QComboBox::activated, this,
                [this, box, &spec] { apply(spec.name, box->currentData().toString()); });
        addRefresher([box, &spec](const Options& options) {
            box->setCurrentIndex(box->findData(QString::fromStdString(spec.get(options))));
        });
        field = box;
    } else {
        auto* number =
            spec.type == OptionType::Integer || spec.type == OptionType::Number ? new NumberField(spec) : nullptr;
        QLineEdit* editor = m_editors.emplace_back(number ? &number->getEditor() : new QLineEdit);
        editor->setObjectName(spec.name);
        if (number)
            connect(number, &NumberField::editingFinished, this, &OptionFields::commit);
        else
            connect(editor, &QLineEdit::editingFinished, this, &OptionFields::commit);
        addRefresher(
            [editor, &spec](const Options& options) { editor->setText(QString::fromStdString(spec.get(options))); });
        field = number ? static_cast<QWidget*>(number) : editor;
    }
    field->setAccessibleName(QString::fromStdString(spec.title));
    field->setToolTip(makeToolTip(describeOption(spec) + "\n\n--" + QString::fromStdString(spec.name)));
    return field;
}

QWidget* OptionFields::createRow(const std::vector<std::string>& names)
{
    auto* row = new QWidget;
    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins({});
    for (const std::string& name : names) {
        layout->addWidget(new QLabel(QString::fromStdString(optionSpec(name).title)));
        layout->addWidget(createField(optionSpec(name)));
        layout->addSpacing(6);
    }
    layout->addStretch();
    return row;
}

} // namespace taskscape
