#pragma once

#include <QFrame>

class QAction;
class QLabel;
class QPushButton;
class QToolButton;

namespace taskscape {

/// Bold plain text, at `scale` times the font's size.
[[nodiscard]] QLabel* createHeading(const QString& text, double scale = 1);
/// Plain text in the secondary colour, which wraps.
[[nodiscard]] QLabel* createCaption(const QString& text = {});
/// Shows the action's icon, or with `style` its text too.
[[nodiscard]] QToolButton* createToolButton(QAction* action, Qt::ToolButtonStyle style = Qt::ToolButtonIconOnly);
/// A button that takes its text, icon and state from the action.
[[nodiscard]] QPushButton* createPushButton(QAction* action);
/// A tooltip that wraps, and never reads `text` as markup.
[[nodiscard]] QString makeToolTip(const QString& text);

/// Fills the widget with a rounded surface in the palette's base colour, under a translucent `tint`.
void paintCard(QWidget& widget, QColor tint);

class Card : public QFrame {
public:
    explicit Card(QColor tint = Qt::transparent, QWidget* parent = nullptr);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QColor m_tint;
};

inline constexpr QColor warningTint(0xF5, 0xA5, 0x0B, 48);
inline constexpr QColor errorTint(0xEF, 0x44, 0x44, 48);

} // namespace taskscape
