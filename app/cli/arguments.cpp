#include "app/cli/arguments.h"

#include "app/cli/manual.h"
#include "core/analysis/embed_input.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/persistence/project_file.h"
#include "core/queries/all_rows.h"
#include "core/queries/registry.h"
#include "core/report/method_definitions.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

#include <functional>
#include <map>

namespace taskscape {
namespace {

std::string formatMethodDefinitions()
{
    std::string text = "The methods:";
    for (const MethodInfo& info : methodInfos)
        text += fmt::format("\n  {}: {}", info.key, getMethodDefinition(info.method));
    return text;
}

class Parser {
public:
    Parser()
    {
        m_app.set_version_flag("--version", TASKSCAPE_VERSION);
        for (const auto& [name, help, make] :
             {std::tuple{"--manual", "Print the manual page", &manualPage},
              {"--completion", "Print the script that completes commands in bash", &completionScript}})
            m_app.add_flag_callback(
                name,
                [this, print = make] {
                    while (!m_pendingOptions.empty())
                        addPendingOptions(m_pendingOptions.begin()->first);
                    fmt::print("{}", print(m_app));
                    throw CLI::Success();
                },
                help);
        m_app.require_subcommand(1);
        m_app.get_formatter()->column_width(34);

        addCommand(m_app, Command::Compare, "compare", "Compare datasets with each other, or with one target",
                   [this](CLI::App* app) { addComparison(app); });
        addCommand(m_app, Command::Transfer, "transfer",
                   "Train networks, to measure transfer and the learned distances",
                   [this](CLI::App* app) { addTransfer(app); });
        addCommand(m_app, Command::Run, "run", "Run a project, and write its figures", [this](CLI::App* app) {
            app->add_option("PROJECT", m_arguments.files, "A .taskscape file")->required()->expected(1);
            addSources(app);
            addSettings(app);
            addOutputs(app);
            app->add_flag("--no-figures", m_arguments.noFigures,
                          "Write no figures. By default they go in the directory PROJECT-figures")
                ->group("Output");
            addRunning(app);
            addProjectOutput(app);
        });
        for (const QueryInfo& query : getQueries())
            addCommand(m_app, Command::Query, query.key, query.title,
                       [this, &query](CLI::App* app) { addQuery(app, query); });
        addCommand(m_app, Command::Correlate, "correlate",
                   "Test how well one matrix predicts another, by Mantel's test", [this](CLI::App* app) {
                       app->add_option("MATRIX", m_arguments.files,
                                       "Two tables: each a matrix, or rows of source, target and value")
                           ->required()
                           ->expected(2);
                       addChoices(app, findView("predict"), {"method", "results"});
                       addFigures(app);
                   });
        addCommand(m_app, Command::Inspect, "inspect", "Show how files or a project are read, side by side",
                   [this](CLI::App* app) {
                       addInputs(app);
                       addSettings(app);
                       addJson(app);
                       addRunning(app);
                   });
        addCommand(m_app, Command::Embed, "embed", "Save an encoder's features of every sentence or image of a dataset",
                   [this](CLI::App* app) { addEmbedding(app); });
        addCommand(m_app, Command::Fetch, "fetch", "Download the papers' datasets, or list them",
                   [this](CLI::App* app) {
                       app->add_option("NAME", m_arguments.names, "The datasets' names");
                       app->add_flag("--quiet", m_arguments.quiet, "Print no progress");
                   });
        addCommand(m_app, Command::Show, "show", "Print a saved result, or draw its figures", [this](CLI::App* app) {
            app->add_option("RESULT", m_arguments.files, "A file saved with --output")->required()->expected(1);
            addOutputs(app);
            addQuiet(app);
        });
        addLibraryCommands(
            *m_app.add_subcommand("library", "Keep tasks in a library, where adding one costs one transport solve")
                 ->require_subcommand(1));
    }

