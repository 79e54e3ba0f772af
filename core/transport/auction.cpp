#include "core/transport/auction.h"

#include "core/numerics/quantile.h"

#include <algorithm>
#include <cmath>

namespace taskscape {
namespace {

/// In a large problem, `AuctionLimits::maxUnplacedFraction` would be enough to leave a whole class mispriced.
constexpr double maxUnplacedRowCount = 30;
constexpr Index scansPerRowAndPhase = 12;

template <typename Real>
class Auction {
public:
    Auction(CandidateLists<Real>& lists, const Marginals& marginals, std::vector<Real>& prices)
        : m_lists(lists), m_marginals(marginals), m_prices(prices), m_columns(marginals.demand.size())
    {
    }

    /// Places the mass afresh. False if the budget ran out first, as it does in a price war between ties.
    bool runPhase(Real epsilon, const AuctionLimits& limits, const Progress& progress)
    {
        for (std::size_t column = 0; column < m_columns.size(); ++column) {
            m_columns[column].pieces.clear();
            m_columns[column].remainingCapacity = m_marginals.demand[column];
        }
        m_unplaced = m_marginals.supply;
        m_totalUnplaced = m_marginals.total;
        const auto maxUnplacedMass = static_cast<std::int64_t>(
            std::min(limits.maxUnplacedFraction, maxUnplacedRowCount / static_cast<double>(m_unplaced.size())) *
            static_cast<double>(m_marginals.total));
        const auto rows = std::ssize(m_unplaced);
        const Index lastScan = m_lists.scanCount() + scansPerRowAndPhase * rows;
        Index bidsLeft = limits.bidCount * rows;

        Indices bidders = firstIndices(rows);
        Indices stale;
        Indices scanCounts(rows);
        while (m_totalUnplaced > maxUnplacedMass) {
            progress.throwIfCancelled();
            if (bidsLeft < 0 || m_lists.scanCount() > lastScan)
                return false;
            if (bidders.empty()) {
                std::erase_if(stale, [&](std::int32_t row) { return scanCounts[row]++ >= limits.maxScanCount; });
                if (stale.empty())
                    return true;
                std::ranges::sort(stale);
                m_lists.scanRows(stale, m_prices, progress);
                bidders.swap(stale);
            }
            for (std::size_t k = 0; k < bidders.size(); ++k) {
                if (k + 2 < bidders.size())
                    prefetchList(bidders[k + 2]);
                if (!bid(bidders[k], epsilon))
                    stale.push_back(bidders[k]);
            }
            bidsLeft -= std::ssize(bidders);
            bidders.swap(m_outbid);
            m_outbid.clear();
        }
        return true;
    }

private:
    static constexpr Real noOffer = std::numeric_limits<Real>::infinity();
    struct Piece {
        Real bid;
        std::int32_t row;
        std::int64_t mass;
    };
    struct Offers {
        Real best = noOffer;
        Real second = noOffer;
        std::int32_t column = 0;
    };
    struct Column {
        /// A heap with the lowest bid on top.
        std::vector<Piece> pieces;
        std::int64_t remainingCapacity = 0;
    };

    void prefetchList(Index row) const
    {
        const auto list = m_lists.getArcs(row);
        for (std::size_t entry = 0; entry < std::min<std::size_t>(list.size(), 64); entry += 8)
            __builtin_prefetch(&list[entry]);
    }

    /// False if the row's list no longer shows its best column.
    bool bid(std::int32_t row, Real epsilon)
    {
        const Offers offers = findBestOffers(m_lists.getArcs(row));
        if (offers.best > m_lists.getLowerBound(row))
            return false;
        const Real second = std::min(offers.second, m_lists.getLowerBound(row));
        const Real margin = second == noOffer ? 0 : second - offers.best;
        place(offers.column, {m_prices[offers.column] + margin + epsilon, row, std::exchange(m_unplaced[row], 0)});
        return true;
    }

    [[nodiscard]] Offers findBestOffers(std::span<const BasicCandidateArc<Real>> list) const
    {
        Offers offers;
        for (const auto& entry : list) {
            const Real value = entry.cost + m_prices[entry.column];
            offers.second = std::min(offers.second, std::max(offers.best, value));
            offers.column = value < offers.best ? entry.column : offers.column;
            offers.best = std::min(offers.best, value);
        }
        return offers;
    }

