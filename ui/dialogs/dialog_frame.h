#pragma once

#include "ui/flat_style.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QLabel>
#include <QPushButton>
#include <QVBoxLayout>

namespace taskscape {

/// A label that never reads a name as markup.
[[nodiscard]] inline QLabel* plainLabel(const QString& text = {})
{
    auto* label = new QLabel(text);
    label->setTextFormat(Qt::PlainText);
    label->setWordWrap(true);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);
    return label;
}

/// A dialog with its buttons at the foot, which deletes itself when it closes.
class DialogFrame : public QDialog {
public:
    /// Without `accepting`, it can only be closed.
    DialogFrame(QWidget* parent, const QString& title, const QString& accepting = {})
        : QDialog(parent), m_body(new QVBoxLayout),
          m_buttons(new QDialogButtonBox(accepting.isEmpty() ? QDialogButtonBox::Close : QDialogButtonBox::Cancel))
    {
        setAttribute(Qt::WA_DeleteOnClose);
        setWindowTitle(title);
        if (!accepting.isEmpty())
            makePrimary(*(m_accept = m_buttons->addButton(accepting, QDialogButtonBox::AcceptRole)));
        connect(m_buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
        connect(m_buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);
        auto* layout = new QVBoxLayout(this);
        layout->addLayout(m_body, 1);
        layout->addWidget(m_buttons);
    }

    [[nodiscard]] QVBoxLayout& body() const { return *m_body; }
    [[nodiscard]] QDialogButtonBox& buttons() const { return *m_buttons; }
    [[nodiscard]] QPushButton* acceptButton() const { return m_accept; }

private:
    QVBoxLayout* m_body;
    QDialogButtonBox* m_buttons;
    QPushButton* m_accept = nullptr;
};

} // namespace taskscape
