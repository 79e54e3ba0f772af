#include "app/cli/inputs.h"

#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/import/file_names.h"
#include "core/persistence/catalogue.h"
#include "core/persistence/project_file.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

bool isSameFile(const fs::path& a, const fs::path& b)
{
    std::error_code ignored;
    return fs::equivalent(a, b, ignored);
}

std::pair<std::string, std::string> getSides(const std::string& text, std::string_view option)
{
    // The equals sign of a comparison, as in "<=50K", belongs to the name.
    std::size_t equals = text.find('=', 1);
    while (equals != std::string::npos && std::string_view("<>").contains(text[equals - 1]) &&
           text.find('=', equals + 1) != std::string::npos)
        equals = text.find('=', equals + 1);
    if (equals == std::string::npos)
        throw InputError("{} cannot be \"{}\". Give two sides with = between them.", option, text);
    return {text.substr(0, equals), text.substr(equals + 1)};
}

std::vector<TaskStep> makeSteps(const TaskArguments& tasks)
{
    std::vector<TaskStep> steps;
    for (const std::string& condition : tasks.where) {
        const auto [attribute, values] = getSides(condition, "--where");
        steps.push_back({TaskStep::Kind::Where, attribute, splitText(values, ",")});
    }
    if (!tasks.labelBy.empty())
        steps.push_back({TaskStep::Kind::LabelBy, tasks.labelBy});
    if (!tasks.classes.empty())
        steps.push_back({TaskStep::Kind::Keep, {}, splitText(tasks.classes, ",")});
    if (!tasks.renamed.empty())
        steps.push_back({TaskStep::Kind::Rename});
    for (const std::string& renaming : tasks.renamed)
        steps.back().names.insert(getSides(renaming, "--rename"));
    return steps;
}

std::optional<Division> makeDivision(const TaskArguments& tasks)
{
    if (!tasks.splitBy.empty())
        return Division{.kind = Division::Kind::By, .attribute = tasks.splitBy};
    if (tasks.eachAttribute)
        return Division{Division::Kind::EachAttribute};
    if (tasks.splitClasses.empty())
        return std::nullopt;
    const std::size_t cross = tasks.splitClasses.find('x');
    const auto count = parseNumber<Index>(tasks.splitClasses.substr(0, cross));
    const auto classes = cross == std::string::npos ? 0 : parseNumber<Index>(tasks.splitClasses.substr(cross + 1));
    const auto seed = parseNumber<std::uint64_t>(tasks.splitSeed);
    if (!count || !classes || *count < 1 || *classes < 0 || (!seed && tasks.splitSeed != "none"))
        throw InputError("--split-classes takes a number of tasks, or TASKSxCLASSES such as 10x10; --split-seed takes "
                         "a number or none.");
    return Division{Division::Kind::Classes, *count, *classes, seed};
}

/// A file's path stands for every task that is cut from it.
bool isMeant(const TaskSpec& task, const std::string& wanted)
{
    return task.name == wanted || isSameFile(task.source.path, wanted);
}

[[noreturn]] void refuseName(std::string_view option, const std::string& wanted, const std::vector<LoadedTask>& tasks)
{
    std::vector<std::string> names(tasks.size());
    std::ranges::transform(tasks, names.begin(), [](const LoadedTask& task) { return task.spec.name; });
    throw InputError("{} names \"{}\", which is not among the tasks. Use one of {}.", option, wanted, listed(names));
}

Project projectOfFiles(const Arguments& arguments)
{
    const TaskArguments& asked = arguments.tasks;
    std::vector<fs::path> paths = withoutLabelFiles({arguments.files.begin(), arguments.files.end()});
    const std::size_t sources = paths.size();
    auto target =
        std::ranges::find_if(paths, [&](const fs::path& path) { return isSameFile(path, arguments.target); }) -
        paths.begin();
    // Where files are divided or merged, the target may be one of the tasks that this makes.
    const bool mayBeName =
        (makeDivision(asked) || !asked.merged.empty() || arguments.example) && !fs::exists(arguments.target);
    if (!arguments.target.empty() && target == std::ssize(paths) && !mayBeName)
        paths.emplace_back(arguments.target);
    if (paths.empty() && !arguments.example)
        throw InputError("No dataset is given. Name the files, or try compare --example.");
    std::vector<std::string> names = arguments.names;
    if (names.size() > paths.size() || std::set(names.begin(), names.end()).size() < names.size())
        throw InputError(
            "--name is given more often than there are datasets, or twice alike. Give each file one name of its own.");
    std::ranges::copy(taskNamesFor({paths.begin() + std::ssize(names), paths.end()}, names), std::back_inserter(names));

    Project project{.target = target < std::ssize(paths) ? names[target] : arguments.target};
    for (std::size_t k = 0; k < paths.size(); ++k) {
        if (isProjectFile(paths[k]))
            throw InputError("{} is a project, not a dataset. Use taskscape-cli run.", paths[k].string());
        project.tasks.push_back({names[k],
                                 {paths[k], arguments.reading},
                                 makeSteps(asked),
                                 {},
                                 k < sources ? makeDivision(asked) : std::nullopt});
    }
    if (arguments.example)
        std::ranges::copy(exampleTasks(), std::back_inserter(project.tasks));
    return project;
}

