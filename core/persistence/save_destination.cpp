#include "core/persistence/save_destination.h"

#include "core/base/text.h"

#include <set>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

/// Whether `path` or a directory above it is `ancestor`. Comparing file identities also covers hard links, bind mounts
/// and file systems that ignore letter case.
bool isAtOrBelow(const fs::path& path, const fs::path& ancestor)
{
    std::error_code ignored;
    for (fs::path level = weakly_canonical(absolute(path), ignored); !level.empty(); level = level.parent_path()) {
        if (equivalent(level, ancestor, ignored))
            return true;
        if (!level.has_relative_path())
            break;
    }
    return false;
}

class InputGuard {
public:
    InputGuard(const fs::path& destination, Progress progress)
        : m_destination(destination), m_progress(std::move(progress))
    {
        std::error_code ignored;
        m_hasHardLinks = is_regular_file(destination, ignored) && hard_link_count(destination, ignored) > 1;
    }

    /// Readers follow the links within a directory, so their targets are inputs too.
    void checkInput(const fs::path& input)
    {
        std::error_code error;
        if (!exists(input, error) || !m_checked.insert(canonical(input, error)).second)
            return;
        checkOverlap(input);
        for (fs::recursive_directory_iterator entry(input, fs::directory_options::skip_permission_denied, error), end;
             !error && entry != end; entry.increment(error)) {
            m_progress.throwIfCancelled();
            if (std::error_code ignored; entry->is_symlink(ignored))
                checkInput(entry->path());
            else if (m_hasHardLinks && equivalent(entry->path(), m_destination, ignored))
                checkOverlap(entry->path());
        }
    }

private:
    void checkOverlap(const fs::path& input) const
    {
        const bool isInside = isAtOrBelow(m_destination, input);
        const bool isAbove = isAtOrBelow(input, m_destination);
        if (isInside || isAbove)
            throw InputError(
                "Cannot save to {}: it {} the input {}, and inputs are never changed. Choose another path.",
                m_destination.string(),
                isInside && isAbove ? "is"
                : isInside          ? "lies inside"
                                    : "contains",
                input.string());
    }

    fs::path m_destination;
    Progress m_progress;
    bool m_hasHardLinks = false;
    std::set<fs::path> m_checked;
};

} // namespace

SaveFormat getSaveFormat(const fs::path& path)
{
    static const std::map<std::string, SaveFormat> formats{{".npz", SaveFormat::Npz},
                                                           {".csv", SaveFormat::Csv},
                                                           {".tsv", SaveFormat::Tsv},
                                                           {".parquet", SaveFormat::Parquet}};
    const auto found = formats.find(lowerCase(path.extension().string()));
    return found == formats.end() ? SaveFormat::ImageDirectory : found->second;
}

void checkInputsAreSpared(const std::vector<LoadedTask>& tasks, const fs::path& path, const Progress& progress)
{
    std::vector<TaskSpec> specs(tasks.size());
    std::ranges::transform(tasks, specs.begin(), &LoadedTask::spec);
    InputGuard guard(path, progress);
    forEachSource(specs, [&](const Source& source) {
        for (const fs::path& input : source.input ? source.input->paths : std::vector{source.path})
            guard.checkInput(input);
    });
}

} // namespace taskscape
