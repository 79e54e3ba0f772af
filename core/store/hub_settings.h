#pragma once

#include "core/store/download.h"

namespace taskscape {

// The environment variables of huggingface_hub, with its precedence and its legacy names. An empty one counts as unset.

/// HF_HUB_CACHE, or `hub` in HF_HOME, whose default is `huggingface` in XDG_CACHE_HOME or ~/.cache. It is absolute.
[[nodiscard]] std::filesystem::path getHubCacheDirectory();

/// HF_HUB_OFFLINE
[[nodiscard]] bool isHubOffline();

/// HF_HUB_ETAG_TIMEOUT, which limits a request for a file's metadata.
[[nodiscard]] std::chrono::seconds getHubMetadataTimeout();

/// HF_ENDPOINT. The authorization is the URL's credentials, or else HF_TOKEN, or else the token file's contents.
/// Throws InputError, which does not quote the URL, if it is invalid.
[[nodiscard]] HttpEndpoint getHubEndpoint();

} // namespace taskscape
