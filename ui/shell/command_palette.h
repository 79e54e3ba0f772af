#pragma once

#include <QDialog>

#include <functional>

class QLineEdit;
class QTreeWidget;

namespace taskscape {

/// Finds a command by any words of its name, and runs it.
class CommandPalette : public QDialog {
    Q_OBJECT

public:
    struct Command {
        QString text;
        QString shortcut;
        std::function<void()> run;
    };

    /// It deletes itself when it closes.
    CommandPalette(QWidget& window, std::vector<Command> commands);

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    void filterCommands();
    void runCurrent();

    std::vector<Command> m_commands;
    QLineEdit* m_search;
    QTreeWidget* m_list;
};

/// The enabled actions of `menu` and its submenus, each named after its path.
[[nodiscard]] std::vector<CommandPalette::Command> listMenuCommands(const QWidget& menu, const QString& path = {});

} // namespace taskscape
