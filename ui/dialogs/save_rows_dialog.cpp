#include "ui/dialogs/save_rows_dialog.h"

#include "core/data/feature_space.h"
#include "core/persistence/save_plan.h"
#include "ui/dialogs/ask_for_path.h"

namespace taskscape {

void askToSaveRows(QWidget* parent, AnalysisModel& analysis, const QString& title, const std::string& name,
                   const std::vector<LoadedTask>& sources, const AnalysisModel::TaskMaker& makeTasks)
{
    const auto allSources = [&](const auto& predicate) {
        return std::ranges::all_of(sources, [&](const LoadedTask& task) { return predicate(*task.dataset); });
    };
    // The first filter is the default, and is the format most like the sources'.
    QStringList filters{QObject::tr("CSV (*.csv)"), QObject::tr("TSV (*.tsv)"), QObject::tr("Parquet (*.parquet)")};
    filters.insert(allSources([](const Dataset& dataset) { return dataset.schema.isTable; }) ? filters.size() : 0,
                   QObject::tr("NumPy (*.npz)"));
    if (allSources([](const Dataset& dataset) { return shapeAsPicture(dataset).has_value(); })) {
        const bool areFiles =
            allSources([](const Dataset& dataset) { return dataset.deferred && dataset.deferred->redraws; });
        filters.insert(areFiles ? 0 : filters.size(), QObject::tr("Image directory (*)"));
    }
    // With a dot, the dialog would not add the format's extension.
    askForNewFile(parent, title, QString::fromStdString(makeSafeFileName(name)).replace('.', '_'), filters,
                  [&analysis, makeTasks](const std::filesystem::path& path) { analysis.saveRows(path, makeTasks); });
}

} // namespace taskscape
