#include "core/persistence/save_cells.h"

#include "core/base/text.h"
#include "core/formats/csv_cells.h"
#include "core/formats/original_cells.h"

#include <cstring>

namespace taskscape {
namespace {

/// Calls `visit` with a zero of the C++ type.
void visitElementType(const ElementType& type, const auto& visit)
{
    const auto visitInteger = [&]<typename T>(T) {
        type.kind == ElementType::Kind::Signed ? visit(T{}) : visit(std::make_unsigned_t<T>{});
    };
    if (type.kind == ElementType::Kind::Float)
        return type.bytes == 2 ? visit(Eigen::half(0)) : type.bytes == 4 ? visit(0.0F) : visit(0.0);
    switch (type.bytes) {
    case 1:
        return visitInteger(std::int8_t{});
    case 2:
        return visitInteger(std::int16_t{});
    case 4:
        return visitInteger(std::int32_t{});
    default:
        return visitInteger(std::int64_t{});
    }
}

template <typename T>
T convertElement(double value, const std::string& name)
{
    if constexpr (std::is_integral_v<T>) {
        if (!(std::abs(value) < 0x1p53))
            throw InputError("The array {} holds a missing value or an integer beyond 2^53, which cannot be saved "
                             "unchanged. Store it as floats, or as arrays of one integer in each row.",
                             name);
    }
    return static_cast<T>(value);
}

} // namespace

Features readArrayRows(const SavedColumn& column, const RowBatch& batch, const Progress& progress)
{
    const SourceColumn& source = column.sources[batch.part];
    if (!source.exists())
        return {Matrix(Matrix::Constant(batch.rowCount(), column.getFirstSource().getRowSize(), missing))};
    Features values = source.readArray(batch.getRows(source), progress);
    values.scale = 1;
    return values;
}

std::string encodeElements(const Features& values, const ElementType& type, const std::string& name)
{
    std::string bytes;
    visitDense(
        [&]<typename Stored>(const MatrixOf<Stored>& matrix) {
            visitElementType(type, [&]<typename T>(T) {
                if constexpr (std::is_same_v<T, Stored>) {
                    bytes.assign(reinterpret_cast<const char*>(matrix.data()), sizeof(T) * matrix.size());
                } else {
                    bytes.resize(sizeof(T) * matrix.size());
                    for (Index index = 0; index < matrix.size(); ++index) {
                        const T element = convertElement<T>(matrix.data()[index], name);
                        std::memcpy(&bytes[index * sizeof(T)], &element, sizeof(T));
                    }
                }
            });
        },
        values.stored);
    return bytes;
}

std::string encodeNumberCells(const SavedColumn& column, const ElementType& type, const RowBatch& batch)
{
    const SourceColumn& source = column.sources[batch.part];
    const TableColumn* cells = source.cells.get();
    std::string bytes(type.bytes * batch.rowCount(), '\0');
    visitElementType(type, [&]<typename T>(T) {
        const auto getElement = [&](std::int32_t row) {
            const double value = cells && cells->numbers ? cells->numbers->getStoredValue(row, 0) : missing;
            if (std::abs(value) < 0x1p53)
                return static_cast<T>(value);
            const std::string* text =
                cells && (!cells->numbers || std::is_integral_v<T>) ? findOriginalText(*cells, row) : nullptr;
            if constexpr (std::is_integral_v<T>)
                return text ? parseNumber<T>(*text).value_or(0) : std::isnan(value) ? T{} : static_cast<T>(value);
            else
                return static_cast<T>(text ? parseNumber<double>(*text).value_or(missing) : value);
        };
        for (char* next = bytes.data(); const auto row : batch.getRows(source)) {
            const T element = getElement(row);
            std::memcpy(std::exchange(next, next + sizeof(T)), &element, sizeof(T));
        }
    });
    return bytes;
}

bool isMissingCell(const SourceColumn& source, std::int32_t row)
{
    const TableColumn* cells = source.cells.get();
    if (!cells || !cells->numbers)
        return !cells || cells->texts.codes[row] == noLabel;
    if (!std::isnan(cells->numbers->getStoredValue(row, 0)))
        return false;
    const std::string* text = findOriginalText(*cells, row);
    return !text || isEmptyMark(*text, true);
}

std::string_view getCellText(const SourceColumn& source, std::int32_t row, std::string& buffer)
{
    if (isMissingCell(source, row))
        return {};
    if (const std::string* text = findOriginalText(*source.cells, row))
        return *text;
    buffer.clear();
    appendNumber(buffer, source.cells->numbers->getStoredValue(row, 0));
    return buffer;
}

} // namespace taskscape
