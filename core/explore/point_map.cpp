#include "core/explore/point_map.h"

#include "core/base/random.h"

namespace taskscape {
namespace {

/// `opacity` is out of 256.
Colour blendColours(Colour below, Colour above, std::uint32_t opacity)
{
    const auto blendChannels = [&](std::uint32_t channels) {
        return ((below & channels) * (256 - opacity) + (above & channels) * opacity) >> 8 & channels;
    };
    return 0xFF000000 | blendChannels(0xFF00FF) | blendChannels(0x00FF00);
}

class MapCanvas {
public:
    MapCanvas(const PointMap& map, const MapStyle& style)
        : m_map(map), m_style(style), m_pixels(style.width * style.height, style.background)
    {
    }

    /// Antialiased discs.
    void drawPoints(const Indices& points, double radius, double opacity, const std::function<Colour(Index)>& getColour)
    {
        const auto reach = static_cast<Index>(std::ceil(radius - 0.5));
        MatrixOf<std::uint32_t> coverage(2 * reach + 1, 2 * reach + 1);
        for (Index y = -reach; y <= reach; ++y) {
            for (Index x = -reach; x <= reach; ++x)
                coverage(y + reach, x + reach) =
                    std::lround(256 * opacity * std::clamp(radius + 0.5 - std::hypot(x, y), 0.0, 1.0));
        }
        for (const auto point : points) {
            const auto [centreX, centreY] = getPixel(point);
            if (!isInside(centreX, centreY))
                continue;
            const Colour colour = getColour(point);
            const Index left = std::max<Index>(centreX - reach, 0);
            const Index right = std::min(centreX + reach + 1, m_style.width);
            for (Index y = std::max<Index>(centreY - reach, 0); y < std::min(centreY + reach + 1, m_style.height);
                 ++y) {
                for (Index x = left; x < right; ++x) {
                    Colour& pixel = m_pixels[y * m_style.width + x];
                    pixel = blendColours(pixel, colour, coverage(y - centreY + reach, x - centreX + reach));
                }
            }
        }
    }

    [[nodiscard]] Index countVisible(const Indices& points) const
    {
        return std::ranges::count_if(points, [&](auto point) {
            const auto [x, y] = getPixel(point);
            return isInside(x, y);
        });
    }

    /// Contour lines of a kernel density estimate, at equal steps of its square root.
    void drawDensity(const Indices& points, const Progress& progress)
    {
        constexpr float levelCount = 4.5;
        constexpr double cellsPerSide = 110;
        const Index cellSize =
            std::max<Index>(2, std::lround(std::sqrt(m_style.width * m_style.height) / cellsPerSide));
        MatrixOf<float> levels = MatrixOf<float>::Zero(m_style.height / cellSize + 2, m_style.width / cellSize + 2);
        for (const auto point : points) {
            if (const auto [x, y] = getPixel(point); isInside(x, y))
                ++levels((y + cellSize / 2) / cellSize, (x + cellSize / 2) / cellSize);
        }
        // Each pass adds half a squared cell to the kernel's variance. Fewer points need a wider kernel.
        const Index passCount = std::lround(std::clamp(160 / std::cbrt(levels.sum() + 1), 4.0F, 24.0F));
        for (Index pass = 0; pass < 2 * passCount; ++pass) {
            MatrixOf<float> blurred = 2 * levels;
            blurred.topRows(levels.rows() - 1) += levels.bottomRows(levels.rows() - 1);
            blurred.bottomRows(levels.rows() - 1) += levels.topRows(levels.rows() - 1);
            levels = blurred.transpose() / 4;
        }
        levels = levelCount * (levels / std::max(levels.maxCoeff(), 1e-30F)).cwiseSqrt();
        const auto size = static_cast<float>(cellSize);
        for (Index y = 0; y < m_style.height; ++y) {
            progress.throwIfCancelled();
            const float* upper = &levels(y / cellSize, 0);
            const float* lower = &levels(y / cellSize + 1, 0);
            const float v = static_cast<float>(y % cellSize) / size;
            for (Index cell = 0; cell * cellSize < m_style.width; ++cell) {
                const float leftRise = lower[cell] - upper[cell];
                const float rightRise = lower[cell + 1] - upper[cell + 1];
                const float left = upper[cell] + v * leftRise;
                const float right = upper[cell + 1] + v * rightRise;
                const float lineWidth = static_cast<float>(m_style.pixelRatio) *
                                            std::hypot(right - left, (leftRise + rightRise) / 2) / size +
                                        1e-6F;
                for (Index x = cell * cellSize;
                     std::max(left, right) > 0.5 && x < std::min((cell + 1) * cellSize, m_style.width); ++x) {
                    const float level = left + (right - left) * static_cast<float>(x - cell * cellSize) / size;
                    const auto nearest = static_cast<float>(std::max(1L, std::lround(level)));
                    if (const float coverage = 1 - std::abs(level - nearest) / lineWidth; coverage > 0) {
                        Colour& pixel = m_pixels[y * m_style.width + x];
                        pixel = blendColours(pixel, m_style.foreground, std::lround(coverage * (40 + 22 * nearest)));
                    }
                }
            }
        }
    }

