#include "core/kernels/isa.h"

#include "core/base/errors.h"
#include "core/base/text.h"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace taskscape {
namespace {

constexpr std::array<std::string_view, 6> isaNames{"baseline", "sse4", "avx2", "avx2-vnni", "avx512", "avx512-vnni"};

Isa applyLimit([[maybe_unused]] Isa most)
{
#if HWY_ARCH_X86
    // Highway gives better targets lower bits.
    const auto allUpTo = [](std::int64_t target) { return target | (target - 1); };
    hwy::DisableTargets(most >= Isa::Avx512 ? 0
                        : most >= Isa::Avx2 ? allUpTo(HWY_AVX3)
                        : most == Isa::Sse4 ? allUpTo(HWY_AVX2)
                                            : allUpTo(HWY_SSE4));
    const std::int64_t targets = hwy::SupportedTargets();
    hwy::GetChosenTarget().Update(targets);
    if (targets & HWY_AVX3)
        return most == Isa::Avx512Vnni && __builtin_cpu_supports("avx512vnni") ? Isa::Avx512Vnni : Isa::Avx512;
    if (targets & HWY_AVX2) {
#ifndef __clang__
        if (most >= Isa::Avx2Vnni && __builtin_cpu_supports("avxvnni"))
            return Isa::Avx2Vnni;
#endif
        return Isa::Avx2;
    }
    if (targets & HWY_SSE4)
        return Isa::Sse4;
#endif
    return Isa::Baseline;
}

Isa environmentLimit()
{
    const char* setting = std::getenv("TASKSCAPE_MAX_ISA");
    if (!setting || !*setting)
        return Isa::Avx512Vnni;
    const auto* found = std::ranges::find(isaNames, lowerCase(setting));
    if (found == isaNames.end())
        throw InputError("TASKSCAPE_MAX_ISA is \"{}\". Unset it, or use one of {}.", setting,
                         fmt::join(isaNames, ", "));
    return static_cast<Isa>(found - isaNames.begin());
}

Isa& chosenIsa()
{
    static Isa isa = applyLimit(environmentLimit());
    return isa;
}

} // namespace

Isa activeIsa()
{
    return chosenIsa();
}

std::string_view isaName(Isa isa)
{
    return isaNames.at(static_cast<std::size_t>(isa));
}

void limitIsa(Isa most)
{
    Isa& isa = chosenIsa();
    isa = applyLimit(most);
}

} // namespace taskscape
