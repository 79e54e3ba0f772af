#include "core/base/text.h"
#include "core/distance/scores.h"
#include "core/training/coupling.h"
#include "core/training/transfer_experiment.h"
#include "tests/support/files.h"
#include "tests/support/test.h"

#include <unistd.h>

#include <csignal>
#include <set>

namespace taskscape::test {

/// What `taskscape-learn` answers, on networks small enough to work out by hand.
class TestLearner : public QObject {
    Q_OBJECT

    /// "cuda" puts a GPU through the same checks.
    std::string m_device = qEnvironmentVariable("TASKSCAPE_TEST_DEVICE", "cpu").toStdString();
    std::unique_ptr<Learner> m_learner;

    Message ask(Message request, const char* kind) { return m_learner->ask(request.put("kind", kind), {}).values; }

    static Message labelled(const Features& features, const Indices& labels, Index outputs,
                            std::optional<ImageShape> image = {})
    {
        return rowsMessage(features, image)
            .put("y", labels)
            .put("head", "head")
            .put("outputs", static_cast<double>(outputs));
    }

    static Message blobRows(const Blobs& blobs, std::optional<ImageShape> image = {})
    {
        return labelled({blobBytes(blobs), 1.0 / 255}, blobLabels(blobs), blobs.classes, image);
    }

    /// Two outputs whose difference is slope * x + bias.
    static Message logit(float slope, float bias)
    {
        return Message()
            .put("head.weight", std::array{0.0F, slope}.data(), {2, 1})
            .put("head.bias", std::vector{0.0F, bias});
    }

    double pathCost(double from, double to, Index checkpoints, const std::function<Message(double)>& weightsAt)
    {
        Message request = Message().put("model", "linear").put("block", 1.0);
        request.put("source", labelled({column({from})}, {0}, 2)).put("target", labelled({column({to})}, {0}, 2));
        double sum = 0;
        for (Index m = 0; m < checkpoints; ++m) {
            const double step = 1 / static_cast<double>(checkpoints);
            const double time = step * static_cast<double>(m);
            sum += makeMatrix(
                ask(request.put("weights", weightsAt(time)).put("later", weightsAt(time + step)).put("time", time),
                    "cost")
                    .at("cost"))(0, 0);
        }
        return sum;
    }

    static Message training(const char* model, const Message& rows, const Schedule& schedule)
    {
        Message request = Message().put("model", model).put("tasks", 1.0).put("0", rows);
        return putSchedule(request, schedule);
    }

    Message walkRequest(const char* model, const char* kind, const Schedule& schedule, double share)
    {
        const Message source = blobRows({24, 6, 3, 0});
        const Message target = blobRows({24, 6, 3, 1});
        Message request = Message()
                              .put("model", model)
                              .put("walk", kind)
                              .put("checkpoints", std::min(3.0, static_cast<double>(schedule.rates.size())));
        request.put("weights", ask(training(model, source, {8, std::vector(20, 0.1)}), "train").inner("weights"));
        request.put("source", source)
            .put("held-out-source", source)
            .put("target", target)
            .put("held-out-target", target)
            .put("test", target);
        request.put("coupling", computeCoupling(firstIndices(24), 4).data(), {24, 4}).put("dense", 1.0);
        request.put("checkpoint-fractions", std::vector{0.0, 0.3, 0.7, 1.0});
        return putSchedule(request, schedule).put("shares", std::vector(schedule.rates.size(), share));
    }

    static Hash computeDigest(Message message)
    {
        Hash hash;
        message.put("seconds", 0.0).put("steps-skipped", 0.0).write([&](const void* bytes, std::size_t size) {
            hash = computeHash(hash, hashBytes(bytes, size));
        });
        return hash;
    }

