#pragma once

#include <QMap>
#include <QTcpServer>

#include <functional>

namespace taskscape::test {

/// The Hugging Face Hub and its CDN, on two loopback ports. Every repository has the same `files`, and "old-name"
/// redirects to "owner/model". It needs the event loop of the thread that made it.
class MockHub {
public:
    struct Request {
        QByteArray method;
        QByteArray path;
        QByteArray authorization;
        qsizetype offset = 0;
    };

    MockHub();

    /// For HF_ENDPOINT.
    [[nodiscard]] QByteArray getAddress() const;
    /// SHA-256 for a large file, and otherwise the git blob's SHA-1.
    [[nodiscard]] static QByteArray computeEtag(const QByteArray& contents, bool isLarge);

    /// Those that end in ".safetensors" are large, and come from the CDN.
    QMap<QByteArray, QByteArray> files;
    QByteArray commit = QByteArray(40, 'a');

    /// If set, the status and the headers of every response.
    QByteArray fixedResponse;
    /// If set, every request is redirected to the same path at this address.
    QByteArray redirectTarget;
    /// The connection closes after this much of a file.
    qsizetype maxBodyBytes = 1 << 30;
    /// Added to the size in a large file's headers.
    qint64 extraDeclaredBytes = 0;
    bool sendsErrorCodes = true;
    bool corruptsContents = false;
    bool isUnresponsive = false;
    std::function<void()> onRequest;

    QList<Request> requests;
    QList<Request> cdnRequests;

private:
    [[nodiscard]] QByteArray makeHubResponse(const Request& request) const;
    [[nodiscard]] QByteArray makeFileResponse(const Request& request, const QByteArray& file) const;

    QTcpServer m_hub;
    QTcpServer m_cdn;
};

} // namespace taskscape::test
