#include "core/report/result_json.h"

#include "core/analysis/reliability.h"
#include "core/base/diagnostic_json.h"

#include <nlohmann/json.hpp>

namespace taskscape {
namespace {

using Json = nlohmann::ordered_json;

Json getRows(const Matrix& matrix)
{
    Json rows = Json::array();
    for (const auto& row : matrix.rowwise())
        rows.push_back(std::vector(row.begin(), row.end()));
    return rows;
}

Json getStatus(const TaskMatrix& matrix)
{
    constexpr std::array names{"not asked", "pending", "done", "not converged", "estimated"};
    Json rows = Json::array();
    for (const auto& row : matrix.cells.rowwise()) {
        Json& cells = rows.emplace_back();
        for (const auto cell : row)
            cells.push_back(names.at(cell));
    }
    return rows;
}

Json inputJson(const TaskInfo& task)
{
    return {{"name", task.name},        {"source", task.source},
            {"hash", task.inputHash},   {"rows_used", task.rows()},
            {"rows", task.totalRows},   {"classes", task.classCount()},
            {"notes", task.getNotes()}, {"diagnostics", toJson(task.diagnostics)}};
}

Json settingsJson(const Options& options)
{
    Json settings;
    for (const auto& [name, value] : getSettings(options))
        settings[name] = value;
    return settings;
}

Json labelsJson(const Result& result)
{
    const LabelResult& labels = *result.labels;
    Json json{{"names", result.getLabelNames()}};
    const bool isRequested = result.find(Method::Wte) || result.taskCount() == 1 || result.options.keepsLabelMatrix;
    if (isRequested && labels.squared.size() > 0 && labels.squared.allFinite())
        json["squared"] = getRows(labels.squared);
    if (labels.vectors.rows() > 0) {
        json["dimensions"] = labels.vectors.cols();
        json["stress"] = labels.stress;
        json["spectrum"] = std::vector(labels.spectrum.begin(), labels.spectrum.end());
        json["landmarks"] = labels.landmarks;
        json["projected"] = labels.isProjected;
    }
    return json;
}

Json rankingJson(const Result& result, Index target)
{
    Json ranked = Json::array();
    for (const Index task : ranking(result.leading(), target)) {
        Json& entry = ranked.emplace_back(Json{{"task", result.tasks[task].name}});
        for (const TaskMatrix& matrix : result.matrices)
            entry[getGroupKey(matrix.method) + "_" + getValuesKey(matrix.method)] = matrix.values(task, target);
    }
    return ranked;
}

std::string dumped(const Json& json)
{
    return json.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace

std::string resultJson(const Result& result)
{
    Json json{{"tasks", Json::array()}, {"inputs", Json::array()}};
    for (const TaskInfo& task : result.tasks) {
        json["tasks"].push_back(task.name);
        json["inputs"].push_back(inputJson(task));
    }
    for (const TaskMatrix& matrix : result.matrices) {
        Json& group = json[getGroupKey(matrix.method)];
        group[getValuesKey(matrix.method)] = getRows(matrix.values);
        if (matrix.method == Method::Estimate || matrix.method == Method::Sinkhorn ||
            getMethodInfo(matrix.method).isExperiment() || !result.report.finished)
            group["status"] = getStatus(matrix);
        for (const auto& [name, values] : matrix.details)
            group[name] = getRows(values);
        if (getMethodInfo(matrix.method).needsNetwork()) {
            group["reliability"] = computeReliability(matrix).value;
            group["reliability_within_targets"] = computeReliabilityWithinTargets(matrix).value;
        }
    }
    json["labels"] = labelsJson(result);
    if (result.getTarget()) {
        json["target"] = result.tasks[*result.getTarget()].name;
        json["ranked_by"] = getGroupKey(result.leading().method);
        json["ranking"] = rankingJson(result, *result.getTarget());
    }
    for (const auto target : result.getTarget() ? Indices() : result.selection.targets)
        json["targets"].push_back(result.tasks[target].name);
    if (result.isTrained())
        json["budget"] = optionSpec("budget").get(result.options);
    if (result.find(Method::Wte) && result.find(Method::Otdd)) {
        if (const auto fit = compareMatrices(*result.find(Method::Otdd), *result.find(Method::Wte)).fit)
            json["wte_against_otdd"] = {
                {"pearson", fit->pearson}, {"slope", fit->slope}, {"intercept", fit->intercept}};
    }
    json["space"] = result.space;
    if (const auto& space = result.inputs.space; space && space->encoding)
        json["encoder"] = {{"name", space->encoding->title},
                           {"revision", space->encoding->revision},
                           {"features", space->encoding->width}};
    json["notes"] = formatDiagnostics(result.diagnostics);
    json["diagnostics"] = toJson(result.diagnostics);
    json["settings"] = settingsJson(result.options);
    json["seconds"] = result.report.seconds;
    json["costs"] = result.report.costs;
    json["cached"] = result.report.cached;
    if (!result.report.pairsByRank.empty())
        json["pairs_by_rank"] = result.report.pairsByRank;
    json["isa"] = result.report.isa;
    json["version"] = result.report.version;
    return dumped(json);
}

std::string overviewJson(const Overview& overview)
{
    Json json{{"inputs", Json::array()}};
    for (const Overview::Entry& entry : overview.entries) {
        // Inserting into an ordered object searches it, which is quadratic in the columns.
        std::vector<std::pair<std::string, std::string>> roles;
        roles.reserve(entry.schema.columns.size());
        for (const ColumnSchema& column : entry.schema.columns)
            roles.emplace_back(column.name, toString(column.role));
        const std::vector<std::string>& labels = entry.schema.target.columns;
        json["inputs"].push_back({{"name", entry.name},
                                  {"rows", entry.rows},
                                  {"shape", entry.shape},
                                  {"values", entry.range},
                                  {"class_names", entry.classes},
                                  {"columns", entry.columns},
                                  {"roles", Json::object_t(roles.begin(), roles.end())},
                                  {"label", labels.empty()       ? Json()
                                            : labels.size() == 1 ? Json(labels.front())
                                                                 : Json(labels)},
                                  {"label_kind", toString(entry.schema.target.kind)},
                                  {"attributes", entry.attributes},
                                  {"notes", formatDiagnostics(entry.diagnostics)},
                                  {"diagnostics", toJson(entry.diagnostics)}});
    }
    json.update(overview.space ? Json{{"space", overview.space->text()},
                                      {"memory_bytes", overview.peakBytes},
                                      {"diagnostics", toJson(overview.space->columns.diagnostics)}}
                               : Json{{"problem", formatMessage(overview.problem)}});
    return dumped(json);
}

std::string libraryJson(const Library& library)
{
    Json json{{"tasks", Json::array()}, {"inputs", Json::array()}};
    for (Index task = 0; task < library.size(); ++task) {
        json["tasks"].push_back(library.info(task).name);
        Json& input = json["inputs"].emplace_back(inputJson(library.info(task)));
        input["outside_share"] = library.embedding.fits[task].outsideShare;
        input["squared_distance_to_reference"] = library.embedding.fits[task].cost;
        input["fits_poorly"] = fitsPoorly(library, task);
    }
    json["diagnostics"] = toJson(library.diagnostics);
    json["refit_due"] = refitAdvice(library).has_value();
    json["space"] = library.space.text();
    json["reference_size"] = library.embedding.reference.size();
    json["landmarks"] = library.embedding.getLandmarkCount();
    json["settings"] = settingsJson(library.options);
    return dumped(json);
}

} // namespace taskscape
