#pragma once

#include <hdf5.h>

#include <cstddef>

namespace taskscape {

/// Closes an HDF5 identifier of any kind. Only the hdf5 files of this folder use it.
class Hdf5Handle {
public:
    explicit Hdf5Handle(hid_t id) : m_id(id) {}
    ~Hdf5Handle()
    {
        if (m_id >= 0)
            H5Idec_ref(m_id);
    }
    Hdf5Handle(const Hdf5Handle&) = delete;
    Hdf5Handle& operator=(const Hdf5Handle&) = delete;
    operator hid_t() const { return m_id; } // NOLINT(google-explicit-constructor): it stands in for the identifier.

private:
    hid_t m_id;
};

/// Stores the CRC-32 of a dataset's bytes, as they lie in the file, in an attribute of that dataset.
[[nodiscard]] bool writeDatasetChecksum(hid_t dataset, const void* bytes, std::size_t size);
/// False if the dataset has that attribute and `bytes` do not match it.
[[nodiscard]] bool matchesDatasetChecksum(hid_t dataset, const void* bytes, std::size_t size);

/// Lets the library read h5py's LZF compression.
void registerLzfFilter();

/// Reads all of a dataset that is compressed with gzip, shuffled or not, on several threads, which the library cannot.
/// Returns false if it is stored in another way, or is damaged.
[[nodiscard]] bool readDeflatedChunks(hid_t dataset, void* buffer);

} // namespace taskscape
