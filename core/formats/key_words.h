#pragma once

#include <string>
#include <vector>

namespace taskscape {

// What the name of an array, a column or a file says of its contents.

enum class Role { Unknown, Features, Labels, Weights, Other };

/// Lower case, split at punctuation and where camel case rises: "X_train", "trainX" and "Xtrain" give "x" and "train".
[[nodiscard]] std::vector<std::string> splitWords(std::string_view key);

[[nodiscard]] Role roleOfWord(const std::string& word);
/// The last word decides, as in "image_labels" and "label_names".
[[nodiscard]] Role roleOfKey(std::string_view key);

/// "train", "val", "test" or nothing.
[[nodiscard]] std::string splitOfWord(const std::string& word);
[[nodiscard]] std::string splitOfKey(std::string_view key);

/// How surely a column of this name holds the classes: 0 for not at all, up to 4 for "label".
[[nodiscard]] int labelRank(std::string_view name);
/// Whether it names the content of a text dataset: "sentence1", "review_body", "titles".
[[nodiscard]] bool namesTextContent(std::string_view name);
/// "id", "Unnamed: 0", "patient_id"
[[nodiscard]] bool isIdentifierName(std::string_view name);

} // namespace taskscape
