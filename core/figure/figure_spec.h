#pragma once

#include "core/figure/page.h"

namespace taskscape {

/// One of the views, and how it is to be shown.
struct ViewSpec {
    std::string view;
    ViewParameters choices = {};
    /// Values of `getPanelOptions`.
    ViewParameters edits = {};

    bool operator==(const ViewSpec&) const = default;
};

/// A view that has been built.
struct ShownView {
    ViewSpec spec;
    FigurePtr figure;
};

/// The edits that a figure can make to a view's panels. "panel" keeps one of them, by its index.
[[nodiscard]] const std::vector<OptionInfo>& getPanelOptions();
/// The edits that apply to `panel`, each with the panel's current text if it is a title, and otherwise empty.
[[nodiscard]] ViewParameters listPanelEdits(const Panel& panel);
/// Throws InputError on an unknown key, an invalid value, or a minimum that is not below its maximum.
void checkPanelEdits(const ViewParameters& edits);

/// A figure to be written to a file.
struct FigureSpec {
    /// A plain name, whose extension gives the format.
    std::string file;
    std::vector<ViewSpec> views;
    /// Values of `getPageOptions`.
    ViewParameters page = {};

    /// `file` without its extension.
    [[nodiscard]] std::string getName() const;
    /// The extension, in lower case and without its dot.
    [[nodiscard]] std::string getFormat() const;
    bool operator==(const FigureSpec&) const = default;
};

/// The views' panels in one figure. `build` is asked once for each view and its choices.
[[nodiscard]] Figure composeFigure(const FigureSpec& spec, const std::function<FigurePtr(const ViewSpec&)>& build);

} // namespace taskscape
