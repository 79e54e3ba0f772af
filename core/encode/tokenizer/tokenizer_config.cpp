#include "core/encode/tokenizer/tokenizer_config.h"

#include "core/base/text.h"

#include <algorithm>
#include <array>
#include <ranges>
#include <set>

namespace taskscape::tokenization {
namespace {

struct TokenizerClassName {
    std::string_view className;
    /// The model_type in config.json that has this class by default.
    std::string_view modelType;
    TokenizerClass tokenizerClass;
};

constexpr auto tokenizerClassNames = std::to_array<TokenizerClassName>({
    {"BertTokenizer", "bert", TokenizerClass::Bert},
    {"DistilBertTokenizer", "distilbert", TokenizerClass::Bert},
    {"ElectraTokenizer", "electra", TokenizerClass::Bert},
    {"MobileBertTokenizer", "mobilebert", TokenizerClass::Bert},
    {"MPNetTokenizer", "mpnet", TokenizerClass::MpNet},
    {"RobertaTokenizer", "roberta", TokenizerClass::Roberta},
    {"XLMRobertaTokenizer", "xlm-roberta", TokenizerClass::XlmRoberta},
});

TokenizerClass readTokenizerClass(const std::filesystem::path& directory, const JsonField& options, bool hasDefinition)
{
    const auto findClass = [&](const JsonField& field, std::string_view TokenizerClassName::* member) {
        std::string_view name = field.getString();
        if (name.ends_with("Fast"))
            name.remove_suffix(4);
        if (const auto* entry = std::ranges::find(tokenizerClassNames, name, member);
            entry != tokenizerClassNames.end())
            return entry->tokenizerClass;
        // vocab.txt alone does not say how another class splits a text.
        if (!hasDefinition)
            field.throwUnsupported(fmt::format("{} without tokenizer.json", field.getString()));
        return TokenizerClass::Generic;
    };
    if (const JsonField name = options["tokenizer_class"]; name.hasValue())
        return findClass(name, &TokenizerClassName::className);
    const JsonFile modelConfig(directory / "config.json");
    if (const JsonField name = modelConfig.getRoot()["tokenizer_class"]; name.hasValue())
        return findClass(name, &TokenizerClassName::className);
    if (const JsonField name = modelConfig.getRoot()["model_type"]; name.hasValue())
        return findClass(name, &TokenizerClassName::modelType);
    return hasDefinition ? TokenizerClass::Generic : TokenizerClass::Bert;
}

/// The standard keys, in the order in which their tokens receive ids.
constexpr auto namedTokenKeys = std::to_array<std::string_view>(
    {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token", "cls_token", "mask_token"});

/// In the order of `namedTokenKeys`; empty where the class has no default.
std::array<std::string_view, namedTokenKeys.size()> getDefaultNamedTokens(TokenizerClass tokenizerClass)
{
    if (tokenizerClass == TokenizerClass::Generic)
        return {};
    if (tokenizerClass == TokenizerClass::Bert)
        return {"", "", "[UNK]", "[SEP]", "[PAD]", "[CLS]", "[MASK]"};
    return {"<s>", "</s>",  tokenizerClass == TokenizerClass::MpNet ? "[UNK]" : "<unk>", "</s>", "<pad>",
            "<s>", "<mask>"};
}

/// A string, which is a special token, or an object with flags.
AddedToken readAddedToken(const JsonField& field, bool isSpecialByDefault)
{
    if (field.isString())
        return {std::string(field.getString())};
    const bool isSpecial = field["special"].getBool(isSpecialByDefault);
    return {.content = std::string(field["content"].getString()),
            .isSpecial = isSpecial,
            .isNormalized = field["normalized"].getBool(!isSpecial),
            .isSingleWord = field["single_word"].getBool(false),
            .stripLeft = field["lstrip"].getBool(false),
            .stripRight = field["rstrip"].getBool(false)};
}

/// Fills `config.namedTokens`, and returns those tokens followed by the extra special tokens. `overrides` is the root
/// of special_tokens_map.json.
std::vector<AddedToken> readSpecialTokens(const JsonField& options, const JsonField& overrides, TokenizerConfig& config)
{
    const auto getField = [&](std::string_view key) {
        return overrides[key].isPresent() ? overrides[key] : options[key];
    };
    std::vector<AddedToken> tokens;
    const auto defaults = getDefaultNamedTokens(config.tokenizerClass);
    for (const auto& [key, defaultContent] : std::views::zip(namedTokenKeys, defaults)) {
        const JsonField field = getField(key);
        if (!field.hasValue() && (field.isPresent() || defaultContent.empty()))
            continue;
        AddedToken token = field.hasValue() ? readAddedToken(field, true) : AddedToken{std::string(defaultContent)};
        if (config.tokenizerClass == TokenizerClass::MpNet && key == "mask_token" && !field.isObject())
            token.stripLeft = true;
        config.namedTokens.emplace(key, token.content);
        tokens.push_back(std::move(token));
    }
    for (const auto& [key, field] : options.getMembers())
        if (key.ends_with("_token") && field.isString() && !std::ranges::contains(namedTokenKeys, key))
            tokens.push_back(readAddedToken(field, true));
    for (const std::string_view key : {"extra_special_tokens", "additional_special_tokens"}) {
        const JsonField extra = getField(key);
        if (extra.isObject())
            for (const JsonField& field : extra.getMembers() | std::views::values)
                tokens.push_back(readAddedToken(field, true));
        else
            for (const JsonField& field : extra.getElements())
                tokens.push_back(readAddedToken(field, true));
    }
    return tokens;
}

} // namespace

TokenizerConfig readTokenizerConfig(const std::filesystem::path& directory, const JsonField& options,
                                    const JsonField& definition)
{
    TokenizerConfig config;
    config.tokenizerClass = readTokenizerClass(directory, options, definition.isPresent());
    const std::vector<JsonField> definitionTokens = definition["added_tokens"].getElements();
    if (config.tokenizerClass == TokenizerClass::Generic)
        for (const JsonField& field : definitionTokens)
            config.addedTokens.push_back(readAddedToken(field, false));

    // The stored ids only determine the order.
    std::map<TokenId, AddedToken> tokensById;
    std::vector<AddedToken> specialTokens;
    if (const JsonField decoder = options["added_tokens_decoder"]; decoder.isPresent()) {
        specialTokens = readSpecialTokens(options, {}, config);
        for (const auto& [key, field] : decoder.getMembers()) {
            const auto id = parseNumber<TokenId>(key);
            if (!id)
                decoder.throwMalformed("an object whose keys are token ids");
            tokensById[*id] = readAddedToken(field, false);
        }
    } else {
        const JsonFile specialTokensFile(directory / "special_tokens_map.json");
        specialTokens = readSpecialTokens(options, specialTokensFile.getRoot(), config);
        std::set<std::string_view> specialContents;
        for (const AddedToken& token : specialTokens)
            specialContents.insert(token.content);
        const JsonFile addedTokensFile(directory / "added_tokens.json");
        for (const auto& [content, id] : addedTokensFile.getRoot().getMembers()) {
            const bool isSpecial = specialContents.contains(content);
            tokensById[id.getInteger()] = {std::string(content), isSpecial, !isSpecial};
        }
        for (const JsonField& field : definitionTokens)
            tokensById[field["id"].getInteger()] = readAddedToken(field, false);
    }
    config.addedTokens.append_range(tokensById | std::views::values);

    std::set<std::string> contents;
    for (const AddedToken& token : config.addedTokens)
        contents.insert(token.content);
    for (AddedToken& token : specialTokens)
        if (contents.insert(token.content).second)
            config.addedTokens.push_back(std::move(token));
    return config;
}

} // namespace taskscape::tokenization
