#include "core/base/errors.h"
#include "core/base/text.h"
#include "core/formats/contents.h"
#include "core/formats/little_endian.h"
#include "core/formats/python_arrays.h"

namespace taskscape {
namespace {

constexpr std::string_view npyMagic = "\x93NUMPY";

/// What follows `'key':` in the header's Python dictionary.
std::string_view afterKey(std::string_view header, std::string_view key)
{
    const std::size_t colon = header.find(':', header.rfind(fmt::format("'{}'", key)));
    return colon == std::string_view::npos ? "" : trimmed(header.substr(colon + 1));
}

/// From "(60000, 28)". Python 2 wrote "60000L".
std::optional<std::vector<Index>> getExtents(std::string_view tuple)
{
    std::vector<Index> shape;
    for (const std::string& word : splitText(tuple.substr(0, tuple.find(')')), "(, L")) {
        if (shape.emplace_back(parseNumber<Index>(word).value_or(-1)) < 0)
            return std::nullopt;
    }
    return shape;
}

/// One array for each field of "[('x', '<f4', (8,)), ('y', '<i8')]", or a table if none has a shape of its own.
std::optional<Contents> openRecords(std::string_view description, Index rows, const Input& input, std::size_t offset,
                                    const ReadContext& reading)
{
    std::vector<std::pair<StoredArray, Index>> fields;
    Index recordBytes = 0;
    for (std::size_t place = 0; (place = description.find("('", place)) != std::string_view::npos;) {
        const std::size_t nameEnd = description.find("', '", place + 2);
        const std::size_t typeEnd = nameEnd == std::string_view::npos ? nameEnd : description.find('\'', nameEnd + 4);
        const auto inner =
            typeEnd == std::string_view::npos ? std::nullopt : getExtents(description.substr(typeEnd + 1));
        if (!inner)
            return std::nullopt;
        StoredArray field{std::string(description.substr(place + 2, nameEnd - place - 2)),
                          {rows},
                          numpyType(description.substr(nameEnd + 4, typeEnd - nameEnd - 4))};
        field.shape.insert(field.shape.end(), inner->begin(), inner->end());
        if (field.type.kind == ElementType::Kind::Unsupported || field.rowSize() > 1 << 30 || field.rowSize() < 1 ||
            recordBytes > 1 << 30)
            return std::nullopt;
        fields.emplace_back(field, std::exchange(recordBytes, recordBytes + field.rowSize() * field.type.bytes));
        place = typeEnd;
    }
    if (fields.empty())
        return std::nullopt;
    const auto records = std::make_shared<const Array>(
        rawArray({"array", {rows, recordBytes}, numpyType("u1")}, input, offset, reading.progress).read());
    Contents contents;
    for (const auto& entry : fields) {
        contents.arrays.push_back(entry.first);
        contents.arrays.back().read = [records, entry] {
            return decodeArray(entry.first, [&](void* buffer, std::size_t size) {
                const Index rows = entry.first.rows();
                MatrixOf<std::uint8_t>::Map(static_cast<std::uint8_t*>(buffer), rows, static_cast<Index>(size) / rows) =
                    records->numbers.bytes()->middleCols(entry.second, static_cast<Index>(size) / rows);
            });
        };
    }
    return asTableIfFlat(std::move(contents));
}

} // namespace

std::optional<Contents> openNpy(const Input& input, std::string_view start, const ReadContext& reading)
{
    if (!start.starts_with(npyMagic))
        return std::nullopt;
    constexpr std::size_t maxHeaderBytes = 16 << 20;
    const std::size_t lengthAt = npyMagic.size() + 2;
    if (start.size() < lengthAt + 4)
        input.failAsCutShort();
    const std::size_t lengthBytes = start[npyMagic.size()] == 1 ? 2 : 4;
    const std::size_t offset = lengthAt + lengthBytes + littleEndian(start.substr(lengthAt, lengthBytes));
    const std::string header =
        offset <= start.size() ? std::string(start.substr(0, offset)) : input.start(std::min(offset, maxHeaderBytes));
    const auto shape = getExtents(afterKey(header, "shape"));
    const std::string_view description = afterKey(header, "descr");
    const std::vector<std::string> words = splitText(description.substr(0, 40), "'\"");
    if (header.size() != offset || !shape || !afterKey(header, "shape").starts_with('(') || words.empty())
        throw InputError("{} is cut short or damaged: its header cannot be read. Save it again.", input.source);

    StoredArray array{"array", *shape, numpyType(words.front())};
    if (description.starts_with('[')) {
        if (auto records =
                shape->size() == 1 ? openRecords(description, array.rows(), input, offset, reading) : std::nullopt)
            return records;
        array.type = ElementType::unsupported("holds nested records or Python objects in records. Save plain arrays");
    } else if (words.front() == "|O") {
        const Blob whole = input.whole(reading.progress);
        std::vector<StoredArray> arrays = findPythonArrays(
            Pickle(whole.slice(offset, std::string_view::npos), input.source, reading.progress), {}, reading.progress);
        if (!arrays.empty())
            return Contents{std::move(arrays)};
        array.type = ElementType::unsupported("holds Python objects that are not arrays. Save plain arrays");
    }
    const bool isFortran = afterKey(header, "fortran_order").starts_with("True");
    return Contents{
        {rawArray(array, input, offset, reading.progress, isFortran ? ElementOrder::Fortran : ElementOrder::C)}};
}

} // namespace taskscape
