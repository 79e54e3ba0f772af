#pragma once

#include <string_view>

namespace taskscape {

/// The instruction sets that the kernels are built for, from the least to the most capable.
enum class Isa { Baseline, Sse4, Avx2, Avx2Vnni, Avx512, Avx512Vnni };

/// The best set that the processor has and TASKSCAPE_MAX_ISA allows. Throws InputError if that names no set.
[[nodiscard]] Isa activeIsa();
[[nodiscard]] std::string_view isaName(Isa isa);

/// Replaces the limit. No kernel may be running, and no PackedRows may outlive the change.
void limitIsa(Isa most);

} // namespace taskscape
