#pragma once

#include "core/base/hash.h"
#include "core/base/view.h"
#include "core/store/model_hub.h"

#include <nlohmann/json.hpp>

#include <map>

namespace taskscape {

/// Reads one model's files while it is opened, and hashes every file that it gave.
class ModelFiles {
public:
    /// `name` is as for `ModelRepository`.
    ModelFiles(const std::string& name, std::string title, const Progress& progress);

    [[nodiscard]] const std::string& getTitle() const { return m_title; }
    [[nodiscard]] const ModelRepository& getRepository() const { return m_repository; }
    /// config.json, or an empty object.
    [[nodiscard]] const nlohmann::json& getConfig() const { return m_config; }

    /// The path of the first of `files` that exists.
    [[nodiscard]] std::optional<std::filesystem::path> findFirst(const std::vector<std::string>& files) const;
    /// An empty object if there is no such file.
    [[nodiscard]] nlohmann::json readJson(const std::string& file) const;
    /// Includes a file that `findFirst` did not give in the hash.
    void addToHash(const std::filesystem::path& path) const;
    [[nodiscard]] Hash getHash() const;

private:
    std::string m_title;
    Progress m_progress;
    ModelRepository m_repository;
    mutable std::map<std::filesystem::path, Hash> m_hashByPath;
    nlohmann::json m_config;
};

/// The integer `key` of `object`, or `fallback` if it is absent. Throws InputError unless it is in [1, maximum].
[[nodiscard]] Index readSize(const nlohmann::json& object, const std::string& key, Index fallback = 0,
                             Index maximum = 1 << 20);

} // namespace taskscape
