#include "core/kernels/product.h"

#include "core/kernels/dispatch.h"

#include <algorithm>
#include <array>
#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "core/kernels/product.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace taskscape::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// An arithmetic says how values are packed into one lane (a word), and how two vectors of words are multiplied.

template <typename T>
struct RealArithmetic {
    using Value = T;
    using Word = T;
    static constexpr Index perWord = 1;

    template <typename V>
    static HWY_INLINE V addProduct(V sum, V left, V right)
    {
        return hn::MulAdd(left, right, sum);
    }
};

/// Two 16-bit products a lane. Bytes are widened to it, since the 8-bit instruction that predates VNNI saturates.
template <typename T>
struct PairArithmetic {
    using Value = T;
    using Word = std::int32_t;
    using Element = std::conditional_t<HWY_TARGET == HWY_SCALAR, std::int32_t, std::int16_t>;
    static constexpr Index perWord = sizeof(Word) / sizeof(Element);

    template <typename V>
    static HWY_INLINE V addProduct(V sum, V left, V right)
    {
#if HWY_TARGET == HWY_SCALAR
        return hn::Add(sum, hn::Mul(left, right));
#else
        const hn::ScalableTag<Word> words;
        const hn::ScalableTag<Element> halves;
        V other = hn::Zero(words);
        const V products = hn::ReorderWidenMulAccumulate(words, hn::BitCast(halves, left), hn::BitCast(halves, right),
                                                         hn::Zero(words), other);
        sum = hn::Add(sum, hn::RearrangeToOddPlusEven(products, other));
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_SSE4
        // Stops the compiler from forming all of a tile's products before it adds any, which spills registers.
        asm volatile("" : "+v"(sum.raw));
#endif
        return sum;
#endif
    }
};

#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
/// Four byte products a lane, or two 16-bit ones. Highway 1.0 has no operation for these instructions.
template <typename T>
struct VnniArithmetic {
    using Value = T;
    using Word = std::int32_t;
    using Element = T;
    static constexpr Index perWord = sizeof(Word) / sizeof(T);

    template <typename V>
    static HWY_INLINE V addProduct(V sum, V left, V right)
    {
#if HWY_TARGET == HWY_AVX2
        if constexpr (sizeof(T) == 1)
            asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(left.raw), "x"(right.raw));
        else
            asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sum.raw) : "x"(left.raw), "x"(right.raw));
#else
        if constexpr (sizeof(T) == 1)
            asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
        else
            asm("vpdpwssd %2, %1, %0" : "+v"(sum.raw) : "v"(left.raw), "v"(right.raw));
#endif
        return sum;
    }
};
#else
template <typename T>
using VnniArithmetic = PairArithmetic<T>;
#endif

template <typename Arithmetic>
struct Product {
    using Value = Arithmetic::Value;
    using Word = Arithmetic::Word;
    using Tag = hn::ScalableTag<Word>;

    // A tile's sums, with one step of each operand, fill the registers: 32 with AVX-512, otherwise 16.
    static constexpr Index lanes = hn::MaxLanes(Tag());
    static constexpr Index lineWords = 64 / sizeof(Word);
    static constexpr Index tileRows = productTileRows;
    static constexpr Index tileVectors = HWY_MAX_BYTES >= 64 ? 4 : 2;
    static constexpr Index panelWidth = tileVectors * lanes;
    static constexpr Index blockSteps = productBlockDepth<Value> / Arithmetic::perWord;
    /// The left rows that stay in the second-level cache while the panels pass.
    static constexpr Index leftBlockBytes = 384 << 10;
    /// With fewer panels, copying the left rows takes longer than it saves.
    static constexpr Index minInterleavedPanelCount = 16;
    static constexpr Index maxShortStepCount = 64;

