#include "core/kernels/batch_norm.h"

#include "core/kernels/dispatch.h"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/batch_norm.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, Convolution::channelStep>;
using Floats = hn::Vec<Tag>;
constexpr Index lanes = hn::MaxLanes(Tag());

/// One image's sums are in single precision, and their total in double.
HWY_INLINE void addToTotals(Floats sums, double* totals)
{
    HWY_ALIGN float values[lanes];
    hn::Store(sums, Tag(), values);
    for (Index lane = 0; lane < lanes; ++lane)
        totals[lane] += values[lane];
}

double countPixels(const ImageBatch& images)
{
    return static_cast<double>(images.count * images.height * images.width);
}

void computeStatistics(const BatchNorm& layer)
{
    const Tag tag;
    const Index channelCount = layer.channelCount;
    const Index imageSize = layer.images.height * layer.images.width * channelCount;
    // Offsets from the first pixel keep a large mean from cancelling the variance.
    const float* pivots = layer.images.values;
    std::vector<double> sums(channelCount);
    std::vector<double> squares(channelCount);
    for (Index image = 0; image < layer.images.count; ++image) {
        for (Index channel = 0; channel < channelCount; channel += lanes) {
            const Floats pivot = hn::LoadU(tag, pivots + channel);
            Floats sum = hn::Zero(tag);
            Floats square = sum;
            for (Index index = image * imageSize + channel; index < (image + 1) * imageSize; index += channelCount) {
                const Floats offset = hn::LoadU(tag, layer.images.values + index) - pivot;
                sum = sum + offset;
                square = hn::MulAdd(offset, offset, square);
            }
            addToTotals(sum, &sums[channel]);
            addToTotals(square, &squares[channel]);
        }
    }
    for (Index channel = 0; channel < channelCount; ++channel) {
        const double offset = sums[channel] / countPixels(layer.images);
        layer.mean[channel] = static_cast<float>(pivots[channel] + offset);
        layer.variance[channel] =
            static_cast<float>(std::max(squares[channel] / countPixels(layer.images) - offset * offset, 0.0));
    }
}

/// One vector of channels of one image.
template <Index Pool>
class ChannelSlice {
public:
    HWY_INLINE ChannelSlice(const BatchNorm& layer, Index image, Index channel)
        : inverseDeviation(hn::Set(Tag(), 1) /
                           hn::Sqrt(hn::LoadU(Tag(), layer.variance + channel) + hn::Set(Tag(), BatchNorm::epsilon))),
          factor(hn::LoadU(Tag(), layer.scale + channel) * inverseDeviation),
          minimum(hn::Set(Tag(), layer.finish.relu ? 0 : hwy::LowestValue<float>())),
          m_mean(hn::LoadU(Tag(), layer.mean + channel)), m_shift(hn::LoadU(Tag(), layer.shift + channel)),
          m_images(layer.images), m_channelCount(layer.channelCount), m_image(image), m_channel(channel)
    {
    }

    struct Window {
        /// Of each pixel in the input. Beyond the image's edge, the edge's pixel is repeated.
        std::array<Index, Pool * Pool> indices;
        Floats centred[Pool * Pool];
        Floats normalised[Pool * Pool];
        Floats maximum;
        Index outputIndex;
    };

    template <typename Visit>
    HWY_INLINE void visitWindows(const Visit& visit) const
    {
        const auto [values, count, height, width] = m_images;
        Window window;
        window.outputIndex = m_image * divideUp(height, Pool) * divideUp(width, Pool) * m_channelCount + m_channel;
        for (Index y = 0; y < height; y += Pool) {
            const Index rowStep = y + 1 < height ? width * m_channelCount : 0;
            Index first = (m_image * height + y) * width * m_channelCount + m_channel;
            for (Index x = 0; x < width; x += Pool, first += Pool * m_channelCount) {
                const Index pixelStep = x + 1 < width ? m_channelCount : 0;
                for (Index k = 0; k < Pool * Pool; ++k) {
                    window.indices[k] = first + k / 2 * rowStep + k % 2 * pixelStep;
                    window.centred[k] = hn::LoadU(Tag(), values + window.indices[k]) - m_mean;
                    window.normalised[k] = hn::MulAdd(window.centred[k], factor, m_shift);
                    window.maximum = k == 0 ? window.normalised[0] : hn::Max(window.maximum, window.normalised[k]);
                }
                visit(window);
                window.outputIndex += m_channelCount;
            }
        }
    }

    /// The gradient of the window's maximum before the ReLU.
    HWY_INLINE Floats loadGradient(const Window& window, const float* outputGradient) const
    {
        return hn::IfThenElseZero(window.maximum > minimum, hn::LoadU(Tag(), outputGradient + window.outputIndex));
    }

