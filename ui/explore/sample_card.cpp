#include "ui/explore/sample_card.h"

#include "ui/explore/painting.h"

#include <QDialog>
#include <QPaintEvent>
#include <QPainter>
#include <QScrollArea>
#include <QShortcut>
#include <QVBoxLayout>

namespace taskscape {
namespace {

constexpr int imageSpacing = 6;

} // namespace

SampleCard::SampleCard(ExploreModel& model, int imageSize, Index maxValueCount, QWidget* parent)
    : QWidget(parent), m_model(model), m_loader(model, this), m_imageSize(imageSize), m_maxValueCount(maxValueCount)
{
    connect(&model, &ExploreModel::tableChanged, this, &SampleCard::updateRow);
    connect(&model, &ExploreModel::selectedRowsChanged, this, &SampleCard::updateRow);
    updateRow();
}

void SampleCard::updateRow()
{
    const SampleTable& table = *m_model.getTable();
    m_row = m_model.getCurrentRow();
    m_columns.clear();
    m_omittedCount = 0;
    const Index task = m_row ? table.getTask(*m_row) : 0;
    m_hasImage = m_row && table.hasImages(task);
    for (std::int32_t column = SampleTable::firstInputField; m_row && column < table.columnCount(); ++column) {
        const SampleField& field = table.getField(column);
        // The features of an image are its pixels.
        if (!field.sources[task].exists() || table.repeatsClass(column) || field.schema.role == ColumnRole::Text ||
            (m_hasImage && isFeatureRole(field.schema.role)))
            continue;
        if (std::ssize(m_columns) < m_maxValueCount)
            m_columns.push_back(column);
        else
            ++m_omittedCount;
    }
    setAccessibleName(m_row ? QString::fromStdString(table.formatRowName(*m_row)) : QString());
    updatePassage();
}

void SampleCard::updatePassage()
{
    // More would take longer than a frame to lay out.
    constexpr Index maxLineCount = 400;
    const std::string* text = m_row ? m_model.getTable()->findText(*m_row) : nullptr;
    m_passage =
        text ? Passage(*text, font(), width(), static_cast<int>(std::min(m_maxValueCount, maxLineCount))) : Passage();
    setAccessibleDescription(m_passage.getLines().join(' '));
    updateGeometry();
    update();
}

void SampleCard::resizeEvent(QResizeEvent* event)
{
    if (event->size().width() != event->oldSize().width())
        updatePassage();
}

QSize SampleCard::sizeHint() const
{
    const auto lineCount = static_cast<int>(1 + std::ssize(m_columns) + (m_omittedCount > 0 ? 1 : 0));
    return {m_imageSize, lineCount * getLineHeight() + (m_hasImage ? m_imageSize + imageSpacing : 0) +
                             (m_passage.getHeight() > 0 ? m_passage.getHeight() + imageSpacing : 0)};
}

void SampleCard::paintEvent(QPaintEvent* event)
{
    if (!m_row)
        return;
    const SampleTable& table = *m_model.getTable();
    const QColor primary = palette().color(QPalette::Text);
    const QColor secondary = palette().color(QPalette::PlaceholderText);
    QPainter painter(this);
    QRect line(0, 0, width(), getLineHeight());
    painter.fillRect(0, line.center().y() - 3, 8, 8, getCategoryColour(table.getTask(*m_row), palette()));
    painter.setFont(makeBoldFont(font()));
    drawElidedText(painter, line.adjusted(14, 0, 0, 0),
                   painter.fontMetrics().elidedText(accessibleName(), Qt::ElideMiddle, width() - 14), primary);
    painter.setFont(font());
    line.translate(0, line.height());
    if (m_hasImage) {
        const int size = std::min(m_imageSize, width());
        m_loader.drawImage(painter, {(width() - size) / 2, line.top() + imageSpacing / 2, size, size}, *m_row);
        line.translate(0, m_imageSize + imageSpacing);
    }
    if (m_passage.getHeight() > 0) {
        m_passage.draw(painter, line.topLeft(), primary);
        line.translate(0, m_passage.getHeight() + imageSpacing);
    }
    for (const auto column : m_columns) {
        if (line.intersects(event->rect())) {
            const auto value = m_loader.requestValue(
                *m_row, column, m_hasImage ? qRound(std::min(m_imageSize, width()) * devicePixelRatioF()) : 0);
            const std::string& unit = table.getField(column).unit;
            const bool isMissing = value && value->isMissing();
            const QString text =
                !value ? QString()
                : isMissing
                    ? tr("missing")
                    : QString::fromStdString(table.formatValue(*value, column) + (unit.empty() ? "" : " " + unit));
            const QString& name = m_model.getColumnNames()[column];
            const int nameWidth = std::min(fontMetrics().horizontalAdvance(name) + 1,
                                           std::max(width() / 2, width() - 12 - fontMetrics().horizontalAdvance(text)));
            drawElidedText(painter, {0, line.top(), nameWidth, line.height()}, name, secondary);
            drawElidedText(painter, line.adjusted(nameWidth + 10, 0, 0, 0), text, isMissing ? secondary : primary,
                           Qt::AlignRight);
        }
        line.translate(0, line.height());
    }
    if (m_omittedCount > 0)
        drawElidedText(painter, line, tr("%L1 more; double-click to see all").arg(m_omittedCount), secondary);
}

void SampleCard::mouseDoubleClickEvent(QMouseEvent*)
{
    emit m_model.enlargementRequested();
}

QWidget* createEnlargementDialog(ExploreModel& model, QWidget* parent)
{
    constexpr int imageSize = 448;
    constexpr int margin = 16;
    constexpr int maxHeight = 620;
    constexpr Index maxValueCount = 100'000;
    auto* dialog = new QDialog(parent);
    dialog->setObjectName("enlargedSample");
    dialog->setWindowTitle(SampleCard::tr("Sample (← and → for the previous and next)"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    auto* card = new SampleCard(model, imageSize, maxValueCount);
    auto* page = new QWidget;
    page->setBackgroundRole(QPalette::Base);
    auto* pageLayout = new QVBoxLayout(page);
    pageLayout->setContentsMargins(margin, margin, margin, margin);
    pageLayout->addWidget(card);
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setWidgetResizable(true);
    area->setWidget(page);
    auto* layout = new QVBoxLayout(dialog);
    layout->setContentsMargins({});
    layout->addWidget(area);
    // The next row's text may be longer than this one's.
    const int minHeight = model.getTable()->hasText() ? maxHeight / 2 : 0;
    dialog->resize(imageSize + 2 * margin, std::clamp(card->sizeHint().height() + 2 * margin, minHeight, maxHeight));
    for (const auto& [key, step] : {std::pair(Qt::Key_Left, -1), {Qt::Key_Right, 1}}) {
        QObject::connect(new QShortcut(key, dialog), &QShortcut::activated, dialog, [&model, step] {
            const RowOrder& order = *model.getOrder();
            const Index position = (model.getCurrentRow() ? order.positions[*model.getCurrentRow()] : -1) + step;
            if (position >= 0 && position < std::ssize(order.rows))
                model.selectRow(order.rows[position]);
        });
    }
    QObject::connect(&model, &ExploreModel::selectedRowsChanged, dialog, [&model, dialog] {
        if (!model.getCurrentRow())
            dialog->close();
    });
    return dialog;
}

} // namespace taskscape
