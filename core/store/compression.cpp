#include "core/store/compression.h"

#include "core/base/errors.h"
#include "core/base/limits.h"

#include <archive.h>
#include <isa-l/igzip_lib.h>

#include <array>
#include <vector>

namespace taskscape {
namespace {

using namespace std::string_view_literals;
constexpr std::size_t bufferBytes = 32 << 10;

[[noreturn]] void failToUnpack(const std::string& source, std::string_view why)
{
    throw InputError("{} cannot be unpacked: {}. Download or save it again.", source, why);
}

class Inflater {
public:
    /// `framing` is an ISA-L `crc_flag`. Raw deflate needs `checksum`; gzip and zlib streams have their own.
    Inflater(Stream packed, std::uint32_t framing, std::optional<std::uint32_t> checksum, std::string source)
        : m_packed(std::move(packed)), m_framing(framing), m_checksum(checksum), m_source(std::move(source))
    {
        restart();
    }

    std::size_t read(void* buffer, std::size_t size)
    {
        m_state.next_out = static_cast<std::uint8_t*>(buffer);
        m_state.avail_out = size;
        while (m_state.avail_out > 0 && !hasEnded()) {
            const bool hasInput = refill();
            const std::uint32_t room = m_state.avail_out;
            if (isal_inflate(&m_state) != ISAL_DECOMP_OK)
                failToUnpack(m_source, "it is damaged");
            if (!hasInput && m_state.avail_out == room && m_state.block_state != ISAL_BLOCK_FINISH)
                failToUnpack(m_source, "it is cut short");
        }
        return size - m_state.avail_out;
    }

private:
    void restart()
    {
        const auto kept = std::tuple(m_state.next_in, m_state.avail_in, m_state.next_out, m_state.avail_out);
        isal_inflate_init(&m_state);
        std::tie(m_state.next_in, m_state.avail_in, m_state.next_out, m_state.avail_out) = kept;
        m_state.crc_flag = m_framing;
    }

    bool refill()
    {
        if (m_state.avail_in == 0) {
            m_state.next_in = m_buffer.data();
            m_state.avail_in = m_packed(m_buffer.data(), m_buffer.size());
        }
        return m_state.avail_in > 0;
    }

    bool hasEnded()
    {
        if (m_state.block_state != ISAL_BLOCK_FINISH)
            return false;
        if (m_checksum && m_state.crc != *m_checksum)
            failToUnpack(m_source, "its checksum is wrong");
        // gzip files may be joined end to end.
        if (m_framing != ISAL_GZIP || !refill() || *m_state.next_in != 0x1F)
            return true;
        restart();
        return false;
    }

