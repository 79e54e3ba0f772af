#pragma once

#include <string>

namespace taskscape {

// The evidence that a column's name gives of its role. The values must agree before a weak name counts.

enum class LabelName {
    None,
    /// A common target, if it is the last column and like classes: "income", "status".
    ClassesIfLast,
    /// A common regression target, if it is the last column: "price".
    TargetIfLast,
    /// "species", "survived", "class", "y", "income_label"
    Likely,
    /// "label", "target", "class_id"
    Certain,
};

[[nodiscard]] LabelName classifyLabelName(std::string_view name);
/// Whether the name says that numbers in it stand for classes: "class_id", but not "target".
[[nodiscard]] bool namesClasses(std::string_view name);

/// Whether it could name one of several tag columns: "label_cat", "Class-12".
[[nodiscard]] bool namesTag(std::string_view name);

enum class NameEvidence { None, Weak, Strong };

/// Strong for "patient_id"; weak for "order_no" and "index", which may also be measurements.
[[nodiscard]] NameEvidence getIdentifierEvidence(std::string_view name);
/// Strong for "order_date" and "created_at"; weak for "time", which may be a duration.
[[nodiscard]] NameEvidence getTimeEvidence(std::string_view name);
/// Whether its numbers are codes with no order, as in "zip_code".
[[nodiscard]] bool namesCodes(std::string_view name);
/// Whether it is far more often a feature than the label: "sex", "city".
[[nodiscard]] bool namesCovariate(std::string_view name);
/// Whether it names a person, a location or a link, whose words are not content: "author", "street_address".
[[nodiscard]] bool namesEntity(std::string_view name);
/// Whether it assigns the rows to a split or a fold.
[[nodiscard]] bool namesSplit(std::string_view name);
[[nodiscard]] bool namesSampleWeights(std::string_view name);

/// The name without its digits, which "pixel7" and "pixel12" share.
[[nodiscard]] std::string stripDigits(std::string name);

} // namespace taskscape
