#include "core/base/random.h"
#include "core/base/text.h"
#include "core/embedding/sample_embedding.h"
#include "core/figure/excerpt.h"
#include "core/figure/views.h"

#include <fmt/format.h>

namespace taskscape {
namespace {

Figure sampleMap(const ViewArguments& arguments)
{
    const Result& result = arguments.result;
    requireRows(result);
    if (!result.inputs.space)
        return {"sample-map", {{"Samples", {}, Notice{"The tasks are in different spaces."}}}};
    const std::optional<Index> only = arguments.getTask("task");
    const Indices tasks = only ? Indices{static_cast<std::int32_t>(*only)} : firstIndices(result.taskCount());
    const Tasks embedded = pick(result.inputs.tasks, tasks);
    const Progress& progress = arguments.context.progress;
    std::optional<PrincipalComponents> plane;
    if (arguments.getText("projection") != "umap")
        plane = fitSamplePlane(embedded, progress);
    const SampleEmbedding embedding = embedSamples(embedded, plane, progress);

    const bool hasTexts = hasOriginalTexts(result);
    Scatter map{plane ? "PC 1" : "UMAP 1", plane ? "PC 2" : "UMAP 2", {}, true};
    for (Index point = 0; point < embedding.points.rows(); ++point) {
        const auto [task, row] = embedding.rows[point];
        const Item item{tasks[task], embedded[task]->labels()[row], row};
        map.marks.push_back(
            {embedding.points(point, 0),
             embedding.points(point, 1),
             {},
             formatName(result, item) +
                 (hasTexts ? ": " + makeExcerpt(markIfEmpty(getOriginalText(result, item.task, row)), 80) : ""),
             {item},
             only ? item.label : std::nullopt});
    }
    for (const TaskPtr& task : embedded)
        map.legend.push_back(task->info().name);
    if (only)
        map.legend = result.tasks[*only].classNames;
    map.legend.resize(map.legend.size() <= 12 ? map.legend.size() : 0);
    // Drawn in turn, the last task would hide the others.
    map.marks = pick(map.marks, Random(0).permutation(std::ssize(map.marks)));
    const std::string subtitle =
        counted(std::ssize(map.marks), "row", "rows") +
        (plane ? fmt::format("; {:.0f}% of variance explained", 100 * plane->explainedShare) : "; UMAP");
    return {"sample-map",
            {{only ? "Samples of " + result.tasks[*only].name : "Samples", subtitle, std::move(map), 1.3}}};
}

Figure sampleGallery(const ViewArguments& arguments)
{
    constexpr std::size_t maxRows = 12;
    const Result& result = arguments.result;
    const Pictures pictures(result);
    Selection selection = selectionFrom(result, arguments.getText("selection"));
    const std::string subtitle =
        selection.empty() ? "select a task, a class or samples in any view" : describeSelection(result, selection);
    for (Index task = 0, count = selection.empty() ? result.taskCount() : 0; task < count; ++task)
        selection.push_back({task});
    // Single samples gather under their class.
    std::vector<std::pair<Item, Indices>> groups;
    for (const Item& item : selection) {
        const Item whole{item.task, item.label};
        auto group = std::ranges::find(groups, whole, &std::pair<Item, Indices>::first);
        group = group == groups.end() ? groups.emplace(groups.end(), whole, Indices()) : group;
        const auto [first, count] = getRows(result, item);
        for (Index row = first; row < first + count; ++row)
            group->second.push_back(static_cast<std::int32_t>(row));
    }
    std::ranges::stable_sort(groups, std::greater(),
                             [&](const auto& group) { return selection.front().row ? group.second.size() : 0; });
    groups.resize(std::min(groups.size(), maxRows));
    Gallery gallery{{}, true};
    for (const auto& [item, rows] : groups) {
        Gallery::Row& line = gallery.rows.emplace_back(
            Gallery::Row{fmt::format("{} ({})", formatName(result, item), withCommas(std::ssize(rows)))});
        // In any order but their own, so that however many fit are a fair sample.
        Indices shown = pick(rows, Random(0).permutation(std::ssize(rows)));
        shown.resize(std::min<std::size_t>(shown.size(),
                                           pictures.areTexts() ? 24 / groups.size() + 4 : 240 / groups.size() + 20));
        Selection samples;
        for (const auto row : shown)
            samples.push_back(sampleItem(result, item.task, row));
        line.tiles = pictures.makeTiles(samples);
    }
    return {"samples", {{"Samples", subtitle, std::move(gallery), 1.5}}};
}

} // namespace

ViewInfo sampleMapView()
{
    return {"sample-map",
            "Sample Map Figure",
            "Every row that is used, on the first two principal components or by UMAP.",
            {{"task", "Task", "One task, coloured by class; or all, coloured by task.", OptionType::Task, {}, true},
             {"projection",
              "Projection",
              "PCA preserves large distances; UMAP preserves neighbourhoods.",
              OptionType::Choice,
              {"pca", "umap"},
              true}},
            sampleMap};
}

ViewInfo samplesView()
{
    const auto follow = [](const Result& result, const Selection& selection) {
        return ViewParameters{{"selection", selectionText(result, selection)}};
    };
    return {"samples",
            "Sample Gallery",
            "The samples of whatever is selected.",
            {{"selection", {}, {}, OptionType::Hidden}},
            sampleGallery,
            follow};
}

} // namespace taskscape
