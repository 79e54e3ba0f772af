#pragma once

class QMenu;

namespace taskscape {

enum class Theme { Desktop, Light, Dark };

void applyTheme(Theme theme);
/// Applies the one that the user last chose.
void restoreTheme();
void addThemeMenu(QMenu& menu);

} // namespace taskscape