    /// Integers as words, a row at a time, padded with zeros.
    static View<const Word> asWords(View<const Value> values, int bias, Buffer<Word>& buffer)
    {
        if constexpr (std::is_same_v<Value, Word>) {
            return values;
        } else {
            using Element = Arithmetic::Element;
            const View<Word> words = buffer.matrix(values.rows, divideUp(values.columns, Arithmetic::perWord));
            for (Index row = 0; row < values.rows; ++row) {
                using Aliased [[gnu::may_alias]] = Element;
                auto* HWY_RESTRICT to = reinterpret_cast<Aliased*>(words.at(row, 0));
                const Value* HWY_RESTRICT from = values.at(row, 0);
                for (Index column = 0; column < values.columns; ++column)
                    to[column] = static_cast<Element>(from[column * values.columnStride] - bias);
                std::fill(to + values.columns, to + words.columns * Arithmetic::perWord, Element{0});
            }
            return words;
        }
    }

    /// Each tile's rows, step after step. The tile then reads one stream, whatever the strides of `rows`. On Zen 3,
    /// rows that are a multiple of 4 kB apart take three times as long.
    static const Word* interleaveTiles(View<const Value> rows, Buffer<Word>& storage)
    {
        thread_local Buffer<Word> buffer;
        const Index steps = divideUp(rows.columns, Arithmetic::perWord);
        Word* HWY_RESTRICT to = storage.reserve(roundUp(rows.rows, tileRows) * steps);
        for (Index first = 0; first < rows.rows; first += tileRows) {
            const View<const Word> words =
                asWords(rows.block(first, 0, std::min(tileRows, rows.rows - first), rows.columns), 0, buffer);
            for (Index step = 0; step < steps; ++step) {
#pragma GCC unroll 6
                for (Index row = 0; row < tileRows; ++row)
                    *to++ = *words.at(std::min(row, words.rows - 1), step);
            }
        }
        return storage.data();
    }

    /// Panel after panel of `panelWidth` rows; within one, step after step.
    static void pack(View<const Value> rows, std::span<const std::int32_t> order, Buffer<std::byte>& storage)
    {
        const Index steps = order.empty() ? divideUp(rows.columns, Arithmetic::perWord) : std::ssize(order);
        auto* to = reinterpret_cast<Word*>(storage.reserve(sizeof(Word) * steps * roundUp(rows.rows, panelWidth)));
        Buffer<Word> buffer;
        for (Index first = 0; first < rows.rows; first += panelWidth) {
            const Index width = std::min(panelWidth, rows.rows - first);
            const View<const Word> panel =
                asWords(rows.block(first, 0, width, rows.columns), sizeof(Value) == 1 ? byteBias : 0, buffer);
            for (Index step = 0; step < steps; ++step, to += panelWidth) {
                const Word* from = panel.at(0, order.empty() ? step : order[step]);
                if (width == panelWidth && panel.rowStride == 1) {
                    std::memcpy(to, from, sizeof(Word) * panelWidth);
                    continue;
                }
                std::memset(to, 0, sizeof(Word) * panelWidth);
                for (Index row = 0; row < width; ++row)
                    to[row] = from[row * panel.rowStride];
            }
        }
    }

