#pragma once

#include "core/analysis/result.h"

namespace taskscape {

/// How the numbers were made, as a paragraph for a paper.
[[nodiscard]] std::string methodsParagraph(const Result& result);

/// The release, each input's hash and every setting. It has no path, which could name the author.
[[nodiscard]] std::string getProvenance(const Result& result);

/// A line for the text report that says which parts of WTE were projected. Empty if none was.
[[nodiscard]] std::string describeWteProjection(const Result& result);

} // namespace taskscape
