#include "ui/dialogs/catalogue_dialog.h"

#include "core/persistence/catalogue.h"
#include "ui/dialogs/dialog_frame.h"

#include <QPushButton>
#include <QTreeWidget>

namespace taskscape {

void showCatalogue(QWidget* parent, TaskList& tasks)
{
    auto* dialog = new DialogFrame(parent, QObject::tr("The Papers' Datasets"), QObject::tr("Download and Add"));
    auto* list = new QTreeWidget;
    list->setAccessibleName(dialog->windowTitle());
    list->setHeaderLabels({QObject::tr("Dataset"), QObject::tr("On this machine"), QObject::tr("What it is")});
    list->setRootIsDecorated(false);
    list->setSelectionMode(QAbstractItemView::ExtendedSelection);
    for (const CatalogueEntry& entry : catalogue()) {
        std::error_code ignored;
        new QTreeWidgetItem(list, {QString::fromStdString(entry.name),
                                   exists(catalogueSource(entry.name).path, ignored) ? QObject::tr("yes") : QString(),
                                   QString::fromStdString(entry.about)});
    }
    list->setCurrentItem(list->topLevelItem(0));
    list->resizeColumnToContents(0);
    list->resizeColumnToContents(1);
    dialog->body().addWidget(list);
    dialog->body().addWidget(plainLabel(QObject::tr("They are kept in %1. A download that is cancelled resumes.")
                                            .arg(QString::fromStdString(dataDirectory().string()))));
    QObject::connect(dialog, &QDialog::accepted, dialog, [list, &tasks] {
        std::vector<TaskSpec> specs;
        for (const QTreeWidgetItem* item : list->selectedItems())
            specs.push_back({item->text(0).toStdString(), catalogueSource(item->text(0).toStdString())});
        tasks.replace({}, [specs](const Progress& progress) {
            for (const TaskSpec& spec : specs)
                fetch(catalogueEntry(spec.name), progress.part(0.95 / static_cast<double>(specs.size())));
            return loadTasks(specs, progress.part(0.05));
        });
    });
    dialog->resize(900, 340);
    dialog->open();
}

} // namespace taskscape
