#include "core/report/methods_text.h"

#include "core/base/text.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

bool hasProjectedPlans(const Result& result)
{
    return result.labels->isProjected || (result.embedding && result.embedding->reference.space);
}

std::string describeWte(const Result& result)
{
    const Options& options = result.options;
    const LabelResult& labels = *result.labels;
    const std::string classes =
        labels.isProjected
            ? "their means and the square roots of their covariances on the leading principal axes"
            : fmt::format("{} MDS in {}{}", options.mds == MdsKind::Smacof ? "SMACOF" : "classical",
                          counted(labels.vectors.cols(), "dimension", "dimensions"),
                          labels.landmarks > 0 ? fmt::format(" against {} landmarks", labels.landmarks) : "");
    return fmt::format(" For Wasserstein task embeddings (Liu et al. 2022), classes were embedded by {}, and each "
                       "task was mapped by exact transport{} from a reference of {}.",
                       classes, hasProjectedPlans(result) ? ", solved on the leading principal axes," : "",
                       options.reference == ReferenceKind::Noise ? "smooth noise" : "rows drawn from the tasks");
}

} // namespace

std::string describeWteProjection(const Result& result)
{
    if (!result.find(Method::Wte) || !hasProjectedPlans(result))
        return {};
    return fmt::format("WTE's {} were computed on the leading principal axes; {} uses all features.\n",
                       result.labels->isProjected ? "label vectors and plans" : "plans",
                       formatMessage(citeOption("wte-space", "full")));
}

std::string methodsParagraph(const Result& result)
{
    const Options& options = result.options;
    const auto setting = [&](const char* name) { return optionSpec(name).get(options); };
    const auto [fewest, most] = std::ranges::minmax(result.tasks, {}, &TaskInfo::rows);
    std::string text = fmt::format("We compared {} as {}, using {}{} rows a task ({} sampling, seed {}, {} weights).",
                                   counted(result.taskCount(), "task", "tasks"), result.space,
                                   fewest.rows() == most.rows() ? "" : withCommas(fewest.rows()) + " to ",
                                   withCommas(most.rows()), setting("sampling"), options.seed(), setting("weights"));
    constexpr std::array labelKinds{"the 2-Wasserstein distance between Gaussians fitted to them",
                                    "the 2-Wasserstein distance between diagonal Gaussians fitted to them",
                                    "the distance between their means",
                                    "the exact 2-Wasserstein distance between their rows"};
    if (std::ranges::any_of(result.matrices, [](const TaskMatrix& matrix) {
            return getMethodInfo(matrix.method).traits.needsLabels && !getMethodInfo(matrix.method).isExperiment();
        }))
        text += fmt::format(" The distance between two classes is {} (covariance divisor {}, shrinkage {}). The ground "
                            "cost is {} times the squared "
                            "Euclidean distance between features plus {} times the squared distance between classes.",
                            labelKinds.at(static_cast<std::size_t>(options.labels.distance)), setting("divisor"),
                            setting("shrinkage"), options.costWeights().features, options.costWeights().labels);
    std::vector<std::string> others;
    for (const TaskMatrix& matrix : result.matrices) {
        if (matrix.method == Method::Otdd)
            text += " OTDD² (Alvarez-Melis and Fusi 2020) is the cost of the exact optimal transport plan, with no "
                    "entropic smoothing.";
        else if (matrix.method == Method::Wte)
            text += describeWte(result);
        else
            others.emplace_back(getMethodInfo(matrix.method).title);
    }
    if (!others.empty())
        text += fmt::format(" We {}report {}.", others.size() < result.matrices.size() ? "also " : "", listed(others));
    if (const Diagnostic* training = findDiagnostic(result.diagnostics, "training"))
        text += " " + training->message;
    return text + fmt::format(" All values are from Taskscape {}.", result.report.version);
}

std::string getProvenance(const Result& result)
{
    std::string text = fmt::format("Taskscape {}. Compared as {}.", result.report.version, result.space);
    for (const TaskInfo& task : result.tasks)
        text += fmt::format(" {}: {} of {} rows, hash {}.", task.name, task.rows(), task.totalRows, task.inputHash);
    for (const auto& [name, value] : getSettings(result.options))
        text += fmt::format(" --{} {}", name, value);
    return text;
}

} // namespace taskscape
