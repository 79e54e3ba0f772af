#include "ui/explore/panels.h"
#include "ui/explore/row_grid.h"
#include "ui/explore/row_table.h"

#include <QBoxLayout>
#include <QComboBox>
#include <QCoreApplication>
#include <QLabel>
#include <QLineEdit>
#include <QSlider>
#include <QStackedWidget>
#include <QStringListModel>
#include <QToolButton>

namespace taskscape {
namespace {

/// The table or the grid, above a line with the row count and the scope.
class RowsPanel final : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(RowsPanel)

public:
    explicit RowsPanel(ExploreModel& model) : m_model(model), m_table(new RowTable(model)), m_grid(new RowGrid(model))
    {
        setBackgroundRole(QPalette::Base);
        setAutoFillBackground(true);
        m_views->addWidget(m_table);
        m_views->addWidget(m_grid);
        m_status->setObjectName("rowStatus");
        m_status->setTextFormat(Qt::PlainText);
        m_status->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        m_scopeButton->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
        m_sizeSlider->setRange(RowGrid::minImageSize, RowGrid::maxImageSize);
        m_sizeSlider->setValue(m_grid->getImageSize());
        m_sizeSlider->setSingleStep(RowGrid::minImageSize / 2);
        m_sizeSlider->setFixedWidth(90);
        m_sizeSlider->setToolTip(tr("Tile size (Ctrl+wheel)"));
        m_sizeSlider->setAccessibleName(tr("Tile size"));

        auto* footer = new QHBoxLayout;
        footer->setContentsMargins(8, 2, 8, 2);
        footer->addStrut(m_scopeButton->sizeHint().height());
        footer->addWidget(m_status, 1);
        footer->addWidget(m_cancelButton);
        footer->addWidget(m_scopeButton);
        footer->addWidget(m_sortControls);
        footer->addWidget(m_sizeSlider);
        auto* layout = new QVBoxLayout(this);
        layout->setContentsMargins({});
        layout->setSpacing(0);
        layout->addWidget(createSearchBar());
        layout->addWidget(m_views, 1);
        layout->addLayout(footer);

        connect(m_scopeButton, &QToolButton::clicked, this, [this] { m_model.setScope(nullptr); });
        connect(m_cancelButton, &QToolButton::clicked, this, [this] { m_model.setSearchSentence({}); });
        connect(m_sizeSlider, &QSlider::valueChanged, m_grid, &RowGrid::setImageSize);
        connect(m_grid, &RowGrid::imageSizeChanged, m_sizeSlider, &QSlider::setValue);
        for (const auto signal : {&ExploreModel::orderChanged, &ExploreModel::queryChanged,
                                  &ExploreModel::selectedRowsChanged, &ExploreModel::searchProgressed})
            connect(&model, signal, this, &RowsPanel::updateStatus);
        model.addView(this, true);
        updateStatus();
    }

    [[nodiscard]] QWidget* createControls()
    {
        QLineEdit* filter = createSearchField("rowFilter", "funnel", tr("Filter, e.g. class = 3"));
        filter->setMinimumWidth(200);
        filter->setMaximumWidth(300);
        filter->setToolTip(tr("<p>Text to search for, or conditions with commas or “and” between them:</p>"
                              "<p><tt>alcohol &gt; 12, class != 5<br>name ~ smith<br>age is missing</tt></p>"));
        connect(filter, &QLineEdit::textChanged, &m_model, &ExploreModel::setFilter);
        connect(&m_model, &ExploreModel::queryChanged, filter, [filter, &model = m_model] {
            if (const QString text = QString::fromStdString(model.getQuery().filter); text != filter->text())
                filter->setText(text);
        });
        QToolButton* tableButton = createIconButton("showTable", "table", tr("Table of values"));
        QToolButton* gridButton = createIconButton("showGrid", "grid-3x3-gap", tr("Grid of images or texts"));
        QWidget* controls = createControlRow({filter, tableButton, gridButton});
        for (QToolButton* button : {tableButton, gridButton}) {
            button->setCheckable(true);
            button->setAutoExclusive(true);
        }
        tableButton->setChecked(true);
        connect(gridButton, &QToolButton::toggled, this, [this](bool showsGrid) {
            m_views->setCurrentIndex(showsGrid ? 1 : 0);
            updateStatus();
        });
        // The user's choice holds until the tasks change between tables and images or text.
        const auto chooseView = [=, &model = m_model] {
            const bool hasText = model.getTable()->hasText();
            const bool hasGrid = hasText || model.getTable()->hasImages();
            if (hasGrid == gridButton->isHidden())
                (hasGrid ? gridButton : tableButton)->setChecked(true);
            tableButton->setVisible(hasGrid);
            gridButton->setVisible(hasGrid);
            filter->setPlaceholderText(hasText ? tr("Filter, e.g. a word") : tr("Filter, e.g. class = 3"));
        };
        gridButton->hide();
        connect(&m_model, &ExploreModel::tableChanged, controls, chooseView);
        chooseView();
        return controls;
    }

private:
    /// For the grid, which has no header to sort by.
    [[nodiscard]] QWidget* createSortControls()
    {
        QComboBox* column = createCompactComboBox("sortColumn", tr("Sort by a column"), 10);
        QToolButton* descending = createIconButton("sortDescending", "sort-down", tr("From the highest"));
        descending->setCheckable(true);
        const auto applySort = [=, &model = m_model] {
            const int index = column->currentIndex();
            model.setSortColumn(index > 0 ? std::optional<Index>(index - 1) : std::nullopt, descending->isChecked());
        };
        connect(column, &QComboBox::activated, this, [=] {
            descending->setChecked(column->currentText().endsWith("_score"));
            applySort();
        });
        connect(descending, &QToolButton::clicked, this, applySort);
        const auto showSort = [=, &model = m_model] {
            column->setCurrentIndex(static_cast<int>(model.getQuery().sortColumn.value_or(-1)) + 1);
            descending->setChecked(model.getQuery().isDescending);
        };
        const auto listColumns = [=, &model = m_model] {
            qobject_cast<QStringListModel*>(column->model())
                ->setStringList(QStringList{tr("File order")} + model.getColumnNames());
            showSort();
        };
        connect(&m_model, &ExploreModel::tableChanged, column, listColumns);
        connect(&m_model, &ExploreModel::queryChanged, column, showSort);
        listColumns();
        return createControlRow({column, descending});
    }

