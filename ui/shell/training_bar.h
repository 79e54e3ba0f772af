#pragma once

#include "ui/panels/option_fields.h"
#include "ui/panels/widgets.h"

namespace taskscape {

/// Starts the run that trains networks for `methods`, and says beforehand how long that would take.
class TrainingBar : public QWidget {
    Q_OBJECT

public:
    TrainingBar(const QString& description, std::vector<Method> methods, OptionFields& fields, AnalysisModel& analysis,
                TaskList& tasks);

signals:
    /// The options have the methods by then.
    void runRequested();

protected:
    void showEvent(QShowEvent* event) override;
    void hideEvent(QHideEvent* event) override;

private:
    [[nodiscard]] Options getTrainingOptions() const;
    void updateState();

    std::vector<Method> m_methods;
    AnalysisModel& m_analysis;
    TaskList& m_tasks;
    QLabel* m_estimate;
    QPushButton* m_start;
    bool m_isEstimateOutdated = true;
    JobRunner m_jobs{this};
};

} // namespace taskscape
