#include "ui/panels/number_field.h"

#include <QLineEdit>
#include <QWheelEvent>

namespace taskscape {

NumberField::NumberField(const OptionInfo& option, QWidget* parent) : QAbstractSpinBox(parent), m_option(option)
{
    setFocusPolicy(Qt::StrongFocus);
    lineEdit()->setPlaceholderText(option.defaultValue.empty() ? tr("auto")
                                                               : QString::fromStdString(option.defaultValue));
}

void NumberField::stepBy(int steps)
{
    const std::string shown = (text().isEmpty() ? lineEdit()->placeholderText() : text()).trimmed().toStdString();
    const std::optional<double> current = parseNumber<double>(shown);
    const bool isInteger = m_option.type == OptionType::Integer;
    double value = current.value_or(std::max(m_option.minimum, 0.0));
    // A step is one unit of the leading digit, so that a few of them cross a wide range.
    for (int step = 0; current && step < std::abs(steps); ++step) {
        const double magnitude = std::abs(value) * (steps * value > 0 ? 1.001 : 0.999);
        const double unit =
            std::max(magnitude > 0 ? std::pow(10, std::floor(std::log10(magnitude))) : 0.1, isInteger ? 1.0 : 0.0);
        value += steps > 0 ? unit : -unit;
    }
    const bool isKeyword = !m_option.keyword.empty() && steps < 0 && (!current || *current <= m_option.minimum);
    value = std::clamp(value, m_option.minimum, m_option.maximum);
    lineEdit()->setText(isKeyword   ? QString::fromStdString(m_option.keyword)
                        : isInteger ? QString::number(value, 'f', 0)
                                    : QString::number(value));
    emit editingFinished();
}

QSize NumberField::sizeHint() const
{
    return {fontMetrics().horizontalAdvance("00000000") + 24, QAbstractSpinBox::sizeHint().height()};
}

void NumberField::wheelEvent(QWheelEvent* event)
{
    // Scrolling a panel must not change whichever option passes under the pointer.
    event->ignore();
}

QString describeOption(const OptionInfo& option)
{
    const auto format = [](double value) {
        return value == std::floor(value) ? withCommas(std::lround(value)) : shortNumber(value);
    };
    const std::string range = std::isinf(option.minimum) ? ""
                              : std::isinf(option.maximum)
                                  ? fmt::format(" At least {}.", format(option.minimum))
                                  : fmt::format(" From {} to {}.", format(option.minimum), format(option.maximum));
    return QString::fromStdString(option.help + range);
}

} // namespace taskscape
