#pragma once

#include "core/analysis/reliability.h"
#include "core/numerics/mantel.h"
#include "core/numerics/rank_correlation.h"

namespace taskscape {

/// Values from sources, the rows, to targets. A cell with none is `missing`.
struct NamedMatrix {
    std::string title;
    /// Both empty if the file has no names, and then it is matched by position.
    std::vector<std::string> rows;
    std::vector<std::string> columns;
    Matrix values;
    /// Whether a higher value means a nearer source.
    bool isScore = false;
    /// Of each value over its repeats; empty if there were none.
    Matrix deviations = {};
    /// Empty unless the values come from trained networks.
    std::optional<Reliability> reliability = {};

    [[nodiscard]] static NamedMatrix of(const Result& result, const TaskMatrix& matrix);
};

/// How well one matrix predicts another, over the cells that both have between different tasks.
struct Agreement {
    struct Point {
        /// Into `rows` and `columns`.
        Index row = 0;
        Index column = 0;
        double x = 0;
        double y = 0;
        double yDeviation = 0;
    };
    struct Target {
        Index column = 0;
        Index sources = 0;
        Correlations correlations;
        /// How far the best of the nearest source, and of the nearest k, falls short of the best of all.
        double regret = 0;
        double topRegret = 0;
    };
    /// Under the first matrix's names.
    std::vector<std::string> rows;
    std::vector<std::string> columns;
    /// The names that only one of them has.
    std::vector<std::string> onlyInX;
    std::vector<std::string> onlyInY;
    /// If both are symmetric, each pair is there once.
    std::vector<Point> points;
    Correlations pooled;
    std::optional<LineFit> fit;
    /// The same line without each task in turn. Their spread gives its band, since pairs that share a task go together.
    std::vector<LineFit> fitsWithoutOne;
    std::vector<Target> targets;
    /// Whether it is the highest x, rather than the lowest, that picks a source.
    bool xIsScore = false;
    bool sameTasks = false;
    bool isSymmetric = false;
    MantelTest mantel;
    /// Pearson's own two-sided p, which treats the pairs as independent.
    double pearsonP = missing;
    std::optional<Reliability> xReliability;
    std::optional<Reliability> yReliability;
    /// For sources against more targets, or the reverse: the means over each square block, as in Gao and Chaudhari.
    double blockMeanR = missing;
    double blockMeanP = missing;

    /// The largest |r| to expect, given the noise of the trained matrices.
    [[nodiscard]] double getCeiling() const
    {
        return computeCeiling(xReliability.value_or(Reliability()), yReliability.value_or(Reliability()));
    }
    /// Half the height of the line's 95% band; `missing` with too few tasks.
    [[nodiscard]] double bandAt(double x) const;
};

/// Joins by name, exactly or else loosely. Throws InputError, listing the names, if nothing matches.
[[nodiscard]] Agreement computeAgreement(NamedMatrix x, NamedMatrix y, bool higherIsBetter, Index topK,
                                         const Progress& progress = {});

} // namespace taskscape
