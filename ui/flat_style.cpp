#include "ui/flat_style.h"

#include "ui/icons.h"

#include <QLineEdit>
#include <QPainter>
#include <QStyleOption>

namespace taskscape {
namespace {

constexpr double cornerRadius = 5;
constexpr int controlHeight = 26;

QColor withOpacity(QColor colour, float opacity)
{
    colour.setAlphaF(opacity);
    return colour;
}

void drawRoundedBox(QPainter& painter, const QRectF& rect, const QColor& fill, const QColor& border = Qt::transparent,
                    double radius = cornerRadius)
{
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(border);
    painter.setBrush(fill);
    painter.drawRoundedRect(rect.adjusted(0.5, 0.5, -0.5, -0.5), radius, radius);
    painter.restore();
}

bool isPrimaryButton(const QStyleOption& option, const QWidget* widget)
{
    return widget && widget->property("isPrimary").toBool() && option.state.testFlag(QStyle::State_Enabled);
}

/// A tint for the pointer over a control, and a stronger one for a press.
QColor getHoverTint(const QStyleOption& option)
{
    const bool isHovered = option.state.testFlags(QStyle::State_MouseOver | QStyle::State_Enabled);
    return withOpacity(option.palette.color(QPalette::Text), option.state.testFlag(QStyle::State_Sunken) ? 0.14F
                                                             : isHovered                                 ? 0.07F
                                                                                                         : 0.0F);
}

void drawField(QPainter& painter, const QStyleOption& option, QPalette::ColorRole fill)
{
    drawRoundedBox(
        painter, option.rect, option.palette.color(fill),
        option.palette.color(option.state.testFlag(QStyle::State_HasFocus) ? QPalette::Highlight : QPalette::Mid));
}

void drawSmallIcon(QPainter& painter, const char* name, const QRect& area, int size, bool isEnabled)
{
    getIcon(name).paint(&painter, QStyle::alignedRect(Qt::LeftToRight, Qt::AlignCenter, {size, size}, area),
                        Qt::AlignCenter, isEnabled ? QIcon::Normal : QIcon::Disabled);
}

void drawCheckBox(QPainter& painter, const QStyleOption& option)
{
    const QPalette& palette = option.palette;
    if (option.state.testFlag(QStyle::State_Off))
        return drawRoundedBox(painter, option.rect, palette.color(QPalette::Base),
                              palette.color(QPalette::PlaceholderText), 3);
    drawRoundedBox(painter, option.rect, palette.color(QPalette::Highlight), Qt::transparent, 3);
    getIcon(option.state.testFlag(QStyle::State_On) ? "check2" : "dash")
        .paint(&painter, option.rect, Qt::AlignCenter, QIcon::Selected);
}

} // namespace

void makePrimary(QWidget& button)
{
    button.setProperty("isPrimary", true);
}

void FlatStyle::drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                              const QWidget* widget) const
{
    const QPalette& palette = option->palette;
    switch (element) {
    case PE_PanelButtonCommand:
        if (isPrimaryButton(*option, widget))
            drawRoundedBox(*painter, option->rect, palette.color(QPalette::Highlight));
        else
            drawRoundedBox(*painter, option->rect, palette.color(QPalette::Button), palette.color(QPalette::Mid));
        return drawRoundedBox(*painter, option->rect, getHoverTint(*option));
    case PE_PanelButtonTool:
        return drawRoundedBox(*painter, option->rect,
                              option->state.testFlag(State_On) ? withOpacity(palette.color(QPalette::Highlight), 0.16F)
                                                               : getHoverTint(*option));
    case PE_PanelLineEdit:
        if (const auto* frame = qstyleoption_cast<const QStyleOptionFrame*>(option); frame && frame->lineWidth > 0)
            return drawField(*painter, *option, QPalette::Base);
        break;
    case PE_IndicatorCheckBox:
    case PE_IndicatorItemViewItemCheck:
        return drawCheckBox(*painter, *option);
    case PE_FrameFocusRect:
        if (option->state.testFlag(State_KeyboardFocusChange))
            drawRoundedBox(*painter, option->rect, Qt::transparent, palette.color(QPalette::Highlight), 3);
        return;
    case PE_Frame:
        return drawRoundedBox(*painter, option->rect, Qt::transparent, palette.color(QPalette::Mid), 0);
    case PE_FrameTabBarBase:
    case PE_FrameTabWidget:
    case PE_FrameStatusBarItem:
    case PE_IndicatorDockWidgetResizeHandle:
        return;
    default:
        break;
    }
    QProxyStyle::drawPrimitive(element, option, painter, widget);
}

