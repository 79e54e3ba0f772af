#include "core/analysis/reliability.h"
#include "core/queries/pairs/pair_views.h"
#include "core/queries/pairs/pairs.h"
#include "core/queries/panel_text.h"

namespace taskscape {
namespace {

enum class PairKind { All, Tasks, Classes };

struct RankedListOptions {
    PairKind kind = PairKind::All;
    bool includesSameTask = false;
    Index count = 10;
    std::optional<Method> method = {};
    /// The names of the task, and optionally of its class, whose neighbours are listed.
    std::string task = {};
    std::string label = {};
};

/// Appends a row of three panels, with their tables, for the tasks and for the classes.
class RankedListFigure {
public:
    RankedListFigure(const Result& result, const RankedListOptions& options)
        : m_result(result), m_options(options), m_names(result),
          m_focus{options.task.empty() ? result.getTarget().value_or(0) : findTask(result, options.task)}
    {
        // The class is set by the selection, so it may belong to a task that was chosen earlier.
        const std::vector<std::string>& classNames = result.tasks[m_focus.task].classNames;
        if (const auto found = std::ranges::find(classNames, options.label); found != classNames.end())
            m_focus.label = found - classNames.begin();
    }

    void addTaskLists()
    {
        const TaskMatrix& matrix = requireMatrix(m_result, m_options.method);
        const RankedLists lists = rankTaskPairs(matrix, m_focus.task, m_options.count);
        addLists(lists, "task", std::string(getMethodInfo(matrix.method).title), {m_focus.task}, &matrix);
    }

    void addClassLists(const Progress& progress)
    {
        const bool isAcrossTasks = !m_options.includesSameTask && m_result.taskCount() > 1;
        addLists(rankClassPairs(m_result, m_focus, m_options.count, isAcrossTasks, progress), "class",
                 ranksByLabelVectors(m_result) ? "Embedded label distance²" : "Label distance²", m_focus, nullptr);
    }

    [[nodiscard]] Figure takeFigure() { return std::move(m_figure); }

private:
    /// `matrix` is null for classes.
    void addLists(const RankedLists& lists, const std::string& noun, const std::string& quantity, const Item& focus,
                  const TaskMatrix* matrix)
    {
        const bool isTrained = matrix && getMethodInfo(matrix->method).needsNetwork();
        const Reliability reliability = isTrained ? computeReliability(*matrix) : Reliability();
        const std::string subtitle = fmt::format("{}; {}{}", quantity, counted(lists.pairCount, "pair", "pairs"),
                                                 isTrained ? "; " + formatReliability(reliability) : "");
        const std::string focusName = m_names.formatTitle(focus);
        const bool isOneFocus = matrix || focus.label;
        addPanel({fmt::format("Closest {} pairs", noun), subtitle, makeBars(lists.closest, quantity, matrix, false)});
        addPanel({fmt::format("Farthest {} pairs", noun), subtitle, makeBars(lists.farthest, quantity, matrix, false)});
        addPanel({isOneFocus ? "Neighbours of " + focusName : "Class neighbours of " + focusName, quantity,
                  makeBars(lists.neighbours, quantity, matrix, isOneFocus)});
        addTable(fmt::format("closest_{}_pairs", noun), "Closest to", lists.closest, quantity, !matrix);
        addTable(fmt::format("farthest_{}_pairs", noun), "Farthest from", lists.farthest, quantity, !matrix);
        addTable(noun + "_neighbours", "Neighbour of", lists.neighbours, quantity, !matrix);
        if (lists.closest.empty())
            return;
        const auto describePair = [&](const RankedPair& pair) {
            return fmt::format("{} and {} ({})", formatName(m_result, pair.first), formatName(m_result, pair.second),
                               shortNumber(pair.value));
        };
        std::string& summary = m_figure.report.summary;
        if (!reliability.isSufficient()) {
            summary += describeUnreliability(getMethodNoun(matrix->method), reliability);
            return;
        }
        summary += fmt::format("{}The closest {} are {}, and the farthest {}.", summary.empty() ? "" : " ",
                               matrix ? "tasks" : "classes", describePair(lists.closest.front()),
                               describePair(lists.farthest.front()));
    }

    [[nodiscard]] Bars makeBars(const std::vector<RankedPair>& pairs, const std::string& quantity,
                                const TaskMatrix* matrix, bool omitsSecond) const
    {
        constexpr Index maxBarCount = 30;
        const bool isDirected = matrix && getMethodInfo(matrix->method).isDirected();
        Bars bars{quantity};
        for (const auto& [first, second, value] : pairs | std::views::take(maxBarCount)) {
            const bool isEstimated = matrix && matrix->cell(first.task, second.task) == Cell::Estimated;
            bars.bars.push_back(
                {omitsSecond ? m_names.formatItem(first) : m_names.formatPair(first, second, isDirected),
                 value,
                 (isEstimated ? "≈" : "") + shortNumber(value),
                 {first, second}});
        }
        return bars;
    }

