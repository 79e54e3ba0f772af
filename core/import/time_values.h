#pragma once

#include "core/base/matrix.h"

#include <string_view>

namespace taskscape {

/// Whether the text is a date, a time of day or both: "2024-01-05T10:30Z", "5.1.24", "Jan 5, 2024", "9:30 PM",
/// "2024Q1".
[[nodiscard]] bool isTimeText(std::string_view text);

/// Whether every finite value is a date or a time written as digits, such as 20240105 or 20240105103000.
/// Months, such as 202401, count only if `acceptsMonths`, since many measurements look like them.
[[nodiscard]] bool areCompactDates(const Vector& values, bool acceptsMonths);

/// Whether the range lies between the years 1990 and 2040 as Unix time, in seconds, ms, µs or ns.
[[nodiscard]] bool isUnixTimeRange(double minimum, double maximum);

} // namespace taskscape
