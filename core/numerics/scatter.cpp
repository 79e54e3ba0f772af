#include "core/numerics/scatter.h"

#include "core/base/parallel.h"
#include "core/kernels/product.h"
#include "core/kernels/rows.h"

#include <cmath>

namespace taskscape {
namespace {

constexpr Index maxBatchRowCount = productBlockDepth<std::uint8_t>;

struct RowBatch {
    const Features* features;
    Index firstRow;
    Index rowCount;
};

void addBatchScatter(const RowBatch& batch, const RowVector& centre, Matrix& upper)
{
    // Below this, centring the byte products costs more than they save.
    constexpr Index minByteRowCount = 64;
    if (!batch.features->bytes() || batch.rowCount < minByteRowCount) {
        const auto writeRows = [&](Index first, View<double> out) {
            batch.features->centreRows(batch.firstRow + first, centre, 1, out);
        };
        writeScatter(batch.rowCount, writeRows, makeView(upper), true);
        return;
    }
    thread_local Buffer<double> buffer;
    const Index featureCount = centre.size();
    const View<double> local = buffer.matrix(featureCount, featureCount);
    const auto weight = static_cast<double>(batch.rowCount);
    const RowVector shift =
        writeByteCovariance(*batch.features, batch.firstRow, batch.rowCount, weight, local) - centre;
    for (Index i = 0; i < featureCount; ++i) {
        const Index length = featureCount - i;
        upper.row(i).tail(length) += RowVector::Map(local.at(i, i), length) + weight * shift[i] * shift.tail(length);
    }
}

} // namespace

RowVector writeByteCovariance(const Features& features, Index firstRow, Index rowCount, double factor,
                              View<double> upper)
{
    const View<const std::uint8_t> rows = makeView(features.bytes()->middleRows(firstRow, rowCount));
    Vector sums = Vector::Zero(upper.rows);
    for (Index row = 0; row < rowCount; ++row)
        addScaled(rows.at(row, 0), 1, sums.data(), sums.size());
    Buffer<std::uint8_t> buffer;
    PackedRows<std::uint8_t> packed;
    for (Index first = 0; first < rowCount; first += maxBatchRowCount) {
        const View<std::uint8_t> byFeature = buffer.matrix(upper.rows, std::min(maxBatchRowCount, rowCount - first));
        transposeBytes(rows.block(first, 0, byFeature.columns, upper.rows), byFeature);
        packed.assign(byFeature);
        multiply(byFeature, packed, upper, {.accumulate = first > 0, .upperResult = true});
    }
    const auto count = static_cast<double>(rowCount);
    const double scale = factor * std::pow(features.scale / count, 2);
    for (Index i = 0; i < upper.rows; ++i) {
        auto entries = Eigen::ArrayXd::Map(upper.at(i, i), upper.rows - i);
        entries = ((entries + byteBias * sums[i]) * count - sums[i] * sums.tail(upper.rows - i).array()) * scale;
    }
    return sums.transpose().array() * (features.scale / count) + features.offset;
}

void writeScatter(Index rowCount, const std::function<void(Index, View<double>)>& writeRows, View<double> upper,
                  bool accumulate)
{
    constexpr Index cachedRowCount = 256;
    Buffer<double> buffer;
    PackedRows<double> packed;
    for (Index first = 0; first < rowCount; first += cachedRowCount) {
        const View<double> centred = buffer.matrix(std::min(cachedRowCount, rowCount - first), upper.rows);
        writeRows(first, centred);
        packed.assign(centred.transposed());
        multiply(centred.transposed(), packed, upper, {.accumulate = accumulate || first > 0, .upperResult = true});
    }
}

Matrix computeScatter(const std::vector<const Features*>& parts, const RowVector& centre, const Progress& progress)
{
    std::vector<RowBatch> batches;
    for (const Features* part : parts) {
        for (Index first = 0; first < part->rows(); first += maxBatchRowCount)
            batches.push_back({part, first, std::min(maxBatchRowCount, part->rows() - first)});
    }
    // A fixed number of partial sums bounds the memory, and keeps the result independent of the thread count.
    std::vector<Matrix> sums(std::clamp<Index>(std::ssize(batches), 1, 8));
    parallelFor(std::ssize(sums), [&](Index k) {
        sums[k] = largeMatrix<double>(centre.size(), centre.size());
        sums[k].setZero();
        for (Index batch = k; batch < std::ssize(batches); batch += std::ssize(sums)) {
            progress.throwIfCancelled();
            addBatchScatter(batches[batch], centre, sums[k]);
        }
    });
    for (const Matrix& sum : std::span(sums).subspan(1))
        sums.front() += sum;
    return std::move(sums.front());
}

} // namespace taskscape
