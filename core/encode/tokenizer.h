#pragma once

#include "core/base/matrix.h"

#include <filesystem>
#include <memory>

namespace taskscape {

/// The tokenizer of a Hugging Face text model. Any thread may use it.
class Tokenizer {
public:
    /// Reads tokenizer.json in `directory`, or else vocab.txt; tokenizer_config.json applies to both. Throws InputError
    /// if a file is malformed or names a component that is not supported.
    explicit Tokenizer(const std::filesystem::path& directory);
    ~Tokenizer();
    Tokenizer(const Tokenizer&) = delete;
    Tokenizer& operator=(const Tokenizer&) = delete;

    /// The token ids of UTF-8 `text` with the special tokens, truncated on the right to `maxTokenCount` in total.
    /// The truncation and padding that tokenizer.json stores are ignored. Invalid UTF-8 becomes U+FFFD. Only the prefix
    /// of `text` that determines the result is read. Throws InputError if the special tokens exceed `maxTokenCount`.
    [[nodiscard]] Indices encode(std::string_view text, Index maxTokenCount) const;

private:
    struct Pipeline;
    std::unique_ptr<const Pipeline> m_pipeline;
};

} // namespace taskscape
