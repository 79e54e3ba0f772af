#include "core/base/text.h"
#include "core/figure/views.h"
#include "core/training/message.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

constexpr std::array<std::pair<Method, const char*>, 3> walkKinds{
    {{Method::Coupled, "coupled"}, {Method::Uncoupled, "uncoupled"}, {Method::Finetune, "fine-tuning"}}};

/// One pair's walks. A result from a file has no rows, and so no pictures.
class Walks {
public:
    Walks(const Result& result, TaskPair cell) : m_result(result), m_cell(std::move(cell)) {}

    [[nodiscard]] const Matrix* trace(Method method, const std::string& name) const
    {
        const TaskMatrix* matrix = m_result.find(method);
        if (!matrix || !matrix->traces.contains(m_cell))
            return nullptr;
        const Traces& traces = *matrix->traces.at(m_cell);
        return traces.contains(name) ? &traces.at(name) : nullptr;
    }

    [[nodiscard]] Scatter along(std::string yTitle, PathColumn column) const
    {
        Scatter scatter{"Fraction of the trajectory", std::move(yTitle)};
        for (const auto& [method, name] : walkKinds) {
            if (const Matrix* path = trace(method, "path"))
                addCurve(scatter, name, path->col(PathTime), path->col(column));
        }
        return scatter;
    }

    [[nodiscard]] Panel convergence(const Matrix& distances) const
    {
        Scatter scatter{"Iteration", "Coupled distance"};
        addCurve(scatter, "coupled", Vector::LinSpaced(distances.rows(), 1, static_cast<double>(distances.rows())),
                 distances.col(0));
        scatter.legend.clear();
        return {"Convergence", fmt::format("ends at {}", shortNumber(distances(distances.rows() - 1, 0))),
                std::move(scatter)};
    }

    [[nodiscard]] Panel gap(const Matrix& path) const
    {
        Scatter scatter{"Fraction of the trajectory", "Loss on mixed pairs"};
        for (const auto& [name, column] :
             {std::pair{"training", PathTrainingLoss}, {"held out", PathHeldOutLoss}, {"change", PathLossChange}})
            addCurve(scatter, name, path.col(PathTime), path.col(column));
        const auto detail = [&](const char* name) {
            const auto& details = m_result.find(Method::Coupled)->details;
            return shortNumber(details.contains(name) ? details.at(name)(m_cell.first, m_cell.second) : missing, 2);
        };
        return {"Generalisation gap",
                fmt::format("{}; Theorem 7 suggests at most {}", detail("gap"), detail("gap_bound")),
                std::move(scatter)};
    }

    /// Whether these can be the coupling and the rows of this pair, which a damaged file's need not be.
    [[nodiscard]] bool fits(const Matrix& coupling, const Matrix& rows) const
    {
        const auto isOf = [&](Index column, Index task) {
            return (rows.col(column).array() >= 0 &&
                    rows.col(column).array() < static_cast<double>(m_result.tasks[task].rows()))
                .all();
        };
        return rows.cols() == 2 && rows.rows() == coupling.rows() && coupling.rows() % coupling.cols() == 0 &&
               isOf(0, m_cell.first) && isOf(1, m_cell.second);
    }

    [[nodiscard]] Panel blocks(const Matrix& coupling, const Matrix& rows) const
    {
        const Index block = coupling.cols();
        const Index count = std::min(coupling.rows(), std::max<Index>(60 / block, 1) * block);
        Heatmap heatmap{"Fraction of the row", Matrix::Constant(count, count, missing), {}, {}};
        for (Index row = 0; row < count; ++row) {
            heatmap.values.row(row).segment(row / block * block, block) =
                static_cast<double>(block) * coupling.row(row);
            for (const auto& [side, task, column] :
                 {std::tuple(&heatmap.rows, m_cell.first, 0), std::tuple(&heatmap.columns, m_cell.second, 1)}) {
                side->names.push_back(formatName(
                    m_result,
                    side->items.emplace_back(sampleItem(m_result, task, static_cast<Index>(rows(row, column))))));
                side->shortNames.emplace_back();
            }
        }
        heatmap.colourIn(std::pair(0.0, 1.0));
        return {"The coupling", fmt::format("{} of its {} blocks", count / block, coupling.rows() / block),
                std::move(heatmap)};
    }

