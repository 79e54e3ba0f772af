#include "core/formats/python_decoder.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/formats/named_types.h"
#include "core/store/array_views.h"

namespace taskscape {
namespace {

/// Whether the class is one that users keep arrays in.
bool isArrayClass(std::string_view name)
{
    return std::ranges::any_of(std::array{"array.", "awkward.", "cupy.", "dask.", "jax.", "joblib.numpy_pickle",
                                          "numpy.ma.", "polars.", "pyarrow.", "sparse.", "tensorflow.", "xarray."},
                               [&](const char* prefix) { return name.starts_with(prefix); });
}

StoredArray makeNumberColumn(const PythonArrayDecoder::Values& items)
{
    Matrix values(std::ssize(items), 1);
    std::ranges::transform(items, values.data(), [](const PythonValue* item) {
        return item->isNumber() ? item->number() : std::numeric_limits<double>::quiet_NaN();
    });
    return heldArray({}, {values.rows()}, {narrowed(values)});
}

StoredArray makeTextColumn(const PythonArrayDecoder::Values& items)
{
    Array texts;
    for (const PythonValue* item : items) {
        texts.codes.push_back(item->isString() ? static_cast<std::int32_t>(texts.texts.size()) : noLabel);
        texts.texts.emplace_back(item->text.substr(0, 1000));
    }
    return heldArray({}, {std::ssize(items)}, std::move(texts));
}

} // namespace

PythonArrayDecoder::PythonArrayDecoder(const Pickle& pickle, const StorageFinder& storages, Progress progress)
    : m_pickle(pickle), m_storages(storages), m_progress(std::move(progress)),
      m_remainingVisits(16 * pickle.size() + 1000)
{
}

void PythonArrayDecoder::countVisits(int depth, std::size_t count)
{
    if (depth > maxNesting || count > m_remainingVisits)
        throw InputError("{} nests its values more than {} deep, or repeats them without end. Save plain arrays.",
                         getSource(), maxNesting);
    m_remainingVisits -= count;
}

void PythonArrayDecoder::throwMismatch() const
{
    throw InputError("{} is damaged: an array's shape and its values disagree. Save it again.", getSource());
}

const PythonArrayDecoder::Values* PythonArrayDecoder::findItems(const PythonValue& value)
{
    if (value.isSequence())
        return &value.items;
    return value.text.ends_with("multiarray._reconstruct") && value.state && (*value.state)[4].isSequence()
               ? &(*value.state)[4].items
               : nullptr;
}

std::vector<Index> PythonArrayDecoder::readExtents(const PythonValue& tuple) const
{
    std::vector<Index> shape;
    for (const PythonValue* extent : tuple.items) {
        if (extent->kind != PythonValue::Kind::Integer || extent->integer < 0 || std::ssize(shape) > maxNesting)
            throwMismatch();
        shape.push_back(extent->integer);
    }
    return shape;
}

StoredArray PythonArrayDecoder::decodeBuffer(const std::vector<Index>& storedShape, const PythonValue& type,
                                             const PythonValue& bytes, bool isFortran,
                                             const std::vector<Index>& axisOrder) const
{
    // ml_dtypes identifies its types by class, and NumPy by a code and a byte order.
    constexpr std::string_view extensionModule = "ml_dtypes.";
    const std::string_view code = type[0].text.substr(0, 40);
    const std::string_view name = code.starts_with(extensionModule) ? code.substr(extensionModule.size()) : "";
    const std::string_view byteOrder = type.state ? (*type.state)[1].text.substr(0, 1) : "";
    StoredArray array{
        {}, storedShape, name.empty() ? numpyType(fmt::format("{}{}", byteOrder, code)) : getNamedType(name)};
    const Input input = Input::ofBlob(getSource(), m_pickle.keep(bytes.text));
    if (axisOrder.empty() || array.type.kind == ElementType::Kind::Unsupported)
        return decodeNamedType(
            rawArray(array, input, 0, m_progress, isFortran ? ElementOrder::Fortran : ElementOrder::C), name,
            getSource());

    if (!std::ranges::is_permutation(axisOrder, firstIndices(std::ssize(storedShape))) ||
        array.byteCount() != static_cast<double>(bytes.text.size()) || bytes.text.empty())
        throwMismatch();
    std::vector<Index> storedStrides(storedShape.size());
    std::exclusive_scan(storedShape.rbegin(), storedShape.rend(), storedStrides.rbegin(), Index{1}, std::multiplies());
    std::vector<Index> strides(axisOrder.size());
    for (std::size_t axis = 0; axis < axisOrder.size(); ++axis) {
        array.shape[axis] = storedShape[axisOrder[axis]];
        strides[axis] = storedStrides[axisOrder[axis]];
    }
    return decodeNamedType(makeStridedArray(array, input, 0, strides, m_progress), name, getSource());
}

std::optional<StoredArray> PythonArrayDecoder::decodeNumpy(const PythonValue& value) const
{
    if (value.text.ends_with("numeric._frombuffer"))
        return decodeBuffer(readExtents(value[2]), value[1], value[0], value[3].text == "F",
                            value[3].text == "K" ? readExtents(value[4]) : std::vector<Index>());
    if (value.text.ends_with("multiarray.scalar"))
        return decodeBuffer({}, value[0], value[1], false);
    const bool isMasked = value.text == "numpy.ma.core._mareconstruct";
    if (!value.state || !(isMasked || value.text.ends_with("multiarray._reconstruct")))
        return std::nullopt;
    // (version, shape, dtype, is Fortran, bytes), then a masked array's mask.
    const PythonValue& state = *value.state;
    const bool isFortran = state[3].integer != 0;
    StoredArray array = decodeBuffer(readExtents(state[1]), state[2], state[4], isFortran);
    if (!isMasked)
        return array;
    const StoredArray mask =
        rawArray({{}, array.shape, numpyType("b1")}, Input::ofBlob(getSource(), m_pickle.keep(state[5].text)), 0,
                 m_progress, isFortran ? ElementOrder::Fortran : ElementOrder::C);
    return applyArrayMask(array, mask, getSource());
}

StoredArray PythonArrayDecoder::decodeRange(const PythonValue& call) const
{
    const double start = call[0].number();
    const double step = call[2].number();
    const double count = std::max(0.0, std::ceil((call[1].number() - start) / step));
    if (step == 0 || !(count <= std::numeric_limits<std::int32_t>::max()))
        throwMismatch();
    StoredArray array{{}, {static_cast<Index>(count)}, {ElementType::Kind::Signed, sizeof(Index)}};
    array.read = [array, start, step, source = getSource()] {
        refuseBomb(array.byteCount(), 0, source);
        return Array{narrowed(Matrix::NullaryExpr(
            array.rows(), 1, [&](Index row, Index) { return start + step * static_cast<double>(row); }))};
    };
    return array;
}

/// A list of numbers, of texts, or of arrays of one shape.
std::optional<StoredArray> PythonArrayDecoder::stackItems(const Values& items, int depth)
{
    const auto holdsOnly = [&](auto isOfKind) {
        return std::ranges::all_of(items, [&](const PythonValue* item) {
            countVisits(depth);
            return isOfKind(*item);
        });
    };
    const auto isMissing = [](const PythonValue& item) {
        return item.kind == PythonValue::Kind::None || std::isnan(item.real);
    };
    if (std::ranges::any_of(items, &PythonValue::isNumber) &&
        holdsOnly([&](const PythonValue& item) { return item.isNumber() || isMissing(item); }))
        return makeNumberColumn(items);
    if (holdsOnly([&](const PythonValue& item) { return item.isString() || isMissing(item); }))
        return makeTextColumn(items);

    std::vector<StoredArray> rows;
    for (const PythonValue* item : items) {
        auto row = decode(*item, depth + 1);
        if (!row || row->type.kind == ElementType::Kind::Unsupported || (row->type.isText() && !row->shape.empty()) ||
            (!rows.empty() && (row->shape != rows.front().shape || row->type.isText() != rows.front().type.isText())))
            return std::nullopt;
        rows.push_back(std::move(*row));
    }
    StoredArray array{{}, rows.front().shape, rows.front().type};
    array.shape.insert(array.shape.begin(), std::ssize(items));
    array.read = [array, rows = std::move(rows), source = getSource()] {
        requireRoomFor(array, source);
        Array joined;
        std::vector<Features> parts;
        for (const StoredArray& row : rows) {
            Array part = row.read();
            if (array.type.isText())
                joined.texts.push_back(part.texts.at(0));
            visitDense([](auto& matrix) { matrix.resize(1, matrix.size()); },
                       parts.emplace_back(std::move(part.numbers)).stored);
        }
        joined.numbers = stackRows(parts);
        return joined;
    };
    return array;
}

std::optional<StoredArray> PythonArrayDecoder::decodeSequence(const PythonValue& value, int depth)
{
    const Values& items = *findItems(value);
    // A short tuple of arrays is (x, y), even if their shapes agree.
    const bool isPair =
        value.kind == PythonValue::Kind::Tuple && items.size() <= 3 && value[0].kind == PythonValue::Kind::Object;
    auto array = items.empty() || isPair ? std::nullopt : stackItems(items, depth);
    if (!array || value.isSequence() || array->shape.size() > 1)
        return array;
    // An array of objects lists them flat.
    const StoredArray shaped{{}, readExtents((*value.state)[1]), array->type};
    if (static_cast<double>(shaped.rows()) * static_cast<double>(shaped.rowSize()) != static_cast<double>(items.size()))
        throwMismatch();
    Array contents = array->read();
    if (array->type.isNumber())
        visitDense([&](auto& matrix) { matrix.resize(shaped.rows(), shaped.rowSize()); }, contents.numbers.stored);
    return heldArray({}, shaped.shape, std::move(contents));
}

std::optional<StoredArray> PythonArrayDecoder::decode(const PythonValue& value, int depth)
{
    countVisits(depth);
    if (findItems(value))
        return decodeSequence(value, depth);
    if (value.kind != PythonValue::Kind::Object)
        return std::nullopt;
    if (auto array = decodeNumpy(value))
        return array;
    if (value.text.starts_with("torch."))
        return decodeTensor(value.text, value, depth);
    if (value.text.starts_with("scipy.sparse."))
        return decodeScipySparse(value, depth);
    if (value.text == "builtins.range" || value.text == "__builtin__.xrange")
        return decodeRange(value);
    if (value.text.starts_with("pandas.core."))
        return makeUnreadableArray({}, "is a pickled pandas object. Save it with to_parquet or to_csv");
    if (isArrayClass(value.text))
        return makeUnreadableArray({}, fmt::format("is a pickled {:.100}. Save it as a NumPy array", value.text));
    return std::nullopt;
}

StoredArray PythonArrayDecoder::decodeRequired(const PythonValue& value, int depth)
{
    auto array = value.isSequence() && value.items.empty() ? heldArray({}, {0}, {}) : decode(value, depth + 1);
    if (!array)
        throwMismatch();
    return std::move(*array);
}

} // namespace taskscape
