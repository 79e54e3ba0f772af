#pragma once

#include "core/figure/figure_spec.h"

namespace taskscape {

/// The figures of Liu et al., "Wasserstein Task Embedding for Measuring Task Similarities", by their numbers.
enum class PaperFigure { LabelEmbedding = 2, TaskDistances = 4, ComputationTime = 5 };

/// That figure for the tasks of `result`, at the width of `venue`. Figure 2 compares the tasks named MNIST and USPS, or
/// else the first two. Throws InputError if `result` lacks a method that the figure shows.
[[nodiscard]] FigureSpec makePaperFigureSpec(PaperFigure figure, const Result& result, const std::string& venue);

} // namespace taskscape
