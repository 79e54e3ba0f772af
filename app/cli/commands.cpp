#include "app/cli/commands.h"

#include "app/cli/inputs.h"
#include "app/cli/outputs.h"
#include "core/analysis/embed_input.h"
#include "core/base/diagnostic_json.h"
#include "core/base/stopwatch.h"
#include "core/base/text.h"
#include "core/figure/text_report.h"
#include "core/persistence/catalogue.h"
#include "core/persistence/chosen_rows.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/result_file.h"
#include "core/queries/predict/predict.h"
#include "core/queries/registry.h"
#include "core/report/result_json.h"

#include <nlohmann/json.hpp>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

bool wantsExactCells(const Arguments& arguments)
{
    return !arguments.exact.empty() || arguments.exactNearest > 0;
}

/// `usual` unless the user chose; exact cells need an estimate to go in.
std::set<Method> getMethods(const Arguments& arguments, const std::set<Method>& usual)
{
    std::set<Method> methods = arguments.hasMethod() ? arguments.over({}).methods : usual;
    if (wantsExactCells(arguments))
        methods.insert(Method::Estimate);
    return methods;
}

std::vector<TaskPair> exactPairs(const Arguments& arguments, const Result& result, const Project& project)
{
    std::vector<TaskPair> pairs = pairsNamed(result, project.exact);
    if (arguments.exactNearest > 0 && !result.getTarget())
        throw InputError("--exact-nearest needs a target. Give one, or name pairs with --exact.");
    const std::vector<Index> order = arguments.exactNearest > 0
                                         ? ranking(*result.find(Method::Estimate), *result.getTarget())
                                         : std::vector<Index>();
    for (Index place = 0; place < std::min(arguments.exactNearest, std::ssize(order)); ++place)
        pairs.emplace_back(order[place], *result.getTarget());
    return pairs;
}

CommandOutput answerWith(const Arguments& arguments, ResultPtr result, const ExecutionContext& context,
                         Project project = {})
{
    if (const std::vector<TaskPair> pairs = exactPairs(arguments, *result, project); !pairs.empty()) {
        result = withExactCells(*result, pairs, context);
        project.exact = namesOfPairs(*result, pairs);
    }
    return {arguments.json ? resultJson(*result) + "\n" : resultReport(*result), result->diagnostics, result,
            std::move(project)};
}

CommandOutput answerWith(const Arguments& arguments, const Library& library)
{
    CommandOutput answer{arguments.json ? libraryJson(library) + "\n" : libraryReport(library), library.diagnostics};
    if (arguments.command == Command::LibraryAdd) {
        if (refitAdvice(library))
            answer.diagnostics.push_back(makeWarning(
                "poor-fit",
                "Some of these tasks fit the library poorly. \"library info\" says whether a refit is due."));
    } else if (auto advice = refitAdvice(library)) {
        answer.diagnostics.push_back(makeWarning("refit-due", *advice));
    }
    return answer;
}

CommandOutput compare(const Arguments& arguments, ExecutionContext& context)
{
    Inputs inputs = readInputs(arguments, context);
    Options& options = inputs.project.options;
    if (arguments.command == Command::Transfer)
        options.methods = {Method::Forward};
    options.methods =
        getMethods(arguments, wantsExactCells(arguments) && arguments.command == Command::Compare ? std::set<Method>()
                                                                                                  : options.methods);
    if (!arguments.savedProject.empty())
        recordUsedRows(inputs.project, inputs.datasets, context.progress.silent());
    const ResultPtr result = runAnalysis(inputs.datasets, {options, inputs.target}, context);
    CommandOutput output = answerWith(arguments, result, context, std::move(inputs.project));
    output.inputPaths = std::move(inputs.paths);
    for (const FigureSpec& spec : output.project.figures) {
        if (const auto method = findUncomputedMethod(*result, spec))
            output.diagnostics.push_back(
                makeWarning("skipped-figure",
                            fmt::format("{} is not written, since it shows the method {}, which was not computed.",
                                        spec.file, *method)));
    }
    return output;
}

