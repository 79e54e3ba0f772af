#include "ui/explore/map_view.h"
#include "ui/explore/panels.h"

#include <QComboBox>
#include <QLabel>
#include <QStringListModel>
#include <QToolButton>

namespace taskscape {

ToolPanel createMapPanel(ExploreModel& model)
{
    auto* view = new MapView(model);
    auto* projection = new QComboBox;
    projection->setObjectName("mapProjection");
    projection->addItems({"UMAP", "PCA"});
    projection->setAccessibleName(MapView::tr("Projection"));
    projection->setToolTip(MapView::tr("UMAP preserves neighbourhoods; PCA preserves large distances."));
    QObject::connect(projection, &QComboBox::currentIndexChanged, view, [view](int index) {
        view->getMapModel().setProjection(index == 0 ? Projection::Umap : Projection::Pca);
    });

    QComboBox* colour = createCompactComboBox("mapColour", MapView::tr("Colour by task, class or any column"), 7);
    QObject::connect(colour, &QComboBox::activated, view,
                     [view](int column) { view->getMapModel().setColourColumn(column); });
    const auto listColumns = [&model, box = QPointer(colour), view] {
        if (!box)
            return;
        qobject_cast<QStringListModel*>(box->model())->setStringList(model.getColumnNames());
        box->setCurrentIndex(static_cast<int>(view->getMapModel().getColourColumn()));
    };
    QObject::connect(&model, &ExploreModel::tableChanged, view, listColumns);
    listColumns();

    auto* colourLabel = new QLabel(MapView::tr("Colour"));
    colourLabel->setIndent(6);
    colourLabel->setForegroundRole(QPalette::PlaceholderText);
    colourLabel->setBuddy(colour);

    QToolButton* density = createIconButton("mapDensity", "bullseye", MapView::tr("Density contours"));
    density->setCheckable(true);
    density->setChecked(true);
    QObject::connect(density, &QToolButton::toggled, view, &MapView::setDensityVisible);
    QToolButton* reset = createIconButton("mapReset", "zoom-out", MapView::tr("Reset zoom (Home)"));
    QObject::connect(reset, &QToolButton::clicked, view, &MapView::resetZoom);
    QToolButton* exportButton = createIconButton("mapExport", "box-arrow-up", MapView::tr("Make a figure for a paper"));
    QObject::connect(exportButton, &QToolButton::clicked, &model,
                     [&model, projection] { emit model.mapExportRequested(projection->currentIndex() == 0); });
    return {
        "embedding", MapView::tr("Sample Map"),
        MapView::tr(
            "The samples that the run uses, in two dimensions. Drag to lasso, scroll to zoom and Shift+drag to pan."),
        view, createControlRow({projection, colourLabel, colour, density, reset, exportButton})};
}

} // namespace taskscape
