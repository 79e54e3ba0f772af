#include "ui/theme.h"

#include "ui/flat_style.h"
#include "ui/state/user_settings.h"

#include <QActionGroup>
#include <QApplication>
#include <QMenu>
#include <QToolTip>

namespace taskscape {
namespace {

Theme getStoredTheme()
{
    return static_cast<Theme>(std::clamp(UserSettings().value("theme").toInt(), 0, 2));
}

struct ThemeColours {
    QRgb window;
    QRgb surface;
    QRgb alternateSurface;
    QRgb border;
    QRgb text;
    QRgb secondaryText;
    QRgb disabledText;
    QRgb accent;
    QRgb link;
};

constexpr ThemeColours lightColours{0xEBF0F7, 0xFFFFFF, 0xF5F8FC, 0xCBD4E1, 0x1B2330,
                                    0x596578, 0x9AA5B5, 0x2563EB, 0x1D54D0};
constexpr ThemeColours darkColours{0x10141B, 0x1B212B, 0x222935, 0x384354, 0xE6EAF0,
                                   0x9BA7B9, 0x657185, 0x3574F0, 0x7DB0FF};

QPalette makePalette(const ThemeColours& colours)
{
    QPalette palette(colours.surface, colours.window);
    for (const auto& [role, colour] : {std::pair(QPalette::Base, colours.surface),
                                       {QPalette::AlternateBase, colours.alternateSurface},
                                       {QPalette::ToolTipBase, colours.surface},
                                       {QPalette::Mid, colours.border},
                                       {QPalette::PlaceholderText, colours.secondaryText},
                                       {QPalette::Highlight, colours.accent},
                                       {QPalette::HighlightedText, 0xFFFFFF},
                                       {QPalette::Link, colours.link}})
        palette.setColor(role, colour);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, colours.text);
        palette.setColor(QPalette::Disabled, role, colours.disabledText);
    }
    return palette;
}

} // namespace

void applyTheme(Theme theme)
{
    // Read before the first theme replaces it.
    static const bool isDesktopDark = QApplication::palette().color(QPalette::Window).lightness() < 128;
    if (!dynamic_cast<FlatStyle*>(QApplication::style())) {
        QApplication::setStyle(new FlatStyle);
        QFont font = QApplication::font();
        font.setFamilies({"Inter", font.family()});
        QApplication::setFont(font);
    }
    const bool isDark = theme == Theme::Desktop ? isDesktopDark : theme == Theme::Dark;
    QApplication::setPalette(makePalette(isDark ? darkColours : lightColours));
    QToolTip::setPalette(QApplication::palette());
}

void restoreTheme()
{
    applyTheme(getStoredTheme());
}

void addThemeMenu(QMenu& menu)
{
    QMenu* themes = menu.addMenu(QMenu::tr("&Theme"));
    auto* group = new QActionGroup(themes);
    for (const auto& entry : {std::pair(Theme::Desktop, QMenu::tr("&System")),
                              {Theme::Light, QMenu::tr("&Light")},
                              {Theme::Dark, QMenu::tr("&Dark")}}) {
        QAction* action = group->addAction(themes->addAction(entry.second, themes, [theme = entry.first] {
            UserSettings().setValue("theme", static_cast<int>(theme));
            applyTheme(theme);
        }));
        action->setCheckable(true);
        action->setChecked(entry.first == getStoredTheme());
    }
}

} // namespace taskscape
