#include "core/queries/panel_text.h"

#include "core/base/text.h"
#include "core/figure/name_prefix.h"

namespace taskscape {

std::string formatSigned(double value, int digits)
{
    return (value > 0 ? "+" : "") + shortNumber(value, digits);
}

std::string formatTruncation(Index maxCount, Index totalCount)
{
    return totalCount > maxCount ? fmt::format(": top {} of {}", maxCount, withCommas(totalCount)) : "";
}

CompactNames::CompactNames(const Result& result) : m_result(result)
{
    std::vector<std::string> names(result.tasks.size());
    std::ranges::transform(result.tasks, names.begin(), &TaskInfo::name);
    if (const NamePrefix prefix = findSharedPrefix(names); prefix.isInAllNames)
        m_prefixLength = prefix.text.size();
}

std::string CompactNames::formatItem(const Item& item) const
{
    return formatName(m_result, item).substr(m_prefixLength);
}

std::string CompactNames::formatTitle(const Item& item) const
{
    return (parseNumber<Index>(formatItem({item.task})) ? "task " : "") + formatItem(item);
}

std::string CompactNames::formatPair(const Item& first, const Item& second, bool isDirected) const
{
    return fmt::format("{} {} {}", formatItem(first), isDirected ? "→" : "×", formatItem(second));
}

} // namespace taskscape
