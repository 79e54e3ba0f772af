#pragma once

#include <nlohmann/json.hpp>

namespace taskscape::test {

/// The vocabulary of `makeWordPieceDefinition`, in the order of its ids.
[[nodiscard]] std::vector<std::string> makeWordPieceTokens();
/// A serialised SentencePiece character map: U+0001 to nothing, "A" to "a" and U+00A0 to a space.
[[nodiscard]] std::string makePrecompiledCharacterMap();

/// Each returns a tokenizer.json with a tiny vocabulary.
[[nodiscard]] nlohmann::json makeWordPieceDefinition();
[[nodiscard]] nlohmann::json makeUnigramDefinition(const std::string& characterMap = makePrecompiledCharacterMap());
[[nodiscard]] nlohmann::json makeBytePairDefinition();

} // namespace taskscape::test
