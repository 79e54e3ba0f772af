#include "core/encode/pretrained.h"
#include "core/store/hub_settings.h"
#include "core/store/model_hub.h"
#include "tests/support/files.h"
#include "tests/support/mock_hub.h"
#include "tests/support/test.h"

#include <QDirIterator>
#include <QProcessEnvironment>

#include <future>

namespace taskscape::test {

class TestModelHub : public QObject {
    Q_OBJECT

    using Path = std::filesystem::path;

    std::unique_ptr<Scratch> m_directory;
    std::unique_ptr<MockHub> m_hub;
    const std::string m_commit = std::string(40, 'a');
    const QByteArray m_weights = QByteArray("0123456789").repeated(30000);

    /// Runs `work` on another thread, since the servers need this thread's event loop.
    static auto runWithEventLoop(auto work)
    {
        auto result = std::async(std::launch::async, work);
        std::ignore = QTest::qWaitFor(
            [&] { return result.wait_for(std::chrono::seconds(0)) == std::future_status::ready; }, 60000);
        return result.get();
    }

    /// The contents of `file`, or "absent".
    static QByteArray fetchContents(const std::string& file, const std::string& name = "owner/model",
                                    const Progress& progress = {})
    {
        const auto path = runWithEventLoop([&] { return ModelRepository(name, progress).fetchFile(file, progress); });
        return path ? QByteArray::fromStdString(readContents(*path)) : "absent";
    }

    [[nodiscard]] Path getRoot(const std::string& name = "owner--model") const
    {
        return *m_directory / ("home/hub/models--" + name);
    }

    /// Writes `files` as huggingface_hub does, each with its name as its contents.
    void savePythonSnapshot(const QStringList& files, const std::string& name = "owner--model") const
    {
        saveFile(getRoot(name) / "refs/main", m_commit);
        for (const QString& file : files) {
            const Path blob = saveFile(
                getRoot(name) / "blobs" / MockHub::computeEtag(file.toUtf8(), false).toStdString(), file.toStdString());
            const Path link = getRoot(name) / "snapshots" / m_commit / file.toStdString();
            create_directories(link.parent_path());
            create_symlink(blob.lexically_relative(link.parent_path()), link);
        }
    }

private slots:
    void init()
    {
        for (const QString& name : QProcessEnvironment::systemEnvironment().keys()) {
            if (name.startsWith("HF_") || name.startsWith("HUGGING") || name == "TRANSFORMERS_OFFLINE")
                qunsetenv(qPrintable(name));
        }
        m_directory = std::make_unique<Scratch>();
        m_hub = std::make_unique<MockHub>();
        m_hub->commit = QByteArray::fromStdString(m_commit);
        m_hub->files = {{"config.json", "{}"},
                        {"tokenizer.json", "[]"},
                        {"1_Pooling/config.json", "pooling"},
                        {"model.safetensors", m_weights}};
        qputenv("no_proxy", "127.0.0.1");
        qputenv("HF_ENDPOINT", m_hub->getAddress() + '/');
        qputenv("HF_HOME", (*m_directory / "home").c_str());
        qputenv("TASKSCAPE_CACHE_DIR", (*m_directory / "cache").c_str());
    }

    void testSslCertFileSelectsTheCertificateAuthorities()
    {
        const auto restore = qScopeGuard([previous = qgetenv("SSL_CERT_FILE")] { qputenv("SSL_CERT_FILE", previous); });
        qputenv("SSL_CERT_FILE", "/missing/authorities.pem");
        qputenv("HF_ENDPOINT", m_hub->getAddress().replace("http:", "https:"));
        VERIFY_REFUSED(fetchContents("config.json"), "/missing/authorities.pem");
    }

