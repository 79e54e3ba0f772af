#pragma once

#include "core/figure/figure_spec.h"
#include "ui/panels/choice_fields.h"
#include "ui/plot/figure_widget.h"
#include "ui/state/analysis_model.h"
#include "ui/state/selection_model.h"

class QLabel;
class QPushButton;

namespace taskscape {

/// One of the linked views: a figure of the current result, and the choices that shape it. It is built on a worker,
/// and only while it is in sight. The widget's actions join its context menu.
class ViewPanel : public QWidget {
    Q_OBJECT

public:
    ViewPanel(const ViewInfo& info, AnalysisModel& analysis, SelectionModel& selection, QWidget* parent = nullptr);

    [[nodiscard]] const ViewInfo& info() const { return m_info; }
    [[nodiscard]] FigureWidget& figureWidget() const { return *m_figure; }
    /// Its fields and buttons, for the panel's header.
    [[nodiscard]] QWidget* getControls() const { return m_controls; }
    /// Nothing unless it has a plot of the current result.
    [[nodiscard]] std::optional<ShownView> shown() const;
    /// Why what is shown is not what is asked for, or how far its successor is; else empty.
    [[nodiscard]] QString status() const;

    void choose(const ViewParameters& changes);
    /// A slow view waits for this.
    void compute();
    void cancel();

signals:
    /// `shown` may have changed.
    void stateShown();
    void exportAsked();
    void tableAsked(const taskscape::ResultTable& table);

protected:
    void showEvent(QShowEvent* event) override;

private:
    /// What a figure is built from.
    struct Inputs {
        ResultPtr result;
        ViewParameters choices;

        bool operator==(const Inputs&) const = default;
    };
    [[nodiscard]] Inputs getRequestedInputs() const { return {m_analysis.result(), m_choices}; }

    void reset();
    void follow();
    void synchronise();
    void showFigure(const FigurePtr& figure, const Inputs& from);
    void showNotice(const QString& text);
    void showComputePrompt();
    void showState();
    void showMenu(QPoint position);

    const ViewInfo& m_info;
    AnalysisModel& m_analysis;
    SelectionModel& m_selection;
    QWidget* m_controls;
    ChoiceFields* m_fields;
    QPushButton* m_compute;
    QWidget* m_statusCard;
    QLabel* m_status;
    QLabel* m_summary;
    FigureWidget* m_figure;
    QAction* m_export;
    ViewParameters m_choices;
    Inputs m_shown;
    Inputs m_building;
    /// Those for which the user is being asked to press Compute.
    Inputs m_prompted;
    /// Whether the selection has changed since it was last followed.
    bool m_mustFollow = false;
    JobRunner m_builds{this};
    JobRunner m_estimates{this};
};

} // namespace taskscape
