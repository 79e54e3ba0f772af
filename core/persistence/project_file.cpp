#include "core/persistence/project_file.h"

#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/text_lines.h"
#include "core/import/file_names.h"
#include "core/persistence/catalogue.h"
#include "core/queries/registry.h"
#include "core/store/atomic_file.h"

#include <nlohmann/json.hpp>

namespace taskscape {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;
using StepKind = TaskStep::Kind;

constexpr int projectVersion = 2;
constexpr std::string_view projectFormat = "taskscape project";
constexpr std::array<std::pair<const char*, bool Orientation::*>, 3> orientationKeys{
    {{"transpose", &Orientation::transposed}, {"mirror", &Orientation::mirrored}, {"flip", &Orientation::flipped}}};

/// JSON holds only UTF-8, so a name in another encoding is kept as its bytes.
Json nameJson(const std::string& name)
{
    const auto written = [&](Json::error_handler_t handler) { return Json(name).dump(-1, ' ', false, handler); };
    return written(Json::error_handler_t::replace) == written(Json::error_handler_t::ignore)
               ? Json(name)
               : Json(std::vector<std::uint8_t>(name.begin(), name.end()));
}

/// People write a seed or a class without quotes.
std::string getText(const Json& value)
{
    if (value.is_array()) {
        const auto bytes = value.get<std::vector<std::uint8_t>>();
        return {bytes.begin(), bytes.end()};
    }
    return value.is_number() ? value.dump() : value.get<std::string>();
}

Json namesJson(const std::vector<std::string>& names)
{
    Json list = Json::array();
    std::ranges::transform(names, std::back_inserter(list), nameJson);
    return list;
}

std::vector<std::string> getTexts(const Json& list)
{
    std::vector<std::string> texts;
    std::ranges::transform(list, std::back_inserter(texts), getText);
    return texts;
}

/// A misspelt key would otherwise change the numbers in silence.
void requireKeys(const Json& object, const std::vector<std::string>& allowed)
{
    for (const auto& entry : object.get_ref<const Json::object_t&>()) {
        if (!std::ranges::contains(allowed, entry.first))
            throw InputError("\"{}\" is not one of {}.", entry.first, listed(allowed, 20));
    }
}

bool isFileChoice(const ViewSpec& view, const std::string& key)
{
    return std::ranges::any_of(findView(view.view).options, [&](const OptionInfo& spec) {
        return spec.name == key && spec.type == OptionType::File;
    });
}

class ProjectWriter {
public:
    explicit ProjectWriter(const fs::path& path) : m_directory(fs::weakly_canonical(fs::absolute(path)).parent_path())
    {
    }

    Json write(const Project& project)
    {
        Json json{{"format", projectFormat}, {"version", projectVersion}};
        if (!project.about.empty())
            json["about"] = project.about;
        const Json tasks = tasksJson(project.tasks);
        json.update({{"sources", m_sourcesJson}, {"tasks", tasks}});
        if (!project.target.empty())
            json["target"] = nameJson(project.target);
        for (const auto& [name, value] : getSettings(project.options))
            json["options"][name] = optionSpec(name).type == OptionType::Network && fs::path(value).is_absolute()
                                        ? relative(value)
                                        : nameJson(value);
        for (const auto& [a, b] : project.exact)
            json["exact"].push_back(namesJson({a, b}));
        for (const FigureSpec& figure : project.figures) {
            Json entry{{"file", figure.file}};
            for (const ViewSpec& view : figure.views)
                entry["views"].push_back(viewJson(view));
            entry.update(Json(figure.page));
            json["figures"].push_back(entry);
        }
        return json;
    }

private:
    [[nodiscard]] Json relative(const fs::path& path) const
    {
        std::error_code ignored;
        // A link keeps its name, but ".." is only right between real folders.
        const fs::path plain = (fs::absolute(path) / "").lexically_normal().parent_path();
        return nameJson((fs::weakly_canonical(plain.parent_path(), ignored) / plain.filename())
                            .lexically_proximate(m_directory)
                            .generic_string());
    }

