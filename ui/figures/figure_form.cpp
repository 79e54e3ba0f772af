#include "ui/figures/figure_form.h"

#include "core/figure/page.h"

#include <QComboBox>
#include <QCompleter>
#include <QFontDatabase>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QRegularExpressionValidator>

namespace taskscape {

FigureForm::FigureForm(const std::vector<OptionInfo>& options, QWidget* parent)
    : QWidget(parent), m_layout(new QFormLayout(this))
{
    m_layout->setContentsMargins({});
    m_layout->setFieldGrowthPolicy(QFormLayout::AllNonFixedFieldsGrow);
    for (const OptionInfo& option : options) {
        if (option.type == OptionType::Hidden)
            continue;
        QWidget* field = m_fields[option.name] = option.type == OptionType::Choice || option.type == OptionType::Integer
                                                     ? createComboBox(option)
                                                     : createLineEdit(option);
        field->setObjectName(QString::fromStdString(option.name));
        field->setAccessibleName(QString::fromStdString(option.title));
        field->setToolTip(QString::fromStdString(option.help));
        m_layout->addRow(QString::fromStdString(option.title), field);
    }
}

QWidget* FigureForm::createComboBox(const OptionInfo& option)
{
    auto* box = new QComboBox;
    const bool isVenue = option.name == "venue";
    if (option.defaultValue.empty())
        box->addItem(isVenue ? tr("None") : tr("Auto"), QString());
    for (const std::string& choice : option.choices) {
        const QString value = QString::fromStdString(choice);
        box->addItem(isVenue ? QString::fromStdString(std::ranges::find(venues(), choice, &Venue::key)->title)
                             : value.first(1).toUpper() + value.sliced(1),
                     choice == option.defaultValue ? QString() : value);
    }
    for (int value = 1; option.type == OptionType::Integer && value <= option.maximum; ++value)
        box->addItem(QString::number(value), QString::number(value));
    connect(box, &QComboBox::activated, this, [this, box, &option] {
        const std::string value = box->currentData().toString().toStdString();
        emit valueEdited(option.name, value.empty() ? std::nullopt : std::optional(value));
        emit editingFinished();
    });
    return box;
}

QWidget* FigureForm::createLineEdit(const OptionInfo& option)
{
    auto* field = new QLineEdit;
    if (option.type == OptionType::Number) {
        field->setValidator(new QRegularExpressionValidator(QRegularExpression("[-0-9.eE]*"), field));
        field->setPlaceholderText(option.defaultValue.empty() ? tr("Auto")
                                                              : QString::fromStdString(option.defaultValue));
    }
    const auto emitValue = [this, &option](const QString& text) {
        const std::string value = text.toStdString();
        emit valueEdited(option.name, value == m_defaults[option.name] ? std::nullopt : std::optional(value));
    };
    if (option.name == "font") {
        auto* completer = new QCompleter(QFontDatabase::families(), field);
        completer->setCaseSensitivity(Qt::CaseInsensitive);
        field->setCompleter(completer);
        connect(completer, qOverload<const QString&>(&QCompleter::activated), this, emitValue);
    }
    connect(field, &QLineEdit::textEdited, this, emitValue);
    connect(field, &QLineEdit::editingFinished, this, [this, field] {
        field->setModified(false);
        emit editingFinished();
    });
    return field;
}

void FigureForm::showValues(const ViewParameters& defaults, const ViewParameters& values)
{
    m_defaults = defaults;
    for (const auto& [name, field] : m_fields) {
        m_layout->setRowVisible(field, defaults.contains(name));
        if (!defaults.contains(name))
            continue;
        const QString value = QString::fromStdString(values.contains(name) ? values.at(name) : defaults.at(name));
        if (auto* box = qobject_cast<QComboBox*>(field)) {
            const int index = box->findData(value.toLower());
            box->setCurrentIndex(index >= 0 ? index : box->findData(QString()));
        } else if (auto* edit = qobject_cast<QLineEdit*>(field); !edit->isModified() && edit->text() != value) {
            edit->setText(value);
            edit->setCursorPosition(0);
        }
    }
}

void FigureForm::endTyping()
{
    for (QLineEdit* field : findChildren<QLineEdit*>())
        field->setModified(false);
}

void FigureForm::setLabel(const char* name, const QString& text)
{
    m_fields.at(name)->setAccessibleName(text);
    qobject_cast<QLabel*>(m_layout->labelForField(m_fields.at(name)))->setText(text);
}

void FigureForm::setPlaceholder(const char* name, const QString& text)
{
    qobject_cast<QLineEdit*>(m_fields.at(name))->setPlaceholderText(text);
}

} // namespace taskscape
