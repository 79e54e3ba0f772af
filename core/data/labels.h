#pragma once

#include "core/base/matrix.h"

#include <string>

namespace taskscape {

/// The code of a row that has no value. A finished dataset's labels have none.
inline constexpr std::int32_t noLabel = -1;

struct Labels {
    /// Each row's index into `names`.
    Indices codes;
    /// In natural order. A class is identified by its name, never by its position.
    std::vector<std::string> names;

    [[nodiscard]] static Labels fromTexts(const std::vector<std::string>& texts);
    /// Codes that index `names`, which may be in any order, repeated or unused.
    [[nodiscard]] static Labels fromCodes(Indices codes, const std::vector<std::string>& names);
    /// Named as the shortest text that gives the number back. One that is not finite is `noLabel`.
    [[nodiscard]] static Labels fromNumbers(const Vector& numbers);

    [[nodiscard]] std::vector<Index> counts() const;
    [[nodiscard]] Labels ofRows(const Indices& rows) const { return fromCodes(pick(codes, rows), names); }
    /// Whether there are several values, and rows share them, as they do not an identifier or a measurement.
    [[nodiscard]] bool isLikeClasses() const;
};

/// Whether every number that is there is whole.
[[nodiscard]] inline bool isWhole(const Vector& numbers)
{
    return std::ranges::none_of(numbers, [](double number) { return std::abs(number - std::floor(number)) > 0; });
}

} // namespace taskscape
