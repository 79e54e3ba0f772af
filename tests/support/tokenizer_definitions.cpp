#include "tests/support/tokenizer_definitions.h"

#include "tests/support/files.h"

#include <QByteArray>

namespace taskscape::test {
namespace {

nlohmann::json makeVocabularyObject(const std::vector<std::string>& tokens)
{
    nlohmann::json vocabulary;
    for (std::size_t id = 0; id < tokens.size(); ++id)
        vocabulary[tokens[id]] = id;
    return vocabulary;
}

nlohmann::json makeAddedToken(int id, const std::string& content, const std::vector<std::string>& flags)
{
    nlohmann::json token{{"id", id}, {"content", content}};
    for (const char* flag : {"single_word", "lstrip", "rstrip", "normalized", "special"})
        token[flag] = std::ranges::contains(flags, flag);
    return token;
}

} // namespace

std::vector<std::string> makeWordPieceTokens()
{
    return {"[PAD]",  "[UNK]",  "[CLS]",     "[SEP]",        "[MASK]",       "a",      "##a", "b",
            "##b",    "cafe",   "Caf\u00E9", "caf\u00E9",    "un",           "##able", "!",   "\u4E2D",
            "\u6587", "\u1112", "##\u1161",  "##\u11AB",     "\U0001F600",   "[",      "]",   "sep",
            "i",      "\u03C3", "##\u03C3",  "##\U0001D165", "##\U0001D16D", "Cafe"};
}

nlohmann::json makeWordPieceDefinition()
{
    nlohmann::json definition = nlohmann::json::parse(R"({
        "normalizer": {"type": "BertNormalizer", "clean_text": true, "handle_chinese_chars": true,
                       "strip_accents": null, "lowercase": true},
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "TemplateProcessing", "pair": [],
            "single": [{"SpecialToken": {"id": "[CLS]", "type_id": 0}}, {"Sequence": {"id": "A", "type_id": 0}},
                       {"SpecialToken": {"id": "[SEP]", "type_id": 0}}],
            "special_tokens": {"[CLS]": {"id": "[CLS]", "ids": [2], "tokens": ["[CLS]"]},
                               "[SEP]": {"id": "[SEP]", "ids": [3], "tokens": ["[SEP]"]}}},
        "truncation": {"max_length": 4, "strategy": "LongestFirst", "stride": 0, "direction": "Right"},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##",
                  "max_input_chars_per_word": 100}})");
    definition["model"]["vocab"] = makeVocabularyObject(makeWordPieceTokens());
    definition["added_tokens"] = {makeAddedToken(3, "[SEP]", {"special"}),
                                  makeAddedToken(30, "NewToken", {"normalized"}),
                                  makeAddedToken(31, "bb", {"single_word"})};
    return definition;
}

std::string makePrecompiledCharacterMap()
{
    const std::vector<std::pair<std::string, std::string>> entries{{"\x01", ""}, {"A", "a"}, {"\u00A0", " "}};
    // Each node has its children in a separate block of 256 units.
    std::vector<std::uint32_t> units(512);
    units[0] = 256 << 10;
    std::string replacements;
    for (const auto& [key, replacement] : entries) {
        std::uint32_t block = 256;
        for (std::size_t index = 0; index < key.size(); ++index) {
            const auto label = static_cast<unsigned char>(key[index]);
            const std::uint32_t node = block ^ label;
            block = static_cast<std::uint32_t>(units.size());
            units.resize(units.size() + 256);
            units[node] = (node ^ block) << 10 | (index + 1 == key.size() ? 0x100 : 0) | label;
        }
        units[block] = 0x80000000 | static_cast<std::uint32_t>(replacements.size());
        replacements += replacement + '\0';
    }
    units.insert(units.begin(), static_cast<std::uint32_t>(4 * units.size()));
    return rawBytes(units) + replacements;
}

nlohmann::json makeUnigramDefinition(const std::string& characterMap)
{
    nlohmann::json definition = nlohmann::json::parse(R"({
        "normalizer": {"type": "Precompiled"},
        "pre_tokenizer": {"type": "Sequence", "pretokenizers": [
            {"type": "WhitespaceSplit"}, {"type": "Metaspace", "replacement": "\u2581", "add_prefix_space": true}]},
        "post_processor": {"type": "BertProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2]},
        "model": {"type": "Unigram", "unk_id": 3, "vocab": [
            ["<s>", 0.0], ["<pad>", 0.0], ["</s>", 0.0], ["<unk>", 0.0], ["\u2581", -2.0], ["a", -3.0], ["b", -3.0],
            ["\u2581a", -2.0], ["\u2581ab", -8.0], ["bb", -4.0], ["\u4E2D", -3.0], ["\u0301", -5.0]]}})");
    definition["normalizer"]["precompiled_charsmap"] = QByteArray::fromStdString(characterMap).toBase64().toStdString();
    definition["added_tokens"] = {makeAddedToken(2, "</s>", {"special"})};
    return definition;
}

// U+0120 is the byte-level character of a space, and U+00C3 U+00A9 are those of U+00E9.
nlohmann::json makeBytePairDefinition()
{
    nlohmann::json definition = nlohmann::json::parse(R"({
        "pre_tokenizer": {"type": "ByteLevel", "add_prefix_space": false, "trim_offsets": true},
        "post_processor": {"type": "RobertaProcessing", "cls": ["<s>", 0], "sep": ["</s>", 2],
                           "trim_offsets": true, "add_prefix_space": false},
        "model": {"type": "BPE", "merges": ["a b", "\u0120 a", "a a", "l l", "' ll", "\u00C3 \u00A9", "a 1"]}})");
    definition["model"]["vocab"] =
        makeVocabularyObject({"<s>", "<pad>", "</s>", "<unk>", "\u0120", "a", "b", "l", "'", "1", "\u00C3", "\u00A9",
                              "ab", "\u0120a", "aa", "ll", "'ll", "\u00C3\u00A9", "a1"});
    definition["added_tokens"] = {makeAddedToken(19, "<mask>", {"special", "lstrip"}),
                                  makeAddedToken(20, "<end>", {"rstrip", "normalized"})};
    return definition;
}

} // namespace taskscape::test