    Stream m_packed;
    std::uint32_t m_framing;
    std::optional<std::uint32_t> m_checksum;
    std::string m_source;
    inflate_state m_state{};
    std::array<std::uint8_t, bufferBytes> m_buffer{};
};

Stream inflating(Stream packed, std::uint32_t framing, std::optional<std::uint32_t> checksum, const std::string& source)
{
    return [inflater = std::make_shared<Inflater>(std::move(packed), framing, checksum, source)](
               void* buffer, std::size_t size) { return inflater->read(buffer, size); };
}

/// What libarchive reads from. No exception may pass through it.
struct ArchiveFeed {
    Stream stream;
    std::vector<char> buffer = std::vector<char>(bufferBytes);
    std::exception_ptr failure = {};
    std::size_t readBytes = 0;
};

struct ArchiveCloser {
    std::shared_ptr<ArchiveFeed> feed;
    void operator()(archive* reader) const { archive_read_free(reader); }
};

Stream decompressing(Stream packed, const std::string& source)
{
    const auto reader = openWithLibarchive(
        std::move(packed),
        [](archive* fresh) {
            archive_read_support_filter_bzip2(fresh);
            archive_read_support_filter_lz4(fresh);
            archive_read_support_filter_lzma(fresh);
            archive_read_support_filter_xz(fresh);
            archive_read_support_filter_zstd(fresh);
            return archive_read_support_format_raw(fresh);
        },
        source);
    if (archive_entry* entry = nullptr; archive_read_next_header(reader.get(), &entry) != ARCHIVE_OK)
        failInLibarchive(reader, source);
    if (archive_filter_count(reader.get()) < 2)
        failToUnpack(source, "it is damaged");
    return [=](void* buffer, std::size_t size) {
        const la_ssize_t got = archive_read_data(reader.get(), buffer, size);
        if (got < 0)
            failInLibarchive(reader, source);
        return static_cast<std::size_t>(got);
    };
}

/// joblib's default codec. Text can start with zlib's two-byte header, so the pickle's first opcode is checked too.
bool isZlibPickle(const Input& input, std::string_view start)
{
    if (!start.starts_with('\x78') || start.size() < 2 || (0x7800 + static_cast<std::uint8_t>(start[1])) % 31 != 0)
        return false;
    std::array<std::uint8_t, 2> opcode{};
    try {
        inflating(input.open(), ISAL_ZLIB, {}, input.source)(opcode.data(), opcode.size());
    } catch (const InputError&) {
        return false;
    }
    return opcode[0] == 0x80 && opcode[1] >= 2 && opcode[1] <= 5;
}

bool hasLibarchiveSignature(std::string_view start)
{
    // xz, Zstandard and LZ4
    constexpr std::array signatures{"\xFD\x37\x7A\x58\x5A\0"sv, "\x28\xB5\x2F\xFD"sv, "\x04\x22\x4D\x18"sv};
    const bool isLzma = start.starts_with("\x5D\0\0"sv) && start.find("\xFF\xFF\xFF\xFF\xFF", 5) == 5;
    const bool isBzip = start.starts_with("BZh") && start.find("1AY&SY") == 4;
    return isLzma || isBzip ||
           std::ranges::any_of(signatures, [&](std::string_view signature) { return start.starts_with(signature); });
}

/// The size to check against memory. A stream that has kept an extreme ratio is extrapolated to its end, so that a
/// compression bomb is rejected before it fills the memory.
double estimateDecompressedBytes(double producedBytes, double consumedBytes, double compressedBytes)
{
    constexpr double minSampleBytes = 128e6;
    constexpr double minRatio = 500;
    const bool isExtreme = producedBytes > minSampleBytes && producedBytes > minRatio * consumedBytes;
    return isExtreme ? producedBytes * std::max(1.0, compressedBytes / consumedBytes) : producedBytes;
}

} // namespace

Input unwrapped(const Input& input)
{
    const std::string start = input.start(10);
    const bool isGzip = start.starts_with("\x1F\x8B");
    const bool isDeflate = isGzip || isZlibPickle(input, start);
    if (!isDeflate && !hasLibarchiveSignature(start))
        return input;
    const auto open = [=]() -> Stream {
        const auto taken = std::make_shared<double>(0);
        const Stream packed = [taken, stream = input.open()](void* buffer, std::size_t size) {
            const std::size_t got = stream(buffer, size);
            *taken += static_cast<double>(got);
            return got;
        };
        return [taken, source = input.source, given = 0.0,
                total = static_cast<double>(input.size.value_or(input.packedSize)),
                stream = isDeflate ? inflating(packed, isGzip ? ISAL_GZIP : ISAL_ZLIB, {}, input.source)
                                   : decompressing(packed, input.source)](void* buffer, std::size_t size) mutable {
            refuseBomb(estimateDecompressedBytes(given, *taken, total), *taken, source);
            const std::size_t got = stream(buffer, size);
            given += static_cast<double>(got);
            return got;
        };
    };
    return {input.source, {}, input.packedSize, open};
}

Stream inflated(Stream packed, std::uint32_t checksum, const std::string& source)
{
    return inflating(std::move(packed), ISAL_GZIP_NO_HDR, checksum, source);
}

bool inflateBlock(std::span<std::uint8_t> packed, std::span<std::uint8_t> out)
{
    const auto state = std::make_unique_for_overwrite<inflate_state>();
    isal_inflate_init(state.get());
    state->crc_flag = ISAL_ZLIB;
    state->next_in = packed.data();
    state->avail_in = packed.size();
    state->next_out = out.data();
    state->avail_out = out.size();
    return isal_inflate(state.get()) == ISAL_DECOMP_OK && state->block_state == ISAL_BLOCK_FINISH &&
           state->avail_out == 0;
}

std::shared_ptr<archive> openWithLibarchive(Stream stream, int (*configure)(archive*), const std::string& source)
{
    const auto feed = std::make_shared<ArchiveFeed>(ArchiveFeed{std::move(stream)});
    std::shared_ptr<archive> reader(archive_read_new(), ArchiveCloser{feed});
    configure(reader.get());
    const auto read = [](archive*, void* data, const void** bytes) -> la_ssize_t {
        auto& from = *static_cast<ArchiveFeed*>(data);
        *bytes = from.buffer.data();
        try {
            // Small first reads keep the count of consumed bytes precise, for the estimate of the decompressed size.
            const std::size_t size =
                from.stream(from.buffer.data(), std::clamp<std::size_t>(from.readBytes / 4, 256, bufferBytes));
            from.readBytes += size;
            return static_cast<la_ssize_t>(size);
        } catch (...) {
            from.failure = std::current_exception();
            return ARCHIVE_FATAL;
        }
    };
    if (archive_read_open(reader.get(), feed.get(), nullptr, read, nullptr) != ARCHIVE_OK)
        failInLibarchive(reader, source);
    return reader;
}

void failInLibarchive(const std::shared_ptr<archive>& reader, const std::string& source)
{
    if (const std::exception_ptr failure = std::get_deleter<ArchiveCloser>(reader)->feed->failure)
        std::rethrow_exception(failure);
    const char* why = archive_error_string(reader.get());
    failToUnpack(source, fmt::format("it is cut short or damaged ({})", why ? why : "no reason is given"));
}

} // namespace taskscape
