#include "core/formats/named_types.h"

#include "core/store/array_views.h"

#include <fmt/format.h>

#include <map>

namespace taskscape {
namespace {

struct Float8Format {
    enum class Specials {
        /// The largest exponent encodes infinity and NaN.
        Ieee,
        /// No infinity; all ones after the sign is NaN.
        Finite,
        /// No infinity; the encoding of negative zero is NaN.
        UnsignedZero,
        /// No sign, mantissa or zero; all ones is NaN.
        ExponentOnly
    };
    int mantissaBits = 0;
    int exponentBias = 0;
    Specials specials = Specials::Ieee;

    [[nodiscard]] float decode(int byte) const
    {
        constexpr float nan = std::numeric_limits<float>::quiet_NaN();
        if (specials == Specials::ExponentOnly)
            return byte == 0xFF ? nan : std::ldexp(1.0F, byte - exponentBias);
        const int exponent = (byte & 0x7F) >> mantissaBits;
        const int mantissa = byte & ((1 << mantissaBits) - 1);
        const float sign = byte & 0x80 ? -1 : 1;
        if (specials == Specials::Ieee && exponent == 0x7F >> mantissaBits)
            return mantissa == 0 ? sign * std::numeric_limits<float>::infinity() : nan;
        if ((specials == Specials::Finite && (byte & 0x7F) == 0x7F) ||
            (specials == Specials::UnsignedZero && byte == 0x80))
            return nan;
        const int significand = exponent == 0 ? mantissa : mantissa + (1 << mantissaBits);
        return sign * std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - exponentBias - mantissaBits);
    }
};

const Float8Format* findFloat8Format(std::string_view name)
{
    using enum Float8Format::Specials;
    static const std::map<std::string_view, Float8Format> formats{{"float8_e3m4", {4, 3, Ieee}},
                                                                  {"float8_e4m3", {3, 7, Ieee}},
                                                                  {"float8_e4m3fn", {3, 7, Finite}},
                                                                  {"float8_e4m3fnuz", {3, 8, UnsignedZero}},
                                                                  {"float8_e4m3b11fnuz", {3, 11, UnsignedZero}},
                                                                  {"float8_e5m2", {2, 15, Ieee}},
                                                                  {"float8_e5m2fnuz", {2, 16, UnsignedZero}},
                                                                  {"float8_e8m0fnu", {0, 127, ExponentOnly}}};
    const auto found = formats.find(name);
    return found == formats.end() ? nullptr : &found->second;
}

} // namespace

ElementType getNamedType(std::string_view name)
{
    static const std::map<std::string_view, const char*> codes{
        {"bool", "b1"},  {"uint8", "u1"}, {"uint16", "u2"}, {"uint32", "u4"},  {"uint64", "u8"},  {"int8", "i1"},
        {"int16", "i2"}, {"int32", "i4"}, {"int64", "i8"},  {"float16", "f2"}, {"float32", "f4"}, {"float64", "f8"}};
    if (name == "bfloat16")
        return {ElementType::Kind::BrainFloat, 2};
    if (findFloat8Format(name))
        return numpyType("u1");
    return codes.contains(name)
               ? numpyType(codes.at(name))
               : ElementType::unsupported(fmt::format("has the type {:.40}. Save it as real numbers", name));
}

StoredArray decodeNamedType(const StoredArray& array, std::string_view name, const std::string& source)
{
    const Float8Format* format = findFloat8Format(name);
    if (!format)
        return array;
    const auto convert = [format](const Features& encoded) {
        std::array<float, 256> table{};
        std::ranges::generate(table, [&, byte = 0]() mutable { return format->decode(byte++); });
        return MatrixOf<float>(encoded.bytes()->unaryExpr([&](std::uint8_t byte) { return table[byte]; }));
    };
    return convertArrayValues(array, convert, source);
}

} // namespace taskscape
