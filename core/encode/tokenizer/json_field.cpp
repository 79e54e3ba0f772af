#include "core/encode/tokenizer/json_field.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/encode/tokenizer/unicode.h"

namespace taskscape::tokenization {
namespace {

std::string appendKeyToPath(std::string_view keyPath, std::string_view key)
{
    // Every descendant copies the path, so a long key is truncated.
    constexpr std::size_t maxKeyBytes = 80;
    return fmt::format("{}{}{}", keyPath, keyPath.empty() ? "" : ".",
                       key.substr(0, floorToCodePoint(key, maxKeyBytes)));
}

} // namespace

JsonField JsonField::operator[](std::string_view key) const
{
    JsonField member(std::nullopt, m_source, appendKeyToPath(m_keyPath, key));
    if (simdjson::dom::element element; hasValue() && getObject().at_key(key).get(element) == simdjson::SUCCESS)
        member.m_element = element;
    return member;
}

std::vector<JsonField> JsonField::getElements() const
{
    std::vector<JsonField> elements;
    if (hasValue())
        for (const simdjson::dom::element element : getArray())
            elements.emplace_back(element, m_source, fmt::format("{}[{}]", m_keyPath, elements.size()));
    return elements;
}

std::vector<std::pair<std::string_view, JsonField>> JsonField::getMembers() const
{
    std::vector<std::pair<std::string_view, JsonField>> members;
    if (hasValue())
        for (const auto [key, value] : getObject())
            members.emplace_back(key, JsonField(value, m_source, appendKeyToPath(m_keyPath, key)));
    return members;
}

simdjson::dom::array JsonField::getArray() const
{
    if (!isArray())
        throwMalformed("an array");
    return m_element->get_array().value_unsafe();
}

simdjson::dom::object JsonField::getObject() const
{
    if (!isObject())
        throwMalformed("an object");
    return m_element->get_object().value_unsafe();
}

std::string_view JsonField::getString() const
{
    if (!isString())
        throwMalformed("a string");
    return m_element->get_string().value_unsafe();
}

std::string_view JsonField::getString(std::string_view defaultValue) const
{
    return hasValue() ? getString() : defaultValue;
}

bool JsonField::getBool(bool defaultValue) const
{
    bool value = defaultValue;
    if (hasValue() && m_element->get(value) != simdjson::SUCCESS)
        throwMalformed("true or false");
    return value;
}

std::int32_t JsonField::getInteger() const
{
    if (const auto value = m_element.and_then(toTokenId))
        return *value;
    throwMalformed("a non-negative 32-bit integer");
}

void JsonField::throwMalformed(std::string_view expected) const
{
    throw InputError("{}: {} must be {}. Download or export the tokenizer again.", m_source,
                     m_keyPath.empty() ? "the document" : printable(m_keyPath), expected);
}

void JsonField::throwUnsupported(std::string_view component) const
{
    throw InputError("{}: {} selects {}, which is not supported. Use a model with the tokenizer of BERT, MPNet, "
                     "RoBERTa or XLM-RoBERTa.",
                     m_source, printable(m_keyPath), printable(component));
}

std::optional<TokenId> toTokenId(simdjson::dom::element element)
{
    std::int64_t value = 0;
    if (element.get(value) != simdjson::SUCCESS || value < 0 || !std::in_range<TokenId>(value))
        return std::nullopt;
    return static_cast<TokenId>(value);
}

Vocabulary readVocabularyObject(const JsonField& field)
{
    Vocabulary vocabulary(field.getSource());
    for (const auto [token, value] : field.getObject()) {
        const auto id = toTokenId(value);
        if (!id)
            field[token].throwMalformed("a non-negative 32-bit integer");
        vocabulary.insert(token, *id);
    }
    return vocabulary;
}

JsonFile::JsonFile(const std::filesystem::path& path) : m_root(std::nullopt, path.string())
{
    const auto contents = readOptionalFile(path);
    if (!contents)
        return;
    const auto document = m_parser.parseDocument(contents->bytes);
    if (!document)
        throwJsonSyntaxError(contents->bytes, false, path.string());
    m_root = JsonField(document, path.string());
    if (!m_root.isObject())
        m_root.throwMalformed("an object");
}

std::optional<Blob> readOptionalFile(const std::filesystem::path& path)
{
    if (std::error_code error; !std::filesystem::is_regular_file(path, error))
        return std::nullopt;
    return Input::ofFile(path).whole({});
}

} // namespace taskscape::tokenization
