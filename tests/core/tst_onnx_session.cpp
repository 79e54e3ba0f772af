#include "core/encode/onnx_session.h"
#include "core/store/onnx_runtime.h"
#include "tests/support/files.h"
#include "tests/support/onnx_models.h"
#include "tests/support/test.h"

#include <QProcess>

#include <future>

namespace taskscape::test {

class TestOnnxSession : public QObject {
    Q_OBJECT

    using Floats = std::vector<float>;
    using Integers = std::vector<std::int64_t>;
    using Shape = std::vector<Index>;

    Scratch m_directory;
    const OnnxModelWriter m_textModel = makeOnnxTextModel({0, 1, 10, 11, 20, 21}, 2);

    [[nodiscard]] OnnxSession openBytes(const std::string& bytes) const
    {
        return OnnxSession(saveFile(m_directory / "model.onnx", bytes));
    }

    [[nodiscard]] OnnxSession openIdentity(OnnxType type) const
    {
        return openBytes(OnnxModelWriter()
                             .addInput("x", type, {-1})
                             .addNode("Identity", {"x"}, "y")
                             .addOutput("y", type, {-1})
                             .serialize());
    }

    template <typename Values>
    [[nodiscard]] Floats runIdentity(OnnxType type, const Values& values) const
    {
        return std::get<Floats>(openIdentity(type).run({{"x", {std::ssize(values)}, values}}, "y", {}).values);
    }

private slots:
    // This runs before the library is first loaded.
    void initTestCase()
    {
        if (!findOnnxRuntime())
            QSKIP("ONNX Runtime is not installed; scripts/build installs it.");
        const QByteArray setting = qgetenv("TASKSCAPE_ONNX_RUNTIME");
        qputenv("TASKSCAPE_ONNX_RUNTIME", (m_directory / "lib").c_str());
        VERIFY_REFUSED(openBytes(m_textModel.serialize()), "neither ONNX Runtime's library nor its directory");
        const std::filesystem::path damaged = saveFile(m_directory / "lib/libonnxruntime.so.1.0.0", "damaged");
        VERIFY_REFUSED(openBytes(m_textModel.serialize()), "Cannot load ONNX Runtime from");

        qunsetenv("TASKSCAPE_ONNX_RUNTIME");
        setOnnxRuntimePackageDirectory(damaged.parent_path());
        QCOMPARE(findOnnxRuntime(), damaged);
        setOnnxRuntimePackageDirectory({});
        qputenv("TASKSCAPE_ONNX_RUNTIME", setting);
    }

    void testTextModel()
    {
        const OnnxSession session = openBytes(m_textModel.serialize());
        QCOMPARE(session.getInputs().size(), 1U);
        QCOMPARE(session.getInputs()[0].name, "input_ids");
        QCOMPARE(session.getInputs()[0].shape, (Shape{-1, -1}));
        QVERIFY(std::holds_alternative<Integers>(session.getInputs()[0].values));
        QCOMPARE(session.getOutputs().at(0).shape, (Shape{-1, -1, 2}));
        QVERIFY(std::holds_alternative<Floats>(session.getOutputs()[0].values));

        const OnnxTensor output = session.run({{"input_ids", {2, 2}, Integers{2, 0, 1, 1}}}, "last_hidden_state", {});
        QCOMPARE(output.name, "last_hidden_state");
        QCOMPARE(output.shape, (Shape{2, 2, 2}));
        QCOMPARE(std::get<Floats>(output.values), (Floats{20, 21, 0, 1, 10, 11, 10, 11}));
        QCOMPARE(session.run({{"input_ids", {0, 5}, Integers{}}}, "last_hidden_state", {}).shape, (Shape{0, 5, 2}));
    }

