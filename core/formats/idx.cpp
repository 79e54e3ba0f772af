#include "core/formats/contents.h"

namespace taskscape {

// Two zero bytes, the type, the number of axes, then each extent and the values, all big-endian.
std::optional<Contents> openIdx(const Input& input, std::string_view start, const ReadContext& reading)
{
    const std::map<char, const char*> types{{0x08, "u1"},  {0x09, "i1"},  {0x0B, ">i2"},
                                            {0x0C, ">i4"}, {0x0D, ">f4"}, {0x0E, ">f8"}};
    if (start.size() < 4 || start[0] != 0 || start[1] != 0 || !types.contains(start[2]) || start[3] < 1 || start[3] > 8)
        return std::nullopt;
    const std::size_t headerSize = 4 + 4 * static_cast<std::size_t>(start[3]);
    if (start.size() < headerSize)
        input.failAsCutShort();
    StoredArray array{"array", {}, numpyType(types.at(start[2]))};
    for (std::size_t place = 4; place < headerSize; place += 4)
        array.shape.push_back(std::accumulate(&start[place], &start[place] + 4, Index{0}, [](Index high, char low) {
            return high << 8 | static_cast<std::uint8_t>(low);
        }));
    return Contents{{rawArray(array, input, headerSize, reading.progress)}};
}

} // namespace taskscape
