#include "core/base/limits.h"

#include "core/base/errors.h"
#include "core/base/system.h"
#include "core/base/text.h"

namespace taskscape {

namespace {

/// Below this size, querying the system for its memory takes longer than reading the data.
constexpr double minCheckedBytes = 16e6;

} // namespace

void requireMemory(double bytes, std::string_view what, std::string_view remedy)
{
    if (bytes < minCheckedBytes)
        return;
    if (const double usable = usableMemoryBytes(); bytes > usable)
        throw InputError("{} needs {} of memory, and {} is left. {}", what, shortBytes(bytes), shortBytes(usable),
                         remedy);
}

void refuseBomb(double unpackedBytes, double packedBytes, std::string_view source)
{
    // A mildly compressed archive may be larger than memory, since only its sampled members are read.
    constexpr double minCheckedRatio = 16;
    if (unpackedBytes < minCheckedBytes || unpackedBytes <= minCheckedRatio * packedBytes)
        return;
    // Decoding needs room for a converted copy.
    if (const double limit = usableMemoryBytes() / 2; unpackedBytes > limit)
        throw InputError("{} needs {} of memory once decompressed, and the limit is {}, half of what is left. It may "
                         "be a compression bomb or have a damaged header. If it is real data, save it uncompressed as "
                         ".npy or HDF5, which are read in part.",
                         source, shortBytes(unpackedBytes), shortBytes(limit));
}

} // namespace taskscape
