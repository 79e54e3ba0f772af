#include "core/transport/byte_distances.h"

#include "core/kernels/product.h"
#include "core/kernels/rows.h"

namespace taskscape {
namespace {

Vector squaredDistancesFrom(std::uint8_t level, const MatrixOf<std::uint8_t>& rows)
{
    const std::vector origin(rows.cols(), level);
    return Vector::NullaryExpr(rows.rows(),
                               [&](Index row) { return squaredDistance(&rows(row, 0), origin.data(), rows.cols()); });
}

} // namespace

// |x - y|^2 = |x - b|^2 - 2 x.(y - b) + |y|^2 - d b^2
ByteDistances::ByteDistances(FeaturesPtr left, const FeaturesPtr& right)
    : m_left(std::move(left)), m_leftTerms(squaredDistancesFrom(byteBias, *m_left->bytes())),
      m_rightTerms(squaredDistancesFrom(0, *right->bytes()).array() -
                   static_cast<double>(right->width()) * byteBias * byteBias),
      m_squared(largeMatrix<float>(m_leftTerms.size(), m_rightTerms.size()))
{
}

void ByteDistances::addProducts(Index firstLeft, Index firstRight, View<const double> products)
{
    const Index count = products.columns;
    for (Index row = 0; row < products.rows; ++row) {
        const RowVector::ConstMapType dots(products.at(row, 0), count);
        m_squared.row(firstLeft + row).segment(firstRight, count) =
            ((m_rightTerms.segment(firstRight, count) - 2 * dots).array() + m_leftTerms[firstLeft + row]).cast<float>();
    }
    m_filled += products.rows * count;
}

View<const float> ByteDistances::from(const FeaturesPtr& source) const
{
    return source == m_left ? makeView(m_squared) : makeView(m_squared).transposed();
}

} // namespace taskscape
