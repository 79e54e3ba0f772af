#pragma once

#include "core/analysis/analysis.h"
#include "core/figure/figure.h"

namespace taskscape {

/// The values of a view's or a query's options, by name, as text.
using ViewParameters = std::map<std::string, std::string>;

/// The values that `option` can have for this result; empty if it takes a number or free text.
[[nodiscard]] std::vector<std::string> listOptionValues(const OptionInfo& option, const Result& result);

/// The result's matrix of `method`, or by default its leading one. Throws InputError if it has no such matrix.
[[nodiscard]] const TaskMatrix& requireMatrix(const Result& result, std::optional<Method> method = {});

/// A result, and the parameters of a view of it. Each getter throws InputError on a value that is not allowed.
class ViewArguments {
public:
    ViewArguments(const Result& input, const std::vector<OptionInfo>& options, ViewParameters parameters,
                  ExecutionContext execution);

    /// Those that were given, without defaults.
    [[nodiscard]] const ViewParameters& getParameters() const { return m_parameters; }
    [[nodiscard]] std::string getText(const std::string& name) const;
    [[nodiscard]] std::optional<double> getNumber(const std::string& name) const;
    [[nodiscard]] std::optional<Index> getTask(const std::string& name) const;
    [[nodiscard]] Method getMethod(const std::string& name, Method defaultMethod) const;

    const Result& result;
    const ExecutionContext context;

private:
    const std::vector<OptionInfo>& m_options;
    ViewParameters m_parameters;
};

struct ViewInfo {
    std::string key;
    std::string title;
    /// What it shows or answers, in a sentence.
    std::string help;
    std::vector<OptionInfo> options = {};
    std::function<Figure(const ViewArguments&)> build = {};
    /// The parameters that a selection sets, if the view follows the selection.
    std::function<ViewParameters(const Result&, const Selection&)> follow = {};
    /// Whether it shows a query, and so has a command too.
    bool isQuery = false;
    /// Whether it takes long enough to run only on request.
    bool isSlow = false;
    /// Whether it also follows a selection that is made in it. Others must not change under the pointer.
    bool followsItself = false;
    /// Whether the window shows its summary, although it is not a query.
    bool showsSummary = false;
    /// The seconds that `build` would take, if the view trains networks.
    std::function<double(const ViewArguments&)> estimateSeconds = {};

    [[nodiscard]] Figure makeFigure(const Result& result, const ViewParameters& parameters,
                                    const ExecutionContext& context = {}) const;
};

// The views that only show a result. `allViews` lists them, with those of the queries.
using ViewMaker = ViewInfo();
ViewMaker labelsView, mapsView, matricesView, qualityView, focusView, sampleMapView, samplesView, trainingView,
    walkView, timingView;

} // namespace taskscape