    void testDownloadsUseThePythonLayout()
    {
        QCOMPARE(fetchContents("model.safetensors"), m_weights);
        QCOMPARE(fetchContents("config.json"), "{}");
        QCOMPARE(fetchContents("1_Pooling/config.json"), "pooling");
        QCOMPARE(fetchContents("modules.json"), "absent");

        const Path snapshot = getRoot() / "snapshots" / m_commit;
        QCOMPARE(readContents(getRoot() / "refs/main"), m_commit);
        // From `printf '{}' | git hash-object --stdin`.
        QCOMPARE(read_symlink(snapshot / "config.json"), "../../blobs/9e26dfeeb6e641a33dae4961196235bdb965b21b");
        QCOMPARE(read_symlink(snapshot / "model.safetensors"),
                 "../../blobs/" + MockHub::computeEtag(m_weights, true).toStdString());
        QVERIFY(is_regular_file(getRoot() / ".no_exist" / m_commit / "modules.json"));
    }

    void testCachedRevisionCostsNoRequest()
    {
        QVERIFY(!ModelRepository::isCached("owner/model"));
        savePythonSnapshot({"config.json", "model.safetensors"});
        saveFile(getRoot() / ".no_exist" / m_commit / "modules.json", "");
        QVERIFY(ModelRepository::isCached("owner/model"));
        QVERIFY(!ModelRepository::isCached("owner/model@v2"));
        QCOMPARE(ModelRepository("owner/model", {}).getRevision(), m_commit);
        QCOMPARE(fetchContents("model.safetensors"), "model.safetensors");
        QCOMPARE(fetchContents("config.json", "owner/model@" + m_commit), "config.json");
        QCOMPARE(fetchContents("modules.json"), "absent");
        QCOMPARE(m_hub->requests.size(), 0);
    }

    void testUncachedFileIsFetchedAtTheCachedCommit()
    {
        savePythonSnapshot({"config.json"});
        QCOMPARE(fetchContents("tokenizer.json"), "[]");
        QCOMPARE(m_hub->requests.front().path, "/owner/model/resolve/" + m_hub->commit + "/tokenizer.json");

        m_hub->commit = QByteArray(40, 'b');
        VERIFY_REFUSED(fetchContents("model.safetensors"), "no valid X-Repo-Commit");
        QCOMPARE(readContents(getRoot() / "refs/main"), m_commit);
    }

    void testBlobOfAnotherRevisionIsReusedAndDeletedBlobIsRestored()
    {
        QCOMPARE(fetchContents("model.safetensors"), m_weights);
        m_hub->commit = QByteArray(40, 'b');
        QCOMPARE(fetchContents("model.safetensors", "owner/model@refs/pr/1"), m_weights);
        QCOMPARE(readContents(getRoot() / "refs/refs/pr/1"), std::string(40, 'b'));
        QCOMPARE(m_hub->cdnRequests.size(), 1);

        remove_all(getRoot() / "blobs");
        QCOMPARE(fetchContents("model.safetensors", "owner/model@refs/pr/1"), m_weights);
    }

    void testRenamedRepositoryAndSpecialCharacters()
    {
        m_hub->files["a b#?%.txt"] = "special";
        m_hub->files["empty"] = "";
        QCOMPARE(fetchContents("a b#?%.txt", "old-name"), "special");
        QCOMPARE(fetchContents("empty", "old-name"), "");
        QCOMPARE(fetchContents("model.safetensors", "old-name"), m_weights);
        QVERIFY(exists(getRoot("old-name") / "snapshots" / m_commit / "model.safetensors"));
    }

    void testLocalDirectory()
    {
        const std::string name = saveFile(*m_directory / "local@1/config.json", "local").parent_path();
        QVERIFY(ModelRepository::isCached(name));
        QCOMPARE(ModelRepository(name, {}).getRevision(), "");
        QCOMPARE(fetchContents("config.json", name), "local");
        QCOMPARE(fetchContents("modules.json", name), "absent");
        QVERIFY(!ModelRepository(name, {}).isAbsenceAssumed("modules.json"));
        QCOMPARE(m_hub->requests.size(), 0);
    }

