#pragma once

#include "core/figure/selection.h"

#include <QObject>

namespace taskscape {

/// The one selection. Views send gestures here and redraw from here, never from each other.
class SelectionModel : public QObject {
    Q_OBJECT

public:
    using QObject::QObject;
    [[nodiscard]] const Selection& selection() const { return m_selection; }

    /// With `extend`, one item joins the last one to make a pair.
    void select(Selection items, bool extend = false)
    {
        if (extend && items.size() == 1 && !m_selection.empty() && m_selection.back() != items.front())
            items.insert(items.begin(), m_selection.back());
        if (items == m_selection)
            return;
        m_selection = std::move(items);
        emit changed(m_selection);
    }

signals:
    void changed(const taskscape::Selection& selection);

private:
    Selection m_selection;
};

} // namespace taskscape