    std::optional<Arguments> parse(int count, const char* const* words)
    {
        try {
            m_app.parse(count, words);
        } catch (const CLI::Success& request) {
            m_app.exit(request);
            return std::nullopt;
        } catch (const CLI::ParseError& error) {
            throw InputError("{}. See taskscape-cli --help.", error.what());
        }
        std::ignore = m_arguments.over({});
        std::ignore = parsePage(m_arguments.page);
        if (m_arguments.command == Command::Run && m_arguments.figures.empty() && !m_arguments.noFigures)
            m_arguments.figures = std::filesystem::path(m_arguments.files.front()).stem().string() + "-figures";
        return m_arguments;
    }

private:
    using OptionBuilder = std::function<void(CLI::App*)>;

    /// Calls `addOptions` only if the command is used. CLI11 compares each new option with all earlier ones, so adding
    /// every command's options takes longer than loading the program.
    void addCommand(CLI::App& parent, Command command, const std::string& name, const std::string& help,
                    OptionBuilder addOptions)
    {
        CLI::App* app = parent.add_subcommand(name, help);
        m_pendingOptions.emplace(app, std::move(addOptions));
        app->preparse_callback([this, app](std::size_t) { addPendingOptions(app); });
        app->callback([this, command, name] {
            m_arguments.command = command;
            if (command == Command::Query)
                m_arguments.view.view = name;
        });
    }

    void addPendingOptions(CLI::App* app)
    {
        if (const auto entry = m_pendingOptions.extract(app))
            entry.mapped()(app);
    }

    void addComparison(CLI::App* app)
    {
        app->footer(formatMethodDefinitions());
        addInputs(app);
        app->add_option("--target", m_arguments.target, "Compare the other datasets with this one only, and rank them")
            ->type_name("FILE");
        addExample(app);
        addSettings(app);
        addOutputs(app);
        addRunning(app);
        addProjectOutput(app);
    }

    void addExample(CLI::App* app)
    {
        app->add_flag("--example", m_arguments.example, "Use five tasks cut from Fashion-MNIST")->group("Tasks");
    }

    void addTransfer(CLI::App* app)
    {
        CLI::Option* measure = app->add_option_function<std::string>(
            "--measure", [this](const std::string& value) { m_arguments.settings.emplace_back("method", value); },
            "What to measure: a comma-separated list of forward, forgetting, coupled, uncoupled, finetune, task2vec or "
            "any other value of --method [forward]");
        addComparison(app);
        app->get_option("--method")->description("The same as --measure");
        measure->type_name("NAME")->excludes("--method");
    }

    void addEmbedding(CLI::App* app)
    {
        app->add_option("FILE", m_arguments.files, "A dataset of text or images")->required()->expected(1);
        addValue(app, "Output", "--output", m_arguments.output, "OUT.npz",
                 "Save the features as x and the labels as y, in file order")
            ->required();
        addJson(app);
        for (const OptionSpec<Options>& spec : optionSpecs()) {
            if (affectsEmbedding(spec))
                addSetting(app, spec, spec.get({}));
        }
        addReadOptions(app);
        addRunning(app);
    }

    void addQuery(CLI::App* app, const QueryInfo& view)
    {
        app->footer(view.help);
        addInputs(app);
        app->get_option("FILE")->description(view.needsMatrix && !view.trainsNetworks
                                                 ? "Datasets, one project, or one saved result"
                                                 : "Datasets, or one project");
        addSources(app);
        addExample(app);
        if (std::ranges::contains(view.options, "target", &OptionInfo::name))
            addValue(app, "Question", "--target", m_arguments.target, "FILE", "The target dataset or task [the last]");
        if (view.key == "audit") {
            // A reference is loaded as a target is, and the audit takes the target for it.
            addValue(app, "Question", "--reference", m_arguments.target, "FILE",
                     findOption(view.options, "reference").help);
            addValue(app, "Output", "--scores", m_arguments.scores, "OUT.csv", "Save every row's scores and flags");
        }
        addChoices(app, view, {"method", "target", "reference"});
        if (view.usesAllRows) {
            app->get_option("FILE")->description("Datasets, or one project");
            addValue(app, "Output", "--output", m_arguments.output, "FILE",
                     "Save the rows that are kept, as .npz, .csv, .tsv or .parquet, or else as an image directory");
        } else if (view.needsMatrix) {
            addValue(app, "Output", "--output", m_arguments.output, "RESULT.h5", "Save the matrices as HDF5");
        }
        addSettings(app, view.usesAllRows ? affectsAllRows : nullptr);
        addFigures(app);
        addReport(app);
        addRunning(app);
    }

