#pragma once

#include "core/explore/sample_table.h"
#include "ui/state/job_runner.h"

#include <QWidget>

class QTableWidget;

namespace taskscape {

/// A flagged row beside the rows that explain its flag: its twin, or else its nearest neighbours.
class RowComparison final : public QWidget {
    Q_OBJECT

public:
    RowComparison();

    /// Null clears it.
    void setAudit(const TaskAuditPtr& audit);
    /// A row of the audited file that has an issue of this kind; `noRow` clears the view.
    void showRow(std::int32_t fileRow, IssueKind kind);
    [[nodiscard]] bool showsImages() const { return m_table && m_table->hasImages(0); }

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    struct Sample {
        /// Of `m_table`.
        Index row = 0;
        QString role;
        QImage image = {};
        QStringList values = {};
    };
    void showSamples(std::vector<Sample> samples);

    TaskAuditPtr m_audit;
    /// Of the tasks as they were audited, so that removed rows can still be shown.
    SampleTablePtr m_table;
    /// The columns that are listed for rows that are not images.
    Indices m_columns;
    std::vector<Sample> m_samples;
    QTableWidget* m_values;
    JobRunner m_jobs{this};
};

} // namespace taskscape
