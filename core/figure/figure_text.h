#pragma once

#include "core/figure/figure.h"

namespace taskscape {

/// The number of cells, marks and bars in the figure's largest panel.
[[nodiscard]] Index countLargestPanelValues(const Figure& figure);

// A figure's numbers in other forms. In each, a name stays text, whatever it holds.

/// A row for each selected sample, or for each of a selected class or task, by its number in the file.
[[nodiscard]] ResultTable selectionTable(const Result& result, const Selection& selection);

/// An answer's first table; one heatmap as a matrix; several as a row for each cell; or else a row for each mark.
[[nodiscard]] std::string figureCsv(const Figure& figure);
/// A tabular for each table that is meant for reading. It needs no package.
[[nodiscard]] std::string figureLatex(const Figure& figure);

} // namespace taskscape