Project projectOfFile(const Arguments& arguments, const Progress& progress)
{
    Project project = readProjectFile(arguments.files.front());
    for (const auto& [from, to] : arguments.relinked) {
        if (!relink(project, from, to))
            throw InputError(
                "--relink names \"{}\", which is not among the project's sources. Give its path or its file name.",
                from);
    }
    if (!arguments.target.empty())
        project.target = arguments.target;
    if (arguments.acceptsChanges)
        acceptChanges(project);
    if (arguments.fetches)
        fetchMissing(project, progress.part(0.5));
    return project;
}

void turnAndMerge(std::vector<LoadedTask>& tasks, const TaskArguments& asked, const Progress& progress)
{
    for (const auto& [option, names, member] : {std::tuple{"--transpose", &asked.transposed, &Orientation::transposed},
                                                {"--mirror", &asked.mirrored, &Orientation::mirrored},
                                                {"--flip", &asked.flipped, &Orientation::flipped}}) {
        for (const std::string& wanted : *names) {
            if (std::ranges::none_of(tasks, [&](const LoadedTask& task) { return isMeant(task.spec, wanted); }))
                refuseName(option, wanted, tasks);
            for (LoadedTask& task : tasks)
                task.spec.orientation.*member |= isMeant(task.spec, wanted);
        }
    }
    for (const std::string& list : asked.merged) {
        std::vector<LoadedTask> parts;
        std::string name;
        Index place = std::ssize(tasks);
        for (const std::string& wanted : splitText(list, ",")) {
            const auto found =
                std::ranges::find_if(tasks, [&](const LoadedTask& task) { return isMeant(task.spec, wanted); });
            if (found == tasks.end())
                refuseName("--merge", wanted, tasks);
            name += (name.empty() ? "" : "+") + parts.emplace_back(*found).spec.name;
            place = std::min(place, found - tasks.begin());
            tasks.erase(found);
        }
        if (parts.size() < 2)
            throw InputError("--merge takes two or more tasks, with commas between them.");
        tasks.insert(tasks.begin() + place, mergedTask(name, parts, asked.keepsClassesApart, progress));
    }
}

std::vector<LoadedTask> loadOrExplain(Project& project, const std::optional<Schema>& prior, const Progress& progress)
{
    try {
        return prior ? loadTasks(project.tasks, progress, prior) : loadProject(project, progress);
    } catch (const SourceError& error) {
        if (error.missing && !error.source.catalogue.empty())
            throw InputError("{} Add --fetch to download it, or name your own copy with --relink {} PATH.",
                             error.what(), error.source.catalogue);
        throw InputError("{} {} with --relink OLD NEW{}; --save-project keeps that.", error.what(),
                         error.missing ? "Say where it is" : "Name the original",
                         error.missing ? "" : ", or go on with --accept-changes");
    }
}

Inputs ownInputs(const Arguments& arguments, const std::optional<Schema>& prior, const Progress& progress)
{
    Inputs inputs{arguments.hasProject() ? projectOfFile(arguments, progress) : projectOfFiles(arguments)};
    Project& project = inputs.project;
    progress.setStage("Reading");
    std::vector<LoadedTask> tasks = loadOrExplain(project, prior, progress.silent());
    project.options = arguments.over(project.options);
    project.exact.append_range(arguments.exact);
    turnAndMerge(tasks, arguments.tasks, progress.silent());
    project.tasks.clear();
    for (const LoadedTask& task : tasks) {
        if (task.spec.name == project.target)
            inputs.target = std::ssize(project.tasks);
        project.tasks.push_back(task.spec);
        inputs.datasets.push_back(task.named());
    }
    if (!project.target.empty() && !inputs.target)
        refuseName("The target", project.target, tasks);
    if (arguments.savesRows())
        inputs.tasks = std::move(tasks);
    // The datasets hold all that the run needs.
    forEachSource(project.tasks, [&](Source& source) {
        inputs.paths.append_range(source.input ? source.input->paths : std::vector{source.path});
        source.input.reset();
    });
    return inputs;
}

} // namespace

Inputs readInputs(const Arguments& arguments, ExecutionContext& context, const std::optional<Schema>& prior)
{
    const Stopwatch clock;
    Inputs inputs;
    failTogether(context.cluster, [&] { inputs = ownInputs(arguments, prior, context.progress); });
    if (context.cluster) {
        std::string job = fmt::format("{}", inputs.target.value_or(-1));
        for (const auto& setting : getSettings(inputs.project.options))
            job += " " + setting.second;
        for (const NamedDataset& named : inputs.datasets)
            job += computeHash(named.dataset->hash, named.orientation).hex();
        if (std::ranges::count(context.cluster->exchange(job), job) != context.cluster->size())
            throw InputError("The MPI ranks were given different data or options. Give each the same, or add --no-mpi "
                             "to run them apart.");
    }
    if (arguments.fetches)
        context.progress = context.progress.part(0.5);
    context.loadSeconds = clock.seconds();
    return inputs;
}

} // namespace taskscape
