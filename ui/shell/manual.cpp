#include "ui/shell/manual.h"

#include "core/report/method_definitions.h"
#include "core/report/report.h"
#include "ui/dialogs/dialog_frame.h"
#include "ui/icons.h"

#include <QDesktopServices>
#include <QFile>
#include <QListWidget>
#include <QMenu>
#include <QMessageBox>
#include <QRegularExpression>
#include <QTextBlock>
#include <QTextBrowser>
#include <QTextTable>

namespace taskscape {
namespace {

/// Shows the Markdown pages among the resources, with their images at most as wide as the text.
class ManualBrowser final : public QTextBrowser {
public:
    ManualBrowser()
    {
        setOpenLinks(false);
        document()->setDocumentMargin(20);
        connect(this, &QTextBrowser::anchorClicked, this, [this](const QUrl& link) {
            // QTextBrowser has already resolved a relative link against the current page.
            if (link.scheme() != "qrc")
                QDesktopServices::openUrl(link);
            else if (link.path().endsWith(".md"))
                showPage(link);
        });
    }

    void showPage(const QUrl& page)
    {
        // The Markdown importer would otherwise lay the page out again after every table cell.
        document()->setLayoutEnabled(false);
        setSource(page.adjusted(QUrl::RemoveFragment), QTextDocument::MarkdownResource);
        applyStyle();
        document()->setLayoutEnabled(true);
        // Markdown headings have no anchors, so a fragment is matched by the heading's letters.
        const auto getLetters = [](const QString& text) {
            return text.toLower().removeIf([](QChar letter) { return !letter.isLetterOrNumber(); });
        };
        for (QTextBlock block = document()->begin(); page.hasFragment() && block.isValid(); block = block.next()) {
            if (block.blockFormat().headingLevel() > 0 && getLetters(block.text()) == getLetters(page.fragment())) {
                moveCursor(QTextCursor::End);
                setTextCursor(QTextCursor(block));
            }
        }
    }

    QVariant loadResource(int type, const QUrl& name) override
    {
        constexpr int maxImageWidth = 700;
        if (type != QTextDocument::ImageResource)
            return QTextBrowser::loadResource(type, name);
        return QImage(':' + source().resolved(name).path()).scaledToWidth(maxImageWidth, Qt::SmoothTransformation);
    }

private:
    static bool isFenced(const QTextBlock& block)
    {
        return block.blockFormat().hasProperty(QTextFormat::BlockCodeFence);
    }

    /// A style sheet does not reach a Markdown document.
    void applyStyle()
    {
        QTextCursor edit(document());
        edit.beginEditBlock();
        for (QTextBlock block = document()->begin(); block.isValid(); block = block.next()) {
            QTextCursor cursor(block);
            QTextBlockFormat format;
            // A block's background does not cover its line spacing.
            format.setLineHeight(isFenced(block) ? 0 : 4, QTextBlockFormat::LineDistanceHeight);
            if (block.blockFormat().headingLevel() > 1)
                format.setTopMargin(20);
            // Shading separates a command's fenced output from the indented command above it.
            if (isFenced(block)) {
                format.setBackground(palette().window());
                if (!isFenced(block.previous()))
                    format.setTopMargin(8);
            }
            cursor.mergeBlockFormat(format);
        }
        for (QTextFrame* frame : document()->rootFrame()->childFrames()) {
            if (auto* table = qobject_cast<QTextTable*>(frame)) {
                QTextTableFormat format = table->format();
                format.setBorderCollapse(true);
                format.setBorderBrush(palette().mid());
                format.setCellPadding(5);
                format.setTopMargin(8);
                format.setBottomMargin(8);
                table->setFormat(format);
            }
        }
        edit.endEditBlock();
    }
};

QString readPage(const QString& fileName)
{
    QFile file(":/docs/" + fileName);
    return file.open(QIODevice::ReadOnly) ? QString::fromUtf8(file.readAll()) : QString();
}

/// Returns the file names of index.md and of the pages that it links to, in the order of the links.
QStringList listPages()
{
    QStringList fileNames{"index.md"};
    const QString index = readPage(fileNames.front());
    for (const QRegularExpressionMatch& link : QRegularExpression(R"(\]\(([\w-]+\.md)\))").globalMatch(index))
        fileNames.append(link.captured(1));
    fileNames.removeDuplicates();
    return fileNames;
}

void showManual(QWidget& window, const QString& fileName)
{
    auto* dialog = new DialogFrame(&window, QWidget::tr("Taskscape Manual"));
    auto* contents = new QListWidget;
    auto* browser = new ManualBrowser;
    for (const QString& pageName : listPages()) {
        auto* item = new QListWidgetItem(readPage(pageName).section('\n', 0, 0).mid(2), contents);
        item->setData(Qt::UserRole, QUrl("qrc:/docs/" + pageName));
        item->setSizeHint({0, 26});
        if (pageName == fileName)
            contents->setCurrentItem(item);
    }
    contents->setFixedWidth(240);
    const auto showCurrent = [=] { browser->showPage(contents->currentItem()->data(Qt::UserRole).toUrl()); };
    QObject::connect(contents, &QListWidget::currentRowChanged, browser, showCurrent);
    showCurrent();
    QObject::connect(browser, &QTextBrowser::sourceChanged, contents, [contents](const QUrl& page) {
        const QSignalBlocker blocker(contents);
        contents->setCurrentRow(static_cast<int>(listPages().indexOf(page.fileName())));
    });
    auto* columns = new QHBoxLayout;
    columns->addWidget(contents);
    columns->addWidget(browser, 1);
    dialog->body().addLayout(columns);
    dialog->resize(1100, 700);
    dialog->show();
}

void showMethodDefinitions(QWidget& window)
{
    auto* dialog = new DialogFrame(&window, QWidget::tr("The Methods"));
    QString html = "<table cellspacing=0 cellpadding=5>";
    for (const MethodInfo& info : methodInfos)
        html += QString("<tr><td><b>%1</b></td><td>%2</td></tr>")
                    .arg(QString::fromStdString(getPlainTitle(info.method)),
                         QString::fromUtf8(getMethodDefinition(info.method)).toHtmlEscaped());
    auto* browser = new QTextBrowser;
    browser->setHtml(html + "</table>");
    dialog->body().addWidget(browser);
    dialog->resize(820, 640);
    dialog->show();
}

} // namespace

void addHelpActions(QMenu& menu, QWidget& window)
{
    menu.addAction(getIcon("book"), QWidget::tr("&Manual"), QKeySequence::HelpContents, &window,
                   [&window] { showManual(window, "index.md"); });
    menu.addAction(QWidget::tr("&Tour"), &window, [&window] { showManual(window, "tour.md"); });
    menu.addAction(QWidget::tr("Method &Definitions"), &window, [&window] { showMethodDefinitions(window); });
    menu.addAction(QWidget::tr("&About Taskscape"), &window, [&window] {
        auto* box = new QMessageBox(
            QMessageBox::NoIcon, QWidget::tr("About Taskscape"),
            QWidget::tr(
                "Taskscape %1 shows how alike classification tasks are, by the Optimal Transport Dataset Distance "
                "(OTDD) and Wasserstein Task Embeddings (WTE).\n\nIt uses Qt, QCustomPlot and Bootstrap Icons.")
                .arg(TASKSCAPE_VERSION),
            QMessageBox::Close, &window);
        box->setAttribute(Qt::WA_DeleteOnClose);
        box->open();
    });
}

} // namespace taskscape
