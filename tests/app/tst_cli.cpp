#include "core/base/parallel.h"
#include "core/base/system_cpus.h"
#include "core/training/learner.h"
#include "tests/support/files.h"
#include "tests/support/json.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

#include <QProcess>
#include <QRegularExpression>

#include <csignal>

namespace taskscape::test {

class TestCli : public QObject {
    Q_OBJECT

    struct Outcome {
        int status = -1;
        QString output;
        QString errors;

        [[nodiscard]] Json json() const { return Json::parse(output.toStdString()); }
    };

    Scratch m_directory;

    void start(QProcess& process, const QString& words, QStringList launcher = {}) const
    {
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        for (const char* name : {"DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"})
            environment.remove(name);
        process.setProcessEnvironment(environment);
        process.setWorkingDirectory(QString::fromStdString(m_directory.path()));
        launcher << TASKSCAPE_CLI << words.split(' ', Qt::SkipEmptyParts);
        process.start(launcher.front(), launcher.mid(1));
    }

    static Outcome finish(QProcess& process)
    {
        const bool exited = process.waitForFinished(120000) && process.exitStatus() == QProcess::NormalExit;
        return {exited ? process.exitCode() : -1, process.readAllStandardOutput(), process.readAllStandardError()};
    }

    [[nodiscard]] Outcome run(const QString& words, const QStringList& launcher = {}) const
    {
        QProcess process;
        start(process, words, launcher);
        return finish(process);
    }

    static QStringList twoRanks()
    {
        return {"env",
                "OMPI_ALLOW_RUN_AS_ROOT=1",
                "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1",
                "OMPI_MCA_btl=self,tcp",
                "OMPI_MCA_btl_tcp_if_include=lo",
                "OMPI_MCA_oob_tcp_if_include=lo",
                "OMPI_MCA_plm_rsh_agent=false",
                TASKSCAPE_MPIEXEC,
                "--oversubscribe",
                "--bind-to",
                "none",
                "-n",
                "2"};
    }

    /// The size of OpenMP's first team, or 1 if it starts none. 0 if the run fails.
    [[nodiscard]] int measureThreadCount(const QStringList& launcher, const QString& options = {}) const
    {
        const Outcome outcome =
            run("compare a.h5 b.h5 --no-cache " + options,
                QStringList{"env", "OMP_DISPLAY_AFFINITY=true", "OMP_AFFINITY_FORMAT=team=%N"} + launcher);
        const QRegularExpressionMatch match = QRegularExpression("team=(\\d+)").match(outcome.errors);
        if (outcome.status != 0)
            return 0;
        return match.hasMatch() ? match.captured(1).toInt() : 1;
    }

private slots:
    void initTestCase()
    {
        for (const std::uint64_t seed : {0, 1, 2, 3})
            saveBlobs(m_directory / fmt::format("{}.h5", static_cast<char>('a' + seed)),
                      {120, 6, 3, seed, static_cast<int>(10 * seed)});
        saveBlobs(m_directory / "wide.h5", {20, 7});
    }

    void testLibrariesAreLoadedOnDemand()
    {
        const QStringList tracer{"env", "LD_DEBUG=files"};
        saveFile(m_directory / "table.csv", "x,y,label\n1,2,a\n2,5,a\n3,1,b\n7,2,b\n");
        saveZip(m_directory / "array.npz", {{"x.npy", npy("<f4", "(2, 2)", rawBytes<float>({1, 2, 3, 5}))}});
        for (const char* command : {"--version", "compare table.csv table.csv", "compare array.npz array.npz"}) {
            const Outcome outcome = run(command, tracer);
            QCOMPARE(outcome.status, 0);
            QVERIFY(!outcome.errors.contains("libQt"));
#ifdef __x86_64__
            for (const char* library :
                 {"libarchive", "libavif", "libcurl", "libhdf5", "liblept", "libmatio", "libtiff"})
                QVERIFY2(!outcome.errors.contains(library), library);
#endif
        }
        const Outcome outcome = run("compare a.h5 b.h5 --report loaded.html", tracer);
        QCOMPARE(outcome.status, 0);
        QVERIFY(outcome.errors.contains("libQt") && outcome.errors.contains("libhdf5"));
    }