    /// The field of the similarity search, which is shown only for text.
    [[nodiscard]] QWidget* createSearchBar()
    {
        QLineEdit* field =
            createSearchField("similaritySearch", "search", tr("Nearest neighbours of a sentence (press Enter)"));
        field->setToolTip(tr("<p>Orders the rows that pass the filter by the cosine similarity of their embeddings to "
                             "this sentence. The first search encodes them.</p>"));
        QWidget* bar = createControlRow({field});
        bar->layout()->setContentsMargins(6, 4, 6, 4);
        connect(field, &QLineEdit::returnPressed, this, [this, field] { m_model.setSearchSentence(field->text()); });
        connect(field, &QLineEdit::textChanged, this, [this](const QString& text) {
            if (text.isEmpty() && !m_model.getSearchSentence().isEmpty())
                m_model.setSearchSentence({});
        });
        connect(&m_model, &ExploreModel::queryChanged, bar, [this, bar, field, sentence = QString()] mutable {
            bar->setVisible(m_model.getTable()->hasText());
            // A sentence that is still being typed survives a change of the filter.
            if (std::exchange(sentence, m_model.getSearchSentence()) != m_model.getSearchSentence())
                field->setText(sentence);
        });
        bar->setHidden(true);
        return bar;
    }

    void updateStatus()
    {
        constexpr int maxScopeWidth = 200;
        const Index shownCount = std::ssize(m_model.getOrder()->rows);
        const Index rowCount = m_model.getTable()->rowCount();
        QString text = QString::fromStdString((shownCount < rowCount ? withCommas(shownCount) + " of " : "") +
                                              counted(rowCount, "row", "rows"));
        if (!m_model.getOrder()->similarities.empty())
            text += tr(", by cosine similarity");
        if (m_model.selectedRowCount() > 0)
            text += tr(", %1 selected").arg(QString::fromStdString(withCommas(m_model.selectedRowCount())));
        if (!m_model.getSearchProgress().isEmpty())
            text = m_model.getSearchProgress();
        m_cancelButton->setVisible(!m_model.getSearchProgress().isEmpty());
        const QString& error = m_model.getQueryError();
        m_status->setText(error.isEmpty() ? text : error);
        m_status->setWordWrap(!error.isEmpty());
        m_status->setForegroundRole(error.isEmpty() ? QPalette::PlaceholderText : QPalette::Text);
        m_scopeButton->setText(
            fontMetrics().elidedText(m_model.getScopeName(), Qt::ElideMiddle, maxScopeWidth).replace("&", "&&"));
        m_scopeButton->setVisible(m_model.getQuery().scope != nullptr);
        m_sizeSlider->setVisible(m_views->currentWidget() == m_grid);
        m_sortControls->setVisible(m_views->currentWidget() == m_grid);
    }

    ExploreModel& m_model;
    RowTable* m_table;
    RowGrid* m_grid;
    QStackedWidget* m_views = new QStackedWidget;
    QLabel* m_status = new QLabel;
    QToolButton* m_scopeButton =
        createIconButton("clearScope", "x-circle", tr("Clear the selection and show all rows"));
    QToolButton* m_cancelButton = createIconButton("cancelSearch", "stop-fill", tr("Cancel the search"));
    QWidget* m_sortControls = createSortControls();
    QSlider* m_sizeSlider = new QSlider(Qt::Horizontal);
};

} // namespace

ToolPanel createRowsPanel(ExploreModel& model)
{
    auto* panel = new RowsPanel(model);
    return {"rows", RowsPanel::tr("Rows"),
            RowsPanel::tr("Every row of the tasks, as values or images. Double-click a row to enlarge it."), panel,
            panel->createControls()};
}

} // namespace taskscape
