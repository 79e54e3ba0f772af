#include "ui/figures/figure_editor.h"

#include "core/queries/registry.h"
#include "ui/dialogs/dialog_frame.h"
#include "ui/figures/figure_form.h"
#include "ui/figures/figure_preview.h"
#include "ui/figures/panel_list.h"
#include "ui/icons.h"
#include "ui/state/option_text.h"
#include "ui/state/user_settings.h"

#include <QAction>
#include <QComboBox>
#include <QLineEdit>
#include <QPushButton>
#include <QScreen>
#include <QScrollArea>
#include <QTabWidget>
#include <QToolButton>

namespace taskscape {
namespace {

void assignParameter(ViewParameters& parameters, const std::string& name, const std::optional<std::string>& value)
{
    if (value)
        parameters[name] = *value;
    else
        parameters.erase(name);
}

QWidget* createScrollingColumn(std::initializer_list<QWidget*> widgets)
{
    auto* content = new QWidget;
    auto* layout = new QVBoxLayout(content);
    for (QWidget* widget : widgets)
        layout->addWidget(widget);
    layout->addStretch();
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    area->setWidgetResizable(true);
    area->setWidget(content);
    return area;
}

} // namespace

FigureEditor::FigureEditor(QWidget* parent, ProjectModel& project, const AnalysisModel& analysis,
                           const std::string& file, const std::function<std::vector<ShownView>()>& listShownViews)
    : QDialog(parent), m_project(project), m_listShownViews(listShownViews), m_storedSpec{file, {}},
      m_builder(new FigureBuilder(analysis, this)), m_preview(new FigurePreview), m_name(new QLineEdit),
      m_format(new QComboBox), m_tabs(new QTabWidget), m_pageForm(new FigureForm(getPageOptions())),
      m_panelList(new PanelList(listShownViews)), m_panelForm(new FigureForm(getPanelOptions())),
      m_message(plainLabel()), m_exportButton(new QPushButton(getIcon("box-arrow-up"), tr("&Export…"))),
      m_undoLayout(new QHBoxLayout)
{
    setWindowFlag(Qt::WindowMaximizeButtonHint);
    auto* closeButton = new QPushButton(tr("Close"));
    m_message->setObjectName("message");
    // The preview must not be resized, and so drawn again, whenever the message wraps.
    m_message->setFixedHeight(2 * fontMetrics().lineSpacing() + 2);
    auto* body = new QHBoxLayout;
    body->addWidget(m_preview, 1);
    body->addWidget(createSidePanel());
    auto* footer = new QHBoxLayout;
    footer->addLayout(m_undoLayout);
    footer->addWidget(m_message, 1);
    for (QPushButton* button : {closeButton, m_exportButton}) {
        button->setAutoDefault(false);
        footer->addWidget(button);
    }
    auto* layout = new QVBoxLayout(this);
    layout->addLayout(body, 1);
    layout->addLayout(footer);
    resize(QSize(1320, 760).boundedTo(screen()->availableSize() - QSize(40, 60)));

    m_commitTimer.setSingleShot(true);
    m_commitTimer.setInterval(800);
    connect(&m_commitTimer, &QTimer::timeout, this, &FigureEditor::commit);
    connect(closeButton, &QPushButton::clicked, this, &QDialog::reject);
    connect(m_exportButton, &QPushButton::clicked, this, [this] {
        commit();
        emit exportRequested(m_spec, m_builder->getViews());
    });
    connect(&project, &ProjectModel::figuresChanged, this, &FigureEditor::followProject);
    connect(m_builder, &FigureBuilder::viewsBuilt, this, [this] {
        expandViews();
        showSpec();
    });
    connect(m_builder, &FigureBuilder::previewReady, this, &FigureEditor::showPreview);
    connect(m_builder, &FigureBuilder::progressed, this, &FigureEditor::showMessage);
    connect(m_builder, &FigureBuilder::failed, this, [this](const QString& message) {
        m_preview->setPreview({});
        m_exportButton->setEnabled(false);
        showMessage(message);
    });
    connect(m_preview, &FigurePreview::resized, this, &FigureEditor::requestPreview);
    connectFields();
    showMessage(tr("Drawing…"));
    followProject();
}

FigureEditor::~FigureEditor()
{
    // A field that loses the focus while the base class is destroyed would otherwise call `commit`.
    for (const QObject* child : findChildren<QObject*>())
        disconnect(child, nullptr, this, nullptr);
}

QWidget* FigureEditor::createSidePanel()
{
    m_name->setObjectName("name");
    m_name->setAccessibleName(tr("Name"));
    m_name->setToolTip(tr("The figure's name in the project, and that of its file"));
    m_format->setObjectName("format");
    m_format->setAccessibleName(tr("Format"));
    m_format->setToolTip(tr("CSV and LaTeX hold the figure's numbers"));
    for (const std::string_view format : exportFormats)
        m_format->addItem(format == "tex" ? "LaTeX" : QString::fromUtf8(format).toUpper(), QString::fromUtf8(format));
    m_tabs->addTab(createScrollingColumn({m_pageForm}), tr("Pa&ge"));
    m_tabs->addTab(createScrollingColumn({m_panelList, m_panelForm}), tr("&Panels"));
    auto* nameLabel = new QLabel(tr("&Name"));
    nameLabel->setBuddy(m_name);
    auto* header = new QHBoxLayout;
    header->addWidget(nameLabel);
    header->addWidget(m_name, 1);
    header->addWidget(m_format);
    auto* panel = new QWidget;
    panel->setFixedWidth(std::max(360, 52 * fontMetrics().averageCharWidth()));
    auto* layout = new QVBoxLayout(panel);
    layout->setContentsMargins({});
    layout->addLayout(header);
    layout->addWidget(m_tabs, 1);
    return panel;
}

void FigureEditor::connectFields()
{
    const auto rename = [this] {
        FigureSpec spec = m_spec;
        spec.file = (m_name->text().trimmed() + '.' + m_format->currentData().toString()).toStdString();
        m_name->setModified(false);
        if (spec != m_spec)
            applyEdit(spec);
        commit();
    };
    connect(m_name, &QLineEdit::editingFinished, this, rename);
    connect(m_format, &QComboBox::activated, this, rename);
    connect(m_pageForm, &FigureForm::valueEdited, this,
            [this](const std::string& name, const std::optional<std::string>& value) {
                FigureSpec spec = m_spec;
                assignParameter(spec.page, name, value);
                if (name == "venue")
                    UserSettings().setValue("venue", QString::fromStdString(value.value_or("")));
                applyEdit(spec);
            });
    connect(m_panelForm, &FigureForm::valueEdited, this,
            [this](const std::string& name, const std::optional<std::string>& value) {
                FigureSpec spec = m_spec;
                assignParameter(spec.views.at(m_panelList->getCurrentIndex()).edits, name, value);
                applyEdit(spec);
            });
    for (const FigureForm* form : {m_pageForm, m_panelForm})
        connect(form, &FigureForm::editingFinished, this, &FigureEditor::commit);
    connect(m_panelList, &PanelList::panelsEdited, this, [this](const std::vector<ViewSpec>& views, int index) {
        m_panelForm->endTyping();
        applyEdit({m_spec.file, views, m_spec.page});
        commit();
        m_panelList->setCurrentIndex(index);
    });
    connect(m_panelList, &PanelList::currentIndexChanged, this, [this] {
        m_panelForm->endTyping();
        // Queued, because it refills the list that is emitting.
        QMetaObject::invokeMethod(this, &FigureEditor::showSpec, Qt::QueuedConnection);
    });
    connect(m_tabs, &QTabWidget::currentChanged, this, &FigureEditor::showSpec);
    connect(m_preview, &FigurePreview::panelClicked, this, [this](int index) {
        if (index < std::ssize(m_entryIndices))
            m_panelList->setCurrentIndex(m_entryIndices[index]);
        m_tabs->setCurrentIndex(1);
    });
}

void FigureEditor::addUndoActions(const QList<QAction*>& actions)
{
    for (const bool isUndo : {true, false}) {
        QAction* target = actions.at(isUndo ? 0 : 1);
        auto* action = new QAction(getIcon(isUndo ? "arrow-counterclockwise" : "arrow-clockwise"),
                                   isUndo ? tr("Undo") : tr("Redo"), this);
        action->setShortcuts(isUndo ? QKeySequence::Undo : QKeySequence::Redo);
        action->setEnabled(target->isEnabled());
        connect(target, &QAction::enabledChanged, action, &QAction::setEnabled);
        connect(action, &QAction::triggered, this, [this, target] {
            commit();
            // The history records an edit from the event loop, and must do so before it is undone.
            QTimer::singleShot(1, target, &QAction::trigger);
        });
        addAction(action);
        auto* button = new QToolButton;
        button->setDefaultAction(action);
        button->setAutoRaise(true);
        m_undoLayout->addWidget(button);
    }
}

void FigureEditor::applyEdit(FigureSpec spec)
{
    try {
        m_project.checkFigure(spec, m_storedSpec.file);
    } catch (const InputError& error) {
        m_rejection = toAppText(error.getMessage());
        return showMessage({});
    }
    m_rejection.clear();
    m_spec = std::move(spec);
    m_hasUncommittedEdits = true;
    m_commitTimer.start();
    requestPreview();
}

void FigureEditor::commit()
{
    m_commitTimer.stop();
    if (std::exchange(m_hasUncommittedEdits, false))
        m_project.replaceFigure(std::exchange(m_storedSpec, m_spec).file, m_spec);
    showSpec();
}

void FigureEditor::followProject()
{
    const std::vector<FigureSpec>& figures = m_project.figures();
    if (const FigureSpec* found = m_project.findFigure(m_storedSpec.file)) {
        m_index = found - figures.data();
    } else if (figures.size() != m_figureCount) {
        // With an unchanged count, it was renamed by an undo or a redo.
        m_hasUncommittedEdits = false;
        return reject();
    }
    m_figureCount = figures.size();
    if (figures[m_index] == m_storedSpec)
        return;
    m_spec = m_storedSpec = figures[m_index];
    m_hasUncommittedEdits = false;
    m_rejection.clear();
    m_pageForm->endTyping();
    m_panelForm->endTyping();
    requestPreview();
    expandViews();
    showSpec();
}

void FigureEditor::done(int result)
{
    commit();
    disconnect(&m_project, nullptr, this, nullptr);
    QDialog::done(result);
    // Deleting it now would wait for the worker.
    m_builder->stop([this] { deleteLater(); });
}

void FigureEditor::requestPreview()
{
    if (!isVisible() && !m_preview->testAttribute(Qt::WA_Resized))
        return;
    m_builder->addViews(m_listShownViews());
    m_builder->requestPreview(m_spec, m_preview->getMaxImageSize());
}

void FigureEditor::expandViews()
{
    std::vector<ViewSpec> views;
    for (const ViewSpec& view : m_spec.views) {
        const FigurePtr figure = findBuiltView(m_builder->getViews(), view);
        if (view.edits.contains("panel") || !figure || !figure->hasPlot()) {
            views.push_back(view);
            continue;
        }
        for (std::size_t index = 0; index < figure->panels.size(); ++index) {
            if (!std::holds_alternative<Notice>(figure->panels[index].content))
                views.emplace_back(view).edits["panel"] = std::to_string(index);
        }
    }
    m_spec.views = std::move(views);
}

const Panel* FigureEditor::findPanel(std::size_t index)
{
    const ViewSpec& view = m_spec.views.at(index);
    const FigurePtr figure = findBuiltView(m_builder->getViews(), view);
    if (!figure || !view.edits.contains("panel") || !describeMissingPanel(view, *figure).empty())
        return nullptr;
    return &figure->panels.at(parseNumber<std::size_t>(view.edits.at("panel")).value_or(0));
}

void FigureEditor::showSpec()
{
    const QString name = QString::fromStdString(m_spec.getName());
    setWindowTitle(tr("Figure: %1").arg(name));
    if (!m_name->isModified() && m_name->text() != name)
        m_name->setText(name);
    m_format->setCurrentIndex(std::max(0, m_format->findData(QString::fromStdString(m_spec.getFormat()))));

    ViewParameters pageDefaults;
    for (const OptionInfo& option : getPageOptions())
        pageDefaults.emplace(option.name, "");
    m_pageForm->showValues(pageDefaults, m_spec.page);
    const Page page = parsePage(m_spec.page);
    m_pageForm->setPlaceholder("width", page.width > 0 ? QString::number(page.width) : tr("Auto"));
    m_pageForm->setPlaceholder("points", QString::number(page.points));
    m_pageForm->setPlaceholder("font", QString::fromStdString(page.font));

    QStringList titles;
    m_entryIndices.clear();
    for (std::size_t index = 0; index < m_spec.views.size(); ++index) {
        const ViewSpec& view = m_spec.views[index];
        const Panel* panel = findPanel(index);
        const std::string title = view.edits.contains("title") ? view.edits.at("title") : panel ? panel->title : "";
        titles << QString::fromStdString(title.empty() ? findView(view.view).title : title);
        if (panel)
            m_entryIndices.push_back(static_cast<int>(index));
    }
    m_panelList->showPanels(m_spec.views, titles);
    const int current = m_panelList->getCurrentIndex();
    const Panel* panel = findPanel(current);
    m_panelForm->showValues(panel ? listPanelEdits(*panel) : ViewParameters(), m_spec.views[current].edits);
    const bool isHeatmap = panel && std::holds_alternative<Heatmap>(panel->content);
    m_panelForm->setLabel("y-title", isHeatmap ? tr("Colour bar title") : tr("Y axis title"));
    m_preview->setCurrentPanel(
        panel && m_tabs->currentIndex() == 1
            ? static_cast<int>(std::ranges::find(m_entryIndices, current) - m_entryIndices.begin())
            : -1);
}

void FigureEditor::showPreview(const PagePreview& preview)
{
    m_preview->setPreview(preview);
    m_exportButton->setEnabled(true);
    QStringList omissions;
    for (const PanelGeometry& panel : preview.panels)
        omissions += panel.omissions;
    omissions.removeDuplicates();
    QString message =
        tr("%1 × %2 mm.").arg(preview.millimetres.width(), 0, 'g', 5).arg(preview.millimetres.height(), 0, 'g', 5);
    if (!omissions.empty())
        message += tr(" Not shown: %1. A wider page or fewer grid columns gives more space.").arg(omissions.join(", "));
    showMessage(message);
}

void FigureEditor::showMessage(const QString& text)
{
    QStringList sentences{m_rejection};
    for (std::size_t index = 0; index < m_spec.views.size(); ++index) {
        const FigurePtr figure = findBuiltView(m_builder->getViews(), m_spec.views[index]);
        if (const std::string reason = figure ? describeMissingPanel(m_spec.views[index], *figure) : "";
            !reason.empty()) {
            sentences << tr("Panel %1 is missing: %2").arg(index + 1).arg(QString::fromStdString(reason));
            m_exportButton->setEnabled(false);
        }
    }
    sentences.removeAll(QString());
    QFont messageFont = font();
    messageFont.setBold(!sentences.empty());
    m_message->setFont(messageFont);
    m_message->setText(sentences.empty() ? text : sentences.join(' '));
    m_message->setToolTip(Qt::convertFromPlainText(m_message->text(), Qt::WhiteSpaceNormal));
}

} // namespace taskscape
