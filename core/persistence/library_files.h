#pragma once

#include <filesystem>
#include <string_view>
#include <vector>

namespace taskscape {

/// The files of one task in a library's directory. They are named by a digest, since a task's name may hold anything.
class LibraryTaskFiles {
public:
    [[nodiscard]] static LibraryTaskFiles fromName(const std::filesystem::path& library, const std::string& name);
    /// Of every task, in the order of their digests.
    [[nodiscard]] static std::vector<LibraryTaskFiles> listAll(const std::filesystem::path& library);
    /// By the task's name or its file name. Throws InputError if there is no such task.
    [[nodiscard]] static LibraryTaskFiles findExisting(const std::filesystem::path& library, const std::string& name);
    /// Creates the subdirectories, and removes what killed saves left in them.
    static void prepareDirectories(const std::filesystem::path& library);

    [[nodiscard]] std::filesystem::path getDataPath() const;
    /// The name of a task whose data file is damaged; or that file's name, if no intact copy of it remains.
    [[nodiscard]] std::string recoverName() const;

    void save(std::string_view name, std::string_view bytes) const;
    void remove() const;

private:
    LibraryTaskFiles(std::filesystem::path library, std::string digest);
    [[nodiscard]] std::filesystem::path getNamePath() const;

    std::filesystem::path m_library;
    std::string m_digest;
};

} // namespace taskscape