    void addChoice(CLI::App* app, const std::string& group, const OptionInfo& spec, ViewParameters& chosen)
    {
        const auto store = [&chosen, key = spec.name](const std::string& value) { chosen[key] = value; };
        app->add_option_function<std::string>(
               "--" + spec.name, store,
               spec.defaultValue.empty() ? spec.help : fmt::format("{} [{}]", spec.help, spec.defaultValue))
            ->type_name(spec.type == OptionType::Choice ? fmt::format("{}", fmt::join(spec.choices, "|")) : "VALUE")
            ->group(group);
    }

    void addChoices(CLI::App* app, const ViewInfo& view, const std::set<std::string>& besides)
    {
        for (const OptionInfo& spec : view.options) {
            if (spec.type != OptionType::Hidden && !besides.contains(spec.name))
                addChoice(app, "Question", spec, m_arguments.view.choices);
        }
    }

    void addLibraryCommands(CLI::App& parent)
    {
        const auto add = [&](Command command, const std::string& name, const std::string& help,
                             const OptionBuilder& addOtherOptions = {}) {
            addCommand(parent, command, name, help, [=, this](CLI::App* app) {
                app->add_option("LIBRARY", m_arguments.library, "The library's directory")->required();
                addRunning(app);
                if (command == Command::LibraryRank || command == Command::LibraryCompare) {
                    addSetting(app, optionSpec("method"), "estimate");
                    addOutputs(app);
                } else {
                    addJson(app);
                }
                if (addOtherOptions)
                    addOtherOptions(app);
            });
        };
        add(Command::LibraryCreate, "create", "Fit a new library to datasets, and add them to it",
            [this](CLI::App* app) {
                addInputs(app);
                addSettings(app);
            });
        add(Command::LibraryAdd, "add", "Add datasets, without changing the embedding of any other task",
            [this](CLI::App* app) { addInputs(app); });
        add(Command::LibraryRank, "rank", "Rank the library's tasks for a target, which is not added",
            [this](CLI::App* app) {
                app->add_option("TARGET", m_arguments.target, "A dataset, or the name of one of the library's tasks")
                    ->required();
                addReading(app);
            });
        add(Command::LibraryCompare, "compare", "Compare all of the library's tasks");
        add(Command::LibraryInfo, "info", "List the tasks, and say whether a refit is due");
        add(Command::LibraryRemove, "remove", "Delete tasks",
            [this](CLI::App* app) { app->add_option("NAME", m_arguments.names, "The tasks' names")->required(); });
        add(Command::LibraryRefit, "refit", "Fit the library again to all of its tasks");
    }

    void addInputs(CLI::App* app)
    {
        app->add_option("FILE", m_arguments.files,
                        "Datasets: files, or directories or archives of images or documents");
        addReading(app);
        addTaskBuilding(app);
    }

    template <typename Value>
    static CLI::Option* addValue(CLI::App* app, const std::string& group, const std::string& name, Value& value,
                                 const std::string& type, const std::string& help)
    {
        return app->add_option(name, value, help)->type_name(type)->group(group)->allow_extra_args(false);
    }

    void addReadOptions(CLI::App* app)
    {
        for (const OptionSpec<ReadOptions>& spec : readOptionSpecs()) {
            const auto store = [this, &spec](const std::string& value) {
                // A repeated flag's values arrive on separate lines.
                setReadOption(m_arguments.reading, spec.name,
                              spec.type == OptionType::List ? fmt::format("{}", fmt::join(splitText(value, "\n"), ","))
                                                            : value);
            };
            app->add_option_function<std::string>("--" + spec.name, store, spec.help)
                ->multi_option_policy(spec.type == OptionType::List ? CLI::MultiOptionPolicy::Join
                                                                    : CLI::MultiOptionPolicy::Throw)
                ->type_name(spec.choices.empty() ? spec.valueName : fmt::format("{}", fmt::join(spec.choices, "|")))
                ->group("Reading");
        }
    }