    void testOfflineAbsence_data()
    {
        QTest::addColumn<QString>("owner");
        QTest::addColumn<QStringList>("files");
        QTest::addColumn<QString>("file");
        QTest::addColumn<bool>("isAssumed");
        const QStringList text{"config.json", "model.safetensors", "tokenizer.json"};
        const QStringList image{"config.json", "model.safetensors", "preprocessor_config.json"};
        const QStringList modules = text + QStringList{"modules.json"};
        QTest::newRow("Transformers, text") << "owner" << text << "modules.json" << true;
        QTest::newRow("Transformers, images") << "owner" << image << "modules.json" << true;
        QTest::newRow("no weights") << "owner" << QStringList{"config.json", "vocab.txt"} << "modules.json" << false;
        QTest::newRow("no preprocessor") << "owner" << text.first(2) << "preprocessor_config.json" << false;
        QTest::newRow("known owner") << "sentence-transformers" << text << "modules.json" << false;
        QTest::newRow("known file") << "owner" << text + QStringList{"1_Pooling/config.json"} << "modules.json"
                                    << false;
        QTest::newRow("pooling") << "owner" << modules << "1_Pooling/config.json" << false;
        QTest::newRow("length") << "owner" << modules << "sentence_bert_config.json" << false;
        QTest::newRow("normalisation") << "owner" << modules << "2_Normalize/config.json" << true;
        QTest::newRow("other file") << "owner" << modules << "added_tokens.json" << true;
    }

    void testOfflineAbsence()
    {
        QFETCH(QString, owner);
        QFETCH(QStringList, files);
        QFETCH(QString, file);
        QFETCH(bool, isAssumed);
        savePythonSnapshot(files, owner.toStdString() + "--model");
        m_hub->fixedResponse = "502 Bad Gateway";
        for (const char* offline : {"Yes", "0"}) {
            QCOMPARE(m_hub->requests.size(), 0);
            qputenv("HF_HUB_OFFLINE", offline);
            const ModelRepository repository(owner.toStdString() + "/model", {});
            const auto fetch = [&] { return repository.fetchFile(file.toStdString(), {}); };
            if (isAssumed) {
                QVERIFY(!runWithEventLoop(fetch));
                QVERIFY(!runWithEventLoop(fetch));
                QVERIFY(repository.isAbsenceAssumed(file.toStdString()));
            } else {
                VERIFY_REFUSED(runWithEventLoop(fetch), "Cannot get " + file);
            }
        }
        QCOMPARE(m_hub->requests.size(), 1);
        QVERIFY(!exists(getRoot(owner.toStdString() + "--model") / ".no_exist"));
    }

    void testInterruptedSnapshotAssumesNothing()
    {
        for (const char* file : {"config.json", "tokenizer.json", "model.safetensors"})
            QCOMPARE(fetchContents(file), m_hub->files[file]);
        qputenv("HF_HUB_OFFLINE", "1");
        VERIFY_REFUSED(fetchContents("modules.json"), "hf download owner/model");
        savePythonSnapshot({".gitattributes"});
        QCOMPARE(fetchContents("modules.json"), "absent");
    }

    void testCachedListingDecidesAbsence()
    {
        savePythonSnapshot({"config.json", "model.safetensors", "tokenizer.json"});
        const Path listing = getRoot() / "trees" / (m_commit + ".json");
        saveFile(listing, R"({"format_version": 1, "files": {"modules.json": {"size": 1}}})");
        QCOMPARE(fetchContents("1_Pooling/config.json"), "absent");
        QCOMPARE(m_hub->requests.size(), 0);
        qputenv("HF_HUB_OFFLINE", "1");
        VERIFY_REFUSED(fetchContents("modules.json"), "HF_HUB_OFFLINE");
        saveFile(listing, "{damaged");
        QCOMPARE(fetchContents("modules.json"), "absent");
    }

    void testPlain404OfAMirrorIsRecordedOnlyForThatMirror()
    {
        m_hub->sendsErrorCodes = false;
        QCOMPARE(fetchContents("modules.json"), "absent");
        m_hub->requests.clear();
        QCOMPARE(fetchContents("modules.json"), "absent");
        QCOMPARE(m_hub->requests.size(), 0);
        QVERIFY(!exists(getRoot() / ".no_exist"));

        MockHub other;
        qputenv("HF_ENDPOINT", other.getAddress());
        other.fixedResponse = "404 Not Found";
        VERIFY_REFUSED(fetchContents("modules.json"), "does not serve commit");
    }

