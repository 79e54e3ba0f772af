#pragma once

#include "core/store/array.h"

#include <filesystem>
#include <mutex>
#include <optional>
#include <set>

namespace taskscape {

/// An HDF5 file. Paths are like "group/name"; links are never followed, so nothing outside the file is read.
/// The library is not thread-safe in every build, so each file holds one lock for as long as it is open.
class Hdf5File {
public:
    /// Also when the file starts with a block of the user's own.
    [[nodiscard]] static bool recognises(const std::filesystem::path& path);
    /// Throws InputError if it cannot be opened.
    /// It takes no lock, since a notebook that still has the file open holds one; but another library can open it at
    /// the same time only if both do.
    [[nodiscard]] static std::shared_ptr<const Hdf5File> open(const std::filesystem::path& path, bool locks = false);
    /// A new file in memory. Its `image` is saved like any other bytes, so a full disk never reaches the library.
    /// Its metadata and every dataset have checksums, which reading verifies.
    [[nodiscard]] static Hdf5File inMemory();

    ~Hdf5File();
    Hdf5File(const Hdf5File&) = delete;
    Hdf5File& operator=(const Hdf5File&) = delete;

    [[nodiscard]] std::string image() const;

    /// Every dataset, and each field of one that holds records. The file must outlive their `read`.
    /// An object that cannot be opened, or a link to another file, is listed with an unsupported type.
    [[nodiscard]] const std::vector<StoredArray>& arrays() const { return m_arrays; }
    [[nodiscard]] bool has(const std::string& path) const;
    /// The datasets under a group: each one's path within the group, and its whole path.
    [[nodiscard]] std::vector<std::pair<std::string, std::string>> below(const std::string& group) const;

    /// Every group and dataset.
    [[nodiscard]] const std::set<std::string>& objects() const { return m_objects; }
    /// Null if there is none.
    [[nodiscard]] const StoredArray* find(const std::string& path) const;
    /// Empty if the object has none of that name.
    [[nodiscard]] Array attribute(const std::string& path, const std::string& name) const;
    /// Whether it has a link to another file, or values in one.
    [[nodiscard]] bool reachesOutside() const { return m_reachesOutside; }
    /// Where a dataset's values lie in the file, if they are in one plain run.
    [[nodiscard]] std::optional<std::uint64_t> rawOffset(const std::string& path) const;
    /// Whether `rows` can read it: it is no field, and its elements are no arrays.
    [[nodiscard]] bool isPlainDataset(const std::string& path) const;

    // These throw InputError if the item is absent or is of another kind.
    /// As they are stored, with no scale.
    [[nodiscard]] Features features(const std::string& path) const;
    /// Some rows, given ascending.
    [[nodiscard]] Features rows(const std::string& path, const Indices& rows, const Progress& progress) const;
    /// The bytes of a dataset that holds one list of them, which is how PyTables keeps a pickle.
    [[nodiscard]] std::string firstList(const std::string& path) const;
    [[nodiscard]] Matrix matrix(const std::string& path) const;
    [[nodiscard]] std::vector<std::string> texts(const std::string& path) const;
    [[nodiscard]] std::string text(const std::string& path) const;
    [[nodiscard]] double number(const std::string& path) const;
    template <typename T>
    [[nodiscard]] std::vector<T> list(const std::string& path) const
    {
        const Matrix values = matrix(path);
        return {values.data(), values.data() + values.size()};
    }
    [[noreturn]] void failAsDamaged(const std::string& path) const;

    /// T is std::uint8_t, std::int32_t, Index, float or double. Groups are made as needed.
    template <typename T>
    void write(const std::string& path, const T* values, const std::vector<Index>& shape);
    template <typename T>
    void write(const std::string& path, const MatrixOf<T>& matrix)
    {
        write(path, matrix.data(), {matrix.rows(), matrix.cols()});
    }
    template <typename T>
    void write(const std::string& path, const std::vector<T>& values)
    {
        write(path, values.data(), {std::ssize(values)});
    }
    void write(const std::string& path, const std::vector<std::string>& texts);
    void write(const std::string& path, const std::string& text);
    void write(const std::string& path, double number) { write(path, &number, {}); }
    void write(const std::string& path, Index number) { write(path, &number, {}); }

private:
    explicit Hdf5File(const std::optional<std::filesystem::path>& path, bool locks = false);
    void describe(const std::string& path);
    /// `field` is -1 unless the dataset holds records.
    [[nodiscard]] Array readArray(const StoredArray& array, const std::string& path, int field) const;
    void writeTexts(const std::string& path, std::span<const std::string> texts, const std::vector<Index>& shape) const;
    void writeRaw(const std::string& path, std::int64_t type, const void* values,
                  const std::vector<Index>& shape) const;

    std::unique_lock<std::recursive_mutex> m_lock;
    std::string m_source;
    std::int64_t m_file = -1;
    /// Sorted by key.
    std::vector<StoredArray> m_arrays;
    std::set<std::string> m_objects;
    bool m_reachesOutside = false;
};

} // namespace taskscape
