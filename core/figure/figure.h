#pragma once

#include "core/analysis/result.h"
#include "core/figure/colours.h"
#include "core/figure/selection.h"
#include "core/numerics/linkage.h"
#include "core/report/report.h"

namespace taskscape {

// A figure is plain data. The window and every export draw it with the same code.

/// Whether an optional element is drawn. With `Auto`, the data and the available space decide.
enum class Visibility { Auto, Shown, Hidden };

/// The ends of an axis. One that is `missing` follows the data.
struct AxisLimits {
    double min = missing;
    double max = missing;

    [[nodiscard]] bool isSet() const { return !std::isnan(min) || !std::isnan(max); }
};

/// The rows or the columns of a heatmap.
struct HeatmapSide {
    std::vector<Item> items;
    /// Beside each row, and in full.
    std::vector<std::string> shortNames;
    std::vector<std::string> names;

    /// A run of classes of one task, drawn as a strip.
    struct Band {
        Index first = 0;
        Index count = 0;
        std::string name;
    };
    std::vector<Band> bands = {};

    [[nodiscard]] HeatmapSide reordered(const Indices& order) const;
};

struct Heatmap {
    std::string quantity;
    Matrix values;
    HeatmapSide rows;
    HeatmapSide columns;
    ColourMap map = ColourMap::Sequential;
    /// Each value's `Cell`; empty if all that have a value are done.
    MatrixOf<std::uint8_t> cells = {};
    /// Over the rows as they stand, if they are ordered by clustering.
    std::vector<Merge> dendrogram = {};
    /// For the values in its cells; otherwise they have a few significant digits.
    std::optional<int> decimals = {};
    /// Whether its view takes an order for its rows.
    bool canBeOrdered = false;
    /// Of each value over its repeats; empty if there were none.
    Matrix deviations = {};
    /// Whether a row leads to a column, rather than being beside it.
    bool isDirected = false;

    // Set by `colourIn`.
    double low = 0;
    double high = 1;
    MatrixOf<Colour> colours = {};
    /// Whether any value lies beyond that end of the colours.
    bool isClampedBelow = false;
    bool isClampedAbove = false;

    /// The diagonal is the cells whose row and column are the same item. `Auto` masks it if it is zero.
    Visibility diagonal = Visibility::Auto;
    /// For each row, the column of its masked cell or -1; empty if none is masked. Set by `maskDiagonal`.
    Indices maskedColumns = {};
    Visibility cellValues = Visibility::Auto;
    /// Whether adjacent heatmaps with the same colour scale are drawn with one colour bar.
    bool sharesColourBar = false;
    /// The row by whose values the columns are sorted.
    std::optional<Index> sortRow = {};

    /// Applies `diagonal` to the current order of the rows and columns.
    void maskDiagonal();
    [[nodiscard]] bool isMasked(Index row, Index column) const
    {
        return !maskedColumns.empty() && maskedColumns[row] == column;
    }
    /// The minimum and maximum of the unmasked values. It includes 0 if they are too few to compare with each other.
    [[nodiscard]] std::pair<double, double> computeValueRange() const;
    /// Masks the diagonal, and spreads the colour map over the other values, or over `range`.
    void colourIn(std::optional<std::pair<double, double>> range = {});
    [[nodiscard]] Cell cell(Index row, Index column) const;
    /// "≈ 12.3" for an estimate, "12.3?" if it did not converge, "…" while pending.
    [[nodiscard]] std::string cellText(Index row, Index column, int digits) const;
    /// In full, with its deviation.
    [[nodiscard]] std::string wholeText(Index row, Index column) const;
    [[nodiscard]] std::string describe(Index row, Index column) const;
};

/// A sample as a small image.
struct Picture {
    Index height = 0;
    Index width = 0;
    std::vector<Colour> pixels = {};
};

struct Mark {
    double x = 0;
    double y = 0;
    /// Written beside it where there is room, and in full.
    std::string shortName;
    std::string name;
    Selection items;
    /// Which colour and shape it takes; by default its one item's task's.
    std::optional<Index> series = {};
    /// Multiplies its radius. With 0 it is only a point of a line.
    double size = 1;
    /// Half the height of its error bar.
    double error = 0;
    /// Drawn in its place, if there is one.
    Picture picture = {};

