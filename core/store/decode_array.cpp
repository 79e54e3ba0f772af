#include "core/base/parallel.h"
#include "core/store/array.h"

#include <unicode/unistr.h>

#include <bit>

namespace taskscape {
namespace {

using Kind = ElementType::Kind;

constexpr Index tileSide = 64;

/// Where each of a row's elements, in C order, lies among them in Fortran order.
Indices fortranColumns(const std::vector<Index>& shape)
{
    Indices columns{0};
    for (std::size_t axis = 1; axis < shape.size(); ++axis) {
        Indices extended;
        for (const auto column : columns) {
            for (Index k = 0; k < shape[axis]; ++k)
                extended.push_back(static_cast<std::int32_t>(column + k * std::ssize(columns)));
        }
        columns = std::move(extended);
    }
    return columns;
}

/// Runs over the rows in pieces that are worth a thread.
void inPieces(Index rows, Index columns, const std::function<void(Index, Index)>& body)
{
    const Index pieceRows = roundUp(1 + (256 << 10) / std::max<Index>(columns, 1), tileSide);
    if (rows > pieceRows)
        parallelChunks(rows, pieceRows, body);
    else
        body(0, rows);
}

/// Sets up to a tile's rows of `out` from its columns, the j-th of which starts at `places[j] * step`. Both sides move
/// whole cache lines, and only the tile is strided through.
template <typename T>
void turnTile(const T* values, std::span<const std::int32_t> places, Index step, View<T> out)
{
    std::array<std::array<T, tileSide>, tileSide> tile;
    for (Index column = 0; column < out.columns; ++column)
        std::copy_n(values + places[column] * step, out.rows, tile[column].begin());
    for (Index row = 0; row < out.rows; ++row)
        std::transform(tile.begin(), tile.begin() + out.columns, out.at(row, 0),
                       [row](const auto& column) { return column[row]; });
}

template <typename T>
MatrixOf<T> readMatrix(const StoredArray& array, const ByteReader& read, ElementOrder order)
{
    const Index rows = array.rows();
    const Index columns = array.rowSize();
    MatrixOf<T> stored = largeMatrix<T>(rows, columns);
    if (stored.size() == 0)
        return stored;
    read(stored.data(), sizeof(T) * stored.size());
    if (sizeof(T) > 1 && array.type.bigEndian != (std::endian::native == std::endian::big)) {
        auto* bytes = reinterpret_cast<std::byte*>(stored.data());
        inPieces(rows, columns, [&](Index first, Index count) {
            for (Index k = first * columns; k < (first + count) * columns; ++k)
                std::reverse(bytes + k * sizeof(T), bytes + (k + 1) * sizeof(T));
        });
    }
    if (order == ElementOrder::C || columns == 1)
        return stored;
    const Indices places = fortranColumns(array.shape);
    MatrixOf<T> ordered = largeMatrix<T>(rows, columns);
    inPieces(rows, columns, [&](Index first, Index count) {
        if (order == ElementOrder::FortranRows) {
            for (Index row = first; row < first + count; ++row)
                std::ranges::transform(places, &ordered(row, 0),
                                       [own = &stored(row, 0)](auto place) { return own[place]; });
            return;
        }
        for (Index top = first; top < first + count; top += tileSide) {
            for (Index left = 0; left < columns; left += tileSide)
                turnTile(stored.data() + top, std::span(places).subspan(left), rows,
                         makeView(ordered.block(top, left, std::min(tileSide, first + count - top),
                                                std::min(tileSide, columns - left))));
        }
    });
    return ordered;
}

template <typename To, typename From>
Features converted(const MatrixOf<From>& values)
{
    MatrixOf<To> out = largeMatrix<To>(values.rows(), values.cols());
    inPieces(values.rows(), values.cols(), [&](Index first, Index count) {
        std::transform(values.data() + first * values.cols(), values.data() + (first + count) * values.cols(),
                       out.data() + first * values.cols(), [](From value) { return static_cast<To>(value); });
    });
    return {std::move(out)};
}

template <typename T>
Array readNumbers(const StoredArray& array, const ByteReader& read, ElementOrder order)
{
    MatrixOf<T> values = readMatrix<T>(array, read, order);
    if constexpr (std::is_same_v<T, std::uint8_t>) {
        return {{std::move(values), array.type.kind == Kind::Bool ? 1 : 1.0 / 255}};
    } else if constexpr (std::is_floating_point_v<T>) {
        return {{std::move(values)}};
    } else if constexpr (!std::is_integral_v<T>) {
        return {converted<float>(values)};
    } else {
        const double least = values.size() > 0 ? static_cast<double>(values.minCoeff()) : 0;
        const double most = values.size() > 0 ? static_cast<double>(values.maxCoeff()) : 0;
        if (least >= 0 && most <= 255)
            return {converted<std::uint8_t>(values)};
        if (std::max(-least, most) <= 0x1p24)
            return {converted<float>(values)};
        Array wide{converted<double>(values)};
        for (Index row = 0; std::max(-least, most) >= 0x1p53 && values.cols() == 1 && row < values.rows(); ++row)
            wide.texts.push_back(std::to_string(values(row, 0)));
        return wide;
    }
}

/// Fixed-width strings, which are padded with zeros.
template <typename Unit>
Array readTexts(const StoredArray& array, const ByteReader& read)
{
    const StoredArray units{{}, {array.rows() * array.rowSize(), array.type.bytes / Index{sizeof(Unit)}}, array.type};
    const MatrixOf<Unit> all = readMatrix<Unit>(units, read, ElementOrder::C);
    Array result;
    result.texts.resize(all.rows());
    for (Index row = 0; row < all.rows(); ++row) {
        const Unit* text = all.data() + row * all.cols();
        const auto length = static_cast<std::int32_t>(std::find(text, text + all.cols(), 0) - text);
        if constexpr (sizeof(Unit) == 1)
            result.texts[row].assign(text, length);
        else
            icu::UnicodeString::fromUTF32(text, length).toUTF8String(result.texts[row]);
    }
    return result;
}

} // namespace

Array decodeArray(const StoredArray& array, const ByteReader& read, ElementOrder order)
{
    const ElementType& type = array.type;
    if (type.isText())
        return type.kind == Kind::Utf8 ? readTexts<char>(array, read) : readTexts<UChar32>(array, read);
    if (type.kind == Kind::BrainFloat)
        return readNumbers<Eigen::bfloat16>(array, read, order);
    using Reader = Array (*)(const StoredArray&, const ByteReader&, ElementOrder);
    constexpr std::array<Reader, 4> unsignedReaders{readNumbers<std::uint8_t>, readNumbers<std::uint16_t>,
                                                    readNumbers<std::uint32_t>, readNumbers<std::uint64_t>};
    constexpr std::array<Reader, 4> signedReaders{readNumbers<std::int8_t>, readNumbers<std::int16_t>,
                                                  readNumbers<std::int32_t>, readNumbers<std::int64_t>};
    constexpr std::array<Reader, 4> floatReaders{nullptr, readNumbers<Eigen::half>, readNumbers<float>,
                                                 readNumbers<double>};
    const auto& readers = type.kind == Kind::Float    ? floatReaders
                          : type.kind == Kind::Signed ? signedReaders
                                                      : unsignedReaders;
    return readers.at(std::countr_zero(static_cast<std::size_t>(type.bytes)))(array, read, order);
}

} // namespace taskscape