    void place(std::int32_t columnIndex, Piece piece)
    {
        Column& column = m_columns[columnIndex];
        auto& pieces = column.pieces;
        const auto higher = [](const Piece& left, const Piece& right) { return left.bid > right.bid; };
        column.remainingCapacity -= piece.mass;
        m_totalUnplaced -= piece.mass;

        // Mass that the row already has here joins the new bid, or the row would outbid itself.
        constexpr std::size_t longestSearch = 8;
        const auto searchEnd = pieces.begin() + static_cast<Index>(std::min(pieces.size(), longestSearch));
        const auto existing = std::ranges::find(pieces.begin(), searchEnd, piece.row, &Piece::row);
        if (existing != searchEnd) {
            piece.mass += existing->mass;
            existing->bid = -noOffer;
            std::push_heap(pieces.begin(), existing + 1, higher);
            std::ranges::pop_heap(pieces, higher);
            pieces.pop_back();
        }
        pieces.push_back(piece);
        std::ranges::push_heap(pieces, higher);

        while (column.remainingCapacity < 0) {
            Piece& lowest = pieces.front();
            const std::int64_t returned = std::min(lowest.mass, -column.remainingCapacity);
            if (m_unplaced[lowest.row] == 0)
                m_outbid.push_back(lowest.row);
            m_unplaced[lowest.row] += returned;
            m_totalUnplaced += returned;
            column.remainingCapacity += returned;
            lowest.mass -= returned;
            if (lowest.mass == 0) {
                std::ranges::pop_heap(pieces, higher);
                pieces.pop_back();
            }
        }
        if (column.remainingCapacity == 0)
            m_prices[columnIndex] = std::max(m_prices[columnIndex], pieces.front().bid);
    }

    CandidateLists<Real>& m_lists;
    const Marginals& m_marginals;
    std::vector<Real>& m_prices;
    std::vector<Column> m_columns;
    Masses m_unplaced;
    std::int64_t m_totalUnplaced = 0;
    Indices m_outbid;
};

/// For a sample of the rows, how many arcs beyond the best are within 2 epsilon of it, as a total over all rows.
template <typename Real>
double estimateExtraArcCount(const CandidateLists<Real>& lists, const Prices<Real>& prices)
{
    const Indices sample = spreadIndices(lists.getCosts().rowCount(), 1024);
    Index arcs = 0;
    for (const std::int32_t row : sample) {
        const Real limit = lists.computeListMinimum(row, prices.values) + 2 * prices.epsilon;
        for (const auto& entry : lists.getArcs(row))
            arcs += entry.cost + prices.values[entry.column] <= limit;
    }
    return static_cast<double>((arcs - std::ssize(sample)) * lists.getCosts().rowCount()) /
           static_cast<double>(sample.size());
}

/// A bid must survive being added to a typical price.
template <typename Real>
Real computeMinEpsilon(const CandidateLists<Real>& lists, const std::vector<Real>& prices)
{
    std::vector<Real> sizes;
    for (const std::int32_t row : spreadIndices(lists.getCosts().rowCount(), 64)) {
        if (const auto list = lists.getArcs(row); !list.empty())
            sizes.push_back(std::abs(list[0].cost) + std::abs(prices[list[0].column]));
    }
    return 4 * std::numeric_limits<Real>::epsilon() * quantile(sizes, 0.5);
}

} // namespace

template <typename Real>
Prices<Real> runAuction(CandidateLists<Real>& lists, const Marginals& marginals, Prices<Real> start,
                        const Progress& progress, const AuctionLimits& limits)
{
    constexpr int maxPhases = 16;
    constexpr Real shrink = 4;
    const double maxExtraArcCount = 2 * static_cast<double>(marginals.demand.size());

    Prices<Real> prices = std::move(start);
    Auction auction(lists, marginals, prices.values);
    int restartCount = 0;
    int extraPhaseCount = limits.extraPhaseCount;
    bool hasReducedEpsilon = false;
    for (int phase = 0; phase < maxPhases && prices.epsilon > 0; ++phase) {
        const bool placed = auction.runPhase(prices.epsilon, limits, progress);
        progress.advance(1.0 / 6);
        if (!placed && !hasReducedEpsilon && restartCount++ < limits.restartCount) {
            // The starting prices were further off than epsilon assumed.
            prices.epsilon *= shrink * shrink;
            continue;
        }
        if ((!placed && hasReducedEpsilon) || prices.epsilon / shrink < computeMinEpsilon(lists, prices.values) ||
            (estimateExtraArcCount(lists, prices) <= maxExtraArcCount && extraPhaseCount-- <= 0))
            break;
        hasReducedEpsilon = true;
        prices.epsilon /= shrink;
    }
    progress.finish();
    return prices;
}

template Prices<float> runAuction(CandidateLists<float>&, const Marginals&, Prices<float>, const Progress&,
                                  const AuctionLimits&);
template Prices<double> runAuction(CandidateLists<double>&, const Marginals&, Prices<double>, const Progress&,
                                   const AuctionLimits&);

} // namespace taskscape
