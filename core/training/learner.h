#pragma once

#include "core/store/helper_program.h"
#include "core/store/stage_cache.h"
#include "core/training/message.h"

#include <mutex>

namespace taskscape {

/// Asks `taskscape-learn` for work. Any thread may: each request under way has a process of its own.
/// Replies and checkpoints are cached under a digest of the request, so nothing is done twice.
class Learner {
public:
    /// The cache may be null. Throws InputError if the program is not there, or does not find the device.
    Learner(std::string device, const StageCache* cache, const Progress& progress, double saveSeconds = 15);

    [[nodiscard]] static bool isInstalled();

    struct Reply {
        Message values;
        Hash key;
        bool wasCached = false;
    };
    /// `onLosses` is given the loss curve so far. Throws InputError or Cancelled.
    [[nodiscard]] Reply ask(Message request, const Progress& progress,
                            const std::function<void(std::span<const float>)>& onLosses = {});

    /// "libtorch 1.13.0 on cpu"
    [[nodiscard]] const std::string& engine() const { return m_engine; }
    [[nodiscard]] bool isOnProcessor() const { return m_device == "cpu"; }
    /// How many requests are worth having under way.
    [[nodiscard]] Index atOnce() const;

private:
    [[nodiscard]] Message exchange(const Message& request, const Progress& progress,
                                   const std::function<void(const Message&)>& onReport);
    [[nodiscard]] std::optional<Message> recall(const Hash& key) const;
    void remember(const Hash& key, const Message& message) const;

    std::string m_device;
    double m_saveSeconds;
    std::optional<StageCache> m_cache;
    std::string m_engine;
    std::mutex m_mutex;
    std::vector<std::unique_ptr<HelperProgram>> m_idle;
};

} // namespace taskscape