void FlatStyle::drawControl(ControlElement element, const QStyleOption* option, QPainter* painter,
                            const QWidget* widget) const
{
    const QRect& rect = option->rect;
    if (element == CE_TabBarTabShape) {
        drawRoundedBox(*painter, rect.adjusted(0, 2, 0, -4), getHoverTint(*option));
        if (option->state.testFlag(State_Selected))
            drawRoundedBox(*painter, QRect(rect.left() + 8, rect.bottom() - 3, rect.width() - 16, 4),
                           option->palette.color(QPalette::Highlight), Qt::transparent, 1);
    } else if (element == CE_HeaderSection) {
        painter->fillRect(rect, option->palette.alternateBase());
        painter->fillRect(QRect(rect.bottomLeft(), rect.bottomRight()), option->palette.mid());
    } else if (element == CE_HeaderEmptyArea) {
        painter->fillRect(rect, option->palette.base());
    } else if (element == CE_ProgressBarGroove) {
        drawRoundedBox(*painter, rect, option->palette.color(QPalette::Mid), Qt::transparent, 3);
    } else if (const auto* bar = qstyleoption_cast<const QStyleOptionProgressBar*>(option);
               bar && element == CE_ProgressBarContents) {
        const int width = rect.width() * std::max(bar->progress, 0) / std::max(bar->maximum, 1);
        drawRoundedBox(*painter, QRect(rect.topLeft(), QSize(width, rect.height())),
                       option->palette.color(QPalette::Highlight), Qt::transparent, 3);
    } else if (const auto* button = qstyleoption_cast<const QStyleOptionButton*>(option);
               button && element == CE_PushButtonLabel && isPrimaryButton(*option, widget)) {
        QStyleOptionButton label = *button;
        label.palette.setColor(QPalette::ButtonText, option->palette.color(QPalette::HighlightedText));
        label.icon =
            button->icon.isNull()
                ? QIcon()
                : QIcon(button->icon.pixmap(button->iconSize, painter->device()->devicePixelRatio(), QIcon::Selected));
        QProxyStyle::drawControl(element, &label, painter, widget);
    } else if (const auto* tool = qstyleoption_cast<const QStyleOptionToolButton*>(option);
               tool && element == CE_ToolButtonLabel && !tool->icon.isNull()) {
        // Fusion leaves no margin around an icon that has text.
        QStyleOptionToolButton label = *tool;
        if (tool->toolButtonStyle == Qt::ToolButtonTextUnderIcon)
            label.rect.adjust(0, 4, 0, -2);
        else if (tool->toolButtonStyle == Qt::ToolButtonTextBesideIcon)
            label.text.prepend(' ');
        QProxyStyle::drawControl(element, &label, painter, widget);
    } else if (element != CE_Splitter && element != CE_MenuBarEmptyArea) {
        QProxyStyle::drawControl(element, option, painter, widget);
    }
}