    void testDownloadWithNoFractionOfItsJobReportsBytes()
    {
        m_hub->files["model.safetensors"] = m_weights.repeated(7);
        QStringList stages;
        const Progress progress({}, [&](double, const std::string& stage) { stages << QString::fromStdString(stage); });
        QCOMPARE(fetchContents("model.safetensors", "owner/model", progress.part(0)).size(), 2'100'000);
        VERIFY_CONTAINS(stages.join('\n'), ", 2 MB received");
    }

    void testProgressHasTheNameAndTheSize()
    {
        QStringList stages;
        double fraction = 0;
        const auto makeProgress = [&] {
            return Progress({}, [&](double value, const std::string& stage) {
                fraction = value;
                stages << QString::fromStdString(stage);
            });
        };
        QCOMPARE(fetchContents("model.safetensors", "owner/model", makeProgress()), m_weights);
        VERIFY_CONTAINS(stages.join('\n'), "Downloading owner/model: model.safetensors (300 kB)");
        QCOMPARE(fraction, 1.0);

        std::filesystem::remove_all(getRoot());
        m_hub->maxBodyBytes = 30000;
        VERIFY_REFUSED(fetchContents("model.safetensors", "owner/model", makeProgress()), "resumes");
        QCOMPARE_LE(fraction, 0.1);
    }

    void testInterruptedDownloadResumes()
    {
        m_hub->maxBodyBytes = 200000;
        VERIFY_REFUSED(fetchContents("model.safetensors"), "the same command resumes");
        QVERIFY(!exists(getRoot() / "snapshots" / m_commit / "model.safetensors"));
        QCOMPARE(fetchContents("model.safetensors"), m_weights);
        QCOMPARE(m_hub->cdnRequests.back().offset, 200000);
    }

    void testFileOver4GbIsAccepted()
    {
        m_hub->extraDeclaredBytes = qint64{5} << 30;
        VERIFY_REFUSED(fetchContents("model.safetensors"), "resumes");
        const Path part = getRoot() / "blobs" / (MockHub::computeEtag(m_weights, true).toStdString() + ".part");
        QCOMPARE(qsizetype(file_size(part)), m_weights.size());
    }

    void testCorruptContentsAreDiscarded()
    {
        m_hub->corruptsContents = true;
        VERIFY_REFUSED(fetchContents("config.json"), "checksum");
        VERIFY_REFUSED(fetchContents("model.safetensors"), "checksum");
        QVERIFY(std::filesystem::is_empty(getRoot() / "blobs"));
        QVERIFY(!ModelRepository::isCached("owner/model"));
    }

    void testConcurrentClientsDownloadOnce()
    {
        // Each client opens the lock files itself, as another process would.
        const auto fetch = [] {
            return readContents(*ModelRepository("owner/model", {}).fetchFile("model.safetensors", {}));
        };
        std::array<std::future<std::string>, 4> clients;
        for (auto& client : clients)
            client = std::async(std::launch::async, fetch);
        for (auto& client : clients)
            QCOMPARE(runWithEventLoop([&] { return client.get(); }), m_weights.toStdString());
        QCOMPARE(m_hub->cdnRequests.size(), 1);
    }

    void testUnresponsiveHubTimesOutOrIsCancelled()
    {
        m_hub->isUnresponsive = true;
        std::stop_source stop;
        m_hub->onRequest = [&] { stop.request_stop(); };
        QVERIFY_THROWS_EXCEPTION(Cancelled, fetchContents("config.json", "owner/model", Progress(stop.get_token())));
        qputenv("HF_HUB_ETAG_TIMEOUT", "1");
        VERIFY_REFUSED(fetchContents("config.json"), "is unreachable");
    }

