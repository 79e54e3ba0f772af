#include "tests/support/files.h"

#include "core/store/helper_program.h"

#include <QBuffer>
#include <QImage>
#include <fmt/format.h>
#include <zip.h>
#include <zlib.h>

#include <fstream>

namespace taskscape::test {

using namespace std::string_literals;

std::string npy(const std::string& type, const std::string& shape, const std::string& bytes, bool fortran)
{
    const std::string header = fmt::format("{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", type,
                                           fortran ? "True" : "False", shape);
    return "\x93NUMPY\x01\x00"s + rawBytes<std::uint16_t>({static_cast<std::uint16_t>(header.size())}) + header + bytes;
}

std::string idx(const std::vector<std::uint32_t>& shape, const std::string& bytes)
{
    return "\0\0\x08"s + static_cast<char>(shape.size()) + rawBytes(shape, true) + bytes;
}

std::string png(int height, int width, const std::function<int(int, int)>& level)
{
    QImage image(width, height, QImage::Format_Grayscale8);
    for (int y = 0; y < height; ++y) {
        for (int x = 0; x < width; ++x)
            image.scanLine(y)[x] = level(y, x);
    }
    QBuffer buffer;
    image.save(&buffer, "PNG");
    return buffer.data().toStdString();
}

std::filesystem::path saveFile(const std::filesystem::path& path, const std::string& bytes)
{
    create_directories(path.parent_path());
    gzFile file = gzopen(path.c_str(), path.extension() == ".gz" ? "wb" : "wbT");
    gzfwrite(bytes.data(), 1, bytes.size(), file);
    gzclose(file);
    return path;
}

std::filesystem::path saveZip(const std::filesystem::path& path, const Members& members, bool deflated)
{
    zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
    for (const auto& [name, bytes] : members) {
        const zip_int64_t index =
            zip_file_add(archive, name.c_str(), zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
        zip_set_file_compression(archive, index, deflated ? ZIP_CM_DEFLATE : ZIP_CM_STORE, 6);
    }
    zip_close(archive);
    return path;
}

std::filesystem::path sampleFile(const std::string& name)
{
    return std::filesystem::path(TASKSCAPE_TESTS_DIR) / "samples" / name;
}

Matrix getRows(const Dataset& dataset)
{
    return dataset.fetch(firstIndices(dataset.rows())).features.values();
}

QString joined(const std::vector<std::string>& texts)
{
    return QString::fromStdString(fmt::format("{}", fmt::join(texts, "|")));
}

bool readsParquet()
{
    return exists(besideThisProgram("taskscape-parquet"));
}

} // namespace taskscape::test