    void testMissingImportModuleIsReported()
    {
        const std::filesystem::path program = TASKSCAPE_CLI;
        if (!exists(program.parent_path() / "imports"))
            QSKIP("This platform links every library directly.");
        const Scratch directory;
        copy_file(program, directory / "taskscape-cli");
        create_directory_symlink(program.parent_path() / "runtime", directory / "runtime");
        QProcess process;
        process.start(QString::fromStdString(directory / "taskscape-cli"),
                      {"inspect", QString::fromStdString(m_directory / "a.h5")});
        const Outcome outcome = finish(process);
        QCOMPARE(outcome.status, 1);
        VERIFY_CONTAINS(outcome.errors, "Cannot load the hdf5 library");
    }

    void testDefaultThreadCountFollowsAllocation()
    {
        QCOMPARE(measureThreadCount({}), threadCount());
        QCOMPARE(measureThreadCount({"OMP_NUM_THREADS=1"}), 1);
        QCOMPARE(measureThreadCount({"SLURM_CPUS_PER_TASK=1"}), 1);
        QCOMPARE(measureThreadCount({"OMP_NUM_THREADS=1"}, "--threads 3"), 3);
        if (!QString(TASKSCAPE_MPIEXEC).isEmpty()) {
            CpuAllocation allocation = readCpuAllocation();
            allocation.overlappingRankCount = allocation.nodeRankCount = 2;
            QCOMPARE(measureThreadCount(twoRanks()), computeThreadCount(allocation));
        }
    }

    void testMemoryEstimateBoundsPeak_data()
    {
        QTest::addColumn<Blobs>("blobs");
        QTest::addColumn<QString>("options");
        QTest::addRow("tiny") << Blobs{} << "";
        QTest::addRow("stored costs") << Blobs{3400, 16} << "--method wasserstein";
        QTest::addRow("wide rows") << Blobs{200, 30000, 20} << "--method wasserstein --scale standard";
        QTest::addRow("many classes") << Blobs{1000, 8, 1000} << "--method otdd";
    }

    void testMemoryEstimateBoundsPeak()
    {
        QFETCH(Blobs, blobs);
        QFETCH(QString, options);
        saveBlobs(m_directory / "first.h5", blobs);
        ++blobs.seed;
        saveBlobs(m_directory / "second.h5", blobs);
        const QString arguments = " first.h5 second.h5 --no-cache --quiet --json --threads 2 " + options;
        const double estimatedBytes = run("inspect" + arguments).json().at("memory_bytes");

        // A direct child would inherit this process's peak.
        const Outcome outcome =
            run("compare" + arguments, {"python3", "-c",
                                        "import resource, subprocess, sys\n"
                                        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)\n"
                                        "print(1024 * resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"});
        QVERIFY2(outcome.status == 0, qPrintable(outcome.errors));
        const double peakBytes = outcome.json();
        QCOMPARE_LE(peakBytes, estimatedBytes);
        QCOMPARE_LE(estimatedBytes, 4 * peakBytes);
    }

    void transferHasItsFixedNames()
    {
        if (!Learner::isInstalled())
            QSKIP("This build has no libtorch.");
        const Json json = run("transfer a.h5 b.h5 --measure forward,forgetting,coupled,uncoupled,finetune,task2vec "
                              "--budget quick --samples 45 --seed 1 --device cpu --json --repeats 1 --epochs 3")
                              .json();
        QCOMPARE(json.at("tasks").dump() + json.at("budget").dump(), R"(["a","b"]"quick")");
        for (const char* measure : {"forward", "forgetting", "coupled", "uncoupled", "finetune", "task2vec"}) {
            const Matrix values = matrixFrom(json.at(measure).at("values"));
            QVERIFY2(values.allFinite() && values.size() == 4, measure);
        }
    }

