#include "core/formats/image_formats.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <algorithm>
#include <array>

namespace taskscape {
namespace {

struct ImageSignature {
    std::string_view format;
    std::size_t offset;
    std::string_view bytes;
};

/// "3 HEIC files (a.heic, b.heic and 1 more), 1 DICOM file (c.dcm)"
std::string formatUnsupportedImages(const UnsupportedImages& images)
{
    std::vector<std::string> phrases;
    for (const auto& [format, paths] : images)
        phrases.push_back(fmt::format(
            "{} ({})", counted(std::ssize(paths), fmt::format("{} file", format), fmt::format("{} files", format)),
            listed(paths, 2)));
    return listed(phrases);
}

} // namespace

std::string getExtension(std::string_view path)
{
    const std::size_t dot = path.find_last_of("./");
    return dot == std::string_view::npos || path[dot] == '/' ? "" : lowerCase(path.substr(dot + 1));
}

bool isImageName(std::string_view path, bool isLegacy)
{
    constexpr std::array legacyExtensions{"png", "jpg", "jpeg", "jfif", "tif", "tiff", "webp",
                                          "bmp", "gif", "pgm",  "ppm",  "pbm", "pnm"};
    constexpr std::array otherExtensions{"avif", "pam", "pfm", "jpe", "dib", "apng"};
    const std::string extension = getExtension(path);
    return std::ranges::contains(legacyExtensions, extension) ||
           (!isLegacy && std::ranges::contains(otherExtensions, extension));
}

std::string_view findUnsupportedFormatByName(std::string_view path)
{
    static const std::map<std::string, std::string_view> formats{
        {"heic", "HEIC"},      {"heif", "HEIC"},      {"hif", "HEIC"},       {"jxl", "JPEG XL"},
        {"jxr", "JPEG XR"},    {"jls", "JPEG-LS"},    {"jp2", "JPEG 2000"},  {"j2k", "JPEG 2000"},
        {"j2c", "JPEG 2000"},  {"jpf", "JPEG 2000"},  {"jpx", "JPEG 2000"},  {"dcm", "DICOM"},
        {"dicom", "DICOM"},    {"ima", "DICOM"},      {"nii", "NIfTI"},      {"nrrd", "NRRD"},
        {"mha", "MetaImage"},  {"mhd", "MetaImage"},  {"fits", "FITS"},      {"exr", "OpenEXR"},
        {"psd", "Photoshop"},  {"tga", "TGA"},        {"pcx", "PCX"},        {"qoi", "QOI"},
        {"dds", "DDS"},        {"svs", "Aperio SVS"}, {"czi", "Zeiss CZI"},  {"nd2", "Nikon ND2"},
        {"dng", "camera raw"}, {"cr2", "camera raw"}, {"cr3", "camera raw"}, {"nef", "camera raw"},
        {"arw", "camera raw"}, {"raf", "camera raw"}, {"orf", "camera raw"}, {"rw2", "camera raw"}};
    const auto found = formats.find(getExtension(path.ends_with(".gz") ? path.substr(0, path.size() - 3) : path));
    return found == formats.end() ? "" : found->second;
}

std::string_view findUnsupportedFormatByContent(std::string_view start)
{
    // An AVIF file may have the generic brand of HEIF, and list its own after it.
    if (start.substr(0, 32).contains("avif"))
        return {};
    static constexpr auto signatures = std::to_array<ImageSignature>({{"HEIC", 4, "ftyphe"},
                                                                      {"HEIC", 4, "ftypmif1"},
                                                                      {"HEIC", 4, "ftypmsf1"},
                                                                      {"JPEG XL", 0, "\xFF\x0A"},
                                                                      {"JPEG XL", 4, "JXL \r\n"},
                                                                      {"JPEG XR", 0, "II\xBC"},
                                                                      {"JPEG 2000", 4, "jP  \r\n"},
                                                                      {"JPEG 2000", 0, "\xFF\x4F\xFF\x51"},
                                                                      {"DICOM", 128, "DICM"},
                                                                      {"FITS", 0, "SIMPLE  ="},
                                                                      {"OpenEXR", 0, "\x76\x2F\x31\x01"},
                                                                      {"Radiance HDR", 0, "#?RADIANCE"},
                                                                      {"Photoshop", 0, "8BPS"},
                                                                      {"QOI", 0, "qoif"}});
    const auto* found = std::ranges::find_if(signatures, [&](const ImageSignature& signature) {
        return start.size() > signature.offset && start.substr(signature.offset).starts_with(signature.bytes);
    });
    return found == signatures.end() ? "" : found->format;
}

void reportUnsupportedImages(Diagnostics& diagnostics, const UnsupportedImages& images)
{
    Index fileCount = 0;
    for (const auto& entry : images)
        fileCount += std::ssize(entry.second);
    if (fileCount > 0)
        diagnostics.push_back(
            makeWarning("unsupported-image-format",
                        fmt::format("Images in an unsupported format are not used: {}. Convert them to PNG or TIFF.",
                                    formatUnsupportedImages(images)),
                        {.rowCount = fileCount}));
}

void throwUnsupportedImages(const std::string& source, const UnsupportedImages& images)
{
    throw InputError("{} holds images in an unsupported format: {}. Convert them to PNG or TIFF.", source,
                     formatUnsupportedImages(images));
}

} // namespace taskscape
