#include "ui/dialogs/details_dialog.h"

#include "core/base/text.h"
#include "ui/dialogs/dialog_frame.h"
#include "ui/state/option_text.h"

#include <QPlainTextEdit>
#include <fmt/format.h>

namespace taskscape {
namespace {

std::string getDetails(const Result& result)
{
    std::string text = fmt::format("Compared as {}, by Taskscape {}.\n", result.space, result.report.version);
    for (const TaskInfo& task : result.tasks) {
        text += fmt::format("\n{}: {} of {} rows used, {}\n    {}\n    content hash {}\n", task.name,
                            withCommas(task.rows()), withCommas(task.totalRows),
                            counted(task.classCount(), "class", "classes"), task.source, task.inputHash);
        // The task's warnings are among the result's.
        Diagnostics notes = task.diagnostics;
        std::erase_if(notes, [](const Diagnostic& diagnostic) { return diagnostic.severity != Severity::Info; });
        for (const QString& note : toAppTexts(notes))
            text += fmt::format("    {}\n", note.toStdString());
    }
    for (const QString& note : toAppTexts(result.diagnostics))
        text += fmt::format("\n{}\n", note.toStdString());
    text += "\nSettings, as command-line options:";
    for (const auto& [name, value] : getSettings(result.options))
        text += fmt::format(" --{} {}", name, value);
    return text;
}

} // namespace

void showDetails(QWidget* parent, const Result& result)
{
    auto* dialog = new DialogFrame(parent, QObject::tr("How This Result Was Made"));
    auto* text = new QPlainTextEdit(QString::fromStdString(getDetails(result)));
    text->setReadOnly(true);
    dialog->body().addWidget(text);
    dialog->resize(720, 560);
    dialog->show();
}

} // namespace taskscape