    [[nodiscard]] Index style() const { return series.value_or(items.size() == 1 ? items.front().task : 0); }
};

struct Scatter {
    struct Link {
        Index from = 0;
        Index to = 0;
        /// In the colour of its first mark, rather than grey.
        bool isStrong = false;
    };
    std::string xTitle;
    std::string yTitle;
    std::vector<Mark> marks = {};
    /// Whether a unit is as long on both axes, as on a map.
    bool isMap = false;
    std::optional<LineFit> fit = {};
    /// The name of each series, for a legend. A series with an empty name has no entry.
    std::vector<std::string> legend = {};
    std::vector<Link> links = {};
    /// Rows of x and the half height of the band around the fit.
    Matrix band = {};
    /// A dashed line, such as y = x.
    std::optional<LineFit> guide = {};
    /// Circles around the origin, which then replace the axes.
    std::vector<double> rings = {};
    bool showsOrigin = false;
    /// Names for x = 0, 1 and so on, if it is no number.
    std::vector<std::string> xNames = {};
    /// `Shown` also labels the marks that have no short name.
    Visibility pointLabels = Visibility::Auto;
    AxisLimits xLimits = {};
    AxisLimits yLimits = {};
};

struct Bars {
    struct Bar {
        std::string name;
        double value = 0;
        std::string text;
        Selection items = {};
        /// An interval around the value.
        double low = missing;
        double high = missing;
        /// Paler, from here to its end.
        double paleFrom = missing;
    };
    std::string quantity;
    std::vector<Bar> bars = {};
    /// A dashed line across them.
    double threshold = missing;
    AxisLimits limits = {};
    /// By task: the meaning of its colour. Empty entries are omitted.
    std::vector<std::string> legend = {};
};

/// Samples in rows.
struct Gallery {
    struct Tile {
        Picture picture;
        std::string caption;
        std::string description;
        Selection items;
        /// An excerpt of a text sample, which is drawn in place of the picture.
        std::optional<std::string> text = {};
    };
    struct Row {
        std::string title;
        std::vector<Tile> tiles = {};
    };
    std::vector<Row> rows = {};
    /// Whether each row may run on over several lines. Otherwise their columns line up.
    bool wraps = false;

    /// If so, all tiles have text, and rows that do not wrap are drawn as columns.
    [[nodiscard]] bool hasText() const
    {
        return std::ranges::any_of(rows, [](const Row& row) { return !row.tiles.empty() && row.tiles.front().text; });
    }
};

/// Stands in for a plot, and says why there is none.
struct Notice {
    std::string text;
};

struct Panel {
    std::string title;
    std::string subtitle;
    std::variant<Notice, Heatmap, Scatter, Bars, Gallery> content;
    /// Its share of the figure's width, against its height.
    double aspect = 1;
    /// Whether names are drawn with the prefix that they share.
    bool keepsNamePrefix = false;
    /// Whether a footnote lists what the plot omits.
    bool showsNotes = true;
};

/// Panels in rows and, if it answers a question, the answer in words and numbers.
struct Figure {
    /// For a file.
    std::string name;
    std::vector<Panel> panels;
    /// The most panels in a row; 0 puts them all in one.
    Index columns = 0;
    Report report = {};
    /// The inputs' hashes and the settings, for an export's metadata.
    std::string provenance = {};
    /// Whether its tables, rather than its marks, are its numbers.
    bool isAnswer = false;

    [[nodiscard]] Index panelsInRow() const { return columns > 0 ? columns : std::max<Index>(std::ssize(panels), 1); }
    [[nodiscard]] bool hasPlot() const;
    /// Throws InputError, with the reason that it gives, if it has none.
    void requirePlot() const;
};

using FigurePtr = std::shared_ptr<const Figure>;

} // namespace taskscape
