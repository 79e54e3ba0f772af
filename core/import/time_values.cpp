#include "core/import/time_values.h"

#include "core/base/text.h"

#include <regex>

namespace taskscape {

bool isTimeText(std::string_view text)
{
    constexpr std::size_t maxLength = 64;
    static const std::regex pattern = [] {
        const std::string day = R"((?:[0-2]?\d|3[01])(?:st|nd|rd|th)?)";
        const std::string month = R"((?:0?[1-9]|1[0-2]))";
        // English, German, French, Spanish, Italian, Portuguese and Dutch names start in these ways.
        const std::string monthName =
            "(?:jan|ene|gen|feb|f\xC3\xA9v|fev|mar|m\xC3\xA4r|mrz|maa|mrt|apr|avr|abr|may|mai|mag|"
            "mei|jun|jui|giu|jul|lug|aug|ao|ago|sep|set|oct|okt|ott|out|nov|dec|dez|dic|"
            "d\xC3\xA9"
            R"(c)[^\d ,./-]*\.?)";
        const std::string year = R"((?:1[6-9]|2[01])\d\d)";
        const std::string anyYear = "(?:" + year + R"(|'?\d\d))";
        const std::string gap = "(?:[-/., ]+| de )?";
        const std::string date = year + "[-/._ ] ?" + month + "[-/._ ] ?" + day + R"(\.?|)" + year + "[-/]" + month +
                                 "|" + month + "[-/]" + year + "|" + day + "[-/] ?" + day + "[-/] ?" + anyYear + "|" +
                                 day + R"(\. ?)" + month + R"(\. ?)" + anyYear + "|" + day + gap + monthName +
                                 "(?:" + gap + anyYear + ")?|" + monthName + gap + day + "(?:" + gap + anyYear + ")?|" +
                                 monthName + gap + anyYear + "|" + year + gap + monthName + "(?:" + gap + day + ")?|" +
                                 year + R"([- ]?(?:q[1-4]|w\d\d(?:-\d)?|m\d\d)|q[1-4][- ])" + year + "|" + year + "年" +
                                 month + "月(?:" + day + "日)?";
        const std::string zone = R"((?: ?(?:z|[a-z]{2,4}t|utc|gmt)?(?: ?[-+]\d\d:?(?:\d\d)?)?))";
        const std::string time = R"([0-2]?\d:[0-5]\d(?::[0-6]\d(?:[.,:]\d+)?)?(?: ?[ap]\.?m\.?)?)" + zone;
        const std::string weekday = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?";
        return std::regex(weekday + "(?:" + date + ")(?:(?:[t_:]|,? +|,? at )(?:" + time + R"(|\d\d\.\d\d\.\d\d)(?: )" +
                          year + ")?)?|" + time + R"(|[0-2]\d\.[0-5]\d\.[0-5]\d|)" + year +
                          R"(\d{4}[t_ -](?:\d{4,6}z?|)" + time + ")");
    }();
    return text.size() <= maxLength && text.find_first_of("0123456789") != std::string_view::npos &&
           std::regex_match(lowerCase(text), pattern);
}

bool areCompactDates(const Vector& values, bool acceptsMonths)
{
    const auto hasFormat = [&](double divisor, bool hasDay) {
        return std::ranges::all_of(values, [&](double value) {
            if (std::isnan(value))
                return true;
            const double date = std::floor(value / divisor) * (hasDay ? 1 : 100) + (hasDay ? 0 : 1);
            if (!(date > 19000000 && date < 21000000))
                return false;
            const auto digits = static_cast<int>(date);
            return digits % 100 >= 1 && digits % 100 <= 31 && digits / 100 % 100 >= 1 && digits / 100 % 100 <= 12;
        });
    };
    return hasFormat(1, true) || hasFormat(1e2, true) || hasFormat(1e4, true) || hasFormat(1e6, true) ||
           (acceptsMonths && hasFormat(1, false));
}

bool isUnixTimeRange(double minimum, double maximum)
{
    return std::ranges::any_of(std::array{1.0, 1e3, 1e6, 1e9},
                               [&](double unit) { return minimum > 6.3e8 * unit && maximum < 2.21e9 * unit; });
}

} // namespace taskscape
