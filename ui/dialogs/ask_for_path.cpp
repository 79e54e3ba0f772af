#include "ui/dialogs/ask_for_path.h"

#include <QAbstractItemView>
#include <QFileDialog>

namespace taskscape {
namespace {

QFileDialog* createDialog(QWidget* parent, const QString& title, QFileDialog::FileMode mode, const QStringList& filters)
{
    auto* dialog = new QFileDialog(parent, title);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(mode);
    if (!filters.empty())
        dialog->setNameFilters(filters);
    return dialog;
}

void openForPath(QFileDialog* dialog, const PathCallback& accepted)
{
    QObject::connect(dialog, &QFileDialog::fileSelected, dialog,
                     [accepted](const QString& path) { accepted(path.toStdString()); });
    dialog->open();
}

void openForPaths(QFileDialog* dialog, const PathsCallback& accepted)
{
    QObject::connect(dialog, &QFileDialog::filesSelected, dialog, [accepted](const QStringList& names) {
        std::vector<std::filesystem::path> paths(names.size());
        std::ranges::transform(names, paths.begin(), &QString::toStdString);
        accepted(paths);
    });
    dialog->open();
}

} // namespace

void askForFiles(QWidget* parent, const QString& title, const QStringList& filters, const PathsCallback& accepted)
{
    openForPaths(createDialog(parent, title, QFileDialog::ExistingFiles, filters), accepted);
}

void askForDirectories(QWidget* parent, const QString& title, const PathsCallback& accepted)
{
    // No file mode selects several directories, but the views of Qt's own dialog can.
    QFileDialog* dialog = createDialog(parent, title, QFileDialog::Directory, {});
    dialog->setOptions(QFileDialog::DontUseNativeDialog | QFileDialog::ShowDirsOnly);
    for (const char* name : {"listView", "treeView"})
        dialog->findChild<QAbstractItemView*>(name)->setSelectionMode(QAbstractItemView::ExtendedSelection);
    openForPaths(dialog, accepted);
}

void askForDirectory(QWidget* parent, const QString& title, const PathCallback& accepted)
{
    QFileDialog* dialog = createDialog(parent, title, QFileDialog::Directory, {});
    dialog->setOption(QFileDialog::ShowDirsOnly);
    openForPath(dialog, accepted);
}

void askForNewFile(QWidget* parent, const QString& title, const QString& name, const QStringList& filters,
                   const PathCallback& accepted)
{
    QFileDialog* dialog = createDialog(parent, title, QFileDialog::AnyFile, filters);
    const auto useSuffix = [dialog](const QString& filter) {
        dialog->setDefaultSuffix(filter.section("*.", 1).section(')', 0, 0));
    };
    useSuffix(filters.value(0));
    QObject::connect(dialog, &QFileDialog::filterSelected, dialog, useSuffix);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->selectFile(name);
    openForPath(dialog, accepted);
}

} // namespace taskscape
