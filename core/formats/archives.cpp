#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/collection.h"
#include "core/store/compression.h"

#include <archive_entry.h>
#include <zip.h>

#include <mutex>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

bool isHidden(std::string_view name)
{
    return (name.starts_with('.') && name != "." && name != "..") || name == "__MACOSX" || name == "Thumbs.db";
}

/// Links are followed, since subsets are often made of them, but never into a folder that is being listed.
void walk(const fs::path& directory, const std::string& prefix, std::vector<fs::path>& above, Collection& collection,
          const Progress& progress)
{
    std::error_code error;
    const fs::path real = fs::canonical(directory, error);
    if (std::ranges::contains(above, real))
        return;
    if (std::ssize(above) > maxNesting)
        throw InputError("{} has folders more than {} deep. Give one nearer the files.", collection.source, maxNesting);
    above.push_back(real);
    fs::directory_iterator entries(directory, error);
    if (error)
        throw InputError("Cannot open {}: {}. Check its permissions.", directory.string(), error.message());
    for (const fs::directory_entry& entry : entries) {
        progress.throwIfCancelled();
        const std::string name = entry.path().filename().string();
        if (isHidden(name))
            ++collection.hidden;
        else if (entry.is_directory(error))
            walk(entry.path(), prefix + name + "/", above, collection, progress);
        else if (entry.is_regular_file(error))
            collection.members.push_back({prefix + name, entry.file_size(error),
                                          [path = entry.path().string()] { return Input::ofFile(path); }});
    }
    above.pop_back();
}

/// libzip finds the members. Their bytes are read past it, since it takes one thread at a time and inflates slowly.
class ZipArchive {
public:
    ZipArchive(const Input& input, const Progress& progress)
        : m_bytes(input.readAt ? input : Input::ofBlob(input.source, input.whole(progress)))
    {
        zip_source_t* source = zip_source_function_create(serve, this, nullptr);
        m_archive.reset(zip_open_from_source(source, ZIP_RDONLY, nullptr));
        if (!m_archive) {
            zip_source_free(source);
            throw InputError(
                "{} is cut short or damaged: it cannot be opened as a zip archive. Download or save it again.",
                input.source);
        }
    }

    [[nodiscard]] zip_t* get() const { return m_archive.get(); }

    Input member(const zip_stat_t& entry)
    {
        const std::string source = fmt::format("{}: {}", m_bytes.source, entry.name);
        if ((entry.comp_method != ZIP_CM_STORE && entry.comp_method != ZIP_CM_DEFLATE) ||
            entry.encryption_method != ZIP_EM_NONE)
            throw InputError("{} is encrypted, or is compressed in an unusual way. Unpack the archive first.", source);
        Input packed = m_bytes.slice(source, entry.comp_size > 0 ? getOffset(entry, source) : 0, entry.comp_size);
        if (entry.comp_method == ZIP_CM_DEFLATE)
            return {source, entry.size, entry.comp_size, [=] { return inflated(packed.open(), entry.crc, source); }};
        packed.checksum = entry.crc;
        return packed;
    }

private:
    /// libzip does not tell where a member's bytes start, but reading one of them shows it.
    std::uint64_t getOffset(const zip_stat_t& entry, const std::string& source)
    {
        const std::scoped_lock lock(m_mutex);
        const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> file(
            zip_fopen_index(get(), entry.index, ZIP_FL_COMPRESSED), zip_fclose);
        if (char first = 0; !file || zip_fread(file.get(), &first, 1) != 1)
            throw InputError("{} cannot be unpacked: the archive is damaged. Download or save it again.", source);
        return m_place - 1;
    }

    /// libzip reads its directory a few bytes at a time.
    zip_int64_t readBuffered(void* buffer, std::uint64_t count)
    {
        const std::uint64_t left = m_bytes.size.value_or(0) - m_place;
        count = std::min(count, left);
        if (m_place < m_windowStart || m_place + count > m_windowStart + m_window.size()) {
            m_window.resize(std::clamp<std::uint64_t>(4096, count, left));
            m_bytes.readAt(m_windowStart = m_place, m_window.data(), m_window.size());
        }
        m_place += m_window.copy(static_cast<char*>(buffer), count, m_place - m_windowStart);
        return static_cast<zip_int64_t>(count);
    }

