#pragma once

#include "core/figure/view.h"

#include <QWidget>

namespace taskscape {

/// A field for each of a view's choices: the main ones in a row, and the others behind a button.
class ChoiceFields : public QWidget {
    Q_OBJECT

public:
    explicit ChoiceFields(const ViewInfo& view, QWidget* parent = nullptr);

    /// Lists what the result has to offer, and shows what is chosen.
    void showChoices(const Result& result, const ViewParameters& choices);

signals:
    void chosen(const taskscape::ViewParameters& changes);

private:
    [[nodiscard]] QWidget* createField(const OptionInfo& spec, bool isSlow);

    std::vector<std::pair<const OptionInfo*, QWidget*>> m_fields;
};

} // namespace taskscape