    [[nodiscard]] Json viewJson(const ViewSpec& view) const
    {
        Json json{{"view", view.view}};
        for (const auto& [key, value] : view.choices)
            json[key] = isFileChoice(view, key) ? relative(value) : nameJson(value);
        json.update(Json(view.edits));
        return json;
    }

    std::string sourceName(const Source& source)
    {
        const auto known =
            std::ranges::find_if(m_sources, [&](const auto& entry) { return entry.second.isReadLike(source); });
        if (known != m_sources.end())
            return known->first;
        const std::string plain = source.catalogue.empty() ? plainName(source.path) : source.catalogue;
        std::string name = unusedName(nameJson(plain).is_string() ? plain : "source",
                                      [&](const std::string& other) { return m_sources.contains(other); });
        m_sources.emplace(name, source);
        Json json =
            source.catalogue.empty() ? Json{{"path", relative(source.path)}} : Json{{"catalogue", source.catalogue}};
        for (const OptionSpec<ReadOptions>& spec : readOptionSpecs()) {
            const std::string value = spec.get(source.reading);
            if (std::error_code ignored; spec.name == "labels" && fs::is_regular_file(value, ignored))
                json["labels-file"] = relative(value);
            else if (!value.empty())
                json[spec.name] = nameJson(value);
        }
        if (!source.hash.empty())
            json["hash"] = source.hash;
        m_sourcesJson[name] = json;
        return name;
    }

    static Json stepJson(const TaskStep& step)
    {
        switch (step.kind) {
        case StepKind::Keep:
            return {{"keep", namesJson(step.values)}};
        case StepKind::Where:
            return {{"where", nameJson(step.attribute)}, {"is", namesJson(step.values)}};
        case StepKind::LabelBy:
            return {{"label-by", nameJson(step.attribute)}};
        case StepKind::Rows:
            return {{"rows", step.fileRows}};
        case StepKind::Remove:
            return {{"remove", step.fileRows}};
        case StepKind::Relabel:
            return {{"relabel", step.fileRows}, {"as", nameJson(step.values.at(0))}};
        case StepKind::First:
            return {{"first", step.rows}};
        default:
            Json pairs = Json::array();
            for (const auto& [from, to] : step.names)
                pairs.push_back(namesJson({from, to}));
            return {{"rename", pairs}};
        }
    }

    Json tasksJson(const std::vector<TaskSpec>& tasks)
    {
        Json list = Json::array();
        for (const TaskSpec& task : tasks) {
            Json json{{"name", nameJson(task.name)}};
            json.update(task.parts.empty()
                            ? Json{{"source", sourceName(task.source)}}
                            : Json{{"merge", tasksJson(task.parts)}, {"classes-apart", task.keepsClassesApart}});
            for (const TaskStep& step : task.steps)
                json["steps"].push_back(stepJson(step));
            for (const auto& [key, member] : orientationKeys) {
                if (task.orientation.*member)
                    json[key] = true;
            }
            if (!task.rowsHash.empty())
                json["rows-hash"] = task.rowsHash;
            list.push_back(json);
        }
        return list;
    }

    fs::path m_directory;
    std::map<std::string, Source> m_sources;
    Json m_sourcesJson = Json::object();
};

Source sourceFrom(const Json& json, const fs::path& directory)
{
    Source source = json.contains("catalogue") ? catalogueSource(getText(json["catalogue"]))
                                               : Source{(directory / getText(json.at("path"))).lexically_normal()};
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
        if (key == "hash")
            source.hash = getText(value);
        else if (key == "labels-file")
            source.reading.labels = fs::absolute(directory / getText(value)).lexically_normal().string();
        else if (key != "path" && key != "catalogue")
            setReadOption(source.reading, key, getText(value));
    }
    return source;
}

