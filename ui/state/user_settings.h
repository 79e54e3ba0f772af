#pragma once

#include <QSettings>

namespace taskscape {

/// What the app remembers between runs. None of it changes a number.
class UserSettings : public QSettings {
public:
    UserSettings() : QSettings("taskscape", "taskscape") {}
};

} // namespace taskscape
