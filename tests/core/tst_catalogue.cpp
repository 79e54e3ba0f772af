#include "core/persistence/catalogue.h"
#include "core/store/file_lock.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#include <QCryptographicHash>
#include <QTcpServer>
#include <QTcpSocket>

#include <future>

namespace taskscape::test {

class TestCatalogue : public QObject {
    Q_OBJECT

    /// How the server on loopback answers.
    struct Manner {
        QByteArray body;
        bool takesRanges = true;
        /// It hangs up, or with `stalls` goes quiet, after this many bytes.
        qsizetype maxSent = 1 << 30;
        bool stalls = false;
        /// The status lines and headers of the first responses, which have an error page as their body.
        QByteArrayList errors = {};
    };

    std::unique_ptr<Scratch> m_directory;
    QTcpServer m_server;
    Manner m_manner;
    QStringList m_requests;

    void answer(QTcpSocket& socket)
    {
        const QString request = socket.readAll();
        const qsizetype from =
            m_manner.takesRanges ? request.section("Range: bytes=", 1).section('-', 0, 0).toInt() : 0;
        const qsizetype size = m_manner.body.size();
        m_requests << QString("%1 from %2").arg(request.section(' ', 1, 1)).arg(from);
        if (!m_manner.errors.isEmpty()) {
            socket.write("HTTP/1.1 " + m_manner.errors.takeFirst() + "\r\nContent-Length: 5\r\n\r\nerror");
            return socket.disconnectFromHost();
        }
        const std::string head = from >= size ? "416 No\r\nContent-Length: 0"
                                 : from > 0
                                     ? fmt::format("206 Part\r\nContent-Range: bytes {}-{}/{}\r\nContent-Length: {}",
                                                   from, size - 1, size, size - from)
                                     : fmt::format("200 OK\r\nContent-Length: {}", size);
        socket.write(QByteArray::fromStdString("HTTP/1.1 " + head + "\r\n\r\n") +
                     m_manner.body.mid(from, m_manner.maxSent));
        if (!m_manner.stalls)
            socket.disconnectFromHost();
    }

    [[nodiscard]] CatalogueEntry entryFor(const QByteArray& bytes) const
    {
        return {"set",
                {},
                {{fmt::format("http://127.0.0.1:{}/home/set.bin", m_server.serverPort()),
                  QCryptographicHash::hash(bytes, QCryptographicHash::Md5).toHex().toStdString()}},
                "set.bin"};
    }

    /// The server needs this thread's event loop.
    static void fetchAside(const CatalogueEntry& entry, const Progress& progress = {})
    {
        auto done = std::async(std::launch::async, [&] { fetch(entry, progress); });
        std::ignore =
            QTest::qWaitFor([&] { return done.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }, 60000);
        done.get();
    }

    [[nodiscard]] QByteArray fetched(const char* name = "set.bin") const
    {
        return QByteArray::fromStdString(readContents(*m_directory / "set" / name));
    }

private slots:
    void initTestCase()
    {
        qputenv("no_proxy", "127.0.0.1");
        QVERIFY(m_server.listen(QHostAddress::LocalHost));
        connect(&m_server, &QTcpServer::newConnection, this, [this] {
            QTcpSocket* socket = m_server.nextPendingConnection();
            connect(socket, &QTcpSocket::readyRead, this, [this, socket] { answer(*socket); });
        });
    }

    void init()
    {
        m_directory = std::make_unique<Scratch>();
        qputenv("TASKSCAPE_DATA_DIR", m_directory->path().c_str());
        qunsetenv("TASKSCAPE_MIRROR");
        m_manner = {QByteArray("0123456789").repeated(30000)};
        m_requests.clear();
    }

    void downloadsOnceAndReportsProgress()
    {
        double done = 0;
        fetchAside(entryFor(m_manner.body),
                   Progress({}, [&](double fraction, const std::string&) { done = fraction; }));
        fetchAside(entryFor(m_manner.body));
        QCOMPARE(fetched(), m_manner.body);
        QCOMPARE(done, 1.0);
        QCOMPARE(m_requests, QStringList{"/home/set.bin from 0"});
    }

    void aBrokenDownloadResumes()
    {
        m_manner.maxSent = 200000;
        VERIFY_REFUSED(fetchAside(entryFor(m_manner.body)), "the same command resumes");
        QVERIFY(!exists(*m_directory / "set/set.bin"));
        fetchAside(entryFor(m_manner.body));
        QCOMPARE(m_requests.back(), "/home/set.bin from 200000");
        QCOMPARE(fetched(), m_manner.body);
    }

    void aPartThatCannotBeUsedIsFetchedAgain()
    {
        for (const auto& [part, takesRanges] :
             {std::pair{std::string("0123"), false}, {"wrong", true}, {std::string(400000, 'x'), true}}) {
            std::filesystem::remove(*m_directory / "set/set.bin");
            saveFile(*m_directory / "set/set.bin.part", part);
            m_manner.takesRanges = takesRanges;
            fetchAside(entryFor(m_manner.body));
            QCOMPARE(fetched(), m_manner.body);
        }
    }

