#pragma once

#include "core/figure/view.h"

#include <QWidget>

class QFormLayout;

namespace taskscape {

/// A field for each setting of a figure's page or of one of its panels. A field's object name is its option's name.
class FigureForm : public QWidget {
    Q_OBJECT

public:
    /// `options` must outlive it.
    explicit FigureForm(const std::vector<OptionInfo>& options, QWidget* parent = nullptr);

    /// Shows the fields that `defaults` names, each with its entry in `values` or else its default. A field in which
    /// the user is typing keeps its text.
    void showValues(const ViewParameters& defaults, const ViewParameters& values);
    /// Lets the next `showValues` replace what the user is typing.
    void endTyping();
    void setLabel(const char* name, const QString& text);
    void setPlaceholder(const char* name, const QString& text);

signals:
    /// On every keystroke or choice. There is no value if the field is at its default.
    void valueEdited(const std::string& name, const std::optional<std::string>& value);
    /// After a choice, and when a text field is left.
    void editingFinished();

private:
    [[nodiscard]] QWidget* createComboBox(const OptionInfo& option);
    [[nodiscard]] QWidget* createLineEdit(const OptionInfo& option);

    QFormLayout* m_layout;
    std::map<std::string, QWidget*> m_fields;
    ViewParameters m_defaults;
};

} // namespace taskscape
