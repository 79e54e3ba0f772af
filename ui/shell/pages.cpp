#include "ui/shell/pages.h"

namespace taskscape {

const std::vector<WorkspaceInfo>& getWorkspaces()
{
    const auto makeColumn = [](int width, const char* key) { return PageInfo::Column{width, {{key, 100}}}; };
    static const std::vector<WorkspaceInfo> workspaces{
        {"Data",
         "table",
         "Browse, audit and clean the rows of each task",
         {{samplesPage, {makeColumn(54, "rows"), makeColumn(46, "embedding")}},
          {"Columns", {makeColumn(100, "columns")}},
          {auditPage, {makeColumn(62, "review"), makeColumn(38, "rows")}}}},
        {"Compare",
         "grid-3x3-gap",
         "Distances between tasks and between classes",
         {{overviewPage, {{48, {{"labels", 56}, {"matrices", 44}}}, {52, {{"maps", 56}, {"correlation", 44}}}}},
          {"Ranked Pairs", {makeColumn(100, "pairs")}},
          {agreementPage, {{100, {{"agreement", 56}, {"correlation", 44}}}}},
          {"Map Quality", {{100, {{"maps", 55}, {"quality", 45}}}}},
          {"Sweep", {makeColumn(100, "sweep")}},
          {"Time", {makeColumn(100, "timing")}}}},
        {"Explain",
         "lightbulb",
         "Why one pair of tasks is apart",
         {{explainPage, {makeColumn(26, "matrices"), makeColumn(74, "explain")}},
          {wteErrorPage, {makeColumn(26, "matrices"), makeColumn(74, "wte-error")}}}},
        {"Decide",
         "signpost-split",
         "Choose a source or its rows, test for shift, or order the tasks",
         {{rankPage, {makeColumn(66, "rank"), makeColumn(34, "focus")}},
          {selectPage, {makeColumn(100, "select")}},
          {shiftPage, {makeColumn(100, "shift")}},
          {"Training Order", {makeColumn(100, "order")}}}},
        {"Transfer",
         "arrow-left-right",
         "Train networks, and check the distances against real transfer",
         {{trainingPage, {makeColumn(50, "matrices"), makeColumn(50, "training")}},
          {predictorsPage, {{100, {{"predictors", 56}, {"correlation", 44}}}}},
          {trajectoriesPage, {makeColumn(100, "walk")}},
          {sequencePage, {makeColumn(100, "sequence")}},
          {"My Results", {makeColumn(100, "predict")}},
          {"My Models", {makeColumn(100, "score")}}}},
    };
    return workspaces;
}

} // namespace taskscape
