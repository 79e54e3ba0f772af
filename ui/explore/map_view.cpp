#include "ui/explore/map_view.h"

#include "core/figure/name_prefix.h"
#include "ui/explore/painting.h"
#include "ui/explore/passage.h"

#include <QApplication>
#include <QKeyEvent>
#include <QPainter>

#include <ranges>

namespace taskscape {

MapView::MapView(ExploreModel& model, QWidget* parent)
    : QWidget(parent), m_model(model), m_mapModel(model, this), m_loader(model, this)
{
    setObjectName("sampleMap");
    setAccessibleName(tr("Sample map"));
    setMouseTracking(true);
    setFocusPolicy(Qt::StrongFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
    setMinimumSize(160, 120);
    model.addView(this, true);
    connect(&model, &ExploreModel::tableChanged, this, [this] {
        m_hoveredRow.reset();
        m_lassoJobs.cancel();
    });
    connect(&model, &ExploreModel::orderChanged, this, &MapView::requestRender);
    connect(&model, &ExploreModel::selectedRowsChanged, this, &MapView::requestRender);
    connect(&m_mapModel, &MapModel::changed, this, &MapView::requestRender);
    connect(&m_mapModel, &MapModel::embeddingChanged, this, [this] {
        m_renderJobs.cancel();
        m_image = {};
        m_hoveredRow.reset();
        resetZoom();
    });
    // One image is rendered at a time, and always finished, so that a continuous zoom keeps getting new ones.
    connect(&m_renderJobs, &JobRunner::busyChanged, this, [this](bool isBusy) {
        if (!isBusy)
            update();
    });
}

QRect MapView::getPlotRect() const
{
    return rect().adjusted(0, 0, 0, -fontMetrics().height() - 10);
}

QTransform MapView::getTransform() const
{
    constexpr double margin = 56;
    const QRectF plot = getPlotRect();
    const PointMap* map = m_mapModel.getMap().get();
    const auto fitAxis = [](double pixels, float extent) {
        return std::max(1.0, pixels - margin) / std::max(extent, 0.05F);
    };
    const double scale =
        m_zoom * (map ? std::min(fitAxis(plot.width(), map->width), fitAxis(plot.height(), map->height)) : 1);
    const QPointF offset = plot.center() - scale * m_centre;
    return {scale, 0, 0, scale, offset.x(), offset.y()};
}

std::optional<QPointF> MapView::findRowPosition(Index row) const
{
    const PointMap* map = m_mapModel.getMap().get();
    if (!map || !std::ranges::binary_search(map->rows, row))
        return std::nullopt;
    const Index point = std::ranges::lower_bound(map->rows, row) - map->rows.begin();
    return getTransform().map(QPointF(map->points(point, 0), map->points(point, 1)));
}

std::optional<Index> MapView::findRow(const QPointF& position) const
{
    constexpr double pickRadius = 10;
    const PointMap* map = m_mapModel.getMap().get();
    if (!map || !getPlotRect().contains(position.toPoint()))
        return std::nullopt;
    const QPointF point = getTransform().inverted().map(position);
    return findNearestPoint(*map, *m_model.getOrder(), point.x(), point.y(), pickRadius / getTransform().m11())
        .transform([&](Index nearest) { return Index{map->rows[nearest]}; });
}

void MapView::setDensityVisible(bool isVisible)
{
    m_showsDensity = isVisible;
    requestRender();
}

void MapView::resetZoom()
{
    m_zoom = 1;
    m_centre = {0.5, 0.5};
    requestRender();
}

void MapView::zoomAt(const QPointF& position, double factor)
{
    const QPointF fixed = getTransform().inverted().map(position);
    m_zoom = std::clamp(m_zoom * factor, 0.5, 1000.0);
    panBy(position - getTransform().map(fixed));
}

void MapView::panBy(const QPointF& pixels)
{
    m_centre -= pixels / getTransform().m11();
    m_centre = {std::clamp(m_centre.x(), 0.0, 1.0), std::clamp(m_centre.y(), 0.0, 1.0)};
    requestRender();
}

void MapView::requestRender()
{
    m_isImageStale = true;
    update();
}

void MapView::startRenderJob()
{
    m_isImageStale = false;
    const double ratio = devicePixelRatioF();
    const QSize size = getPlotRect().size() * ratio;
    const QTransform transform = getTransform();
    MapStyle style{size.width(),
                   size.height(),
                   {transform.m11() * ratio, transform.dx() * ratio, transform.dy() * ratio},
                   ratio,
                   m_showsDensity,
                   palette().color(QPalette::Base).rgb(),
                   palette().color(QPalette::Text).rgb(),
                   palette().color(QPalette::PlaceholderText).rgb()};
    // `taskColour` repeats, so one period is enough.
    for (Index category = 0; category == 0 || taskColour(category) != taskColour(0); ++category)
        style.categoryColours.push_back(getCategoryColour(category, palette()).rgb());
    m_renderJobs.start([this, style, size, transform, map = m_mapModel.getMap(), colours = m_mapModel.getColours(),
                        order = m_model.getOrder(), selected = m_model.getSelectedRows()](const JobRunner::Link& link) {
        QImage image(size, QImage::Format_RGB32);
        if (image.isNull())
            throw std::bad_alloc();
        std::ranges::copy(renderPointMap(*map, *colours, *order, selected.get(), style, link.progress),
                          reinterpret_cast<Colour*>(image.bits()));
        image.setDevicePixelRatio(style.pixelRatio);
        link.post([this, image, transform] {
            m_image = image;
            m_imageTransform = transform;
        });
    });
}

bool MapView::event(QEvent* event)
{
    const QEvent::Type type = event->type();
    if (type == QEvent::Show || type == QEvent::Hide)
        m_mapModel.setActive(type == QEvent::Show);
    if (type == QEvent::Resize || type == QEvent::PaletteChange)
        requestRender();
    if (type == QEvent::Leave && std::exchange(m_hoveredRow, std::nullopt))
        update();
    return QWidget::event(event);
}

void MapView::paintEvent(QPaintEvent*)
{
    QPainter painter(this);
    painter.fillRect(rect(), palette().base());
    m_legendFilters.clear();
    if (!m_mapModel.getMap())
        return drawPlaceholder(painter, *this, m_mapModel.getStatus());
    if (m_isImageStale && !m_renderJobs.isBusy())
        startRenderJob();
    const QRect plot = getPlotRect();
    painter.setFont(makeSmallFont(font()));
    paintLegend(painter, QRect(plot.bottomLeft(), rect().bottomRight()).adjusted(8, 1, -8, 0));
    painter.setClipRect(plot);
    if (m_imageTransform != getTransform())
        painter.setTransform(m_imageTransform.inverted() * getTransform());
    painter.drawImage(0, 0, m_image);
    painter.resetTransform();
    drawElidedText(painter, {8, 2, width() - 16, fontMetrics().height()}, m_mapModel.getStatus(),
                   palette().color(QPalette::PlaceholderText));

    painter.setRenderHint(QPainter::Antialiasing);
    const std::optional<Index> current = m_model.getCurrentRow();
    for (const std::optional<Index> row :
         {current && m_model.isSelected(*current) ? current : std::nullopt, m_hoveredRow}) {
        if (const std::optional<QPointF> position = row ? findRowPosition(*row) : std::nullopt) {
            painter.setPen({palette().base(), 5});
            painter.drawEllipse(*position, 7, 7);
            painter.setPen({palette().text(), 2});
            painter.drawEllipse(*position, 7, 7);
        }
    }
    if (m_lasso.size() > 1) {
        painter.setPen({palette().highlight(), 1.5});
        painter.setBrush(makeTranslucent(palette().color(QPalette::Highlight), 36));
        painter.drawPolygon(m_lasso);
    }
    painter.setClipping(false);
    if (m_hoveredRow && findRowPosition(*m_hoveredRow))
        paintHoverCard(painter, *m_hoveredRow);
}

void MapView::paintLegend(QPainter& painter, const QRect& bounds)
{
    constexpr int maxNameWidth = 130;
    const PointColours& colours = *m_mapModel.getColours();
    const QColor secondary = palette().color(QPalette::PlaceholderText);
    const QFontMetrics metrics = painter.fontMetrics();
    int x = bounds.left();
    const auto drawName = [&](const QString& name) {
        const QString text = metrics.elidedText(name, Qt::ElideMiddle, maxNameWidth);
        painter.setPen(secondary);
        painter.drawText(QRect(x, bounds.top(), bounds.width(), bounds.height()), Qt::AlignVCenter | Qt::TextSingleLine,
                         text);
        x += metrics.horizontalAdvance(text) + 10;
    };
    if (!colours.values.isCategorical && !std::isnan(colours.minimum)) {
        drawName(QString::fromStdString(formatBound(colours.minimum)));
        for (int offset = 0; offset < 100; ++offset)
            painter.fillRect(x - 4 + offset, bounds.center().y() - 3, 1, 8,
                             QColor(colourAt(ColourMap::Sequential, offset / 99.0)));
        x += 102;
        drawName(QString::fromStdString(formatBound(colours.maximum)));
    }
    const std::vector<std::string>& names = colours.values.categories;
    NamePrefix prefix =
        findSharedPrefix(names | std::views::take(maxLegendEntryCount) | std::ranges::to<std::vector>());
    // There is no footnote here, so an ellipsis stands for the prefix.
    prefix.isInAllNames = false;
    const std::string columnName = m_model.getTable()->getColumnName(m_mapModel.getColourColumn());
    for (Index category = 0; category < std::ssize(names); ++category) {
        const QString name = QString::fromStdString(prefix.shorten(names[category]));
        const int reserve = category + 1 < std::ssize(names) ? metrics.horizontalAdvance("+0000 more") : 0;
        if (category == maxLegendEntryCount ||
            x + 12 + std::min(maxNameWidth, metrics.horizontalAdvance(name)) + reserve > bounds.right())
            return drawName(tr("+%L1 more").arg(std::ssize(names) - category));
        const int left = std::exchange(x, x + 12);
        painter.fillRect(left, bounds.center().y() - 3, 8, 8, getCategoryColour(category, palette()));
        drawName(name);
        m_legendFilters.emplace_back(QRect(left, bounds.top(), x - left, bounds.height()),
                                     QString::fromStdString(formatCondition(columnName, "=", names[category])));
    }
}

void MapView::paintHoverCard(QPainter& painter, Index row)
{
    constexpr int padding = 8;
    constexpr int maxTextWidth = 240;
    constexpr qsizetype maxLineCount = 7;
    const SampleTable& table = *m_model.getTable();
    const int imageSize = table.hasImages(table.getTask(row)) ? 112 : 0;
    QStringList lines{QString::fromStdString(table.formatRowName(row))};
    const auto addLine = [&](Index column) {
        const auto value = m_loader.requestValue(row, column, qRound(imageSize * devicePixelRatioF()));
        if (value && !value->isMissing() && !table.repeatsClass(column) &&
            table.getField(column).schema.role != ColumnRole::Text)
            lines << m_model.getColumnNames()[column] + ": " +
                         QString::fromStdString(formatShortValue(table, *value, column));
    };
    const Index colourColumn = m_mapModel.getColourColumn();
    if (colourColumn >= SampleTable::firstInputField)
        addLine(colourColumn);
    const Index endColumn = std::min<Index>(table.columnCount(), SampleTable::firstInputField + 4 * maxLineCount);
    for (Index column = SampleTable::firstInputField;
         imageSize == 0 && column < endColumn && lines.size() < maxLineCount; ++column) {
        if (column != colourColumn)
            addLine(column);
    }
    const int lineHeight = painter.fontMetrics().height() + 1;
    const std::string* text = table.findText(row);
    const Passage passage = text ? Passage(*text, painter.font(), maxTextWidth, maxLineCount) : Passage();
    const int sampleHeight = imageSize + passage.getHeight() + (imageSize > 0 || text ? 4 : 0);
    int textWidth = std::min(std::max(imageSize, passage.getWidth()), maxTextWidth);
    for (const QString& line : lines)
        textWidth = std::clamp(painter.fontMetrics().horizontalAdvance(line) + 1, textWidth, maxTextWidth);
    QRect card(0, 0, textWidth + 2 * padding, sampleHeight + static_cast<int>(lines.size()) * lineHeight + 2 * padding);
    const QPoint anchor = findRowPosition(row)->toPoint();
    card.moveTo(
        std::max(0, anchor.x() + 14 + card.width() < width() ? anchor.x() + 14 : anchor.x() - 14 - card.width()),
        std::max(0, std::min(anchor.y() - card.height() / 2, height() - card.height() - 1)));
    painter.setPen(palette().color(QPalette::Mid));
    painter.setBrush(palette().base());
    painter.drawRoundedRect(QRectF(card).translated(0.5, 0.5), 6, 6);
    if (imageSize > 0)
        m_loader.drawImage(
            painter, {card.left() + (card.width() - imageSize) / 2, card.top() + padding, imageSize, imageSize}, row);
    if (text)
        passage.draw(painter, card.topLeft() + QPoint(padding, padding), palette().color(QPalette::Text));
    QRect line(card.left() + padding, card.top() + padding + sampleHeight, textWidth, lineHeight);
    for (qsizetype index = 0; index < lines.size(); ++index, line.translate(0, lineHeight))
        drawElidedText(painter, line, lines[index],
                       palette().color(index == 0 && !text ? QPalette::Text : QPalette::PlaceholderText));
}

void MapView::mousePressEvent(QMouseEvent* event)
{
    if (event->button() == Qt::MiddleButton ||
        (event->button() == Qt::LeftButton && event->modifiers().testFlag(Qt::ShiftModifier)))
        m_panPosition = event->position();
    else if (event->button() == Qt::LeftButton)
        m_lasso = {event->position()};
}

void MapView::mouseMoveEvent(QMouseEvent* event)
{
    constexpr double minLassoStep = 4;
    const std::optional<Index> row = m_panPosition || !m_lasso.empty() ? std::nullopt : findRow(event->position());
    if (std::exchange(m_hoveredRow, row) != row)
        update();
    if (m_panPosition) {
        panBy(event->position() - *std::exchange(m_panPosition, event->position()));
    } else if (!m_lasso.empty() && (event->position() - m_lasso.back()).manhattanLength() >= minLassoStep) {
        m_lasso << event->position();
        update();
    }
}

void MapView::mouseReleaseEvent(QMouseEvent* event)
{
    m_panPosition.reset();
    const QPolygonF lasso = std::exchange(m_lasso, {});
    update();
    if (lasso.empty() || !m_mapModel.getMap())
        return;
    if (lasso.size() > 2 &&
        std::max(lasso.boundingRect().width(), lasso.boundingRect().height()) >= QApplication::startDragDistance())
        return finishLasso(lasso);
    for (const auto& [bounds, filter] : m_legendFilters) {
        if (bounds.contains(event->pos()))
            return m_model.setFilter(filter.toStdString() == m_model.getQuery().filter ? QString() : QString(filter));
    }
    const std::optional<Index> row = findRow(event->position());
    // A row outside the scope could not be seen in the table.
    if (const RowMaskPtr scope = m_model.getQuery().scope; !row || (scope && !(*scope)[*row]))
        m_model.setScope(nullptr);
    if (row)
        m_model.selectRow(*row, event->modifiers().testFlag(Qt::ControlModifier));
}

void MapView::finishLasso(const QPolygonF& lasso)
{
    Matrix polygon(lasso.size(), 2);
    for (Index vertex = 0; const QPointF& point : getTransform().inverted().map(lasso))
        polygon.row(vertex++) << point.x(), point.y();
    m_lassoJobs.cancel();
    m_lassoJobs.start([this, polygon, map = m_mapModel.getMap(),
                       rowCount = m_model.getTable()->rowCount()](const JobRunner::Link& link) {
        link.post([this, rows = std::make_shared<const RowMask>(findRowsInPolygon(*map, polygon, rowCount))] {
            m_model.setScope(rows);
        });
    });
}

void MapView::mouseDoubleClickEvent(QMouseEvent* event)
{
    if (const std::optional<Index> row = findRow(event->position())) {
        m_model.selectRow(*row);
        emit m_model.enlargementRequested();
    } else {
        resetZoom();
    }
}

void MapView::wheelEvent(QWheelEvent* event)
{
    zoomAt(event->position(), std::pow(1.25, event->angleDelta().y() / 120.0));
}

void MapView::keyPressEvent(QKeyEvent* event)
{
    constexpr double step = 40;
    const std::map<int, QPointF> pans{
        {Qt::Key_Left, {step, 0}}, {Qt::Key_Right, {-step, 0}}, {Qt::Key_Up, {0, step}}, {Qt::Key_Down, {0, -step}}};
    const int key = event->key();
    if (pans.contains(key))
        panBy(pans.at(key));
    else if (key == Qt::Key_Plus || key == Qt::Key_Equal || key == Qt::Key_Minus)
        zoomAt(QRectF(getPlotRect()).center(), key == Qt::Key_Minus ? 0.8 : 1.25);
    else if (key == Qt::Key_Home)
        resetZoom();
    else
        QWidget::keyPressEvent(event);
}

} // namespace taskscape
