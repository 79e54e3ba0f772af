#pragma once

#include <QFont>
#include <QStringList>

namespace taskscape {

/// Breaks plain `text` without newlines into lines of `width` pixels: between words, or within one that is too long.
/// If it needs more than `maxLineCount` lines, the last is elided.
[[nodiscard]] QStringList wrapText(const QString& text, const QFont& font, double width, int maxLineCount);

} // namespace taskscape
