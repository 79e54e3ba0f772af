#include "core/store/hub_snapshot.h"

#include "core/base/hash.h"
#include "core/base/text.h"
#include "core/store/atomic_file.h"
#include "core/store/file_lock.h"
#include "core/store/hub_settings.h"
#include "core/store/user_directories.h"

#include <nlohmann/json.hpp>

#include <fstream>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

fs::path getRepositoryDirectory(std::string repository)
{
    if (const std::size_t slash = repository.find('/'); slash != std::string::npos)
        repository.replace(slash, 1, "--");
    return getHubCacheDirectory() / ("models--" + repository);
}

bool isExistingFile(const fs::path& path)
{
    std::error_code ignored;
    return is_regular_file(path, ignored);
}

void createMarkerFile(const fs::path& path)
{
    std::error_code ignored;
    create_directories(path.parent_path(), ignored);
    const std::ofstream marker(path, std::ios::app);
}

bool isWeightsFile(const fs::path& path)
{
    return path.extension() == ".safetensors" || path.extension() == ".bin" || path.extension() == ".onnx";
}

bool containsWeights(const fs::path& directory)
{
    std::error_code error;
    for (fs::recursive_directory_iterator entry(directory, error), end; !error && entry != end;
         entry.increment(error)) {
        if (isWeightsFile(entry->path()) && isExistingFile(entry->path()))
            return true;
    }
    return false;
}

} // namespace

bool isContainedPath(std::string_view path)
{
    const auto isForbidden = [](unsigned char character) {
        return character < ' ' || character == 0x7f || character == '\\' || character == ':';
    };
    // Windows ignores trailing dots and spaces, so ".. " is a parent directory too.
    const auto isName = [](auto part) { return std::string_view(part).find_first_not_of(". ") != std::string::npos; };
    return !path.empty() && std::ranges::none_of(path, isForbidden) &&
           std::ranges::all_of(std::views::split(path, '/'), isName);
}

bool isHexDigest(std::string_view text, std::size_t length)
{
    return text.size() == length && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

HubSnapshot::HubSnapshot(const fs::path& directory)
    : m_root(directory.parent_path().parent_path()), m_commit(directory.filename().string())
{
}

std::optional<HubSnapshot> HubSnapshot::find(const std::string& repository, const std::string& revision)
{
    const fs::path root = getRepositoryDirectory(repository);
    std::string commit = revision;
    if (!isHexDigest(revision, commitLength)) {
        commit.clear();
        std::ifstream(root / "refs" / revision) >> commit;
    }
    if (std::error_code ignored;
        !isHexDigest(commit, commitLength) || !is_directory(root / "snapshots" / commit, ignored))
        return std::nullopt;
    return HubSnapshot(root / "snapshots" / commit);
}

HubSnapshot HubSnapshot::create(const std::string& repository, const std::string& revision, const std::string& commit)
{
    const fs::path root = getRepositoryDirectory(repository);
    createDirectories(root / "snapshots" / commit);
    if (revision != commit) {
        const fs::path reference = root / "refs" / revision;
        createDirectories(reference.parent_path());
        saveAtomically(reference, commit);
    }
    return HubSnapshot(root / "snapshots" / commit);
}

bool HubSnapshot::hasFile(const std::string& file) const
{
    return isExistingFile(getDirectory() / file);
}

void HubSnapshot::addFile(const std::string& file, const Download& source, const Progress& progress) const
try {
    const fs::path blob = m_root / "blobs" / source.checksum;
    const fs::path link = getDirectory() / file;
    // Python takes the same lock.
    const fs::path lockPath = m_root.parent_path() / ".locks" / m_root.filename() / (source.checksum + ".lock");
    for (const fs::path& path : {blob, link, lockPath})
        createDirectories(path.parent_path());
    const std::unique_ptr<OpenFile> lock = openLockedFile(lockPath, progress);
    if (hasFile(file))
        return;
    download(source, blob, progress);
    if (isWeightsFile(link) && !containsWeights(getDirectory()))
        createMarkerFile(getWeightsMarker());
    // A link whose blob was deleted may remain, and is valid again unless it names another blob.
    if (hasFile(file))
        return;
    remove(link);
    std::error_code error;
    create_symlink(blob.lexically_relative(link.parent_path()), link, error);
    // As in Python, a file system without links has the contents in the snapshot.
    if (error && !hasFile(file))
        rename(blob, link);
} catch (const std::system_error& error) {
    throwWriteError(getDirectory() / file, error.code());
}

void HubSnapshot::recordAbsence(const std::string& file, AbsenceScope scope) const
{
    createMarkerFile(getAbsenceMarker(file, scope));
}

bool HubSnapshot::isKnownAbsent(const std::string& file) const
{
    return isExistingFile(getAbsenceMarker(file, AbsenceScope::AllClients)) ||
           isExistingFile(getAbsenceMarker(file, AbsenceScope::ThisEndpoint)) || !isListed(file).value_or(true);
}

bool HubSnapshot::canAssumeAbsent(const std::string& file) const
{
    const auto hasAnyFile = [&](std::initializer_list<const char*> files) {
        return std::ranges::any_of(files, [&](const char* name) { return hasFile(name); });
    };
    const bool isComplete =
        hasFile("config.json") && containsWeights(getDirectory()) &&
        hasAnyFile({"tokenizer.json", "vocab.txt", "vocab.json", "preprocessor_config.json", "processor_config.json"});
    // Only a download of the whole repository fetches .gitattributes.
    const bool isFromAnotherClient = !isExistingFile(getWeightsMarker()) || hasFile(".gitattributes");
    const bool isSentenceTransformer = m_root.filename().string().starts_with("models--sentence-transformers--") ||
                                       hasAnyFile({"modules.json", "sentence_bert_config.json",
                                                   "config_sentence_transformers.json", "1_Pooling/config.json"});
    const bool isPipelineFile = file == "modules.json" || file == "sentence_bert_config.json" ||
                                (file.ends_with("/config.json") && !file.ends_with("Normalize/config.json"));
    // A link without its blob shows that the file exists.
    std::error_code ignored;
    return isComplete && isFromAnotherClient && !isListed(file).value_or(false) &&
           !(isSentenceTransformer && isPipelineFile) && !is_symlink(getDirectory() / file, ignored);
}

std::optional<bool> HubSnapshot::isListed(const std::string& file) const
{
    const fs::path path = m_root / "trees" / (m_commit + ".json");
    if (!isExistingFile(path))
        return std::nullopt;
    const auto tree = nlohmann::json::parse(std::ifstream(path), nullptr, false);
    if (!tree.contains("format_version") || tree["format_version"] != 1 || !tree.contains("files") ||
        !tree["files"].is_object())
        return std::nullopt;
    return tree["files"].contains(file);
}

fs::path HubSnapshot::getAbsenceMarker(const std::string& file, AbsenceScope scope) const
{
    if (scope == AbsenceScope::AllClients)
        return m_root / ".no_exist" / m_commit / file;
    // Nothing that is written may depend on the URL's credentials.
    const std::string url = environmentSetting("HF_ENDPOINT");
    const std::string address = url.empty() ? url : parseEndpoint(url).value_or(HttpEndpoint{}).address;
    return m_root / ".taskscape" / m_commit / fmt::format("no_exist-{:.8}", computeHash(address).hex()) / file;
}

fs::path HubSnapshot::getWeightsMarker() const
{
    return m_root / ".taskscape" / m_commit / "downloaded_weights";
}

} // namespace taskscape
