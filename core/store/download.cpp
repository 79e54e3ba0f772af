#include "core/store/download.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/store/atomic_file.h"
#include "core/store/file_lock.h"
#include "core/store/input.h"

#include <curl/curl.h>
#include <openssl/evp.h>

#include <array>
#include <condition_variable>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

struct Transfer {
    const Progress& progress;
    /// The bytes received are appended to it, since a caller may give the download no fraction of its job.
    std::string stage = {};
    long reportedMegabytes = 0;
    double had = 0;
    double reported = 0;
    CURL* handle = nullptr;

    static int report(void* self, curl_off_t total, curl_off_t got, curl_off_t /*toSend*/, curl_off_t /*sent*/)
    {
        auto& transfer = *static_cast<Transfer*>(self);
        // The body of a redirect is counted too, but is no part of the file.
        long status = 0;
        curl_easy_getinfo(transfer.handle, CURLINFO_RESPONSE_CODE, &status);
        const double done = total > 0 && status / 100 == 2 ? (transfer.had + static_cast<double>(got)) /
                                                                 (transfer.had + static_cast<double>(total))
                                                           : 0;
        const long megabytes = done > 0 ? static_cast<long>((transfer.had + static_cast<double>(got)) / 1e6) : 0;
        try {
            if (std::exchange(transfer.reportedMegabytes, megabytes) < megabytes)
                transfer.progress.setStage(fmt::format("{}, {} MB received", transfer.stage, megabytes));
            transfer.progress.advance(std::max(0.0, done - transfer.reported));
        } catch (const Cancelled&) {
            return 1;
        }
        transfer.reported = std::max(done, transfer.reported);
        return 0;
    }
};

struct DownloadSink {
    const OpenFile& file;
    std::exception_ptr failure = {};

    static std::size_t write(char* bytes, std::size_t /*itemSize*/, std::size_t size, void* self)
    try {
        static_cast<DownloadSink*>(self)->file.append(bytes, size);
        return size;
    } catch (const std::system_error&) {
        static_cast<DownloadSink*>(self)->failure = std::current_exception();
        return 0;
    }
};

struct HttpResponse {
    CURLcode code = CURLE_OK;
    long status = 0;
    std::string errorMessage = {};
    std::optional<std::chrono::seconds> retryAfter = {};

    [[nodiscard]] bool isServerBusy() const { return status == 429 || status == 503; }
    [[nodiscard]] bool isRangeRejected() const { return status == 416 || code == CURLE_RANGE_ERROR; }
};

