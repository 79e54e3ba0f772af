#pragma once

#include "core/figure/view.h"

namespace taskscape {

/// The physical form of an exported figure.
struct Page {
    /// In millimetres. With 0, it follows from the panels; 183 mm is a journal's two columns.
    double width = 0;
    double height = 0;
    /// Of ordinary text. Everything else is in proportion.
    double points = 7;
    std::string font = "Arial";
};

struct Venue {
    std::string key;
    std::string title;
    Page page;
};

[[nodiscard]] const std::vector<Venue>& venues();

/// The settings of a whole figure. One without a `defaultValue` is automatic unless it is set.
[[nodiscard]] const std::vector<OptionInfo>& getPageOptions();

/// From "venue", and then "width", "height", "points" and "font". Throws InputError on a bad value or an unknown key.
[[nodiscard]] Page parsePage(const ViewParameters& choices);

} // namespace taskscape