std::string formatReport(const Arguments& arguments, const Report& report, const Result* result)
{
    return arguments.json ? formatJson(report, result) + "\n" : formatText(report);
}

QueryRun querySavedResult(const Arguments& arguments, const QueryInfo& query, const ExecutionContext& context)
{
    ViewParameters parameters = arguments.view.choices;
    for (const auto& [name, value] : arguments.settings) {
        if (!std::ranges::contains(query.options, name, &OptionInfo::name))
            throw InputError("--{} cannot change the saved result {}. Give its datasets or its project instead.", name,
                             arguments.files.front());
        parameters[name] = value;
    }
    const ResultPtr saved = readResultFile(arguments.files.front());
    return {saved, query.run(*saved, parameters, context)};
}

QueryRun queryInputs(const Arguments& arguments, const QueryInfo& query, Inputs& inputs, ExecutionContext& context)
{
    query.checkParameters(arguments.view.choices);
    inputs = readInputs(arguments, context);
    checkRowOutputs(arguments, inputs);
    const Options& options = inputs.project.options;
    // A project's own methods stand, unless the query can do with its OTDD alone.
    const bool keepsMethods =
        arguments.hasMethod() || (arguments.hasProject() && query.needsMatrix &&
                                  (!options.wants(Method::Otdd) || !query.defaultMethods.empty()));
    return runQuery(query, inputs.datasets, {options, inputs.target},
                    keepsMethods ? std::optional(options.methods) : std::nullopt, arguments.view.choices, context);
}

CommandOutput answerQuery(const Arguments& arguments, ExecutionContext& context)
{
    const QueryInfo& query = findQuery(arguments.view.view);
    Inputs inputs;
    const auto [result, output] = arguments.files.size() == 1 && isResultFile(arguments.files.front())
                                      ? querySavedResult(arguments, query, context)
                                      : queryInputs(arguments, query, inputs, context);
    CommandOutput answer{formatReport(arguments, output.report, result.get()), result->diagnostics, result};
    answer.inputPaths = inputs.paths;
    if (!arguments.scores.empty())
        answer.scores = formatCsv(*std::ranges::find(output.report.tables, "rows", &ResultTable::key));
    if (arguments.savesRows() && !arguments.output.empty()) {
        answer.tasks = makeChosenTasks(inputs.tasks, output.report.chosenRows);
        Index rowCount = 0;
        for (const LoadedTask& task : answer.tasks)
            rowCount += task.dataset->rows();
        if (!arguments.json)
            answer.text +=
                printable(fmt::format("Saved {} in {}.", counted(rowCount, "row", "rows"), arguments.output)) + "\n";
    }
    if (arguments.figures.empty() && arguments.report.empty())
        return answer;
    answer.figure = std::make_shared<const Figure>(output.makeFigure());
    if (query.key == "explain" && result->embedding) {
        ViewParameters pair = arguments.view.choices;
        pair.erase("histograms");
        Figure figure =
            findView("wte-error").makeFigure(*result, pair, {context.cache, nullptr, context.progress.silent()});
        // The first figure has its sentence and its table already.
        figure.report = {};
        answer.secondFigure = std::make_shared<const Figure>(std::move(figure));
    }
    return answer;
}

CommandOutput correlate(const Arguments& arguments, const ExecutionContext& context)
{
    const auto figure = std::make_shared<const Figure>(
        correlateFiles(arguments.files[0], arguments.files[1], arguments.view.choices, context.progress));
    return {.text = formatReport(arguments, figure->report, nullptr), .figure = figure};
}

CommandOutput inspect(const Arguments& arguments, ExecutionContext& context)
{
    const Inputs inputs = readInputs(arguments, context);
    const Overview overview = makeOverview(inputs.datasets, inputs.project.options);
    return {arguments.json ? overviewJson(overview) + "\n" : overviewReport(overview),
            overview.space ? overview.space->columns.diagnostics : Diagnostics()};
}