/// The file of certificate authorities to use instead of libcurl's `defaultFile`, which may be null. Empty to keep
/// that. The archive and the wheel carry Debian's libcurl, and other systems keep the file elsewhere.
std::string findCertificateFile(const char* defaultFile)
{
    for (const char* variable : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
        if (const char* file = std::getenv(variable); file && *file)
            return file;
    }
    std::error_code ignored;
    if (!defaultFile || fs::exists(defaultFile, ignored))
        return {};
    for (const char* file : {"/etc/pki/tls/certs/ca-bundle.crt", "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                             "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
        if (fs::exists(file, ignored))
            return file;
    }
    return {};
}

/// One request, with the options that all of them share.
class HttpRequest {
public:
    HttpRequest(const std::string& address, const std::string& authorization)
    {
        setOption(CURLOPT_URL, address.c_str());
        setOption(CURLOPT_PROTOCOLS_STR, "http,https");
        setOption(CURLOPT_USERAGENT, "Taskscape/" TASKSCAPE_VERSION);
        for (const CURLoption option : {CURLOPT_FOLLOWLOCATION, CURLOPT_NOSIGNAL, CURLOPT_LOW_SPEED_LIMIT})
            setOption(option, 1L);
        for (const CURLoption option : {CURLOPT_MAXREDIRS, CURLOPT_CONNECTTIMEOUT, CURLOPT_LOW_SPEED_TIME})
            setOption(option, 30L);
        char* defaultCertificateFile = nullptr;
        curl_easy_getinfo(m_handle.get(), CURLINFO_CAINFO, &defaultCertificateFile);
        if (const std::string file = findCertificateFile(defaultCertificateFile); !file.empty())
            setOption(CURLOPT_CAINFO, file.c_str());
        if (!authorization.empty()) {
            // libcurl omits this header after a redirect to another scheme, host or port.
            m_headers.reset(curl_slist_append(nullptr, ("Authorization: " + authorization).c_str()));
            setOption(CURLOPT_HTTPHEADER, m_headers.get());
        }
    }

    void setOption(CURLoption option, auto value) { curl_easy_setopt(m_handle.get(), option, value); }

    /// If a stop is requested, the response has an error.
    HttpResponse perform(Transfer& transfer)
    {
        transfer.handle = m_handle.get();
        setOption(CURLOPT_NOPROGRESS, 0L);
        setOption(CURLOPT_XFERINFOFUNCTION, &Transfer::report);
        setOption(CURLOPT_XFERINFODATA, &transfer);
        setOption(CURLOPT_ERRORBUFFER, m_message.data());
        HttpResponse response{curl_easy_perform(m_handle.get())};
        response.errorMessage = m_message[0] != 0 ? m_message.data() : curl_easy_strerror(response.code);
        if (response.code == CURLE_SSL_CACERT_BADFILE)
            response.errorMessage += "; install ca-certificates, or set SSL_CERT_FILE";
        curl_easy_getinfo(m_handle.get(), CURLINFO_RESPONSE_CODE, &response.status);
        if (curl_header* header = nullptr;
            curl_easy_header(m_handle.get(), "Retry-After", 0, CURLH_HEADER, -1, &header) == CURLHE_OK) {
            // libcurl parses both forms of the header: seconds, and a date.
            curl_off_t seconds = 0;
            curl_easy_getinfo(m_handle.get(), CURLINFO_RETRY_AFTER, &seconds);
            response.retryAfter = std::chrono::seconds(std::max<curl_off_t>(seconds, 0));
        }
        return response;
    }

private:
    std::array<char, CURL_ERROR_SIZE> m_message{};
    std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)> m_headers{nullptr, curl_slist_free_all};
    std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> m_handle{curl_easy_init(), curl_easy_cleanup};
};

/// Makes one request for the bytes that `output` lacks, and appends them.
HttpResponse requestRemainder(const Download& file, const OpenFile& output, Transfer& transfer)
{
    DownloadSink sink{output};
    const auto had = static_cast<curl_off_t>(output.size());
    transfer.had = static_cast<double>(had);
    HttpRequest request(file.address, file.authorization);
    request.setOption(CURLOPT_FAILONERROR, 1L);
    request.setOption(CURLOPT_MAXFILESIZE_LARGE, curl_off_t{file.maxBytes});
    request.setOption(CURLOPT_RESUME_FROM_LARGE, had);
    request.setOption(CURLOPT_WRITEFUNCTION, &DownloadSink::write);
    request.setOption(CURLOPT_WRITEDATA, &sink);
    HttpResponse response = request.perform(transfer);
    if (sink.failure)
        std::rethrow_exception(sink.failure);
    transfer.progress.throwIfCancelled();
    return response;
}

struct HeaderSink {
    const HeadRequest& request;
    HttpHeaders headers = {};
    bool hasStopped = false;

    static std::size_t write(char* bytes, std::size_t /*itemSize*/, std::size_t size, void* self)
    {
        auto& sink = *static_cast<HeaderSink*>(self);
        const std::string_view line = trimmed({bytes, size}, " \t\r\n");
        if (line.starts_with("HTTP/"))
            sink.headers.clear();
        else if (line.empty())
            sink.hasStopped = sink.request.isFinal(sink.headers);
        else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos)
            sink.headers[lowerCase(line.substr(0, colon))] = trimmed(line.substr(colon + 1));
        return sink.hasStopped ? 0 : size;
    }
};

