#pragma once

#include <string_view>

// threaded_loops.cpp implements core/base/parallel.h for ThreadSanitizer. The real loops take items from a shared
// counter, so on a busy machine one thread may run them all, and the counter orders accesses that would otherwise race.
// Here each thread has a fixed share of the items, and only its start and its end synchronise.
namespace taskscape::test {

/// Whether a loop has run on several threads with a body whose mangled type name contains `name`.
[[nodiscard]] bool hasRunOnSeveralThreads(std::string_view name);

} // namespace taskscape::test
