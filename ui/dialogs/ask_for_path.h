#pragma once

#include <QWidget>

#include <filesystem>
#include <functional>

namespace taskscape {

// Each returns at once, and calls back only if the user accepts. Filters are like "PDF (*.pdf)".

using PathCallback = std::function<void(const std::filesystem::path&)>;
using PathsCallback = std::function<void(const std::vector<std::filesystem::path>&)>;

void askForFiles(QWidget* parent, const QString& title, const QStringList& filters, const PathsCallback& accepted);
void askForDirectories(QWidget* parent, const QString& title, const PathsCallback& accepted);
void askForDirectory(QWidget* parent, const QString& title, const PathCallback& accepted);
/// A name without an extension gets that of the chosen filter, before the user is asked about replacing a file.
void askForNewFile(QWidget* parent, const QString& title, const QString& name, const QStringList& filters,
                   const PathCallback& accepted);

} // namespace taskscape
