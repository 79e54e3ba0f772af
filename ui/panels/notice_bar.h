#pragma once

#include "ui/panels/widgets.h"

class QHBoxLayout;
class QLabel;

namespace taskscape {

/// Messages above the views, as plain text that can be copied. Unlike a dialog, it never blocks the window.
class NoticeBar : public Card {
    Q_OBJECT

public:
    NoticeBar(QColor tint, const QString& iconName, QWidget* parent = nullptr);

    /// Hides the bar if there are none.
    void setMessages(const QStringList& messages);
    void addMessage(const QString& message);
    /// Adds a message, with buttons that each dismiss the bar and do something about it.
    using Remedies = std::vector<std::pair<QString, std::function<void()>>>;
    void offer(const QString& message, const Remedies& remedies);
    [[nodiscard]] const QStringList& messages() const { return m_messages; }

private:
    QLabel* m_text;
    QHBoxLayout* m_remedies;
    QStringList m_messages;
};

} // namespace taskscape
