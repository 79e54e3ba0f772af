#include "core/data/sparse_rows.h"

#include "core/base/errors.h"
#include "core/base/limits.h"
#include "core/base/parallel.h"
#include "core/base/text.h"

#include <algorithm>
#include <numeric>

namespace taskscape {
namespace {

template <typename T>
MatrixOf<T> expandRows(const SparseMatrix& matrix)
{
    MatrixOf<T> dense = largeMatrix<T>(matrix.rows, matrix.columns);
    parallelChunks(matrix.rows, 1024, [&](Index first, Index count) {
        dense.middleRows(first, count).setZero();
        for (Index row = first; row < first + count; ++row) {
            for (Index entry = matrix.starts[row]; entry < matrix.starts[row + 1]; ++entry)
                dense(row, matrix.indices[entry]) = static_cast<T>(matrix.values[entry]);
        }
    });
    return dense;
}

SparseMatrix makeEmptyMatrix(Index columnCount, std::size_t valueBytes)
{
    return {.columns = columnCount, .valueBytes = valueBytes};
}

void finishRow(SparseMatrix& matrix)
{
    matrix.starts.push_back(std::ssize(matrix.indices));
    ++matrix.rows;
}

/// The entries keep their order, so no transpose is needed.
SparseMatrix selectAscendingColumns(const SparseMatrix& matrix, const Indices& columns)
{
    Indices newIndices(matrix.columns, -1);
    for (std::int32_t index = 0; index < std::ssize(columns); ++index)
        newIndices[columns[index]] = index;
    SparseMatrix selected = makeEmptyMatrix(std::ssize(columns), matrix.valueBytes);
    selected.indices.reserve(matrix.indices.size());
    selected.values.reserve(matrix.values.size());
    for (Index row = 0; row < matrix.rows; ++row) {
        for (Index entry = matrix.starts[row]; entry < matrix.starts[row + 1]; ++entry) {
            if (const auto index = newIndices[matrix.indices[entry]]; index >= 0) {
                selected.indices.push_back(index);
                selected.values.push_back(matrix.values[entry]);
            }
        }
        finishRow(selected);
    }
    return selected;
}

} // namespace

bool isConsistent(const SparseMatrix& matrix)
{
    return !matrix.starts.empty() && std::ssize(matrix.starts) - 1 == matrix.rows && matrix.starts.front() == 0 &&
           std::ranges::is_sorted(matrix.starts) && matrix.starts.back() == std::ssize(matrix.indices) &&
           matrix.indices.size() == matrix.values.size() &&
           std::ranges::all_of(matrix.indices, [&](auto index) { return index >= 0 && index < matrix.columns; });
}

void canonicalise(SparseMatrix& matrix)
{
    using Entry = std::pair<std::int32_t, double>;
    std::vector<Entry> entries;
    Index entryCount = 0;
    for (Index row = 0; row < matrix.rows; ++row) {
        entries.clear();
        for (Index entry = std::exchange(matrix.starts[row], entryCount); entry < matrix.starts[row + 1]; ++entry)
            entries.emplace_back(matrix.indices[entry], matrix.values[entry]);
        if (!std::ranges::is_sorted(entries, {}, &Entry::first))
            std::ranges::stable_sort(entries, {}, &Entry::first);
        for (auto entry = entries.begin(); entry != entries.end();) {
            auto [column, sum] = *entry;
            for (++entry; entry != entries.end() && entry->first == column; ++entry)
                sum += entry->second;
            matrix.indices[entryCount] = column;
            matrix.values[entryCount] = sum;
            entryCount += sum != 0 ? 1 : 0;
        }
    }
    matrix.starts.back() = entryCount;
    matrix.indices.resize(entryCount);
    matrix.values.resize(entryCount);
}

bool prefersSparseStorage(const SparseMatrix& matrix)
{
    // docs/data.md states these. An entry takes as much memory as 3 floats, and its products are scalar.
    constexpr Index maxDenseColumnCount = 1024;
    constexpr double maxDensity = 1.0 / 8;
    return matrix.columns > maxDenseColumnCount &&
           static_cast<double>(matrix.values.size()) <=
               maxDensity * static_cast<double>(matrix.rows) * static_cast<double>(matrix.columns);
}

FeatureStorage chooseStorage(SparseMatrix matrix)
{
    return prefersSparseStorage(matrix) ? FeatureStorage(std::move(matrix)) : toDenseStorage(matrix);
}

bool isTooLargeToDensify(const Features& features)
{
    return features.sparse() && features.rows() * features.width() > std::numeric_limits<std::int32_t>::max();
}

std::size_t getDenseTypeIndex(const Features& features)
{
    return features.valueBytes() / sizeof(float);
}

void requireDenseMemory(const SparseMatrix& matrix, double bytes)
{
    requireMemory(bytes, fmt::format("A dense computation on sparse rows with {} columns", withCommas(matrix.columns)),
                  fmt::format("Use fewer rows ({}) or columns ({}).", citeOption("samples"), citeOption("pca")));
}

FeatureStorage toDenseStorage(const SparseMatrix& matrix)
{
    requireDenseMemory(matrix,
                       static_cast<double>(matrix.rows * matrix.columns) * static_cast<double>(matrix.valueBytes));
    if (matrix.valueBytes == 1)
        return expandRows<std::uint8_t>(matrix);
    if (matrix.valueBytes == sizeof(float))
        return expandRows<float>(matrix);
    return expandRows<double>(matrix);
}

Features toDense(Features features)
{
    if (const SparseMatrix* matrix = features.sparse())
        features.stored = toDenseStorage(*matrix);
    return features;
}

SparseMatrix toSparse(const Features& features)
{
    const bool isScaled = features.scale != 1 || features.offset != 0;
    SparseMatrix matrix = makeEmptyMatrix(features.width(), isScaled ? sizeof(double) : features.valueBytes());
    if (const SparseMatrix* stored = features.sparse()) {
        matrix = {stored->rows, stored->columns, stored->starts, stored->indices, stored->values, matrix.valueBytes};
        for (double& value : matrix.values)
            value *= features.scale;
        return matrix;
    }
    for (Index row = 0; row < features.rows(); ++row) {
        const Matrix values = features.values(row, 1);
        for (std::int32_t column = 0; column < values.size(); ++column) {
            if (values(column) == 0)
                continue;
            matrix.indices.push_back(column);
            matrix.values.push_back(values(column));
        }
        finishRow(matrix);
    }
    return matrix;
}

SparseMatrix computeTranspose(const SparseMatrix& matrix)
{
    SparseMatrix transposed{matrix.columns, matrix.rows,   std::vector<Index>(matrix.columns + 1),
                            matrix.indices, matrix.values, matrix.valueBytes};
    for (const auto column : matrix.indices)
        ++transposed.starts[column + 1];
    std::partial_sum(transposed.starts.begin(), transposed.starts.end(), transposed.starts.begin());
    std::vector<Index> next = transposed.starts;
    for (std::int32_t row = 0; row < matrix.rows; ++row) {
        for (Index entry = matrix.starts[row]; entry < matrix.starts[row + 1]; ++entry) {
            const Index target = next[matrix.indices[entry]]++;
            transposed.indices[target] = row;
            transposed.values[target] = matrix.values[entry];
        }
    }
    return transposed;
}

void appendRow(SparseMatrix& matrix, SparseRow row)
{
    matrix.indices.insert(matrix.indices.end(), row.indices.begin(), row.indices.end());
    matrix.values.insert(matrix.values.end(), row.values.begin(), row.values.end());
    finishRow(matrix);
}

SparseMatrix selectSparseRows(const SparseMatrix& matrix, const Indices& rows)
{
    SparseMatrix selected = makeEmptyMatrix(matrix.columns, matrix.valueBytes);
    std::size_t entryCount = 0;
    for (const auto row : rows)
        entryCount += matrix.getRow(row).values.size();
    selected.indices.reserve(entryCount);
    selected.values.reserve(entryCount);
    for (const auto row : rows)
        appendRow(selected, matrix.getRow(row));
    return selected;
}

SparseMatrix selectSparseColumns(const SparseMatrix& matrix, const Indices& columns)
{
    if (!columns.empty() && columns.front() >= 0 &&
        std::ranges::adjacent_find(columns, std::greater_equal()) == columns.end())
        return selectAscendingColumns(matrix, columns);
    const SparseMatrix byColumn = computeTranspose(matrix);
    SparseMatrix selected = makeEmptyMatrix(matrix.rows, matrix.valueBytes);
    for (const auto column : columns)
        appendRow(selected, column < 0 ? SparseRow() : byColumn.getRow(column));
    return computeTranspose(selected);
}

Indices findUsedColumns(const std::vector<const SparseMatrix*>& matrices)
{
    std::vector<bool> isUsed(matrices.front()->columns);
    for (const SparseMatrix* matrix : matrices) {
        for (const auto column : matrix->indices)
            isUsed[column] = true;
    }
    Indices columns = firstIndices(std::ssize(isUsed));
    std::erase_if(columns, [&](auto column) { return !isUsed[column]; });
    return columns.empty() ? Indices{0} : columns;
}

double computeSquaredDistance(SparseRow left, SparseRow right)
{
    double sum = 0;
    std::size_t i = 0;
    std::size_t j = 0;
    // Without branches, whose outcomes would be random.
    while (i < left.indices.size() && j < right.indices.size()) {
        const bool takesLeft = left.indices[i] <= right.indices[j];
        const bool takesRight = right.indices[j] <= left.indices[i];
        const double difference = left.values[i] * takesLeft - right.values[j] * takesRight;
        sum += difference * difference;
        i += takesLeft;
        j += takesRight;
    }
    for (const double value : i < left.indices.size() ? left.values.subspan(i) : right.values.subspan(j))
        sum += value * value;
    return sum;
}

} // namespace taskscape