void sleepCancellably(std::chrono::seconds duration, const Progress& progress)
{
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any().wait_for(lock, progress.stopToken(), duration, [] { return false; });
    progress.throwIfCancelled();
}

/// Repeats `sendRequest` while the server is busy, after its Retry-After or with exponential backoff.
HttpResponse requestWithRetries(const std::function<HttpResponse()>& sendRequest, int maxAttempts,
                                const Progress& progress)
{
    constexpr std::chrono::seconds maxDelay(120);
    for (int attempt = 1;; ++attempt) {
        HttpResponse response = sendRequest();
        if (!response.isServerBusy())
            return response;
        const std::chrono::seconds delay = response.retryAfter.value_or(std::chrono::seconds(1 << (attempt - 1)));
        if (delay > maxDelay || attempt == maxAttempts) {
            response.errorMessage =
                fmt::format("the server is busy (HTTP {}) {}", response.status,
                            delay > maxDelay ? fmt::format("and asks for a retry after {} s", delay.count())
                                             : fmt::format("after {} attempts", attempt));
            return response;
        }
        progress.setStage(fmt::format("HTTP {}; retrying in {} s", response.status, delay.count()));
        sleepCancellably(delay, progress);
    }
}

/// False if `destination` does not exist. Throws InputError if it has another checksum.
bool isDownloaded(const Download& file, const fs::path& destination, const Progress& progress)
{
    if (!exists(destination))
        return false;
    if (!hasChecksum(destination, file.checksum, progress))
        throw InputError("{} is there, but is not the published file. Move it away, and fetch it again.",
                         destination.string());
    return true;
}

} // namespace

bool hasChecksum(const fs::path& path, const std::string& checksum, const Progress& progress)
{
    const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> digest(EVP_MD_CTX_new(), EVP_MD_CTX_free);
    const bool isGitBlob = checksum.size() == 40;
    EVP_DigestInit(digest.get(), isGitBlob ? EVP_sha1() : checksum.size() == 32 ? EVP_md5() : EVP_sha256());
    const Stream stream = Input::ofFile(path).open();
    if (isGitBlob) {
        const std::string header = fmt::format("blob {}", file_size(path)) + '\0';
        EVP_DigestUpdate(digest.get(), header.data(), header.size());
    }
    std::string piece(1 << 20, '\0');
    for (std::size_t size = 0; (size = stream(piece.data(), piece.size())) > 0;) {
        progress.throwIfCancelled();
        EVP_DigestUpdate(digest.get(), piece.data(), size);
    }
    std::vector<unsigned char> sum(EVP_MD_CTX_size(digest.get()));
    EVP_DigestFinal(digest.get(), sum.data(), nullptr);
    return fmt::format("{:02x}", fmt::join(sum, "")) == checksum;
}

void download(const Download& file, const fs::path& destination, const Progress& progress)
try {
    const fs::path part = destination.string() + ".part";
    if (!exists(part) && isDownloaded(file, destination, progress))
        return progress.finish();
    const std::unique_ptr<OpenFile> output = openLockedFile(part, progress);
    // The previous holder of the lock may have finished the download.
    if (exists(destination)) {
        remove(part);
        if (isDownloaded(file, destination, progress))
            return progress.finish();
    }

    constexpr int maxAttempts = 6;
    Transfer transfer{progress, "Downloading " + (file.title.empty() ? destination.filename().string() : file.title)};
    const auto sendRequest = [&] {
        progress.setStage(transfer.stage);
        return requestRemainder(file, *output, transfer);
    };
    // A part that the server cannot resume, or that turns out wrong, gets one try from the start.
    for (bool isFresh = output->size() == 0;; isFresh = true) {
        const HttpResponse response = requestWithRetries(sendRequest, maxAttempts, progress);
        if (response.code != CURLE_OK && (isFresh || !response.isRangeRejected()))
            throw InputError("Cannot download {}: {}. What has arrived is kept, so the same command resumes.",
                             file.address, response.errorMessage);
        if (hasChecksum(part, file.checksum, progress))
            break;
        resize_file(part, 0);
        if (isFresh) {
            remove(part);
            throw InputError(
                "{} does not have its published checksum, so it was discarded. Try again later, or from a mirror.",
                file.address);
        }
    }
    output->sync();
    rename(part, destination);
    progress.finish();
} catch (const std::system_error& error) {
    throwWriteError(destination, error.code());
}

