#include "core/base/memory.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace taskscape {

void preferHugePages([[maybe_unused]] void* data, [[maybe_unused]] std::size_t bytes)
{
#ifdef MADV_HUGEPAGE
    constexpr std::size_t hugePage = 2 << 20;
    if (std::align(hugePage, hugePage, data, bytes))
        madvise(data, bytes / hugePage * hugePage, MADV_HUGEPAGE);
#endif
}

} // namespace taskscape