    void addPanel(Panel panel)
    {
        if (std::get<Bars>(panel.content).bars.empty()) {
            panel.subtitle.clear();
            panel.content =
                Notice{m_result.report.finished ? "The methods that were run give no such distances. Add OTDD or WTE."
                                                : "Not computed yet."};
        }
        m_figure.panels.push_back(std::move(panel));
    }

    void addTable(std::string key, const std::string& relation, const std::vector<RankedPair>& pairs,
                  const std::string& quantity, bool areClasses)
    {
        if (pairs.empty())
            return;
        ResultTable& table = m_figure.report.tables.emplace_back(std::move(key));
        table.headings = {{"rank", "Rank"}, {"first_task", "Task"}, {"second_task", relation}, {"value", quantity}};
        if (areClasses) {
            table.headings.insert(table.headings.begin() + 3, {"second_class", "Its class"});
            table.headings.insert(table.headings.begin() + 2, {"first_class", "Class"});
        }
        for (const RankedPair& pair : pairs) {
            std::vector<Datum> row{Datum(std::ssize(table.rows) + 1)};
            for (const Item& item : {pair.first, pair.second}) {
                row.emplace_back(m_result.tasks[item.task].name);
                if (item.label)
                    row.emplace_back(m_result.tasks[item.task].classNames[*item.label]);
            }
            row.emplace_back(pair.value);
            table.rows.push_back(std::move(row));
        }
    }

    const Result& m_result;
    const RankedListOptions& m_options;
    CompactNames m_names;
    Item m_focus;
    Figure m_figure{"pairs", {}, 3};
};

Figure makePairsFigure(const Result& result, const RankedListOptions& options, const Progress& progress)
{
    const auto needsLabelCost = [](const TaskMatrix& matrix) {
        return getMethodInfo(matrix.method).traits.usesLabelCost;
    };
    const bool hasTaskPairs = result.taskCount() > 1 && !result.matrices.empty();
    const bool hasClassPairs = result.getClassOffsets().back() > result.taskCount() &&
                               (result.taskCount() == 1 || std::ranges::any_of(result.matrices, needsLabelCost));
    const bool showsClasses = hasClassPairs && options.kind != PairKind::Tasks;
    // Two tasks are one pair, which is worth a list only if nothing else is shown.
    const bool showsTasks =
        hasTaskPairs && options.kind != PairKind::Classes && (result.taskCount() > 2 || !showsClasses);
    if (!showsTasks && !showsClasses)
        return {
            "pairs",
            {{"Ranked pairs",
              {},
              Notice{options.kind == PairKind::Classes ? "Run OTDD or WTE on tasks with several classes to rank them."
                                                       : "Run two tasks or more to rank their pairs."}}}};
    RankedListFigure figure(result, options);
    if (showsTasks)
        figure.addTaskLists();
    if (showsClasses)
        figure.addClassLists(progress);
    return figure.takeFigure();
}

/// Every bar selects a pair, which this ignores, so a click on a bar never changes the lists.
ViewParameters followSingleItem(const Result& result, const Selection& selection)
{
    if (selection.size() != 1)
        return {};
    const Item& item = selection.front();
    const TaskInfo& task = result.tasks[item.task];
    return {{"task", task.name}, {"class", item.label ? task.classNames[*item.label] : ""}};
}

} // namespace

ViewInfo definePairsView()
{
    using Binder = OptionBinder<RankedListOptions>;
    const OptionTable<RankedListOptions> table{
        Binder::bindChoice(
            {.name = "show", .title = "Show", .help = "Pairs of tasks, of classes, or both.", .isMain = true},
            {"all", "tasks", "classes"}, &RankedListOptions::kind),
        Binder::bindChoice({.name = "classes",
                            .title = "Class pairs",
                            .help = "Only classes of different tasks, or those within one task too.",
                            .isMain = true},
                           {"across tasks", "all"}, &RankedListOptions::includesSameTask),
        Binder::bindNumber({"count", "List length", "The number of pairs in each table. At most 30 are drawn."}, 1,
                           10'000, &RankedListOptions::count),
        bindMethod({"method", "Method", "The measure of the distance between tasks."}, &RankedListOptions::method),
        Binder::bindText({"task", "Neighbours of",
                          "The task whose neighbours are listed; by default the target or the first.",
                          OptionType::Task},
                         &RankedListOptions::task),
        Binder::bindText({"class", {}, {}, OptionType::Hidden}, &RankedListOptions::label),
    };
    return {"pairs",
            "Ranked Pairs",
            "The closest and the farthest pairs of tasks and of classes, and the neighbours of the selected one.",
            {table.begin(), table.end()},
            [table](const ViewArguments& arguments) {
                return makePairsFigure(arguments.result, parseOptions(table, arguments.getParameters()),
                                       arguments.context.progress);
            },
            followSingleItem};
}

} // namespace taskscape
