#pragma once

#include "core/base/progress.h"
#include "core/data/image.h"
#include "core/encode/encoder_options.h"

#include <span>

namespace taskscape {

enum class EncoderInput {
    Text,
    Images,
    /// Rows of features, or images flattened to rows.
    Rows,
    /// Whichever the tasks hold, at their own size.
    Any,
};

struct EncoderInfo {
    /// For messages and results.
    std::string title;
    EncoderInput input = EncoderInput::Text;
    /// Of the model's files and the options that its features depend on.
    Hash hash = {};
    /// As in `Encoding`.
    std::string revision = {};

    /// The shape of its input images; empty if it takes any.
    std::optional<ImageShape> image = {};
    /// How it expects images to reach that shape. If empty, it takes smaller ones too, and enlarges them itself.
    std::optional<ModelResize> resize = {};

    Index batchSize = 32;
    Index maxConcurrency = std::numeric_limits<Index>::max();
    /// False if encoding is as fast as a cache, or if `hash` does not identify the model.
    bool isCached = true;
};

/// One batch of inputs: `texts`, or else `rows`.
struct EncoderBatch {
    std::vector<std::string_view> texts = {};
    /// Images are interleaved, with pixels in [0, 1].
    Features rows = {};
    std::optional<ImageShape> image = {};

    [[nodiscard]] Index size() const { return texts.empty() ? rows.rows() : std::ssize(texts); }
};

/// Maps each input to one row of features, which does not depend on the other inputs of its batch.
class EncoderModel {
public:
    EncoderModel() = default;
    virtual ~EncoderModel() = default;
    EncoderModel(const EncoderModel&) = delete;
    EncoderModel& operator=(const EncoderModel&) = delete;

    [[nodiscard]] const EncoderInfo& getInfo() const { return m_info; }
    /// Several threads call it at once. Throws InputError or Cancelled.
    [[nodiscard]] virtual MatrixOf<float> encode(const EncoderBatch& batch, const Progress& progress) const = 0;
    /// Whether the model reads only the start of `text`.
    [[nodiscard]] virtual bool truncates(std::string_view /*text*/) const { return false; }

protected:
    EncoderInfo m_info;
};

using EncoderModelPtr = std::shared_ptr<const EncoderModel>;

/// Opens the model that `options.name` names, which is not "auto", and downloads it if necessary. `device` is
/// the learner's, for the ResNets and TorchScript. Throws InputError or Cancelled.
[[nodiscard]] EncoderModelPtr loadEncoderModel(const EncoderOptions& options, const std::string& device,
                                               const Progress& progress);

} // namespace taskscape
