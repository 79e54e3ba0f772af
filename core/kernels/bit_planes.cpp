#include "core/kernels/bit_planes.h"

#include "core/kernels/dispatch.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/bit_planes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {

void addBitPlanesLoop(View<const std::uint64_t> bits, std::span<const std::int32_t> rows, std::uint64_t* sums)
{
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::CappedTag<std::uint64_t, bitPlaneWordMultiple> tag;
    const auto lowBits = hn::Set(tag, 0x1111'1111'1111'1111);
    const auto lowNibbles = hn::Set(tag, 0x0F0F'0F0F'0F0F'0F0F);
    for (Index word = 0; word < bits.columns; word += static_cast<Index>(hn::Lanes(tag))) {
        // The low nibbles of `planeS` count bit S of each byte, and its high nibbles bit S + 4.
        auto plane0 = hn::Zero(tag);
        auto plane1 = plane0;
        auto plane2 = plane0;
        auto plane3 = plane0;
        for (const std::int32_t row : rows) {
            const auto loaded = hn::LoadU(tag, bits.data + row * bits.rowStride + word);
            plane0 = hn::Add(plane0, hn::And(loaded, lowBits));
            plane1 = hn::Add(plane1, hn::And(hn::ShiftRight<1>(loaded), lowBits));
            plane2 = hn::Add(plane2, hn::And(hn::ShiftRight<2>(loaded), lowBits));
            plane3 = hn::Add(plane3, hn::And(hn::ShiftRight<3>(loaded), lowBits));
        }
        Index plane = 0;
        for (const auto& nibbles : {plane0, plane1, plane2, plane3}) {
            std::uint64_t* low = sums + plane++ * bits.columns + word;
            std::uint64_t* high = low + 4 * bits.columns;
            hn::StoreU(hn::Add(hn::LoadU(tag, low), hn::And(nibbles, lowNibbles)), tag, low);
            hn::StoreU(hn::Add(hn::LoadU(tag, high), hn::And(hn::ShiftRight<4>(nibbles), lowNibbles)), tag, high);
        }
    }
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(addBitPlanesLoop);

void addBitPlanes(View<const std::uint64_t> bits, std::span<const std::int32_t> rows, std::uint64_t* sums)
{
    TASKSCAPE_KERNEL(addBitPlanesLoop)(bits, rows, sums);
}

} // namespace taskscape
#endif
