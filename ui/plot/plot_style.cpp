#include "ui/plot/plot_style.h"

#include <QFontInfo>
#include <QWidget>

#include <cmath>

namespace taskscape {
namespace {

QColor mixColours(const QColor& from, const QColor& to, float fraction)
{
    return QColor::fromRgbF(std::lerp(from.redF(), to.redF(), fraction),
                            std::lerp(from.greenF(), to.greenF(), fraction),
                            std::lerp(from.blueF(), to.blueF(), fraction));
}

} // namespace

QColor PlotStyle::tintPaper(float inkFraction) const
{
    return mixColours(paper, ink, inkFraction);
}

PlotStyle PlotStyle::fromWidget(const QWidget& widget)
{
    const auto getColour = [&](QPalette::ColorRole role) { return widget.palette().color(QPalette::Active, role); };
    PlotStyle style{widget.font().family(), getColour(QPalette::Base), getColour(QPalette::Text)};
    // Qt's default placeholder colour is translucent.
    const QColor placeholder = getColour(QPalette::PlaceholderText);
    style.faintInk = mixColours(style.paper, placeholder, std::max(placeholder.alphaF(), 0.7F));
    if (style.paper.lightness() < 128)
        style.selectionInk = QRgb{0xFF5C70};
    style.fontSize = std::clamp(QFontInfo(widget.font()).pixelSize(), 11, 24);
    style.minFontSize = std::max(9, style.fontSize * 2 / 3);
    style.isInteractive = true;
    return style;
}

} // namespace taskscape
