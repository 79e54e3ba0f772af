#pragma once

#include "core/base/view.h"

#include <filesystem>
#include <memory>
#include <string>

namespace taskscape {

class EncoderModel;

enum class EncoderPrecision { Auto, Float32, Int16 };

struct EncoderOptions {
    /// "auto", empty for none, a model's name, or an absolute path.
    std::string name = "auto";
    /// The height and width of its input images; 0 for the model's own.
    Index imageSize = 0;
    /// Whether images are resized bilinearly to a square, in place of the model's own filter and crop.
    bool stretchesImages = false;
    EncoderPrecision precision = EncoderPrecision::Auto;
    /// Whether the user named it, rather than a saved file. Only then may it be a program.
    bool isTrusted = false;
    /// The caller's own model, for which `name` is only a title. It is not saved.
    std::shared_ptr<const EncoderModel> model = {};

    [[nodiscard]] bool isNamed() const { return !name.empty() && name != "auto"; }
    [[nodiscard]] Index getImageSize(Index modelSize = 224) const { return imageSize > 0 ? imageSize : modelSize; }
};

/// Whether `name`, relative to `directory`, is a file or a model's directory. Any other name is that of a published
/// model, even if a directory of datasets has it too.
[[nodiscard]] inline bool isModelPath(const std::filesystem::path& name, const std::filesystem::path& directory = {})
{
    std::error_code ignored;
    return !name.empty() &&
           (is_regular_file(directory / name, ignored) || is_regular_file(directory / name / "config.json", ignored));
}

} // namespace taskscape
