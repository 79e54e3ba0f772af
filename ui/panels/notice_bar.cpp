#include "ui/panels/notice_bar.h"

#include "ui/icons.h"

#include <QAction>
#include <QHBoxLayout>
#include <QLabel>
#include <QPushButton>
#include <QToolButton>

namespace taskscape {

NoticeBar::NoticeBar(QColor tint, const QString& iconName, QWidget* parent)
    : Card(tint, parent), m_text(new QLabel), m_remedies(new QHBoxLayout)
{
    m_text->setTextFormat(Qt::PlainText);
    m_text->setWordWrap(true);
    m_text->setTextInteractionFlags(Qt::TextSelectableByMouse);
    m_text->setMinimumWidth(100);
    auto* icon = new QToolButton;
    icon->setIcon(getIcon(iconName));
    icon->setAutoRaise(true);
    icon->setAttribute(Qt::WA_TransparentForMouseEvents);
    icon->setFocusPolicy(Qt::NoFocus);
    auto* dismiss = new QAction(getIcon("x-lg"), tr("Dismiss"), this);
    connect(dismiss, &QAction::triggered, this, [this] { setMessages({}); });
    auto* layout = new QHBoxLayout(this);
    layout->setContentsMargins(4, 3, 4, 3);
    layout->addWidget(icon, 0, Qt::AlignTop);
    layout->addWidget(m_text, 1);
    layout->addLayout(m_remedies);
    layout->addWidget(createToolButton(dismiss), 0, Qt::AlignTop);
    hide();
}

void NoticeBar::setMessages(const QStringList& messages)
{
    constexpr qsizetype maxShown = 3;
    m_messages = messages;
    while (const std::unique_ptr<QLayoutItem> item{m_remedies->takeAt(0)}) {
        item->widget()->hide();
        item->widget()->deleteLater();
    }
    QStringList lines = messages.mid(0, maxShown);
    if (messages.size() > maxShown)
        lines << tr("And %1 more; point here to read them.").arg(messages.size() - maxShown);
    m_text->setToolTip(messages.size() > maxShown ? makeToolTip(messages.mid(maxShown, 20).join("\n\n")) : QString());
    m_text->setText(lines.join('\n'));
    setVisible(!messages.empty());
}

void NoticeBar::addMessage(const QString& message)
{
    if (!m_messages.contains(message))
        setMessages(QStringList{message} + m_messages);
}

void NoticeBar::offer(const QString& message, const Remedies& remedies)
{
    m_messages.removeAll(message);
    addMessage(message);
    for (const auto& remedy : remedies) {
        auto* button = new QPushButton(remedy.first);
        connect(button, &QPushButton::clicked, this, [this, act = remedy.second] {
            setMessages({});
            act();
        });
        m_remedies->addWidget(button, 0, Qt::AlignTop);
        button->show();
    }
}

} // namespace taskscape