HeadResponse requestHeaders(const HeadRequest& request, const Progress& progress)
{
    // A host that drops packets must not take the whole of a long timeout.
    constexpr std::chrono::seconds maxConnectTime(10);
    const Progress cancellation = progress.silent();
    HttpHeaders headers;
    const auto sendRequest = [&] {
        HeaderSink sink{request};
        Transfer transfer{cancellation};
        HttpRequest head(request.address, request.authorization);
        head.setOption(CURLOPT_NOBODY, 1L);
        head.setOption(CURLOPT_TIMEOUT, static_cast<long>(request.timeout.count()));
        head.setOption(CURLOPT_LOW_SPEED_LIMIT, 0L);
        head.setOption(CURLOPT_CONNECTTIMEOUT, static_cast<long>(std::min(request.timeout, maxConnectTime).count()));
        // Otherwise a timeout waits for a name lookup that is still running.
        head.setOption(CURLOPT_QUICK_EXIT, 1L);
        head.setOption(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
        head.setOption(CURLOPT_HEADERFUNCTION, &HeaderSink::write);
        head.setOption(CURLOPT_HEADERDATA, &sink);
        HttpResponse response = head.perform(transfer);
        progress.throwIfCancelled();
        if (response.code != CURLE_OK && !sink.hasStopped)
            response.status = 0;
        else
            response.errorMessage = response.status >= 400 ? fmt::format("HTTP {}", response.status) : "";
        headers = std::move(sink.headers);
        return response;
    };
    HttpResponse response = requestWithRetries(sendRequest, request.maxAttempts, progress);
    return {response.status, std::move(headers), std::move(response.errorMessage)};
}

std::optional<HttpEndpoint> parseEndpoint(const std::string& url)
{
    const std::unique_ptr<CURLU, decltype(&curl_url_cleanup)> parsed(curl_url(), curl_url_cleanup);
    if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK)
        return std::nullopt;
    const auto getPart = [&](CURLUPart part, unsigned flags = 0) {
        char* text = nullptr;
        curl_url_get(parsed.get(), part, &text, flags);
        const std::unique_ptr<char, decltype(&curl_free)> owner(text, curl_free);
        return std::string(text ? text : "");
    };
    const std::string credentials =
        getPart(CURLUPART_USER, CURLU_URLDECODE) + ':' + getPart(CURLUPART_PASSWORD, CURLU_URLDECODE);
    for (const CURLUPart part : {CURLUPART_USER, CURLUPART_PASSWORD})
        curl_url_set(parsed.get(), part, nullptr, 0);
    HttpEndpoint endpoint{std::string(trimmed(getPart(CURLUPART_URL), "/")), {}};
    // A remaining '@' means that a password with an unescaped '/' was parsed as a port and a path.
    if ((!endpoint.address.starts_with("http://") && !endpoint.address.starts_with("https://")) ||
        endpoint.address.find_first_of("@?#") != std::string::npos)
        return std::nullopt;
    if (credentials != ":") {
        std::vector<unsigned char> base64(credentials.size() / 3 * 4 + 5);
        const int size = EVP_EncodeBlock(base64.data(), reinterpret_cast<const unsigned char*>(credentials.data()),
                                         static_cast<int>(credentials.size()));
        endpoint.authorization = "Basic " + std::string(base64.begin(), base64.begin() + size);
    }
    return endpoint;
}

} // namespace taskscape
