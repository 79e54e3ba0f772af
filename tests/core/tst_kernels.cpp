#include "core/base/random.h"
#include "core/kernels/activations.h"
#include "core/kernels/batch_norm.h"
#include "core/kernels/isa.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"
#include "core/kernels/spectrum.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestKernels : public QObject {
    Q_OBJECT

    template <typename T, typename Out = T>
    static Matrix computeProduct(const MatrixOf<T>& left, const MatrixOf<T>& right)
    {
        MatrixOf<Out> out(left.rows(), right.rows());
        multiply(makeView(left), PackedRows<T>(makeView(right)), makeView(out));
        return out.template cast<double>();
    }

private slots:
    void initTestCase_data()
    {
        QTest::addColumn<int>("isa");
        for (const Isa isa : {Isa::Baseline, Isa::Sse4, Isa::Avx2, Isa::Avx2Vnni, Isa::Avx512, Isa::Avx512Vnni})
            QTest::newRow(std::string(isaName(isa)).c_str()) << static_cast<int>(isa);
    }

    void init()
    {
        QFETCH_GLOBAL(int, isa);
        limitIsa(static_cast<Isa>(isa));
        if (activeIsa() != static_cast<Isa>(isa))
            QSKIP("This processor lacks it.");
    }

    void testInt16ProductsCannotOverflow()
    {
        for (const Index width : {1, 37, 384, 2500}) {
            // Each row meets itself, which is the largest possible sum; one has a single value, and one has none.
            MatrixOf<float> values = MatrixOf<float>::Random(19, width);
            values.row(0).setConstant(-3);
            values.row(1).tail(width - 1).setZero();
            values.row(2).setZero();
            MatrixOf<std::int16_t> integers(values.rows(), width);
            Eigen::VectorXf scales(values.rows());
            quantiseRows(makeView(values), maxInt16RowNorm, makeView(integers), scales.data());
            MatrixOf<float> products(values.rows(), values.rows());
            multiply(makeView(integers), PackedRows<std::int16_t>(makeView(integers)), makeView(products));
            const Matrix exact = integers.cast<double>() * integers.cast<double>().transpose();
            QCOMPARE_LT(relativeError(products.cast<double>(), exact), 2e-7);
            const Matrix restored = scales.cast<double>().asDiagonal() * integers.cast<double>();
            QCOMPARE_LT(relativeError(restored, values.cast<double>()), std::sqrt(width) / 40000);
        }
    }

    void testActivationsMatchTheirDefinitions()
    {
        for (const Index width : {1, 7, 33, 100}) {
            const MatrixOf<float> inputs = 8 * MatrixOf<float>::Random(3, width);
            const Eigen::ArrayXXd x = inputs.cast<double>();
            const Eigen::VectorXf zeros = Eigen::VectorXf::Zero(width);
            const Eigen::VectorXf ones = Eigen::VectorXf::Ones(width);
            MatrixOf<float> outputs(3, width);
            const auto computeError = [&](const Eigen::ArrayXXd& expected) {
                return (outputs.cast<double>().array() - expected).abs().maxCoeff();
            };
            finishAffine(makeView(inputs), {.bias = zeros.data(), .activation = Activation::Gelu}, makeView(outputs));
            QCOMPARE_LT(computeError(x.unaryExpr([](double v) { return v * std::erfc(-v / std::sqrt(2)) / 2; })), 1e-6);
            normaliseLayer(makeView(inputs), ones.data(), zeros.data(), 0.5F, makeView(outputs));
            const Eigen::ArrayXXd centred = x.colwise() - x.rowwise().mean();
            QCOMPARE_LT(computeError(centred.colwise() / (centred.square().rowwise().mean() + 0.5).sqrt()), 1e-6);
            MatrixOf<float> padded = MatrixOf<float>::Constant(3, roundUp(width, 16), 1e9F);
            padded.leftCols(width) = inputs;
            applySoftmax(makeView(padded.leftCols(width)));
            outputs = padded.leftCols(width);
            QCOMPARE_LT(computeError(x.exp().colwise() / x.exp().rowwise().sum()), 1e-6);
        }
    }

    void byteProductsAreExactEvenAtTheExtremes()
    {
        Random random(1);
        for (const Index width : {1, 3, 64, 785, 5000}) {
            MatrixOf<std::uint8_t> left(13, width);
            MatrixOf<std::uint8_t> right(71, width);
            for (auto* matrix : {&left, &right})
                std::generate_n(matrix->data(), matrix->size(),
                                [&] { return random.below(3) == 0 ? random.below(256) : 255 * random.below(2); });
            left.row(0).setConstant(255);
            right.row(0).setZero();
            const Matrix expected =
                left.cast<double>().lazyProduct(Matrix(right.cast<double>().array() - byteBias).transpose());
            QCOMPARE((relativeError(computeProduct<std::uint8_t, double>(left, right), expected)), 0.0);
        }
    }

    void convolutionsMatchThePlainSum()
    {
        constexpr Index count = 7;
        constexpr Index outputs = 32;
        Random random(9);
        for (const std::array<Index, 3> shape : {std::array<Index, 3>{8, 8, 3}, {5, 11, 20}, {1, 2, 1}}) {
            const Index height = shape[0];
            const Index width = shape[1];
            const Index inputs = shape[2];
            const MatrixOf<float> pixels = random.normalMatrix(count * height * width, inputs).cast<float>();
            const MatrixOf<float> weights = random.normalMatrix(outputs, 9 * inputs).cast<float>();
            const MatrixOf<float> biases = random.normalMatrix(1, outputs).cast<float>();
            Matrix plain = biases.cast<double>().replicate(pixels.rows(), 1);
            Matrix pooled = Matrix::Zero(count * divideUp(height, 2) * divideUp(width, 2), outputs);
            for (Index pixel = 0; pixel < pixels.rows(); ++pixel) {
                const Index y = pixel / width % height;
                const Index x = pixel % width;
                for (Index tap = 0; tap < 9; ++tap) {
                    if (const Index down = tap / 3 - 1, across = tap % 3 - 1;
                        y + down >= 0 && y + down < height && x + across >= 0 && x + across < width)
                        plain.row(pixel) += pixels.row(pixel + down * width + across)
                                                .lazyProduct(weights.middleCols(tap * inputs, inputs).transpose())
                                                .cast<double>();
                }
                const Index into = (pixel / width / height * divideUp(height, 2) + y / 2) * divideUp(width, 2) + x / 2;
                pooled.row(into) = pooled.row(into).cwiseMax(plain.row(pixel));
            }
            const Convolution convolution(weights.data(), biases.data(), inputs, outputs);
            for (const bool finishes : {false, true}) {
                MatrixOf<float> out((finishes ? pooled : plain).rows(), outputs);
                convolution.apply({pixels.data(), count, height, width}, {finishes, finishes}, out.data());
                QCOMPARE_LT(relativeError(out.cast<double>(), finishes ? pooled : plain), 1e-5);
            }
        }
    }

    /// A convolution is linear in its weights, so <output gradient, output> = <weight gradient, weights>.
    void testWeightGradientIsTheConvolutionsAdjoint()
    {
        constexpr Index count = 9;
        constexpr Index outputCount = 32;
        Random random(3);
        for (const auto [height, width, inputCount] :
             {std::array<Index, 3>{8, 8, 3}, {5, 11, 48}, {14, 7, 16}, {3, 2, 1}}) {
            const MatrixOf<float> pixels = random.normalMatrix(count * height * width, inputCount).cast<float>();
            const MatrixOf<float> outputGradient = random.normalMatrix(pixels.rows(), outputCount).cast<float>();
            const ImageBatch images{pixels.data(), count, height, width};
            MatrixOf<float> gradient(outputCount, 9 * inputCount);
            computeWeightGradient({images, inputCount, outputGradient.data(), outputCount}, gradient.data());
            const MatrixOf<float> weights = random.normalMatrix(outputCount, 9 * inputCount).cast<float>();
            MatrixOf<float> output(pixels.rows(), outputCount);
            Convolution(weights.data(), std::vector<float>(outputCount).data(), inputCount, outputCount)
                .apply(images, {}, output.data());
            QCOMPARE_LT(std::abs(output.cwiseProduct(outputGradient).cast<double>().sum() -
                                 gradient.cwiseProduct(weights).cast<double>().sum()),
                        1e-4 * gradient.norm());
        }
    }

    void testBatchNormMatchesItsDefinitionAndItsDerivative()
    {
        constexpr Index count = 3;
        constexpr Index height = 5;
        constexpr Index width = 3;
        constexpr Index channelCount = 32;
        Random random(4);
        // The scale, the shift, and then the pixels.
        Matrix point = random.normalMatrix(2 + count * height * width, channelCount);
        point.bottomRows(count * height * width).array() += 10;
        const MatrixOf<float> inputs = point.cast<float>();
        point = inputs.cast<double>();
        for (const ConvolutionFinish finish : {ConvolutionFinish{false, false}, {true, false}, {true, true}}) {
            const Index pool = finish.pool ? 2 : 1;
            const auto computeExpected = [&](const Matrix& values) {
                const Matrix pixels = values.bottomRows(count * height * width);
                const Matrix centred = pixels.rowwise() - pixels.colwise().mean();
                const RowVector factor =
                    values.row(0).array() / (centred.cwiseAbs2().colwise().mean().array() + 1e-5).sqrt();
                Matrix output = Matrix::Constant(count * divideUp(height, pool) * divideUp(width, pool), channelCount,
                                                 finish.relu ? 0 : -HUGE_VAL);
                for (Index pixel = 0; pixel < pixels.rows(); ++pixel) {
                    const Index row = pixel / width / height * divideUp(height, pool) + pixel / width % height / pool;
                    auto window = output.row(row * divideUp(width, pool) + pixel % width / pool);
                    window = window.cwiseMax(centred.row(pixel).cwiseProduct(factor) + values.row(1));
                }
                return output;
            };
            const Matrix expected = computeExpected(point);
            MatrixOf<float> statistics(2, channelCount);
            const BatchNorm layer{{&inputs(2, 0), count, height, width},
                                  channelCount,
                                  finish,
                                  &inputs(0, 0),
                                  &inputs(1, 0),
                                  &statistics(0, 0),
                                  &statistics(1, 0)};
            MatrixOf<float> output(expected.rows(), channelCount);
            applyBatchNorm(layer, output.data());
            QCOMPARE_LT(relativeError(output.cast<double>(), expected), 1e-5);

            const MatrixOf<float> outputGradient = random.normalMatrix(output.rows(), channelCount).cast<float>();
            MatrixOf<float> gradient(inputs.rows(), channelCount);
            computeBatchNormGradients(layer, outputGradient.data(),
                                      {&gradient(2, 0), &gradient(0, 0), &gradient(1, 0)});
            constexpr double step = 1e-8;
            const Matrix direction = random.normalMatrix(inputs.rows(), channelCount);
            const Matrix derivative = (computeExpected(point + step * direction) - expected) / step;
            QCOMPARE_LT(std::abs(derivative.cwiseProduct(outputGradient.cast<double>()).sum() -
                                 gradient.cast<double>().cwiseProduct(direction).sum()),
                        1e-4 * gradient.norm());
        }
    }

    void realProductsMatchThePlainSum()
    {
        Random random(2);
        for (const Index width : {1, 17, 1100}) {
            const Matrix left = random.normalMatrix(19, width);
            const Matrix right = random.normalMatrix(67, width);
            const Matrix expected = left.lazyProduct(right.transpose());
            QCOMPARE_LT(relativeError(computeProduct<double>(left, right), expected), 1e-14);
            QCOMPARE_LT(relativeError(computeProduct<float>(left.cast<float>(), right.cast<float>()), expected), 5e-6);
            QCOMPARE_LT(relativeError(squaredDistance(left.data(), right.data(), width),
                                      (left.row(0) - right.row(0)).squaredNorm()),
                        1e-14);
        }
    }

    void powerSumsMatchThePlainSum()
    {
        for (const Index count : {1, 16, 37}) {
            const Eigen::ArrayXf values = Random(count).normalMatrix(count, 1).cast<float>();
            const Eigen::ArrayXd weights = Random(0).normalMatrix(count, 1).cwiseAbs();
            Vector sums(5);
            powerSums(values.data(), weights.data(), count, sums.data(), sums.size());
            for (int order = 1; order <= sums.size(); ++order)
                QCOMPARE_LT(relativeError(sums[order - 1], (weights * values.cast<double>().pow(order)).sum()), 1e-12);
        }
    }

    void traceOfRootMatchesKnownEigenvalues()
    {
        // The second-difference matrix has the eigenvalues 4 sin^2(k pi / (2 n + 2)).
        for (const Index size : {1, 2, 9, 130}) {
            Buffer<double> buffer;
            const View<double> upper = buffer.matrix(size, size);
            const Indices order = Random(3).permutation(size);
            double expected = 0;
            for (Index i = 0; i < size; ++i) {
                for (Index j = 0; j < upper.rowStride; ++j)
                    *upper.at(i, j) = j >= size ? 0 : i == j ? 2 : std::abs(order[i] - order[j]) == 1 ? -1 : 0;
                expected +=
                    2 * std::sin(static_cast<double>(i + 1) * std::numbers::pi / static_cast<double>(2 * size + 2));
            }
            Tridiagonal reduced;
            tridiagonalise(upper, reduced);
            QCOMPARE_LT(relativeError(traceOfRoot(reduced), expected), traceOfRootError);
        }
    }

    void everyInstructionSetGivesTheSameDistances()
    {
        const std::vector datasets{blobDataset("a", {900, 280, 3, 1}), blobDataset("b", {701, 280, 2, 2}),
                                   blobDataset("c", {90, 280, 3, 3})};
        const bool fusesMultiplyAdds = activeIsa() >= Isa::Avx2;
        const ResultPtr here = analyse(datasets);
        limitIsa(Isa::Avx512Vnni);
        const ResultPtr best = analyse(datasets);
        QCOMPARE_LE(worstEntryError(valuesFor(here, Method::Otdd), valuesFor(best, Method::Otdd)),
                    fusesMultiplyAdds ? 0 : 5e-5);
        // Where the label table differs at all, another of two nearly optimal plans may win, and WTE follows the plan.
        if (fusesMultiplyAdds)
            QCOMPARE(relativeError(valuesFor(here, Method::Wte), valuesFor(best, Method::Wte)), 0.0);
    }
};

TASKSCAPE_SUITE(TestKernels)

} // namespace taskscape::test

#include "tst_kernels.moc"
