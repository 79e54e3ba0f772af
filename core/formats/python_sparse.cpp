#include "core/formats/python_decoder.h"
#include "core/formats/sparse_formats.h"
#include "core/store/array_views.h"

namespace taskscape {
namespace {

/// The entries of a LIL or DOK array, which Python holds one by one.
struct CoordinateList {
    std::vector<double> rows;
    std::vector<double> columns;
    std::vector<double> values;

    void add(double row, double column, double value)
    {
        rows.push_back(row);
        columns.push_back(column);
        values.push_back(value);
    }

    [[nodiscard]] SparseParts toParts(const std::vector<Index>& shape) const
    {
        const auto toArray = [](const std::vector<double>& numbers) {
            return heldArray({}, {std::ssize(numbers)},
                             {{Matrix(Matrix::Map(numbers.data(), std::ssize(numbers), 1))}});
        };
        SparseParts parts{"coo", shape, toArray(values), {toArray(rows)}};
        if (shape.size() > 1)
            parts.indices.push_back(toArray(columns));
        return parts;
    }
};

} // namespace

double PythonArrayDecoder::decodeScalar(const PythonValue& value, int depth)
{
    countVisits(depth);
    if (value.isNumber())
        return value.number();
    const StoredArray array = decodeRequired(value, depth);
    if (!array.type.isNumber() || !array.shape.empty())
        throwMismatch();
    return readArrayValues(array)(0, 0);
}

// The class's name is FORMAT_matrix or FORMAT_array.
StoredArray PythonArrayDecoder::decodeScipySparse(const PythonValue& object, int depth)
{
    const std::string format(object.text.substr(object.text.rfind('.') + 1, 3));
    std::vector<Index> shape;
    for (const PythonValue* extent : object.getMember(object.hasMember("_shape") ? "_shape" : "shape").items) {
        const double value = decodeScalar(*extent, depth);
        shape.push_back(value >= 0 && value < 1e15 ? static_cast<Index>(value) : -1);
    }

    CoordinateList list;
    if (format == "dok") {
        // In older SciPy releases, the object itself is the dictionary.
        const Values& entries = object.hasMember("_dict") ? object.getMember("_dict").items : object.entries;
        for (std::size_t index = 0; index + 1 < entries.size(); index += 2) {
            const PythonValue& key = *entries[index];
            list.add(decodeScalar(key.isSequence() ? key[0] : key, depth),
                     key.items.size() > 1 ? decodeScalar(key[1], depth) : 0, decodeScalar(*entries[index + 1], depth));
        }
        return makeSparseArray({}, list.toParts(shape), getSource());
    }
    if (format == "lil") {
        const Values* columns = findItems(object.getMember("rows"));
        const Values* values = findItems(object.getMember("data"));
        if (!columns || !values || columns->size() != values->size())
            throwMismatch();
        countVisits(depth, columns->size());
        for (std::size_t row = 0; row < columns->size(); ++row) {
            for (std::size_t index = 0; index < (*columns)[row]->items.size(); ++index)
                list.add(static_cast<double>(row), decodeScalar((*(*columns)[row])[index], depth),
                         decodeScalar((*(*values)[row])[index], depth));
        }
        return makeSparseArray({}, list.toParts(shape), getSource());
    }

    if (!object.hasMember("data"))
        return makeUnreadableArray({}, "is a SciPy object that is not a sparse array. Save it as CSR");
    SparseParts parts{format, shape, decodeRequired(object.getMember("data"), depth), {}};
    for (const PythonValue* coordinates : object.getMember("coords").items)
        parts.indices.push_back(decodeRequired(*coordinates, depth));
    for (const char* name : {"indptr", "indices", "row", "col", "offsets"}) {
        if (object.hasMember(name))
            parts.indices.push_back(decodeRequired(object.getMember(name), depth));
    }
    return makeSparseArray({}, parts, getSource());
}

} // namespace taskscape
