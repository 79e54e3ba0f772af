#include "core/base/prefault.h"

#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace taskscape {

void prefaultPages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t byteCount)
{
#ifdef MADV_POPULATE_WRITE
    // A multiple of every page size.
    constexpr std::size_t alignment = 64 << 10;
    if (std::align(alignment, alignment, data, byteCount))
        madvise(data, byteCount / alignment * alignment, MADV_POPULATE_WRITE);
#endif
}

} // namespace taskscape
