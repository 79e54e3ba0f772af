#include "core/formats/named_types.h"
#include "core/formats/python_decoder.h"
#include "core/formats/sparse_formats.h"
#include "core/store/array_views.h"

#include <fmt/format.h>

#include <map>

// The argument lists are those of the _rebuild functions in torch/_utils.py and torch/_tensor.py.

namespace taskscape {
namespace {

std::string_view removeModuleName(std::string_view name)
{
    return name.substr(name.rfind('.') + 1);
}

} // namespace

std::string_view getStorageDtype(std::string_view storageClass)
{
    static const std::map<std::string_view, std::string_view> dtypes{
        {"BoolStorage", "bool"},         {"ByteStorage", "uint8"},    {"CharStorage", "int8"},
        {"ShortStorage", "int16"},       {"IntStorage", "int32"},     {"LongStorage", "int64"},
        {"HalfStorage", "float16"},      {"FloatStorage", "float32"}, {"DoubleStorage", "float64"},
        {"BFloat16Storage", "bfloat16"}, {"UntypedStorage", "uint8"}, {"QUInt8Storage", "uint8"},
        {"QInt8Storage", "int8"},        {"QInt32Storage", "int32"}};
    const std::string_view name = removeModuleName(storageClass);
    return dtypes.contains(name) ? dtypes.at(name) : name;
}

/// From (storage, offset, size, stride). Without `dtype`, the storage's class gives the type.
StoredArray PythonArrayDecoder::decodeStridedTensor(const PythonValue& call, std::string_view dtype)
{
    // torch.save refers to ("storage", class, key, device, count). pickle.dump embeds a file in the legacy layout.
    std::optional<LegacyTorchFile> embedded;
    if (call[0].text == "torch.storage._load_from_bytes")
        embedded.emplace(m_pickle.keep(call[0][0].text), getSource(), m_progress);
    const PythonValue& reference = embedded ? embedded->getPickle().root() : call[0];
    if (reference.kind != PythonValue::Kind::Persistent || !(embedded || m_storages))
        return {{}, readExtents(call[2]), ElementType::unsupported("is a tensor whose values are not in this file")};
    const PythonValue& storage = reference[0];
    dtype = dtype.empty() ? getStorageDtype(storage[1].text) : dtype;
    StoredArray array{{}, readExtents(call[2]), getNamedType(dtype)};
    if (!array.type.isNumber())
        return array;
    const Input input = embedded ? embedded->openStorage(storage[2].text) : m_storages(storage[2].text);
    if (call[1].integer < 0 || std::cmp_greater(call[1].integer, input.size.value_or(0)))
        throwMismatch();
    return decodeNamedType(
        makeStridedArray(array, input, call[1].integer * array.type.bytes, readExtents(call[3]), m_progress), dtype,
        getSource());
}

/// The fifth argument is (scheme, scale, zero point) or (scheme, scales, zero points, axis).
StoredArray PythonArrayDecoder::decodeQuantizedTensor(const PythonValue& call, int depth)
{
    StoredArray integers = decodeStridedTensor(call, {});
    if (!integers.type.isNumber())
        return integers;
    const PythonValue& parameters = call[4];
    const auto readParameter = [&](const PythonValue& value) -> Matrix {
        if (value.isNumber())
            return Matrix::Constant(1, 1, value.number());
        const StoredArray array = decodeRequired(value, depth);
        if (!array.type.isNumber())
            throwMismatch();
        return readArrayValues(array);
    };
    const Matrix scales = readParameter(parameters[1]);
    const Matrix zeroPoints = readParameter(parameters[2]);
    // The number of consecutive elements that share a channel.
    Index channelStride = 1;
    if (scales.size() != 1) {
        const Index axis = parameters[3].integer;
        if (axis < 0 || axis >= std::ssize(integers.shape) || integers.shape[axis] != scales.size())
            throwMismatch();
        channelStride = StoredArray{{}, {integers.shape.begin() + axis, integers.shape.end()}, {}}.rowSize();
        // With a scale for each row, the conversion needs all rows at once.
        if (axis == 0)
            integers.readRows = {};
    }
    if (zeroPoints.size() != scales.size())
        throwMismatch();
    const auto dequantize = [=](const Features& stored) {
        Matrix values = stored.values();
        for (Index index = 0; index < values.size(); ++index) {
            const Index channel = index / channelStride % scales.size();
            values.data()[index] = (values.data()[index] - zeroPoints.data()[channel]) * scales.data()[channel];
        }
        return MatrixOf<float>(values.cast<float>());
    };
    return convertArrayValues(integers, dequantize, getSource());
}

/// From (layout, (indices, values, size)) or (layout, (compressed indices, plain indices, values, size)).
StoredArray PythonArrayDecoder::decodeSparseTensor(const PythonValue& call, int depth)
{
    const std::string_view layout = call[0][0].text;
    const std::string format(layout.substr(layout.rfind('_') + 1));
    const PythonValue& arguments = call[1];
    const std::size_t indexCount = format == "coo" ? 1 : 2;
    const PythonValue& size = arguments[indexCount + 1];
    SparseParts parts{
        format, readExtents(size.isSequence() ? size : size[0]), decodeRequired(arguments[indexCount], depth), {}};
    for (std::size_t index = 0; index < indexCount; ++index)
        parts.indices.push_back(decodeRequired(arguments[index], depth));
    return makeSparseArray({}, parts, getSource());
}

std::optional<StoredArray> PythonArrayDecoder::decodeTensor(std::string_view function, const PythonValue& call,
                                                            int depth)
{
    countVisits(depth);
    const std::string_view name = removeModuleName(function);
    if (!name.starts_with("_rebuild_"))
        return std::nullopt;
    if (name == "_rebuild_tensor" || name == "_rebuild_tensor_v2" || name == "_rebuild_tensor_v3") {
        const bool hasDtype = name.ends_with("v3");
        StoredArray array = decodeStridedTensor(call, hasDtype ? removeModuleName(call[6].text) : "");
        if (call[hasDtype ? 7 : 6].getMember("neg").integer == 0)
            return array;
        return StoredArray{{}, array.shape, ElementType::unsupported("is a negated view. Save it after resolve_neg()")};
    }
    // A subclass, such as torchvision's Image: (function, class, arguments, state).
    if (name == "_rebuild_from_type" || name == "_rebuild_from_type_v2")
        return decodeTensor(call[0].text, call[2], depth + 1);
    if (name.starts_with("_rebuild_parameter") || name.starts_with("_rebuild_device_tensor_from_"))
        return decode(call[0], depth + 1);
    if (name == "_rebuild_qtensor")
        return decodeQuantizedTensor(call, depth);
    if (name == "_rebuild_sparse_tensor" || name == "_rebuild_sparse_csr_tensor")
        return decodeSparseTensor(call, depth);
    return makeUnreadableArray({}, fmt::format("is a tensor that needs {:.60}. Save it as a dense tensor", name));
}

} // namespace taskscape
