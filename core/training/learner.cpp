#include "core/training/learner.h"

#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/base/text.h"

#include <utility>

namespace taskscape {
namespace {

std::filesystem::path learnerPath()
{
    return besideThisProgram("taskscape-learn");
}

/// Raise it when the learner would answer an old request otherwise.
constexpr int learnerRevision = 3;

} // namespace

bool Learner::isInstalled()
{
    std::error_code ignored;
    return exists(learnerPath(), ignored);
}

Learner::Learner(std::string device, const StageCache* cache, const Progress& progress, double saveSeconds)
    : m_device(std::move(device)), m_saveSeconds(saveSeconds)
{
    if (!isInstalled())
        throw InputError(
            "This needs a network, and taskscape-learn is not installed. Install that package; or in a checkout, run "
            "scripts/build, with TASKSCAPE_TORCH=FOLDER for a PyTorch of your own.");
    if (cache)
        m_cache = cache->forNetworks();
    const Message hello = exchange(Message().put("kind", "hello").put("run/device", m_device), progress, {});
    m_device = hello.text("device");
    m_engine = fmt::format("libtorch {} on {}", hello.text("version"), m_device);
}

Index Learner::atOnce() const
{
    constexpr double bytesEach = 1e9;
    return isOnProcessor() ? std::clamp<Index>(static_cast<Index>(usableMemoryBytes() / bytesEach), 1, threadCount())
                           : 1;
}

std::optional<Message> Learner::recall(const Hash& key) const
{
    const std::optional<std::string> bytes = m_cache ? m_cache->findBytes(key) : std::nullopt;
    return bytes ? Message::fromBytes(*bytes) : std::nullopt;
}

void Learner::remember(const Hash& key, const Message& message) const
{
    if (!m_cache)
        return;
    m_cache->storeBytes(key, message.toBytes());
    m_cache->trimAround({key});
}

Message Learner::exchange(const Message& request, const Progress& progress,
                          const std::function<void(const Message&)>& onReport)
{
    std::unique_ptr<HelperProgram> program;
    if (const std::scoped_lock lock(m_mutex); !m_idle.empty()) {
        program = std::move(m_idle.back());
        m_idle.pop_back();
    }
    if (!program)
        program = std::make_unique<HelperProgram>(learnerPath(), std::vector<std::string>());
    request.write([&](const void* piece, std::size_t size) { program->write(piece, size, progress); });
    while (auto reply =
               Message::read([&](void* buffer, std::size_t size) { return program->read(buffer, size, progress); })) {
        if (reply->has("problem"))
            throw InputError("The network stopped: {}.", trimmed(reply->text("problem").substr(0, 600), " .\n"));
        if (reply->has("seconds")) {
            const std::scoped_lock lock(m_mutex);
            m_idle.push_back(std::move(program));
            return std::move(*reply);
        }
        if (onReport)
            onReport(*reply);
    }
    throw std::runtime_error(
        "taskscape-learn stopped without an answer, as it does when memory runs out or its libtorch has "
        "gone. Unless the cache is off, the same run resumes; try fewer threads or smaller images.");
}

Learner::Reply Learner::ask(Message request, const Progress& progress,
                            const std::function<void(std::span<const float>)>& onLosses)
{
    Hash key = computeHash(m_engine, learnerRevision);
    // How many threads share a request changes only its rounding, which must not cost the work that is done.
    Message(request).put("threads", 0.0).write([&](const void* piece, std::size_t size) {
        key = computeHash(key, hashBytes(piece, size));
    });
    const auto showLosses = [&](const Message& message) {
        if (onLosses && message.has("losses"))
            onLosses(message.at("losses").values<float>());
    };
    std::optional<Message> reply = recall(key);
    const bool wasCached = reply.has_value();
    if (!reply) {
        const Hash unfinished = computeHash(key, "unfinished");
        request.put("resume", recall(unfinished).value_or(Message()));
        request.put("run/device", m_device).put("run/save-seconds", m_cache ? m_saveSeconds : HUGE_VAL);
        double done = 0;
        reply = exchange(request, progress, [&](const Message& report) {
            if (!report.has("fraction"))
                return remember(unfinished, report.inner("checkpoint"));
            showLosses(report);
            const double fraction = std::max(done, report.number("fraction"));
            progress.advance(fraction - std::exchange(done, fraction));
        });
        remember(key, *reply);
        if (m_cache)
            m_cache->forget(unfinished);
    }
    showLosses(*reply);
    progress.finish();
    return {std::move(*reply), key, wasCached};
}

} // namespace taskscape
