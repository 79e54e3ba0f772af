#include "ui/explore/sample_inspector.h"

#include "core/figure/excerpt.h"
#include "ui/explore/painting.h"
#include "ui/explore/passage.h"
#include "ui/explore/sample_card.h"

#include <QHelpEvent>
#include <QLabel>
#include <QPainter>
#include <QToolTip>
#include <QVBoxLayout>

namespace taskscape {
namespace {

constexpr int imagesPerLine = 4;
constexpr Index listedRowCount = 8;
constexpr int listedTextLineCount = 2;

} // namespace

SampleList::SampleList(ExploreModel& model, QWidget* parent) : QWidget(parent), m_model(model), m_loader(model, this)
{
    setFocusPolicy(Qt::TabFocus);
    setCursor(Qt::PointingHandCursor);
    connect(&model, &ExploreModel::tableChanged, this, [this] { setEntries({}); });
    updateHeight();
}

void SampleList::setEntries(std::vector<Entry> entries)
{
    const SampleTable& table = *m_model.getTable();
    m_entries = std::move(entries);
    m_showsImages =
        std::ranges::all_of(m_entries, [&](const Entry& entry) { return table.hasImages(table.getTask(entry.row)); });
    m_showsText =
        std::ranges::any_of(m_entries, [&](const Entry& entry) { return table.findText(entry.row) != nullptr; });
    m_focusedIndex = 0;
    updateHeight();
    update();
}

void SampleList::updateHeight()
{
    setFixedHeight(m_entries.empty() ? 0 : getEntryRect(std::ssize(m_entries) - 1).bottom() + 1);
}

QRect SampleList::getEntryRect(Index index) const
{
    const auto position = static_cast<int>(index);
    const int lineHeight = fontMetrics().height() + 5;
    if (!m_showsImages) {
        const int height = lineHeight + (m_showsText ? listedTextLineCount * fontMetrics().height() + 4 : 0);
        return {0, position * height, width(), height};
    }
    const int size = width() / imagesPerLine;
    return {position % imagesPerLine * size, position / imagesPerLine * (size + lineHeight), size, size + lineHeight};
}

const SampleList::Entry* SampleList::findEntry(const QPoint& point) const
{
    for (Index index = 0; index < std::ssize(m_entries); ++index) {
        if (getEntryRect(index).contains(point))
            return &m_entries[index];
    }
    return nullptr;
}

bool SampleList::event(QEvent* event)
{
    if (event->type() == QEvent::Resize)
        updateHeight();
    const auto* help = dynamic_cast<QHelpEvent*>(event);
    const Entry* entry = help ? findEntry(help->pos()) : nullptr;
    if (!entry)
        return QWidget::event(event);
    const std::string text = m_model.getTable()->formatRowName(entry->row) +
                             (std::isnan(entry->distance) ? "" : ", at distance " + shortNumber(entry->distance));
    const QString heading = QString::fromStdString(text).toHtmlEscaped();
    const std::string* rowText = m_model.getTable()->findText(entry->row);
    QToolTip::showText(help->globalPos(),
                       rowText ? "<qt>" + heading + "<br>" + formatTextToolTip(markIfEmpty(*rowText)).toHtmlEscaped()
                               : "<p style='white-space:pre'>" + heading,
                       this);
    return true;
}

void SampleList::paintEvent(QPaintEvent*)
{
    const SampleTable& table = *m_model.getTable();
    const QColor secondary = palette().color(QPalette::PlaceholderText);
    QPainter painter(this);
    for (Index index = 0; index < std::ssize(m_entries); ++index) {
        const auto [row, distance] = m_entries[index];
        QRect bounds = getEntryRect(index);
        painter.setFont(m_showsImages || m_showsText ? makeSmallFont(font()) : font());
        const QColor colour = getCategoryColour(table.getTask(row), palette());
        if (hasFocus() && index == m_focusedIndex)
            painter.fillRect(bounds, makeTranslucent(palette().color(QPalette::Highlight), 56));
        if (m_showsImages) {
            const QRect image(bounds.left() + 2, bounds.top() + 2, std::max(1, bounds.width() - 4),
                              std::max(1, bounds.width() - 4));
            m_loader.drawImage(painter, image, row);
            painter.fillRect(image.left(), image.bottom() + 1, image.width(), 3, colour);
            const std::string* className = table.getValue(row, SampleTable::classColumn).text;
            drawElidedText(painter, bounds.adjusted(0, bounds.width(), 0, 0),
                           className ? QString::fromStdString(*className) : QString(), secondary, Qt::AlignHCenter);
            continue;
        }
        bounds.setHeight(fontMetrics().height() + 5);
        const QString number = std::isnan(distance) ? QString() : QString::fromStdString(shortNumber(distance, 3));
        const QRect nameBounds = bounds.adjusted(14, 0, -fontMetrics().horizontalAdvance(number) - 8, 0);
        painter.fillRect(0, bounds.center().y() - 3, 8, 8, colour);
        drawElidedText(painter, nameBounds,
                       painter.fontMetrics().elidedText(QString::fromStdString(table.formatRowName(row)), Qt::ElideLeft,
                                                        nameBounds.width()),
                       m_showsText ? secondary : palette().color(QPalette::Text));
        drawElidedText(painter, bounds, number, secondary, Qt::AlignRight);
        if (const std::string* text = table.findText(row))
            Passage(*text, font(), width(), listedTextLineCount)
                .draw(painter, bounds.bottomLeft(), palette().color(QPalette::Text));
    }
}

void SampleList::mousePressEvent(QMouseEvent* event)
{
    if (const Entry* entry = findEntry(event->pos()))
        m_model.selectRow(entry->row);
}

void SampleList::keyPressEvent(QKeyEvent* event)
{
    const int key = event->key();
    const Index step = key == Qt::Key_Right || key == Qt::Key_Down ? 1
                       : key == Qt::Key_Left || key == Qt::Key_Up  ? -1
                                                                   : 0;
    if (m_entries.empty() || (step == 0 && key != Qt::Key_Return && key != Qt::Key_Enter && key != Qt::Key_Space))
        return QWidget::keyPressEvent(event);
    m_focusedIndex = std::clamp<Index>(m_focusedIndex + step, 0, std::ssize(m_entries) - 1);
    update();
    if (step == 0)
        m_model.selectRow(m_entries[m_focusedIndex].row);
}

SampleInspector::SampleInspector(ExploreModel& model, QWidget* parent)
    : QWidget(parent), m_model(model), m_card(new SampleCard(model, 196, 12)), m_heading(new QLabel),
      m_list(new SampleList(model))
{
    setObjectName("sampleInspector");
    m_heading->setForegroundRole(QPalette::PlaceholderText);
    m_heading->setWordWrap(true);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins({});
    layout->setSpacing(6);
    for (QWidget* widget : std::initializer_list<QWidget*>{m_card, m_heading, m_list})
        layout->addWidget(widget);
    layout->addStretch();
    model.addView(this, false);
    for (const auto signal :
         {&ExploreModel::indexChanged, &ExploreModel::selectedRowsChanged, &ExploreModel::sharedSelectionChanged})
        connect(&model, signal, this, &SampleInspector::updateVisibility);
    connect(&m_jobs, &JobRunner::failed, m_heading, &QLabel::setText);
    connect(&m_jobs, &JobRunner::progressed, this, [this](double, const QString&) {
        // Only a row that must be encoded reports progress. The previous row's neighbours must not stand for its own.
        m_heading->setText(tr("Encoding this row…"));
        m_list->setEntries({});
    });
    m_heading->setTextFormat(Qt::PlainText);
    hide();
}

std::optional<Index> SampleInspector::getInspectedRow() const
{
    return m_model.getSelectedRows() ? m_model.getCurrentRow() : std::nullopt;
}

Selection SampleInspector::getInspectedGroups() const
{
    const Selection& items = m_model.getSharedSelection();
    const ResultPtr& result = m_model.getResult();
    const bool areGroups =
        items.size() <= 2 && std::ranges::none_of(items, [](const Item& item) { return item.row.has_value(); });
    return areGroups && result && !result->inputs.tasks.empty() ? items : Selection();
}

void SampleInspector::updateVisibility()
{
    // A single sample that another view selected becomes a row once the model has indexed it, which needs a visible
    // view.
    const Selection& items = m_model.getSharedSelection();
    const bool awaitsRow = !items.empty() && items.size() <= 2 && items.front().row &&
                           (m_model.isIndexStale() || m_model.isSelectionPending());
    const bool hasContent = getInspectedRow() || !getInspectedGroups().empty() || awaitsRow;
    m_jobs.cancel();
    if (hasContent && isVisible())
        startSearch();
    else if (parentWidget())
        setVisible(hasContent);
}

void SampleInspector::showEvent(QShowEvent*)
{
    startSearch();
}

void SampleInspector::startSearch()
{
    const std::optional<Index> row = getInspectedRow();
    m_card->setVisible(row.has_value());
    m_jobs.cancel();
    if (m_model.isIndexStale())
        return;
    m_jobs.start([this, index = m_model.getIndex(), row, groups = getInspectedGroups()](const JobRunner::Link& link) {
        std::vector<SampleList::Entry> entries;
        if (row) {
            for (const RowNeighbour& neighbour : index->findNeighbours(*row, listedRowCount, link.progress))
                entries.push_back({index->findRow(neighbour.row).value(), neighbour.distance});
        }
        for (const Item& group : row ? Selection() : groups) {
            for (const auto typical : index->findTypicalRows(group, listedRowCount / std::ssize(groups), link.progress))
                entries.push_back({typical});
        }
        const QString heading = !entries.empty() ? (row ? tr("Nearest neighbours") : tr("Typical samples"))
                                : !row           ? QString()
                                : index->getSampledTasks().empty()
                                    ? tr("Run the comparison to see the nearest neighbours.")
                                    : tr("This row is not in the run's feature space, so it has no neighbours.");
        link.post([this, entries, heading] {
            m_heading->setText(heading);
            m_list->setEntries(entries);
            if (heading.isEmpty())
                hide();
        });
    });
}

} // namespace taskscape
