#pragma once

#include "core/analysis/analysis.h"
#include "ui/state/task_list.h"

#include <future>

namespace taskscape {

/// The options, the result on show, and everything that makes or saves one. All of it works on other threads.
class AnalysisModel : public QObject {
    Q_OBJECT

public:
    explicit AnalysisModel(TaskList& tasks, QObject* parent = nullptr);

    [[nodiscard]] const Options& options() const { return m_options; }
    void setOptions(const Options& options);
    /// Null at first. It is unfinished while a run fills it, and stays so if that is cancelled.
    [[nodiscard]] const ResultPtr& result() const { return m_result; }
    /// Whether the tasks or options differ from those of the result on show.
    [[nodiscard]] bool isOutdated() const { return m_result && m_shownInputs != inputs(); }

    /// Waits for any tasks that are still being read.
    void run();
    void cancel();
    /// Stops the run, and forgets its result.
    void clear();
    [[nodiscard]] bool isBusy() const { return m_work.isBusy() || m_rowSaves.isBusy() || m_tasks.jobs().isBusy(); }
    [[nodiscard]] bool isSaving() const { return m_saves.isBusy() || m_rowSaves.isBusy(); }

    [[nodiscard]] bool canMakeExact(TaskPair pair) const;
    void makeExact(TaskPair pair);
    /// Those that were made exact, which later runs of the same tasks make exact again.
    [[nodiscard]] NamePairs exactPairs() const;
    void setExactPairs(NamePairs pairs) { m_exact = std::move(pairs); }

    void open(const std::filesystem::path& path);
    void save(const std::filesystem::path& path, bool withWteVectors);
    /// Writes what `contents` makes. Unlike a run, it cannot be cancelled.
    void saveFile(const std::filesystem::path& path, std::function<std::string()> contents,
                  std::function<void()> then = {});
    /// The same for a file that the user did not ask for, after any earlier such work.
    void saveQuietly(std::function<void()> write);
    using TaskMaker = std::function<std::vector<LoadedTask>(const Progress&)>;
    /// Writes the rows of the tasks that `makeTasks` gives, unless `path` is an input of any task in the list.
    void saveRows(const std::filesystem::path& path, TaskMaker makeTasks);
    /// `cancel` leaves these running, so that closing the window waits for them.
    void cancelRowSaves() { m_rowSaves.cancel(); }

    /// Each shows the library afterwards.
    void createLibrary(const std::filesystem::path& directory);
    void addToLibrary(const std::filesystem::path& directory);
    void refitLibrary(const std::filesystem::path& directory);
    void openLibrary(const std::filesystem::path& directory);
    /// For the target, or else the first task.
    void rankLibrary(const std::filesystem::path& directory);

signals:
    void optionsChanged();
    void cleared();
    /// The result is null after `clear`.
    void resultChanged(const taskscape::ResultPtr& result);
    /// Of `isBusy`, `isSaving` or `isOutdated`.
    void stateChanged();
    void progressed(double fraction, const QString& text);
    /// With a dataset's path, if other reading options might help.
    void failed(const QString& message, const QString& path = {});
    void saved(const QString& path);
    /// The format could not hold something unchanged.
    void saveWarned(const QString& message);

private:
    struct Inputs {
        std::vector<NamedDataset> datasets;
        std::optional<Index> target;
        Settings settings;

        bool operator==(const Inputs&) const = default;
    };
    [[nodiscard]] Inputs inputs() const { return {m_tasks.datasets(), m_tasks.target(), getSettings(m_options)}; }

    /// Replaces whatever is being computed. `from` is what its result will stand for.
    void compute(const Inputs& from, std::function<ResultPtr(const ExecutionContext&)> work);
    void show(ResultPtr result, Inputs from);

    TaskList& m_tasks;
    Options m_options;
    NamePairs m_exact;
    ResultPtr m_result;
    Inputs m_shownInputs;
    bool m_runsWhenRead = false;
    /// Is ready once the last quiet save has ended.
    std::shared_future<void> m_lastQuietSave;
    JobRunner m_work{this};
    JobRunner m_saves{this};
    JobRunner m_rowSaves{this};
};

} // namespace taskscape
