#pragma once

#include "core/queries/registry.h"

#include <QString>

namespace taskscape::test {

/// The content of the panel with this title. Throws if there is none, or if it is of another type.
template <typename Content>
[[nodiscard]] const Content& getPanelContent(const Figure& figure, std::string_view title)
{
    return std::get<Content>(
        figure.panels.at(std::ranges::find(figure.panels, title, &Panel::title) - figure.panels.begin()).content);
}

/// Throws unless the figure's first panel is a notice.
[[nodiscard]] inline QString getNoticeText(const Figure& figure)
{
    return QString::fromStdString(std::get<Notice>(figure.panels.at(0).content).text);
}

/// Throws unless the report has this fact, and it is a number.
[[nodiscard]] inline double getFact(const Report& report, const std::string& key)
{
    const auto found = std::ranges::find(report.facts, key, &std::pair<std::string, Datum>::first);
    return std::get<double>(report.facts.at(found - report.facts.begin()).second);
}

} // namespace taskscape::test
