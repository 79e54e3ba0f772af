#pragma once

#include "core/base/option_table.h"

#include <QAbstractSpinBox>

namespace taskscape {

/// A spin box for an option that takes a number within a range, or a keyword such as "auto".
class NumberField : public QAbstractSpinBox {
    Q_OBJECT

public:
    /// `option` must outlive it.
    explicit NumberField(const OptionInfo& option, QWidget* parent = nullptr);

    [[nodiscard]] QLineEdit& getEditor() const { return *lineEdit(); }
    void stepBy(int steps) override;
    [[nodiscard]] QSize sizeHint() const override;

protected:
    [[nodiscard]] StepEnabled stepEnabled() const override { return StepUpEnabled | StepDownEnabled; }
    void wheelEvent(QWheelEvent* event) override;

private:
    const OptionInfo& m_option;
};

/// The option's help, with its range if it has one.
[[nodiscard]] QString describeOption(const OptionInfo& option);

} // namespace taskscape
