#include "core/persistence/library_files.h"

#include "core/base/errors.h"
#include "core/base/hash.h"
#include "core/store/atomic_file.h"
#include "core/store/hdf5.h"

namespace taskscape {

LibraryTaskFiles::LibraryTaskFiles(std::filesystem::path library, std::string digest)
    : m_library(std::move(library)), m_digest(std::move(digest))
{
}

LibraryTaskFiles LibraryTaskFiles::fromName(const std::filesystem::path& library, const std::string& name)
{
    return {library, computeHash(name).hex()};
}

std::vector<LibraryTaskFiles> LibraryTaskFiles::listAll(const std::filesystem::path& library)
{
    std::vector<LibraryTaskFiles> tasks;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(library / "tasks", ignored)) {
        if (entry.path().extension() == ".h5" && !entry.path().filename().string().starts_with('.'))
            tasks.push_back({library, entry.path().stem().string()});
    }
    std::ranges::sort(tasks, {}, &LibraryTaskFiles::m_digest);
    return tasks;
}

LibraryTaskFiles LibraryTaskFiles::findExisting(const std::filesystem::path& library, const std::string& name)
{
    if (LibraryTaskFiles task = fromName(library, name); exists(task.getDataPath()))
        return task;
    for (const LibraryTaskFiles& task : listAll(library)) {
        if (task.getDataPath().filename() == name)
            return task;
    }
    throw InputError("{} has no task named \"{}\". Check both names.", library.string(), name);
}

void LibraryTaskFiles::prepareDirectories(const std::filesystem::path& library)
{
    removeAbandonedFiles(library);
    for (const char* name : {"tasks", "names"}) {
        createDirectories(library / name);
        removeAbandonedFiles(library / name);
    }
}

std::filesystem::path LibraryTaskFiles::getDataPath() const
{
    return m_library / "tasks" / (m_digest + ".h5");
}

std::filesystem::path LibraryTaskFiles::getNamePath() const
{
    return m_library / "names" / (m_digest + ".txt");
}

std::string LibraryTaskFiles::recoverName() const
{
    // Before format version 4, only the data file held the name.
    for (const bool usesNameFile : {true, false}) {
        try {
            std::string name = usesNameFile ? std::string(Input::ofFile(getNamePath()).whole({}).bytes)
                                            : Hdf5File::open(getDataPath())->text("task/name");
            if (computeHash(name).hex() == m_digest)
                return name;
        } catch (const InputError&) {
            continue;
        }
    }
    return getDataPath().filename().string();
}

void LibraryTaskFiles::save(std::string_view name, std::string_view bytes) const
{
    AtomicFile nameFile(getNamePath(), AtomicFile::Cleanup::Skip);
    nameFile.write(name);
    saveAtomically(getDataPath(), bytes, AtomicFile::Cleanup::Skip);
    nameFile.commit(AtomicFile::Durability::Expendable);
}

void LibraryTaskFiles::remove() const
{
    std::filesystem::remove(getDataPath());
    std::filesystem::remove(getNamePath());
}

} // namespace taskscape
