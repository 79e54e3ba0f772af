#include "core/base/hash.h"

#include <fmt/format.h>
#include <xxhash.h>
// Gives the same digests with the widest instructions that the processor has.
#if __has_include(<xxh_x86dispatch.h>) && defined(__x86_64__)
#include <xxh_x86dispatch.h>
#endif

namespace taskscape {

std::string Hash::hex() const
{
    return fmt::format("{:016x}{:016x}", high, low);
}

Hash hashBytes(const void* data, std::size_t size)
{
    const XXH128_hash_t digest = XXH3_128bits(data, size);
    return {digest.high64, digest.low64};
}

} // namespace taskscape
