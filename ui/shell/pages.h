#pragma once

#include <string>
#include <vector>

namespace taskscape {

/// An arrangement of panels for one job.
struct PageInfo {
    struct Column {
        /// In percent.
        int width = 100;
        /// The panels' keys from the top down, each with its height in percent.
        std::vector<std::pair<std::string, int>> panels;
    };
    const char* name;
    std::vector<Column> columns;
};

struct WorkspaceInfo {
    const char* name;
    const char* iconName;
    const char* help;
    std::vector<PageInfo> pages;
};

/// In the order of the navigation rail. No two pages have the same name.
[[nodiscard]] const std::vector<WorkspaceInfo>& getWorkspaces();

// The pages that code refers to.
inline constexpr const char* samplesPage = "Samples";
inline constexpr const char* auditPage = "Audit";
inline constexpr const char* overviewPage = "Overview";
inline constexpr const char* agreementPage = "WTE against OTDD";
inline constexpr const char* explainPage = "Explain a Pair";
inline constexpr const char* wteErrorPage = "WTE's Error";
inline constexpr const char* rankPage = "Choose a Source";
inline constexpr const char* selectPage = "Select Rows";
inline constexpr const char* shiftPage = "Shift";
inline constexpr const char* trainingPage = "Measure Transfer";
inline constexpr const char* predictorsPage = "Predictors";
inline constexpr const char* trajectoriesPage = "Trajectories";
inline constexpr const char* sequencePage = "Sequence";

} // namespace taskscape
