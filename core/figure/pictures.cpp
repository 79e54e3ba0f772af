#include "core/figure/excerpt.h"
#include "core/figure/views.h"

namespace taskscape {

Pictures::Pictures(const Result& result) : m_result(result)
{
    requireRows(result);
    Index width = result.inputs.tasks.front()->features()->width();
    std::vector<Features> some;
    for (const TaskPtr& task : result.inputs.tasks) {
        if (task->features()->width() == width)
            some.push_back(task->features()->selectRows(spreadIndices(task->rows(), 1 + 400 / result.taskCount())));
    }
    const Matrix values = stackRows(some).values();
    if (const auto& space = result.inputs.space) {
        m_image = space->finalImage();
        // Flat rows of pixels are compared as a table, but are best seen as images.
        if (!space->image && !space->encoding && space->finalWidth() == space->width &&
            !result.inputs.datasets.empty() && result.inputs.datasets.front().dataset->width() == width)
            m_image = shapeAsPicture(*result.inputs.datasets.front().dataset);
    }
    m_low = m_image ? RowVector::Constant(width, values.minCoeff()) : RowVector(values.colwise().minCoeff());
    m_high = m_image ? RowVector::Constant(width, values.maxCoeff()) : RowVector(values.colwise().maxCoeff());
}

Picture Pictures::of(const RowVector& values) const
{
    constexpr Index maxSide = 96;
    const bool isKnown = values.size() == m_low.size();
    const RowVector low = isKnown ? m_low : RowVector::Constant(values.size(), values.minCoeff());
    const RowVector span = (isKnown ? m_high : RowVector::Constant(values.size(), values.maxCoeff())) - low;
    Features levels{Matrix((values - low).cwiseQuotient(span.cwiseMax(1e-300)).cwiseMax(0).cwiseMin(1))};
    if (!m_image) {
        const Index shown = std::min(values.size(), maxSide * maxSide);
        const auto width = static_cast<Index>(std::ceil(std::sqrt(shown)));
        Picture grid{divideUp(shown, width), width, std::vector<Colour>(divideUp(shown, width) * width, missingColour)};
        std::transform(std::get<Matrix>(levels.stored).data(), std::get<Matrix>(levels.stored).data() + shown,
                       grid.pixels.begin(), [](double level) { return colourAt(ColourMap::Sequential, level); });
        return grid;
    }
    const Index shrink = divideUp(std::max(m_image->height, m_image->width), maxSide);
    Picture picture{divideUp(m_image->height, shrink), divideUp(m_image->width, shrink)};
    const Matrix rgb = 255 * redrawImages(levels, *m_image, {{picture.height, picture.width, 3}}).values();
    const Matrix triples = rgb.reshaped<Eigen::RowMajor>(rgb.size() / 3, 3);
    for (const auto& pixel : triples.rowwise())
        picture.pixels.push_back(0xFF000000 | std::lround(pixel[0]) << 16 | std::lround(pixel[1]) << 8 |
                                 std::lround(pixel[2]));
    return picture;
}

std::vector<Gallery::Tile> Pictures::makeTiles(const Selection& samples) const
{
    constexpr Index maxImageSize = 128;
    constexpr Index maxTextWidth = 600;
    constexpr Index descriptionWidth = 80;
    constexpr Index descriptionLineCount = 12;
    const bool hasTexts = areTexts();
    const bool hasFiles = hasOriginalImages(m_result);
    std::vector<Gallery::Tile> tiles;
    std::map<Index, Indices> tilesByTask;
    tiles.reserve(samples.size());
    for (const Item& item : samples) {
        Gallery::Tile& tile = tiles.emplace_back(Gallery::Tile{{}, {}, formatName(m_result, item), {item}});
        if (hasTexts) {
            const std::string_view text = markIfEmpty(getOriginalText(m_result, item.task, item.row.value()));
            const TaskInfo& info = m_result.tasks[item.task];
            tile.caption = fmt::format("row {}{}", info.sourceRows[item.row.value()],
                                       info.classCount() > 1 ? ", class " + info.classNames[item.label.value()] : "");
            tile.text = makeExcerpt(text, maxTextWidth);
            tile.description += '\n' + makeWrappedExcerpt(text, descriptionWidth, descriptionLineCount);
        } else if (hasFiles) {
            tilesByTask[item.task].push_back(static_cast<std::int32_t>(tiles.size()) - 1);
        } else {
            tile.picture = of(m_result.inputs.tasks[item.task]->features()->values(item.row.value(), 1));
        }
    }
    for (const auto& [task, indices] : tilesByTask) {
        const NamedDataset& named = m_result.inputs.datasets[task];
        const Indices& kept = named.dataset->kept;
        Indices rows;
        for (const auto index : indices) {
            const auto fileRow = m_result.tasks[task].sourceRows[samples[index].row.value()];
            rows.push_back(kept.empty()
                               ? fileRow
                               : static_cast<std::int32_t>(std::ranges::lower_bound(kept, fileRow) - kept.begin()));
        }
        std::vector<Picture> pictures = loadOriginalImages(named, rows, maxImageSize);
        for (std::size_t index = 0; index < indices.size(); ++index)
            tiles[indices[index]].picture = std::move(pictures[index]);
    }
    return tiles;
}

Index Pictures::typicalRow(const Item& item) const
{
    const auto [first, count] = getRows(m_result, item);
    Indices rows = spreadIndices(count, 100);
    std::ranges::for_each(rows, [start = first](auto& row) { row += start; });
    const Matrix values = m_result.inputs.tasks[item.task]->features()->selectRows(rows).values();
    Index nearest = 0;
    (values.rowwise() - values.colwise().mean().eval()).rowwise().squaredNorm().minCoeff(&nearest);
    return rows[nearest];
}

} // namespace taskscape