    void testPredictorsAddsTheTruthAndSavesItsMatrices()
    {
        if (!Learner::isInstalled())
            QSKIP("This build has no libtorch.");
        const Json trained =
            run("predictors a.h5 b.h5 c.h5 --method otdd --repeats 1 --epochs 1 --output predictors.h5 --json").json();
        QCOMPARE(trained.at("truth").get<std::string>(), "forward");
        QCOMPARE(trained.at("measures").size(), 1U);
        // Three tasks give the jackknife too few replicates.
        QVERIFY(trained.at("measures")[0].at("margin").is_null());
        QCOMPARE(run("predictors predictors.h5 --json").json().at("measures"), trained.at("measures"));
        VERIFY_CONTAINS(run("predictors a.h5 b.h5 c.h5 --output a.h5").errors, "saving would destroy it");
    }

    void scoresTheOutputsOfUsersOwnModels()
    {
        saveFile(m_directory / "features.csv", "u,v,label\n1,0,0\n2,1,0\n0,1,0\n3,2,1\n1,3,1\n4,1,1\n");
        saveFile(m_directory / "softmax.csv",
                 "p,q,r,label\n.7,.2,.1,0\n.6,.3,.1,0\n.2,.5,.3,0\n.1,.6,.3,1\n.1,.2,.7,1\n.3,.3,.4,1\n");
        saveFile(m_directory / "guesses.csv", "guess,label\n7,0\n7,0\n8,0\n8,1\n9,1\n9,1\n");
        const Json models = run("score features.csv softmax.csv guesses.csv --json").json().at("models");
        for (const auto& [model, key, value] :
             {std::tuple{0, "h_score", 0.847784}, {1, "leep", -0.555742}, {1, "nce", -0.231049}, {2, "nce", -0.231049}})
            QCOMPARE_LT(std::abs(models.at(model).at(key).get<double>() - value), 1e-6);
        VERIFY_CONTAINS(run("score features.csv a.h5").errors, "do not have the same labelled rows");
    }

    void printsOneJsonObjectWithTheFixedKeys()
    {
        const Outcome outcome =
            run("compare a.h5 b.h5 --json --samples all --sampling first --seed 1 --threads 2 --no-cache");
        QCOMPARE(outcome.errors, "");
        const Json json = outcome.json();
        const ResultPtr direct =
            analyse({blobDataset("a", {120, 6, 3, 0, 0}), blobDataset("b", {120, 6, 3, 1, 10})}, {{"seed", "1"}});
        QCOMPARE(json.at("tasks").dump(), R"(["a","b"])");
        QCOMPARE(json.at("labels").at("names").dump(), R"(["a/0","a/1","a/2","b/0","b/1","b/2"])");
        QCOMPARE(relativeError(matrixFrom(json.at("labels").at("squared")), direct->labels->squared), 0.0);
        QCOMPARE(relativeError(matrixFrom(json.at("otdd").at("squared")), valuesFor(direct, Method::Otdd)), 0.0);
        QCOMPARE(relativeError(matrixFrom(json.at("wte").at("squared")), valuesFor(direct, Method::Wte)), 0.0);
        QVERIFY(json.at("seconds").contains("total"));
    }

