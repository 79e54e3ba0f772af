#include "core/backend/backend.h"
#include "core/base/random.h"
#include "core/numerics/kmeans.h"
#include "core/numerics/lapack.h"
#include "core/numerics/mds.h"
#include "core/numerics/minimise.h"
#include "core/numerics/products.h"
#include "core/numerics/rank_correlation.h"
#include "core/numerics/scatter.h"
#include "tests/support/samples.h"
#include "tests/support/test.h"

namespace taskscape::test {

class TestNumerics : public QObject {
    Q_OBJECT

    static GaussianPtr makeGaussian(Features rows, Divisor divisor = Divisor::N)
    {
        const Index count = rows.rows();
        return std::make_shared<const Gaussian>(ClassRows{share(std::move(rows)), 0, count}, divisor);
    }

    static double bures(const Features& a, const Features& b, Divisor divisor = Divisor::N, double shrinkage = 0)
    {
        return getCpuBackend().computeBuresTable({makeGaussian(a, divisor)}, {makeGaussian(b, divisor)}, shrinkage, {},
                                                 {})(0, 0);
    }

    /// The definition, by an SVD of the centred rows' products.
    static double buresByDefinition(const Matrix& a, const Matrix& b, double shrinkage = 0)
    {
        const auto computeFactor = [&](const Matrix& rows) {
            const Matrix centred =
                (rows.rowwise() - rows.colwise().mean()) / std::sqrt(static_cast<double>(rows.rows()));
            Matrix factor(rows.rows() + rows.cols(), rows.cols());
            factor << centred * std::sqrt(1 - shrinkage), Matrix::Identity(rows.cols(), rows.cols()) * centred.norm() *
                                                              std::sqrt(shrinkage / static_cast<double>(rows.cols()));
            return Matrix(factor.topRows(shrinkage > 0 ? factor.rows() : rows.rows()));
        };
        const Matrix f = computeFactor(a);
        const Matrix g = computeFactor(b);
        return (a.colwise().mean() - b.colwise().mean()).squaredNorm() + f.squaredNorm() + g.squaredNorm() -
               2 * sumOfSingularValues(dotProducts(makeView(f), makeView(g)));
    }

    /// Rows whose spectrum falls steeply, as images' does.
    static Matrix gradedRows(Random& random, Index rows, Index width)
    {
        return random.normalMatrix(rows, width) * Vector::LinSpaced(width, 0, -8).array().exp().matrix().asDiagonal();
    }

    /// Rounded to multiples of 1 / 8, so that adding a number below 2^49 to them is exact.
    static Matrix makeQuantisedRows(Random& random, Index rowCount, Index featureCount)
    {
        return (8 * random.normalMatrix(rowCount, featureCount)).array().round() / 8;
    }

    /// The limit of the squared distance between [s z, a] and [s z, b] as s grows; the error is of order 1 / s^2.
    /// The shared column fixes the coupling along z, and the regression residuals are coupled freely.
    static double computeSharedColumnLimit(const Vector& z, const Matrix& a, const Matrix& b)
    {
        const Vector direction = (z.array() - z.mean()).matrix().normalized();
        const RowVector slopeA = direction.transpose() * a;
        const RowVector slopeB = direction.transpose() * b;
        return (slopeA - slopeB).squaredNorm() / static_cast<double>(z.size()) +
               buresByDefinition(a - direction * slopeA, b - direction * slopeB);
    }

private slots:
    void buresHasItsClosedForms()
    {
        const Features across{Matrix{{-1, 0}, {1, 0}}};
        const Features upright{Matrix{{0, -1}, {0, 1}}};
        QCOMPARE(bures(across, upright), 2.0);
        QCOMPARE(bures(across, upright, Divisor::NMinusOne), 4.0);
        QCOMPARE_LT(relativeError(bures({column({-1, 1})}, {column({1, 7})}), 4 * 4 + 2 * 2), buresTolerance);
        QCOMPARE(bures({column({2})}, {column({5})}, Divisor::NMinusOne), 9.0);
        QCOMPARE(bures({column({2, 2, 2})}, {column({4, 6})}), 10.0);
    }

