#pragma once

#include <QString>

#include <string>

class QWidget;

namespace taskscape {

/// The contents of a panel that is not a view of a figure. The workspace adds its header.
struct ToolPanel {
    std::string key;
    QString title;
    /// What it shows, in a sentence.
    QString help;
    QWidget* content = nullptr;
    /// For the header; may be null.
    QWidget* controls = nullptr;
};

} // namespace taskscape
