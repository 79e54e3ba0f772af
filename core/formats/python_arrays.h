#pragma once

#include "core/formats/contents.h"
#include "core/formats/pickle.h"

#include <map>

namespace taskscape {

/// Gives the bytes of the PyTorch storage with this key.
using StorageFinder = std::function<Input(std::string_view key)>;

/// The NumPy arrays, tensors, sparse arrays and lists in a pickle, under the keys and positions that lead to them.
/// They outlive it. A value that cannot be read as an array is listed with an unsupported type.
[[nodiscard]] std::vector<StoredArray> findPythonArrays(const Pickle& pickle, const StorageFinder& storages,
                                                        const Progress& progress);
/// The same, but throws InputError if none can be read.
[[nodiscard]] Contents pythonContents(const Pickle& pickle, const StorageFinder& storages, const ReadContext& reading);

/// "float32" for "torch.FloatStorage".
[[nodiscard]] std::string_view getStorageDtype(std::string_view storageClass);

/// The layout of torch.save before PyTorch 1.6, which pickle.dump still embeds for each storage.
class LegacyTorchFile {
public:
    /// Throws InputError if it is damaged.
    LegacyTorchFile(const Blob& file, const std::string& source, const Progress& progress);

    /// Of the saved object.
    [[nodiscard]] const Pickle& getPickle() const { return m_pickles[3]; }
    /// It outlives this, and is empty for an unknown key.
    [[nodiscard]] Input openStorage(std::string_view key) const;

private:
    std::deque<Pickle> m_pickles;
    std::map<std::string_view, Blob> m_storages;
};

} // namespace taskscape
