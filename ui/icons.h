#pragma once

#include <QIcon>

namespace taskscape {

/// The Bootstrap icon with this name, in the palette's text colour when it is drawn. ui/CMakeLists.txt lists the names.
[[nodiscard]] QIcon getIcon(const QString& name);

} // namespace taskscape
