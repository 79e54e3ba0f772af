#include "ui/plot/export_figure.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/figure/figure_text.h"
#include "core/figure/html_report.h"
#include "ui/plot/figure_layout.h"
#include "ui/plot/svg_fonts.h"

#include <QBuffer>
#include <QPdfWriter>
#include <QSvgGenerator>
#include <QThread>

namespace taskscape {
namespace {

constexpr double millimetresPerInch = 25.4;

/// A figure on a page. It is constructed on the QApplication's thread, because QCustomPlot is a widget. That widget is
/// never shown, so one other thread can then lay it out and paint it.
class Sheet {
public:
    Sheet(FigurePtr figure, const Page& page, const VectorLimits& limits = {})
        : m_figure(std::move(figure)), m_page(page),
          m_style{.font = QString::fromStdString(page.font), .limits = limits},
          m_pixelsPerMillimetre(textPixels * 72 / page.points / millimetresPerInch), m_plot(new QCustomPlot)
    {
        // The smallest text that journals accept.
        constexpr double minPoints = 5;
        m_style.minFontSize = std::clamp(qCeil(textPixels * minPoints / page.points), 8, 10);
        // The constructor queues a replot, which would run beside the worker.
        QCoreApplication::removePostedEvents(m_plot, QEvent::MetaCall);
        m_layout = FigureLayout::install(*m_plot, *m_figure, m_style);
        m_layout->setUsesNaturalHeight(page.height == 0);
    }
    Sheet(const Sheet&) = delete;
    Sheet& operator=(const Sheet&) = delete;
    ~Sheet()
    {
        if (QThread::currentThread() == m_plot->thread())
            delete m_plot;
        else
            m_plot->deleteLater();
    }

    /// Must precede the other functions.
    void layOut()
    {
        m_size = {m_page.width > 0 ? m_page.width : computeDefaultWidth(), m_page.height};
        applyColumnCount(m_figure->columns > 0 ? m_figure->columns : chooseColumnCount());
    }

    [[nodiscard]] QSize pixels() const { return (m_size * m_pixelsPerMillimetre).toSize(); }

    [[nodiscard]] PagePreview makePreview(QSize maxSize) const
    {
        const double scale = QSizeF(pixels()).scaled(maxSize, Qt::KeepAspectRatio).width() / pixels().width();
        return {maxSize.isEmpty() ? QImage() : image(scale), m_size, pixels(), m_layout->getGeometries()};
    }

    void writePdf(QIODevice& device) const
    {
        constexpr int resolution = 720;
        QPdfWriter writer(&device);
        writer.setCreator("Taskscape " TASKSCAPE_VERSION);
        writer.setDocumentXmpMetadata(
            QString(
                R"(<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">)"
                R"(<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:source>%1</dc:source>)"
                "</rdf:Description></rdf:RDF></x:xmpmeta>")
                .arg(provenance().toHtmlEscaped())
                .toUtf8());
        writer.setResolution(resolution);
        writer.setPageLayout(
            {QPageSize(m_size, QPageSize::Millimeter, {}, QPageSize::ExactMatch), QPageLayout::Portrait, {}});
        paint(writer, resolution / millimetresPerInch / m_pixelsPerMillimetre);
    }

    void writeSvg(QIODevice& device) const
    {
        QBuffer drawn;
        QSvgGenerator generator;
        generator.setOutputDevice(&drawn);
        // Qt writes these two as they are given.
        generator.setTitle(QString::fromStdString(m_figure->name).toHtmlEscaped());
        generator.setDescription(provenance().toHtmlEscaped());
        generator.setResolution(254);
        generator.setSize((m_size * 10).toSize());
        generator.setViewBox(QRect({}, pixels()));
        paint(generator, 1);
        device.write(withEmbeddedFonts(drawn.data(), m_style.font));
    }

