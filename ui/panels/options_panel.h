#pragma once

#include "ui/panels/option_fields.h"

#include <QWidget>

class QCheckBox;
class QLabel;

namespace taskscape {

/// The main options that apply to the tasks and methods, all that apply under Advanced, and any by a search.
class OptionsPanel : public QWidget {
    Q_OBJECT

public:
    OptionsPanel(OptionFields& fields, AnalysisModel& analysis, TaskList& tasks, QWidget* parent = nullptr);

    void search(const QString& text);

private:
    struct Row {
        QWidget* widget = nullptr;
        QWidget* heading = nullptr;
        QString searchedText;
        /// Whether it is shown without a search, given whether Advanced is on.
        std::function<bool(bool isAdvanced)> isShown;
    };

    [[nodiscard]] bool isApplicable(const OptionInfo& option) const;
    void updateRows();

    AnalysisModel& m_analysis;
    TaskList& m_tasks;
    QLineEdit* m_search;
    QCheckBox* m_advanced;
    QLabel* m_noMatch;
    std::vector<Row> m_rows;
};

} // namespace taskscape