    void buresMatchesItsDefinitionAtEveryRankAndType()
    {
        Random random(1);
        for (const Index width : {3, 50, 300}) {
            for (const auto& [first, second] : {std::pair{1, 5}, {5, 5}, {40, 400}, {400, 330}}) {
                const Matrix a = gradedRows(random, first, width);
                const Matrix b = gradedRows(random, second, width).rowwise().reverse();
                const double expected = buresByDefinition(a, b);
                QCOMPARE_LT(relativeError(bures({a}, {b}), expected), buresTolerance);
                for (const double scale : {1e-30, 1e30})
                    QCOMPARE_LT(
                        relativeError(bures({Matrix(a * scale)}, {Matrix(b * scale)}), expected * scale * scale),
                        buresTolerance);
                const Features x{blobBytes({first, width, 1, 1}), 1.0 / 255};
                const Features y{blobBytes({second, width, 1, 2}), 1.0 / 255};
                QCOMPARE_LT(relativeError(bures(x, y), buresByDefinition(x.values(), y.values())), buresTolerance);
            }
        }
    }

    void testBuresMatchesDefinitionWithConstantFeatures()
    {
        Random random(3);
        // Either class can have the shorter factor rows, and either the lower rank.
        for (const auto& [rowCount, constantCount] : {std::pair{400, 0}, {400, 70}, {270, 0}, {270, 10}}) {
            Matrix a = gradedRows(random, 400, 300);
            Matrix b = gradedRows(random, rowCount, 300);
            a.middleCols(10, 20).setZero();
            b.middleCols(20, constantCount).setConstant(0.5);
            QCOMPARE_LT(relativeError(bures({a}, {b}), buresByDefinition(a, b)), buresTolerance);
            QCOMPARE(bures({b}, {a}), bures({a}, {b}));
        }
    }

    void buresStaysAccurateForNearCopies()
    {
        Random random(2);
        for (const Index rows : {30, 500}) {
            const Matrix a = gradedRows(random, rows, 200);
            for (const double noise : {1e-1, 1e-2, 1e-4}) {
                const Matrix b = a + noise * gradedRows(random, rows, 200);
                QCOMPARE_LT(relativeError(bures({a}, {b}), buresByDefinition(a, b)), buresTolerance);
            }
            QCOMPARE(bures({a}, {Matrix(a.colwise().reverse())}), 0.0);
        }
    }

    void testBuresIsAccurateWithSharedColumnOfLargeVariance()
    {
        Random random(5);
        for (const auto& [rowCount, featureCount, repeatCount] :
             {std::tuple{200, 5, 1}, {12, 40, 1}, {200, 3, 25}, {300, 140, 1}}) {
            const Vector z = makeQuantisedRows(random, rowCount, 1);
            const Matrix a = makeQuantisedRows(random, rowCount, featureCount);
            const Matrix b = makeQuantisedRows(random, rowCount, featureCount) * 2;
            const double expected = computeSharedColumnLimit(z, a, b);
            for (const double scale : {1e5, 1e7, 1e9, 1e12}) {
                // The shared values are in one column, or in two collinear ones.
                for (const double secondScale : {0.0, scale / 4}) {
                    Matrix x(rowCount, featureCount + 2);
                    Matrix y(rowCount, featureCount + 2);
                    x << secondScale * z, a, scale * z;
                    y << secondScale * z, b, scale * z;
                    // Repeating or reordering rows does not change a Gaussian.
                    QCOMPARE_LT(
                        relativeError(bures({Matrix(x.replicate(repeatCount, 1))}, {Matrix(y.colwise().reverse())}),
                                      expected),
                        buresTolerance);
                }
            }
        }
    }

    void testBuresCountsVariancesBelowRankTolerance()
    {
        // Orthogonal columns of signs give diagonal covariances, whose distance is that of the standard deviations.
        const Matrix signs = Matrix::NullaryExpr(128, 100, [](Index row, Index column) {
            return std::popcount(static_cast<std::size_t>(row & (column + 1))) % 2 == 0 ? 1.0 : -1.0;
        });
        Vector first = Vector::Constant(100, 1);
        Vector second = Vector::Constant(100, 3e4);
        first[0] = second[0] = 2e7;
        const auto scaleColumns = [&](const Vector& deviations) {
            return Features{Matrix(signs * deviations.asDiagonal())};
        };
        QCOMPARE_LT(relativeError(bures(scaleColumns(first), scaleColumns(second)), (first - second).squaredNorm()),
                    buresTolerance);

        second.tail(99).setConstant(3e3);
        first[0] = second[0] = 1e9;
        for (const double shrinkage : {1e-14, 1e-6}) {
            const auto shrink = [&](const Vector& deviations) -> Vector {
                return ((1 - shrinkage) * deviations.array().square() + shrinkage * deviations.squaredNorm() / 100)
                    .sqrt();
            };
            QCOMPARE_LT(relativeError(bures(scaleColumns(first), scaleColumns(second), Divisor::N, shrinkage),
                                      (shrink(first) - shrink(second)).squaredNorm()),
                        buresTolerance);
        }
    }