CommandOutput embedFile(const Arguments& arguments, const ExecutionContext& context)
{
    context.progress.setStage("Reading");
    EmbeddedInput embedded = embedInput(
        loadInput(arguments.files.front(), arguments.reading, context.progress.silent()), arguments.over({}), context);
    const Encoding& encoding = embedded.encoding;
    const Index rowCount = embedded.arrays.front().shape.front();
    const nlohmann::ordered_json json{{"rows", rowCount},
                                      {"features", encoding.width},
                                      {"encoder", encoding.title},
                                      {"revision", encoding.revision},
                                      {"diagnostics", toJson(embedded.diagnostics)}};
    return {.text = arguments.json
                        ? json.dump(2, ' ', false, nlohmann::json::error_handler_t::replace) + "\n"
                        : printable(fmt::format("Saved {} of {} from {} in {}.", counted(rowCount, "row", "rows"),
                                                counted(encoding.width, "feature", "features"), encoding.title,
                                                arguments.output)) +
                              "\n",
            .diagnostics = std::move(embedded.diagnostics),
            .arrays = std::move(embedded.arrays)};
}

std::string catalogueReport()
{
    std::vector<std::vector<std::string>> rows;
    for (const CatalogueEntry& entry : catalogue())
        rows.push_back({entry.name, exists(catalogueSource(entry.name).path) ? "downloaded" : "", entry.about});
    return textTable(rows, "<<<") + fmt::format("They are kept in {}.\n", printable(dataDirectory().string()));
}

CommandOutput fetchNamed(const Arguments& arguments, const ExecutionContext& context)
{
    if (arguments.names.empty())
        return {catalogueReport()};
    CommandOutput answer;
    for (const std::string& name : arguments.names)
        answer.text += catalogueSource(name).path.string() + "\n";
    for (const std::string& name : arguments.names)
        fetch(catalogueEntry(name), context.progress.part(1 / static_cast<double>(arguments.names.size())));
    return answer;
}

CommandOutput compareInLibrary(const Arguments& arguments, ExecutionContext& context)
{
    const auto load = [&](const Schema& schema) { return readInputs(arguments, context, schema).datasets.front(); };
    const auto target =
        arguments.command == Command::LibraryRank ? std::optional(LibraryTarget{arguments.target, load}) : std::nullopt;
    const ResultPtr result =
        LibraryDirectory(arguments.library).compare(getMethods(arguments, {Method::Estimate}), target, context);
    return answerWith(arguments, result, context, {.exact = arguments.exact});
}

} // namespace

CommandOutput runCommand(const Arguments& arguments, ExecutionContext context)
{
    failTogether(context.cluster, [&] { checkOutputs(arguments); });
    const LibraryDirectory directory(arguments.library);
    switch (arguments.command) {
    case Command::Compare:
    case Command::Transfer:
    case Command::Run:
        return compare(arguments, context);
    case Command::Query:
        return answerQuery(arguments, context);
    case Command::Correlate:
        return correlate(arguments, context);
    case Command::Inspect:
        return inspect(arguments, context);
    case Command::Embed:
        return embedFile(arguments, context);
    case Command::Fetch:
        return fetchNamed(arguments, context);
    case Command::Show:
        return answerWith(arguments, readResultFile(arguments.files.front()), context);
    case Command::LibraryCreate:
        return answerWith(arguments,
                          directory.create(readInputs(arguments, context).datasets, arguments.over({}), context));
    case Command::LibraryAdd:
        return answerWith(arguments,
                          directory.add(readInputs(arguments, context, directory.readSchema()).datasets, context));
    case Command::LibraryRank:
    case Command::LibraryCompare:
        return compareInLibrary(arguments, context);
    case Command::LibraryRemove:
        directory.remove(arguments.names, context);
        break;
    case Command::LibraryRefit:
        return answerWith(arguments, directory.refit(context));
    case Command::LibraryInfo:
        break;
    }
    return answerWith(arguments, directory.read(context));
}

} // namespace taskscape