TaskStep stepFrom(const Json& json)
{
    requireKeys(json, {"keep", "where", "is", "label-by", "rename", "first", "rows", "remove", "relabel", "as"});
    if (json.size() != (json.contains("where") || json.contains("relabel") ? 2 : 1))
        throw InputError("A step does one thing, and {} does not.", json.dump());
    if (json.contains("relabel"))
        return {
            .kind = StepKind::Relabel, .values = {getText(json.at("as"))}, .fileRows = json["relabel"].get<Indices>()};
    if (json.contains("remove"))
        return {.kind = StepKind::Remove, .fileRows = json["remove"].get<Indices>()};
    if (json.contains("keep"))
        return {StepKind::Keep, {}, getTexts(json["keep"])};
    if (json.contains("where"))
        return {StepKind::Where, getText(json["where"]), getTexts(json.at("is"))};
    if (json.contains("label-by"))
        return {StepKind::LabelBy, getText(json["label-by"])};
    if (json.contains("rows"))
        return {.kind = StepKind::Rows, .fileRows = json["rows"].get<Indices>()};
    if (json.contains("first"))
        return {.kind = StepKind::First, .rows = json["first"].get<Index>()};
    TaskStep step{StepKind::Rename};
    for (const Json& pair : json.at("rename"))
        step.names[getText(pair.at(0))] = getText(pair.at(1));
    return step;
}

Division divisionFrom(const Json& json)
{
    requireKeys(json, {"tasks", "classes", "seed", "by", "each-attribute"});
    if (json.contains("by"))
        return {.kind = Division::Kind::By, .attribute = getText(json["by"])};
    if (json.value("each-attribute", false))
        return {Division::Kind::EachAttribute};
    return {Division::Kind::Classes, json.value("tasks", Index{0}), json.value("classes", Index{0}),
            json.contains("seed") ? std::optional(json["seed"].get<std::uint64_t>()) : std::nullopt};
}

std::vector<TaskSpec> tasksFrom(const Json& list, const std::map<std::string, Source>& sources)
{
    std::vector<TaskSpec> tasks;
    for (const Json& json : list.get_ref<const Json::array_t&>()) {
        requireKeys(json, {"name", "source", "merge", "classes-apart", "steps", "divide", "transpose", "mirror", "flip",
                           "rows-hash"});
        TaskSpec& task = tasks.emplace_back(TaskSpec{getText(json.at("name"))});
        task.parts = tasksFrom(json.value("merge", Json::array()), sources);
        task.rowsHash = json.value("rows-hash", "");
        task.keepsClassesApart = json.value("classes-apart", false);
        if (task.parts.empty() && !sources.contains(getText(json.at("source"))))
            throw InputError("The task \"{}\" names the source {}, which is not among the sources.", task.name,
                             json["source"].dump());
        if (task.parts.empty())
            task.source = sources.at(getText(json["source"]));
        for (const Json& step : json.value("steps", Json::array()))
            task.steps.push_back(stepFrom(step));
        for (const auto& [key, member] : orientationKeys)
            task.orientation.*member = json.value(key, false);
        if (json.contains("divide"))
            task.division = divisionFrom(json["divide"]);
    }
    return tasks;
}

ViewParameters choicesFrom(const Json& json, const std::vector<std::string>& besides)
{
    ViewParameters choices;
    for (const auto& [key, value] : json.get_ref<const Json::object_t&>()) {
        if (!std::ranges::contains(besides, key))
            choices[key] = getText(value);
    }
    return choices;
}

ViewSpec viewFrom(const Json& json, const fs::path& directory)
{
    ViewSpec view{getText(json.at("view"))};
    for (const auto& [key, value] : choicesFrom(json, {"view"}))
        (std::ranges::contains(getPanelOptions(), key, &OptionInfo::name) ? view.edits : view.choices)[key] =
            isFileChoice(view, key) ? (directory / value).string() : value;
    return view;
}

