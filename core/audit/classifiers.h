#pragma once

#include "core/base/matrix.h"
#include "core/base/progress.h"
#include "core/kernels/product.h"

namespace taskscape {

// Classifiers with a closed-form leave-one-out prediction. Each `predict` takes indices of examples and returns a row
// of class scores for each, from a fit without that example. An unlabelled example is not in the fit.

struct ExampleSet {
    /// Of order 1. It must outlive the classifiers.
    const MatrixOf<float>& coordinates;
    /// Each example's row of `coordinates`, and its class or `noLabel`.
    Indices points;
    Indices labels;
    /// The labelled examples, by ascending class.
    Indices labelled;
    /// For each class, its number of examples, which is at least 1.
    RowVector classSizes;

    ExampleSet(const MatrixOf<float>& allCoordinates, Indices examplePoints, Indices exampleLabels);
    [[nodiscard]] Index classCount() const { return classSizes.size(); }
    [[nodiscard]] RowVector getPriors() const { return classSizes / classSizes.sum(); }
    [[nodiscard]] MatrixOf<float> getCoordinates(const Indices& examples) const;
};

/// Ridge regression of one-hot labels with the kernel exp(-|x - y|^2) and a penalty of 1, on Nyström landmarks.
/// Time is linear in the examples and quadratic in the landmarks.
class KernelRidge {
public:
    KernelRidge(const ExampleSet& examples, const Progress& progress);
    [[nodiscard]] Matrix predict(const Indices& examples) const;

private:
    /// Landmarks x points, less each landmark's `m_kernelMeans`.
    [[nodiscard]] MatrixOf<float> computeKernel(const MatrixOf<float>& points) const;
    /// Adds the kernel's Gram matrix to the upper triangle of `system`, and returns its sums by class.
    [[nodiscard]] Matrix accumulateMoments(Matrix& system, const Progress& progress) const;

    const ExampleSet& m_examples;
    MatrixOf<float> m_landmarks;
    Eigen::VectorXf m_kernelMeans;
    /// The inverse of the system's lower Cholesky factor, with its rows in reverse order.
    MatrixOf<float> m_whitening;
    /// Classes x landmarks.
    MatrixOf<float> m_coefficients;
};

/// Log-likelihoods under Gaussian classes that share one shrunk covariance.
class LinearDiscriminant {
public:
    explicit LinearDiscriminant(const ExampleSet& examples);
    [[nodiscard]] Matrix predict(const Indices& examples) const;

private:
    const ExampleSet& m_examples;
    /// Takes the within-class scatter matrix to the identity.
    Matrix m_whitening;
    /// Whitened, one a row.
    Matrix m_means;
};

} // namespace taskscape
