#include "core/base/errors.h"
#include "core/encode/tokenizer/normalizers.h"
#include "core/encode/tokenizer/unicode.h"

#include <unicode/brkiter.h>
#include <unicode/utext.h>

namespace taskscape::tokenization {
namespace {

std::optional<std::string> decodeCharacterMapBase64(std::string_view text)
{
    constexpr std::string_view alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    std::string bytes;
    std::uint32_t bits = 0;
    int bitCount = 0;
    for (const char character : text.substr(0, text.find_last_not_of('=') + 1)) {
        const std::size_t digit = alphabet.find(character);
        if (digit == std::string_view::npos)
            return std::nullopt;
        bits = bits << 6 | static_cast<std::uint32_t>(digit);
        bitCount += 6;
        if (bitCount >= 8) {
            bitCount -= 8;
            bytes += static_cast<char>(bits >> bitCount);
        }
    }
    return bytes;
}

/// A unit of a Darts-clone double-array trie: either a node, or the value of a key.
struct DoubleArrayUnit {
    std::uint32_t bits = 0;

    [[nodiscard]] bool isValue() const { return bits >> 31; }
    [[nodiscard]] std::uint32_t getValue() const { return bits & 0x7FFFFFFF; }
    [[nodiscard]] bool hasLabel(unsigned char label) const { return !isValue() && (bits & 0xFF) == label; }
    /// Whether a key ends at this node. Its value is the child with label 0.
    [[nodiscard]] bool isKeyEnd() const { return bits & 0x100; }
    /// A child's index is the XOR of this offset, the node's index and the child's label.
    [[nodiscard]] std::uint32_t getChildOffset() const { return bits >> 10 << (bits & 0x200 ? 8 : 0); }
};

/// Maps short strings to their replacements. The serialised form is the trie's size in bytes, the trie, and the
/// NUL-terminated replacements, whose offsets are the trie's values. Integers have 32 bits and are little-endian.
class PrecompiledCharacterMap {
public:
    explicit PrecompiledCharacterMap(const JsonField& field)
    {
        const auto bytes = decodeCharacterMapBase64(field.getString());
        if (!bytes || bytes->size() < 4)
            field.throwMalformed("a SentencePiece character map in Base64");
        const auto readInteger = [&](std::size_t offset) {
            std::uint32_t value = 0;
            for (std::size_t index = 0; index < 4; ++index)
                value |= std::uint32_t{static_cast<unsigned char>((*bytes)[offset + index])} << (8 * index);
            return value;
        };
        const std::size_t trieBytes = readInteger(0);
        if (trieBytes == 0 || trieBytes % 4 != 0 || trieBytes > bytes->size() - 4)
            field.throwMalformed(fmt::format("a character map that contains its trie of {} bytes", trieBytes));
        for (std::size_t offset = 0; offset < trieBytes; offset += 4)
            m_units.push_back({readInteger(4 + offset)});
        m_replacements = bytes->substr(4 + trieBytes);
        if (!simdjson::validate_utf8(m_replacements))
            field.throwMalformed("a character map whose replacements are valid UTF-8");
        for (std::size_t index = 0; index < m_units.size(); ++index)
            if (!isValidUnit(index))
                field.throwMalformed(fmt::format("a valid character map, but trie unit {} is out of range", index));
    }

