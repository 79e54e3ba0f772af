#include "ui/plot/ticks.h"

#include <cmath>

namespace taskscape {
namespace {

/// The multiples of `step` in [minimum, maximum], allowing for the rounding of the division.
QList<double> listMultiples(double minimum, double maximum, double step)
{
    constexpr double tolerance = 1e-9;
    const double first = std::ceil(minimum / step - tolerance);
    QList<double> values;
    for (int index = 0; first + index <= maximum / step + tolerance; ++index)
        values << (first + index) * step + 0.0;
    return values;
}

QStringList formatTicks(const QList<double>& values, int stepExponent)
{
    double magnitude = 0;
    for (const double value : values)
        magnitude = std::max(magnitude, std::abs(value));
    const bool isScientific = magnitude >= 1e6 || (magnitude > 0 && magnitude < 1e-3);
    const int exponent = isScientific ? static_cast<int>(std::floor(std::log10(magnitude) + 1e-9)) : 0;
    QStringList labels;
    for (const double value : values) {
        const QString digits =
            QString::number(value / std::pow(10.0, exponent), 'f', std::max(0, exponent - stepExponent));
        labels << (!isScientific ? digits : value == 0 ? "0" : digits + 'e' + QString::number(exponent));
    }
    return labels;
}

} // namespace

Ticks computeTicks(double minimum, double maximum, int maxCount, bool isInteger)
{
    // Below this relative width, consecutive multiples of a step are not distinct doubles.
    constexpr double minRelativeSpan = 1e-13;
    const double span = maximum - minimum;
    if (!std::isfinite(span) || !(span > minRelativeSpan * std::abs(maximum)) || span < 1e-290)
        return {};
    QList<double> best;
    int bestExponent = 0;
    for (int exponent = static_cast<int>(std::floor(std::log10(span))); !isInteger || exponent >= 0; --exponent) {
        for (const int mantissa : {5, 2, 1}) {
            QList<double> values = listMultiples(minimum, maximum, mantissa * std::pow(10.0, exponent));
            if (values.size() > maxCount && best.size() >= 2)
                return {best, formatTicks(best, bestExponent)};
            best = std::move(values);
            bestExponent = exponent;
        }
    }
    if (best.empty())
        best = listMultiples(minimum, maximum, 1);
    return {best, formatTicks(best, bestExponent)};
}

} // namespace taskscape