    void testShrunkBuresIsAccurateForNearCopiesWithFewRows()
    {
        // Scaling centred rows by 1 + d scales the shrunk covariance's root alike, so the distance is d^2 tr C.
        Matrix rows = Random(6).normalMatrix(5, 30);
        rows.rowwise() -= RowVector(rows.colwise().mean());
        QCOMPARE_LT(
            relativeError(bures({rows}, {Matrix(rows * (1 + 1e-8))}, Divisor::N, 0.3), 1e-16 * rows.squaredNorm() / 5),
            buresTolerance);
    }

    void testBuresIsInvariantUnderLargeOffsets()
    {
        Random random(7);
        for (const Index rowCount : {1, 7, 301}) {
            const Matrix a = makeQuantisedRows(random, rowCount, 9);
            const Matrix b = makeQuantisedRows(random, rowCount + 2, 9);
            for (const double offset : {1e7, 1e11, 5e14})
                QCOMPARE_LT(relativeError(bures({Matrix(a.array() + offset)}, {Matrix(b.array() + offset)}),
                                          buresByDefinition(a, b)),
                            buresTolerance);
        }
    }

    void testStudentQuantileMatchesClosedForms()
    {
        QCOMPARE(studentQuantile(1), std::tan(0.475 * std::numbers::pi));
        QCOMPARE(studentQuantile(2), 0.95 / std::sqrt(2 * 0.975 * 0.025));
        QCOMPARE(studentQuantile(0), studentQuantile(1));
        QCOMPARE_LT(relativeError(studentQuantile(1'000'000'000), 1.959963984540054), 1e-8);
    }

    void testMinimiseReachesToleranceOrRoundingLimit()
    {
        const Vector curvatures = Vector::LinSpaced(20, 1, 1000);
        const auto evaluate = [&](const Vector& point) {
            const Vector offset = point.array() - 0.3;
            return Slope{1 + offset.dot(curvatures.cwiseProduct(offset)) / 2, curvatures.cwiseProduct(offset)};
        };
        for (const double tolerance : {1e-4, 0.0})
            QCOMPARE_LE(evaluate(minimise(evaluate, Vector::Zero(20), tolerance)).gradient.lpNorm<Eigen::Infinity>(),
                        1e-4);
        const auto cancel = [&](const Vector& point) { return point.isZero() ? evaluate(point) : throw Cancelled(); };
        QVERIFY_THROWS_EXCEPTION(Cancelled, std::ignore = minimise(cancel, Vector::Zero(20), 1e-4));
    }

    void shrinkageMatchesItsDefinition()
    {
        Random random(3);
        for (const Index rows : {4, 90}) {
            const Matrix a = gradedRows(random, rows, 30);
            const Matrix b = random.normalMatrix(rows + 3, 30);
            for (const double shrinkage : {0.1, 1.0})
                QCOMPARE_LT(relativeError(bures({a}, {b}, Divisor::N, shrinkage), buresByDefinition(a, b, shrinkage)),
                            1e-7);
        }
    }

    void testShrunkBuresMatchesDefinitionAtEveryRankAndType()
    {
        // Both ranks low, one low, and neither; the last has the triangular product in float.
        constexpr Index featureCount = 150;
        Random random(8);
        for (const auto& [first, second] : {std::pair{1, 5}, {20, 45}, {200, 12}, {70, 200}}) {
            Matrix a = gradedRows(random, first, featureCount);
            a.row(0) = a.row(first / 2);
            const Matrix b = gradedRows(random, second, featureCount).rowwise().reverse();
            const Features x{blobBytes({first, featureCount, 1, 1}), 1.0 / 255};
            const Features y{blobBytes({second, featureCount, 1, 2}), 1.0 / 255};
            for (const double shrinkage : {1e-9, 0.1, 1.0}) {
                for (const auto& [left, right] :
                     {std::pair<Features, Features>{{a}, {b}}, {{b}, {Matrix(1.01 * b)}}, {x, y}})
                    QCOMPARE_LT(relativeError(bures(left, right, Divisor::N, shrinkage),
                                              buresByDefinition(left.values(), right.values(), shrinkage)),
                                buresTolerance);
            }
        }
    }

    void testScatterMatchesDefinitionAcrossStorageTypes()
    {
        // More byte rows than one batch, in a shape that is no multiple of the transposed blocks.
        const Features bytes{blobBytes({4200, 37}), 1.0 / 255, -0.5};
        const Features floats{MatrixOf<float>(Random(9).normalMatrix(300, 37).cast<float>())};
        const RowVector centre = RowVector::LinSpaced(37, -1, 1);
        const Matrix centred = stackRows({bytes, floats}).values().rowwise() - centre;
        const auto byFeature = makeView(centred).transposed();
        QCOMPARE_LT(relativeError(computeScatter({&bytes, &floats}, centre, {}).selfadjointView<Eigen::Upper>(),
                                  dotProducts(byFeature, byFeature)),
                    1e-12);
    }

    void testLargestEigenpairsMatchFullEigensystem()
    {
        const Matrix rows = Random(10).normalMatrix(160, 160);
        const Matrix symmetric = rows + rows.transpose();
        const Eigensystem expected = symmetricEigensystem(symmetric);
        const Eigensystem actual = computeLargestEigenpairs(symmetric, 6);
        QCOMPARE_LT(relativeError(actual.values, expected.values.head(6)), 1e-12);
        QCOMPARE_LT(relativeError(actual.vectors.cwiseAbs(), expected.vectors.topRows(6).cwiseAbs()), 1e-10);
    }

    void mdsRecoversARectangle()
    {
        const Matrix corners{{0, 0}, {3, 0}, {3, 4}, {0, 4}};
        const Matrix squared = squaredDistances(corners, corners);
        const Embedding embedding = classicalMds(squared);
        QCOMPARE(embedding.points.cols(), 2);
        QCOMPARE_LT(embedding.stress, 1e-12);
        QCOMPARE_LT(relativeError(embedding.spectrum, column({16, 9, 0, 0})), 1e-12);
    }

    void mdsShowsThatACycleIsNotEuclidean()
    {
        const Matrix squared{{0, 1, 4, 1}, {1, 0, 1, 4}, {4, 1, 0, 1}, {1, 4, 1, 0}};
        QCOMPARE_LT(relativeError(classicalMds(squared).spectrum, column({2, 2, 0, -1})), 1e-12);
    }

    void smacofLowersTheStressWhateverTheScale()
    {
        const Matrix points = Random(4).normalMatrix(25, 8);
        const Matrix squared = squaredDistances(points, points);
        const Embedding embedding = smacof(squared, 3);
        QCOMPARE_LT(embedding.stress, 0.8 * classicalMds(squared, 3).stress);
        const Matrix embedded = squaredDistances(embedding.points, embedding.points).cwiseSqrt();
        QCOMPARE(embedding.stress, (embedded - squared.cwiseSqrt()).norm() / std::sqrt(squared.sum()));
        QCOMPARE_LT(relativeError(smacof(squared * 1e6, 3).points, embedding.points * 1000), 1e-6);
    }

    void kMeansFindsSeparateClusters()
    {
        const Blobs blobs{300, 60, 4, 5};
        QCOMPARE(kMeans({blobBytes(blobs)}, 4, 0), blobLabels(blobs));
        QCOMPARE(kMeans({column({1, 5, 1, 5})}, 3, 0), (Indices{0, 1, 0, 1}));
    }

    void lineFitHasItsClosedForm()
    {
        const LineFit fit = fitLine(column({0, 1, 2}), column({1, 2, 6})).value();
        QCOMPARE(fit.slope, 2.5);
        QCOMPARE(fit.intercept, 0.5);
        QCOMPARE(fit.pearson, 5 / std::sqrt(28.0));
        QVERIFY(!fitLine(column({0, 1}), column({1, 2})));
        QVERIFY(!fitLine(column({0, 1, 2}), column({1, 1, 1})));
    }
};

TASKSCAPE_SUITE(TestNumerics)

} // namespace taskscape::test

#include "tst_numerics.moc"
