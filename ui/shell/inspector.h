#pragma once

#include "ui/panels/widgets.h"
#include "ui/state/analysis_model.h"
#include "ui/state/selection_model.h"

namespace taskscape {

/// Describes the selection: its values, its neighbours, its samples, and what can be done with it.
class Inspector : public Card {
    Q_OBJECT

public:
    /// Takes ownership of `samples`. Shows those of `actions` that are enabled.
    Inspector(AnalysisModel& analysis, SelectionModel& selection, QWidget* samples, const QList<QAction*>& actions);

protected:
    void showEvent(QShowEvent* event) override;

private:
    void updateDetails();

    AnalysisModel& m_analysis;
    SelectionModel& m_selection;
    QLabel* m_kind;
    QLabel* m_name;
    QLabel* m_values;
    QLabel* m_neighbours;
    std::vector<Item> m_neighbourItems;
};

} // namespace taskscape