    /// out (+)= left * panel', for at most tileRows x (Vectors * lanes) entries. Fetches `ahead` for a later tile.
    template <Index Vectors, typename Out>
    static HWY_INLINE void multiplyTile(View<const Word> left, const Word* panel, const Word* ahead, View<Out> out,
                                        bool add)
    {
        const Tag tag;
        std::array<const Word*, tileRows> rows{};
        hn::Vec<Tag> sums[tileRows][Vectors];
#pragma GCC unroll 6
        for (Index row = 0; row < tileRows; ++row) {
            rows[row] = left.at(std::min(row, left.rows - 1), 0);
#pragma GCC unroll 4
            for (Index vector = 0; vector < Vectors; ++vector)
                sums[row][vector] = hn::Zero(tag);
        }
        Index offset = 0;
        const auto takeStep = [&]() __attribute__((always_inline)) HWY_ATTR {
#pragma GCC unroll 6
            for (Index row = 0; row < tileRows; ++row) {
                const auto word = hn::Set(tag, rows[row][offset]);
#pragma GCC unroll 4
                for (Index vector = 0; vector < Vectors; ++vector)
                    sums[row][vector] =
                        Arithmetic::addProduct(sums[row][vector], word, hn::Load(tag, panel + vector * lanes));
            }
            offset += left.columnStride;
            panel += panelWidth;
        };
        // Narrow vectors leave the processor no time to spare for a loop's own work at every step.
        constexpr Index stepsAtOnce = HWY_MAX_BYTES >= 64 ? 1 : 4;
        Index step = 0;
        for (; step + stepsAtOnce <= left.columns; step += stepsAtOnce) {
#pragma GCC unroll 4
            for (Index k = 0; k < stepsAtOnce; ++k) {
                if (k * lanes % lineWords == 0)
                    __builtin_prefetch(ahead + (step + k) * lanes, 0, 2);
                takeStep();
            }
        }
        for (; step < left.columns; ++step)
            takeStep();
        // A short product would spend most of its time on the way out.
        if constexpr (std::is_same_v<Out, Word>) {
            if (!add && out.rows == tileRows && out.columns == Vectors * lanes) {
#pragma GCC unroll 6
                for (Index row = 0; row < tileRows; ++row) {
#pragma GCC unroll 4
                    for (Index vector = 0; vector < Vectors; ++vector)
                        hn::StoreU(sums[row][vector], tag, out.data + row * out.rowStride + vector * lanes);
                }
                return;
            }
        }
        HWY_ALIGN std::array<Word, tileRows * Vectors * lanes> spilled;
#pragma GCC unroll 6
        for (Index row = 0; row < tileRows; ++row) {
#pragma GCC unroll 4
            for (Index vector = 0; vector < Vectors; ++vector)
                hn::Store(sums[row][vector], tag, &spilled[(row * Vectors + vector) * lanes]);
        }
        for (Index row = 0; row < out.rows; ++row) {
            if (out.columns == Vectors * lanes)
                write(&spilled[row * Vectors * lanes], out.at(row, 0), Vectors * lanes, add);
            else
                write(&spilled[row * Vectors * lanes], out.at(row, 0), out.columns, add);
        }
    }

    template <typename Out>
    static HWY_INLINE void write(const Word* HWY_RESTRICT sums, Out* HWY_RESTRICT out, Index count, bool add)
    {
        if (add) {
            for (Index column = 0; column < count; ++column)
                out[column] += static_cast<Out>(sums[column]);
        } else {
            for (Index column = 0; column < count; ++column)
                out[column] = static_cast<Out>(sums[column]);
        }
    }

    template <typename Out, Index Vectors = tileVectors>
    static HWY_NOINLINE void multiplyNarrowestTile(View<const Word> left, const Word* panel, const Word* ahead,
                                                   View<Out> out, bool add)
    {
        if constexpr (Vectors > 1) {
            if (out.columns <= (Vectors - 1) * lanes)
                return multiplyNarrowestTile<Out, Vectors - 1>(left, panel, ahead, out, add);
        }
        multiplyTile<Vectors>(left, panel, ahead, out, add);
    }

    /// out = left * panels', for whole tiles and whole panels. With few steps, a call for each tile would take as long
    /// as its product, and the writes of the result are faster along its rows.
    template <typename Out>
    static HWY_NOINLINE void multiplyShortTiles(View<const Word> left, const Word* panels, View<Out> out)
    {
        constexpr Index blockWidth = 512;
        for (Index first = 0; first < out.columns; first += blockWidth) {
            const Index end = std::min(first + blockWidth, out.columns);
            for (Index row = 0; row < left.rows; row += tileRows) {
                for (Index column = first; column < end; column += panelWidth) {
                    const Word* panel = panels + column * left.columns;
                    multiplyTile<tileVectors>(left.block(row, 0, tileRows, left.columns), panel, panel,
                                              out.block(row, column, tileRows, panelWidth), false);
                }
            }
        }
    }

