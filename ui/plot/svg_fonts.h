#pragma once

#include <QByteArray>
#include <QString>

namespace taskscape {

/// Adds the glyphs that an SVG's text uses, from the regular and the bold face of this family, as a web font.
[[nodiscard]] QByteArray withEmbeddedFonts(QByteArray svg, const QString& family);

} // namespace taskscape
