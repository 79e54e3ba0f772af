#include "core/formats/parquet_strings.h"

#include "core/formats/table.h"

#include <bit>

namespace taskscape {
namespace {

Index countStrings(const std::vector<StringChunk>& chunks)
{
    return std::transform_reduce(chunks.begin(), chunks.end(), Index{0}, std::plus(),
                                 [](const StringChunk& chunk) { return std::ssize(chunk.sizes); });
}

/// True only if no string repeats, as in a column of identifiers. It compares 64-bit hashes and stops at the first
/// repeat. A chunk is hashed ahead, so that the table's cache misses overlap, which they cannot in TextEncoder.
bool areStringsDistinct(const std::vector<StringChunk>& chunks)
{
    constexpr std::size_t prefetchDistance = 16;
    if (std::ranges::any_of(chunks, [](const StringChunk& chunk) { return !chunk.codes.empty(); }))
        return false;
    const std::size_t mask = std::bit_ceil<std::size_t>(2 * countStrings(chunks)) - 1;
    MatrixOf<std::uint64_t> slots = largeMatrix<std::uint64_t>(1, static_cast<Index>(mask) + 1);
    slots.setZero();
    std::uint64_t* table = slots.data();
    std::vector<std::uint64_t> hashes;
    for (const StringChunk& chunk : chunks) {
        hashes.clear();
        // 0 marks an empty slot.
        chunk.forEachString([&](std::string_view text) {
            if (!text.empty())
                hashes.push_back(std::hash<std::string_view>()(text) | std::uint64_t{1} << 63);
        });
        for (std::size_t index = 0; index < hashes.size(); ++index) {
            __builtin_prefetch(table + (hashes[std::min(index + prefetchDistance, hashes.size() - 1)] & mask));
            std::size_t slot = hashes[index] & mask;
            for (; table[slot] != 0; slot = (slot + 1) & mask) {
                if (table[slot] == hashes[index])
                    return false;
            }
            table[slot] = hashes[index];
        }
    }
    return true;
}

Labels numberDistinctStrings(const std::vector<StringChunk>& chunks)
{
    Labels texts;
    texts.codes.reserve(countStrings(chunks));
    texts.names.reserve(texts.codes.capacity());
    preferHugePages(texts.names.data(), sizeof(std::string) * texts.names.capacity());
    for (const StringChunk& chunk : chunks) {
        chunk.forEachString([&](std::string_view text) {
            texts.codes.push_back(text.empty() ? noLabel : static_cast<std::int32_t>(texts.names.size()));
            if (!text.empty())
                texts.names.emplace_back(text);
        });
    }
    return texts;
}

} // namespace

Labels encodeStringChunks(std::vector<StringChunk> chunks)
{
    if (areStringsDistinct(chunks))
        return numberDistinctStrings(chunks);
    TextEncoder encoder;
    for (StringChunk& chunk : chunks) {
        if (chunk.codes.empty()) {
            chunk.forEachString(
                [&](std::string_view text) { text.empty() ? encoder.appendMissing() : encoder.append(text); });
            continue;
        }
        // The dictionary may have entries that no row uses.
        std::vector<std::string_view> dictionary;
        chunk.forEachString([&](std::string_view text) { dictionary.push_back(text); });
        Labels used{std::move(chunk.codes), {}};
        Indices usedCodes(dictionary.size(), noLabel);
        for (auto& code : used.codes) {
            if (code != noLabel && usedCodes[code] == noLabel && !dictionary[code].empty()) {
                usedCodes[code] = static_cast<std::int32_t>(used.names.size());
                used.names.emplace_back(dictionary[code]);
            }
            code = code == noLabel ? noLabel : usedCodes[code];
        }
        encoder.append(used);
    }
    return std::move(encoder).finish();
}

} // namespace taskscape