    void eachQuestionHasACommand()
    {
        QCOMPARE(run("rank b.h5 c.h5 --target a.h5 --resamples 3 --json").json().at("sources").size(), 2U);
        QCOMPARE_LT(run("shift a.h5 d.h5 --json").json().at("content_p").get<double>(), 0.05);
        QCOMPARE(run("sweep a.h5 b.h5 --values 20,40 --seeds 1 --json").json().at("points").size(), 2U);
        QCOMPARE(run("order a.h5 b.h5 c.h5 --first c --json --figures order --venue icml")
                     .json()
                     .at("order")[0]
                     .at("task")
                     .get<std::string>(),
                 "c");
        QCOMPARE(std::ranges::count(readContents(m_directory / "order/order.csv"), '\n'), 361);
        QCOMPARE(run("explain a.h5 b.h5 --report why.html").status, 0);
        QVERIFY(readContents(m_directory / "why.html").contains("<svg"));
        VERIFY_CONTAINS(run("explain a.h5").errors, "two different tasks");
    }

    void testQueriesTakeAProjectOrASavedResult()
    {
        QCOMPARE(run("compare a.h5 b.h5 c.h5 --samples 90 --save-project three.taskscape --output three.h5").status, 0);
        const Json fromFiles = run("rank a.h5 b.h5 c.h5 --samples 90 --target a.h5 --resamples 3 --json").json();
        QCOMPARE(run("rank three.taskscape --target a --resamples 3 --json").json().at("sources"),
                 fromFiles.at("sources"));
        QCOMPARE(run("shift three.taskscape --after c --json").json().at("rows_after").get<int>(), 90);

        const Json byWte = run("order three.h5 --method wte --json").json();
        QCOMPARE(byWte.at("method").get<std::string>(), "wte");
        QCOMPARE_NE(byWte.at("length").get<double>(), run("order three.h5 --json").json().at("length").get<double>());
        VERIFY_CONTAINS(run("order three.h5 --method mmd").errors, "mmd was not computed");
        VERIFY_CONTAINS(run("predictors three.h5 --truth forgetting").errors, "forgetting was not computed");
        VERIFY_CONTAINS(run("order three.h5 --samples 10").errors, "--samples cannot change the saved result");
    }

    void correlatesTwoMatrices()
    {
        saveFile(m_directory / "x.csv", ",a,b,c\na,0,1,2\nb,1,0,3\nc,2,3,0\n");
        saveFile(m_directory / "y.csv", ",c,a,b\nc,9,7,6\na,7,9,2\nb,6,2,9\n");
        const Json json = run("correlate x.csv y.csv --json").json();
        QCOMPARE(json.at("pearson").get<double>(), 4 / std::sqrt(28.0));
        QCOMPARE(json.at("spearman").get<double>(), 0.5);
        QCOMPARE(json.at("mantel_p").get<double>(), 4.0 / 6);
        QCOMPARE(run("predict a.h5 b.h5 c.h5 --results y.csv --json").json().at("permutations").get<int>(), 6);
    }

    void printsTablesAndRanksForATarget()
    {
        VERIFY_CONTAINS(run("compare a.h5 b.h5 --samples 60").output, "60 of 120");
        VERIFY_CONTAINS(run("compare b.h5 c.h5 --target a.h5").output, "Nearest to a");
        const Json json = run("compare b.h5 a.h5 c.h5 --target ./a.h5 --method otdd --json").json();
        QCOMPARE(json.at("tasks").size(), 3U);
        QVERIFY(json.at("otdd").at("squared")[0][2].is_null() && !json.contains("wte"));
        QCOMPARE_LT(json.at("ranking")[0].at("otdd_squared").get<double>(),
                    json.at("ranking")[1].at("otdd_squared").get<double>());
    }

    void anOptionOverridesThePresetWhereverItStands()
    {
        const Json settings = run("compare a.h5 --divisor n --preset paper --json").json().at("settings");
        QCOMPARE(settings.at("divisor").dump() + settings.at("mds").dump(), R"("n""smacof")");
    }

