#include "core/store/hdf5_handle.h"

#include <isa-l/crc.h>

// HDF5's Fletcher-32 filter cannot serve: it needs chunks, which a scalar cannot have, and it accepts a chunk that was
// zeroed together with its checksum.

namespace taskscape {
namespace {

constexpr const char* checksumAttribute = "taskscape_crc32";

std::uint32_t computeDatasetChecksum(const void* bytes, std::size_t size)
{
    return size == 0 ? 0 : crc32_gzip_refl(0, static_cast<const unsigned char*>(bytes), size);
}

} // namespace

bool writeDatasetChecksum(hid_t dataset, const void* bytes, std::size_t size)
{
    const std::uint32_t checksum = computeDatasetChecksum(bytes, size);
    const Hdf5Handle attribute(H5Acreate2(dataset, checksumAttribute, H5T_STD_U32LE, Hdf5Handle(H5Screate(H5S_SCALAR)),
                                          H5P_DEFAULT, H5P_DEFAULT));
    return H5Awrite(attribute, H5T_NATIVE_UINT32, &checksum) >= 0;
}

bool matchesDatasetChecksum(hid_t dataset, const void* bytes, std::size_t size)
{
    if (H5Aexists(dataset, checksumAttribute) == 0)
        return true;
    const Hdf5Handle attribute(H5Aopen(dataset, checksumAttribute, H5P_DEFAULT));
    std::uint32_t expected = 0;
    return H5Sget_simple_extent_npoints(Hdf5Handle(H5Aget_space(attribute))) == 1 &&
           H5Aread(attribute, H5T_NATIVE_UINT32, &expected) >= 0 && expected == computeDatasetChecksum(bytes, size);
}

} // namespace taskscape
