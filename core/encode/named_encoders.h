#pragma once

#include "core/encode/encoder_model.h"

#include <array>

namespace taskscape {

/// An encoder that the interfaces offer by name. Other Hugging Face models of the same architectures work too.
struct NamedEncoder {
    /// The hub's name, or a built-in one. Its part after the slash is accepted too.
    std::string_view name;
    EncoderInput input;
    Index featureCount;
    double downloadBytes;
    /// Multiply-adds for one image, or for one token.
    double operationCount;

    [[nodiscard]] std::string_view getShortName() const { return name.substr(name.find('/') + 1); }
};

inline constexpr std::string_view defaultTextEncoder = "sentence-transformers/all-MiniLM-L6-v2";
inline constexpr std::string_view defaultImageEncoder = "facebook/dinov2-small";
inline constexpr std::string_view hashedEncoder = "hashed";
inline constexpr Index hashedFeatureCount = 1024;

inline constexpr std::array<NamedEncoder, 10> namedEncoders{{
    {defaultTextEncoder, EncoderInput::Text, 384, 91e6, 10.6e6},
    {"sentence-transformers/all-MiniLM-L12-v2", EncoderInput::Text, 384, 133e6, 21.2e6},
    {"intfloat/e5-small-v2", EncoderInput::Text, 384, 133e6, 21.2e6},
    {"distilbert/distilbert-base-uncased", EncoderInput::Text, 768, 268e6, 42.5e6},
    {hashedEncoder, EncoderInput::Text, hashedFeatureCount, 0, 0},
    {defaultImageEncoder, EncoderInput::Images, 384, 88e6, 5.7e9},
    {"google/vit-base-patch16-224", EncoderInput::Images, 768, 346e6, 16.4e9},
    {"resnet18", EncoderInput::Images, 512, 47e6, 1.8e9},
    {"resnet34", EncoderInput::Images, 512, 87e6, 3.7e9},
    {"resnet50", EncoderInput::Images, 2048, 102e6, 4.1e9},
}};

/// By its full or short name, in any letter case, and without any "@revision". Null if there is none.
[[nodiscard]] const NamedEncoder* findNamedEncoder(std::string_view name);

} // namespace taskscape
