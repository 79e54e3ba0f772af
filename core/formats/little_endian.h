#pragma once

#include <cstdint>
#include <string_view>

namespace taskscape {

/// The number that up to eight bytes make, with the lowest first.
[[nodiscard]] inline std::uint64_t littleEndian(std::string_view bytes)
{
    std::uint64_t value = 0;
    for (std::size_t place = bytes.size(); place > 0; --place)
        value = value << 8 | static_cast<std::uint8_t>(bytes[place - 1]);
    return value;
}

} // namespace taskscape
