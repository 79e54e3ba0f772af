#include "core/import/concatenate_columns.h"

#include "core/base/limits.h"
#include "core/base/parallel.h"

namespace taskscape {
namespace {

constexpr Index tileWidth = 4;

/// Copies rows of adjacent single columns of one type. A few columns at a time keep both the reads and the writes
/// sequential.
template <typename T, typename Stored>
void copyColumnTile(std::span<const FeaturesPtr> parts, Index firstRow, View<T> out)
{
    std::array<const Stored*, tileWidth> columns{};
    std::ranges::transform(parts, columns.begin(), [&](const FeaturesPtr& part) {
        return std::get<MatrixOf<Stored>>(part->stored).data() + firstRow;
    });
    for (Index row = 0; row < out.rows; ++row) {
        T* values = out.at(row, 0);
        for (Index column = 0; column < tileWidth; ++column)
            values[column] = static_cast<T>(columns[column][row]);
    }
}

} // namespace

Features concatenateColumns(const std::vector<FeaturesPtr>& parts, const std::string& source)
{
    // A chunk of the result stays in the cache while each column is scattered into it.
    constexpr Index chunkBytes = 32 << 10;
    Index width = 0;
    for (const FeaturesPtr& part : parts)
        width += part->width();
    const Features& widest = **std::ranges::max_element(parts, {}, &Features::valueBytes);
    const Index rowBytes = width * static_cast<Index>(widest.valueBytes());
    requireMemory(static_cast<double>(widest.rows()) * static_cast<double>(rowBytes), source, "Save fewer rows.");
    std::vector<std::span<const FeaturesPtr>> tiles;
    for (std::span rest(parts); !rest.empty(); rest = rest.subspan(tiles.back().size())) {
        const bool isTile =
            std::ssize(rest) >= tileWidth && std::ranges::all_of(rest.first(tileWidth), [&](const FeaturesPtr& part) {
                return part->width() == 1 && part->stored.index() == rest.front()->stored.index();
            });
        tiles.push_back(rest.first(isTile ? tileWidth : 1));
    }
    return visitDense(
        [&]<typename T>(const MatrixOf<T>&) {
            MatrixOf<T> matrix = largeMatrix<T>(widest.rows(), width);
            const Index chunkRowCount = std::max<Index>(chunkBytes / rowBytes, 256);
            parallelChunks(matrix.rows(), 32 * chunkRowCount, [&](Index begin, Index rowCount) {
                for (Index first = begin; first < begin + rowCount; first += chunkRowCount) {
                    const Index count = std::min(chunkRowCount, begin + rowCount - first);
                    Index offset = 0;
                    for (const auto tile : tiles) {
                        visitDense(
                            [&]<typename Stored>(const MatrixOf<Stored>& values) {
                                const Index columnCount = std::ssize(tile) * values.cols();
                                auto block = matrix.block(first, offset, count, columnCount);
                                if (tile.size() > 1)
                                    copyColumnTile<T, Stored>(tile, first, makeView(block));
                                else if (columnCount == 1)
                                    block.col(0) = values.col(0).segment(first, count).template cast<T>();
                                else
                                    block = values.middleRows(first, count).template cast<T>();
                                offset += columnCount;
                            },
                            tile.front()->stored);
                    }
                }
            });
            return Features{std::move(matrix)};
        },
        widest.stored);
}

} // namespace taskscape