    /// One block of left rows and of steps, which starts at (firstRow, firstStep), against every panel.
    /// The tile that starts at row r of `left` is at offset r * `tileStride`.
    template <typename Out>
    static void sweep(View<const Word> left, Index tileStride, Index firstRow, Index firstStep, const Word* panels,
                      Index panelSize, View<Out> out, const ProductOptions& options)
    {
        const bool accumulates = options.accumulate || firstStep > 0;
        const bool isShort =
            left.columns <= maxShortStepCount && !accumulates && !options.upperResult && !options.taperedLeft;
        const View<Out> shortOut = out.block(firstRow, 0, isShort ? left.rows / tileRows * tileRows : 0,
                                             out.columns / panelWidth * panelWidth);
        multiplyShortTiles(left.block(0, 0, shortOut.rows, left.columns), panels, shortOut);
        for (Index column = 0; column < out.columns; column += panelWidth) {
            const Word* panel = panels + column / panelWidth * panelSize + firstStep * panelWidth;
            const Index end = std::min(column + panelWidth, out.columns);
            for (Index row = column < shortOut.columns ? shortOut.rows : 0; row < left.rows; row += tileRows) {
                const Index diagonal = firstRow + row;
                const Index needed = options.upperResult ? diagonal / lineWords * lineWords : 0;
                const Index start = std::max(column, needed);
                if (start >= end)
                    break;
                const Index steps = options.taperedLeft ? std::clamp(panelSize / panelWidth - diagonal - firstStep,
                                                                     Index{0}, left.columns)
                                                        : left.columns;
                const Index height = std::min(tileRows, left.rows - row);
                // The first few tiles on a panel each fetch their share of the next.
                const Index share = row / tileRows;
                const bool fetches = share < tileVectors && end < out.columns;
                multiplyNarrowestTile(
                    View{left.data + row * tileStride, height, steps, left.rowStride, left.columnStride},
                    panel + (start - column), fetches ? panel + panelSize + share * left.columns * lanes : panel,
                    out.block(diagonal, start, height, end - start), accumulates);
            }
        }
    }

    template <typename Out>
    static void run(View<const Value> left, const std::byte* panels, View<Out> out, const ProductOptions& options)
    {
        const Index steps = divideUp(left.columns, Arithmetic::perWord);
        const Index rowBytes = std::clamp(steps, Index{1}, blockSteps) * sizeof(Word);
        const Index blockRows = std::min(leftBlockBytes / rowBytes / tileRows, Index{64}) * tileRows;
        const bool interleaves = steps > maxShortStepCount && out.columns >= minInterleavedPanelCount * panelWidth;
        thread_local Buffer<Word> buffer;
        for (Index row = 0; row < left.rows; row += blockRows) {
            const Index height = std::min(blockRows, left.rows - row);
            for (Index step = 0; step == 0 || step < steps; step += blockSteps) {
                const Index column = step * Arithmetic::perWord;
                const Index depth = std::min(productBlockDepth<Value>, left.columns - column);
                const View<const Value> block = left.block(row, column, height, depth);
                const Index stepCount = divideUp(depth, Arithmetic::perWord);
                const View<const Word> words =
                    interleaves ? View<const Word>{interleaveTiles(block, buffer), height, stepCount, 1, tileRows}
                                : asWords(block, 0, buffer);
                sweep(words, interleaves ? stepCount : words.rowStride, row, step,
                      reinterpret_cast<const Word*>(panels), steps * panelWidth, out, options);
            }
        }
    }
};

template <typename T, typename Work>
HWY_INLINE void withIntegerProduct(const Work& work)
{
    if (const Isa isa = activeIsa(); isa == Isa::Avx512Vnni || isa == Isa::Avx2Vnni)
        work(Product<VnniArithmetic<T>>());
    else
        work(Product<PairArithmetic<T>>());
}

} // namespace

using Bytes = View<const std::uint8_t>;
using Order = std::span<const std::int32_t>;

void packBytes(Bytes rows, Buffer<std::byte>& storage)
{
    withIntegerProduct<std::uint8_t>([&](auto product) { product.pack(rows, {}, storage); });
}

void packInt16(View<const std::int16_t> rows, Buffer<std::byte>& storage)
{
    withIntegerProduct<std::int16_t>([&](auto product) { product.pack(rows, {}, storage); });
}