    void testImageModel()
    {
        const OnnxSession session = openBytes(makeOnnxImageModel(1, 2).serialize());
        QCOMPARE(session.getInputs().at(0).shape, (Shape{-1, 3, 1, 2}));
        const Floats pixels{0, 1, 2, 4, -1, -3};
        const OnnxTensor output = session.run({{"pixel_values", {1, 3, 1, 2}, pixels}}, "pooler_output", {});
        QCOMPARE(output.shape, (Shape{1, 3}));
        QCOMPARE(std::get<Floats>(output.values), (Floats{0.5, 3, -2}));
        VERIFY_REFUSED(session.run({{"pixel_values", {1, 3, 2, 1}, pixels}}, "pooler_output", {}),
                       "invalid dimensions");
    }

    void testElementTypesAreConverted()
    {
        using enum OnnxType;
        for (const OnnxType type : {Float, Float16, Double, Int32, Int64}) {
            QCOMPARE(runIdentity(type, Floats{-3, 0, 1000}), (Floats{-3, 0, 1000}));
            QCOMPARE(runIdentity(type, Integers{-3, 0, 1000}), (Floats{-3, 0, 1000}));
            QCOMPARE(std::holds_alternative<Integers>(openIdentity(type).getInputs()[0].values),
                     type == Int32 || type == Int64);
        }
        QCOMPARE(runIdentity(Float16, Floats{0.1F}), Floats{0.0999755859375F});
        QCOMPARE(runIdentity(Bool, Integers{0, 1, 256}), (Floats{0, 1, 1}));
        QCOMPARE(runIdentity(UInt8, Floats{0, 255}), (Floats{0, 255}));
        VERIFY_REFUSED(runIdentity(UInt8, Floats{256}), "cannot hold 256");
        VERIFY_REFUSED(runIdentity(Int32, Integers{std::int64_t{1} << 31}), "cannot hold 2147483648");
        for (const float value : {0.5F, 1e30F, NAN})
            VERIFY_REFUSED(runIdentity(Int64, Floats{value}), "cannot hold");
    }

    void testInputsAreMatchedByNameAndTextOutputsAreOmitted()
    {
        using enum OnnxType;
        const OnnxSession session = openBytes(OnnxModelWriter()
                                                  .addInput("a", Float, {})
                                                  .addInput("b", Float, {})
                                                  .addNode("Sub", {"a", "b"}, "difference")
                                                  .addNode("Cast", {"a"}, "text", {{"to", std::to_underlying(String)}})
                                                  .addOutput("text", String, {})
                                                  .addOutput("difference", Float, {})
                                                  .serialize());
        const std::vector<OnnxTensor> inputs{{"b", {}, Floats{2}}, {"a", {}, Floats{7}}};
        QCOMPARE(std::get<Floats>(session.run(inputs, "difference", {}).values), Floats{5});
        VERIFY_REFUSED(session.run(inputs, "text", {}), "no numeric output \"text\". It has: difference.");
        VERIFY_REFUSED(session.run({inputs[0]}, "difference", {}), "cannot run");
        VERIFY_REFUSED(openIdentity(String), "not a tensor of numbers");
    }

    void testInvalidInputsAreRejected()
    {
        const OnnxSession session = openBytes(m_textModel.serialize());
        const auto run = [&](const OnnxTensor& input) { return session.run({input}, "last_hidden_state", {}); };
        VERIFY_REFUSED(run({"ids", {1, 1}, Integers{0}}), "It has: input_ids.");
        VERIFY_REFUSED(run({"input_ids", {1, 2}, Integers{0}}), "does not match its shape [1, 2]");
        VERIFY_REFUSED(run({"input_ids", {-1, -1}, Integers{0}}), "does not match its shape");
        VERIFY_REFUSED(run({"input_ids", {1}, Integers{0}}), "Invalid rank");
        VERIFY_REFUSED(run({"input_ids", {1, 1}, Integers{3}}), "out of data bounds");
        QCOMPARE(std::get<Floats>(run({"input_ids", {1, 1}, Integers{1}}).values), (Floats{10, 11}));
    }

