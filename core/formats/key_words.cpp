#include "core/formats/key_words.h"

#include "core/base/text.h"
#include "core/formats/saved_schema.h"

#include <algorithm>
#include <set>

namespace taskscape {

std::vector<std::string> splitWords(std::string_view key)
{
    std::string spaced;
    for (std::size_t k = 0; k < key.size(); ++k) {
        if (k > 0 && key[k] >= 'A' && key[k] <= 'Z' && key[k - 1] >= 'a' && key[k - 1] <= 'z')
            spaced += ' ';
        spaced += key[k];
    }
    spaced = lowerCase(spaced);
    for (const std::string_view split : {"train", "test"}) {
        const std::size_t place = spaced.find(split);
        if (place != std::string::npos && spaced.size() == split.size() + 1)
            spaced.insert(place == 0 ? split.size() : 1, 1, ' ');
    }
    return splitText(spaced, " _-./:*()");
}

Role roleOfWord(const std::string& word)
{
    static const std::set<std::string> features{
        "x",     "xs",  "data",      "image",      "images", "img",  "imgs",  "feature", "features", "feat",  "fea",
        "feats", "fts", "embedding", "embeddings", "emb",    "embs", "input", "inputs",  "samples",  "pixels"};
    static const std::set<std::string> labels{"y",      "ys",      "label", "labels",  "lbl", "lbls",
                                              "target", "targets", "class", "classes", "gnd"};
    static const std::set<std::string> weights{"w", "weight", "weights"};
    static const std::set<std::string> others{"name", "names", "id",        "ids",  "index", "indices",
                                              "path", "paths", "filenames", "mean", "std"};
    return features.contains(word)  ? Role::Features
           : labels.contains(word)  ? Role::Labels
           : weights.contains(word) ? Role::Weights
           : others.contains(word)  ? Role::Other
                                    : Role::Unknown;
}

bool namesTextContent(std::string_view name)
{
    static const std::set<std::string, std::less<>> contents{"text",    "sentence", "utterance",  "tweet",    "review",
                                                             "body",    "content",  "message",    "question", "query",
                                                             "prompt",  "premise",  "hypothesis", "headline", "title",
                                                             "summary", "abstract", "document",   "passage"};
    return std::ranges::any_of(splitWords(name) | std::views::reverse | std::views::take(1), [](std::string_view word) {
        word = trimmed(word, "0123456789");
        return contents.contains(word) || (word.ends_with('s') && contents.contains(word.substr(0, word.size() - 1)));
    });
}

Role roleOfKey(std::string_view key)
{
    Role role = isSourceColumnName(key) ? Role::Other : Role::Unknown;
    for (const std::string& word : splitWords(key))
        role = roleOfWord(word) == Role::Unknown ? role : roleOfWord(word);
    return role;
}

std::string splitOfWord(const std::string& word)
{
    if (word == "train" || word == "training" || word == "tr")
        return "train";
    if (word == "val" || word == "valid" || word == "validation" || word == "dev")
        return "val";
    return word == "test" || word == "testing" || word == "te" || word == "t10k" ? "test" : "";
}

std::string splitOfKey(std::string_view key)
{
    for (const std::string& word : splitWords(key)) {
        if (std::string split = splitOfWord(word); !split.empty())
            return split;
    }
    return {};
}

int labelRank(std::string_view name)
{
    static const std::set<std::string> usual{"species", "variety",   "category", "outcome", "diagnosis",
                                             "quality", "digit",     "letter",   "genre",   "survived",
                                             "churn",   "sentiment", "celltype", "activity"};
    static const std::set<std::string> qualifiers{"id", "idx", "index", "name", "names", "true", "gt", "fine", "code"};
    std::vector<std::string> words = splitWords(name);
    if (words == std::vector<std::string>{"y"})
        return 2;
    const auto isLabel = [](const std::string& word) { return word != "y" && roleOfWord(word) == Role::Labels; };
    if (std::ranges::any_of(words, isLabel))
        return std::ranges::all_of(words,
                                   [&](const std::string& word) { return isLabel(word) || qualifiers.contains(word); })
                   ? 4
                   : 1;
    return (words.size() == 1 && usual.contains(words[0])) || words == std::vector<std::string>{"cell", "type"} ? 3 : 0;
}

bool isIdentifierName(std::string_view name)
{
    static const std::set<std::string> alone{"index", "idx", "row", "rowname", "rownames", "no", "nr", "#"};
    const std::vector<std::string> words = splitWords(name);
    return words.empty() || words.front() == "unnamed" || words.back() == "id" ||
           (words.size() == 1 && alone.contains(words[0])) || name.starts_with("__index_level_");
}

} // namespace taskscape
