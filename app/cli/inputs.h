#pragma once

#include "app/cli/arguments.h"
#include "core/analysis/analysis.h"

namespace taskscape {

struct Inputs {
    /// The one that was named, or the one that the arguments amount to, as it can be saved.
    Project project;
    std::vector<NamedDataset> datasets = {};
    std::optional<Index> target = {};
    /// Every file and directory that was read.
    std::vector<std::filesystem::path> paths = {};
    /// With their sources' content, if the command saves rows; otherwise empty.
    std::vector<LoadedTask> tasks = {};
};

/// Reads the files or the project, and notes the time in the context. `prior` is a library's schema.
/// With MPI, every rank learns of any rank's failure, and that all have the same job.
[[nodiscard]] Inputs readInputs(const Arguments& arguments, ExecutionContext& context,
                                const std::optional<Schema>& prior = {});

} // namespace taskscape
