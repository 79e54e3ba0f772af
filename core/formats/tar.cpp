#include "core/formats/tar.h"

#include "core/base/errors.h"
#include "core/formats/webdataset.h"
#include "core/store/compression.h"

#include <archive.h>
#include <archive_entry.h>

namespace taskscape {
namespace {

/// Gives libarchive the bytes of an input with random access, and lets it skip the members' contents.
struct SeekingTarSource {
    const Input& input;
    std::uint64_t offset = 0;
    /// Holds several headers if the members are small, and costs little if they are large.
    std::array<char, 8192> buffer = {};

    /// Returns the number of bytes, which is less than `count` at the end.
    std::uint64_t advance(std::uint64_t count)
    {
        count = std::min(count, input.size.value_or(0) - offset);
        offset += count;
        return count;
    }

    static la_ssize_t readBytes(archive*, void* state, const void** bytes)
    try {
        auto& source = *static_cast<SeekingTarSource*>(state);
        const std::uint64_t count = source.advance(source.buffer.size());
        source.input.readAt(source.offset - count, source.buffer.data(), count);
        *bytes = source.buffer.data();
        return static_cast<la_ssize_t>(count);
    } catch (const std::exception&) {
        return ARCHIVE_FATAL;
    }

    static la_int64_t skipBytes(archive*, void* state, la_int64_t count)
    {
        return static_cast<la_int64_t>(static_cast<SeekingTarSource*>(state)->advance(count));
    }
};

/// Calls `visit` with the path, the offset and the size of each regular file, until it returns false.
void visitTarEntries(const Input& input, const Progress& progress,
                     const std::function<bool(const char* path, std::uint64_t offset, std::uint64_t size)>& visit)
{
    SeekingTarSource source{input};
    const std::shared_ptr<archive> reader =
        input.readAt ? std::shared_ptr<archive>(archive_read_new(), archive_read_free)
                     : openWithLibarchive(input.open(), archive_read_support_format_tar, input.source);
    if (input.readAt && (archive_read_support_format_tar(reader.get()) != ARCHIVE_OK ||
                         archive_read_open2(reader.get(), &source, nullptr, SeekingTarSource::readBytes,
                                            SeekingTarSource::skipBytes, nullptr) != ARCHIVE_OK))
        input.failAsCutShort();
    archive_entry* entry = nullptr;
    for (int status = 0; (status = archive_read_next_header(reader.get(), &entry)) != ARCHIVE_EOF;) {
        progress.throwIfCancelled();
        if (status < ARCHIVE_WARN)
            input.readAt ? input.failAsCutShort() : failInLibarchive(reader, input.source);
        const char* path = archive_entry_pathname(entry);
        if (path && archive_entry_filetype(entry) == AE_IFREG && !archive_entry_hardlink(entry) &&
            archive_entry_sparse_count(entry) == 0 &&
            !visit(path, archive_filter_bytes(reader.get(), 0), archive_entry_size(entry)))
            return;
    }
}

} // namespace

bool isTarHeader(std::string_view start)
{
    constexpr std::size_t magicOffset = 257;
    return start.size() >= 512 && start.substr(magicOffset).starts_with("ustar") && start.contains('\0');
}

Collection listTar(const std::function<Input()>& openArchive, const Progress& progress)
{
    Input input = unwrapped(openArchive());
    auto opener = std::make_shared<std::function<Input()>>(openArchive);
    if (!input.readAt) {
        input = Input::ofBlob(input.source, input.whole(progress));
        *opener = [input] { return input; };
    }
    Collection collection{input.source};
    visitTarEntries(input, progress, [&](const char* path, std::uint64_t offset, std::uint64_t size) {
        collection.add({path, size, [opener, offset, size, name = std::string(path)] {
                            const Input archive = (*opener)();
                            return archive.slice(fmt::format("{}: {}", archive.source, name), offset, size);
                        }});
        return true;
    });
    return collection;
}

std::vector<std::string> listFirstTarPaths(const Input& archive, Index maxCount, const Progress& progress)
{
    std::vector<std::string> paths;
    visitTarEntries(archive, progress, [&](const char* path, std::uint64_t, std::uint64_t) {
        paths.emplace_back(path);
        return std::ssize(paths) < maxCount;
    });
    return paths;
}

std::optional<Contents> openTar(const Input& input, std::string_view start, const ReadContext& reading)
{
    if (!isTarHeader(start))
        return std::nullopt;
    Collection collection = listTar([input] { return input; }, reading.progress);
    if (auto contents = openWebDatasetShard(collection, reading))
        return contents;
    return readContents(std::move(collection), reading);
}

} // namespace taskscape
