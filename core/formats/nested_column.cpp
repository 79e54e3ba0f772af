#include "core/formats/nested_column.h"

#include "core/base/limits.h"

#include <fmt/format.h>

#include <span>

namespace taskscape {
namespace {

/// The least and the greatest length among the lists that have values; both are 0 if none has.
std::pair<std::int32_t, std::int32_t> getLengthRange(const Indices& lengths)
{
    std::int32_t minLength = 0;
    std::int32_t maxLength = 0;
    for (const auto length : lengths) {
        if (length > 0) {
            minLength = minLength == 0 ? length : std::min(minLength, length);
            maxLength = std::max(maxLength, length);
        }
    }
    return {minLength, maxLength};
}

TableColumn joinTagLists(NestedColumn nested)
{
    Labels tags = nested.column.type == ColumnType::Text ? std::move(nested.column.texts)
                                                         : Labels::fromNumbers(nested.numbers.column(0));
    // A separator within a tag would split it in two.
    for (std::string& name : tags.names) {
        for (std::size_t offset = 0; (offset = name.find(tagSeparator, offset)) != std::string::npos;)
            name.replace(offset, 1, "¦");
    }
    TextEncoder encoder;
    std::string cell;
    std::size_t offset = 0;
    for (const auto length : nested.listLengths.front()) {
        if (length == nullListLength) {
            encoder.appendMissing();
            continue;
        }
        cell.clear();
        for (const auto code : std::span(tags.codes).subspan(offset, length)) {
            if (code != noLabel)
                cell.append(cell.empty() ? 0 : 1, tagSeparator).append(tags.names[code]);
        }
        offset += length;
        encoder.append(cell);
    }
    return {.name = std::move(nested.column.name),
            .type = ColumnType::TagList,
            .texts = std::move(encoder).finish(),
            .declaredRole = nested.column.declaredRole};
}

/// Groups each `length` rows of `values` into one row, and inserts a row of NaN for each null or empty list.
Features groupListValues(Features values, const Indices& lengths, Index length, const std::string& source)
{
    const Index width = length * values.width();
    if (std::ranges::all_of(lengths, [](auto listLength) { return listLength > 0; })) {
        // A resize that keeps the size keeps the values.
        visitDense([&](auto& matrix) { matrix.resize(std::ssize(lengths), width); }, values.stored);
        return values;
    }
    requireMemory(8.0 * static_cast<double>(lengths.size()) * static_cast<double>(width), source, "Save fewer rows.");
    return visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            using Float = std::conditional_t<std::is_integral_v<T>, float, T>;
            MatrixOf<Float> grouped = largeMatrix<Float>(std::ssize(lengths), width);
            const T* next = matrix.data();
            for (Index row = 0; row < grouped.rows(); ++row) {
                if (lengths[row] > 0)
                    std::copy_n(std::exchange(next, next + width), width, &grouped(row, 0));
                else
                    grouped.row(row).setConstant(std::numeric_limits<Float>::quiet_NaN());
            }
            return Features{std::move(grouped), values.scale};
        },
        values.stored);
}

} // namespace

ColumnOrArray resolveLists(NestedColumn nested, const std::string& source)
{
    TableColumn& column = nested.column;
    const std::vector<Indices>& levels = nested.listLengths;
    if (levels.empty() || column.type == ColumnType::Unsupported) {
        if (column.type == ColumnType::Number)
            column.numbers = share({std::move(nested.numbers.stored)});
        return std::move(column);
    }
    if (column.type == ColumnType::Text)
        return levels.size() == 1 ? joinTagLists(std::move(nested))
                                  : makeUnsupportedColumn(column.name, "has nested lists of text");

    std::vector<Index> shape{std::ssize(levels.front())};
    for (const Indices& lengths : levels) {
        const auto [minLength, maxLength] = getLengthRange(lengths);
        if (maxLength == 0)
            return makeUnsupportedColumn(column.name, "has only empty lists");
        // An empty list is a missing vector among floats, and a row without tags among integers.
        if (levels.size() == 1 && nested.isInteger && (minLength != maxLength || std::ranges::contains(lengths, 0)))
            return joinTagLists(std::move(nested));
        if (minLength != maxLength)
            return makeUnsupportedColumn(
                column.name, fmt::format("has lists of different lengths, from {} to {}", minLength, maxLength));
        shape.push_back(maxLength);
    }
    for (std::size_t level = levels.size(); level > 0; --level)
        nested.numbers = groupListValues(std::move(nested.numbers), levels[level - 1], shape[level], source);
    if (levels.size() > 1) {
        StoredArray array = heldArray(column.name, std::move(shape), {std::move(nested.numbers)});
        array.type = column.storedType.empty() ? array.type : numpyType(column.storedType);
        return array;
    }
    column.type = ColumnType::Vector;
    column.numbers = share(std::move(nested.numbers));
    return std::move(column);
}

Contents makeTableContents(Index rowCount, std::vector<ColumnOrArray> columns)
{
    Contents contents{.table = Table{rowCount}, .hasColumns = true};
    for (ColumnOrArray& column : columns) {
        if (auto* array = std::get_if<StoredArray>(&column))
            contents.arrays.push_back(std::move(*array));
        else
            contents.table->columns.push_back(std::move(std::get<TableColumn>(column)));
    }
    return contents;
}

} // namespace taskscape