    void addReading(CLI::App* app)
    {
        addReadOptions(app);
        TaskArguments& tasks = m_arguments.tasks;
        const auto add = [&](const std::string& name, auto& value, const std::string& type, const std::string& help) {
            addValue(app, "Tasks", name, value, type, help);
        };
        add("--name", m_arguments.names, "NAME", "The task's name. Give it once for each file, in the same order");
        add("--where", tasks.where, "ATTRIBUTE=A,B", "Keep the rows with these values of a column or an array");
        add("--label-by", tasks.labelBy, "ATTRIBUTE",
            "Take the classes from this column or array instead, such as coarse labels");
        add("--classes", tasks.classes, "A,B,0-4", "Keep these classes");
        add("--rename", tasks.renamed, "OLD=NEW", "Rename a class. Classes that get the same name are merged");
        add("--transpose", tasks.transposed, "FILE|NAME", "Swap the rows and columns of this task's images");
        add("--mirror", tasks.mirrored, "FILE|NAME", "Flip this task's images horizontally");
        add("--flip", tasks.flipped, "FILE|NAME", "Flip this task's images vertically");
    }

    void addTaskBuilding(CLI::App* app)
    {
        TaskArguments& tasks = m_arguments.tasks;
        CLI::Option* classes = addValue(app, "Tasks", "--split-classes", tasks.splitClasses, "TASKS[xCLASSES]",
                                        "Split each file's classes at random into this many tasks, as in "
                                        "Split-CIFAR100. 10x5 makes ten tasks of five classes");
        addValue(app, "Tasks", "--split-seed", tasks.splitSeed, "S|none",
                 "The seed of the random class split, or none to take the classes in order [0]")
            ->needs(classes);
        CLI::Option* by = addValue(app, "Tasks", "--split-by", tasks.splitBy, "ATTRIBUTE",
                                   "Make a task for each value of a column or an array")
                              ->excludes(classes);
        app->add_flag("--each-attribute", tasks.eachAttribute, "Make a task for each label of a multi-label set")
            ->group("Tasks")
            ->excludes(classes, by);
        CLI::Option* merge = addValue(app, "Tasks", "--merge", tasks.merged, "A,B", "Merge these tasks into one");
        app->add_flag("--classes-apart", tasks.keepsClassesApart,
                      "Keep the merged tasks' classes separate, even if their names are equal")
            ->group("Tasks")
            ->needs(merge);
    }

    void addSources(CLI::App* app)
    {
        addValue(app, "Sources", "--relink", m_arguments.relinked, "OLD NEW",
                 "Read a project's source, or a directory of sources, from the path NEW instead of OLD")
            ->type_size(2);
        app->add_flag("--accept-changes", m_arguments.acceptsChanges,
                      "Run a project even if the content of a source has changed")
            ->group("Sources");
        app->add_flag("--fetch", m_arguments.fetches,
                      "Download the public datasets that a project needs, if they are missing")
            ->group("Sources");
    }

    void addProjectOutput(CLI::App* app)
    {
        addValue(app, "Output", "--save-project", m_arguments.savedProject, "FILE.taskscape",
                 "Save the tasks and options as a project");
    }

    void addSetting(CLI::App* app, const OptionSpec<Options>& spec, const std::string& usual)
    {
        const auto store = [this, name = spec.name](const std::string& value) {
            m_arguments.settings.emplace_back(name, value);
        };
        app->add_option_function<std::string>("--" + spec.name, store, fmt::format("{} [{}]", spec.help, usual))
            ->type_name(spec.choices.empty() ? "VALUE" : fmt::format("{}", fmt::join(spec.choices, "|")))
            ->group(spec.group)
            ->take_last();
    }

