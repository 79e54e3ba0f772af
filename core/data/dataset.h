#pragma once

#include "core/base/diagnostic.h"
#include "core/base/progress.h"
#include "core/data/image.h"
#include "core/data/labels.h"
#include "core/data/schema.h"

#include <optional>

namespace taskscape {

/// Something besides its class that each of a file's rows has: a coarse label, a site, a patient.
struct Attribute {
    std::string name;
    /// By the file's rows. Every task cut from it shares them.
    std::shared_ptr<const Labels> values;
    /// Whether it is one of the labels of a multi-label set.
    bool isTarget = false;
};

/// One column of a dataset's features.
struct Column {
    std::string name;
    /// As in a sparse file, whose width ends at its last non-zero column.
    bool isZeroIfAbsent = false;
    /// If so, a stored value is 0 for missing, or else 1 + an index into `categories`.
    bool isCategorical = false;
    std::vector<std::string> categories = {};
    /// Whether its unit may differ from the other columns', so that automatic scaling standardises it.
    bool hasOwnUnit = false;
    /// Over all of the file's rows.
    Index missingCount = 0;
    /// The table's column, if this is an entry of its vectors.
    std::string vectorName = {};
    /// Whether it decides the task or the class, so that no task may use it.
    bool isExcluded = false;
    /// If so, it stands for `Dataset::texts`, and holds a hash of each text in (0, 1). Rows are sampled and hashed by
    /// that value; distances use an encoder's features instead.
    bool isText = false;
};

struct FetchedRows {
    Features features;
    /// Those among them that could not be read, ascending, and why the first could not.
    Indices unreadable = {};
    std::string problem = {};
};

/// Rows that stay in their files until they are asked for.
struct DeferredRows {
    Index count = 0;
    /// Of what is known without reading them all.
    Hash fingerprint;
    /// Given the rows in any order. A `Redraw` is passed only if `redraws`. Any thread may call it.
    std::function<FetchedRows(const Indices&, const std::optional<Redraw>&, const Progress&)> fetch;
    /// Image files go from their own sizes to the common one in a single step.
    bool redraws = false;
    /// Whether `fingerprint` covers every row.
    bool isFullyHashed = false;
};

/// One input under its schema, or some of its rows. Bytes have a scale of 1 / 255 if the file holds uint8.
struct Dataset {
    /// Where it came from, for messages.
    std::string source;
    Schema schema = {};
    /// How it was read, and everything in it that is not used.
    Diagnostics diagnostics = {};

    /// All of the file's rows or, if they are `deferred`, a few that stand for them. A missing value is not finite.
    FeaturesPtr features = {};
    std::optional<DeferredRows> deferred = {};
    /// The file's row that each of the dataset's is; empty if it has them all.
    Indices kept = {};
    /// Empty for an array whose features have no names.
    std::vector<Column> columns = {};
    /// By the file's rows: its text columns, joined. Null unless a column `isText`.
    std::shared_ptr<const std::vector<std::string>> texts = {};
    /// Nothing for a table.
    std::optional<ImageShape> image = {};
    ImageOrigin imageOrigin = {};
    /// For a merge of image files: reads these of its rows from the files again, at an encoder's size.
    std::function<FetchedRows(const Indices&, const Redraw&, const Progress&)> fetchOriginals = {};
    /// Whether it comes from a source known to swap each image's rows and columns, as EMNIST does.
    bool isStoredTransposed = false;

    /// Empty if there are none.
    Labels labels = {};
    std::vector<Attribute> attributes = {};
    /// The file's own sample weights, if it has any.
    std::vector<double> weights = {};
    /// Whether their name leaves open that they weigh the samples, so that they are used only on request.
    bool areWeightsOptional = false;
    /// Reads the file's own test rows, if these are its training rows. It gives null if there turn out to be none.
    std::function<std::shared_ptr<const Dataset>(const Progress&)> testSplit = {};

    // Set by `finishDataset`.
    /// Of the stored values that are not missing.
    double minimum = 0;
    double maximum = 0;
    bool hasGaps = false;
    /// Of the features alone, and of all that a distance depends on.
    Hash featureHash = {};
    Hash hash = {};

    [[nodiscard]] Index rows() const { return kept.empty() ? fileRowCount() : std::ssize(kept); }
    [[nodiscard]] Index fileRowCount() const { return deferred ? deferred->count : features->rows(); }
    [[nodiscard]] Index width() const { return features->width(); }
    [[nodiscard]] bool isLabelled() const { return !labels.codes.empty(); }
    [[nodiscard]] Indices fileRows(const Indices& rows) const { return kept.empty() ? rows : pick(kept, rows); }
    [[nodiscard]] FetchedRows fetch(const Indices& rows, const Progress& progress = {}) const;
    /// "28 × 28 grey", "4 features", "text"
    [[nodiscard]] std::string shapeText() const;
};

using DatasetPtr = std::shared_ptr<const Dataset>;

/// "10 classes", "regression, 8 bins", "no labels"
[[nodiscard]] std::string describeLabels(const Dataset& dataset);

/// Checks the dataset, fills in its range and hash, and leaves out the rows whose label is `noLabel`.
[[nodiscard]] DatasetPtr finishDataset(Dataset dataset);

/// These of a finished dataset's rows, of which there is at least one. It shares the features.
[[nodiscard]] Dataset withRows(Dataset dataset, const Indices& rows);

/// Sums of squares of values above this could overflow, so they count as missing.
inline constexpr double largestValue = 1e100;

[[nodiscard]] inline bool isMissingValue(double value)
{
    return !(std::abs(value) <= largestValue);
}

/// A dataset under the name that the user knows it by.
struct NamedDataset {
    std::string name;
    DatasetPtr dataset;
    Orientation orientation = {};

    bool operator==(const NamedDataset&) const = default;
    /// With `undoesStoredTranspose`, images that the source stores transposed are upright whether or not `orientation`
    /// asks for it.
    [[nodiscard]] Orientation getOrientation(bool undoesStoredTranspose = true) const
    {
        return {orientation.transposed || (undoesStoredTranspose && dataset->isStoredTransposed), orientation.mirrored,
                orientation.flipped};
    }
};

} // namespace taskscape
