#pragma once

#include "core/io/read_dataset.h"
#include "ui/dialogs/dialog_frame.h"
#include "ui/state/task_list.h"

class QComboBox;
class QListWidget;
class QTableWidget;

namespace taskscape {

/// Shows what a file holds and how it would be read, while the user picks its keys and columns.
class ImportDialog : public DialogFrame {
    Q_OBJECT

public:
    ImportDialog(QWidget* parent, TaskList& tasks, Source source);

private:
    struct Shown {
        Preview preview;
        std::vector<QImage> thumbnails;
    };

    void reread();
    void showPreview(const Shown& shown);
    void showContents(const Preview& preview);

    Source m_source;
    DatasetPtr m_dataset;
    std::map<std::string, QComboBox*> m_fields;
    QTableWidget* m_contents;
    QListWidget* m_classes;
    QLabel* m_verdict;
    JobRunner m_jobs{this};
};

} // namespace taskscape
