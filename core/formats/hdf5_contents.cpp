#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/python_arrays.h"
#include "core/formats/sparse_formats.h"
#include "core/store/array_views.h"
#include "core/store/hdf5.h"

#include <map>

namespace taskscape {
namespace {

/// Plain values are read past the library, which is slower and takes one thread at a time.
StoredArray withRowAccess(StoredArray array, const Hdf5File& file, const Input& input, const Progress& progress)
{
    if (!array.type.isNumber() || array.shape.empty() || !file.isPlainDataset(array.key))
        return array;
    if (const auto offset = file.rawOffset(array.key))
        return rawArray({array.key, array.shape, array.type}, input, *offset, progress);
    array.readRows = [path = std::filesystem::absolute(input.path), key = array.key,
                      shape = array.shape](const Indices& rows, const Progress& later) {
        const auto reopened = Hdf5File::open(path);
        if (!reopened->has(key) || reopened->find(key)->shape != shape)
            throw InputError("{} has changed since it was opened. Add it again.", path.string());
        return reopened->rows(key, rows, later);
    };
    return array;
}

std::string textAttribute(const Hdf5File& file, const std::string& path, const std::string& name)
{
    const std::vector<std::string> texts = file.attribute(path, name).texts;
    return texts.empty() ? "" : texts.front();
}

/// The values of a text or number array, as texts in their own order.
std::vector<std::string> namesIn(const Hdf5File& file, const std::string& path)
{
    // AnnData keeps strings that may be missing in a group.
    const StoredArray* array = file.has(path + "/values") ? file.find(path + "/values") : file.find(path);
    if (!array || array->type.kind == ElementType::Kind::Unsupported)
        file.failAsDamaged(path);
    Array values = array->read();
    if (array->type.isText())
        return std::move(values.texts);
    Labels numbers = labelsIn(std::move(values));
    numbers.names.emplace_back("nan");
    std::ranges::replace(numbers.codes, noLabel, static_cast<std::int32_t>(numbers.names.size()) - 1);
    return pick(numbers.names, numbers.codes);
}

StoredArray makeCategorical(const Hdf5File& file, const StoredArray& codes, const std::string& categories)
{
    if (!codes.type.isNumber())
        return codes;
    return {codes.key, codes.shape, {ElementType::Kind::Utf8, 1}, [&file, codes, categories] {
                Array array{{}, namesIn(file, categories)};
                for (const Matrix values = readArrayValues(codes); const double code : values.reshaped()) {
                    if (!(code >= noLabel && code < static_cast<double>(array.texts.size())))
                        file.failAsDamaged(codes.key);
                    array.codes.push_back(static_cast<std::int32_t>(code));
                }
                return array;
            }};
}

std::string getParentGroup(const std::string& path)
{
    const std::size_t slash = path.rfind('/');
    return path.substr(0, slash == std::string::npos ? 0 : slash);
}

/// AnnData keeps a sparse matrix's shape and format in attributes, where SciPy has arrays.
void addSparseAttributes(std::vector<StoredArray>& arrays, const Hdf5File& file, const std::string& group)
{
    // Before AnnData 0.7, the attributes had other names.
    const bool isOld = !textAttribute(file, group, "h5sparse_format").empty();
    Array shape = file.attribute(group, isOld ? "h5sparse_shape" : "shape");
    const Index axisCount = shape.numbers.rows();
    if (axisCount == 0 || !file.has(group + "/data") || !file.has(group + "/indices"))
        return;
    arrays.push_back(heldArray(group + "/shape", {axisCount}, std::move(shape)));
    const std::string format = textAttribute(file, group, isOld ? "h5sparse_format" : "encoding-type");
    arrays.push_back(heldArray(group + "/format", {}, {{}, {format.substr(0, 3)}}));
}

/// Decodes AnnData's categorical and nullable encodings, under the key of their group. Returns nothing for an array
/// that only serves another.
std::optional<StoredArray> decodeAnnDataColumn(const Hdf5File& file, StoredArray array, const std::string& source)
{
    const std::string group = getParentGroup(array.key);
    const std::string name = array.key.substr(array.key.rfind('/') + 1);
    const std::string encoding = textAttribute(file, group, "encoding-type");
    if (group.ends_with("/__categories") ||
        textAttribute(file, getParentGroup(group), "encoding-type") == "categorical")
        return std::nullopt;
    if (encoding == "categorical" || encoding.starts_with("nullable-")) {
        if (name != "codes" && name != "values")
            return std::nullopt;
        array.key = group;
        if (name == "codes")
            return makeCategorical(file, array, group + "/categories");
        const StoredArray* mask = file.find(group + "/mask");
        return mask ? applyArrayMask(array, *mask, source) : array;
    }
    // Before AnnData 0.8, the categories were kept apart from their codes.
    for (const std::string& categories : {"obs/__categories/" + name, "uns/" + name + "_categories"}) {
        if (group == "obs" && file.objects().contains(categories))
            return makeCategorical(file, array, categories);
    }
    return array;
}

/// AnnData's matrices of cells, named by their genes, and the columns of obs.
std::vector<StoredArray> annDataArrays(const Hdf5File& file, std::vector<StoredArray> all, const std::string& source)
{
    std::vector<StoredArray> arrays;
    for (StoredArray& array : all) {
        const std::string key = array.key;
        if (key.starts_with("obs/") || key.starts_with("obsm/")) {
            if (auto column = decodeAnnDataColumn(file, std::move(array), source))
                arrays.push_back(std::move(*column));
        } else if (key == "X" || key == "raw/X" || key.starts_with("layers/")) {
            const std::string genes = key == "raw/X" ? "raw/var" : "var";
            const std::string index = textAttribute(file, genes, "_index");
            const std::string path = genes + "/" + (index.empty() ? "index" : index);
            if (file.has(path) || file.has(path + "/values"))
                array.describe = [&file, path](Dataset& dataset) {
                    for (std::string& name : namesIn(file, path))
                        dataset.columns.push_back({std::move(name)});
                };
            arrays.push_back(std::move(array));
        }
    }
    return arrays;
}

/// What DataFrame.to_hdf writes by default: blocks of columns of one type, with those of text pickled.
Contents pandasFrame(const Hdf5File& file, const std::string& group, const std::string& source,
                     const ReadContext& reading)
{
    std::map<std::string, StoredArray> columns;
    for (int block = 0; file.has(fmt::format("{}/block{}_items", group, block)); ++block) {
        const std::vector<std::string> names = namesIn(file, fmt::format("{}/block{}_items", group, block));
        const std::string path = fmt::format("{}/block{}_values", group, block);
        if (!file.has(path))
            file.failAsDamaged(path);
        const StoredArray stored =
            file.find(path)->type.isNumber()
                ? *file.find(path)
                : pythonContents(Pickle(Blob::of(file.firstList(path)), source, reading.progress), {}, reading)
                      .arrays.front();
        if (stored.type.kind == ElementType::Kind::Unsupported || stored.rowSize() != std::ssize(names))
            file.failAsDamaged(path);
        const Array values = stored.read();
        for (std::int32_t k = 0; k < std::ssize(names); ++k) {
            Indices cells(stored.rows());
            std::ranges::generate(
                cells, [&, row = 0]() mutable { return row++ * static_cast<std::int32_t>(names.size()) + k; });
            columns[names[k]] = stored.type.isText()
                                    ? heldLabels(names[k], labelsIn(values).ofRows(cells))
                                    : heldArray(names[k], {stored.rows()}, {values.numbers.selectColumns({k})});
        }
    }
    Contents contents;
    for (const std::string& name : namesIn(file, group + "/axis0")) {
        if (columns.contains(name))
            contents.arrays.push_back(columns[name]);
    }
    return asTableIfFlat(std::move(contents));
}

} // namespace

std::optional<Contents> openHdf5(const Input& input, std::string_view start, const ReadContext& reading)
{
    if (!start.starts_with("\x89HDF") &&
        (input.path.empty() || !start.contains('\0') || !Hdf5File::recognises(input.path)))
        return std::nullopt;
    const auto file = Hdf5File::open(plainPath(input, "HDF5"));
    if (file->has("taskscape/format"))
        throw InputError("{} is a saved {}, not a dataset. Open it in the app, with the command show or library, or in "
                         "Python with taskscape.load or taskscape.Library.",
                         input.source, file->text("taskscape/format"));

    std::vector<std::string> frames;
    Contents contents;
    for (const StoredArray& array : file->arrays()) {
        const std::string group = getParentGroup(array.key);
        if (array.key.ends_with("/axis0") && textAttribute(*file, group, "pandas_type") == "frame")
            frames.push_back(group);
        if (array.key.ends_with("/indptr"))
            addSparseAttributes(contents.arrays, *file, group);
        contents.arrays.push_back(withRowAccess(array, *file, input, reading.progress));
    }
    joinSparseParts(contents.arrays, input.source);
    if (!frames.empty()) {
        const std::string& wanted = reading.options.member;
        const auto frame = wanted.empty() && frames.size() == 1 ? frames.begin() : std::ranges::find(frames, wanted);
        if (frame == frames.end())
            throw InputError("{} holds the data frames {}. Choose one with {}.", input.source, listed(frames),
                             citeOption("member"));
        return pandasFrame(*file, *frame, input.source, reading);
    }
    if (file->objects().contains("obs") && file->objects().contains("var")) {
        contents.arrays = annDataArrays(*file, std::move(contents.arrays), input.source);
        contents.hasColumns = true;
    } else if (file->objects().size() == 1 && contents.arrays.size() > 2) {
        contents = asTableIfFlat(std::move(contents));
    }
    if (file->reachesOutside())
        contents.diagnostics.push_back(makeWarning("external-links", "Links to other files are not followed."));
    contents.handle = file;
    return contents;
}

} // namespace taskscape
