#include "core/base/text.h"
#include "core/figure/excerpt.h"
#include "core/figure/views.h"
#include "core/numerics/products.h"

#include <fmt/format.h>

#include <numbers>

namespace taskscape {
namespace {

Scatter emptyMap(const Matrix& plane, double totalSquares)
{
    const auto title = [&](Index axis) {
        return totalSquares > 0
                   ? fmt::format("MDS {} ({:.0f}%)", axis + 1, 100 * plane.col(axis).squaredNorm() / totalSquares)
                   : fmt::format("MDS {}", axis + 1);
    };
    return {title(0), title(1), {}, true};
}

/// A map in two dimensions cannot keep every distance. These show where it does not.
void decorate(Scatter& map, const Matrix& squared, const ViewArguments& arguments)
{
    const Index count = std::ssize(map.marks);
    if (arguments.getText("marks") == "images" && !arguments.result.inputs.tasks.empty() && count <= 1000) {
        const Pictures pictures(arguments.result);
        Selection samples;
        for (const Mark& mark : map.marks)
            samples.push_back(
                sampleItem(arguments.result, mark.items.front().task, pictures.typicalRow(mark.items.front())));
        std::vector<Gallery::Tile> tiles = pictures.makeTiles(samples);
        for (Index index = 0; index < count; ++index) {
            map.marks[index].picture = std::move(tiles[index].picture);
            if (const std::optional<std::string>& text = tiles[index].text)
                map.marks[index].name += ": " + makeExcerpt(*text, 80);
        }
    }
    if (squared.rows() != count || !squared.allFinite())
        return;
    Vector stresses(count);
    const Index neighbours = std::min(static_cast<Index>(arguments.getNumber("neighbours").value_or(0)), count - 1);
    for (Index point = 0; point < count; ++point) {
        const Mark& mark = map.marks[point];
        const RowVector drawn = RowVector::NullaryExpr(
            count, [&](Index other) { return std::hypot(mark.x - map.marks[other].x, mark.y - map.marks[other].y); });
        stresses[point] =
            (drawn - squared.row(point).cwiseSqrt()).norm() / std::max(std::sqrt(squared.row(point).sum()), 1e-300);
        Indices order = indicesBesides(count, {static_cast<std::int32_t>(point)});
        std::ranges::partial_sort(order, order.begin() + neighbours, {},
                                  [&](auto other) { return squared(point, other); });
        for (Index k = 0; k < neighbours; ++k)
            map.links.push_back({point, order[k]});
    }
    for (Index point = 0; arguments.getText("marks") == "stress" && point < count; ++point) {
        map.marks[point].size = 0.5 + 1.7 * std::sqrt(stresses[point] / std::max(stresses.maxCoeff(), 0.05));
        map.marks[point].name += fmt::format(", stress {:.2f}", stresses[point]);
    }
}

/// The stress of `plane`, the two-dimensional picture, rather than that of the label vectors.
std::string describeClassMap(const LabelResult& labels, const Matrix& plane)
{
    const std::string dimensions =
        labels.vectors.cols() > 2 ? fmt::format("2 of {} dimensions", labels.vectors.cols()) : "all dimensions";
    if (labels.squared.rows() == plane.rows() && labels.squared.allFinite())
        return fmt::format("{}; stress {:.2f}", dimensions, computeStress(labels.squared, plane));
    const Indices sample = spreadIndices(plane.rows(), maxLabelMatrixClasses);
    const Matrix vectors = labels.vectors(sample, Eigen::all);
    return fmt::format("{}; stress {:.2f} against {}label vectors", dimensions,
                       computeStress(squaredDistances(vectors, vectors), plane(sample, Eigen::all)),
                       vectors.rows() < plane.rows() ? withCommas(vectors.rows()) + " of the " : "the ");
}

Panel classMap(const ViewArguments& arguments)
{
    const Result& result = arguments.result;
    const LabelResult& labels = *result.labels;
    if (labels.vectors.rows() == 0)
        return {"Classes", {}, withoutVectors(result), 1.3};
    const Matrix plane = projectToPlane(labels.vectors, labels.landmarks == 0);
    // The axes' percentages are of the label distances' variance, of which short label vectors keep only a part.
    const double keptVariance = (labels.vectors.rowwise() - RowVector(labels.vectors.colwise().mean())).squaredNorm();
    const double totalVariance = labels.squared.sum() / static_cast<double>(2 * plane.rows());
    Scatter map = emptyMap(plane, std::fmax(keptVariance, totalVariance));
    const HeatmapSide side = classSide(result, firstIndices(result.taskCount()));
    for (Index label = 0; label < plane.rows(); ++label)
        map.marks.push_back(
            {plane(label, 0), plane(label, 1), side.shortNames[label], side.names[label], {side.items[label]}});
    for (std::size_t task = 0; side.bands.size() <= 12 && task < side.bands.size(); ++task)
        map.legend.push_back(side.bands[task].name);
    decorate(map, labels.squared, arguments);
    return {"Classes", describeClassMap(labels, plane), std::move(map), 1.3};
}

Panel rankingPanel(const Result& result, const TaskMatrix& matrix, Index target)
{
    constexpr Index maxBars = 30;
    Bars bars{std::string(getMethodInfo(matrix.method).title)};
    const std::vector<Index> order = ranking(matrix, target);
    for (Index place = 0; place < std::min(std::ssize(order), maxBars); ++place) {
        const double value = matrix.values(order[place], target);
        const char* mark = matrix.cell(order[place], target) == Cell::Estimated ? "≈" : "";
        bars.bars.push_back(
            {result.tasks[order[place]].name, value, mark + shortNumber(value), {{order[place]}, {target}}});
    }
    const std::string subtitle =
        "by " + bars.quantity +
        (std::ssize(order) > maxBars ? fmt::format("; the nearest {} of {}", maxBars, order.size()) : "");
    return {"Nearest to " + result.tasks[target].name, subtitle, std::move(bars)};
}

Panel taskMap(const ViewArguments& arguments)
{
    const Result& result = arguments.result;
    const TaskMatrix& matrix = *result.find(arguments.getMethod("method", result.leading().method));
    if (result.getTarget())
        return rankingPanel(result, matrix, *result.getTarget());
    const Matrix squared = squaredTaskDistances(matrix);
    if (squared.size() == 0)
        return {"Tasks", {}, Notice{"The map needs every pair."}};
    auto [map, stress] = taskScatter(result, squared);
    decorate(map, squared, arguments);
    return {"Tasks",
            fmt::format("from {}{}; stress {:.2f}", getMethodInfo(matrix.method).title,
                        getMethodInfo(matrix.method).isDirected() ? ", both ways" : "", stress),
            std::move(map)};
}

Figure qualityFigure(const ViewArguments& arguments)
{
    constexpr Index maxPairs = 100'000;
    const Result& result = arguments.result;
    const bool ofTasks = arguments.getText("of") == "tasks";
    const Matrix squared =
        ofTasks ? squaredTaskDistances(*result.find(arguments.getMethod("method", result.leading().method)))
                : result.labels->squared;
    if (squared.rows() < 2 || !squared.allFinite() || (!ofTasks && result.labels->vectors.rows() == 0))
        return {"map-quality",
                {{"Map quality",
                  {},
                  ofTasks ? Notice{"This needs every pair of two tasks or more."} : withoutVectors(result)}}};
    const Embedding tasks = ofTasks ? embedInPlane(squared) : Embedding();
    const Matrix plane = projectToPlane(ofTasks ? tasks.points : result.labels->vectors, true);
    const HeatmapSide side = (ofTasks ? taskSide : classSide)(result, firstIndices(result.taskCount()));

    Scatter shepard{"True distance", "Distance on the map"};
    shepard.guide = LineFit{1, 0};
    const Index stride = divideUp(squared.size() / 2, maxPairs);
    for (Index a = 0, pair = 0; a < squared.rows(); ++a) {
        for (Index b = 0; b < a; ++b) {
            if (pair++ % stride == 0)
                shepard.marks.push_back({std::sqrt(squared(a, b)),
                                         (plane.row(a) - plane.row(b)).norm(),
                                         {},
                                         side.names[b] + " × " + side.names[a],
                                         {side.items[b], side.items[a]}});
        }
    }
    const Vector& values = ofTasks ? tasks.spectrum : result.labels->spectrum;
    Scatter spectrum{"Axis", "Eigenvalue"};
    spectrum.guide = LineFit{};
    for (Index axis = 0; axis < values.size(); ++axis) {
        spectrum.marks.push_back(
            {static_cast<double>(axis + 1), values[axis], {}, fmt::format("Axis {}", axis + 1), {}, axis < 2 ? 3 : 0});
        if (axis > 0)
            spectrum.links.push_back({axis - 1, axis});
    }
    const double total = std::max(values.cwiseAbs().sum(), 1e-300);
    const double negative = -values.cwiseMin(0).sum() / total;
    return {"map-quality",
            {{"Shepard plot",
              fmt::format("{}; stress {:.2f}{}", arguments.getText("of"), computeStress(squared, plane),
                          stride > 1 ? fmt::format("; 1 in {} pairs", stride) : ""),
              std::move(shepard)},
             {"Spectrum",
              fmt::format("{:.0f}% of variance explained{}",
                          100 * values.head(std::min<Index>(2, values.size())).sum() / total,
                          negative > 1e-3 ? fmt::format("; not Euclidean: {:.1f}% is negative", 100 * negative) : ""),
              std::move(spectrum)}}};
}

Figure focusFigure(const ViewArguments& arguments)
{
    const Result& result = arguments.result;
    const TaskMatrix& matrix = *result.find(arguments.getMethod("method", result.leading().method));
    const Index target = arguments.getTask("target").value_or(result.getTarget().value_or(result.taskCount() - 1));
    const std::vector<Index> others = ranking(matrix, target);
    if (others.empty())
        return {"focus", {{"Focus", {}, Notice{"No other task has a distance to this one yet."}}}};
    const MethodInfo& method = getMethodInfo(matrix.method);
    // Alike tasks lie in alike directions where that is known, evenly spaced so that their names have room.
    const std::vector<Index> around = orderByAngle(squaredTaskDistances(matrix), others);
    const std::string& name = result.tasks[target].name;
    Scatter map{{}, {}, {{0, 0, name, name, {{target}}}}, true};
    const Matrix remoteness = matrix.remoteness();
    double farthest = 0;
    for (Index place = 0; place < std::ssize(around); ++place) {
        const double value = remoteness(around[place], target);
        const double radius = method.isSquared() ? std::sqrt(value) : value;
        const double angle =
            2 * std::numbers::pi * (static_cast<double>(place) + 0.5) / static_cast<double>(around.size());
        const std::string& other = result.tasks[around[place]].name;
        map.marks.push_back({radius * std::sin(angle),
                             radius * std::cos(angle),
                             other,
                             fmt::format("{}\nDistance: {:.6g}", other, radius),
                             {{around[place]}, {target}},
                             around[place]});
        map.links.push_back({0, place + 1});
        farthest = std::max(farthest, radius);
    }
    const double unit = farthest > 0 ? std::pow(10, std::floor(std::log10(farthest / 2))) : 1;
    const double step = unit * (farthest > 10 * unit ? 5 : farthest > 4 * unit ? 2 : 1);
    while (map.rings.empty() || map.rings.back() + step / 2 < farthest)
        map.rings.push_back(step * static_cast<double>(map.rings.size() + 1));
    return {"focus",
            {{"Around " + name,
              fmt::format("each at its {} {}", method.isScore() ? "shortfall from the best" : "exact",
                          method.title.substr(0, method.title.find("²"))),
              std::move(map)}}};
}

OptionInfo taskMethodChoice()
{
    return {"method", "Method", "The measure of the distance between tasks.", OptionType::Method, {}, true};
}

} // namespace

std::pair<Scatter, double> taskScatter(const Result& result, const Matrix& squared)
{
    const Embedding embedding = embedInPlane(squared);
    const Matrix& plane = embedding.points;
    Scatter map = emptyMap(plane, 0);
    for (Index task = 0; task < result.taskCount(); ++task)
        map.marks.push_back(
            {plane(task, 0), plane(task, 1), result.tasks[task].name, result.tasks[task].name, {{task}}});
    return {std::move(map), embedding.stress};
}

ViewInfo mapsView()
{
    return {"maps",
            "Maps",
            "The classes and the tasks in two dimensions, by MDS. With a target, its ranking.",
            {taskMethodChoice(),
             {"marks",
              "Markers",
              "Shapes; a typical sample of each; or sized by their stress.",
              OptionType::Choice,
              {"shapes", "images", "stress"},
              true},
             {"neighbours",
              "Nearest neighbours",
              "Joins each point to this many of its nearest neighbours by true distance.",
              OptionType::Choice,
              {"0", "1", "2", "3"}}},
            [](const ViewArguments& arguments) { return Figure{"mds", {classMap(arguments), taskMap(arguments)}}; }};
}

ViewInfo qualityView()
{
    return {"quality",
            "Map Quality",
            "How far a map's distances are from the true ones, and how many axes those need.",
            {{"of", "Map", "Which map.", OptionType::Choice, {"classes", "tasks"}, true}, taskMethodChoice()},
            qualityFigure};
}

ViewInfo focusView()
{
    return {"focus",
            "Focus",
            "One task at the centre, and the others at their exact distances from it.",
            {{"target", "Target", "The task at the centre.", OptionType::Task, {}, true}, taskMethodChoice()},
            focusFigure,
            targetChoice};
}

} // namespace taskscape
