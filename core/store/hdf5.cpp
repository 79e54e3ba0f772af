#include "core/store/hdf5.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/store/hdf5_handle.h"

namespace taskscape {
namespace {

std::recursive_mutex& libraryMutex()
{
    static std::recursive_mutex mutex;
    return mutex;
}

template <typename T>
hid_t nativeType()
{
    if constexpr (std::is_floating_point_v<T>)
        return sizeof(T) == 4 ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
    else
        return sizeof(T) == 1 ? H5T_NATIVE_UINT8 : sizeof(T) == 4 ? H5T_NATIVE_INT32 : H5T_NATIVE_INT64;
}

/// A file whose groups and datasets are in the 1.8 format, the oldest in which their metadata has checksums.
hid_t createChecksummedFile(hid_t access)
{
    // HDF5 1.10 gives the image of a 1.8 superblock a wrong checksum, so the format is raised only after creation.
    // Tracking the creation order is what puts the root group in that format too.
    const Hdf5Handle creation(H5Pcreate(H5P_FILE_CREATE));
    H5Pset_link_creation_order(creation, H5P_CRT_ORDER_TRACKED);
    H5Pset_attr_creation_order(creation, H5P_CRT_ORDER_TRACKED);
    const hid_t file = H5Fcreate("taskscape-in-memory", H5F_ACC_TRUNC, creation, access);
    H5Fset_libver_bounds(file, H5F_LIBVER_V18, H5F_LIBVER_V18);
    return file;
}

/// The most specific cause of the last failed call.
std::string getHdf5Error()
{
    std::string cause;
    const auto keepFirst = [](unsigned index, const H5E_error2_t* error, void* output) -> herr_t {
        if (index == 0 && error->desc)
            *static_cast<std::string*>(output) = error->desc;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keepFirst, &cause);
    return cause;
}

} // namespace

Hdf5File::Hdf5File(const std::optional<std::filesystem::path>& path, bool locks)
    : m_lock(libraryMutex()), m_source(path.value_or("").string())
{
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    const Hdf5Handle access(H5Pcreate(H5P_FILE_ACCESS));
    if (!path) {
        H5Pset_fapl_core(access, 256 << 10, false);
        m_file = createChecksummedFile(access);
        return;
    }
    if (!locks)
        H5Pset_file_locking(access, false, true);
    m_file = H5Fopen(m_source.c_str(), H5F_ACC_RDONLY, access);
    if (m_file < 0)
        throw InputError(
            "{} cannot be opened as HDF5: it is missing, of another format, damaged or cut short. Check the name, "
            "or download or save it again.",
            m_source);
    [[maybe_unused]] static const bool hasLzf = (registerLzfFilter(), true);

    const auto visit = [](hid_t, const char* name, const H5L_info_t* link, void* self) -> herr_t {
        auto& file = *static_cast<Hdf5File*>(self);
        if (link->type == H5L_TYPE_HARD)
            file.m_objects.emplace(name);
        if (link->type != H5L_TYPE_HARD && link->type != H5L_TYPE_SOFT) {
            file.m_reachesOutside = true;
            file.m_arrays.push_back(
                makeUnreadableArray(name, "is a link to another file, which is not followed. Give that file instead"));
        }
        // The walk recurses.
        return std::ranges::count(std::string_view(name), '/') > maxNesting ? -1 : 0;
    };
    // HDF5 1.10 crashes on a damaged group if it has to sort the links.
    if (H5Lvisit(m_file, H5_INDEX_NAME, H5_ITER_NATIVE, visit, this) < 0) {
        H5Fclose(m_file);
        throw InputError("{} is damaged, or its groups are nested more than {} deep. Save it again.", m_source,
                         maxNesting);
    }
    for (const std::string& key : m_objects) {
        const Hdf5Handle object(H5Oopen(m_file, key.c_str(), H5P_DEFAULT));
        if (object < 0)
            m_arrays.push_back(
                makeUnreadableArray(key, fmt::format("cannot be opened by HDF5 {}.{} ({}): it is damaged, or in a "
                                                     "later format. In h5py, save it without libver=\"latest\"",
                                                     H5_VERS_MAJOR, H5_VERS_MINOR, getHdf5Error())));
        else if (H5Iget_type(object) == H5I_DATASET)
            describe(key);
    }
    std::ranges::sort(m_arrays, {}, &StoredArray::key);
}

Hdf5File::~Hdf5File()
{
    H5Fclose(m_file);
}

bool Hdf5File::recognises(const std::filesystem::path& path)
{
    const std::scoped_lock lock(libraryMutex());
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    return H5Fis_hdf5(path.string().c_str()) > 0;
}

std::shared_ptr<const Hdf5File> Hdf5File::open(const std::filesystem::path& path, bool locks)
{
    return std::shared_ptr<const Hdf5File>(new Hdf5File(path, locks));
}

Hdf5File Hdf5File::inMemory()
{
    return Hdf5File(std::nullopt);
}

std::string Hdf5File::image() const
{
    H5Fflush(m_file, H5F_SCOPE_LOCAL);
    std::string bytes(std::max<ssize_t>(H5Fget_file_image(m_file, nullptr, 0), 0), '\0');
    if (bytes.empty() || H5Fget_file_image(m_file, bytes.data(), bytes.size()) < 0)
        throw std::runtime_error("HDF5 could not assemble the file.");
    return bytes;
}

void Hdf5File::failAsDamaged(const std::string& path) const
{
    throw InputError("{} is damaged: \"{}\" is missing or cannot be read. Restore the file, or save it again.",
                     m_source, path);
}

const StoredArray* Hdf5File::find(const std::string& path) const
{
    const auto found = std::ranges::lower_bound(m_arrays, path, {}, &StoredArray::key);
    return found != m_arrays.end() && found->key == path ? &*found : nullptr;
}

bool Hdf5File::has(const std::string& path) const
{
    return find(path) != nullptr;
}

std::vector<std::pair<std::string, std::string>> Hdf5File::below(const std::string& group) const
{
    std::vector<std::pair<std::string, std::string>> found;
    for (const StoredArray& array : m_arrays) {
        if (array.key.starts_with(group + "/"))
            found.emplace_back(array.key.substr(group.size() + 1), array.key);
    }
    return found;
}

Features Hdf5File::features(const std::string& path) const
{
    const StoredArray* array = find(path);
    if (!array || !array->type.isNumber())
        failAsDamaged(path);
    return {array->read().numbers.stored};
}

Matrix Hdf5File::matrix(const std::string& path) const
{
    return features(path).values();
}

std::vector<std::string> Hdf5File::texts(const std::string& path) const
{
    const StoredArray* array = find(path);
    if (!array || !array->type.isText())
        failAsDamaged(path);
    return array->read().texts;
}

std::string Hdf5File::text(const std::string& path) const
{
    const std::vector<std::string> all = texts(path);
    if (all.size() != 1)
        failAsDamaged(path);
    return all.front();
}

double Hdf5File::number(const std::string& path) const
{
    const Matrix all = matrix(path);
    if (all.size() != 1)
        failAsDamaged(path);
    return all(0, 0);
}

void Hdf5File::writeRaw(const std::string& path, hid_t type, const void* values, const std::vector<Index>& shape) const
{
    const std::vector<hsize_t> extents(shape.begin(), shape.end());
    const Hdf5Handle space(H5Screate_simple(static_cast<int>(extents.size()), extents.data(), nullptr));
    const Hdf5Handle links(H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    const Hdf5Handle dataset(H5Dcreate2(m_file, path.c_str(), type, space, links, H5P_DEFAULT, H5P_DEFAULT));
    const std::size_t size = H5Sget_simple_extent_npoints(space) * H5Tget_size(type);
    if (dataset < 0 || (size > 0 && H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) < 0) ||
        !writeDatasetChecksum(dataset, values, size))
        throw std::runtime_error(fmt::format("HDF5 could not store \"{}\".", path));
}

template <typename T>
void Hdf5File::write(const std::string& path, const T* values, const std::vector<Index>& shape)
{
    writeRaw(path, nativeType<T>(), values, shape);
}

template void Hdf5File::write(const std::string&, const std::uint8_t*, const std::vector<Index>&);
template void Hdf5File::write(const std::string&, const std::int32_t*, const std::vector<Index>&);
template void Hdf5File::write(const std::string&, const Index*, const std::vector<Index>&);
template void Hdf5File::write(const std::string&, const float*, const std::vector<Index>&);
template void Hdf5File::write(const std::string&, const double*, const std::vector<Index>&);

// Variable-length strings would lie in HDF5's global heap, which has no checksum.
void Hdf5File::writeTexts(const std::string& path, std::span<const std::string> texts,
                          const std::vector<Index>& shape) const
{
    std::size_t length = 1;
    for (const std::string& text : texts)
        length = std::max(length, text.size());
    std::string bytes(texts.size() * length, '\0');
    for (std::size_t index = 0; index < texts.size(); ++index)
        texts[index].copy(bytes.data() + index * length, length);
    const Hdf5Handle type(H5Tcopy(H5T_C_S1));
    H5Tset_size(type, length);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    writeRaw(path, type, bytes.data(), shape);
}

void Hdf5File::write(const std::string& path, const std::vector<std::string>& texts)
{
    writeTexts(path, texts, {std::ssize(texts)});
}

void Hdf5File::write(const std::string& path, const std::string& text)
{
    writeTexts(path, {&text, 1}, {});
}

} // namespace taskscape
