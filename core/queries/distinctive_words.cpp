#include "core/queries/distinctive_words.h"

#include "core/base/parallel.h"
#include "core/base/text.h"
#include "core/data/words.h"
#include "core/figure/excerpt.h"
#include "core/figure/original_samples.h"

#include <unordered_map>

namespace taskscape {
namespace {

/// For each side.
using SideCounts = std::array<double, 2>;
using DocumentFrequencies = std::unordered_map<std::string, SideCounts>;

constexpr Index maxWordWidth = 30;

template <typename Value>
void sortAndRemoveDuplicates(std::vector<Value>& values)
{
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
}

void countDocuments(DocumentFrequencies& frequencies, const std::vector<std::string_view>& texts, std::size_t side,
                    const Progress& progress)
{
    std::mutex mutex;
    parallelFor(std::ssize(texts), [&](Index index) {
        progress.throwIfCancelled();
        std::vector<std::string> words = extractWords(texts[index]);
        sortAndRemoveDuplicates(words);
        const std::scoped_lock lock(mutex);
        for (std::string& word : words)
            ++frequencies[std::move(word)].at(side);
    });
}

/// The hypergeometric probability that at least `counts[side]` of the texts with a word are on `side`.
double computeUpperTail(SideCounts counts, SideCounts textCounts, std::size_t side)
{
    const auto computeLogBinomial = [](double n, double k) {
        return std::lgamma(n + 1) - std::lgamma(k + 1) - std::lgamma(n - k + 1);
    };
    const double total = counts[0] + counts[1];
    const double n = textCounts.at(side);
    const double m = textCounts.at(1 - side);
    double k = counts.at(side);
    double term =
        std::exp(computeLogBinomial(n, k) + computeLogBinomial(m, total - k) - computeLogBinomial(n + m, total));
    double sum = 0;
    while (term > std::numeric_limits<double>::epsilon() * sum) {
        sum += term;
        term *= (n - k) * (total - k) / ((k + 1) * (m - total + k + 1));
        ++k;
    }
    return sum;
}

/// `wordCounts` are the sums of all document frequencies. The result's `p` is not yet corrected.
DistinctiveWord scoreWord(const std::string& word, SideCounts counts, SideCounts textCounts, SideCounts wordCounts)
{
    // The prior has the pooled frequencies, and this fraction of the data's weight.
    constexpr double priorWeight = 0.1;
    const double prior = priorWeight * (counts[0] + counts[1]);
    const double priorTotal = priorWeight * (wordCounts[0] + wordCounts[1]);
    const auto computeLogOdds = [&](std::size_t side) {
        return std::log((counts.at(side) + prior) / (wordCounts.at(side) + priorTotal - counts.at(side) - prior));
    };
    const SideCounts fractions{counts[0] / textCounts[0], counts[1] / textCounts[1]};
    const std::size_t side = fractions[1] > fractions[0] ? 1 : 0;
    const double ratio = computeLogOdds(side) - computeLogOdds(1 - side);
    return {word,
            side,
            fractions,
            ratio,
            ratio / std::sqrt(1 / (counts[0] + prior) + 1 / (counts[1] + prior)),
            2 * computeUpperTail(counts, textCounts, side)};
}

DistinctiveWords takeWords(const DistinctiveWords& words, std::size_t side, std::size_t maxCount)
{
    DistinctiveWords taken;
    for (const DistinctiveWord& word : words) {
        if (word.side == side && taken.size() < maxCount)
            taken.push_back(word);
    }
    return taken;
}

Index getSideTask(TaskPair pair, std::size_t side)
{
    return side == 0 ? pair.first : pair.second;
}

} // namespace

DistinctiveWords findDistinctiveWords(std::array<std::vector<std::string_view>, 2> texts, double significanceLevel,
                                      const Progress& progress)
{
    // Rarer words are not tested, since they would only make the correction stricter.
    constexpr double minDocumentCount = 5;
    // Below this, a word is in more texts mainly because those are longer.
    constexpr double minZ = 1.96;
    constexpr Index maxCountPerSide = 100;
    if (texts[0].empty() || texts[1].empty())
        return {};
    DocumentFrequencies frequencies;
    SideCounts textCounts{};
    for (std::size_t side = 0; side < 2; ++side) {
        sortAndRemoveDuplicates(texts.at(side));
        textCounts.at(side) = static_cast<double>(texts.at(side).size());
        countDocuments(frequencies, texts.at(side), side, progress);
    }
    SideCounts wordCounts{};
    for (const auto& [word, counts] : frequencies)
        wordCounts = {wordCounts[0] + counts[0], wordCounts[1] + counts[1]};
    std::erase_if(frequencies, [](const auto& entry) { return entry.second[0] + entry.second[1] < minDocumentCount; });

    DistinctiveWords words;
    for (const auto& [word, counts] : frequencies) {
        DistinctiveWord scored = scoreWord(word, counts, textCounts, wordCounts);
        scored.p *= static_cast<double>(frequencies.size());
        if (scored.p <= significanceLevel && scored.z >= minZ)
            words.push_back(std::move(scored));
    }
    std::ranges::sort(words, {},
                      [](const DistinctiveWord& word) { return std::pair(-word.z, std::string_view(word.word)); });
    std::array<Index, 2> keptCounts{};
    DistinctiveWords kept;
    for (DistinctiveWord& word : words) {
        if (++keptCounts.at(word.side) <= maxCountPerSide)
            kept.push_back(std::move(word));
    }
    return kept;
}

DistinctiveWords findDistinctiveWords(const Result& result, TaskPair pair, const std::array<Indices, 2>& rows,
                                      double significanceLevel, const Progress& progress)
{
    std::array<std::vector<std::string_view>, 2> texts;
    for (std::size_t side = 0; side < 2; ++side) {
        for (const auto row : rows.at(side))
            texts.at(side).emplace_back(getOriginalText(result, getSideTask(pair, side), row));
    }
    return findDistinctiveWords(std::move(texts), significanceLevel, progress);
}

std::string summariseWords(const Result& result, TaskPair pair, const DistinctiveWords& words)
{
    constexpr std::size_t maxNamedCount = 5;
    std::vector<std::string> clauses;
    for (std::size_t side = 0; side < 2; ++side) {
        std::vector<std::string> names;
        for (const DistinctiveWord& word : takeWords(words, side, maxNamedCount))
            names.push_back(fmt::format("“{}”", makeExcerpt(word.word, maxWordWidth)));
        if (names.empty())
            continue;
        const bool isSingular = names.size() == 1;
        const std::string_view firstSubject = isSingular ? "The most distinctive word" : "The most distinctive words";
        const std::string_view laterSubject = isSingular ? "that" : "those";
        clauses.push_back(fmt::format("{} of {} {} {}", clauses.empty() ? firstSubject : laterSubject,
                                      result.tasks[getSideTask(pair, side)].name, isSingular ? "is" : "are",
                                      listed(names)));
    }
    return clauses.empty() ? "No word differs significantly in frequency."
                           : fmt::format("{}.", fmt::join(clauses, "; "));
}

ResultTable makeWordTable(const Result& result, TaskPair pair, const DistinctiveWords& words)
{
    constexpr std::size_t printedCountPerSide = 10;
    ResultTable table{"words",
                      {{"word", "Word"},
                       {"task", "More frequent in"},
                       {"fraction", "Fraction of its texts"},
                       {"other_fraction", "Of the other's"},
                       {"log_odds_ratio", {}},
                       {"z", "z"},
                       {"p", {}}}};
    // The printed rows come first: the top of each side.
    std::array<std::vector<std::vector<Datum>>, 2> printed;
    for (const DistinctiveWord& word : words) {
        (printed.at(word.side).size() < printedCountPerSide ? printed.at(word.side) : table.rows)
            .push_back({makeExcerpt(word.word, maxWordWidth), result.tasks[getSideTask(pair, word.side)].name,
                        word.fractions.at(word.side), word.fractions.at(1 - word.side), word.logOddsRatio, word.z,
                        word.p});
    }
    printed[0].append_range(printed[1]);
    table.rows.insert_range(table.rows.begin(), printed[0]);
    table.maxPrintedRows = printed[0].size();
    return table;
}

Panel makeWordPanel(const Result& result, TaskPair pair, const DistinctiveWords& words)
{
    constexpr std::size_t barCountPerSide = 7;
    constexpr double aspect = 1.2;
    const std::string title = "Distinctive words";
    if (words.empty())
        return {title, {}, Notice{summariseWords(result, pair, words)}, aspect};
    const auto formatFraction = [](double fraction) {
        return fmt::format("{:.{}f}%", 100 * fraction, fraction > 0 && fraction < 0.01 ? 1 : 0);
    };
    Bars bars{"z-score of the log-odds ratio"};
    bars.legend.resize(result.taskCount());
    for (std::size_t side = 0; side < 2; ++side) {
        if (const Index task = getSideTask(pair, side); std::ranges::contains(words, side, &DistinctiveWord::side))
            bars.legend[task] = "more frequent in " + result.tasks[task].name;
        for (const DistinctiveWord& word : takeWords(words, side, barCountPerSide))
            bars.bars.push_back({makeExcerpt(word.word, maxWordWidth),
                                 word.z,
                                 formatFraction(word.fractions[0]) + " → " + formatFraction(word.fractions[1]),
                                 {Item{getSideTask(pair, side)}}});
    }
    return {
        title,
        fmt::format("texts with the word, in {} → {}", result.tasks[pair.first].name, result.tasks[pair.second].name),
        std::move(bars), aspect, true};
}

} // namespace taskscape
