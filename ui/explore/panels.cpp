#include "ui/explore/panels.h"

#include "ui/icons.h"

#include <QComboBox>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QListView>
#include <QStringListModel>
#include <QToolButton>

namespace taskscape {

QWidget* createControlRow(std::initializer_list<QWidget*> controls)
{
    auto* row = new QWidget;
    auto* layout = new QHBoxLayout(row);
    layout->setContentsMargins({});
    layout->setSpacing(4);
    for (QWidget* control : controls)
        layout->addWidget(control);
    return row;
}

QToolButton* createIconButton(const char* objectName, const QString& iconName, const QString& toolTip)
{
    auto* button = new QToolButton;
    button->setObjectName(objectName);
    button->setIcon(getIcon(iconName));
    button->setAutoRaise(true);
    button->setToolTip(toolTip);
    button->setAccessibleName(toolTip);
    return button;
}

QLineEdit* createSearchField(const char* objectName, const QString& iconName, const QString& placeholder)
{
    auto* field = new QLineEdit;
    field->setObjectName(objectName);
    field->addAction(getIcon(iconName), QLineEdit::LeadingPosition);
    field->setPlaceholderText(placeholder);
    field->setAccessibleName(placeholder);
    field->setClearButtonEnabled(true);
    field->setMinimumWidth(100);
    return field;
}

QComboBox* createCompactComboBox(const char* objectName, const QString& toolTip, int characterCount)
{
    auto* box = new QComboBox;
    box->setObjectName(objectName);
    box->setToolTip(toolTip);
    box->setAccessibleName(toolTip);
    box->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    box->setMinimumContentsLength(characterCount);
    box->setModel(new QStringListModel(box));
    auto* list = new QListView;
    list->setUniformItemSizes(true);
    list->setMinimumWidth(180);
    box->setView(list);
    return box;
}

} // namespace taskscape