    void testFailureMessage_data()
    {
        QTest::addColumn<QByteArray>("response");
        QTest::addColumn<QString>("expected");
        const QByteArray found = "200 OK\r\nX-Repo-Commit: " + QByteArray(40, 'a');
        const auto addRow = [](const char* name, const QByteArray& response, const char* expected) {
            QTest::newRow(name) << response << expected;
        };
        addRow("gated", "401 No\r\nX-Error-Code: GatedRepo", "gated (HTTP 401)");
        addRow("not approved", "403 No\r\nX-Error-Code: GatedRepo", "Request access");
        addRow("forbidden", "403 No", "denies access");
        addRow("unknown or private", "401 No\r\nX-Error-Code: RepoNotFound", "no such model");
        addRow("unknown", "404 No", "no such model");
        addRow("unknown revision", "404 No\r\nX-Error-Code: RevisionNotFound", "no revision v2");
        addRow("busy", "429 No\r\nRetry-After: 0", "after 3 attempts");
        addRow("redirect loop", "302 Found\r\nLocation: /loop", "redirects");
        addRow("not a hub", "200 OK", "no valid X-Repo-Commit");
        addRow("commit is a path", "200 OK\r\nX-Repo-Commit: ../../../x", "no valid X-Repo-Commit");
        addRow("absent at a path", "404 No\r\nX-Error-Code: EntryNotFound\r\nX-Repo-Commit: ../../x", "HTTP 404");
        addRow("ETag is a path", found + "\r\nETag: \"../../../" + QByteArray(31, 'a') + '"', "no valid ETag");
        addRow("no ETag", found, "no valid ETag");
    }

    void testFailureMessage()
    {
        QFETCH(QByteArray, response);
        QFETCH(QString, expected);
        m_hub->fixedResponse = response;
        qputenv("HF_TOKEN", "hf_secret");
        const QString message = getErrorMessage([] { fetchContents("config.json", "owner/model@v2"); });
        VERIFY_CONTAINS(message, expected);
        VERIFY_CONTAINS(message, "`hf download owner/model --revision v2`");
        QVERIFY(!message.contains("secret"));
        QVERIFY(std::filesystem::is_empty(m_directory->path()));
    }

    void testNoModelAndNoNetwork()
    {
        m_hub.reset();
        const QString message = getErrorMessage([] { fetchContents("config.json"); });
        for (const char* expected : {"is unreachable", "`hf download owner/model`", "local directory"})
            VERIFY_CONTAINS(message, expected);
    }

    void testInvalidNamesAreRejected()
    {
        for (const char* name : {"", "../missing", "a/b/c", "/missing", "a/", "a--b", "a/..", "a\\b", "a/b.git", "a/b@",
                                 "a/b@../../x", "a/b@/x", "a/b@c:x", "a/b?x"}) {
            VERIFY_REFUSED(ModelRepository(name, {}), "neither a directory nor a model name");
            QVERIFY(!ModelRepository::isCached(name));
        }
        savePythonSnapshot({"config.json"});
        for (const std::string file :
             {"", "/config.json", "../../refs/main", "a/../../x", "a//b", "a/", "..\\x", ".. /x"})
            VERIFY_REFUSED(fetchContents(file), "not a relative path");
        saveFile(getRoot() / "refs/main", "../snapshots/" + m_commit);
        QVERIFY(!ModelRepository::isCached("owner/model"));
        QCOMPARE(m_hub->requests.size(), 0);
    }

    void testTokenGoesOnlyToTheEndpoint()
    {
        qputenv("HF_TOKEN", " hf_secret\r\n");
        QCOMPARE(fetchContents("config.json", "old-name"), "{}");
        QCOMPARE(fetchContents("model.safetensors", "old-name"), m_weights);
        for (const MockHub::Request& request : m_hub->requests)
            QCOMPARE(request.authorization, "Bearer hf_secret");
        // The CDN differs from the hub only in its port.
        QCOMPARE(m_hub->cdnRequests.size(), 1);
        QCOMPARE(m_hub->cdnRequests.front().authorization, "");

        MockHub mirror;
        mirror.redirectTarget = m_hub->getAddress();
        qputenv("HF_ENDPOINT", mirror.getAddress());
        m_hub->requests.clear();
        QCOMPARE(fetchContents("tokenizer.json"), "[]");
        for (const MockHub::Request& request : m_hub->requests)
            QCOMPARE(request.authorization, "");

        for (QDirIterator files(m_directory->path().c_str(), QDir::Files | QDir::Hidden, QDirIterator::Subdirectories);
             files.hasNext();) {
            const std::string path = files.next().toStdString();
            QVERIFY(!(path + readContents(path)).contains("secret"));
        }
    }