    static std::string makeSafetensors(const Message& weights, const std::string& prefix)
    {
        std::vector<std::string> entries;
        std::string values;
        for (const auto& [name, block] : weights.blocks()) {
            entries.push_back(fmt::format(R"("{}{}":{{"dtype":"F32","shape":[{}],"data_offsets":[{},{}]}})", prefix,
                                          name.starts_with("head") ? "fc" + name.substr(4) : name,
                                          fmt::join(block.shape, ","), values.size(),
                                          values.size() + block.bytes->size()));
            values += *block.bytes;
        }
        const std::string header = fmt::format("{{{}}}", fmt::join(entries, ","));
        return rawBytes(std::vector{header.size()}) + header + values;
    }

private slots:
    void initTestCase()
    {
        if (!Learner::isInstalled())
            QSKIP("This build has no libtorch.");
        m_learner = std::make_unique<Learner>(m_device, nullptr, Progress());
    }

    void theModelsHaveTheirPublishedSizes()
    {
        // torchvision's counts, with a head of 10 outputs for that of 1,000.
        for (const auto& [model, expected] : {std::pair<const char*, Index>{"cnn", 1'167'882},
                                              {"wrn", 2'751'146},
                                              {"resnet18", 11'689'512 - 990 * 513},
                                              {"resnet34", 21'797'672 - 990 * 513},
                                              {"resnet50", 25'557'032 - 990 * 2049}}) {
            const Message weights =
                ask(training(model, blobRows({10, 3072, 10}, ImageShape{32, 32, 3}), {}), "train").inner("weights");
            Index count = 0;
            for (const auto& [name, block] : weights.blocks())
                count += !name.contains("running") ? std::ssize(block.values<float>()) : 0;
            QCOMPARE(count, expected);
        }
    }

    /// With two threads, or on a GPU, libtorch's own convolution runs.
    void theFastConvolutionGivesLibtorchsFeatures()
    {
        const Message rows = blobRows({12, 13 * 18, 3}, ImageShape{13, 18, 1});
        Learner processor("cpu", nullptr, {});
        for (const char* model : {"small", "cnn", "wrn"}) {
            Message request = Message().put("model", model).put("rows", rows).put("output", "features");
            request.put("weights", ask(training(model, rows, {6, {0.01, 0.01}, true}), "train").inner("weights"));
            const Matrix fast = makeMatrix(processor.ask(request.put("kind", "apply"), {}).values.at("features"));
            const double error =
                relativeError(fast, makeMatrix(ask(request.put("threads", 2.0), "apply").at("features")));
            QVERIFY2(error > 0 && error < 1e-4, model);
        }
    }

    /// With two threads, or on a GPU, libtorch's own layers run. The images' odd sizes leave partial tiles and windows.
    void testCpuLayersTakeLibtorchsTrainingStep()
    {
        Learner processor("cpu", nullptr, {});
        for (const auto& [model, channelCount] : {std::pair("small", 1), {"small", 2}, {"small", 3}, {"wrn", 3}}) {
            const ImageShape shape{17, 22, channelCount};
            Message request = training(model, blobRows({12, shape.size(), 3}, shape), {6, {0.05, 0.05}});
            // The head starts at zero, which would hide the other gradients.
            const Message start = ask(request, "train").inner("weights");
            putSchedule(request.put("weights", start), {12, {0.5}}).put("kind", "train");
            const Message actual = processor.ask(request, {}).values.inner("weights");
            const Message expected = ask(request.put("threads", 2.0), "train").inner("weights");
            double maxError = 0;
            for (const auto& [name, block] : start.blocks()) {
                const Matrix step = makeMatrix(expected.at(name)) - makeMatrix(block);
                const double error = (makeMatrix(actual.at(name)) - makeMatrix(expected.at(name))).norm();
                // A bias whose gradient is 0 only decays, so its step is as small as the round-off.
                QVERIFY2(error <= 1e-2 * step.norm() + 1e-6, name.c_str());
                maxError = std::max(maxError, error);
            }
            QCOMPARE_GT(maxError, 0.0);
        }
    }

