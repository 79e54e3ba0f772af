#include "app/python/query_binding.h"

#include "app/python/arrays.h"
#include "app/python/encoder_binding.h"
#include "app/python/figure_data.h"
#include "app/python/keywords.h"
#include "app/python/running.h"
#include "core/figure/views.h"
#include "core/formats/read_options.h"
#include "core/queries/registry.h"
#include "core/report/html.h"
#include "core/report/text_tables.h"

#include <pybind11/stl.h>

namespace taskscape {
namespace {

using py::literals::operator""_a;

/// None for a value that is not finite, which is null in JSON.
py::object convertDatum(const Datum& datum)
{
    if (const auto* text = std::get_if<std::string>(&datum))
        return getText(*text);
    const auto* number = std::get_if<double>(&datum);
    return number && !std::isfinite(*number) ? py::none() : py::cast(datum);
}

/// Nothing unless every cell of the column is a `T`.
template <typename T>
std::optional<py::object> packColumn(const ResultTable& table, std::size_t column, const char* numpyType)
{
    std::string bytes;
    for (const std::vector<Datum>& row : table.rows) {
        const T* value = std::get_if<T>(&row[column]);
        if (!value)
            return std::nullopt;
        bytes.append(reinterpret_cast<const char*>(value), sizeof(T));
    }
    return py::make_tuple(numpyType, py::bytearray(bytes));
}

/// Each column by its key: a NumPy type and the bytes of its values, or else a list.
py::dict convertTable(const ResultTable& table)
{
    py::dict columns;
    for (std::size_t column = 0; column < table.headings.size(); ++column) {
        const auto packed = packColumn<double>(table, column, "float64")
                                .or_else([&] { return packColumn<Index>(table, column, "intp"); })
                                .or_else([&] { return packColumn<bool>(table, column, "bool"); });
        columns[getText(table.headings[column].key)] =
            packed ? *packed : toList(table.rows, [&](const auto& row) { return convertDatum(row[column]); });
    }
    return columns;
}

py::dict convertReport(const QueryRun& run)
{
    const Report& report = run.output.report;
    py::dict facts("verdict"_a = getText(formatMessage(report.summary, formatKeyword)));
    for (const auto& [key, datum] : report.facts) {
        // As in JSON, the key "a.b" is the entry b of the dictionary a.
        if (const std::size_t dot = key.find('.'); dot != std::string::npos)
            facts.attr("setdefault")(getText(key.substr(0, dot)), py::dict())[getText(key.substr(dot + 1))] =
                convertDatum(datum);
        else
            facts[getText(key)] = convertDatum(datum);
    }
    py::dict tables;
    py::list columnarKeys;
    for (const ResultTable& table : report.tables) {
        tables[getText(table.key)] = convertTable(table);
        if (table.isColumnar)
            columnarKeys.append(getText(table.key));
    }
    return py::dict("facts"_a = facts, "tables"_a = tables, "columnar"_a = columnarKeys,
                    "diagnostics"_a = dumpDiagnostics(run.result->diagnostics),
                    "provenance"_a = getText(getProvenance(*run.result)),
                    "text"_a = getText(formatText(report, formatKeyword)),
                    "html"_a = getText(formatHtml(report, formatKeyword)));
}

QueryRun queryTasks(const std::string& key, const std::vector<GivenTask>& tasks, const GivenOptions& given,
                    std::optional<Index> target, const ViewParameters& parameters, const ExecutionOptions& execution)
{
    return execution([&](ExecutionContext context) {
        const Options options = given.parse();
        const bool hasMethods = std::ranges::contains(given.settings, "method", &Settings::value_type::first);
        const Stopwatch clock;
        const std::vector<NamedDataset> datasets = importTasks(tasks, context.progress);
        context.loadSeconds = clock.seconds();
        return runQuery(findQuery(key), datasets, {options, target},
                        hasMethods ? std::optional(options.methods) : std::nullopt, parameters, context);
    });
}

QueryRun queryResult(const std::string& key, const HeldResult& held, const ViewParameters& parameters,
                     const ExecutionOptions& execution)
{
    return execution([&](const ExecutionContext& context) {
        return QueryRun{held.result, findQuery(key).run(*held.result, parameters, context)};
    });
}

/// An empty `view` stands for every method's matrix or, for a single task, the distances between its classes.
py::dict makeViewFigure(const HeldResult& held, const std::string& view, const ViewParameters& parameters,
                        const ExecutionOptions& execution)
{
    return toPython(execution([&](const ExecutionContext& context) {
        const Result& result = *held.result;
        const Figure figure = view.empty() && result.taskCount() > 1
                                  ? Figure{"matrices", matrixPanels(result), 3}
                                  : findView(view.empty() ? "labels" : view).makeFigure(result, parameters, context);
        figure.requirePlot();
        return figure;
    }));
}

/// Throws InputError on a bad value, so that no input is read in vain. `query` may be empty.
void checkOptions(const GivenOptions& options, const Settings& reading, const std::string& query,
                  const ViewParameters& parameters)
{
    std::ignore = options.parse();
    ReadOptions readOptions;
    for (const auto& [name, value] : reading)
        setReadOption(readOptions, name, value);
    if (!query.empty())
        findQuery(query).checkParameters(parameters);
}

/// Each computed method's key, and the name of its values, such as "otdd_squared".
py::dict listMethods(const HeldResult& held)
{
    py::dict methods;
    for (const TaskMatrix& matrix : held.result->matrices) {
        const MethodInfo& info = getMethodInfo(matrix.method);
        methods[py::str(info.key)] = getGroupKey(matrix.method) + (info.isSquared() ? "_squared" : "");
    }
    return methods;
}

} // namespace

void bindQueries(py::module_& module)
{
    py::class_<QueryRun>(module, "QueryRun")
        .def("get_report", convertReport)
        .def("make_figure", [](const QueryRun& run, const ExecutionOptions& execution) {
            return toPython(execution([&](const ExecutionContext&) { return run.output.makeFigure(); }));
        });
    module.def("query_tasks", queryTasks);
    module.def("query_result", queryResult);
    module.def("make_view_figure", makeViewFigure);
    module.def("list_methods", listMethods);
    module.def("describe_options", describeOptions);
    module.def("check_options", checkOptions);
    module.def("suggest_name", suggestName);
}

} // namespace taskscape
