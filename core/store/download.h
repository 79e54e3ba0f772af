#pragma once

#include "core/base/progress.h"

#include <chrono>
#include <filesystem>
#include <map>
#include <optional>

namespace taskscape {

struct Download {
    std::string address;
    /// In hexadecimal: MD5, SHA-256, or the SHA-1 of the file as a git blob, whichever is published.
    std::string checksum;
    /// The value of the Authorization header, which is sent only to the scheme, host and port of `address`.
    std::string authorization = {};
    /// What the progress stage calls the file. The default is the destination's file name.
    std::string title = {};
    /// A larger response is rejected.
    std::int64_t maxBytes = std::int64_t{4} << 30;
};

/// `checksum` is as in `Download`. Throws InputError or Cancelled.
[[nodiscard]] bool hasChecksum(const std::filesystem::path& path, const std::string& checksum,
                               const Progress& progress);

/// Does nothing if the file is there and sound. It grows as DESTINATION.part, which a later call resumes, and takes
/// its name only once its checksum is right. It waits for any other process that is downloading the same file, and
/// retries HTTP 429 and 503 a few times. Throws InputError, Cancelled, or std::runtime_error if the disk is full.
void download(const Download& file, const std::filesystem::path& destination, const Progress& progress = {});

/// By lower-case name.
using HttpHeaders = std::map<std::string, std::string>;

struct HeadRequest {
    std::string address;
    /// As in `Download`.
    std::string authorization;
    std::chrono::seconds timeout;
    /// How many times the request is made while the response is HTTP 429 or 503.
    int maxAttempts;
    /// Called with each response's headers. Returns whether to stop there, even if the response is a redirect.
    std::function<bool(const HttpHeaders&)> isFinal;
};

struct HeadResponse {
    /// 0 if no complete response arrived.
    long status = 0;
    HttpHeaders headers;
    /// Empty unless the request failed or the status is 400 or more.
    std::string errorMessage;
};

/// Follows redirects, and returns the last response. Throws Cancelled.
[[nodiscard]] HeadResponse requestHeaders(const HeadRequest& request, const Progress& progress);

struct HttpEndpoint {
    /// Without credentials or a trailing slash.
    std::string address;
    /// The URL's user and password as an Authorization header's value; empty if it has none.
    std::string authorization;
};

/// Nothing unless `url` is an HTTP or HTTPS URL without a query or a fragment.
[[nodiscard]] std::optional<HttpEndpoint> parseEndpoint(const std::string& url);

} // namespace taskscape
