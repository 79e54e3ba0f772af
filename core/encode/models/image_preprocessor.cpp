#include "core/encode/models/image_preprocessor.h"

#include "core/base/errors.h"
#include "core/encode/models/model_files.h"

namespace taskscape {
namespace {

constexpr Index maxModelImageSize = 4096;

/// A number, or an object with a height and a width. The width is 0 for a size that applies to the shorter side.
std::pair<Index, Index> readImageSize(const nlohmann::json& config, const std::string& key, bool isNumberShorterSide)
{
    const nlohmann::json size = config.value(key, nlohmann::json());
    if (!size.is_object()) {
        const Index length = readSize(config, key, 224, maxModelImageSize);
        return {length, isNumberShorterSide ? 0 : length};
    }
    if (!size.value("shortest_edge", nlohmann::json()).is_null())
        return {readSize(size, "shortest_edge", 0, maxModelImageSize), 0};
    return {readSize(size, "height", 0, maxModelImageSize), readSize(size, "width", 0, maxModelImageSize)};
}

Eigen::Array3f readChannelValues(const nlohmann::json& config, const std::string& key, std::array<float, 3> fallback)
{
    const nlohmann::json values = config.value(key, nlohmann::json(fallback));
    return values.is_number() ? Eigen::Array3f::Constant(values.get<float>())
                              : Eigen::Array3f(values.get<std::array<float, 3>>().data());
}

} // namespace

ImagePreprocessor::ImagePreprocessor(const nlohmann::json& config, const EncoderOptions& options)
{
    const bool crops = config.value("do_center_crop", nlohmann::json()) == true;
    std::tie(resize.height, resize.width) = readImageSize(config, "size", crops || config.contains("crop_pct"));
    const auto [height, width] =
        crops ? readImageSize(config, "crop_size", false) : std::pair(resize.height, resize.width);
    shape = {height, width > 0 ? width : height, 3};
    // ConvNeXt's processor, which ResNets share, crops only below 384 pixels.
    constexpr Index minUncroppedSize = 384;
    if (const nlohmann::json fraction = config.value("crop_pct", nlohmann::json()); fraction.is_number() && !crops) {
        if (height < minUncroppedSize)
            resize.height =
                static_cast<Index>(static_cast<double>(height) / std::clamp(fraction.get<double>(), 0.1, 1.0));
        else
            resize.width = height;
    }
    // Pillow's numbering.
    const Index filter = config.value("resample", 2);
    if (filter != 2 && filter != 3)
        throw InputError(
            "The encoder resizes images with the filter {}; only 2 (bilinear) and 3 (bicubic) are built in.", filter);
    resize.filter = filter == 3 ? ModelResize::Filter::Bicubic : ModelResize::Filter::Bilinear;
    if (options.imageSize > 0) {
        resize.height = resize.height * options.imageSize / shape.height;
        resize.width = resize.width * options.imageSize / shape.width;
        shape.height = shape.width = options.imageSize;
    }
    if (options.stretchesImages)
        resize = {.height = shape.height, .width = shape.width};

    factors.setConstant(
        config.value("do_rescale", true) ? static_cast<float>(255 * config.value("rescale_factor", 1.0 / 255)) : 255);
    offsets.setZero();
    if (config.value("do_normalize", true)) {
        const Eigen::Array3f deviations = readChannelValues(config, "image_std", {0.229F, 0.224F, 0.225F});
        factors /= deviations;
        offsets = -readChannelValues(config, "image_mean", {0.485F, 0.456F, 0.406F}) / deviations;
    }
}

MatrixOf<float> ImagePreprocessor::normalise(const EncoderBatch& batch, Index row) const
{
    const Index channelCount = batch.image.value().channels;
    MatrixOf<float> pixels(1, batch.rows.width());
    batch.rows.centreRows(row, RowVector::Zero(pixels.cols()), 1, makeView(pixels));
    pixels.resize(pixels.cols() / channelCount, channelCount);
    MatrixOf<float> inputs(pixels.rows(), 3);
    for (Index pixel = 0; pixel < pixels.rows(); ++pixel) {
        for (Index channel = 0; channel < 3; ++channel)
            inputs(pixel, channel) =
                pixels(pixel, channelCount == 3 ? channel : 0) * factors[channel] + offsets[channel];
    }
    return inputs;
}

} // namespace taskscape
