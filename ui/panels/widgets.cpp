#include "ui/panels/widgets.h"

#include "ui/dialogs/dialog_frame.h"

#include <QAction>
#include <QPainter>
#include <QPushButton>
#include <QTextDocument>
#include <QToolButton>

namespace taskscape {

QLabel* createHeading(const QString& text, double scale)
{
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    QFont font = label->font();
    font.setWeight(QFont::DemiBold);
    font.setPointSizeF(scale * font.pointSizeF());
    label->setFont(font);
    return label;
}

QLabel* createCaption(const QString& text)
{
    QLabel* label = plainLabel(text);
    label->setForegroundRole(QPalette::PlaceholderText);
    return label;
}

QToolButton* createToolButton(QAction* action, Qt::ToolButtonStyle style)
{
    auto* button = new QToolButton;
    button->setDefaultAction(action);
    button->setAutoRaise(true);
    button->setToolButtonStyle(style);
    button->setAccessibleName(action->iconText());
    return button;
}

QPushButton* createPushButton(QAction* action)
{
    auto* button = new QPushButton;
    const auto update = [=] {
        button->setText(action->iconText());
        button->setIcon(action->icon());
        button->setToolTip(action->toolTip());
        button->setEnabled(action->isEnabled());
    };
    update();
    QObject::connect(action, &QAction::changed, button, update);
    QObject::connect(button, &QPushButton::clicked, action, &QAction::trigger);
    return button;
}

QString makeToolTip(const QString& text)
{
    return Qt::convertFromPlainText(text, Qt::WhiteSpaceNormal);
}

Card::Card(QColor tint, QWidget* parent) : QFrame(parent), m_tint(tint) {}

void Card::paintEvent(QPaintEvent* /*event*/)
{
    paintCard(*this, m_tint);
}

void paintCard(QWidget& widget, QColor tint)
{
    constexpr double radius = 6;
    QPainter painter(&widget);
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    for (const QColor& colour : {widget.palette().color(QPalette::Base), tint}) {
        painter.setBrush(colour);
        painter.drawRoundedRect(widget.rect(), radius, radius);
    }
}

} // namespace taskscape
