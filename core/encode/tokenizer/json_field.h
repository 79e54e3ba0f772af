#pragma once

#include "core/encode/tokenizer/vocabulary.h"
#include "core/formats/json_text.h"

namespace taskscape::tokenization {

/// A JSON value, possibly absent, with its location. Each getter throws an InputError that names the location if the
/// value has another type. It is valid as long as its `JsonFile`.
class JsonField {
public:
    JsonField() = default;
    JsonField(std::optional<simdjson::dom::element> element, std::string source, std::string keyPath = {})
        : m_element(element), m_source(std::move(source)), m_keyPath(std::move(keyPath))
    {
    }

    /// Whether the key or the file exists, even with the value null.
    [[nodiscard]] bool isPresent() const { return m_element.has_value(); }
    /// Whether it is present and not null.
    [[nodiscard]] bool hasValue() const { return m_element && !m_element->is_null(); }
    [[nodiscard]] bool isString() const { return m_element && m_element->is_string(); }
    [[nodiscard]] bool isArray() const { return m_element && m_element->is_array(); }
    [[nodiscard]] bool isObject() const { return m_element && m_element->is_object(); }
    [[nodiscard]] const std::string& getSource() const { return m_source; }

    /// Absent if this field has no value or no such key.
    [[nodiscard]] JsonField operator[](std::string_view key) const;
    /// Both are empty if this field has no value.
    [[nodiscard]] std::vector<JsonField> getElements() const;
    [[nodiscard]] std::vector<std::pair<std::string_view, JsonField>> getMembers() const;
    /// For large containers, where a location for each element would cost too much.
    [[nodiscard]] simdjson::dom::array getArray() const;
    [[nodiscard]] simdjson::dom::object getObject() const;

    [[nodiscard]] std::string_view getString() const;
    [[nodiscard]] std::string_view getString(std::string_view defaultValue) const;
    [[nodiscard]] bool getBool(bool defaultValue) const;
    /// A non-negative 32-bit integer.
    [[nodiscard]] std::int32_t getInteger() const;

    /// Throws InputError: this field must be `expected`.
    [[noreturn]] void throwMalformed(std::string_view expected) const;
    /// Throws InputError: this field selects `component`, which is not implemented.
    [[noreturn]] void throwUnsupported(std::string_view component) const;

private:
    std::optional<simdjson::dom::element> m_element;
    std::string m_source;
    std::string m_keyPath;
};

/// Nothing unless `element` is a non-negative 32-bit integer.
[[nodiscard]] std::optional<TokenId> toTokenId(simdjson::dom::element element);

/// Reads an object that maps tokens to ids.
[[nodiscard]] Vocabulary readVocabularyObject(const JsonField& field);

/// An optional file that holds a JSON object.
class JsonFile {
public:
    /// Throws InputError if the file exists and holds anything else.
    explicit JsonFile(const std::filesystem::path& path);
    JsonFile(const JsonFile&) = delete;
    JsonFile& operator=(const JsonFile&) = delete;

    /// Absent if the file does not exist.
    [[nodiscard]] const JsonField& getRoot() const { return m_root; }

private:
    JsonParser m_parser;
    JsonField m_root;
};

/// The contents of a regular file, or nothing if `path` is not one.
[[nodiscard]] std::optional<Blob> readOptionalFile(const std::filesystem::path& path);

} // namespace taskscape::tokenization
