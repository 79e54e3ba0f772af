#include "app/cli/outputs.h"

#include "app/cli/figures/render_figures.h"
#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/figure/views.h"
#include "core/persistence/project_file.h"
#include "core/persistence/result_file.h"
#include "core/persistence/save_destination.h"
#include "core/persistence/save_tasks.h"
#include "core/queries/registry.h"
#include "core/store/atomic_file.h"

#include <list>
#include <ranges>

namespace taskscape {
namespace {

struct Drawing {
    FigurePtr figure;
    std::string format = "pdf";
    ViewParameters page = {};
};

std::vector<Drawing> makeDrawings(const CommandOutput& answer, const Progress& progress)
{
    if (answer.secondFigure)
        return {{answer.figure}, {answer.secondFigure}};
    if (answer.figure)
        return {{answer.figure}};
    std::vector<Drawing> drawings;
    const std::vector<FigureSpec>& specs = answer.project.figures;
    for (const FigureSpec& spec : specs) {
        if (findUncomputedMethod(*answer.result, spec))
            continue;
        const ExecutionContext context{.progress = progress.part(1 / static_cast<double>(specs.size()))};
        drawings.push_back(
            {std::make_shared<const Figure>(makeFigure(*answer.result, spec, context)), spec.getFormat(), spec.page});
    }
    for (Figure& built : specs.empty() ? allFigures(*answer.result) : std::vector<Figure>())
        drawings.push_back({std::make_shared<const Figure>(std::move(built))});
    return drawings;
}

/// A figure's numbers have names such as labels.csv, which a dataset may have too.
void checkFigureDestination(const Arguments& arguments, const CommandOutput& answer, const std::filesystem::path& path)
{
    std::vector<std::filesystem::path> inputs = answer.inputPaths;
    inputs.append_range(arguments.files);
    inputs.append_range(std::views::values(arguments.view.choices));
    std::error_code ignored;
    for (const std::filesystem::path& input : inputs) {
        if (equivalent(path, input, ignored) ||
            (path.extension() == ".csv" && exists(path, ignored) && equivalent(path.parent_path(), input, ignored)))
            throw InputError("A figure's file, {}, would replace an input. Give --figures another directory.",
                             path.string());
    }
    for (const std::string& output : {arguments.output, arguments.scores}) {
        if (!output.empty() && weakly_canonical(absolute(path)) == weakly_canonical(std::filesystem::absolute(output)))
            throw InputError("A figure's file would replace the output {}. Give --figures another directory.", output);
    }
}

void renderFigures(const Arguments& arguments, const CommandOutput& answer, const std::vector<Drawing>& drawings,
                   std::list<AtomicFile>& files)
{
    RenderRequest request{answer.result, {}, threadCount()};
    for (const Drawing& drawing : drawings) {
        ViewParameters page = arguments.page;
        if (!page.contains("venue"))
            page.insert(drawing.page.begin(), drawing.page.end());
        request.figures.push_back(
            {drawing.figure, arguments.format.empty() ? drawing.format : arguments.format, parsePage(page)});
    }
    if (!arguments.report.empty())
        request.writeReport = [&](const std::string& contents) {
            files.emplace_back(arguments.report).write(contents);
        };
    if (!arguments.figures.empty()) {
        std::error_code ignored;
        std::filesystem::create_directories(arguments.figures, ignored);
        request.writeFile = [&](const std::string& name, const std::string& contents) {
            const std::filesystem::path path = std::filesystem::path(arguments.figures) / name;
            checkFigureDestination(arguments, answer, path);
            files.emplace_back(path).write(contents);
        };
    }
    void* render = symbolIn(thisBinary().replace_filename("libtaskscape_figures.so"), "taskscapeRenderFigures");
    reinterpret_cast<RenderFunction*>(render)(request);
}

void checkEmbeddingDestination(const Arguments& arguments)
{
    if (!lowerCase(arguments.output).ends_with(".npz"))
        throw InputError("The output is a NumPy archive. End its name, {}, with .npz.", arguments.output);
    std::error_code ignored;
    for (const std::string& input : {arguments.files.front(), arguments.reading.labels}) {
        if (std::filesystem::equivalent(input, arguments.output, ignored))
            throw InputError("The output would replace the input {}. Give it another name.", input);
    }
    const AtomicFile probe(arguments.output);
}

} // namespace

void checkOutputs(const Arguments& arguments)
{
    if (arguments.command == Command::Embed)
        checkEmbeddingDestination(arguments);
    else if (!arguments.output.empty() && !arguments.savesRows())
        checkResultDestination(arguments.output);
    if (!arguments.savedProject.empty())
        checkProjectDestination(arguments.savedProject);
    if (!arguments.figures.empty())
        checkDirectoryIsWritable(arguments.figures);
    // The ending keeps a slip of the hand from replacing a dataset.
    if (!arguments.report.empty() && !lowerCase(arguments.report).ends_with(".html"))
        throw InputError("A report is a web page. End its name, {}, with .html.", arguments.report);
}

void checkRowOutputs(const Arguments& arguments, const Inputs& inputs)
{
    if (!arguments.scores.empty()) {
        if (!lowerCase(arguments.scores).ends_with(".csv"))
            throw InputError("The scores are a CSV table. End their name, {}, with .csv.", arguments.scores);
        if (std::filesystem::weakly_canonical(arguments.scores) == std::filesystem::weakly_canonical(arguments.output))
            throw InputError("--scores and --output both name {}. Give each its own file.", arguments.scores);
        checkInputsAreSpared(inputs.tasks, arguments.scores);
        const AtomicFile probe(arguments.scores);
    }
    if (!arguments.savesRows() || arguments.output.empty())
        return;
    checkInputsAreSpared(inputs.tasks, arguments.output);
    std::vector<LoadedTask> sources = inputs.tasks;
    if (inputs.target && sources.size() > 1)
        sources.erase(sources.begin() + *inputs.target);
    checkSaveDestination({sources.front()}, arguments.output);
}

Diagnostics writeOutputs(const Arguments& arguments, const CommandOutput& answer, const Progress& progress)
{
    std::list<AtomicFile> files;
    if (!answer.arrays.empty())
        saveNpz(arguments.output, answer.arrays);
    else if (!arguments.output.empty() && answer.tasks.empty())
        files.emplace_back(arguments.output).write(resultFileBytes(*answer.result, arguments.wteVectors));
    if (!arguments.scores.empty())
        files.emplace_back(arguments.scores).write(answer.scores);
    if (!arguments.savedProject.empty())
        files.emplace_back(arguments.savedProject).write(projectText(answer.project, arguments.savedProject));
    if (!arguments.figures.empty() || !arguments.report.empty())
        renderFigures(arguments, answer, makeDrawings(answer, progress), files);
    Diagnostics warnings =
        answer.tasks.empty() ? Diagnostics() : saveTasks(answer.tasks, arguments.output, progress.silent());
    for (AtomicFile& file : files)
        file.commit();
    return warnings;
}

} // namespace taskscape
