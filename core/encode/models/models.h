#pragma once

#include "core/encode/encoder_model.h"
#include "core/encode/models/model_files.h"

namespace taskscape {

// The implementations of `EncoderModel`. The loaders throw InputError, or nlohmann's exception for a malformed
// configuration.

/// BERT, DistilBERT and RoBERTa, pooled as Sentence Transformers does.
[[nodiscard]] bool isTextTransformer(const nlohmann::json& config);
[[nodiscard]] EncoderModelPtr loadTextTransformer(const ModelFiles& files, const std::filesystem::path& weights,
                                                  const EncoderOptions& options);

/// ViT and DINOv2. The features are the class token after the final layer norm.
[[nodiscard]] bool isVisionTransformer(const nlohmann::json& config);
[[nodiscard]] EncoderModelPtr loadVisionTransformer(const ModelFiles& files, const std::filesystem::path& weights,
                                                    const EncoderOptions& options);

/// `files` holds the tokenizer or the image preprocessor, if there is one.
[[nodiscard]] EncoderModelPtr loadOnnxModel(const ModelFiles& files, const std::filesystem::path& path,
                                            const EncoderOptions& options);

/// A ResNet or a TorchScript program, which the learner runs.
[[nodiscard]] EncoderModelPtr loadLearnerModel(const EncoderOptions& options, const std::string& device,
                                               const Progress& progress);

/// Words, word pairs and character trigrams, hashed with signs into `hashedFeatureCount` features of unit length.
[[nodiscard]] EncoderModelPtr makeHashedNgramModel();

} // namespace taskscape
