#include "core/encode/tokenizer/components.h"

#include "core/base/errors.h"
#include "core/encode/tokenizer/definition.h"
#include "core/encode/tokenizer/normalizers.h"
#include "core/encode/tokenizer/pre_tokenizers.h"
#include "core/encode/tokenizer/subword_models.h"
#include "core/encode/tokenizer/tokenizer_config.h"
#include "core/encode/tokenizer/unicode.h"

#include <algorithm>
#include <ranges>

namespace taskscape::tokenization {
namespace {

/// One token on each line, whose index is the token's id.
Vocabulary readVocabularyLines(const std::filesystem::path& path)
{
    const auto contents = readOptionalFile(path);
    if (!contents)
        throw InputError("{} has neither tokenizer.json nor vocab.txt. Save the model's tokenizer there.",
                         path.parent_path().string());
    if (!simdjson::validate_utf8(contents->bytes))
        throw InputError("{} is not valid UTF-8. Download or export the tokenizer again.", path.string());
    Vocabulary vocabulary(path.string());
    std::string_view text = contents->bytes;
    for (TokenId id = 0; !text.empty(); ++id) {
        if (id == std::numeric_limits<TokenId>::max())
            throw InputError("{} has more than {} lines.", path.string(), id);
        const std::string_view line = text.substr(0, text.find('\n'));
        vocabulary.insert(trimTrailingWhitespace(line), id);
        text.remove_prefix(std::min(text.size(), line.size() + 1));
    }
    return vocabulary;
}

const std::string& getNamedToken(const TokenizerConfig& config, const JsonField& options, std::string_view key)
{
    const auto entry = config.namedTokens.find(key);
    if (entry == config.namedTokens.end() || entry->second.empty())
        options[key].throwMalformed("a non-empty token");
    return entry->second;
}

/// Sets the normaliser, the pre-tokenizer and the model.
void readTextStages(const std::filesystem::path& directory, const JsonField& options, const JsonField& definition,
                    const TokenizerConfig& config, Components& components)
{
    const JsonField model = definition["model"];
    switch (config.tokenizerClass) {
    case TokenizerClass::Generic:
        components.normalizer = readNormalizer(definition["normalizer"]);
        components.preTokenizer = readPreTokenizer(definition["pre_tokenizer"]);
        components.model = readSubwordModel(model);
        break;
    case TokenizerClass::Bert:
    case TokenizerClass::MpNet: {
        const bool lowercase = options["do_lower_case"].getBool(true);
        components.normalizer =
            makeBertNormalizer({.separateIdeographs = options["tokenize_chinese_chars"].getBool(true),
                                .stripAccents = options["strip_accents"].getBool(lowercase),
                                .lowercase = lowercase});
        components.preTokenizer = makeBertPreTokenizer();
        components.model = makeWordPiece(definition.isPresent() ? readVocabularyObject(model["vocab"])
                                                                : readVocabularyLines(directory / "vocab.txt"),
                                         {.unknownToken = getNamedToken(config, options, "unk_token")});
        break;
    }
    case TokenizerClass::Roberta:
        components.preTokenizer = makeByteLevel(options["add_prefix_space"].getBool(false));
        components.model = readBytePairEncoding(model, {});
        break;
    case TokenizerClass::XlmRoberta: {
        // The class fixes this id, whatever tokenizer.json says.
        constexpr TokenId unknownId = 3;
        for (const JsonField& step : flattenSequence(definition["normalizer"], "normalizers"))
            if (!components.normalizer && step["type"].getString() == "Precompiled")
                components.normalizer = readPrecompiledNormalizer(step["precompiled_charsmap"]);
        components.preTokenizer = chainPreTokenizers(
            makeWhitespaceSplit(), makeMetaspace({.addPrefix = options["add_prefix_space"].getBool(true)}));
        components.model = readUnigram(model, unknownId);
        break;
    }
    }
}

/// Fills both matchers, and returns the ids of `tokens` by content.
std::map<std::string_view, TokenId> insertAddedTokens(const std::vector<AddedToken>& tokens, bool splitSpecialTokens,
                                                      Components& components)
{
    std::map<std::string_view, TokenId> ids;
    std::map<std::string_view, const AddedToken*> lastEntries;
    TokenId nextId = components.model->getFirstAddedId();
    for (const AddedToken& token : tokens) {
        if (token.content.empty())
            continue;
        if (!ids.contains(token.content)) {
            const auto id = components.model->getVocabulary().findId(token.content);
            ids[token.content] = id ? *id : nextId++;
        }
        lastEntries[token.content] = &token;
    }
    for (const AddedToken* token : lastEntries | std::views::values) {
        const auto id = splitSpecialTokens && token->isSpecial ? std::nullopt : std::optional(ids[token->content]);
        if (!token->isNormalized)
            components.inputTokens.insert(token->content, *token, id);
        else
            components.normalizedTokens.insert(
                components.normalizer ? components.normalizer({token->content}) : token->content, *token, id);
    }
    return ids;
}

} // namespace

Components readComponents(const std::filesystem::path& directory)
{
    const JsonFile optionsFile(directory / "tokenizer_config.json");
    const JsonFile definitionFile(directory / "tokenizer.json");
    const JsonField& options = optionsFile.getRoot();
    const JsonField& definition = definitionFile.getRoot();
    const TokenizerConfig config = readTokenizerConfig(directory, options, definition);
    const bool usesWordPiece =
        config.tokenizerClass == TokenizerClass::Bert || config.tokenizerClass == TokenizerClass::MpNet;
    if (!definition.isPresent() && !usesWordPiece)
        throw InputError("{} has no tokenizer.json. Save the model's tokenizer there.", directory.string());

    Components components{AddedTokenMatcher(directory.string()), {}, AddedTokenMatcher(directory.string()), {}, {}, {}};
    readTextStages(directory, options, definition, config, components);
    const auto ids = insertAddedTokens(config.addedTokens, options["split_special_tokens"].getBool(false), components);

    const auto getId = [&](std::string_view key) { return ids.at(getNamedToken(config, options, key)); };
    if (config.tokenizerClass == TokenizerClass::Generic)
        components.sequenceTemplate = readPostProcessor(definition["post_processor"]);
    else if (config.tokenizerClass == TokenizerClass::XlmRoberta)
        components.sequenceTemplate = {{getId("bos_token")}, {getId("eos_token")}};
    else
        components.sequenceTemplate = {{getId("cls_token")}, {getId("sep_token")}};
    return components;
}

} // namespace taskscape::tokenization
