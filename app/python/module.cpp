// The compiled half of the Python package. taskscape/*.py turns Python's types into these, and no more.

#include "app/python/arrays.h"
#include "app/python/encoder_binding.h"
#include "app/python/keywords.h"
#include "app/python/query_binding.h"
#include "app/python/running.h"
#include "app/python/transport_binding.h"
#include "core/base/errors.h"
#include "core/figure/html_report.h"
#include "core/figure/text_report.h"
#include "core/persistence/library_directory.h"
#include "core/persistence/result_file.h"
#include "core/report/result_json.h"
#include "core/store/atomic_file.h"
#include "core/store/helper_program.h"
#include "core/store/onnx_runtime.h"

#include <pybind11/stl.h>

namespace taskscape {
namespace {

using Given = std::vector<GivenTask>;

std::set<Method> parseMethods(const std::string& methods)
{
    return withSettings({}, {{"method", methods}}).methods;
}

std::optional<Index> locateIndex(const std::vector<NamedDataset>& datasets, const std::optional<std::string>& name)
{
    const auto found = std::ranges::find(datasets, name.value_or(""), &NamedDataset::name);
    if (name && found == datasets.end())
        throw InputError("The target, \"{}\", is not among the tasks.", *name);
    return name ? std::optional(found - datasets.begin()) : std::nullopt;
}

HeldResult compareGiven(const Given& tasks, const GivenOptions& given, const std::optional<std::string>& target,
                        const ExecutionOptions& running)
{
    return running([&](ExecutionContext context) {
        const Options options = given.parse();
        const Stopwatch clock;
        const std::vector<NamedDataset> datasets = importTasks(tasks, context.progress);
        context.loadSeconds = clock.seconds();
        return HeldResult{runAnalysis(datasets, {options, locateIndex(datasets, target)}, context)};
    });
}

std::optional<Matrix> matrixNamed(const HeldResult& held, const std::string& method)
{
    const std::set<Method> named = parseMethods(method);
    if (named.size() > 1)
        throw InputError("\"{}\" is several methods, and a matrix is of one.", method);
    const TaskMatrix* matrix = held.result->find(*named.begin());
    return matrix ? std::optional(matrix->usableValues()) : std::nullopt;
}

void bindResult(py::module_& module)
{
    const auto text = [](std::string (*of)(const Result&)) {
        return [of](const HeldResult& held) { return py::bytes(of(*held.result)); };
    };
    py::class_<HeldResult>(module, "Result")
        .def("json", text(resultJson))
        .def("text", text(resultReport))
        .def("html", text(resultHtml))
        .def("tasks", [](const HeldResult& held) { return getTexts(held.result->getTaskNames()); })
        .def(
            "notes",
            [](const HeldResult& held) { return getTexts(formatDiagnostics(held.result->diagnostics, formatKeyword)); })
        .def("diagnostics", [](const HeldResult& held) { return dumpDiagnostics(held.result->diagnostics); })
        .def("label_names", [](const HeldResult& held) { return getTexts(held.result->getLabelNames()); })
        .def("label_squared", [](const HeldResult& held) { return held.result->labels->squared; })
        .def("matrix", matrixNamed)
        .def("ranking",
             [](const HeldResult& held, const std::optional<std::string>& target) {
                 const Result& result = *held.result;
                 if (!target && !result.getTarget())
                     throw InputError("A ranking is for one target. Name it.");
                 return ranking(result.leading(), target ? findTask(result, *target) : *result.getTarget());
             })
        .def("save",
             [](const HeldResult& held, const std::string& path, bool withWteVectors, const ExecutionOptions& running) {
                 running.run([&](const ExecutionContext&) {
                     checkResultDestination(path);
                     saveAtomically(path, resultFileBytes(*held.result, withWteVectors));
                 });
             });
    module.def("load", [](const std::string& path, const ExecutionOptions& running) {
        return running([&](const ExecutionContext&) { return HeldResult{readResultFile(path)}; });
    });
}

void bindLibrary(py::module_& module)
{
    py::class_<LibraryDirectory>(module, "Library")
        .def(py::init<std::string>())
        .def("create",
             [](const LibraryDirectory& directory, const Given& tasks, const GivenOptions& given,
                const ExecutionOptions& running) {
                 return running([&](const ExecutionContext& context) {
                     return dumpDiagnostics(
                         directory.create(importTasks(tasks, context.progress), given.parse(), context).diagnostics);
                 });
             })
        .def("add",
             [](const LibraryDirectory& directory, const Given& tasks, const ExecutionOptions& running) {
                 return running([&](const ExecutionContext& context) {
                     return dumpDiagnostics(
                         directory.add(importTasks(tasks, context.progress, directory.readSchema()), context)
                             .diagnostics);
                 });
             })
        .def("refit",
             [](const LibraryDirectory& directory, const ExecutionOptions& running) {
                 running.run([&](const ExecutionContext& context) { directory.refit(context); });
             })
        .def(
            "remove",
            [](const LibraryDirectory& directory, const std::vector<std::string>& names) { directory.remove(names); },
            py::call_guard<py::gil_scoped_release>())
        .def("info",
             [](const LibraryDirectory& directory, const ExecutionOptions& running) {
                 return running([&](const ExecutionContext& context) { return libraryJson(directory.read(context)); });
             })
        .def("compare", [](const LibraryDirectory& directory, const std::string& method,
                           const std::optional<GivenTask>& queryTask, const ExecutionOptions& running) {
            return running([&](const ExecutionContext& context) {
                const auto load = [&](const Schema& schema) {
                    return importTasks({*queryTask}, context.progress, schema).front();
                };
                const auto target = queryTask ? std::optional(LibraryTarget{queryTask->path, load}) : std::nullopt;
                return HeldResult{directory.compare(parseMethods(method), target, context)};
            });
        });
}

void bindAll(py::module_& module)
{
    module.attr("version") = TASKSCAPE_VERSION;
    static const py::handle inputError = py::exception<InputError>(module, "InputError", PyExc_ValueError).release();
    // NOLINTNEXTLINE(performance-unnecessary-value-param): pybind11 fixes the signature.
    py::register_local_exception_translator([](std::exception_ptr thrown) {
        try {
            std::rethrow_exception(std::move(thrown));
        } catch (const InputError& error) {
            PyErr_SetObject(inputError.ptr(), getText(formatMessage(error.getMessage(), formatKeyword)).ptr());
        }
    });
    py::class_<Matrix>(module, "Matrix", py::buffer_protocol()).def_buffer([](Matrix& matrix) {
        constexpr Index size = sizeof(double);
        return py::buffer_info(matrix.data(), {matrix.rows(), matrix.cols()}, {size * matrix.cols(), size});
    });
    py::class_<GivenArray>(module, "Array")
        .def(py::init(&borrowedArray))
        .def(py::init(&textArray))
        .def(py::init(&compressedRows))
        .def_static("from_rows", makeDeferredArray)
        .def_static("from_images", makeImageArray)
        .def_static("from_unsupported", makeUnsupportedArray);
    py::class_<GivenTask>(module, "Task")
        .def(py::init<std::string, std::string, std::vector<GivenArray>, std::vector<GivenArray>, Settings>());
    py::class_<ExecutionOptions>(module, "Running").def(py::init<int, bool, py::object>());
    bindEncoders(module);
    bindResult(module);
    bindLibrary(module);
    bindQueries(module);
    module.def("compare", compareGiven);
    module.def("inspect", [](const Given& tasks, const GivenOptions& given, const ExecutionOptions& running) {
        return running([&](const ExecutionContext& context) {
            return overviewJson(makeOverview(importTasks(tasks, context.progress), given.parse()));
        });
    });
    bindTransport(module);
    module.def("program", [](const std::string& name) { return besideThisProgram(name).string(); });
    module.def("set_onnx_runtime_directory", [](const std::string& path) { setOnnxRuntimePackageDirectory(path); });
}

} // namespace
} // namespace taskscape

PYBIND11_MODULE(_core, module)
{
    taskscape::bindAll(module);
}
