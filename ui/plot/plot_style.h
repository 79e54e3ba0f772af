#pragma once

#include <QColor>
#include <QString>

class QWidget;

namespace taskscape {

/// The size of ordinary text in an export, in figure pixels. The export scales them to the page's font size.
inline constexpr int textPixels = 12;

/// Where a vector format changes from shapes to an embedded image.
struct VectorLimits {
    qsizetype maxCellCount = 40'000;
    qsizetype maxMarkerCount = 20'000;
    /// A heatmap with more rows or columns is averaged down to this many. It is 300 dots an inch at 127 mm.
    int maxImageSize = 1500;
    /// The minimum size of a heatmap's image, in whole pixels a cell, so that a viewer's smoothing does not blur it.
    int minImageSize = 2400;
};

struct PlotStyle {
    QString font = "Arial";
    QColor paper = Qt::white;
    QColor ink = QRgb{0x202428};
    QColor faintInk = QRgb{0x5F6770};
    QColor selectionInk = QRgb{0xE8112D};
    /// In pixels. Text shrinks from `fontSize` to `minFontSize` before it is omitted.
    int fontSize = textPixels;
    int minFontSize = 9;
    /// Whether the plot is in the window, where it can be zoomed and should fill its panel.
    bool isInteractive = false;
    bool showsTitles = true;
    VectorLimits limits = {};

    /// A colour that would be lost on dark paper is made lighter.
    [[nodiscard]] QColor onPaper(QRgb colour) const
    {
        return paper.lightness() < 128 && qGray(colour) < 80 ? QColor(colour).lighter(190) : QColor(colour);
    }
    /// The paper's colour, mixed with this fraction of the ink's.
    [[nodiscard]] QColor tintPaper(float inkFraction) const;

    /// From the widget's font, and its palette's Base, Text and PlaceholderText.
    [[nodiscard]] static PlotStyle fromWidget(const QWidget& widget);
};

} // namespace taskscape
