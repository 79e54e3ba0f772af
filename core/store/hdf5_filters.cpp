#include "core/base/parallel.h"
#include "core/store/compression.h"
#include "core/store/hdf5_handle.h"

#include <lzf.h>

#include <atomic>
#include <cstring>
#include <numeric>
#include <vector>

namespace taskscape {
namespace {

using Extents = std::vector<hsize_t>;
using Bytes = std::vector<std::uint8_t>;

/// h5py keeps the size of a chunk in the filter's third value.
std::size_t unpackLzf(unsigned flags, std::size_t valueCount, const unsigned* values, std::size_t packedSize,
                      std::size_t* capacity, void** buffer)
{
    if (!(flags & H5Z_FLAG_REVERSE) || valueCount < 3)
        return 0;
    void* unpacked = H5allocate_memory(values[2], false);
    const std::size_t size = unpacked ? lzf_decompress(*buffer, packedSize, unpacked, values[2]) : 0;
    if (size > 0) {
        std::swap(*buffer, unpacked);
        *capacity = values[2];
    }
    H5free_memory(unpacked);
    return size;
}

/// Moves `place` on by `steps` in its first `axes` axes, like an odometer. Returns false when it is back at 0.
bool advance(Extents& place, const Extents& steps, const Extents& ends, std::size_t axes)
{
    while (axes-- > 0) {
        place[axes] += steps[axes];
        if (place[axes] < ends[axes])
            return true;
        place[axes] = 0;
    }
    return false;
}

struct ChunkGrid {
    Extents shape;
    Extents chunk;
    std::size_t element = 0;
    bool isShuffled = false;

    [[nodiscard]] std::size_t chunkValues() const
    {
        return std::reduce(chunk.begin(), chunk.end(), hsize_t{1}, std::multiplies());
    }

    void place(const Bytes& values, const Extents& corner, std::uint8_t* whole) const
    {
        const std::size_t rank = shape.size();
        const std::size_t plane = chunkValues();
        Extents inside(rank);
        for (std::size_t axis = 0; axis < rank; ++axis)
            inside[axis] = std::min(chunk[axis], shape[axis] - corner[axis]);
        const Extents ones(rank, 1);
        Extents at(rank);
        do {
            std::size_t from = 0;
            std::size_t to = 0;
            for (std::size_t axis = 0; axis < rank; ++axis) {
                from = from * chunk[axis] + at[axis];
                to = to * shape[axis] + corner[axis] + at[axis];
            }
            std::uint8_t* out = whole + to * element;
            if (!isShuffled)
                std::memcpy(out, &values[from * element], inside.back() * element);
            for (std::size_t byte = 0; isShuffled && byte < element; ++byte) {
                for (std::size_t k = 0; k < inside.back(); ++k)
                    out[k * element + byte] = values[byte * plane + from + k];
            }
        } while (advance(at, ones, inside, rank - 1));
    }
};

std::optional<ChunkGrid> deflatedGrid(hid_t dataset)
{
    const Hdf5Handle creation(H5Dget_create_plist(dataset));
    std::vector<H5Z_filter_t> filters(std::max(0, H5Pget_nfilters(creation)));
    for (std::size_t k = 0; k < filters.size(); ++k)
        filters[k] = H5Pget_filter2(creation, k, nullptr, nullptr, nullptr, 0, nullptr, nullptr);
    const bool isShuffled = filters == std::vector{H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE};
    const Hdf5Handle space(H5Dget_space(dataset));
    const int rank = H5Sget_simple_extent_ndims(space);
    if ((!isShuffled && filters != std::vector{H5Z_FILTER_DEFLATE}) || rank < 1)
        return std::nullopt;
    ChunkGrid grid{Extents(rank), Extents(rank), H5Tget_size(Hdf5Handle(H5Dget_type(dataset))), isShuffled};
    H5Sget_simple_extent_dims(space, grid.shape.data(), nullptr);
    constexpr double maxChunkBytes = 256e6;
    if (H5Pget_chunk(creation, rank, grid.chunk.data()) != rank || grid.chunkValues() == 0 ||
        std::accumulate(grid.chunk.begin(), grid.chunk.end(), static_cast<double>(grid.element), std::multiplies()) >
            maxChunkBytes)
        return std::nullopt;
    return grid;
}

} // namespace

void registerLzfFilter()
{
    const H5Z_class2_t lzf{H5Z_CLASS_T_VERS, 32000, 0, 1, "lzf", nullptr, nullptr, unpackLzf};
    H5Zregister(&lzf);
}

bool readDeflatedChunks(hid_t dataset, void* buffer)
{
    const std::optional<ChunkGrid> grid = deflatedGrid(dataset);
    if (!grid)
        return false;
    const std::size_t chunkBytes = grid->chunkValues() * grid->element;
    constexpr std::size_t batchBytes = 32 << 20;
    std::atomic<bool> isSound = true;
    Extents corner(grid->shape.size());
    for (bool hasMore = true; hasMore && isSound;) {
        std::vector<std::pair<Extents, Bytes>> batch;
        for (; hasMore && batch.size() * chunkBytes < batchBytes;
             hasMore = advance(corner, grid->chunk, grid->shape, corner.size())) {
            hsize_t size = 0;
            std::uint32_t skippedFilters = 0;
            if (H5Dget_chunk_storage_size(dataset, corner.data(), &size) < 0 || size == 0 || size > 2 * chunkBytes + 64)
                return false;
            Bytes& packed = batch.emplace_back(corner, Bytes(size)).second;
            if (H5Dread_chunk(dataset, H5P_DEFAULT, corner.data(), &skippedFilters, packed.data()) < 0 ||
                skippedFilters != 0)
                return false;
        }
        parallelFor(std::ssize(batch), [&](Index k) {
            Bytes values(chunkBytes);
            if (inflateBlock(batch[k].second, values))
                grid->place(values, batch[k].first, static_cast<std::uint8_t*>(buffer));
            else
                isSound = false;
        });
    }
    return isSound;
}

} // namespace taskscape
