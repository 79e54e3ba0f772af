#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/text.h"
#include "core/formats/contents.h"
#include "core/formats/key_words.h"
#include "core/formats/sparse.h"
#include "core/store/hdf5.h"

#include <matio.h>
#include <unicode/unistr.h>

#include <cstring>
#include <ranges>

namespace taskscape {
namespace {

using Variable = std::shared_ptr<matvar_t>;

/// matio reports a short read only through its log, and then hands back what it has.
thread_local bool matioComplained = false;

struct MatFile {
    /// Version 7.3 is HDF5, whose lock this holds.
    std::shared_ptr<const Hdf5File> hdf5;
    std::unique_ptr<mat_t, decltype(&Mat_Close)> file{nullptr, Mat_Close};
    std::string source;
    std::uint64_t size = 0;

    [[noreturn]] void fail() const
    {
        throw InputError("{} is cut short or damaged. Download or save it again.", source);
    }

    [[nodiscard]] Variable read(const std::string& name) const
    {
        matioComplained = false;
        Variable variable(Mat_VarRead(file.get(), name.c_str()), Mat_VarFree);
        if (!variable || matioComplained)
            fail();
        return variable;
    }
};

ElementType matlabType(const matvar_t& variable)
{
    static const std::map<matio_classes, const char*> codes{
        {MAT_C_DOUBLE, "f8"}, {MAT_C_SINGLE, "f4"}, {MAT_C_INT8, "i1"},   {MAT_C_UINT8, "u1"}, {MAT_C_INT16, "i2"},
        {MAT_C_UINT16, "u2"}, {MAT_C_INT32, "i4"},  {MAT_C_UINT32, "u4"}, {MAT_C_INT64, "i8"}, {MAT_C_UINT64, "u8"}};
    if (variable.isComplex || !codes.contains(variable.class_type))
        return ElementType::unsupported("is no array of real numbers, characters or strings in cells. Save it as one");
    return numpyType(variable.isLogical && variable.class_type == MAT_C_UINT8 ? "b1" : codes.at(variable.class_type));
}

/// The rows of a character matrix, which are padded with spaces.
std::vector<std::string> characterRows(const matvar_t& variable)
{
    if (variable.class_type != MAT_C_CHAR || variable.rank != 2 || !variable.data || variable.dims[0] == 0 ||
        variable.dims[0] > variable.nbytes)
        return {""};
    const auto length = static_cast<std::int32_t>(std::min<std::size_t>(variable.nbytes, 1 << 30));
    const icu::UnicodeString all =
        Mat_SizeOf(variable.data_type) == 2
            ? icu::UnicodeString(static_cast<const char16_t*>(variable.data), length / 2)
            : icu::UnicodeString::fromUTF8({static_cast<const char*>(variable.data), length});
    std::vector<icu::UnicodeString> rows(variable.dims[0]);
    for (std::int32_t k = 0; k < all.length(); ++k)
        rows[k % rows.size()] += all[k];
    std::vector<std::string> texts(rows.size());
    for (std::size_t row = 0; row < rows.size(); ++row)
        rows[row].trim().toUTF8String(texts[row]);
    return texts;
}

std::vector<std::string> textsIn(matvar_t& variable, Index count)
{
    if (variable.class_type == MAT_C_CHAR)
        return characterRows(variable);
    std::vector<std::string> texts;
    for (int k = 0; k < count; ++k) {
        const matvar_t* cell = variable.data ? Mat_VarGetCell(&variable, k) : nullptr;
        texts.push_back(cell ? characterRows(*cell).front() : "");
    }
    return texts;
}

SparseMatrix sparseIn(const matvar_t& variable, const MatFile& file)
{
    const auto* sparse = static_cast<const mat_sparse_t*>(variable.data);
    const bool isBytes = Mat_SizeOf(variable.data_type) == 1;
    if (!sparse || variable.isComplex || sparse->njc == 0 || (!isBytes && variable.data_type != MAT_T_DOUBLE) ||
        sparse->jc[sparse->njc - 1] > std::min(sparse->nir, sparse->ndata))
        file.fail();
    const std::size_t count = sparse->jc[sparse->njc - 1];
    SparseMatrix matrix{static_cast<Index>(variable.dims[1]),
                        static_cast<Index>(variable.dims[0]),
                        {sparse->jc, sparse->jc + sparse->njc},
                        {sparse->ir, sparse->ir + count},
                        std::vector<double>(count)};
    if (isBytes)
        std::copy_n(static_cast<const std::uint8_t*>(sparse->data), count, matrix.values.begin());
    else
        std::copy_n(static_cast<const double*>(sparse->data), count, matrix.values.begin());
    return matrix;
}

/// A variable, or a field of one, whose values `load` gives.
struct Entry {
    std::string key;
    std::vector<Index> shape;
    matio_classes kind;
    ElementType type;
    std::function<Variable()> load;