    void testDamagedFilesAreRejected()
    {
        VERIFY_REFUSED(OnnxSession(m_directory / "missing.onnx"), "no such file");
        VERIFY_REFUSED(OnnxSession(m_directory.path()), "no such file");
        VERIFY_REFUSED(openBytes("version https://git-lfs.github.com/spec/v1\n"), "cannot load");
        const std::string bytes = m_textModel.serialize();
        for (std::size_t size = 0; size < bytes.size(); ++size)
            VERIFY_REFUSED(openBytes(bytes.substr(0, size)), "cannot load");
        VERIFY_REFUSED(openBytes(OnnxModelWriter(m_textModel).addNode("Unknown", {"table"}, "z").serialize()),
                       "Unknown");
        VERIFY_REFUSED(openBytes(makeOnnxTextModel({0, 1, 2}, 2).serialize()), "cannot load");
    }

    void testThreadsShareASession()
    {
        const OnnxSession session = openBytes(m_textModel.serialize());
        const auto countCorrectRuns = [&](std::int64_t token) {
            const Floats expected{10.0F * token, 10.0F * token + 1};
            return std::ranges::count_if(std::views::iota(0, 200), [&](int) {
                const OnnxTensor output =
                    session.run({{"input_ids", {1, 1}, Integers{token}}}, "last_hidden_state", {});
                return std::get<Floats>(output.values) == expected;
            });
        };
        auto other = std::async(std::launch::async, countCorrectRuns, 1);
        QCOMPARE(countCorrectRuns(2), 200);
        QCOMPARE(other.get(), 200);
    }

    void testStopRequestInterruptsARun()
    {
        // Each product takes tens of milliseconds, so the run cannot end before the stop request.
        constexpr int productCount = 300;
        constexpr Index size = 1024;
        OnnxModelWriter model;
        model.addInput("x0", OnnxType::Float, {-1, -1});
        for (int index = 0; index < productCount; ++index)
            model.addNode("MatMul", {fmt::format("x{}", index), "x0"}, fmt::format("x{}", index + 1));
        const std::string output = fmt::format("x{}", productCount);
        const OnnxSession session = openBytes(model.addOutput(output, OnnxType::Float, {-1, -1}).serialize());

        std::stop_source stop;
        auto result = std::async(std::launch::async, [&] {
            return session.run({{"x0", {size, size}, Floats(size * size)}}, output, Progress(stop.get_token()));
        });
        QVERIFY(result.wait_for(std::chrono::milliseconds(100)) == std::future_status::timeout);
        stop.request_stop();
        QVERIFY_THROWS_EXCEPTION(Cancelled, result.get());
        QCOMPARE(std::get<Floats>(session.run({{"x0", {1, 1}, Floats{1}}}, output, {}).values), Floats{1});
    }

    void testRuntimeWritesNoLogAndNoTelemetryFile()
    {
        const Scratch home;
        QProcessEnvironment environment = QProcessEnvironment::systemEnvironment();
        environment.remove("ORT_DISABLE_TELEMETRY");
        for (const char* name : {"HOME", "XDG_CACHE_HOME"})
            environment.insert(name, home.path().c_str());
        QProcess process;
        process.setProcessEnvironment(environment);
        process.start(QCoreApplication::applicationFilePath(),
                      {"tst_onnx_session", "testInvalidInputsAreRejected", "testDamagedFilesAreRejected"});
        QVERIFY(process.waitForFinished(60000));
        QCOMPARE(process.exitStatus(), QProcess::NormalExit);
        QCOMPARE(process.exitCode(), 0);
        QCOMPARE(process.readAllStandardError(), "");
        QVERIFY(std::filesystem::is_empty(home.path()));
    }
};

TASKSCAPE_SUITE(TestOnnxSession)

} // namespace taskscape::test

#include "tst_onnx_session.moc"