    static zip_int64_t serve(void* state, void* data, zip_uint64_t length, zip_source_cmd_t command)
    try {
        auto& self = *static_cast<ZipArchive*>(state);
        const std::uint64_t size = self.m_bytes.size.value_or(0);
        switch (command) {
        case ZIP_SOURCE_SUPPORTS:
            return ZIP_SOURCE_SUPPORTS_SEEKABLE;
        case ZIP_SOURCE_READ:
            return self.readBuffered(data, length);
        case ZIP_SOURCE_TELL:
            return static_cast<zip_int64_t>(self.m_place);
        case ZIP_SOURCE_SEEK: {
            const zip_int64_t place = zip_source_seek_compute_offset(self.m_place, size, data, length, nullptr);
            self.m_place = std::max<zip_int64_t>(place, 0);
            return place < 0 ? -1 : 0;
        }
        case ZIP_SOURCE_STAT:
            *static_cast<zip_stat_t*>(data) = {ZIP_STAT_SIZE, nullptr, 0, size, 0, 0, 0, 0, 0, 0};
            return sizeof(zip_stat_t);
        case ZIP_SOURCE_ERROR: {
            const zip_error_t error{ZIP_ER_READ, 0, nullptr};
            return zip_error_to_data(&error, data, length);
        }
        default:
            return 0;
        }
    } catch (const std::exception&) {
        return -1;
    }

    Input m_bytes;
    std::uint64_t m_place = 0;
    std::string m_window;
    std::uint64_t m_windowStart = 0;
    std::mutex m_mutex;
    std::unique_ptr<zip_t, decltype(&zip_discard)> m_archive{nullptr, zip_discard};
};

} // namespace

void Collection::add(Member member)
{
    std::ranges::replace(member.name, '\\', '/');
    std::string name;
    for (const std::string& part : splitText(member.name, "/")) {
        if (isHidden(part)) {
            ++hidden;
            return;
        }
        if (part != "." && part != "..")
            name.append(name.empty() ? "" : "/").append(part);
    }
    if (std::ranges::count(name, '/') > maxNesting)
        throw InputError("{} has folders more than {} deep. Pack it from one nearer the files.", source, maxNesting);
    member.name = std::move(name);
    members.push_back(std::move(member));
}

Collection listDirectory(const fs::path& directory, const Progress& progress)
{
    Collection collection{directory.string()};
    std::vector<fs::path> above;
    walk(directory, {}, above, collection, progress);
    std::ranges::sort(collection.members, {}, &Member::name);
    return collection;
}

Collection listZip(const Input& input, const Progress& progress)
{
    const auto archive = std::make_shared<ZipArchive>(input, progress);
    Collection collection{input.source};
    double total = 0;
    for (zip_int64_t index = 0; index < zip_get_num_entries(archive->get(), 0); ++index) {
        zip_stat_t entry;
        zip_uint8_t system = 0;
        zip_uint32_t mode = 0;
        zip_file_get_external_attributes(archive->get(), index, 0, &system, &mode);
        if (zip_stat_index(archive->get(), index, 0, &entry) != 0 || std::string_view(entry.name).ends_with('/') ||
            (system == ZIP_OPSYS_UNIX && (mode >> 16 & AE_IFMT) == AE_IFLNK))
            continue;
        if (entry.comp_size > input.size.value_or(entry.comp_size))
            input.failAsCutShort();
        // Deflate codes at most 258 bytes in two bits.
        if (constexpr std::uint64_t maxDeflateRatio = 1032;
            entry.comp_method == ZIP_CM_DEFLATE && entry.size / maxDeflateRatio > entry.comp_size)
            throw InputError("{} is damaged: {} claims {} from {} compressed bytes. Download or save it again.",
                             input.source, entry.name, shortBytes(static_cast<double>(entry.size)), entry.comp_size);
        total += static_cast<double>(entry.size);
        collection.add({entry.name, entry.size, [archive, entry] { return archive->member(entry); }});
    }
    refuseBomb(total, static_cast<double>(input.packedSize), input.source);
    return collection;
}

std::optional<Contents> openZip(const Input& input, std::string_view start, const ReadContext& reading)
{
    if (!start.starts_with("PK\3\4") && !start.starts_with("PK\5\6"))
        return std::nullopt;
    return readContents(listZip(input, reading.progress), reading);
}

} // namespace taskscape
