#include "core/data/labels.h"

#include "core/base/text.h"

#include <fmt/format.h>
#include <unicode/bytestream.h>
#include <unicode/normalizer2.h>

#include <cmath>
#include <unordered_map>

namespace taskscape {
namespace {

/// macOS writes "é" as two characters and other systems as one, yet it is one class.
std::string composed(const std::string& name)
{
    UErrorCode status = U_ZERO_ERROR;
    std::string text;
    icu::StringByteSink<std::string> sink(&text);
    icu::Normalizer2::getNFCInstance(status)->normalizeUTF8(0, name, sink, nullptr, status);
    return text;
}

} // namespace

Labels Labels::fromTexts(const std::vector<std::string>& texts)
{
    return fromCodes(firstIndices(std::ssize(texts)), texts);
}

Labels Labels::fromCodes(Indices codes, const std::vector<std::string>& names)
{
    Indices renumbered(names.size(), noLabel);
    std::unordered_map<std::string, std::int32_t> places;
    Labels labels;
    for (auto& code : codes) {
        if (code == noLabel)
            continue;
        if (renumbered[code] == noLabel) {
            auto entry = places.find(names[code]);
            if (entry == places.end()) {
                entry = places.try_emplace(composed(names[code]), static_cast<std::int32_t>(places.size())).first;
                if (places.size() > labels.names.size())
                    labels.names.push_back(entry->first);
            }
            renumbered[code] = entry->second;
        }
        code = renumbered[code];
    }
    const Indices order = naturalOrder(labels.names);
    for (std::int32_t place = 0; place < std::ssize(order); ++place)
        renumbered[order[place]] = place;
    for (auto& code : codes)
        code = code == noLabel ? noLabel : renumbered[code];
    return {std::move(codes), pick(labels.names, order)};
}

Labels Labels::fromNumbers(const Vector& numbers)
{
    std::unordered_map<double, std::int32_t> known;
    std::vector<std::string> names;
    Indices codes(numbers.size(), noLabel);
    // Most values are small whole numbers, for which an array is much faster than the hash table.
    Indices codeBySmallValue(std::min<Index>(numbers.size(), 1 << 16), noLabel);
    for (Index row = 0; row < numbers.size(); ++row) {
        const double value = numbers[row] + 0.0;
        const bool isSmall =
            value >= 0 && value < static_cast<double>(codeBySmallValue.size()) && value == static_cast<int>(value);
        if (isSmall)
            codes[row] = codeBySmallValue[static_cast<int>(value)];
        if (codes[row] != noLabel || !std::isfinite(value))
            continue;
        const auto [entry, isNew] = known.try_emplace(value, static_cast<std::int32_t>(names.size()));
        if (isNew)
            names.push_back(value == std::round(value)           ? fmt::format("{:.0f}", value)
                            : value == static_cast<float>(value) ? fmt::format("{}", static_cast<float>(value))
                                                                 : fmt::format("{}", value));
        codes[row] = entry->second;
        if (isSmall)
            codeBySmallValue[static_cast<int>(value)] = codes[row];
    }
    return fromCodes(std::move(codes), names);
}

std::vector<Index> Labels::counts() const
{
    std::vector<Index> counts(names.size());
    for (const auto code : codes) {
        if (code != noLabel)
            ++counts[code];
    }
    return counts;
}

bool Labels::isLikeClasses() const
{
    return names.size() > 1 && (2 * names.size() <= codes.size() || (codes.size() < 20 && names.size() < codes.size()));
}

} // namespace taskscape
