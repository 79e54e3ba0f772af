#include "core/encode/tokenizer/normalizers.h"
#include "core/encode/tokenizer/unicode.h"

#include <unicode/normalizer2.h>

#include <algorithm>

namespace taskscape::tokenization {
namespace {

/// The ranges of the `tokenizers` library, which omit U+2B820 to U+2B91F and the extensions after E.
bool isBertIdeograph(char32_t codePoint)
{
    const auto isInRange = [&](char32_t first, char32_t last) { return codePoint >= first && codePoint <= last; };
    return isInRange(0x3400, 0x4DBF) || isInRange(0x4E00, 0x9FFF) || isInRange(0xF900, 0xFAFF) ||
           isInRange(0x20000, 0x2A6DF) || isInRange(0x2A700, 0x2B81F) || isInRange(0x2B920, 0x2CEAF) ||
           isInRange(0x2F800, 0x2FA1F);
}

/// Applies all steps to one segment in a single pass.
class BertNormalization {
public:
    BertNormalization(const BertNormalizerOptions& options, const icu::Normalizer2& nfd)
        : m_options(options), m_nfd(nfd)
    {
    }

    [[nodiscard]] std::string normalize(Segment segment) &&
    {
        m_output.reserve(segment.text.size());
        for (std::size_t offset = 0; offset < segment.text.size();) {
            const char32_t codePoint = readCodePoint(segment.text, offset);
            if (codePoint >= ' ' && codePoint <= '~')
                appendAscii(static_cast<char>(codePoint));
            else
                appendCleaned(codePoint);
        }
        // A continuation could add a mark that sorts before the pending ones.
        if (segment.isComplete)
            flushMarks();
        return std::move(m_output);
    }

private:
    struct Mark {
        std::uint8_t combiningClass;
        char32_t codePoint;
    };

    void appendAscii(char character)
    {
        if (!m_pendingMarks.empty())
            flushMarks();
        const bool isMapped = m_options.lowercase && character >= 'A' && character <= 'Z';
        m_output += isMapped ? static_cast<char>(character - 'A' + 'a') : character;
    }

    void appendCleaned(char32_t codePoint)
    {
        if (m_options.cleanText) {
            // Other controls, such as U+000B and U+0085, are removed although they are whitespace.
            if (codePoint == '\t' || codePoint == '\n' || codePoint == '\r')
                return appendAscii(' ');
            if (codePoint == 0xFFFD || getBertCategory(codePoint) == BertCategory::Control)
                return;
            if (isWhitespace(codePoint))
                return appendAscii(' ');
        }
        const bool isSeparated = m_options.separateIdeographs && isBertIdeograph(codePoint);
        if (isSeparated)
            appendAscii(' ');
        if (m_options.stripAccents)
            appendDecomposition(codePoint);
        else
            appendCaseMapped(codePoint);
        if (isSeparated)
            appendAscii(' ');
    }

    void appendDecomposition(char32_t codePoint)
    {
        icu::UnicodeString decomposition;
        if (!m_nfd.getDecomposition(static_cast<UChar32>(codePoint), decomposition) || !isAssignedInUnicode9(codePoint))
            return appendUnlessAccent(codePoint);
        for (std::int32_t index = 0; index < decomposition.length(); index = decomposition.moveIndex32(index, 1))
            appendUnlessAccent(static_cast<char32_t>(decomposition.char32At(index)));
    }

    void appendUnlessAccent(char32_t codePoint)
    {
        const std::uint8_t combiningClass = m_nfd.getCombiningClass(static_cast<UChar32>(codePoint));
        const bool isStarter = combiningClass == 0 || !isAssignedInUnicode9(codePoint);
        if (isStarter)
            flushMarks();
        if (getBertCategory(codePoint) == BertCategory::NonspacingMark)
            return;
        if (isStarter)
            appendCaseMapped(codePoint);
        else
            m_pendingMarks.push_back({combiningClass, codePoint});
    }

    void appendCaseMapped(char32_t codePoint)
    {
        if (m_options.lowercase)
            appendLowercase(m_output, codePoint);
        else
            appendCodePoint(m_output, codePoint);
    }

    /// Appends the marks since the last starter in canonical order.
    void flushMarks()
    {
        std::ranges::stable_sort(m_pendingMarks, {}, &Mark::combiningClass);
        for (const Mark& mark : m_pendingMarks)
            appendCodePoint(m_output, mark.codePoint);
        m_pendingMarks.clear();
    }

    BertNormalizerOptions m_options;
    const icu::Normalizer2& m_nfd;
    std::vector<Mark> m_pendingMarks;
    std::string m_output;
};

} // namespace

Normalizer makeBertNormalizer(const BertNormalizerOptions& options)
{
    UErrorCode status = U_ZERO_ERROR;
    const icu::Normalizer2* nfd = icu::Normalizer2::getNFDInstance(status);
    if (U_FAILURE(status))
        throw std::runtime_error(std::string("ICU cannot load its NFD data: ") + u_errorName(status));
    return [options, nfd](Segment segment) { return BertNormalization(options, *nfd).normalize(segment); };
}

} // namespace taskscape::tokenization
