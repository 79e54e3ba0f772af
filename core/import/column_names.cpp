#include "core/import/column_names.h"

#include "core/base/text.h"
#include "core/data/columns.h"
#include "core/formats/key_words.h"
#include "core/formats/saved_schema.h"

namespace taskscape {
namespace {

bool matchesAnyKeyword(std::string_view word, std::initializer_list<std::string_view> words)
{
    return std::ranges::contains(words, word);
}

bool hasWord(const std::vector<std::string>& words, std::initializer_list<std::string_view> candidates)
{
    return std::ranges::any_of(words, [&](const std::string& word) { return matchesAnyKeyword(word, candidates); });
}

} // namespace

LabelName classifyLabelName(std::string_view name)
{
    const std::vector<std::string> words = splitWords(name);
    const int rank = labelRank(name);
    // A bare "class" is often a feature, such as a passenger's.
    if (rank == 4)
        return words.size() == 1 && words.front() == "class" ? LabelName::Likely : LabelName::Certain;
    if (rank > 1 || hasWord(words, {"label", "labels", "target"}))
        return LabelName::Likely;
    if (words.empty())
        return LabelName::None;
    if (hasWord(words, {"price"}) ||
        matchesAnyKeyword(words.back(), {"saleprice", "medv", "mpg", "charges", "rings", "response", "strength"}) ||
        looseName(name).ends_with("housevalue") || looseName(name) == "medhouseval")
        return LabelName::TargetIfLast;
    if (rank == 1 ||
        hasWord(words, {"default", "fraud", "disease", "spam", "churn", "conversion", "converted", "subscribed",
                        "attrition"}) ||
        matchesAnyKeyword(words.back(),
                          {"income", "salary", "deposit", "stroke", "exited", "approved", "purchased", "status",
                           "result", "type", "grade", "intent", "topic", "emotion", "tags", "genres", "kind"}))
        return LabelName::ClassesIfLast;
    return LabelName::None;
}

bool namesClasses(std::string_view name)
{
    return hasWord(splitWords(name), {"class", "classes", "category", "cluster", "id", "species", "digit", "letter"});
}

bool namesEntity(std::string_view name)
{
    const std::vector<std::string> words = splitWords(stripDigits(std::string(name)));
    return !words.empty() && matchesAnyKeyword(words.back(), {"name", "names", "username", "author", "authors", "user",
                                                              "reviewer", "address", "street", "location", "url",
                                                              "link", "path", "file", "filename"});
}

bool namesTag(std::string_view name)
{
    const std::vector<std::string> words = splitWords(name);
    const std::string first = words.empty() ? "" : stripDigits(words.front());
    return matchesAnyKeyword(first, {"label", "class", "target", "tag"}) &&
           (words.size() > 1 || first != words.front()) && labelRank(name) < 4;
}

NameEvidence getIdentifierEvidence(std::string_view name)
{
    const std::vector<std::string> words = splitWords(name);
    if (labelRank(name) > 0)
        return NameEvidence::None;
    if (name.starts_with("__index_level_") || name.starts_with("Unnamed: 0") || isSourceColumnName(name) ||
        (!words.empty() && matchesAnyKeyword(words.back(), {"id", "uuid", "guid"})))
        return NameEvidence::Strong;
    const bool isWeak =
        words.empty() || words.front() == "id" || words.back().ends_with("id") || name.ends_with('#') ||
        matchesAnyKeyword(words.back(),
                          {"no",      "nr",     "num",     "number",   "code",    "key",       "index",
                           "idx",     "row",    "rowname", "rownames", "rownum",  "rownumber", "serial",
                           "invoice", "ticket", "sku",     "mrn",      "isbn",    "subject",   "participant",
                           "patient", "ssn",    "phone",   "account",  "instant", "seq",       "counter"});
    return isWeak ? NameEvidence::Weak : NameEvidence::None;
}

NameEvidence getTimeEvidence(std::string_view name)
{
    const std::vector<std::string> words = splitWords(name);
    if (words.empty())
        return NameEvidence::None;
    if (hasWord(words, {"timestamp", "datetime", "dob", "birthdate", "unixtime"}) ||
        ((words.front() == "date" || words.back() == "date") && !hasWord(words, {"to", "since", "days"})) ||
        (words.size() > 1 && words.front().ends_with("ed") && matchesAnyKeyword(words.back(), {"at", "on"})))
        return NameEvidence::Strong;
    return hasWord(words, {"time", "ts", "epoch", "unix", "dt", "period", "yearmonth", "month"}) ? NameEvidence::Weak
                                                                                                 : NameEvidence::None;
}

bool namesCodes(std::string_view name)
{
    return hasWord(splitWords(name), {"zip", "zipcode", "postcode", "postal", "fips"});
}

bool namesCovariate(std::string_view name)
{
    return matchesAnyKeyword(looseName(name), {"sex", "gender", "race", "ethnicity", "city", "state", "country",
                                               "region", "site", "platform", "device", "month", "weekday"});
}

bool namesSplit(std::string_view name)
{
    return matchesAnyKeyword(looseName(name), {"split", "fold", "kfold", "subset", "set", "partition", "usage"});
}

bool namesSampleWeights(std::string_view name)
{
    return matchesAnyKeyword(looseName(name), {"sampleweight", "sampleweights"});
}

std::string stripDigits(std::string name)
{
    std::erase_if(name, [](char letter) { return letter >= '0' && letter <= '9'; });
    return name;
}

} // namespace taskscape
