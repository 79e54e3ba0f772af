#include "core/store/array.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"

#include <bit>
#include <cstring>
#include <map>

namespace taskscape {
namespace {

using Kind = ElementType::Kind;

/// Copies the items with these ascending numbers, from a run of them at `offset`, reading near neighbours at once.
void gatherItems(const Input& input, std::uint64_t offset, std::size_t itemBytes, std::span<const std::int32_t> items,
                 char* out)
{
    constexpr std::size_t nearBytes = 4096;
    constexpr std::size_t maxSpanBytes = 1 << 20;
    std::string span;
    for (std::size_t first = 0, last = 0; first < items.size(); first = ++last) {
        while (last + 1 < items.size() && (items[last + 1] - items[last]) * itemBytes <= nearBytes &&
               (items[last + 1] - items[first]) * itemBytes <= maxSpanBytes)
            ++last;
        span.resize((items[last] - items[first] + 1) * itemBytes);
        input.readAt(offset + items[first] * itemBytes, span.data(), span.size());
        for (std::size_t k = first; k <= last; ++k)
            span.copy(out + k * itemBytes, itemBytes, (items[k] - items[first]) * itemBytes);
    }
}

Features readRawRows(StoredArray array, const Input& input, std::uint64_t offset, ElementOrder order,
                     const Indices& rows, const Progress& progress)
{
    const Index allRows = std::exchange(array.shape.front(), std::ssize(rows));
    requireRoomFor(array, input.source);
    const Index element = array.type.bytes;
    const Index rowBytes = array.rowSize() * element;
    const auto read = [&](void* buffer, std::size_t) {
        auto* out = static_cast<char*>(buffer);
        if (order == ElementOrder::Fortran)
            return parallelFor(array.rowSize(), [&](Index column) {
                progress.throwIfCancelled();
                gatherItems(input, offset + column * allRows * element, element, rows,
                            out + column * std::ssize(rows) * element);
            });
        parallelChunks(std::ssize(rows), 256, [&](Index first, Index count) {
            progress.throwIfCancelled();
            gatherItems(input, offset, rowBytes, std::span(rows).subspan(first, count), out + first * rowBytes);
        });
    };
    return decodeArray(array, read, order).numbers;
}

} // namespace

ElementType numberType(ElementType::Kind kind, Index bytes, bool bigEndian)
{
    if (!std::has_single_bit(static_cast<std::size_t>(bytes)) || bytes > 8 || (kind == Kind::Float && bytes == 1))
        return ElementType::unsupported(fmt::format("holds {}-byte numbers. Save it as float32 or float64", bytes));
    return {kind, bytes, bigEndian};
}

ElementType numpyType(std::string_view code)
{
    const std::string_view bare = trimmed(code, "<>|=");
    const char letter = bare.empty() ? '?' : bare.front();
    const Index size = parseNumber<std::int32_t>(bare.substr(bare.empty() ? 0 : 1)).value_or(0);
    const bool bigEndian = code.starts_with('>');
    const std::map<char, Kind> numbers{
        {'b', Kind::Bool}, {'u', Kind::Unsigned}, {'i', Kind::Signed}, {'f', Kind::Float}};
    if (numbers.contains(letter))
        return numberType(numbers.at(letter), size, bigEndian);
    if ((letter == 'U' || letter == 'S') && size > 0)
        return letter == 'U' ? ElementType{Kind::Utf32, 4 * size, bigEndian} : ElementType{Kind::Utf8, size};
    return ElementType::unsupported(fmt::format("has the type {}. Save it as real numbers or text", code));
}

Index StoredArray::rowSize() const
{
    constexpr Index most = Index{1} << 62;
    Index size = 1;
    for (std::size_t axis = 1; axis < shape.size(); ++axis)
        size = shape[axis] > 0 && size > most / shape[axis] ? most : size * shape[axis];
    return size;
}

double StoredArray::byteCount() const
{
    return static_cast<double>(rows()) * static_cast<double>(rowSize()) * static_cast<double>(type.bytes);
}

std::string StoredArray::text() const
{
    if (type.kind == Kind::Unsupported && (shape.empty() || shape == std::vector<Index>{0, 0}))
        return key;
    return fmt::format("{} ({})", key, shape.empty() ? "a single value" : fmt::format("{}", fmt::join(shape, " × ")));
}

StoredArray heldArray(std::string key, std::vector<Index> shape, Array contents)
{
    const ElementType type = contents.texts.empty() && contents.codes.empty()
                                 ? ElementType{Kind::Float, static_cast<Index>(contents.numbers.valueBytes())}
                                 : ElementType{Kind::Utf8, 1};
    return {std::move(key), std::move(shape), type,
            [held = std::make_shared<const Array>(std::move(contents))] { return *held; }};
}

StoredArray heldTexts(std::string key, std::vector<std::string> texts)
{
    const Index rows = std::ssize(texts);
    return heldLabels(std::move(key), {firstIndices(rows), std::move(texts)});
}

StoredArray heldLabels(std::string key, Labels labels)
{
    const Index rows = std::ssize(labels.codes);
    return heldArray(std::move(key), {rows}, {{}, std::move(labels.names), std::move(labels.codes)});
}

StoredArray makeUnreadableArray(std::string key, std::string problem)
{
    return {std::move(key), {0, 0}, ElementType::unsupported(std::move(problem))};
}

void requireRoomFor(const StoredArray& array, const std::string& source)
{
    constexpr Index maxAlongAxis = std::numeric_limits<std::int32_t>::max();
    if (array.rows() > maxAlongAxis || array.rowSize() > maxAlongAxis ||
        std::ranges::any_of(array.shape, [](Index extent) { return extent > maxAlongAxis; }))
        throw InputError("{}: {} has more than {} rows, or values in a row. Save fewer.", source, array.text(),
                         withCommas(maxAlongAxis));
    // A text takes a string of its own.
    const double copies = array.type.isText() ? 1 + sizeof(std::string) / static_cast<double>(array.type.bytes) : 1;
    requireMemory(copies * array.byteCount(), fmt::format("{}: {}", source, array.text()),
                  "Save fewer rows, or save them uncompressed as .npy or HDF5, which are read in part.");
}

StoredArray rawArray(const StoredArray& array, const Input& input, std::uint64_t offset, const Progress& progress,
                     ElementOrder order)
{
    const auto check = [=] {
        // No compressor that is read gets near this ratio on real data.
        const double most = input.size ? static_cast<double>(*input.size) : 1e6 * static_cast<double>(input.packedSize);
        if (static_cast<double>(offset) + array.byteCount() > most)
            throw InputError("{} is cut short or damaged: {} needs {:.0f} bytes, more than the file holds. Download or "
                             "save it again.",
                             input.source, array.text(), array.byteCount());
        refuseBomb(array.byteCount(), static_cast<double>(input.packedSize), input.source);
    };
    StoredArray readable = array;
    readable.read = [=] {
        check();
        requireRoomFor(array, input.source);
        return decodeArray(
            array, [&](void* buffer, std::size_t size) { input.read(offset, buffer, size, progress); }, order);
    };
    if (input.readAt && array.type.isNumber() && !array.shape.empty())
        readable.readRows = [=](const Indices& rows, const Progress& later) {
            check();
            return readRawRows(array, input, offset, order, rows, later);
        };
    return readable;
}

} // namespace taskscape
