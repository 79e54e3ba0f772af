#include "app/helpers/parquet_columns.h"

#include "app/helpers/parquet_shard.h"

#include <arrow/compute/cast.h>
#include <arrow/extension/fixed_shape_tensor.h>
#include <arrow/io/memory.h>
#include <arrow/ipc/dictionary.h>
#include <arrow/ipc/reader.h>
#include <arrow/ipc/writer.h>
#include <arrow/util/base64.h>

#include <algorithm>
#include <ranges>
#include <set>

namespace taskscape {
namespace {

using ArrayPtr = std::shared_ptr<arrow::Array>;
using arrow::Type;

enum class ValueKind { Null, Number, Time, Text, Binary, List, Struct, Other };

ValueKind getValueKind(const arrow::DataType& type)
{
    const Type::type id = type.id();
    if (id == Type::DICTIONARY)
        return getValueKind(*static_cast<const arrow::DictionaryType&>(type).value_type());
    if (id == Type::NA)
        return ValueKind::Null;
    if (arrow::is_numeric(id) || arrow::is_decimal(id) || id == Type::BOOL || id == Type::DURATION)
        return ValueKind::Number;
    if (arrow::is_temporal(id))
        return ValueKind::Time;
    if (arrow::is_string(id) || id == Type::STRING_VIEW)
        return ValueKind::Text;
    if (arrow::is_base_binary_like(id) || id == Type::BINARY_VIEW)
        return ValueKind::Binary;
    if (arrow::is_list(id) || arrow::is_list_view(id))
        return ValueKind::List;
    return id == Type::STRUCT ? ValueKind::Struct : ValueKind::Other;
}

/// Only for uncommon types: the first cast registers all of Arrow's cast kernels, which takes milliseconds.
ArrayPtr castArray(const ArrayPtr& array, const std::shared_ptr<arrow::DataType>& type)
{
    return getOrThrow(arrow::compute::Cast(*array, type, arrow::compute::CastOptions::Unsafe()));
}

/// Appends `count` values to the payload, each from `getValue(index)`.
template <typename T>
void appendValues(EncodedColumn& column, std::int64_t count, const auto& getValue)
{
    const std::shared_ptr<arrow::Buffer> buffer = getOrThrow(arrow::AllocateBuffer(count * std::int64_t{sizeof(T)}));
    T* values = buffer->mutable_data_as<T>();
    for (std::int64_t index = 0; index < count; ++index)
        values[index] = static_cast<T>(getValue(index));
    column.payload.push_back(buffer);
}

/// Appends the values of a primitive array without copying them.
void appendValueBuffer(EncodedColumn& column, const arrow::Array& array)
{
    const std::int64_t width = array.type()->byte_width();
    column.payload.push_back(
        arrow::SliceBuffer(array.data()->buffers[1], array.offset() * width, array.length() * width));
}

/// Calls `visit` with a pointer to the values of an array of integers, floats or times.
void visitPrimitiveValues(const arrow::Array& array, const auto& visit)
{
    const auto visitAs = [&]<typename T>() { visit(array.data()->GetValues<T>(1)); };
    const auto visitAsInteger = [&]<typename T>() {
        arrow::is_unsigned_integer(array.type_id()) ? visitAs.template operator()<std::make_unsigned_t<T>>()
                                                    : visitAs.template operator()<T>();
    };
    const bool isFloat = arrow::is_floating(array.type_id());
    switch (array.type()->byte_width()) {
    case 1:
        return visitAsInteger.template operator()<std::int8_t>();
    case 2:
        return visitAsInteger.template operator()<std::int16_t>();
    case 4:
        return isFloat ? visitAs.template operator()<float>() : visitAsInteger.template operator()<std::int32_t>();
    default:
        return isFloat ? visitAs.template operator()<double>() : visitAsInteger.template operator()<std::int64_t>();
    }
}

/// Whether it has an integer that a double cannot hold exactly.
bool hasLargeInteger(const ArrayPtr& array)
{
    bool isFound = false;
    if (array->type_id() == Type::INT64 || array->type_id() == Type::UINT64) {
        visitPrimitiveValues(*array, [&](const auto* values) {
            for (std::int64_t row = 0; row < array->length() && !isFound; ++row)
                isFound = std::abs(static_cast<double>(values[row])) >= 0x1p53 && array->IsValid(row);
        });
    }
    return isFound;
}

/// What a stored value is divided by to give seconds; 1 for a type that is no time or duration.
double getTicksPerSecond(const arrow::DataType& type)
{
    const auto fromUnit = [](arrow::TimeUnit::type unit) { return std::pow(1000.0, static_cast<int>(unit)); };
    switch (type.id()) {
    case Type::DATE32:
        return 1.0 / 86'400;
    case Type::DATE64:
        return 1000;
    case Type::TIMESTAMP:
        return fromUnit(static_cast<const arrow::TimestampType&>(type).unit());
    case Type::TIME32:
    case Type::TIME64:
        return fromUnit(static_cast<const arrow::TimeType&>(type).unit());
    case Type::DURATION:
        return fromUnit(static_cast<const arrow::DurationType&>(type).unit());
    default:
        return 1;
    }
}

template <typename Float>
void appendAsFloats(EncodedColumn& column, ArrayPtr array)
{
    static constexpr double missing = std::numeric_limits<double>::quiet_NaN();
    if (arrow::is_decimal(array->type_id()) || array->type_id() == Type::HALF_FLOAT)
        array = castArray(array, arrow::float64());
    const auto append = [&](const auto& getValue) {
        appendValues<Float>(column, array->length(),
                            [&](std::int64_t row) { return array->IsNull(row) ? missing : getValue(row); });
    };
    if (array->type_id() == Type::NA)
        return append([](std::int64_t) { return missing; });
    if (const auto* booleans = dynamic_cast<const arrow::BooleanArray*>(array.get()))
        return append([&](std::int64_t row) { return booleans->Value(row) ? 1.0 : 0.0; });
    const double ticksPerSecond = getTicksPerSecond(*array->type());
    visitPrimitiveValues(*array, [&](const auto* values) {
        append([&](std::int64_t row) { return static_cast<double>(values[row]) / ticksPerSecond; });
    });
}

std::string getNumpyType(const arrow::DataType& type)
{
    if (type.id() == Type::BOOL)
        return "b1";
    const char* prefix = arrow::is_floating(type.id()) ? "f" : arrow::is_signed_integer(type.id()) ? "i" : "u";
    return prefix + std::to_string(type.byte_width());
}

void encodeNumbers(EncodedColumn& column, const arrow::ArrayVector& chunks)
{
    const auto allChunks = [&](const auto& predicate) { return std::ranges::all_of(chunks, predicate); };
    const Type::type id = chunks.empty() ? Type::NA : chunks.front()->type_id();
    column.header["kind"] = "numbers";
    column.header["isInteger"] = allChunks(
        [](const ArrayPtr& chunk) { return arrow::is_integer(chunk->type_id()) || chunk->type_id() == Type::NA; });
    if (arrow::is_numeric(id) &&
        allChunks([&](const ArrayPtr& chunk) { return chunk->type_id() == id && chunk->null_count() == 0; })) {
        column.header["type"] = getNumpyType(*chunks.front()->type());
        for (const ArrayPtr& chunk : chunks)
            appendValueBuffer(column, *chunk);
        return;
    }
    const bool fitsFloat = allChunks(
        [](const ArrayPtr& chunk) { return chunk->type_id() == Type::FLOAT || chunk->type()->bit_width() <= 16; });
    column.header["type"] = fitsFloat ? "f4" : "f8";
    for (const ArrayPtr& chunk : chunks)
        fitsFloat ? appendAsFloats<float>(column, chunk) : appendAsFloats<double>(column, chunk);
}

/// Appends each string's size and then the bytes of all. Returns the number of those bytes.
template <typename StringArray>
std::int64_t appendStrings(EncodedColumn& column, const arrow::Array& array)
{
    const auto& strings = static_cast<const StringArray&>(array);
    std::int64_t byteCount = 0;
    appendValues<std::int32_t>(column, strings.length(), [&](std::int64_t row) {
        const std::int64_t size = strings.IsNull(row) ? -1 : std::ssize(strings.GetView(row));
        if (!std::in_range<std::int32_t>(size))
            throw std::runtime_error("a cell has more than 2 GB");
        byteCount += std::max<std::int64_t>(size, 0);
        return size;
    });
    if constexpr (!std::is_same_v<StringArray, arrow::BinaryViewArray>) {
        // Only a null can have bytes that are not to be written.
        if (byteCount > 0 && byteCount == strings.total_values_length()) {
            column.payload.push_back(arrow::SliceBuffer(strings.value_data(), strings.value_offset(0), byteCount));
            return byteCount;
        }
    }
    arrow::BufferBuilder bytes;
    throwIfFailed(bytes.Reserve(byteCount));
    for (std::int64_t row = 0; byteCount > 0 && row < strings.length(); ++row) {
        if (strings.IsValid(row))
            bytes.UnsafeAppend(strings.GetView(row));
    }
    column.payload.push_back(getOrThrow(bytes.Finish()));
    return byteCount;
}

void encodeStrings(EncodedColumn& column, const char* kind, const arrow::ArrayVector& chunks)
{
    column.header["kind"] = kind;
    column.header["parts"] = nlohmann::json::array();
    for (const ArrayPtr& chunk : chunks) {
        const auto* dictionary = dynamic_cast<const arrow::DictionaryArray*>(chunk.get());
        ArrayPtr strings = dictionary ? dictionary->dictionary() : chunk;
        if (strings->type_id() == Type::NA)
            strings = getOrThrow(arrow::MakeArrayOfNull(arrow::utf8(), strings->length()));
        else if (getValueKind(*strings->type()) == ValueKind::Number)
            strings = castArray(strings, arrow::large_utf8());
        const std::int64_t byteCount =
            arrow::is_binary_view_like(strings->type_id())    ? appendStrings<arrow::BinaryViewArray>(column, *strings)
            : arrow::is_large_binary_like(strings->type_id()) ? appendStrings<arrow::LargeBinaryArray>(column, *strings)
                                                              : appendStrings<arrow::BinaryArray>(column, *strings);
        column.header["parts"].push_back(
            {{"strings", strings->length()}, {"bytes", byteCount}, {"codes", dictionary ? chunk->length() : 0}});
        if (!dictionary)
            continue;
        const arrow::Array& indices = *dictionary->indices();
        if (indices.type_id() == Type::INT32 && indices.null_count() == 0) {
            appendValueBuffer(column, indices);
            continue;
        }
        visitPrimitiveValues(indices, [&](const auto* codes) {
            appendValues<std::int32_t>(column, indices.length(), [&](std::int64_t row) {
                return indices.IsNull(row) ? -1 : static_cast<std::int64_t>(codes[row]);
            });
        });
    }
}

/// Appends the length of each list, and returns the values of those that are not null.
template <typename ListArray>
ArrayPtr appendListLengths(EncodedColumn& column, const arrow::Array& array)
{
    const auto& lists = static_cast<const ListArray&>(array);
    appendValues<std::int32_t>(column, lists.length(),
                               [&](std::int64_t row) { return lists.IsNull(row) ? -1 : lists.value_length(row); });
    return getOrThrow(lists.Flatten());
}

ArrayPtr flattenLists(EncodedColumn& column, const arrow::Array& array)
{
    switch (array.type_id()) {
    case Type::LIST:
        return appendListLengths<arrow::ListArray>(column, array);
    case Type::LARGE_LIST:
        return appendListLengths<arrow::LargeListArray>(column, array);
    case Type::LIST_VIEW:
        return appendListLengths<arrow::ListViewArray>(column, array);
    case Type::LARGE_LIST_VIEW:
        return appendListLengths<arrow::LargeListViewArray>(column, array);
    case Type::FIXED_SIZE_LIST:
        return appendListLengths<arrow::FixedSizeListArray>(column, array);
    default:
        appendValues<std::int32_t>(column, array.length(), [](std::int64_t) { return -1; });
        return std::make_shared<arrow::NullArray>(0);
    }
}

/// Replaces an extension type by its storage, and a dictionary of anything but text by its values.
ArrayPtr unwrapArray(EncodedColumn& column, const ArrayPtr& array)
{
    if (const auto* extension = dynamic_cast<const arrow::ExtensionArray*>(array.get())) {
        if (const auto* tensor = dynamic_cast<const arrow::extension::FixedShapeTensorType*>(array->type().get()))
            column.header["tensorShape"] = tensor->shape();
        if (extension->extension_type()->extension_name().contains("pandas.period"))
            column.header["role"] = "time";
        return unwrapArray(column, extension->storage());
    }
    const auto* dictionary = dynamic_cast<const arrow::DictionaryArray*>(array.get());
    if (!dictionary || getValueKind(*array->type()) == ValueKind::Text)
        return array;
    const auto builder = getOrThrow(arrow::MakeBuilder(dictionary->dictionary()->type()));
    const arrow::ArraySpan values(*dictionary->dictionary()->data());
    for (std::int64_t row = 0; row < array->length(); ++row)
        throwIfFailed(array->IsNull(row) ? builder->AppendNull()
                                         : builder->AppendArraySlice(values, dictionary->GetValueIndex(row), 1));
    return unwrapArray(column, getOrThrow(builder->Finish()));
}

/// Times or decimals as exact text. An instant is written in UTC, which needs no time zone database.
ArrayPtr formatAsText(const ArrayPtr& array)
{
    const auto* timestamp = dynamic_cast<const arrow::TimestampType*>(array->type().get());
    if (!timestamp || timestamp->timezone().empty())
        return castArray(array, arrow::large_utf8());
    const ArrayPtr texts = formatAsText(getOrThrow(array->View(arrow::timestamp(timestamp->unit()))));
    arrow::LargeStringBuilder builder;
    for (const auto text : static_cast<const arrow::LargeStringArray&>(*texts))
        throwIfFailed(text ? builder.Append(std::string(*text) + "Z") : builder.AppendNull());
    return getOrThrow(builder.Finish());
}

/// Adds the type that all chunks have to the header. Returns whether that is a time or a decimal that is sent as text.
bool describeStoredType(EncodedColumn& column, const arrow::ArrayVector& chunks)
{
    auto types = chunks | std::views::transform(&arrow::Array::type) |
                 std::views::filter([](const auto& type) { return type->id() != Type::NA; });
    if (types.empty())
        return false;
    const std::shared_ptr<arrow::DataType> type = types.front();
    const Type::type id = type->id();
    const bool isUniform = std::ranges::all_of(types, [&](const auto& other) { return other->Equals(*type); });
    if (isUniform && (arrow::is_numeric(id) || id == Type::BOOL))
        column.header["storedType"] = getNumpyType(*type);
    if (!column.header["isVerbatim"] || !column.header["lists"].empty() ||
        !(getValueKind(*type) == ValueKind::Time || (isUniform && arrow::is_decimal(id))))
        return false;
    if (isUniform)
        column.header["arrowType"] = arrow::util::base64_encode(
            std::string_view(*getOrThrow(arrow::ipc::SerializeSchema(*arrow::schema({arrow::field("", type)})))));
    return true;
}

void encodeLeaves(EncodedColumn column, arrow::ArrayVector chunks, std::vector<EncodedColumn>& leaves);

void encodeStructFields(const EncodedColumn& parent, const arrow::ArrayVector& chunks,
                        std::vector<EncodedColumn>& leaves)
{
    arrow::FieldVector fields;
    for (const ArrayPtr& chunk : chunks) {
        for (const auto& field : chunk->type()->fields()) {
            if (!std::ranges::contains(fields, field->name(), &arrow::Field::name))
                fields.push_back(field);
        }
    }
    // Hugging Face stores a file as a struct of its bytes and its optional path.
    const bool isFile = fields.size() <= 2 && std::ranges::contains(fields, "bytes", &arrow::Field::name) &&
                        (fields.size() == 1 || std::ranges::contains(fields, "path", &arrow::Field::name));
    for (const auto& field : fields) {
        arrow::ArrayVector children;
        for (const ArrayPtr& chunk : chunks) {
            const auto* records = dynamic_cast<const arrow::StructArray*>(chunk.get());
            const int index = records ? records->struct_type()->GetFieldIndex(field->name()) : -1;
            children.push_back(index < 0 ? std::make_shared<arrow::NullArray>(chunk->length())
                                         : getOrThrow(records->GetFlattenedField(index)));
        }
        EncodedColumn column = parent;
        if (!isFile || field->name() == "path")
            column.header["path"].push_back(field->name());
        if (field->type()->id() == Type::DICTIONARY)
            column.header["role"] = "categorical";
        if (isFile && field->name() == "path") {
            if (std::ranges::all_of(children,
                                    [](const ArrayPtr& paths) { return paths->null_count() == paths->length(); }))
                continue;
            column.header["role"] = "identifier";
        }
        encodeLeaves(std::move(column), std::move(children), leaves);
    }
}

/// `column` has the path and the list lengths of the levels above `chunks`.
void encodeLeaves(EncodedColumn column, arrow::ArrayVector chunks, std::vector<EncodedColumn>& leaves)
{
    std::erase_if(chunks, [](const ArrayPtr& chunk) { return chunk->length() == 0; });
    std::set<ValueKind> kinds;
    std::set<std::string> typeNames;
    std::int64_t count = 0;
    for (ArrayPtr& chunk : chunks) {
        chunk = unwrapArray(column, chunk);
        count += chunk->length();
        if (chunk->type_id() != Type::NA) {
            kinds.insert(getValueKind(*chunk->type()));
            typeNames.insert(chunk->type()->name());
        }
    }
    if (kinds == std::set{ValueKind::Number, ValueKind::Text} ||
        (kinds == std::set{ValueKind::Number} && std::ranges::any_of(chunks, hasLargeInteger)))
        kinds = {ValueKind::Text};
    const ValueKind kind = kinds.empty() ? ValueKind::Number : kinds.size() == 1 ? *kinds.begin() : ValueKind::Other;

    if (kind == ValueKind::List) {
        column.header["lists"].push_back(count);
        for (ArrayPtr& chunk : chunks)
            chunk = flattenLists(column, *chunk);
        return encodeLeaves(std::move(column), std::move(chunks), leaves);
    }
    if (kind == ValueKind::Struct &&
        std::ranges::any_of(chunks, [](const ArrayPtr& chunk) { return chunk->num_fields() > 0; }))
        return encodeStructFields(column, chunks, leaves);

    column.header["count"] = count;
    if (kind == ValueKind::Time)
        column.header["role"] = "time";
    if (describeStoredType(column, chunks) && kind != ValueKind::Other) {
        std::ranges::transform(chunks, chunks.begin(), formatAsText);
        encodeStrings(column, "text", chunks);
    } else if (kind == ValueKind::Number || kind == ValueKind::Time) {
        encodeNumbers(column, chunks);
    } else if (kind == ValueKind::Text || kind == ValueKind::Binary) {
        encodeStrings(column, kind == ValueKind::Text ? "text" : "binary", chunks);
    } else {
        column.header["kind"] = "unsupported";
        column.header["problem"] = kinds.size() > 1 ? "has the type " + *typeNames.begin() + " in one shard and " +
                                                          *typeNames.rbegin() + " in another"
                                                    : "has the Arrow type " + *typeNames.begin();
    }
    leaves.push_back(std::move(column));
}

} // namespace

std::vector<EncodedColumn> encodeField(const std::string& name, const arrow::DataType& declaredType,
                                       arrow::ArrayVector chunks, bool isVerbatim)
{
    EncodedColumn column{
        {{"path", nlohmann::json::array({name})}, {"lists", nlohmann::json::array()}, {"isVerbatim", isVerbatim}}};
    if (declaredType.id() == Type::DICTIONARY)
        column.header["role"] = "categorical";
    std::vector<EncodedColumn> leaves;
    encodeLeaves(std::move(column), std::move(chunks), leaves);
    return leaves;
}

std::shared_ptr<arrow::DataType> deserialiseType(const std::string& text)
{
    arrow::io::BufferReader reader(arrow::Buffer::FromString(getOrThrow(arrow::util::base64_decode(text))));
    arrow::ipc::DictionaryMemo dictionaries;
    return getOrThrow(arrow::ipc::ReadSchema(&reader, &dictionaries))->field(0)->type();
}

} // namespace taskscape
