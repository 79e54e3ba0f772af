#include "core/formats/unsupported_formats.h"

#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/little_endian.h"
#include "core/formats/text_lines.h"
#include "core/store/compression.h"

#include <isa-l/crc.h>

namespace taskscape {
namespace {

struct FileSignature {
    std::string_view bytes;
    std::size_t offset = 0;
};

struct UnsupportedFormat {
    /// With its article.
    std::string_view name;
    std::string_view remedy;
    std::vector<FileSignature> signatures;
    /// Apart by spaces. They identify a file that has no signature.
    std::string_view extensions = {};
    /// If false, text never matches, so that a CSV file is read whatever its name or its first letters.
    bool canBeText = false;
    /// A test of the first bytes, for a format without a fixed signature.
    bool (*matchesStart)(std::string_view) = nullptr;
};

/// A record starts with its 64-bit length and a masked CRC-32C of that length.
bool isTfRecordStart(std::string_view start)
{
    if (start.size() < 12)
        return false;
    std::array<unsigned char, 8> length{};
    std::ranges::copy(start.substr(0, 8), length.begin());
    const std::uint32_t checksum = ~crc32_iscsi(length.data(), length.size(), ~0U);
    return std::rotr(checksum, 15) + 0xA282EAD8U == littleEndian(start.substr(8, 4));
}

/// Markup without a declaration. A web page has a message of its own in the reader of delimited text.
bool isXmlStart(std::string_view start)
{
    const std::string text = lowerCase(trimmed(start, " \t\r\n\xEF\xBB\xBF"));
    const std::string_view firstLine = trimmed(std::string_view(text).substr(0, text.find_first_of("\r\n")));
    return text.starts_with("<?xml") ||
           (text.starts_with('<') && !text.starts_with("<html") && !text.starts_with("<!doctype html") &&
            (firstLine.ends_with('>') || firstLine.size() == text.size()) &&
            (text.contains("</") || text.contains("/>")));
}

/// Whether every line is a comment, a list item or "key: value", which no table's rows are.
bool isYamlStart(std::string_view start)
{
    constexpr Index minEntryCount = 3;
    Index entryCount = 0;
    for (const std::string& line : splitText(start.substr(0, start.rfind('\n')), "\r\n")) {
        const std::string text = std::string(trimmed(line)) + ' ';
        const std::size_t keyEnd = text.find_first_of(":,;|\t");
        // A separator outside quotes and brackets means a row whose first cell has a colon.
        const std::size_t separator = text.find_first_of(",;\t[{\"'", keyEnd);
        const bool isRow = separator != std::string::npos && std::string_view(",;\t").contains(text[separator]);
        if (keyEnd != std::string::npos && text.compare(keyEnd, 2, ": ") == 0 && !isRow)
            ++entryCount;
        else if (!text.starts_with("- ") && !text.starts_with('#') && text != "--- " && text != " ")
            return false;
    }
    return entryCount >= minEntryCount;
}

bool isNetpbmStart(std::string_view start)
{
    return start.size() > 3 && start[0] == 'P' && start[1] >= '1' && start[1] <= '7' && start[2] == '\n' &&
           (start[3] == '#' || (start[3] >= '1' && start[3] <= '9')) && start.substr(0, 16).contains(' ');
}

constexpr std::string_view workbookRemedy = "Save it as .xlsx or CSV.";
constexpr std::string_view exportRemedy = "Export its table as CSV or Parquet.";
constexpr std::string_view arrayRemedy = "Save its arrays as .npz or HDF5.";
constexpr std::string_view archiveRemedy = "Unpack it, or pack it again as zip or tar.";
constexpr std::string_view embeddingRemedy =
    "Compute features or embeddings from it, and save them as .npz or Parquet.";
constexpr std::string_view imageRemedy = "Give the directory or archive that holds all of the images.";

/// The first signature that matches decides, and then the first extension.
const std::vector<UnsupportedFormat>& getUnsupportedFormats()
{
    using namespace std::string_view_literals;
    // clang-format off
    static const std::vector<UnsupportedFormat> formats{
        {"an Excel 97-2003 workbook (.xls) or an encrypted Office file", "Save it as .xlsx or CSV, without a password.",
         {{"\xD0\xCF\x11\xE0\xA1\xB1\x1A\xE1"}}, ".xls"},
        {"an SQLite database", exportRemedy, {{"SQLite format 3"}}},
        {"a DuckDB database", "Export its table with COPY name TO 'name.parquet'.", {{"DUCK", 8}}, ".duckdb"},
        {"an Access database", exportRemedy, {{"Standard Jet DB", 4}, {"Standard ACE DB", 4}}},
        {"an LMDB database", arrayRemedy, {{"\xDE\xC0\xEF\xBE", 16}}, ".mdb .lmdb"},
        {"a dBASE table", exportRemedy, {}, ".dbf"},
        {"an Avro file", "Convert it to Parquet or JSON Lines.", {{"Obj\x01"}}, ".avro"},
        {"an ORC file", "Convert it with pandas.read_orc(path).to_parquet(...).", {{"ORC"}}, ".orc"},
        {"a Feather version 1 file", "Convert it with pandas.read_feather(path).to_parquet(...).", {{"FEA1"}}},
        {"an encrypted Parquet file", "Save it without encryption.", {{"PARE"}}},
        {"a TFRecord file", "Decode its examples, and save them as .npz or Parquet.", {}, ".tfrecord .tfrecords", false,
         isTfRecordStart},
        {"a NetCDF classic file", "Convert it to NetCDF-4, which is HDF5, with nccopy -k nc4.",
         {{"CDF\x01"}, {"CDF\x02"}, {"CDF\x05"}}},
        {"a Stata file", "Convert it with pandas.read_stata(path).to_parquet(...).", {{"<stata_dta>"}}, {}, true},
        {"a Stata file", "Convert it with pandas.read_stata(path).to_parquet(...).", {}, ".dta"},
        {"an SPSS file", "Convert it with pandas.read_spss(path).to_parquet(...).", {{"$FL2"}, {"$FL3"}}, ".por", true},
        {"a SAS file", "Convert it with pandas.read_sas(path).to_parquet(...).",
         {{"HEADER RECORD*******"}, {"\xC2\xEA\x81\x60\xB3\x14\x11\xCF", 12}}, ".sas7bdat", true},
        {"an R data file (.rds or .RData)", "Save its data frame in R with write.csv or arrow::write_parquet.",
         {{"X\n\0\0\0"sv}, {"B\n\2\0\0\0"sv}, {"B\n\3\0\0\0"sv}, {"RDX2\n"}, {"RDX3\n"}, {"RDA2\n"}, {"RDA3\n"}},
         ".rds .rdata .rda", true},
        {"a Matrix Market file", "Convert it with scipy.sparse.save_npz(..., scipy.io.mmread(path).tocsr()).",
         {{"%%MatrixMarket"}}, {}, true},
        {"a FITS file", arrayRemedy, {{"SIMPLE  =  "}}, {}, true},
        {"a GRIB file", arrayRemedy, {{"GRIB"}}},
        {"a ROOT file", exportRemedy, {{"root\0"sv}}},
        {"a DICOM image", arrayRemedy, {{"DICM", 128}}, ".dcm"},
        {"a NIfTI volume", arrayRemedy, {{"n+1\0"sv, 344}, {"n+2\0"sv, 4}}, ".nii"},
        {"a GGUF or ONNX model", "Give a dataset instead.", {{"GGUF"}}, ".onnx"},
        {"an XML document", "Convert it with pandas.read_xml(path).to_csv(...).", {}, {}, true, isXmlStart},
        {"a YAML document", "Save its records as JSON or CSV.", {{"%YAML"}}, ".yaml .yml", true, isYamlStart},
        {"a PDF document", "Extract its table, and save that as CSV.", {{"%PDF-"}}, {}, true},
        {"an RTF document", "Save its table as CSV.", {{"{\\rtf"}}, {}, true},
        {"a 7z archive", archiveRemedy, {{"7z\xBC\xAF\x27\x1C"}}},
        {"a RAR archive", archiveRemedy, {{"Rar!\x1A\x07"}}},
        {"an LZ4 file", "Decompress it with lz4 -d.", {{"\x04\x22\x4D\x18"}}},
        {"a file packed by compress (.Z)", "Decompress it with gzip -d.", {{"\x1F\x9D\x90"}}},
        {"a single image", imageRemedy,
         {{"\x89PNG"}, {"\xFF\xD8\xFF"}, {"GIF87a"}, {"GIF89a"}, {"II*\0"sv}, {"MM\0*"sv}, {"II+\0"sv}, {"WEBP", 8},
          {"ftypavi", 4}, {"ftyphei", 4}, {"ftypmif1", 4}, {"jP  \r\n", 4}}, ".bmp"},
        {"a JPEG XL or OpenEXR image", "Convert the images to PNG or TIFF.", {}, ".jxl .exr"},
        {"a single image", imageRemedy, {}, ".pbm .pgm .ppm", true, isNetpbmStart},
        {"an audio file", embeddingRemedy,
         {{"WAVE", 8}, {"AIFF", 8}, {"fLaC"}, {"OggS"}, {"ID3"}, {"MThd"}, {"ftypM4A", 4}},
         ".wav .aiff .flac .ogg .opus .mp3 .m4a .aac .au"},
        {"a video file", embeddingRemedy, {{"ftyp", 4}, {"AVI ", 8}, {"\x1A\x45\xDF\xA3"}}, ".mp4 .mov .avi .mkv .webm"},
    };
    // clang-format on
    return formats;
}

bool hasFormatExtension(const UnsupportedFormat& format, const std::string& name)
{
    const std::string extension = lowerCase(std::string_view(name).substr(std::min(name.rfind('.'), name.size())));
    return std::ranges::contains(splitText(format.extensions, " "), extension);
}

[[noreturn]] void throwUnsupportedFormat(const std::string& source, std::string_view name, std::string_view remedy)
{
    throw InputError("{} is {}, which Taskscape does not read as a dataset. {}", source, name, remedy);
}

} // namespace

std::optional<Contents> rejectUnsupportedFile(const Input& input, std::string_view start, const ReadContext&)
{
    const bool isTextFile = isText(start);
    const auto rejectFirstMatch = [&](const auto& matches) {
        for (const UnsupportedFormat& format : getUnsupportedFormats()) {
            if ((format.canBeText || !isTextFile) && matches(format))
                throwUnsupportedFormat(input.source, format.name, format.remedy);
        }
    };
    rejectFirstMatch([&](const UnsupportedFormat& format) {
        return (format.matchesStart && format.matchesStart(start)) ||
               std::ranges::any_of(format.signatures, [&](const FileSignature& signature) {
                   return start.substr(std::min(signature.offset, start.size())).starts_with(signature.bytes);
               });
    });
    rejectFirstMatch([&](const UnsupportedFormat& format) { return hasFormatExtension(format, input.source); });
    return std::nullopt;
}

void rejectUnsupportedCollection(const Collection& collection)
{
    struct CollectionFormat {
        std::string_view name;
        std::string_view remedy;
        /// The path of a file or directory that it has at its top level.
        std::string_view marker;
    };
    constexpr std::string_view zarrName = "a Zarr store";
    static constexpr std::array formats{
        CollectionFormat{"an Excel binary workbook (.xlsb)", workbookRemedy, "xl/workbook.bin"},
        CollectionFormat{"an OpenDocument file (.ods)", workbookRemedy, "content.xml"},
        CollectionFormat{"a Numbers workbook", workbookRemedy, "Index/Document.iwa"},
        CollectionFormat{"a Word document", "Save its table as CSV.", "word/document.xml"},
        CollectionFormat{"a PowerPoint presentation", "Save its table as CSV.", "ppt/presentation.xml"},
        CollectionFormat{"an LMDB database", arrayRemedy, "data.mdb"},
        // Its Parquet files include rows that were deleted or replaced.
        CollectionFormat{"a Delta Lake table", "Export its current version as Parquet.", "_delta_log/"},
        CollectionFormat{"a Lance dataset", "Export it as Parquet.", "_versions/"},
        CollectionFormat{zarrName, arrayRemedy, "zarr.json"}};
    for (const CollectionFormat& format : formats) {
        if (std::ranges::any_of(collection.members, [&](const Member& member) {
                return format.marker.ends_with('/') ? member.name.starts_with(format.marker)
                                                    : member.name == format.marker;
            }))
            throwUnsupportedFormat(collection.source, format.name, format.remedy);
    }
    // Version 2 of Zarr marks its directories with hidden files, which a collection omits.
    const auto hasHiddenFile = [&](const char* name) {
        std::error_code ignored;
        return exists(std::filesystem::path(collection.source) / name, ignored);
    };
    if (hasHiddenFile(".zgroup") || hasHiddenFile(".zarray") || collection.source.ends_with(".zarr.zip"))
        throwUnsupportedFormat(collection.source, zarrName, arrayRemedy);
}

void rejectUnsupportedMembers(const std::vector<Member>& members, const Progress& progress)
{
    for (const UnsupportedFormat& format : getUnsupportedFormats()) {
        progress.throwIfCancelled();
        const auto hasExtension = [&](const Member& member) { return hasFormatExtension(format, member.name); };
        if (2 * std::ranges::count_if(members, hasExtension) > std::ssize(members)) {
            const Input input = unwrapped(std::ranges::find_if(members, hasExtension)->open());
            rejectUnsupportedFile(input, input.start(4096), {});
        }
    }
}

} // namespace taskscape