    [[nodiscard]] QImage image(double scale) const
    {
        QImage image(pixels() * scale, QImage::Format_RGB32);
        image.fill(Qt::white);
        paint(image, scale);
        const int dotsPerMetre = qRound(1000 * scale * m_pixelsPerMillimetre);
        image.setDotsPerMeterX(dotsPerMetre);
        image.setDotsPerMeterY(dotsPerMetre);
        image.setText("Description", provenance());
        return image;
    }

private:
    [[nodiscard]] QString provenance() const { return QString::fromStdString(m_figure->provenance); }

    [[nodiscard]] double getMaxRowAspect(Index columnCount) const
    {
        return m_figure->panels.empty() ? 1 : std::ranges::max(PanelGrid(*m_figure, columnCount).aspects);
    }

    /// In millimetres, for a page that has no venue.
    [[nodiscard]] double computeDefaultWidth() const
    {
        constexpr double twoColumnWidth = 183;
        double rowHeight = 280;
        for (const Panel& panel : m_figure->panels) {
            const auto* heatmap = std::get_if<Heatmap>(&panel.content);
            const auto size =
                heatmap ? static_cast<double>(std::max(heatmap->values.rows(), heatmap->values.cols())) : 0;
            rowHeight = std::max(rowHeight, heatmap ? std::max(std::min(150 + 45 * size, 560.0), 150 + 9 * size) : 460);
        }
        return std::min(twoColumnWidth, rowHeight * getMaxRowAspect(m_figure->panelsInRow()) / m_pixelsPerMillimetre);
    }

    void applyColumnCount(Index columnCount)
    {
        constexpr int bottomMargin = 5;
        m_layout->setColumnCount(columnCount);
        m_layout->setOuterRect({QPoint(), pixels()});
        m_layout->update(QCPLayoutElement::upLayout);
        if (m_page.height == 0)
            m_size.setHeight(std::ceil((m_layout->getUsedHeight() + bottomMargin) / m_pixelsPerMillimetre));
    }

    /// The most panels in a row that are still legible, or fewer if that omits less and fits on a page.
    [[nodiscard]] Index chooseColumnCount()
    {
        constexpr double minRowHeight = 160;
        constexpr double maxPageMillimetres = 200;
        Index best = m_figure->panelsInRow();
        while (best > 1 && pixels().width() / getMaxRowAspect(best) < minRowHeight)
            --best;
        qsizetype minOmissionCount = std::numeric_limits<qsizetype>::max();
        for (Index count = best; count >= 1 && minOmissionCount > 0; --count) {
            applyColumnCount(count);
            qsizetype omissionCount = 0;
            for (const PanelGeometry& panel : m_layout->getGeometries())
                omissionCount += panel.omissions.size();
            if (count == best || (omissionCount < minOmissionCount && m_size.height() <= maxPageMillimetres)) {
                minOmissionCount = omissionCount;
                best = count;
            }
        }
        return best;
    }

    void paint(QPaintDevice& device, double scale) const
    {
        QCPPainter painter(&device);
        painter.setMode(QCPPainter::pmVectorized, device.devType() != QInternal::Image);
        painter.setMode(QCPPainter::pmNonCosmetic);
        // Without this, Qt stores a PDF's images as JPEG.
        painter.setRenderHint(QPainter::LosslessImageRendering);
        painter.scale(scale, scale);
        m_plot->toPainter(&painter, pixels().width(), pixels().height());
    }

    FigurePtr m_figure;
    Page m_page;
    PlotStyle m_style;
    double m_pixelsPerMillimetre;
    QCustomPlot* m_plot;
    FigureLayout* m_layout = nullptr;
    /// In millimetres.
    QSizeF m_size;
};

std::string bytesFrom(const std::function<void(QIODevice&)>& write)
{
    QBuffer buffer;
    buffer.open(QIODevice::WriteOnly);
    write(buffer);
    return buffer.data().toStdString();
}

std::function<std::string()> prepareSheet(const std::shared_ptr<Sheet>& sheet, std::string format)
{
    return [sheet, format = std::move(format)] {
        sheet->layOut();
        return bytesFrom([&](QIODevice& device) {
            if (format == "png")
                sheet->image(3).save(&device, "PNG");
            else
                format == "pdf" ? sheet->writePdf(device) : sheet->writeSvg(device);
        });
    };
}

/// Keeps a report under 10 MB: an SVG shape takes about 300 bytes, and a pixel of noise at most 4.
VectorLimits computeReportLimits(const std::vector<FigurePtr>& figures)
{
    constexpr Index maxShapeCount = 900;
    constexpr double pixelBudget = 1.5e6;
    double imageCount = 0;
    for (const FigurePtr& figure : figures) {
        for (const Panel& panel : figure->panels) {
            const auto* heatmap = std::get_if<Heatmap>(&panel.content);
            imageCount += heatmap && heatmap->values.size() > maxShapeCount ? 1 : 0;
        }
    }
    return {maxShapeCount, maxShapeCount, qFloor(std::sqrt(pixelBudget / std::max(imageCount, 2.0))), 600};
}

} // namespace

