#pragma once

#include "core/analysis/analysis.h"

#include <QTemporaryDir>

#include <filesystem>

namespace taskscape::test {

[[nodiscard]] Matrix column(std::initializer_list<double> values);

[[nodiscard]] NamedDataset makeDataset(const std::string& name, Features features, const Indices& labels,
                                       std::optional<ImageShape> image = {});

struct Blobs {
    Index rows = 120;
    Index width = 6;
    Index classes = 3;
    std::uint64_t seed = 0;
    /// Added to every value, out of 255.
    int shift = 0;
};

/// Bytes around a centre for each class, from whole-number arithmetic that tests/oracle/stored_values.py repeats.
/// Row r is of class r % classes.
[[nodiscard]] MatrixOf<std::uint8_t> blobBytes(const Blobs& blobs);
[[nodiscard]] Indices blobLabels(const Blobs& blobs);
[[nodiscard]] NamedDataset blobDataset(const std::string& name, const Blobs& blobs);
/// `count` of them, named "task0" and so on, that differ by more and more.
[[nodiscard]] std::vector<NamedDataset> blobDatasets(Index count, Index rows = 120, Index width = 6);

[[nodiscard]] ResultPtr analyse(const std::vector<NamedDataset>& datasets, const Settings& settings = {},
                                const ExecutionContext& context = {});
[[nodiscard]] const Matrix& valuesFor(const ResultPtr& result, Method method);

/// A folder that is deleted with it.
class Scratch {
public:
    [[nodiscard]] std::filesystem::path operator/(const std::string& name) const { return path() / name; }
    [[nodiscard]] std::filesystem::path path() const { return m_directory.path().toStdString(); }

private:
    QTemporaryDir m_directory;
};

[[nodiscard]] std::string readContents(const std::filesystem::path& path);
/// Writes an HDF5 dataset file, and returns its path.
std::filesystem::path saveBlobs(const std::filesystem::path& path, const Blobs& blobs);

} // namespace taskscape::test