void multiplyInt16(View<const std::int16_t> left, const std::byte* panels, View<float> out)
{
    withIntegerProduct<std::int16_t>([&](auto product) { product.run(left, panels, out, {}); });
}

void packFloats(View<const float> rows, Order order, Buffer<std::byte>& storage)
{
    Product<RealArithmetic<float>>::pack(rows, order, storage);
}

void packDoubles(View<const double> rows, Order order, Buffer<std::byte>& storage)
{
    Product<RealArithmetic<double>>::pack(rows, order, storage);
}

void bytesToFloats(Bytes left, const std::byte* panels, View<float> out, const ProductOptions& options)
{
    withIntegerProduct<std::uint8_t>([&](auto product) { product.run(left, panels, out, options); });
}

void bytesToDoubles(Bytes left, const std::byte* panels, View<double> out, const ProductOptions& options)
{
    withIntegerProduct<std::uint8_t>([&](auto product) { product.run(left, panels, out, options); });
}

void multiplyFloats(View<const float> left, const std::byte* panels, View<float> out, const ProductOptions& options)
{
    Product<RealArithmetic<float>>::run(left, panels, out, options);
}

void multiplyDoubles(View<const double> left, const std::byte* panels, View<double> out, const ProductOptions& options)
{
    Product<RealArithmetic<double>>::run(left, panels, out, options);
}

} // namespace taskscape::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace taskscape {

HWY_EXPORT(packBytes);
HWY_EXPORT(packInt16);
HWY_EXPORT(multiplyInt16);
HWY_EXPORT(packFloats);
HWY_EXPORT(packDoubles);
HWY_EXPORT(bytesToFloats);
HWY_EXPORT(bytesToDoubles);
HWY_EXPORT(multiplyFloats);
HWY_EXPORT(multiplyDoubles);

template <typename T>
void PackedRows<T>::assign(View<const T> rows, [[maybe_unused]] std::span<const std::int32_t> columnOrder)
{
    m_rows = rows.rows;
    if constexpr (std::is_same_v<T, float>)
        TASKSCAPE_KERNEL(packFloats)(rows, columnOrder, m_panels);
    else if constexpr (std::is_same_v<T, double>)
        TASKSCAPE_KERNEL(packDoubles)(rows, columnOrder, m_panels);
    else if constexpr (std::is_same_v<T, std::int16_t>)
        TASKSCAPE_KERNEL(packInt16)(rows, m_panels);
    else
        TASKSCAPE_KERNEL(packBytes)(rows, m_panels);
}

template class PackedRows<std::uint8_t>;
template class PackedRows<std::int16_t>;
template class PackedRows<float>;
template class PackedRows<double>;

Index productSteps(Index columns, bool bytes)
{
    const Isa isa = activeIsa();
    const Index perLane = !bytes ? 1 : isa == Isa::Avx512Vnni || isa == Isa::Avx2Vnni ? 4 : 2;
    return columns * (isa >= Isa::Avx512 ? 1 : 2) / perLane;
}

void multiply(View<const std::int16_t> left, const PackedRows<std::int16_t>& right, View<float> out)
{
    TASKSCAPE_KERNEL(multiplyInt16)(left, right.data(), out);
}

void multiply(View<const float> left, const PackedRows<float>& right, View<float> out, ProductOptions options)
{
    TASKSCAPE_KERNEL(multiplyFloats)(left, right.data(), out, options);
}

void multiply(View<const double> left, const PackedRows<double>& right, View<double> out, ProductOptions options)
{
    TASKSCAPE_KERNEL(multiplyDoubles)(left, right.data(), out, options);
}

void multiply(View<const std::uint8_t> left, const PackedRows<std::uint8_t>& right, View<float> out,
              ProductOptions options)
{
    TASKSCAPE_KERNEL(bytesToFloats)(left, right.data(), out, options);
}

void multiply(View<const std::uint8_t> left, const PackedRows<std::uint8_t>& right, View<double> out,
              ProductOptions options)
{
    TASKSCAPE_KERNEL(bytesToDoubles)(left, right.data(), out, options);
}

} // namespace taskscape
#endif
