#include "tests/support/samples.h"

#include "core/store/atomic_file.h"
#include "core/store/hdf5.h"

#include <fmt/format.h>

#include <fstream>

namespace taskscape::test {

Matrix column(std::initializer_list<double> values)
{
    return Matrix::Map(values.begin(), std::ssize(values), 1);
}

NamedDataset makeDataset(const std::string& name, Features features, const Indices& labels,
                         std::optional<ImageShape> image)
{
    Dataset dataset;
    dataset.source = name + ".npz";
    dataset.features = share(std::move(features));
    dataset.image = image;
    std::vector<std::string> texts(labels.size());
    std::ranges::transform(labels, texts.begin(), [](auto label) { return std::to_string(label); });
    dataset.labels = Labels::fromTexts(texts);
    return {name, finishDataset(std::move(dataset))};
}

MatrixOf<std::uint8_t> blobBytes(const Blobs& blobs)
{
    std::uint64_t state = blobs.seed;
    const auto below = [&](int bound) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        return static_cast<int>((state >> 33) % bound);
    };
    MatrixOf<int> centres(blobs.classes, blobs.width);
    std::generate_n(centres.data(), centres.size(), [&] { return below(100); });
    MatrixOf<std::uint8_t> bytes(blobs.rows, blobs.width);
    for (Index row = 0; row < blobs.rows; ++row) {
        const int shared = below(30);
        for (Index feature = 0; feature < blobs.width; ++feature)
            bytes(row, feature) = centres(row % blobs.classes, feature) + shared +
                                  below(10 + static_cast<int>(feature % 7) * 10) + blobs.shift;
    }
    return bytes;
}

Indices blobLabels(const Blobs& blobs)
{
    Indices labels = firstIndices(blobs.rows);
    for (auto& label : labels)
        label %= static_cast<std::int32_t>(blobs.classes);
    return labels;
}

NamedDataset blobDataset(const std::string& name, const Blobs& blobs)
{
    return makeDataset(name, {blobBytes(blobs), 1.0 / 255}, blobLabels(blobs));
}

std::vector<NamedDataset> blobDatasets(Index count, Index rows, Index width)
{
    std::vector<NamedDataset> datasets;
    datasets.reserve(count);
    for (Index k = 0; k < count; ++k)
        datasets.push_back(blobDataset(fmt::format("task{}", k), {rows, width, 3, static_cast<std::uint64_t>(k),
                                                                  static_cast<int>(50 * k / count)}));
    return datasets;
}

ResultPtr analyse(const std::vector<NamedDataset>& datasets, const Settings& settings, const ExecutionContext& context)
{
    return runAnalysis(datasets, {withSettings({}, settings)}, context);
}

const Matrix& valuesFor(const ResultPtr& result, Method method)
{
    const TaskMatrix* matrix = result->find(method);
    if (!matrix)
        throw std::logic_error("The result lacks that method.");
    return matrix->values;
}

std::string readContents(const std::filesystem::path& path)
{
    std::ifstream stream(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(stream), {}};
}

std::filesystem::path saveBlobs(const std::filesystem::path& path, const Blobs& blobs)
{
    Hdf5File file = Hdf5File::inMemory();
    file.write("x", blobBytes(blobs));
    file.write("y", blobLabels(blobs));
    saveAtomically(path, file.image());
    return path;
}

} // namespace taskscape::test
