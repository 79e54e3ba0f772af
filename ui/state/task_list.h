#pragma once

#include "core/analysis/result.h"
#include "core/data/sampling.h"
#include "core/persistence/project.h"
#include "ui/state/job_runner.h"

#include <QAbstractListModel>
#include <QImage>

namespace taskscape {

/// The tasks that the next run compares. They are read and cut on a worker thread.
class TaskList : public QAbstractListModel {
    Q_OBJECT

public:
    enum Role { SummaryRole = Qt::UserRole, ThumbnailsRole, IsTargetRole };

    struct Entry {
        LoadedTask task;
        QImage thumbnails = {};
        bool isTarget = false;
    };
    using Entries = std::vector<Entry>;

    explicit TaskList(QObject* parent = nullptr);

    /// A file that cannot be read is reported and left out. A saved result or project is handed on.
    void addFiles(std::vector<std::filesystem::path> given);
    void addExample();
    void addTextExample();
    /// Puts what `make` gives, on a worker, in the place of the tasks with these names; or at the end.
    void replace(std::vector<std::string> names, std::function<std::vector<LoadedTask>(const Progress&)> make);
    void setTarget(std::optional<int> row);
    void setSampling(const SamplingOptions& sampling);
    /// The tooltip of each task that is in `result` then has that run's diagnostics too. `result` may be null.
    void setResult(ResultPtr result) { m_result = std::move(result); }

    /// With their thumbnails, which takes long enough to belong on a worker.
    [[nodiscard]] static Entries getEntries(std::vector<LoadedTask> tasks);
    [[nodiscard]] const Entries& entries() const { return m_entries; }
    void setEntries(Entries entries);

    [[nodiscard]] std::vector<LoadedTask> getTasks() const;
    [[nodiscard]] std::vector<NamedDataset> datasets() const;
    [[nodiscard]] const LoadedTask& task(int row) const { return m_entries.at(row).task; }
    [[nodiscard]] std::optional<int> findRow(const std::string& name) const;
    [[nodiscard]] std::optional<Index> target() const;
    [[nodiscard]] JobRunner& jobs() { return m_jobs; }

    [[nodiscard]] int rowCount(const QModelIndex& parent = {}) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;
    /// Renames, unless the name is empty or in use.
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;
    bool removeRows(int row, int count, const QModelIndex& parent = {}) override;

signals:
    /// The tasks, their names or the target are no longer what they were.
    void edited();
    /// With the file's path, if other reading options might help.
    void refused(const QString& message, const QString& path = {});
    void resultFileFound(const QString& path);
    void projectFileFound(const QString& path);

private:
    void place(Entries entries, const std::vector<std::string>& replaced);
    /// Roles and bins are inferred over all tasks, so adding or removing one can change the others.
    void reinferSchemas();
    void refresh();
    [[nodiscard]] QString summary(const Dataset& dataset) const;
    [[nodiscard]] QStringList listDiagnostics(const LoadedTask& task) const;

    Entries m_entries;
    ResultPtr m_result;
    SamplingOptions m_sampling;
    Index m_matchedRows = 0;
    JobRunner m_jobs{this};
};

} // namespace taskscape