    void savesAResultAndFiguresWithNoDisplay()
    {
        const Outcome saved =
            run("compare a.h5 b.h5 c.h5 --output result.h5 --figures out/figures --format svg --json");
        QCOMPARE(saved.status, 0);
        QCOMPARE(run("show result.h5 --json").output, saved.output);
        for (const std::string name : {"labels", "labels-embedded", "labels-error", "mds", "matrices", "correlation"})
            QVERIFY2(exists(m_directory / ("out/figures/" + name + ".svg")) &&
                         exists(m_directory / ("out/figures/" + name + ".csv")),
                     name.c_str());
    }

    void badInputExitsTwoWithOneMessageAndNoOutput_data()
    {
        QTest::addColumn<QString>("words");
        QTest::addColumn<QString>("message");
        QTest::newRow("no file") << "a.h5 absent.npz"
                                 << "absent.npz";
        QTest::newRow("widths") << "a.h5 wide.h5"
                                << "a.h5 has 6 features but wide.h5 has 7";
        QTest::newRow("value") << "a.h5 b.h5 --samples 0"
                               << "samples cannot be";
        QTest::newRow("option") << "a.h5 b.h5 --fast"
                                << "--fast";
        QTest::newRow("format") << "a.h5 b.h5 --format gif"
                                << "gif";
        QTest::newRow("nothing") << ""
                                 << "No dataset";
        QTest::newRow("pair") << "a.h5 b.h5 --exact a z"
                              << "\"z\"";
    }

    void badInputExitsTwoWithOneMessageAndNoOutput()
    {
        QFETCH(QString, words);
        QFETCH(QString, message);
        const Outcome outcome = run("compare --json --output partial.h5 --figures partial " + words);
        QCOMPARE(outcome.status, 2);
        QCOMPARE(outcome.output, "");
        QCOMPARE(outcome.errors.count('\n'), 1);
        VERIFY_CONTAINS(outcome.errors, message);
        QVERIFY(!exists(m_directory / "partial.h5") && !exists(m_directory / "partial"));
    }

    void neverOverwritesADataset()
    {
        const std::string before = readContents(m_directory / "b.h5");
        QCOMPARE(run("compare a.h5 --output b.h5").status, 2);
        QVERIFY(readContents(m_directory / "b.h5") == before);
    }

    void theInstructionSetCanBeLimited()
    {
        QCOMPARE(run("compare a.h5 --json", {"env", "TASKSCAPE_MAX_ISA=baseline"}).json().at("isa").dump(),
                 R"("baseline")");
        QCOMPARE(run("compare a.h5", {"env", "TASKSCAPE_MAX_ISA=mmx"}).status, 2);
    }

    void anInterruptStopsItCleanly()
    {
        QProcess process;
        process.setReadChannel(QProcess::StandardError);
        start(process, "compare a.h5 b.h5 --method sliced --projections 100000000 --output stopped.h5");
        QVERIFY(process.waitForReadyRead(120000));
        kill(static_cast<pid_t>(process.processId()), SIGINT);
        QCOMPARE(finish(process).status, 130);
        QVERIFY(!exists(m_directory / "stopped.h5"));
    }

    void buildsTasksAndRunsThemAgainFromAProject()
    {
        saveBlobs(m_directory / "six.h5", {120, 4, 6});
        const Outcome first = run("compare six.h5 --rename 0=zero --split-classes 3 --merge six-0,six-2 --scale "
                                  "standard --json --save-project p.taskscape");
        QCOMPARE(first.json()["tasks"], (Json{"six-0+six-2", "six-1"}));
        QCOMPARE(run("run p.taskscape --json --format svg").json()["otdd"], first.json()["otdd"]);
        QVERIFY(exists(m_directory / "p-figures/matrices.svg"));
        VERIFY_CONTAINS(run("inspect p.taskscape").output, "Common feature space: 4 features");

        rename(m_directory / "six.h5", m_directory / "moved.h5");
        VERIFY_CONTAINS(run("run p.taskscape").errors, "six.h5 is no longer there. Say where it is with --relink");
        QCOMPARE(run("run p.taskscape --relink six.h5 moved.h5 --no-figures --save-project p.taskscape").status, 0);
        QCOMPARE(run("run p.taskscape --json --no-figures").json()["otdd"], first.json()["otdd"]);
        saveBlobs(m_directory / "moved.h5", {120, 4, 6, 1});
        QCOMPARE(run("run p.taskscape --no-figures").status, 2);
        QCOMPARE(run("run p.taskscape --no-figures --accept-changes").status, 0);
    }

