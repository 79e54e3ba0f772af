#pragma once

#include "core/base/progress.h"

#include <filesystem>
#include <optional>

namespace taskscape {

/// Gives the next bytes: as many as were asked for, unless they end first. Throws InputError if they are damaged.
using Stream = std::function<std::size_t(void* buffer, std::size_t size)>;

/// Bytes in memory, and what keeps them there.
struct Blob {
    std::string_view bytes;
    std::shared_ptr<const void> owner = {};

    [[nodiscard]] static Blob of(std::string text);
    [[nodiscard]] Blob slice(std::size_t offset, std::size_t size) const { return {bytes.substr(offset, size), owner}; }
};

/// The bytes of a file, of an archive's member, or of either once it is unpacked.
struct Input {
    /// For messages.
    std::string source;
    /// Unless it is only known at the end.
    std::optional<std::uint64_t> size;
    /// What it takes on disk.
    std::uint64_t packedSize = 0;
    /// From the start, each time anew.
    std::function<Stream()> open;
    /// Null if it is compressed. Any thread may call it; it throws InputError past the end.
    std::function<void(std::uint64_t offset, void* buffer, std::size_t size)> readAt = {};
    /// A CRC-32 of all the bytes, which `read` checks when it reaches their end by `readAt`.
    std::optional<std::uint32_t> checksum = {};
    /// If it is a whole file, for the libraries that open one themselves.
    std::filesystem::path path = {};

    [[nodiscard]] static Input ofFile(const std::filesystem::path& path);
    [[nodiscard]] static Input ofBlob(const std::string& source, Blob blob);

    /// A part of one that has `readAt`.
    [[nodiscard]] Input slice(const std::string& name, std::uint64_t offset, std::uint64_t count) const;
    /// Up to this many of the first bytes.
    [[nodiscard]] std::string start(std::size_t count) const;
    /// Throws InputError if they do not fit in memory, or are a compression bomb.
    [[nodiscard]] Blob whole(const Progress& progress) const;
    /// Exactly these bytes, on several threads if it can. Throws InputError if it ends first.
    void read(std::uint64_t offset, void* buffer, std::size_t count, const Progress& progress) const;
    [[noreturn]] void failAsCutShort() const;
};

} // namespace taskscape
