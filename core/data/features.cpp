#include "core/data/features.h"

#include "core/base/parallel.h"
#include "core/data/sparse_rows.h"
#include "core/kernels/rows.h"

#include <algorithm>

namespace taskscape {
namespace {

constexpr auto isByte = [](double value) { return value >= 0 && value <= 255 && value == static_cast<int>(value); };
constexpr auto isFloat = [](double value) { return !(std::abs(value - static_cast<float>(value)) > 0); };

Features stackSparseRows(const std::vector<Features>& parts)
{
    // A common scale is kept, so that the result is stored like its parts.
    const double scale = parts.front().scale;
    const bool keepsScale =
        std::ranges::all_of(parts, [&](const Features& part) { return part.sparse() && part.scale == scale; });
    SparseMatrix stacked{.columns = parts.front().width(), .valueBytes = 1};
    for (const Features& part : parts) {
        const SparseMatrix converted = keepsScale ? SparseMatrix() : toSparse(part);
        const SparseMatrix& matrix = keepsScale ? std::get<SparseMatrix>(part.stored) : converted;
        stacked.valueBytes = std::max(stacked.valueBytes, matrix.valueBytes);
        for (Index row = 0; row < matrix.rows; ++row)
            appendRow(stacked, matrix.getRow(row));
    }
    return keepsScale ? Features{std::move(stacked), scale} : Features{chooseStorage(std::move(stacked))};
}

} // namespace

Index Features::rows() const
{
    if (const SparseMatrix* matrix = sparse())
        return matrix->rows;
    return visitDense([](const auto& matrix) { return matrix.rows(); }, stored);
}

Index Features::width() const
{
    if (const SparseMatrix* matrix = sparse())
        return matrix->columns;
    return visitDense([](const auto& matrix) { return matrix.cols(); }, stored);
}

bool Features::storedLike(const Features& other) const
{
    return stored.index() == other.stored.index() && scale == other.scale && offset == other.offset;
}

Features Features::selectRows(const Indices& rows) const
{
    if (const SparseMatrix* matrix = sparse())
        return {selectSparseRows(*matrix, rows), scale};
    return visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            MatrixOf<T> selected = largeMatrix<T>(std::ssize(rows), matrix.cols());
            for (Index row = 0; row < selected.rows(); ++row)
                std::copy_n(matrix.row(rows[row]).data(), matrix.cols(), selected.row(row).data());
            return Features{std::move(selected), scale, offset};
        },
        stored);
}

Features Features::selectColumns(const Indices& columns) const
{
    if (const SparseMatrix* matrix = sparse())
        return {chooseStorage(selectSparseColumns(*matrix, columns)), scale};
    return visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            MatrixOf<T> selected = largeMatrix<T>(matrix.rows(), std::ssize(columns));
            const bool isOneRun =
                !columns.empty() && columns.front() >= 0 &&
                std::ranges::adjacent_find(columns, [](auto a, auto b) { return b != a + 1; }) == columns.end();
            for (Index row = 0; row < matrix.rows(); ++row) {
                const T* values = matrix.row(row).data();
                if (isOneRun)
                    std::copy_n(values + columns.front(), columns.size(), selected.row(row).data());
                else
                    std::ranges::transform(columns, selected.row(row).data(),
                                           [&](auto column) { return column < 0 ? T{} : values[column]; });
            }
            return Features{std::move(selected), scale, offset};
        },
        stored);
}

Vector Features::column(Index column) const
{
    if (sparse())
        return Vector::NullaryExpr(rows(), [&](Index row) { return getStoredValue(row, column); });
    return visitDense([&](const auto& matrix) -> Vector { return matrix.col(column).template cast<double>(); }, stored);
}

double Features::getStoredValue(Index row, Index column) const
{
    if (const SparseMatrix* matrix = sparse()) {
        const auto [indices, values] = matrix->getRow(row);
        const auto found = std::ranges::lower_bound(indices, column);
        return found != indices.end() && *found == column ? values[found - indices.begin()] : 0;
    }
    return visitDense([&](const auto& matrix) -> double { return matrix(row, column); }, stored);
}

double Features::getRowBytes() const
{
    if (const SparseMatrix* matrix = sparse())
        return sizeof(Index) + static_cast<double>((sizeof(std::int32_t) + sizeof(double)) * matrix->values.size()) /
                                   static_cast<double>(std::max<Index>(matrix->rows, 1));
    return static_cast<double>(width() * valueBytes());
}

std::size_t Features::valueBytes() const
{
    if (const SparseMatrix* matrix = sparse())
        return matrix->valueBytes;
    return visitDense([](const auto& matrix) { return sizeof(*matrix.data()); }, stored);
}

Matrix Features::values(Index firstRow, Index count) const
{
    if (const SparseMatrix* matrix = sparse())
        requireDenseMemory(*matrix, static_cast<double>(count * width()) * sizeof(double));
    Matrix result = largeMatrix<double>(count, width());
    centreRows(firstRow, RowVector::Zero(width()), 1, makeView(result));
    return result;
}

void Features::addRow(Index row, double weight, double* sums) const
{
    if (const SparseMatrix* matrix = sparse()) {
        for (Index entry = matrix->starts[row]; entry < matrix->starts[row + 1]; ++entry)
            sums[matrix->indices[entry]] += weight * scale * matrix->values[entry];
        return;
    }
    visitDense([&](const auto& matrix) { addScaled(matrix.row(row).data(), weight * scale, sums, matrix.cols()); },
               stored);
    if (offset != 0)
        Eigen::Map<Vector>(sums, width()).array() += weight * offset;
}