    [[nodiscard]] Panel mixtures(const Matrix& coupling, const Matrix& rows) const
    {
        const Pictures pictures(m_result);
        std::array<Selection, 2> samples;
        for (const Index row : spreadIndices(coupling.rows(), 5)) {
            Index partner = 0;
            coupling.row(row).maxCoeff(&partner);
            const auto to = static_cast<Index>(rows(row - row % coupling.cols() + partner, 1));
            samples[0].push_back(sampleItem(m_result, m_cell.first, static_cast<Index>(rows(row, 0))));
            samples[1].push_back(sampleItem(m_result, m_cell.second, to));
        }
        const std::vector<Gallery::Tile> sources = pictures.makeTiles(samples[0]);
        const std::vector<Gallery::Tile> partners = pictures.makeTiles(samples[1]);
        // A mix of encoded features has no original.
        if (pictures.areTexts() || hasOriginalImages(m_result))
            return {"Coupled samples", "each source row and its partner",
                    Gallery{{{m_result.tasks[m_cell.first].name, sources},
                             {m_result.tasks[m_cell.second].name, partners}}}};
        const auto getFeatures = [&](const Item& item) {
            return m_result.inputs.tasks[item.task]->features()->values(item.row.value(), 1);
        };
        Gallery gallery;
        for (std::size_t index = 0; index < sources.size(); ++index) {
            const RowVector start = getFeatures(samples[0][index]);
            const RowVector end = getFeatures(samples[1][index]);
            std::vector<Gallery::Tile>& tiles = gallery.rows.emplace_back().tiles;
            tiles.push_back(sources[index]);
            for (const double fraction : {0.25, 0.5, 0.75})
                tiles.push_back({pictures.of((1 - fraction) * start + fraction * end),
                                 {},
                                 fmt::format("{:.0f}% of the way", 100 * fraction),
                                 {}});
            tiles.push_back(partners[index]);
        }
        return {"Mixed inputs", "from a source row to its partner", std::move(gallery)};
    }

private:
    const Result& m_result;
    TaskPair m_cell;
};

/// The first that was walked among those that agree with the choices.
std::optional<TaskPair> walkedPair(const ViewArguments& arguments)
{
    const std::optional<Index> source = arguments.getTask("source");
    const std::optional<Index> target = arguments.getTask("target");
    for (const auto& kind : walkKinds) {
        const TaskMatrix* matrix = arguments.result.find(kind.first);
        if (!matrix)
            continue;
        for (const auto& entry : matrix->traces) {
            if (const TaskPair cell = entry.first;
                source.value_or(cell.first) == cell.first && target.value_or(cell.second) == cell.second)
                return cell;
        }
    }
    return std::nullopt;
}

Figure walkFigure(const ViewArguments& arguments)
{
    const Result& result = arguments.result;
    const std::optional<TaskPair> cell = walkedPair(arguments);
    if (!cell)
        return {
            "walk",
            {{"Training trajectory",
              {},
              Notice{
                  "There is no trajectory from this source to this target. Run the coupled, uncoupled or fine-tuning "
                  "distance."}}}};
    const Walks walks(result, *cell);
    Figure figure{"walk",
                  {{fmt::format("{} → {}", result.tasks[cell->first].name, result.tasks[cell->second].name),
                    formatBudget(result) + "; first repeat" +
                        (walks.trace(Method::Finetune, "path") ? "; finer steps for fine-tuning" : ""),
                    walks.along("Fisher–Rao length", PathLength)},
                   {"Accuracy on the target", "on its test rows", walks.along("Accuracy", PathAccuracy)}},
                  3};
    if (const Matrix* distances = walks.trace(Method::Coupled, "iterations"))
        figure.panels.push_back(walks.convergence(*distances));
    if (const Matrix* path = walks.trace(Method::Coupled, "path"))
        figure.panels.push_back(walks.gap(*path));
    const Matrix* coupling = walks.trace(Method::Coupled, "coupling");
    const Matrix* rows = walks.trace(Method::Coupled, "rows");
    if (coupling && rows && walks.fits(*coupling, *rows)) {
        figure.panels.push_back(walks.blocks(*coupling, *rows));
        if (!result.inputs.tasks.empty())
            figure.panels.push_back(walks.mixtures(*coupling, *rows));
    }
    figure.columns = std::min<Index>(figure.columns, std::ssize(figure.panels));
    return figure;
}

} // namespace

ViewInfo walkView()
{
    return {"walk",
            "Training Trajectory",
            "How a network moves from one task to another: the length so far, its accuracy, the coupling and the mixed "
            "inputs.",
            {{"source", "Source", "The source task.", OptionType::Task, {}, true},
             {"target", "Target", "The target task.", OptionType::Task, {}, true}},
            walkFigure,
            [](const Result& result, const Selection& selection) {
                return pairChoices(result, selection, "source", "target");
            }};
}

} // namespace taskscape