    void testBusyServerIsRetriedAndThePartIsResumed()
    {
        saveFile(*m_directory / "set/set.bin.part", "0123");
        m_manner.errors = {"429 Too Many Requests\r\nRetry-After: 0",
                           "503 Unavailable\r\nRetry-After: Thu, 01 Jan 2015 00:00:00 GMT"};
        fetchAside(entryFor(m_manner.body));
        QCOMPARE(m_requests, QStringList(3, "/home/set.bin from 4"));
        QCOMPARE(fetched(), m_manner.body);
    }

    void testRetriesAreBounded()
    {
        m_manner.errors = QByteArrayList(6, "503 Unavailable\r\nRetry-After: 0");
        m_manner.errors << "429 Too Many Requests\r\nRetry-After: 3600" << "404 Not Found";
        VERIFY_REFUSED(fetchAside(entryFor(m_manner.body)), "(HTTP 503) after 6 attempts");
        VERIFY_REFUSED(fetchAside(entryFor(m_manner.body)), "retry after 3600 s");
        VERIFY_REFUSED(fetchAside(entryFor(m_manner.body)), "404");
        QCOMPARE(m_requests.size(), 8);
    }

    void testRetryDelayIsReportedAndCanBeCancelled()
    {
        for (const auto& [error, expectedStage] :
             {std::pair{"429 Busy\r\nRetry-After: 90", "HTTP 429; retrying in 90 s"},
              {"503 Busy", "HTTP 503; retrying in 1 s"}}) {
            m_manner.errors = {error};
            std::stop_source stop;
            const Progress progress(stop.get_token(), [&](double, const std::string& stage) {
                std::ignore = stage == expectedStage && stop.request_stop();
            });
            QVERIFY_THROWS_EXCEPTION(Cancelled, fetchAside(entryFor(m_manner.body), progress));
        }
        QCOMPARE(m_requests.size(), 2);
    }

    void testRejectedRangeRestartsTheDownload()
    {
        for (const char* error :
             {"416 Range Not Satisfiable", "416 Range Not Satisfiable\r\nContent-Range: bytes */3"}) {
            std::filesystem::remove(*m_directory / "set/set.bin");
            saveFile(*m_directory / "set/set.bin.part", "0123");
            m_manner.errors = {error};
            m_requests.clear();
            fetchAside(entryFor(m_manner.body));
            QCOMPARE(m_requests, (QStringList{"/home/set.bin from 4", "/home/set.bin from 0"}));
            QCOMPARE(fetched(), m_manner.body);
        }
    }

    void testDownloadWaitsForAnotherAndUsesItsFile()
    {
        const auto part = saveFile(*m_directory / "set/set.bin.part", m_manner.body.toStdString());
        std::unique_ptr<OpenFile> otherDownload = openLockedFile(part, {});
        const Progress progress({}, [&](double, const std::string& stage) {
            if (!stage.starts_with("Waiting") || !otherDownload)
                return;
            rename(part, *m_directory / "set/set.bin");
            otherDownload.reset();
        });
        fetchAside(entryFor(m_manner.body), progress);
        QCOMPARE(m_requests, QStringList());
        QCOMPARE(fetched(), m_manner.body);
        QVERIFY(!exists(part));
    }

    void aWrongChecksumLeavesNothing()
    {
        VERIFY_REFUSED(fetchAside(entryFor("other")), "does not have its published checksum");
        QVERIFY(is_empty(*m_directory / "set"));
    }

    void aStalledDownloadCanBeCancelled()
    {
        m_manner.maxSent = 1000;
        m_manner.stalls = true;
        std::stop_source stop;
        const Progress progress(stop.get_token(), [&](double fraction, const std::string&) {
            std::ignore = fraction > 0 && stop.request_stop();
        });
        QVERIFY_THROWS_EXCEPTION(Cancelled, fetchAside(entryFor(m_manner.body), progress));
        QCOMPARE(fetched("set.bin.part").size(), 1000);
    }

    void aMirrorServesAnArchiveWhoseMembersAreTakenOut()
    {
        m_manner.body = QByteArray::fromStdString(
            readContents(saveZip(*m_directory / "a.zip", {{"../../gzip/wanted", "yes"}, {"gzip/other", "no"}})));
        CatalogueEntry entry = entryFor(m_manner.body);
        entry.members = {entry.main = "wanted"};
        qputenv("TASKSCAPE_MIRROR", fmt::format("http://127.0.0.1:{}/mirror/", m_server.serverPort()).c_str());
        fetchAside(entry);
        QCOMPARE(m_requests, QStringList{"/mirror/set/set.bin from 0"});
        QCOMPARE(fetched("wanted"), "yes");
    }
};

TASKSCAPE_SUITE(TestCatalogue)

} // namespace taskscape::test

#include "tst_catalogue.moc"
