#pragma once

#include "ui/state/analysis_model.h"

#include <QLockFile>
#include <QTimer>

namespace taskscape {

/// The tasks, options and figures as a project: its file, and the copy from which unsaved work is recovered.
class ProjectModel : public QObject {
    Q_OBJECT

public:
    ProjectModel(TaskList& tasks, AnalysisModel& analysis, QObject* parent = nullptr);

    [[nodiscard]] Project project() const;
    /// Empty until it is opened or saved.
    [[nodiscard]] const std::filesystem::path& path() const { return m_path; }
    [[nodiscard]] bool isModified() const { return m_isModified; }
    [[nodiscard]] const std::vector<FigureSpec>& figures() const { return m_figures; }
    /// Null if no figure has this file name.
    [[nodiscard]] const FigureSpec* findFigure(const std::string& file) const;
    /// Throws InputError if `figure` is invalid, or if a figure other than `replacedFile` has its name.
    void checkFigure(const FigureSpec& figure, const std::string& replacedFile) const;
    /// Numbers its name if that is taken, and returns its file name.
    std::string addFigure(FigureSpec figure);
    /// Each does nothing if no figure has this file name.
    void replaceFigure(const std::string& file, FigureSpec figure);
    void removeFigure(const std::string& file);
    void setFigures(std::vector<FigureSpec> figures);

    /// Each runs the project once its sources are read. Unsaved work before it stays recoverable.
    void open(const std::filesystem::path& path);
    void load(Project project, const std::filesystem::path& path, bool isModified);
    void recover(const std::filesystem::path& copy);
    void save(const std::filesystem::path& path);

    /// The copies that other windows left with unsaved work, newest first. Those still open are not among them.
    [[nodiscard]] static std::vector<std::filesystem::path> recoverable();
    /// Writes the copy now, if a change is waiting for it.
    void keepUnsavedWork();

signals:
    /// Of `path` or `isModified`.
    void stateChanged();
    void figuresChanged();
    void opened();
    /// The project was not loaded, since this source is missing or has changed.
    void sourceRefused(const taskscape::SourceError& error, const taskscape::Project& project,
                       const std::filesystem::path& path);

private:
    void setModified(bool modified);
    void startNewCopy();
    void writeCopy();

    TaskList& m_tasks;
    AnalysisModel& m_analysis;
    std::filesystem::path m_path;
    std::string m_about;
    std::vector<FigureSpec> m_figures;
    bool m_isModified = false;
    std::filesystem::path m_copy;
    std::optional<QLockFile> m_copyLock;
    QTimer m_copyTimer;
};

} // namespace taskscape