template <typename Out>
void Features::centreRows(Index firstRow, const RowVector& centre, double factor, View<Out> out) const
{
    const RowVector storedCentre = (centre.array() - offset) / scale;
    if (const SparseMatrix* matrix = sparse()) {
        for (Index row = 0; row < out.rows; ++row) {
            Out* values = out.at(row, 0);
            if (row > 0)
                std::copy_n(out.at(row - 1, 0), matrix->columns, values);
            else
                Eigen::RowVectorX<Out>::Map(values, matrix->columns) =
                    ((0 - storedCentre.array()) * (factor * scale)).template cast<Out>();
            const auto writeValue = [&](Index column, double value) {
                values[column] = static_cast<Out>((value - storedCentre[column]) * (factor * scale));
            };
            for (const auto column : row > 0 ? matrix->getRow(firstRow + row - 1).indices : SparseRow().indices)
                writeValue(column, 0);
            for (Index entry = matrix->starts[firstRow + row]; entry < matrix->starts[firstRow + row + 1]; ++entry)
                writeValue(matrix->indices[entry], matrix->values[entry]);
        }
        return;
    }
    visitDense(
        [&](const auto& matrix) {
            for (Index row = 0; row < out.rows; ++row)
                centreRow(matrix.row(firstRow + row).data(), storedCentre.data(), factor * scale, out.at(row, 0),
                          matrix.cols());
        },
        stored);
}

template void Features::centreRows(Index, const RowVector&, double, View<float>) const;
template void Features::centreRows(Index, const RowVector&, double, View<double>) const;

Hash Features::rowHash(Index row) const
{
    if (const SparseMatrix* matrix = sparse())
        return computeHash(matrix->getRow(row).indices, matrix->getRow(row).values);
    return visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            return hashBytes(matrix.data() + row * matrix.cols(), sizeof(T) * matrix.cols());
        },
        stored);
}

Hash Features::hash() const
{
    if (const SparseMatrix* matrix = sparse())
        return computeHash(matrix->starts, matrix->indices, matrix->values, matrix->columns, scale);
    return visitDense(
        [&](const auto& matrix) { return computeHash(matrix, matrix.cols(), stored.index(), scale, offset); }, stored);
}

double computeStoredSquaredDistance(const Features& left, Index leftRow, const Features& right, Index rightRow)
{
    if (const SparseMatrix* matrix = left.sparse())
        return computeSquaredDistance(matrix->getRow(leftRow), std::get<SparseMatrix>(right.stored).getRow(rightRow));
    return visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            return squaredDistance(matrix.data() + leftRow * matrix.cols(),
                                   std::get<MatrixOf<T>>(right.stored).data() + rightRow * matrix.cols(),
                                   matrix.cols());
        },
        left.stored);
}

Features narrowestFor(const Features& features, const Indices& columns)
{
    return visitDense(
        [&]<typename T>(const MatrixOf<T>& matrix) {
            const auto all = [&](const auto& fits) {
                return std::all_of(matrix.rowwise().begin(), matrix.rowwise().end(), [&](const auto& row) {
                    return std::ranges::all_of(columns, [&](auto column) { return fits(row[column]); });
                });
            };
            return std::is_integral_v<T> || all(isByte) ? Features{MatrixOf<std::uint8_t>()}
                   : sizeof(T) == 4 || all(isFloat)     ? Features{MatrixOf<float>()}
                                                        : Features{Matrix()};
        },
        features.stored);
}

Features narrowed(const Eigen::Ref<const Matrix>& values)
{
    const std::span all(values.data(), values.size());
    if (std::ranges::all_of(all, isByte))
        return {MatrixOf<std::uint8_t>(values.cast<std::uint8_t>())};
    return std::ranges::all_of(all, isFloat) ? Features{MatrixOf<float>(values.cast<float>())}
                                             : Features{Matrix(values)};
}

Features stackRows(const std::vector<Features>& parts)
{
    if (std::ranges::any_of(parts, &Features::sparse))
        return stackSparseRows(parts);
    const Features& widest = *std::ranges::max_element(parts, {}, &Features::valueBytes);
    if (std::ranges::any_of(
            parts, [&](const auto& part) { return part.scale != widest.scale || part.offset != widest.offset; })) {
        std::vector<Features> widened;
        widened.reserve(parts.size());
        for (const Features& part : parts)
            widened.push_back({part.values()});
        return stackRows(widened);
    }
    std::vector<Index> starts{0};
    for (const Features& part : parts)
        starts.push_back(starts.back() + part.rows());
    return visitDense(
        [&]<typename T>(const MatrixOf<T>&) {
            MatrixOf<T> stacked = largeMatrix<T>(starts.back(), widest.width());
            parallelFor(std::ssize(parts), [&](Index k) {
                visitDense(
                    [&](const auto& part) {
                        std::copy_n(part.data(), part.size(), stacked.data() + starts[k] * part.cols());
                    },
                    parts[k].stored);
            });
            return Features{std::move(stacked), widest.scale, widest.offset};
        },
        widest.stored);
}

} // namespace taskscape
