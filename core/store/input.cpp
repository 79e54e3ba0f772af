#include "core/store/input.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/memory.h"
#include "core/base/parallel.h"
#include "core/base/system.h"

#include <isa-l/crc.h>
#include <zlib.h>

#include <utility>
#include <vector>

namespace taskscape {
namespace {

/// Small enough to stop between, large enough to be worth a thread.
constexpr std::size_t piece = 4 << 20;

[[noreturn]] void refuseAsCutShort(const std::string& source)
{
    throw InputError("{} is cut short or damaged. Download or save it again.", source);
}

std::uint32_t computeCrc(std::string_view bytes, std::uint32_t before)
{
    return crc32_gzip_refl(before, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

Input withRandomAccess(std::string source, std::uint64_t size, const decltype(Input::readAt)& readAt)
{
    const auto open = [=] {
        return [=, place = std::uint64_t{0}](void* buffer, std::size_t count) mutable {
            count = std::min<std::uint64_t>(count, size - place);
            readAt(std::exchange(place, place + count), buffer, count);
            return count;
        };
    };
    return {std::move(source), size, size, open, readAt};
}

} // namespace

Blob Blob::of(std::string text)
{
    const auto owner = std::make_shared<const std::string>(std::move(text));
    return {*owner, owner};
}

Input Input::ofFile(const std::filesystem::path& path)
try {
    const std::string source = path.string();
    if (const auto found = status(path); exists(found) && !is_regular_file(found))
        throw InputError("{} is {}. Give the name of a file.", source,
                         is_directory(found) ? "a folder" : "a pipe or a device, which cannot be read twice");
    const auto file = std::make_shared<const OpenFile>(path, OpenFile::Use::Read);
    Input input = withRandomAccess(source, file->size(), [=](std::uint64_t offset, void* buffer, std::size_t count) {
        for (std::size_t done = 0, got = 0; done < count; done += got) {
            got = file->readAt(offset + done, static_cast<char*>(buffer) + done, count - done);
            if (got == 0)
                refuseAsCutShort(source);
        }
    });
    input.path = path;
    return input;
} catch (const std::system_error& error) {
    throw InputError("Cannot open {}: {}. Check the name and its permissions.", path.string(), error.code().message());
}

Input Input::ofBlob(const std::string& source, Blob blob)
{
    const std::size_t size = blob.bytes.size();
    return withRandomAccess(
        source, size, [source, blob = std::move(blob)](std::uint64_t offset, void* buffer, std::size_t count) {
            if (offset > blob.bytes.size() || blob.bytes.copy(static_cast<char*>(buffer), count, offset) != count)
                refuseAsCutShort(source);
        });
}

Input Input::slice(const std::string& name, std::uint64_t offset, std::uint64_t count) const
{
    if (offset > size.value_or(0) || count > size.value_or(0) - offset)
        failAsCutShort();
    return withRandomAccess(name, count, [=, outer = readAt](std::uint64_t place, void* buffer, std::size_t length) {
        if (place > count || length > count - place)
            refuseAsCutShort(name);
        outer(offset + place, buffer, length);
    });
}

void Input::failAsCutShort() const
{
    refuseAsCutShort(source);
}

std::string Input::start(std::size_t count) const
{
    std::string bytes(count, '\0');
    bytes.resize(open()(bytes.data(), count));
    return bytes;
}

Blob Input::whole(const Progress& progress) const
{
    const auto owner = std::make_shared<std::unique_ptr<char, decltype(&std::free)>>(nullptr, &std::free);
    const auto reserve = [&](std::size_t bytes) {
        requireMemory(static_cast<double>(bytes), source,
                      "Save fewer rows, or save them as .npy, which is read in part.");
        // Unlike a new buffer, realloc moves pages without copying them.
        char* old = owner->release();
        char* grown = static_cast<char*>(std::realloc(old, std::max<std::size_t>(bytes, 1)));
        owner->reset(grown ? grown : old);
        if (!grown)
            throw std::bad_alloc();
        return grown;
    };
    if (size) {
        refuseBomb(static_cast<double>(*size), static_cast<double>(packedSize), source);
        preferHugePages(reserve(*size), *size);
        read(0, owner->get(), *size, progress);
        return {{owner->get(), *size}, owner};
    }
    const Stream stream = open();
    std::size_t filled = 0;
    for (std::size_t capacity = 0, got = piece; got == piece; filled += got) {
        progress.throwIfCancelled();
        if (filled == capacity)
            reserve(capacity += piece * (1 + capacity / piece / 4));
        got = stream(owner->get() + filled, piece);
    }
    return {{owner->get(), filled}, owner};
}

void Input::read(std::uint64_t offset, void* buffer, std::size_t count, const Progress& progress) const
{
    auto* bytes = static_cast<char*>(buffer);
    if (size && (offset > *size || count > *size - offset))
        failAsCutShort();
    if (readAt) {
        const bool checks = checksum && offset + count == size && offset < piece;
        std::vector<std::uint32_t> checksums(count / piece + 1);
        const auto readPiece = [&](Index first, Index length) {
            progress.throwIfCancelled();
            // Little by little, so that the checksum finds the bytes in the cache.
            const Index step = checks ? 256 << 10 : length;
            for (Index place = first; place < first + length; place += step) {
                const std::string_view part(bytes + place, std::min(step, first + length - place));
                readAt(offset + place, bytes + place, part.size());
                checksums[first / piece] = checks ? computeCrc(part, checksums[first / piece]) : 0;
            }
        };
        count <= piece ? readPiece(0, static_cast<Index>(count))
                       : parallelChunks(static_cast<Index>(count), piece, readPiece);
        std::uint32_t whole = checks ? computeCrc(start(offset), 0) : 0;
        for (std::size_t done = 0; checks && done < count; done += piece)
            whole = crc32_combine(whole, checksums[done / piece], static_cast<z_off_t>(std::min(piece, count - done)));
        if (checks && whole != checksum)
            failAsCutShort();
        return;
    }
    const Stream stream = open();
    const auto take = [&](char* into, std::size_t length) {
        progress.throwIfCancelled();
        if (stream(into, length) != length)
            failAsCutShort();
    };
    std::string skipped(std::min<std::uint64_t>(offset, piece) + 1, '\0');
    for (std::uint64_t done = 0; done < offset; done += piece)
        take(skipped.data(), std::min<std::uint64_t>(piece, offset - done));
    for (std::size_t done = 0; done < count; done += piece)
        take(bytes + done, std::min(piece, count - done));
    // A checksum is only looked at by the read that passes the end.
    stream(skipped.data(), 1);
}

} // namespace taskscape
