#include "ui/plot/figure_layout.h"

namespace taskscape {

PanelGrid::PanelGrid(const Figure& figure, Index columnCount)
    : aspects(divideUp(std::ssize(figure.panels), columnCount))
{
    for (Index index = 0; index < std::ssize(figure.panels); ++index)
        aspects[index / columnCount] += figure.panels[index].aspect;
    if (std::ssize(figure.panels) % columnCount != 0)
        aspects.back() = std::max(aspects.back(), aspects.front());
}

FigureLayout* FigureLayout::install(QCustomPlot& plot, const Figure& figure, const PlotStyle& style)
{
    plot.setLocale(QLocale::c());
    plot.setBackground(style.paper);
    plot.plotLayout()->clear();
    auto* layout = new FigureLayout(figure);
    plot.plotLayout()->addElement(0, 0, layout);
    for (const Panel& panel : figure.panels) {
        const auto& content = panel.content;
        PlotMaker* createPlot = std::holds_alternative<Heatmap>(content)   ? createHeatmapPlot
                                : std::holds_alternative<Scatter>(content) ? createScatterPlot
                                : std::holds_alternative<Bars>(content)    ? createBarsPlot
                                : std::holds_alternative<Gallery>(content) ? createGalleryPlot
                                                                           : createNoticePlot;
        layout->adoptElement(layout->m_panels.emplace_back(createPlot(&plot, panel, style)));
    }
    return layout;
}

FigureLayout::~FigureLayout()
{
    clear();
}

QCPLayoutElement* FigureLayout::elementAt(int index) const
{
    return index >= 0 && index < elementCount() ? m_panels[index] : nullptr;
}

QCPLayoutElement* FigureLayout::takeAt(int index)
{
    QCPLayoutElement* element = elementAt(index);
    if (element) {
        releaseElement(element);
        m_panels.erase(m_panels.begin() + index);
    }
    return element;
}

bool FigureLayout::take(QCPLayoutElement* element)
{
    return takeAt(static_cast<int>(std::ranges::find(m_panels, element) - m_panels.begin())) != nullptr;
}

void FigureLayout::assignColourBars(Index first, Index end)
{
    ColourBarContent content;
    QStringList titles;
    for (Index index = first; index < end; ++index) {
        const auto* heatmap = std::get_if<Heatmap>(&m_figure.panels[index].content);
        if (!heatmap)
            continue;
        if (const QString title = QString::fromStdString(heatmap->quantity);
            !title.isEmpty() && !titles.contains(title))
            titles << title;
        content = {titles.join(", "), content.isClampedBelow || heatmap->isClampedBelow,
                   content.isClampedAbove || heatmap->isClampedAbove};
        const auto* next = index + 1 < end ? std::get_if<Heatmap>(&m_figure.panels[index + 1].content) : nullptr;
        if (next && heatmap->sharesColourBar && next->sharesColourBar &&
            std::tie(heatmap->map, heatmap->low, heatmap->high) == std::tie(next->map, next->low, next->high)) {
            m_panels[index]->setColourBar(std::nullopt);
        } else {
            m_panels[index]->setColourBar(std::exchange(content, {}));
            titles.clear();
        }
    }
}

std::vector<double> FigureLayout::computeWidths(Index first, Index end, double rowAspect) const
{
    const auto isHeatmap = [&](Index index) { return std::holds_alternative<Heatmap>(m_figure.panels[index].content); };
    double heatmapAspect = 0;
    double colourBarWidth = 0;
    for (Index index = first; index < end; ++index) {
        heatmapAspect += isHeatmap(index) ? m_figure.panels[index].aspect : 0;
        colourBarWidth += m_panels[index]->getColourBarWidth();
    }
    std::vector<double> widths;
    for (Index index = first; index < end; ++index) {
        const double aspect = m_figure.panels[index].aspect;
        widths.push_back(rect().width() * aspect / rowAspect);
        if (isHeatmap(index))
            widths.back() += m_panels[index]->getColourBarWidth() - colourBarWidth * aspect / heatmapAspect;
    }
    return widths;
}

int FigureLayout::layOutRow(Index first, Index end, double rowAspect, int top, int height)
{
    constexpr int titleGap = 7;
    constexpr int rowGap = 10;
    assignColourBars(first, end);
    const std::span panels(m_panels.begin() + first, m_panels.begin() + end);
    const std::vector<double> widths = computeWidths(first, end, rowAspect);
    // An incomplete row is centred.
    int left = rect().left() + qRound((rect().width() - std::reduce(widths.begin(), widths.end())) / 2);
    int contentTop = top;
    for (std::size_t index = 0; index < panels.size(); ++index) {
        const int width = std::max(qFloor(widths[index]), 1);
        const auto sufficientHeight = m_usesNaturalHeight ? panels[index]->getSufficientHeight(width) : std::nullopt;
        panels[index]->setOuterRect({left, top, width, sufficientHeight.value_or(height)});
        contentTop = std::max(contentTop, panels[index]->arrangeTitles() + titleGap);
        left += width;
    }
    for (PanelPlot* panel : panels)
        panel->setContentTop(contentTop);
    if (!m_usesNaturalHeight)
        return height;

    // Plots with a height of their own come first, and the others stretch to match.
    const auto stretches = [](const PanelPlot* panel) { return !panel->getSufficientHeight(1); };
    int usedHeight = std::ranges::any_of(panels, stretches) ? contentTop - top + height : 0;
    for (PanelPlot* panel : panels) {
        if (!stretches(panel)) {
            panel->update(upLayout);
            usedHeight = std::max(usedHeight, qCeil(panel->getUsedBottom()) - top + rowGap);
        }
    }
    for (PanelPlot* panel : panels) {
        if (stretches(panel))
            panel->setOuterRect({panel->outerRect().topLeft(), QSize(panel->outerRect().width(), usedHeight)});
    }
    return usedHeight;
}

void FigureLayout::updateLayout()
{
    for (PanelPlot* panel : m_panels)
        panel->ensureMeasured();
    const std::vector<double> aspects = PanelGrid(m_figure, m_columnCount).aspects;
    const double totalWeight = std::transform_reduce(aspects.begin(), aspects.end(), 0.0, std::plus(),
                                                     [](double aspect) { return 1 / aspect; });
    int top = rect().top();
    for (Index row = 0; row < std::ssize(aspects); ++row) {
        const double height = m_usesNaturalHeight ? std::clamp(0.95 * rect().width() / aspects[row], 200.0, 520.0)
                                                  : rect().height() / aspects[row] / totalWeight;
        top += layOutRow(row * m_columnCount, std::min((row + 1) * m_columnCount, std::ssize(m_panels)), aspects[row],
                         top, qFloor(height));
    }
}

std::vector<PanelGeometry> FigureLayout::getGeometries() const
{
    std::vector<PanelGeometry> geometries(m_panels.size());
    std::ranges::transform(m_panels, geometries.begin(), &PanelPlot::getGeometry);
    return geometries;
}

double FigureLayout::getUsedHeight() const
{
    double height = 0;
    for (const PanelPlot* panel : m_panels)
        height = std::max(height, panel->getUsedBottom());
    return height;
}

} // namespace taskscape
