#include "core/encode/models/model_files.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/input.h"

namespace taskscape {

ModelFiles::ModelFiles(const std::string& name, std::string title, const Progress& progress)
    : m_title(std::move(title)), m_progress(progress), m_repository(name, progress), m_config(readJson("config.json"))
{
}

std::optional<std::filesystem::path> ModelFiles::findFirst(const std::vector<std::string>& files) const
{
    for (const std::string& file : files) {
        // The weights are nearly all of a download.
        if (auto path = m_repository.fetchFile(
                file, m_progress.part(file.ends_with(".json") || file.ends_with(".txt") ? 0 : 1))) {
            addToHash(*path);
            return path;
        }
    }
    return std::nullopt;
}

nlohmann::json ModelFiles::readJson(const std::string& file) const
{
    const auto path = findFirst({file});
    return path ? nlohmann::json::parse(Input::ofFile(*path).whole(m_progress.silent()).bytes)
                : nlohmann::json::object();
}

void ModelFiles::addToHash(const std::filesystem::path& path) const
{
    if (!m_hashByPath.contains(path))
        m_hashByPath[path] = computeHash(Input::ofFile(path).whole(m_progress.silent()).bytes);
}

Hash ModelFiles::getHash() const
{
    auto hashes = m_hashByPath | std::views::values | std::ranges::to<std::vector>();
    std::ranges::sort(hashes);
    return computeHash(hashes);
}

Index readSize(const nlohmann::json& object, const std::string& key, Index fallback, Index maximum)
{
    const auto found = object.find(key);
    const double size =
        found == object.end() || found->is_null() ? static_cast<double>(fallback) : found->get<double>();
    if (size < 1 || size > static_cast<double>(maximum))
        throw InputError("The encoder's configuration needs {} between 1 and {}, but has {}.", key, withCommas(maximum),
                         found == object.end() ? "none" : found->dump());
    return static_cast<Index>(size);
}

} // namespace taskscape
