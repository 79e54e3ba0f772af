#pragma once

#include "core/encode/tokenizer/components.h"
#include "core/encode/tokenizer/json_field.h"

// Readers of the top-level fields of tokenizer.json. Each throws InputError if its field is malformed or names a
// component that is not supported.
namespace taskscape::tokenization {

/// The elements of a "Sequence" component, which are under `listKey`, recursively; otherwise `component` alone, or
/// nothing if it has no value.
[[nodiscard]] std::vector<JsonField> flattenSequence(const JsonField& component, std::string_view listKey);

/// Both return an empty function if the field has no value.
[[nodiscard]] Normalizer readNormalizer(const JsonField& normalizer);
[[nodiscard]] PreTokenizer readPreTokenizer(const JsonField& preTokenizer);

[[nodiscard]] std::unique_ptr<SubwordModel> readSubwordModel(const JsonField& model);
[[nodiscard]] SequenceTemplate readPostProcessor(const JsonField& postProcessor);

} // namespace taskscape::tokenization
