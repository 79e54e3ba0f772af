#include "core/store/model_hub.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/hub_settings.h"
#include "core/store/hub_snapshot.h"

namespace taskscape {
namespace {

namespace fs = std::filesystem;

/// Every model that Transformers or timm can load has it.
constexpr const char* hubConfigFile = "config.json";
/// Few, so that a proxy that answers 503 without a network fails within seconds.
constexpr int maxMetadataAttempts = 3;

struct HubModelName {
    std::string repository;
    std::string revision;
};

bool isHubNameCharacter(char character)
{
    return (character >= 'a' && character <= 'z') || (character >= 'A' && character <= 'Z') ||
           (character >= '0' && character <= '9') || character == '_' || character == '-' || character == '.';
}

/// Nothing unless the repository is valid by huggingface_hub's rules, and the revision is a contained path.
std::optional<HubModelName> parseModelName(const std::string& name)
{
    constexpr std::size_t maxPartLength = 96;
    const std::size_t separator = name.find('@');
    const std::string repository = name.substr(0, separator);
    const std::string revision = separator == std::string::npos ? "main" : name.substr(separator + 1);
    const auto isValidPart = [](auto range) {
        const std::string_view part(range);
        return !part.empty() && part.size() <= maxPartLength && std::ranges::all_of(part, isHubNameCharacter) &&
               trimmed(part, "-.") == part && !part.contains("--") && !part.contains("..");
    };
    if (repository.empty() || std::ranges::count(repository, '/') > 1 || repository.ends_with(".git") ||
        !std::ranges::all_of(std::views::split(repository, '/'), isValidPart) || !isContainedPath(revision))
        return std::nullopt;
    return HubModelName{repository, revision};
}

std::string percentEncode(std::string_view text, bool keepsSlashes)
{
    std::string encoded;
    for (const char character : text) {
        if (isHubNameCharacter(character) || (keepsSlashes && character == '/'))
            encoded += character;
        else
            encoded += fmt::format("%{:02X}", static_cast<unsigned char>(character));
    }
    return encoded;
}

struct HubFileMetadata {
    /// NotFound is a 404 that does not say whether the file, the revision or the repository is missing.
    enum class Status { Found, EntryNotFound, NotFound, Failed };
    Status status = Status::Failed;
    /// Why it was not found, for a message.
    std::string reason = {};
    /// Valid, if the status is Found or EntryNotFound.
    std::string commit = {};
    Download source = {};
};

std::string describeHubFailure(const HeadResponse& response, const std::string& errorCode, const HttpEndpoint& endpoint,
                               const HubModelName& model)
{
    const char* advice = endpoint.authorization.empty() ? "set HF_TOKEN or run `hf auth login`"
                                                        : "check that HF_TOKEN, or the token that `hf auth login` "
                                                          "saved, is valid and has access";
    if (response.status == 0)
        return fmt::format("{} is unreachable ({})", endpoint.address, printable(response.errorMessage));
    if (errorCode == "GatedRepo")
        return fmt::format("the repository is gated (HTTP {}). Request access at {}/{}, and {}", response.status,
                           endpoint.address, model.repository, advice);
    if (errorCode == "RevisionNotFound")
        return fmt::format("{} has no revision {} of it", endpoint.address, model.revision);
    // Without a token, the hub answers 401 for a repository that does not exist.
    if (response.status == 404 || errorCode == "RepoNotFound")
        return fmt::format("{} has no such model (HTTP {}). Check the name; if it is private, {}", endpoint.address,
                           response.status, advice);
    if (response.status == 401 || response.status == 403)
        return fmt::format("{} denies access (HTTP {}). Check the name; if it is private or gated, {}",
                           endpoint.address, response.status, advice);
    return fmt::format("the request to {} failed: {}", endpoint.address, response.errorMessage);
}

HubFileMetadata requestFileMetadata(const HubModelName& model, const std::string& file, int maxAttempts,
                                    const Progress& progress)
{
    using enum HubFileMetadata::Status;
    if (isHubOffline())
        return {Failed, "it is not cached, and HF_HUB_OFFLINE or TRANSFORMERS_OFFLINE is set"};
    const HttpEndpoint endpoint = getHubEndpoint();
    const std::string address = fmt::format("{}/{}/resolve/{}/{}", endpoint.address, model.repository,
                                            percentEncode(model.revision, false), percentEncode(file, true));
    // The hub describes a file in the redirect to its contents. A CDN's own ETag is not the file's checksum.
    HttpHeaders linked;
    const auto isFinal = [&](const HttpHeaders& headers) {
        for (const char* name : {"x-repo-commit", "x-linked-etag", "x-linked-size"}) {
            if (headers.contains(name))
                linked.emplace(name, headers.at(name));
        }
        const auto location = headers.find("location");
        // A small file's redirect is relative, and only its target has the size.
        return linked.contains("x-linked-etag") && location != headers.end() &&
               (linked.contains("x-linked-size") || !location->second.starts_with('/'));
    };
    HeadResponse response =
        requestHeaders({address, endpoint.authorization, getHubMetadataTimeout(), maxAttempts, isFinal}, progress);
    const std::string& commit = linked["x-repo-commit"];
    const bool hasValidCommit = isHexDigest(commit, HubSnapshot::commitLength) &&
                                (commit == model.revision || !isHexDigest(model.revision, HubSnapshot::commitLength));
    const std::string& errorCode = response.headers["x-error-code"];
    if (response.status == 404 && errorCode == "EntryNotFound" && hasValidCommit)
        return {EntryNotFound, fmt::format("it has no {}", file), commit};
    if (!response.errorMessage.empty()) {
        const bool isUnspecific = response.status == 404 && (errorCode.empty() || errorCode == "EntryNotFound");
        return {isUnspecific ? NotFound : Failed, describeHubFailure(response, errorCode, endpoint, model)};
    }

    std::string_view etag = linked.contains("x-linked-etag") ? linked["x-linked-etag"] : response.headers["etag"];
    etag = trimmed(etag.starts_with("W/") ? etag.substr(2) : etag, "\"");
    if (!hasValidCommit || (!isHexDigest(etag, 40) && !isHexDigest(etag, 64)))
        return {Failed, fmt::format("the response of {} has no valid {} header. Check HF_ENDPOINT and any proxy",
                                    endpoint.address, hasValidCommit ? "ETag" : "X-Repo-Commit")};
    Download source{address, std::string(etag), endpoint.authorization, fmt::format("{}: {}", model.repository, file),
                    std::numeric_limits<std::int64_t>::max()};
    if (response.status == 200)
        linked.emplace("x-linked-size", response.headers["content-length"]);
    if (const auto size = parseNumber<std::int64_t>(linked["x-linked-size"]); size && *size > 0) {
        source.title += *size < 1'000'000 ? fmt::format(" ({} kB)", (*size + 999) / 1000)
                                          : fmt::format(" ({})", shortBytes(static_cast<double>(*size)));
        // The limit also applies to the body of a redirect or an error, which can be longer than a small file.
        source.maxBytes = std::max<std::int64_t>(*size, 1 << 20);
    }
    return {Found, {}, commit, std::move(source)};
}

[[noreturn]] void throwModelUnavailable(const std::string& subject, const HubModelName& model,
                                        const std::string& reason)
{
    throw InputError("Cannot get {}: {}. With access to the hub, `hf download {}{}` puts the model in {}. A local "
                     "directory with the model's files can also be given in place of its name.",
                     subject, reason, model.repository, model.revision == "main" ? "" : " --revision " + model.revision,
                     getHubCacheDirectory().string());
}

} // namespace

ModelRepository::ModelRepository(const std::string& name, const Progress& progress) : m_name(name)
{
    if (std::error_code ignored; fs::is_directory(name, ignored)) {
        m_directory = name;
        return;
    }
    const std::optional<HubModelName> model = parseModelName(name);
    if (!model)
        throw InputError("\"{}\" is neither a directory nor a model name of the form OWNER/MODEL[@REVISION].",
                         printable(name));
    std::optional<HubSnapshot> snapshot = HubSnapshot::find(model->repository, model->revision);
    if (!snapshot) {
        progress.setStage("Looking up " + name);
        const HubFileMetadata metadata = requestFileMetadata(*model, hubConfigFile, maxMetadataAttempts, progress);
        if (metadata.commit.empty())
            throwModelUnavailable("the model " + name, *model, metadata.reason);
        snapshot = HubSnapshot::create(model->repository, model->revision, metadata.commit);
        if (metadata.status == HubFileMetadata::Status::EntryNotFound)
            snapshot->recordAbsence(hubConfigFile, HubSnapshot::AbsenceScope::AllClients);
    }
    m_revision = snapshot->getCommit();
    m_directory = snapshot->getDirectory();
}

bool ModelRepository::isCached(const std::string& name)
{
    if (std::error_code ignored; fs::is_directory(name, ignored))
        return is_regular_file(fs::path(name) / hubConfigFile, ignored);
    return parseModelName(name)
        .and_then([](const HubModelName& model) { return HubSnapshot::find(model.repository, model.revision); })
        .transform([](const HubSnapshot& snapshot) { return snapshot.hasFile(hubConfigFile); })
        .value_or(false);
}

std::optional<fs::path> ModelRepository::fetchFile(const std::string& file, const Progress& progress) const
{
    using enum HubFileMetadata::Status;
    if (!isContainedPath(file))
        throw InputError("\"{}\" is not a relative path inside the model {}.", printable(file), m_name);
    fs::path path = m_directory / file;
    if (std::error_code ignored; is_regular_file(path, ignored))
        return path;
    const HubSnapshot snapshot(m_directory);
    if (m_revision.empty() || snapshot.isKnownAbsent(file))
        return std::nullopt;
    const bool canAssumeAbsent = snapshot.canAssumeAbsent(file);
    if (canAssumeAbsent && *m_hasRequestFailed)
        return std::nullopt;

    const HubModelName model{parseModelName(m_name)->repository, m_revision};
    const int maxAttempts = canAssumeAbsent ? 1 : maxMetadataAttempts;
    HubFileMetadata metadata = requestFileMetadata(model, file, maxAttempts, progress);
    if (metadata.status == Found) {
        snapshot.addFile(file, metadata.source, progress);
        return path;
    }
    if (metadata.status == EntryNotFound) {
        snapshot.recordAbsence(file, HubSnapshot::AbsenceScope::AllClients);
        return std::nullopt;
    }
    // A mirror's plain 404 is about the file only if the mirror has this commit.
    if (metadata.status == NotFound) {
        if (requestFileMetadata(model, hubConfigFile, maxAttempts, progress).status == Found) {
            snapshot.recordAbsence(file, HubSnapshot::AbsenceScope::ThisEndpoint);
            return std::nullopt;
        }
        metadata.reason = fmt::format("{} does not serve commit {} (HTTP 404)", getHubEndpoint().address, m_revision);
    }
    *m_hasRequestFailed = true;
    if (!canAssumeAbsent)
        throwModelUnavailable(fmt::format("{} of the model {}", file, m_name), *parseModelName(m_name),
                              metadata.reason);
    return std::nullopt;
}

bool ModelRepository::isAbsenceAssumed(const std::string& file) const
{
    const HubSnapshot snapshot(m_directory);
    return !m_revision.empty() && isContainedPath(file) && !snapshot.hasFile(file) && !snapshot.isKnownAbsent(file) &&
           *m_hasRequestFailed;
}

} // namespace taskscape
