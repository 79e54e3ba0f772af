#include "core/data/words.h"

#include <unicode/brkiter.h>
#include <unicode/normalizer2.h>

#include <memory>

namespace taskscape {

std::vector<std::string> extractWords(std::string_view text)
{
    UErrorCode status = U_ZERO_ERROR;
    thread_local const std::unique_ptr<icu::BreakIterator> boundaries(
        icu::BreakIterator::createWordInstance(icu::Locale::getRoot(), status));
    const icu::UnicodeString folded = icu::Normalizer2::getNFKCCasefoldInstance(status)->normalize(
        icu::UnicodeString::fromUTF8({text.data(), static_cast<std::int32_t>(text.size())}), status);
    boundaries->setText(folded);
    std::vector<std::string> words;
    for (std::int32_t start = 0, end = 0; (end = boundaries->next()) != icu::BreakIterator::DONE; start = end) {
        if (boundaries->getRuleStatus() >= UBRK_WORD_NONE_LIMIT)
            folded.tempSubStringBetween(start, end).toUTF8String(words.emplace_back());
    }
    return words;
}

} // namespace taskscape
