#pragma once

#include "core/data/features.h"

#include <mutex>
#include <span>

namespace taskscape {

/// Consecutive rows that form one class.
struct ClassRows {
    FeaturesPtr features;
    Index first = 0;
    Index count = 0;
    /// Sum to 1. Empty means uniform.
    Vector weights = {};

    [[nodiscard]] double weight(Index row) const
    {
        return weights.size() > 0 ? weights[row] : 1 / static_cast<double>(count);
    }
};

enum class Divisor { N, NMinusOne };

/// A class's mean and the variance of each feature.
struct Moments {
    RowVector mean;
    RowVector variances;
    /// What the covariance of the empirical measure is multiplied by: 1, or n / (n - 1).
    double correction = 1;
    /// Equal for classes with the same rows, in any order.
    Hash hash;
    /// The exact mean minus `mean`. Empty unless the mean is so large that its rounding error matters.
    RowVector meanResidual = {};
};
[[nodiscard]] Moments computeMoments(const ClassRows& rows, Divisor divisor);
[[nodiscard]] double computeSquaredMeanDistance(const Moments& a, const Moments& b);

/// A class's covariance as F'F, with no matrix root. Few rows are, once centred, their own factor F; many rows give
/// a pivoted Cholesky factor. Singular covariances and one-row classes are ordinary.
class Gaussian {
public:
    /// F from a pivoted QR decomposition of the centred rows, in which each column has a small relative error.
    struct QrFactor {
        /// Always with a `meanResidual`.
        Moments moments;
        Matrix factor;
    };

    /// Of F F' for the unit factor, without the eigenvalues that are rounding errors.
    struct GramSpectrum {
        /// Descending.
        Vector values;
        /// This times the unit factor has the covariance's eigenvectors as its rows.
        Matrix whitening;
        /// The sum of the magnitudes of the omitted eigenvalues.
        double omittedSum = 0;
    };

    /// With `factorise` off, the rows stay their own factor however many they are.
    Gaussian(ClassRows rows, Divisor divisor, bool factorise = true);
    /// Factorises (1 - shrinkage) C + shrinkage (tr C / d) I, for the covariance C of `original`.
    Gaussian(const Gaussian& original, double shrinkage);

    [[nodiscard]] const ClassRows& rows() const { return m_rows; }
    [[nodiscard]] const Moments& moments() const { return m_moments; }
    [[nodiscard]] double trace() const { return m_trace; }
    [[nodiscard]] double getSquaredMeanNorm() const { return m_squaredMeanNorm; }
    [[nodiscard]] Index width() const { return m_moments.mean.size(); }
    /// The rows of F.
    [[nodiscard]] Index rank() const;

    /// Writes F / sqrt(trace), whose norm of 1 keeps products in range at any scale. T is float or double.
    template <typename T>
    void writeUnitFactor(View<T> out) const;
    [[nodiscard]] Matrix unitFactor() const;

    [[nodiscard]] bool isFactorised() const { return !m_order.empty(); }
    /// The unit Cholesky factor, upper triangular with its columns in `order`.
    [[nodiscard]] View<const float> triangle() const { return m_triangle; }
    [[nodiscard]] const Indices& order() const { return m_order; }
    /// An estimate of the Frobenius norm of F's error. Forming a covariance loses the directions whose variance is
    /// below the rounding error of the largest.
    [[nodiscard]] double getFactorError() const { return m_factorError; }
    /// Whether F is sparse rows, which products centre afterwards.
    [[nodiscard]] bool hasSparseFactor() const { return !isFactorised() && m_rows.features->sparse(); }
    /// F has it applied, whereas `moments` and `getQrFactor` do not.
    [[nodiscard]] double getShrinkage() const { return m_shrinkage; }

    // These are computed on first use, and are thread-safe.
    [[nodiscard]] const QrFactor& getQrFactor() const;
    /// F F' for the unit factor.
    [[nodiscard]] const Matrix& getGram() const;
    [[nodiscard]] const GramSpectrum& getGramSpectrum() const;
    /// Only the latest `shrinkage` is cached.
    [[nodiscard]] std::shared_ptr<const Gaussian> getShrunk(double shrinkage) const;

private:
    void computeFactor();
    /// The unit factor in double, valid until this thread's next call.
    View<double> cholesky(Indices& order) const;

    ClassRows m_rows;
    Moments m_moments;
    double m_trace = 0;
    double m_squaredMeanNorm = m_moments.mean.squaredNorm();
    double m_factorError = 0;
    double m_shrinkage = 0;
    Indices m_order;
    Buffer<float> m_storage;
    View<float> m_triangle;
    /// Few pairs need the Cholesky factor in double, so it is made again when one does.
    mutable std::once_flag m_preciseOnce;
    mutable Matrix m_precise;
    mutable std::once_flag m_qrFactorOnce;
    mutable QrFactor m_qrFactor;
    mutable std::once_flag m_gramOnce;
    mutable Matrix m_gram;
    mutable std::once_flag m_gramSpectrumOnce;
    mutable GramSpectrum m_gramSpectrum;
    mutable std::mutex m_shrunkMutex;
    mutable std::shared_ptr<const Gaussian> m_shrunk;
};

using GaussianPtr = std::shared_ptr<const Gaussian>;

} // namespace taskscape