    /// Adds the run options, or those that `isUsed` accepts.
    void addSettings(CLI::App* app, bool (*isUsed)(const OptionInfo&) = nullptr)
    {
        app->add_option("--preset", m_arguments.preset,
                        "Use the settings of the WTE paper, or of microsoft/otdd. Other options override them")
            ->type_name("paper|otdd")
            ->group("Methods");
        for (const OptionSpec<Options>& spec : optionSpecs()) {
            if (!isUsed || isUsed(spec))
                addSetting(app, spec, spec.get({}));
        }
    }

    void addJson(CLI::App* app)
    {
        app->add_flag("--json", m_arguments.json, "Print one JSON object instead of tables")->group("Output");
    }

    void addFigures(CLI::App* app)
    {
        addJson(app);
        app->add_option("--figures", m_arguments.figures,
                        "Write every figure, with its numbers as CSV and LaTeX, in this directory")
            ->type_name("DIR")
            ->group("Output");
        app->add_option("--format", m_arguments.format, "The file format of the figures [pdf]")
            ->transform(CLI::IsMember({"pdf", "svg", "png"}, CLI::ignore_case))
            ->type_name("")
            ->group("Output");
        std::vector<std::string> keys(venues().size());
        std::ranges::transform(venues(), keys.begin(), &Venue::key);
        for (const OptionInfo& spec :
             {OptionInfo{"venue", {}, fmt::format("Size the figures for one of {}", fmt::join(keys, ", "))},
              {"width", {}, "The width of the figures in millimetres"},
              {"height", {}, "The height of the figures in millimetres"},
              {"points", {}, "The font size of the figures in points [7]"},
              {"font", {}, "The font family of the figures [Arial]"}})
            addChoice(app, "Output", spec, m_arguments.page);
    }

    void addReport(CLI::App* app)
    {
        addValue(app, "Output", "--report", m_arguments.report, "FILE.html",
                 "Write the figures, the settings and a methods paragraph as one page");
    }

    void addOutputs(CLI::App* app)
    {
        addFigures(app);
        addReport(app);
        if (app->get_name() == "show")
            return;
        app->add_option("--output", m_arguments.output, "Save the result as HDF5")
            ->type_name("RESULT.h5")
            ->group("Output");
        app->add_flag("--wte-vectors", m_arguments.wteVectors, "Save the tasks' WTE vectors in the result too")
            ->needs("--output")
            ->group("Output");
        app->add_option("--exact", m_arguments.exact, "Replace this pair's estimate by its exact OTDD")
            ->type_size(2)
            ->allow_extra_args(false)
            ->type_name("TASK TASK")
            ->group("Methods");
        app->add_option("--exact-nearest", m_arguments.exactNearest,
                        "Replace the estimate by the exact OTDD for the K tasks that are nearest to the target")
            ->check(CLI::NonNegativeNumber.description(""))
            ->type_name("K")
            ->group("Methods");
    }

    void addRunning(CLI::App* app)
    {
        app->add_option("--threads", m_arguments.threads,
                        "How many threads to use [one for each CPU that this process may use]")
            ->check(CLI::Range(1, 1024).description(""))
            ->type_name("T")
            ->group("Machine");
        app->add_flag("--no-cache", m_arguments.noCache, "Neither read nor write the cache")->group("Machine");
        app->add_flag("--no-mpi", m_arguments.noMpi, "Do not use MPI, even under mpirun or srun")->group("Machine");
        addQuiet(app);
    }

    void addQuiet(CLI::App* app)
    {
        app->add_flag("--quiet", m_arguments.quiet, "Print no progress or notes")->group("Machine");
    }

    CLI::App m_app{"Shows how alike classification tasks are, by WTE and exact OTDD.", "taskscape-cli"};
    Arguments m_arguments;
    std::map<CLI::App*, OptionBuilder> m_pendingOptions;
};

} // namespace

bool Arguments::hasProject() const
{
    return command == Command::Run || ((command == Command::Inspect || command == Command::Query) &&
                                       files.size() == 1 && isProjectFile(files.front()));
}

bool Arguments::savesRows() const
{
    return command == Command::Query && findQuery(view.view).usesAllRows && !(output.empty() && scores.empty());
}

std::optional<Arguments> parseArguments(int count, const char* const* words)
{
    return Parser().parse(count, words);
}

} // namespace taskscape
