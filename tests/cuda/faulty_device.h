#pragma once

#include "core/backend/cuda/device.h"

#include <algorithm>
#include <atomic>

namespace taskscape::test {

enum class Fault {
    None,
    OutOfMemory,
    /// Each list loses its lowest arc, and keeps its lower bound.
    OmittedArc,
    HighLowerBound,
    WrongCost,
    InvalidColumn,
    EmptyList,
    OmittedViolations,
    WrongMinima,
    WrongRows,
    WrongEigenvalues,
    NanEigenvalue
};

/// Forwards to a device, counts the calls, and corrupts their results as `fault` says.
class FaultyDevice final : public Device {
public:
    explicit FaultyDevice(Device& device) : m_device(device) {}

    Fault fault = Fault::None;
    /// Only this call of `selectTopK` is corrupted, counting from 0. If it is negative, all are.
    Index faultyScanIndex = -1;
    std::atomic<Index> scanCount = 0;
    std::atomic<Index> pairCount = 0;

    std::unique_ptr<DeviceCosts> makeCosts(const DeviceCostDefinition& definition) override
    {
        if (fault == Fault::OutOfMemory)
            return nullptr;
        return std::make_unique<Costs>(*this, m_device.makeCosts(definition), std::ssize(definition.targets));
    }

    bool computeGramEigenvalues(const DeviceFactors& left, const DeviceFactors& right,
                                std::span<const DeviceFactorPair> pairs, double* eigenvalues) override
    {
        if (fault == Fault::OutOfMemory || !m_device.computeGramEigenvalues(left, right, pairs, eigenvalues))
            return false;
        pairCount += std::ssize(pairs);
        for (double& eigenvalue : std::span(eigenvalues, pairs.size() * left.rank))
            eigenvalue *= fault == Fault::WrongEigenvalues ? 0.9999 : 1;
        if (fault == Fault::NanEigenvalue)
            eigenvalues[left.rank - 1] = std::numeric_limits<double>::quiet_NaN();
        return true;
    }

    double getBusySeconds() const override { return m_device.getBusySeconds(); }

private:
    class Costs final : public DeviceCosts {
    public:
        Costs(FaultyDevice& owner, std::unique_ptr<DeviceCosts> costs, Index columnCount)
            : m_owner(owner), m_costs(std::move(costs)), m_columnCount(columnCount)
        {
        }

        void uploadFeatures(DeviceSide side, Index firstPoint, Index pointCount, const void* values) override
        {
            m_costs->uploadFeatures(side, firstPoint, pointCount, values);
        }

        Index getMaxBatchSize() const override { return m_costs->getMaxBatchSize(); }

        void selectTopK(RowSpan rows, const float* prices, const DeviceTopK& lists) const override
        {
            m_costs->selectTopK(rows, prices, lists);
            const Index scanIndex = m_owner.scanCount++;
            if (m_owner.faultyScanIndex >= 0 && scanIndex != m_owner.faultyScanIndex)
                return;
            for (Index row = 0; row < std::ssize(rows); ++row) {
                const std::span arcs(lists.arcs + row * lists.capacity, lists.sizes[row]);
                if (m_owner.fault == Fault::OmittedArc) {
                    *std::ranges::min_element(arcs, {}, [&](DeviceArc arc) { return arc.cost + prices[arc.column]; }) =
                        arcs.back();
                    --lists.sizes[row];
                } else if (m_owner.fault == Fault::HighLowerBound) {
                    lists.lowerBounds[row] += 0.1F;
                } else if (m_owner.fault == Fault::WrongCost) {
                    for (DeviceArc& arc : arcs)
                        arc.cost *= 0.999F;
                } else if (m_owner.fault == Fault::InvalidColumn && row == 0) {
                    arcs.back().column = static_cast<std::int32_t>(m_columnCount);
                } else if (m_owner.fault == Fault::EmptyList && row == 0) {
                    lists.sizes[row] = 0;
                }
            }
        }

        void findViolations(RowSpan rows, const float* prices, const float* thresholds,
                            std::uint32_t* masks) const override
        {
            m_costs->findViolations(rows, prices, thresholds, masks);
            if (m_owner.fault == Fault::OmittedViolations)
                std::fill_n(masks, std::ssize(rows) * divideUp(m_columnCount, columnsPerMask), 0);
        }

        void computeColumnMinima(RowSpan rows, const float* potentials, float* minima) const override
        {
            m_costs->computeColumnMinima(rows, potentials, minima);
            for (float& minimum : std::span(minima, m_columnCount))
                minimum += m_owner.fault == Fault::WrongMinima ? 1e-3F : 0;
        }

        void computeRows(RowSpan rows, float* costs) const override
        {
            m_costs->computeRows(rows, costs);
            for (Index row = 0; m_owner.fault == Fault::WrongRows && row < std::ssize(rows); ++row)
                costs[row * m_columnCount] += 1e-3F;
        }

    private:
        FaultyDevice& m_owner;
        std::unique_ptr<DeviceCosts> m_costs;
        Index m_columnCount;
    };

    Device& m_device;
};

} // namespace taskscape::test
