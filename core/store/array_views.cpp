#include "core/store/array_views.h"

#include "core/base/errors.h"
#include "core/base/limits.h"

namespace taskscape {
namespace {

void copyStridedElements(const char* input, const StoredArray& array, const std::vector<Index>& strides,
                         std::size_t axis, char*& output)
{
    const Index elementBytes = array.type.bytes;
    if (axis == strides.size()) {
        output = std::copy_n(input, elementBytes, output);
        return;
    }
    for (Index index = 0; index < array.shape[axis]; ++index)
        copyStridedElements(input + index * strides[axis] * elementBytes, array, strides, axis + 1, output);
}

/// Gives texts one code per element, so that elements can be selected or masked without moving the texts.
Array readWithCodes(const StoredArray& array)
{
    Array values = array.read();
    if (values.codes.empty())
        values.codes = firstIndices(std::ssize(values.texts));
    return values;
}

/// `readRows` takes ascending rows without repeats.
Features readRowsInAnyOrder(const StoredArray& array, const Indices& rows, const Progress& progress)
{
    Indices ascending = rows;
    std::ranges::sort(ascending);
    ascending.erase(std::ranges::unique(ascending).begin(), ascending.end());
    Features features = array.readRows(ascending, progress);
    if (ascending == rows)
        return features;
    Indices order(rows.size());
    std::ranges::transform(rows, order.begin(), [&](std::int32_t row) {
        return static_cast<std::int32_t>(std::ranges::lower_bound(ascending, row) - ascending.begin());
    });
    return features.selectRows(order);
}

Array readConcatenated(const std::vector<StoredArray>& parts)
{
    Array joined;
    std::vector<Features> numbers;
    for (const StoredArray& part : parts) {
        Array values = readWithCodes(part);
        if (part.type.isNumber()) {
            numbers.push_back(std::move(values.numbers));
            continue;
        }
        const auto firstCode = static_cast<std::int32_t>(joined.texts.size());
        for (const std::int32_t code : values.codes)
            joined.codes.push_back(code == noLabel ? noLabel : firstCode + code);
        joined.texts.append_range(values.texts);
    }
    if (!numbers.empty())
        joined.numbers = stackRows(numbers);
    return joined;
}

Features readConcatenatedRows(const std::vector<StoredArray>& parts, const Indices& rows, const Progress& progress)
{
    std::vector<Features> numbers;
    Index firstRow = 0;
    auto row = rows.begin();
    for (const StoredArray& part : parts) {
        Indices localRows;
        for (; row != rows.end() && *row < firstRow + part.rows(); ++row)
            localRows.push_back(static_cast<std::int32_t>(*row - firstRow));
        if (!localRows.empty())
            numbers.push_back(part.readRows(localRows, progress));
        firstRow += part.rows();
    }
    return numbers.empty() ? parts.front().readRows({}, progress) : stackRows(numbers);
}

} // namespace

StoredArray makeStridedArray(StoredArray array, const Input& input, Index offset, const std::vector<Index>& strides,
                             const Progress& progress)
{
    if (strides.size() != array.shape.size())
        input.failAsCutShort();
    double extent = 1;
    double elementCount = 1;
    bool isContiguous = true;
    for (std::size_t axis = strides.size(); axis-- > 0; elementCount *= static_cast<double>(array.shape[axis])) {
        isContiguous &= array.shape[axis] == 1 || static_cast<double>(strides[axis]) == elementCount;
        extent += static_cast<double>(array.shape[axis] - 1) * static_cast<double>(strides[axis]);
    }
    if (isContiguous || elementCount == 0 || array.type.kind == ElementType::Kind::Unsupported)
        return rawArray(array, input, offset, progress);
    const double extentBytes = extent * static_cast<double>(array.type.bytes);
    if (static_cast<double>(offset) + extentBytes > static_cast<double>(input.size.value_or(0)))
        input.failAsCutShort();
    array.read = [=] {
        refuseBomb(array.byteCount(), static_cast<double>(input.packedSize), input.source);
        requireRoomFor(array, input.source);
        return decodeArray(array, [&](void* buffer, std::size_t) {
            auto* output = static_cast<char*>(buffer);
            // Reading the whole input verifies its checksum, but is wasteful for a small view of a large one.
            const bool isSmallView = input.readAt && 2 * extentBytes < static_cast<double>(*input.size);
            const Input part =
                isSmallView ? input.slice(input.source, offset, static_cast<std::uint64_t>(extentBytes)) : input;
            copyStridedElements(part.whole(progress).bytes.data() + (isSmallView ? 0 : offset), array, strides, 0,
                                output);
        });
    };
    return array;
}

StoredArray selectArrayRows(const StoredArray& array, Indices rows, const std::string& source)
{
    StoredArray selected{array.key, array.shape, array.type};
    selected.shape.front() = std::ssize(rows);
    const auto parent = std::make_shared<const StoredArray>(array);
    const auto parentRows = std::make_shared<const Indices>(std::move(rows));
    selected.read = [selected, parent, parentRows, source]() -> Array {
        requireRoomFor(selected, source);
        const Index rowSize = parent->rowSize();
        // A single column may hold integers that only `read` gives exactly.
        if (parent->readRows && rowSize > 1 && !parentRows->empty())
            return {readRowsInAnyOrder(*parent, *parentRows, {})};
        Array values = readWithCodes(*parent);
        if (parent->type.isNumber())
            values.numbers = values.numbers.selectRows(*parentRows);
        if (values.codes.empty())
            return values;
        Indices codes;
        for (const std::int32_t row : *parentRows)
            codes.append_range(std::span(values.codes).subspan(row * rowSize, rowSize));
        values.codes = std::move(codes);
        return values;
    };
    if (array.readRows)
        selected.readRows = [parent, parentRows](const Indices& requested, const Progress& progress) {
            return readRowsInAnyOrder(*parent, pick(*parentRows, requested), progress);
        };
    return selected;
}

StoredArray concatenateArrays(const std::vector<StoredArray>& parts, const std::string& source)
{
    const StoredArray& first = parts.front();
    StoredArray joined{first.key, first.shape, first.type};
    Index rowCount = 0;
    for (const StoredArray& part : parts) {
        if (part.type.kind == ElementType::Kind::Unsupported)
            return part;
        if (part.shape.empty() || part.type.isText() != first.type.isText() ||
            !std::ranges::equal(std::span(part.shape).subspan(1), std::span(first.shape).subspan(1)) ||
            part.rows() > std::numeric_limits<std::int32_t>::max())
            return makeUnreadableArray(first.key, fmt::format("joins {} and {}, whose rows differ in shape or type. "
                                                              "Save each dataset in its own file",
                                                              first.text(), part.text()));
        rowCount += part.rows();
        joined.type.bytes = std::max(joined.type.bytes, part.type.bytes);
    }
    joined.shape.front() = rowCount;
    const auto shared = std::make_shared<const std::vector<StoredArray>>(parts);
    joined.read = [joined, shared, source] {
        requireRoomFor(joined, source);
        return readConcatenated(*shared);
    };
    // Parts of different types could give different scales for different rows.
    if (std::ranges::all_of(parts, [&](const StoredArray& part) {
            return part.readRows && part.type.kind == first.type.kind && part.type.bytes == first.type.bytes;
        }))
        joined.readRows = [shared](const Indices& rows, const Progress& progress) {
            return readConcatenatedRows(*shared, rows, progress);
        };
    return joined;
}

StoredArray applyArrayMask(const StoredArray& values, const StoredArray& mask, const std::string& source)
{
    if (values.type.kind == ElementType::Kind::Unsupported)
        return values;
    if (!mask.type.isNumber() || mask.shape != values.shape)
        return {values.key, values.shape,
                ElementType::unsupported("has a mask that cannot be read, or that has another shape. Save it again")};
    StoredArray masked{values.key, values.shape,
                       values.type.isText() ? values.type : ElementType{ElementType::Kind::Float, sizeof(double)}};
    masked.read = [masked, values, mask, source] {
        requireRoomFor(masked, source);
        const Matrix isMissing = readArrayValues(mask);
        Array array = readWithCodes(values);
        for (Index index = 0; index < std::ssize(array.codes); ++index)
            array.codes[index] = isMissing.data()[index] != 0 ? noLabel : array.codes[index];
        if (values.type.isNumber() && !isMissing.isZero(0)) {
            const Matrix stored = Features{std::move(array.numbers.stored)}.values();
            array.numbers.stored =
                Matrix((isMissing.array() != 0).select(std::numeric_limits<double>::quiet_NaN(), stored.array()));
        }
        return array;
    };
    return masked;
}

StoredArray convertArrayValues(const StoredArray& array, const std::function<MatrixOf<float>(const Features&)>& convert,
                               const std::string& source)
{
    if (!array.type.isNumber())
        return array;
    StoredArray converted{array.key, array.shape, {ElementType::Kind::Float, sizeof(float)}};
    converted.read = [converted, read = array.read, convert, source] {
        requireRoomFor(converted, source);
        return Array{{convert({read().numbers.stored})}};
    };
    if (array.readRows)
        converted.readRows = [readRows = array.readRows, convert](const Indices& rows, const Progress& progress) {
            return Features{convert({readRows(rows, progress).stored})};
        };
    return converted;
}

Matrix readArrayValues(const StoredArray& array)
{
    return Features{array.read().numbers.stored}.values();
}

} // namespace taskscape
