#include "tests/support/mock_hub.h"

#include <QCryptographicHash>
#include <QTcpSocket>

namespace taskscape::test {
namespace {

QByteArray getServerAddress(const QTcpServer& server)
{
    return "http://127.0.0.1:" + QByteArray::number(server.serverPort());
}

QByteArray formatHttpResponse(const MockHub::Request& request, const QByteArray& head, const QByteArray& body,
                              qint64 declaredSize)
{
    return "HTTP/1.1 " + head + "\r\nConnection: close\r\nContent-Length: " + QByteArray::number(declaredSize) +
           "\r\n\r\n" + (request.method == "HEAD" ? QByteArray() : body);
}

/// Calls `respond` with each request. An empty response leaves the connection open.
void serveHttpRequests(QTcpServer& server, const std::function<QByteArray(const MockHub::Request&)>& respond)
{
    if (!server.listen(QHostAddress::LocalHost))
        throw std::runtime_error("Cannot listen on a loopback port.");
    QObject::connect(&server, &QTcpServer::newConnection, &server, [&server, respond] {
        QTcpSocket* socket = server.nextPendingConnection();
        QObject::connect(socket, &QTcpSocket::readyRead, socket, [socket, respond] {
            if (!socket->peek(socket->bytesAvailable()).endsWith("\r\n\r\n"))
                return;
            const QString text = socket->readAll();
            const QByteArray response = respond({text.section(' ', 0, 0).toUtf8(), text.section(' ', 1, 1).toUtf8(),
                                                 text.section("Authorization: ", 1).section('\r', 0, 0).toUtf8(),
                                                 text.section("Range: bytes=", 1).section('-', 0, 0).toLongLong()});
            if (socket->write(response) > 0)
                socket->disconnectFromHost();
        });
    });
}

} // namespace

MockHub::MockHub()
{
    serveHttpRequests(m_hub, [this](const Request& request) {
        requests << request;
        if (onRequest)
            onRequest();
        return isUnresponsive ? QByteArray() : makeHubResponse(request);
    });
    serveHttpRequests(m_cdn, [this](const Request& request) {
        cdnRequests << request;
        return makeFileResponse(request, QByteArray::fromPercentEncoding(request.path.mid(1)));
    });
}

QByteArray MockHub::getAddress() const
{
    return getServerAddress(m_hub);
}

QByteArray MockHub::computeEtag(const QByteArray& contents, bool isLarge)
{
    if (isLarge)
        return QCryptographicHash::hash(contents, QCryptographicHash::Sha256).toHex();
    const QByteArray blob = "blob " + QByteArray::number(contents.size()) + '\0' + contents;
    return QCryptographicHash::hash(blob, QCryptographicHash::Sha1).toHex();
}

QByteArray MockHub::makeHubResponse(const Request& request) const
{
    const auto makeResponse = [&](const QByteArray& head) { return formatHttpResponse(request, head, "message", 7); };
    if (!fixedResponse.isEmpty())
        return makeResponse(fixedResponse);
    if (!redirectTarget.isEmpty())
        return makeResponse("308 Moved\r\nLocation: " + redirectTarget + request.path);
    if (const QByteArray prefix = "/old-name"; request.path.startsWith(prefix))
        return makeResponse("307 Moved\r\nLocation: /owner/model" + request.path.mid(prefix.size()));
    if (const QByteArray prefix = "/api/resolve-cache/"; request.path.startsWith(prefix))
        return makeFileResponse(request, QByteArray::fromPercentEncoding(request.path.mid(prefix.size())));

    // The path is /OWNER/MODEL/resolve/REVISION/FILE.
    const QByteArray encodedFile = QString(request.path).section('/', 5).toUtf8();
    const QByteArray file = QByteArray::fromPercentEncoding(encodedFile);
    const QByteArray commitHeader = "\r\nX-Repo-Commit: " + commit;
    if (!files.contains(file))
        return makeResponse(sendsErrorCodes ? "404 No\r\nX-Error-Code: EntryNotFound" + commitHeader : "404 No");
    const bool isLarge = file.endsWith(".safetensors");
    const QByteArray headers = commitHeader + "\r\nX-Linked-ETag: \"" + computeEtag(files[file], isLarge) + '"';
    if (!isLarge)
        return makeResponse("307 Moved" + headers + "\r\nLocation: /api/resolve-cache/" + encodedFile);
    return makeResponse("302 Found" + headers +
                        "\r\nX-Linked-Size: " + QByteArray::number(files[file].size() + extraDeclaredBytes) +
                        "\r\nLocation: " + getServerAddress(m_cdn) + '/' + encodedFile);
}

QByteArray MockHub::makeFileResponse(const Request& request, const QByteArray& file) const
{
    const QByteArray contents = corruptsContents ? QByteArray(files[file].size(), 'x') : files[file];
    const qint64 size = contents.size() + (file.endsWith(".safetensors") ? extraDeclaredBytes : 0);
    const QByteArray status = request.offset == 0 ? "200 OK"
                                                  : QString("206 Partial\r\nContent-Range: bytes %1-%2/%3")
                                                        .arg(request.offset)
                                                        .arg(size - 1)
                                                        .arg(size)
                                                        .toUtf8();
    return formatHttpResponse(request, status + "\r\nETag: \"not-a-checksum\"",
                              contents.mid(request.offset, maxBodyBytes), size - request.offset);
}

} // namespace taskscape::test