    void keepsALibrary()
    {
        QCOMPARE(run("library create shelf a.h5 b.h5").status, 0);
        QCOMPARE(run("library add shelf c.h5 --name third").status, 0);
        const Json ranked = run("library rank shelf d.h5 --exact-nearest 3 --json").json();
        const Json exact = run("compare a.h5 b.h5 c.h5 --target d.h5 --json").json();
        QCOMPARE(ranked.at("estimate").at("squared")[3].dump(), exact.at("otdd").at("squared")[3].dump());
        QCOMPARE(run("library remove shelf a").status, 0);
        QCOMPARE(run("library refit shelf --json").json().at("tasks").dump(), R"(["b","third"])");
    }

    void twoMpiRanksGiveTheSameOutputOnce()
    {
        if (QString(TASKSCAPE_MPIEXEC).isEmpty())
            QSKIP("This build has no MPI.");
        const QString words = "compare a.h5 b.h5 c.h5 d.h5 --method both,mmd --json --no-cache";
        Json alone = run(words).json();
        const Outcome outcome = run(words, twoRanks());
        QVERIFY2(outcome.status == 0, qPrintable(outcome.errors));
        Json shared = outcome.json();
        QCOMPARE(shared.at("pairs_by_rank").dump(), "[6,6]");
        for (Json* json : {&alone, &shared}) {
            json->erase("seconds");
            json->erase("costs");
            json->erase("pairs_by_rank");
        }
        QCOMPARE(shared.dump(), alone.dump());

        const Outcome refused = run("compare a.h5 absent.npz", twoRanks());
        QCOMPARE(refused.status, 2);
        QCOMPARE(refused.errors.count("Cannot open absent.npz"), 1);
    }

    /// Each rank has its own cache, which then holds the requests that it computed.
    void testMpiRanksDivideTheTraining()
    {
        if (QString(TASKSCAPE_MPIEXEC).isEmpty() || !Learner::isInstalled())
            QSKIP("This build has no MPI or no libtorch.");
        const QString arguments = "transfer a.h5 b.h5 c.h5 --measure forward,forgetting,finetune,gram,leep --repeats 2 "
                                  "--epochs 2 --transfer-epochs 2 --json";
        const auto useCache = [&](const char* name) {
            return QStringList{"sh", "-c", QString("TASKSCAPE_CACHE_DIR=%1$OMPI_COMM_WORLD_RANK exec \"$@\"").arg(name),
                               "sh"};
        };
        const auto countRequests = [&](const char* name) {
            return std::ranges::count_if(std::filesystem::recursive_directory_iterator(m_directory / name),
                                         [](const auto& entry) { return entry.is_regular_file(); });
        };
        Json alone = run(arguments, useCache("alone")).json();
        const Outcome outcome = run(arguments, twoRanks() + useCache("rank"));
        QVERIFY2(outcome.status == 0, qPrintable(outcome.errors));
        Json divided = outcome.json();
        for (Json* json : {&alone, &divided}) {
            for (const char* key : {"seconds", "costs", "pairs_by_rank"})
                json->erase(key);
        }
        QCOMPARE(divided.dump(), alone.dump());
        QCOMPARE(countRequests("rank0") + countRequests("rank1"), countRequests("alone"));
        QCOMPARE_GT(std::min(countRequests("rank0"), countRequests("rank1")), countRequests("alone") / 3);
    }
};

TASKSCAPE_SUITE(TestCli)

} // namespace taskscape::test

#include "tst_cli.moc"
