#include "core/base/text.h"
#include "core/figure/views.h"
#include "core/numerics/products.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

/// Past this, a table of embedded distances is larger than anything else in a result.
constexpr Index maxDrawnClasses = 2500;

enum class LabelView { Distances, Embedded, Error };

bool hasLabelDistances(const LabelResult& labels)
{
    const Index knownCount = labels.squared.size() - labels.squared.array().isNaN().count();
    return knownCount > (labels.squared.size() == 1 ? 0 : labels.squared.rows());
}

Figure tableFigure(const ViewArguments& arguments, LabelView view)
{
    const Result& result = arguments.result;
    constexpr std::array names{"labels", "labels-embedded", "labels-error"};
    constexpr std::array titles{"Label distances", "Embedded label distances", "Error of the embedding"};
    constexpr std::array quantities{"Label distance²", "Embedded distance²", "Embedded² − label²"};
    const auto which = static_cast<std::size_t>(view);
    Figure figure{names.at(which), {{titles.at(which), {}, Notice{}, 1.12}}};
    Panel& panel = figure.panels.front();
    const LabelResult& labels = *result.labels;
    const bool hasTable = hasLabelDistances(labels);
    if (view != LabelView::Embedded && !hasTable) {
        panel.content = Notice{
            !result.report.finished ? "Not computed yet."
            : labels.landmarks > 0  ? "With landmarks there is no label distance matrix. See the embedded distances."
            : labels.squared.size() == 0 ? "There are too many classes to draw."
            : labels.isProjected
                ? "WTE alone needs no exact label distances. Add OTDD, or set the label distance matrix to full."
                : "These methods use no label distance matrix."};
        return figure;
    }
    if (view != LabelView::Distances && (labels.vectors.rows() == 0 || labels.vectors.rows() > maxDrawnClasses)) {
        panel.content = withoutVectors(result);
        return figure;
    }

    const auto sideFor = [&](const char* key) {
        const auto task = arguments.getTask(key);
        return classSide(result, task ? Indices{static_cast<std::int32_t>(*task)} : firstIndices(result.taskCount()));
    };
    Heatmap heatmap{quantities.at(which), {}, sideFor("rows"), sideFor("columns")};
    const std::vector<Index> starts = result.getClassOffsets();
    const auto partOfTable = [&](const Matrix& table) -> Matrix {
        return table.block(starts[heatmap.rows.items.front().task], starts[heatmap.columns.items.front().task],
                           std::ssize(heatmap.rows.items), std::ssize(heatmap.columns.items));
    };
    heatmap.values =
        partOfTable(view == LabelView::Distances ? labels.squared : squaredDistances(labels.vectors, labels.vectors));
    const Matrix distances = hasTable ? partOfTable(labels.squared) : heatmap.values;
    constexpr std::array kinds{"Bures–Wasserstein", "diagonal Gaussians", "class means", "exact transport"};
    panel.subtitle =
        view != LabelView::Distances
            ? embeddingSummary(labels)
            : fmt::format("{}, {}", kinds.at(static_cast<std::size_t>(result.options.labels.distance)),
                          heatmap.rows.items == heatmap.columns.items
                              ? counted(heatmap.values.rows(), "class", "classes")
                              : fmt::format("{} × {} classes", heatmap.values.rows(), heatmap.values.cols()));
    std::optional<std::pair<double, double>> range;
    if (view == LabelView::Error) {
        heatmap.values -= distances;
        heatmap.map = ColourMap::Diverging;
        const double largest = distances.maxCoeff<Eigen::PropagateNumbers>();
        const double worst = heatmap.values.cwiseAbs().maxCoeff<Eigen::PropagateNumbers>();
        panel.subtitle +=
            fmt::format("; at most {:.2f}% of the largest distance²", largest > 0 ? 100 * worst / largest : 0);
        heatmap.diagonal = Visibility::Hidden;
        // Rounding errors must not look like a pattern.
        const double reach = std::max(worst, 1e-3 * largest);
        range = {-reach, reach};
        heatmap.decimals = reach > 0 ? std::max(0, 1 - static_cast<int>(std::floor(std::log10(reach)))) : 0;
    }
    arrangeHeatmaps({&heatmap}, arguments, range, &distances);
    panel.content = std::move(heatmap);
    return figure;
}

Figure labelFigure(const ViewArguments& arguments)
{
    const std::string show = arguments.getText("show");
    if (show == "error" || show == "embedded")
        return tableFigure(arguments, show == "error" ? LabelView::Error : LabelView::Embedded);
    if (show != "all three") {
        const LabelResult& labels = *arguments.result.labels;
        const bool hasOnlyVectors = labels.isProjected && !hasLabelDistances(labels);
        Figure figure = tableFigure(arguments, hasOnlyVectors ? LabelView::Embedded : LabelView::Distances);
        figure.name = "labels";
        return figure;
    }
    Figure figure{"labels", {}};
    for (const LabelView view : {LabelView::Distances, LabelView::Embedded, LabelView::Error})
        figure.panels.push_back(std::move(tableFigure(arguments, view).panels.front()));
    auto* distances = std::get_if<Heatmap>(&figure.panels[0].content);
    if (auto* embedded = std::get_if<Heatmap>(&figure.panels[1].content); distances && embedded)
        shareColourScale({distances, embedded});
    return figure;
}

} // namespace

std::string embeddingSummary(const LabelResult& labels)
{
    if (labels.landmarks > 0)
        return fmt::format("embedded with {} landmarks", labels.landmarks);
    if (std::isnan(labels.stress))
        return "approximate, from projected features";
    return fmt::format("{}, stress {:.3f}", counted(labels.vectors.cols(), "dimension", "dimensions"), labels.stress);
}

Notice withoutVectors(const Result& result)
{
    return {!result.find(Method::Wte) ? "Label vectors come with the method WTE."
            : result.report.finished  ? "There are too many classes to draw."
                                      : "Not computed yet."};
}

ViewInfo labelsView()
{
    return {"labels", "Labels",
            "Squared distances between classes, their approximation by the label vectors, or its error.",
            withHeatmapChoices({{"show",
                                 "Show",
                                 "The label distances, those between the label vectors, or the error of those.",
                                 OptionType::Choice,
                                 {"distances", "embedded", "error", "all three"},
                                 true},
                                {"rows", "Rows", "One task's classes, or all.", OptionType::Task},
                                {"columns", "Columns", "One task's classes, or all.", OptionType::Task}}),
            labelFigure};
}

} // namespace taskscape
