#pragma once

#include "core/base/progress.h"
#include "core/formats/saved_schema.h"

namespace taskscape {

/// Retypes the text columns whose cells spell something else: numbers, vectors such as "[0.1, 0.2]" or "3 1 4", and
/// lists such as "['cat', 'dog']". Returns their indices. `savedColumns` is empty, or has each column's entry,
/// whose type replaces the inference.
[[nodiscard]] Indices parseTextColumns(Table& table, const Progress& progress,
                                       const std::vector<SavedSchema::Entry>& savedColumns = {});

/// The texts of up to `maxCount` evenly spread rows that have one.
[[nodiscard]] std::vector<std::string_view> sampleTexts(const Labels& texts, Index maxCount = 200);

} // namespace taskscape
