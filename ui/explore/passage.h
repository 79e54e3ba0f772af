#pragma once

#include <QColor>
#include <QFont>
#include <QStringList>

#include <string>
#include <vector>

class QPainter;

namespace taskscape {

/// A row's text as plain, wrapped lines, in which the terms of a search are highlighted. A text whose first
/// letter is of a right-to-left script has that base direction, and is aligned to the right.
class Passage {
public:
    Passage() = default;
    /// If the first match of `terms` would not be visible, the lines start shortly before it.
    Passage(const std::string& text, const QFont& font, int width, int maxLineCount,
            const std::vector<std::string>& terms = {});

    [[nodiscard]] const QStringList& getLines() const { return m_lines; }
    [[nodiscard]] int getHeight() const;
    [[nodiscard]] int getWidth() const;
    void draw(QPainter& painter, const QPoint& topLeft, const QColor& colour) const;

private:
    QFont m_font;
    /// Of the box in which lines are aligned. It is 0 for a table's cell, whose right edge may be scrolled out of view.
    int m_width = 0;
    bool m_isRightToLeft = false;
    QStringList m_lines;
    QStringList m_terms;
};

} // namespace taskscape