    void testTokenPrecedence()
    {
        QCOMPARE(getHubEndpoint().authorization, "");
        saveFile(*m_directory / "home/token", "from_home\n");
        QCOMPARE(getHubEndpoint().authorization, "Bearer from_home");
        qputenv("HF_TOKEN_PATH", saveFile(*m_directory / "other", "from_path").c_str());
        QCOMPARE(getHubEndpoint().authorization, "Bearer from_path");
        qputenv("HF_TOKEN", "from_variable");
        QCOMPARE(getHubEndpoint().authorization, "Bearer from_variable");
        qputenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1");
        QCOMPARE(getHubEndpoint().authorization, "");
    }

    void testEndpointCredentialsAppearInNoMessage()
    {
        qputenv("HF_ENDPOINT", m_hub->getAddress().replace("//", "//user:secret%2F@"));
        m_hub->maxBodyBytes = 10;
        QString messages = getErrorMessage([] { fetchContents("model.safetensors"); });
        VERIFY_CONTAINS(messages, "resumes");
        QCOMPARE(m_hub->requests.back().authorization, "Basic " + QByteArray("user:secret/").toBase64());
        QCOMPARE(m_hub->cdnRequests.back().authorization, "");
        m_hub->fixedResponse = "403 No";
        messages += getErrorMessage([] { fetchContents("config.json"); });
        QVERIFY2(!messages.contains("secret"), qPrintable(messages));

        for (const char* url :
             {"user:secret@127.0.0.1", "http://user:1/secret@127.0.0.1", "http://127.0.0.1/?secret"}) {
            qputenv("HF_ENDPOINT", url);
            const QString message = getErrorMessage([] { std::ignore = getHubEndpoint(); });
            VERIFY_CONTAINS(message, "HF_ENDPOINT is not a URL");
            QVERIFY(!message.contains("secret"));
        }
    }

    void testCacheDirectoryPrecedence()
    {
        qunsetenv("HF_HOME");
        qunsetenv("XDG_CACHE_HOME");
        qputenv("HOME", "/users/a");
        QCOMPARE(getHubCacheDirectory(), "/users/a/.cache/huggingface/hub");
        qputenv("XDG_CACHE_HOME", "/xdg");
        QCOMPARE(getHubCacheDirectory(), "/xdg/huggingface/hub");
        qputenv("HF_HOME", "~/hf");
        QCOMPARE(getHubCacheDirectory(), "/users/a/hf/hub");
        qputenv("HF_HUB_CACHE", "$XDG_CACHE_HOME${HOME}/$HF_UNSET/$");
        QCOMPARE(getHubCacheDirectory(), "/xdg/users/a/$HF_UNSET/$");
    }

    void testResNetWeightsKeepTheirPinnedChecksum()
    {
        const auto load = [] { return loadPretrained("resnet18", 32, false, {}); };
        const Path oldFile = saveFile(*m_directory / "cache/weights/resnet18.a1_in1k.safetensors", "other weights");
        VERIFY_REFUSED(runWithEventLoop(load), QString(oldFile.c_str()) + " does not have the SHA-256");
        QCOMPARE(m_hub->requests.size(), 0);
        remove(oldFile);
        VERIFY_REFUSED(runWithEventLoop(load), "/model.safetensors does not have the SHA-256");
        QVERIFY(exists(getRoot("timm--resnet18.a1_in1k") / "snapshots" / m_commit / "model.safetensors"));
    }
};

TASKSCAPE_SUITE(TestModelHub)

} // namespace taskscape::test

#include "tst_model_hub.moc"