    /// Its length if it is a row or a column, and otherwise 0.
    [[nodiscard]] Index length() const
    {
        if (kind == MAT_C_CHAR)
            return shape[0];
        return shape.size() == 2 && std::ranges::min(shape) == 1 ? std::ranges::max(shape) : 0;
    }
};

constexpr const char* objectProblem =
    "is a MATLAB object, such as a table, or is nested too deeply. Save it as a matrix or a cell array of strings";

bool holdsOnlyStrings(matvar_t& cells, Index count)
{
    for (int index = 0; cells.data && index < count; ++index) {
        const matvar_t* cell = Mat_VarGetCell(&cells, index);
        if (cell && cell->class_type != MAT_C_CHAR && cell->rank > 0 && cell->dims && cell->dims[0] > 0)
            return false;
    }
    return true;
}

void listEntries(std::vector<Entry>& entries, matvar_t& variable, const std::string& key,
                 const std::function<Variable()>& load, const MatFile& file, int depth)
{
    if (variable.rank < 2 || !variable.dims || depth > maxNesting)
        return entries.push_back({key, {0, 0}, MAT_C_EMPTY, ElementType::unsupported(objectProblem), load});
    Entry entry{key, {}, variable.class_type, matlabType(variable), load};
    for (int axis = 0; axis < variable.rank; ++axis)
        entry.shape.push_back(
            static_cast<Index>(std::min<std::size_t>(variable.dims[axis], std::numeric_limits<std::int32_t>::max())));
    if (variable.class_type != MAT_C_SPARSE)
        refuseBomb(
            StoredArray{key, entry.shape, {ElementType::Kind::Float, std::max<Index>(entry.type.bytes, 1)}}.byteCount(),
            static_cast<double>(file.size), file.source);
    if (variable.class_type == MAT_C_CELL && !holdsOnlyStrings(variable, entry.length()))
        entry.kind = MAT_C_EMPTY;
    if (variable.class_type != MAT_C_STRUCT || entry.length() != 1)
        return entries.push_back(std::move(entry));
    char* const* names = Mat_VarGetStructFieldnames(&variable);
    for (std::size_t k = 0; names && variable.data && k < Mat_VarGetNumberOfFields(&variable); ++k) {
        const auto loadField = [=, &file] {
            const Variable parent = load();
            matvar_t* field = parent->data ? Mat_VarGetStructFieldByIndex(parent.get(), k, 0) : nullptr;
            if (!field)
                file.fail();
            return Variable(parent, field);
        };
        if (matvar_t* field = Mat_VarGetStructFieldByIndex(&variable, k, 0); field && names[k])
            listEntries(entries, *field, fmt::format("{}/{}", key, names[k]), loadField, file, depth + 1);
    }
}

/// MATLAB users keep samples in rows or, as SVHN does, along the last axis. The labels' length tells which.
bool hasSamplesLast(const Entry& entry, const std::vector<Entry>& entries)
{
    const auto isLength = [&](Index extent) {
        return extent > 1 && std::ranges::any_of(entries, [&](const Entry& other) {
                   return other.length() == extent && roleOfKey(other.key) != Role::Other;
               });
    };
    return !isLength(entry.shape.front()) && isLength(entry.shape.back());
}

/// Version 7.3's plain numbers come from HDF5 itself, which is faster, and which matio cannot do for hdf5storage's
/// files.
const StoredArray* plainNumbers(const Entry& entry, const MatFile& file)
{
    const StoredArray* plain = file.hdf5 ? file.hdf5->find(entry.key) : nullptr;
    if (!plain || !plain->type.isNumber() || !std::ranges::equal(plain->shape | std::views::reverse, entry.shape))
        return nullptr;
    return file.hdf5->attribute(entry.key, "MATLAB_class").texts == std::vector<std::string>{"char"} ? nullptr : plain;
}

Array reordered(const Features& stored, StoredArray array, ElementOrder order)
{
    array.type = {stored.bytes() ? ElementType::Kind::Unsigned : ElementType::Kind::Float,
                  static_cast<Index>(stored.valueBytes())};
    const void* values = visitDense([](const auto& matrix) -> const void* { return matrix.data(); }, stored.stored);
    return {{decodeArray(
                 array, [&](void* buffer, std::size_t size) { std::memcpy(buffer, values, size); }, order)
                 .numbers.stored,
             stored.scale}};
}

StoredArray makeArray(const Entry& entry, bool samplesLast, const MatFile& file)
{
    if (entry.kind == MAT_C_SPARSE && entry.shape.size() == 2)
        return sparseArray(
            entry.key, entry.shape[samplesLast ? 1 : 0], entry.shape[samplesLast ? 0 : 1], !samplesLast,
            [entry, &file] { return sparseIn(*entry.load(), file); }, file.source);
    if ((entry.kind == MAT_C_CHAR || entry.kind == MAT_C_CELL) && entry.length() > 0)
        return {entry.key, {entry.length()}, {ElementType::Kind::Utf8, 1}, [entry, &file] {
                    Array array{{}, textsIn(*entry.load(), entry.length())};
                    if (std::ssize(array.texts) != entry.length())
                        file.fail();
                    return array;
                }};
    StoredArray array{entry.key, entry.length() > 0 ? std::vector{entry.length()} : entry.shape, entry.type};
    if (samplesLast)
        std::ranges::rotate(array.shape, array.shape.end() - 1);
    const ElementOrder order = samplesLast ? ElementOrder::FortranRows : ElementOrder::Fortran;
    if (const StoredArray* plain = plainNumbers(entry, file)) {
        array.type = plain->type;
        array.read = [=] { return reordered(plain->read().numbers, array, order); };
        return array;
    }
    array.read = [=, &file] {
        requireRoomFor(array, file.source);
        const auto copy = [&](void* buffer, std::size_t size) {
            const Variable variable = entry.load();
            if (!variable->data || variable->nbytes != size || variable->isComplex)
                file.fail();
            std::memcpy(buffer, variable->data, size);
        };
        return decodeArray(array, copy, order);
    };
    return array;
}

} // namespace

std::optional<Contents> openMatlab(const Input& input, std::string_view start, const ReadContext& /*reading*/)
{
    if (start.size() < 128 || !start.starts_with("MATLAB") ||
        (start.substr(126, 2) != "IM" && start.substr(126, 2) != "MI"))
        return std::nullopt;
    [[maybe_unused]] static const int logging =
        Mat_LogInitFunc("taskscape", [](int level, char*) { matioComplained |= level <= MATIO_LOG_LEVEL_CRITICAL; });
    const auto file = std::make_shared<MatFile>();
    file->source = input.source;
    file->size = input.packedSize;
    if (Hdf5File::recognises(plainPath(input, "a MATLAB file"))) {
        file->hdf5 = Hdf5File::open(input.path, true);
        // matio would follow them.
        if (file->hdf5->reachesOutside())
            throw InputError("{} has links to other files, which are not followed. Save the values in it.",
                             input.source);
    }
    matioComplained = false;
    file->file.reset(Mat_Open(input.path.string().c_str(), MAT_ACC_RDONLY));
    if (!file->file)
        file->fail();
    std::vector<Entry> entries;
    while (const Variable variable{Mat_VarReadNextInfo(file->file.get()), Mat_VarFree}) {
        const std::string name = variable->name ? variable->name : "";
        if (!name.empty())
            listEntries(entries, *variable, name, [name, &open = *file] { return open.read(name); }, *file, 0);
    }
    if (matioComplained)
        file->fail();
    Contents contents;
    for (const Entry& entry : entries)
        contents.arrays.push_back(makeArray(entry, entry.length() == 0 && hasSamplesLast(entry, entries), *file));
    contents.handle = file;
    return contents;
}

} // namespace taskscape