std::function<std::string()> prepareExport(const FigurePtr& figure, std::string_view format, const Page& page)
{
    if (!std::ranges::contains(exportFormats, format))
        throw InputError("A figure cannot be saved as \"{}\". End the name with one of .{}.", format,
                         fmt::join(exportFormats, ", ."));
    if (format == "csv" || format == "tex")
        return [figure, getText = format == "csv" ? figureCsv : figureLatex] { return getText(*figure); };
    return prepareSheet(std::make_shared<Sheet>(figure, page), std::string(format));
}

std::map<std::string, std::function<std::string()>> prepareFiles(const FigurePtr& figure, const std::string& format,
                                                                 const Page& page)
{
    // A 500 × 500 matrix is 5 MB as CSV, and no page holds a table of more than 50 × 50.
    constexpr Index maxCsvValueCount = 250'000;
    constexpr Index maxLatexValueCount = 2500;
    std::map<std::string, std::function<std::string()>> files;
    if (!figure->hasPlot())
        return files;
    files[figure->name + "." + format] = prepareExport(figure, format, page);
    const Index valueCount = countLargestPanelValues(*figure);
    const bool hasTables = !figure->report.tables.empty();
    std::string omissions;
    for (const auto& [extension, maxCount, usesTables] :
         {std::tuple("csv", maxCsvValueCount, hasTables && figure->isAnswer), {"tex", maxLatexValueCount, hasTables}}) {
        if (valueCount <= maxCount || usesTables || format == extension)
            files[figure->name + "." + extension] = prepareExport(figure, extension);
        else
            omissions +=
                fmt::format("{0}.{1} was not written: a panel has {2} values, and the limit is {3}. To write it, "
                            "give the figure the format {1} in the app or in a project.\n",
                            figure->name, extension, withCommas(valueCount), withCommas(maxCount));
    }
    if (!omissions.empty())
        files[figure->name + "-omitted.txt"] = [omissions] { return omissions; };
    for (std::size_t k = figure->isAnswer ? 1 : 0; k < figure->report.tables.size(); ++k)
        files[fmt::format("{}-{}.csv", figure->name, figure->report.tables[k].key)] = [figure, k] {
            return formatCsv(figure->report.tables[k]);
        };
    return files;
}

std::function<std::string()> prepareReport(const ResultPtr& result, const std::vector<FigurePtr>& figures)
{
    const VectorLimits limits = computeReportLimits(figures);
    std::vector<std::pair<FigurePtr, std::function<std::string()>>> drawings;
    for (const FigurePtr& figure : figures) {
        if (figure->hasPlot())
            drawings.emplace_back(figure, prepareSheet(std::make_shared<Sheet>(figure, Page(), limits), "svg"));
    }
    return [result, drawings = std::move(drawings)] {
        std::vector<ReportFigure> drawn;
        drawn.reserve(drawings.size());
        for (const auto& [figure, drawSvg] : drawings)
            drawn.push_back({figure, drawSvg()});
        return htmlReport(*result, drawn);
    };
}

std::function<PagePreview()> preparePreview(const FigurePtr& figure, const Page& page, QSize maxSize)
{
    return [sheet = std::make_shared<Sheet>(figure, page), maxSize] {
        sheet->layOut();
        return sheet->makePreview(maxSize);
    };
}

} // namespace taskscape