    const Floats inverseDeviation;
    const Floats factor;
    const Floats minimum;

private:
    Floats m_mean;
    Floats m_shift;
    ImageBatch m_images;
    Index m_channelCount;
    Index m_image;
    Index m_channel;
};

template <Index Pool>
void writeOutput(const BatchNorm& layer, float* output)
{
    for (Index image = 0; image < layer.images.count; ++image) {
        for (Index channel = 0; channel < layer.channelCount; channel += lanes) {
            const ChannelSlice<Pool> slice(layer, image, channel);
            slice.visitWindows([&](const auto& window) HWY_ATTR {
                hn::StoreU(hn::Max(window.maximum, slice.minimum), Tag(), output + window.outputIndex);
            });
        }
    }
}

template <Index Pool>
void writeParameterGradients(const BatchNorm& layer, const float* outputGradient, BatchNormGradients gradients)
{
    std::vector<double> shiftSums(layer.channelCount);
    std::vector<double> scaleSums(layer.channelCount);
    for (Index image = 0; image < layer.images.count; ++image) {
        for (Index channel = 0; channel < layer.channelCount; channel += lanes) {
            const ChannelSlice<Pool> slice(layer, image, channel);
            Floats shiftSum = hn::Zero(Tag());
            Floats scaleSum = shiftSum;
            slice.visitWindows([&](const auto& window) HWY_ATTR {
                Floats selected = window.centred[Pool * Pool - 1];
                for (Index k = Pool * Pool - 2; k >= 0; --k)
                    selected = hn::IfThenElse(window.normalised[k] == window.maximum, window.centred[k], selected);
                const Floats gradient = slice.loadGradient(window, outputGradient);
                shiftSum = shiftSum + gradient;
                scaleSum = hn::MulAdd(gradient, selected, scaleSum);
            });
            addToTotals(shiftSum, &shiftSums[channel]);
            addToTotals(scaleSum * slice.inverseDeviation, &scaleSums[channel]);
        }
    }
    std::ranges::copy(shiftSums, gradients.shift);
    std::ranges::copy(scaleSums, gradients.scale);
}

template <Index Pool>
void writeGradients(const BatchNorm& layer, const float* outputGradient, BatchNormGradients gradients)
{
    const Tag tag;
    writeParameterGradients<Pool>(layer, outputGradient, gradients);
    const Floats weight = hn::Set(tag, static_cast<float>(-1 / countPixels(layer.images)));
    for (Index image = 0; image < layer.images.count; ++image) {
        for (Index channel = 0; channel < layer.channelCount; channel += lanes) {
            const ChannelSlice<Pool> slice(layer, image, channel);
            // Every pixel has a gradient through the mean and through the variance.
            const Floats intercept = weight * slice.factor * hn::LoadU(tag, gradients.shift + channel);
            const Floats slope =
                weight * slice.factor * slice.inverseDeviation * hn::LoadU(tag, gradients.scale + channel);
            slice.visitWindows([&](const auto& window) HWY_ATTR {
                Floats unassigned = slice.factor * slice.loadGradient(window, outputGradient);
                Floats results[Pool * Pool];
                for (Index k = 0; k < Pool * Pool; ++k) {
                    const auto isMaximum = window.normalised[k] == window.maximum;
                    results[k] =
                        hn::MulAdd(slope, window.centred[k], intercept) + hn::IfThenElseZero(isMaximum, unassigned);
                    unassigned = hn::IfThenZeroElse(isMaximum, unassigned);
                }
                // In reverse, so that an edge's pixel overwrites its repetitions.
                for (Index k = Pool * Pool - 1; k >= 0; --k)
                    hn::StoreU(results[k], tag, gradients.images + window.indices[k]);
            });
        }
    }
}

} // namespace

void runBatchNormForward(const BatchNorm& layer, float* output)
{
    computeStatistics(layer);
    (layer.finish.pool ? writeOutput<2> : writeOutput<1>)(layer, output);
}

void runBatchNormBackward(const BatchNorm& layer, const float* outputGradient, BatchNormGradients gradients)
{
    (layer.finish.pool ? writeGradients<2> : writeGradients<1>)(layer, outputGradient, gradients);
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(runBatchNormForward);
HWY_EXPORT(runBatchNormBackward);

void applyBatchNorm(const BatchNorm& layer, float* output)
{
    TASKSCAPE_KERNEL(runBatchNormForward)(layer, output);
}

void computeBatchNormGradients(const BatchNorm& layer, const float* outputGradient, BatchNormGradients gradients)
{
    TASKSCAPE_KERNEL(runBatchNormBackward)(layer, outputGradient, gradients);
}

} // namespace taskscape
#endif