    [[nodiscard]] std::vector<Colour> takePixels() { return std::move(m_pixels); }

private:
    [[nodiscard]] std::pair<Index, Index> getPixel(Index point) const
    {
        const MapTransform& transform = m_style.transform;
        return {static_cast<Index>(std::floor(m_map.points(point, 0) * transform.scale + transform.offsetX)),
                static_cast<Index>(std::floor(m_map.points(point, 1) * transform.scale + transform.offsetY))};
    }

    [[nodiscard]] bool isInside(Index x, Index y) const
    {
        return x >= 0 && y >= 0 && x < m_style.width && y < m_style.height;
    }

    const PointMap& m_map;
    const MapStyle& m_style;
    std::vector<Colour> m_pixels;
};

} // namespace

PointMap makePointMap(const SampleEmbedding& embedding, const SampleIndex& index)
{
    std::vector<std::pair<std::int32_t, std::int32_t>> rowsAndPoints;
    for (std::int32_t point = 0; point < std::ssize(embedding.rows); ++point) {
        if (const auto row = index.findRow(embedding.rows[point]))
            rowsAndPoints.emplace_back(*row, point);
    }
    std::ranges::sort(rowsAndPoints);
    PointMap map;
    if (rowsAndPoints.empty())
        return map;
    map.rows.append_range(rowsAndPoints | std::views::keys);
    map.points = embedding.points(Indices(std::from_range, rowsAndPoints | std::views::values), Eigen::all);
    map.points.col(1) *= -1;
    const Eigen::RowVector2f minimum = map.points.colwise().minCoeff();
    const Eigen::RowVector2f span = map.points.colwise().maxCoeff() - minimum;
    const float extent = std::max(span.maxCoeff(), 1e-30F);
    map.points = ((map.points.rowwise() - (minimum + span / 2)) / extent).array() + 0.5F;
    map.width = span[0] / extent;
    map.height = span[1] / extent;
    map.drawingOrder = Random(0).permutation(std::ssize(map.rows));
    return map;
}

PointColours computePointColours(const SampleTable& table, const PointMap& map, Index column, const Progress& progress)
{
    PointColours colours{table.readColumn(column, map.rows, progress)};
    ColumnValues& values = colours.values;
    values.sortCategories(progress);
    if (column == SampleTable::taskColumn) {
        values.categories.resize(table.taskCount());
        std::ranges::transform(table.getTasks(), values.categories.begin(),
                               [](const auto& task) { return task.spec.name; });
        std::ranges::transform(map.rows, values.numbers.begin(), [&](auto row) { return table.getTask(row); });
    }
    std::vector<double> sorted = values.numbers;
    std::erase_if(sorted, isMissingValue);
    if (values.isCategorical || sorted.empty())
        return colours;
    std::ranges::sort(sorted);
    // The few highest values are what an audit's scores are for.
    const bool isScore = table.getField(column).schema.reason == auditColumnReason;
    const std::size_t tailCount = isScore ? 0 : sorted.size() / 100;
    const std::size_t clipped = sorted[tailCount] == sorted[sorted.size() - 1 - tailCount] ? 0 : tailCount;
    colours.minimum = sorted[clipped];
    colours.maximum = sorted[sorted.size() - 1 - clipped];
    for (double& number : values.numbers)
        number = (number - colours.minimum) / std::max(colours.maximum - colours.minimum, 1e-300);
    return colours;
}

std::vector<Colour> renderPointMap(const PointMap& map, const PointColours& colours, const RowOrder& order,
                                   const RowMask* selected, const MapStyle& style, const Progress& progress)
{
    constexpr Index minDensityPointCount = 50;
    const auto isSelected = [&](auto row) { return (*selected)[row] != 0; };
    const bool mutesUnselected = selected && std::ranges::count_if(map.rows, isSelected) > 1;
    Indices active;
    Indices muted;
    for (const auto point : map.drawingOrder) {
        const auto row = map.rows[point];
        ((mutesUnselected ? isSelected(row) : order.positions[row] >= 0) ? active : muted).push_back(point);
    }
    MapCanvas canvas(map, style);
    const Index activeCount = canvas.countVisible(active);
    const auto chooseRadius = [&](Index pointCount) {
        const double spacing =
            std::sqrt(static_cast<double>(style.width * style.height) / static_cast<double>(pointCount + 1));
        return std::clamp(0.2 * spacing, 0.9 * style.pixelRatio, 3.5 * style.pixelRatio);
    };
    const double mutedRadius = chooseRadius(activeCount + canvas.countVisible(muted));
    const Colour faded = blendColours(style.background, style.muted, 96);
    canvas.drawPoints(muted, 0.8 * mutedRadius, 0.8, [&](Index) { return faded; });
    progress.throwIfCancelled();
    std::array<Colour, 256> gradient{};
    for (std::size_t level = 0; level < gradient.size(); ++level)
        gradient.at(level) = colourAt(ColourMap::Sequential, static_cast<double>(level) / 255);
    canvas.drawPoints(active, std::sqrt(mutedRadius * chooseRadius(activeCount)), 0.8, [&](Index point) {
        const double value = colours.values.numbers[point];
        if (std::isnan(value))
            return style.muted;
        return colours.values.isCategorical ? style.categoryColours[std::lround(value) % style.categoryColours.size()]
                                            : gradient.at(std::lround(255 * std::clamp(value, 0.0, 1.0)));
    });
    if (style.showsDensity && activeCount >= minDensityPointCount)
        canvas.drawDensity(active, progress);
    return canvas.takePixels();
}

std::optional<Index> findNearestPoint(const PointMap& map, const RowOrder& order, double x, double y, double radius)
{
    std::optional<Index> nearest;
    double lowestScore = HUGE_VAL;
    for (Index point = 0; point < std::ssize(map.rows); ++point) {
        const double squared = Eigen::Vector2d(map.points(point, 0) - x, map.points(point, 1) - y).squaredNorm();
        if (squared > radius * radius)
            continue;
        if (const double score = squared + (order.positions[map.rows[point]] < 0 ? radius * radius : 0);
            score < lowestScore) {
            lowestScore = score;
            nearest = point;
        }
    }
    return nearest;
}

RowMask findRowsInPolygon(const PointMap& map, const Matrix& polygon, Index rowCount)
{
    RowMask mask(rowCount);
    for (Index point = 0; point < std::ssize(map.rows); ++point) {
        const double x = map.points(point, 0);
        const double y = map.points(point, 1);
        bool isInside = false;
        for (Index vertex = 0, previous = polygon.rows() - 1; vertex < polygon.rows(); previous = vertex++) {
            const double fromY = polygon(previous, 1);
            const double toY = polygon(vertex, 1);
            if ((fromY > y) != (toY > y))
                isInside ^= x < std::lerp(polygon(previous, 0), polygon(vertex, 0), (y - fromY) / (toY - fromY));
        }
        mask[map.rows[point]] = isInside ? 1 : 0;
    }
    return mask;
}

} // namespace taskscape
