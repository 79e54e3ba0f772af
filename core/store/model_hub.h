#pragma once

#include "core/base/progress.h"

#include <atomic>
#include <filesystem>
#include <optional>

namespace taskscape {

/// The files of one model: a local directory, or one commit of a Hugging Face repository in the hub's shared cache.
/// hub_settings.h lists the environment variables. Any thread or process may use the same repository.
class ModelRepository {
public:
    /// `name` is a directory, or "owner/model" with an optional "@revision". A revision that is already cached costs no
    /// request. Throws InputError, which says how to download the model by hand, if it cannot be resolved.
    ModelRepository(const std::string& name, const Progress& progress);

    /// Whether the model's config.json is on this machine. It makes no request.
    [[nodiscard]] static bool isCached(const std::string& name);

    /// The path of `file` within `getDirectory`, downloaded if necessary, or nothing if the model has no such file.
    /// `file` is relative, with '/' as its separator. Throws InputError or Cancelled.
    ///
    /// A file that is cached, or recorded as absent, costs no request. For any other, if the hub cannot be asked, this
    /// throws unless the file can be assumed absent, which takes all of these:
    /// - The snapshot has config.json, weights, and a tokenizer or an image processor.
    /// - Another client downloaded the weights, or the whole repository. This one records every absence that it finds,
    ///   so a gap in its own snapshot means an interrupted download.
    /// - No cached listing of the commit names the file.
    /// - If the model is known to be for Sentence Transformers, by its owner or by a cached file of that library, the
    ///   file is not modules.json, sentence_bert_config.json, or the config.json of a module other than Normalize.
    [[nodiscard]] std::optional<std::filesystem::path> fetchFile(const std::string& file,
                                                                 const Progress& progress) const;

    /// After `fetchFile` returned nothing: whether that was only an assumption. The caller should report it for
    /// modules.json, which Transformers does not download even from a repository that has one.
    [[nodiscard]] bool isAbsenceAssumed(const std::string& file) const;

    [[nodiscard]] const std::filesystem::path& getDirectory() const { return m_directory; }
    /// The commit's hexadecimal id; empty for a local directory.
    [[nodiscard]] const std::string& getRevision() const { return m_revision; }

private:
    std::string m_name;
    std::string m_revision;
    std::filesystem::path m_directory;
    /// Set by the first failed request, so that a model's optional files do not each wait for the timeout.
    std::shared_ptr<std::atomic<bool>> m_hasRequestFailed = std::make_shared<std::atomic<bool>>();
};

} // namespace taskscape
