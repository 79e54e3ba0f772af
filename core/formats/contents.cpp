#include "core/formats/contents.h"

#include "core/base/errors.h"
#include "core/data/sparse_rows.h"
#include "core/formats/collection.h"
#include "core/formats/original_cells.h"
#include "core/formats/text_documents.h"
#include "core/formats/unsupported_formats.h"
#include "core/store/compression.h"

namespace taskscape {

Contents openContents(const std::filesystem::path& path, const ReadContext& reading)
{
    if (std::error_code ignored; is_directory(path, ignored))
        return readContents(listDirectory(path, reading.progress), reading);
    return openContents(Input::ofFile(path), reading);
}

Contents openContents(const Input& packed, const ReadContext& reading)
{
    const Input input = unwrapped(packed);
    const std::string start = input.start(4096);
    if (start.empty())
        throw InputError("{} is empty. Download or save it again.", input.source);
    if (start.starts_with("version https://git-lfs"))
        throw InputError("{} is a Git LFS pointer, not the data. Run \"git lfs pull\" to fetch it.", input.source);
    for (FormatReader* reader :
         {openNpy, openZip, openTar, openIdx, openMatlab, openHdf5, openParquet, openJson, rejectUnsupportedFile,
          openSafetensors, openPickle, openFastText, openLibsvm, openDelimited}) {
        if (auto contents = reader(input, start, reading))
            return std::move(*contents);
    }
    if (auto contents = openCifarRecords(input, reading))
        return std::move(*contents);
    throw InputError(
        "{} is in no format that Taskscape reads. Give NumPy, CSV, JSON, .xlsx, PyTorch, safetensors, MATLAB, HDF5, "
        "Parquet, libsvm or IDX data, or a folder or archive of images.",
        input.source);
}

TableColumn readColumn(const StoredArray& array)
{
    if (array.type.kind == ElementType::Kind::Unsupported || (array.type.isText() && array.rowSize() != 1))
        return {.name = array.key,
                .type = ColumnType::Unsupported,
                .problem = array.type.isText() ? "has several texts in each row" : array.type.problem};
    if (array.rowSize() == 0)
        return {.name = array.key, .type = ColumnType::Unsupported, .problem = "has no values in its rows"};
    Array values = array.read();
    TableColumn column{.name = array.key, .storedType = array.type.isNumber() ? formatNumpyType(array.type) : ""};
    if (array.rowSize() != 1) {
        column.type = ColumnType::Vector;
        column.numbers = share(toDense(std::move(values.numbers)));
    } else if (values.texts.empty() && values.codes.empty()) {
        column.numbers = share({std::move(values.numbers.stored)});
    } else {
        TextEncoder encoder;
        encoder.append({values.codes.empty() ? firstIndices(std::ssize(values.texts)) : std::move(values.codes),
                        std::move(values.texts)});
        column.type = ColumnType::Text;
        column.texts = std::move(encoder).finish();
    }
    return column;
}

Contents asTableIfFlat(Contents contents)
{
    contents.hasColumns = true;
    if (contents.arrays.empty() || std::ranges::any_of(contents.arrays, [&](const StoredArray& array) {
            return array.shape.empty() || array.rows() != contents.arrays.front().rows();
        }))
        return contents;
    Table table{contents.arrays.front().rows()};
    for (StoredArray& array : std::exchange(contents.arrays, {})) {
        if (array.type.isNumber() && (array.shape.size() > 2 || array.describe))
            contents.arrays.push_back(std::move(array));
        else
            table.columns.push_back(readColumn(array));
    }
    contents.table = std::move(table);
    return contents;
}

Labels labelsIn(Array array)
{
    if (!array.codes.empty())
        return Labels::fromCodes(std::move(array.codes), array.texts);
    if (!array.texts.empty())
        return Labels::fromTexts(array.texts);
    return Labels::fromNumbers(Features{std::move(array.numbers.stored)}.values().reshaped());
}

const std::filesystem::path& plainPath(const Input& input, std::string_view format)
{
    if (input.path.empty())
        throw InputError("{} is {} within an archive or a compressed file. Unpack it first.", input.source, format);
    return input.path;
}

} // namespace taskscape