    /// The replacement of the shortest key that is a prefix of `text`.
    [[nodiscard]] std::optional<std::string_view> findReplacement(std::string_view text) const
    {
        std::size_t index = m_units.front().getChildOffset();
        for (const char byte : text) {
            const auto label = static_cast<unsigned char>(byte);
            index ^= label;
            if (label == 0 || index >= m_units.size() || !m_units[index].hasLabel(label))
                break;
            const DoubleArrayUnit node = m_units[index];
            index ^= node.getChildOffset();
            if (node.isKeyEnd())
                return m_replacements.c_str() + m_units[index].getValue();
        }
        return std::nullopt;
    }

private:
    [[nodiscard]] bool isValidUnit(std::size_t index) const
    {
        // Bounds the growth of a text. The longest NFKC mapping, that of U+FDFA, has 33 bytes.
        constexpr std::size_t maxReplacementBytes = 256;
        const DoubleArrayUnit unit = m_units[index];
        const std::size_t valueIndex = index ^ unit.getChildOffset();
        if (index == 0 && valueIndex >= m_units.size())
            return false;
        if (unit.isValue() || !unit.isKeyEnd())
            return true;
        if (valueIndex >= m_units.size())
            return false;
        const std::size_t offset = m_units[valueIndex].getValue();
        return offset < m_replacements.size() && !U8_IS_TRAIL(m_replacements[offset]) &&
               std::string_view(m_replacements).substr(offset, maxReplacementBytes + 1).contains('\0');
    }

    std::vector<DoubleArrayUnit> m_units;
    std::string m_replacements;
};

/// Finds the extended grapheme clusters of one text.
class GraphemeSegmenter {
public:
    explicit GraphemeSegmenter(std::string_view text) : m_text(text) {}

    /// The end of the cluster that starts at `start`.
    [[nodiscard]] std::size_t findClusterEnd(std::size_t start)
    {
        // CR LF is the only cluster that starts with two ASCII characters.
        if (start + 1 == m_text.size() || (U8_IS_SINGLE(m_text[start]) && U8_IS_SINGLE(m_text[start + 1])))
            return start + (m_text.substr(start).starts_with("\r\n") ? 2 : 1);
        if (!m_iterator)
            createIterator();
        return static_cast<std::size_t>(m_iterator->following(static_cast<std::int32_t>(start)));
    }

private:
    void createIterator()
    {
        if (!std::in_range<std::int32_t>(m_text.size()))
            throw InputError("A text of {} bytes exceeds the tokenizer's limit of 2 GiB.", m_text.size());
        UErrorCode status = U_ZERO_ERROR;
        // Loading the rules costs more than a sentence does, so they are loaded once.
        static const std::unique_ptr<const icu::BreakIterator> prototype(
            icu::BreakIterator::createCharacterInstance(icu::Locale::getRoot(), status));
        if (prototype)
            m_iterator.reset(prototype->clone());
        if (!m_iterator)
            throw std::runtime_error("ICU cannot load its grapheme cluster rules.");
        const icu::LocalUTextPointer text(utext_openUTF8(nullptr, m_text.data(), std::ssize(m_text), &status));
        m_iterator->setText(text.getAlias(), status);
        if (U_FAILURE(status))
            throw std::runtime_error(fmt::format("ICU cannot segment a text: {}", u_errorName(status)));
    }

    std::string_view m_text;
    std::unique_ptr<icu::BreakIterator> m_iterator;
};

std::string applyCharacterMap(const PrecompiledCharacterMap& map, Segment segment)
{
    // Unlike SentencePiece, the `tokenizers` library replaces a whole cluster of up to this size if a prefix of it is a
    // key, and otherwise maps each code point separately.
    constexpr std::size_t maxClusterBytes = 5;
    const std::string_view text = segment.text;
    GraphemeSegmenter segmenter(text);
    std::string output;
    output.reserve(text.size());
    for (std::size_t offset = 0; offset < text.size();) {
        const std::size_t end = segmenter.findClusterEnd(offset);
        if (end == text.size() && !segment.isComplete)
            break;
        const std::string_view cluster = text.substr(offset, end - offset);
        if (const auto replacement = cluster.size() <= maxClusterBytes ? map.findReplacement(cluster) : std::nullopt) {
            output += *replacement;
            offset = end;
        }
        while (offset < end) {
            const std::string_view character = getCharacterAt(text, offset);
            output += map.findReplacement(character).value_or(character);
            offset += character.size();
        }
    }
    return output;
}

} // namespace

Normalizer readPrecompiledNormalizer(const JsonField& characterMap)
{
    return [map = PrecompiledCharacterMap(characterMap)](Segment segment) { return applyCharacterMap(map, segment); };
}

} // namespace taskscape::tokenization
