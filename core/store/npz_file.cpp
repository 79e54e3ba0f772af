#include "core/store/npz_file.h"

#include "core/base/errors.h"
#include "core/store/atomic_file.h"
#include "core/store/npz_stream.h"

#include <unicode/unistr.h>
#include <zip.h>

#include <list>

namespace taskscape {
namespace {

std::string makeNpyHeader(const StreamedArray& array)
{
    constexpr std::string_view magic("\x93NUMPY\x01\x00", 8);
    constexpr Index prefixSize = magic.size() + 2;
    constexpr Index alignment = 64;
    std::string fields = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}", array.type,
                                     fmt::join(array.shape, ", "), array.shape.empty() ? "" : ",");
    fields.resize(roundUp(prefixSize + std::ssize(fields) + 1, alignment) - prefixSize, ' ');
    fields.back() = '\n';
    return std::string(magic) + static_cast<char>(fields.size() % 256) + static_cast<char>(fields.size() / 256) +
           fields;
}

/// The bytes of one .npy member, as libzip's source callback.
class NpySource {
public:
    NpySource(const StreamedArray& array, std::exception_ptr& failure)
        : m_array(array), m_header(makeNpyHeader(array)), m_pending(m_header), m_unreadCount(array.byteCount),
          m_failure(failure)
    {
    }

    static zip_int64_t handleCommand(void* self, void* data, zip_uint64_t size, zip_source_cmd_t command)
    {
        NpySource& source = *static_cast<NpySource*>(self);
        switch (command) {
        case ZIP_SOURCE_READ:
            return source.read(static_cast<char*>(data), size);
        case ZIP_SOURCE_STAT: {
            auto* status = static_cast<zip_stat_t*>(data);
            status->size = source.m_header.size() + source.m_array.byteCount;
            status->valid |= ZIP_STAT_SIZE;
            return sizeof(zip_stat_t);
        }
        case ZIP_SOURCE_ERROR:
            std::ranges::copy(std::array{ZIP_ER_CANCELLED, 0}, static_cast<int*>(data));
            return 2 * sizeof(int);
        case ZIP_SOURCE_SUPPORTS:
            return ZIP_SOURCE_SUPPORTS_READABLE;
        default:
            return 0;
        }
    }

private:
    zip_int64_t read(char* buffer, std::size_t size)
    try {
        while (m_pending.empty() && m_unreadCount > 0) {
            m_pending = m_array.readNext();
            m_unreadCount -= m_pending.size();
        }
        const std::size_t count = m_pending.copy(buffer, size);
        m_pending.remove_prefix(count);
        return static_cast<zip_int64_t>(count);
    } catch (...) {
        // An exception must not cross libzip's frames.
        m_failure = std::current_exception();
        return -1;
    }

    const StreamedArray& m_array;
    std::string m_header;
    std::string_view m_pending;
    std::uint64_t m_unreadCount;
    std::exception_ptr& m_failure;
};

} // namespace

NumpyArray NumpyArray::fromTexts(std::string key, const std::vector<std::string>& texts)
{
    std::int32_t length = 1;
    for (const std::string& text : texts)
        length = std::max(length, icu::UnicodeString::fromUTF8(text).countChar32());
    std::vector<UChar32> codePoints(texts.size() * length);
    for (std::size_t row = 0; row < texts.size(); ++row) {
        UErrorCode status = U_ZERO_ERROR;
        icu::UnicodeString::fromUTF8(texts[row]).toUTF32(&codePoints[row * length], length, status);
    }
    return fromValues(std::move(key), fmt::format("<U{}", length), {std::ssize(texts)}, std::move(codePoints));
}

void saveNpzStream(const std::filesystem::path& path, const std::vector<StreamedArray>& arrays)
{
    // libzip reads its sources in zip_close, where it writes a temporary file and renames that.
    std::list<NpySource> sources;
    std::exception_ptr failure;
    std::unique_ptr<zip_t, decltype(&zip_discard)> archive(
        zip_open(path.string().c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr), zip_discard);
    const auto require = [&](bool hasSucceeded) {
        if (failure)
            std::rethrow_exception(failure);
        if (hasSucceeded)
            return;
        if (const zip_error_t* error = archive ? zip_get_error(archive.get()) : nullptr;
            error && zip_error_system_type(error) == ZIP_ET_SYS)
            throwWriteError(path, {zip_error_code_system(error), std::generic_category()});
        throw InputError("Cannot write {}: {}.", path.string(),
                         archive ? zip_strerror(archive.get()) : "it is not a file that can be replaced");
    };
    require(archive != nullptr);
    for (const StreamedArray& array : arrays) {
        std::unique_ptr<zip_source_t, decltype(&zip_source_free)> source(
            zip_source_function(archive.get(), NpySource::handleCommand, &sources.emplace_back(array, failure)),
            zip_source_free);
        const zip_int64_t index = zip_file_add(archive.get(), (array.key + ".npy").c_str(), source.get(), 0);
        require(index >= 0);
        std::ignore = source.release();
        require(zip_set_file_compression(archive.get(), index, array.isCompressed ? ZIP_CM_DEFLATE : ZIP_CM_STORE,
                                         array.isCompressed ? 1 : 0) == 0);
    }
    require(zip_close(archive.get()) == 0);
    std::ignore = archive.release();
}

void saveNpz(const std::filesystem::path& path, const std::vector<NumpyArray>& arrays)
{
    std::vector<StreamedArray> streams;
    streams.reserve(arrays.size());
    for (const NumpyArray& array : arrays)
        streams.push_back({array.key, array.type, array.shape, array.bytes.size(), [&array] { return array.bytes; }});
    saveNpzStream(path, streams);
}

} // namespace taskscape
