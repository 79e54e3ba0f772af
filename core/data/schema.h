#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

namespace taskscape {

enum class ColumnRole { Numeric, Categorical, Text, Vector, Image, Label, Weight, Identifier, Time, Ignored };
inline constexpr std::array<std::string_view, 10> roleNames{
    "numeric", "categorical", "text", "vector", "image", "label", "weight", "identifier", "time", "ignored"};

enum class LabelKind { None, Classes, Regression, MultiLabel };
inline constexpr std::array<std::string_view, 4> labelKindNames{"none", "classes", "regression", "multi-label"};

[[nodiscard]] inline std::string_view toString(ColumnRole role)
{
    return roleNames.at(static_cast<std::size_t>(role));
}

[[nodiscard]] inline std::string_view toString(LabelKind kind)
{
    return labelKindNames.at(static_cast<std::size_t>(kind));
}

/// The enumerator with this name in `roleNames` or `labelKindNames`.
template <typename Enum, std::size_t Count>
[[nodiscard]] std::optional<Enum> parseEnum(const std::array<std::string_view, Count>& names, std::string_view name)
{
    for (std::size_t index = 0; index < Count; ++index) {
        if (names.at(index) == name)
            return static_cast<Enum>(index);
    }
    return std::nullopt;
}

[[nodiscard]] inline bool isFeatureRole(ColumnRole role)
{
    return role == ColumnRole::Numeric || role == ColumnRole::Categorical || role == ColumnRole::Text ||
           role == ColumnRole::Vector || role == ColumnRole::Image;
}

struct ColumnSchema {
    /// Unique within its schema, and never empty.
    std::string name;
    ColumnRole role = ColumnRole::Numeric;
    /// Why a column is not a feature, if its role does not say: "empty", "repeats the label".
    std::string reason = {};
    /// Whether it is one of a numbered block of numeric columns with one unit, such as pixels.
    bool sharesUnit = false;
};

/// What the rows are labelled by.
struct Target {
    LabelKind kind = LabelKind::None;
    /// The names of the label columns.
    std::vector<std::string> columns = {};
    /// For regression, ascending. Bin k holds the values in [binEdges[k - 1], binEdges[k]).
    std::vector<double> binEdges = {};
    /// For a multi-label target in one text column, the character between its tags.
    char tagSeparator = 0;
};

/// The role of every column or per-row array of one input.
struct Schema {
    std::vector<ColumnSchema> columns = {};
    Target target = {};
    /// Whether the features are a table's columns, in which missing values are ordinary, rather than one array.
    bool isTable = false;
    /// If false, the columns' names are only their positions.
    bool hasHeader = true;
    /// For a library of an earlier format version: "NAME=VALUE" for each reading option whose default has changed
    /// since.
    std::vector<std::string> readDefaults = {};
};

} // namespace taskscape