Project projectFrom(const Json& json, const fs::path& directory)
{
    if (!json.is_object() || json.value("format", "") != projectFormat)
        throw InputError("It is not a Taskscape project.");
    if (const int version = json.at("version"); version > projectVersion)
        throw InputError("It has format version {}, and this Taskscape reads up to {}. Update Taskscape.", version,
                         projectVersion);
    requireKeys(json, {"format", "version", "about", "sources", "tasks", "target", "options", "exact", "figures"});
    const bool isVersion1 = json.at("version") == 1;
    std::map<std::string, Source> sources;
    for (const auto& [name, source] : json.at("sources").get_ref<const Json::object_t&>())
        sources.emplace(name, sourceFrom(source, directory)).first->second.isVersion1 = isVersion1;
    Project project{json.value("about", ""), tasksFrom(json.at("tasks"), sources),
                    getText(json.value("target", Json("")))};
    const Json options = json.value("options", Json::object());
    ViewParameters settings = choicesFrom(options, {"preset"});
    for (auto& [name, value] : settings) {
        if (optionSpec(name).type == OptionType::Network && isModelPath(value, directory))
            value = (directory / value).string();
    }
    const Settings stored(settings.begin(), settings.end());
    project.options = withSavedSettings(withPreset({}, options.value("preset", "default")),
                                        isVersion1 ? migrateSettings(stored) : stored);
    for (const Json& pair : json.value("exact", Json::array()))
        project.exact.emplace_back(getText(pair.at(0)), getText(pair.at(1)));
    for (const Json& entry : json.value("figures", Json::array())) {
        FigureSpec& figure = project.figures.emplace_back(
            FigureSpec{getText(entry.at("file")), {}, choicesFrom(entry, {"file", "views"})});
        for (const Json& view : entry.at("views"))
            figure.views.push_back(viewFrom(view, directory));
        checkFigureSpec(figure);
    }
    return project;
}

/// Indented, with whatever fits on one line kept there.
std::string readable(const Json& json, const std::string& indent)
{
    constexpr std::size_t lineWidth = 100;
    if (!json.is_structured() || json.empty())
        return json.dump(-1, ' ', false, Json::error_handler_t::replace);
    std::vector<std::string> items;
    for (const auto& item : json.items())
        items.push_back((json.is_object() ? readable(item.key(), {}) + ": " : "") +
                        readable(item.value(), indent + "  "));
    const std::string_view ends = json.is_object() ? "{}" : "[]";
    std::string line = fmt::format("{}{}{}", ends[0], fmt::join(items, ", "), ends[1]);
    if (!line.contains('\n') &&
        (indent.size() + line.size() <= lineWidth || (json.is_array() && json.front().is_primitive())))
        return line;
    return fmt::format("{}\n{}  {}\n{}{}", ends[0], indent, fmt::join(items, ",\n  " + indent), indent, ends[1]);
}

} // namespace

std::string projectText(const Project& project, const fs::path& path)
{
    return readable(ProjectWriter(path).write(project), {}) + "\n";
}

void checkProjectDestination(const fs::path& path)
{
    const AtomicFile trial(path);
    if (exists(path) && file_size(path) > 0 && !isProjectFile(path))
        throw InputError("{} is not a Taskscape project, and saving would destroy it. Choose another name.",
                         path.string());
}

bool isProjectFile(const fs::path& path)
{
    std::error_code ignored;
    return is_regular_file(path, ignored) &&
           (path.extension() == projectExtension || Input::ofFile(path).start(100).contains(projectFormat));
}

Project parseProject(std::string_view text, const std::string& source, const fs::path& directory)
{
    const auto isShallow = [](int depth, auto, Json& value) {
        // As text, a fraction is refused where a count is due, rather than rounded.
        if (value.is_number_float())
            value = value.dump();
        return depth <= 2 * maxNesting ? true : throw InputError("It is nested more than {} deep.", 2 * maxNesting);
    };
    try {
        return projectFrom(Json::parse(text, isShallow, true, true), directory);
    } catch (const Json::exception& error) {
        const std::string_view why = error.what();
        throw InputError("{} cannot be read as a project: {}.", source, why.substr(why.find("] ") + 2));
    } catch (const InputError& error) {
        throw InputError("{}: {}", source, error.getMessage());
    }
}

Project readProjectFile(const fs::path& path)
{
    const Input input = Input::ofFile(path);
    if (input.packedSize > 100'000'000 || !isText(input.start(4096)))
        throw InputError("{} is not a Taskscape project. If it is a dataset, add it as a task.", path.string());
    // Sources below the working folder are named from there, as they would be on a command line.
    const fs::path directory = fs::canonical(path).parent_path();
    const fs::path fromHere = directory.lexically_proximate(fs::current_path());
    return parseProject(wholeText(input, {}).bytes, path.string(),
                        fromHere.string().starts_with("..") ? directory : fromHere);
}

} // namespace taskscape
