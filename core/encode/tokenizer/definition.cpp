#include "core/encode/tokenizer/definition.h"

#include "core/encode/tokenizer/normalizers.h"
#include "core/encode/tokenizer/pre_tokenizers.h"
#include "core/encode/tokenizer/subword_models.h"
#include "core/encode/tokenizer/unicode.h"

#include <fmt/format.h>

namespace taskscape::tokenization {
namespace {

Normalizer readNormalizerStep(const JsonField& step)
{
    const std::string_view type = step["type"].getString();
    if (type == "Precompiled")
        return readPrecompiledNormalizer(step["precompiled_charsmap"]);
    if (type != "BertNormalizer")
        step.throwUnsupported(type);
    const bool lowercase = step["lowercase"].getBool(true);
    return makeBertNormalizer({.cleanText = step["clean_text"].getBool(true),
                               .separateIdeographs = step["handle_chinese_chars"].getBool(true),
                               .stripAccents = step["strip_accents"].getBool(lowercase),
                               .lowercase = lowercase});
}

PreTokenizer readMetaspaceStep(const JsonField& step)
{
    const std::string_view replacement = step["replacement"].getString();
    if (replacement.empty() || getCharacterAt(replacement, 0) != replacement)
        step["replacement"].throwMalformed("one character");
    const std::string_view scheme =
        step["prepend_scheme"].getString(step["add_prefix_space"].getBool(true) ? "always" : "never");
    if (scheme != "always" && scheme != "never")
        step.throwUnsupported(fmt::format("Metaspace with prepend_scheme \"{}\"", scheme));
    return makeMetaspace({std::string(replacement), scheme == "always", step["split"].getBool(true)});
}

PreTokenizer readPreTokenizerStep(const JsonField& step)
{
    const std::string_view type = step["type"].getString();
    if (type == "BertPreTokenizer")
        return makeBertPreTokenizer();
    if (type == "WhitespaceSplit")
        return makeWhitespaceSplit();
    if (type == "Metaspace")
        return readMetaspaceStep(step);
    if (type != "ByteLevel")
        step.throwUnsupported(type);
    if (!step["use_regex"].getBool(true))
        step.throwUnsupported("ByteLevel without use_regex");
    return makeByteLevel(step["add_prefix_space"].getBool(true));
}

/// Older files have no "type" key.
std::string_view inferSubwordModelType(const JsonField& model)
{
    if (model["merges"].hasValue())
        return "BPE";
    if (model["vocab"].isArray())
        return "Unigram";
    return model["continuing_subword_prefix"].hasValue() ? "WordPiece" : "WordLevel";
}

BytePairOptions readBytePairOptions(const JsonField& model)
{
    if (model["dropout"].hasValue())
        model.throwUnsupported("BPE with dropout");
    for (const std::string_view key : {"continuing_subword_prefix", "end_of_word_suffix"})
        if (!model[key].getString("").empty())
            model.throwUnsupported(fmt::format("BPE with {}", key));
    const JsonField unknownToken = model["unk_token"];
    return {.unknownToken = unknownToken.hasValue() ? std::optional(unknownToken.getString()) : std::nullopt,
            .fuseUnknown = model["fuse_unk"].getBool(false),
            .ignoreMerges = model["ignore_merges"].getBool(false)};
}

SequenceTemplate readTemplateProcessing(const JsonField& step)
{
    // Bounds the product of the template's length and the number of ids in each of its special tokens.
    constexpr std::size_t maxIdCount = 1024;
    const JsonField pieces = step["single"];
    SequenceTemplate result;
    int sequenceCount = 0;
    for (const JsonField& piece : pieces.getElements()) {
        if (piece["Sequence"].hasValue()) {
            ++sequenceCount;
            continue;
        }
        std::vector<TokenId>& ids = sequenceCount == 0 ? result.prefixIds : result.suffixIds;
        const JsonField tokenIds = step["special_tokens"][piece["SpecialToken"]["id"].getString()]["ids"];
        if (!tokenIds.isArray() || tokenIds.getArray().size() == 0)
            tokenIds.throwMalformed("a non-empty array");
        for (const JsonField& id : tokenIds.getElements())
            ids.push_back(id.getInteger());
        if (ids.size() > maxIdCount)
            pieces.throwMalformed(fmt::format("a template with at most {} special tokens on each side", maxIdCount));
    }
    if (sequenceCount != 1)
        pieces.throwMalformed("a template with exactly one Sequence");
    return result;
}

SequenceTemplate readPostProcessorStep(const JsonField& step)
{
    const std::string_view type = step["type"].getString();
    if (type == "TemplateProcessing")
        return readTemplateProcessing(step);
    if (type != "BertProcessing" && type != "RobertaProcessing")
        step.throwUnsupported(type);
    const auto readId = [](const JsonField& field) {
        const std::vector<JsonField> elements = field.getElements();
        if (elements.size() != 2)
            field.throwMalformed("a [token, id] pair");
        return elements[1].getInteger();
    };
    return {{readId(step["cls"])}, {readId(step["sep"])}};
}

void appendSequenceSteps(const JsonField& component, std::string_view listKey, int depth, std::vector<JsonField>& steps)
{
    // Each step can multiply the length of a text, and each level adds a stack frame.
    constexpr int maxStepCount = 8;
    if (depth > maxStepCount || std::ssize(steps) == maxStepCount)
        component.throwUnsupported(fmt::format("a Sequence of more than {} steps or levels", maxStepCount));
    if (component["type"].getString() != "Sequence") {
        steps.push_back(component);
        return;
    }
    for (const JsonField& element : component[listKey].getElements())
        appendSequenceSteps(element, listKey, depth + 1, steps);
}

} // namespace

std::vector<JsonField> flattenSequence(const JsonField& component, std::string_view listKey)
{
    std::vector<JsonField> steps;
    if (component.hasValue())
        appendSequenceSteps(component, listKey, 0, steps);
    return steps;
}

Normalizer readNormalizer(const JsonField& normalizer)
{
    Normalizer result;
    for (const JsonField& step : flattenSequence(normalizer, "normalizers"))
        if (std::exchange(result, readNormalizerStep(step)))
            step.throwUnsupported(fmt::format("{} after another normalizer", step["type"].getString()));
    return result;
}

PreTokenizer readPreTokenizer(const JsonField& preTokenizer)
{
    PreTokenizer result;
    for (const JsonField& step : flattenSequence(preTokenizer, "pretokenizers"))
        result = result ? chainPreTokenizers(result, readPreTokenizerStep(step)) : readPreTokenizerStep(step);
    return result;
}

std::unique_ptr<SubwordModel> readSubwordModel(const JsonField& model)
{
    if (!model.isObject())
        model.throwMalformed("an object");
    const std::string_view type = model["type"].getString(inferSubwordModelType(model));
    if (model["byte_fallback"].getBool(false))
        model.throwUnsupported(fmt::format("{} with byte_fallback", type));
    if (type == "Unigram")
        return readUnigram(model, model["unk_id"].getInteger());
    if (type == "BPE")
        return readBytePairEncoding(model, readBytePairOptions(model));
    if (type != "WordPiece")
        model.throwUnsupported(type);
    return makeWordPiece(readVocabularyObject(model["vocab"]),
                         {.unknownToken = model["unk_token"].getString(),
                          .continuationPrefix = model["continuing_subword_prefix"].getString(),
                          .maxWordLength = model["max_input_chars_per_word"].getInteger()});
}

SequenceTemplate readPostProcessor(const JsonField& postProcessor)
{
    std::optional<SequenceTemplate> result;
    for (const JsonField& step : flattenSequence(postProcessor, "processors")) {
        // ByteLevel changes only the offsets of tokens.
        const std::string_view type = step["type"].getString();
        if (type != "ByteLevel" && std::exchange(result, readPostProcessorStep(step)))
            step.throwUnsupported(fmt::format("{} after another post-processor", type));
    }
    return result.value_or(SequenceTemplate{});
}

} // namespace taskscape::tokenization
