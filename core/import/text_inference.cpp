#include "core/import/text_inference.h"

#include "core/base/text.h"
#include "core/data/words.h"
#include "core/formats/key_words.h"
#include "core/import/column_names.h"
#include "core/import/text_columns.h"

namespace taskscape {
namespace {

/// Whether most rows have a value, of five words or more on average.
bool holdsSentences(const ColumnGroup& group)
{
    constexpr Index minMeanWordCount = 5;
    constexpr std::size_t maxExaminedBytes = 400;
    Index rowCount = 0;
    Index surplusWordCount = 0;
    for (const ProfiledColumn& member : group.members) {
        rowCount += std::ssize(member.column->texts.codes);
        for (const std::string_view text : sampleTexts(member.column->texts))
            surplusWordCount += std::ssize(extractWords(text.substr(0, maxExaminedBytes))) - minMeanWordCount;
    }
    return surplusWordCount >= 0 && 2 * group.sum(&ProfiledColumn::textCount) > rowCount;
}

/// Unlike "title" or "summary", these names say that the dataset is about its text, however short that is.
bool namesMainText(const std::string& name)
{
    return std::ranges::contains(std::array{"text", "sentence", "utterance", "query", "tweet"}, lowerCase(name));
}

} // namespace

void chooseTextColumns(const std::vector<ColumnGroup*>& candidates, const std::vector<ColumnGroup*>& otherFeatures,
                       bool hasStatedText)
{
    const auto select = [&](const auto& predicate) {
        return candidates | std::views::filter([&](const ColumnGroup* group) { return predicate(*group); }) |
               std::ranges::to<std::vector>();
    };
    const auto isText = [](const ColumnGroup& group) { return group.role == ColumnRole::Text; };
    const auto isContent = [&](const ColumnGroup& group) { return isText(group) && !namesEntity(group.name); };
    constexpr Index minEmbeddingWidth = 16;
    const bool hasEmbeddings = std::ranges::count_if(otherFeatures, &ColumnGroup::sharesUnit) >= minEmbeddingWidth ||
                               std::ranges::contains(otherFeatures, ColumnRole::Vector, &ColumnGroup::role);

    std::vector<ColumnGroup*> chosen;
    if (!hasEmbeddings)
        chosen = select([&](const ColumnGroup& group) {
            return isContent(group) && (namesMainText(group.name) || holdsSentences(group));
        });
    if (!chosen.empty()) {
        // A short title belongs to the body beside it.
        chosen = select([&](const ColumnGroup& group) {
            return std::ranges::contains(chosen, &group) ||
                   (isText(group) && (group.name.empty() || namesTextContent(group.name)));
        });
    } else if (otherFeatures.empty() && !hasStatedText) {
        // With nothing else to compare, short phrases, names and single words are the content.
        chosen = select(isContent);
        if (chosen.empty())
            chosen = select([&](const ColumnGroup& group) {
                return isText(group) || (group.isText && group.role == ColumnRole::Identifier &&
                                         (namesTextContent(group.name) || lowerCase(group.name) == "word"));
            });
    }
    for (ColumnGroup* group : select(isText)) {
        group->role = ColumnRole::Ignored;
        if (group->reason.empty())
            group->reason = hasEmbeddings              ? "text beside embeddings"
                            : namesEntity(group->name) ? "names, not content"
                                                       : "text that is short or mostly empty";
    }
    for (ColumnGroup* group : chosen) {
        group->role = ColumnRole::Text;
        group->reason.clear();
    }
}

} // namespace taskscape
