#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/store/hdf5.h"
#include "core/store/hdf5_handle.h"

#include <array>

namespace taskscape {
namespace {

using Kind = ElementType::Kind;

ElementType getElementType(hid_t type)
{
    const auto bytes = static_cast<Index>(H5Tget_size(type));
    const bool bigEndian = H5Tget_order(type) == H5T_ORDER_BE;
    switch (H5Tget_class(type)) {
    case H5T_INTEGER:
        return numberType(H5Tget_sign(type) == H5T_SGN_NONE ? Kind::Unsigned : Kind::Signed, bytes, bigEndian);
    case H5T_ENUM:     // h5py's booleans
    case H5T_BITFIELD: // PyTables'
        return numberType(Kind::Signed, bytes, bigEndian);
    case H5T_FLOAT:
        return numberType(Kind::Float, bytes, bigEndian);
    case H5T_STRING:
        return {Kind::Utf8, std::max<Index>(bytes, 1)};
    case H5T_ARRAY:
        return getElementType(Hdf5Handle(H5Tget_super(type)));
    default:
        return ElementType::unsupported("holds lists or references. Save it as a plain array of numbers");
    }
}

/// Names a compression filter that the dataset needs and the library lacks, if there is one.
std::string missingFilter(hid_t creation)
{
    for (int k = 0; k < H5Pget_nfilters(creation); ++k) {
        std::array<char, 64> name{};
        std::size_t noValues = 0;
        const H5Z_filter_t filter =
            H5Pget_filter2(creation, k, nullptr, &noValues, nullptr, name.size(), name.data(), nullptr);
        if (H5Zfilter_avail(filter) <= 0)
            return fmt::format("is compressed with the filter \"{}\" ({}), which is not installed. Save it with gzip "
                               "compression, or point HDF5_PLUGIN_PATH at the filter",
                               name.data(), filter);
    }
    return {};
}

void appendExtents(std::vector<Index>& shape, const std::function<int(hsize_t*)>& query)
{
    std::array<hsize_t, H5S_MAX_RANK> extents{};
    const int rank = query(extents.data());
    for (int axis = 0; axis < rank; ++axis)
        shape.push_back(static_cast<Index>(std::min<hsize_t>(extents.at(axis), std::numeric_limits<Index>::max())));
}

/// Decodes what `read` gives in the file's own type.
Array decodeAs(const StoredArray& array, hid_t type, const ByteReader& read)
{
    if (H5Tis_variable_str(type) <= 0)
        return decodeArray(array, read);
    std::vector<char*> pointers(array.rows() * array.rowSize());
    if (!pointers.empty())
        read(static_cast<void*>(pointers.data()), pointers.size());
    Array result;
    for (char* pointer : pointers) {
        result.texts.emplace_back(pointer ? pointer : "");
        H5free_memory(pointer);
    }
    return result;
}

} // namespace

void Hdf5File::describe(const std::string& path)
{
    const Hdf5Handle dataset(H5Dopen2(m_file, path.c_str(), H5P_DEFAULT));
    const Hdf5Handle creation(H5Dget_create_plist(dataset));
    if (H5Pget_external_count(creation) > 0 || H5Pget_layout(creation) == H5D_VIRTUAL) {
        // Even its shape would be looked up in those files.
        m_arrays.push_back(makeUnreadableArray(
            path, "keeps its values in other files, which are not followed. Copy them into this one"));
        m_reachesOutside = true;
        return;
    }
    const std::string problem = missingFilter(creation);
    const auto add = [&](const std::string& key, hid_t type, int field) {
        StoredArray array{key, {}, problem.empty() ? getElementType(type) : ElementType::unsupported(problem)};
        appendExtents(array.shape, [&](hsize_t* out) {
            return H5Sget_simple_extent_dims(Hdf5Handle(H5Dget_space(dataset)), out, nullptr);
        });
        if (H5Tget_class(type) == H5T_ARRAY)
            appendExtents(array.shape, [&](hsize_t* out) { return H5Tget_array_dims2(type, out); });
        array.read = [=, this] { return readArray(array, path, field); };
        m_arrays.push_back(std::move(array));
    };
    const Hdf5Handle type(H5Dget_type(dataset));
    if (H5Tget_class(type) != H5T_COMPOUND)
        return add(path, type, -1);
    for (int field = 0; field < H5Tget_nmembers(type); ++field) {
        const std::unique_ptr<char, decltype(&H5free_memory)> name(H5Tget_member_name(type, field), H5free_memory);
        add(fmt::format("{}/{}", path, name ? name.get() : ""), Hdf5Handle(H5Tget_member_type(type, field)), field);
    }
}

Array Hdf5File::readArray(const StoredArray& array, const std::string& path, int field) const
{
    if (array.type.kind == Kind::Unsupported)
        failAsDamaged(array.key);
    const Hdf5Handle dataset(H5Dopen2(m_file, path.c_str(), H5P_DEFAULT));
    refuseBomb(array.byteCount(), static_cast<double>(H5Dget_storage_size(dataset)), m_source);
    requireRoomFor(array, m_source);
    const Hdf5Handle whole(H5Dget_type(dataset));
    const Hdf5Handle type(field < 0 ? H5Tcopy(whole) : H5Tget_member_type(whole, field));
    // A record of that one field, whose name ends the key.
    const Hdf5Handle wanted(field < 0 ? H5Tcopy(whole) : H5Tcreate(H5T_COMPOUND, H5Tget_size(type)));
    if (field >= 0)
        H5Tinsert(wanted, array.key.c_str() + path.size() + 1, 0, type);
    return decodeAs(array, type, [&](void* buffer, std::size_t size) {
        if (!(field < 0 && array.type.isNumber() && readDeflatedChunks(dataset, buffer)) &&
            H5Dread(dataset, wanted, H5S_ALL, H5S_ALL, H5P_DEFAULT, buffer) < 0)
            failAsDamaged(array.key);
        if (!matchesDatasetChecksum(dataset, buffer, size))
            throw InputError("{} is damaged: \"{}\" does not match its checksum. Restore the file, or save it again.",
                             m_source, array.key);
    });
}

std::optional<std::uint64_t> Hdf5File::rawOffset(const std::string& path) const
{
    const Hdf5Handle dataset(H5Dopen2(m_file, path.c_str(), H5P_DEFAULT));
    if (dataset < 0 || H5Dget_storage_size(dataset) == 0)
        return std::nullopt;
    const haddr_t offset = H5Dget_offset(dataset);
    return offset == HADDR_UNDEF ? std::nullopt : std::optional(offset);
}

bool Hdf5File::isPlainDataset(const std::string& path) const
{
    const Hdf5Handle dataset(H5Dopen2(m_file, path.c_str(), H5P_DEFAULT));
    return dataset >= 0 && H5Tget_class(Hdf5Handle(H5Dget_type(dataset))) != H5T_ARRAY;
}

Features Hdf5File::rows(const std::string& path, const Indices& rows, const Progress& progress) const
{
    const StoredArray* found = find(path);
    if (!found || !found->type.isNumber() || found->shape.empty() || rows.back() >= found->rows())
        failAsDamaged(path);
    StoredArray array{path, found->shape, found->type};
    array.shape.front() = std::ssize(rows);
    requireRoomFor(array, m_source);
    // A row crosses many chunks. The cache must hold them all, or each is unpacked again for the next row.
    const Hdf5Handle access(H5Pcreate(H5P_DATASET_ACCESS));
    H5Pset_chunk_cache(access, 20011, 128 << 20, 1);
    const Hdf5Handle dataset(H5Dopen2(m_file, path.c_str(), access));
    const Hdf5Handle type(H5Dget_type(dataset));
    const Hdf5Handle space(H5Dget_space(dataset));
    std::vector<hsize_t> counts(array.shape.begin(), array.shape.end());
    std::vector<hsize_t> starts(counts.size());
    counts.front() = 1;
    const Hdf5Handle oneRow(H5Screate_simple(static_cast<int>(counts.size()), counts.data(), nullptr));
    const auto read = [&](void* buffer, std::size_t size) {
        for (std::size_t k = 0; k < rows.size(); ++k) {
            progress.throwIfCancelled();
            starts.front() = rows[k];
            if (H5Sselect_hyperslab(space, H5S_SELECT_SET, starts.data(), nullptr, counts.data(), nullptr) < 0 ||
                H5Dread(dataset, type, oneRow, space, H5P_DEFAULT,
                        static_cast<char*>(buffer) + size / rows.size() * k) < 0)
                failAsDamaged(path);
        }
    };
    return decodeArray(array, read).numbers;
}

Array Hdf5File::attribute(const std::string& path, const std::string& name) const
{
    if (!m_objects.contains(path))
        return {};
    const Hdf5Handle attribute(H5Aopen_by_name(m_file, path.c_str(), name.c_str(), H5P_DEFAULT, H5P_DEFAULT));
    const Hdf5Handle type(H5Aget_type(attribute));
    const Index count = H5Sget_simple_extent_npoints(Hdf5Handle(H5Aget_space(attribute)));
    if (count <= 0 || H5Tget_class(type) == H5T_ARRAY || getElementType(type).kind == Kind::Unsupported)
        return {};
    const StoredArray array{name, {count}, getElementType(type)};
    requireRoomFor(array, m_source);
    return decodeAs(array, type, [&](void* buffer, std::size_t) {
        if (H5Aread(attribute, type, buffer) < 0)
            failAsDamaged(path);
    });
}

std::string Hdf5File::firstList(const std::string& path) const
{
    const Hdf5Handle dataset(
        find(path) && find(path)->shape == std::vector<Index>{1} ? H5Dopen2(m_file, path.c_str(), H5P_DEFAULT) : -1);
    hvl_t list{};
    if (H5Dread(dataset, Hdf5Handle(H5Tvlen_create(H5T_NATIVE_UINT8)), H5S_ALL, H5S_ALL, H5P_DEFAULT, &list) < 0)
        failAsDamaged(path);
    const std::unique_ptr<void, decltype(&H5free_memory)> owner(list.p, H5free_memory);
    return {static_cast<const char*>(list.p), list.len};
}

} // namespace taskscape
