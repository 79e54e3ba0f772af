#include "ui/plot/wrap_text.h"

#include <QFontMetricsF>
#include <QTextLayout>

namespace taskscape {

QStringList wrapText(const QString& text, const QFont& font, double width, int maxLineCount)
{
    QTextOption option;
    option.setWrapMode(QTextOption::WrapAtWordBoundaryOrAnywhere);
    option.setUseDesignMetrics(font.hintingPreference() == QFont::PreferNoHinting);
    QTextLayout layout(text, font);
    layout.setTextOption(option);
    layout.beginLayout();
    QStringList lines;
    while (lines.size() < maxLineCount) {
        QTextLine line = layout.createLine();
        if (!line.isValid())
            break;
        line.setLineWidth(width);
        lines << (lines.size() + 1 < maxLineCount
                      ? text.mid(line.textStart(), line.textLength()).trimmed()
                      : QFontMetricsF(font).elidedText(text.mid(line.textStart()), Qt::ElideRight, width));
    }
    layout.endLayout();
    return lines;
}

} // namespace taskscape
