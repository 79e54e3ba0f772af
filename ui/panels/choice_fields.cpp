#include "ui/panels/choice_fields.h"

#include "core/report/method_definitions.h"
#include "ui/dialogs/ask_for_path.h"
#include "ui/icons.h"
#include "ui/panels/number_field.h"
#include "ui/panels/option_fields.h"
#include "ui/panels/widgets.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QFileInfo>
#include <QFormLayout>
#include <QLabel>
#include <QLineEdit>
#include <QMenu>
#include <QPushButton>
#include <QToolButton>
#include <QWidgetAction>

namespace taskscape {
namespace {

void fill(QComboBox& box, const OptionInfo& spec, const Result& result, const QString& value)
{
    if (box.view()->isVisible())
        return;
    box.clear();
    if (spec.type != OptionType::Choice)
        box.addItem(QComboBox::tr(spec.type == OptionType::Attribute ? "none" : "auto"), QString());
    for (const std::string& offered : listOptionValues(spec, result)) {
        const auto* method = std::ranges::find(methodInfos, offered, &MethodInfo::key);
        const bool isMethod = spec.type == OptionType::Method && method != methodInfos.end();
        box.addItem(isMethod ? QString::fromUtf8(method->title) : getChoiceLabel(spec.name, offered),
                    QString::fromStdString(offered));
        if (isMethod)
            box.setItemData(box.count() - 1, makeToolTip(QString::fromUtf8(getMethodDefinition(method->method))),
                            Qt::ToolTipRole);
    }
    box.view()->setMinimumWidth(box.view()->sizeHintForColumn(0) +
                                box.style()->pixelMetric(QStyle::PM_ScrollBarExtent));
    box.setCurrentIndex(std::max(0, box.findData(value.isEmpty() ? QString::fromStdString(spec.defaultValue) : value)));
}

} // namespace

ChoiceFields::ChoiceFields(const ViewInfo& view, QWidget* parent) : QWidget(parent)
{
    auto* row = new QHBoxLayout(this);
    row->setContentsMargins({});
    row->setSpacing(4);
    auto* others = new QWidget(this);
    auto* form = new QFormLayout(others);
    for (const OptionInfo& spec : view.options) {
        if (spec.type == OptionType::Hidden)
            continue;
        QWidget* field = m_fields.emplace_back(&spec, createField(spec, view.isSlow)).second;
        const QString title = QString::fromStdString(spec.title);
        field->setObjectName(spec.name);
        field->setAccessibleName(title);
        field->setToolTip(makeToolTip(describeOption(spec)));
        if (spec.isMain || (view.isQuery && (spec.type == OptionType::Task || spec.type == OptionType::File))) {
            QLabel* label = createCaption(title);
            label->setWordWrap(false);
            label->setContentsMargins(4, 0, 0, 0);
            row->addWidget(label);
            row->addWidget(field);
        } else {
            form->addRow(title, field);
        }
    }
    if (form->rowCount() == 0) {
        delete others;
        return;
    }
    auto* more = new QToolButton;
    auto* menu = new QMenu(more);
    auto* action = new QWidgetAction(menu);
    action->setDefaultWidget(others);
    menu->addAction(action);
    more->setText(tr("More options"));
    more->setToolTip(more->text());
    more->setIcon(getIcon("sliders"));
    more->setMenu(menu);
    more->setPopupMode(QToolButton::InstantPopup);
    more->setAutoRaise(true);
    row->addWidget(more);
}

QWidget* ChoiceFields::createField(const OptionInfo& spec, bool isSlow)
{
    const auto choose = [this, key = spec.name](const QString& value) { emit chosen({{key, value.toStdString()}}); };
    if (spec.type == OptionType::Text || spec.type == OptionType::Integer || spec.type == OptionType::Number) {
        auto* number = spec.type == OptionType::Text ? nullptr : new NumberField(spec);
        QLineEdit* editor = number ? &number->getEditor() : new QLineEdit;
        editor->setPlaceholderText(spec.defaultValue.empty() ? tr("auto") : QString::fromStdString(spec.defaultValue));
        // A slow view does not act on each letter, and so can take each, which leaves none behind at Compute.
        const auto chooseText = [=] { choose(editor->text().trimmed()); };
        if (number)
            connect(number, &NumberField::editingFinished, this, chooseText);
        else
            connect(editor, &QLineEdit::editingFinished, this, chooseText);
        if (isSlow)
            connect(editor, &QLineEdit::textEdited, this, chooseText);
        return number ? static_cast<QWidget*>(number) : editor;
    }
    if (spec.type == OptionType::File) {
        auto* button = new QPushButton(tr("Open…"));
        connect(button, &QPushButton::clicked, this, [=, this] {
            askForFiles(this, tr("Open Your Results"), {}, [=](const std::vector<std::filesystem::path>& paths) {
                choose(QString::fromStdString(paths.front().string()));
            });
        });
        return button;
    }
    auto* box = new QComboBox;
    box->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    box->setMinimumWidth(56);
    box->setMaximumWidth(spec.type == OptionType::Choice ? 104 : 150);
    fill(*box, spec, {}, {});
    connect(box, &QComboBox::activated, this, [=] { choose(box->currentData().toString()); });
    return box;
}

void ChoiceFields::showChoices(const Result& result, const ViewParameters& choices)
{
    for (const auto& [spec, field] : m_fields) {
        const QString value = choices.contains(spec->name) ? QString::fromStdString(choices.at(spec->name)) : QString();
        if (auto* box = qobject_cast<QComboBox*>(field))
            fill(*box, *spec, result, value);
        else if (auto* button = qobject_cast<QPushButton*>(field); button)
            button->setText(value.isEmpty() ? tr("Open…") : QFileInfo(value).fileName().replace('&', "&&"));
    }
}

} // namespace taskscape