void FlatStyle::drawComplexControl(ComplexControl control, const QStyleOptionComplex* option, QPainter* painter,
                                   const QWidget* widget) const
{
    const auto getPart = [&](SubControl part) { return subControlRect(control, option, part, widget); };
    const bool isEnabled = option->state.testFlag(State_Enabled);
    if (control == CC_ComboBox) {
        drawField(*painter, *option, QPalette::Base);
        drawSmallIcon(*painter, "chevron-down", getPart(SC_ComboBoxArrow), 10, isEnabled);
    } else if (control == CC_SpinBox) {
        drawField(*painter, *option, QPalette::Base);
        drawSmallIcon(*painter, "chevron-up", getPart(SC_SpinBoxUp), 8, isEnabled);
        drawSmallIcon(*painter, "chevron-down", getPart(SC_SpinBoxDown), 8, isEnabled);
    } else if (control == CC_Slider) {
        const QRect& rect = option->rect;
        drawRoundedBox(*painter, QRect(rect.left(), rect.center().y() - 2, rect.width(), 5),
                       option->palette.color(QPalette::Mid), Qt::transparent, 2);
        drawRoundedBox(*painter, getPart(SC_SliderHandle), option->palette.color(QPalette::Highlight), Qt::transparent,
                       7);
    } else if (control == CC_ScrollBar) {
        painter->fillRect(option->rect, option->palette.base());
        drawRoundedBox(
            *painter, getPart(SC_ScrollBarSlider).adjusted(2, 2, -2, -2),
            withOpacity(option->palette.color(QPalette::Text), option->state.testFlag(State_MouseOver) ? 0.45F : 0.25F),
            Qt::transparent, 3);
    } else if (const auto* button = qstyleoption_cast<const QStyleOptionToolButton*>(option);
               button && button->toolButtonStyle == Qt::ToolButtonIconOnly) {
        // An icon says enough without the arrow of its menu.
        QStyleOptionToolButton plain = *button;
        plain.features.setFlag(QStyleOptionToolButton::HasMenu,
                               button->icon.isNull() && button->features.testFlag(QStyleOptionToolButton::HasMenu));
        QProxyStyle::drawComplexControl(control, &plain, painter, widget);
    } else {
        QProxyStyle::drawComplexControl(control, option, painter, widget);
    }
}

int FlatStyle::pixelMetric(PixelMetric metric, const QStyleOption* option, const QWidget* widget) const
{
    switch (metric) {
    case PM_ScrollBarExtent:
        return 11;
    case PM_DockWidgetSeparatorExtent:
    case PM_SplitterWidth:
        return 6;
    case PM_IndicatorWidth:
    case PM_IndicatorHeight:
        return 16;
    case PM_TabBarTabShiftVertical:
        return 0;
    default:
        return QProxyStyle::pixelMetric(metric, option, widget);
    }
}

int FlatStyle::styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                         QStyleHintReturn* returned) const
{
    const bool isOff = hint == SH_UnderlineShortcut || hint == SH_DialogButtonBox_ButtonsHaveIcons ||
                       hint == SH_ComboBox_Popup || hint == SH_EtchDisabledText;
    return isOff ? 0 : QProxyStyle::styleHint(hint, option, widget, returned);
}

QSize FlatStyle::sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                                  const QWidget* widget) const
{
    const QSize fitted = QProxyStyle::sizeFromContents(type, option, size, widget);
    if (type == CT_PushButton)
        return fitted.expandedTo({size.width() + 24, controlHeight});
    if (type == CT_ComboBox || type == CT_SpinBox || type == CT_LineEdit || type == CT_ToolButton)
        return (fitted + QSize(type == CT_ComboBox ? 8 : 0, 0)).expandedTo({controlHeight, controlHeight});
    return type == CT_MenuItem && size.height() > 8 ? fitted + QSize(0, 4)
           : type == CT_TabBarTab                   ? fitted + QSize(0, 6)
                                                    : fitted;
}

QRect FlatStyle::subControlRect(ComplexControl control, const QStyleOptionComplex* option, SubControl part,
                                const QWidget* widget) const
{
    const QRect rect = QProxyStyle::subControlRect(control, option, part, widget);
    return control == CC_ComboBox && part == SC_ComboBoxEditField ? rect.adjusted(3, 0, 0, 0) : rect;
}

} // namespace taskscape
