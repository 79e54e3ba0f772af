#include "core/persistence/result_file.h"

#include "core/analysis/reliability.h"
#include "core/base/diagnostic_json.h"
#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/contents.h"
#include "core/persistence/saved_parts.h"
#include "core/store/atomic_file.h"
#include "core/training/message.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

void writeLabels(Hdf5File& file, const Result& result)
{
    const LabelResult& labels = *result.labels;
    file.write("labels/names", result.getLabelNames());
    if (labels.squared.size() > 0)
        file.write("labels/squared", labels.squared);
    if (labels.vectors.rows() == 0)
        return;
    file.write("labels/vectors", labels.vectors);
    file.write("labels/spectrum", labels.spectrum.data(), {labels.spectrum.size()});
    file.write("labels/stress", labels.stress);
    file.write("labels/landmarks", labels.landmarks);
    file.write("labels/projected", Index{labels.isProjected});
}

LabelResult readLabelResult(const Hdf5File& file, Index classes)
{
    LabelResult labels;
    if (file.has("labels/squared"))
        labels.squared = readShaped(file, "labels/squared", classes, classes);
    if (file.has("labels/vectors")) {
        labels.vectors = readShaped(file, "labels/vectors", classes);
        labels.spectrum = file.matrix("labels/spectrum").reshaped();
        labels.stress = file.number("labels/stress");
        labels.landmarks = readIndex(file, "labels/landmarks");
        labels.isProjected = file.has("labels/projected") && readIndex(file, "labels/projected") > 0;
    }
    return labels;
}

TaskMatrix readTaskMatrix(const Hdf5File& file, Method method, Index tasks)
{
    const std::string group = getGroupKey(method);
    const Indices cells = readIndices(file, group + "/status", static_cast<Index>(Cell::Estimated) + 1);
    if (std::ssize(cells) != tasks * tasks)
        file.failAsDamaged(group + "/status");
    TaskMatrix matrix{method, readShaped(file, group + "/" + getValuesKey(method), tasks, tasks),
                      MatrixOf<std::int32_t>::Map(cells.data(), tasks, tasks).cast<std::uint8_t>()};
    for (const auto& [name, path] : file.below(group + "/details"))
        matrix.details[name] = readShaped(file, path, tasks, tasks);
    std::map<TaskPair, Traces> traces;
    for (const auto& [name, path] : file.below(group + "/traces")) {
        const std::vector<std::string> parts = splitText(name, "/");
        const auto taskAt = [&](std::size_t place) {
            return parts.size() == 3 ? parseNumber<Index>(parts[place]).value_or(-1) : -1;
        };
        const TaskPair cell(taskAt(0), taskAt(1));
        if (std::min(cell.first, cell.second) < 0 || std::max(cell.first, cell.second) >= tasks)
            file.failAsDamaged(path);
        const Matrix& trace = traces[cell][parts[2]] = file.matrix(path);
        if (trace.size() == 0 || (parts[2] == "path" && trace.cols() != PathColumns))
            file.failAsDamaged(path);
    }
    for (auto& [cell, own] : traces)
        matrix.traces[cell] = std::make_shared<const Traces>(std::move(own));
    return matrix;
}

void writeLab(Hdf5File& file, const Result& result)
{
    if (result.selection.targets.size() > 1)
        file.write("targets", result.selection.targets);
    for (const auto& [method, seconds] : result.report.costs)
        file.write("costs/" + method, seconds);
    for (std::size_t k = 0; k < result.curves.size(); ++k) {
        file.write(fmt::format("curves/{}/title", k), result.curves[k].title);
        file.write(fmt::format("curves/{}/losses", k), result.curves[k].losses);
        file.write(fmt::format("curves/{}/is_source", k), Index{result.curves[k].isSource});
    }
}

void readLab(const Hdf5File& file, Result& result, Index tasks)
{
    if (file.has("targets"))
        result.selection.targets = readIndices(file, "targets", tasks);
    for (const auto& [method, where] : file.below("costs"))
        result.report.costs[method] = file.number(where);
    for (std::string group = "curves/0/"; file.has(group + "title");
         group = fmt::format("curves/{}/", result.curves.size()))
        result.curves.push_back({file.text(group + "title"), readIndex(file, group + "is_source") > 0,
                                 file.list<double>(group + "losses")});
}

} // namespace