    /// A convolution to one pixel skips the taps that meet only padding, so those weights only decay.
    void testLastResNetLayersTrainOnlyTheirInnerTaps()
    {
        const ImageShape shape{28, 28, 1};
        Message request = training("resnet18", blobRows({6, shape.size()}, shape), {6, {0.05}});
        const Message start = ask(request, "train").inner("weights");
        const Message end = ask(request.put("weights", start), "train").inner("weights");
        for (const auto& [layer, expectedTaps] :
             {std::pair("layer4.0.conv1.weight", std::set<Index>{4, 5, 7, 8}), {"layer4.1.conv2.weight", {4}}}) {
            const Matrix change = makeMatrix(end.at(layer)) - (1 - 0.05 * 5e-4) * makeMatrix(start.at(layer));
            std::set<Index> trainedTaps;
            for (Index column = 0; column < change.cols(); ++column) {
                if (change.col(column).cwiseAbs().maxCoeff() > 1e-7)
                    trainedTaps.insert(column % 9);
            }
            QCOMPARE(trainedTaps, expectedTaps);
        }
    }

    /// Beside a black image, one step of 4 leaves a linear head equal to the image as it was seen.
    void anAugmentedImageIsAShiftOrItsMirror()
    {
        constexpr Index height = 6;
        constexpr Index width = 7;
        MatrixOf<std::uint8_t> images = blobBytes({2, height * width});
        images.row(0).setZero();
        Matrix padded = Matrix::Zero(height + 8, width + 8);
        padded.block(4, 4, height, width) = images.row(1).cast<double>().reshaped<Eigen::RowMajor>(height, width);
        Message request =
            training("linear", labelled({images, 1.0}, {1, 0}, 2, ImageShape{height, width}), {2, {4.0}, true});
        std::set<Index> crops;
        for (const Index seed : firstIndices(20)) {
            const Matrix head =
                makeMatrix(ask(request.put("seed", static_cast<double>(seed)), "train").at("weights/head.weight"));
            const Matrix seen = head.row(0).reshaped<Eigen::RowMajor>(height, width);
            const auto isSeen = [&](Index k) {
                const Matrix crop = padded.block(k / 9 % 9, k % 9, height, width);
                return seen.isApprox(k < 81 ? crop : Matrix(crop.rowwise().reverse()), 1e-6);
            };
            const Indices all = firstIndices(2 * 81);
            const auto found = std::ranges::find_if(all, isSeen);
            QVERIFY(found != all.end());
            crops.insert(*found);
        }
        QCOMPARE_GT(crops.size(), 15U);
        QVERIFY(*crops.begin() < 81 && *crops.rbegin() >= 81);
    }

    void aMovingLogitHasItsFisherRaoLength()
    {
        const auto weightsAt = [](double time) { return logit(0, static_cast<float>(4 * time - 2)); };
        QCOMPARE_LT(std::abs(pathCost(0, 0, 10, weightsAt) - 1.731951), 2e-6);
        QCOMPARE_LT(std::abs(pathCost(0, 0, 100, weightsAt) - 1.731543), 2e-6);
    }

    /// An input that moved with the weights would give 0. The first-order error of 200 steps is 0.24%.
    void theCostMovesOnlyTheWeights()
    {
        QCOMPARE_LT(
            relativeError(
                pathCost(0.7, 4.7, 200, [](double time) { return logit(1.5, static_cast<float>(-6 * time)); }), 2.629),
            0.003);
    }

    void aWalkThatLearnsNothingHasNoLength()
    {
        const Message still = ask(walkRequest("linear", "coupled", {8, std::vector(6, 0.0)}, 0.5), "walk");
        QCOMPARE(makeMatrix(still.at("cost")).maxCoeff(), 0.0);
        QCOMPARE(makeMatrix(still.at("path")).col(PathLength).maxCoeff(), 0.0);
    }

    void theDistanceIsTheCostUnderTheCoupling()
    {
        Message request = walkRequest("mlp", "coupled", {8, std::vector(6, 0.05)}, 0.5);
        const Message dense = ask(request, "walk");
        const double length = makeMatrix(dense.at("path"))(3, PathLength);
        QCOMPARE_GT(makeMatrix(dense.at("cost")).minCoeff(), 0.0);
        QCOMPARE(length, makeMatrix(dense.at("cost")).cwiseProduct(computeCoupling(firstIndices(24), 4)).sum() / 6);
        QCOMPARE_LT(relativeError(makeMatrix(ask(request.put("dense", 0.0), "walk").at("path"))(3, PathLength), length),
                    1e-5);
    }

