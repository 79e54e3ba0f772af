#pragma once

#include "core/analysis/projections.h"
#include "core/analysis/require_rows.h"
#include "core/figure/original_samples.h"
#include "core/figure/view.h"

namespace taskscape {

// What several views, or a view and the command line, are made of.

[[nodiscard]] HeatmapSide taskSide(const Result& result, const Indices& tasks);
/// With a strip for each task if there are several.
[[nodiscard]] HeatmapSide classSide(const Result& result, const Indices& tasks);

/// The choices of order and colours that every table of distances has.
[[nodiscard]] std::vector<OptionInfo> withHeatmapChoices(std::vector<OptionInfo> choices);
/// Orders them alike, by the last one's values or by `distances` if given, and colours them. The default colour range
/// is `range`, or else that of each heatmap's unmasked values.
void arrangeHeatmaps(const std::vector<Heatmap*>& heatmaps, const ViewArguments& arguments,
                     std::optional<std::pair<double, double>> range, const Matrix* distances = nullptr);

/// Gives them one colour bar, whose range covers all of theirs.
void shareColourScale(const std::vector<Heatmap*>& heatmaps);

/// "29 dimensions, stress 0.012"
[[nodiscard]] std::string embeddingSummary(const LabelResult& labels);
/// Why there are no label vectors to draw.
[[nodiscard]] Notice withoutVectors(const Result& result);

/// The tasks by two-dimensional SMACOF, and its stress.
[[nodiscard]] std::pair<Scatter, double> taskScatter(const Result& result, const Matrix& squared);

/// A task's rows as their original texts or images; or for a table, its features as a grid of colours.
class Pictures {
public:
    explicit Pictures(const Result& result);
    /// Draws features, which may be a mix of rows. They look like an image only if `arePixels`.
    [[nodiscard]] Picture of(const RowVector& values) const;
    /// A tile for each of `samples`, with a caption only for text. It reads each task's image files in one batch.
    [[nodiscard]] std::vector<Gallery::Tile> makeTiles(const Selection& samples) const;
    /// The row nearest to the mean of a class or a task.
    [[nodiscard]] Index typicalRow(const Item& item) const;
    [[nodiscard]] bool arePixels() const { return m_image.has_value(); }
    [[nodiscard]] bool areImages() const { return arePixels() || hasOriginalImages(m_result); }
    [[nodiscard]] bool areTexts() const { return hasOriginalTexts(m_result); }

private:
    const Result& m_result;
    std::optional<ImageShape> m_image;
    /// For each feature, the values that get the darkest and the lightest colour.
    RowVector m_low;
    RowVector m_high;
};

/// A selected pair of tasks, under these two keys.
[[nodiscard]] ViewParameters pairChoices(const Result& result, const Selection& selection, const std::string& first,
                                         const std::string& second);
[[nodiscard]] ViewParameters targetChoice(const Result& result, const Selection& selection);

/// Adds a named line as the next series. Points that are `missing` are left out, and only a few are marked.
void addCurve(Scatter& scatter, const std::string& name, const Vector& x, const Vector& y);

/// The two methods that the views compare at first: the leading one, and one of the lab's or else WTE.
/// They are one if there is only one.
[[nodiscard]] std::pair<Method, Method> defaultMethods(const Result& result);

/// One for each of the result's methods.
[[nodiscard]] std::vector<Panel> matrixPanels(const Result& result);

/// Each method's matrix; or for one task, its classes'.
[[nodiscard]] std::vector<Heatmap> makeHeatmaps(const Result& result);

} // namespace taskscape