std::string resultFileBytes(const Result& result, bool withWteVectors)
{
    Hdf5File file = Hdf5File::inMemory();
    writeStamp(file, "result");
    file.write("taskscape/version", result.report.version);
    file.write("taskscape/isa", result.report.isa);
    writeOptions(file, result.options);
    file.write("space", result.space);
    file.write("notes", formatDiagnostics(result.diagnostics));
    file.write("diagnostics", serializeDiagnostics(result.diagnostics));
    file.write("cached", result.report.cached);
    file.write("finished", Index{result.report.finished});
    if (result.getTarget())
        file.write("target", *result.getTarget());
    if (!result.report.pairsByRank.empty())
        file.write("pairs_by_rank", result.report.pairsByRank);
    for (const auto& [stage, seconds] : result.report.seconds)
        file.write("seconds/" + stage, seconds);

    std::vector<std::string> names;
    for (Index task = 0; task < result.taskCount(); ++task) {
        names.push_back(result.tasks[task].name);
        writeTaskInfo(file, fmt::format("inputs/{}", task), result.tasks[task]);
        if (withWteVectors && result.hasWteVectors())
            file.write(fmt::format("wte/vectors/{}", task), result.getWteVector(task));
    }
    file.write("tasks", names);
    writeLabels(file, result);
    writeLab(file, result);
    for (const TaskMatrix& matrix : result.matrices) {
        const std::string group = getGroupKey(matrix.method);
        file.write(group + "/" + getValuesKey(matrix.method), matrix.values);
        file.write(group + "/status", matrix.cells);
        if (getMethodInfo(matrix.method).needsNetwork())
            file.write(group + "/reliability", computeReliability(matrix).value);
        for (const auto& [name, values] : matrix.details)
            file.write(fmt::format("{}/details/{}", group, name), values);
        for (const auto& [cell, traces] : matrix.traces) {
            for (const auto& [name, values] : *traces)
                file.write(fmt::format("{}/traces/{}/{}/{}", group, cell.first, cell.second, name), values);
        }
    }
    return file.image();
}

void checkResultDestination(const std::filesystem::path& path)
{
    const AtomicFile trial(path);
    const auto holdsArrays = [&] {
        try {
            if (isResultFile(path))
                return false;
            const Contents contents = openContents(path);
            return !contents.arrays.empty() ||
                   (contents.table && contents.table->columnCount() > 1 && contents.table->rowCount > 1);
        } catch (const InputError&) {
            return Hdf5File::recognises(path);
        }
    };
    if (exists(path) && holdsArrays())
        throw InputError(
            "{} holds data that is not a Taskscape result, and saving would destroy it. Choose another name.",
            path.string());
}

bool isResultFile(const std::filesystem::path& path)
{
    if (!Hdf5File::recognises(path))
        return false;
    const auto file = Hdf5File::open(path);
    return file->has("taskscape/format") && file->text("taskscape/format") == "result";
}

ResultPtr readResultFile(const std::filesystem::path& path)
{
    const auto opened = openStamped(path, "result");
    const Hdf5File& file = *opened;
    Result result;
    result.report.version = file.text("taskscape/version");
    result.report.isa = file.text("taskscape/isa");
    result.options = readOptions(file);
    result.space = file.text("space");
    result.diagnostics = readDiagnostics(file, "", Severity::Warning);
    result.report.cached = file.texts("cached");
    result.report.finished = readIndex(file, "finished") > 0;
    const Index tasks = std::ssize(file.texts("tasks"));
    if (file.has("target"))
        result.selection = readIndex(file, "target", tasks);
    if (file.has("pairs_by_rank"))
        result.report.pairsByRank = file.list<Index>("pairs_by_rank");
    for (const auto& [stage, where] : file.below("seconds"))
        result.report.seconds[stage] = file.number(where);

    readLab(file, result, tasks);

    const auto vectors = std::make_shared<std::vector<Matrix>>();
    for (Index task = 0; task < tasks; ++task) {
        result.tasks.push_back(readTaskInfo(file, fmt::format("inputs/{}", task)));
        if (file.has("wte/vectors/0"))
            vectors->push_back(file.matrix(fmt::format("wte/vectors/{}", task)));
    }
    if (!vectors->empty())
        result.storedWteVectors = vectors;
    result.labels = std::make_shared<const LabelResult>(readLabelResult(file, result.getClassOffsets().back()));
    for (const MethodInfo& info : methodInfos) {
        if (result.options.wants(info.method) || file.has(getGroupKey(info.method) + "/status"))
            result.matrices.push_back(readTaskMatrix(file, info.method, tasks));
    }
    if (tasks == 0)
        file.failAsDamaged("tasks");
    return std::make_shared<const Result>(std::move(result));
}

} // namespace taskscape
