#include "core/data/model_resize.h"

#include "core/kernels/rows.h"

namespace taskscape {
namespace {

/// An antialiased filter along one axis, for the central `keptSize` of `resizedSize` outputs.
class AxisFilter {
public:
    AxisFilter(Index inputSize, Index resizedSize, Index keptSize, const ModelResize& resize, bool isFixedPoint)
        : m_inputSize(inputSize), m_step(static_cast<double>(inputSize) / static_cast<double>(resizedSize)),
          m_isCubic(resize.filter == ModelResize::Filter::Bicubic)
    {
        const bool isPillow = resize.library == ModelResize::Library::Pillow;
        const double margin = static_cast<double>(resizedSize - keptSize) / 2;
        const auto firstKept = static_cast<Index>(isPillow ? std::nearbyint(margin) : margin);
        for (Index output = firstKept; output < firstKept + keptSize; ++output)
            m_taps.push_back(computeTaps(output));
        if (!isFixedPoint)
            return;
        m_unit = std::ldexp(1.0, isPillow ? maxFractionBits : countInt16FractionBits(resizedSize));
        for (FilterTaps& taps : m_taps)
            taps.weights = (taps.weights.array() * m_unit).round();
    }

    /// The range of inputs that any output reads.
    [[nodiscard]] Index getFirstInput() const { return m_taps.front().first; }
    [[nodiscard]] Index getInputCount() const
    {
        return m_taps.back().first + m_taps.back().weights.size() - getFirstInput();
    }

    /// Filters along the rows of `in`, which start at `getFirstInput`, with `channelCount` rows for each position.
    template <typename T>
    void apply(const MatrixOf<T>& in, Index channelCount, T* out) const
    {
        const Index length = channelCount * in.cols();
        std::vector<double> sums(length);
        for (const FilterTaps& taps : m_taps) {
            std::ranges::fill(sums, 0);
            for (Index position = taps.first - getFirstInput(); const double weight : taps.weights)
                addScaled(in.data() + length * position++, weight, sums.data(), length);
            out = std::ranges::transform(sums, out, [scale = 1 / m_unit](double sum) {
                      return static_cast<T>(std::is_integral_v<T> ? std::clamp(sum * scale + 0.5, 0.0, 255.0) : sum);
                  }).out;
        }
    }

private:
    static constexpr int maxFractionBits = 22;

    struct FilterTaps {
        Index first = 0;
        Vector weights;
    };

    /// The triangle, or Keys' cubic with a = -0.5.
    [[nodiscard]] double evaluateKernel(double x) const
    {
        if (!m_isCubic)
            return std::max(0.0, 1 - x);
        return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : x < 2 ? -0.5 * (((x - 5) * x + 8) * x - 4) : 0;
    }

    [[nodiscard]] FilterTaps computeTaps(Index output) const
    {
        const double stretch = std::max(m_step, 1.0);
        const double radius = (m_isCubic ? 2 : 1) * stretch;
        const double centre = (static_cast<double>(output) + 0.5) * m_step;
        const Index first = std::max<Index>(0, std::lround(centre - radius));
        FilterTaps taps{first, Vector(std::min<Index>(m_inputSize, std::lround(centre + radius)) - first)};
        for (Index k = 0; k < taps.weights.size(); ++k)
            taps.weights[k] = evaluateKernel(std::abs(static_cast<double>(first + k) - centre + 0.5) / stretch);
        taps.weights /= taps.weights.sum();
        return taps;
    }

    /// The most fraction bits with which every weight fits a signed 16-bit integer.
    [[nodiscard]] int countInt16FractionBits(Index resizedSize) const
    {
        // Bounds the time for an extreme aspect ratio. The largest weights are at the ends.
        constexpr Index maxExaminedCount = 4096;
        double maxWeight = 0;
        for (Index k = 0; k < std::min(resizedSize, maxExaminedCount); ++k)
            maxWeight = std::max(maxWeight, computeTaps(k).weights.maxCoeff());
        int bitCount = 0;
        while (bitCount < maxFractionBits && std::round(std::ldexp(maxWeight, bitCount + 1)) < (1 << 15))
            ++bitCount;
        return bitCount;
    }

    Index m_inputSize;
    double m_step;
    bool m_isCubic;
    /// The weight that stands for 1.
    double m_unit = 1;
    std::vector<FilterTaps> m_taps;
};

template <typename T>
MatrixOf<T> transposePixels(View<const T> values)
{
    if constexpr (std::is_integral_v<T>) {
        MatrixOf<T> transposed(values.columns, values.rows);
        transposeBytes(values, makeView(transposed));
        return transposed;
    } else {
        return MatrixOf<T>::Map(values.data, values.rows, values.columns, Eigen::OuterStride(values.rowStride))
            .transpose();
    }
}

} // namespace

template <typename T>
void resizeForModel(const T* image, const ImageShape& from, const ModelResize& resize, const ImageShape& to, T* out)
{
    const auto computeSize = [&](Index size, Index fixedSize, Index keptSize) {
        return std::max(keptSize,
                        resize.width > 0 ? fixedSize : resize.height * size / std::min(from.height, from.width));
    };
    const AxisFilter vertical(from.height, computeSize(from.height, resize.height, to.height), to.height, resize,
                              std::is_integral_v<T>);
    const AxisFilter horizontal(from.width, computeSize(from.width, resize.width, to.width), to.width, resize,
                                std::is_integral_v<T>);
    const Index channelCount = from.channels;
    const Index rowCount = vertical.getInputCount();
    const View<const T> used =
        View<const T>{image, from.height, from.width * channelCount, from.width * channelCount}.block(
            vertical.getFirstInput(), horizontal.getFirstInput() * channelCount, rowCount,
            horizontal.getInputCount() * channelCount);
    // The horizontal pass comes first, as in both libraries. It runs on the transpose, so that its rows are contiguous.
    MatrixOf<T> columns(to.width * channelCount, rowCount);
    horizontal.apply(transposePixels(used), channelCount, columns.data());
    vertical.apply(transposePixels<T>(makeView(columns)), 1, out);
}

template void resizeForModel(const std::uint8_t*, const ImageShape&, const ModelResize&, const ImageShape&,
                             std::uint8_t*);
template void resizeForModel(const float*, const ImageShape&, const ModelResize&, const ImageShape&, float*);
template void resizeForModel(const double*, const ImageShape&, const ModelResize&, const ImageShape&, double*);

} // namespace taskscape