    void anUncoupledWalkStartsWithTheSourcesGradient()
    {
        const Schedule oneStep{8, {0.5}};
        const Message request = walkRequest("linear", "uncoupled", oneStep, 0);
        const Message plain =
            ask(training("linear", request.inner("source"), oneStep).put("weights", request.inner("weights")), "train");
        double squared = 0;
        for (const char* name : {"weights/head.weight", "weights/head.bias"})
            squared += (makeMatrix(plain.at(name)) - makeMatrix(request.at(name))).squaredNorm();
        QCOMPARE_LT(relativeError(ask(request, "walk").number("displacement"), std::sqrt(squared)), 1e-5);
    }

    void fineTuningTravelsAtLeastItsDisplacement()
    {
        const Message one = ask(walkRequest("mlp", "finetune", {8, {0.05}}, 1), "walk");
        QCOMPARE_LT(relativeError(makeMatrix(one.at("path"))(1, PathTravel), one.number("displacement")), 1e-4);
        const Message many = ask(walkRequest("mlp", "finetune", {8, std::vector(30, 0.05)}, 1), "walk");
        QCOMPARE_GT(makeMatrix(many.at("path"))(3, PathTravel), many.number("displacement"));
    }

    void theSampledFisherOfALinearLayerIsItsExpectation()
    {
        const Blobs blobs{30, 4};
        const Message reply =
            ask(Message().put("model", "linear").put("rows", blobRows(blobs)).put("draws", 200'000.0), "fisher");
        const Matrix x = blobBytes(blobs).cast<double>() / 255;
        const Matrix p = softmaxOfRows(x.lazyProduct(makeMatrix(reply.at("head-weight")).transpose()).rowwise() +
                                       Vector(makeMatrix(reply.at("head-bias"))).transpose());
        const Matrix expected = Matrix(p.array() * (1 - p.array())).transpose().lazyProduct(x.cwiseAbs2()) / 30;
        // Four standard errors of a mean of 3,125 squares.
        QCOMPARE_LT(worstEntryError(64 * makeMatrix(reply.at("head")), expected), 0.1);
    }

    /// Batch statistics remove the scale of the input, which stored statistics would not.
    void testFisherInformationUsesBatchStatistics()
    {
        const auto computeFisher = [&](double scale) {
            const Blobs blobs{60, 64};
            const Message rows = labelled({blobBytes(blobs), scale}, blobLabels(blobs), 3, ImageShape{8, 8});
            return makeMatrix(ask(Message().put("model", "small").put("rows", rows).put("draws", 640.0), "fisher")
                                  .at("fisher/bn3.weight"));
        };
        QCOMPARE_LT(relativeError(computeFisher(0.1), computeFisher(1)), 0.05);
    }

    void theGramEmbeddingOfAUnionIsTheMeanOfItsParts()
    {
        const Features images{blobBytes({30, 64}), 1.0 / 255};
        const auto computeGram = [&](const Indices& rows) {
            return makeMatrix(ask(Message()
                                      .put("model", "small")
                                      .put("output", "gram")
                                      .put("rows", rowsMessage(images.selectRows(rows), ImageShape{8, 8})),
                                  "apply")
                                  .at("gram"));
        };
        const Matrix whole = computeGram(Random(0).permutation(30));
        QCOMPARE(whole.size(), 16 + 32 + 64);
        QCOMPARE_LT(
            relativeError((computeGram(firstIndices(10)) + 2 * computeGram(indicesBesides(30, firstIndices(10)))) / 3,
                          whole),
            1e-6);
    }

    void anInterruptedRunResumesToTheSameBits_data()
    {
        QTest::addColumn<bool>("walks");
        QTest::newRow("training") << false;
        QTest::newRow("a coupled walk") << true;
    }

    void anInterruptedRunResumesToTheSameBits()
    {
        QFETCH(bool, walks);
        const Schedule schedule{8, std::vector(1500, 0.01), true};
        Message request = walks ? walkRequest("mlp", "coupled", schedule, 0.5)
                                : training("small", blobRows({24, 64}, ImageShape{8, 8}), schedule);
        request.put("kind", walks ? "walk" : "train");
        const Scratch directory;
        const StageCache cache(directory.path(), 1 << 30);
        Learner learner(m_device, &cache, {}, 0.02);
        std::stop_source stop;
        QVERIFY_THROWS_EXCEPTION(Cancelled, std::ignore = learner.ask(request, Progress(stop.get_token()),
                                                                      [&](auto) { stop.request_stop(); }));
        const auto files = [&] {
            return std::ranges::count_if(std::filesystem::recursive_directory_iterator(directory.path()),
                                         [](const auto& entry) { return entry.is_regular_file(); });
        };
        QCOMPARE(files(), 1);
        const Learner::Reply resumed = learner.ask(request, {});
        QCOMPARE_GT(resumed.values.count("steps-skipped"), 0);
        QCOMPARE(computeDigest(resumed.values), computeDigest(m_learner->ask(request, {}).values));
        QCOMPARE(files(), 1);
        QVERIFY(learner.ask(request, {}).wasCached);
    }

    void aCrashIsAnErrorAndTheNextRequestWorks()
    {
        const Message rows = blobRows({24, 6});
        const auto trainUntilSignal = [&](int signal) {
            const auto killLearners = [=](auto) {
                for (const std::string& child :
                     splitText(readContents(fmt::format("/proc/self/task/{}/children", getpid())), " "))
                    kill(std::stoi(child), signal);
            };
            return getSystemErrorMessage([&] {
                std::ignore = m_learner->ask(
                    training("mlp", rows, {8, std::vector(1'000'000, 1e-3)}).put("kind", "train"), {}, killLearners);
            });
        };
        VERIFY_CONTAINS(trainUntilSignal(SIGSEGV), "stopped without an answer");
        VERIFY_CONTAINS(trainUntilSignal(SIGKILL), "taskscape-learn was killed");
        QVERIFY(ask(training("mlp", rows, {8, {0.1}}), "train").has("losses"));
        QVERIFY(ask(training("mlp", rows, {8, std::vector(50, 1e30)}), "train").has("diverged"));
        VERIFY_REFUSED(Learner("cuda:200", nullptr, {}), "The network stopped");
    }

    void aResNetsWeightsAreReadFromAFileOrRefused()
    {
        const ImageShape shape{32, 32, 3};
        const Features images{blobBytes({5, shape.size()}), 1.0 / 255};
        Message weights =
            ask(training("resnet18", blobRows({6, shape.size()}, shape), {6, {0.01}}), "train").inner("weights");
        const Matrix expected = makeMatrix(ask(Message()
                                                   .put("model", "resnet18")
                                                   .put("weights", weights)
                                                   .put("side", 40.0)
                                                   .put("output", "features")
                                                   .put("rows", rowsMessage(images, shape)),
                                               "apply")
                                               .at("features"));
        const Scratch directory;
        const auto extractFeatures = [&](const std::string& bytes) {
            return encode(*m_learner, loadPretrained(saveFile(directory / "net.safetensors", bytes), 40, false, {}),
                          images, shape, {})
                .values();
        };
        QCOMPARE(relativeError(extractFeatures(makeSafetensors(weights, "module.")), expected), 0.0);
        VERIFY_REFUSED(extractFeatures(makeSafetensors(weights.put("layer1.0.se.fc1.weight", std::vector{1.0F}), "")),
                       "which has no layer1.0.se.fc1.weight");
        VERIFY_REFUSED(extractFeatures(makeSafetensors(logit(1, 0), "")), "neither TorchScript nor a ResNet's weights");
        VERIFY_REFUSED(loadPretrained("resnet", 224, false, {}), "There is no pretrained network");
    }
};

TASKSCAPE_SUITE(TestLearner)

} // namespace taskscape::test

#include "tst_learner.moc"
