#pragma once

#include "core/queries/distinctive_words.h"
#include "core/queries/explain/wte_error.h"
#include "core/queries/query.h"

namespace taskscape {

enum class PairChoice { Chosen, Closest, Farthest };

struct ExplainOptions {
    PairChoice pair = PairChoice::Chosen;
    /// The names of the chosen tasks; by default the first two.
    std::string first = {};
    std::string second = {};
    /// The selection whose matches the figure shows, from `selectionText`.
    std::string selection = {};
    /// The number of table columns whose histograms the figure shows.
    Index histogramCount = 2;
};

/// What the exact OTDD between two tasks is made of.
struct Explanation {
    struct Match {
        /// Rows of the first task and of the second.
        Index first = 0;
        Index second = 0;
        double mass = 0;
        double featureCost = 0;
        double labelCost = 0;

        [[nodiscard]] double cost() const { return featureCost + labelCost; }
    };
    struct ColumnCost {
        std::string name;
        double cost = 0;
        /// The least that any plan pays for it, given only its own two distributions. The rest comes from matching
        /// whole rows.
        double marginalCost = 0;
    };
    TaskPair pair;
    ExplainOptions options;
    /// The optimal plan, from the lowest cost to the highest.
    std::vector<Match> matches;
    /// They sum to OTDD^2.
    double featurePart = 0;
    double labelPart = 0;
    /// The mass that goes from each class of the first task to each of the second, and its part of OTDD^2.
    Matrix flow;
    Matrix flowCost;
    /// For tables: the columns' parts of `featurePart`, from the largest. A vector or the text counts as one.
    std::vector<ColumnCost> columns;
    /// Nothing unless the result has WTE's plans.
    std::optional<WteError> wteError = {};
    /// For text.
    std::optional<DistinctiveWords> words = {};
};

/// The options that choose the pair.
[[nodiscard]] OptionTable<ExplainOptions> makePairOptionTable();
/// Throws InputError unless the options give two different tasks.
[[nodiscard]] TaskPair selectExplainedPair(const Result& result, const ExplainOptions& options);

/// Each feature's part of the weighted feature cost of `matches`, which are between the tasks of `pair`.
[[nodiscard]] RowVector computeFeatureCosts(const Result& result, TaskPair pair,
                                            const std::vector<Explanation::Match>& matches);

[[nodiscard]] Explanation explainPair(const Result& result, const ExplainOptions& options,
                                      const ExecutionContext& context = {});

[[nodiscard]] Report makeReport(const Result& result, const Explanation& explanation);
[[nodiscard]] Figure makeFigure(const Result& result, const Explanation& explanation);
[[nodiscard]] QueryInfo defineExplainQuery();

} // namespace taskscape
