#include "ui/panels/welcome_panel.h"

#include "core/persistence/project_file.h"
#include "ui/icons.h"
#include "ui/panels/widgets.h"
#include "ui/project_actions.h"

#include <QAction>
#include <QBoxLayout>
#include <QCommandLinkButton>
#include <QDir>
#include <QLabel>

namespace taskscape {

QWidget* createWelcomePanel(QAction& addFiles, QAction& addDirectories, TaskList& tasks, AnalysisModel& analysis,
                            ProjectModel& project)
{
    auto* content = new QWidget;
    auto* columns = new QHBoxLayout;
    columns->setSpacing(12);
    QVBoxLayout* column = nullptr;
    const auto addColumn = [&](const QString& title) {
        auto* card = new Card;
        columns->addWidget(card, 1);
        column = new QVBoxLayout(card);
        column->setContentsMargins(14, 14, 14, 14);
        column->addWidget(createHeading(title, 1.2));
        column->addStretch();
    };
    const auto addButton = [&](const char* iconName, QString title, const QString& description,
                               const std::function<void()>& onClicked) {
        auto* button = new QCommandLinkButton(title.replace('&', "&&"), description);
        button->setIcon(getIcon(iconName));
        button->setFlat(true);
        button->setMinimumWidth(200);
        QObject::connect(button, &QCommandLinkButton::clicked, content, onClicked);
        column->insertWidget(column->count() - 1, button);
    };

    addColumn(QWidget::tr("Start"));
    addButton("plus-lg", QWidget::tr("Add your files…"),
              QWidget::tr("NumPy, CSV, Parquet, HDF5 and more. You can also drop them here."),
              [&addFiles] { addFiles.trigger(); });
    addButton("images", QWidget::tr("Add directories of images…"),
              QWidget::tr("One for each task, with a subdirectory for each class."),
              [&addDirectories] { addDirectories.trigger(); });
    addButton("play-fill", QWidget::tr("Try the image example"), QWidget::tr("Five tasks cut from Fashion-MNIST."),
              [&tasks, &analysis] {
                  tasks.addExample();
                  analysis.run();
              });
    addButton("chat-left-text", QWidget::tr("Try the text example"),
              QWidget::tr("Five tasks of generated reviews and tickets. Its encoder is a 91 MB download."),
              [&tasks, &analysis] {
                  tasks.addTextExample();
                  analysis.run();
              });

    addColumn(QWidget::tr("The papers' tasks"));
    for (const QFileInfo& entry : QDir(":/projects").entryInfoList(QDir::Files)) {
        QFile file(entry.filePath());
        file.open(QIODevice::ReadOnly);
        const Project bundled = parseProject(file.readAll().toStdString(), entry.fileName().toStdString(), {});
        addButton("book", entry.baseName(), QString::fromStdString(bundled.about).section(". ", 0, 0) + '.',
                  [&project, bundled] { project.load(bundled, {}, false); });
    }

    addColumn(QWidget::tr("Recent projects"));
    const QStringList recent = ProjectActions::recentProjects().mid(0, 5);
    for (const QString& path : recent)
        addButton("folder2-open", QFileInfo(path).completeBaseName(), QFileInfo(path).path(),
                  [&project, path] { project.open(path.toStdString()); });
    if (recent.isEmpty())
        column->insertWidget(1, createCaption(QWidget::tr("The projects that you save are listed here.")));

    auto* layout = new QVBoxLayout(content);
    layout->addStretch(2);
    layout->addWidget(createHeading("Taskscape", 2.4));
    layout->addWidget(
        createCaption(QWidget::tr("How alike are your classification tasks, and why? Compare them by Wasserstein Task "
                                  "Embeddings (WTE) and the Optimal Transport Dataset Distance (OTDD).")));
    layout->addSpacing(20);
    layout->addLayout(columns);
    layout->addStretch(3);
    content->setMaximumWidth(1200);
    auto* panel = new QWidget;
    (new QHBoxLayout(panel))->addWidget(content);
    return panel;
}

} // namespace taskscape
