#include "core/base/parallel.h"
#include "core/base/system.h"
#include "core/base/text.h"
#include "core/data/pixel_range.h"
#include "core/data/sparse_rows.h"
#include "core/formats/image_formats.h"
#include "core/formats/key_words.h"
#include "core/persistence/save_cells.h"
#include "core/persistence/save_writers.h"

#include <spng.h>

namespace taskscape {
namespace {

namespace fs = std::filesystem;

/// `samples` are interleaved.
template <typename Sample>
std::string encodePng(const std::vector<Sample>& samples, const ImageShape& shape)
{
    constexpr std::array colourTypes{SPNG_COLOR_TYPE_GRAYSCALE, SPNG_COLOR_TYPE_GRAYSCALE_ALPHA,
                                     SPNG_COLOR_TYPE_TRUECOLOR, SPNG_COLOR_TYPE_TRUECOLOR_ALPHA};
    const std::unique_ptr<spng_ctx, decltype(&spng_ctx_free)> encoder(spng_ctx_new(SPNG_CTX_ENCODER), spng_ctx_free);
    spng_ihdr header{};
    header.width = static_cast<std::uint32_t>(shape.width);
    header.height = static_cast<std::uint32_t>(shape.height);
    header.bit_depth = 8 * sizeof(Sample);
    header.color_type = colourTypes.at(shape.channels - 1);
    std::string file;
    const auto append = [](spng_ctx*, void* target, void* bytes, std::size_t size) {
        static_cast<std::string*>(target)->append(static_cast<const char*>(bytes), size);
        return 0;
    };
    int error = spng_set_png_stream(encoder.get(), append, &file);
    error = error != 0 ? error : spng_set_ihdr(encoder.get(), &header);
    error = error != 0 ? error : spng_set_option(encoder.get(), SPNG_IMG_COMPRESSION_LEVEL, 1);
    error = error != 0 ? error
                       : spng_encode_image(encoder.get(), samples.data(), sizeof(Sample) * samples.size(), SPNG_FMT_PNG,
                                           SPNG_ENCODE_FINALIZE);
    if (error != 0)
        throw InputError("An image of {} cannot be encoded as PNG: {}.", shape.text(), spng_strerror(error));
    return file;
}

/// How the stored values of one part become PNG samples.
struct PngFormat {
    bool has16Bits = false;
    /// If set, it is mapped to all 16 bits, and the values are rounded.
    std::optional<PixelRange> range = {};
};

PngFormat choosePngFormat(const SourceColumn& source, const NamedDataset& task)
{
    const Dataset& dataset = *task.dataset;
    const bool isUint16 = source.type.kind == ElementType::Kind::Unsigned && source.type.bytes == 2;
    if (isUint16 || dataset.features->bytes())
        return {isUint16};
    const bool areWhole = visitDense(
        [](const auto& matrix) {
            return std::all_of(matrix.data(), matrix.data() + matrix.size(),
                               [](double value) { return value == std::floor(value); });
        },
        dataset.features->stored);
    if (areWhole && dataset.minimum >= 0 && dataset.maximum > 1 && dataset.maximum <= 65535)
        return {dataset.maximum > 255};
    return {true, getPixelRange(task, sharedPixelRange({task}))};
}

template <typename Sample>
std::string encodeRow(const Features& images, Index row, const ImageShape& shape, const PngFormat& format)
{
    constexpr double maxSample = std::numeric_limits<Sample>::max();
    std::vector<Sample> samples;
    samples.reserve(shape.size());
    visitDense(
        [&](const auto& matrix) {
            for (Index pixel = 0; pixel < shape.height * shape.width; ++pixel) {
                for (Index channel = 0; channel < shape.channels; ++channel) {
                    double value = matrix(row, shape.offset(0, pixel, channel));
                    if (format.range && !std::isnan(value))
                        value = std::round(maxSample * std::clamp((value - format.range->low) /
                                                                      (format.range->high - format.range->low),
                                                                  0.0, 1.0));
                    if (!(value >= 0 && value <= maxSample) || value != static_cast<Sample>(value))
                        throw InputError("PNG cannot hold the pixel value {}. Save the rows as .npz.", value);
                    samples.push_back(static_cast<Sample>(value));
                }
            }
        },
        images.stored);
    return encodePng(samples, shape);
}

/// Creates them. The key of unlabelled rows is empty, and so is their directory.
std::map<std::string, std::string> createClassDirectories(const SavePlan& plan, const fs::path& root)
{
    std::map<std::string, std::string> directories;
    for (const SavePart& part : plan.parts) {
        for (const std::string& name : part.task.dataset->labels.names)
            directories[name];
    }
    const bool resembleSplits = std::ranges::none_of(
        std::views::keys(directories), [](const std::string& name) { return splitOfWord(lowerCase(name)).empty(); });
    UniqueNames names;
    names.add(std::string(imageMetadataName));
    names.add(getSchemaPath(imageMetadataName).string());
    create_directory(root);
    for (auto& [name, directory] : directories) {
        directory = names.add((resembleSplits ? "class_" : "") + makeSafeFileName(name)) + "/";
        create_directory(root / directory);
    }
    directories[""];
    return directories;
}

void writeNewFile(const fs::path& path, std::string_view bytes)
{
    const OpenFile file(path, OpenFile::Use::Append);
    // Some file systems equate more names than case folding does.
    if (file.size() > 0)
        throw InputError("Two images would be saved as {}. Rename one of their files or classes.",
                         path.filename().string());
    file.append(bytes.data(), bytes.size());
}

/// Writes the images, and returns the relative paths of each part's.
std::vector<std::vector<std::string>> writeImages(SavePlan& plan, const fs::path& root, const Progress& progress)
{
    const SavedColumn& images = plan.columns.front();
    const std::map<std::string, std::string> directories = createClassDirectories(plan, root);
    std::vector<std::vector<std::string>> paths(plan.parts.size());
    UniqueNames usedPaths;
    PngFormat format;
    for (const RowBatch& batch : plan.makeBatches(plan.countRowCells())) {
        const SourceColumn& source = images.sources[batch.part];
        const NamedDataset& task = plan.parts[batch.part].task;
        const bool startsEncodedPart = !source.files && batch.partRows.front() == 0;
        if (startsEncodedPart)
            format = choosePngFormat(source, task);
        if (startsEncodedPart && format.range)
            plan.warnings.push_back(makeWarning("saved-pixels-rounded",
                                                fmt::format("PNG holds only integers, so the pixels of {} are rounded "
                                                            "to 16 bits over {}. An .npz file keeps them exactly.",
                                                            task.name, format.range->text())));
        const Features pixels = source.files ? Features() : toDense(readArrayRows(images, batch, progress.silent()));
        std::vector<Blob> files(batch.rowCount());
        parallelChunks(batch.rowCount(), 16, [&](Index first, Index count) {
            progress.throwIfCancelled();
            for (Index row = first; row < first + count; ++row)
                files[row] = source.files       ? (*source.files)[batch.fileRows[row]].open().whole(progress.silent())
                             : format.has16Bits ? Blob::of(encodeRow<std::uint16_t>(pixels, row, *source.image, format))
                                                : Blob::of(encodeRow<std::uint8_t>(pixels, row, *source.image, format));
        });
        const Labels& labels = task.dataset->labels;
        for (Index row = 0; row < batch.rowCount(); ++row) {
            const std::int32_t fileRow = batch.fileRows[row];
            const std::int32_t code = labels.codes.empty() ? noLabel : labels.codes[batch.partRows[row]];
            const std::string name =
                source.files ? getImageFileName((*source.files)[fileRow], files[row].bytes, fileRow)
                             : fmt::format("{}{}.png", plan.parts.size() > 1 ? task.name + "_" : "", fileRow);
            const std::size_t dot = name.rfind('.');
            paths[batch.part].push_back(usedPaths.add(directories.at(code == noLabel ? "" : labels.names[code]) +
                                                          makeSafeFileName(name.substr(0, dot)),
                                                      name.substr(dot)));
        }
        parallelChunks(batch.rowCount(), 16, [&](Index first, Index count) {
            progress.throwIfCancelled();
            for (Index row = first; row < first + count; ++row)
                writeNewFile(root / paths[batch.part][batch.partRows[row]], files[row].bytes);
        });
        progress.advance(static_cast<double>(batch.rowCount()) / static_cast<double>(plan.rowCount));
    }
    return paths;
}

} // namespace

std::string getImageFileName(const Member& file, std::string_view bytes, std::int32_t fileRow)
{
    static const std::map<std::string_view, std::string_view> extensionByMagic{
        {"\xFF\xD8", "jpg"}, {"GI", "gif"},  {"BM", "bmp"},        {"II", "tif"},
        {"MM", "tif"},       {"RI", "webp"}, {{"\0\0", 2}, "avif"}};
    if (isImageName(file.name))
        return std::string(file.fileName());
    const auto found = extensionByMagic.find(bytes.substr(0, 2));
    return fmt::format("{}.{}", fileRow,
                       found != extensionByMagic.end() ? found->second
                       : bytes.starts_with('P')        ? "pnm"
                                                       : "png");
}

void writeImageDirectory(SavePlan& plan, const fs::path& path, const Progress& progress)
{
    std::vector<std::vector<std::string>> paths = writeImages(plan, path, progress.part(0.95));
    SavedColumn fileNames{"file_name", ColumnRole::Identifier, {ElementType::Kind::Utf8}};
    for (std::vector<std::string>& names : paths) {
        const Indices codes = firstIndices(std::ssize(names));
        fileNames.sources.push_back(makeSourceColumn(
            std::make_shared<const TableColumn>(TableColumn{{}, ColumnType::Text, {}, {codes, std::move(names)}}),
            fileNames.role));
        fileNames.sources.back().usesFileRows = false;
    }
    // A reader of the metadata finds its columns by name.
    plan.columns.front() = std::move(fileNames);
    for (UniqueNames names; SavedColumn& column : plan.columns)
        column.name = names.add(column.name);
    plan.schema.shape.clear();
    const SavedSchema schema = writeDelimited(plan, path / imageMetadataName, ',', progress.part(0.05));
    writeNewFile(getSchemaPath(path / imageMetadataName), formatSavedSchema(schema));
}

} // namespace taskscape
