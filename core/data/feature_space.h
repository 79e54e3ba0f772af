#pragma once

#include "core/data/pixel_range.h"
#include "core/data/table_encoding.h"

namespace taskscape {

enum class Pixels {
    /// In [0, 1].
    Unit,
    /// The WTE paper's: (v - 0.1307) / 0.3081 for grey, and each channel standardised over all tasks for colour.
    Standard,
    /// Values as a table's: as they are, except that uint8 is divided by 255.
    Raw,
    /// Every value as it is, in tables too.
    Stored,
};

enum class MissingPolicy {
    /// In a table: the mean of all tasks, and a feature that marks the value as missing. In an array: an error.
    Auto,
    Drop,
    Mean,
    Refuse,
};

struct SpaceOptions {
    Pixels pixels = Pixels::Unit;
    /// The side of the square that images are resized to; 0 means the size of the largest.
    Index imageSize = 0;
    /// As in `Redraw`.
    double crop = 0;
    bool grey = false;
    /// Whether images that their source stores transposed, as EMNIST does, stay so unless a task asks otherwise.
    bool keepsStoredOrientation = false;
    ColumnMatch columns = ColumnMatch::Names;
    MissingPolicy missing = MissingPolicy::Auto;
};

/// What is done to every task's rows once they are in one space, in this order. Each part may be empty.
struct Transform {
    /// What a missing value in each feature becomes.
    RowVector fill;
    /// Each feature becomes (value - shift) / divisor.
    RowVector shift;
    RowVector divisor;
    bool unitLength = false;
    /// Principal components, one a row, around `centre`.
    RowVector centre;
    Matrix components;
    /// Those steps in words.
    std::vector<std::string> steps;
};

/// An encoder. Its features replace the rows; those of text follow the features of the other columns.
struct Encoding {
    std::string title;
    /// Of its file and its input size, in hexadecimal.
    std::string hash;
    /// 0 if it is not known before the model runs.
    Index width = 0;
    /// The value of the option encoder that selects it. Empty in files before format version 4.
    std::string name = {};
    /// The hub's commit, if it came from there.
    std::string revision = {};
};

/// The one space in which tasks are compared.
struct FeatureSpace {
    /// Without an encoder's features, so 0 for text alone.
    Index width = 0;
    /// Nothing for tables.
    std::optional<ImageShape> image;
    Pixels pixels = Pixels::Unit;
    double crop = 0;
    /// How images reach `image` if that is an encoder's input. It follows from the encoder, and is not saved.
    std::optional<ModelResize> modelResize;
    bool keepsStoredOrientation = false;
    MissingPolicy missing = MissingPolicy::Auto;
    /// Whether any input is a table, also one of pixels beside images.
    bool hasTables = false;
    SharedColumns columns;
    TableEncoding tableEncoding;
    /// The first input's. Inputs that join a library later are read under it.
    Schema schema;
    /// The scale of every table of whole numbers from 0 to 255, so that the same values agree whatever their type.
    std::optional<double> byteScale;
    /// For the images whose values fit no usual range. They share it, so that their differences survive.
    std::optional<PixelRange> sharedRange;
    /// For Pixels::Standard, in units of [0, 1].
    std::vector<double> channelMeans;
    std::vector<double> channelDeviations;

    std::optional<Encoding> encoding;
    Transform transform;

    [[nodiscard]] bool hasTextColumn() const { return std::ranges::any_of(tableEncoding.columns, &Column::isText); }
    /// Whether the features are those of `tableEncoding` followed by an encoder's features of the text.
    [[nodiscard]] bool encodesText() const { return encoding && hasTextColumn(); }
    /// Of the tasks' features, before the transform and after it.
    [[nodiscard]] Index encodedWidth() const
    {
        return !encoding ? width : encoding->width + (hasTextColumn() ? width : 0);
    }
    [[nodiscard]] Index finalWidth() const
    {
        return transform.components.rows() > 0 ? transform.components.rows() : encodedWidth();
    }
    [[nodiscard]] std::optional<ImageShape> finalImage() const
    {
        return transform.components.rows() > 0 || encoding ? std::nullopt : image;
    }
    /// "28 × 28 grey images, pixels in [0, 1]"
    [[nodiscard]] std::string text() const;
};

/// Images meet at the largest size, in colour if any is; beside them, rows of square width are images too.
/// Throws InputError if the datasets cannot share a space.
[[nodiscard]] FeatureSpace chooseSpace(const std::vector<NamedDataset>& datasets, const SpaceOptions& options);

/// The rows in that space, with pixels in [0, 1]. Appends what was done to `diagnostics`. Throws InputError if they do
/// not fit.
[[nodiscard]] FetchedRows intoSpace(const NamedDataset& named, const Indices& rows, const FeatureSpace& space,
                                    Diagnostics& diagnostics, const Progress& progress = {});

/// Finds the channel statistics for Pixels::Standard, jointly, from features in [0, 1].
void fitStandardisation(FeatureSpace& space, const std::vector<const Features*>& parts);
/// Applies them, if the space has any.
void standardise(Features& features, const FeatureSpace& space);

/// How the rows can be drawn: their own shape, or that of a square if a table is wide and looks like pixels.
[[nodiscard]] std::optional<ImageShape> shapeAsPicture(const Dataset& dataset);

} // namespace taskscape
