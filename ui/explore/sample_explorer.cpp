#include "ui/explore/sample_explorer.h"

#include "ui/explore/panels.h"
#include "ui/explore/sample_card.h"
#include "ui/explore/sample_inspector.h"
#include "ui/review/review_panel.h"

namespace taskscape {

SampleExplorer::SampleExplorer(TaskList& tasks, AnalysisModel& analysis, SelectionModel& selection, QObject* parent)
    : QObject(parent), m_model(new ExploreModel(tasks, analysis, selection, this)),
      m_review(new ReviewModel(tasks, analysis, this))
{
    connect(m_review, &ReviewModel::auditChanged, this, [this] { m_model->setAudit(m_review->getAudit()); });
    connect(m_model, &ExploreModel::enlargementRequested, this, &SampleExplorer::showEnlargement);
    connect(m_model, &ExploreModel::mapExportRequested, this, &SampleExplorer::mapExportRequested);
}

SampleExplorer::~SampleExplorer()
{
    delete m_enlargement;
}

std::vector<ToolPanel> SampleExplorer::createPanels()
{
    std::vector panels{createColumnsPanel(*m_model), createRowsPanel(*m_model), createMapPanel(*m_model),
                       createReviewPanel(*m_review)};
    m_rowsPanel = panels[1].content;
    return panels;
}

QWidget* SampleExplorer::createSampleInspector()
{
    return new SampleInspector(*m_model);
}

void SampleExplorer::showEnlargement()
{
    if (!m_enlargement)
        m_enlargement = createEnlargementDialog(*m_model, m_rowsPanel ? m_rowsPanel->window() : nullptr);
    m_enlargement->show();
    m_enlargement->activateWindow();
}

} // namespace taskscape
