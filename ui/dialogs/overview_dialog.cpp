#include "ui/dialogs/overview_dialog.h"

#include "core/analysis/overview.h"
#include "core/base/text.h"
#include "ui/dialogs/dialog_frame.h"
#include "ui/state/option_text.h"

#include <QHeaderView>
#include <QTableWidget>

namespace taskscape {

void showOverview(QWidget* parent, const TaskList& tasks, const Options& options)
{
    auto* dialog = new DialogFrame(parent, QObject::tr("The Tasks Side by Side"));
    auto* table = new QTableWidget(0, 7);
    table->setAccessibleName(dialog->windowTitle());
    table->setHorizontalHeaderLabels({QObject::tr("Task"), QObject::tr("Rows"), QObject::tr("Classes"),
                                      QObject::tr("Shape"), QObject::tr("Values"),
                                      QObject::tr("First classes, or columns"), QObject::tr("Notes")});
    table->setEditTriggers(QAbstractItemView::NoEditTriggers);
    table->verticalHeader()->hide();
    table->horizontalHeader()->setStretchLastSection(true);
    QLabel* verdict = plainLabel();
    dialog->body().addWidget(table);
    dialog->body().addWidget(verdict);
    const auto fill = [=, entries = tasks.entries()](const Overview& overview) {
        table->setRowCount(static_cast<int>(entries.size()));
        for (int row = 0; row < table->rowCount(); ++row) {
            const Overview::Entry& entry = overview.entries[row];
            const QImage& images = entries[row].thumbnails;
            int column = 0;
            for (const std::string& text : {entry.name, withCommas(entry.rows), withCommas(std::ssize(entry.classes)),
                                            entry.shape, entry.range, images.isNull() ? listed(entry.columns, 3) : "",
                                            toAppTexts(entry.diagnostics).join('\n').toStdString()})
                table->setItem(row, column++, new QTableWidgetItem(QString::fromStdString(text)));
            if (!images.isNull())
                table->item(row, 5)->setData(Qt::DecorationRole, images);
        }
        table->resizeColumnsToContents();
        table->resizeRowsToContents();
        verdict->setText(toAppText(overview.verdict()));
    };
    (new JobRunner(dialog))->start([fill, options, datasets = tasks.datasets()](const JobRunner::Link& link) {
        link.post([fill, overview = makeOverview(datasets, options)] { fill(overview); });
    });
    dialog->resize(1100, 420);
    dialog->show();
}

} // namespace taskscape
