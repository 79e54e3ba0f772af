#include "app/python/arrays.h"

#include "app/python/conversions.h"
#include "core/base/errors.h"
#include "core/base/parallel.h"
#include "core/formats/image_files.h"
#include "core/formats/sparse.h"
#include "core/import/build_dataset.h"

namespace taskscape {

GivenArray borrowedArray(const std::string& key, const py::buffer& bytes, const std::string& type,
                         const std::vector<Index>& shape, bool isFortran)
{
    const auto held = shareAcrossThreads(bytes.request());
    const Blob blob{{static_cast<const char*>(held->ptr), static_cast<std::size_t>(held->size * held->itemsize)}, held};
    StoredArray array = rawArray({key, shape, numpyType(type)}, Input::ofBlob(key, blob), 0, {},
                                 isFortran ? ElementOrder::Fortran : ElementOrder::C);
    array.isBorrowed = true;
    return array;
}

GivenArray textArray(const std::string& key, const std::vector<std::optional<std::string>>& texts,
                     const py::buffer& codes)
{
    const py::buffer_info places = codes.request();
    Indices known(places.size);
    std::ranges::transform(std::span(static_cast<const std::int32_t*>(places.ptr), places.size), known.begin(),
                           [&](auto place) { return texts.at(place) ? place : noLabel; });
    std::vector<std::string> names(texts.size());
    std::ranges::transform(texts, names.begin(), [](const auto& text) { return text.value_or(""); });
    return heldLabels(key, {std::move(known), std::move(names)});
}

GivenArray compressedRows(const std::string& key, Index rows, Index columns, const GivenArray& data,
                          const GivenArray& indices, const GivenArray& starts)
{
    StoredArray array = sparseArray(key, rows, columns, false, data, indices, starts, key);
    array.isBorrowed = true;
    return array;
}

GivenArray makeDeferredArray(const std::string& key, const std::string& type, const std::vector<Index>& shape,
                             const py::function& readRows)
{
    GivenArray array{key, shape, numpyType(type)};
    array.isBorrowed = true;
    array.readRows = [callback = shareAcrossThreads(readRows)](const Indices& rows, const Progress& progress) {
        // A row may take tens of milliseconds to load, and a stop is noticed between chunks.
        constexpr std::size_t chunkSize = 32;
        std::vector<Features> chunks;
        for (std::size_t first = 0; first < rows.size() || chunks.empty(); first += chunkSize) {
            progress.throwIfCancelled();
            const auto indices = std::span(rows).subspan(first, std::min(chunkSize, rows.size() - first));
            const GivenArray chunk = [&] {
                const py::gil_scoped_acquire gil;
                return py::cast<GivenArray>((*callback)(toList(indices, std::identity())));
            }();
            chunks.push_back(chunk.readRows(firstIndices(chunk.rows()), progress.silent()));
        }
        return stackRows(chunks);
    };
    array.read = [array] {
        requireRoomFor(array, array.key);
        return Array{array.readRows(firstIndices(array.rows()), {})};
    };
    return array;
}

GivenArray makeImageArray(const std::string& key, const std::vector<std::uint64_t>& fileSizes,
                          const py::function& readFile)
{
    const auto callback = shareAcrossThreads(readFile);
    std::vector<Member> files(fileSizes.size());
    for (std::size_t row = 0; row < files.size(); ++row)
        files[row] = {fmt::format("the image of row {}", row), fileSizes[row], [callback, row] {
                          const py::gil_scoped_acquire gil;
                          const auto bytes = std::make_shared<const std::string>((*callback)(row).cast<std::string>());
                          return Input::ofBlob({}, {*bytes, bytes});
                      }};
    return imageArray(key, std::move(files), {});
}

GivenArray makeUnsupportedArray(const std::string& key, Index rowCount, const std::string& problem)
{
    return {key, {rowCount}, ElementType::unsupported(problem)};
}

Features numbersIn(const GivenArray& array)
{
    if (!array.type.isNumber() || array.rows() * array.rowSize() == 0)
        throw InputError("{} must hold real numbers, and at least one.", array.text());
    Features numbers{array.read().numbers.stored};
    const SparseMatrix* sparse = numbers.sparse();
    if (sparse ? !Vector::Map(sparse->values.data(), std::ssize(sparse->values)).allFinite()
               : !visitDense([](const auto& values) { return values.allFinite(); }, numbers.stored))
        throw InputError("{} has a value that is not finite.", array.text());
    return numbers;
}

InputPtr loadTaskInput(const GivenTask& task, const Progress& progress, const std::optional<Schema>& prior)
{
    ReadOptions options;
    for (const auto& [name, value] : task.reading)
        setReadOption(options, name, value);
    options = applyReadDefaults(options, prior);
    return task.path.empty() ? makeInput(task.arrays, task.columns, task.name, {options, progress.silent()})
                             : loadInput(task.path, options, progress.silent());
}

std::vector<NamedDataset> importTasks(const std::vector<GivenTask>& tasks, const Progress& progress,
                                      const std::optional<Schema>& prior)
{
    progress.setStage("Reading");
    std::vector<InputPtr> inputs(tasks.size());
    parallelFor(std::ssize(tasks), [&](Index k) { inputs[k] = loadTaskInput(tasks[k], progress, prior); });
    std::vector<NamedDataset> datasets;
    for (DatasetPtr& dataset : importDatasets(inputs, prior, progress.silent()))
        datasets.push_back({tasks[datasets.size()].name, std::move(dataset)});
    return datasets;
}

} // namespace taskscape
