#include "ui/main_window.h"
#include "ui/theme.h"

#include <QApplication>
#include <QCommandLineParser>
#include <QIcon>

int main(int count, char** words)
{
    const QApplication application(count, words);
    QApplication::setApplicationName("Taskscape");
    QApplication::setApplicationVersion(TASKSCAPE_VERSION);
    QApplication::setDesktopFileName("taskscape");
    QApplication::setWindowIcon(QIcon(":/taskscape.svg"));

    QCommandLineParser parser;
    parser.setApplicationDescription("Shows how alike classification tasks are. For scripts, see taskscape-cli.");
    parser.addHelpOption();
    parser.addVersionOption();
    parser.addOption({"example", "Compare five tasks cut from Fashion-MNIST."});
    parser.addPositionalArgument("files", "Datasets to compare, a project, a saved result, or a library's folder.",
                                 "[files...]");
    parser.process(application);

    taskscape::restoreTheme();
    taskscape::MainWindow window;
    window.show();
    std::vector<std::filesystem::path> paths;
    for (const QString& argument : parser.positionalArguments())
        paths.emplace_back(argument.toStdString());
    if (parser.isSet("example"))
        window.tasks().addExample();
    if (std::error_code ignored; paths.size() == 1 && exists(paths.front() / "library.h5", ignored))
        window.analysis().openLibrary(paths.front());
    else if (!paths.empty())
        window.tasks().addFiles(paths);
    if (window.tasks().jobs().isBusy())
        window.analysis().run();
    else if (paths.empty())
        window.projectActions().offerRecovery();

    const int status = QApplication::exec();
    // A worker inside a long library call cannot be stopped. It holds nothing that needs saving.
    if (!window.waitForWorkers(QDeadlineTimer(250)))
        std::_Exit(status);
    return status;
}
